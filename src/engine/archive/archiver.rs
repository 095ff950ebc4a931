//! Turns a snapshot into an archive, a record at a time, as it is read.
//!
//! Invariant: it writes nothing, and reads only what the snapshot holds.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Cursor, Read};
use std::iter;
use std::sync::Arc;

use super::record::{Kind, PIECE_BYTES, RecordWriter};
use crate::base::error::Result;
use crate::engine::View;
use crate::fs::{FileId, Name};
use crate::manifest::Manifest;
use crate::memtable::{MemtableView, Offset};
use crate::table::Table;

/// Something that is still to be sent.
enum Part {
    Record(Kind, Vec<u8>),
    /// A file, from an offset on.
    File(Source, u64),
    Writes(MemtableView, Offset),
}

enum Source {
    Table(Arc<Table>),
    Values(FileId),
}

pub(crate) struct Archiver {
    /// Keeps the files.
    view: View,
    parts: VecDeque<Part>,
    writer: RecordWriter,
    unread: Cursor<Vec<u8>>,
}

impl Archiver {
    pub(crate) fn new(view: &View) -> Self {
        let (state, memtables, time) = view.pinned().expect("a snapshot's view is pinned");
        let values: BTreeSet<_> = state.value_files().map(|file| file.id).collect();
        let manifest = state.manifest(&view.store.files).without_packs();
        let mut manifest = Manifest { time, logs: Vec::new(), ..manifest };
        // A follower may have met value files that are newer than its manifest.
        manifest.next_file =
            values.iter().map(|id| FileId(id.0 + 1)).fold(manifest.next_file, Ord::max);

        let file = |kind, id: FileId, source| {
            [Part::Record(kind, id.0.to_le_bytes().into()), Part::File(source, 0)]
        };
        let table =
            |table: &Arc<Table>| file(Kind::Table, table.id(), Source::Table(Arc::clone(table)));
        let memtable = |view: &MemtableView| {
            [Part::Record(Kind::Memtable, Vec::new()), Part::Writes(view.clone(), 0)]
        };
        let parts = iter::once(Part::Record(Kind::Manifest, manifest.encode()))
            .chain(state.tables().flat_map(table))
            .chain(values.into_iter().flat_map(|id| file(Kind::Values, id, Source::Values(id))))
            .chain(memtables.iter().rev().flat_map(memtable))
            .chain([Part::Record(Kind::End, Vec::new())])
            .collect();
        Self {
            view: view.clone(),
            parts,
            writer: RecordWriter::default(),
            unread: Cursor::default(),
        }
    }

    /// A failure leaves all as it was, so reading on cannot skip a piece.
    fn next_record(&mut self) -> Result<Option<(Kind, Vec<u8>)>> {
        while let Some(part) = self.parts.front_mut() {
            let piece = match part {
                Part::Record(kind, payload) => {
                    let record = (*kind, std::mem::take(payload));
                    self.parts.pop_front();
                    return Ok(Some(record));
                }
                Part::File(source, start) => {
                    // A value file may still grow, by values that nothing in the archive refers to.
                    let file = match source {
                        Source::Table(table) => table.file()?,
                        Source::Values(id) => self.view.store.files.reader(Name::Values, *id)?,
                    };
                    let end = file.size()?.clamp(*start, *start + PIECE_BYTES as u64);
                    file.read(*start..end).inspect(|_| *start = end)?
                }
                Part::Writes(memtable, from) => memtable.copy_writes(from),
            };
            if !piece.is_empty() {
                return Ok(Some((Kind::Piece, piece)));
            }
            self.parts.pop_front();
        }
        Ok(None)
    }
}

impl Read for Archiver {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64
            && let Some((kind, payload)) = self.next_record().map_err(io::Error::other)?
        {
            self.unread.set_position(0);
            self.unread.get_mut().clear();
            self.writer.encode(kind, &payload, self.unread.get_mut());
        }
        self.unread.read(buffer)
    }
}
