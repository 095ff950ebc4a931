//! The files of one store that have numbers: logs, tables, packs and value files.

use std::sync::Arc;

use super::directory::Directory;
use super::disk::File;
use super::lease::Keeper;
use super::name::Name;
use super::numbers::Numbers;
use super::pool::Pool;
use crate::base::error::Result;
use crate::base::file_id::FileId;

pub(crate) struct NumberedFiles {
    pub(crate) dir: Directory,
    /// Written into every file, so that one from another store is noticed.
    pub(crate) store_id: u64,
    pub(crate) numbers: Numbers,
    pub(crate) keeper: Keeper,
    open_files: Pool<File>,
}

impl NumberedFiles {
    pub(crate) fn new(dir: Directory, store_id: u64, next: FileId, max_open: usize) -> Self {
        let (numbers, keeper) = (Numbers::starting_at(next), Keeper::default());
        Self { dir, store_id, numbers, keeper, open_files: Pool::new(max_open) }
    }

    pub(crate) fn new_file_id(&self) -> FileId {
        self.numbers.take()
    }

    /// A number above all that have been handed out.
    pub(crate) fn next_file_id(&self) -> FileId {
        self.numbers.next()
    }

    /// The file `name(id)`, open for reading.
    pub(crate) fn reader(&self, name: fn(FileId) -> Name, id: FileId) -> Result<Arc<File>> {
        self.pooled(id, |dir| dir.open(name(id)))
    }

    /// What `open` gives for this number, kept open like the others.
    pub(crate) fn pooled(
        &self,
        id: FileId,
        open: impl FnOnce(&Directory) -> Result<File>,
    ) -> Result<Arc<File>> {
        self.open_files.get(id, || open(&self.dir))
    }

    /// Removes a file that the store is done with, once no follower reads it.
    pub(crate) fn discard(&self, name: Name) {
        self.keeper.discard(&self.dir, &self.numbers, name);
    }

    pub(crate) fn close_reader(&self, id: FileId) {
        self.open_files.remove(id);
    }

    /// From now on, whatever needs a file fails with "closed".
    pub(crate) fn close(&self) {
        self.dir.close();
        self.open_files.close();
    }
}
