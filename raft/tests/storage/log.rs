//! What the log promises beyond openraft's suite: shared syncs, bounds, and refusing a hole.

use std::io::ErrorKind;
use std::time::Duration;

use futures_util::FutureExt;
use openraft::storage::RaftLogStorage;
use openraft::{RaftLogReader, Vote};
use siftdb::{Fault, SimDisk};

use crate::support::*;

fn roomy(disk: &SimDisk) -> Outcome<Log> {
    Ok(Log::open_with("log", manual(disk).memtable_bytes(64 << 20).table_bytes(64 << 20))?)
}

/// Runs `work` while the log's thread cannot write: an update that has lost thrice holds writers off.
fn with_writer_held<T>(log: &mut Log, work: impl FnOnce(&mut Log) -> T) -> Outcome<T> {
    let (gate, mut tries) = (log.db().keyspace("gate")?, 0_u8);
    let (mut work, mut result) = (Some(work), None);
    gate.update("key", |_| {
        tries += 1;
        match tries {
            ..=3 => gate.put("key", [tries]).unwrap(),
            _ => result = work.take().map(|work| work(log)),
        }
        None
    })?;
    Ok(result.unwrap())
}

fn at_once<T>(call: impl Future<Output = std::io::Result<T>>) -> T {
    call.now_or_never().expect("it does not wait").unwrap()
}

#[tokio::test]
async fn appends_are_readable_at_once_and_then_share_a_sync() -> Outcome {
    let disk = SimDisk::new(0);
    let (mut log, entries) = (roomy(&disk)?, Vec::from_iter((0..100).map(|n| entry(1, n, 10))));
    let mut reader = log.get_log_reader().await;
    let queue = |log: &mut Log| {
        let each = entries.iter().map(|entry| at_once(submit(log, vec![entry.clone()])));
        let mut callbacks: Vec<_> = each.collect();
        assert_eq!(at_once(reader.try_get_log_entries(..)), entries);
        assert!(callbacks.iter_mut().all(|callback| callback.now_or_never().is_none()));
        callbacks
    };
    let ((), calls) = disk.record(|| {
        let callbacks = with_writer_held(&mut log, queue).unwrap();
        // The writer's thread has ended after this, so the record is complete.
        drop(log);
        callbacks.into_iter().for_each(at_once);
    });
    // One for the log's header, four for the gate, and at most two for the hundred appends.
    let syncs = calls.iter().filter(|call| call.starts_with("sync ") && call.ends_with(".wal"));
    assert!((5..=7).contains(&syncs.count()), "{calls:#?}");
    Ok(())
}

#[tokio::test]
async fn an_append_does_not_wait_for_callers_who_have_left() -> Outcome {
    let mut log = roomy(&SimDisk::new(0))?;
    let burst = with_writer_held(&mut log, |log| {
        Vec::from_iter((0..64).map(|n| at_once(submit(log, vec![entry(1, n, 10)]))))
    })?;
    for callback in burst {
        callback.await?;
    }
    let alone = append(&mut log, [entry(1, 64, 10)]);
    Ok(tokio::time::timeout(Duration::from_secs(30), alone).await??)
}

#[tokio::test]
async fn a_vote_a_truncation_and_an_append_to_a_full_queue_wait_for_the_disk() -> Outcome {
    let mut log = roomy(&SimDisk::new(0))?;
    with_writer_held(&mut log, |log| {
        assert!(log.save_vote(&Vote::new(1, 1)).now_or_never().is_none());
        assert!(log.truncate_after(None).now_or_never().is_none());
        let taken = (0..40)
            .take_while(|&n| submit(log, vec![entry(1, n, 1 << 20)]).now_or_never().is_some());
        assert_eq!(taken.count(), 15);
    })
}

#[tokio::test]
async fn reads_span_the_store_and_memory_and_replication_gets_a_part() -> Outcome {
    let (mut log, mut entries) = (roomy(&SimDisk::new(0))?, Vec::new());
    entries.extend((0..60).map(|n| entry(1, n, 200_000)));
    append(&mut log, entries.clone()).await?;
    let mut reader = log.get_log_reader().await;
    assert!(reader.try_get_log_entries(..).await? == entries);
    for start in (0..60).step_by(4) {
        let part = reader.limited_get_log_entries(start as u64, 99).await?;
        assert!(part == entries[start..60.min(start + 6)], "from {start}");
    }

    log.truncate_after(Some(id(1, 9))).await?;
    entries.splice(10.., [entry(2, 10, 5)]);
    append(&mut log, [entry(2, 10, 5)]).await?;
    log.purge(id(1, 3)).await?;
    assert!(reader.try_get_log_entries(..).await? == entries[4..]);

    log.db().delete(7_u64.to_be_bytes())?;
    let error = reader.try_get_log_entries(..).await.unwrap_err();
    assert_eq!(error.to_string(), "the log lacks entry 7");
    Ok(())
}

