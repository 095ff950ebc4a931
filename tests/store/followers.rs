//! A store that is read from outside while it is written.

use std::time::{Duration, SystemTime};

use siftdb::{Batch, Db, Durability, Error, ErrorKind, SimClock, SimDisk, inspect};

use crate::support::*;

fn follow(disk: &SimDisk) -> Db {
    manual(disk).follow(true).cache_bytes(0).max_open_files(1).open("db").unwrap()
}

fn churn(db: &Db, seed: u64) {
    write_all(db, (0..500).map(key), Some(50 + seed as usize));
    db.put("large", noise(seed, 40 << 10)).unwrap();
    db.compact().unwrap();
}

#[test]
fn a_follower_stands_still_until_it_is_refreshed_and_writes_nothing() -> Outcome {
    let (disk, db) = store();
    db.put("a", "1")?;
    let follower = follow(&disk);
    let (users, mut batch) = (db.keyspace("users")?, Batch::new());
    batch.put("a", "2");
    batch.keyspace(&users).put("b", "3");
    db.write(batch)?;
    assert_eq!((listed(follower.iter()), follower.keyspace_names().len()), ("a=1".into(), 1));

    let before = contents(&disk);
    assert!(follower.refresh()? && !follower.refresh()? && !db.refresh()?);
    let followed_users = follower.keyspace("users")?;
    assert_eq!(
        (listed(follower.iter()), listed(followed_users.iter())),
        ("a=2".into(), "b=3".into())
    );
    assert_eq!(kind_of(follower.put("a", "4")), Some(ErrorKind::ReadOnly));
    assert_eq!(kind_of(follower.compact()), Some(ErrorKind::ReadOnly));
    assert_fails!(manual(&disk).read_only(true).open("db"), Error::Locked { .. });
    drop(follow(&disk));
    assert!(contents(&disk) == before);

    db.drop_keyspace("users")?;
    assert_eq!(followed_users.count()?, 1);
    follower.refresh()?;
    assert_eq!(kind_of(followed_users.get("b")), Some(ErrorKind::NotFound));
    Ok(())
}

#[test]
fn a_follower_creates_no_store_and_notices_another_in_its_place() -> Outcome {
    let (disk, db) = store();
    assert_eq!(kind_of(manual(&disk).follow(true).open("none")), Some(ErrorKind::NotFound));
    let (follower, other) = (follow(&disk), manual(&disk).open("other")?);
    db.close().and(other.close())?;
    disk.write("db/MANIFEST", disk.read("other/MANIFEST")?)?;
    assert_fails!(follower.refresh(), Error::Io { .. }, "another store has taken its place");
    disk.remove("db/MANIFEST")?;
    assert_eq!(kind_of(manual(&disk).follow(true).open("db")), Some(ErrorKind::NotFound));
    Ok(())
}

#[test]
fn a_refresh_costs_what_has_changed_however_large_the_store_is() -> Outcome {
    let costs = [1000, 10_000].map(|keys| {
        let (disk, db) =
            store_with(|options| options.table_bytes(4 << 10).durability(Durability::Synced));
        db.bulk_load((0..keys).map(|n| (key(n), noise(n, 100)))).unwrap();
        (0..keys / 10).for_each(|n| db.put(key(n), noise(n, 100)).unwrap());
        let follower = follow(&disk);
        let cost = || disk.record(|| follower.refresh().unwrap()).1.len();
        let idle = cost();
        db.put("one", "more").unwrap();
        let put = cost();
        db.flush().unwrap();
        let new_tables = db.describe().runs[0].tables.len();
        (idle, put, cost() - 4 * new_tables)
    });
    assert!(costs[0] == costs[1] && costs[0].0 <= 8 && costs[0].1 <= 8, "{costs:?}");
    Ok(())
}

