//! Transactions behave as if they ran one after another.

use std::thread;
use std::time::Duration;

use siftdb::{Db, Error, Transaction};

use crate::support::*;

fn in_threads(count: u64, work: impl Fn(u64) + Sync) {
    let work = &work;
    thread::scope(|scope| (0..count).for_each(|n| drop(scope.spawn(move || work(n)))));
}

/// Whether a transaction that does `read` is refused when `write` comes before its commit.
fn conflicts<T>(
    read: impl Fn(&Transaction) -> T,
    write: impl Fn(&Db) -> siftdb::Result<()>,
) -> bool {
    let (_, db) = store();
    db.bulk_load([("b", ""), ("d", ""), ("f", "")]).unwrap();
    let tx = db.begin();
    read(&tx);
    tx.put("result", "");
    write(&db).unwrap();
    let result = tx.commit();
    assert_eq!(db.contains_key("result").unwrap(), result.is_ok());
    result.inspect_err(|error| assert!(matches!(error, Error::Conflict), "{error}")).is_err()
}

#[test]
fn a_transaction_reads_its_own_writes_and_others_do_not() -> Outcome {
    let (_, db) = store();
    db.bulk_load([("a", "old"), ("b", "old"), ("c", "old"), ("e", "old")])?;
    let tx = db.begin();
    tx.delete("a");
    tx.delete_range("b".."d");
    tx.put("c", "new");
    assert_eq!(listed(tx.iter().rev()), "e=old c=new");
    assert_eq!(tx.get_many(&["a", "b", "c"])?, [None, None, Some("new".into())]);
    assert_eq!(db.count()?, 4);
    tx.commit()?;
    db.begin().put("dropped", "");
    assert_eq!(listed(db.iter()), "c=new e=old");
    Ok(())
}

#[test]
fn any_kind_of_write_to_what_was_read_is_a_conflict() {
    assert!(conflicts(|tx| tx.get("b"), |db| db.put("b", "1")));
    assert!(conflicts(|tx| tx.get("absent"), |db| db.put("absent", "1")));
    assert!(conflicts(|tx| tx.get_many(&["a", "d"]), |db| db.delete("d")));
    assert!(conflicts(|tx| tx.get("d"), |db| db.delete_range("c".."e")));
    assert!(conflicts(|tx| tx.get("d"), |db| db.bulk_load([("d", "1")])));
    assert!(conflicts(|tx| tx.get("d"), |db| db.put("d", "1").and(db.compact())));

    assert!(!conflicts(|tx| tx.get("b"), |db| db.put("b\0", "1").and(db.compact())));
    assert!(!conflicts(|tx| tx.get("b"), |db| db.keyspace("other")?.put("b", "1")));
    assert!(!conflicts(|tx| tx.put("b", "blind"), |db| db.put("b", "1")));
}

#[test]
fn a_phantom_in_the_consumed_part_of_a_scan_is_a_conflict() {
    let put = |key: &'static str| move |db: &Db| db.put(key, "");
    for (key, forward, backward) in
        [("a", true, false), ("c", true, false), ("d", true, true), ("e", false, true)]
    {
        assert_eq!(conflicts(|tx| tx.iter().nth(1), put(key)), forward, "{key}");
        assert_eq!(conflicts(|tx| tx.iter().nth_back(1), put(key)), backward, "{key}");
    }
    assert!(conflicts(|tx| tx.count(), put("z")));
    assert!(conflicts(|tx| tx.prefix("x").count(), put("x1")));
    assert!(!conflicts(|tx| tx.prefix("x").count(), put("y")));

    let hop = |tx: &Transaction| {
        let mut cursor = tx.cursor();
        cursor.next().unwrap();
        cursor.seek("e").and_then(|()| cursor.next().map(drop)).unwrap();
    };
    assert!(conflicts(hop, put("e")) && !conflicts(hop, put("c")));
}

#[test]
fn dropping_a_keyspace_that_was_read_is_a_conflict() -> Outcome {
    let (_, db) = store();
    let (users, tx) = (db.keyspace("users")?, db.begin());
    tx.keyspace(&users).get("a")?;
    tx.put("result", "");
    db.drop_keyspace("users")?;
    assert_fails!(tx.commit(), Error::Conflict);
    Ok(())
}

