//! Makes new tables: from memtables (a flush), from tables (a compaction) or from a caller's pairs.
//!
//! A flush and a compaction are the same work. Both merge some layers, and write the newest entry
//! of each key. Neither changes the tree: the result is an [`Edit`] for the store to publish.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::job::Job;
use super::run_writer::RunWriter;
use super::slices::Slices;
use super::tagger::Tagger;
use crate::base::entry::KeyspaceId;
use crate::base::error::Result;
use crate::base::span::{Direction, Edge, Span};
use crate::fs::FileId;
use crate::memtable::MemtableView;
use crate::table::{Caching, Format, Origin, Packer, Table, TableFiles};
use crate::tree::{Edit, Layers, Merge, Run, Settings, Sizes, Tree};

/// Where, and to which settings, one keyspace's tables are made.
pub(crate) struct Compactor<'a> {
    pub(crate) files: &'a Arc<TableFiles>,
    pub(crate) sizes: Sizes,
    pub(crate) keyspace: KeyspaceId,
    pub(crate) settings: Settings,
    pub(crate) tree: &'a Tree,
    /// Takes the tables that are to share a file with those of other keyspaces.
    pub(crate) packer: Packer,
}

impl Compactor<'_> {
    pub(crate) fn sharing(self, packer: &Packer) -> Self {
        Self { packer: packer.clone(), ..self }
    }

    /// Writes memtables, the newest of which has the number `generation`, as the newest run.
    pub(crate) fn flush(&self, memtables: Vec<MemtableView>, generation: FileId) -> Result<Edit> {
        let keyspace = self.keyspace;
        let origin = Origin { keyspace, oldest: generation, newest: generation, loaded: false };
        let recipe = self.recipe(origin, &self.tree.runs);
        recipe
            .write(memtables, Tree::default(), &Span::all(), origin, &|| Ok(()))
            .map(Edit::newest_run)
    }

    /// Begins a compaction.
    pub(crate) fn compact(&self, job: Job) -> Slices {
        let origin = origin_of(job.inputs.tables(), self.files, self.keyspace);
        let recipe =
            Recipe { emptied: Arc::clone(&job.emptied), ..self.recipe(origin, &job.older) };
        Slices::new(job, recipe)
    }

    /// A writer for a bulk load.
    pub(crate) fn load(&self) -> (RunWriter, Tagger) {
        let now = self.files.new_file_id();
        let origin = Origin { keyspace: self.keyspace, oldest: now, newest: now, loaded: true };
        let writer = RunWriter::new(&self.recipe(origin, &self.tree.runs), origin, Vec::new());
        let mut tagger =
            Tagger::new(self.files, self.keyspace, self.settings, self.sizes.table_bytes);
        // A tombstone could be dropped, though writes that come during the load need hiding too.
        tagger.now = None;
        (writer, tagger)
    }

    fn format(&self, origin: Origin) -> Format {
        let Settings { filter: policy, compression, .. } = self.settings;
        let Sizes { table_bytes, work_bytes, .. } = self.sizes;
        let (filter, windows) = (policy.plan(), policy.windows);
        Format { table_bytes, work_bytes, compression, filter, windows, origin }
    }

    fn recipe(&self, origin: Origin, older: &[Arc<Run>]) -> Recipe {
        Recipe {
            files: Arc::clone(self.files),
            format: self.format(origin),
            packer: self.packer.clone(),
            memtable_bytes: self.sizes.memtable_bytes,
            older: older.to_vec(),
            settings: self.settings,
            emptied: Arc::default(),
        }
    }
}

/// How to write a run from a merge.
pub(super) struct Recipe {
    pub(super) files: Arc<TableFiles>,
    pub(super) format: Format,
    pub(super) packer: Packer,
    pub(super) memtable_bytes: usize,
    /// The runs that lie below it.
    pub(super) older: Vec<Arc<Run>>,
    settings: Settings,
    emptied: Arc<BTreeSet<FileId>>,
}

impl Recipe {
    pub(super) fn origin(&self) -> Origin {
        self.format.origin
    }

    /// Writes the newest entry of each key in `span`, from memtables on top of a tree.
    pub(super) fn write(
        &self,
        memtables: Vec<MemtableView>,
        tree: Tree,
        span: &Span,
        origin: Origin,
        go_on: &impl Fn() -> Result<()>,
    ) -> Result<Vec<Arc<Table>>> {
        let layers = Layers { keyspace: origin.keyspace, memtables, tree: Arc::new(tree) };
        let range_deletes =
            layers.range_deletes().iter().filter_map(|range| range.within(span)).collect();
        let mut writer = RunWriter::new(self, origin, range_deletes);
        let mut tagger =
            Tagger::new(&self.files, origin.keyspace, self.settings, self.format.table_bytes);
        tagger.emptied = Arc::clone(&self.emptied);

        let mut merge = Merge::new(Arc::new(layers), span.clone(), Caching::Bypass);
        merge.seek(&Edge::before(&span.start), Direction::Forward)?;
        while let Some(entry) = merge.entry() {
            go_on()?;
            if !merge.is_hidden() {
                writer.add(tagger.pass(entry)?)?;
            }
            merge.step()?;
        }
        tagger.finish()?;
        writer.finish()
    }
}

/// The generations that the data of these tables came from.
pub(super) fn origin_of<'a>(
    tables: impl IntoIterator<Item = &'a Arc<Table>>,
    files: &TableFiles,
    keyspace: KeyspaceId,
) -> Origin {
    let now = files.next_file_id();
    let (mut oldest, mut newest) = (now, FileId(0));
    for origin in tables.into_iter().map(|table| table.properties.origin) {
        oldest = oldest.min(origin.oldest);
        // When a bulk load ended is not recorded, but it has by now.
        newest = newest.max(if origin.loaded { now } else { origin.newest });
    }
    Origin { keyspace, oldest, newest, loaded: false }
}
