//! The small tables of many keyspaces share files, and those files go when they should.

use std::ops::Range;

use siftdb::backup::Backups;
use siftdb::{Batch, Db, ErrorKind, Fault, Keyspace, SimDisk, inspect};

use crate::support::*;

fn space(db: &Db, n: u64) -> Keyspace {
    db.keyspace(&format!("space {n}")).unwrap()
}

/// One batch that gives each of these keyspaces a value which differs with `round`.
fn write(db: &Db, spaces: Range<u64>, round: u64, value_bytes: usize) {
    let mut batch = Batch::new();
    for n in spaces {
        batch.keyspace(&space(db, n)).put("key", noise(round << 32 | n, value_bytes));
    }
    db.write(batch).unwrap();
}

fn flush(db: &Db, spaces: Range<u64>, round: u64, value_bytes: usize) {
    write(db, spaces, round, value_bytes);
    db.flush().unwrap();
}

#[track_caller]
fn check(db: &Db, spaces: Range<u64>, round: u64, value_bytes: usize) {
    for n in spaces {
        let found = space(db, n).get("key").unwrap().unwrap();
        assert!(found == noise(round << 32 | n, value_bytes), "in keyspace {n}");
    }
}

/// How many packs there are, and how many tables with a file of their own.
fn files(disk: &SimDisk) -> [usize; 2] {
    ["pack", "table"].map(|kind| files_ending(disk, kind).len())
}

fn pack_bytes(disk: &SimDisk) -> u64 {
    files_ending(disk, "pack").iter().map(|pack| disk.read(pack).unwrap().len() as u64).sum()
}

#[test]
fn a_flush_of_1000_keyspaces_takes_no_more_files_and_syncs_than_one_of_100() {
    let (disk, db) = store();
    let costs = [100, 1000].map(|count| {
        write(&db, 0..count, count, 100);
        let ((), calls) = disk.record(|| db.flush().unwrap());
        check(&db, 0..count, count, 100);
        ["create", "sync"].map(|verb| calls.iter().filter(|call| call.starts_with(verb)).count())
    });
    assert!(costs[0] == costs[1] && costs[0][0] == 2, "{costs:?}");
    assert_eq!(files(&disk), [2, 0]);
}

#[test]
fn a_few_keyspaces_get_no_pack_and_a_large_table_gets_a_file_of_its_own() {
    let (disk, db) = store();
    flush(&db, 0..7, 0, 100);
    assert_eq!(files(&disk), [0, 7]);

    (0..140).for_each(|n| db.put(key(n), noise(n, 1000)).unwrap());
    flush(&db, 0..7, 1, 100);
    assert_eq!(files(&disk), [1, 8]);
    assert!(tables(&db)[0].file.ends_with(".table"));

    db.compact().unwrap();
    assert_eq!(files(&disk), [0, 8]);
    check(&db, 0..7, 1, 100);
}

#[test]
fn a_pack_ends_at_a_mebibyte_or_where_a_table_would() {
    for (table_bytes, packs) in [(64 << 20, 2), (256 << 10, 6)] {
        let (disk, db) = store_with(|o| o.memtable_bytes(8 << 20).table_bytes(table_bytes));
        flush(&db, 0..50, 0, 30_000);
        assert_eq!(files(&disk), [packs, 0]);
    }
}

#[test]
fn cold_keyspaces_keep_no_dead_packs() {
    let (disk, db) = store();
    for round in 0..40 {
        // Each flush has the only table of one more keyspace.
        write(&db, 100 + round..101 + round, 0, 10);
        flush(&db, 0..10, round, 2000);
        db.wait_idle().unwrap();
        let live = db.stats().table_bytes;
        assert!(pack_bytes(&disk) <= 4 * live && used_bytes(&disk) < 200_000, "round {round}");
    }
    check(&db, 0..10, 39, 2000);
    check(&db, 100..140, 0, 10);
}

