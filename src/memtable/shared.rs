//! The memtable as the store sees it: one writer and many readers around a lock.
//!
//! Invariant: a batch is applied under one hold of the lock, so no reader sees a part of it.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{RwLock, RwLockUpgradableReadGuard as Upgradable};

use super::arena::{Arena, Offset};
use super::filter::MemtableFilter;
use super::index::Index;
use super::ranges::{Fragment, Ranges};
use super::sorted::{Chunk, Sorted};
use crate::base::deadlines::Deadlines;
use crate::base::entry::{Entry, Found, KeyspaceId, Tally, Value};
use crate::base::op::{Change, Op, Ops};
use crate::base::span::Span;
use crate::filter::KeyHash;
use crate::values::ValueFile;

/// The notes of scans may take an eighth of the budget, or this much.
const MIN_NOTE_BYTES: usize = 128 << 10;

/// How many writes ahead of itself a batch starts loading index slots.
const LOOKAHEAD: usize = 8;

pub(crate) struct Memtable {
    budget: usize,
    /// Keeps whoever chooses the keys from choosing their slots too.
    scramble: u64,
    /// Made by the first write.
    filter: OnceLock<MemtableFilter>,
    has_range_deletes: AtomicBool,
    bytes: AtomicUsize,
    pub(super) contents: RwLock<Contents>,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) arena: Arena,
    index: Index,
    pub(super) keyspaces: BTreeMap<KeyspaceId, Share>,
    ranges: Ranges,
    /// Those that were written. `ranges` also has the notes of scans, which no log holds.
    pub(super) range_deletes: Vec<Offset>,
    /// How much those notes have added to `ranges`.
    note_bytes: usize,
    /// The memory of the sorted order.
    sorted_bytes: usize,
    pub(super) deadlines: Deadlines,
    /// Those that its writes refer to.
    pub(super) value_files: Vec<Arc<ValueFile>>,
}

/// One keyspace's part of a memtable.
#[derive(Default)]
pub(super) struct Share {
    sorted: Sorted,
    pub(super) tally: Tally,
    /// The size of its puts and deletes, overwritten ones too.
    pub(super) logged_bytes: u64,
}

/// How much of a memtable had been written at some moment.
#[derive(Clone)]
pub(crate) struct Horizon {
    pub(super) end: Offset,
    ranges: Ranges,
}

