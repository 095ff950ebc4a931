//! What a target already holds of a store.
//!
//! A table has a random stamp, and never changes. So if a listed backup has a table of the same
//! store, number, size and stamp, the table need not even be read, and neither need its value
//! files. Any other file is read, and its pieces are looked up by their hashes.
//!
//! Invariant: a piece counts as held only if the target has an object of its name and length.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::{Catalog, Fetched, fetch};
use super::list::{List, Piece};
use super::names::{Folder, Hash, Object};
use super::source::Source;
use super::targets::{Listing, Target};
use crate::base::error::Result;
use crate::base::frame::Stamp;
use crate::fs::Name;
use crate::table::TableRecord;

#[derive(Default)]
pub(super) struct Inventory {
    stored: Listing,
    /// The pieces of all listed backups.
    listed: BTreeMap<Hash, Piece>,
    in_latest: BTreeSet<Object>,
    /// Files that need no reading.
    pub(super) unchanged: BTreeMap<Name, Vec<Piece>>,
    /// How files were cut in the newest backup that has their names.
    pub(super) earlier: BTreeMap<Name, Vec<Piece>>,
}

impl Inventory {
    /// `None` if the catalog is out of date.
    pub(super) fn take(
        target: &dyn Target,
        catalog: &Catalog,
        source: &Source,
    ) -> Result<Option<Self>> {
        let mut inventory = Self { stored: target.list(Folder::Pieces)?, ..Self::default() };
        for id in catalog.ids().rev() {
            let list = match fetch(target, Object::List(id))? {
                Fetched::Sound(list) => list,
                Fetched::Damaged(_) => continue,
                Fetched::Gone => return Ok(None),
            };
            if id == catalog.latest {
                inventory.in_latest = list.pieces().map(|piece| piece.object()).collect();
            }
            for &piece in list.pieces() {
                inventory.listed.entry(piece.hash).or_insert(piece);
            }
            if list.manifest.store == source.manifest.store {
                inventory.compare(list, source);
            }
        }
        Ok(Some(inventory))
    }

    fn compare(&mut self, list: List, source: &Source) {
        for record in list.manifest.tables().filter(|record| record.stamp != Stamp::NONE) {
            let table = source.tables.get(&record.id);
            let table =
                table.filter(|table| TableRecord { place: None, ..table.record() } == *record);
            let Some(table) = table else { continue };
            let values = table.properties.value_files.keys().map(|&id| Name::Values(id));
            let wanted = values
                .chain([Name::Table(record.id)])
                .filter(|name| !self.unchanged.contains_key(name));
            let held = |name| {
                let pieces = list.files.get(&name)?;
                pieces.iter().all(|&piece| self.holds(piece)).then(|| (name, pieces.clone()))
            };
            // All or none, since a value file is checked only through the tables that are read.
            let all: Option<Vec<_>> = wanted.map(held).collect();
            self.unchanged.extend(all.into_iter().flatten());
        }
        for (name, pieces) in list.files {
            if source.sizes.contains_key(&name) && !self.unchanged.contains_key(&name) {
                self.earlier.entry(name).or_insert(pieces);
            }
        }
    }

    pub(super) fn holds(&self, piece: Piece) -> bool {
        self.stored.get(&piece.object()) == Some(&(piece.len as u64))
    }

    /// The name under which backup `id` is to have these bytes. If a listed backup has lost such a
    /// piece, it is that one's name, which mends that backup too.
    pub(super) fn name(&self, bytes: &[u8], id: u64) -> Piece {
        let hash = Hash::of(bytes);
        Piece { id: self.listed.get(&hash).map_or(id, |piece| piece.id), len: bytes.len(), hash }
    }

    pub(super) fn add(&mut self, piece: Piece) {
        self.stored.insert(piece.object(), piece.len as u64);
    }

    /// Whether a prune could remove some of its pieces before it is listed.
    pub(super) fn needs_claim(&self, list: &List) -> bool {
        list.pieces().any(|piece| piece.id != list.id && !self.in_latest.contains(&piece.object()))
    }
}
