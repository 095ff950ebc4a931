//! Counters: a read and a plain put within one turn of the writers.
//!
//! There are no merge operands to pile up, so a counter reads as quickly as any value.

use super::keyspace::Keyspace;
use crate::base::error::{Error, Result};
use crate::engine::Writes;
use crate::tree::MemoryOnly;

impl Keyspace {
    /// Adds `by` to the number at `key`, atomically, and returns the sum. An absent key counts as 0.
    ///
    /// The number is stored as decimal text. The key keeps its deadline, and a new key gets the
    /// keyspace's [`ttl`](Self::ttl). A value that is no such number, or a sum outside `i64`, is an
    /// error that changes nothing.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let db = siftdb::Db::open(&dir)?;
    /// db.increment("visits", 3)?;
    /// assert_eq!(db.increment("visits", -1)?, 2);
    /// assert_eq!(db.get("visits")?.unwrap(), "2");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "merge", alias = "counter")]
    pub fn increment(&self, key: impl AsRef<[u8]>, by: i64) -> Result<i64> {
        self.increment_bytes(key.as_ref(), by)
    }

    fn increment_bytes(&self, key: &[u8], by: i64) -> Result<i64> {
        let (store, id) = (&self.view.store, self.view.keyspace);
        let mut turn = store.writing.lock();
        let old = match self.view.get_with_deadline(key, &mut MemoryOnly) {
            // No writer should wait for the disk, so a read outside the turn warms the caches.
            Err(Error::WouldBlock) => {
                drop(turn);
                self.view.deadline(key)?;
                turn = store.writing.lock();
                self.view.get_with_deadline(key, &mut ())
            }
            in_memory => in_memory,
        }?;

        let number = old.as_ref().map_or(Ok(0), |(text, _)| parse(key, text))?;
        let sum = number.checked_add(by).ok_or_else(|| {
            Error::invalid(format!("adding {by} to {number} overflows the counter {}", shown(key)))
        })?;
        let (mut writes, text) = (Writes::default(), sum.to_string());
        match old {
            Some((_, deadline)) => writes.put_until(id, key, text.as_bytes(), deadline),
            None => writes.point(id, key, Some(text.as_bytes())),
        }
        let seq = writes.commit(store, |state| state.keyspace(id).map(drop))?;
        drop(turn);
        store.settle(seq).map(|()| sum)
    }
}

fn parse(key: &[u8], text: &[u8]) -> Result<i64> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
        let (key, text) = (shown(key), shown(text));
        Error::invalid(format!(
            "{key} is no counter: its value {text} is not a 64-bit decimal number"
        ))
    })
}

fn shown(bytes: &[u8]) -> String {
    let (start, rest) = bytes.split_at(bytes.len().min(40));
    format!("\"{}{}\"", start.escape_ascii(), if rest.is_empty() { "" } else { "…" })
}
