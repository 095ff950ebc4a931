//! Makes a store of an archive, which may be cut, damaged or forged.
//!
//! Invariant: the store appears only after the last record, and with every table of its manifest.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use super::record::{Kind, RecordReader};
use crate::base::codec::{Decoder, Flaw};
use crate::base::error::Result;
use crate::base::op::Ops;
use crate::engine::build_store;
use crate::fs::{Directory, Disk, File, FileId, Name};
use crate::manifest::Manifest;
use crate::table::TableFiles;
use crate::wal::{LogWriter, Record};

/// No store counts this far, and a little beyond it a number no longer makes a name.
const MAX_FILE: FileId = FileId(1 << 59);

pub(crate) fn unpack(disk: &Disk, path: &Path, from: impl Read) -> Result<()> {
    let (path, mut records) = (&disk.resolve(path)?, RecordReader::new(from)?);
    // Filled where it is, so that what a crash leaves is found again by the same path.
    let is_new = disk.create_dirs(path)?;
    let built = build_store(disk, path, "an archive", |dir| fill(&mut records, dir));
    if built.is_err() && is_new {
        drop(disk.remove_dir(path));
    }
    built
}

/// Where the next piece goes.
enum Open {
    Nothing,
    File { file: File, bytes: u64, expected: Option<u64> },
    Log(LogWriter),
}

fn fill(records: &mut RecordReader<impl Read>, dir: Directory) -> Result<Manifest> {
    let (kind, payload) = records.next()?;
    records.ensure(kind == Kind::Manifest, "it does not start with a manifest")?;
    let mut manifest = records.locate(Manifest::decode(&payload))?;
    let fits =
        manifest.logs.is_empty() && manifest.packs().is_empty() && manifest.next_file <= MAX_FILE;
    records.ensure(fits, "its manifest is not that of an archive")?;
    let mut due: BTreeMap<_, _> = manifest.tables().map(|table| (table.id, table.bytes)).collect();
    let mut taken: BTreeSet<_> = due.keys().copied().collect();

    let files =
        TableFiles::for_copy(dir, manifest.store, manifest.next_file, 1, Default::default());
    let (mut open, mut seq) = (Open::Nothing, manifest.flushed);
    loop {
        let (kind, payload) = records.next()?;
        let id = || records.locate(Decoder::new(&payload).u64()).map(FileId);
        let start = |name, expected| {
            files.dir.create(name).map(|file| Open::File { file, bytes: 0, expected })
        };
        let next = match (kind, &mut open) {
            (Kind::Piece, Open::File { file, bytes, .. }) => {
                file.write_at(&payload, *bytes)?;
                *bytes += payload.len() as u64;
                continue;
            }
            (Kind::Piece, Open::Log(log)) => {
                seq = seq.next();
                log.append(Record::Batch {
                    seq,
                    ops: records.locate(Ops::check(&payload))?.bytes(),
                })?;
                continue;
            }
            (Kind::Piece | Kind::Manifest, _) => {
                return records.locate(Err(Flaw::Damaged("a record is out of place")));
            }
            (Kind::Table, _) => {
                let expected = due.remove(&id()?);
                records.ensure(expected.is_some(), "a table is not listed, or comes twice")?;
                start(Name::Table(id()?), expected)?
            }
            (Kind::Values, _) => {
                let is_free = id()? < manifest.next_file && taken.insert(id()?);
                records.ensure(is_free, "a value file's number is wrong")?;
                start(Name::Values(id()?), None)?
            }
            (Kind::Memtable, _) => {
                let log = files.new_file_id();
                manifest.logs.push(log);
                Open::Log(LogWriter::create(&files.dir, manifest.store, log, 0)?)
            }
            (Kind::End, _) => Open::Nothing,
        };
        finish(std::mem::replace(&mut open, next), records)?;
        if kind == Kind::End {
            records.ensure(due.is_empty(), "a table is missing")?;
            return Ok(Manifest { next_file: files.next_file_id(), ..manifest });
        }
    }
}

fn finish(open: Open, records: &RecordReader<impl Read>) -> Result<()> {
    match open {
        Open::Nothing => Ok(()),
        Open::File { file, bytes, expected } => {
            records
                .ensure(expected.is_none_or(|size| size == bytes), "a table has the wrong size")?;
            file.sync()
        }
        Open::Log(mut log) => {
            // Without the mark, later damage would pass for a torn tail.
            let (file, durable) = log.written();
            log.append(Record::Mark { durable }).and_then(|()| file.sync())
        }
    }
}
