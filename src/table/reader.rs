//! An open table.
//!
//! Readers share a table through an `Arc`. When a compaction replaces it, it is only marked as
//! *retired*: its file goes when the last snapshot or iterator that reads it does.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::cache::TableCache;
use super::demand::Demand;
use super::files::TableFiles;
use super::filters::Filters;
use super::lookup::LoadedIndex;
use super::outliers::Outliers;
use super::pack::{Pack, Place};
use super::parts::OUTLIERS;
use super::properties::{FOOTER_BYTES, Properties, decode_footer};
use super::resident::Resident;
use crate::base::activity::{Activity, Count};
use crate::base::clock::Time;
use crate::base::codec::{Flaw, ensure};
use crate::base::error::{Error, Result};
use crate::base::frame::Stamp;
use crate::base::span::Span;
use crate::filter::KeyHash;
use crate::fs::{Directory, File, FileId, Name};
use crate::values::ValueFile;

/// What the manifest says of a table: enough to find it, and to know it from any other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TableRecord {
    pub(crate) id: FileId,
    pub(crate) bytes: u64,
    pub(crate) stamp: Stamp,
    pub(crate) place: Option<Place>,
}

impl TableRecord {
    /// The file that it lies in.
    pub(crate) fn file_name(self) -> Name {
        self.place.map_or(Name::Table(self.id), |place| Name::Pack(place.pack))
    }

    /// Opens that file, or as much of it as is this table.
    pub(crate) fn open(self, dir: &Directory) -> Result<File> {
        let file = dir.open(self.file_name())?;
        Ok(match self.place {
            Some(Place { offset, .. }) => file.part(offset, self.bytes, Name::Table(self.id)),
            None => file,
        })
    }

    /// What errors call it.
    pub(crate) fn path(self, dir: &Directory) -> PathBuf {
        let mut path = dir.path_of(self.file_name());
        path.extend(self.place.map(|_| Name::Table(self.id).to_string()));
        path
    }
}

pub(crate) struct Table {
    pub(crate) properties: Properties,
    pub(crate) file_bytes: u64,
    /// The pack that it lies in, and its offset there.
    pub(crate) pack: Option<(Arc<Pack>, u64)>,
    pub(super) files: Arc<TableFiles>,
    /// No other table of this open has this number, or the next ones up to its count of blocks.
    pub(super) serial: u64,
    pub(super) filters: Filters,
    pub(crate) demand: Demand,
    pub(super) index: Resident<LoadedIndex>,
    pub(super) cache: TableCache,
    pub(super) outlier_block_bytes: u64,
    /// The memory of its range deletes.
    pub(super) range_delete_bytes: u64,
    pub(super) outliers: OnceLock<Outliers>,
    /// Those of its properties, in their order.
    pub(crate) value_files: Vec<Arc<ValueFile>>,
    /// Its keyspace's.
    pub(super) activity: Arc<Activity>,
    retired: AtomicBool,
    damaged_data: AtomicBool,
}

/// Reads a table's properties and their offset, given the size of the file.
pub(crate) fn read_properties(file: &File, size: u64) -> Result<(Properties, u64)> {
    let footer_offset = size.saturating_sub(FOOTER_BYTES);
    let offset = decode_footer(&file.read(footer_offset..size)?)
        .and_then(|offset| {
            ensure(offset < footer_offset, "the footer points past itself").map(|()| offset)
        })
        .map_err(|flaw| flaw.at(file.path(), footer_offset))?;
    let properties = Properties::decode(&file.read(offset..footer_offset)?, offset)
        .map_err(|flaw| flaw.at(file.path(), offset))?;
    Ok((properties, offset))
}

impl Table {
    /// Opens a table, and checks that it is the one that the manifest means.
    pub(crate) fn open(files: &Arc<TableFiles>, record: TableRecord) -> Result<Arc<Self>> {
        Self::read(files, record).inspect_err(|_| files.close_reader(record.id))
    }

    fn read(files: &Arc<TableFiles>, record: TableRecord) -> Result<Arc<Self>> {
        let TableRecord { id, bytes: file_bytes, stamp, place } = record;
        let file = files.pooled(id, |dir| record.open(dir))?;
        let size = file.size()?;
        // The footer comes first, so that a newer format is named as such whatever its size.
        let (properties, properties_offset) = read_properties(&file, size)?;
        ensure(properties.store == files.store_id, "the table belongs to another store")
            .and(ensure(properties.file == id, "the table was written under another name"))
            .and(ensure(properties.stamp == stamp, "the manifest means another table of this name"))
            .and(ensure(size == file_bytes, "the table's size is not the one in the manifest"))
            .map_err(|flaw| flaw.at(file.path(), properties_offset))?;
        let value_files = properties.value_files.keys().map(|&id| files.values.hold(id));
        let pack = place.map(|at| Pack::hold(files, at.pack).map(|pack| (pack, at.offset)));
        Ok(Arc::new(Self {
            pack: pack.transpose()?,
            value_files: value_files.collect::<Result<_>>()?,
            outlier_block_bytes: properties
                .parts
                .find(OUTLIERS)
                .map_or(0, |part| part.end - part.start),
            range_delete_bytes: properties.range_deletes.iter().map(Span::memory).sum(),
            outliers: OnceLock::new(),
            activity: files.activities.of(properties.origin.keyspace),
            cache: TableCache::new(&files.cache, properties.blocks as usize),
            serial: files.serials.fetch_add(properties.blocks + 1, Relaxed),
            filters: Filters::new(&properties),
            properties,
            file_bytes,
            files: Arc::clone(files),
            demand: Demand::default(),
            index: Resident::new(),
            retired: AtomicBool::new(false),
            damaged_data: AtomicBool::new(false),
        }))
    }

