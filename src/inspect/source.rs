//! A store that may be damaged, and the list of what has been found wrong with it.
//!
//! Damage is noted and the work goes on. Anything else ends it: a newer format is not damage, and
//! neither is a file that this user may not open.
//!
//! Invariant: it only reads, and holds the shared lock unless it is to go beside a writer.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::check;
use super::survey::Survey;
use crate::base::codec::Flaw;
use crate::base::error::{Error, Result};
use crate::base::frame::Stamp;
use crate::engine::{Options, entrance};
use crate::fs::{Directory, Disk, File, FileId, LockMode, Name, NumberedFiles};
use crate::manifest::Manifest;
use crate::table::{Table, TableFiles, TableRecord};

/// The unit in which a failing disk loses data.
const PAGE_BYTES: usize = 4096;

pub(super) struct Source {
    pub(super) dir: Directory,
    pub(super) names: Vec<Name>,
    pub(super) problems: Vec<Error>,
    /// The tables that are known to lie in packs.
    pub(super) packed: BTreeMap<FileId, TableRecord>,
    /// Each has been noted once, which will do for all its tables.
    pub(super) missing_packs: BTreeSet<Name>,
    max_open_files: usize,
}

impl Source {
    pub(super) fn open(options: &Options, path: &Path, beside_writer: bool) -> Result<Self> {
        options.check()?;
        let disk = Disk::new(options.disk.as_ref());
        let path = &disk.resolve(path)?;
        let dir = if beside_writer {
            entrance::enter_unlocked(&disk, path)?
        } else {
            entrance::enter(&disk, path, LockMode::Shared, false)?
        };
        let names = dir.list()?;
        if !entrance::holds_store(&names) {
            return Err(entrance::no_store(dir.path()));
        }
        let (problems, packed, missing_packs) = Default::default();
        let max_open_files = options.max_open_files;
        Ok(Self { dir, names, problems, packed, missing_packs, max_open_files })
    }

    /// The numbers of the tables in the directory, whether or not the manifest names them.
    pub(super) fn tables(&self) -> Vec<FileId> {
        let tables = self.names.iter().filter(|name| matches!(name, Name::Table(_)));
        tables.filter_map(|name| name.id()).chain(self.packed.keys().copied()).collect()
    }

    /// Enough to find a table's bytes.
    pub(super) fn locate(&self, id: FileId) -> TableRecord {
        let in_own_file = TableRecord { id, bytes: 0, stamp: Stamp::NONE, place: None };
        self.packed.get(&id).copied().unwrap_or(in_own_file)
    }

    /// For reading the tables of the store with this id. Their value files are checked apart.
    pub(super) fn files(&self, store: u64) -> Arc<TableFiles> {
        let numbered = NumberedFiles::new(self.dir.share(), store, FileId(0), self.max_open_files);
        let files = TableFiles::new(numbered, 0, Arc::default());
        files.values.hold_unchecked();
        files
    }

    /// Whether a table that was missing has only been replaced, by a writer that keeps nothing for
    /// followers.
    pub(super) fn has_lost_a_race(&self) -> bool {
        let mut missing = self.problems.iter().filter_map(|problem| match problem {
            Error::Io { path, cause, .. } if cause.kind() == ErrorKind::NotFound => {
                Name::parse(path.file_name()?.to_str()?)
            }
            _ => None,
        });
        let is_replaced = |name| {
            Manifest::read(&self.dir).is_ok_and(|now| now.files().all(|listed| listed != name))
        };
        missing.any(|name| matches!(name, Name::Table(_) | Name::Pack(_)) && is_replaced(name))
    }

    /// Turns damage into `None`, and notes it.
    pub(super) fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if is_damage(&error) => self.problems.push(error),
            other => return other.map(Some),
        }
        Ok(None)
    }

    pub(super) fn note_flaw(&mut self, name: Name, offset: usize, flaw: Flaw) -> Result<()> {
        self.note::<()>(Err(flaw.at(&self.dir.path_of(name), offset as u64))).map(drop)
    }

    /// A whole file, with zeros for the pages that the disk cannot read. `None` if it is missing.
    pub(super) fn read(&mut self, name: Name) -> Result<Option<Vec<u8>>> {
        self.read_opened(self.dir.open(name))
    }

    /// The same for a table, wherever it lies.
    pub(super) fn read_table(&mut self, id: FileId) -> Result<Option<Vec<u8>>> {
        let table = self.locate(id);
        if self.missing_packs.contains(&table.file_name()) {
            return Ok(None);
        }
        self.read_opened(table.open(&self.dir))
    }

    fn read_opened(&mut self, file: Result<File>) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.note(file)? else { return Ok(None) };
        let size = file.size()?;
        if let Some(bytes) = self.note(file.read(0..size))? {
            return Ok(Some(bytes));
        }
        let mut bytes = vec![0; size as usize];
        for (start, page) in (0..).step_by(PAGE_BYTES).zip(bytes.chunks_mut(PAGE_BYTES)) {
            if let Ok(read) = file.read(start..start + page.len() as u64) {
                page.copy_from_slice(&read);
            }
        }
        Ok(Some(bytes))
    }

    /// The manifest, if either of its copies is sound.
    pub(super) fn manifest(&mut self) -> Result<Option<Manifest>> {
        let Some(bytes) = self.read(Name::Manifest)? else { return Ok(None) };
        let half = bytes.len() / 2;
        match Manifest::decode(&bytes) {
            Ok(manifest) => {
                if bytes[..half] != bytes[half..] {
                    let flaw = Flaw::Damaged("the spare copy differs from the first");
                    self.note_flaw(Name::Manifest, half, flaw)?;
                }
                Ok(Some(manifest))
            }
            Err(flaw) => {
                self.note_flaw(Name::Manifest, 0, flaw)?;
                let spare = Manifest::decode(&bytes[half..]);
                self.note(
                    spare.map_err(|flaw| flaw.at(&self.dir.path_of(Name::Manifest), half as u64)),
                )
            }
        }
    }

    /// Notes all that is wrong inside a table, and says whether it is sound.
    pub(super) fn check(&mut self, id: FileId, survey: &Survey<'_>) -> Result<bool> {
        let (flaws, path) = (check::flaws(survey), self.locate(id).path(&self.dir));
        for &(offset, flaw) in &flaws {
            self.note::<()>(Err(flaw.at(&path, offset as u64)))?;
        }
        Ok(flaws.is_empty())
    }

    /// Opens a table if it is sound, and is the one that `record` means.
    pub(super) fn open_table(
        &mut self,
        files: &Arc<TableFiles>,
        record: TableRecord,
        survey: &Survey<'_>,
    ) -> Result<Option<Arc<Table>>> {
        if self.check(record.id, survey)? {
            self.note(Table::open(files, record))
        } else {
            Ok(None)
        }
    }
}

pub(super) fn is_damage(error: &Error) -> bool {
    match error {
        Error::Io { operation, cause, .. } => {
            *operation == "read" || cause.kind() == ErrorKind::NotFound
        }
        other => matches!(other, Error::Corruption { .. }),
    }
}
