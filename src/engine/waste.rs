//! Tells when a memtable is worth flushing before it is full, for the space that this frees.
//!
//! An idle store would otherwise keep for ever what its last writes have deleted or overwritten,
//! and those of them that have expired.

use std::collections::BTreeMap;

use super::keyspace_state::KeyspaceState;
use super::shared::Engine;
use super::space::Room;
use super::state::State;
use crate::base::entry::KeyspaceId;
use crate::fs::FileId;
use crate::memtable::Offset;
use crate::tree::{bytes_hidden_by, bytes_within, outlier_count};

/// It must free one part in this many of a keyspace's tables, or when space is short in `SHORT`.
const TABLES: u64 = 4;
/// Or of its separated values. It is little because a flush of references costs little.
const VALUES: u64 = 32;
const SHORT: u64 = 64;

/// How far the active memtable's keys have been looked up, and what they hide in each keyspace.
#[derive(Default)]
pub(super) struct Weighed {
    log: Option<FileId>,
    next: Offset,
    hidden: BTreeMap<KeyspaceId, u64>,
    /// The same for its range deletes. What several of them cover counts several times.
    ranges_seen: usize,
    by_ranges: BTreeMap<KeyspaceId, u64>,
}

impl Engine {
    /// Whether the active memtable is full, or stands between the store and much free space.
    pub(super) fn rotation_is_due(&self) -> bool {
        let state = self.state.load_full();
        if state.active_log.is_none() || !state.frozen.is_empty() {
            return false;
        }
        let room = self.room();
        let mut weighed = self.weighed.lock();
        if weighed.log != state.active_log {
            *weighed = Weighed { log: state.active_log, ..Weighed::default() };
        }
        weighed.add_large_keys(&state);
        weighed.add_ranges(&state);
        let Weighed { hidden: by_large_keys, by_ranges, .. } = &mut *weighed;
        let hides_much = |keyspace: &KeyspaceState| {
            let (tree, tally) = (&keyspace.tree, keyspace.tree.tally());
            let by_average = || {
                state.active.tally(keyspace.id).tombstones * (tree.bytes() / tally.entries.max(1))
            };
            let by_keys = by_large_keys.get(&keyspace.id).copied().unwrap_or_else(by_average);
            let enough = much(&room, tree.bytes(), tally.separated_bytes).saturating_sub(by_keys);
            // Only a sum that would do is worth counting again, without the overlaps.
            let by_ranges = by_ranges.get_mut(&keyspace.id).filter(|sum| **sum >= enough);
            enough == 0
                || by_ranges.is_some_and(|sum| {
                    let view = state.active.view();
                    *sum = view
                        .deleted_ranges(keyspace.id)
                        .map(|range| bytes_within(&tree.runs, range))
                        .sum();
                    *sum >= enough
                })
        };
        !state.active.has_room_for(0)
            || (room.is_short && state.active.has_range_deletes())
            || state.keyspaces.values().any(hides_much)
            || self.holds_much_waste(&state, &room)
    }

    /// Whether the active memtable has overwritten or deleted much of its own. This is worth a flush
    /// only once writes have paused: a busy counter would otherwise cause one after another.
    pub(super) fn log_is_mostly_dead(&self) -> bool {
        let state = self.state.load();
        let raw_bytes = |&id| state.active.tally(id).raw_bytes;
        let live = if state.active.has_range_deletes() {
            0
        } else {
            state.keyspaces.keys().map(raw_bytes).sum()
        };
        // Twice, since a record has more than its key and value.
        let dead = state.active.data_bytes().saturating_sub(2 * live);
        state.frozen.is_empty()
            && dead >= much(&self.room(), state.tables().map(|table| table.file_bytes).sum(), 0)
    }

    /// Whether much that the active memtable itself has written is dead.
    fn holds_much_waste(&self, state: &State, room: &Room) -> bool {
        let memtable = &state.active;
        let expired = memtable.expired_bytes(self.files.clock.now());
        let in_files: u64 = memtable.value_files().iter().map(|file| file.value_bytes()).sum();
        // Which values a range delete hides is not known before the flush.
        let live = if memtable.has_range_deletes() { 0 } else { memtable.separated_bytes() };
        let in_tables =
            state.tables().map(|table| table.properties.tally.separated_bytes).sum::<u64>();
        expired >= much(room, 2 * (memtable.data_bytes() + in_files), 0)
            || in_files.saturating_sub(live) >= much(room, 0, in_tables + live)
    }
}

impl Weighed {
    /// Adds what the active memtable's keys hide, in keyspaces where the average entry cannot tell.
    fn add_large_keys(&mut self, state: &State) {
        let uneven =
            state.keyspaces.values().filter(|keyspace| outlier_count(&keyspace.tree.runs) > 0);
        let uneven: BTreeMap<_, _> = uneven.map(|keyspace| (keyspace.id, &keyspace.tree)).collect();
        if !self.hidden.keys().eq(uneven.keys()) {
            (self.next, self.hidden) = (0, uneven.keys().map(|&id| (id, 0)).collect());
        }
        let end = if uneven.is_empty() { 0 } else { state.active.data_bytes() };
        while u64::from(self.next) < end {
            for (id, key) in state.active.new_keys(&mut self.next) {
                if let (Some(tree), Some(hidden)) = (uneven.get(&id), self.hidden.get_mut(&id)) {
                    *hidden += bytes_hidden_by(&key, false, &tree.runs).unwrap_or(0);
                }
            }
        }
    }

    fn add_ranges(&mut self, state: &State) {
        let batches =
            std::iter::repeat_with(|| state.active.new_range_deletes(&mut self.ranges_seen));
        for (id, range) in batches.take_while(|batch| !batch.is_empty()).flatten() {
            if let Some(keyspace) = state.keyspaces.get(&id) {
                *self.by_ranges.entry(id).or_default() += bytes_within(&keyspace.tree.runs, &range);
            }
        }
    }
}

/// How many freed bytes are worth a flush, beside this much in tables and in value files.
fn much(room: &Room, table_bytes: u64, value_bytes: u64) -> u64 {
    let (tables, values) = if room.is_short { (SHORT, SHORT) } else { (TABLES, VALUES) };
    (table_bytes / tables + value_bytes / values).max(room.sizes.min_job_bytes())
}
