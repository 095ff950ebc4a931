//! The value file that writers append to, before they take their turn at the log.
//!
//! So a large value is written once, and a small write never queues behind one.
//!
//! Invariant: a value is durable before a mark in the log, or a table, vouches for its reference.
//! Only two files can need a sync for that: the one that is appended to, and the full one before it,
//! which the background syncs meanwhile.

use std::sync::Arc;

use parking_lot::Mutex;

use super::health::Health;
use crate::base::error::Result;
use crate::base::tagged::Reference;
use crate::fs::File;
use crate::table::TableFiles;
use crate::values::{Appender, Packed, ValueFile};

#[derive(Default)]
pub(super) struct ValueLog {
    appender: Mutex<Option<Appender>>,
    /// Admits one sync, since of two at once only one would hear of a failure. Set once one has failed.
    sync_failed: Mutex<bool>,
    /// Has a lock of its own, so that a sync waits for no append.
    unsynced: Mutex<Unsynced>,
}

#[derive(Default)]
struct Unsynced {
    full: Option<Arc<File>>,
    growing: Option<Arc<File>>,
}

impl ValueLog {
    /// Appends a value, to a new file if the last has reached `file_bytes`.
    pub(super) fn append(
        &self,
        packed: &Packed,
        files: &TableFiles,
        file_bytes: u64,
        health: &Health,
    ) -> Result<(Reference, Arc<ValueFile>)> {
        let mut current = self.appender.lock();
        health.check()?;
        if current.as_ref().is_some_and(|appender| appender.held.bytes() >= file_bytes) {
            *current = None;
        }
        let appender = match &mut *current {
            Some(appender) => appender,
            none => {
                self.sync_full_file(health)?;
                let appender = Appender::create(&files.values)?;
                appender.file.sync()?;
                health.stop_on_failure(|| files.dir.sync())?;
                let mut unsynced = self.unsynced.lock();
                unsynced.full = unsynced.growing.take();
                drop(unsynced);
                health.announce();
                none.insert(appender)
            }
        };
        let reference = appender.append(packed)?;
        self.unsynced.lock().growing = Some(Arc::clone(&appender.file));
        Ok((reference, Arc::clone(&appender.held)))
    }

    /// Makes all values durable whose append has returned.
    pub(super) fn sync(&self, health: &Health) -> Result<()> {
        self.sync_some(health, std::mem::take)
    }

    pub(super) fn sync_full_file(&self, health: &Health) -> Result<()> {
        if self.unsynced.lock().full.is_none() {
            return Ok(());
        }
        self.sync_some(health, |all| Unsynced { full: all.full.take(), growing: None })
    }

    fn sync_some(&self, health: &Health, take: fn(&mut Unsynced) -> Unsynced) -> Result<()> {
        let mut failed = self.sync_failed.lock();
        let Unsynced { full, growing } = take(&mut self.unsynced.lock());
        if !*failed {
            let mut files = full.iter().chain(&growing);
            let sync = || files.try_for_each(|file| file.sync());
            health.stop_on_failure(sync).inspect_err(|_| *failed = true)?;
        }
        if *failed { health.check_sound() } else { Ok(()) }
    }

    /// Syncs the file and ends it, so that it never changes again.
    pub(super) fn seal(&self, health: &Health) -> Result<()> {
        let mut current = self.appender.lock();
        self.sync(health).map(|()| *current = None)
    }

    /// Lets the file go if no write has come to refer to it, since no flush would.
    pub(super) fn drop_if_unused(&self) {
        let mut current = self.appender.lock();
        if current.as_ref().is_some_and(|appender| Arc::strong_count(&appender.held) == 1) {
            self.unsynced.lock().growing = None;
            *current = None;
        }
    }

    pub(super) fn forget(&self) {
        *self.unsynced.lock() = Unsynced::default();
        self.appender.lock().take();
    }
}
