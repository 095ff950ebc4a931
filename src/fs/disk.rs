//! A file system whose errors name the operation and the path.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::interface::{FileSystem, RawFile};
use super::name::Name;
use super::real::RealFileSystem;
use super::sim::SimDisk;
use crate::base::error::{Error, Result};

pub(super) fn failed(operation: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { operation, path: path.to_owned(), cause }
}

/// Turns one expected kind of I/O error into `None`.
pub(crate) fn unless<T>(expected: ErrorKind, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Io { cause, .. }) if cause.kind() == expected => Ok(None),
        other => other.map(Some),
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Disk {
    pub(super) fs: Arc<dyn FileSystem>,
    simulated: bool,
}

impl Disk {
    /// The given simulated disk, or else the real one.
    pub(crate) fn new(sim: Option<&SimDisk>) -> Self {
        let fs = sim.map_or_else(|| Arc::new(RealFileSystem::default()) as _, SimDisk::file_system);
        Self { fs, simulated: sim.is_some() }
    }

    /// The real disk, on which new files and directories are for their owner alone.
    pub(crate) fn private() -> Self {
        Self { fs: Arc::new(RealFileSystem::private()), simulated: false }
    }

    /// A form of `path` that stays right if the process changes its working directory.
    pub(crate) fn resolve(&self, path: &Path) -> Result<PathBuf> {
        if self.simulated {
            return Ok(path.to_owned());
        }
        std::path::absolute(path).map_err(failed("resolve", path))
    }

    /// A number for an id or a salt that belongs to `path`. On a simulated disk it depends on the
    /// path alone, so that a history replays byte for byte.
    pub(crate) fn random(&self, path: &Path) -> u64 {
        if self.simulated {
            return xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
        }
        RandomState::new().hash_one(path)
    }

    /// Creates a directory and its missing ancestors, and says whether `path` itself is new. None
    /// of their names is durable until [`sync_path`](Self::sync_path).
    pub(crate) fn create_dirs(&self, path: &Path) -> Result<bool> {
        let create = || {
            let result = self.fs.create_dir(path).map_err(failed("create the directory", path));
            Ok(unless(ErrorKind::AlreadyExists, result)?.is_some())
        };
        match (unless(ErrorKind::NotFound, create())?, path.parent()) {
            (Some(created), _) => return Ok(created),
            (None, Some(above)) => drop(self.create_dirs(above)?),
            (None, None) => {}
        }
        create()
    }

    pub(crate) fn remove_dir(&self, path: &Path) -> Result<()> {
        self.fs.remove_dir(path).map_err(failed("remove", path))
    }

    pub(crate) fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.fs.rename(from, to).map_err(failed("rename into", to))
    }

    pub(crate) fn sync_dir(&self, dir: &Path) -> Result<()> {
        self.fs.sync_dir(dir).map_err(failed("sync the directory", dir))
    }

    /// Makes every name on the way to `path` durable, not only the new ones: an earlier attempt
    /// may have been killed between making a directory and syncing its name.
    pub(crate) fn sync_path(&self, path: &Path) -> Result<()> {
        use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
        // The way may lead through directories that are not ours to sync, such as a read-only root.
        let foreign = [PermissionDenied, ReadOnlyFilesystem, InvalidInput];
        path.ancestors().skip(1).try_for_each(|dir| match self.sync_dir(dir) {
            Err(Error::Io { cause, .. }) if foreign.contains(&cause.kind()) => Ok(()),
            result => result,
        })
    }
}

/// An open file that knows its path.
pub(crate) struct File {
    raw: Box<dyn RawFile>,
    path: PathBuf,
    /// Reads see only these bytes, as if they were the whole file.
    part: Range<u64>,
    /// Counts the bytes that are written to it, and to the other files of its directory.
    written: Arc<AtomicU64>,
}

impl File {
    /// What became of an attempt to create or open the file at `path`.
    pub(super) fn new(
        raw: io::Result<Box<dyn RawFile>>,
        operation: &'static str,
        path: PathBuf,
        written: &Arc<AtomicU64>,
    ) -> Result<Self> {
        let raw = raw.map_err(failed(operation, &path))?;
        Ok(Self { raw, path, part: 0..u64::MAX, written: Arc::clone(written) })
    }

    /// For reading `bytes` of it from `offset` on, as a file of their own within it.
    pub(crate) fn part(self, offset: u64, bytes: u64, name: Name) -> Self {
        let path = self.path.join(name.to_string());
        Self { path, part: offset..offset.saturating_add(bytes), ..self }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the bytes at `range`, which the caller has checked against the file's size.
    pub(crate) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_into(&mut bytes, range.start).map(|()| bytes)
    }

    pub(crate) fn read_into(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.raw.read_at(buffer, self.part.start + offset).map_err(failed("read", &self.path))
    }

    pub(crate) fn read_all(&self) -> Result<Vec<u8>> {
        self.read(0..self.size()?)
    }

    pub(crate) fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.raw.write_at(bytes, offset).map_err(failed("write", &self.path))?;
        self.written.fetch_add(bytes.len() as u64, Relaxed);
        Ok(())
    }

    pub(crate) fn truncate(&self, size: u64) -> Result<()> {
        self.raw.truncate(size).map_err(failed("truncate", &self.path))
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.raw.sync().map_err(failed("sync", &self.path))
    }

    pub(crate) fn size(&self) -> Result<u64> {
        let whole = self.raw.size().map_err(failed("measure", &self.path))?;
        Ok(whole.min(self.part.end).saturating_sub(self.part.start))
    }
}
