//! A keyspace's memtables, runs, tables and filters, as plain data to print or draw.

use std::time::SystemTime;

use crate::base::bytes::Bytes;
use crate::base::clock::Time;
use crate::base::entry::{KeyspaceId, Tally};
use crate::engine::State;
use crate::filter::FilterKind;
use crate::table::Table;

/// What [`Keyspace::describe`](crate::Keyspace::describe) returns. A read goes through it in order.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Shape {
    /// Newest first. The first takes writes, and the others wait for their flush.
    pub memtables: Vec<MemtableShape>,
    /// Newest first.
    pub runs: Vec<RunShape>,
}

/// One memtable.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemtableShape {
    /// Its memory, which all keyspaces share.
    pub bytes: u64,
    /// This keyspace's values and tombstones.
    pub entries: u64,
    /// How many of those are tombstones.
    pub tombstones: u64,
}

/// Tables whose key ranges do not overlap. A point read checks at most one of them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RunShape {
    /// Flushes go to level 0, which may have several runs. Each deeper level has at most one.
    pub level: u8,
    /// In key order.
    pub tables: Vec<TableShape>,
}

/// One table.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[doc(alias = "SSTable", alias = "SST")]
pub struct TableShape {
    /// Its name in the store's directory, or that of its *pack*: a file that small tables of many
    /// keyspaces share.
    pub file: String,
    /// The start of its key range, which covers its range deletes too.
    pub start: Bytes,
    /// The first key past its range: usually its last key and a zero byte. `None` if there is no end.
    pub end: Option<Bytes>,
    /// Its values and tombstones.
    pub entries: u64,
    /// How many of those are tombstones.
    pub tombstones: u64,
    /// How many ranges it deletes from older runs.
    pub range_deletes: u64,
    /// Its data blocks.
    pub blocks: u64,
    /// The size of the file, or of its part of the pack.
    pub file_bytes: u64,
    /// The size of its keys and values before compression.
    pub raw_bytes: u64,
    /// What the values that it refers to take in value files.
    pub separated_bytes: u64,
    /// How many of its values have a deadline.
    pub expiring: u64,
    /// The last of those deadlines.
    pub last_deadline: Option<SystemTime>,
    /// Its filter, if it has one.
    pub filter: Option<FilterShape>,
    /// The memory of its filter for [windows](crate::FilterPolicy::windows).
    pub window_filter_bytes: u64,
}

/// One table's filter, as far as the store holds it in memory for now.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FilterShape {
    /// Its kind.
    pub kind: FilterKind,
    /// How many keys and prefixes it was built from.
    pub items: u64,
    /// Its size in memory. Under a cap, that may be 0.
    pub bytes: u64,
    /// Its size on disk, which is the most that the store could choose to load.
    pub stored_bytes: u64,
    /// How many bits or slots a check looks at, at most.
    pub probes: u32,
    /// The share of absent keys that it should pass, by the formula.
    pub predicted_rate: f64,
}

impl Shape {
    pub(super) fn of(state: &State, id: KeyspaceId) -> Self {
        let Ok(keyspace) = state.keyspace(id) else { return Self::default() };
        let memtables = state.memtables().map(|memtable| {
            let Tally { entries, tombstones, .. } = memtable.tally(id);
            MemtableShape { bytes: memtable.bytes() as u64, entries, tombstones }
        });
        let runs = keyspace.tree.runs.iter().map(|run| RunShape {
            level: run.level,
            tables: run.tables.iter().map(|table| TableShape::of(table)).collect(),
        });
        Self { memtables: memtables.collect(), runs: runs.collect() }
    }
}

impl TableShape {
    fn of(table: &Table) -> Self {
        let (properties, portion) = (&table.properties, table.portion());
        Self {
            file: table.file_name().to_string(),
            start: properties.span.start.clone(),
            end: properties.span.end.key().map(Bytes::new),
            entries: properties.tally.entries,
            tombstones: properties.tally.tombstones,
            range_deletes: properties.range_deletes.len() as u64,
            blocks: properties.blocks,
            file_bytes: table.file_bytes,
            raw_bytes: properties.tally.raw_bytes,
            separated_bytes: properties.tally.separated_bytes,
            expiring: properties.deadlines.values,
            last_deadline: properties.deadlines.last().and_then(Time::system_time),
            filter: properties.filter.map(|filter| FilterShape {
                kind: filter.kind,
                items: filter.items,
                bytes: portion.rung.bytes,
                stored_bytes: filter.bytes,
                // Each step of a stack's ladder is one probe.
                probes: match portion.depth {
                    1.. if properties.filter_layers.is_empty() => filter.probes,
                    depth => depth as u32,
                },
                predicted_rate: portion.rung.rate,
            }),
            window_filter_bytes: table.range_filter_bytes(),
        }
    }
}
