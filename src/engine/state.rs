//! The whole store at one moment: its memtables, and each keyspace's tree.
//!
//! A *generation* is one memtable and its log. Writes go to the active one. When that is full it is
//! *frozen*, and waits for its flush while a new one takes over.
//!
//! Invariant: a state that has been shared never changes, except that its active memtable grows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use super::follow::position::Position;
use super::keyspace_state::{KeyspaceState, no_such_keyspace};
use crate::base::entry::KeyspaceId;
use crate::base::error::Result;
use crate::base::op::Ops;
use crate::fs::{FileId, Name};
use crate::manifest::{KeyspaceRecord, Loads, Manifest, RunRecord};
use crate::memtable::{Memtable, MemtableView};
use crate::table::{Table, TableFiles};
use crate::tree::{Edit, Run};
use crate::values::ValueFile;
use crate::wal::SeqNo;

/// The current state, borrowed for a short while.
pub(super) type Loaded = arc_swap::Guard<Arc<State>>;

#[derive(Clone)]
pub(crate) struct State {
    pub(super) active: Arc<Memtable>,
    /// Made by the generation's first write.
    pub(super) active_log: Option<FileId>,
    /// Newest first.
    pub(super) frozen: Vec<Generation>,
    pub(super) flushed: SeqNo,
    pub(crate) keyspaces: BTreeMap<KeyspaceId, KeyspaceState>,
    pub(super) names: Names,
    pub(super) next_keyspace: KeyspaceId,
    pub(super) loads: Loads,
    /// Set in a follower, whose memtables are all frozen, and grow only beyond what this shows.
    pub(super) position: Option<Arc<Position>>,
}

/// Finds a keyspace by its name. It is made on first use, and a copy of the state starts without.
#[derive(Default)]
pub(super) struct Names(OnceLock<HashMap<Arc<str>, KeyspaceId>>);

impl Clone for Names {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Clone)]
pub(crate) struct Generation {
    pub(crate) memtable: Arc<Memtable>,
    pub(crate) log: FileId,
    pub(crate) last: SeqNo,
}

impl State {
    /// That of `manifest` with these keyspaces, before any log is replayed.
    pub(super) fn new(
        manifest: &Manifest,
        keyspaces: BTreeMap<KeyspaceId, KeyspaceState>,
        memtable_bytes: usize,
    ) -> Self {
        Self {
            active: Memtable::new(memtable_bytes),
            active_log: None,
            frozen: Vec::new(),
            flushed: manifest.flushed,
            keyspaces,
            names: Names::default(),
            next_keyspace: manifest.next_keyspace,
            loads: manifest.loads.clone(),
            position: None,
        }
    }

    /// How much of each memtable a follower sees.
    #[inline]
    pub(super) fn followed(&self) -> Option<&[MemtableView]> {
        self.position.as_ref().map(|position| &*position.memtables)
    }

    /// Newest first.
    #[inline]
    pub(crate) fn memtables(&self) -> impl Iterator<Item = &Arc<Memtable>> {
        std::iter::once(&self.active)
            .chain(self.frozen.iter().map(|generation| &generation.memtable))
    }

    /// Whether the active generation can take this batch.
    #[inline]
    pub(super) fn has_room_for(&self, ops: Ops<'_>) -> bool {
        self.active_log.is_some() && self.active.has_room_for(ops.bytes().len())
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.keyspaces.values().flat_map(|keyspace| keyspace.tree.tables())
    }

    pub(crate) fn keyspace(&self, id: KeyspaceId) -> Result<&KeyspaceState> {
        self.keyspaces.get(&id).ok_or_else(|| no_such_keyspace(id))
    }

    pub(crate) fn named(&self, name: &str) -> Option<&KeyspaceState> {
        let all = || self.keyspaces.values().map(|own| (Arc::clone(&own.name), own.id)).collect();
        self.keyspaces.get(self.names.0.get_or_init(all).get(name)?)
    }

    /// Oldest first.
    fn logs(&self) -> impl Iterator<Item = FileId> {
        self.frozen.iter().rev().map(|generation| generation.log).chain(self.active_log)
    }

    /// The logs, tables and packs that it is made of.
    pub(super) fn file_names(&self) -> BTreeSet<Name> {
        let tables = self.tables().flat_map(|table| [Name::Table(table.id()), table.file_name()]);
        self.logs().map(Name::Log).chain(tables).collect()
    }

    /// About how much of the disk it takes.
    pub(super) fn data_bytes(&self) -> u64 {
        let in_logs =
            self.memtables().map(|memtable| memtable.data_bytes() + memtable.separated_bytes());
        in_logs.chain(self.tables().map(|table| table.disk_bytes())).sum()
    }

    /// The value files that its memtables refer to, and then those that its tables do. Some repeat.
    pub(crate) fn value_files(&self) -> impl Iterator<Item = Arc<ValueFile>> {
        let in_tables = self.tables().flat_map(|table| table.value_files.iter().cloned());
        self.memtables().flat_map(|memtable| memtable.value_files()).chain(in_tables)
    }

    pub(super) fn has_deadlines(&self) -> bool {
        self.memtables().any(|memtable| memtable.has_deadlines())
            || self.tables().any(|table| table.properties.deadlines.values > 0)
    }

    /// A put of a value shorter than this is logged as it is, whatever its keyspace.
    pub(super) fn plain_below(&self) -> usize {
        let settings = self.keyspaces.values().map(|keyspace| &keyspace.settings);
        settings
            .map(|settings| if settings.ttl.is_some() { 0 } else { settings.separate_from })
            .min()
            .unwrap_or(0)
    }

    /// How far compaction is behind, in the keyspace where that is worst.
    pub(crate) fn backlog(&self) -> usize {
        self.keyspaces.values().map(KeyspaceState::backlog).max().unwrap_or(0)
    }

    /// Applies an edit, unless its keyspace was dropped while the tables were written.
    pub(super) fn edit(&mut self, id: KeyspaceId, edit: Edit) {
        if let Some(keyspace) = self.keyspaces.get_mut(&id) {
            keyspace.edit(edit);
        }
    }

    pub(crate) fn manifest(&self, files: &TableFiles) -> Manifest {
        let run = |run: &Arc<Run>| RunRecord {
            level: run.level,
            tables: run.tables.iter().map(|table| table.record()).collect(),
        };
        let keyspace = |keyspace: &KeyspaceState| KeyspaceRecord {
            id: keyspace.id,
            name: keyspace.name.to_string(),
            settings: keyspace.settings,
            runs: keyspace.tree.runs.iter().map(run).collect(),
        };
        Manifest {
            time: files.clock.now(),
            loads: self.loads.clone(),
            store: files.store_id,
            next_file: files.next_file_id(),
            next_keyspace: self.next_keyspace,
            flushed: self.flushed,
            logs: self.logs().collect(),
            keyspaces: self.keyspaces.values().map(keyspace).collect(),
        }
    }
}
