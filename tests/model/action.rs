//! The things that a history is made of, and how often each is drawn.

use std::ops::Bound::Included;

use siftdb::{Batch, Db, Result};

use crate::deadline::put;
use crate::draw::{Draw, Setup};
use crate::model::{Change, DEFAULT, Edit, Key, Model};

const NAMES: [&str; 3] = ["jobs", "seen", "users"];
/// The further keyspaces of a crowded history. The first is seldom written to.
pub const CROWD: [&str; 8] = ["cold", "k1", "k2", "k3", "k4", "k5", "k6", "k7"];

#[derive(Debug, Clone)]
pub enum Action {
    Change(Change),
    /// A bulk load whose last key is out of order.
    LoadUnsorted,
    /// A compare-and-swap or an update.
    Swap,
    /// A transaction that reads its own writes, and then commits or gives up.
    Transact,
    Increment,
    /// The clock moves this many seconds past the latest that it has shown.
    Tick(u64),
    /// Once all is read and synced, the clock goes back to the start.
    TurnBack,
    Read,
    /// Deletes a stretch key by key, and then scans it, live and from a snapshot, between writes to
    /// it. Such scans leave notes in the memtable, which must hide nothing and revive nothing.
    Wade,
    /// Reads until that has paid for a merge, and lets it happen. It is too slow to be drawn.
    PayForMerge,
    /// Keeps a snapshot, iterator, cursor or transaction for later.
    Hold,
    /// Goes on with one that was kept.
    Revisit,
    ReleaseAll,
    Sync,
    Flush,
    Step,
    /// Steps until nothing is due.
    Settle,
    Compact,
    CompactRange,
    Checkpoint,
    /// Closes, looks with a read-only open, and opens again.
    Reopen(Setup),
}

impl Action {
    pub fn draw(draw: &mut Draw, model: &Model, threads: bool) -> Self {
        if draw.crowded
            && let Some(action) = Self::in_crowd(draw, model)
        {
            return action;
        }
        let name = keyspace(draw, model);
        match draw.rng.u16(..1000) {
            0..170 => Self::Change(Change::Batch(vec![(name, draw.edit())])),
            170..370 => {
                let (edits, mixed) = (draw.edits(), draw.one_in(4));
                let mut name = || if mixed { keyspace(draw, model) } else { name.clone() };
                Self::Change(Change::Batch(edits.into_iter().map(|edit| (name(), edit)).collect()))
            }
            370..385 => {
                let keys = draw.stretch(150);
                Self::Change(Change::Load(name, draw.pairs(keys)))
            }
            385..395 => {
                Self::Change(Change::Create(draw.pick(&NAMES).into(), draw.keyspace_options()))
            }
            395..400 => Self::Change(Change::Drop(draw.pick(&NAMES).into())),
            400..403 => Self::LoadUnsorted,
            403..420 => Self::Swap,
            420..445 => Self::Transact,
            445..505 if draw.tags => match draw.rng.u8(..12) {
                0 | 1 => Self::Change(Change::Create(name, draw.keyspace_options())),
                2..5 => Self::Increment,
                5..9 => Self::Tick(draw.pick(&[1, 1, 2, 30])),
                9 => Self::TurnBack,
                _ => Self::CompactRange,
            },
            445..645 => Self::Read,
            645..660 => Self::Wade,
            660..700 => Self::Hold,
            700..800 => Self::Revisit,
            800..810 => Self::ReleaseAll,
            810..830 => Self::Sync,
            830..860 => Self::Flush,
            860..950 => Self::Step,
            950..988 => Self::Settle,
            988..990 => Self::Compact,
            990..994 => Self::Checkpoint,
            _ => Self::Reopen(draw.setup(threads)),
        }
    }

    /// Now and then, something that makes packs or leaves them mostly dead.
    fn in_crowd(draw: &mut Draw, model: &Model) -> Option<Self> {
        let missing = CROWD.into_iter().find(|name| !model.0.contains_key(*name));
        let change = match (missing, draw.rng.u8(..100)) {
            (Some(name), ..70) => Change::Create(name.into(), draw.keyspace_options()),
            (_, 0) => Change::Drop(draw.pick(&CROWD).into()),
            (_, 1..20) => {
                let with_cold = draw.one_in(4);
                let names = model.0.keys().filter(|name| with_cold || *name != CROWD[0]);
                Change::Batch(names.map(|name| (name.clone(), draw.edit())).collect())
            }
            (_, 20..28) => return Some(Self::Flush),
            _ => return None,
        };
        Some(Self::Change(change))
    }

    /// Something that happens to some of `keys` in the default keyspace.
    pub fn among(keys: &[Key], draw: &mut Draw) -> Self {
        let (a, b) = (draw.pick(keys), draw.pick(keys));
        let edit = match draw.rng.u8(..10) {
            0 | 1 => return Self::Flush,
            2 | 3 => return Self::Change(Change::Load(DEFAULT.into(), draw.pairs(vec![a, b]))),
            4..7 => Edit::DeleteRange((Included(a.clone().min(b.clone())), Included(a.max(b)))),
            _ => Edit::Put(a, draw.any_value()),
        };
        Self::Change(Change::Batch(vec![(DEFAULT.into(), edit)]))
    }
}

/// A keyspace that exists. The default one gets most of the work, so that its tree grows deep.
pub fn keyspace(draw: &mut Draw, model: &Model) -> String {
    let other = model.0.keys().nth(draw.rng.usize(..2 * model.0.len()));
    other.map_or(DEFAULT, String::as_str).into()
}

/// Writes one edit with the keyspace's own methods, and more as a batch.
pub fn write(db: &Db, edits: &[(String, Edit)], now: Option<u64>) -> Result<()> {
    if let [(name, edit)] = edits {
        let keyspace = db.keyspace(name)?;
        return match edit {
            Edit::Put(key, value) => put!(keyspace, key, value, now),
            Edit::Delete(key) => keyspace.delete(key),
            Edit::DeleteRange(bounds) => keyspace.delete_range(bounds.clone()),
        };
    }
    let mut batch = Batch::new();
    for (name, edit) in edits {
        let mut part = batch.keyspace(&db.keyspace(name)?);
        match edit {
            Edit::Put(key, value) => put!(part, key, value, now),
            Edit::Delete(key) => part.delete(key),
            Edit::DeleteRange(bounds) => part.delete_range(bounds.clone()),
        }
    }
    db.write(batch)
}
