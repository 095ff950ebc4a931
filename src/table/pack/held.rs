//! Deletes a pack when nothing reads any of its tables any more.
//!
//! Invariant: a writer has one [`Pack`] for each file, which all its tables share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::base::error::Result;
use crate::fs::{FileId, Name};
use crate::table::files::TableFiles;

/// Where a table lies that has no file of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) pack: FileId,
    pub(crate) offset: u64,
}

pub(crate) struct Pack {
    pub(crate) id: FileId,
    files: Arc<TableFiles>,
    pub(super) bytes: AtomicU64,
    retired: AtomicBool,
}

impl Pack {
    /// Takes hold of a pack that exists.
    pub(in crate::table) fn hold(files: &Arc<TableFiles>, id: FileId) -> Result<Arc<Self>> {
        let known = files.packs.lock().get(&id).and_then(Weak::upgrade);
        match known {
            Some(pack) => Ok(pack),
            None => Ok(Self::register(files, id, files.dir.open(Name::Pack(id))?.size()?, false)),
        }
    }

    pub(super) fn register(
        files: &Arc<TableFiles>,
        id: FileId,
        bytes: u64,
        retired: bool,
    ) -> Arc<Self> {
        let (bytes, retired) = (bytes.into(), retired.into());
        let pack = Arc::new(Self { id, files: Arc::clone(files), bytes, retired });
        files.packs.lock().insert(id, Arc::downgrade(&pack));
        pack
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Says whether the file is to be deleted when this is dropped.
    pub(in crate::table) fn set_retired(&self, retired: bool) {
        self.retired.store(retired, Relaxed);
    }
}

impl Drop for Pack {
    fn drop(&mut self) {
        self.files.packs.lock().remove(&self.id);
        if *self.retired.get_mut() {
            self.files.discard(Name::Pack(self.id));
        }
    }
}
