//! What an open transaction has read and written so far.
//!
//! Its writes also go into a private memtable. Reads look there first, exactly as they look in the
//! store's memtables, so a transaction needs no reading code of its own. They go there only when a
//! read comes, so a transaction that only writes costs little more than a batch.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::base::entry::KeyspaceId;
use crate::base::op::Ops;
use crate::base::span::Span;
use crate::engine::writes::Writes;
use crate::memtable::Memtable;

pub(crate) struct TxnState {
    overlay: OnceLock<Arc<Memtable>>,
    /// How much of the encoded writes it holds. Changed only under their lock.
    overlaid: AtomicUsize,
    /// Taken when the transaction ends.
    pub(crate) writes: Mutex<Option<Writes>>,
    reads: Mutex<BTreeMap<KeyspaceId, Reads>>,
}

/// What has been read of one keyspace. Repeats and neighbours are joined whenever the list has
/// doubled, so its memory follows the distinct keys.
#[derive(Default)]
struct Reads {
    spans: Vec<Span>,
    len_when_joined: usize,
}

impl TxnState {
    pub(crate) fn new() -> Self {
        Self {
            overlay: OnceLock::new(),
            overlaid: AtomicUsize::new(0),
            writes: Mutex::new(Some(Writes::default())),
            reads: Mutex::default(),
        }
    }

    /// Adds a write, and says whether the transaction was still there to take it.
    pub(crate) fn write(&self, add: impl FnOnce(&mut Writes)) -> bool {
        self.writes.lock().as_mut().map(add).is_some()
    }

    /// Its writes so far, for a read.
    pub(crate) fn overlay(&self) -> &Arc<Memtable> {
        let overlay = self.overlay.get_or_init(|| Memtable::new(1 << 10));
        if let Some(Writes { encoded, .. }) = &*self.writes.lock() {
            let new = &encoded[self.overlaid.swap(encoded.len(), Relaxed)..];
            if !new.is_empty() {
                overlay.apply(Ops::trusted(new));
            }
        }
        overlay
    }

    pub(crate) fn read(&self, keyspace: KeyspaceId, span: Span) {
        let mut reads = self.reads.lock();
        let Reads { spans, len_when_joined } = reads.entry(keyspace).or_default();
        // The steps of a scan follow each other.
        match spans.last_mut() {
            Some(last) if last.end.key() == Some(&span.start) => last.end = span.end,
            Some(last) if span.end.key() == Some(&last.start) => last.start = span.start,
            _ => spans.push(span),
        }
        if spans.len() > 2 * *len_when_joined + 64 {
            *spans = Span::union(std::mem::take(spans));
            *len_when_joined = spans.len();
        }
    }

    pub(crate) fn has_read(&self) -> bool {
        !self.reads.lock().is_empty()
    }

    /// For each keyspace, all that was read, as sorted and disjoint spans.
    pub(crate) fn reads(&self) -> BTreeMap<KeyspaceId, Vec<Span>> {
        let reads = self.reads.lock();
        reads.iter().map(|(&keyspace, own)| (keyspace, Span::union(own.spans.clone()))).collect()
    }
}
