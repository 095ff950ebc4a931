//! Divides one cap on memory among all that needs some.
//!
//! Writing gets a fixed part, so that a write never has to wait for readers to give some back. The
//! rest is for reading, and is divided anew whenever the tables change. Of 32 MiB:
//!
//! ```text
//! memtables      10     one of 4 MiB, the next, and what sorting the first takes
//! new tables      4     a flush and a compaction, each of which ends a table at 2 MiB of work
//! indexes         2¼    at most, for whole ones. The others are paged
//! filters        11¼    at most
//! cache                 whatever is left, and at least 1 MiB or so
//! ```
//!
//! Invariant: no division fails. If the tables' least needs exceed the cap, they get them anyway.

use std::sync::Arc;

use super::settings::Sizes;
use crate::base::error::{Error, Result};
use crate::table::{Capacities, FALSE_POSITIVE_BYTES, Table};

/// An open table with its properties, and its places in runs and rows.
const TABLE_BYTES: u64 = 1792;
/// Filters change their share of what they want in steps of one in this many, not at each flush.
const STEPS: f64 = 256.0;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Cap {
    pub(crate) bytes: usize,
    pub(crate) is_for_writer: bool,
}

/// How the memory for reading is divided.
pub(crate) struct Division {
    /// How much of what they want the filters get, up to 1.
    pub(crate) filter_share: f64,
    pub(crate) cache_bytes: usize,
}

impl Cap {
    /// The buffers for reading and writing files do not shrink with the cap, except with the tables.
    pub(crate) fn check(self, sizes: Sizes) -> Result<()> {
        let (least, bytes) = (16 * sizes.table_bytes.min(128 << 10), self.bytes);
        if bytes < least {
            return Err(Error::invalid(format!(
                "memory_bytes must be at least {least}, not {bytes}"
            )));
        }
        Ok(())
    }

    pub(crate) fn limit(self, sizes: Sizes) -> Sizes {
        Sizes {
            memtable_bytes: sizes.memtable_bytes.min(self.bytes / 8),
            table_bytes: sizes.table_bytes.min(self.bytes / 2),
            work_bytes: sizes.work_bytes.min(self.bytes / 16),
        }
    }

    fn for_reading(self, sizes: Sizes) -> u64 {
        let Sizes { memtable_bytes, work_bytes, .. } = self.limit(sizes);
        let for_writing = memtable_bytes / 2 * 5 + 2 * work_bytes;
        (self.bytes - if self.is_for_writer { for_writing } else { 0 }) as u64
    }

    pub(crate) fn capacities(self, sizes: Sizes, cache_bytes: Option<usize>) -> Capacities {
        let reading = self.for_reading(sizes);
        let most = Capacities::uncapped(cache_bytes.unwrap_or(usize::MAX).min(reading as usize));
        Capacities {
            false_positives: most.false_positives.min(reading as usize / 32 / FALSE_POSITIVE_BYTES),
            whole_index_bytes: Some(reading / 8),
            ..most
        }
    }

    pub(crate) fn divide<'a>(
        self,
        sizes: Sizes,
        tables: impl Iterator<Item = &'a Arc<Table>>,
        wanted_by_filters: f64,
    ) -> Division {
        let reading = self.for_reading(sizes) as f64;
        let (least, whole) = tables.fold((0.0, 0.0), |(least, whole), table| {
            (
                least + (TABLE_BYTES + table.paged_index_bytes()) as f64,
                whole + table.whole_index_bytes() as f64,
            )
        });
        // A twelfth goes to the known false positives, and to the slots that blocks and values share.
        let free = reading * 11.0 / 12.0 - least - whole.min(reading / 8.0);
        let least_cache = reading / 16.0;
        let for_filters = (free - least_cache).clamp(0.0, reading * 5.0 / 8.0);
        let filter_share =
            (for_filters / wanted_by_filters.max(1.0) * STEPS).floor().min(STEPS) / STEPS;
        let cache_bytes = (free - filter_share * wanted_by_filters).max(least_cache) as usize;
        Division { filter_share, cache_bytes }
    }
}
