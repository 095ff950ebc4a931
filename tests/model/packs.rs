//! Tells from outside what has become of a store's packs.

use std::collections::BTreeMap;
use std::path::Path;

use siftdb::{Db, Shape, SimDisk};

use crate::driver::PATH;
use crate::layout::{places, shapes};

/// Each pack that is in use, with the bytes of its live tables and its size.
pub struct Packs(BTreeMap<String, (u64, u64)>);

impl Packs {
    pub fn of(db: &Db, disk: &SimDisk) -> Self {
        Self::in_shapes(&shapes(db).unwrap(), disk)
    }

    pub fn in_shapes(shapes: &[Shape], disk: &SimDisk) -> Self {
        // A thread may have removed it by now.
        let size = |file| disk.read(Path::new(PATH).join(file)).map_or(0, |all| all.len() as u64);
        let tables = shapes.iter().flat_map(|shape| &shape.runs).flat_map(|run| &run.tables);
        let mut packs = BTreeMap::new();
        for table in tables.filter(|table| table.file.ends_with(".pack")) {
            packs.entry(table.file.clone()).or_insert_with(|| (0, size(&table.file))).0 +=
                table.file_bytes;
        }
        Self(packs)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_more_than(&self, before: &Self) -> bool {
        self.0.keys().any(|pack| !before.0.contains_key(pack))
    }

    /// Those that are under a quarter live.
    pub fn sparse(&self) -> Vec<&String> {
        self.0.iter().filter(|(_, (live, all))| 4 * live < *all).map(|(pack, _)| pack).collect()
    }

    /// Whether a table has left one of those between two shapes of a keyspace.
    pub fn is_sparse_one_left(&self, before: &Shape, after: &Shape) -> bool {
        let (sparse, stay) = (self.sparse(), places(after));
        places(before).keys().any(|table| sparse.contains(&&table.0) && !stay.contains_key(table))
    }

    /// Whether the store's directory has a pack that is not among these.
    pub fn are_fewer_than_on(&self, disk: &SimDisk) -> bool {
        let files = disk.files().into_iter().filter(|(file, _)| file.starts_with(PATH));
        files.filter(|(file, _)| file.extension().is_some_and(|end| end == "pack")).count()
            > self.0.len()
    }
}
