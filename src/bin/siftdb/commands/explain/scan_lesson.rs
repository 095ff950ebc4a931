//! Tells in words how a scan gets to its first key, one paragraph for each memtable or run.

use std::io::{self, Write};

use siftdb::{Outcome, ScanExplanation, Shape, Step};

use super::voice::Voice;
use crate::ui::notation::Notation;
use crate::ui::units;

pub fn tell(
    out: &mut dyn Write,
    start: &[u8],
    ScanExplanation { first_key, steps, .. }: &ScanExplanation,
    shape: &Shape,
    notation: Notation,
) -> io::Result<()> {
    writeln!(out, "A scan finds its start in every memtable and run, and then merges them.")?;
    let mut voice = Voice { out, shape, start, notation };
    steps.iter().try_for_each(|step| tell_step(&mut voice, step))?;

    match first_key {
        Some(key) => writeln!(out, "\nThe first key is {}.", notation.quote(key))?,
        None => writeln!(out, "\nThe range is empty.")?,
    }
    let seeks = steps.iter().filter_map(|step| match step {
        Step::Seek { blocks, key, .. } => Some((*blocks, key.is_none())),
        _ => None,
    });
    let (runs, entered) = (shape.runs.len(), seeks.clone().count());
    let by_range = steps.iter().filter(|step| matches!(step, Step::KeyRange { table: None, .. }));
    let by_range = by_range.count();
    writeln!(
        out,
        "Entered {entered} of {}: {by_range} ruled out by key range, {} by a filter.",
        units::counted(runs as u64, "run"),
        runs.saturating_sub(entered + by_range),
    )?;
    let blocks = units::counted(seeks.clone().map(|(blocks, _)| blocks).sum(), "data block");
    let wasted: u64 = seeks.filter(|&(_, in_vain)| in_vain).map(|(blocks, _)| blocks).sum();
    writeln!(out, "Read {blocks}, {wasted} in vain.")
}

fn tell_step(voice: &mut Voice<'_>, step: &Step) -> io::Result<()> {
    let notation = voice.notation;
    let verdict =
        |passed| if passed { "MAYBE, so it is entered." } else { "NO, so it is skipped." };
    match step {
        Step::Memtable { outcome, .. } => {
            voice.begin_memtable()?;
            let has = if *outcome == Outcome::Absent { "nothing" } else { "something" };
            voice.say("seek", [format!("It has {has} in the range.")])
        }
        Step::KeyRange { run, level, table, .. } => {
            let Some(table) = voice.begin_run(*run, *level, table.as_deref())? else {
                return voice.say("key range", ["No table of this run overlaps the range."]);
            };
            let span = voice.span(&table.start, table.end.as_deref());
            voice.say(
                "key range",
                [format!("{} spans {span}, which overlaps the range.", table.file)],
            )
        }
        Step::PrefixFilter { table, prefix, probe, .. } => voice.say(
            "prefix",
            [
                format!("Every key in the range starts with {}.", notation.quote(prefix)),
                format!("Has {table} any that does? Its filter says {}", verdict(probe.passed())),
            ],
        ),
        Step::WindowFilter { table, ticks: 0, .. } => voice
            .say("window", [format!("No key of {table} ends in such a number, so it is skipped.")]),
        Step::WindowFilter { table, ticks, passed, .. } => voice.say(
            "window",
            [
                format!("The range is a window of {}.", units::counted(*ticks, "tick")),
                format!("Has {table} a key there? Its range filter says {}", verdict(*passed)),
            ],
        ),
        Step::Seek { blocks, file_reads, key, .. } => {
            let blocks = units::counted(*blocks, "block");
            let finding = match key {
                Some(key) => {
                    format!("The run's first key in the range is {}.", notation.quote(key))
                }
                None => "IN VAIN: the run has no key in the range.".into(),
            };
            voice.say("seek", [format!("It opens {blocks}, {file_reads} from the file."), finding])
        }
        Step::RangeDelete { start, end, .. } => {
            let span = voice.span(start, end.as_deref());
            voice.say("deleted", [format!("A range delete hides {span} in all older data.")])
        }
        _ => Ok(()),
    }
}
