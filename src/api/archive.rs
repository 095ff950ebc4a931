//! Moving a store to another machine as one stream, and removing one.

use std::io::Read;
use std::path::Path;

use super::snapshot::Snapshot;
use crate::base::error::Result;
use crate::engine::{Archiver, Options, destroy, unpack};
use crate::fs::Disk;

impl Snapshot {
    /// All keyspaces of this moment as a stream of bytes, for [`Options::unpack`].
    ///
    /// The store's files are read as the stream is, in pieces of 256 KiB. Nothing is written, and
    /// writes go on meanwhile. A failed read carries an [`Error`](crate::Error) inside.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let (db, path) = (siftdb::Db::open(dir.path().join("a"))?, dir.path().join("b"));
    /// db.put("owl", "hoot")?;
    /// siftdb::Options::new().unpack(db.snapshot().archive(), &path)?;
    /// assert_eq!(siftdb::Db::open(&path)?.get("owl")?.unwrap(), "hoot");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "stream", alias = "replicate")]
    pub fn archive(&self) -> impl Read + Send + use<> {
        Archiver::new(&self.view)
    }
}

impl Options {
    /// Makes a store of an [archive](Snapshot::archive) in `path`, a new or empty directory. It
    /// appears whole and synced, or not at all. What a crash leaves in `path` counts as no store,
    /// and goes with the next attempt or with [`destroy`](Self::destroy).
    ///
    /// A stream that is cut or damaged is [`Corruption`](crate::ErrorKind::Corruption). Damage that
    /// the original's files already had is copied: [`verify`](crate::inspect::verify) finds it.
    pub fn unpack(&self, archive: impl Read, path: impl AsRef<Path>) -> Result<()> {
        unpack(&Disk::new(self.disk.as_ref()), path.as_ref(), archive)
    }

    /// Removes the store in `path` for good, if there is one, and its directory unless that holds
    /// other files. A store that is open is [`Locked`](crate::ErrorKind::Locked), unless only
    /// [followers](Self::follow) have it open: their reads may fail from then on. One whose
    /// manifest cannot be read is refused, since its files may be another program's.
    #[doc(alias = "DestroyDB")]
    pub fn destroy(&self, path: impl AsRef<Path>) -> Result<()> {
        destroy(&Disk::new(self.disk.as_ref()), path.as_ref())
    }
}
