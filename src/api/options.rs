//! What a caller may choose when opening a store or a keyspace, and the defaults.

use std::sync::LazyLock;
use std::thread::available_parallelism;
use std::time::Duration;

use crate::base::clock::SimClock;
use crate::base::entry::MAX_VALUE_BYTES;
use crate::base::frame::Compression;
use crate::engine::{Durability, KeyspaceOptions, Options};
use crate::fs::{SimDisk, open_file_limit};
use crate::tree::{FilterPolicy, Sizes};

/// Counting the cores reads several files on Linux, so it is done once.
static COMPACTION_THREADS: LazyLock<usize> =
    LazyLock::new(|| available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4)));

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            cache_bytes: None,
            memory_bytes: None,
            sizes: Sizes::new(64 << 20, 64 << 20),
            durability: Durability::default(),
            keyspace: KeyspaceOptions::new(),
            consult_filters: true,
            read_only: false,
            follow: false,
            create: true,
            manual_maintenance: false,
            max_open_files: open_file_limit()
                .map_or(1000, |limit| (limit / 4).clamp(1, 1000) as usize),
            compaction_threads: *COMPACTION_THREADS,
            disk: None,
            clock: None,
        }
    }

    /// The memory for decompressed data blocks and large values: 64 MiB by default, and 0 for none.
    #[doc(alias = "block cache")]
    pub fn cache_bytes(self, cache_bytes: usize) -> Self {
        Self { cache_bytes: Some(cache_bytes), ..self }
    }

    /// One cap on the cache, memtables, filters, indexes and the working memory of flushes and
    /// compactions. There is none by default.
    ///
    /// The other sizes become upper limits. The cache takes what is left, unless
    /// [`cache_bytes`](Self::cache_bytes) holds it to less. As the store grows, filters shrink and
    /// indexes are paged, so reads get slower and nothing fails. A cap under 2 MiB is refused,
    /// except with very small tables.
    ///
    /// It does not cover a single batch or value, or what snapshots and iterators keep. Each table
    /// needs at least 1.5 KiB whatever the cap, so thousands of tables exceed a cap of a few MiB.
    #[doc(alias = "write_buffer_manager", alias = "memory budget")]
    pub fn memory_bytes(self, memory_bytes: usize) -> Self {
        Self { memory_bytes: Some(memory_bytes), ..self }
    }

    /// The size at which the memtable is flushed: 4 KiB to 1 GiB, and 64 MiB by default. While it
    /// is written, it and the next one may take 1.25 times that. Keys that come in order are flushed
    /// sooner, which leaves the next one more.
    #[doc(alias = "write_buffer_size")]
    pub fn memtable_bytes(self, memtable_bytes: usize) -> Self {
        Self { sizes: Sizes { memtable_bytes, ..self.sizes }, ..self }
    }

    /// The size at which a new table file is started: 4 KiB to 1 GiB, and 64 MiB by default. On a
    /// small disk, tables are cut at a 64th of its size if that is less.
    #[doc(alias = "SSTable", alias = "target_file_size")]
    pub fn table_bytes(self, table_bytes: usize) -> Self {
        Self { sizes: Sizes::new(self.sizes.memtable_bytes, table_bytes), ..self }
    }

    /// What each write must have survived when it returns.
    pub fn durability(self, durability: Durability) -> Self {
        Self { durability, ..self }
    }

    /// The filters of the default keyspace's new tables. The store remembers the choice, and a
    /// new keyspace starts with it.
    pub fn filter(self, policy: FilterPolicy) -> Self {
        Self { keyspace: self.keyspace.filter(policy), ..self }
    }

    /// The compression of the default keyspace's new tables. The store remembers the choice, and a
    /// new keyspace starts with it.
    pub fn compression(self, compression: Compression) -> Self {
        Self { keyspace: self.keyspace.compression(compression), ..self }
    }

    /// With `false`, reads ignore the filters. The answers stay the same, which shows what they save.
    /// New tables still get filters, and compaction still uses them.
    pub fn consult_filters(self, consult_filters: bool) -> Self {
        Self { consult_filters, ..self }
    }

    /// With `true`, the open changes no byte, refuses writes, and admits other read-only opens. It
    /// is refused beside a writer, and keeps one out: for that case, see [`follow`](Self::follow).
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// With `true`, the open is a *follower*: it reads like a read-only one, but beside the writer
    /// or without one. It sees the store as of the open, until [`Db::refresh`](crate::Db::refresh).
    /// It keeps no writer out, but for one case on Windows that `docs/following.md` describes.
    ///
    /// The writer keeps the files that a follower sees, so refresh now and then, or close it.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let db = siftdb::Db::open(&dir)?;
    /// let follower = siftdb::Options::new().follow(true).open(&dir)?;
    /// db.put("light", "green")?;
    /// assert_eq!(follower.get("light")?, None);
    /// follower.refresh()?;
    /// assert_eq!(follower.get("light")?.unwrap(), "green");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "secondary", alias = "replica")]
    pub fn follow(self, follow: bool) -> Self {
        Self { follow, ..self }
    }

    /// With `false`, a missing store is an error instead of being created. A read-only open never
    /// creates one.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// With `true`, no thread is started: [`Db::step`](crate::Db::step) flushes and compacts, and
    /// [`Db::sync`](crate::Db::sync) syncs. A write flushes only once the waiting memtables reach
    /// both 64 MiB and four times their size, or with a [cap](Self::memory_bytes) once one waits.
    /// If the disk is nearly full, it does all that is due.
    pub fn manual_maintenance(self, manual_maintenance: bool) -> Self {
        Self { manual_maintenance, ..self }
    }

    /// How many files of tables and values may be open for reading at once. The default is a quarter
    /// of the process's limit, and at most 1,000. The directory, its lock, up to four logs and the
    /// files being written take a few more.
    pub fn max_open_files(self, max_open_files: usize) -> Self {
        Self { max_open_files, ..self }
    }

    /// How many compactions may run at once, if they do not overlap: 1 to 64. The default is half
    /// the cores, and at most 4. Under a [cap](Self::memory_bytes) on memory, one runs at a time.
    #[doc(alias = "max_background_jobs")]
    pub fn compaction_threads(self, compaction_threads: usize) -> Self {
        Self { compaction_threads, ..self }
    }

    /// Puts the store on a simulated disk. No real file is touched.
    pub fn disk(self, disk: &SimDisk) -> Self {
        Self { disk: Some(disk.clone()), ..self }
    }

    /// Has values expire by a simulated clock.
    pub fn clock(self, clock: &SimClock) -> Self {
        Self { clock: Some(clock.clone()), ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl KeyspaceOptions {
    /// Options that change no setting.
    pub fn new() -> Self {
        Self::default()
    }

    /// Which filter each new table gets.
    pub fn filter(self, policy: FilterPolicy) -> Self {
        Self { filter: Some(policy), ..self }
    }

    /// How each new table's data blocks, and separated values, are stored.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    /// The lifetime of values that are written from now on without one of their own, or `None` for
    /// no end. Values that are there already keep theirs.
    #[doc(alias = "TTL", alias = "expiry")]
    pub fn ttl(self, ttl: Option<Duration>) -> Self {
        Self { ttl: Some(ttl), ..self }
    }

    /// The size from which a value is kept in a value file, where compaction does not rewrite it
    /// and a scan of keys does not read it: 32 KiB by default, at least 64, or `None` for never.
    /// A value that is not separated can take over five times its size in memory while it is
    /// flushed or compacted.
    #[doc(alias = "blob", alias = "min_blob_size", alias = "key-value separation")]
    pub fn separate_values_from(self, bytes: Option<usize>) -> Self {
        Self {
            separate_from: Some(
                bytes.map_or(MAX_VALUE_BYTES + 1, |bytes| bytes.min(MAX_VALUE_BYTES + 1)),
            ),
            ..self
        }
    }
}
