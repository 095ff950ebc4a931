//! The front door: [`Db`], and the methods that concern the whole store.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use super::batch::Batch;
use super::keyspace::{Keyspace, OPTIMISTIC_TRIES};
use super::reader::Reader;
use super::snapshot::Snapshot;
use super::stats::Stats;
use super::transaction::Transaction;
use crate::base::entry::KeyspaceId;
use crate::base::error::{Error, Result};
use crate::engine::open::open;
use crate::engine::{KeyspaceOptions, OpenStore, Options, Synced, View};
use crate::manifest::DEFAULT_KEYSPACE;

/// An open store. Clones share it, and any thread may use one.
///
/// It is also its default [`Keyspace`], which is where `put`, `get` and `range` come from. The
/// store closes when its last handle, snapshot or iterator is dropped.
///
/// So [`is_empty`](Reader::is_empty), [`count`](Reader::count) and
/// [`disk_bytes`](Keyspace::disk_bytes) on a `Db` mean the default keyspace alone. For the whole
/// store, see [`stats`](Self::stats) and [`keyspace_names`](Self::keyspace_names).
#[derive(Debug, Clone)]
pub struct Db(Keyspace);

impl Options {
    /// Opens the store in the directory `path`, and recovers it if it was not closed.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Db> {
        let view = View::live(open(self, path.as_ref())?, KeyspaceId::DEFAULT);
        Ok(Db(Keyspace::new(DEFAULT_KEYSPACE, view)))
    }
}

