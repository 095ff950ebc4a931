//! What the statistics learn from the engine: what has been written, and what is wrong.

use std::collections::BTreeSet;
use std::time::Duration;

use super::shared::Engine;
use super::state::State;
use crate::base::activity::{Activity, Count};
use crate::base::error::Error;
use crate::base::op::{Change, Ops};
use crate::fs::Name;

/// A clock that has been set back by less than this is only being corrected.
const TOLERABLE_LEAD: Duration = Duration::from_secs(60);

/// Counts a flush or compaction that has failed. One that a close has cut short has not.
pub(super) fn count_failure(activity: &Activity, error: &Error) {
    activity.add(Count::BackgroundErrors, (!matches!(error, Error::Closed)).into());
}

impl State {
    /// Counts a committed batch in the statistics.
    #[inline]
    pub(super) fn count_writes(&self, ops: Ops<'_>) {
        let mut last = None;
        for (op, encoded) in ops.iter() {
            if last.is_none_or(|(id, _)| id != op.keyspace) {
                last = self
                    .keyspaces
                    .get(&op.keyspace)
                    .map(|keyspace| (keyspace.id, keyspace.activity.own()));
            }
            let Some((_, counts)) = last else { continue };
            let (kind, user_bytes, separated_bytes) = match op.change {
                Change::Point(entry) => {
                    let kind = if entry.is_tombstone() { Count::Deletes } else { Count::Puts };
                    (kind, entry.key.len() + entry.value.len(), entry.separated_bytes())
                }
                Change::DeleteRange { start, end } => {
                    (Count::Deletes, start.len() + end.map_or(0, <[u8]>::len), 0)
                }
            };
            counts.add(kind, 1);
            counts.add(Count::UserBytes, user_bytes as u64);
            counts.add(Count::DiskBytes, encoded.len() as u64 + separated_bytes);
        }
    }
}

impl Engine {
    /// What keeps the store from working as it should, a sentence for each.
    pub(crate) fn troubles(&self) -> Vec<String> {
        let state = self.state.load();
        let mut troubles = Vec::from_iter(self.health.check().err().map(|error| error.to_string()));
        if self.is_refusing_puts() {
            troubles.push("the disk is too full to take puts".into());
        }
        for (job, retry) in
            [("a flush", &self.flush_retry), ("a compaction", &self.compaction_retry)]
        {
            troubles.extend(retry.last_error().map(|error| format!("{job} has failed: {error}")));
        }
        let tables =
            state.tables().filter(|table| table.has_damaged_data()).map(|table| table.file_name());
        let value_files =
            state.value_files().filter(|file| file.is_damaged()).map(|file| Name::Values(file.id));
        let damaged: BTreeSet<_> = tables.chain(value_files).collect();
        troubles.extend(damaged.iter().map(|name| format!("{name} is damaged: repair the store")));
        let lead = self.files.clock.lead();
        if lead > TOLERABLE_LEAD {
            let seconds = lead.as_secs();
            troubles.push(format!(
                "the clock is {seconds} s behind the store's time, so expiry stands still"
            ));
        }
        troubles
    }
}
