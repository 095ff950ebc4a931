//! The end of a pack, which lists its tables. Only verify and repair read it.
//!
//! ```text
//! directory   list of (table | size) | its offset: u64 | version: u32 | CRC: u32 | "siftpak\0"
//! ```

use std::ops::Range;

use crate::base::codec::{Decoded, Decoder, FORMAT_VERSION, check_version, ensure, put_varint};
use crate::fs::FileId;

pub(crate) const PACK_MAGIC: [u8; 8] = *b"siftpak\0";
const FOOTER_BYTES: usize = 24;

/// The directory of tables with these sizes, which end at `offset`.
pub(super) fn encode_directory(tables: &[(FileId, u64)], offset: u64) -> Vec<u8> {
    let mut out = Vec::new();
    put_varint(&mut out, tables.len() as u64);
    tables.iter().flat_map(|&(id, bytes)| [id.0, bytes]).for_each(|n| put_varint(&mut out, n));
    out.extend(offset.to_le_bytes());
    out.extend(FORMAT_VERSION.to_le_bytes());
    out.extend(crc32fast::hash(&out).to_le_bytes());
    out.extend(PACK_MAGIC);
    out
}

/// Where each table lies in a whole pack.
pub(crate) fn decode_directory(pack: &[u8]) -> Decoded<Vec<(FileId, Range<u64>)>> {
    let footer_start = pack.len().saturating_sub(FOOTER_BYTES);
    let footer = &mut Decoder::new(&pack[footer_start..]);
    let (offset, version, crc) = (footer.u64()?, footer.u32()?, footer.u32()?);
    ensure(footer.array()? == PACK_MAGIC, "the file does not end like a siftdb pack")?;
    ensure(offset < footer_start as u64, "the footer points past itself")?;
    let covered = &pack[offset as usize..footer_start + 12];
    ensure(crc == crc32fast::hash(covered), "the pack's directory fails its checksum")?;
    check_version(version)?;

    let mut end = 0_u64;
    let from = &mut Decoder::new(&pack[offset as usize..footer_start]);
    let tables = from.list(|from| {
        let (id, start) = (FileId(from.varint()?), end);
        end = start.saturating_add(from.varint()?);
        ensure(id.0 < 1 << 60 && start < end, "a table's number or size is out of range")?;
        Ok((id, start..end))
    })?;
    ensure(end == offset && from.rest().is_empty(), "the tables do not fill the pack")
        .map(|()| tables)
}
