//! What the steps of one repair share.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::entry::KeyspaceId;
use crate::base::error::Result;
use crate::base::frame::Compression;
use crate::engine::Options;
use crate::fs::FileId;
use crate::inspect::source::{Source, is_damage};
use crate::inspect::values::Values;
use crate::manifest::Manifest;
use crate::table::{Format, Origin, Packer, Properties, TableFiles, TableWriter, read_properties};

pub(super) struct Work<'a> {
    pub(super) source: &'a mut Source,
    pub(super) options: &'a Options,
    /// The old store's id, if anything still tells it.
    pub(super) store: Option<u64>,
    pub(super) input: Arc<TableFiles>,
    pub(super) values: Values,
    pub(super) output: &'a Arc<TableFiles>,
    /// The properties that are easy to read, by the number in the name of their file.
    pub(super) properties: BTreeMap<FileId, Properties>,
}

impl<'a> Work<'a> {
    pub(super) fn new(
        source: &'a mut Source,
        output: &'a Arc<TableFiles>,
        options: &'a Options,
        manifest: Option<&Manifest>,
    ) -> Result<Self> {
        let mut properties = BTreeMap::new();
        let mut votes = BTreeMap::<u64, u64>::new();
        for id in source.tables() {
            let file = source.locate(id).open(&source.dir);
            match file.and_then(|file| read_properties(&file, file.size()?)) {
                Ok((found, _)) => {
                    *votes.entry(found.store).or_default() += 1;
                    properties.insert(id, found);
                }
                // It is noted when the table's turn comes.
                Err(error) if is_damage(&error) => {}
                Err(error) => return Err(error),
            }
        }
        let most_common = votes.into_iter().max_by_key(|&(_, votes)| votes).map(|(store, _)| store);
        let store = manifest.map(|manifest| manifest.store).or(most_common);
        let input = source.files(store.unwrap_or_default());
        let values = Values::new(&input, store);
        // Until the merge, tables in the new store refer to value files of the old one.
        output.values.hold_unchecked();
        Ok(Self { source, options, store, input, values, output, properties })
    }

    /// A table that lasts only until the merge, and so needs neither a filter nor a true origin.
    pub(super) fn scratch_table(&self) -> TableWriter {
        let (keyspace, never) = (KeyspaceId::DEFAULT, FileId(0));
        let format = Format {
            table_bytes: self.options.sizes.table_bytes,
            work_bytes: self.options.sizes.work_bytes,
            compression: Compression::Lz4,
            filter: None,
            windows: None,
            origin: Origin { keyspace, oldest: never, newest: never, loaded: false },
        };
        TableWriter::new(self.output, format, Packer::default())
    }

    pub(super) fn is_ours(&self, store: u64) -> bool {
        self.store.is_none_or(|ours| ours == store)
    }
}