#[test]
fn dropping_keyspaces_frees_their_packs() {
    let (disk, db) = store();
    let drop_all = |spaces: Range<u64>| {
        spaces.for_each(|n| assert!(db.drop_keyspace(&format!("space {n}")).unwrap()));
    };
    flush(&db, 0..10, 0, 1000);
    flush(&db, 10..20, 0, 1000);
    drop_all(0..10);
    assert_eq!(files(&disk), [1, 0]);

    drop_all(10..17);
    db.wait_idle().unwrap();
    assert_eq!(files(&disk), [1, 0]);
    drop_all(17..18);
    db.wait_idle().unwrap();
    assert_eq!(files(&disk), [0, 2]);
    check(&db, 18..20, 0, 1000);
}

/// Moving a table out frees nothing until the rest of its pack has followed.
#[test]
fn on_a_full_disk_half_dead_packs_are_freed_one_after_another() {
    let (disk, db) = store();
    for round in 0..3 {
        (0..40).for_each(|n| space(&db, n).put(key(round), noise(n, 7000)).unwrap());
        db.flush().unwrap();
    }
    (20..40).for_each(|n| assert!(db.drop_keyspace(&format!("space {n}")).unwrap()));
    // The headroom grows with the disk, and the store is short of space only within it.
    disk.write("other", vec![0; 6 << 20]).unwrap();
    let (used, live) = (used_bytes(&disk), db.stats().table_bytes);
    let to_flush = 21 * 4096;

    disk.set_capacity(Some(used + to_flush + live / 6));
    db.wait_idle().unwrap();
    assert_eq!(files(&disk), [3, 0], "it began what it had no room to finish");

    disk.set_capacity(Some(used + to_flush + live * 3 / 4));
    let (idle, calls) = disk.record(|| db.wait_idle());
    idle.unwrap();
    let before_any_goes = calls.iter().take_while(|call| !call.starts_with("remove"));
    let writes = before_any_goes.filter(|call| call.starts_with("write") && !call.contains("MANI"));
    assert!((20..30).contains(&writes.count()), "{calls:#?}");
    assert!(used_bytes(&disk) <= used - live / 4);
    (0..20).for_each(|n| assert_eq!(space(&db, n).count().unwrap(), 3));
}

#[test]
fn on_a_full_disk_the_emptiest_pack_goes_first_whichever_keyspaces_it_holds() {
    for emptier in [0, 1] {
        let (disk, db) = store();
        for pack in 0..3 {
            flush(&db, 20 * pack..20 * pack + 20, 0, 7000);
        }
        let packs = files_ending(&disk, "pack");
        for n in (0..40).filter(|n| n % 20 >= if n / 20 == emptier { 8 } else { 12 }) {
            assert!(db.drop_keyspace(&format!("space {n}")).unwrap());
        }
        // On a large disk, too little room to rewrite all three makes the store short of space.
        disk.write("other", vec![0; 6 << 20]).unwrap();
        disk.set_capacity(Some(used_bytes(&disk) + 41 * 4096 + 200_000));

        let ((), calls) = disk.record(|| db.wait_idle().unwrap());
        let first = calls.iter().find(|call| call.starts_with("remove") && call.ends_with(".pack"));
        let wanted = packs[emptier as usize].file_name().unwrap().display();
        assert_eq!(first, Some(&format!("remove db/{wanted}")));
    }
}

#[test]
fn a_snapshot_or_a_follower_keeps_a_pack_for_as_long_as_it_reads_it() {
    let (disk, db) = store_with(|options| options.max_open_files(1).cache_bytes(0));
    flush(&db, 0..10, 0, 100);
    let snapshot = db.snapshot();
    flush(&db, 0..10, 1, 100);
    let follower = manual(&disk).follow(true).max_open_files(1).cache_bytes(0).open("db").unwrap();
    flush(&db, 0..10, 2, 100);
    db.compact().unwrap();
    assert_eq!(files(&disk), [2, 10]);

    check(&follower, 0..10, 1, 100);
    follower.refresh().unwrap();
    check(&follower, 0..10, 2, 100);
    follower.close().and_then(|()| db.wait_idle()).unwrap();
    assert_eq!(files(&disk), [1, 10]);

    for n in 0..10 {
        assert!(snapshot.keyspace(&space(&db, n)).get("key").unwrap().unwrap() == noise(n, 100));
    }
    drop(snapshot);
    assert_eq!(files(&disk), [0, 10]);
}

