//! Saves what is left of one table.
//!
//! A damaged filter or index costs nothing, since both follow from the keys. A damaged data block
//! costs the keys between its neighbours:
//!
//! ```text
//! ant … cat | ???????? | fox … owl        in doubt: after cat and before fox
//! ```

use std::sync::Arc;

use super::work::Work;
use crate::base::error::Result;
use crate::base::frame::Stamp;
use crate::base::span::{Edge, Span};
use crate::fs::FileId;
use crate::inspect::survey::{Part, Survey};
use crate::table::{Properties, Table, TableRecord};

#[derive(Default)]
pub(super) struct Saved {
    pub(super) table: Option<Arc<Table>>,
    /// Without these, its key range and its range deletes are unknown.
    pub(super) properties: Option<Properties>,
    /// Where it had, or may have had, entries that are not in `table`.
    pub(super) lost: Vec<Span>,
}

/// Reads the file `id`, whose keys lie in `room`. `listed` is what the manifest says of it.
pub(super) fn save(
    work: &mut Work<'_>,
    id: FileId,
    listed: Option<TableRecord>,
    room: Span,
) -> Result<Saved> {
    let Some(file) = work.source.read_table(id)? else {
        return Ok(Saved { lost: vec![room], ..Saved::default() });
    };
    let survey = Survey::of(&file, listed.map(|table| table.stamp));
    let stamp = survey.properties.as_ref().map_or(Stamp::NONE, |found| found.stamp);
    let bytes = listed.map_or(file.len() as u64, |table| table.bytes);
    let record = TableRecord { bytes, stamp, ..work.source.locate(id) };
    let (table, lost) = match work.source.open_table(&work.input, record, &survey)? {
        Some(table) => (Some(table), Vec::new()),
        None => rewrite(work, &survey, survey.properties.as_ref().map_or(&room, |p| &p.span))?,
    };
    Ok(Saved { table, properties: survey.properties, lost })
}

fn rewrite(
    work: &Work<'_>,
    survey: &Survey<'_>,
    room: &Span,
) -> Result<(Option<Arc<Table>>, Vec<Span>)> {
    let mut writer = work.scratch_table();
    let mut lost = Vec::new();
    let (mut reached, mut in_gap) = (Edge::before(&room.start), false);
    for piece in survey.data() {
        let block = survey
            .block(&piece.extent)
            .ok()
            .filter(|block| !reached.is_above(&block.span.start) && block.span.end <= room.end);
        let follows_gap = std::mem::replace(&mut in_gap, block.is_none());
        let Some(block) = block else { continue };
        if follows_gap {
            lost.push(Span::between(reached, Edge::before(&block.span.start)));
        }
        block.entries().try_for_each(|entry| writer.add(entry))?;
        reached = block.span.end;
    }
    // A file may be cut right after a block. Only a later part shows that the block was the last.
    let has_end = survey
        .pieces
        .iter()
        .any(|piece| matches!(piece.part, Part::Filter | Part::Windows | Part::Index));
    if in_gap || !has_end {
        lost.push(Span::between(reached, room.end.clone()));
    }

    let ranges = survey.properties.as_ref().map_or(Vec::new(), |p| p.range_deletes.clone());
    let span = Span::hull(ranges.iter().chain(&writer.span()));
    Ok((span.map(|span| writer.finish(span, ranges, 0)).transpose()?, lost))
}
