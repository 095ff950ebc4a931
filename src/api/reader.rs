//! The reading methods, which every handle gets by dereferencing to a [`Reader`].

use std::fmt;

use super::iter::{Cursor, Iter};
use crate::base::bytes::Bytes;
use crate::base::error::Result;
use crate::base::span::{KeyRange, Span};
use crate::engine::View;
use crate::tree::{MemoryOnly, Step};

/// Reads one keyspace. Keys are ordered byte by byte, as slices are.
///
/// [`Db`](crate::Db), [`Keyspace`](crate::Keyspace), [`Snapshot`](crate::Snapshot) and
/// [`Transaction`](crate::Transaction) all dereference to this, so a function that takes a
/// `&Reader` reads from any of them.
#[derive(Clone)]
pub struct Reader {
    pub(crate) view: View,
}

/// The answer of a point read, and how it came about.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// What [`Reader::get`] returns.
    pub value: Option<Bytes>,
    /// What it did, in order.
    pub steps: Vec<Step>,
}

impl Reader {
    /// The value of `key`, if it has one.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Option<Bytes>> {
        match self.get_bytes(key.as_ref()) {
            // Copying the whole result would wait for the one byte of it that has just been stored.
            Ok(None) => Ok(None),
            found => found,
        }
    }

    /// Not generic, so that the read path is compiled once, here, and not in each caller's crate.
    fn get_bytes(&self, key: &[u8]) -> Result<Option<Bytes>> {
        self.view.get(key, &mut ())
    }

    /// Like [`get`](Self::get), but fails with [`ErrorKind::WouldBlock`](crate::ErrorKind::WouldBlock)
    /// where that would go to a file. So async code needs another thread only for those keys.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let db = siftdb::Db::open(&dir)?;
    /// db.bulk_load([("owl", "hoot")])?;
    /// assert_eq!(db.get_from_memory("owl").unwrap_err().kind(), siftdb::ErrorKind::WouldBlock);
    /// db.get("owl")?; // brings its block into the cache
    /// assert_eq!(db.get_from_memory("owl")?.unwrap(), "hoot");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "async", alias = "try_get")]
    pub fn get_from_memory(&self, key: impl AsRef<[u8]>) -> Result<Option<Bytes>> {
        self.view.get(key.as_ref(), &mut MemoryOnly)
    }

    /// The values of `keys`, in their order and as of one moment. It is quicker than a `get` for
    /// each, and reads no block twice.
    #[doc(alias = "multi_get")]
    pub fn get_many<K: AsRef<[u8]>>(&self, keys: &[K]) -> Result<Vec<Option<Bytes>>> {
        self.view.get_many(keys)
    }

    /// Whether `key` has a value. It reads no value file.
    pub fn contains_key(&self, key: impl AsRef<[u8]>) -> Result<bool> {
        Ok(self.view.deadline(key.as_ref())?.is_some())
    }

    /// Does a real [`get`](Self::get), and also returns each step that it took. Unlike `get`, it
    /// does not remember a false positive, so it can show the same one again.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let db = siftdb::Db::open(&dir)?;
    /// use siftdb::Step;
    ///
    /// db.bulk_load([("ant", "1"), ("owl", "2")])?;
    /// let steps = db.explain("cat")?.steps;
    /// assert!(matches!(steps.last(), Some(Step::Filter { probe, .. }) if !probe.passed()));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&self, key: impl AsRef<[u8]>) -> Result<Explanation> {
        let mut steps = Vec::new();
        Ok(Explanation { value: self.view.get(key.as_ref(), &mut steps)?, steps })
    }

    /// All pairs.
    pub fn iter(&self) -> Iter {
        self.range(..)
    }

    /// The pairs whose keys lie in `range`. If the [policy](crate::FilterPolicy) has prefixes or
    /// windows, it skips the tables that they rule out.
    pub fn range(&self, range: impl KeyRange) -> Iter {
        Iter::new(&self.view, &range.into())
    }

    /// The pairs whose keys start with `prefix`. With a prefix filter, it skips tables that have none.
    pub fn prefix(&self, prefix: impl AsRef<[u8]>) -> Iter {
        Iter::new(&self.view, &Span::prefix(prefix.as_ref()))
    }

    /// A cursor before the first pair.
    pub fn cursor(&self) -> Cursor {
        Cursor::new(&self.view)
    }

    /// The pair with the lowest key.
    pub fn first(&self) -> Result<Option<(Bytes, Bytes)>> {
        self.iter().next().transpose()
    }

    /// The pair with the highest key.
    pub fn last(&self) -> Result<Option<(Bytes, Bytes)>> {
        self.iter().next_back().transpose()
    }

    /// Whether this keyspace has no pair. On a [`Db`](crate::Db) that is the default keyspace alone.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(!self.cursor().skip_one()?)
    }

    /// The exact number of pairs. It scans all keys, but reads no value file.
    pub fn count(&self) -> Result<u64> {
        let (mut cursor, mut count) = (self.cursor(), 0);
        while cursor.skip_one()? {
            count += 1;
        }
        Ok(count)
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("store", &self.view.store.files.dir.path())
            .finish_non_exhaustive()
    }
}
