//! Lets the small tables of many keyspaces share a file.
//!
//! A file costs a sync, which takes as long as writing some hundred kilobytes. A flush of 1,000
//! keyspaces would spend nearly all its time on those. So its small tables go into *packs*:
//!
//! ```text
//! 000012.pack   table 11 | table 13 | table 14 | … | directory
//! ```
//!
//! Each is the very bytes that it would be as a file, and the manifest says where it starts. A pack
//! goes with the last of its tables, and compaction moves the last few out of one that is mostly dead.
//!
//! Invariant: a pack is whole and synced before a manifest names any table in it.

mod directory;
mod held;
mod packer;

pub(crate) use directory::{PACK_MAGIC, decode_directory};
pub(crate) use held::{Pack, Place};
pub(crate) use packer::Packer;
