//! A whole store: each keyspace's runs and tables, in the order in which a read checks them.
//!
//! A store that does not open is shown file by file instead.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use siftdb::inspect::layout;
use siftdb::{FilterShape, Keyspace, Options, TableShape};

use super::file;
use crate::ui::table::Table;
use crate::ui::{output, text, time, units};

pub fn show(path: &Path, json: bool) -> Result<()> {
    let db = match Options::new().follow(true).open(path) {
        Ok(db) => db,
        Err(error) => return show_files(path, json).and(Err(error.into())),
    };
    let keyspaces = db.keyspace_names().into_iter().map(|name| db.keyspace(&name));
    let keyspaces = keyspaces.collect::<Result<Vec<_>, _>>()?;
    let stats = db.stats();
    if json {
        let keyspaces = keyspaces.iter().map(keyspace_json).collect::<Result<Value>>()?;
        let mut store = json!({ "keyspaces": keyspaces });
        if stats.value_files > 0 {
            store["value_files"] = json!({
                "count": stats.value_files, "bytes": stats.value_file_bytes,
                "dead_bytes": stats.dead_value_bytes,
            });
        }
        return output::json(&store);
    }
    output::with_stdout(|out| {
        keyspaces.iter().try_for_each(|keyspace| write_keyspace(out, keyspace))?;
        if stats.value_files > 0 {
            let (files, size) = (
                units::counted(stats.value_files, "value file"),
                units::size(stats.value_file_bytes),
            );
            writeln!(
                out,
                "Large values: {files}, {size}, of which {} is dead\n",
                units::size(stats.dead_value_bytes)
            )?;
        }
        writeln!(out, "A read goes down the runs, and checks at most one table of each.")?;
        Ok(writeln!(out, "Give a table, a log or the MANIFEST as the path to look inside it.")?)
    })
}

fn unflushed(keyspace: &Keyspace) -> u64 {
    keyspace.describe().memtables.iter().map(|memtable| memtable.entries).sum()
}

fn write_keyspace(out: &mut dyn Write, keyspace: &Keyspace) -> Result<()> {
    let runs = keyspace.describe().runs;
    let tables = || runs.iter().flat_map(|run| &run.tables);
    writeln!(
        out,
        "Keyspace {}: {} in {}, {}\nFilters for new tables: {}",
        text::quote(keyspace.name().as_bytes()),
        units::counted(tables().count() as u64, "table"),
        units::counted(runs.len() as u64, "run"),
        units::size(tables().map(|table| table.file_bytes).sum()),
        keyspace.filter_policy()?,
    )?;
    if let Some(ttl) = keyspace.ttl()? {
        writeln!(out, "New values expire after {}", time::duration(ttl))?;
    }
    if let entries @ 1.. = unflushed(keyspace) {
        writeln!(out, "Entries that are still only in a log: {}", units::count(entries))?;
    }
    let header = ["run", "level", "file", "keys", "filter", "entries", "deletes", "size"];
    let separates = tables().any(|table| table.separated_bytes > 0);
    let expires = tables().any(|table| table.expiring > 0);
    let wanted = [("in value files", separates), ("expiring", expires), ("last deadline", expires)];
    let more = wanted.into_iter().filter_map(|(name, is_wanted)| is_wanted.then_some(name));
    let mut grid = Table::new(5, header.into_iter().chain(more));
    for (number, run) in (1..).zip(&runs) {
        let mut place = [number.to_string(), run.level.to_string()];
        for table in &run.tables {
            let mut deletes = units::count(table.tombstones);
            if table.range_deletes > 0 {
                deletes += &format!(" + {}", units::counted(table.range_deletes, "range"));
            }
            let more = [
                separates.then(|| units::size(table.separated_bytes)),
                expires.then(|| units::count(table.expiring)),
                expires.then(|| table.last_deadline.map_or("none".into(), time::exact)),
            ];
            let cells = [
                table.file.clone(),
                key_range(&table.start, table.end.as_deref()),
                table.filter.as_ref().map_or("none".into(), filter),
                units::count(table.entries),
                deletes,
                units::size(table.file_bytes),
            ];
            grid.row(
                std::mem::take(&mut place)
                    .into_iter()
                    .chain(cells)
                    .chain(more.into_iter().flatten()),
            );
        }
    }
    if !runs.is_empty() {
        writeln!(out, "\n{grid}")?;
    }
    Ok(writeln!(out)?)
}

