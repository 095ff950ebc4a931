//! Large values are written once, read only when asked for, and give their space back.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use siftdb::{Batch, Db, Error, ErrorKind, Fault, KeyspaceOptions, SimDisk, Step};

use crate::support::*;

const LARGE: usize = 40_000;

fn value_bytes(disk: &SimDisk) -> u64 {
    files_ending(disk, "values").iter().map(|file| disk.read(file).unwrap().len() as u64).sum()
}

fn value_reads(disk: &SimDisk, work: impl FnOnce()) -> usize {
    let ((), calls) = disk.record(work);
    calls.iter().filter(|call| call.starts_with("read") && call.contains(".values")).count()
}

#[test]
fn every_kind_of_write_separates_and_every_kind_of_read_fetches() -> Outcome {
    let (disk, db) = store();
    let value = |n| noise(n, if n == 0 { 2_500_000 } else { LARGE });
    db.put(key(0), value(0))?;
    let mut batch = Batch::new();
    batch.put(key(1), value(1));
    db.write(batch)?;
    let transaction = db.begin();
    transaction.put(key(2), value(2));
    transaction.commit()?;
    assert!(db.compare_and_swap(key(3), None, Some(&value(3)))?);
    assert!(db.stats().log_bytes < 1000 && db.stats().memtable_bytes < 30_000);
    db.bulk_load([(key(4), value(4))])?;
    assert!(db.stats().table_bytes < 2000);
    db.checkpoint("copy")?;
    db.put(key(5), value(5))?;
    db.sync()?;

    let recovered = after_power_cuts(&disk, "db").map(|db| (db, 6));
    for (db, count) in recovered.chain([(db, 6), (manual(&disk).open("copy")?, 5)]) {
        let keys: Vec<_> = (0..count).map(key).collect();
        let (many, mut cursor, mut back) = (db.get_many(&keys)?, db.cursor(), db.iter().rev());
        for n in 0..count {
            assert!(
                db.get(key(n))?.unwrap() == value(n) && many[n as usize] == Some(value(n).into())
            );
            assert!(cursor.next()?.unwrap().1 == value(n));
            assert!(back.next().unwrap()?.1 == value(count - 1 - n));
        }
        assert!(matches!(
            db.explain(key(1))?.steps.last(),
            Some(Step::ValueFile { bytes: 40_013, .. })
        ));
    }
    Ok(())
}

#[test]
fn the_threshold_is_a_stored_setting_that_compaction_applies_too() -> Outcome {
    let (disk, db) = store();
    let from = |bytes| KeyspaceOptions::new().separate_values_from(bytes);
    assert_eq!(db.separates_values_from()?, Some(32 << 10));
    assert_fails!(db.keyspace_with("a", from(Some(63))), Error::InvalidInput { .. }, "at least 64");
    db.keyspace_with("a", from(None))?.put("k", noise(0, LARGE))?;
    db.close()?;

    let db = manual(&disk).open("db")?;
    assert_eq!((db.keyspace("a")?.separates_values_from()?, value_bytes(&disk)), (None, 0));
    let a = db.keyspace_with("a", from(Some(LARGE)))?;
    a.put("just under", noise(1, LARGE - 1))?;
    db.compact()?;
    assert_eq!(value_bytes(&disk) / LARGE as u64, 1);
    assert!(a.get("k")?.unwrap() == noise(0, LARGE));
    Ok(())
}

#[test]
fn values_that_compress_are_compressed() -> Outcome {
    let (disk, db) = store();
    let text = "all work and no play ".repeat(100_000);
    db.put("k", &text)?;
    assert!(value_bytes(&disk) < text.len() as u64 / 20 && db.get("k")?.unwrap() == text);
    Ok(())
}

#[test]
fn what_needs_no_value_reads_none() -> Outcome {
    let (disk, db) = store();
    for (name, bytes) in [("a", LARGE), ("b", 5), ("c", LARGE)] {
        db.put(name, noise(0, bytes))?;
    }
    for _ in ["in the memtable", "in a table"] {
        let without_values = || {
            assert_eq!(db.iter().keys().map(|key| text(&key.unwrap())).collect::<String>(), "abc");
            assert!(db.count().unwrap() == 3 && !db.is_empty().unwrap());
            assert!(db.contains_key("a").unwrap() && db.expires_at("a").unwrap().is_none());
            assert_eq!(db.range("b".."c").count() + db.range("b".."c").rev().count(), 2);
            assert_eq!(kind_of(db.get_from_memory("a")), Some(ErrorKind::WouldBlock));
            db.compact().unwrap();
        };
        assert_eq!(value_reads(&disk, without_values), 0);
    }
    Ok(())
}

