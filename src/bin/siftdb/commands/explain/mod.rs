//! `siftdb explain`: makes one real read, or starts one real scan, and tells every step of it.

mod json;
mod lesson;
mod probe;
mod scan_lesson;
mod voice;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use crate::store::{self, Answer, Bounds, Lookup, Scope};
use crate::ui::notation::Notation;
use crate::ui::output;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// The key to look up. It need not exist
    #[arg(required_unless_present_any = BOUNDS, conflicts_with_all = BOUNDS)]
    key: Option<OsString>,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    notation: Notation,
    /// Print the steps as JSON
    #[arg(long)]
    json: bool,
}

const BOUNDS: [&str; 3] = ["prefix", "from", "to"];

const EXAMPLES: &str = "Examples:
  siftdb explain shop apple
  siftdb explain shop banana    an absent key shows what the filters are for
  siftdb explain shop --prefix order/2025/    how a scan gets to its first key

As with `get`, the exit status is 1 if no key is found.";

pub fn run(Args { scope, key, bounds, notation, json }: Args) -> Result<ExitCode> {
    match key {
        Some(key) => explain_get(&Lookup::new(scope, key, notation), json),
        None => explain_scan(&scope, &bounds, notation, json),
    }
}

fn explain_scan(
    scope: &Scope,
    bounds: &Bounds,
    notation: Notation,
    json: bool,
) -> Result<ExitCode> {
    let selection = bounds.parse(notation)?;
    let db = store::read(&scope.dir)?;
    let keyspace = scope.existing(&db)?;
    let (explanation, shape) = (selection.scan(&keyspace).explain()?, keyspace.describe());
    db.close()?;
    if json {
        output::json(&json::describe_scan(&explanation, notation.hex))?;
    } else {
        output::with_stdout(|out| {
            Ok(scan_lesson::tell(out, selection.start(), &explanation, &shape, notation)?)
        })?;
    }
    Ok(ExitCode::from(u8::from(explanation.first_key.is_none())))
}

fn explain_get(lookup: &Lookup, json: bool) -> Result<ExitCode> {
    let Answer { key, read: (explanation, shape), hints } = lookup.run(
        |keyspace, key| Ok((keyspace.explain(key)?, keyspace.describe())),
        |(explanation, _)| explanation.value.is_some(),
    )?;
    if json {
        output::json(&json::describe(&key, &explanation, lookup.notation.hex))?;
    } else {
        output::with_stdout(|out| {
            Ok(lesson::tell(out, &key, &explanation, &shape, lookup.notation)?)
        })?;
    }
    output::notes(hints);
    Ok(ExitCode::from(u8::from(explanation.value.is_none())))
}
