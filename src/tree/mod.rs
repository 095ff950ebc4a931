//! One LSM tree: the tables of one keyspace, and how they are read.
//!
//! A *run* is a list of tables whose key ranges do not overlap, so it acts as one sorted file. Each
//! flush adds a run to level 0. Every deeper level is a single run, ten times the one above.
//!
//! ```text
//! level 0   [c ............ x]                      newest
//! level 0     [d ..... p]
//! level 5   [a ... k] [m ...... z]
//! level 6   [a . d] [e . j] [k . r] [s . z]         oldest
//! ```
//!
//! Invariant: of two runs that know a key, the upper one is right. A read stops at the first answer.

mod allot;
mod budget;
mod cap;
mod counters;
mod fences;
mod hidden;
mod layers;
mod levels;
mod merge;
mod policy;
mod read;
mod read_many;
mod run;
mod run_cursor;
mod scan;
mod scan_filter;
mod scan_steps;
mod settings;
mod step;

pub(crate) use budget::wanted_bytes;
pub(crate) use cap::Cap;
pub(crate) use counters::{Counters, ThreadCounters};
pub(crate) use hidden::{bytes_hidden_by, outlier_count};
pub(crate) use layers::Layers;
pub(crate) use levels::{BOTTOM, Edit, Tree};
pub(crate) use merge::Merge;
pub(crate) use policy::Budget;
pub use policy::{FilterPolicy, Spread};
pub(crate) use read::Lookup;
pub(crate) use read_many::Wanted;
pub(crate) use run::{Run, bytes_within, overlaps, total_bytes};
pub(crate) use scan::Scan;
pub(crate) use settings::{MIN_SEPARATE_FROM, Settings, Sizes};
pub(crate) use step::{MemoryOnly, Observer};
pub use step::{Outcome, Step};
