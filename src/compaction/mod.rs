//! The write side of a tree: which tables to make, and making them.
//!
//! ```text
//! picker       looks at a tree, and says which job is due
//! for_reads    the rule by which reads pay for merging runs
//! reach        which jobs can run side by side
//! job          the tables to replace, and where the result goes
//! slices       cuts a job into parts that are published one by one
//! compactor    merges memtables (a flush) or a job's tables (a compaction) into one stream
//! run_writer   writes that stream as tables, and drops the deletes that are no longer needed
//! covered      finds the tables that can go without any writing, for a disk that is full
//! tagger       turns expired values into tombstones, and moves large ones into value files
//! garbage      chooses the value files that are worth emptying
//! repack       finds the packs that are mostly dead
//! ```
//!
//! Invariant: nothing here changes a tree. The result is an edit, which the engine publishes.

mod compactor;
mod covered;
mod for_reads;
mod garbage;
mod job;
mod picker;
mod reach;
mod repack;
mod run_writer;
mod slices;
mod tagger;

pub(crate) use compactor::Compactor;
pub(crate) use covered::covered_tables;
pub(crate) use for_reads::{rent, runs_paid_for};
pub(crate) use garbage::Garbage;
pub(crate) use job::Job;
pub(crate) use picker::{Picker, merge_newest};
pub(crate) use reach::Reach;
pub(crate) use repack::SparsePacks;
pub(crate) use slices::Slices;
