//! The writes that wait for the writer thread, gathered into batches.
//!
//! Invariant: they leave in the order they came, and a callback with or after the writes before it.

use std::collections::VecDeque;

use openraft::RaftTypeConfig;
use openraft::storage::IOFlushed;
use siftdb::Batch;

/// A larger batch would save next to no syncs, and keep its first callers waiting.
const GROUP_BYTES: usize = 4 << 20;

/// What shares one sync.
#[derive(Default)]
pub(super) struct Group<C: RaftTypeConfig> {
    pub(super) batch: Batch,
    pub(super) callbacks: Vec<IOFlushed<C>>,
}

#[derive(Default)]
pub(super) struct Queue<C: RaftTypeConfig> {
    groups: VecDeque<Group<C>>,
    /// Of the groups here, and of the one that is being written.
    bytes: usize,
}

impl<C: RaftTypeConfig> Queue<C> {
    /// What one call adds is written whole or not at all.
    pub(super) fn add(&mut self, write: impl FnOnce(&mut Batch)) {
        let batch = &mut self.open_group().batch;
        let before = batch.bytes();
        write(batch);
        self.bytes += batch.bytes() - before;
    }

    pub(super) fn call_when_durable(&mut self, callback: IOFlushed<C>) {
        self.open_group().callbacks.push(callback);
    }

    fn open_group(&mut self) -> &mut Group<C> {
        if self.groups.back().is_none_or(|group| group.batch.bytes() >= GROUP_BYTES) {
            self.groups.push_back(Group::default());
        }
        self.groups.back_mut().expect("there is one now")
    }

    pub(super) fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// How many callbacks wait here.
    pub(super) fn callers(&self) -> usize {
        self.groups.iter().map(|group| group.callbacks.len()).sum()
    }

    pub(super) fn unwritten_bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn take(&mut self) -> Option<Group<C>> {
        self.groups.pop_front()
    }

    pub(super) fn note_written(&mut self, bytes: usize) {
        self.bytes -= bytes;
    }
}
