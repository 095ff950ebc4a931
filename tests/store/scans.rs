//! Iterators, cursors and snapshots.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use siftdb::inspect::layout;
use siftdb::{Batch, Bytes, Error, Fault};

use crate::support::*;

#[test]
fn a_reverse_scan_gives_the_newest_value_once_and_no_deleted_key() -> Outcome {
    let (_, db) = store();
    ["1", "2", "3"].iter().try_for_each(|value| db.put("a", value))?;
    db.put("b", "1")?;
    db.delete("b")?;
    assert_eq!(listed(db.iter().rev()), "a=3");
    db.flush()?;
    assert_eq!(listed(db.iter().rev()), "a=3");
    Ok(())
}

#[test]
fn empty_equal_inverted_and_extreme_bounds_give_exactly_the_matching_keys() -> Outcome {
    let keys: [&[u8]; 7] = [b"", b"\0", b"a", b"a\0", b"a\xff", b"\xff", b"\xff\xff"];
    let places = keys.into_iter().chain([&b"b"[..], b"\xff\xff\xff"]);
    let bounds = places.clone().flat_map(|key| [Bound::Included(key), Bound::Excluded(key)]);
    let bounds: Vec<_> = bounds.chain([Bound::Unbounded]).collect();
    let (_, db) = store();
    keys.iter().try_for_each(|key| db.put(key, ""))?;

    let check = |scan: &dyn Fn() -> siftdb::Iter, matches: &dyn Fn(&&[u8]) -> bool| {
        let expected: Vec<_> = keys.into_iter().filter(matches).collect();
        let forward: Vec<_> = scan().map(|pair| pair.unwrap().0).collect();
        let mut backward: Vec<_> = scan().rev().map(|pair| pair.unwrap().0).collect();
        backward.reverse();
        assert_eq!(forward, expected);
        assert_eq!(backward, expected);
    };
    for _ in ["in the memtable", "in a table"] {
        for range in bounds.iter().flat_map(|&start| bounds.iter().map(move |&end| (start, end))) {
            check(&|| db.range(range), &|key| RangeBounds::<&[u8]>::contains(&range, key));
        }
        for prefix in places.clone() {
            check(&|| db.prefix(prefix), &|key| key.starts_with(prefix));
        }
        db.flush()?;
    }
    Ok(())
}

#[test]
fn the_two_ends_of_an_iterator_meet_and_do_not_cross() -> Outcome {
    let (_, db) = store();
    db.bulk_load([("a", ""), ("c", "")])?;
    db.put("b", "")?;
    for turns in 0..8 {
        let mut iter = db.iter();
        let take = |turn| if turns >> turn & 1 == 0 { iter.next() } else { iter.next_back() };
        let mut keys: Vec<_> = (0..6).filter_map(take).map(|pair| pair.unwrap().0).collect();
        keys.sort();
        assert_eq!(keys, ["a", "b", "c"]);
    }
    Ok(())
}

#[test]
fn a_long_scan_reads_many_blocks_a_call_and_a_short_one_only_its_own() -> Outcome {
    let (disk, db) = store_with(|options| options.cache_bytes(0));
    // Every thousandth value is larger than any read ahead.
    let value = |n| noise(n, if n % 1000 == 500 { 100_000 } else { 200 });
    db.bulk_load((0..5000).map(|n| (key(n), value(n))))?;
    let is_right = |n, pair: siftdb::Result<(Bytes, Bytes)>| {
        pair.is_ok_and(|pair| pair.0 == key(n).as_bytes() && *pair.1 == *value(n))
    };
    assert!(is_right(0, db.iter().next().unwrap()));

    let one = || assert!(is_right(2000, db.range(key(2000)..).next().unwrap()));
    assert_eq!(calls_of(&disk, "read", one), 1);
    let blocks: u64 = tables(&db).iter().map(|table| table.blocks).sum();
    for backward in [false, true] {
        let mut iter = db.iter();
        let reads = calls_of(&disk, "read", || {
            for n in 0..5000 {
                let (n, pair) =
                    if backward { (4999 - n, iter.next_back()) } else { (n, iter.next()) };
                assert!(is_right(n, pair.unwrap()));
            }
        });
        assert!(reads < blocks / 4, "{reads} reads for {blocks} blocks");
    }
    Ok(())
}

