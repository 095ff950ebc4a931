//! One immutable, sorted file.
//!
//! ```text
//! data block | data block | … | filter block | index | properties | footer
//! ```
//!
//! A reader starts at the back. The footer leads to the properties, which give the key range and
//! name the blocks after the data. The filter and the index are loaded on first use and then stay
//! in memory, so a point read costs at most one data block, and none if the filter says no. Under a
//! cap on memory it may cost a page of the index too.
//!
//! Invariant: a table holds each key once. Which of two tables is newer is the tree's business.

mod block;
mod cache;
mod cursor;
mod demand;
mod false_positives;
mod fetch;
mod files;
mod filters;
mod index;
mod keyed_cache;
mod lookup;
mod numbering;
mod outliers;
mod output;
mod pack;
mod paged_index;
pub(crate) mod parts;
mod prefix;
mod properties;
mod readahead;
mod reader;
mod resident;
mod value_cache;
mod windows;
mod writer;

pub(crate) use block::{BLOCK_BYTES, Block, LONG_BLOCK_BYTES};
pub(crate) use cache::Caching;
pub(crate) use cursor::TableCursor;
pub(crate) use false_positives::FALSE_POSITIVE_BYTES;
pub(crate) use files::{Capacities, TableFiles};
pub(crate) use filters::Portion;
pub(crate) use index::Index;
pub(crate) use pack::{PACK_MAGIC, Packer, Place, decode_directory};
pub(crate) use prefix::PrefixRule;
pub(crate) use properties::{FOOTER_BYTES, MAGIC, Origin, Properties, decode_footer};
pub(crate) use reader::{Table, TableRecord, read_properties};
pub(crate) use windows::WindowRule;
pub(crate) use writer::{FilterPlan, Format, TableWriter};
