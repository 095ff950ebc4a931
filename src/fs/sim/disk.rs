//! The controls of a simulated disk: crash it, plan faults, and look at or damage its files.
//!
//! To try every crash point of a workload, run it once and note [`SimDisk::calls`]. Then, for each
//! smaller number, plan a power cut on a new disk, run the workload again, reopen, and check.
//!
//! Invariant: the controls are not calls. They are never counted, recorded or made to fail.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::directory::Node;
use super::file::File;
use super::machine::{Fault, Machine, names};
use super::process::Process;
use crate::fs::interface::FileSystem;

/// A disk in memory, for testing what a store and the code around it do when things go wrong.
///
/// Pass it to [`Options::disk`](crate::Options::disk). Clones share one disk. It starts with an empty
/// root directory, which relative paths start from too. Whatever is left to chance follows from the
/// seed, so a run can be repeated exactly if its calls come in the same order: use
/// [`Options::manual_maintenance`](crate::Options::manual_maintenance).
///
/// ```
/// use siftdb::{Fault, SimDisk};
///
/// let disk = SimDisk::new(7);
/// disk.write("db/notes", "synced")?;
/// disk.cut_power();
/// assert_eq!(disk.read("db/notes")?, b"synced");
///
/// disk.plan(Fault::PowerCut, 20); // the store's next 20 calls succeed, then the lights go out
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct SimDisk {
    machine: Arc<Mutex<Machine>>,
}

impl SimDisk {
    /// An empty disk with no faults and no limit on its size.
    pub fn new(seed: u64) -> Self {
        Self { machine: Arc::new(Mutex::new(Machine::new(seed))) }
    }

    /// An independent disk with the same files, settings and unsynced state, and its own seed. It
    /// has no open stores, faults or calls. Copies with different seeds lose different things.
    pub fn copy(&self, seed: u64) -> Self {
        Self { machine: Arc::new(Mutex::new(self.machine.lock().copy(seed))) }
    }

    /// The view of one process, which lasts until the next crash.
    pub(crate) fn file_system(&self) -> Arc<dyn FileSystem> {
        Arc::new(Process::start(&self.machine))
    }

    /// Cuts the power and restores it. Open stores die as by [`kill`](Self::kill).
    ///
    /// What was synced stays. Of the rest, anything from nothing to all may: each written sector
    /// is kept, lost, zeroed, torn or garbage, a file has any length from its synced to its latest,
    /// and each creation, rename, link or removal since its directory's last sync may be undone.
    pub fn cut_power(&self) {
        self.machine.lock().cut_power();
    }

    /// Kills every store that is open on this disk: its locks are released, and none of its calls
    /// reaches the disk again, so it can be dropped at any time. A new open works at once.
    ///
    /// Nothing that was written is lost, but what was unsynced is still at the mercy of a power cut.
    pub fn kill(&self) {
        self.machine.lock().kill();
    }

    /// Lets `calls` more calls pass, and makes `fault` strike the one after: 0 means the next call.
    ///
    /// Several faults may be planned, one a call. They stay planned across crashes.
    pub fn plan(&self, fault: Fault, calls: u64) {
        let mut machine = self.machine.lock();
        let number = machine.calls.saturating_add(calls);
        machine.planned.insert(number, fault);
    }

    /// How many planned faults have struck so far.
    pub fn faults_struck(&self) -> u64 {
        self.machine.lock().struck
    }

    /// Forgets the faults that are still planned, and ends [`Fault::FailFromThenOn`].
    pub fn lift_faults(&self) {
        let mut machine = self.machine.lock();
        machine.planned.clear();
        machine.failing = false;
    }

    /// Limits the total size of the files that have a name, or lifts the limit. A write that would
    /// pass it writes what fits and fails with [`StorageFull`](io::ErrorKind::StorageFull).
    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.machine.lock().capacity = bytes;
    }

    /// Allows hard links, as at first, or refuses them as if they led to another file system.
    pub fn allow_hard_links(&self, allow: bool) {
        self.machine.lock().hard_links = allow;
    }

    /// How many calls live stores have made, failed ones and reads included.
    pub fn calls(&self) -> u64 {
        self.machine.lock().calls
    }

    /// Runs `work`, and returns its result with the calls that any thread made meanwhile.
    ///
    /// A call reads like `sync db/000003.table`: one of `create`, `open`, `read`, `write`, `sync`,
    /// `size`, `truncate`, `remove`, `lock`, `list`, `create_dir`, `remove_dir` and `sync_dir` and a
    /// path, or `rename` or `link` and two. One recording runs at a time: a second takes over.
    pub fn record<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<String>) {
        self.machine.lock().record = Some(Vec::new());
        let result = work();
        (result, self.machine.lock().record.take().unwrap_or_default())
    }

    /// The path from the root and the size of every file, in order of path.
    pub fn files(&self) -> Vec<(PathBuf, u64)> {
        let machine = self.machine.lock();
        let files = machine.files().into_iter();
        files.map(|(path, file)| (path, file.lock().bytes().len() as u64)).collect()
    }

    /// A file's content, synced or not.
    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        let machine = self.machine.lock();
        Ok(machine.find(path.as_ref())?.file()?.lock().bytes().to_vec())
    }

    /// Creates a file, with any missing directories, or replaces its content, which open stores
    /// and hard links see too. Then syncs it and the directories above it.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let machine = self.machine.lock();
        let names = names(path.as_ref());
        let mut node = machine.root.clone();
        for (depth, name) in (1..).zip(&names) {
            let is_last = depth == names.len();
            let new =
                if is_last { Node::File(Arc::default()) } else { Node::Directory(Arc::default()) };
            let directory = node.directory()?;
            node = directory.lock().get_or_add(name, new)?;
            directory.lock().sync();
        }
        *node.file()?.lock() = File::synced(bytes.as_ref());
        Ok(())
    }

    /// Removes a file and syncs its directory.
    pub fn remove(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let machine = self.machine.lock();
        machine.find(path.as_ref())?.file()?;
        let (directory, name) = machine.place(path.as_ref())?;
        let mut directory = directory.lock();
        directory.remove_file(name)?;
        directory.sync();
        Ok(())
    }
}

impl fmt::Debug for SimDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimDisk")
            .field("calls", &self.calls())
            .field("files", &self.files())
            .finish()
    }
}
