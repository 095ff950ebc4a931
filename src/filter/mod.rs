//! Filters: small summaries of a set that answer "definitely absent" or "maybe present".
//!
//! A filter never denies a key that it was given. It sometimes admits one that it was not, a
//! *false positive*, and more bits a key make that rarer. These filters need no store.
//!
//! ```
//! use siftdb::filter::BlockedFilter;
//!
//! let mut seen = BlockedFilter::with_rate(1_000, 0.01)?;
//! seen.insert("apple");
//! assert!(seen.may_contain("apple"));
//! assert!(!seen.may_contain("orange"));
//!
//! let copy = BlockedFilter::from_bytes(&seen.to_bytes())?;
//! assert!(copy.may_contain("apple"));
//! # Ok::<(), siftdb::Error>(())
//! ```
//!
//! | Filter | Choose it when | Mind that |
//! |---|---|---|
//! | [`BlockedFilter`] | checks must be fast: each reads one cache line | at low rates it is larger than a classic one |
//! | [`ClassicFilter`] | you want the textbook filter, unions or an estimate of the count | a union needs equal bits and probes |
//! | [`FuseFilter`] | all keys are known at the start and memory matters most | it takes no more keys once built |
//! | [`CountingFilter`] | keys also leave the set | it takes 4 or 8 times a classic one's memory |
//! | [`ScalableFilter`] | the number of keys is not known | it is a chain of filters, and a check may ask them all |
//!
//! All five have `with_rate`, `may_contain`, `current_rate`, `bytes`, `to_bytes` and `from_bytes`.
//! A key is anything made of bytes, or a [`KeyHash`] computed once for several filters. [`Sizing`]
//! says what a filter would cost without building it.

mod any_kind;
mod array;
mod blocked;
mod classic;
mod counting;
mod envelope;
mod fuse;
mod hash;
mod kind;
mod ladder;
mod line;
mod peel;
mod probe;
mod range;
mod rates;
mod scalable;
mod segments;
mod sizing;
mod table_filter;

pub use blocked::BlockedFilter;
pub use classic::ClassicFilter;
pub use counting::{CounterWidth, CountingFilter};
pub use fuse::FuseFilter;
pub use hash::KeyHash;
pub use kind::FilterKind;
pub(crate) use ladder::{LAYER_COUNTS, Rung, ladder};
pub use line::uses_vector_probe;
pub use probe::Probe;
pub(crate) use range::RangeFilter;
pub use scalable::ScalableFilter;
pub use sizing::Sizing;
pub(crate) use table_filter::{FilterSize, TableFilter};
