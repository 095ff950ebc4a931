//! Adds up the store's sizes and its threads' counters.

use std::sync::atomic::Ordering::Relaxed;

use super::shares::{KeyspaceStats, LevelStats};
use crate::base::activity::Count;
use crate::engine::Engine;
use crate::tree::BOTTOM;

/// What [`Db::stats`](crate::Db::stats) returns. It covers all keyspaces, and counters run from the open.
///
/// The store's memory is `cache_bytes + memtable_bytes + filter_bytes + index_bytes`. On top come
/// `pinned_memtable_bytes` and the working memory of flushes and compactions.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// What keeps the store from working as it should, a sentence for each. See [`is_healthy`](Self::is_healthy).
    pub troubles: Vec<String>,

    /// Point reads. Each key of a `get_many` counts, and so do the reads of `increment` and the like.
    pub gets: u64,
    /// Values written, by any means.
    pub puts: u64,
    /// Keys and ranges deleted.
    pub deletes: u64,
    /// Iterators and cursors made.
    pub scans: u64,
    /// Data blocks that scans entered, cached or not.
    pub scan_block_lookups: u64,
    /// How many of those had to be read from a file.
    pub scan_block_reads: u64,
    /// The size of the keys and values that were written.
    pub user_bytes_written: u64,
    /// How long writers have waited for flushes and compactions.
    pub write_stall_nanos: u64,
    /// Commits of transactions that failed with a conflict.
    pub conflicts: u64,
    /// Expired values that flushes and compactions have removed.
    pub expired_entries: u64,
    /// All bytes written to the store's files. Over `user_bytes_written`, it is the write amplification.
    pub disk_bytes_written: u64,

    /// How often a point read checked a table's filter: the sum of the next three.
    pub filter_checks: u64,
    /// Checks that said "absent", and so spared a data block.
    pub filter_skips: u64,
    /// Checks that said "maybe", where the table had the key.
    pub filter_true_positives: u64,
    /// Checks that said "maybe", where it did not.
    pub filter_false_positives: u64,
    /// How many of the skips would have been false positives, had the store not remembered the key.
    pub filter_remembered: u64,
    /// False positives over checks of absent keys, once there has been such a check.
    pub measured_rate: Option<f64>,
    /// What the formulas predict for those same checks.
    pub predicted_rate: Option<f64>,
    /// How often a scan asked a table's filter for a prefix.
    pub prefix_checks: u64,
    /// How many of those checks ruled the table out.
    pub prefix_skips: u64,
    /// How often a scan asked a table about a [window](crate::FilterPolicy::windows).
    pub window_checks: u64,
    /// How many of those checks ruled the table out.
    pub window_skips: u64,
    /// Data blocks that point reads searched, cached or not.
    pub data_block_lookups: u64,
    /// How many of those had to be read from a file.
    pub data_block_reads: u64,

    /// Runs.
    pub runs: u64,
    /// Tables.
    pub tables: u64,
    /// The size of the tables. A file that small tables share may also hold dead ones, which do not count.
    pub table_bytes: u64,
    /// Value files.
    pub value_files: u64,
    /// Their size.
    pub value_file_bytes: u64,
    /// How much of that nothing refers to any more, except perhaps a snapshot.
    pub dead_value_bytes: u64,
    /// The size of the records in the logs, which the next flushes free.
    pub log_bytes: u64,
    /// The memory of the block cache.
    pub cache_bytes: u64,
    /// The memory of the memtables.
    pub memtable_bytes: u64,
    /// The memory of the filters. Each is loaded when it is first needed.
    pub filter_bytes: u64,
    /// The memory of the tables' range deletes and indexes. Each index is loaded when it is first needed.
    pub index_bytes: u64,
    /// The memory of flushed memtables that snapshots or iterators still hold.
    pub pinned_memtable_bytes: u64,
    /// The size of replaced tables that they still hold, and of new ones that are not yet in use.
    pub pinned_table_bytes: u64,
    /// The size of the files that this writer is done with, and keeps only for followers.
    pub follower_bytes: u64,

    /// Memtables flushed.
    pub flushes: u64,
    /// Compactions done, counting those that only moved tables.
    pub compactions: u64,
    /// Flushes and compactions that failed, and were left to be tried again.
    pub background_errors: u64,
    /// Tables in which a read has found damage. One with only a damaged filter is soon rewritten.
    pub damaged_tables: u64,
    /// The size of the torn log tail that this open dropped.
    pub dropped_log_bytes: u64,
    /// The figures of each level, from level 0 down.
    pub levels: Vec<LevelStats>,
    /// The figures of each keyspace, sorted by name.
    pub keyspaces: Vec<KeyspaceStats>,
}

