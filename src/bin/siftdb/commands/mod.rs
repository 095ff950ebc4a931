//! The list of commands.
//!
//! Each is a module with an `Args` struct and a `run` function. The comment on its variant of
//! [`Command`] is its help. [`bench`] and [`lab`] are programs of their own, and live beside this
//! folder.

mod backup;
mod checkpoint;
mod compact;
mod completions;
mod delete;
mod explain;
mod export;
mod filter_size;
mod filters;
mod get;
mod import;
mod inspect;
mod keyspaces;
mod put;
mod repair;
mod scan;
mod stats;
mod verify;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::{bench, lab};

/// Work with a siftdb store: a directory of ordered keys and values
#[derive(Parser)]
#[command(name = "siftdb", version, after_help = FIRST_STEPS)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const FIRST_STEPS: &str = "First steps:
  siftdb put shop apple red     creates the store in the directory `shop`
  siftdb get shop apple
  siftdb explain shop apple     how that read found its answer
  siftdb bench                  what Bloom filters save, measured on this machine
  siftdb lab                    the engine at work, in a browser

`siftdb COMMAND --help` has each command's options.
The exit status is 0 for success, 1 for not found, and 2 for an error.";

#[derive(Subcommand)]
enum Command {
    /// Store a value under a key, creating the store if it is missing
    Put(put::Args),
    /// Print a key's value
    Get(get::Args),
    /// Remove a key, or every key with a prefix
    Delete(delete::Args),
    /// List keys and values in key order
    Scan(scan::Args),
    /// Print the changes to a store as they come
    Watch(watch::Args),
    /// Load a CSV, TSV, JSON Lines or RocksDB dump file, all or nothing
    Import(import::Args),
    /// Write every key and value as CSV, TSV, JSON Lines or a RocksDB dump
    Export(export::Args),
    /// Show each step of one read or the start of a scan, down to the bits of the filters
    Explain(explain::Args),
    /// Show a store's tables and filters, and what they take up
    Stats(stats::Args),
    /// List the keyspaces of a store, change the settings of one, or drop it
    Keyspaces(keyspaces::Args),
    /// Show the filter policy of a keyspace, or rewrite it under another
    Filters(filters::Args),
    /// Merge the tables of a store and drop deleted and expired data
    Compact(compact::Args),
    /// Make, list, check, restore and prune incremental backups, in a directory or in S3
    Backup(backup::Args),
    /// Make a consistent copy of a store, which opens like any other
    Checkpoint(checkpoint::Args),
    /// Show a store's tables, or what each part of one of its files means
    Inspect(inspect::Args),
    /// Check a store for damage
    Verify(verify::Args),
    /// Save what can be read of a damaged store into a new one
    Repair(repair::Args),
    /// Compare the kinds of filter for a number of keys, beside an exact set
    FilterSize(filter_size::Args),
    /// Watch the engine work, in a browser, on a simulated disk
    Lab(lab::Args),
    /// Measure reads with and without filters, or replay your own and recommend filters
    Bench(bench::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

pub fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.command {
        Command::Put(args) => put::run(args),
        Command::Get(args) => get::run(args),
        Command::Delete(args) => delete::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Keyspaces(args) => keyspaces::run(args),
        Command::Filters(args) => filters::run(args),
        Command::Compact(args) => compact::run(args),
        Command::Backup(args) => backup::run(args),
        Command::Checkpoint(args) => checkpoint::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Repair(args) => repair::run(args),
        Command::FilterSize(args) => filter_size::run(args),
        Command::Lab(args) => lab::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    }
}
