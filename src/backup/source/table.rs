//! Reads a table from end to end, past the block cache.
//!
//! A piece's hash only shows that it is what was read. That what was read is what the store wrote,
//! the table's own checksums show.
//!
//! Invariant: the bytes that are handed on are the very ones that were checked.

use std::ops::Range;

use super::log::{Check, Sink};
use crate::base::codec::{Decoded, Flaw, ensure};
use crate::base::error::Result;
use crate::base::frame::Frame;
use crate::base::tagged::Reference;
use crate::table::{Block, FOOTER_BYTES, Index, Properties, Table, decode_footer};

/// Neighbouring blocks are read together, up to about this much.
const READ_BYTES: u64 = 1 << 20;

pub(super) fn read_table(table: &Table, check: Check<'_>, sink: Sink<'_>) -> Result<()> {
    let file = table.file()?;
    let Properties { parts, stamp, blocks, value_files, .. } = &table.properties;
    let path = file.path();
    let at = |offset: u64| move |flaw: Flaw| flaw.at(path, offset);
    let is_whole = file.size()? == table.file_bytes;
    ensure(is_whole, "the table's size is not the one in the manifest").map_err(at(0))?;

    let place = parts.index();
    let index = Frame::check(&file.read(place.clone())?, place.start, *stamp)
        .and_then(|frame| Index::decode(frame.plain()?, *blocks, parts.data_bytes))
        .map_err(at(place.start))?;

    let (mut held, mut bytes, mut block) = (0..0, Vec::new(), Vec::new());
    for Range { start, end } in (0..index.len()).map(|number| index.extent(number)) {
        if end > held.end {
            held = start..parts.data_bytes.min(start + READ_BYTES).max(end);
            bytes = file.read(held.clone())?;
        }
        let stored = &bytes[(start - held.start) as usize..(end - held.start) as usize];
        let frame = Frame::check(stored, start, *stamp).map_err(at(start))?;
        if !value_files.is_empty() {
            let found = frame.unpack_into(&mut block).and_then(references).map_err(at(start))?;
            found.into_iter().try_for_each(check)?;
        }
        sink(stored)?;
    }

    let mut end = parts.data_bytes;
    for (_, extent) in parts.named() {
        let stored = file.read(extent.clone())?;
        // A block that a later version added may be compressed in a way that is unknown here.
        if let Err(flaw @ Flaw::Damaged(_)) = Frame::check(&stored, extent.start, *stamp) {
            return Err(at(extent.start)(flaw));
        }
        sink(&stored)?;
        end = extent.end;
    }

    let ending = file.read(end..table.file_bytes)?;
    let (properties, footer) = ending.split_at(ending.len() - FOOTER_BYTES as usize);
    decode_footer(footer)
        .and_then(|_| Properties::decode(properties, end))
        .and_then(|found| ensure(found.stamp == *stamp, "the properties are another table's"))
        .map_err(at(end))?;
    sink(&ending)
}

fn references(block: &[u8]) -> Decoded<Vec<Reference>> {
    let block = Block::parse(block)?;
    let reference = |position| block.entry(position).map(|entry| entry.value.reference());
    (0..block.len()).filter_map(|position| reference(position).transpose()).collect()
}
