//! What a manifest says, and its bytes.
//!
//! ```text
//! file       copy | copy
//! copy       "siftman\0" | version: u32 | length: u32 | content | CRC of all that: u32
//! content    extensions | store: u64 | next file | next keyspace | flushed | list of logs |
//!            list of keyspaces
//! keyspace   id | name: string | settings | extensions | list of runs, newest first
//! run        level: u8 | list of (file | size | stamp: u32), in key order
//! ```
//!
//! The extension `packs` has a (table | pack | offset) for each table that lies in a pack.
//!
//! Format 1 has no stamps, and no extensions in a keyspace. It is read, but never written.

use std::collections::{BTreeMap, BTreeSet};

use super::loads::Loads;
use crate::base::clock::Time;
use crate::base::codec::{
    Decoded, Decoder, FORMAT_VERSION, Flaw, check_version, ensure, put_extensions, put_string,
    put_varint,
};
use crate::base::entry::KeyspaceId;
use crate::base::frame::Stamp;
use crate::fs::{FileId, Name};
use crate::table::{Place, TableRecord};
use crate::tree::{BOTTOM, Settings};
use crate::wal::SeqNo;

pub(crate) const MAGIC: [u8; 8] = *b"siftman\0";
pub(crate) const DEFAULT_KEYSPACE: &str = "default";
pub(crate) const MAX_NAME_BYTES: usize = 255;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Manifest {
    /// The store's time when this was written, or 0 if nothing in it has ever had a deadline.
    pub(crate) time: Time,
    pub(crate) loads: Loads,
    pub(crate) store: u64,
    pub(crate) next_file: FileId,
    pub(crate) next_keyspace: KeyspaceId,
    /// The last batch that the tables hold. The first log goes on from there.
    pub(crate) flushed: SeqNo,
    /// Oldest first.
    pub(crate) logs: Vec<FileId>,
    pub(crate) keyspaces: Vec<KeyspaceRecord>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct KeyspaceRecord {
    pub(crate) id: KeyspaceId,
    pub(crate) name: String,
    pub(crate) settings: Settings,
    pub(crate) runs: Vec<RunRecord>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RunRecord {
    pub(crate) level: u8,
    pub(crate) tables: Vec<TableRecord>,
}

impl Manifest {
    pub(crate) fn of_new_store(store: u64) -> Self {
        let (id, name) = (KeyspaceId::DEFAULT, DEFAULT_KEYSPACE.into());
        Self {
            time: Time(0),
            loads: Loads::default(),
            store,
            next_file: FileId(1),
            next_keyspace: KeyspaceId(1),
            flushed: SeqNo(0),
            logs: Vec::new(),
            keyspaces: vec![KeyspaceRecord {
                id,
                name,
                settings: Settings::default(),
                runs: Vec::new(),
            }],
        }
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = &TableRecord> {
        self.keyspaces.iter().flat_map(|keyspace| &keyspace.runs).flat_map(|run| &run.tables)
    }

    fn tables_mut(&mut self) -> impl Iterator<Item = &mut TableRecord> {
        let runs = self.keyspaces.iter_mut().flat_map(|keyspace| &mut keyspace.runs);
        runs.flat_map(|run| &mut run.tables)
    }

    pub(crate) fn packs(&self) -> BTreeSet<FileId> {
        self.tables().filter_map(|table| Some(table.place?.pack)).collect()
    }

    /// Every log, table and pack that it names.
    pub(crate) fn files(&self) -> impl Iterator<Item = Name> {
        let tables = self.tables().map(|table| Name::Table(table.id));
        let packs = self.packs().into_iter().map(Name::Pack);
        self.logs.iter().map(|&id| Name::Log(id)).chain(tables).chain(packs)
    }

    /// For a copy in which each table has a file of its own.
    pub(crate) fn without_packs(mut self) -> Self {
        self.tables_mut().for_each(|table| table.place = None);
        self
    }

    /// One copy.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let out = &mut Vec::new();
        let time =
            if self.time > Time(0) { self.time.0.to_le_bytes().to_vec() } else { Vec::new() };
        let mut places = Vec::new();
        for (table, at) in self.tables().filter_map(|table| Some((table.id, table.place?))) {
            [table.0, at.pack.0, at.offset].into_iter().for_each(|n| put_varint(&mut places, n));
        }
        put_extensions(out, &[("time", time), ("loads", self.loads.encode()), ("packs", places)]);
        out.extend(self.store.to_le_bytes());
        let numbers =
            [self.next_file.0, self.next_keyspace.0, self.flushed.0, self.logs.len() as u64];
        numbers.into_iter().chain(self.logs.iter().map(|id| id.0)).for_each(|n| put_varint(out, n));
        put_varint(out, self.keyspaces.len() as u64);
        for keyspace in &self.keyspaces {
            put_varint(out, keyspace.id.0);
            put_string(out, keyspace.name.as_bytes());
            keyspace.settings.encode(out);
            put_varint(out, keyspace.runs.len() as u64);
            for run in &keyspace.runs {
                out.push(run.level);
                put_varint(out, run.tables.len() as u64);
                for table in &run.tables {
                    put_varint(out, table.id.0);
                    put_varint(out, table.bytes);
                    out.extend(table.stamp.0.to_le_bytes());
                }
            }
        }
        let length = (out.len() as u32).to_le_bytes();
        let mut copy = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes(), &length, out].concat();
        copy.extend(crc32fast::hash(&copy).to_le_bytes());
        copy
    }

    /// The copy at the start of `bytes`.
    pub(crate) fn decode(bytes: &[u8]) -> Decoded<Self> {
        let from = &mut Decoder::new(bytes);
        ensure(from.array() == Ok(MAGIC), "the file does not start like a siftdb manifest")?;
        let (version, length) = (from.u32()?, from.u32()?);
        let content = from.take(length as usize)?;
        let covered = &bytes[..bytes.len() - from.rest().len()];
        ensure(from.u32()? == crc32fast::hash(covered), "the manifest fails its checksum")?;
        check_version(version)?;

        let from = &mut Decoder::new(content);
        let extensions = from.extensions()?;
        let mut manifest = Self {
            time: Time(extensions.get("time", Decoder::u64)?.unwrap_or(0).min(Time::NEVER.0 - 1)),
            loads: extensions.get("loads", Loads::decode)?.unwrap_or_default(),
            store: from.u64()?,
            next_file: FileId(from.varint()?),
            next_keyspace: KeyspaceId(from.varint()?),
            flushed: SeqNo(from.varint()?),
            logs: from.list(|from| from.varint().map(FileId))?,
            keyspaces: from.list(|from| decode_keyspace(from, version))?,
        };
        let mut places = extensions.get("packs", decode_places)?.unwrap_or_default();
        manifest.tables_mut().for_each(|table| table.place = places.remove(&table.id));
        ensure(places.is_empty(), "a table has a place, but is in no run")?;
        manifest.check().map(|()| manifest)
    }

    fn check(&self) -> Decoded<()> {
        let counters = [self.next_file.0, self.next_keyspace.0, self.flushed.0];
        ensure(counters.iter().all(|&n| n < 1 << 62), "a counter is out of range")?;
        let mut seen = BTreeSet::new();
        let mut files = self.files().filter_map(Name::id);
        ensure(files.all(|id| id < self.next_file && seen.insert(id)), "a file's number is wrong")?;

        let ids: Vec<_> =
            self.keyspaces.iter().map(|keyspace| keyspace.id).chain([self.next_keyspace]).collect();
        ensure(ids.is_sorted_by(|a, b| a < b), "the keyspaces are out of order")?;
        // No call could reach a keyspace with such a name.
        let mut names = BTreeSet::new();
        for KeyspaceRecord { name, .. } in &self.keyspaces {
            let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
            ensure(fits && names.insert(name), "a keyspace's name is empty, too long or taken")?;
        }
        let first = self.keyspaces.first().map(|keyspace| (keyspace.id, &*keyspace.name));
        ensure(
            first == Some((KeyspaceId::DEFAULT, DEFAULT_KEYSPACE)),
            "the default keyspace is missing",
        )
    }
}

fn decode_places(from: &mut Decoder<'_>) -> Decoded<BTreeMap<FileId, Place>> {
    let mut places = BTreeMap::new();
    while !from.rest().is_empty() {
        let (table, pack) = (FileId(from.varint()?), FileId(from.varint()?));
        places.insert(table, Place { pack, offset: from.number::<u32>()?.into() });
    }
    Ok(places)
}

fn decode_keyspace(from: &mut Decoder<'_>, version: u32) -> Decoded<KeyspaceRecord> {
    let id = KeyspaceId(from.varint()?);
    let name =
        str::from_utf8(from.string()?).map_err(|_| Flaw::Damaged("a name is not UTF-8"))?.into();
    let settings = Settings::decode(from, version)?;
    let runs: Vec<_> = from.list(|from| {
        let level = from.u8()?;
        let tables: Vec<_> = from.list(|from| {
            let (id, bytes) = (FileId(from.varint()?), from.varint()?);
            let stamp = if version > 1 { Stamp(from.u32()?) } else { Stamp::NONE };
            Ok(TableRecord { id, bytes, stamp, place: None })
        })?;
        ensure(level <= BOTTOM && !tables.is_empty(), "a run is empty or too deep")?;
        Ok(RunRecord { level, tables })
    })?;
    ensure(
        runs.is_sorted_by(|a, b| a.level == 0 || a.level < b.level),
        "the levels are out of order",
    )?;
    Ok(KeyspaceRecord { id, name, settings, runs })
}
