//! Finds the tables that lie in packs, and checks the packs' directories.
//!
//! The manifest knows which of them are live. Without it there are only the directories, which list
//! the replaced ones too.

use std::collections::BTreeMap;

use super::source::Source;
use crate::base::codec::Flaw;
use crate::base::error::Result;
use crate::base::frame::Stamp;
use crate::fs::{FileId, Name};
use crate::manifest::Manifest;
use crate::table::{Place, TableRecord, decode_directory};

impl Source {
    pub(super) fn find_listed_in_packs(&mut self, manifest: &Manifest) -> Result<()> {
        let mut packs = BTreeMap::<FileId, Vec<TableRecord>>::new();
        for (table, place) in manifest.tables().filter_map(|&table| Some((table, table.place?))) {
            self.packed.insert(table.id, table);
            packs.entry(place.pack).or_default().push(TableRecord { stamp: Stamp::NONE, ..table });
        }
        for (pack, listed) in packs {
            let Some(found) = self.directory(pack)? else { continue };
            if !listed.iter().all(|table| found.get(&table.id) == Some(table)) {
                let flaw = Flaw::Damaged("the pack's directory does not agree with the manifest");
                self.note_flaw(Name::Pack(pack), 0, flaw)?;
            }
        }
        Ok(())
    }

    /// Returns the packs whose tables cannot be told apart.
    pub(super) fn find_all_in_packs(&mut self) -> Result<Vec<Name>> {
        let mut unreadable = Vec::new();
        for name in self.names.clone() {
            let Name::Pack(pack) = name else { continue };
            match self.directory(pack)? {
                Some(tables) => self.packed.extend(tables),
                None => unreadable.push(name),
            }
        }
        // The numbers in a pack that a crash left unpublished are given out again, so the later
        // pack has won above, and a file of its own wins too.
        self.packed.retain(|&id, _| self.names.binary_search(&Name::Table(id)).is_err());
        Ok(unreadable)
    }

    fn directory(&mut self, pack: FileId) -> Result<Option<BTreeMap<FileId, TableRecord>>> {
        let Some(bytes) = self.read(Name::Pack(pack))? else {
            self.missing_packs.insert(Name::Pack(pack));
            return Ok(None);
        };
        let (path, end) = (self.dir.path_of(Name::Pack(pack)), bytes.len() as u64);
        let tables = self.note(decode_directory(&bytes).map_err(|flaw| flaw.at(&path, end)))?;
        Ok(tables.map(|tables| {
            BTreeMap::from_iter(tables.into_iter().map(|(id, at)| {
                let (bytes, place) = (at.end - at.start, Some(Place { pack, offset: at.start }));
                (id, TableRecord { id, bytes, stamp: Stamp::NONE, place })
            }))
        }))
    }
}
