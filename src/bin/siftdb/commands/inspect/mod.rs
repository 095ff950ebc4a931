//! `siftdb inspect`: shows how a store or one of its files is put together.

mod file;
mod store;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
pub use store::key_range;

#[derive(clap::Args)]
pub struct Args {
    /// A store's directory, or a table, pack, log, value file or manifest in it
    path: PathBuf,
    /// For a file, also show every byte beside its meaning
    #[arg(long)]
    bytes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { path, bytes, json }: Args) -> Result<ExitCode> {
    if path.is_dir() {
        ensure!(!bytes, "--bytes needs one file, such as {}", path.join("MANIFEST").display());
        store::show(&path, json)?;
    } else {
        file::show(&path, bytes, json)?;
    }
    Ok(ExitCode::SUCCESS)
}