#[test]
fn a_failure_in_any_pack_of_a_flush_publishes_nothing_and_leaves_no_file() {
    let prepared = || {
        let (disk, db) = store_with(|options| options.table_bytes(4096));
        write(&db, 0..9, 0, 1500);
        (disk, db)
    };
    let (disk, db) = prepared();
    let ((), calls) = disk.record(|| db.flush().unwrap());
    assert_eq!(files(&disk), [3, 0]);
    let changes_pack = |call: &str| {
        call.ends_with(".pack") && ["create", "write", "sync"].iter().any(|v| call.starts_with(v))
    };
    for (number, call) in (0..).zip(&calls).filter(|(_, call)| changes_pack(call)) {
        let (disk, db) = prepared();
        disk.plan(Fault::FailOnce, number);
        assert!(db.flush().unwrap_err().to_string().contains(".pack"), "{call}");
        assert_eq!((files(&disk), db.stats().tables), ([0, 0], 0), "{call}");
        db.flush().unwrap();
        after_power_cuts(&disk, "db").take(2).for_each(|db| check(&db, 0..9, 0, 1500));
    }

    let (disk, db) = prepared();
    disk.set_capacity(Some(used_bytes(&disk) + 8000));
    assert_eq!(kind_of(db.flush()), Some(ErrorKind::DiskFull));
    assert_eq!(files(&disk), [0, 0]);
}

/// A pack with a dead table in it, and unflushed writes to enough keyspaces for another.
fn to_be_copied() -> (SimDisk, Db) {
    let (disk, db) = store_with(|options| options.max_open_files(1));
    flush(&db, 0..21, 0, 5000);
    db.drop_keyspace("space 20").unwrap();
    write(&db, 0..10, 1, 10);
    (disk, db)
}

/// Returns the number of packs in it.
fn check_copy(disk: &SimDisk, path: &str) -> usize {
    let found = inspect::verify(&manual(disk).max_open_files(1), path).unwrap();
    assert!(found.problems.is_empty(), "{found:?}");
    let packs = files_ending(disk, "pack").iter().filter(|pack| pack.starts_with(path)).count();
    for copy in after_power_cuts(disk, path).take(2) {
        check(&copy, 0..10, 1, 10);
        check(&copy, 10..20, 0, 5000);
    }
    packs
}

#[test]
fn a_checkpoint_links_or_copies_each_pack_once() {
    for links in [true, false] {
        let (disk, db) = to_be_copied();
        disk.allow_hard_links(links);
        let ((), calls) = disk.record(|| db.checkpoint("copy").unwrap());
        let count =
            |verb| calls.iter().filter(|c| c.starts_with(verb) && c.ends_with(".pack")).count();
        assert_eq!([count("link"), count("create")], [1, if links { 1 } else { 2 }]);
        db.compact().unwrap();
        assert_eq!(check_copy(&disk, "copy"), 2);
    }
}

#[test]
fn an_archive_holds_each_live_table_as_a_file() {
    let (disk, db) = to_be_copied();
    let archive = db.snapshot().archive();
    db.compact().unwrap();
    manual(&disk).unpack(archive, "copy").unwrap();
    assert_eq!(check_copy(&disk, "copy"), 0);
}

#[test]
fn a_backup_holds_each_live_table_as_a_file_and_the_next_reads_none_of_them() {
    let (disk, db) = to_be_copied();
    let backups = Backups::on_sim_disk(&disk, "target").unwrap();
    let first = backups.create(&db).unwrap();
    let (second, calls) = disk.record(|| backups.create(&db).unwrap());
    assert!(second.bytes_copied * 50 < first.bytes_copied);
    assert!(!calls.iter().any(|call| call.ends_with(".pack")), "{calls:?}");
    backups.restore(second.id, "copy").unwrap();
    assert_eq!(check_copy(&disk, "copy"), 0);
}