#[test]
fn values_that_are_read_again_come_from_the_cache_within_its_budget() -> Outcome {
    let budget = 20 * LARGE;
    let (disk, db) = store_with(|options| options.cache_bytes(budget));
    let read = |n| assert!(db.get(key(n)).unwrap().unwrap() == noise(n, LARGE));
    // These are more than the cache has slots.
    (0..400).try_for_each(|n| db.put(key(n), noise(n, LARGE)))?;
    (0..400).flat_map(|n| [n; 3]).for_each(read);
    assert_eq!(value_reads(&disk, || (395..400).for_each(read)), 0);
    assert!(db.get_from_memory(key(399))?.unwrap() == noise(399, LARGE));
    (0..400).for_each(read);
    assert!(db.stats().cache_bytes <= budget as u64);
    Ok(())
}

#[test]
fn loading_writes_once_and_overwriting_keeps_both_writes_and_space_in_bounds() -> Outcome {
    const KEYS: u64 = 300;
    let (disk, db) = store_with(|options| options.table_bytes(400 << 10));
    let mut rng = fastrand::Rng::with_seed(1);
    let put = |n: u64| db.put(scattered(n), noise(n, LARGE)).and_then(|()| db.wait_idle());
    let live = KEYS * LARGE as u64;
    (0..KEYS).try_for_each(put)?;
    let loading = db.stats().disk_bytes_written;
    assert!(loading < live * 11 / 10, "{loading}");

    for _ in 0..3 * KEYS {
        put(rng.u64(..KEYS))?;
        assert!(used_bytes(&disk) < live * 16 / 10, "{:#?}", db.stats());
    }
    let overwriting = db.stats().disk_bytes_written - loading;
    assert!(overwriting < 3 * live * 25 / 10, "{overwriting}");
    db.compact()?;
    assert!(used_bytes(&disk) < live * 105 / 100);
    assert!((0..KEYS).all(|n| db.get(scattered(n)).unwrap().unwrap() == noise(n, LARGE)));
    Ok(())
}

#[test]
fn large_values_among_small_ones_give_back_their_real_size() -> Outcome {
    type Removal = fn(&Db, &[String]) -> siftdb::Result<()>;
    let removals: [Removal; 3] = [
        |db, keys| keys.iter().try_for_each(|key| db.delete(key)),
        |db, keys| keys.iter().try_for_each(|key| db.put(key, "small now")),
        |db, _| db.delete_range("large/".."large0"),
    ];
    // Separated; each in a block of its own; several to a block.
    for (bytes, remove) in
        [100_000, 20_000, 1500].into_iter().flat_map(|n| removals.map(|r| (n, r)))
    {
        for is_flushed in [true, false] {
            let (disk, db) = store_with(|options| options.memtable_bytes(32 << 20));
            let large: Vec<_> = (0..100).map(|n| format!("large/{n}")).collect();
            (0..).zip(&large).try_for_each(|(n, key)| db.put(key, noise(n, bytes)))?;
            (0..1000).try_for_each(|n| db.put(key(n), noise(n, 10)))?;
            if is_flushed {
                db.compact()?;
            } else if bytes < LARGE {
                continue;
            }
            remove(&db, &large)?;
            db.wait_idle()?;
            assert!(used_bytes(&disk) < 100_000, "{bytes} {is_flushed} {:#?}", disk.files());
        }
    }
    Ok(())
}

#[test]
fn a_snapshot_keeps_its_values_until_it_goes() -> Outcome {
    let (disk, db) = store();
    db.put("in a table", noise(1, LARGE)).and_then(|()| db.flush())?;
    db.put("in the memtable", noise(2, LARGE))?;
    let snapshot = db.snapshot();
    db.delete_range(..).and_then(|()| db.compact())?;
    assert!(snapshot.iter().map(|pair| pair.unwrap().1).eq([noise(1, LARGE), noise(2, LARGE)]));
    drop(snapshot);
    assert_eq!(value_bytes(&disk), 0);
    Ok(())
}

