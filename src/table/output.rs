//! Where a table's bytes go while it is written.
//!
//! The file is made by the first write. A table that ends before then may go into a pack instead.
//!
//! Invariant: if this is dropped unfinished, its file is removed.

use std::sync::Arc;

use super::files::TableFiles;
use super::pack::Packer;
use super::reader::{Table, TableRecord};
use crate::base::activity::Count;
use crate::base::error::Result;
use crate::base::frame::{Compression, Framer, Stamp};
use crate::fs::{File, FileId, Name};

pub(super) struct Output {
    pub(super) files: Arc<TableFiles>,
    pub(super) id: FileId,
    pub(super) framer: Framer,
    pub(super) buffer: Vec<u8>,
    packer: Packer,
    file: Option<File>,
    write_bytes: usize,
    written: u64,
}

impl Output {
    pub(super) fn new(files: &Arc<TableFiles>, packer: Packer, write_bytes: usize) -> Self {
        let (files, id) = (Arc::clone(files), files.new_file_id());
        let stamp = Stamp::drawn(files.dir.disk().random(&files.dir.path_of(Name::Table(id))));
        let (framer, buffer) = (Framer::new(stamp), Vec::new());
        Self { files, id, framer, buffer, packer, file: None, write_bytes, written: 0 }
    }

    pub(super) fn end(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    /// Appends a block in its frame, and returns the length of that.
    pub(super) fn append(&mut self, block: &[u8], compression: Compression) -> Result<u64> {
        let offset = self.end();
        self.framer.frame(block, compression, offset, &mut self.buffer);
        if self.buffer.len() >= self.write_bytes {
            self.write()?;
        }
        Ok(self.end() - offset)
    }

    fn write(&mut self) -> Result<&File> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(self.files.dir.create(Name::Table(self.id))?),
        };
        file.write_at(&self.buffer, self.written)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(file)
    }

    pub(super) fn finish(mut self) -> Result<Arc<Table>> {
        let (id, bytes, stamp) = (self.id, self.end(), self.framer.stamp);
        let place = match self.file {
            Some(_) => None,
            None => self.packer.take(&self.files, id, &self.buffer)?,
        };
        if place.is_none() {
            self.write()?.sync()?;
        }
        let table = Table::open(&self.files, TableRecord { id, bytes, stamp, place })?;
        table.retire();
        table.activity.add(Count::DiskBytes, bytes);
        self.file = None;
        Ok(table)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.file.is_some() {
            self.files.dir.discard(Name::Table(self.id));
        }
    }
}
