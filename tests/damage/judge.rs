//! Compares a damaged or repaired store with its model.

use std::collections::BTreeMap;
use std::ops::Range;

use siftdb::inspect::{Repair, repair, verify};
use siftdb::{Bytes, Error, SimDisk};

use crate::sample::{DIR, KEYSPACES, Model, READINGS, key, options, reading};

/// The keys that are looked up. Every test's keys are among them.
pub const KEYS: usize = 40;

/// With `SIFTDB_DAMAGE=all` every case is tried, which takes minutes. Otherwise one in `step` is.
pub fn some_of(cases: Range<usize>, step: usize) -> impl Iterator<Item = usize> {
    let all = std::env::var_os("SIFTDB_DAMAGE").is_some_and(|value| value == "all");
    cases.step_by(if all { 1 } else { step })
}

fn all_keys() -> impl Iterator<Item = Vec<u8>> {
    (0..KEYS).map(key).chain((0..READINGS).map(reading))
}

pub fn names(error: &Error, paths: &[&str]) -> bool {
    let (Error::Corruption { path, .. } | Error::Io { path, .. }) = error else { return false };
    // A table in a pack is named like a file in a directory.
    let is_within = |pack: &str| pack.ends_with(".pack") && path.parent().unwrap().ends_with(pack);
    paths.iter().any(|wanted| path.ends_with(wanted) || is_within(wanted))
}

/// Whether each read gives the model's answer, or an error that names one of `paths`.
pub fn reads_agree(disk: &SimDisk, model: &Model, paths: &[&str]) -> bool {
    let db = match options(disk).read_only(true).open(DIR) {
        Ok(db) => db,
        Err(error) => return names(&error, paths),
    };
    KEYSPACES.iter().zip(model).all(|(name, model)| {
        let space = db.keyspace(name).unwrap();
        let scan = |mut pairs: Box<dyn Iterator<Item = Result<(Bytes, Bytes), Error>>>,
                    wanted: Vec<_>| {
            for wanted in wanted.into_iter().map(Some).chain([None]) {
                match pairs.next().transpose() {
                    Err(error) => return names(&error, paths) && pairs.next().is_none(),
                    Ok(pair) if pair == wanted => {}
                    Ok(_) => return false,
                }
            }
            true
        };
        let pairs = || model.iter().map(|(key, value)| (Bytes::from(key), Bytes::from(value)));
        let get = |key: Vec<u8>| match space.get(&key) {
            Ok(value) => value == model.get(&key).map(Bytes::from),
            Err(error) => names(&error, paths),
        };
        all_keys().all(get)
            && scan(Box::new(space.iter()), pairs().collect())
            && scan(Box::new(space.iter().rev()), pairs().rev().collect())
            && scan(
                Box::new(space.prefix("1/")),
                pairs().filter(|(key, _)| key[0] == b'1').collect(),
            )
    })
}

pub struct Repaired {
    pub report: Repair,
    pub contents: Model,
    /// For each keyspace, the keys outside all doubts.
    pub vouched: [Vec<Vec<u8>>; 3],
}

impl Repaired {
    /// Repairs the store, checks that the result is sound and survives a power cut, and reads it.
    pub fn new(disk: &SimDisk) -> Self {
        let report = repair(&options(disk), DIR, "new").unwrap();
        disk.cut_power();
        let problems = verify(&options(disk), "new").unwrap().problems;
        assert!(problems.is_empty(), "{problems:?}");
        let db = options(disk).read_only(true).open("new").unwrap();
        let name = |space: usize| match space {
            1.. if report.without_manifest => format!("keyspace-{space}"),
            _ => KEYSPACES[space].into(),
        };
        let contents = std::array::from_fn(|space| match db.keyspace(&name(space)) {
            Ok(space) => {
                space.iter().map(Result::unwrap).map(|(k, v)| (k.into(), v.into())).collect()
            }
            Err(_) => BTreeMap::new(),
        });
        let vouched = std::array::from_fn(|space| {
            let mut keys: Vec<_> = all_keys().collect();
            for doubt in report.doubts.iter().filter(|doubt| doubt.keyspace == name(space)) {
                let end = doubt.end.as_deref();
                keys.retain(|key| **key < *doubt.start || end.is_some_and(|end| **key >= *end));
            }
            keys
        });
        Self { report, contents, vouched }
    }

    /// Whether every key outside the doubts is as in the model, and no key is made up.
    pub fn agrees(&self, model: &Model) -> bool {
        let known: Vec<_> = all_keys().collect();
        (0..3).all(|space| {
            let (found, wanted) = (&self.contents[space], &model[space]);
            self.vouched[space].iter().all(|key| found.get(key) == wanted.get(key))
                && found.keys().all(|key| known.contains(key))
        })
    }

    /// How many of the short keys are in doubt.
    pub fn doubted(&self) -> usize {
        3 * KEYS - self.vouched.iter().flatten().filter(|key| key.len() < 8).count()
    }
}