impl Db {
    /// Opens the store in the directory `path` with the default [`Options`], or creates it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().open(path)
    }

    fn store(&self) -> &Arc<OpenStore> {
        &self.view.store
    }

    /// Applies a batch, all or none.
    pub fn write(&self, batch: Batch) -> Result<()> {
        self.store().settle(batch.writes.commit(self.store(), |_| Ok(()))?)
    }

    /// Pins all keyspaces as they are now.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(Reader { view: self.view.pin() })
    }

    /// Brings a [follower](Options::follow) up to date, and says whether the store had changed.
    ///
    /// It then has every write that was acknowledged before this call. All its handles move at
    /// once, but snapshots and iterators stay. Any other open is always up to date.
    #[doc(alias = "catch up")]
    pub fn refresh(&self) -> Result<bool> {
        self.store().refresh()
    }

    /// Runs `body` and commits its writes, as if nothing else ran meanwhile. An error discards them.
    ///
    /// After a conflict `body` runs again, so it should have no other effects. The fourth run holds
    /// other writers off and so cannot conflict. For that reason, never wait in `body` for another
    /// thread's write.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let db = siftdb::Db::open(&dir)?;
    /// let done = db.keyspace("done")?;
    /// db.put("job 1", "wash up")?;
    /// db.transaction(|tx| {
    ///     if let Some((job, text)) = tx.first()? {
    ///         tx.delete(&job);
    ///         tx.keyspace(&done).put(job, text);
    ///     }
    ///     Ok::<_, siftdb::Error>(())
    /// })?;
    /// assert_eq!((db.count()?, done.count()?), (0, 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn transaction<T, E: From<Error>>(
        &self,
        mut body: impl FnMut(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        for tries in 0..=OPTIMISTIC_TRIES {
            let _alone = (tries == OPTIMISTIC_TRIES).then(|| self.store().writing.lock());
            let transaction = self.begin();
            let value = body(&transaction)?;
            match transaction.commit() {
                Err(Error::Conflict) => {}
                result => return Ok(result.map(|()| value)?),
            }
        }
        // Only a `body` that writes past its own transaction gets here.
        Err(Error::Conflict.into())
    }

    /// Starts a transaction for the caller to commit, and to retry after a conflict.
    pub fn begin(&self) -> Transaction {
        Transaction::begin(&self.view)
    }

    /// Opens a keyspace, or creates it with the default one's settings, except for its
    /// [`ttl`](Keyspace::ttl). A name takes 1 to 255 bytes, and a store up to 65,535 keyspaces.
    #[doc(alias = "column family", alias = "partition")]
    pub fn keyspace(&self, name: &str) -> Result<Keyspace> {
        self.keyspace_with(name, KeyspaceOptions::new())
    }

    /// Opens or creates a keyspace, and stores `options` as its settings for new writes and tables.
    pub fn keyspace_with(&self, name: &str, options: KeyspaceOptions) -> Result<Keyspace> {
        let id = self.store().open_keyspace(name, &options)?;
        Ok(Keyspace::new(name, View::live(Arc::clone(self.store()), id)))
    }

    /// The keyspace of this name, if there is one. It never creates one.
    pub fn find_keyspace(&self, name: &str) -> Result<Option<Keyspace>> {
        self.store().health.check_open()?;
        let id = self.store().state.load().named(name).map(|keyspace| keyspace.id);
        Ok(id.map(|id| Keyspace::new(name, View::live(Arc::clone(self.store()), id))))
    }

    /// The names of all keyspaces, sorted. The default one is called `default`.
    pub fn keyspace_names(&self) -> Vec<String> {
        let state = self.store().state.load();
        let mut names: Vec<_> =
            state.keyspaces.values().map(|keyspace| keyspace.name.to_string()).collect();
        names.sort();
        names
    }

    /// Removes a keyspace and its data for good, and says whether it existed. Its handles give
    /// errors from then on, but earlier snapshots still read it. Its small tables that share a file
    /// with those of other keyspaces stay on the disk until that goes, as it does in a
    /// [`compact`](Self::compact).
    pub fn drop_keyspace(&self, name: &str) -> Result<bool> {
        self.store().drop_keyspace(name)
    }

    /// Makes all earlier writes survive a power cut.
    #[doc(alias = "fsync", alias = "WAL")]
    pub fn sync(&self) -> Result<()> {
        self.store().sync_now()
    }

    /// A future that is ready once all writes from before this call survive a power cut.
    ///
    /// It works on any runtime. The store's own thread does the sync, one for all who wait. With
    /// [`Options::manual_maintenance`] there is no such thread, so the first poll does it and blocks.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let db = siftdb::Db::open(&dir)?;
    /// # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
    /// db.put("order 17", "paid")?;
    /// db.synced().await
    /// # })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "async")]
    pub fn synced(&self) -> impl Future<Output = Result<()>> + Send + Unpin + use<> {
        Synced::new(Arc::clone(self.store()))
    }

    /// Writes the memtable to tables, which also makes all earlier writes durable.
    pub fn flush(&self) -> Result<()> {
        self.store().flush()
    }

    /// Flushes, and then rewrites each keyspace as one run under its current settings. It goes in
    /// slices, so it needs little free space, and writes go on meanwhile. Value files that are over 3%
    /// dead are rewritten too.
    pub fn compact(&self) -> Result<()> {
        self.store().compact_everything()
    }

    /// Does one flush or compaction that is due, and says whether there was one. It is for
    /// [`Options::manual_maintenance`]: otherwise the store's own threads do that work.
    pub fn step(&self) -> Result<bool> {
        self.store().step()
    }

    /// Does the flushes and compactions that are due, and returns when none is due or running.
    pub fn wait_idle(&self) -> Result<()> {
        if self.store().options.read_only {
            return self.store().health.check_open();
        }
        self.store().wait_idle()
    }

    /// Makes a synced copy of the store as it is now in `path`, a new or empty directory. Writes
    /// go on meanwhile. The copy appears whole or not at all, and opens like any store.
    ///
    /// Within one file system the tables and value files are hard links. That is quick and takes no
    /// space, but is no protection against a failing disk: for that, choose a `path` on another, or
    /// make a [backup](crate::backup).
    #[doc(alias = "backup")]
    pub fn checkpoint(&self, path: impl AsRef<Path>) -> Result<()> {
        self.store().checkpoint(path.as_ref())
    }

    /// Sizes and counters for the whole store.
    pub fn stats(&self) -> Stats {
        Stats::of(self.store())
    }

    /// Flushes and closes the store for all its handles, snapshots and iterators, and unlocks it.
    /// The last drop does the same, but cannot report an error.
    ///
    /// If the disk is too full to flush, the error says so, and the synced logs keep the writes.
    pub fn close(&self) -> Result<()> {
        self.store().close()
    }
}

impl Deref for Db {
    type Target = Keyspace;

    #[inline]
    fn deref(&self) -> &Keyspace {
        &self.0
    }
}
