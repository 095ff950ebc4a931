//! Turns a fuzzer's bytes into a file of a sample store, and the samples' files into such bytes.
//!
//! An input holds what the decoders see, and none of the checksums, stamps, offsets and lengths around
//! it. Those are worked out here, so a part can grow or shrink and still be reached. An input's first
//! byte chooses the file to replace, and with it the format. A `BREAK` stands between two parts:
//!
//! ```text
//! manifest   a copy's fields
//! log        for each record   type: u8 | number: u64 | payload
//! values     for each value   content | stamp: u32 | kind: u8
//! pack       the directory's list | its offset and version | the tables, each part nothing for the
//!            sample's
//! table      the properties before their directory | that, or nothing for the right one | after it
//!            | filter block | index, or nothing for the right one | a block with an unknown name
//!            | outliers | range filter | for each block   separator | block
//! ```

use std::sync::LazyLock;

use siftdb::SimDisk;
use siftdb::inspect::{Region, layout};

use super::forge::{FORMAT_2, SAMPLES, mend};
use super::sample::{DIR, files};

const BREAK: [u8; 4] = [0xfe, b'|', b'|', 0xfd];
const CRC: [u8; 4] = [0; 4];
const LOG_HEADER_BYTES: usize = 40;
const VALUES_HEADER_BYTES: usize = 32;
/// The bit in a frame's kind that says that it has a stamp.
const STAMPED: u8 = 0x80;
/// Places among a table's parts.
const FILTER: usize = 3;
const LATER: usize = 5;

/// A file of one of the samples.
struct Original {
    sample: usize,
    path: String,
    bytes: Vec<u8>,
}

static MANIFESTS: LazyLock<Vec<Original>> = LazyLock::new(|| originals("MANIFEST"));
static LOGS: LazyLock<Vec<Original>> = LazyLock::new(|| originals(".wal"));
static VALUES: LazyLock<Vec<Original>> = LazyLock::new(|| originals(".values"));
static PACKS: LazyLock<Vec<Original>> = LazyLock::new(|| originals(".pack"));
static TABLES: LazyLock<Vec<Original>> = LazyLock::new(|| originals(".table"));
static TABLE_PARTS: LazyLock<Vec<Vec<Vec<u8>>>> =
    LazyLock::new(|| TABLES.iter().map(|table| table_parts(&table.bytes)).collect());

/// A sample store with one file replaced.
pub struct Planted {
    pub disk: SimDisk,
    pub path: &'static str,
}

/// Each sample's first such file, then each one's second, and so on. So a place in the list, modulo
/// the number of samples, gives the sample.
fn originals(ending: &str) -> Vec<Original> {
    let mut all = Vec::new();
    for sample in 0..SAMPLES.len() {
        let files = files(&SAMPLES[sample].disk).into_iter();
        let files = files.filter(|(path, _)| path.ends_with(ending));
        all.extend(files.map(|(path, bytes)| Original { sample, path, bytes }).enumerate());
    }
    all.sort_by_key(|(nth, _)| *nth);
    all.into_iter().map(|(_, original)| original).collect()
}

fn planted(original: &'static Original, file: &[u8]) -> Planted {
    let disk = SAMPLES[original.sample].disk.copy(0);
    disk.write(&original.path, file).unwrap();
    Planted { disk, path: &original.path }
}

fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(at) = input.windows(BREAK.len()).position(|window| window == BREAK) {
        parts.push(&input[..at]);
        input = &input[at + BREAK.len()..];
    }
    parts.push(input);
    parts
}

/// Appends a region with sound checksums, and returns its length.
fn append(file: &mut Vec<u8>, name: &str, fields: &[&[u8]]) -> usize {
    let start = file.len();
    file.extend(fields.concat());
    let end = file.len();
    mend(file, name, start..end);
    end - start
}

pub fn varint(n: usize) -> Vec<u8> {
    if n < 0x80 { vec![n as u8] } else { [vec![n as u8 | 0x80], varint(n >> 7)].concat() }
}

pub fn manifest_seed(sample: usize) -> Vec<u8> {
    let file = &MANIFESTS[sample].bytes;
    file[16..file.len() / 2 - CRC.len()].to_vec()
}

fn manifest_file(sample: usize, fields: &[u8]) -> Vec<u8> {
    let (mut copy, length) = (Vec::new(), (fields.len() as u32).to_le_bytes());
    let magic_and_version = &MANIFESTS[sample].bytes[..12];
    append(&mut copy, "copy", &[magic_and_version, &length, fields, &CRC]);
    copy.repeat(2)
}