impl Stats {
    /// Whether nothing keeps the store from working as it should. Otherwise `troubles` says what
    /// does: it has stopped or is closed, the disk is full, the last flush or compaction failed, a
    /// read has met damage, or the clock has been set far back.
    pub fn is_healthy(&self) -> bool {
        self.troubles.is_empty()
    }

    pub(super) fn of(engine: &Engine) -> Self {
        let state = engine.state.load();
        let all = LevelStats::of(engine, &state, 0..=BOTTOM);
        let threads = || engine.counters.iter();
        let pinned: Vec<_> =
            engine.flushed_memtables.lock().iter().filter_map(|weak| weak.upgrade()).collect();
        let total = |count| engine.files.activities.total(count);
        let keyspaces =
            state.keyspaces.values().map(|keyspace| KeyspaceStats::of(keyspace, &state));
        let mut keyspaces: Vec<_> = keyspaces.collect();
        keyspaces.sort_by(|a, b| a.name.cmp(&b.name));
        let value_files = engine.files.values.all();
        let live: u64 = keyspaces.iter().map(|keyspace| keyspace.separated_bytes).sum();
        Self {
            troubles: engine.troubles(),
            gets: total(Count::Gets),
            puts: total(Count::Puts),
            deletes: total(Count::Deletes),
            scans: total(Count::Scans),
            scan_block_lookups: total(Count::ScanBlockLookups),
            scan_block_reads: total(Count::ScanBlockReads),
            user_bytes_written: total(Count::UserBytes),
            write_stall_nanos: total(Count::StallNanos),
            conflicts: total(Count::Conflicts),
            expired_entries: total(Count::Expired),
            disk_bytes_written: engine.files.dir.bytes_written(),
            value_files: value_files.len() as u64,
            value_file_bytes: value_files.iter().map(|file| file.bytes()).sum(),
            dead_value_bytes: value_files
                .iter()
                .map(|file| file.value_bytes())
                .sum::<u64>()
                .saturating_sub(live),
            log_bytes: engine.logs.bytes(),
            keyspaces,
            filter_checks: all.filter_checks,
            filter_skips: all.filter_skips,
            filter_true_positives: all.filter_true_positives,
            filter_false_positives: all.filter_false_positives,
            measured_rate: all.measured_rate,
            predicted_rate: all.predicted_rate,
            prefix_checks: threads().map(|thread| thread.prefix_checks.get()).sum(),
            prefix_skips: threads().map(|thread| thread.prefix_skips.get()).sum(),
            window_checks: threads().map(|thread| thread.window_checks.get()).sum(),
            window_skips: threads().map(|thread| thread.window_skips.get()).sum(),
            filter_remembered: threads().map(|thread| thread.remembered.get()).sum(),
            data_block_lookups: threads().map(|thread| thread.block_lookups.get()).sum(),
            data_block_reads: threads().map(|thread| thread.block_reads.get()).sum(),
            runs: all.runs,
            tables: all.tables,
            table_bytes: all.table_bytes,
            cache_bytes: engine.files.cache_bytes() as u64,
            memtable_bytes: state.memtables().map(|memtable| memtable.bytes() as u64).sum(),
            filter_bytes: all.filter_bytes,
            index_bytes: state.tables().map(|table| table.index_bytes()).sum(),
            pinned_memtable_bytes: pinned.iter().map(|memtable| memtable.bytes() as u64).sum(),
            pinned_table_bytes: engine.files.retired_bytes.load(Relaxed),
            follower_bytes: engine.files.keeper.kept_bytes(),
            flushes: engine.flushes.load(Relaxed),
            compactions: engine.compactions.load(Relaxed),
            background_errors: engine.background_errors.load(Relaxed),
            damaged_tables: state
                .tables()
                .filter(|table| table.has_damaged_filter() || table.has_damaged_data())
                .count() as u64,
            dropped_log_bytes: engine.dropped_log_bytes,
            levels: (0..=BOTTOM)
                .map(|level| LevelStats::of(engine, &state, level..=level))
                .collect(),
        }
    }
}
