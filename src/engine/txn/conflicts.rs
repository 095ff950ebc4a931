//! Finds out whether anything that a transaction read has been written since it began.
//!
//! Tables keep no versions, so the store itself cannot say. Instead, while any transaction is open,
//! every write leaves its keys in a list. A commit compares its reads with the list's newer part.
//!
//! Invariant: the list is bounded. A transaction whose beginning has fallen off it must assume the
//! worst, and conflicts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use crate::base::entry::KeyspaceId;
use crate::base::span::Span;

const MAX_BYTES: usize = 8 << 20;

/// How many writes had been listed at some moment.
pub(crate) type WriteCount = u64;

#[derive(Default)]
pub(crate) struct Conflicts {
    /// Spares a write the lock while no transaction is open.
    is_needed: AtomicBool,
    list: Mutex<List>,
}

#[derive(Default)]
struct List {
    /// When each open transaction began, and how many began then.
    open: BTreeMap<WriteCount, usize>,
    written: VecDeque<(KeyspaceId, Span)>,
    /// How many writes have left the front of the list.
    forgotten: WriteCount,
    bytes: usize,
}

impl Conflicts {
    /// Must come before the transaction takes its snapshot.
    pub(crate) fn begin(&self) -> WriteCount {
        let mut list = self.list.lock();
        let now = list.now();
        *list.open.entry(now).or_default() += 1;
        self.is_needed.store(true, SeqCst);
        now
    }

    pub(crate) fn end(&self, began: WriteCount) {
        let mut list = self.list.lock();
        let count = list.open.entry(began).or_insert(1);
        *count -= 1;
        if *count == 0 {
            list.open.remove(&began);
        }
        self.is_needed.store(!list.open.is_empty(), SeqCst);
        let oldest = list.open.keys().next().copied().unwrap_or(WriteCount::MAX);
        while list.forgotten < oldest && list.forget_one() {}
    }

    /// Must come after the writes have become visible, and before the next commit.
    #[inline]
    pub(crate) fn record(&self, writes: impl IntoIterator<Item = (KeyspaceId, Span)>) {
        if !self.is_needed.load(SeqCst) {
            return;
        }
        let mut list = self.list.lock();
        for write in writes {
            list.bytes += charge(&write.1);
            list.written.push_back(write);
            while list.bytes > MAX_BYTES && list.forget_one() {}
        }
    }

    /// Whether anything at all has been written since `began`.
    pub(crate) fn any_since(&self, began: WriteCount) -> bool {
        self.list.lock().now() > began
    }

    /// `reads` holds sorted, disjoint spans for each keyspace.
    pub(crate) fn touched(
        &self,
        began: WriteCount,
        reads: &BTreeMap<KeyspaceId, Vec<Span>>,
    ) -> bool {
        let list = self.list.lock();
        let Some(first) = began.checked_sub(list.forgotten) else { return !reads.is_empty() };
        list.written.range(first as usize..).any(|(keyspace, span)| {
            reads.get(keyspace).is_some_and(|read| !span.overlapping(read, |span| span).is_empty())
        })
    }
}

impl List {
    fn now(&self) -> WriteCount {
        self.forgotten + self.written.len() as WriteCount
    }

    fn forget_one(&mut self) -> bool {
        let Some((_, span)) = self.written.pop_front() else { return false };
        self.bytes -= charge(&span);
        self.forgotten += 1;
        true
    }
}

fn charge(span: &Span) -> usize {
    size_of::<(KeyspaceId, Span)>() + span.start.len() + span.end.key().map_or(0, <[u8]>::len)
}
