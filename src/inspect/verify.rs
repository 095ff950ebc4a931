//! Reads every byte of a store. An open reads little, so damage can wait long for a read to meet it.

use std::path::Path;
use std::sync::Arc;

use super::source::Source;
use super::survey::Survey;
use super::values::{Values, each_newest};
use crate::base::error::{Error, Result};
use crate::engine::{Options, catch_up, check_run, recovery};
use crate::fs::Lease;
use crate::manifest::Manifest;
use crate::memtable::Memtable;
use crate::table::TableFiles;
use crate::tree::Tree;

/// What [`verify`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
#[must_use = "a damaged store is not an `Err`: look at `problems`"]
pub struct Verification {
    /// Each names a file. The store is sound if there are none.
    pub problems: Vec<Error>,
    /// How many tables were checked.
    pub tables: u64,
    /// How many logs were checked.
    pub logs: u64,
    /// How many value files those tables and logs refer to.
    pub value_files: u64,
    /// The size of the torn tails in the logs. A crash may leave those, and an open drops them.
    pub dropped_log_bytes: u64,
}

/// Checks the manifest's two copies, every log, and every table: its checksums, its key order, its
/// place in its level, and that its index and filter lead to each of its keys. Each value that
/// they keep in a value file is read too, and such a file is named in one problem at most.
///
/// It takes the lock as a read-only open does, or with [`Options::follow`] checks one moment of the
/// store beside its writer. It holds the logs, one table and one value in memory.
///
/// # Errors
///
/// Damage is listed in the result. An error means that there is no verdict: there is no store at
/// `path`, a writer locks it out, a file may not be opened, or one has a newer format.
///
/// ```
/// use siftdb::{Options, SimDisk, inspect};
///
/// let disk = SimDisk::new(0);
/// let options = Options::new().disk(&disk);
/// options.clone().open("db")?.put("owl", "hoot")?;
/// assert!(inspect::verify(&options, "db")?.problems.is_empty());
///
/// disk.remove("db/MANIFEST")?;
/// assert_eq!(inspect::verify(&options, "db")?.problems.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(options: &Options, path: impl AsRef<Path>) -> Result<Verification> {
    let mut source = Source::open(options, path.as_ref(), options.follow)?;
    let (mut found, memtable_bytes) = (Verification::default(), options.sizes.memtable_bytes);
    // If a log is damaged, there will be no other lease on the tables.
    let _lease = options.follow.then(|| Lease::take(&source.dir));
    let manifest = source.manifest()?;
    let store = manifest.as_ref().map(|manifest| manifest.store);
    let files = source.files(store.unwrap_or_default());
    let mut values = Values::new(&files, store);
    if let Some(manifest) = manifest {
        let replayed = if options.follow {
            catch_up(&files, None, memtable_bytes, |moment| {
                Ok((moment.apply(), moment.torn_bytes, Some(moment.edition)))
            })
        } else {
            let replayed = recovery::replay(&files, &manifest, memtable_bytes);
            replayed.map(|logs| (logs.generations, logs.dropped_bytes, None))
        };
        let edition = replayed.as_ref().ok().and_then(|(.., edition)| edition.clone());
        let manifest = edition.as_ref().map_or(&manifest, |edition| &edition.manifest);
        found.tables = check_tables(&mut source, &mut values, &files, manifest)?;
        found.logs = manifest.logs.len() as u64;
        if let Some((logs, dropped_bytes, _)) = source.note(replayed)? {
            found.dropped_log_bytes = dropped_bytes;
            for log in &logs {
                check_log_values(&mut source, &mut values, &log.memtable, manifest)?;
            }
        }
    } else {
        source.find_all_in_packs()?;
        for id in source.tables() {
            let Some(file) = source.read_table(id)? else { continue };
            let survey = Survey::of(&file, None);
            source.check(id, &survey)?;
            check_table_values(&mut source, &mut values, &survey)?;
            found.tables += 1;
        }
    }
    if options.follow && source.has_lost_a_race() {
        return Err(source.dir.locked());
    }
    Ok(Verification { problems: source.problems, value_files: values.files_met(), ..found })
}

/// Returns how many there are.
fn check_tables(
    source: &mut Source,
    values: &mut Values,
    files: &Arc<TableFiles>,
    manifest: &Manifest,
) -> Result<u64> {
    source.find_listed_in_packs(manifest)?;
    let mut count = 0;
    for keyspace in &manifest.keyspaces {
        for run in &keyspace.runs {
            let mut sound = Vec::new();
            for &table in &run.tables {
                let Some(file) = source.read_table(table.id)? else { continue };
                let survey = Survey::of(&file, Some(table.stamp));
                sound.extend(source.open_table(files, table, &survey)?);
                check_table_values(source, values, &survey)?;
                count += 1;
            }
            source.note(check_run(files, keyspace.id, &sound))?;
        }
    }
    Ok(count)
}

/// Those that a newer table hides are read too, since a compaction may have to move them.
fn check_table_values(source: &mut Source, values: &mut Values, survey: &Survey<'_>) -> Result<()> {
    if survey.properties.as_ref().is_some_and(|properties| properties.value_files.is_empty()) {
        return Ok(());
    }
    let mut blocks = survey.data().filter_map(|piece| survey.block(&piece.extent).ok());
    blocks.try_for_each(|block| block.entries().try_for_each(|entry| values.check(source, entry)))
}

fn check_log_values(
    source: &mut Source,
    values: &mut Values,
    log: &Arc<Memtable>,
    manifest: &Manifest,
) -> Result<()> {
    let files = log.value_files();
    // An open needs each of these, even if the log goes on to overwrite all its values.
    files.iter().try_for_each(|file| values.meet(source, file.id).map(drop))?;
    manifest.keyspaces.iter().filter(|_| !files.is_empty()).try_for_each(|keyspace| {
        each_newest(keyspace.id, vec![log.view()], Tree::default(), |entry| {
            values.check(source, entry)
        })
    })
}
