//! Finds the packs that are mostly dead, and moves their last tables out.
//!
//! A pack goes only with its last table. One small table of a keyspace that nobody writes to could
//! otherwise keep a whole pack for ever. Until that last one has moved, the work only takes space.
//! So the emptiest pack comes first, and none is begun that there is no room to finish.
//!
//! Invariant: once no such job is due, sound packs take at most four times what is live in them,
//! unless the disk is too full.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::job::{Job, Method};
use crate::fs::FileId;
use crate::table::Table;
use crate::tree::Tree;

/// With the bytes that are live in each.
pub(crate) struct SparsePacks(BTreeMap<FileId, u64>);

impl SparsePacks {
    /// `tables` are all that the store has. If it is short of space, any dead quarter counts.
    pub(crate) fn of<'a>(
        tables: impl Iterator<Item = &'a Arc<Table>>,
        room: u64,
        is_short: bool,
    ) -> Self {
        let mut packs = BTreeMap::<FileId, (u64, u64)>::new();
        for table in tables {
            if let Some((pack, _)) = &table.pack {
                packs.entry(pack.id).or_insert((0, pack.bytes())).0 += table.file_bytes;
            }
        }
        let live_quarters = if is_short { 3 } else { 1 };
        packs.retain(|_, (live, all)| 4 * *live < live_quarters * *all && *live <= room / 2);
        Self(packs.into_iter().map(|(id, (live, _))| (id, live)).collect())
    }

    /// For each tree that has tables in such packs, a job that rewrites one. Most urgent first.
    pub(crate) fn jobs<'a, T>(&self, trees: impl Iterator<Item = (T, &'a Tree)>) -> Vec<(T, Job)> {
        let job = |(owner, tree): (T, &Tree)| {
            let first = tree.tables().filter_map(|table| self.rank(table)).min()?;
            let is_first = |table: &Table, _: &_| self.rank(table) == Some(first);
            Some((first, owner, Job::for_table(&tree.runs, Method::Merge, is_first)?))
        };
        let mut jobs: Vec<_> = trees.filter_map(job).collect();
        jobs.sort_by_key(|&(rank, ..)| rank);
        jobs.into_iter().map(|(_, owner, job)| (owner, job)).collect()
    }

    fn rank(&self, table: &Table) -> Option<(u64, FileId)> {
        let (pack, _) = table.pack.as_ref().filter(|_| !table.has_damaged_data())?;
        Some((*self.0.get(&pack.id)?, pack.id))
    }
}