pub fn manifest(sample: usize, input: &[u8]) -> Planted {
    planted(&MANIFESTS[sample], &manifest_file(sample, input))
}

pub fn log_seed(sample: usize) -> Vec<u8> {
    let file = &LOGS[sample].bytes;
    let record = |region: &Region<'_>| {
        let record = &file[region.offset as usize..][..region.len as usize];
        [&record[4..5], &record[9..17], &record[21..]].concat()
    };
    Vec::from_iter(layout(file).regions[1..].iter().map(record)).join(&BREAK[..])
}

pub fn log(sample: usize, input: &[u8]) -> Planted {
    let mut file = LOGS[sample].bytes[..LOG_HEADER_BYTES].to_vec();
    for part in split(input) {
        if let Some(([kind, number @ ..], payload)) = part.split_first_chunk::<9>() {
            let length = (payload.len() as u32).to_le_bytes();
            append(&mut file, "batch", &[&CRC, &[*kind], &length, number, &CRC, payload]);
        } else {
            // Too short for a record, so it stands for a torn one.
            file.extend(part);
        }
    }
    planted(&LOGS[sample], &file)
}

pub fn values_seeds() -> Vec<Vec<u8>> {
    let seed = |(nth, Original { sample, bytes, .. }): (usize, &Original)| {
        let frame =
            |value: &Region<'_>| &bytes[value.offset as usize..][4..value.len as usize - CRC.len()];
        let frames = Vec::from_iter(layout(bytes).regions[1..].iter().map(frame));
        [vec![(nth * SAMPLES.len() + sample) as u8], frames.join(&BREAK[..])].concat()
    };
    VALUES.iter().enumerate().map(seed).collect()
}

pub fn values(which: u8, input: &[u8]) -> Planted {
    let original = &VALUES[usize::from(which) / SAMPLES.len() % VALUES.len()];
    let mut file = original.bytes[..VALUES_HEADER_BYTES].to_vec();
    for frame in split(input) {
        let length = ((frame.len() + CRC.len()) as u32).to_le_bytes();
        append(&mut file, "value", &[&length, frame, &CRC]);
    }
    planted(original, &file)
}

/// The sample's tables, and the list in its directory.
fn pack_parts() -> (&'static [u8], &'static [u8]) {
    let file = &PACKS[0].bytes;
    let directory = layout(file).regions.last().unwrap().offset as usize;
    file[..file.len() - 24].split_at(directory)
}

pub fn pack_seeds() -> Vec<Vec<u8>> {
    let (tables, list) = pack_parts();
    let footer = &PACKS[0].bytes[tables.len() + list.len()..][..12];
    let seed = |parts: &[&[u8]]| [vec![PACKS[0].sample as u8], parts.join(&BREAK[..])].concat();
    vec![seed(&[list]), seed(&[list, footer]), seed(&[list, &[], tables])]
}

pub fn pack(input: &[u8]) -> Planted {
    let (parts, (tables, list)) = (split(input), pack_parts());
    let part = |at: usize| parts.get(at).copied().filter(|part| !part.is_empty());
    let mut file = part(2).unwrap_or(tables).to_vec();
    let right = [&(file.len() as u64).to_le_bytes()[..], &2_u32.to_le_bytes()].concat();
    let footer = part(1).filter(|footer| footer.len() == right.len()).unwrap_or(&right);
    append(&mut file, "directory", &[part(0).unwrap_or(list), footer, &CRC, b"siftpak\0"]);
    planted(&PACKS[0], &file)
}

pub fn table_seeds() -> Vec<Vec<u8>> {
    let seed = |(which, parts): (u8, &Vec<Vec<u8>>)| [vec![which], parts.join(&BREAK[..])].concat();
    (0..).zip(&*TABLE_PARTS).map(seed).collect()
}

/// The stamp in the frame of a table's properties. In format 1 it is empty.
fn stamp(table: &[u8]) -> &[u8] {
    let kind = table.len() - 24 - CRC.len() - 1;
    if table[kind] & STAMPED == 0 { &[] } else { &table[kind - 4..kind] }
}

