//! What all of a store's tables share: its files, the caches, the clock and the counters.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::block::BLOCK_BYTES;
use super::cache::BlockCache;
use super::false_positives::FalsePositives;
use super::keyed_cache::KeyedCache;
use super::numbering;
use super::pack::Pack;
use super::value_cache::ValueCache;
use crate::base::activity::Activities;
use crate::base::clock::Clock;
use crate::fs::{Directory, FileId, Name, NumberedFiles};
use crate::values::ValueFiles;

/// How much the things that tables share may hold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Capacities {
    pub(crate) cache_bytes: usize,
    pub(crate) false_positives: usize,
    /// Indexes beyond this are paged.
    pub(crate) whole_index_bytes: Option<u64>,
}

impl Capacities {
    pub(crate) fn uncapped(cache_bytes: usize) -> Self {
        Self { cache_bytes, false_positives: 8192, whole_index_bytes: None }
    }
}

pub(crate) struct TableFiles {
    numbered: Arc<NumberedFiles>,
    pub(crate) values: Arc<ValueFiles>,
    pub(super) packs: Mutex<BTreeMap<FileId, Weak<Pack>>>,
    pub(super) cache: Arc<BlockCache>,
    pub(crate) value_cache: ValueCache,
    /// For the tables whose index is paged.
    pub(super) shared_blocks: KeyedCache<u64>,
    pub(super) false_positives: FalsePositives,
    pub(super) room_for_indexes: Option<Arc<AtomicU64>>,
    /// How many serial numbers the open tables have drawn.
    pub(super) serials: AtomicU64,
    pub(crate) clock: Arc<Clock>,
    pub(crate) activities: Activities,
    /// The size of the tables that have been replaced, but that somebody still reads.
    pub(crate) retired_bytes: AtomicU64,
}

impl TableFiles {
    pub(crate) fn new(numbered: NumberedFiles, cache_bytes: usize, clock: Arc<Clock>) -> Arc<Self> {
        Self::with_capacities(numbered, Capacities::uncapped(cache_bytes), clock)
    }

    pub(crate) fn with_capacities(
        numbered: NumberedFiles,
        Capacities { cache_bytes, false_positives, whole_index_bytes }: Capacities,
        clock: Arc<Clock>,
    ) -> Arc<Self> {
        let (numbered, cache) = (Arc::new(numbered), BlockCache::new(cache_bytes));
        Arc::new(Self {
            values: ValueFiles::new(Arc::clone(&numbered)),
            numbered,
            packs: Mutex::default(),
            value_cache: ValueCache::new(&cache, cache_bytes),
            shared_blocks: KeyedCache::new(&cache, cache_bytes / (BLOCK_BYTES / 2)),
            false_positives: FalsePositives::new(false_positives),
            room_for_indexes: whole_index_bytes.map(|bytes| Arc::new(bytes.into())),
            serials: 0.into(),
            cache,
            clock,
            activities: Activities::default(),
            retired_bytes: 0.into(),
        })
    }

    /// For writing a checkpoint or a repair of a store whose next file number is `next_file`.
    pub(crate) fn for_copy(
        dir: Directory,
        store_id: u64,
        next_file: FileId,
        max_open_files: usize,
        clock: Arc<Clock>,
    ) -> Arc<Self> {
        let first = numbering::leap(next_file, dir.disk().random(&dir.path_of(Name::Manifest)));
        Self::new(NumberedFiles::new(dir, store_id, first, max_open_files), 0, clock)
    }

    pub(crate) fn cache_bytes(&self) -> usize {
        self.cache.bytes()
    }

    pub(crate) fn resize_cache(&self, bytes: usize) {
        self.cache.resize(bytes);
    }
}

impl Deref for TableFiles {
    type Target = NumberedFiles;

    #[inline]
    fn deref(&self) -> &NumberedFiles {
        &self.numbered
    }
}
