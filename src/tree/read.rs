//! The point read: for each run the key range, the filter, the index, the block.
//!
//! Each check is dearer than the one before and may spare all that follow. The key range is a
//! comparison, the filter one cache line, and the block perhaps a read from the disk.
//!
//! Invariant: a filter's "no" skips a table's entries, never its range deletes.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use super::counters::{LevelCounters, ThreadCounters};
use super::fences::{Candidate, Row};
use super::levels::Tree;
use super::step::{Observer, Outcome, Step};
use crate::base::bytes::Bytes;
use crate::base::entry::Found;
use crate::base::error::Result;
use crate::filter::{KeyHash, TableFilter};
use crate::table::Block;

/// If a filter has passed the key, the counters of its level.
pub(super) type Passed<'a> = Option<&'a LevelCounters>;

/// What point reads need beside their keys.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub(crate) tree: &'a Tree,
    pub(crate) consult_filters: bool,
    pub(crate) counters: &'a ThreadCounters,
}

impl<'a> Lookup<'a> {
    /// Finds the key's table in each run, and starts loading their filters, so that the waits for
    /// memory overlap each other and the search of the memtables.
    #[inline]
    pub(crate) fn locate(&self, key: &[u8], hash: KeyHash) -> Cow<'a, Row> {
        let row = self.tree.row(key);
        row.iter()
            .flatten()
            .for_each(|candidate| self.prefetch(candidate, TableFilter::prefetch, hash));
        // A key that is present passes every layer of a filter, most likely that of the oldest run.
        if let (true, Some(Some(oldest))) = (self.counters.take_hit(), row.last()) {
            self.prefetch(oldest, TableFilter::prefetch_others, hash);
        }
        row
    }

    /// What the newest run that knows `key` says about it. One hash serves all filters.
    #[inline]
    pub(crate) fn get(
        &self,
        row: &Row,
        key: &[u8],
        hash: KeyHash,
        observer: &mut impl Observer,
    ) -> Result<Option<Found>> {
        for (number, (run, candidate)) in self.tree.runs.iter().zip(row).enumerate() {
            observer.see(|| Step::KeyRange {
                run: number,
                level: run.level,
                table: candidate.as_ref().map(|found| found.table.file_name().to_string()),
            });
            let Some(candidate @ Candidate { table, portion }) = candidate else { continue };
            let counters = &self.counters.levels[usize::from(run.level)];

            observer.allow(|| self.consult_filters && portion.is_unread())?;
            let filter = self.filter(candidate)?;
            if let Some(filter) = filter {
                observer.see(|| Step::Filter { probe: filter.probe(hash) });
            }
            if filter.is_some_and(|filter| !filter.may_contain(hash)) {
                counters.checked(portion, false, false);
            } else if table.has_entries() {
                let found =
                    self.search(candidate, filter.map(|_| counters), key, hash, observer)?;
                if found.is_some() {
                    return Ok(found);
                }
            }

            if run.has_range_deletes
                && let Some(range) = table.deleted_range(key)
            {
                let end = range.end.key();
                observer.see(|| Step::RangeDelete {
                    start: range.start.clone(),
                    end: end.map(Bytes::new),
                });
                return Ok(Some(Found::Deleted));
            }
        }
        Ok(None)
    }

    /// Asks the index for the one block that may hold the key, and searches that. It is kept out of
    /// line so that the loop above, which is all that most absent keys see, stays short.
    #[inline(never)]
    fn search<O: Observer>(
        &self,
        candidate @ Candidate { table, .. }: &Candidate,
        passed: Passed<'_>,
        key: &[u8],
        hash: KeyHash,
        observer: &mut O,
    ) -> Result<Option<Found>> {
        if self.is_known_false_positive(candidate, passed, key, hash) {
            observer.see(|| Step::KnownFalsePositive {});
            return Ok(None);
        }
        observer.allow(|| table.index_is_unread(key))?;
        let number = table.block_for(key)?;
        let find = |block: Block<'_>| Ok(block.get(key, hash)?.map(|entry| entry.found()));
        let (found, cached) = table.with_block(number, || observer.allow(|| true), find)?;

        self.counters.looked_up_block(cached);
        self.counters.last_was_hit.store(found.is_some(), Relaxed);
        self.searched::<O>(candidate, passed, key, hash, found.is_some());
        observer.see(|| Step::Block {
            number: number as u64,
            cached,
            outcome: Outcome::of(found.as_ref()),
            false_positive: passed.is_some() && found.is_none(),
        });
        Ok(found)
    }

    /// Whether the filter has passed this key in vain before, which turns its "maybe" into a "no".
    #[inline]
    pub(super) fn is_known_false_positive(
        &self,
        Candidate { table, portion }: &Candidate,
        passed: Passed<'_>,
        key: &[u8],
        hash: KeyHash,
    ) -> bool {
        let Some(level) = passed.filter(|_| table.is_known_to_lack(key, hash)) else {
            return false;
        };
        level.checked(portion, false, false);
        self.counters.remembered.add(1);
        true
    }

    /// Takes note of what came of searching a block.
    #[inline]
    pub(super) fn searched<O: Observer>(
        &self,
        Candidate { table, portion }: &Candidate,
        passed: Passed<'_>,
        key: &[u8],
        hash: KeyHash,
        is_present: bool,
    ) {
        if let Some(level) = passed {
            level.checked(portion, true, is_present);
            if !is_present && O::REMEMBERS_FALSE_POSITIVES {
                table.remember_lack_of(key, hash);
            }
        }
        let was_left_out = self.consult_filters && portion.depth == 0 && table.ladder().len() > 1;
        if !is_present && (passed.is_some() || was_left_out) {
            table.demand.add_wasted_read(portion.rung.rate);
            self.counters.wasted_a_read();
        }
    }

    #[inline]
    pub(super) fn prefetch(
        &self,
        candidate: &Candidate,
        how: impl Fn(&TableFilter, KeyHash),
        hash: KeyHash,
    ) {
        if let Some(filter) = candidate.portion.loaded().filter(|_| self.consult_filters) {
            how(filter, hash);
        }
    }

    #[inline]
    pub(super) fn filter<'t>(&self, candidate: &'t Candidate) -> Result<Option<&'t TableFilter>> {
        if self.consult_filters { candidate.table.filter(&candidate.portion) } else { Ok(None) }
    }
}
