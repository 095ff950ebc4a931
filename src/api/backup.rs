//! The one call of [`Backups`] that takes a [`Db`].

use super::db::Db;
use crate::backup::{Backup, Backups};
use crate::base::error::Result;

impl Backups {
    /// Backs up the store as it is now, unflushed writes included, and copies only what the target
    /// lacks. When it returns, the backup is durable, and what unfinished ones left is cleared.
    ///
    /// `db` may be a writer, read-only or a follower. Nothing is written to it, and its writers go
    /// on. The backup holds a snapshot meanwhile, and in memory one value and about 30 MiB.
    ///
    /// # Errors
    ///
    /// If the store is damaged, the error names its file. No failure harms an earlier backup.
    pub fn create(&self, db: &Db) -> Result<Backup> {
        self.create_from(&db.view.store)
    }
}
