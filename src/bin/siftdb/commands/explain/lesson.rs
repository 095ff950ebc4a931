//! Tells the steps of a read in words, one paragraph for each memtable or run.

use std::io::{self, Write};

use siftdb::filter::Probe;
use siftdb::{Explanation, Outcome, Shape, Step, TableShape};

use super::probe;
use super::voice::Voice;
use crate::ui::notation::Notation;
use crate::ui::{time, units};

pub fn tell(
    out: &mut dyn Write,
    key: &[u8],
    explanation: &Explanation,
    shape: &Shape,
    notation: Notation,
) -> io::Result<()> {
    writeln!(out, "Reading {}.", notation.quote(key))?;
    writeln!(
        out,
        "A read goes from the newest data to the oldest, and stops at the first answer."
    )?;
    let voice = Voice { out, shape, start: key, notation };
    let mut lesson = Lesson { voice, table: None, tally: Tally::default() };
    explanation.steps.iter().try_for_each(|step| lesson.step(step))?;

    let Tally { runs, by_range, by_filter, blocks, false_positives } = lesson.tally;
    match &explanation.value {
        Some(value) => {
            let size = units::counted(value.len() as u64, "byte");
            writeln!(out, "\nFound: {} ({size}).", notation.quote(value))?;
        }
        None => writeln!(out, "\nNot found.")?,
    }
    writeln!(
        out,
        "Tried {runs} of {}: {by_range} ruled out by key range, {by_filter} by a filter.",
        units::counted(shape.runs.len() as u64, "run"),
    )?;
    let (blocks, wasted) = (units::counted(blocks, "data block"), false_positives);
    writeln!(out, "Read {blocks}, with {}.", units::counted(wasted, "false positive"))
}

struct Lesson<'a> {
    voice: Voice<'a>,
    /// The table that the latest steps are about.
    table: Option<&'a TableShape>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    runs: u64,
    by_range: u64,
    by_filter: u64,
    blocks: u64,
    false_positives: u64,
}

impl Lesson<'_> {
    fn step(&mut self, step: &Step) -> io::Result<()> {
        match step {
            Step::Memtable { outcome, .. } => {
                self.voice.begin_memtable()?;
                self.voice.say("lookup", [finding(outcome)])
            }
            Step::KeyRange { run, level, table, .. } => {
                self.key_range(*run, *level, table.as_deref())
            }
            Step::Filter { probe, .. } => self.filter(probe),
            Step::Block { number, cached, outcome, false_positive, .. } => {
                self.block(*number, *cached, outcome, *false_positive)
            }
            Step::RangeDelete { start, end, .. } => {
                let span = self.voice.span(start, end.as_deref());
                let meaning = "That hides the key in all older data, whatever a filter says.";
                self.voice
                    .say("deleted", [format!("A range delete covers {span}."), meaning.into()])
            }
            Step::Expiry { at, expired: false, .. } => {
                self.voice.say("expiry", [format!("The value expires at {}.", time::deadline(*at))])
            }
            Step::Expiry { at, expired: true, .. } => {
                let meaning = "It counts as a delete, so older values do not come back.";
                self.voice.say(
                    "expiry",
                    [&format!("The value expired at {}.", time::deadline(*at)), meaning],
                )
            }
            Step::ValueFile { file, offset, bytes, .. } => {
                let (size, offset) = (units::size(*bytes), units::count(*offset));
                let why = "The value is large, so only a reference to it is kept with the key.";
                self.voice.say(
                    "value file",
                    [why, &format!("It is read from {file}: {size} at offset {offset}.")],
                )
            }
            _ => Ok(()),
        }
    }

    fn key_range(&mut self, run: usize, level: u8, file: Option<&str>) -> io::Result<()> {
        self.table = self.voice.begin_run(run, level, file)?;
        self.tally.runs += 1;
        let Some(table) = self.table else {
            self.tally.by_range += 1;
            return self
                .voice
                .say("key range", ["No table of this run spans the key, so the run is skipped."]);
        };
        let span = self.voice.span(&table.start, table.end.as_deref());
        self.voice.say(
            "key range",
            [format!("{} spans {span}, so it could hold the key.", table.file)],
        )?;
        if table.entries == 0 {
            self.voice.say("filter", ["Not needed: this table holds only range deletes."])?;
        } else if table.filter.is_none() {
            self.voice.say(
                "filter",
                ["This table has none, so nothing can spare the read of a block."],
            )?;
        }
        Ok(())
    }

    fn filter(&mut self, probe: &Probe) -> io::Result<()> {
        self.tally.by_filter += u64::from(!probe.passed());
        let about = self.table.and_then(|table| table.filter.as_ref()).map(|filter| {
            format!(
                "A {} filter of {} should let {} of absent keys through.",
                filter.kind,
                units::size(filter.bytes),
                units::percent(filter.predicted_rate),
            )
        });
        let probed = match probe {
            Probe::Blocked { bits, .. } => bits.len() as u32,
            Probe::Classic { bits, .. } => bits.len() as u32,
            _ => 0,
        };
        let probes = self.table.and_then(|table| Some(table.filter.as_ref()?.probes));
        let layers = (probed > 0 && Some(probed) < probes)
            .then(|| "It has layers. Here is the one that says no, or else the first.".into());
        self.voice.say("filter", about.into_iter().chain(layers).chain(probe::describe(probe)))
    }

    fn block(
        &mut self,
        number: u64,
        cached: bool,
        outcome: &Outcome,
        wasted: bool,
    ) -> io::Result<()> {
        self.tally.blocks += 1;
        self.tally.false_positives += u64::from(wasted);
        let source = if cached { "found in the cache" } else { "read from the file" };
        let place = format!("The index points to block {number}, which is {source}.");
        self.voice.say("block", [&*place, finding(outcome)])?;
        if wasted {
            let cost = "It cost one block read. The answer is still right.";
            self.voice.say(
                "",
                ["FALSE POSITIVE: the filter said maybe, but the table lacks the key.", cost],
            )?;
        }
        Ok(())
    }
}

fn finding(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Value => "The key is there, with its value.",
        Outcome::Deleted => "The key is marked as deleted there, so older values do not count.",
        _ => "The key is not there.",
    }
}
