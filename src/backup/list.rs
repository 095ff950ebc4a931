//! What one backup consists of, and the bytes that say so.
//!
//! ```text
//! list    "siftbak\0" | version: u32 | extensions | id | time: u64 | bytes of new pieces |
//!         manifest: string | list of files | CRC of all that: u32
//! file    kind: u8 | number | list of pieces
//! piece   the id that it was written for | length | hash: 16 bytes
//! ```
//!
//! Invariant: a list that decodes has each log and table that its manifest names, and no other.

use std::collections::BTreeMap;

use super::names::{Hash, MAX_ID, MAX_PIECE_BYTES, Object};
use crate::base::clock::Time;
use crate::base::codec::{Decoded, Decoder, Flaw, ensure, put_extensions, put_string, put_varint};
use crate::fs::{FileId, Name};
use crate::manifest::Manifest;
use crate::table::TableRecord;

const MAGIC: [u8; 8] = *b"siftbak\0";
const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Piece {
    /// The backup that it was first written for.
    pub(super) id: u64,
    pub(super) len: usize,
    pub(super) hash: Hash,
}

impl Piece {
    pub(super) fn object(self) -> Object {
        Object::Piece(self.id, self.hash)
    }
}

pub(super) fn bytes_in<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> u64 {
    pieces.into_iter().map(|piece| piece.len as u64).sum()
}

pub(super) struct List {
    pub(super) id: u64,
    pub(super) time: Time,
    /// The size of the pieces that had to be copied for it.
    pub(super) new_bytes: u64,
    pub(super) manifest: Manifest,
    /// Each file is its pieces end to end.
    pub(super) files: BTreeMap<Name, Vec<Piece>>,
}

impl List {
    pub(super) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.files.values().flatten()
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        put_extensions(&mut out, &[]);
        put_varint(&mut out, self.id);
        out.extend(self.time.0.to_le_bytes());
        put_varint(&mut out, self.new_bytes);
        put_string(&mut out, &self.manifest.encode());
        put_varint(&mut out, self.files.len() as u64);
        for (name, pieces) in &self.files {
            let (kind, number) = match *name {
                Name::Log(number) => (1, number),
                Name::Table(number) => (2, number),
                Name::Values(number) => (3, number),
                _ => unreachable!("only numbered files are backed up"),
            };
            out.push(kind);
            put_varint(&mut out, number.0);
            put_varint(&mut out, pieces.len() as u64);
            for piece in pieces {
                put_varint(&mut out, piece.id);
                put_varint(&mut out, piece.len as u64);
                out.extend(piece.hash.0);
            }
        }
        out.extend(crc32fast::hash(&out).to_le_bytes());
        out
    }

    /// Decodes what should be the list of backup `id`.
    pub(super) fn decode(bytes: &[u8], id: u64) -> Decoded<Self> {
        let (covered, crc) =
            bytes.split_last_chunk().ok_or(Flaw::Damaged("the list is cut short"))?;
        ensure(
            u32::from_le_bytes(*crc) == crc32fast::hash(covered),
            "the list fails its checksum",
        )?;
        let from = &mut Decoder::new(covered);
        ensure(from.array() == Ok(MAGIC), "the file does not start like a siftdb backup")?;
        match from.u32()? {
            VERSION => from.extensions()?,
            version => return Err(Flaw::Newer("backup format version", version.into())),
        };
        ensure(from.varint()? == id, "the list was written under another name")?;
        let list = Self {
            id,
            time: Time(from.u64()?),
            new_bytes: from.varint()?,
            manifest: Manifest::decode(from.string()?)?,
            files: from.list(decode_file)?,
        };
        list.check().map(|()| list)
    }

    fn check(&self) -> Decoded<()> {
        let fits = |piece: &Piece| {
            (1..=self.id).contains(&piece.id) && (1..=MAX_PIECE_BYTES).contains(&piece.len)
        };
        ensure(self.pieces().all(fits), "a piece's name or length is out of range")?;
        ensure(self.new_bytes <= bytes_in(self.pieces()), "more was copied than there is")?;
        let is_counted =
            |name: &Name| name.id() < Some(self.manifest.next_file.min(FileId(MAX_ID)));
        ensure(self.files.keys().all(is_counted), "a file's number is out of range")?;

        let mut named: Vec<_> = self.manifest.files().collect();
        named.sort();
        let held = self.files.keys().filter(|name| !matches!(name, Name::Values(_)));
        ensure(held.eq(&named), "the list and its manifest name different files")?;
        let is_whole =
            |table: &TableRecord| bytes_in(&self.files[&Name::Table(table.id)]) == table.bytes;
        ensure(self.manifest.tables().all(is_whole), "a table's pieces do not add up to its size")
    }
}

fn decode_file(from: &mut Decoder<'_>) -> Decoded<(Name, Vec<Piece>)> {
    let name = match (from.u8()?, FileId(from.varint()?)) {
        (1, number) => Name::Log(number),
        (2, number) => Name::Table(number),
        (3, number) => Name::Values(number),
        (kind, _) => return Err(Flaw::Newer("kind of file", kind.into())),
    };
    let piece = |from: &mut Decoder<'_>| {
        Ok(Piece { id: from.varint()?, len: from.number()?, hash: Hash(from.array()?) })
    };
    Ok((name, from.list(piece)?))
}
