//! A flush: freeze the memtable, write it as tables, publish them, and let its log go.
//!
//! Invariant: memtables are flushed oldest first, so the tables always hold a prefix of the batches.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::metrics::count_failure;
use super::shared::Engine;
use super::state::{Generation, State};
use crate::base::entry::KeyspaceId;
use crate::base::error::{Error, Result};
use crate::fs::FileId;
use crate::memtable::{Memtable, MemtableView};
use crate::table::{Packer, TableFiles};
use crate::tree::{Edit, Sizes};

impl Engine {
    /// Freezes the active memtable, if it has been written to. The caller holds `writing`.
    pub(crate) fn rotate(&self) {
        if self.state.load().active_log.is_none() {
            return;
        }
        let last = self.logs.appended();
        self.change(|state| {
            let memtable = std::mem::replace(&mut state.active, self.new_memtable());
            let generation = state.active_log.take().map(|log| Generation { memtable, log, last });
            state.frozen.splice(..0, generation);
        });
    }

    pub(super) fn rotate_now(&self) -> Result<()> {
        let _writing = self.writing.lock();
        self.check_writable().map(|()| self.rotate())
    }

    /// Puts all earlier writes into tables.
    pub(crate) fn flush(&self) -> Result<()> {
        self.rotate_now()?;
        // Later generations are not waited for, or a busy writer could keep this from returning.
        let newest = self.state.load().frozen.first().map(|generation| generation.log);
        let is_waiting =
            |state: &State| state.frozen.last().is_some_and(|oldest| Some(oldest.log) <= newest);
        while is_waiting(&self.state.load()) {
            self.flush_next()?;
        }
        self.record_time()
    }

    /// Flushes the oldest frozen memtable, and says whether there was one.
    pub(super) fn flush_next(&self) -> Result<bool> {
        self.attempt(&self.flush_retry, || {
            let _flushing = self.flushing.lock();
            self.health.check_sound()?;
            let state = self.state.load_full();
            let Some(Generation { memtable, log, last }) = state.frozen.last() else {
                return Ok(false);
            };
            self.flush_as_one_run(&state, vec![memtable], *log, |state| {
                state.frozen.pop();
                state.flushed = *last;
            })?;
            Ok(true)
        })
    }

    /// Writes the oldest memtables, given newest first, as a new run in each keyspace that they
    /// touch. The runs are published together with what `let_go` does to the state.
    pub(super) fn flush_as_one_run(
        &self,
        state: &State,
        memtables: Vec<&Arc<Memtable>>,
        newest_log: FileId,
        let_go: impl FnOnce(&mut State),
    ) -> Result<()> {
        self.logs.values.seal(&self.health)?;
        let views: Vec<_> = memtables.iter().map(|memtable| memtable.view()).collect();
        let edits = state.write_runs(&views, newest_log, &self.files, self.room().sizes)?;
        self.publish(|state| {
            edits.into_iter().for_each(|(id, edit)| state.edit(id, edit));
            let_go(state);
        })?;
        self.flushes.fetch_add(1, Relaxed);
        let mut flushed = self.flushed_memtables.lock();
        flushed.retain(|memtable| memtable.strong_count() > 0);
        flushed.extend(memtables.into_iter().map(Arc::downgrade));
        Ok(())
    }
}

impl State {
    /// Writes memtables as a run for each keyspace that they touch, and syncs the files.
    pub(super) fn write_runs(
        &self,
        memtables: &[MemtableView],
        generation: FileId,
        files: &Arc<TableFiles>,
        sizes: Sizes,
    ) -> Result<Vec<(KeyspaceId, Edit)>> {
        let mut touched: Vec<_> = self.keyspaces.values().collect();
        touched.retain(|keyspace| memtables.iter().any(|view| view.touches(keyspace.id)));
        let packer = Packer::for_keyspaces(touched.len(), sizes.table_bytes);
        let mut edits = Vec::new();
        let count = |id, error: &Error| count_failure(&files.activities.of(id), error);
        for keyspace in &touched {
            let compactor = keyspace.compactor(files, sizes).sharing(&packer);
            let edit = compactor.flush(memtables.to_vec(), generation);
            edits.push((keyspace.id, edit.inspect_err(|error| count(keyspace.id, error))?));
        }
        packer.seal().inspect_err(|error| count(touched[0].id, error))?;
        Ok(edits)
    }
}
