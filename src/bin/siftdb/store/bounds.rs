//! The range of keys that `--prefix`, `--from` and `--to` select together.

use std::ffi::OsString;

use anyhow::Result;
use siftdb::{Iter, Keyspace};

use super::prefix;
use crate::ui::notation::Notation;

#[derive(clap::Args)]
pub struct Bounds {
    /// Only keys that start with this
    #[arg(long)]
    prefix: Option<OsString>,
    /// Only keys from this one on
    #[arg(long, value_name = "KEY")]
    from: Option<OsString>,
    /// Only keys before this one
    #[arg(long, value_name = "KEY")]
    to: Option<OsString>,
}

impl Bounds {
    pub fn is_given(&self) -> bool {
        self.prefix.is_some() || self.from.is_some() || self.to.is_some()
    }

    pub fn parse(&self, notation: Notation) -> Result<Selection> {
        let parse = |key: &Option<OsString>| key.as_deref().map(|k| notation.parse(k)).transpose();
        Ok(Selection {
            prefix: parse(&self.prefix)?.unwrap_or_default(),
            from: parse(&self.from)?.unwrap_or_default(),
            to: parse(&self.to)?,
        })
    }
}

/// [`Bounds`] as bytes. The default selects every key.
#[derive(Default, PartialEq)]
pub struct Selection {
    prefix: Vec<u8>,
    from: Vec<u8>,
    to: Option<Vec<u8>>,
}

impl Selection {
    pub fn of_prefix(prefix: Vec<u8>) -> Self {
        Self { prefix, ..Self::default() }
    }

    pub fn range(&self) -> prefix::Range {
        prefix::range(&self.prefix, &self.from, self.to.clone())
    }

    /// No key below this one is selected.
    pub fn start(&self) -> &[u8] {
        (&self.prefix).max(&self.from)
    }

    /// Whether the keyspace has any such key. It reads no value file.
    pub fn is_in(&self, keyspace: &Keyspace) -> siftdb::Result<bool> {
        Ok(self.scan(keyspace).keys().next().transpose()?.is_some())
    }

    pub fn scan(&self, keyspace: &Keyspace) -> Iter {
        keyspace.range(self.range())
    }
}