/// Puts into words the keys from `start` to just before `end`.
pub fn key_range(start: &[u8], end: Option<&[u8]>) -> String {
    match (start, end) {
        ([], None) => "every key".into(),
        ([], Some(end)) if !end.ends_with(&[0]) => format!("before {}", text::quote(end)),
        ([before @ .., 0], None) => format!("after {}", text::quote(before)),
        ([before @ .., 0], Some(end)) if !end.ends_with(&[0]) => {
            format!("after {} and before {}", text::quote(before), text::quote(end))
        }
        (_, None) => format!("{} onwards", text::quote(start)),
        (_, Some([last @ .., 0])) if last == start => text::quote(start),
        (_, Some([last @ .., 0])) => format!("{} to {}", text::quote(start), text::quote(last)),
        (_, Some(end)) => format!("{} to before {}", text::quote(start), text::quote(end)),
    }
}

fn filter(filter: &FilterShape) -> String {
    let bits = 8.0 * filter.bytes as f64 / filter.items as f64;
    let rate = match filter.predicted_rate {
        ..1e-6 => "under 0.0001%".into(),
        rate => units::percent(rate),
    };
    format!("{}, {bits:.1} bits a key, errs {rate}", filter.kind)
}

fn keyspace_json(keyspace: &Keyspace) -> Result<Value> {
    let runs = keyspace.describe().runs.into_iter().map(|run| {
        json!({ "level": run.level, "tables": run.tables.iter().map(table_json).collect::<Value>() })
    });
    let mut json = json!({
        "name": keyspace.name(),
        "filter_policy": keyspace.filter_policy()?.to_string(),
        "unflushed_entries": unflushed(keyspace),
        "runs": runs.collect::<Value>(),
    });
    if let Some(ttl) = keyspace.ttl()? {
        json["ttl"] = time::duration(ttl).into();
    }
    Ok(json)
}

fn table_json(table: &TableShape) -> Value {
    let filter = table.filter.as_ref().map(|filter| {
        json!({
            "kind": filter.kind.to_string(), "items": filter.items, "bytes": filter.bytes,
            "probes": filter.probes, "predicted_rate": filter.predicted_rate,
            "stored_bytes": filter.stored_bytes,
        })
    });
    let mut json = json!({
        "file": table.file, "start": text::show(&table.start), "end": table.end.as_deref().map(text::show),
        "entries": table.entries, "tombstones": table.tombstones, "range_deletes": table.range_deletes,
        "blocks": table.blocks, "file_bytes": table.file_bytes, "raw_bytes": table.raw_bytes,
        "filter": filter,
        "window_filter_bytes": table.window_filter_bytes,
    });
    if table.separated_bytes > 0 {
        json["separated_bytes"] = table.separated_bytes.into();
    }
    if let Some(last) = table.last_deadline {
        json["expiring"] = table.expiring.into();
        json["last_deadline"] = time::exact(last).into();
    }
    json
}

/// Lists what can be seen without the manifest's help.
fn show_files(dir: &Path, json: bool) -> Result<()> {
    let list = dir.read_dir().and_then(|files| files.map(|file| Ok(file?.path())).collect());
    let mut paths: Vec<_> = list.with_context(|| format!("cannot list {}", dir.display()))?;
    paths.retain(|path| {
        path.ends_with("MANIFEST")
            || path
                .extension()
                .is_some_and(|e| ["table", "pack", "wal", "values"].iter().any(|own| e == *own))
    });
    paths.sort();
    let mut grid = Table::new(2, ["file", "state"]);
    let mut files = Vec::new();
    for path in paths {
        let name = text::show(path.file_name().unwrap_or_default().as_encoded_bytes());
        let state =
            file::read(&path).map_or_else(|error| output::describe(&error), |file| state(&file));
        grid.row([&*name, &state]);
        files.push(json!({ "file": name, "state": state }));
    }
    match (files.is_empty(), json) {
        (true, _) => Ok(()),
        (false, true) => output::json(&json!({ "files": files })),
        (false, false) => output::line(grid),
    }
}

fn state(file: &[u8]) -> String {
    match layout(file).regions.iter().find(|region| region.unreadable) {
        Some(region) => format!("{} at offset {}: {}", region.name, region.offset, region.meaning),
        None => "readable".into(),
    }
}
