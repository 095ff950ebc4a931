//! Draws keys, values, ranges and options from a seed.
//!
//! Faults hide where things collide. So keys come from a small pool, over a few awkward bytes, and
//! many are prefixes of each other. The pool is sorted, so a stretch of it is a range of keys.

use std::ops::Bound;

use fastrand::Rng;
use siftdb::{Compression, Durability, FilterKind, FilterPolicy, KeyspaceOptions, Options, Spread};

use crate::deadline::{self, COUNTER_UNIT, PAST, START};
use crate::model::{Bounds, Edit, Key, Map};

const ALPHABET: [u8; 6] = [0, b'/', b'a', b'b', 0x80, 0xff];
const STEMS: [&[u8]; 4] = [b"", b"", b"user/", b"https://example.org/long/shared/"];

/// Options, and those facts about them that decide what to expect.
#[derive(Debug, Clone)]
pub struct Setup {
    pub options: Options,
    pub memtable_bytes: usize,
    pub synced: bool,
    pub threads: bool,
}

impl Setup {
    pub fn new(options: Options, memtable_bytes: usize, synced: bool, threads: bool) -> Self {
        let options = options
            .memtable_bytes(memtable_bytes)
            .durability(if synced { Durability::Synced } else { Durability::Buffered })
            .manual_maintenance(!threads);
        Self { options, memtable_bytes, synced, threads }
    }

    /// The smallest sizes, and no threads.
    pub fn tiny(synced: bool) -> Self {
        Self::new(
            Options::new().table_bytes(4096).cache_bytes(4096).compaction_threads(1),
            4096,
            synced,
            false,
        )
    }
}

pub struct Draw {
    pub rng: Rng,
    pool: Vec<Key>,
    /// Half of all keys are drawn from near this place in the pool.
    focus: usize,
    value_bytes: usize,
    values: u32,
    /// Whether values may expire, count, and be separated though they are small.
    pub tags: bool,
    /// Whether there are enough keyspaces, written to at once, for their tables to share packs.
    pub crowded: bool,
    /// The latest second that the clock has shown.
    pub now: u64,
}

impl Draw {
    pub fn new(seed: u64, keys: usize, value_bytes: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut pool = vec![Vec::new()];
        for _ in 0..keys {
            let mut key = STEMS[rng.usize(..STEMS.len())].to_vec();
            let length = if rng.u16(..300) == 0 { rng.usize(..1500) } else { rng.usize(..10) };
            key.extend((0..length).map(|_| ALPHABET[rng.usize(..ALPHABET.len())]));
            pool.push(key);
        }
        pool.sort();
        pool.dedup();
        Self {
            rng,
            pool,
            focus: 0,
            value_bytes,
            values: 0,
            tags: false,
            crowded: false,
            now: START,
        }
    }

    /// Adds to the pool the keys that a store holds already.
    pub fn include(&mut self, keys: impl Iterator<Item = Key>) {
        self.pool.extend(keys);
        self.pool.sort();
        self.pool.dedup();
    }

    pub fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn place(&mut self) -> usize {
        if self.one_in(40) {
            self.focus = self.rng.usize(..self.pool.len());
        }
        let reach = if self.rng.bool() { 24 } else { self.pool.len() };
        (self.focus + self.rng.usize(..reach)) % self.pool.len()
    }

    pub fn key(&mut self) -> Key {
        let place = self.place();
        self.pool[place].clone()
    }

    /// A key of the pool, or one beside it.
    pub fn probe(&mut self) -> Key {
        let key = self.key();
        self.nudge(key)
    }

    fn nudge(&mut self, mut key: Key) -> Key {
        match self.rng.u8(..8) {
            0 => drop(key.pop()),
            1 => key.push(self.pick(&ALPHABET)),
            _ => {}
        }
        key
    }

    pub fn prefix(&mut self) -> Key {
        let mut key = self.probe();
        key.truncate(key.len().saturating_sub(self.rng.usize(..6)));
        key
    }

    /// Up to `most` neighbouring keys.
    pub fn stretch(&mut self, most: usize) -> Vec<Key> {
        let (start, length) = (self.place(), self.rng.usize(1..=most));
        self.pool.iter().skip(start).take(length).cloned().collect()
    }

    /// Values start with a serial number, so that an old one cannot pass for a new one.
    pub fn value(&mut self) -> Vec<u8> {
        self.values += 1;
        let mut value = format!("{};", self.values).into_bytes();
        let serial = value.len();
        let filler = match self.rng.u16(..3000) {
            0 => 40_000,
            1..10 => self.rng.usize(..5000),
            10..100 => return Vec::new(),
            _ => self.rng.usize(..=self.value_bytes),
        };
        value.resize(serial + filler, b'.');
        if !self.one_in(4) {
            self.rng.fill(&mut value[serial..]);
        }
        value
    }

