//! Searches and sorts keys while touching as few of them as possible.
//!
//! Comparing two keys means following two pointers, and each may miss the processor's cache. So
//! beside a list of keys we keep a flat array of their *heads*: eight bytes of each, as one number.
//! Real keys share long prefixes, so the head is taken after the prefix that all have in common:
//!
//! ```text
//! user/00017/mail      common prefix   user/000
//! user/00023/mail      heads           17/mail·   23/mail·   23/name·
//! user/00023/name
//! ```
//!
//! Invariant: a smaller head means a smaller key. Equal heads mean nothing, and whole keys decide.

use std::cmp::Ordering;

use crate::base::bytes::Bytes;

/// How many heads stand under each one of the summary: four cache lines' worth.
const GROUP: usize = 32;
const LINE: usize = 8;

/// The heads of a sorted list of distinct keys. The keys themselves stay with their owner.
#[derive(Debug, Clone)]
pub(crate) struct Heads {
    prefix: Bytes,
    len: usize,
    /// The greatest number fills up the last group, and there is at least one such.
    groups: Box<[[u64; GROUP]]>,
    /// The last head of each group but the last. It is small enough to stay in the processor's cache.
    summary: Box<[u64]>,
}

impl Heads {
    /// `key(i)` is the `i`th of `len` keys, in order.
    pub(crate) fn new<'a>(len: usize, key: impl Fn(usize) -> &'a [u8]) -> Self {
        let prefix = common_prefix((0..len).map(&key));
        let heads: Vec<_> = (0..len).map(|i| head(&key(i)[prefix.len()..])).collect();
        Self::from_heads(prefix, &heads)
    }

    /// Sorts `items` by their distinct keys, and returns the heads of the result.
    pub(crate) fn sort<'a>(items: &mut [u32], key: impl Fn(u32) -> &'a [u8] + Copy) -> Self {
        let (prefix, heads) = sort(items, key, 4);
        Self::from_heads(prefix, &heads)
    }

    fn from_heads(prefix: &[u8], heads: &[u64]) -> Self {
        let (full, rest) = heads.as_chunks::<GROUP>();
        let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(u64::MAX));
        Self {
            prefix: Bytes::new(prefix),
            len: heads.len(),
            groups: full.iter().copied().chain([last]).collect(),
            summary: full.iter().map(|group| group[GROUP - 1]).collect(),
        }
    }

    /// Like `binary_search`: the place of `target`, or else how many keys are below it.
    #[inline]
    pub(crate) fn search<'a>(
        &self,
        target: &[u8],
        key: impl Fn(usize) -> &'a [u8],
    ) -> Result<usize, usize> {
        let shared = self.prefix.len();
        if shared > 0 && !target.starts_with(&self.prefix) {
            return Err(if *target < *self.prefix { 0 } else { self.len });
        }
        let wanted = head(&target[shared..]);
        let number = self.summary.partition_point(|&last| last < wanted);
        let below = number * GROUP + count_below(&self.groups[number], wanted);
        let heads = &self.groups.as_flattened()[..self.len];
        if heads.get(below) != Some(&wanted) {
            return Err(below);
        }
        let ties = heads[below..].partition_point(|&head| head == wanted);
        search_by(below, below + ties, |i| Ok::<_, ()>(key(i).cmp(target))).unwrap_or(Err(below))
    }

    /// The last key that is not above `target`.
    #[inline]
    pub(crate) fn floor<'a>(
        &self,
        target: &[u8],
        key: impl Fn(usize) -> &'a [u8],
    ) -> Option<usize> {
        self.search(target, key).map_or_else(|below| below.checked_sub(1), Some)
    }
}

/// Each step of a binary search waits for the one before. These loads go side by side: first the
/// end of each cache line, and then all of one line.
#[inline]
fn count_below(group: &[u64; GROUP], wanted: u64) -> usize {
    let (lines, _) = group.as_chunks::<LINE>();
    let full = lines.iter().filter(|line| line[LINE - 1] < wanted).count().min(lines.len() - 1);
    full * LINE + lines[full].iter().filter(|&&head| head < wanted).count()
}

impl Default for Heads {
    fn default() -> Self {
        Self::from_heads(&[], &[])
    }
}

/// A binary search over the places `low..high`, whose comparison may fail.
#[inline]
pub(crate) fn search_by<E>(
    mut low: usize,
    mut high: usize,
    compare: impl Fn(usize) -> Result<Ordering, E>,
) -> Result<Result<usize, usize>, E> {
    while low < high {
        let middle = low + (high - low) / 2;
        match compare(middle)? {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return Ok(Ok(middle)),
            Ordering::Greater => high = middle,
        }
    }
    Ok(Err(low))
}

/// Sorts by heads, and then each large group of ties by heads of its own, `rounds` deep.
fn sort<'a>(
    items: &mut [u32],
    key: impl Fn(u32) -> &'a [u8] + Copy,
    rounds: u32,
) -> (&'a [u8], Box<[u64]>) {
    let prefix = common_prefix(items.iter().map(|&item| key(item)));
    let mut pairs: Vec<_> = items.iter().map(|&i| (head(&key(i)[prefix.len()..]), i)).collect();
    pairs.sort_unstable_by_key(|&(head, _)| head);
    items.iter_mut().zip(&pairs).for_each(|(item, pair)| *item = pair.1);

    let heads: Box<[u64]> = pairs.into_iter().map(|(head, _)| head).collect();
    let mut start = 0;
    for ties in heads.chunk_by(|a, b| a == b) {
        let group = &mut items[start..start + ties.len()];
        if group.len() > 8 && rounds > 0 {
            sort(group, key, rounds - 1);
        } else {
            group.sort_unstable_by_key(|&item| key(item));
        }
        start += ties.len();
    }
    (prefix, heads)
}

/// The first eight bytes, padded with zeros, as a number that sorts as they do.
#[inline]
pub(crate) fn head(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(bytes) => u64::from_be_bytes(*bytes),
        None => key.iter().zip(1..).map(|(&byte, i)| u64::from(byte) << (64 - 8 * i)).sum(),
    }
}

pub(crate) fn common_prefix<'a>(keys: impl IntoIterator<Item = &'a [u8]>) -> &'a [u8] {
    let mut keys = keys.into_iter();
    let mut prefix = keys.next().unwrap_or_default();
    while !prefix.is_empty()
        && let Some(key) = keys.next()
    {
        if !key.starts_with(prefix) {
            prefix = &prefix[..prefix.iter().zip(key).take_while(|(a, b)| a == b).count()];
        }
    }
    prefix
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn sorting_and_searching_agree_with_plain_comparison() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            // Long stretches of few letters, zero among them, make ties at every depth.
            let mut key = || -> Vec<u8> {
                let parts = (0..rng.usize(..7)).flat_map(|_| vec![rng.u8(..2); rng.usize(1..10)]);
                std::iter::repeat_n(b'p', round % 12).chain(parts).collect()
            };
            let sorted = Vec::from_iter((0..round * 3).map(|_| key()).collect::<BTreeSet<_>>());
            let targets = [key(), key(), key(), vec![], b"q".to_vec()];

            let mut items: Vec<u32> = (0..sorted.len() as u32).collect();
            rng.shuffle(&mut items);
            let heads = Heads::sort(&mut items, |i| &sorted[i as usize]);
            assert!(items.is_sorted());
            for target in targets.iter().chain(&sorted) {
                assert_eq!(heads.search(target, |i| &sorted[i]), sorted.binary_search(target));
            }
        }
    }
}
