//! Checks the shape of the trees and the files on the disk, and tells which compaction was done.

use std::collections::{BTreeMap, BTreeSet};

use siftdb::{Bytes, Db, Result, Shape, SimDisk, TableShape};

const BOTTOM: u8 = 6;

/// Each keyspace's shape, checked.
pub fn shapes(db: &Db) -> Result<Vec<Shape>> {
    let names = db.keyspace_names();
    let shapes = names.iter().map(|name| Ok(db.keyspace(name)?.describe()));
    shapes.collect::<Result<Vec<_>>>().inspect(|shapes| shapes.iter().for_each(check_shape))
}

fn check_shape(shape: &Shape) {
    assert!(shape.runs.is_sorted_by(|a, b| a.level == 0 || a.level < b.level), "{shape:#?}");
    for run in &shape.runs {
        let apart = |a: &TableShape, b: &TableShape| a.end.as_ref().is_some_and(|e| *e <= b.start);
        assert!(!run.tables.is_empty() && run.tables.is_sorted_by(apart), "{run:#?}");
        let deletes: u64 = run.tables.iter().map(|t| t.tombstones + t.range_deletes).sum();
        assert!(run.level < BOTTOM || deletes == 0, "deletes reached the bottom: {run:#?}");
    }
}

/// Checks that `path` holds the store's tables and value files, at most `logs` logs, and no garbage.
pub fn check_files(db: &Db, disk: &SimDisk, path: &str, logs: usize) -> Result<()> {
    let mut expected: BTreeSet<_> = ["LOCK".to_owned(), "MANIFEST".to_owned()].into();
    let tables = shapes(db)?.into_iter().flat_map(|shape| places(&shape).into_keys());
    expected.extend(tables.map(|(file, _)| file));
    let files = disk.files();
    let names = files.iter().filter_map(|(file, _)| file.strip_prefix(path).ok()?.to_str());
    let (value_files, names): (Vec<_>, Vec<_>) = names.partition(|name| name.ends_with(".values"));
    assert_eq!(value_files.len() as u64, db.stats().value_files, "unused value files stay");
    let names = names.into_iter().filter(|name| !["siftdb.reserve", "siftdb.lease"].contains(name));
    let (found_logs, found): (BTreeSet<_>, _) =
        names.map(str::to_owned).partition(|name| name.ends_with(".wal"));
    assert_eq!(found, expected, "the files are not those in use");
    assert!(found_logs.len() <= logs, "flushed logs stay: {found_logs:?}");
    Ok(())
}

/// Whether a recorded call leaves the disk as it is.
pub fn only_reads(call: &str) -> bool {
    ["open ", "read ", "size ", "list "].iter().any(|verb| call.starts_with(verb))
}

/// A table's file and its first key, since a pack holds many.
type TableName = (String, Bytes);

/// The run that each table is in.
pub fn places(shape: &Shape) -> BTreeMap<TableName, usize> {
    let name = |table: &TableShape| (table.file.clone(), table.start.clone());
    let runs = shape.runs.iter().enumerate();
    runs.flat_map(|(at, run)| run.tables.iter().map(move |t| (name(t), at))).collect()
}

/// The rules by which the store compacts, as far as they can be told apart from outside.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Sink,
    MoveToMiddle,
    PushFullLevelZero,
    MergeTinyFlushes,
    PushFullMiddle,
    PushMiddleIntoMiddle,
    ReclaimLevelZero,
    ReclaimMiddle,
    JoinPile,
    RewriteInPlace,
}

impl Rule {
    /// The rule that turned one shape into the other, if a compaction did.
    pub fn between(before: &Shape, after: &Shape, memtable_bytes: usize) -> Option<Self> {
        let (old, new) = (places(before), places(after));
        let level_of = |file: &TableName| new.get(file).map(|&at| after.runs[at].level);
        let taken = old.iter().filter(|&(file, &at)| level_of(file) != Some(before.runs[at].level));
        let (files, runs): (Vec<_>, BTreeSet<usize>) = taken.unzip();
        let from = before.runs[*runs.first()?].level;
        let level_zero = before.runs.iter().filter(|run| run.level == 0).count();
        if let Some(to) = level_of(files[0]) {
            let sank = to == BOTTOM && from == 0 && level_zero < 4;
            return if to < BOTTOM { Some(Self::MoveToMiddle) } else { sank.then_some(Self::Sink) };
        }

        let to = new.keys().find(|file| !old.contains_key(*file)).and_then(level_of)?;
        let bytes = |level| -> u64 {
            let runs = before.runs.iter().filter(|run| run.level == level);
            runs.flat_map(|run| &run.tables).map(|table| table.file_bytes).sum()
        };
        // Level 5 may hold a tenth of the bottom or four memtables, depending on the tree's size.
        let (least, most) = (bytes(BOTTOM) / 10, 4 * memtable_bytes as u64);
        Some(match from {
            _ if from == to && files.len() == 1 => Self::RewriteInPlace,
            _ if from == to && runs.len() == 1 => Self::JoinPile,
            0 if to == 0 => Self::MergeTinyFlushes,
            0 if level_zero >= 4 => Self::PushFullLevelZero,
            0 => Self::ReclaimLevelZero,
            _ if to < BOTTOM => Self::PushMiddleIntoMiddle,
            5 if bytes(5) < least => Self::ReclaimMiddle,
            5 if bytes(5) >= most => Self::PushFullMiddle,
            _ => return None,
        })
    }
}