#[tokio::test]
async fn a_hole_or_an_overwrite_is_refused_and_changes_nothing() -> Outcome {
    let mut log = roomy(&SimDisk::new(0))?;
    log.purge(id(1, 4)).await?;
    let refused = async |log: &mut Log, indexes: &[u64]| {
        let error = append(log, indexes.iter().map(|&n| entry(2, n, 1))).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    };
    refused(&mut log, &[4]).await;
    refused(&mut log, &[6]).await;
    refused(&mut roomy(&SimDisk::new(1))?, &[u64::MAX]).await;
    append(&mut log, [entry(1, 5, 1)]).await?;
    for indexes in [&[5][..], &[7], &[6, 8]] {
        refused(&mut log, indexes).await;
    }
    assert_eq!(log.get_log_state().await?.last_log_id, Some(id(1, 5)));
    Ok(())
}

#[tokio::test]
async fn nothing_is_taken_after_a_failed_write_until_a_reopen() -> Outcome {
    let disk = SimDisk::new(0);
    let mut log = roomy(&disk)?;
    append(&mut log, [entry(1, 0, 1)]).await?;
    disk.plan(Fault::FailOnce, 0);
    assert!(append(&mut log, [entry(1, 1, 1)]).await.is_err());
    assert!(append(&mut log, [entry(1, 2, 1)]).await.is_err());
    assert!(log.save_vote(&Vote::new(2, 1)).await.is_err());
    drop(log);
    assert_eq!(roomy(&disk)?.get_log_state().await?.last_log_id, Some(id(1, 0)));
    Ok(())
}

#[tokio::test]
async fn the_commit_point_goes_with_the_next_append_or_the_close() -> Outcome {
    let disk = SimDisk::new(0);
    let mut log = roomy(&disk)?;
    for index in 0..2 {
        append(&mut log, [entry(1, index, 1)]).await?;
        log.save_committed(Some(id(1, index))).await?;
    }
    let cut = disk.copy(1);
    cut.cut_power();
    assert!(roomy(&cut)?.read_committed().await? >= Some(id(1, 0)));
    drop(log);
    assert_eq!(roomy(&disk)?.read_committed().await?, Some(id(1, 1)));
    Ok(())
}

#[tokio::test]
async fn truncating_and_purging_cost_one_sync_however_much_goes() -> Outcome {
    let disk = SimDisk::new(0);
    let mut log = roomy(&disk)?;
    append(&mut log, (0..5000).map(|n| entry(1, n, 10))).await?;
    log.db().flush()?;
    append(&mut log, [entry(1, 5000, 10)]).await?;
    let (calls, bytes) = (disk.calls(), log.db().stats().disk_bytes_written);
    log.purge(id(1, 2000)).await?;
    log.truncate_after(Some(id(1, 2001))).await?;
    // For each a record, a sync and its mark.
    assert!(disk.calls() - calls <= 6 && log.db().stats().disk_bytes_written - bytes < 300);
    Ok(())
}

#[tokio::test]
async fn the_disk_stays_bounded_under_endless_appends() -> Outcome {
    // What is kept fits in a memtable, and then fills many tables.
    for kept in [20, 1000] {
        let disk = SimDisk::new(0);
        let options = manual(&disk).memtable_bytes(64 << 10).table_bytes(64 << 10);
        let (mut log, mut most) = (Log::open_with("log", options)?, 0);
        for start in (0..30_000).step_by(50) {
            if start > kept {
                log.purge(id(1, start - kept)).await?;
            }
            append(&mut log, (start..start + 50).map(|n| entry(1, n, 1000))).await?;
            most = most.max(disk.files().iter().map(|(_, bytes)| bytes).sum());
            log.db().wait_idle()?;
        }
        assert!(most < 2 * kept * 1100 + 400_000, "{most} bytes to keep {kept} entries");
    }
    Ok(())
}
