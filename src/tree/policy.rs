//! Which filter a keyspace's new tables get.

use std::fmt;

use crate::base::entry::MAX_KEY_BYTES;
use crate::base::error::{Error, Result};
use crate::filter::{FilterKind, FilterSize};
use crate::table::{FilterPlan, PrefixRule, WindowRule};

const MAX_BITS_PER_KEY: f64 = 64.0;

/// How a bits-a-key budget is shared among a keyspace's tables.
///
/// Unless it is even, a table stores about twice its share, and the store decides as it runs how
/// much of that to hold in memory. The average there is at most 5% above the budget.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Spread {
    /// Small runs get more bits a key and the largest gets fewer, which wastes fewer reads for the
    /// same memory. What is read makes no difference.
    ByLevel,
    /// Every table gets the same bits a key, and stores no more.
    Even,
    /// The default. It starts as by level. Then each bit goes to the table where it saves most reads,
    /// and moves when the reads do. Each open learns for itself.
    #[default]
    ByUse,
}

/// Which filter each new table gets. The default is a blocked Bloom filter at 10 bits a key,
/// spread [by use](Spread::ByUse).
///
/// Each table records its own filter's kind and prefix rule, so the policy may change at any time.
///
/// ```
/// use siftdb::{FilterKind, FilterPolicy};
///
/// // Skip tables by host too, in keys like `https://example.org/page`.
/// let policy = FilterPolicy::bits_per_key(12.0).kind(FilterKind::Fuse).prefix_delimiter(b'/', 3);
/// assert_eq!(policy.to_string(), "fuse, 12 bits a key by use, prefixes up to '/' number 3");
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct FilterPolicy {
    pub(super) size: Option<FilterSize>,
    pub(super) kind: FilterKind,
    pub(super) spread: Spread,
    pub(super) prefix: Option<PrefixRule>,
    pub(crate) windows: Option<WindowRule>,
}

impl FilterPolicy {
    /// No filters: every table whose key range fits is searched.
    pub fn none() -> Self {
        let (kind, spread) = Default::default();
        Self { size: None, kind, spread, prefix: None, windows: None }
    }

    /// A memory budget, from 1 to 64 bits for each key. 10 bits err about once in 100 checks.
    pub fn bits_per_key(bits: f64) -> Self {
        Self { size: Some(FilterSize::BitsPerKey(bits)), ..Self::none() }
    }

    /// As much memory as each table needs for this rate, which is at least 10⁻⁹ and below 1.
    pub fn false_positive_rate(rate: f64) -> Self {
        Self { size: Some(FilterSize::Rate(rate)), ..Self::none() }
    }

    /// Chooses the kind of filter.
    pub fn kind(self, kind: FilterKind) -> Self {
        Self { kind, ..self }
    }

