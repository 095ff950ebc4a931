//! Keeps what a command writes away from the files of every store.
//!
//! A name that a store does not use yet is as bad as one that it does. An export to `000099.table`
//! would be deleted as a leftover, and a directory called `MANIFEST.new` would stop every flush.
//! Other names in a store's directory are the user's.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Result, ensure};

const FIXED_NAMES: [&str; 6] =
    ["lock", "manifest", "manifest.new", "manifest.partial", "siftdb.reserve", "siftdb.lease"];
/// Where Linux gives up too.
const MAX_LINKS: u32 = 40;

/// Refuses a path that leads to or through a name of a store's. Returns it with its links followed.
pub fn check_output(path: &Path) -> Result<PathBuf> {
    let resolved = follow(path, &mut 0)?;
    // A store may reach its file by a link, from a directory that is not on this path.
    ensure!(!has_store_content(&resolved), "{} is a file of a store", resolved.display());
    Ok(resolved)
}

/// Refuses an input that the store in `dir` would take for its own, and then replace or delete.
pub fn check_input(file: &Path, dir: &Path) -> Result<()> {
    if let (Ok(file), Ok(dir)) = (file.canonicalize(), dir.canonicalize()) {
        ensure!(
            file.parent() != Some(&dir) || !file.file_name().is_some_and(is_store_name),
            "the store uses this name for a file of its own; move the file or rename it"
        );
    }
    Ok(())
}

/// Goes along the path as the system would, checking each step. Unlike `canonicalize`, it also
/// goes through directories that are still to be created, and links that point to nothing yet.
fn follow(path: &Path, links: &mut u32) -> Result<PathBuf> {
    let mut at = PathBuf::new();
    for step in path::absolute(path)?.components() {
        if step == Component::ParentDir {
            at.pop();
            continue;
        }
        let next = at.join(step);
        ensure!(
            !is_store_name(step.as_os_str()) || next.is_dir() || !is_store(&at),
            "the store in {} uses the name {} for a file of its own",
            at.display(),
            step.as_os_str().display(),
        );
        at = match next.read_link() {
            Ok(target) => {
                *links += 1;
                ensure!(*links <= MAX_LINKS, "its links go round in a circle");
                follow(&at.join(target), links)?
            }
            Err(_) => next,
        };
    }
    Ok(at)
}

/// Whether a store may use this name. Letter case is ignored, as Windows and macOS ignore it.
pub fn is_store_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    // Windows also ignores these at the end of a name.
    let name = name.trim_end_matches(['.', ' ']);
    FIXED_NAMES.contains(&name) || is_numbered(name)
}

/// Whether it is a name like `000007.wal`, `000008.table` or `000009.values`.
fn is_numbered(name: &str) -> bool {
    let digits = name.bytes().take_while(u8::is_ascii_digit).count();
    digits >= 6
        && [".wal", ".table", ".pack", ".values", ".lease"].iter().any(|kind| name.ends_with(kind))
}

/// A damaged store counts too: `repair` can save one that has only its tables left.
fn is_store(dir: &Path) -> bool {
    let mut files = dir.read_dir().into_iter().flatten().flatten();
    has_store_content(&dir.join("MANIFEST"))
        || files.any(|file| is_numbered(&file.file_name().to_string_lossy()))
}

/// Whether the file has the magic bytes of a manifest, log, value file, table or pack.
fn has_store_content(path: &Path) -> bool {
    let ends = || -> io::Result<_> {
        let (mut file, mut first, mut last) = (File::open(path)?, [0; 8], [0; 8]);
        file.read_exact(&mut first)?;
        file.seek(SeekFrom::End(-8))?;
        file.read_exact(&mut last)?;
        Ok((first, last))
    };
    path.is_file()
        && ends().is_ok_and(|(first, last)| {
            matches!(&first, b"siftman\0" | b"siftwal\0" | b"siftval\0")
                || matches!(&last, b"sifttbl\0" | b"siftpak\0")
        })
}
