//! The threads of a writable store. They end when it closes.
//!
//! What is due depends on the state alone. The threads call the same functions that [`Engine::step`]
//! does, so a test can run the whole engine without them.
//!
//! Flushes have a thread of their own, so that a long compaction never holds up a writer.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::keyspace_state::KeyspaceState;
use super::retry::Retry;
use super::shared::Engine;
use crate::base::error::{Error, Result};
use crate::compaction::runs_paid_for;
use crate::table::Table;

const SYNC_INTERVAL: Duration = Duration::from_secs(1);

type Work = fn(&Engine) -> Result<()>;

/// Starts the threads, and adds each to `threads` so that a close can wait for it.
pub(crate) fn start(engine: &Arc<Engine>, threads: &mut Vec<JoinHandle<()>>) -> Result<()> {
    engine.waiters.lock().are_served = true;
    let all: [(&str, Work); 3] =
        [("siftdb-flush", flush), ("siftdb-compact", compact), ("siftdb-sync", sync)];
    let helpers =
        std::iter::repeat_n(("siftdb-compact", help as Work), engine.options.compactors() - 1);
    for (name, work) in all.into_iter().chain(helpers) {
        let own = Arc::clone(engine);
        let thread = thread::Builder::new()
            .name(name.into())
            .spawn(move || drop(own.health.stop_on_failure(|| work(&own))));
        let path = engine.files.dir.path().into();
        threads.push(thread.map_err(|cause| Error::Io {
            operation: "start a thread for",
            path,
            cause,
        })?);
    }
    Ok(())
}

impl Engine {
    /// Does one job that is due, and says whether there was one.
    pub(crate) fn step(&self) -> Result<bool> {
        self.check_writable()?;
        self.check_directory()?;
        self.shed_reserve();
        self.release_followed_files();
        self.record_time()?;
        if self.rotation_is_due() {
            self.rotate_now()?;
        }
        match self.flush_next() {
            Ok(false) => self.compact_next(u64::MAX),
            // As with threads, a compaction may make the room that the flush lacks.
            Err(error) if error.is_disk_full() => match self.compact_next(u64::MAX) {
                Ok(true) => Ok(true),
                _ => Err(error),
            },
            flushed => flushed,
        }
    }

    pub(crate) fn wait_idle(&self) -> Result<()> {
        loop {
            while self.step()? {}
            if !self.compacting_all.is_locked() {
                return Ok(());
            }
            drop(self.compacting_all.lock());
        }
    }
}

fn flush(engine: &Engine) -> Result<()> {
    keep_doing(engine, &engine.flush_retry, || {
        engine.logs.values.sync_full_file(&engine.health)?;
        engine.flush_next()
    })
}

fn compact(engine: &Engine) -> Result<()> {
    keep_doing(engine, &engine.compaction_retry, || engine.compact_beside(&engine.compaction_retry))
}

/// A further thread for compactions. It leaves them to the first while they fail, or while the disk
/// could not take all data once more.
fn help(engine: &Engine) -> Result<()> {
    let retry = &Retry::default();
    keep_doing(engine, retry, || {
        let has_room = engine.room().spare > engine.state.load().data_bytes();
        Ok(has_room && engine.compaction_retry.failures() == 0 && engine.compact_beside(retry)?)
    })
}

/// Does a job whenever one is due, and rests after a failure, until the store closes or stops.
fn keep_doing(engine: &Engine, retry: &Retry, job: impl Fn() -> Result<bool>) -> Result<()> {
    loop {
        engine.health.check()?;
        if engine.health.until(&job).is_err()
            && let Some(end) = retry.resting_until()
        {
            engine.health.sleep_until(end, || retry.failures() == 0)?;
        }
    }
}

fn sync(engine: &Engine) -> Result<()> {
    let result = engine.health.stop_on_panic(|| keep_syncing(engine));
    engine.waiters.lock().are_served = false;
    engine.waking(|| result)
}

/// Goes on when the store has stopped, because the writes from before still deserve their sync.
fn keep_syncing(engine: &Engine) -> Result<()> {
    let (mut last, mut last_write) = (Instant::now(), engine.logs.appended());
    loop {
        engine.health.sleep_until(last + SYNC_INTERVAL, || engine.has_waiters())?;
        let now = Instant::now();
        engine.waking(|| engine.sync_all())?;
        if now >= last + SYNC_INTERVAL {
            last = now;
            let write = engine.logs.appended();
            look_around(engine, std::mem::replace(&mut last_write, write) == write);
        }
    }
}

/// Sees to the work that falls due with no write to announce it.
fn look_around(engine: &Engine, is_idle: bool) {
    engine.shed_reserve();
    engine.release_followed_files();
    // If it fails, it is still due next time.
    drop(engine.record_time());
    if (engine.rotation_is_due() || (is_idle && engine.log_is_mostly_dead()))
        && let Some(_writing) = engine.writing.try_lock()
    {
        engine.rotate();
    }
    // Time has passed, or readers have found damage or paid for a merge, and told nobody.
    let is_due =
        |table: &Arc<Table>| table.properties.deadlines.values > 0 || table.has_damaged_filter();
    let is_paid =
        |keyspace: &KeyspaceState| runs_paid_for(&keyspace.tree, keyspace.rent()).is_some();
    let state = engine.state.load();
    if state.tables().any(is_due) || state.keyspaces.values().any(is_paid) {
        engine.health.announce();
    }
}
