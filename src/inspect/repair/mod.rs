//! Salvages a damaged store into a new one.
//!
//! Each keyspace gets a *pile* of tables, oldest at the bottom. A sound table is read where it lies.
//! What is left of a damaged one is first written as a table of its own, and so is each log. One
//! ordinary compaction then merges the pile into the new store, with new filters and indexes.
//! Just before that, the separated values that it will keep are copied.
//!
//! Losing an entry does more than lose a value: an older one may show from below it. So every loss
//! is written down as a *doubt*, a range of keys.
//!
//! Invariant: a key outside all doubts reads as it did before the damage.

mod carry;
mod listed;
mod logs;
mod pile;
mod tables;
mod unlisted;
mod work;

use std::path::Path;

use super::source::Source;
use crate::base::clock::{Clock, Time};
use crate::base::error::{Error, Result};
use crate::engine::{Options, build_store};
use crate::fs::FileId;
use crate::manifest::Manifest;
use crate::table::TableFiles;
pub use pile::Doubt;
use work::Work;

/// What [`repair`] did.
#[derive(Debug, Default)]
#[non_exhaustive]
#[must_use = "keys may have been lost: look at `doubts`"]
pub struct Repair {
    /// The damage that it met. Each names a file.
    pub problems: Vec<Error>,
    /// The keys that may be lost or show an older value, by keyspace and then in key order.
    pub doubts: Vec<Doubt>,
    /// How many keys the new store holds. Those that have expired are left out.
    pub keys: u64,
    /// The size of the torn tails in the logs, which an open would have dropped too.
    pub dropped_log_bytes: u64,
    /// Whether both copies of the manifest were lost. Keyspaces then have made-up names and the
    /// settings in `options`, and the store's time starts again from the clock. Two things can then
    /// go unlisted in `doubts`: a table or log that is missing, and one that a crash left behind
    /// although all its keys had been deleted.
    pub without_manifest: bool,
}

/// Writes all that can be read of the store at `from` as a new store at `to`, which must be a new or
/// empty directory. The original is only read, and the new store appears only once it is durable.
///
/// It takes the lock as a read-only open does. It needs the memory of a compaction, and that of one
/// table, of the logs or of one value.
///
/// # Errors
///
/// Those of [`verify`](super::verify), and any in writing the new store.
///
/// ```
/// use siftdb::{Options, SimDisk, inspect};
///
/// let disk = SimDisk::new(0);
/// let options = Options::new().disk(&disk);
/// options.clone().open("db")?.put("owl", "hoot")?;
/// disk.remove("db/MANIFEST")?;
///
/// let repair = inspect::repair(&options, "db", "saved")?;
/// assert_eq!((repair.keys, repair.doubts.len()), (1, 0));
/// assert_eq!(options.open("saved")?.get("owl")?, Some("hoot".into()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn repair(options: &Options, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<Repair> {
    let mut source = Source::open(options, from.as_ref(), false)?;
    let old = source.manifest()?;
    let unreadable_packs = match &old {
        Some(old) => source.find_listed_in_packs(old).map(|()| Vec::new())?,
        None => source.find_all_in_packs()?,
    };
    let mut report = Repair { without_manifest: old.is_none(), ..Repair::default() };
    let disk = source.dir.disk().clone();
    build_store(&disk, to.as_ref(), "a repair", |dir| {
        let store = disk.random(dir.path());
        // The new tables keep the old generations, so the numbering goes on from the old store's.
        let last = source.names.iter().filter_map(|name| name.id()).max().map_or(0, |id| id.0);
        let time = old.as_ref().map_or(Time(0), |old| old.time);
        let clock = Clock::new(options.clock.clone(), time);
        let output =
            TableFiles::for_copy(dir, store, FileId(last + 1), options.max_open_files, clock);
        let mut work = Work::new(&mut source, &output, options, old.as_ref())?;
        let piles = match &old {
            Some(old) => listed::gather(&mut work, old, &mut report.dropped_log_bytes)?,
            None => unlisted::gather(&mut work, &unreadable_packs)?,
        };

        let mut manifest = Manifest { keyspaces: Vec::new(), ..Manifest::of_new_store(store) };
        manifest.next_keyspace.0 = 0;
        for mut pile in piles {
            if pile.tree().tables().any(|table| table.properties.deadlines.values > 0) {
                output.clock.start();
            }
            carry::separated_values(&mut work, &mut pile)?;
            report.doubts.extend(pile.doubts());
            let (record, keys) = pile.merge(&output, options.sizes, manifest.next_keyspace)?;
            manifest.keyspaces.push(record);
            manifest.next_keyspace.0 += 1;
            report.keys += keys;
        }
        Ok(Manifest { time: output.clock.now(), next_file: output.next_file_id(), ..manifest })
    })?;
    Ok(Repair { problems: source.problems, ..report })
}
