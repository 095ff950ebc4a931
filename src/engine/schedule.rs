//! Chooses the next compactions among those that are due in all keyspaces.
//!
//! Each publication writes the whole manifest, which grows with the keyspaces. So a quick job takes
//! along those of other keyspaces, and they share one.
//!
//! Invariant: a choice is made from the latest state while no other is, and is booked until it has
//! been published. So jobs that run side by side never meet.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::once_with;
use std::sync::Arc;

use parking_lot::Mutex;

use super::keyspace_state::KeyspaceState;
use super::shared::Engine;
use super::space::Room;
use super::state::State;
use crate::base::clock::Time;
use crate::base::entry::KeyspaceId;
use crate::compaction::{Garbage, Job, Picker, Reach, SparsePacks, merge_newest};
use crate::fs::FileId;
use crate::tree::Sizes;

/// A compaction that reads no more than this is over in milliseconds, so a close lets it finish.
pub(super) const QUICK_BYTES: u64 = 4 << 20;
/// Merging this much takes about as long as flushing the smallest table.
const QUICK_BYTES_A_KEYSPACE: u64 = 64 << 10;

/// At most one for each keyspace.
pub(super) type Jobs = Vec<(KeyspaceState, Job)>;

/// What the jobs under way have taken.
pub(super) type Bookings = Mutex<BTreeMap<KeyspaceId, Vec<Reach>>>;

/// Keeps other jobs away until it is dropped.
pub(super) struct Booking<'a> {
    bookings: &'a Bookings,
    reaches: Vec<(KeyspaceId, Reach)>,
}

impl Engine {
    /// The most urgent job that reads at most `max_bytes`, and those that go along with it.
    pub(super) fn book(&self, room: &Room, max_bytes: u64) -> Option<(Jobs, Booking<'_>)> {
        let mut bookings = self.bookings.lock();
        let (state, now) = (self.state.load_full(), self.files.clock.now());
        let taken =
            |keyspace: &KeyspaceState| bookings.get(&keyspace.id).map_or(&[][..], |all| all);
        let mut keyspaces: Vec<_> = state.keyspaces.values().collect();
        keyspaces.sort_by_key(|keyspace| Reverse(keyspace.backlog()));
        let due = keyspaces.into_iter().flat_map(|keyspace| {
            keyspace.due(room, now, taken(keyspace)).map(move |job| (keyspace, job))
        });
        let for_values =
            || emptying(&state, room.sizes, room.for_compaction, room.is_short, |_| true);
        let for_packs = || repacking(&state, room);
        let due = due.chain(once_with(for_values).flatten()).chain(once_with(for_packs).flatten());
        let due =
            due.filter(|(keyspace, job)| job.bytes() <= max_bytes && job.avoids(taken(keyspace)));

        let chosen = match self.compaction_retry.failures() as usize {
            0 => {
                let most = QUICK_BYTES.max(QUICK_BYTES_A_KEYSPACE * state.keyspaces.len() as u64);
                first_and_company(due, most.min(room.for_compaction / 4))
            }
            // After each failure another job gets its turn, so one that cannot be done holds up no other.
            turn => {
                let mut due: Vec<_> = due.take(turn + 1).collect();
                vec![due.swap_remove(turn.checked_rem(due.len())?)]
            }
        };
        let jobs: Jobs =
            chosen.into_iter().map(|(keyspace, job)| (keyspace.clone(), job)).collect();
        let reaches: Vec<_> =
            jobs.iter().map(|(keyspace, job)| (keyspace.id, job.reach())).collect();
        for (id, reach) in &reaches {
            bookings.entry(*id).or_default().push(reach.clone());
        }
        drop(bookings);
        (!jobs.is_empty()).then(|| (jobs, Booking { bookings: &self.bookings, reaches }))
    }
}

impl Drop for Booking<'_> {
    fn drop(&mut self) {
        let mut bookings = self.bookings.lock();
        for (id, reach) in &self.reaches {
            bookings.entry(*id).or_default().retain(|other| other != reach);
        }
        bookings.retain(|_, taken| !taken.is_empty());
    }
}

impl KeyspaceState {
    /// Most urgent first.
    fn due<'a>(
        &'a self,
        room: &Room,
        now: Time,
        taken: &'a [Reach],
    ) -> impl Iterator<Item = Job> + use<'a> {
        let (sizes, is_short_of_space) = (room.sizes, room.is_short);
        let picker =
            Picker { tree: &self.tree, sizes, is_short_of_space, now, rent: self.rent(), taken };
        let jobs = picker.jobs().take(if self.claimed.is_some() { 0 } else { usize::MAX });
        // What merely waits for another thread is no reason for the last resort.
        let last_resort =
            move || merge_newest(&self.tree, self.backlog()).filter(|_| taken.is_empty());
        jobs.chain(once_with(last_resort).flatten())
    }
}

/// The first job, and each other keyspace's first, for as long as all are quick and fit in `bytes`.
fn first_and_company<'a>(
    mut due: impl Iterator<Item = (&'a KeyspaceState, Job)>,
    mut bytes: u64,
) -> Vec<(&'a KeyspaceState, Job)> {
    let (mut chosen, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some((keyspace, job)) = due.find(|(keyspace, _)| seen.insert(keyspace.id)) {
        let fits = job.bytes() <= bytes.min(QUICK_BYTES);
        if fits {
            bytes -= job.bytes();
        } else if chosen.is_empty() {
            return vec![(keyspace, job)];
        } else {
            break;
        }
        chosen.push((keyspace, job));
    }
    chosen
}

/// A job that moves values out of those value files that `may_go` and are worth emptying.
pub(super) fn emptying(
    state: &State,
    sizes: Sizes,
    room: u64,
    eager: bool,
    may_go: impl Fn(FileId) -> bool,
) -> Option<(&KeyspaceState, Job)> {
    let in_memory = state.memtables().flat_map(|memtable| memtable.value_files());
    let in_memory: BTreeSet<_> = in_memory.map(|file| file.id).collect();
    let garbage = Garbage::of(state.tables(), |id| may_go(id) && !in_memory.contains(&id));
    let files = Arc::new(garbage.choose(eager, sizes, room));
    let mut keyspaces = state.keyspaces.values().filter(|keyspace| keyspace.claimed.is_none());
    keyspaces.find_map(|keyspace| Some((keyspace, Job::emptying(&keyspace.tree, &files)?)))
}

/// The jobs that move tables out of packs that are mostly dead.
fn repacking<'a>(state: &'a State, room: &Room) -> Vec<(&'a KeyspaceState, Job)> {
    let packs = SparsePacks::of(state.tables(), room.for_compaction, room.is_short);
    let keyspaces = state.keyspaces.values().filter(|keyspace| keyspace.claimed.is_none());
    packs.jobs(keyspaces.map(|keyspace| (keyspace, &*keyspace.tree)))
}