#[test]
fn a_swap_that_cannot_succeed_writes_nothing() -> Outcome {
    let (disk, db) = store();
    db.put("k", "v")?;
    let (swapped, calls) = disk.record(|| db.compare_and_swap("k", None, Some(&noise(0, LARGE))));
    assert!(!swapped? && calls.is_empty(), "{calls:?}");
    Ok(())
}

#[test]
fn values_that_never_commit_are_counted_and_go() -> Outcome {
    let (disk, db) = store();
    // Its third value fails, after two have been written.
    let fail_a_batch = |calls| {
        let mut batch = Batch::new();
        (0..3).for_each(|n| batch.put(key(n), noise(n, LARGE)));
        disk.plan(Fault::FailOnce, calls);
        assert_fails!(db.write(batch), Error::Io { operation: "write", .. }, ".values");
    };
    fail_a_batch(6);
    assert_eq!(value_bytes(&disk), 0);

    db.put("stays", noise(0, LARGE))?;
    (0..10).for_each(|_| fail_a_batch(2));
    assert_eq!(db.stats().dead_value_bytes / LARGE as u64, 20);
    db.wait_idle()?;
    assert_eq!(value_bytes(&disk) / LARGE as u64, 1);
    Ok(())
}

#[test]
fn what_is_written_and_deleted_within_one_memtable_goes_when_the_store_is_idle() -> Outcome {
    let (disk, db) = threaded_store(32 << 10);
    (0..100).try_for_each(|n| db.put(key(n), noise(n, 30_000)))?;
    (1..100).try_for_each(|n| db.delete(key(n)))?;
    eventually("the log goes", || used_bytes(&disk) < 100_000);
    Ok(())
}

#[test]
fn a_dropped_keyspace_gives_back_its_share_of_log_memtable_and_value_files() -> Outcome {
    for (keys, bytes) in [(400, 1000), (1, 1000), (400, LARGE)] {
        let (disk, db) = store();
        let doomed = db.keyspace("doomed")?;
        for n in 0..400 {
            doomed.put(key(n % keys), noise(n, bytes))?;
        }
        db.put("stays", noise(0, LARGE))?;
        db.drop_keyspace("doomed").and_then(|_| db.wait_idle())?;
        assert!(used_bytes(&disk) < 100_000 && db.stats().memtable_bytes < 10_000);
        assert!(db.get("stays")?.unwrap() == noise(0, LARGE));
    }
    Ok(())
}

#[test]
fn a_flipped_bit_is_an_error_that_names_the_file_and_holds_up_nothing() -> Outcome {
    let (disk, db) = store();
    (0..10).try_for_each(|n| db.put(key(n), noise(n, LARGE)))?;
    db.flush()?;
    let file = files_ending(&disk, "values").remove(0);
    flip_byte(&disk, &file, 1000);
    let name = file.file_name().unwrap().to_str().unwrap();
    assert_fails!(db.get(key(0)), Error::Corruption { .. }, name);
    assert_fails!(db.first(), Error::Corruption { .. }, name);
    assert!(db.stats().troubles[0].contains(name));

    db.delete_range(key(2)..).and_then(|()| db.wait_idle())?;
    assert!(db.get(key(1))?.unwrap() == noise(1, LARGE) && db.stats().background_errors == 0);
    db.delete(key(0))?;
    db.put(key(1), "").and_then(|()| db.compact())?;
    assert!(db.stats().is_healthy() && value_bytes(&disk) == 0);
    Ok(())
}

#[test]
fn damage_to_a_value_whose_write_was_synced_is_not_taken_for_a_torn_write() -> Outcome {
    for is_synced in [true, false] {
        let (disk, db) = store();
        db.put("large", noise(0, LARGE)).and_then(|()| db.put("later", ""))?;
        if is_synced {
            db.sync()?;
        }
        disk.kill();
        flip_byte(&disk, &files_ending(&disk, "values")[0], 1000);
        let db = manual(&disk).open("db")?;
        assert_eq!(db.contains_key("later")?, is_synced);
        assert_eq!(kind_of(db.get("large")), is_synced.then_some(ErrorKind::Corruption));
    }
    Ok(())
}

