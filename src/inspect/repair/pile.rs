//! What has been saved of one keyspace so far, and which of its keys are in doubt.
//!
//! Invariant: tables are added oldest first. One joins the top run only if it lies beyond all of
//! that run's tables, so it is above every earlier table that it overlaps.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::bytes::Bytes;
use crate::base::entry::KeyspaceId;
use crate::base::error::Result;
use crate::base::span::Span;
use crate::compaction::{Compactor, Job};
use crate::fs::FileId;
use crate::manifest::{KeyspaceRecord, RunRecord};
use crate::memtable::Memtable;
use crate::table::{Packer, Table, TableFiles};
use crate::tree::{Run, Settings, Sizes, Tree};

/// Keys that a repair cannot vouch for. Each may be right, be missing, have an older value, or be
/// back after a delete.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Doubt {
    /// The name of their keyspace in the new store.
    pub keyspace: String,
    /// The first of the keys.
    pub start: Bytes,
    /// The first key past them, or `None` if there is no end.
    pub end: Option<Bytes>,
    /// Why, with the names of the files concerned.
    pub cause: String,
}

pub(super) struct Pile {
    /// In the old store.
    pub(super) id: KeyspaceId,
    name: String,
    pub(super) settings: Settings,
    runs: Vec<Vec<Arc<Table>>>,
    doubts: BTreeMap<String, Vec<Span>>,
}

impl Pile {
    pub(super) fn new(id: KeyspaceId, name: String, settings: Settings) -> Self {
        Self { id, name, settings, runs: Vec::new(), doubts: BTreeMap::new() }
    }

    pub(super) fn add(&mut self, table: Arc<Table>) {
        let start = &table.span().start;
        match self.runs.last_mut() {
            Some(run) if run.last().is_some_and(|last| !last.span().end.is_above(start)) => {
                run.push(table);
            }
            _ => self.runs.push(vec![table]),
        }
    }

    /// Flushes this keyspace's part of a log onto the pile, and returns the span of what that wrote.
    pub(super) fn add_log(
        &mut self,
        memtable: &Arc<Memtable>,
        files: &Arc<TableFiles>,
        sizes: Sizes,
    ) -> Result<Option<Span>> {
        // Separating waits for the merge, so that all references in the pile are to the old store.
        let settings = Settings { separate_from: usize::MAX, ..self.settings };
        let (keyspace, tree) = (self.id, &self.tree());
        let compactor =
            Compactor { files, sizes, keyspace, settings, tree, packer: Packer::default() };
        let tables = compactor.flush(vec![memtable.view()], FileId(0))?.added;
        let span = Span::hull(tables.iter().map(|table| table.span()));
        tables.into_iter().for_each(|table| self.add(table));
        Ok(span)
    }

    pub(super) fn doubt(&mut self, span: Span, cause: impl Into<String>) {
        self.doubts.entry(cause.into()).or_default().push(span);
    }

    pub(super) fn doubts(&mut self) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for (cause, spans) in std::mem::take(&mut self.doubts) {
            doubts.extend(Span::union(spans).into_iter().map(|Span { start, end }| Doubt {
                keyspace: self.name.clone(),
                start,
                end: end.key().map(Bytes::new),
                cause: cause.clone(),
            }));
        }
        doubts.sort_by(|a, b| a.start.cmp(&b.start));
        doubts
    }

    pub(super) fn tree(&self) -> Tree {
        Tree::new(self.runs.iter().rev().map(|tables| Run::new(0, tables.clone())).collect())
    }

    /// Writes the pile as the one run of the keyspace `id`, and also says how many keys that has.
    pub(super) fn merge(
        self,
        files: &Arc<TableFiles>,
        sizes: Sizes,
        id: KeyspaceId,
    ) -> Result<(KeyspaceRecord, u64)> {
        let (tree, settings) = (self.tree(), self.settings);
        let compactor = Compactor {
            files,
            sizes,
            keyspace: id,
            settings,
            tree: &tree,
            packer: Packer::default(),
        };
        let edit = compactor
            .compact(Job::to_bottom(&tree.runs, &Span::all()))
            .next(u64::MAX, &|| Ok(()))?;
        edit.added.iter().for_each(|table| table.keep());
        let tables: Vec<_> = edit.added.iter().map(|table| table.record()).collect();
        let run = (!tables.is_empty()).then_some(RunRecord { level: edit.level, tables });
        let keys = edit.added.iter().map(|table| table.properties.tally.entries).sum();
        Ok((KeyspaceRecord { id, name: self.name, settings, runs: Vec::from_iter(run) }, keys))
    }
}
