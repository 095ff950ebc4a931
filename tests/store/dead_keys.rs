//! Deleted keys slow scans down only briefly, and what scans remember of them is never wrong.

use std::collections::BTreeSet;

use siftdb::{Bytes, Db, Transaction};

use crate::support::*;

#[test]
fn a_queue_does_not_wade_through_what_it_has_consumed() {
    let reads = |jobs: u64| {
        let (disk, db) = store_with(|options| sized(options, 256).cache_bytes(0));
        db.bulk_load((0..jobs).map(|n| (key(n), noise(n, 100)))).unwrap();
        calls_of(&disk, "read", || {
            for n in 0..jobs {
                let (job, _) = db.first().unwrap().unwrap();
                assert_eq!(job, key(n));
                db.delete(job).unwrap();
            }
        })
    };
    let (small, large) = (reads(500), reads(4000));
    assert!(large < 12 * small, "{small} reads, and {large} for eight times the jobs");
}

/// In each run, the block where a seek lands and the one past the dead keys.
fn reads_to_jump(db: &Db) -> u64 {
    2 * db.stats().runs
}

#[test]
fn many_deletes_ahead_of_a_seek_are_passed_only_once() -> Outcome {
    let (disk, db) = store_with(|options| options.cache_bytes(0));
    db.bulk_load((0..50_000).map(|n| (key(n), "")))?;
    write_all(&db, (0..20_000).map(key), None);
    db.flush()?;
    let seek = || assert_eq!(db.first().unwrap().unwrap().0, key(20_000));
    let (first, second) = (calls_of(&disk, "read", seek), calls_of(&disk, "read", seek));
    assert!(first > 20 && second <= reads_to_jump(&db), "{first} reads, then {second}");
    Ok(())
}

#[test]
fn a_transaction_that_has_written_passes_deletes_only_once_too() -> Outcome {
    let (disk, db) = store_with(|options| options.cache_bytes(0));
    db.bulk_load((0..50_000).map(|n| (key(n), "")))?;
    write_all(&db, (0..20_000).map(key), None);
    db.flush()?;
    let reads_to_find = |tx: &Transaction, first| {
        calls_of(&disk, "read", || assert_eq!(tx.first().unwrap().unwrap().0, key(first)))
    };
    let tx = db.begin();
    (20_000..40_000).for_each(|n| tx.delete(key(n)));
    assert!(reads_to_find(&tx, 40_000) > 20 && reads_to_find(&tx, 40_000) <= reads_to_jump(&db));
    drop(tx);

    let tx = db.begin();
    tx.put("z", "");
    assert!(reads_to_find(&tx, 20_000) <= reads_to_jump(&db));
    Ok(())
}

#[test]
fn scans_in_transactions_hide_only_what_was_really_deleted() -> Outcome {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let (_, db) = store();
        db.bulk_load((0..200).map(|n| (key(n), "")))?;
        let mut stored: BTreeSet<_> = (0..200).map(key).collect();
        let keys = |pairs: &mut dyn Iterator<Item = siftdb::Result<(Bytes, Bytes)>>| {
            pairs.map(|pair| text(&pair.unwrap().0)).collect::<BTreeSet<_>>()
        };
        for _ in 0..6 {
            let (tx, mut seen) = (db.begin(), stored.clone());
            for _ in 0..4 {
                let start = rng.u64(..200);
                let end = start + rng.u64(1..40);
                let doomed = (start..end).map(key);
                if rng.bool() {
                    tx.delete_range(key(start)..key(end));
                } else {
                    doomed.clone().for_each(|key| tx.delete(key));
                }
                doomed.for_each(|key| _ = seen.remove(&key));
                let new = key(rng.u64(..200));
                tx.put(&new, "");
                seen.insert(new);
                let found =
                    if rng.bool() { keys(&mut tx.iter()) } else { keys(&mut tx.iter().rev()) };
                assert_eq!(found, seen);
            }
            if rng.bool() {
                tx.commit()?;
                stored = seen;
            }
            if rng.u8(..3) == 0 {
                db.flush()?;
            }
        }
        assert_eq!(keys(&mut db.iter()), stored);
    }
    Ok(())
}

#[test]
fn very_many_overlapping_range_deletes_take_about_linear_work_and_bounded_memory() {
    let work = |count: u64| {
        let (disk, db) = store_with(|options| sized(options, 64));
        db.bulk_load((0..count).map(|n| (key(8 * n), ""))).unwrap();
        let (calls, mut rng) = (disk.calls(), fastrand::Rng::with_seed(1));
        for n in 0..count {
            let start = rng.u64(..count) * 8 + 1;
            db.delete_range(key(start + rng.u64(..3))..key(start + rng.u64(3..7))).unwrap();
            if n % 100 == 0 {
                db.wait_idle().unwrap();
                assert!(db.stats().memtable_bytes <= 2 * (64 << 10));
            }
        }
        assert_eq!(db.count().unwrap(), count);
        disk.calls() - calls
    };
    let (small, large) = (work(2000), work(8000));
    assert!(large < 6 * small, "{small} calls, and {large} for four times the deletes");
}

#[test]
fn what_a_scan_learns_about_deleted_keys_never_hides_a_later_write() -> Outcome {
    let (_, db) = store();
    db.bulk_load((0..100).map(|n| (key(n), "old")))?;
    (0..100).try_for_each(|n| db.delete(key(n)))?;
    let early = db.snapshot();
    db.put(key(10), "put")?;
    assert!(early.is_empty()?);
    assert_eq!(db.count()?, 1);

    db.flush()?;
    let before_the_load = db.snapshot();
    db.bulk_load([(key(50), "loaded")])?;
    assert_eq!(before_the_load.count()?, 1);
    db.put(key(90), "put")?;
    db.compact()?;
    assert_eq!(listed(db.iter()), "key00000010=put key00000050=loaded key00000090=put");
    Ok(())
}
