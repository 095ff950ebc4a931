//! The writes of a batch or transaction, gathered in the form that the log will hold.
//!
//! Adding a write cannot fail. The first one that is refused is remembered, and fails the commit.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::keyspace_state::no_such_keyspace;
use super::shared::Engine;
use super::state::State;
use crate::base::clock::Time;
use crate::base::entry::{Entry, KeyspaceId, MAX_VALUE_BYTES, Value, check_length};
use crate::base::error::{Error, Result};
use crate::base::op::{Change, Op, Ops};
use crate::base::span::{MAX_BOUND_BYTES, Span};
use crate::base::tagged::{Body, Tagged};
use crate::wal::SeqNo;

const MAX_BATCH_BYTES: usize = 1 << 30;

#[derive(Clone, Default)]
pub(crate) struct Writes {
    pub(crate) encoded: Vec<u8>,
    pub(crate) count: usize,
    /// Each keyspace handle that was used, in order: its store's token, and its id.
    handles: Vec<(u64, KeyspaceId)>,
    /// The puts whose deadline counts from the commit, by their numbers.
    pub(super) lifetimes: Vec<(usize, Duration)>,
    /// The length of the longest value, or the greatest number if any expires.
    longest: usize,
    refusal: Option<String>,
}

impl Writes {
    pub(crate) fn note_handle(&mut self, token: u64, keyspace: KeyspaceId) {
        if let Err(at) = self.handles.binary_search(&(token, keyspace)) {
            self.handles.insert(at, (token, keyspace));
        }
    }

    #[inline]
    pub(crate) fn point(&mut self, keyspace: KeyspaceId, key: &[u8], value: Option<&[u8]>) {
        self.longest = self.longest.max(value.map_or(0, <[u8]>::len));
        self.entry(keyspace, Entry { key, value: Value::or_tombstone(value) });
    }

    pub(crate) fn put_for(
        &mut self,
        keyspace: KeyspaceId,
        key: &[u8],
        value: &[u8],
        lifetime: Duration,
    ) {
        self.lifetimes.push((self.count, lifetime));
        self.longest = usize::MAX;
        self.entry(keyspace, Entry { key, value: Value::Plain(value) });
    }

    /// The keyspace's own lifetime does not apply, even if the deadline is never.
    pub(crate) fn put_until(
        &mut self,
        keyspace: KeyspaceId,
        key: &[u8],
        value: &[u8],
        deadline: Time,
    ) {
        self.longest = usize::MAX;
        let buffer = &mut Vec::new();
        // One that is too long is refused before it is copied.
        let value = match value.len() {
            ..=MAX_VALUE_BYTES => {
                Value::Tagged(Tagged::encode(deadline, Body::Inline(value), buffer))
            }
            _ => Value::Plain(value),
        };
        self.entry(keyspace, Entry { key, value });
    }

    #[inline]
    fn entry(&mut self, keyspace: KeyspaceId, entry: Entry<'_>) {
        self.add(
            entry.check(),
            entry.raw_bytes() as usize,
            Op { keyspace, change: Change::Point(entry) },
        );
    }

    pub(crate) fn delete_range(&mut self, keyspace: KeyspaceId, span: &Span) {
        let (start, end) = (&*span.start, span.end.key());
        let longest = span.longest_bound();
        let check = check_length("range's bound", longest, MAX_BOUND_BYTES);
        if !span.is_empty() {
            self.add(
                check,
                2 * longest,
                Op { keyspace, change: Change::DeleteRange { start, end } },
            );
        }
    }

    #[inline]
    fn add(&mut self, check: Result<()>, bytes: usize, op: Op<'_>) {
        if self.refusal.is_some() {
            return;
        }
        match check
            .and_then(|()| check_length("batch", self.encoded.len() + bytes, MAX_BATCH_BYTES))
        {
            Ok(()) => {
                op.encode(&mut self.encoded);
                self.count += 1;
            }
            Err(Error::InvalidInput { detail }) => self.refusal = Some(detail),
            Err(other) => self.refusal = Some(other.to_string()),
        }
    }

    /// The writes, unless one was refused.
    #[inline]
    pub(crate) fn ops(&self) -> Result<Ops<'_>> {
        self.refusal
            .as_ref()
            .map_or(Ok(Ops::trusted(&self.encoded)), |detail| Err(Error::invalid(detail)))
    }

    /// Commits them all, unless one was refused, a keyspace is gone or `validate` objects. The
    /// caller must then [settle](Engine::settle) them.
    #[inline]
    pub(crate) fn commit(
        &self,
        engine: &Engine,
        validate: impl Fn(&State) -> Result<()>,
    ) -> Result<SeqNo> {
        if self.handles.iter().any(|&(token, _)| token != engine.token) {
            engine.check_writable()?;
            return Err(no_such_keyspace(KeyspaceId::FOREIGN));
        }
        let validate = |state: &State| {
            self.handles.iter().try_for_each(|&(_, id)| state.keyspace(id).map(drop))?;
            validate(state)
        };
        if self.longest < engine.plain_below.load(Relaxed) {
            engine.commit(self.ops()?, &[], validate)
        } else {
            engine.commit_tagged(self, &validate)
        }
    }
}
