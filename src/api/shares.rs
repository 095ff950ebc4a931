//! The statistics of one keyspace, and of one level.

use std::ops::RangeInclusive;

use crate::base::activity::Count;
use crate::engine::{Engine, KeyspaceState, State};

/// One keyspace's share of the [`Stats`](crate::Stats) of the same names.
///
/// The wait of a batch and the conflict of a transaction count for the keyspace of its first write.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyspaceStats {
    /// Its name.
    pub name: String,
    /// Point reads.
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
    /// The bytes written for it to logs, tables and value files.
    pub disk_bytes_written: u64,
    /// Its flushes and compactions that failed.
    pub background_errors: u64,
    /// Runs.
    pub runs: u64,
    /// Tables.
    pub tables: u64,
    /// The size of the tables.
    pub table_bytes: u64,
    /// What the values that it refers to take in value files.
    pub separated_bytes: u64,
    /// The size of its puts and deletes in the logs.
    pub log_bytes: u64,
}

impl KeyspaceStats {
    pub(super) fn of(keyspace: &KeyspaceState, state: &State) -> Self {
        let KeyspaceState { id, name, tree, activity, .. } = keyspace;
        let in_memory = state.memtables().map(|memtable| memtable.tally(*id).separated_bytes);
        Self {
            name: name.to_string(),
            gets: activity.get(Count::Gets),
            puts: activity.get(Count::Puts),
            deletes: activity.get(Count::Deletes),
            scans: activity.get(Count::Scans),
            scan_block_lookups: activity.get(Count::ScanBlockLookups),
            scan_block_reads: activity.get(Count::ScanBlockReads),
            user_bytes_written: activity.get(Count::UserBytes),
            write_stall_nanos: activity.get(Count::StallNanos),
            conflicts: activity.get(Count::Conflicts),
            expired_entries: activity.get(Count::Expired),
            disk_bytes_written: activity.get(Count::DiskBytes),
            background_errors: activity.get(Count::BackgroundErrors),
            runs: tree.runs.len() as u64,
            tables: tree.tables().count() as u64,
            table_bytes: tree.bytes(),
            separated_bytes: tree.tally().separated_bytes + in_memory.sum::<u64>(),
            log_bytes: state.memtables().map(|memtable| memtable.logged_bytes(*id)).sum(),
        }
    }
}

/// One level's share of the [`Stats`](crate::Stats) of the same names.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct LevelStats {
    /// Runs.
    pub runs: u64,
    /// Tables.
    pub tables: u64,
    /// The size of the tables.
    pub table_bytes: u64,
    /// The memory of the filters.
    pub filter_bytes: u64,
    /// Checks of a filter.
    pub filter_checks: u64,
    /// Checks that said "absent".
    pub filter_skips: u64,
    /// Checks that rightly said "maybe".
    pub filter_true_positives: u64,
    /// Checks that wrongly said "maybe".
    pub filter_false_positives: u64,
    /// False positives over checks of absent keys.
    pub measured_rate: Option<f64>,
    /// What the formulas predict for those same checks.
    pub predicted_rate: Option<f64>,
}

impl LevelStats {
    pub(super) fn of(engine: &Engine, state: &State, levels: RangeInclusive<u8>) -> Self {
        let mut stats = Self::default();
        let runs = state.keyspaces.values().flat_map(|keyspace| &keyspace.tree.runs);
        for run in runs.filter(|run| levels.contains(&run.level)) {
            stats.runs += 1;
            stats.tables += run.tables.len() as u64;
            stats.table_bytes += run.bytes();
            stats.filter_bytes += run
                .tables
                .iter()
                .map(|table| table.portion().rung.bytes + table.range_filter_bytes())
                .sum::<u64>();
        }
        let mut expected = 0.0;
        for thread in engine.counters.iter() {
            for level in levels.clone() {
                let counters = &thread.levels[usize::from(level)];
                stats.filter_skips += counters.skips.get();
                stats.filter_true_positives += counters.true_positives.get();
                stats.filter_false_positives += counters.false_positives.get();
                expected += counters.expected_false_positives();
            }
        }
        let absent = stats.filter_skips + stats.filter_false_positives;
        stats.filter_checks = absent + stats.filter_true_positives;
        stats.measured_rate =
            (absent > 0).then(|| stats.filter_false_positives as f64 / absent as f64);
        stats.predicted_rate = (absent > 0).then(|| expected / absent as f64);
        stats
    }
}