    /// A value that may expire, or be a counter.
    pub fn any_value(&mut self) -> Vec<u8> {
        if !self.tags || self.rng.bool() {
            return self.value();
        }
        let longest = self.pick(&[1, 3, 30]);
        let second = if self.one_in(20) { PAST } else { self.now + self.rng.u64(1..=longest) };
        if self.one_in(5) {
            return (second as i64 * COUNTER_UNIT + self.rng.i64(0..1000)).to_string().into();
        }
        deadline::with(second, &self.value())
    }

    pub fn pairs(&mut self, keys: Vec<Key>) -> Map {
        keys.into_iter().map(|key| (key, self.any_value())).collect()
    }

    pub fn whole_pool(&mut self) -> Map {
        self.pairs(self.pool.clone())
    }

    /// Bounds of any kind, empty and inverted ones too. One end in `open_one_in` is unbounded.
    pub fn bounds(&mut self, open_one_in: u32) -> Bounds {
        let most = self.pick(&[2, 8, 8, 60, 60, 300]);
        let mut ends = self.stretch(most);
        if self.one_in(20) {
            ends.reverse();
        }
        let mut bound = |key: &Key| match (self.nudge(key.clone()), self.rng.bool()) {
            _ if self.one_in(open_one_in) => Bound::Unbounded,
            (key, true) => Bound::Included(key),
            (key, false) => Bound::Excluded(key),
        };
        (bound(&ends[0]), bound(&ends[ends.len() - 1]))
    }

    pub fn edit(&mut self) -> Edit {
        match self.rng.u8(..40) {
            0 => Edit::DeleteRange(self.bounds(60)),
            1..10 => Edit::Delete(self.key()),
            _ => Edit::Put(self.key(), self.any_value()),
        }
    }

    /// A few scattered edits, or a stretch that is filled, or one that is deleted key by key.
    pub fn edits(&mut self) -> Vec<Edit> {
        match self.rng.u8(..6) {
            0 => self.stretch(60).into_iter().map(Edit::Delete).collect(),
            1 | 2 => {
                self.stretch(80).into_iter().map(|key| Edit::Put(key, self.any_value())).collect()
            }
            _ => (0..self.rng.usize(..16)).map(|_| self.edit()).collect(),
        }
    }

    fn filter(&mut self) -> FilterPolicy {
        let policy = match self.rng.u8(..6) {
            0 => return FilterPolicy::none(),
            1 => FilterPolicy::false_positive_rate(self.pick(&[0.5, 0.01, 1e-6])),
            _ => FilterPolicy::bits_per_key(self.pick(&[1.0, 4.0, 10.0, 10.0, 23.5, 64.0])),
        };
        let policy = policy
            .kind(self.pick(&[FilterKind::Blocked, FilterKind::Classic, FilterKind::Fuse]))
            .spread(self.pick(&[Spread::ByUse, Spread::ByLevel, Spread::Even]));
        let policy = match self.rng.u8(..3) {
            0 => {
                policy.windows(self.pick(&[1, 7, 1 << 20, u64::MAX]), self.pick(&[2.0, 16.0, 39.5]))
            }
            _ => policy,
        };
        match self.rng.u8(..5) {
            0 => policy.prefix_bytes(self.pick(&[1, 2, 4, 7, 34, 100])),
            1 => policy.prefix_delimiter(b'/', self.rng.usize(1..=6)),
            2 => policy.prefix_every(self.pick(&ALPHABET)),
            _ => policy,
        }
    }

    fn compression(&mut self) -> Compression {
        self.pick(&[Compression::Lz4, Compression::None])
    }

    pub fn keyspace_options(&mut self) -> KeyspaceOptions {
        let options = KeyspaceOptions::new().filter(self.filter()).compression(self.compression());
        if !self.tags {
            return options;
        }
        options.separate_values_from(self.pick(&[Some(64), Some(64), Some(200), Some(2000), None]))
    }

    pub fn setup(&mut self, threads: bool) -> Setup {
        let table_bytes = self.pick(&[4096, 4096, 10_000, 64 << 10]);
        let mut options = Options::new()
            .table_bytes(table_bytes)
            .cache_bytes(self.pick(&[0, 4096, 30_000, 1 << 20]))
            .compaction_threads(4)
            .max_open_files(self.pick(&[1, 4, 1000]))
            .consult_filters(!self.one_in(5));
        if !self.one_in(3) {
            options = options.filter(self.filter()).compression(self.compression());
        }
        if self.one_in(4) {
            options = options.memory_bytes(16 * table_bytes);
        }
        Setup::new(
            options,
            self.pick(&[4096, 4096, 4096, 12_000, 64 << 10]),
            self.one_in(4),
            threads,
        )
    }
}
