//! One pinned moment of a store, as the files that a restore is to write.
//!
//! A table is copied as it is, and so is a value file, up to its last value of that moment. Each
//! memtable becomes a log.
//!
//! Invariant: it writes nothing, and reads only what the pin holds. So it works alike in a writer,
//! in a read-only store and in a follower.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use super::log::{Sink, write_log};
use super::table::read_table;
use crate::backup::names::MAX_PIECE_BYTES;
use crate::base::clock::{SimClock, Time};
use crate::base::error::Result;
use crate::base::tagged::Reference;
use crate::engine::{Engine, State};
use crate::fs::{FileId, Name};
use crate::manifest::Manifest;
use crate::memtable::MemtableView;
use crate::table::{Table, TableFiles};
use crate::values::format::decode_header;
use crate::wal::{FRAME_BYTES, HEADER_BYTES};

pub(in crate::backup) struct Source {
    pub(in crate::backup) time: Time,
    pub(in crate::backup) manifest: Manifest,
    /// Each file and its size.
    pub(in crate::backup) sizes: BTreeMap<Name, u64>,
    pub(in crate::backup) tables: BTreeMap<FileId, Arc<Table>>,
    /// Each with the number of writes in the logs before it.
    logs: BTreeMap<FileId, (MemtableView, u64)>,
    files: Arc<TableFiles>,
    _state: Arc<State>,
}

impl Source {
    pub(in crate::backup) fn pin(engine: &Engine) -> Result<Self> {
        engine.health.check_open()?;
        let (state, memtables, _) = engine.pin();
        let mut source = Self {
            time: Time::of(
                engine.options.clock.as_ref().map_or_else(SystemTime::now, SimClock::now),
            ),
            manifest: state.manifest(&engine.files).without_packs(),
            sizes: BTreeMap::new(),
            tables: state.tables().map(|table| (table.id(), Arc::clone(table))).collect(),
            logs: BTreeMap::new(),
            files: Arc::clone(&engine.files),
            _state: state,
        };
        source.add_tables()?;
        source.add_logs(memtables)?;
        Ok(source)
    }

    fn add_tables(&mut self) -> Result<()> {
        for (&id, table) in &self.tables {
            self.sizes.insert(Name::Table(id), table.file_bytes);
            // A value file has stopped growing by the time that a table refers to it.
            for &id in table.properties.value_files.keys() {
                if !self.sizes.contains_key(&Name::Values(id)) {
                    let size = self.files.reader(Name::Values, id)?.size()?;
                    self.sizes.insert(Name::Values(id), size);
                }
            }
        }
        Ok(())
    }

    fn add_logs(&mut self, memtables: Vec<MemtableView>) -> Result<()> {
        let (mut own_numbers, mut writes) =
            (std::mem::take(&mut self.manifest.logs).into_iter(), 0);
        let mut written = Vec::new();
        for view in memtables.into_iter().rev() {
            let (number, before, mut bytes) = (own_numbers.next(), writes, HEADER_BYTES as u64);
            view.each_write(|write| {
                for Reference { file, offset, stored_bytes, .. } in write.references() {
                    let size = self.sizes.entry(Name::Values(file)).or_default();
                    *size = (*size).max(offset + u64::from(stored_bytes));
                }
                writes += 1;
                bytes += (FRAME_BYTES + write.bytes().len()) as u64;
                Ok(())
            })?;
            if writes > before {
                written.push((number, view, before, bytes));
            }
        }
        // A follower may have met value files that are newer than its manifest.
        let numbers = self.sizes.keys().filter_map(|name| name.id());
        let mut next = numbers.fold(self.manifest.next_file.0, |next, id| next.max(id.0 + 1));
        for (number, view, before, bytes) in written {
            let id = number.unwrap_or(FileId(next));
            next = next.max(id.0 + 1);
            self.manifest.logs.push(id);
            self.sizes.insert(Name::Log(id), bytes);
            self.logs.insert(id, (view, before));
        }
        self.manifest.next_file = FileId(next);
        Ok(())
    }

    /// Hands the bytes of one of its files to `sink`, in order. Those of a value file are checked
    /// through the tables and logs that refer to them, unless `is_safe` says that the target has a
    /// checked copy of that file.
    pub(in crate::backup) fn read(
        &self,
        name: Name,
        is_safe: impl Fn(Name) -> bool,
        sink: Sink<'_>,
    ) -> Result<()> {
        let check = &|reference: Reference| {
            if is_safe(Name::Values(reference.file)) {
                return Ok(());
            }
            self.files.values.check(reference)
        };
        match name {
            Name::Table(id) => read_table(&self.tables[&id], check, sink),
            Name::Log(id) => {
                let (view, before) = &self.logs[&id];
                write_log(&self.manifest, id, view, *before, check, sink)
            }
            Name::Values(id) => self.read_values(id, self.sizes[&name], sink),
            _ => unreachable!("only numbered files are backed up"),
        }
    }

    fn read_values(&self, id: FileId, size: u64, sink: Sink<'_>) -> Result<()> {
        let file = self.files.reader(Name::Values, id)?;
        for start in (0..size).step_by(MAX_PIECE_BYTES) {
            let bytes = file.read(start..size.min(start + MAX_PIECE_BYTES as u64))?;
            if start == 0 {
                decode_header(&bytes).map_err(|flaw| flaw.at(file.path(), 0))?;
            }
            sink(&bytes)?;
        }
        Ok(())
    }
}
