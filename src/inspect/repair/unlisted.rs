//! Piles up a store's files without its manifest.
//!
//! Each table records the oldest and newest generation that its data came from. If one table's
//! oldest is above another's newest, it is the newer for certain. Otherwise nothing is:
//!
//! ```text
//! generations  1 ......... 9       after a compaction, even for keys that only 1 wrote
//!                  4 . 6           a level above it? or an input that a crash left behind?
//! ```
//!
//! Such tables are ordered by their oldest generation, which is usually right, and where they
//! overlap is in doubt. So is all of a table from a pack, which keeps its tables after they have been
//! replaced. It goes below a later table that may have replaced it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::logs::History;
use super::pile::Pile;
use super::tables;
use super::work::Work;
use crate::base::entry::KeyspaceId;
use crate::base::error::Result;
use crate::base::span::Span;
use crate::fs::{FileId, Name};
use crate::manifest::DEFAULT_KEYSPACE;
use crate::table::{Origin, Properties, Table};
use crate::tree::Settings;

/// One table, or one keyspace's part of a log.
struct Layer {
    name: Name,
    /// When it was written, as a file number.
    written: FileId,
    origin: Origin,
    span: Span,
}

enum Item {
    Table(Layer, Arc<Table>),
    Log(FileId),
}

pub(super) fn gather(work: &mut Work<'_>, unreadable_packs: &[Name]) -> Result<Vec<Pile>> {
    let settings = work.options.keyspace.over(Settings::default());
    let mut piles = Piles { by_id: BTreeMap::new(), strays: Vec::new(), settings };
    piles.of(KeyspaceId::DEFAULT);
    let mut causes = Vec::from_iter(
        unreadable_packs.iter().map(|pack| format!("the tables of {pack} are lost")),
    );
    let mut items = read_tables(work, &mut piles, &mut causes)?;
    items.extend(work.source.names.iter().filter_map(|name| match *name {
        Name::Log(id) => Some(Item::Log(id)),
        _ => None,
    }));
    let successors = successors(work, &items);
    items.sort_by_key(|item| match item {
        // A load takes its place when it ends, and the number of its table is the nearest to that.
        Item::Table(Layer { origin, written, .. }, _) if origin.loaded => [*written; 3],
        Item::Table(Layer { origin, written, .. }, _) => {
            [*successors.get(written).unwrap_or(&origin.oldest), origin.newest, *written]
        }
        Item::Log(id) => [*id; 3],
    });

    let (mut history, mut layers) = (History::default(), Vec::new());
    for item in items {
        match item {
            Item::Table(layer, table) => {
                piles.of(layer.origin.keyspace).add(table);
                layers.push(layer);
            }
            Item::Log(id) => {
                let memtable = history.read(work, id)?;
                for keyspace in std::mem::take(&mut history.keyspaces) {
                    let span =
                        piles.of(keyspace).add_log(&memtable, work.output, work.options.sizes)?;
                    let origin = Origin { keyspace, oldest: id, newest: id, loaded: false };
                    layers.extend(span.map(|span| Layer {
                        name: Name::Log(id),
                        written: id,
                        origin,
                        span,
                    }));
                }
            }
        }
    }
    for (a, b) in pairs(&layers) {
        if let Some(span) = unordered(a, b) {
            let cause = format!("{} and {} overlap, and cannot be ordered", a.name, b.name);
            piles.of(a.origin.keyspace).doubt(span, cause);
        }
    }
    let mut piles: Vec<_> = piles.by_id.into_values().chain(piles.strays).collect();
    for cause in causes.into_iter().chain(history.losses()) {
        piles.iter_mut().for_each(|pile| pile.doubt(Span::all(), &cause));
    }
    Ok(piles)
}

/// For each table from a pack, the oldest generation of those that may have replaced it.
fn successors(work: &Work<'_>, items: &[Item]) -> BTreeMap<FileId, FileId> {
    let layers = items.iter().filter_map(|item| match item {
        Item::Table(layer, _) => Some(layer),
        Item::Log(_) => None,
    });
    let mut successors = BTreeMap::new();
    for (early, late) in pairs(layers).flat_map(|(a, b)| [(a, b), (b, a)]) {
        if may_have_replaced(late, early) && work.source.packed.contains_key(&early.written) {
            let oldest = successors.entry(early.written).or_insert(late.origin.oldest);
            *oldest = late.origin.oldest.min(*oldest);
        }
    }
    successors
}