    pub(crate) fn id(&self) -> FileId {
        self.properties.file
    }

    pub(crate) fn record(&self) -> TableRecord {
        let place = self.pack.as_ref().map(|&(ref pack, offset)| Place { pack: pack.id, offset });
        TableRecord { id: self.id(), bytes: self.file_bytes, stamp: self.properties.stamp, place }
    }

    /// The file that it lies in.
    pub(crate) fn file_name(&self) -> Name {
        self.record().file_name()
    }

    #[inline]
    pub(crate) fn span(&self) -> &Span {
        &self.properties.span
    }

    /// The size of its file and of its separated values.
    pub(crate) fn disk_bytes(&self) -> u64 {
        self.file_bytes + self.properties.tally.separated_bytes
    }

    /// The share of its keys' and values' bytes that has expired by `now`, or a little less.
    pub(crate) fn expired_share(&self, now: Time) -> f64 {
        let Properties { deadlines, tally, .. } = &self.properties;
        deadlines.bytes_by(now) as f64 / (tally.raw_bytes + tally.separated_bytes).max(1) as f64
    }

    /// Whether it has values, and all have expired by `now`.
    pub(crate) fn has_wholly_expired(&self, now: Time) -> bool {
        let Properties { deadlines, tally, .. } = &self.properties;
        deadlines.values == tally.entries - tally.tombstones
            && deadlines.last().is_some_and(|last| last <= now)
    }

    pub(crate) fn has_entries(&self) -> bool {
        self.properties.blocks > 0
    }

    /// Whether it holds a tombstone or a range delete.
    pub(crate) fn has_deletes(&self) -> bool {
        self.properties.tally.tombstones > 0 || !self.properties.range_deletes.is_empty()
    }

    /// The range delete that hides `key` in older runs, if there is one.
    #[inline]
    pub(crate) fn deleted_range(&self, key: &[u8]) -> Option<&Span> {
        let ranges = &self.properties.range_deletes;
        ranges
            .get(ranges.partition_point(|range| !range.end.is_above(key)))
            .filter(|range| range.contains(key))
    }

    /// Whether its filter has passed `key` in vain before, as far as that is remembered.
    pub(crate) fn is_known_to_lack(&self, key: &[u8], hash: KeyHash) -> bool {
        self.files.false_positives.contains(self.serial, key, hash)
    }

    pub(crate) fn remember_lack_of(&self, key: &[u8], hash: KeyHash) {
        self.files.false_positives.insert(self.serial, key, hash);
    }

    /// What the calling thread's scans have entered in its keyspace: blocks, and those not cached.
    pub(crate) fn scanned_blocks(&self) -> [u64; 2] {
        [Count::ScanBlockLookups, Count::ScanBlockReads].map(|count| self.activity.own().get(count))
    }

    /// Keeps its file and its value files when it is dropped, since a manifest may name it.
    pub(crate) fn keep(&self) {
        self.set_retired(false);
        self.pack.iter().for_each(|(pack, _)| pack.set_retired(false));
        self.value_files.iter().for_each(|file| file.set_retired(false));
    }

    /// Has its file deleted when it is dropped. A pack stays if another of its tables is then kept.
    pub(crate) fn retire(&self) {
        self.set_retired(true);
        self.pack.iter().for_each(|(pack, _)| pack.set_retired(true));
    }

    fn set_retired(&self, retired: bool) {
        match (self.retired.swap(retired, Relaxed), retired) {
            (false, true) => self.files.retired_bytes.fetch_add(self.file_bytes, Relaxed),
            (true, false) => self.files.retired_bytes.fetch_sub(self.file_bytes, Relaxed),
            _ => 0,
        };
    }

    pub(crate) fn file(&self) -> Result<Arc<File>> {
        self.files.pooled(self.id(), |dir| self.record().open(dir))
    }

    /// Whether a read has found its index or one of its data blocks damaged.
    pub(crate) fn has_damaged_data(&self) -> bool {
        self.damaged_data.load(Relaxed)
    }

    /// The error for a flaw in a data block.
    #[cold]
    pub(crate) fn damaged(&self, block: usize, flaw: Flaw) -> Error {
        self.damaged_at(self.extent(block).map_or(0, |extent| extent.start), flaw)
    }

    /// The error for a flaw in the index or a data block, which the table remembers.
    pub(super) fn damaged_at(&self, offset: u64, flaw: Flaw) -> Error {
        self.damaged_data.fetch_or(matches!(flaw, Flaw::Damaged(_)), Relaxed);
        self.error_at(offset, flaw)
    }

    pub(super) fn error_at(&self, offset: u64, flaw: Flaw) -> Error {
        flaw.at(&self.record().path(&self.files.dir), offset)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.files.close_reader(self.id());
        if *self.retired.get_mut() && self.pack.is_none() {
            self.files.discard(Name::Table(self.id()));
        }
        self.set_retired(false);
    }
}
