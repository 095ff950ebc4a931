//! Tells how a scan finds its start in each memtable and run, which is all that an empty one does.
//!
//! It makes the cursors that the scan would, with the same calls, and watches each in turn.

use std::sync::Arc;

use super::merge::Merge;
use super::run::Run;
use super::step::{Outcome, Step};
use crate::base::bytes::Bytes;
use crate::base::error::Result;
use crate::base::span::Direction::Forward;
use crate::memtable::{ChunkCursor, MemtableView};

impl Merge {
    pub(super) fn explain(&self) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for view in &self.layers.memtables {
            steps.push(Step::Memtable { outcome: self.first_in_memory(view) });
        }
        for (number, run) in self.layers.tree.runs.iter().enumerate() {
            let tables = run.overlapping(&self.span);
            let table = tables.first().map(|table| table.file_name().to_string());
            steps.push(Step::KeyRange { run: number, level: run.level, table });
            self.explain_seek(run, &mut steps)?;
            let mut deletes = tables.iter().flat_map(|table| &table.properties.range_deletes);
            let first = deletes.find(|range| range.within(&self.span).is_some());
            steps.extend(first.map(|range| Step::RangeDelete {
                start: range.start.clone(),
                end: range.end.key().map(Bytes::new),
            }));
        }
        Ok(steps)
    }

    fn first_in_memory(&self, view: &MemtableView) -> Outcome {
        let firsts =
            ChunkCursor::all(view, self.layers.keyspace, &self.span).filter_map(|mut chunk| {
                chunk.seek(Some(&self.span.start), Forward);
                let entry = chunk.entry().filter(|entry| self.span.contains(entry.key))?;
                Some((Bytes::new(entry.key), Outcome::of(Some(&entry.found()))))
            });
        firsts.min_by(|a, b| a.0.cmp(&b.0)).map_or(Outcome::Absent, |(_, outcome)| outcome)
    }

    fn explain_seek(&self, run: &Arc<Run>, steps: &mut Vec<Step>) -> Result<()> {
        let mut cursor = self.cursor_in(run, steps)?;
        if !cursor.has_tables() {
            return Ok(());
        }
        let before = run.tables[0].scanned_blocks();
        cursor.seek(Some(&self.span.start), Forward)?;
        let after = run.tables[0].scanned_blocks();
        let key = cursor.entry().map(|entry| entry.key).filter(|key| self.span.contains(key));
        let (blocks, file_reads) = (after[0] - before[0], after[1] - before[1]);
        steps.push(Step::Seek { blocks, file_reads, key: key.map(Bytes::new) });
        Ok(())
    }
}