#[test]
fn damage_that_was_only_read_ahead_fails_no_scan_before_it_is_reached() -> Outcome {
    let (disk, db) = store_with(|options| options.cache_bytes(0));
    db.bulk_load((0..1000).map(|n| (key(n), noise(n, 200))))?;
    let path = &files_ending(&disk, "table")[0];
    let file = disk.read(path)?;
    let blocks = layout(&file).regions;
    let before: usize = blocks[..30].iter().map(|block| block.entries().len()).sum();
    flip_byte(&disk, path, blocks[30].offset as usize);

    let mut iter = db.iter();
    assert!(iter.by_ref().take(before - 1).all(|pair| pair.is_ok()));
    assert_fails!(iter.take(2).find(Result::is_err).unwrap(), Error::Corruption { .. }, ".table");
    Ok(())
}

#[test]
fn a_read_ahead_that_fails_does_not_fail_the_scan() -> Outcome {
    let (disk, db) = store_with(|options| options.cache_bytes(0));
    db.bulk_load((0..1000).map(|n| (key(n), noise(n, 200))))?;
    let mut iter = db.iter();
    iter.next().unwrap()?;
    disk.plan(Fault::FailOnce, 0);
    assert_eq!(iter.collect::<Result<Vec<_>, _>>()?.len(), 999);
    assert_eq!(disk.faults_struck(), 1);
    Ok(())
}

#[test]
fn an_iterator_that_has_failed_yields_nothing_more() -> Outcome {
    let (disk, db) = store_with(|options| options.cache_bytes(0));
    db.bulk_load((0..1000).map(|n| (key(n), noise(n, 50))))?;
    let mut iter = db.iter();
    disk.plan(Fault::FailFromThenOn, 2);
    assert_fails!(iter.find(Result::is_err).unwrap(), Error::Io { operation: "read", .. });
    disk.lift_faults();
    assert!(iter.next().is_none() && iter.next_back().is_none());

    let mut cursor = db.cursor();
    disk.plan(Fault::FailOnce, 0);
    assert_fails!(cursor.next(), Error::Io { .. }, ".table");
    assert!(cursor.next()?.is_none() && cursor.prev()?.is_none());
    cursor.seek(key(7))?;
    assert_eq!(cursor.next()?.unwrap().0, key(7).as_bytes());

    // A failed read is no reason to refuse writes.
    db.put("a", "1")?;
    Ok(())
}

#[test]
fn snapshots_of_much_overwritten_keys_outlast_compactions() -> Outcome {
    let (_, db) = store_with(|options| sized(options, 4));
    let (mut rng, mut model, mut held) = (fastrand::Rng::with_seed(1), BTreeMap::new(), Vec::new());
    for n in 0..3000 {
        let key = key(rng.u64(..12));
        if rng.u8(..3) == 0 {
            db.delete(&key)?;
            model.remove(&key);
        } else {
            let value = format!("{n:0200}");
            db.put(&key, &value)?;
            model.insert(key, value);
        }
        if n % 100 == 0 {
            held.push((db.snapshot(), model.clone()));
            db.wait_idle()?;
        }
    }
    db.compact()?;
    held.push((db.snapshot(), model));
    for (snapshot, model) in held {
        let pairs = snapshot.iter().map(Result::unwrap).map(|(k, v)| (text(&k), text(&v)));
        assert!(pairs.eq(model.clone()));
        for key in (0..12).map(key) {
            assert_eq!(snapshot.get(&key)?.map(|value| text(&value)).as_ref(), model.get(&key));
        }
    }
    Ok(())
}

#[test]
fn a_snapshot_never_changes_while_others_write_and_flush() {
    let (_, db) = threaded_store(8);
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                db.flush().unwrap();
                thread::yield_now();
            }
        });
        let writer = scope.spawn(|| {
            for round in 1..=1500_u64 {
                let mut batch = Batch::new();
                (0..8).for_each(|n| batch.put(key(n), round.to_string()));
                db.write(batch).unwrap();
            }
        });
        let reader = scope.spawn(|| {
            let mut held = Vec::new();
            while !done.load(Relaxed) {
                let snapshot = db.snapshot();
                let round = number(snapshot.get(key(0)).unwrap());
                assert!(held.last().is_none_or(|&(_, earlier)| earlier <= round));
                held.drain(..held.len().saturating_sub(4));
                held.push((snapshot, round));
                for (snapshot, round) in held.iter().filter(|(_, round)| *round > 0) {
                    let values = snapshot.iter().map(|pair| number(Some(pair.unwrap().1)));
                    assert_eq!(values.collect::<Vec<_>>(), [*round; 8]);
                    assert_eq!(number(snapshot.get(key(7)).unwrap()), *round);
                }
            }
        });
        let written = writer.join();
        done.store(true, Relaxed);
        written.and(reader.join()).unwrap();
    });
}
