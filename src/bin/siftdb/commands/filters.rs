//! `siftdb filters`: shows a keyspace's filter policy, or rewrites the keyspace under another.
//!
//! A filter is built with its table, so a new policy alone would change nothing that is stored.

use std::process::ExitCode;

use anyhow::Result;

use crate::store::policy::{Policy, refilter};
use crate::store::{self, Scope, Selection};
use crate::ui::{output, progress, text};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    policy: Policy,
}

const EXAMPLES: &str = "Examples:
  siftdb filters shop
  siftdb filters shop --kind fuse --bits-per-key 15
  siftdb filters shop --keyspace files --prefix-every /

by-use moves the memory to where reads of absent keys fall, by-level gives small runs more bits a key,
and even gives all tables the same.

The options describe the whole policy: one that is left out takes its default, not its old value.
`siftdb bench --store DIR --queries FILE` finds the policy that suits your queries.";

pub fn run(Args { scope, policy }: Args) -> Result<ExitCode> {
    policy.check()?;
    let only_shows = policy == Policy::default();
    let db = if only_shows { store::read(&scope.dir) } else { store::write(&scope.dir) }?;
    let keyspace = scope.existing(&db)?;
    output::notes(scope.left_out(&db, &Selection::default(), store::CHOOSE));
    let (old, new) = (keyspace.filter_policy()?, policy.build());
    if only_shows {
        output::line(old)?;
        return Ok(ExitCode::SUCCESS);
    }

    let spinner = progress::spinner("Rewriting");
    refilter(&db, &keyspace, new)?;
    let name = text::quote(keyspace.name().as_bytes());
    store::close(&db)?;
    drop(spinner);
    output::note(format_args!("Rewrote keyspace {name}."));
    output::note(format_args!("Filters before: {old}"));
    output::note(format_args!("Filters now:    {new}"));
    Ok(ExitCode::SUCCESS)
}
