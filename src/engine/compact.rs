//! A compaction: book the job that is most urgent, and write and publish its tables slice by slice.
//!
//! Invariant: a job's inputs stay in the tree until its outputs take their place.

use std::sync::atomic::Ordering::Relaxed;

use super::keyspace_state::KeyspaceState;
use super::metrics::count_failure;
use super::retry::Retry;
use super::schedule::{Jobs, QUICK_BYTES};
use super::shared::Engine;
use super::stall::SLOW_RUNS;
use super::state::State;
use crate::base::entry::KeyspaceId;
use crate::base::error::{Error, Result};
use crate::compaction::Slices;
use crate::table::Packer;

/// Each slice costs a manifest and ends in a short table. So while there is room, a slice takes at
/// least this many tables, and a job at most this many slices.
const SLICE_TABLES: u64 = 8;
const SLICES: u64 = 16;

impl Engine {
    /// Waits for the compactions under way. Then does the most urgent one that reads at most
    /// `max_bytes`, and says whether there was one.
    pub(super) fn compact_next(&self, max_bytes: u64) -> Result<bool> {
        self.attempt(&self.compaction_retry, || {
            let _alone = self.compacting.write();
            self.book_and_run(max_bytes)
        })
    }

    /// The same beside the compactions under way.
    pub(super) fn compact_beside(&self, retry: &Retry) -> Result<bool> {
        self.attempt(retry, || {
            let _beside = self.compacting.read();
            self.book_and_run(u64::MAX)
        })
    }

    fn book_and_run(&self, max_bytes: u64) -> Result<bool> {
        self.health.check_sound()?;
        let room = self.room();
        let Some((mut jobs, booking)) = self.book(&room, max_bytes) else { return Ok(false) };
        jobs.iter_mut().for_each(|(_, job)| _ = job.narrow(room.for_compaction));
        self.run(jobs)?;
        drop(booking);
        self.health.announce();
        Ok(true)
    }

    /// Each manifest publishes a slice of every job.
    pub(super) fn run(&self, jobs: Jobs) -> Result<()> {
        let (count, sizes) = (jobs.len() as u64, self.room().sizes);
        let bytes = jobs.iter().map(|(_, job)| job.bytes()).max().unwrap_or(0);
        let gives_way = jobs.iter().any(|(_, job)| job.gives_way);
        let go_on = || if bytes <= QUICK_BYTES { Ok(()) } else { self.health.check() };
        let slice_bytes = (if gives_way { 0 } else { bytes / SLICES })
            .max(SLICE_TABLES * sizes.table_bytes as u64);
        let packer = Packer::for_keyspaces(jobs.len(), sizes.table_bytes);
        // The keyspaces are let go, since their trees would keep every replaced table on the disk.
        let mut under_way = Vec::from_iter(jobs.into_iter().map(|(keyspace, job)| {
            (keyspace.id, keyspace.compactor(&self.files, sizes).sharing(&packer).compact(job))
        }));
        while !under_way.is_empty() {
            self.run_slices(
                &mut under_way,
                slice_bytes.min(self.room().for_compaction / 4),
                &packer,
                &go_on,
            )?;
            let exists = |id| self.state.load().keyspaces.contains_key(&id);
            under_way.retain(|(id, slices)| !slices.is_done() && exists(*id));
            if gives_way && !under_way.is_empty() && self.backlog.load(Relaxed) + 1 >= SLOW_RUNS {
                // It would begin again at its first key, so reads must pay again.
                self.change(|state| {
                    state.keyspaces.values_mut().for_each(KeyspaceState::forget_rent)
                });
                break;
            }
        }
        self.compactions.fetch_add(count, Relaxed);
        Ok(())
    }

    /// If a slice fails, those before it are still published.
    fn run_slices(
        &self,
        jobs: &mut [(KeyspaceId, Slices)],
        bytes: u64,
        packer: &Packer,
        go_on: &impl Fn() -> Result<()>,
    ) -> Result<()> {
        let count = |id, error: &Error| count_failure(&self.files.activities.of(id), error);
        let mut edits = Vec::new();
        let written = jobs.iter_mut().try_for_each(|(id, slices)| {
            edits.push((*id, slices.next(bytes, go_on).inspect_err(|error| count(*id, error))?));
            Ok(())
        });
        if let Some(&(first, _)) = edits.first() {
            let apply = |state: &mut State| {
                edits.into_iter().for_each(|(id, edit)| state.edit(id, edit));
            };
            packer.seal().and_then(|()| self.publish(apply)).inspect_err(|e| count(first, e))?;
        }
        written
    }
}
