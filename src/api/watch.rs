//! The handle that receives a keyspace's changes.

use std::fmt;
use std::time::{Duration, Instant};

use super::keyspace::Keyspace;
use super::reader::Reader;
use super::snapshot::Snapshot;
use crate::base::error::Result;
use crate::engine::{Change, Receiver};

/// The changes under one prefix, in commit order, with none missed or repeated.
///
/// Writers never wait for a watch. One that is 32 MiB behind gives what it has, and from then on
/// [`ErrorKind::FellBehind`](crate::ErrorKind::FellBehind). A watch also ends, with an error, when
/// its keyspace is dropped or its store closes. It does not keep a writer's store open.
///
/// On a [follower](crate::Options::follow), asking for a change refreshes the follower, and so does
/// waiting for one, every 10 ms.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let db = siftdb::Db::open(&dir)?;
/// let mut watch = db.watch("jobs/");
/// db.put("users/17", "admin")?;
/// db.put("jobs/1", "wash up")?;
/// let siftdb::Change::Put { key, .. } = watch.recv()? else { panic!("not a put") };
/// assert_eq!(key, "jobs/1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
#[doc(alias = "subscriber", alias = "change feed", alias = "CDC")]
pub struct Watch(Receiver);

impl Keyspace {
    /// Reports every change from now on to the keys that start with `prefix`.
    #[doc(alias = "subscribe")]
    pub fn watch(&self, prefix: impl AsRef<[u8]>) -> Watch {
        Watch(Receiver::start(&self.view.store, self.view.keyspace, prefix.as_ref(), || ()).1)
    }

    /// A snapshot that reads this keyspace, and a watch that starts at its very moment. Each write
    /// is in one of the two, and never in both.
    pub fn snapshot_and_watch(&self, prefix: impl AsRef<[u8]>) -> (Snapshot, Watch) {
        let view = &self.view;
        let (view, receiver) =
            Receiver::start(&view.store, view.keyspace, prefix.as_ref(), || view.pin());
        (Snapshot(Reader { view }), Watch(receiver))
    }
}

impl Watch {
    /// Waits for the next change.
    pub fn recv(&mut self) -> Result<Change> {
        loop {
            if let Some(change) = self.recv_timeout(Duration::MAX)? {
                return Ok(change);
            }
        }
    }

    /// The next change, or `None` if there is none within `timeout`, which may be zero.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Option<Change>> {
        self.0.receive(Instant::now().checked_add(timeout))
    }

    /// Waits for the next change, on any runtime. Dropping the future loses none.
    ///
    /// A poll blocks on the disk if it finds a separated value, or has to refresh a follower.
    pub async fn recv_async(&mut self) -> Result<Change> {
        self.0.receive_async().await
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}
