//! Optimistic transactions: read a snapshot, gather writes, and commit if the reads still hold.
//!
//! If nothing that a transaction read was written meanwhile, it might as well have run entirely at
//! the moment of its commit. That makes transactions *serializable*. A scan counts as reading the
//! gaps between its keys too, so a key that appears there, a *phantom*, is a conflict as well.
//!
//! Expiry is no write. A transaction judges it as of its start, so it may renew a key that has
//! expired since, and that others have seen absent.

use std::cell::{Cell, LazyCell};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::keyspace::Keyspace;
use super::reader::Reader;
use crate::base::activity::Count;
use crate::base::entry::KeyspaceId;
use crate::base::error::{Error, Result};
use crate::base::span::KeyRange;
use crate::engine::txn::{TxnState, WriteCount};
use crate::engine::{View, Writes};

/// Reads and writes that take effect as if nothing else ran. See [`Db::transaction`](crate::Db::transaction).
///
/// It acts on the default keyspace as a [`TransactionKeyspace`]. Dropping it discards its writes.
#[derive(Debug)]
#[must_use = "a transaction writes nothing until it is committed"]
pub struct Transaction {
    default: TransactionKeyspace,
    /// Taken when it stops watching for conflicts.
    began: Option<WriteCount>,
}

impl Transaction {
    pub(super) fn begin(live: &View) -> Self {
        let began = Some(live.store.conflicts.begin());
        let (mut view, txn) = (live.pin(), Arc::new(TxnState::new()));
        view.txn = Some(Arc::clone(&txn));
        Self { default: TransactionKeyspace { reader: Reader { view }, txn }, began }
    }

    /// Reads and writes another keyspace within this transaction.
    pub fn keyspace(&self, keyspace: &Keyspace) -> TransactionKeyspace {
        let view = self.view.in_keyspace_of(&keyspace.view);
        TransactionKeyspace { reader: Reader { view }, txn: Arc::clone(&self.txn) }
    }

    /// The size of its writes so far, as [`Batch::bytes`](crate::Batch::bytes) counts. The limit is 1 GiB.
    pub fn bytes(&self) -> usize {
        self.txn.writes.lock().as_ref().map_or(0, |writes| writes.encoded.len())
    }

    /// Applies its writes, all or none.
    ///
    /// It fails with [`Error::Conflict`] if something that it read has since been written, or if
    /// too much has been written to tell: about 80,000 short keys. One that only read never conflicts.
    pub fn commit(mut self) -> Result<()> {
        let writes = self.take_writes().unwrap_or_default();
        let store = &self.default.view.store;
        if writes.ops()?.bytes().is_empty() {
            return store.health.check_open();
        }
        let (began, conflicts) = (Cell::from_mut(&mut self.began), &store.conflicts);
        // Once it cannot conflict, its own writes need not be listed for its sake.
        let stop_watching = || began.take().into_iter().for_each(|began| conflicts.end(began));
        let reads = LazyCell::new(|| self.default.txn.reads());
        let is_overtaken = || began.get().filter(|&began| conflicts.any_since(began));
        if !self.default.txn.has_read() {
            stop_watching();
        } else if is_overtaken().is_some() {
            // They are sorted before other writers have to wait for that.
            LazyCell::force(&reads);
        }
        let committed = writes.commit(store, |state| {
            if is_overtaken().is_some_and(|began| conflicts.touched(began, &reads)) {
                state.keyspace(writes.ops()?.keyspace())?.activity.add(Count::Conflicts, 1);
                return Err(Error::Conflict);
            }
            // Large values get an early check too, which other writes may still follow.
            if store.writing.is_owned_by_current_thread() {
                stop_watching();
            }
            Ok(())
        });
        store.settle(committed?)
    }

    fn take_writes(&self) -> Option<Writes> {
        // Beyond its own two, a handle that outlives it may still read them.
        if Arc::strong_count(&self.txn) > 2 {
            self.txn.overlay();
        }
        self.txn.writes.lock().take()
    }
}

impl Deref for Transaction {
    type Target = TransactionKeyspace;

    fn deref(&self) -> &TransactionKeyspace {
        &self.default
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.take_writes();
        self.began.inspect(|&began| self.view.store.conflicts.end(began));
    }
}

/// One keyspace within a [`Transaction`]. It reads as a [`Reader`], and sees its own writes.
///
/// A key or value over its limit fails the commit.
///
/// # Panics
///
/// A write panics if the transaction has been committed or dropped, since it could go nowhere.
pub struct TransactionKeyspace {
    reader: Reader,
    txn: Arc<TxnState>,
}

impl TransactionKeyspace {
    /// Sets the value of `key`.
    pub fn put(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        let (key, value) = (key.as_ref(), value.as_ref());
        // The deadline is fixed here, because the transaction can read it.
        match self.view.with_keyspace(|keyspace| keyspace.settings.ttl).flatten() {
            Some(ttl) => self.put_with_ttl(key, value, ttl),
            None => self.write(|writes, id| writes.point(id, key, Some(value))),
        }
    }

    /// Removes `key`.
    pub fn delete(&self, key: impl AsRef<[u8]>) {
        let key = key.as_ref();
        self.write(|writes, id| writes.point(id, key, None));
    }

    /// Removes all keys that lie in `range` at the commit.
    pub fn delete_range(&self, range: impl KeyRange) {
        let span = range.into();
        self.write(|writes, id| writes.delete_range(id, &span));
    }

    pub(super) fn write(&self, add: impl FnOnce(&mut Writes, KeyspaceId)) {
        let is_taken = self.txn.write(|writes| {
            writes.note_handle(self.view.store.token, self.view.keyspace);
            add(writes, self.view.keyspace);
        });
        // A second panic, from a destructor, would abort the process.
        assert!(is_taken || std::thread::panicking(), "a write to a transaction that has ended");
    }
}

impl Deref for TransactionKeyspace {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl fmt::Debug for TransactionKeyspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TransactionKeyspace").field(&self.reader).finish()
    }
}
