//! Fills packs with the small tables that one manifest is to publish.
//!
//! Invariant: if any table that it has taken is not durable, [`Packer::seal`] fails.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::directory::encode_directory;
use super::held::{Pack, Place};
use crate::base::error::{Error, Result};
use crate::fs::{File, FileId, Name};
use crate::table::files::TableFiles;

/// Fewer files than this are synced soon enough, and each gives its space back by itself.
const MIN_KEYSPACES: usize = 8;
const MAX_TABLE_BYTES: usize = 128 << 10;
const MAX_PACK_BYTES: usize = 1 << 20;

/// Its clones fill the same packs. The default one takes no table.
#[derive(Clone, Default)]
pub(crate) struct Packer {
    progress: Option<Arc<Mutex<Progress>>>,
    /// A pack ends once it has this much.
    pack_bytes: u64,
}

#[derive(Default)]
struct Progress {
    open: Option<OpenPack>,
    /// Why an earlier pack could not be ended.
    failure: Option<Error>,
}

struct OpenPack {
    file: File,
    held: Arc<Pack>,
    /// With their sizes.
    tables: Vec<(FileId, u64)>,
}

impl Packer {
    /// For writing tables of this many keyspaces. Space comes back a file at a time, so a pack ends
    /// no later than a table would.
    pub(crate) fn for_keyspaces(count: usize, table_bytes: usize) -> Self {
        let progress = (count >= MIN_KEYSPACES).then(Arc::default);
        Self { progress, pack_bytes: table_bytes.min(MAX_PACK_BYTES) as u64 }
    }

    /// Writes a whole table into a pack, unless it had better be a file.
    pub(in crate::table) fn take(
        &self,
        files: &Arc<TableFiles>,
        id: FileId,
        table: &[u8],
    ) -> Result<Option<Place>> {
        let Some(progress) = self.progress.as_ref().filter(|_| table.len() <= MAX_TABLE_BYTES)
        else {
            return Ok(None);
        };
        let Progress { open, failure } = &mut *progress.lock();
        let full = open.take_if(|pack| pack.held.bytes() >= self.pack_bytes);
        if let Some(Err(error)) = full.map(OpenPack::end) {
            failure.get_or_insert(error);
        }
        let pack = match open {
            Some(pack) => pack,
            none => none.insert(OpenPack::create(files)?),
        };
        let offset = pack.append(table)?;
        pack.tables.push((id, table.len() as u64));
        Ok(Some(Place { pack: pack.held.id, offset }))
    }

    /// Makes the tables so far durable.
    pub(crate) fn seal(&self) -> Result<()> {
        let Some(progress) = &self.progress else { return Ok(()) };
        let Progress { open, failure } = std::mem::take(&mut *progress.lock());
        failure.map_or_else(|| open.map_or(Ok(()), OpenPack::end), Err)
    }
}

impl OpenPack {
    /// It starts out retired, like its tables.
    fn create(files: &Arc<TableFiles>) -> Result<Self> {
        let id = files.new_file_id();
        let file = files.dir.create(Name::Pack(id))?;
        Ok(Self { file, held: Pack::register(files, id, 0, true), tables: Vec::new() })
    }

    /// Returns the offset.
    fn append(&self, bytes: &[u8]) -> Result<u64> {
        self.file.write_at(bytes, self.held.bytes())?;
        Ok(self.held.bytes.fetch_add(bytes.len() as u64, Relaxed))
    }

    fn end(self) -> Result<()> {
        self.append(&encode_directory(&self.tables, self.held.bytes()))?;
        // A write that failed may have left more.
        if self.file.size()? > self.held.bytes() {
            self.file.truncate(self.held.bytes())?;
        }
        self.file.sync()
    }
}
