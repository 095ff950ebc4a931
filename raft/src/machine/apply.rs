//! Applies a run of entries as one atomic write, which also holds the position of the last.
//!
//! Invariant: where a run ends changes no answer. Each command sees those before it, and a run
//! ends at a command that moves the time, since a transaction has only one.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant, SystemTime};

use openraft::entry::RaftEntry;
use openraft::storage::{ApplyResponder, EntryResponder};
use openraft::{RaftTypeConfig, StoredMembership};
use serde::Serialize;

use super::changes::Changes;
use super::generation::{APPLIED, Generation, MEMBERSHIP, TIME};
use crate::codec::encode;
use crate::error::{ApplyError, OrIo};

/// A run ends once it has written this much, so no number of commands outgrows a transaction.
const RUN_BYTES: usize = 4 << 20;

pub(super) type Function<C> = dyn Fn(
        <C as RaftTypeConfig>::Entry,
        &mut Changes<'_>,
    ) -> Result<<C as RaftTypeConfig>::R, ApplyError>
    + Send
    + Sync;

/// A run that readers can see, but whose clients have not heard yet.
pub(super) struct Run<C: RaftTypeConfig> {
    pub(super) answers: Vec<(ApplyResponder<C>, C::R)>,
    /// The time that it has stored, if it moved that.
    pub(super) time: Option<SystemTime>,
    pub(super) took_each: Duration,
    /// The entries that it did not get to.
    pub(super) rest: VecDeque<EntryResponder<C>>,
}

pub(super) fn apply_run<C: RaftTypeConfig>(
    state: &Generation,
    function: &Function<C>,
    mut entries: VecDeque<EntryResponder<C>>,
) -> io::Result<Run<C>> {
    let (began, count, mut changes) = (Instant::now(), entries.len(), Changes::new(state));
    let (mut answers, mut members, mut last) = (Vec::new(), None, None);
    while changes.later.is_none()
        && changes.bytes() < RUN_BYTES
        && let Some((entry, responder)) = entries.pop_front()
    {
        let id = entry.log_id();
        if let Some(membership) = entry.get_membership() {
            members = Some(StoredMembership::new(Some(id.clone()), membership));
        }
        let answer = function(entry, &mut changes).map_err(io::Error::other)?;
        answers.extend(responder.map(|responder| (responder, answer)));
        last = Some(id);
    }
    let time = changes.later;
    let marks = [mark(MEMBERSHIP, members)?, mark(TIME, time)?, mark(APPLIED, last)?];
    changes.commit(&state.position, marks.into_iter().flatten()).or_io()?;
    let took_each = began.elapsed() / (count - entries.len()).max(1) as u32;
    Ok(Run { answers, time, took_each, rest: entries })
}

fn mark(key: &str, value: Option<impl Serialize>) -> io::Result<Option<(&str, Vec<u8>)>> {
    value.map(|value| Ok((key, encode(&value)?))).transpose()
}