#[test]
fn an_iterator_keeps_its_own_files_and_no_others_through_restarts() -> Outcome {
    // The second time, the store is one that no writer has given a lease.
    for has_lease in [true, false] {
        let (disk, mut db) = store_with(|options| sized(options, 16));
        churn(&db, 0);
        let (expected, size) = (db.iter().collect::<Result<Vec<_>, _>>()?, used_bytes(&disk));
        let old_tables = tables(&db).len();
        db.close()?;
        if !has_lease {
            disk.remove("db/siftdb.lease")?;
        }
        let follower = follow(&disk);
        let iter = follower.iter();
        for seed in 1..10 {
            db.close()?;
            db = sized(manual(&disk), 16).open("db")?;
            churn(&db, seed);
            follower.refresh()?;
            assert_eq!(follower.get("large")?.unwrap(), noise(seed, 40 << 10));
        }
        db.wait_idle()?;
        let in_tables = |disk| files_ending(disk, "table").len();
        assert_eq!(in_tables(&disk), old_tables + tables(&db).len());
        assert!(db.stats().follower_bytes > size / 2);
        assert_eq!(iter.collect::<Result<Vec<_>, _>>()?, expected);
        db.wait_idle()?;
        assert_eq!((db.stats().follower_bytes, in_tables(&disk)), (0, tables(&db).len()));
    }
    Ok(())
}

#[test]
fn a_follower_that_never_refreshes_costs_bounded_room_and_none_on_a_full_disk() -> Outcome {
    let (disk, db) = store();
    let _follower = follow(&disk);
    (0..3000)
        .try_for_each(|n| db.put("one key", noise(n, 16 << 10)).and_then(|()| db.wait_idle()))?;
    assert!((24 << 20..=32 << 20).contains(&db.stats().follower_bytes));
    disk.set_capacity(Some(used_bytes(&disk)));
    db.put("one key", "fits")?;
    assert_eq!(db.stats().follower_bytes, 0);
    Ok(())
}

#[test]
fn keys_expire_in_a_follower_and_a_slow_clock_brings_none_back() -> Outcome {
    let (start, minute) = (SystemTime::now(), Duration::from_secs(60));
    let (clock, slow) = (SimClock::new(start), SimClock::new(start));
    let (disk, db) = store_with(|options| options.clock(&clock));
    let follower = manual(&disk).clock(&slow).follow(true).open("db")?;
    db.put_with_ttl("short", "", minute)?;
    db.put_with_ttl("long", "", 3 * minute)?;
    follower.refresh()?;
    assert_eq!(follower.count()?, 2);
    clock.advance(2 * minute);
    assert_eq!(db.count()?, 1);
    db.sync()?;
    follower.refresh()?;
    assert_eq!(listed(follower.iter()), "long=");
    slow.advance(3 * minute);
    assert_eq!(follower.get("long")?, None);
    Ok(())
}

#[test]
fn a_checkpoint_of_a_follower_is_whole_and_does_not_grow_with_the_writer() -> Outcome {
    let (disk, db) = store();
    churn(&db, 0);
    db.put("first", noise(1, 40 << 10))?;
    let follower = follow(&disk);
    db.put("second", noise(2, 40 << 10))?;
    follower.refresh()?;
    follower.checkpoint("copy")?;
    let of_copy = || contents(&disk).into_iter().filter(|(path, _)| path.starts_with("copy"));
    let before: Vec<_> = of_copy().collect();
    db.put("third", noise(3, 40 << 10))?;
    assert!(of_copy().eq(before));
    for copy in after_power_cuts(&disk, "copy") {
        assert!(copy.iter().map(Result::unwrap).eq(follower.iter().map(Result::unwrap)));
    }
    Ok(())
}

#[test]
fn a_readers_checkpoint_holds_values_that_the_writer_has_not_synced() -> Outcome {
    let (disk, db) = store_with(|options| options.table_bytes(64 << 10));
    (0..7).try_for_each(|n| db.put(key(n), noise(n, 40 << 10)))?;
    assert_eq!(files_ending(&disk, "values").len(), 4);
    follow(&disk).checkpoint("copy")?;
    for copy in after_power_cuts(&disk, "copy") {
        assert!(copy.iter().map(Result::unwrap).eq(db.iter().map(Result::unwrap)));
    }
    Ok(())
}

#[test]
fn damage_to_a_live_store_is_an_error_for_a_follower_and_a_problem_for_verify() -> Outcome {
    let (disk, db) = store();
    churn(&db, 0);
    let follower = follow(&disk);
    db.put("a", "1")?;
    db.sync()?;
    let problems = || inspect::verify(&manual(&disk).follow(true), "db").unwrap().problems;
    assert!(problems().is_empty());
    assert_fails!(inspect::verify(&manual(&disk), "db"), Error::Locked { .. });

    let log = &files_ending(&disk, "wal").pop().unwrap();
    flip_byte(&disk, log, 62);
    assert_fails!(follower.refresh(), Error::Corruption { .. }, ".wal");
    flip_byte(&disk, &files_ending(&disk, "table")[0], 10);
    assert_eq!(problems().len(), 2);
    flip_byte(&disk, log, 62);
    assert!(follower.refresh()? && follower.contains_key("a")?);
    Ok(())
}

