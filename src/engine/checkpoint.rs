//! Copies the store as of one moment, while writes go on.
//!
//! Tables and value files never change, so a hard link is as good as a copy. Only the memtables need writing.
//!
//! Invariant: a failure in writing the copy never harms the store itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::new_store::build_store;
use super::shared::Engine;
use super::state::State;
use crate::base::error::Result;
use crate::fs::{Directory, Name};
use crate::manifest::Manifest;
use crate::table::TableFiles;

const COPY_BYTES: u64 = 1 << 20;

impl Engine {
    pub(crate) fn checkpoint(&self, path: &Path) -> Result<()> {
        self.health.check_open()?;
        build_store(self.files.dir.disk(), path, "a checkpoint", |dir| self.copy_into(dir))
    }

    fn copy_into(&self, dir: Directory) -> Result<Manifest> {
        let (pinned, memtables, _) = self.pin();
        let value_files: BTreeSet<_> = pinned.value_files().map(|file| file.id).collect();
        // A file that went on growing would be another file under the same name in the next copy.
        self.logs.values.seal(&self.health)?;
        let (store, clock) = (self.files.store_id, Arc::clone(&self.files.clock));
        let files = TableFiles::for_copy(dir, store, self.files.next_file_id(), 1, clock);
        let table_files: BTreeSet<_> = pinned.tables().map(|table| table.file_name()).collect();
        table_files.into_iter().try_for_each(|name| self.link_or_copy(name, &files.dir))?;
        // Only a writer can seal them, so a reader copies the two that may be growing or unsynced.
        let in_memory = pinned.memtables().flat_map(|memtable| memtable.value_files());
        let in_memory: BTreeMap<_, _> = in_memory.map(|file| (file.id, file.bytes())).collect();
        let unsealed = in_memory.iter().rev().take(if self.options.read_only { 2 } else { 0 });
        let unsealed: BTreeMap<_, _> = unsealed.collect();
        for id in &value_files {
            match unsealed.get(id) {
                Some(&&bytes) => self.copy(Name::Values(*id), bytes, &files.dir)?,
                None => self.link_or_copy(Name::Values(*id), &files.dir)?,
            }
        }

        let mut copy = State { active_log: None, frozen: Vec::new(), ..State::clone(&pinned) };
        let generation = files.new_file_id();
        for (id, edit) in pinned.write_runs(&memtables, generation, &files, self.options.sizes)? {
            edit.added.iter().for_each(|table| table.keep());
            copy.edit(id, edit);
        }
        // The memtables may have overwritten all that they had in a file.
        let in_use: BTreeSet<_> =
            copy.tables().flat_map(|table| &table.value_files).map(|file| file.id).collect();
        value_files.difference(&in_use).try_for_each(|&id| files.dir.remove(Name::Values(id)))?;
        Ok(copy.manifest(&files))
    }

    fn link_or_copy(&self, name: Name, dir: &Directory) -> Result<()> {
        // No link reaches another file system, and some file systems have none at all.
        if self.files.dir.link_into(dir, name).is_ok() {
            return Ok(());
        }
        self.copy(name, u64::MAX, dir)
    }

    fn copy(&self, name: Name, most: u64, dir: &Directory) -> Result<()> {
        let (from, to) = (self.files.dir.open(name)?, dir.create(name)?);
        let bytes = from.size()?.min(most);
        for start in (0..bytes).step_by(COPY_BYTES as usize) {
            to.write_at(&from.read(start..bytes.min(start + COPY_BYTES))?, start)?;
        }
        to.sync()
    }
}
