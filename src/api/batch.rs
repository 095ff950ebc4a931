//! Writes that take effect together or not at all: one batch is one record in the log.

use std::fmt;

use super::keyspace::Keyspace;
use crate::base::entry::KeyspaceId;
use crate::base::span::KeyRange;
use crate::engine::Writes;

/// Writes for [`Db::write`](crate::Db::write), which applies them in order, all or none.
///
/// A batch holds up to 1 GiB. If it passes that, or a key or value its limit, `write` refuses it.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let db = siftdb::Db::open(&dir)?;
/// let by_colour = db.keyspace("by colour")?;
/// let mut batch = siftdb::Batch::new();
/// batch.put("plum", "purple");
/// batch.keyspace(&by_colour).put("purple/plum", "");
/// db.write(batch)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use = "a batch does nothing until it is written"]
#[doc(alias = "WriteBatch")]
pub struct Batch {
    pub(super) writes: Writes,
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the value of `key` in the default keyspace.
    pub fn put(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.writes.point(KeyspaceId::DEFAULT, key.as_ref(), Some(value.as_ref()));
    }

    /// Removes `key` from the default keyspace.
    pub fn delete(&mut self, key: impl AsRef<[u8]>) {
        self.writes.point(KeyspaceId::DEFAULT, key.as_ref(), None);
    }

    /// Removes all keys in `range` from the default keyspace.
    pub fn delete_range(&mut self, range: impl KeyRange) {
        self.writes.delete_range(KeyspaceId::DEFAULT, &range.into());
    }

    /// Adds writes to another keyspace.
    pub fn keyspace(&mut self, keyspace: &Keyspace) -> BatchKeyspace<'_> {
        let (token, id) = keyspace.identity();
        self.writes.note_handle(token, id);
        BatchKeyspace { batch: self, id }
    }

    /// How many writes it holds.
    pub fn len(&self) -> usize {
        self.writes.count
    }

    /// Whether it holds no write.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its size: the keys and values, and a few bytes for each write.
    pub fn bytes(&self) -> usize {
        self.writes.encoded.len()
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("len", &self.len()).field("bytes", &self.bytes()).finish()
    }
}

/// Adds writes for one keyspace to a [`Batch`].
#[derive(Debug)]
pub struct BatchKeyspace<'a> {
    pub(super) batch: &'a mut Batch,
    pub(super) id: KeyspaceId,
}

impl BatchKeyspace<'_> {
    /// Sets the value of `key`.
    pub fn put(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.batch.writes.point(self.id, key.as_ref(), Some(value.as_ref()));
    }

    /// Removes `key`.
    pub fn delete(&mut self, key: impl AsRef<[u8]>) {
        self.batch.writes.point(self.id, key.as_ref(), None);
    }

    /// Removes all keys in `range`.
    pub fn delete_range(&mut self, range: impl KeyRange) {
        self.batch.writes.delete_range(self.id, &range.into());
    }
}
