//! An embedded, ordered key-value store whose reads check a Bloom filter before they touch data.
//!
//! ```
//! # let dir = tempfile::tempdir()?;
//! let db = siftdb::Db::open(&dir)?;
//! db.put("fruit/apple", "red")?;
//! db.put("fruit/plum", "purple")?;
//! assert_eq!(db.get("fruit/apple")?.unwrap(), "red");
//!
//! for pair in db.prefix("fruit/").rev() {
//!     let (key, value) = pair?;
//!     println!("{key:?} is {value:?}");
//! }
//! db.close()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Keys and values are any bytes. A [`Db`] is cheap to clone and to share between threads. It
//! dereferences to its default [`Keyspace`], which writes, and that to a [`Reader`], which reads.
//!
//! | To | See |
//! |---|---|
//! | read keys and ranges | [`Reader`], [`Iter`], [`Cursor`] |
//! | write, delete ranges, load sorted data | [`Keyspace`] |
//! | write several keys at once | [`Batch`] |
//! | read one moment | [`Db::snapshot`] |
//! | read and then write, as if alone | [`Db::transaction`], [`Keyspace::update`] |
//! | let keys expire, count | [`Keyspace::put_with_ttl`], [`KeyspaceOptions::ttl`], [`Keyspace::increment`] |
//! | call it from async code | [`Reader::get_from_memory`], [`Db::synced`] |
//! | keep sets of keys apart | [`Db::keyspace`] |
//! | hear of changes | [`Keyspace::watch`] |
//! | read from another process | [`Options::follow`], [`Db::refresh`] |
//! | back up | [`backup`], [`Db::checkpoint`] |
//! | send a store to another machine | [`Snapshot::archive`], [`Options::unpack`] |
//! | set memory, durability and filters | [`Options`], [`FilterPolicy`] |
//! | see what reads cost | [`Db::stats`], [`Reader::explain`], [`Keyspace::describe`] |
//! | monitor a service | [`Stats::is_healthy`], [`Stats::to_prometheus`] |
//! | act on a failure | [`Error::kind`] |
//! | check or salvage a store | [`inspect`] |
//! | crash-test your own code | [`SimDisk`], [`SimClock`] |
//! | use a filter without a store | [`filter`] |
//!
//! # What it promises
//!
//! - A write that has returned survives a killed process. It survives a power cut after
//!   [`Db::sync`], after about a second, or at once with [`Durability::Synced`].
//! - After any crash the store opens by itself, and holds the batches up to some point, each whole.
//! - Damage gives an [`Error`] that names the file, never a wrong answer.
//! - A full disk refuses puts with [`ErrorKind::DiskFull`] until there is room, and takes deletes.
//! - Only a failure that leaves the disk's contents in doubt, such as a failed sync of the log, makes
//!   the store refuse writes until it is reopened. Reads go on.
//! - A store has one writer, or any number of read-only opens. [Followers](Options::follow) read
//!   beside either.
//!
//! # Words
//!
//! A write goes to a *log* on disk and to the *memtable* in memory. A *flush* writes the memtable
//! as *tables*: sorted files that never change, each with a filter. Tables whose keys do not overlap
//! form a *run*, and a read checks the runs from newest to oldest. *Compaction* merges runs. A large
//! value is *separated* into a *value file*, and its table only refers to it. A delete writes a
//! *tombstone*, which hides older values. The *manifest* is the file that lists the logs and tables.
//!
//! The repository's `docs` folder has the manual, the measurements and a tour of the engine.

mod api;
pub mod backup;
mod base;
mod compaction;
mod engine;
pub mod filter;
mod fs;
pub mod inspect;
mod manifest;
mod memtable;
mod table;
mod tree;
mod values;
mod wal;

pub use api::{
    Batch, BatchKeyspace, Cursor, Db, Explanation, FilterShape, Iter, Keys, Keyspace,
    KeyspaceStats, LevelStats, MemtableShape, Reader, RunShape, ScanExplanation, Shape, Snapshot,
    Stats, TableShape, Transaction, TransactionKeyspace, Watch,
};
pub use base::bytes::Bytes;
pub use base::clock::SimClock;
pub use base::error::{Error, ErrorKind, Result};
pub use base::frame::Compression;
pub use base::span::KeyRange;
pub use engine::{Change, Durability, KeyspaceOptions, Options};
pub use filter::FilterKind;
pub use fs::{Fault, SimDisk};
pub use tree::{FilterPolicy, Outcome, Spread, Step};

/// The tour's programs run as doctests.
#[cfg(doctest)]
mod tour {
    #[doc = include_str!("../docs/tour/1-write.md")]
    struct Write;
    #[doc = include_str!("../docs/tour/6-compaction.md")]
    struct Compaction;
    #[doc = include_str!("../docs/tour/7-snapshots.md")]
    struct Snapshots;
    #[doc = include_str!("../docs/tour/8-crashes.md")]
    struct Crashes;
}

#[cfg(doctest)]
#[doc = include_str!("../docs/service.md")]
struct Service;

#[cfg(doctest)]
#[doc = include_str!("../docs/following.md")]
struct Following;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
