//! Tables side by side that act as one sorted file.
//!
//! Invariant: their spans are sorted and disjoint, so at most one of them can know a given key.

use std::ops::Range;
use std::sync::Arc;

use crate::base::heads::Heads;
use crate::base::span::Span;
use crate::table::Table;

pub(crate) struct Run {
    pub(crate) level: u8,
    pub(crate) tables: Vec<Arc<Table>>,
    pub(crate) has_range_deletes: bool,
    /// Of the tables' first keys.
    heads: Heads,
}

impl Run {
    pub(crate) fn new(level: u8, tables: Vec<Arc<Table>>) -> Arc<Self> {
        let heads = Heads::new(tables.len(), |i| &tables[i].span().start);
        let has_range_deletes =
            tables.iter().any(|table| !table.properties.range_deletes.is_empty());
        Arc::new(Self { level, tables, has_range_deletes, heads })
    }

    pub(crate) fn bytes(&self) -> u64 {
        total_bytes(&self.tables)
    }

    /// The place of the last table that starts at or before `key`.
    #[inline]
    pub(super) fn floor(&self, key: &[u8]) -> Option<usize> {
        self.heads.floor(key, |i| &self.tables[i].span().start)
    }

    /// The table whose span holds `key`.
    #[inline]
    pub(crate) fn table_for(&self, key: &[u8]) -> Option<&Arc<Table>> {
        Some(&self.tables[self.floor(key)?]).filter(|table| table.span().end.is_above(key))
    }

    /// The places of the tables that share a key with `span`.
    pub(super) fn places(&self, span: &Span) -> Range<usize> {
        let start = self.tables.partition_point(|table| !table.span().end.is_above(&span.start));
        start..start + self.overlapping(span).len()
    }

    pub(crate) fn overlapping(&self, span: &Span) -> &[Arc<Table>] {
        span.overlapping(&self.tables, |table| table.span())
    }

    /// About how many of this run's bytes, separated values too, lie in `span`, to the nearest block.
    fn bytes_within(&self, span: &Span) -> u64 {
        let within = |table: &Arc<Table>| {
            let blocks = table.properties.blocks;
            // An index that cannot be read only spoils an estimate here. Reads will report it.
            let block_at = |key: Option<&[u8]>, outside| match key {
                Some(key) if blocks > 0 && table.span().contains(key) => {
                    table.block_for(key).map_or(outside, |number| number as u64)
                }
                _ => outside,
            };
            let (first, last) = (block_at(Some(&span.start), 0), block_at(span.end.key(), blocks));
            table.ordinary_bytes() / blocks.max(1) * last.saturating_sub(first)
                + table.outlier_bytes_in(first..=last)
        };
        self.overlapping(span).iter().map(within).sum()
    }
}

pub(crate) fn total_bytes(tables: &[Arc<Table>]) -> u64 {
    tables.iter().map(|table| table.file_bytes).sum()
}

/// Whether any table of `runs` shares a key with `span`.
pub(crate) fn overlaps(runs: &[Arc<Run>], span: &Span) -> bool {
    runs.iter().any(|run| !run.overlapping(span).is_empty())
}

/// About how much `runs` hold of `span`.
pub(crate) fn bytes_within(runs: &[Arc<Run>], span: &Span) -> u64 {
    runs.iter().map(|run| run.bytes_within(span)).sum()
}
