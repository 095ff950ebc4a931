//! What the lessons of a read and of a scan say alike.

use std::io::{self, Write};

use siftdb::{Shape, TableShape};

use crate::ui::notation::Notation;
use crate::ui::units;

pub struct Voice<'a> {
    pub out: &'a mut dyn Write,
    pub shape: &'a Shape,
    /// The key that is read, or where the scan starts.
    pub start: &'a [u8],
    pub notation: Notation,
}

impl<'a> Voice<'a> {
    pub fn begin_memtable(&mut self) -> io::Result<()> {
        writeln!(self.out, "\nMemtable (recent writes, in memory)")
    }

    /// Starts a run's paragraph, and returns the table that is entered, which lies in `file`.
    pub fn begin_run(
        &mut self,
        run: usize,
        level: u8,
        file: Option<&str>,
    ) -> io::Result<Option<&'a TableShape>> {
        let tables = self.shape.runs.get(run).map_or(&[][..], |run| &run.tables);
        writeln!(
            self.out,
            "\nRun {} (level {level}, {}, {})",
            run + 1,
            units::counted(tables.len() as u64, "table"),
            units::counted(tables.iter().map(|table| table.entries).sum(), "key"),
        )?;
        // A pack may hold several tables of the run.
        let is_reached =
            |table: &TableShape| table.end.as_deref().is_none_or(|end| end > self.start);
        Ok(tables.iter().find(|table| Some(&*table.file) == file && is_reached(table)))
    }

    pub fn span(&self, start: &[u8], end: Option<&[u8]>) -> String {
        let start = self.notation.quote(start);
        match end {
            // Nothing lies between a key and that key with a zero byte added.
            Some([last @ .., 0]) => format!("{start} to {}", self.notation.quote(last)),
            Some(end) => format!("{start} to just before {}", self.notation.quote(end)),
            None => format!("{start} and everything after"),
        }
    }

    /// Writes indented lines, with the label beside the first.
    pub fn say(
        &mut self,
        mut label: &str,
        lines: impl IntoIterator<Item: AsRef<str>>,
    ) -> io::Result<()> {
        for line in lines {
            writeln!(self.out, "  {:<11}{}", std::mem::take(&mut label), line.as_ref())?;
        }
        Ok(())
    }
}
