//! One file: its regions, or an annotated dump.
//!
//! ```text
//!   0  02 00                    ..        entries: 2
//!   2  5e c1                    ^.        fingerprints: a byte of each key's hash
//! ```

use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use siftdb::inspect::{Entry, FileKind, Region, layout};

use crate::ui::table::Table;
use crate::ui::{output, text, time, units};

const BYTES_A_LINE: usize = 8;
/// Of a long stretch of data blocks or batches, the overview shows this many.
const SHOWN_ALIKE: usize = 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let cannot = || format!("cannot read {}", path.display());
    // A pipe or a device may never end.
    let is_file = path.metadata().with_context(cannot)?.is_file();
    ensure!(is_file, "{} is neither a file nor a directory", path.display());
    std::fs::read(path).with_context(cannot)
}

pub fn show(path: &Path, with_bytes: bool, json: bool) -> Result<()> {
    let file = read(path)?;
    let layout = layout(&file);
    let Some(kind) = layout.kind else {
        bail!(
            "{} is not a table, pack, log, value file or manifest, or nothing of one is left",
            path.display()
        );
    };
    let regions = &layout.regions;
    if json {
        return output::with_stdout(|out| {
            let regions =
                Each(regions, |region: &Region<'_>| region_json(&file, region, with_bytes));
            let document = Document { kind: kind.to_string(), bytes: file.len(), regions };
            serde_json::to_writer_pretty(&mut *out, &document).map_err(std::io::Error::from)?;
            Ok(writeln!(out)?)
        });
    }
    output::with_stdout(|out| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let size = units::counted(file.len() as u64, "byte");
        writeln!(out, "{}: a {kind} of {size}\n{}", text::show(name), purpose(kind))?;
        if with_bytes {
            return regions.iter().try_for_each(|region| dump(out, &file, region));
        }
        // The meanings stay out of the table, which would pad each to the longest.
        let mut table = Table::new(1, ["region", "offset", "bytes"]);
        let mut meanings = vec!["meaning".to_string()];
        for stretch in regions.chunk_by(|a, b| a.name == b.name && !a.unreadable && !b.unreadable) {
            let shown = if stretch.len() > 2 * SHOWN_ALIKE { SHOWN_ALIKE } else { stretch.len() };
            let (shown, folded) = stretch.split_at(shown);
            for region @ Region { name, offset, len, .. } in shown {
                table.row([name.to_string(), offset.to_string(), len.to_string()]);
                meanings.push(meaning(region));
            }
            if let Some(first) = folded.first() {
                let len: u64 = folded.iter().map(|region| region.len).sum();
                table.row(["...".into(), first.offset.to_string(), len.to_string()]);
                meanings.push(format!(
                    "{} more, which --json lists",
                    units::count(folded.len() as u64)
                ));
            }
        }
        writeln!(out)?;
        for (row, meaning) in table.to_string().lines().zip(meanings) {
            writeln!(out, "{row}  {meaning}")?;
        }
        Ok(writeln!(out, "\nAdd --bytes to see what each byte is for.")?)
    })
}

fn purpose(kind: FileKind) -> &'static str {
    match kind {
        FileKind::Table => "Sorted entries that never change. A reader starts at the end.",
        FileKind::Log => "Each batch is appended here first, and replayed after a crash.",
        FileKind::Pack => "Small tables of many keyspaces, which share one file and its sync.",
        FileKind::Values => "Large values, end to end. Tables and logs say where each one lies.",
        _ => "It lists the live logs and tables, twice over, and is replaced whole.",
    }
}

fn meaning(region: &Region<'_>) -> String {
    format!("{}{}", if region.unreadable { "UNREADABLE: " } else { "" }, region.meaning)
}

fn dump(out: &mut dyn Write, file: &[u8], region: &Region<'_>) -> Result<()> {
    let size = units::counted(region.len, "byte");
    writeln!(out, "\n{}, {size}: {}", region.name, meaning(region))?;
    let width = file.len().to_string().len() + 2;
    let fields = region.fields();
    for field in &fields {
        let lines = file[field.offset as usize..][..field.len as usize].chunks(BYTES_A_LINE);
        let (mut previous, mut is_folded) = (None, false);
        for (offset, line) in (field.offset..).step_by(BYTES_A_LINE).zip(lines) {
            let is_repeat = previous == Some(line);
            if !is_repeat {
                let hex: Vec<_> = line.iter().map(|byte| format!("{byte:02x}")).collect();
                let shown = line.iter().map(|&b| if b.is_ascii_graphic() { b.into() } else { '.' });
                let (hex, shown) = (hex.join(" "), shown.collect::<String>());
                let meaning = if previous.is_none() { &*field.meaning } else { "" };
                let row = format!("{offset:width$}  {hex:23}  {shown:8}  {meaning}");
                writeln!(out, "{}", row.trim_end())?;
            } else if !is_folded {
                writeln!(out, "{:>width$}  and the same again", "*")?;
            }
            (previous, is_folded) = (Some(line), is_repeat);
        }
    }
    // The fields of a compressed block do not show its entries.
    if region.name == "data block" && fields.iter().any(|field| field.meaning == "compression: LZ4")
    {
        writeln!(out, "{:width$}  It unpacks to:", "")?;
        for entry in region.entries() {
            let (key, value) = match &entry {
                Entry::Value { key, value } => (key, text::quote(value)),
                Entry::Tombstone { key } => (key, "a tombstone".into()),
                Entry::Expiring { key, value, deadline, .. } => {
                    (key, text::quote(value) + &until(*deadline))
                }
                Entry::Separated { key, file, offset, len, deadline, .. } => {
                    let (size, until) =
                        (units::counted(*len, "byte"), deadline.map(until).unwrap_or_default());
                    (key, format!("{size} at {offset} of {file}{until}"))
                }
                _ => continue,
            };
            writeln!(out, "{:width$}    {} = {value}", "", text::quote(key))?;
        }
    }
    Ok(())
}

fn until(deadline: SystemTime) -> String {
    format!(" until {}", time::exact(deadline))
}

#[derive(Serialize)]
struct Document<R> {
    kind: String,
    bytes: usize,
    regions: R,
}

/// Makes the JSON of one region at a time: that of a whole table would fill the memory.
struct Each<'a, F>(&'a [Region<'a>], F);

impl<F: Fn(&Region<'_>) -> Value> Serialize for Each<'_, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(&self.1))
    }
}

fn region_json(file: &[u8], region: &Region<'_>, with_bytes: bool) -> Value {
    let Region { name, offset, len, meaning, unreadable, .. } = region;
    let mut json = json!({
        "name": name, "offset": offset, "bytes": len, "meaning": meaning, "unreadable": unreadable,
    });
    if with_bytes {
        let fields = region.fields().into_iter().map(|field| {
            let hex = hex::encode(&file[field.offset as usize..][..field.len as usize]);
            json!({ "offset": field.offset, "hex": hex, "meaning": field.meaning.trim_start() })
        });
        json["fields"] = fields.collect();
    }
    json
}
