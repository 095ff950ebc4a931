//! Finds the packs that are mostly dead, and moves their last tables out.
//!
//! A pack goes only with its last table. One small table of a keyspace that nobody writes to could
//! otherwise keep a whole pack for ever.
//!
//! Invariant: once no such job is due, packs take at most four times what is live in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::job::{Job, Method};
use crate::fs::FileId;
use crate::table::Table;
use crate::tree::Tree;

pub(crate) struct SparsePacks(BTreeSet<FileId>);

impl SparsePacks {
    /// `tables` are all that the store has. If it is short of space, any dead quarter counts.
    pub(crate) fn of<'a>(tables: impl Iterator<Item = &'a Arc<Table>>, is_short: bool) -> Self {
        let mut packs = BTreeMap::<FileId, (u64, u64)>::new();
        for table in tables {
            if let Some((pack, _)) = &table.pack {
                packs.entry(pack.id).or_insert((0, pack.bytes())).0 += table.file_bytes;
            }
        }
        let live_quarters = if is_short { 3 } else { 1 };
        packs.retain(|_, (live, all)| 4 * *live < live_quarters * *all);
        Self(packs.into_keys().collect())
    }

    /// Rewrites one table of `tree` that lies in such a pack.
    pub(crate) fn job(&self, tree: &Tree) -> Option<Job> {
        Job::for_table(&tree.runs, Method::Merge, |table, _| {
            table.pack.as_ref().is_some_and(|(pack, _)| self.0.contains(&pack.id))
        })
    }
}
