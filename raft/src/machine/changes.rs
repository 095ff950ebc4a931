//! What the user's function reads and writes through.
//!
//! A transaction costs more than a put does, and guards against other writers, of which the state
//! has none. So plain puts and deletes wait in a list, and a `get` of any other key goes to the store.
//! A transaction is begun only when a command asks for more. Otherwise the list becomes a batch.
//!
//! Invariant: once there is a transaction, the list is empty.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::ops::Deref;
use std::time::SystemTime;

use siftdb::{Batch, Bytes, Db, Keyspace, Transaction, TransactionKeyspace};

use super::generation::{Generation, POSITION};
use crate::error::ApplyError;

/// The state as one command sees it: with the writes of all earlier commands, and its own.
///
/// It reads and writes the default keyspace as a [`TransactionKeyspace`]. Its writes commit
/// together with the command's position in the log.
#[derive(Debug)]
pub struct Changes<'a> {
    db: &'a Db,
    waiting: RefCell<Waiting>,
    transaction: OnceCell<Transaction>,
    now: SystemTime,
    pub(super) later: Option<SystemTime>,
}

#[derive(Debug, Default)]
struct Waiting {
    /// `None` deletes.
    writes: Vec<(Bytes, Option<Bytes>)>,
    bytes: usize,
    /// The keys of the first `indexed` writes. Only a read brings it up to date.
    keys: HashSet<Bytes>,
    indexed: usize,
}

impl Waiting {
    fn has(&mut self, key: &[u8]) -> bool {
        let new = &self.writes[std::mem::replace(&mut self.indexed, self.writes.len())..];
        self.keys.extend(new.iter().map(|(key, _)| key.clone()));
        self.keys.contains(key)
    }
}

impl<'a> Changes<'a> {
    pub(super) fn new(state: &'a Generation) -> Self {
        let (waiting, transaction) = Default::default();
        Self { db: &state.db, waiting, transaction, now: state.clock.now(), later: None }
    }

    /// The value of `key`, if it has one.
    pub fn get(&self, key: impl AsRef<[u8]>) -> siftdb::Result<Option<Bytes>> {
        let key = key.as_ref();
        let needs_transaction =
            self.transaction.get().is_some() || self.waiting.borrow_mut().has(key);
        if needs_transaction { self.transaction().get(key) } else { self.db.get(key) }
    }

    /// Sets the value of `key`.
    pub fn put(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.write(key.as_ref(), Some(value.as_ref()));
    }

    /// Removes `key`.
    pub fn delete(&self, key: impl AsRef<[u8]>) {
        self.write(key.as_ref(), None);
    }

    /// Reads and writes another keyspace, which is created if need be. The name `siftdb-raft` is taken.
    pub fn keyspace(&self, name: &str) -> Result<TransactionKeyspace, ApplyError> {
        if name == POSITION {
            return Err(format!("the keyspace {POSITION:?} holds the applied position").into());
        }
        Ok(self.transaction().keyspace(&self.db.keyspace(name)?))
    }

    /// The cluster's time, by which keys expire and from which lifetimes count. It starts at 1970.
    pub fn now(&self) -> SystemTime {
        self.now
    }

    /// Moves the cluster's time forward to `time`, from the end of this command on. An earlier time
    /// changes nothing. Take it from the command, never from a clock.
    ///
    /// Each move costs a sync, so make about one a second and not one for each write.
    pub fn advance_time(&mut self, time: SystemTime) {
        if time > self.later.unwrap_or(self.now) {
            self.later = Some(time);
        }
    }

    fn write(&self, key: &[u8], value: Option<&[u8]>) {
        match (self.transaction.get(), value) {
            (Some(transaction), Some(value)) => transaction.put(key, value),
            (Some(transaction), None) => transaction.delete(key),
            (None, _) => {
                let waiting = &mut *self.waiting.borrow_mut();
                waiting.writes.push((key.into(), value.map(Bytes::from)));
                waiting.bytes += size_of::<[Bytes; 2]>() + key.len() + value.map_or(0, <[u8]>::len);
            }
        }
    }

    fn transaction(&self) -> &Transaction {
        let transaction = self.transaction.get_or_init(|| self.db.begin());
        for (key, value) in self.waiting.take().writes {
            self.write(&key, value.as_deref());
        }
        transaction
    }

    /// About the size of its writes so far.
    pub(super) fn bytes(&self) -> usize {
        self.transaction.get().map_or(self.waiting.borrow().bytes, Transaction::bytes)
    }

    /// Writes it all, together with the `marks` that go into `position`.
    pub(super) fn commit(
        self,
        position: &Keyspace,
        marks: impl Iterator<Item = (&'static str, Vec<u8>)>,
    ) -> siftdb::Result<()> {
        if let Some(transaction) = self.transaction.into_inner() {
            marks.for_each(|(key, value)| transaction.keyspace(position).put(key, value));
            return transaction.commit();
        }
        let mut batch = Batch::new();
        for (key, value) in self.waiting.into_inner().writes {
            match value {
                Some(value) => batch.put(key, value),
                None => batch.delete(key),
            }
        }
        marks.for_each(|(key, value)| batch.keyspace(position).put(key, value));
        self.db.write(batch)
    }
}

impl Deref for Changes<'_> {
    type Target = TransactionKeyspace;

    fn deref(&self) -> &TransactionKeyspace {
        self.transaction()
    }
}