#[test]
fn falling_off_the_list_of_recent_writes_is_a_conflict() {
    let flood = |keys| move |db: &Db| (0..keys).try_for_each(|n| db.delete(noise(n, 60_000)));
    assert!(!conflicts(|tx| tx.get("b"), flood(10)));
    assert!(conflicts(|tx| tx.get("b"), flood(100)));
    assert!(!conflicts(|_| (), flood(100)), "with no reads, there is nothing to doubt");
}

#[test]
fn threaded_transfers_keep_their_total() -> Outcome {
    let (_, db) = threaded_store(8);
    let savings = db.keyspace("savings")?;
    db.bulk_load((0..8).map(|n| (key(n), "100")))?;
    let total = || {
        let snapshot = db.snapshot();
        let accounts = snapshot.iter().chain(snapshot.keyspace(&savings).iter());
        accounts.map(|pair| number(Some(pair.unwrap().1))).sum::<u64>()
    };
    in_threads(4, |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for _ in 0..400 {
            let (from, to, save) = (key(rng.u64(..8)), key(rng.u64(..8)), rng.bool());
            let (source, target) = if save { (&*db, &savings) } else { (&savings, &*db) };
            let transfer = |tx: &Transaction| {
                let (source, target) = (tx.keyspace(source), tx.keyspace(target));
                let (had, has) = (number(source.get(&from)?), number(target.get(&to)?));
                thread::yield_now();
                source.put(&from, (had / 2).to_string());
                target.put(&to, (has + had - had / 2).to_string());
                Ok::<_, Error>(())
            };
            db.transaction(transfer).unwrap();
            assert_eq!(total(), 800);
        }
    });
    assert!(db.stats().flushes > 5 && !savings.is_empty()?);
    Ok(())
}

#[test]
fn write_skew_and_phantoms_are_refused_between_threads() -> Outcome {
    let (_, db) = threaded_store(64);
    let all_have_read = std::sync::Barrier::new(4);
    db.bulk_load((0..4).map(|n| (format!("on call/{n}"), "")))?;
    // Each writes only its own key, on the strength of what all of them read.
    let race = |decide: &(dyn Fn(&Transaction, u64) + Sync)| {
        in_threads(4, |me| {
            let mut first_run = true;
            let body = |tx: &Transaction| {
                decide(tx, me);
                if std::mem::take(&mut first_run) {
                    all_have_read.wait();
                }
                Ok::<_, Error>(())
            };
            db.transaction(body).unwrap();
        });
    };
    race(&|tx, me| {
        if (0..4).any(|n| n != me && tx.contains_key(format!("on call/{n}")).unwrap()) {
            tx.delete(format!("on call/{me}"));
        }
    });
    race(&|tx, me| {
        if tx.prefix("booking/").next().is_none() {
            tx.put(format!("booking/{me}"), "");
        }
    });
    assert_eq!((db.prefix("on call/").count(), db.prefix("booking/").count()), (1, 1));
    Ok(())
}

#[test]
fn a_producer_does_not_disturb_the_consumer_of_a_queue() -> Outcome {
    let (_, db) = threaded_store(8);
    db.put(key(0), "")?;
    for n in 0..1000 {
        let tx = db.begin();
        let (job, _) = tx.first()?.unwrap();
        assert_eq!(job, key(n));
        tx.delete(job);
        db.put(key(n + 1), "")?;
        tx.commit()?;
    }
    assert_eq!(db.count()?, 1);
    Ok(())
}

#[test]
fn a_transaction_that_keeps_losing_wins_on_its_fourth_run() -> Outcome {
    let (_, db) = threaded_store(64);
    let mut runs = 0;
    thread::scope(|scope| {
        db.transaction(|tx| {
            runs += 1;
            tx.put("seen", tx.get("contended")?.unwrap_or_default());
            let (db, value) = (&db, runs.to_string());
            let rival = scope.spawn(move || db.put("contended", value));
            // The fourth rival is held off until the commit.
            if runs < 4 { rival.join().unwrap() } else { Ok(()) }
        })
    })?;
    assert_eq!((runs, listed(db.iter())), (4, "contended=4 seen=3".into()));
    Ok(())
}