fn table_parts(file: &[u8]) -> Vec<Vec<u8>> {
    let mut regions = layout(file).regions;
    let outliers = regions.extract_if(.., |region| region.name == "outliers").next();
    let ranges = regions.extract_if(.., |region| region.name == "range filter").next();
    let [blocks @ .., filter, index, properties, _footer] = &regions[..] else { unreachable!() };
    let between = |start: u64, end: u64| file[start as usize..end as usize].to_vec();
    let kind = |region: &Region<'_>| region.offset + region.len - CRC.len() as u64 - 1;
    let end = |region: &Region<'_>| kind(region) - stamp(file).len() as u64;

    let fields = properties.fields();
    let start = |of| fields.iter().find(|field| field.meaning.starts_with(of)).unwrap().offset;
    let mut parts = vec![
        between(properties.offset, start("end of the data blocks")),
        Vec::new(),
        between(start("the key range"), end(properties)),
        between(filter.offset, end(filter)),
        Vec::new(),
        Vec::new(),
        outliers.map_or(Vec::new(), |outliers| between(outliers.offset, end(&outliers))),
        ranges.map_or(Vec::new(), |ranges| between(ranges.offset, end(&ranges))),
    ];
    // A block's last byte is its frame's kind, and a separator's first is its length.
    for (block, key) in blocks.iter().zip(index.fields().iter().step_by(2)) {
        parts.extend([
            between(key.offset + 1, key.offset + key.len),
            [between(block.offset, end(block)), vec![file[kind(block) as usize]]].concat(),
        ]);
    }
    parts
}

pub fn table(which: u8, input: &[u8]) -> Option<Planted> {
    table_from(&TABLES[usize::from(which) % TABLES.len()], &split(input))
}

/// One of the samples' tables with another filter block.
pub fn filter_block(which: u8, block: &[u8]) -> Option<Planted> {
    with_part(usize::from(which) % TABLES.len(), FILTER, block)
}

/// A table in format 2 with one more block, named `later`.
pub fn later_block(block: &[u8]) -> Planted {
    with_part(FORMAT_2, LATER, block).unwrap()
}

fn with_part(table: usize, place: usize, part: &[u8]) -> Option<Planted> {
    let mut parts = Vec::from_iter(TABLE_PARTS[table].iter().map(Vec::as_slice));
    parts[place] = part;
    table_from(&TABLES[table], &parts)
}

fn table_from(original: &'static Original, parts: &[&[u8]]) -> Option<Planted> {
    let &[before, directory, after, filter, index, later, outliers, ranges, ref blocks @ ..] =
        parts
    else {
        return None;
    };
    let (mut file, mut right_index, stamp) = (Vec::new(), Vec::new(), stamp(&original.bytes));
    for &[separator, block] in blocks.as_chunks().0 {
        let (content, kind) = block.split_at(block.len().saturating_sub(1));
        let len = append(&mut file, "data block", &[content, stamp, kind, &CRC]);
        right_index.extend([&varint(separator.len()), separator, &varint(len)].concat());
    }
    let trailer = &[stamp, &[if stamp.is_empty() { 0 } else { STAMPED }], &CRC].concat();
    let index = if index.is_empty() { &right_index } else { index };
    let (data_end, mut index_offset, mut named) = (varint(file.len()), Vec::new(), Vec::new());
    for (name, block) in [
        ("filter", filter),
        ("windows", ranges),
        ("later", later),
        ("index", index),
        ("outliers", outliers),
    ] {
        if name == "index" || !block.is_empty() {
            if name == "index" {
                index_offset = varint(file.len());
            }
            let len = append(&mut file, name, &[block, trailer]);
            named.push([&varint(name.len()), name.as_bytes(), &varint(len)].concat());
        }
    }
    let directory = match (directory, stamp) {
        ([], []) => &[data_end, index_offset].concat(),
        ([], _) => &[data_end, varint(named.len()), named.concat()].concat(),
        _ => directory,
    };
    let offset = (file.len() as u64).to_le_bytes();
    append(&mut file, "properties", &[before, directory, after, trailer]);
    let version = &original.bytes[original.bytes.len() - 16..][..4];
    append(&mut file, "footer", &[&offset, version, &CRC, b"sifttbl\0"]);

    // The manifest lists each table's number and size.
    let number = original.path[DIR.len() + 1..].trim_end_matches(".table").parse().unwrap();
    let [old, new] =
        [original.bytes.len(), file.len()].map(|size| [varint(number), varint(size)].concat());
    let mut fields = manifest_seed(original.sample);
    let at = fields.windows(old.len()).rposition(|window| window == old).unwrap();
    fields.splice(at..at + old.len(), new);

    let (planted, manifest) = (planted(original, &file), &MANIFESTS[original.sample]);
    planted.disk.write(&manifest.path, manifest_file(original.sample, &fields)).unwrap();
    Some(planted)
}
