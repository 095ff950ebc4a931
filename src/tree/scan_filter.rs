//! Asks a table's filters whether a scan can pass it by.
//!
//! A filter knows nothing of order, so it helps only where the scan's bounds say something that all
//! its keys have in common: a prefix, or a stem with a short window of numbers after it.
//!
//! Invariant: a "no" skips a table's entries, never its range deletes.

use super::counters::ThreadCounters;
use super::step::{Observer, Step};
use crate::base::bytes::Bytes;
use crate::base::error::Result;
use crate::base::span::Span;
use crate::filter::KeyHash;
use crate::table::Table;

/// A scan that enters a table cannot tell whether the filter erred. So its skips are what is counted
/// as misses, and this many of them bring a lesson as much nearer as a wasted read does.
const SKIPS_A_READ: u64 = 64;

/// Whether `table` is sure to have no entry in `span`.
pub(super) fn rules_out(
    table: &Table,
    span: &Span,
    counters: &ThreadCounters,
    observer: &mut impl Observer,
) -> Result<bool> {
    Ok(lacks_prefix(table, span, counters, observer)?
        || lacks_window(table, span, counters, observer)?)
}

fn lacks_prefix(
    table: &Table,
    span: &Span,
    counters: &ThreadCounters,
    observer: &mut impl Observer,
) -> Result<bool> {
    let rule = table.properties.filter.and_then(|filter| filter.prefix);
    let Some(prefix) = rule.and_then(|rule| rule.prefix_of(span.shared_prefix())) else {
        return Ok(false);
    };
    let (hash, portion) = (KeyHash::of_prefix(prefix), table.portion());
    let Some(filter) = table.filter(&portion)? else {
        add_miss(table, counters, true);
        return Ok(false);
    };
    observer.see(|| Step::PrefixFilter {
        table: table.file_name().to_string(),
        prefix: Bytes::new(prefix),
        probe: filter.probe(hash),
    });
    let lacks = !filter.may_contain(hash);
    counters.prefix_checks.add(1);
    if lacks {
        counters.prefix_skips.add(1);
        add_miss(table, counters, counters.prefix_skips.get().is_multiple_of(SKIPS_A_READ));
    }
    Ok(lacks)
}

fn add_miss(table: &Table, counters: &ThreadCounters, is_wasted_read: bool) {
    table.demand.add(is_wasted_read.into(), 1);
    if is_wasted_read {
        counters.wasted_a_read();
    }
}

fn lacks_window(
    table: &Table,
    span: &Span,
    counters: &ThreadCounters,
    observer: &mut impl Observer,
) -> Result<bool> {
    let Some((ticks, passed)) = table.may_hold_window(span)? else { return Ok(false) };
    observer.see(|| Step::WindowFilter { table: table.file_name().to_string(), ticks, passed });
    counters.window_checks.add(1);
    counters.window_skips.add((!passed).into());
    Ok(!passed)
}
