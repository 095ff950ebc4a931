//! `siftdb keyspaces`: lists the keyspaces of a store, changes the settings of one, or drops it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::ArgGroup;
use serde::{Serialize, Serializer};
use siftdb::{Keyspace, KeyspaceOptions};

use crate::store::{self, Target};
use crate::ui::table::Table;
use crate::ui::time::{self, Lifetime};
use crate::ui::{output, text, units};

/// What a keyspace has unless it is told otherwise. Only a different size is worth showing.
const USUAL_THRESHOLD: Option<usize> = Some(32 << 10);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("settings").multiple(true).requires("set")))]
pub struct Args {
    /// The store's directory
    dir: PathBuf,
    /// Remove this keyspace and all its keys
    #[arg(long, value_name = "NAME")]
    drop: Option<String>,
    /// Change the settings of this keyspace. Values that are there already stay as they are
    #[arg(long, value_name = "NAME", requires = "settings", conflicts_with_all = ["drop", "json"])]
    set: Option<String>,
    /// The lifetime of values that are written without one, like 90s, 15m, 2h, 7d or never
    #[arg(long, value_name = "TIME", group = "settings", value_parser = time::parse_lifetime)]
    #[arg(conflicts_with_all = ["drop", "json"])]
    ttl: Option<Lifetime>,
    /// The size from which a value goes into a value file, like 4KiB or never. A new store has 32KiB
    #[arg(long, value_name = "SIZE", group = "settings", value_parser = parse_threshold)]
    #[arg(conflicts_with_all = ["drop", "json"])]
    separate_values_from: Option<Threshold>,
    /// Print the list as JSON
    #[arg(long, conflicts_with = "drop")]
    json: bool,
}

const EXAMPLES: &str = "Examples:
  siftdb keyspaces shop
  siftdb keyspaces shop --set offers --ttl 7d

A keyspace is a separate set of keys within a store. `put` and `import` create the one that
--keyspace names.";

/// `None` is never.
#[derive(Clone, Copy)]
struct Threshold(Option<usize>);

fn parse_threshold(text: &str) -> Result<Threshold, String> {
    if text.trim().eq_ignore_ascii_case("never") {
        return Ok(Threshold(None));
    }
    match units::parse_size(text)? {
        ..64 => {
            Err("it must be at least 64 bytes; to keep all values in tables, write never".into())
        }
        bytes => Ok(Threshold(Some(bytes))),
    }
}

/// A keyspace's size and settings.
#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    pub estimated_keys: u64,
    pub disk_bytes: u64,
    pub filter: String,
    pub compression: String,
    #[serde(rename = "ttl_seconds", serialize_with = "seconds")]
    pub ttl: Option<Duration>,
    pub separate_values_from: Option<usize>,
}

fn seconds<S: Serializer>(ttl: &Option<Duration>, json: S) -> Result<S::Ok, S::Error> {
    match ttl {
        Some(ttl) if ttl.subsec_nanos() == 0 => json.serialize_u64(ttl.as_secs()),
        _ => ttl.map(|ttl| ttl.as_secs_f64()).serialize(json),
    }
}

impl Summary {
    pub fn of(keyspace: &Keyspace) -> Result<Self> {
        Ok(Self {
            name: keyspace.name().into(),
            estimated_keys: keyspace.estimated_count()?,
            disk_bytes: keyspace.disk_bytes()?,
            filter: keyspace.filter_policy()?.to_string(),
            compression: format!("{:?}", keyspace.compression()?).to_lowercase(),
            ttl: keyspace.ttl()?,
            separate_values_from: keyspace.separates_values_from()?,
        })
    }

    /// The lifetime in words, if there is one.
    pub fn shown_ttl(&self) -> Option<String> {
        self.ttl.map(time::duration)
    }

    /// The threshold for value files in words, unless it is the usual one.
    pub fn shown_threshold(&self) -> Option<String> {
        let threshold = self.separate_values_from;
        (threshold != USUAL_THRESHOLD).then(|| show_threshold(threshold))
    }
}

fn show_threshold(bytes: Option<usize>) -> String {
    bytes.map_or("never".into(), |bytes| units::size(bytes as u64))
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(name) = &args.drop {
        return drop_keyspace(&args.dir, name);
    }
    if let Some(name) = &args.set {
        return set(&args, name);
    }
    let db = store::read(&args.dir)?;
    let summarise = |name: &String| Summary::of(&db.keyspace(name)?);
    let summaries = db.keyspace_names().iter().map(summarise).collect::<Result<Vec<_>>>()?;
    if args.json {
        output::json(&summaries)?;
        return Ok(ExitCode::SUCCESS);
    }
    output::line(table(&summaries))?;
    Ok(ExitCode::SUCCESS)
}

/// The last two columns appear only if some keyspace has something to say in them.
fn table(summaries: &[Summary]) -> Table {
    let is_plain = |summary: &Summary| summary.ttl.is_none() && summary.shown_threshold().is_none();
    let columns = if summaries.iter().all(is_plain) { 5 } else { 7 };
    let header = "keyspace,filter,compression,keys (about),on disk,ttl,separates from";
    let mut table = Table::new(3, header.split(',').take(columns));
    for summary in summaries {
        let cells = [
            summary.name.clone(),
            summary.filter.clone(),
            summary.compression.clone(),
            units::count(summary.estimated_keys),
            units::size(summary.disk_bytes),
            summary.shown_ttl().unwrap_or("never".into()),
            show_threshold(summary.separate_values_from),
        ];
        table.row(&cells[..columns]);
    }
    table
}

fn set(args: &Args, name: &str) -> Result<ExitCode> {
    let mut options = KeyspaceOptions::new();
    if let Some(Lifetime(ttl)) = args.ttl {
        options = options.ttl(ttl);
    }
    if let Some(Threshold(bytes)) = args.separate_values_from {
        options = options.separate_values_from(bytes);
    }
    let db = store::write(&args.dir)?;
    // `keyspace_with` would create a mistyped one.
    Target { dir: args.dir.clone(), keyspace: name.into() }.existing(&db)?;
    db.keyspace_with(name, options)?;
    store::close(&db)?;
    Ok(ExitCode::SUCCESS)
}

fn drop_keyspace(dir: &Path, name: &str) -> Result<ExitCode> {
    let db = store::write(dir)?;
    let existed = db.drop_keyspace(name)?;
    store::close(&db)?;
    if !existed {
        return Ok(output::not_found(format_args!("keyspace {}", text::quote(name.as_bytes()))));
    }
    Ok(ExitCode::SUCCESS)
}
