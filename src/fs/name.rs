//! The names of a store's files.
//!
//! ```text
//! LOCK               empty; locked while the store is open
//! MANIFEST           which logs and tables make up the store
//! MANIFEST.new       the next manifest, until it is renamed
//! MANIFEST.partial   the first manifest of a checkpoint or repair that is not yet whole
//! siftdb.reserve     room that is kept for freeing a full disk
//! siftdb.lease       empty; locked by the followers that have read the present manifest
//! 000006.lease       an earlier lease, which some follower still has locked
//! 000007.wal         a log
//! 000008.table       a table
//! 000009.values      a value file
//! 000010.pack        small tables of many keyspaces
//! ```

use std::fmt;

use crate::base::file_id::FileId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    Lock,
    Manifest,
    NewManifest,
    PartialManifest,
    Reserve,
    Lease,
    OldLease(FileId),
    Log(FileId),
    Table(FileId),
    Values(FileId),
    Pack(FileId),
}

impl Name {
    /// Those that the store removes or replaces without having seen them in a listing.
    pub(super) const OVERWRITTEN: [Self; 5] =
        [Self::Manifest, Self::NewManifest, Self::PartialManifest, Self::Reserve, Self::Lease];

    /// Recognises exactly the names that `Display` writes.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        // No store counts to 2^60. An open goes on from the highest number, so taking such a name
        // for ours could carry the next one past what a manifest may hold.
        let number = text.split_once('.').and_then(|(digits, _)| digits.parse::<u64>().ok());
        let id = FileId(number.filter(|&number| number < 1 << 60).unwrap_or(0));
        [Self::OldLease, Self::Log, Self::Table, Self::Values, Self::Pack]
            .map(|name| name(id))
            .into_iter()
            .chain([Self::Lock])
            .chain(Self::OVERWRITTEN)
            .find(|name| name.to_string() == text)
    }

    pub(crate) fn id(self) -> Option<FileId> {
        match self {
            Self::OldLease(id)
            | Self::Log(id)
            | Self::Table(id)
            | Self::Values(id)
            | Self::Pack(id) => Some(id),
            _ => None,
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lock => f.write_str("LOCK"),
            Self::Manifest => f.write_str("MANIFEST"),
            Self::NewManifest => f.write_str("MANIFEST.new"),
            Self::PartialManifest => f.write_str("MANIFEST.partial"),
            Self::Reserve => f.write_str("siftdb.reserve"),
            Self::Lease => f.write_str("siftdb.lease"),
            Self::OldLease(id) => write!(f, "{:06}.lease", id.0),
            Self::Log(id) => write!(f, "{:06}.wal", id.0),
            Self::Table(id) => write!(f, "{:06}.table", id.0),
            Self::Values(id) => write!(f, "{:06}.values", id.0),
            Self::Pack(id) => write!(f, "{:06}.pack", id.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_spelling_is_ours() {
        assert_eq!(Name::parse("000007.wal"), Some(Name::Log(FileId(7))));
        assert_eq!(Name::parse("1234567.table"), Some(Name::Table(FileId(1_234_567))));
        for foreign in ["7.wal", "+00007.wal", "-00007.wal", "000007.table.bak", "manifest", ".wal"]
        {
            assert_eq!(Name::parse(foreign), None, "{foreign}");
        }
    }
}