    /// Chooses how a bits-a-key budget is shared. A target rate holds for each table regardless.
    pub fn spread(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    /// Also adds the first `bytes` bytes of each key, so that a scan skips the tables without
    /// them if all keys in its range share that many. Each distinct prefix costs as much as a key.
    pub fn prefix_bytes(self, bytes: usize) -> Self {
        Self { prefix: Some(PrefixRule::Bytes(bytes)), ..self }
    }

    /// Like [`prefix_bytes`](Self::prefix_bytes), but up to and including the `nth` `delimiter`,
    /// counting from 1.
    pub fn prefix_delimiter(self, delimiter: u8, nth: usize) -> Self {
        Self { prefix: Some(PrefixRule::Delimited { delimiter, nth }), ..self }
    }

    /// Like [`prefix_bytes`](Self::prefix_bytes), but adds every prefix that ends in `delimiter`.
    /// With `b'/'`, a scan of a folder at any depth skips the tables that have nothing in it.
    pub fn prefix_every(self, delimiter: u8) -> Self {
        Self { prefix: Some(PrefixRule::Every(delimiter)), ..self }
    }

    /// Adds a range filter for keys that end in a big-endian `u64`, such as a time. A scan between
    /// two keys that differ only in that number skips the tables with nothing between them.
    ///
    /// The numbers are rounded down to multiples of `tick`. The filter takes a further
    /// `bits_per_key` bits a key, from 2 to 40. A table with no key in the *n* ticks that a scan
    /// touches is then entered with a chance of at most *n* / 2^(`bits_per_key` - 2), wherever the
    /// keys and the scan lie. Keys of other shapes may be mixed in: no scan ever misses a key.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// use siftdb::{FilterPolicy, Options};
    ///
    /// let key = |second: u64| [b"boiler/".as_slice(), &second.to_be_bytes()].concat();
    /// let db = Options::new().filter(FilterPolicy::default().windows(60, 16.0)).open(&dir)?;
    /// db.bulk_load([(key(0), "on"), (key(86_400), "off")])?;
    /// assert_eq!(db.range(key(3_600)..key(7_200)).count(), 0);
    /// assert_eq!(db.stats().scan_block_lookups, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "range filter", alias = "Grafite")]
    pub fn windows(self, tick: u64, bits_per_key: f64) -> Self {
        Self { windows: Some(WindowRule { tick, bits: bits_per_key }), ..self }
    }

    /// The figure given to [`bits_per_key`](Self::bits_per_key), if that made this policy.
    pub fn bits(&self) -> Option<f64> {
        let FilterSize::BitsPerKey(bits) = self.size? else { return None };
        Some(bits)
    }

    /// How its bits are shared, if it has a budget of them.
    fn filter_spread(&self) -> Option<Spread> {
        self.bits().map(|_| self.spread)
    }

    pub(crate) fn plan(&self) -> Option<FilterPlan> {
        let (kind, prefix, is_shared) = (self.kind, self.prefix, self.spread != Spread::Even);
        Some(FilterPlan { kind, prefix, size: self.size?, is_shared })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let problem = match (self.size, self.prefix.and_then(PrefixRule::length)) {
            (Some(FilterSize::BitsPerKey(bits)), _)
                if !(1.0..=MAX_BITS_PER_KEY).contains(&bits) =>
            {
                format!("a filter takes 1 to {MAX_BITS_PER_KEY} bits a key, not {bits}")
            }
            (Some(FilterSize::Rate(rate)), _) if !(1e-9..1.0).contains(&rate) => {
                format!("a false-positive rate must be at least 1e-9 and below 1, not {rate}")
            }
            (_, Some(n)) if !(1..=MAX_KEY_BYTES).contains(&n) => {
                format!("a filter's prefix takes 1 to {MAX_KEY_BYTES} bytes or delimiters, not {n}")
            }
            _ => match self.windows {
                Some(WindowRule { tick: 0, .. }) => "a window's tick must be at least 1".into(),
                Some(WindowRule { bits, .. }) if !(2.0..=40.0).contains(&bits) => {
                    format!("a filter for windows takes 2 to 40 bits a key, not {bits}")
                }
                _ => return Ok(()),
            },
        };
        Err(Error::invalid(problem))
    }
}

impl Default for FilterPolicy {
    fn default() -> Self {
        Self::bits_per_key(10.0)
    }
}

impl fmt::Display for FilterPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind;
        let spread = match self.spread {
            Spread::ByUse => "by use",
            Spread::ByLevel => "by level",
            Spread::Even => "evenly",
        };
        match self.size {
            None => f.write_str("none")?,
            Some(FilterSize::BitsPerKey(bits)) => write!(f, "{kind}, {bits} bits a key {spread}")?,
            Some(FilterSize::Rate(rate)) => write!(f, "{kind}, a false-positive rate of {rate}")?,
        }
        match self.size.and(self.prefix) {
            None => {}
            Some(PrefixRule::Bytes(bytes)) => write!(f, ", prefixes of {bytes} bytes")?,
            Some(PrefixRule::Delimited { delimiter, nth }) => {
                write!(f, ", prefixes up to '{}' number {nth}", delimiter.escape_ascii())?
            }
            Some(PrefixRule::Every(delimiter)) => {
                write!(f, ", prefixes up to every '{}'", delimiter.escape_ascii())?
            }
        }
        let Some(WindowRule { tick, bits }) = self.windows else { return Ok(()) };
        write!(f, ", windows with a tick of {tick} at {bits} bits a key")
    }
}

/// What a tree's depths were chosen for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Budget {
    pub(super) spread: Spread,
    /// How much of the memory that its filters want they may have, up to 1.
    pub(super) share: f64,
}

impl Budget {
    pub(crate) fn new(policy: FilterPolicy, share: f64) -> Self {
        Self { spread: policy.filter_spread().unwrap_or(Spread::Even), share }
    }
}
