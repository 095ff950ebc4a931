//! One stretch of a file. Its fields and entries are worked out only on request, since those of a
//! whole table take many times its size.

use std::fmt;
use std::ops::Range;
use std::time::SystemTime;

use super::fields::{Field, Labeller};
use crate::base::bytes::Bytes;
use crate::base::codec::{Decoded, Flaw};
use crate::base::entry;
use crate::base::span::Span;
use crate::base::tagged::Body;
use crate::fs::Name;

/// A block, record, header or footer, or a stretch that cannot be read.
#[derive(Clone)]
#[non_exhaustive]
pub struct Region<'a> {
    /// Where it starts in the file.
    pub offset: u64,
    /// How many bytes it takes.
    pub len: u64,
    /// In a table `"data block"`, `"filter block"`, `"index"`, `"outliers"`, `"properties"` or
    /// `"footer"`. In a log `"header"`, `"batch"`, `"mark"` or `"zeros"`. In a value file `"header"`
    /// or `"value"`, which holds up to 1 MiB of one. In a pack `"table"` or `"directory"`. In a
    /// manifest `"copy"`. Else `"unknown"`, which is also the name of a sound block that a later
    /// version added.
    pub name: &'static str,
    /// What it holds, or what is wrong with it, in a line of printable ASCII.
    pub meaning: String,
    /// Whether it is damaged, torn or in a newer format.
    pub unreadable: bool,
    pub(super) bytes: &'a [u8],
    label: fn(&mut Labeller<'_>) -> Decoded<()>,
    list: fn(&Region<'_>) -> Vec<Entry>,
}

/// One write, as a table or log holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry {
    /// A put.
    Value {
        /// The key.
        key: Bytes,
        /// Its value.
        value: Bytes,
    },
    /// A delete.
    Tombstone {
        /// The key.
        key: Bytes,
    },
    /// A delete of many keys.
    RangeDelete {
        /// The first key that it covers.
        start: Bytes,
        /// The first key past it, or `None` if there is no end.
        end: Option<Bytes>,
    },
    /// A put that has a deadline.
    #[non_exhaustive]
    Expiring {
        /// The key.
        key: Bytes,
        /// Its value.
        value: Bytes,
        /// When it expires.
        deadline: SystemTime,
    },
    /// A put whose value lies in a value file.
    #[non_exhaustive]
    Separated {
        /// The key.
        key: Bytes,
        /// The name of that file.
        file: String,
        /// Where the value starts in it.
        offset: u64,
        /// The length of the value before compression.
        len: u64,
        /// When it expires, if it does.
        deadline: Option<SystemTime>,
    },
}

impl Entry {
    pub(super) fn point(entry: entry::Entry<'_>) -> Self {
        let key = entry.key.into();
        let (deadline, body) = match entry.value {
            entry::Value::Tombstone => return Self::Tombstone { key },
            entry::Value::Plain(value) => (None, Body::Inline(value)),
            entry::Value::Tagged(tagged) => (tagged.deadline().system_time(), tagged.parts().1),
        };
        match (body, deadline) {
            (Body::Inline(value), None) => Self::Value { key, value: value.into() },
            (Body::Inline(value), Some(deadline)) => {
                Self::Expiring { key, value: value.into(), deadline }
            }
            (Body::Separated(at), _) => {
                let file = Name::Values(at.file).to_string();
                Self::Separated { key, file, offset: at.offset, len: at.len.into(), deadline }
            }
        }
    }

    pub(super) fn range(span: Span) -> Self {
        Self::RangeDelete { end: span.end.key().map(Bytes::new), start: span.start }
    }
}

impl<'a> Region<'a> {
    /// What each of its bytes is for. The fields lie end to end and cover the region.
    #[must_use]
    pub fn fields(&self) -> Vec<Field> {
        Labeller::run(self.bytes, self.offset, self.label)
    }

    /// The entries of a data block, the range deletes in a table's properties, or the writes of a
    /// batch, whatever their keyspace. A table in a pack has all of its own. Other regions have none.
    #[must_use]
    pub fn entries(&self) -> Vec<Entry> {
        (self.list)(self)
    }

    pub(super) fn new(file: &'a [u8], extent: Range<usize>, name: &'static str) -> Self {
        Self {
            offset: extent.start as u64,
            len: extent.len() as u64,
            name,
            meaning: String::new(),
            unreadable: false,
            bytes: &file[extent],
            label: |_| Ok(()),
            list: |_| Vec::new(),
        }
    }

    pub(super) fn means(
        self,
        meaning: impl Into<String>,
        label: fn(&mut Labeller<'_>) -> Decoded<()>,
    ) -> Self {
        Self { meaning: meaning.into(), label, ..self }
    }

    pub(super) fn holds(self, list: fn(&Region<'_>) -> Vec<Entry>) -> Self {
        Self { list, ..self }
    }

    pub(super) fn damaged(self, how: impl Into<String>) -> Self {
        Self { meaning: how.into(), unreadable: true, ..self }
    }

    pub(super) fn flawed(self, flaw: Flaw) -> Self {
        match flaw {
            Flaw::Damaged(detail) => self.damaged(detail),
            Flaw::Newer(what, n) => self.damaged(format!("in a newer format: {what} {n}")),
        }
    }
}

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, len, name, meaning, .. } = self;
        write!(f, "{name} at {offset}..{}: {meaning}", offset + len)
    }
}
