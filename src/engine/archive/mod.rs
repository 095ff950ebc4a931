//! A whole store as one stream of bytes, to carry it to another machine.
//!
//! Tables and value files go as they lie on the disk, and memtables as their writes, of which the
//! other side makes logs. So neither side sorts or compresses anything, or holds more than a record.

mod archiver;
mod record;
mod unpack;

pub(crate) use archiver::Archiver;
pub(crate) use unpack::unpack;
