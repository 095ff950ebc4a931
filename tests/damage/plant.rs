//! Turns a fuzzer's bytes into a file of the sample store, and the sample's files into such bytes.
//!
//! An input holds what the decoders see, and none of the checksums, offsets and lengths around it.
//! Those are worked out here, so a part can grow or shrink and still be reached. A `BREAK` stands
//! between two parts:
//!
//! ```text
//! manifest   a copy's fields
//! log        for each record   type: u8 | number: u64 | payload
//! table      which of the sample's: u8 | the properties before their two offsets | and after them
//!            | filter block | index, or nothing for the right one | for each block   separator | block
//! ```

use std::sync::LazyLock;

use siftdb::SimDisk;
use siftdb::inspect::{Region, layout};

use super::forge::{SAMPLE, mend};
use super::sample::{DIR, files};

const BREAK: [u8; 4] = [0xfe, b'|', b'|', 0xfd];
const CRC: [u8; 4] = [0; 4];
const VERSION: [u8; 4] = 1_u32.to_le_bytes();
const LOG_HEADER_BYTES: usize = 40;
/// The filter block's place among a table's parts.
const FILTER: usize = 3;

/// A path and its file's bytes.
type File = (String, Vec<u8>);

static MANIFEST: LazyLock<File> = LazyLock::new(|| originals("MANIFEST").remove(0));
static LOG: LazyLock<File> = LazyLock::new(|| originals(".wal").remove(0));
static TABLES: LazyLock<Vec<File>> = LazyLock::new(|| originals(".table"));
static TABLE_PARTS: LazyLock<Vec<Vec<Vec<u8>>>> = LazyLock::new(|| {
    (0..).zip(&*TABLES).map(|(which, (_, file))| table_parts(which, file)).collect()
});

/// The sample store with one file replaced.
pub struct Planted {
    pub disk: SimDisk,
    pub path: &'static str,
}

fn originals(ending: &str) -> Vec<File> {
    files(&SAMPLE.disk).into_iter().filter(|(path, _)| path.ends_with(ending)).collect()
}

fn planted(path: &'static str, file: &[u8]) -> Planted {
    let disk = SAMPLE.disk.copy(0);
    disk.write(path, file).unwrap();
    Planted { disk, path }
}

fn split(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(at) = input.array_windows().position(|window| *window == BREAK) {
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

pub fn manifest_seed() -> Vec<u8> {
    MANIFEST.1[16..MANIFEST.1.len() / 2 - CRC.len()].to_vec()
}

fn manifest_file(fields: &[u8]) -> Vec<u8> {
    let (mut copy, length) = (Vec::new(), (fields.len() as u32).to_le_bytes());
    append(&mut copy, "copy", &[b"siftman\0", &VERSION, &length, fields, &CRC]);
    copy.repeat(2)
}

pub fn manifest(input: &[u8]) -> Planted {
    planted(&MANIFEST.0, &manifest_file(input))
}

pub fn log_seed() -> Vec<u8> {
    let record = |region: &Region<'_>| {
        let record = &LOG.1[region.offset as usize..][..region.len as usize];
        [&record[4..5], &record[9..17], &record[21..]].concat()
    };
    Vec::from_iter(layout(&LOG.1).regions[1..].iter().map(record)).join(&BREAK[..])
}

pub fn log(input: &[u8]) -> Planted {
    let mut file = LOG.1[..LOG_HEADER_BYTES].to_vec();
    for part in split(input) {
        if let Some(([kind, number @ ..], payload)) = part.split_first_chunk::<9>() {
            let length = (payload.len() as u32).to_le_bytes();
            append(&mut file, "batch", &[&CRC, &[*kind], &length, number, &CRC, payload]);
        } else {
            // Too short for a record, so it stands for a torn one.
            file.extend(part);
        }
    }
    planted(&LOG.0, &file)
}

pub fn table_seeds() -> Vec<Vec<u8>> {
    TABLE_PARTS.iter().map(|parts| parts.join(&BREAK[..])).collect()
}

fn table_parts(which: u8, file: &[u8]) -> Vec<Vec<u8>> {
    let regions = layout(file).regions;
    let [blocks @ .., filter, index, properties, _footer] = &regions[..] else { unreachable!() };
    let between = |start: u64, end: u64| file[start as usize..end as usize].to_vec();
    let end = |region: &Region<'_>| region.offset + region.len - CRC.len() as u64;

    let fields = properties.fields();
    let offsets = fields.iter().position(|field| field.meaning.starts_with("end of")).unwrap();
    let mut parts = vec![
        vec![which],
        between(properties.offset, fields[offsets].offset),
        between(fields[offsets + 2].offset, end(properties) - 1),
        between(filter.offset, end(filter) - 1),
        Vec::new(),
    ];
    // A block's last byte says how it is compressed, and a separator's first is its length.
    for (block, key) in blocks.iter().zip(index.fields().iter().step_by(2)) {
        parts.extend([
            between(key.offset + 1, key.offset + key.len),
            between(block.offset, end(block)),
        ]);
    }
    parts
}

pub fn table(input: &[u8]) -> Option<Planted> {
    table_from(&split(input))
}

/// One of the sample's tables with another filter block.
pub fn filter_block(which: u8, block: &[u8]) -> Option<Planted> {
    let parts = &TABLE_PARTS[usize::from(which) % TABLES.len()];
    let mut parts = Vec::from_iter(parts.iter().map(Vec::as_slice));
    parts[FILTER] = block;
    table_from(&parts)
}

fn table_from(parts: &[&[u8]]) -> Option<Planted> {
    let &[&[which], before, after, filter, index, ref blocks @ ..] = parts else { return None };
    let (mut file, mut right_index, uncompressed) = (Vec::new(), Vec::new(), &[0][..]);
    for &[separator, block] in blocks.as_chunks().0 {
        let len = append(&mut file, "data block", &[block, &CRC]);
        right_index.extend([&varint(separator.len()), separator, &varint(len)].concat());
    }
    let filter_offset = varint(file.len());
    if !filter.is_empty() {
        append(&mut file, "filter block", &[filter, uncompressed, &CRC]);
    }
    let index_offset = varint(file.len());
    let index = if index.is_empty() { &right_index } else { index };
    append(&mut file, "index", &[index, uncompressed, &CRC]);
    let offset = (file.len() as u64).to_le_bytes();
    append(
        &mut file,
        "properties",
        &[before, &filter_offset, &index_offset, after, uncompressed, &CRC],
    );
    append(&mut file, "footer", &[&offset, &VERSION, &CRC, b"sifttbl\0"]);

    // The manifest lists each table's number and size.
    let (path, original) = &TABLES[usize::from(which) % TABLES.len()];
    let number = path[DIR.len() + 1..].trim_end_matches(".table").parse().unwrap();
    let [old, new] =
        [original.len(), file.len()].map(|size| [varint(number), varint(size)].concat());
    let mut fields = manifest_seed();
    let at = fields.windows(old.len()).rposition(|window| window == old).unwrap();
    fields.splice(at..at + old.len(), new);

    let planted = planted(path, &file);
    planted.disk.write(&MANIFEST.0, manifest_file(&fields)).unwrap();
    Some(planted)
}
