//! Looks at a store's files without opening the store: explain one, check all, or salvage them.
//!
//! | Call | Answers |
//! |---|---|
//! | [`layout`] | What does each byte of this table, pack, log, value file or manifest mean? |
//! | [`verify`] | Is this store sound? |
//! | [`repair`] | What can be saved of it, and which keys may then be wrong? |
//!
//! None of them changes the files that it reads.

mod check;
mod frames;
mod layout;
mod packs;
mod records;
mod repair;
mod source;
mod survey;
mod values;
mod verify;

pub use layout::{Entry, Field, FileKind, Layout, Region, layout};
pub use repair::{Doubt, Repair, repair};
pub use verify::{Verification, verify};
