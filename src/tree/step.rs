//! The steps of a read, for whoever wants to watch one.
//!
//! `get` and `explain` are the same code with different observers. A step is built by a closure
//! that `get`'s observer never calls, so the compiler removes it.

use std::time::SystemTime;

use crate::base::bytes::Bytes;
use crate::base::entry::Found;
use crate::base::error::{Error, Result};
use crate::filter::Probe;

/// One thing that a point read did, or a scan on the way to its first pair.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// It looked in a memtable.
    #[non_exhaustive]
    Memtable {
        /// What the memtable knew of the key, or of the first one in a scan's range.
        outcome: Outcome,
    },
    /// It looked for the table of a run whose key range holds the key, or for the first that
    /// overlaps a scan. The steps up to the next one of this kind are about that run.
    #[non_exhaustive]
    KeyRange {
        /// The run's place, counting from 0 for the newest.
        run: usize,
        /// The run's level.
        level: u8,
        /// The table's [file](crate::TableShape::file), or `None` if the key lies outside all of the
        /// run's tables.
        table: Option<String>,
    },
    /// It checked the table's filter.
    #[non_exhaustive]
    Filter {
        /// The bits that it looked at, and so the verdict.
        probe: Probe,
    },
    /// The filter had passed this key in vain before, which the store remembered. No block is read.
    #[non_exhaustive]
    KnownFalsePositive {},
    /// A scan asked a table's filter for a prefix that all keys in its range have.
    #[non_exhaustive]
    PrefixFilter {
        /// The table's file name.
        table: String,
        /// The prefix.
        prefix: Bytes,
        /// The bits that it looked at, and so the verdict.
        probe: Probe,
    },
    /// A scan asked a table's filter for [windows](crate::FilterPolicy::windows).
    #[non_exhaustive]
    WindowFilter {
        /// The table's file name.
        table: String,
        /// How many ticks it asked about. With 0, what the table's properties say was enough.
        ticks: u64,
        /// Whether the table may have a key in them.
        passed: bool,
    },
    /// A scan entered a run, to find the first key there from the start of its range on.
    #[non_exhaustive]
    Seek {
        /// How many data blocks that took.
        blocks: u64,
        /// How many of them were not in the cache.
        file_reads: u64,
        /// That key, which may be deleted, or `None` if the run has none in the range.
        key: Option<Bytes>,
    },
    /// It searched the one data block that the index named.
    #[non_exhaustive]
    Block {
        /// The block's number in its table.
        number: u64,
        /// Whether the block was in the cache, or had to be read from the file.
        cached: bool,
        /// What the block knew.
        outcome: Outcome,
        /// Whether the filter had passed a key that the table does not have.
        false_positive: bool,
    },
    /// It found the key, or a part of a scan's range, inside one of the table's range deletes.
    #[non_exhaustive]
    RangeDelete {
        /// The first deleted key.
        start: Bytes,
        /// The first key past the range, if it has an end.
        end: Option<Bytes>,
    },
    /// The value that it found expires.
    #[non_exhaustive]
    Expiry {
        /// When.
        at: SystemTime,
        /// Whether that time has come. The key is then absent, whatever older data holds.
        expired: bool,
    },
    /// It found a reference, and took the value from a value file or the cache.
    #[non_exhaustive]
    ValueFile {
        /// The file's name.
        file: String,
        /// Where the value starts.
        offset: u64,
        /// What it takes there.
        bytes: u64,
    },
}

/// What a memtable or data block knew about a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// Its value. The read ends.
    Value,
    /// That it was deleted. The read ends.
    Deleted,
    /// Nothing. The read goes on to older data.
    Absent,
}

impl Outcome {
    pub(crate) fn of(found: Option<&Found>) -> Self {
        match found {
            Some(Found::Value(_) | Found::Tagged(_)) => Self::Value,
            Some(Found::Deleted) => Self::Deleted,
            None => Self::Absent,
        }
    }
}

pub(crate) trait Observer {
    /// Otherwise a false positive could be looked at only once.
    const REMEMBERS_FALSE_POSITIVES: bool = true;

    fn see(&mut self, step: impl FnOnce() -> Step);

    /// May end the read, if its next step needs the disk.
    #[inline]
    fn allow(&self, _needs_disk: impl FnOnce() -> bool) -> Result<()> {
        Ok(())
    }
}

/// Keeps a read from the disk.
pub(crate) struct MemoryOnly;

impl Observer for MemoryOnly {
    fn see(&mut self, _: impl FnOnce() -> Step) {}

    fn allow(&self, needs_disk: impl FnOnce() -> bool) -> Result<()> {
        if needs_disk() { Err(Error::WouldBlock) } else { Ok(()) }
    }
}

impl Observer for () {
    #[inline]
    fn see(&mut self, _: impl FnOnce() -> Step) {}
}

impl Observer for Vec<Step> {
    const REMEMBERS_FALSE_POSITIVES: bool = false;

    fn see(&mut self, step: impl FnOnce() -> Step) {
        self.push(step());
    }
}
