//! Writes one table from entries that come in key order.
//!
//! A filter's size depends on the number of keys, which is known only at the end. So the writer
//! collects each key's hash as it goes, and builds the filter last.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::block::{BLOCK_BYTES, BlockBuilder, LONG_BLOCK_BYTES};
use super::files::TableFiles;
use super::index;
use super::outliers::OutliersBuilder;
use super::output::Output;
use super::pack::Packer;
use super::parts::{FILTER, INDEX, OUTLIERS, Parts, WINDOWS};
use super::prefix::PrefixRule;
use super::properties::{FilterSummary, MAX_COUNT, Origin, Properties, encode_footer};
use super::reader::Table;
use super::windows::{WindowRule, WindowSummary, WindowsBuilder};
use crate::base::bytes::Bytes;
use crate::base::deadlines::Deadlines;
use crate::base::entry::{Entry, Tally, Value};
use crate::base::error::Result;
use crate::base::frame::Compression;
use crate::base::span::{Edge, Span};
use crate::filter::{FilterKind, FilterSize, KeyHash, Rung, TableFilter};
use crate::fs::FileId;

/// How much is gathered before a write to the file.
const WRITE_BYTES: usize = 256 << 10;
const SEPARATORS_A_BLOCK: usize = 16;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Format {
    pub(crate) table_bytes: usize,
    /// A table also ends when writing it takes this much memory.
    pub(crate) work_bytes: usize,
    pub(crate) compression: Compression,
    pub(crate) filter: Option<FilterPlan>,
    pub(crate) windows: Option<WindowRule>,
    pub(crate) origin: Origin,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct FilterPlan {
    pub(crate) kind: FilterKind,
    pub(crate) prefix: Option<PrefixRule>,
    pub(crate) size: FilterSize,
    /// Whether a size in bits is only an average, so that the table may be given more or fewer.
    pub(crate) is_shared: bool,
}

/// The memory that building a table's filters takes, from their items to the bytes in the file.
fn work_for_filters(filter: Option<(FilterKind, u64)>, window_items: u64) -> u64 {
    let for_filter = |(kind, items)| items * if kind == FilterKind::Fuse { 48 } else { 16 };
    filter.map_or(0, for_filter) + 48 * window_items
}

impl Table {
    /// About how much memory it took to write.
    pub(crate) fn work_bytes(&self) -> u64 {
        let Properties { filter, windows, parts, tally, .. } = &self.properties;
        let filter = filter.map(|filter| (filter.kind, filter.items));
        work_for_filters(filter, windows.map_or(0, |windows| windows.items))
            + 2 * (parts.index().end - parts.index().start + OutliersBuilder::most_memory(*tally))
    }
}

pub(crate) struct TableWriter {
    output: Output,
    format: Format,
    block: BlockBuilder,
    scratch: Vec<u8>,
    separator: Vec<u8>,
    index: Vec<u8>,
    blocks: u64,
    hashes: Vec<KeyHash>,
    windows: Option<WindowsBuilder>,
    first_key: Option<Bytes>,
    last_key: Vec<u8>,
    tally: Tally,
    outliers: OutliersBuilder,
    deadlines: Deadlines,
    value_files: BTreeMap<FileId, u64>,
}

impl TableWriter {
    pub(crate) fn new(files: &Arc<TableFiles>, format: Format, packer: Packer) -> Self {
        let write_bytes = (format.work_bytes / 4).clamp(16 << 10, WRITE_BYTES);
        Self {
            output: Output::new(files, packer, write_bytes),
            format,
            block: BlockBuilder::default(),
            scratch: Vec::new(),
            separator: Vec::new(),
            index: Vec::new(),
            blocks: 0,
            // Growing would leave each smaller copy with the allocator. Untouched pages cost nothing.
            hashes: Vec::with_capacity(
                format.filter.map_or(0, |_| format.work_bytes.min(4 << 20) / 16),
            ),
            windows: format.windows.map(WindowsBuilder::new),
            first_key: None,
            last_key: Vec::new(),
            tally: Tally::default(),
            outliers: OutliersBuilder::default(),
            deadlines: Deadlines::default(),
            value_files: BTreeMap::new(),
        }
    }

    /// Whether the file, or the memory that writing it takes, has reached its limit.
    pub(crate) fn is_full(&self) -> bool {
        let Format { table_bytes, work_bytes, filter, .. } = self.format;
        let filter = filter.map(|plan| (plan.kind, self.hashes.len() as u64));
        let memory =
            work_for_filters(filter, self.windows.as_ref().map_or(0, WindowsBuilder::items))
                + 2 * (self.index.len() + self.outliers.memory()) as u64;
        self.output.end() >= table_bytes as u64 || memory >= work_bytes as u64
    }

    /// The span of the keys so far.
    pub(crate) fn span(&self) -> Option<Span> {
        Some(Span { start: self.first_key.clone()?, end: Edge::after(&self.last_key) })
    }

    pub(crate) fn add(&mut self, entry: Entry<'_>) -> Result<()> {
        if !self.block_has_room_for(entry) {
            self.finish_block()?;
        }
        let first = self.first_key.is_none();
        if first {
            self.first_key = Some(Bytes::new(entry.key));
            self.separator.extend_from_slice(entry.key);
        } else if self.block.is_empty() {
            self.separator.extend_from_slice(index::separator(&self.last_key, entry.key));
        }
        let hash = KeyHash::of(entry.key);
        self.add_to_filters(entry.key, hash, first);
        self.block.add(entry, hash);
        self.tally.add(entry);
        self.outliers.add(entry, hash, self.blocks);
        if let Value::Tagged(tagged) = entry.value {
            self.deadlines.add(tagged.deadline(), entry.raw_bytes() + entry.separated_bytes());
            if let Some(reference) = tagged.reference() {
                *self.value_files.entry(reference.file).or_default() += entry.separated_bytes();
            }
        }
        entry.key.clone_into(&mut self.last_key);
        Ok(())
    }

    /// Each block costs the index a separator, so where those are long, blocks are larger.
    #[inline]
    fn block_has_room_for(&self, entry: Entry<'_>) -> bool {
        // Even a tiny table gets a few blocks.
        let fits =
            |bytes: usize| self.block.has_room_for(entry, bytes.min(self.format.table_bytes / 4));
        fits(BLOCK_BYTES)
            || fits(
                LONG_BLOCK_BYTES
                    .min(SEPARATORS_A_BLOCK * index::separator(&self.last_key, entry.key).len()),
            )
    }

    /// Tombstones go into the filters too: a read must find them, or an older value would show.
    #[inline]
    fn add_to_filters(&mut self, key: &[u8], hash: KeyHash, is_first: bool) {
        if let Some(FilterPlan { prefix, .. }) = self.format.filter {
            if let Some(rule) = prefix {
                let is_new = |prefix: &&[u8]| is_first || !self.last_key.starts_with(prefix);
                self.hashes
                    .extend(rule.prefixes_of(key).take_while(is_new).map(KeyHash::of_prefix));
            }
            self.hashes.push(hash);
        }
        if let Some(windows) = &mut self.windows {
            windows.add(key);
        }
    }

    fn finish_block(&mut self) -> Result<()> {
        self.block.finish(&mut self.scratch);
        let len = self.output.append(&self.scratch, self.format.compression)?;
        index::encode_block(&mut self.index, &self.separator, len);
        self.separator.clear();
        self.blocks += 1;
        Ok(())
    }

    /// Ends the table and opens it. It is durable, or will be once its packer is sealed. `span`
    /// covers the keys and `range_deletes`.
    ///
    /// The table starts out retired, so its file goes again unless a manifest comes to name it.
    pub(crate) fn finish(
        mut self,
        span: Span,
        range_deletes: Vec<Span>,
        hidden_bytes: u64,
    ) -> Result<Arc<Table>> {
        if !self.block.is_empty() {
            self.finish_block()?;
        }
        let mut parts = Parts::new(self.output.end());
        let plan = self.format.filter.filter(|_| !self.hashes.is_empty());
        let (filter, layers) =
            plan.map(|plan| self.write_filter(plan, &mut parts)).transpose()?.unzip();
        let windows = self.write_range_filter(&mut parts)?;
        parts.push(INDEX, self.output.append(&self.index, Compression::None)?);
        if let Some(outliers) = self.outliers.finish(self.tally, parts.data_bytes) {
            parts.push(OUTLIERS, self.output.append(&outliers, Compression::None)?);
        }
        let properties = Properties {
            stamp: self.output.framer.stamp,
            store: self.output.files.store_id,
            file: self.output.id,
            origin: self.format.origin,
            tally: self.tally,
            hidden_bytes: hidden_bytes.min(MAX_COUNT - 1),
            blocks: self.blocks,
            parts,
            span,
            range_deletes,
            filter,
            filter_layers: layers.unwrap_or_default(),
            windows,
            deadlines: self.deadlines.finished(),
            value_files: self.value_files,
        };
        self.scratch.clear();
        properties.encode(&mut self.scratch);
        let offset = self.output.end();
        self.output.append(&self.scratch, Compression::None)?;
        encode_footer(offset, &mut self.output.buffer);
        self.output.finish()
    }

    fn write_filter(
        &mut self,
        FilterPlan { kind, prefix, size, is_shared }: FilterPlan,
        parts: &mut Parts,
    ) -> Result<(FilterSummary, Vec<Rung>)> {
        let hashes = std::mem::take(&mut self.hashes);
        let filter = match size {
            FilterSize::BitsPerKey(bits) if is_shared => {
                TableFilter::build_around(kind, &hashes, bits)?
            }
            _ => TableFilter::build(kind, &hashes, size)?,
        };
        let ((Rung { bytes, rate }, layers), items) = (filter.rungs(), hashes.len() as u64);
        // The copies below can have their memory.
        drop(hashes);
        let mut encoded = Vec::new();
        filter.encode(&mut encoded);
        parts.push(FILTER, self.output.append(&encoded, Compression::None)?);
        let stored_bits = 8.0 * bytes as f64 / items as f64;
        let asked_bits = if let FilterSize::BitsPerKey(bits) = size { bits } else { stored_bits };
        let (probes, predicted_rate) = (filter.probes(), rate);
        let summary = FilterSummary {
            kind,
            prefix,
            items,
            bytes,
            probes,
            predicted_rate,
            asked_bits,
            stored_bits,
        };
        Ok((summary, layers))
    }

    fn write_range_filter(&mut self, parts: &mut Parts) -> Result<Option<WindowSummary>> {
        let built = self.windows.take().and_then(WindowsBuilder::finish);
        let Some((summary, filter)) = built else { return Ok(None) };
        self.scratch.clear();
        filter.encode(&mut self.scratch);
        parts.push(WINDOWS, self.output.append(&self.scratch, Compression::None)?);
        Ok(Some(summary))
    }
}