#[test]
fn the_callers_own_error_ends_a_transaction_and_discards_its_writes() -> Outcome {
    #[derive(Debug, thiserror::Error)]
    enum Bank {
        #[error("overdrawn")]
        Overdrawn,
        #[error(transparent)]
        Store(#[from] Error),
    }
    let (_, db) = store();
    let withdraw = |tx: &Transaction| {
        tx.put("log", "tried");
        tx.get("balance")?.ok_or(Bank::Overdrawn)
    };
    assert_fails!(db.transaction(withdraw), Bank::Overdrawn);
    assert!(db.is_empty()?);
    db.close()?;
    assert_fails!(db.transaction(withdraw), Bank::Store(Error::Closed));
    Ok(())
}

#[test]
fn compare_and_swap_writes_only_over_the_expected_value() -> Outcome {
    let (_, db) = store();
    assert!(!db.compare_and_swap("k", Some(b""), Some(b"1"))?, "absent is not empty");
    assert!(db.compare_and_swap("k", None, Some(b"1"))?);
    assert!(!db.compare_and_swap("k", None, Some(b"2"))?);
    db.flush()?;
    assert!(!db.compare_and_swap("k", Some(b"2"), None)?);
    assert_eq!(listed(db.iter()), "k=1");
    assert!(db.compare_and_swap("k", Some(b"1"), None)? && db.is_empty()?);
    Ok(())
}

#[test]
fn contended_updates_and_transactions_lose_no_increment() -> Outcome {
    let (_, db) = threaded_store(4);
    let next = |old: Option<&[u8]>| {
        thread::yield_now();
        (number(old.map(Into::into)) + 1).to_string().into_bytes()
    };
    in_threads(4, |_| {
        for _ in 0..150 {
            db.update("n", |old| Some(next(old))).unwrap();
            db.transaction(|tx| tx.get("n").map(|old| tx.put("n", next(old.as_deref())))).unwrap();
        }
    });
    assert_eq!(number(db.get("n")?), 1200);
    assert_eq!((db.update("n", |_| None)?, db.count()?), (None, 0));
    Ok(())
}

#[test]
fn a_write_through_a_handle_that_outlived_its_transaction_panics() -> Outcome {
    let (_disk, db) = store();
    for commits in [true, false] {
        let transaction = db.begin();
        let handle = transaction.keyspace(&db);
        if commits {
            transaction.commit()?
        } else {
            drop(transaction)
        }
        let late = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| handle.put("a", "1")));
        assert!(late.unwrap_err().downcast_ref::<&str>().unwrap().contains("has ended"));
        assert_eq!((handle.get("a")?, db.get("a")?), (None, None));
    }
    Ok(())
}

#[test]
fn the_first_of_two_that_read_a_key_makes_the_second_conflict() -> Outcome {
    let (_, db) = store();
    let [first, second] = [db.begin(), db.begin()];
    for tx in [&first, &second] {
        tx.get("key")?;
        tx.put("key", "");
    }
    first.commit()?;
    assert!(matches!(second.commit(), Err(Error::Conflict)));
    Ok(())
}

/// Such a transaction is checked twice, and others may write in between.
#[test]
fn contended_transactions_with_large_expiring_values_lose_no_increment() -> Outcome {
    let (_, db) = store();
    in_threads(4, |_| {
        for _ in 0..200 {
            db.transaction(|tx| {
                let len = tx.get("count")?.map_or(8 << 10, |value| value.len());
                tx.put_with_ttl("count", vec![0; len + 1], Duration::from_secs(86_400));
                Ok::<_, Error>(())
            })
            .unwrap();
        }
    });
    assert_eq!(db.get("count")?.unwrap().len(), (8 << 10) + 800);
    Ok(())
}

#[test]
fn a_transaction_counts_its_bytes_as_a_batch_does() {
    let (_, db) = store();
    let (transaction, mut batch) = (db.begin(), siftdb::Batch::new());
    assert_eq!(transaction.bytes(), 0);
    transaction.put("owl", "hoot");
    batch.put("owl", "hoot");
    assert_eq!(transaction.bytes(), batch.bytes());
}

#[test]
fn one_that_only_wrote_still_shows_its_writes_and_makes_others_conflict() -> Outcome {
    let (_, db) = store();
    let (reader, writer) = (db.begin(), db.begin());
    reader.put("seen", reader.contains_key("owl")?.to_string());
    writer.put("owl", "hoot");
    let kept = writer.keyspace(&db);
    writer.commit()?;
    assert_eq!(kept.get("owl")?.unwrap(), "hoot");
    assert_fails!(reader.commit(), siftdb::Error::Conflict);
    Ok(())
}
