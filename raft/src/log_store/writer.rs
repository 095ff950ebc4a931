//! The thread that writes the queue, so that openraft's own task never waits for the disk.
//!
//! Invariant: a callback hears of success only after the sync of all that was queued before it.

use std::io;
use std::thread;
use std::time::{Duration, Instant};

use openraft::RaftTypeConfig;
use parking_lot::MutexGuard;

use super::queue::Group;
use super::shared::{COMMITTED, Log, Shared};
use crate::codec::encode;
use crate::error::OrIo;

/// The commit point is worth no sync of its own, which the next append would have to wait for. It
/// goes with that append, or after this long without one.
const COMMIT_POINT_DELAY: Duration = Duration::from_secs(1);
/// The longest wait for more appends after a sync, and the longest for the next while one is queued.
const LINGER: Duration = Duration::from_micros(100);
const PAUSE: Duration = Duration::from_micros(20);
/// About the least that an append takes.
const APPEND_TIME: Duration = Duration::from_nanos(250);

/// Returns once the log is closing, and all is written.
pub(super) fn run<C: RaftTypeConfig>(shared: &Shared<C>) {
    let mut log = shared.log.lock();
    loop {
        if log.queue.is_empty() && !log.is_closing {
            shared.has_work.wait_for(&mut log, COMMIT_POINT_DELAY);
        }
        let queued = queue_commit_point(shared, &mut log);
        note_failure(&mut log, queued);
        match log.queue.take() {
            Some(group) => write(shared, &mut log, group),
            None if log.is_closing => return,
            None => {}
        }
    }
}

/// It goes behind all that is queued, so it is never durable before the entry that it names.
fn queue_commit_point<C: RaftTypeConfig>(shared: &Shared<C>, log: &mut Log<C>) -> io::Result<()> {
    if std::mem::take(&mut log.committed_is_new) {
        let bytes = encode(&log.committed)?;
        log.queue.add(|batch| batch.keyspace(&shared.marks).put(COMMITTED, bytes));
    }
    Ok(())
}

fn write<C: RaftTypeConfig>(shared: &Shared<C>, log: &mut MutexGuard<'_, Log<C>>, group: Group<C>) {
    let Group { batch, callbacks } = group;
    let (bytes, sound) = (batch.bytes(), log.check());
    let written = MutexGuard::unlocked(log, || sound.and_then(|()| shared.db.write(batch).or_io()));
    if written.is_ok() {
        log.queue.note_written(bytes);
    }
    note_failure(log, written);
    let in_flight = callbacks.len() + log.queue.callers();
    let outcomes: Vec<_> = callbacks.into_iter().map(|callback| (callback, log.check())).collect();
    MutexGuard::unlocked(log, || {
        outcomes.into_iter().for_each(|(callback, outcome)| callback.io_completed(outcome));
    });
    let unwritten = log.queue.unwritten_bytes();
    log.tail.shrink(unwritten);
    linger(log, in_flight);
}

/// Those who hear of a sync often append again. Waking from a sleep would add a good part of a sync
/// to the first, and to start with the first alone would make the others wait for two. So this
/// stays awake until as many are queued as were in flight, or they stop coming.
fn linger<C: RaftTypeConfig>(log: &mut MutexGuard<'_, Log<C>>, in_flight: usize) {
    let start = Instant::now();
    let (mut queued, mut last_came) = (log.queue.callers(), start);
    while (queued == 0 || (queued < in_flight && last_came.elapsed() < PAUSE))
        && start.elapsed() < LINGER
    {
        // Each look takes the lock from those who append, so it waits until all could have come.
        let due = Instant::now() + PAUSE.min(APPEND_TIME * in_flight.saturating_sub(queued) as u32);
        MutexGuard::unlocked(log, || yield_until(due));
        if log.queue.callers() > queued {
            (queued, last_came) = (log.queue.callers(), Instant::now());
        }
    }
}

fn yield_until(due: Instant) {
    thread::yield_now();
    while Instant::now() < due {
        thread::yield_now();
    }
}

fn note_failure<C: RaftTypeConfig>(log: &mut Log<C>, result: io::Result<()>) {
    if let Err(error) = result {
        log.failure.get_or_insert_with(|| (error.kind(), error.to_string()));
    }
}