#[test]
fn a_full_value_file_is_left_to_the_background_but_a_sync_covers_it() -> Outcome {
    let (disk, db) = store_with(|options| options.table_bytes(64 << 10));
    let put = |n| db.put(key(n), noise(n, 40 << 10)).unwrap();
    (0..2).for_each(put);
    let first = files_ending(&disk, "values").remove(0).file_name().unwrap().display().to_string();
    let ((), calls) = disk.record(|| put(2));
    assert!(!calls.iter().any(|call| call.starts_with("sync") && call.contains(&first)));
    db.sync()?;
    for db in after_power_cuts(&disk, "db") {
        assert!((0..3).all(|n| db.get(key(n)).unwrap() == Some(noise(n, 40 << 10).into())));
    }
    Ok(())
}

#[test]
fn a_file_that_a_checkpoint_shares_never_grows() -> Outcome {
    let (disk, db) = store();
    db.put("a", noise(0, LARGE)).and_then(|()| db.checkpoint("copy"))?;
    let copied = || {
        contents(&disk).into_iter().filter(|(path, _)| path.starts_with("copy")).collect::<Vec<_>>()
    };
    let before = copied();
    db.put("b", noise(1, LARGE))?;
    assert!(before.len() > 2 && copied() == before);
    Ok(())
}

#[test]
fn a_disk_full_of_large_values_refuses_more_and_is_freed_from_within() -> Outcome {
    for step in [1, 2] {
        let (disk, db) = store();
        disk.set_capacity(Some(8 << 20));
        let put = |n| db.put(scattered(n), noise(n, LARGE));
        let (taken, error) = (0..).find_map(|n| Some((n, put(n).err()?))).unwrap();
        assert!(error.kind() == ErrorKind::DiskFull && taken > 170, "{taken}: {error}");
        assert!(!db.stats().is_healthy());
        (0..taken).step_by(step).try_for_each(|n| db.delete(scattered(n)))?;
        (taken..taken + taken / 3).try_for_each(put)?;
        assert!(db.stats().is_healthy());
    }
    Ok(())
}

#[test]
fn dead_values_that_are_out_of_reach_do_not_have_live_ones_moved_for_ever() -> Outcome {
    let (disk, db) = store();
    (0..60).try_for_each(|n| db.put(key(n), noise(n, LARGE)))?;
    db.flush()?;
    db.put(key(60), noise(60, LARGE))?;
    db.flush()?;
    (0..30).try_for_each(|n| db.delete(key(n)))?;
    db.flush()?;
    // The second file's one value fits, but not what is live in the first.
    disk.set_capacity(Some(used_bytes(&disk) + 3 * LARGE as u64));
    assert!((0..50).any(|_| !db.step().unwrap()), "maintenance does not end");
    assert!(db.stats().dead_value_bytes >= 30 * LARGE as u64);
    Ok(())
}

#[test]
fn readers_and_writers_meet_no_missing_file_while_values_move() -> Outcome {
    let (_, db) = threaded_store(16);
    let db = &db.keyspace_with("k", KeyspaceOptions::new().separate_values_from(Some(64)))?;
    let is_over = &AtomicBool::new(false);
    let is_right =
        |value: &[u8]| value[8..] == noise(u64::from_le_bytes(value[..8].try_into().unwrap()), 900);
    std::thread::scope(|scope| {
        let writers = [0, 1].map(|seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            scope.spawn(move || {
                (0..2000_u64).try_for_each(|n| {
                    db.put(key(rng.u64(..100)), [&n.to_le_bytes()[..], &noise(n, 900)].concat())
                })
            })
        });
        scope.spawn(move || {
            while !is_over.load(Relaxed) {
                assert!(db.iter().all(|pair| is_right(&pair.unwrap().1)));
                assert!(
                    (0..100).filter_map(|n| db.get(key(n)).unwrap()).all(|value| is_right(&value))
                );
            }
        });
        let written = writers.map(|writer| writer.join());
        is_over.store(true, Relaxed);
        written.into_iter().try_for_each(Result::unwrap)
    })?;
    Ok(())
}