impl Memtable {
    pub(crate) fn new(budget: usize) -> Arc<Self> {
        Arc::new(Self {
            budget,
            scramble: RandomState::new().hash_one(budget) | 1,
            filter: OnceLock::new(),
            has_range_deletes: AtomicBool::new(false),
            bytes: AtomicUsize::new(0),
            contents: RwLock::default(),
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.filter.get().is_none()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// An empty memtable has room for a batch of any size.
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        self.is_empty() || self.bytes() + bytes.max(1) <= self.budget
    }

    pub(crate) fn tally(&self, keyspace: KeyspaceId) -> Tally {
        self.contents
            .read()
            .keyspaces
            .get(&keyspace)
            .map_or_else(Tally::default, |share| share.tally)
    }

    /// The size of the writes themselves, which is about what a flush writes at most.
    pub(crate) fn data_bytes(&self) -> u64 {
        self.contents.read().arena.end().into()
    }

    pub(crate) fn has_range_deletes(&self) -> bool {
        self.has_range_deletes.load(Relaxed)
    }

    /// Keeps a value file for as long as this lives. A write that refers to the file needs that.
    pub(crate) fn hold(&self, file: &Arc<ValueFile>) {
        let held = &mut self.contents.write().value_files;
        file.set_retired(false);
        if let Err(at) = held.binary_search_by_key(&file.id, |held| held.id) {
            held.insert(at, Arc::clone(file));
        }
    }

    pub(crate) fn value_files(&self) -> Vec<Arc<ValueFile>> {
        self.contents.read().value_files.clone()
    }

    #[inline]
    fn slot_hash(&self, keyspace: KeyspaceId, hash: KeyHash) -> u64 {
        (hash.to_u64() ^ keyspace.0).wrapping_mul(self.scramble)
    }

    /// Starts loading what a batch will touch first, which can then arrive while it is logged.
    #[inline]
    pub(crate) fn prefetch(&self, ops: Ops<'_>) {
        if let (Some(filter), Some((op, _))) = (self.filter.get(), ops.iter().next()) {
            self.prefetch_slots(op, filter, &self.contents.read().index);
        }
    }

    /// Returns the hash of a put or delete.
    #[inline]
    fn prefetch_slots(&self, op: Op<'_>, filter: &MemtableFilter, index: &Index) -> u64 {
        let Change::Point(entry) = op.change else { return 0 };
        let hash = self.slot_hash(op.keyspace, KeyHash::of(entry.key));
        index.prefetch(hash);
        filter.prefetch(hash);
        hash
    }

    pub(crate) fn apply(&self, ops: Ops<'_>) {
        let contents = &mut *self.contents.write();
        let filter = self.filter.get_or_init(|| {
            contents.arena.reserve(self.budget);
            MemtableFilter::new(self.budget)
        });
        let (mut upcoming, mut hashes) = (ops.iter().fuse(), [0; LOOKAHEAD]);
        for (hash, (op, _)) in hashes.iter_mut().zip(&mut upcoming) {
            *hash = self.prefetch_slots(op, filter, &contents.index);
        }
        for (n, (op, encoded)) in ops.iter().enumerate() {
            let hash = hashes[n % LOOKAHEAD];
            if let Some((op, _)) = upcoming.next() {
                hashes[n % LOOKAHEAD] = self.prefetch_slots(op, filter, &contents.index);
            }
            let offset = contents.arena.push(encoded);
            if let Change::Point(entry) = op.change {
                contents.insert(op.keyspace, entry, hash, offset);
                filter.insert(hash);
            } else {
                contents.ranges.insert(op.keyspace, &op.span(), offset);
                contents.range_deletes.push(offset);
                self.has_range_deletes.store(true, Relaxed);
            }
        }
        self.measure(contents);
    }

    fn measure(&self, contents: &Contents) {
        let filter = self.filter.get().map_or(0, MemtableFilter::bytes);
        let Contents { arena, index, ranges, sorted_bytes, .. } = contents;
        let bytes = arena.bytes() + index.bytes() + ranges.bytes() + sorted_bytes + filter;
        self.bytes.store(bytes, Relaxed);
    }

    /// What this memtable knew of the key at `horizon`, or with `None` what it knows now.
    #[inline]
    pub(crate) fn get(
        &self,
        keyspace: KeyspaceId,
        key: &[u8],
        hash: KeyHash,
        horizon: Option<&Horizon>,
    ) -> Option<Found> {
        let hash = self.slot_hash(keyspace, hash);
        if !self.filter.get()?.may_contain(hash) && !self.has_range_deletes.load(Relaxed) {
            return None;
        }
        self.search(keyspace, key, hash, horizon)
    }

    /// Kept out of line, because most reads get no further than the filter.
    #[inline(never)]
    fn search(
        &self,
        keyspace: KeyspaceId,
        key: &[u8],
        hash: u64,
        horizon: Option<&Horizon>,
    ) -> Option<Found> {
        let Contents { arena, index, ranges, .. } = &*self.contents.read();
        let (end, ranges) = horizon.map_or((arena.end(), ranges), |then| (then.end, &then.ranges));
        let newest = index.get(hash, |offset| arena.holds(offset, keyspace, key));
        // A false positive is chance. If it found a scan's note, a history's reads would not replay.
        if newest.is_none() && !self.has_range_deletes.load(Relaxed) {
            return None;
        }
        match (newest.and_then(|offset| arena.visible(offset, end)), ranges.covering(keyspace, key))
        {
            (Some(offset), range) if range.is_none_or(|range| range.before <= offset) => {
                Some(arena.entry(offset).1.found())
            }
            (_, range) => range.map(|_| Found::Deleted),
        }
    }

    /// Pins the memtable as it is now.
    pub(crate) fn view(self: &Arc<Self>) -> MemtableView {
        self.view_and(|| ()).0
    }

    /// Pins it, and does `also` before any further write.
    #[inline]
    pub(crate) fn view_and<T>(self: &Arc<Self>, also: impl FnOnce() -> T) -> (MemtableView, T) {
        let contents = self.contents.read();
        let horizon = Horizon { end: contents.arena.end(), ranges: contents.ranges.clone() };
        (MemtableView { memtable: Arc::clone(self), horizon }, also())
    }

    /// Whether it holds one keyspace, and a sample of its keys has come in order.
    pub(crate) fn seems_ascending(&self) -> bool {
        let Contents { arena, keyspaces, .. } = &*self.contents.read();
        keyspaces.values().next().filter(|_| keyspaces.len() == 1).is_some_and(|share| {
            let Sorted { chunks, unsorted } = &share.sorted;
            let sample = unsorted.iter().step_by(unsorted.len() / 32 + 1);
            chunks.is_empty() && sample.map(|&offset| arena.key(offset)).is_sorted_by(|a, b| a < b)
        })
    }

    /// All of a keyspace's records, as sorted chunks, oldest first.
    pub(super) fn chunks(&self, keyspace: KeyspaceId) -> Vec<Arc<Chunk>> {
        match self.contents.read().keyspaces.get(&keyspace) {
            None => return Vec::new(),
            Some(Share { sorted, .. }) if sorted.unsorted.is_empty() => {
                return sorted.chunks.clone();
            }
            Some(_) => {}
        }
        // Readers may go on while this sorts; the writer and other sorters wait.
        let contents = self.contents.upgradable_read();
        let sorted = &contents.keyspaces[&keyspace].sorted;
        if sorted.unsorted.is_empty() {
            return sorted.chunks.clone();
        }
        let chunks = sorted.catch_up(&contents.arena);
        let sorted = Sorted { chunks: chunks.clone(), unsorted: Vec::new() };
        Upgradable::upgrade(contents).keyspaces.entry(keyspace).or_default().sorted = sorted;
        chunks
    }
}

impl Contents {
    fn insert(&mut self, keyspace: KeyspaceId, entry: Entry<'_>, hash: u64, offset: Offset) {
        let Self { arena, index, keyspaces, .. } = self;
        let Share { sorted, tally, logged_bytes } = keyspaces.entry(keyspace).or_default();
        *logged_bytes += u64::from(arena.end() - offset);
        if let Some(old) = index.insert(hash, offset, |old| arena.holds(old, keyspace, entry.key)) {
            tally.remove(arena.entry(old).1);
            arena.supersede(old, offset);
        }
        tally.add(entry);
        sorted.unsorted.push(offset);
        self.sorted_bytes += size_of::<Offset>() + size_of::<u64>();
        if let Value::Tagged(tagged) = entry.value {
            self.deadlines.add(tagged.deadline(), entry.raw_bytes() + entry.separated_bytes());
        }
    }
}

/// A memtable as it was at some moment.
#[derive(Clone)]
pub(crate) struct MemtableView {
    pub(crate) memtable: Arc<Memtable>,
    pub(crate) horizon: Horizon,
}

impl MemtableView {
    pub(crate) fn deleted_range(&self, keyspace: KeyspaceId, key: &[u8]) -> Option<&Fragment> {
        self.horizon.ranges.covering(keyspace, key)
    }

    pub(crate) fn deleted_ranges(&self, keyspace: KeyspaceId) -> impl Iterator<Item = &Span> {
        self.horizon.ranges.spans(keyspace)
    }

    #[inline]
    pub(crate) fn deletes_ranges(&self, keyspace: KeyspaceId) -> bool {
        self.horizon.ranges.touches(keyspace)
    }

    /// Whether anything in it bears on `keyspace`.
    pub(crate) fn touches(&self, keyspace: KeyspaceId) -> bool {
        self.deletes_ranges(keyspace) || self.memtable.tally(keyspace).entries > 0
    }

    /// Remembers that at this view's moment the store had no live key in `span`.
    ///
    /// Deleting an empty range changes nothing, so it needs no log record. But later scans jump
    /// over a range delete, where they would have to step through each tombstone.
    pub(crate) fn note_empty(&self, keyspace: KeyspaceId, span: &Span) {
        let contents = &mut *self.memtable.contents.write();
        // An old view never sees its own note, and would fit it around all later deletes each time.
        let is_later = |fragment: &&Fragment| fragment.before > self.horizon.end;
        if contents.note_bytes < MIN_NOTE_BYTES.max(self.memtable.budget / 8)
            && contents.ranges.within(keyspace, span).filter(is_later).nth(16).is_none()
        {
            let before = contents.ranges.bytes();
            contents.ranges.insert(keyspace, span, self.horizon.end);
            contents.note_bytes =
                (contents.note_bytes + contents.ranges.bytes()).saturating_sub(before);
            self.memtable.measure(contents);
        }
    }
}
