//! Writes a stream of entries as a run, starting a new table whenever one is full.
//!
//! This is where deletes end their life. A tombstone is needed only while an older run may hold
//! its key, and a range delete only while an older run overlaps it. Dropping one sooner would
//! bring the old value back.
//!
//! Invariant: range deletes are cut at the edges between tables, so the tables' spans are disjoint.

use std::collections::VecDeque;
use std::sync::Arc;

use super::compactor::Recipe;
use crate::base::bytes::Bytes;
use crate::base::entry::Entry;
use crate::base::error::Result;
use crate::base::span::{Edge, Span};
use crate::table::{Format, Origin, Packer, Table, TableFiles, TableWriter};
use crate::tree::{Run, bytes_hidden_by, bytes_within, outlier_count, overlaps};

/// Values are looked up in the older filters to estimate how much they overwrite: at first each
/// one, and in the end one in this many.
const MAX_STRIDE: u64 = 64;
/// A sample would miss a few large entries or make too much of them, so it must meet this many.
const OUTLIER_SAMPLES: u64 = 256;

pub(crate) struct RunWriter {
    files: Arc<TableFiles>,
    format: Format,
    packer: Packer,
    older: Vec<Arc<Run>>,
    /// Where they end, until a key has passed that.
    older_end: Option<Edge>,
    /// Leaping over this much of them on the way there ends a table.
    wide_gap_bytes: u64,
    /// Those that no table has taken yet.
    range_deletes: VecDeque<Span>,
    current: Option<TableWriter>,
    values: u64,
    next_sample: u64,
    max_stride: u64,
    /// How much of the older runs the current table hides.
    hidden_bytes: u64,
    finished: Vec<Arc<Table>>,
}

impl RunWriter {
    pub(super) fn new(recipe: &Recipe, origin: Origin, range_deletes: Vec<Span>) -> Self {
        let older = recipe.older.clone();
        Self {
            files: Arc::clone(&recipe.files),
            format: Format { origin, ..recipe.format },
            packer: recipe.packer.clone(),
            range_deletes: range_deletes
                .into_iter()
                .filter(|range| overlaps(&older, range))
                .collect(),
            max_stride: match outlier_count(&older) {
                0 => MAX_STRIDE,
                count => (count / OUTLIER_SAMPLES).clamp(1, MAX_STRIDE),
            },
            older_end: older
                .iter()
                .filter_map(|run| run.tables.last())
                .map(|last| &last.span().end)
                .max()
                .cloned(),
            wide_gap_bytes: recipe.memtable_bytes.min(recipe.format.table_bytes) as u64,
            older,
            current: None,
            values: 0,
            next_sample: 0,
            hidden_bytes: 0,
            finished: Vec::new(),
        }
    }

    /// Adds an entry whose key is above all before it.
    #[inline]
    pub(crate) fn add(&mut self, entry: Entry<'_>) -> Result<()> {
        let hidden_bytes = if entry.is_tombstone() {
            let Some(bytes) = bytes_hidden_by(entry.key, true, &self.older) else { return Ok(()) };
            bytes
        } else {
            self.overwritten_bytes(entry.key)
        };
        let is_past_older = self.older_end.take_if(|end| !end.is_above(entry.key)).is_some();
        if self.current.as_ref().is_some_and(TableWriter::is_full)
            || (is_past_older && self.leaps_far_to(entry.key))
        {
            self.cut(&Edge::before(entry.key))?;
        }
        self.hidden_bytes += hidden_bytes;
        self.table().add(entry)
    }

    /// A queue deletes at one end and appends at the other. In one table, those writes would drag
    /// all that lies between into a merge. Apart, the new keys can sink as they are.
    #[cold]
    fn leaps_far_to(&self, key: &[u8]) -> bool {
        let ranges = self.range_deletes.iter().take_while(|range| *range.start < *key);
        let keys = self.current.as_ref().and_then(TableWriter::span);
        Span::hull(ranges.chain(&keys)).is_some_and(|so_far| {
            let gap = Span::between(so_far.end, Edge::before(key));
            bytes_within(&self.older, &gap) >= self.wide_gap_bytes
        })
    }

    /// If this value is a sample, what it and those that it stands for overwrite.
    #[inline]
    fn overwritten_bytes(&mut self, key: &[u8]) -> u64 {
        self.values += 1;
        if self.values < self.next_sample {
            return 0;
        }
        let stride = (self.values / 16).clamp(1, self.max_stride);
        self.next_sample = self.values + stride;
        stride * bytes_hidden_by(key, false, &self.older).unwrap_or(0)
    }

    #[inline]
    fn table(&mut self) -> &mut TableWriter {
        let new = || TableWriter::new(&self.files, self.format, self.packer.clone());
        self.current.get_or_insert_with(new)
    }

    /// Finishes the table that holds everything up to `edge`, if there is anything.
    fn cut(&mut self, edge: &Edge) -> Result<()> {
        let mut ranges = Vec::new();
        while self.range_deletes.front().is_some_and(|range| edge.is_above(&range.start))
            && let Some(mut range) = self.range_deletes.pop_front()
        {
            if let Some(key) = edge.key().filter(|_| range.end > *edge) {
                let end = std::mem::replace(&mut range.end, edge.clone());
                self.range_deletes.push_front(Span { start: Bytes::new(key), end });
            }
            self.hidden_bytes += bytes_within(&self.older, &range);
            // It stays in memory until it reaches the bottom, which is worth as much as dead data.
            self.hidden_bytes += range.memory();
            ranges.push(range);
        }
        let keys = self.current.as_ref().and_then(TableWriter::span);
        let Some(span) = Span::hull(ranges.iter().chain(&keys)) else { return Ok(()) };
        let new = || TableWriter::new(&self.files, self.format, self.packer.clone());
        let writer = self.current.take().unwrap_or_else(new);
        let table = writer.finish(span, ranges, std::mem::take(&mut self.hidden_bytes))?;
        // How much of its filter to load is known only once it has joined the tree.
        table.expect_reads();
        table.load_index_ahead()?;
        self.finished.push(table);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Vec<Arc<Table>>> {
        self.cut(&Edge::End)?;
        Ok(self.finished)
    }
}