/// Each two layers of one keyspace, in the order given. A store may have many thousands of keyspaces.
fn pairs<'a>(
    layers: impl IntoIterator<Item = &'a Layer>,
) -> impl Iterator<Item = (&'a Layer, &'a Layer)> {
    let mut by_keyspace = BTreeMap::<KeyspaceId, Vec<&Layer>>::new();
    for layer in layers {
        by_keyspace.entry(layer.origin.keyspace).or_default().push(layer);
    }
    by_keyspace.into_values().flat_map(|own| {
        let count = own.len();
        let places = (0..count).flat_map(move |a| (a + 1..count).map(move |b| (a, b)));
        places.map(move |(a, b)| (own[a], own[b]))
    })
}

fn may_have_replaced(late: &Layer, early: &Layer) -> bool {
    let (old, new) = (early.origin, late.origin);
    early.written < late.written && new.oldest <= old.oldest && old.newest <= new.newest
}

struct Piles {
    by_id: BTreeMap<KeyspaceId, Pile>,
    /// One for each table whose keyspace is unknown.
    strays: Vec<Pile>,
    settings: Settings,
}

impl Piles {
    fn of(&mut self, id: KeyspaceId) -> &mut Pile {
        self.by_id.entry(id).or_insert_with(|| {
            let is_default = id == KeyspaceId::DEFAULT;
            let name =
                if is_default { DEFAULT_KEYSPACE.into() } else { format!("keyspace-{}", id.0) };
            Pile::new(id, name, self.settings)
        })
    }
}

/// `causes` collects those for doubting every key.
fn read_tables(
    work: &mut Work<'_>,
    piles: &mut Piles,
    causes: &mut Vec<String>,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for id in work.source.tables() {
        let (name, saved) = (Name::Table(id), tables::save(work, id, None, Span::all())?);
        // Properties with another number, after blocks that do not go with them, may be a stale end.
        let ours = saved.properties.filter(|properties| {
            work.is_ours(properties.store) && (properties.file == id || saved.lost.is_empty())
        });
        let Some(Properties { file, origin, span, .. }) = ours else {
            causes.push(format!("nothing tells where {name} belongs"));
            piles.strays.extend(saved.table.map(|table| {
                let mut pile =
                    Pile::new(KeyspaceId::DEFAULT, format!("from-{name}"), piles.settings);
                pile.add(table);
                pile
            }));
            continue;
        };
        let pile = piles.of(origin.keyspace);
        saved.lost.into_iter().for_each(|span| pile.doubt(span, format!("lost from {name}")));
        if let pack @ Name::Pack(_) = work.source.locate(id).file_name() {
            pile.doubt(span.clone(), format!("{pack} may hold tables that had been replaced"));
        }
        if origin.loaded {
            let cause =
                format!("{name} is from a bulk load, which ended at an unknown time or never");
            pile.doubt(span.clone(), cause);
        }
        items.extend(
            saved
                .table
                .map(|table| Item::Table(Layer { name, written: file, origin, span }, table)),
        );
    }
    Ok(items)
}

/// The keys that are in doubt because neither layer is the newer for certain.
fn unordered(a: &Layer, b: &Layer) -> Option<Span> {
    let (early, late) = if a.written < b.written { (a, b) } else { (b, a) };
    let (old, new) = (early.origin, late.origin);
    if old.newest < new.oldest || new.newest < old.oldest {
        return None;
    }
    let start = (&a.span.start).max(&b.span.start).clone();
    let overlap = Span { start, end: (&a.span.end).min(&b.span.end).clone() };
    // If the later may have replaced the earlier, the earlier may hold keys that were deleted since.
    let may_be_left_over = may_have_replaced(late, early);
    (!overlap.is_empty()).then(|| if may_be_left_over { early.span.clone() } else { overlap })
}
