//! One keyspace at one moment: its name, its settings and its tree.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::activity::Activity;
use crate::base::codec::ensure;
use crate::base::entry::KeyspaceId;
use crate::base::error::{DROPPED_KEYSPACE, Error, Result};
use crate::compaction::{Compactor, rent};
use crate::fs::{FileId, Name};
use crate::manifest::KeyspaceRecord;
use crate::table::{Packer, Table, TableFiles, TableRecord};
use crate::tree::{Edit, Run, Settings, Sizes, Tree};

#[derive(Clone)]
pub(crate) struct KeyspaceState {
    pub(crate) id: KeyspaceId,
    pub(crate) name: Arc<str>,
    pub(crate) settings: Settings,
    pub(crate) tree: Arc<Tree>,
    pub(crate) activity: Arc<Activity>,
    /// While a full compaction runs: the level-0 tables that it has claimed, with all below them.
    pub(super) claimed: Option<Arc<BTreeSet<FileId>>>,
    /// The [`rent`] as of its latest flush.
    old_rent: u64,
}

impl KeyspaceState {
    pub(super) fn new(
        id: KeyspaceId,
        name: &str,
        settings: Settings,
        tree: Tree,
        files: &TableFiles,
    ) -> Self {
        let (name, tree, activity) = (name.into(), Arc::new(tree), files.activities.of(id));
        Self { id, name, settings, tree, activity, claimed: None, old_rent: 0 }
    }

    /// Opens its tables, or takes them from what a follower had `before`.
    pub(super) fn open(
        files: &Arc<TableFiles>,
        record: &KeyspaceRecord,
        before: Option<&Self>,
    ) -> Result<Self> {
        let known = before.iter().flat_map(|before| before.tree.tables());
        let known: BTreeMap<_, _> = known.map(|table| (table.id(), table)).collect();
        let open = |&record: &TableRecord| match known.get(&record.id) {
            Some(&table) if table.record() == record => Ok(Arc::clone(table)),
            _ => Table::open(files, record),
        };
        let mut runs = Vec::new();
        for run in &record.runs {
            let tables = run.tables.iter().map(open).collect::<Result<Vec<_>>>()?;
            check_run(files, record.id, &tables)?;
            runs.push(Run::new(run.level, tables));
        }
        Ok(Self::new(record.id, &record.name, record.settings, Tree::new(runs), files))
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        if edit.removed.is_empty() {
            self.forget_rent();
        }
        self.tree = Arc::new(self.tree.edited(edit));
    }

    /// What each run has cost its reads since the latest flush.
    pub(super) fn rent(&self) -> u64 {
        rent(&self.activity).saturating_sub(self.old_rent)
    }

    pub(super) fn forget_rent(&mut self) {
        self.old_rent = rent(&self.activity);
    }

    pub(super) fn claimed_runs(&self) -> &[Arc<Run>] {
        let Some(claimed) = &self.claimed else { return &[] };
        let is_newer = |run: &&Arc<Run>| run.level == 0 && !claimed.contains(&run.tables[0].id());
        &self.tree.runs[self.tree.runs.iter().take_while(is_newer).count()..]
    }

    /// How many level-0 runs wait for compaction. It can do nothing for those at or below a claim
    /// or a damaged table, so no writer should wait for them.
    pub(super) fn backlog(&self) -> usize {
        let unclaimed = &self.tree.runs[..self.tree.runs.len() - self.claimed_runs().len()];
        let is_sound = |run: &Run| !run.tables.iter().any(|table| table.has_damaged_data());
        unclaimed.iter().take_while(|run| run.level == 0 && is_sound(run)).count()
    }

    pub(super) fn compactor<'a>(
        &'a self,
        files: &'a Arc<TableFiles>,
        sizes: Sizes,
    ) -> Compactor<'a> {
        let (keyspace, settings, packer) = (self.id, self.settings, Packer::default());
        Compactor { files, sizes, keyspace, settings, tree: &self.tree, packer }
    }
}

#[cold]
pub(crate) fn no_such_keyspace(id: KeyspaceId) -> Error {
    Error::invalid(match id {
        KeyspaceId::FOREIGN => {
            "the keyspace belongs to another store, or to an earlier open of this one"
        }
        _ => DROPPED_KEYSPACE,
    })
}

/// Checks that tables which the manifest calls a run are sorted, disjoint and of that keyspace.
pub(crate) fn check_run(files: &TableFiles, id: KeyspaceId, tables: &[Arc<Table>]) -> Result<()> {
    let in_order = tables.is_sorted_by(|a, b| !a.span().end.is_above(&b.span().start));
    let belong = tables.iter().all(|table| table.properties.origin.keyspace == id);
    ensure(in_order && belong, "a run's tables do not fit together")
        .map_err(|flaw| flaw.at(&files.dir.path_of(Name::Manifest), 0))
}