#[test]
fn zeros_in_the_synced_part_of_a_log_are_damage_and_not_its_end() -> Outcome {
    let (disk, db) = store();
    (0..1000).try_for_each(|n| db.put(key(n), noise(n, 100)))?;
    db.sync()?;
    let log = &files_ending(&disk, "wal")[0];
    let mut bytes = disk.read(log)?;
    bytes[40..8 << 10].fill(0);
    disk.write(log, bytes)?;
    let options = manual(&disk).follow(true);
    assert_fails!(options.open("db"), Error::Corruption { .. }, ".wal");
    assert_eq!(inspect::verify(&options, "db")?.problems.len(), 1);
    Ok(())
}

#[test]
fn a_half_written_batch_is_not_seen_and_not_read_at_every_refresh() -> Outcome {
    let (disk, db) = store_with(|options| options.memtable_bytes(8 << 20));
    db.put("a", "1")?;
    let (follower, mut batch) = (follow(&disk), Batch::new());
    (0..10_000).for_each(|n| batch.put(key(n), noise(n, 100)));
    db.write(batch)?;
    let log = &files_ending(&disk, "wal")[0];
    let whole = disk.read(log)?;
    disk.write(log, &whole[..whole.len() - 1])?;
    assert!(calls_of(&disk, "read", || assert!(!follower.refresh().unwrap())) <= 4);
    disk.write(log, whole)?;
    assert!(follower.refresh()? && follower.count()? == 10_001);
    Ok(())
}

#[test]
fn a_follower_steps_over_deleted_keys_once() -> Outcome {
    let (disk, db) = store();
    db.bulk_load((0..5000).map(|n| (key(n), noise(n, 100))))?;
    (0..4999).try_for_each(|n| db.delete(key(n)))?;
    let follower = follow(&disk);
    let blocks = [(); 2].map(|()| {
        let before = follower.stats().scan_block_lookups;
        assert_eq!(follower.first().unwrap().unwrap().0, key(4999));
        follower.stats().scan_block_lookups - before
    });
    assert!(blocks[0] > 100 && blocks[1] <= 3, "{blocks:?}");
    Ok(())
}

#[test]
fn a_batch_that_the_writer_has_taken_back_goes_from_the_follower_too() -> Outcome {
    let (disk, db) = store();
    db.put("a", "1")?;
    let (other, log) = (disk.copy(0), &files_ending(&disk, "wal")[0]);
    let follower = follow(&other);
    let mut watch = follower.watch("");
    // The writer's own history is played again on a disk with the same log.
    db.put("b", "2")?;
    other.write(log, disk.read(log)?)?;
    follower.refresh()?;
    assert_eq!(listed(follower.iter()), "a=1 b=2");
    let (disk, db) = store();
    db.put("a", "1").and(db.put("c", "3"))?;
    other.write(log, disk.read(log)?)?;
    assert!(follower.refresh()?);
    assert_eq!(listed(follower.iter()), "a=1 c=3");
    watch.recv()?;
    assert_fails!(watch.recv(), Error::FellBehind);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_follower_needs_no_right_to_write() -> Outcome {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let dir = tempfile::tempdir()?;
    let db = Db::open(&dir)?;
    db.put("a", "1")?;
    for file in dir.path().read_dir()? {
        fs::set_permissions(file?.path(), Permissions::from_mode(0o444))?;
    }
    fs::set_permissions(&dir, Permissions::from_mode(0o555))?;
    let read = || {
        // Root may write anything. On Linux, one thread can be somebody else.
        if rustix::process::geteuid().is_root() {
            rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(65534)).unwrap();
        }
        assert_eq!(kind_of(Db::open(&dir)), Some(ErrorKind::PermissionDenied));
        listed(siftdb::Options::new().follow(true).open(&dir).unwrap().iter())
    };
    let found = std::thread::scope(|scope| scope.spawn(read).join());
    fs::set_permissions(&dir, Permissions::from_mode(0o755))?;
    assert_eq!(found.unwrap(), "a=1");
    Ok(())
}
