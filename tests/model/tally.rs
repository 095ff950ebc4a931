//! Counts what the histories have reached, so that a test which stops reaching it fails.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use crate::layout::Rule;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Action,
    Compaction(Rule),
    /// A scan noted a stretch of deleted keys in the memtable.
    Note,
    NoteByOldReader,
    MergeForReads,
    Conflict,
    Increment,
    /// A flush or compaction removed expired values.
    Expired,
    ClockTurnedBack,
    /// A compaction moved values from one value file to another.
    ValuesMoved,
    /// A store was recovered that held value files.
    RecoveryWithValueFiles,
    /// A flush, or a batch of compactions, wrote a pack.
    PackedFlush,
    PackedCompaction,
    /// A table was moved out of a pack that was mostly dead.
    Repacked,
    RecoveryWithPacks,
    CheckpointRead,
    /// A store was opened after a power cut or a kill, read whole and found right.
    CrashRecovery,
    /// The same after a close, which may have failed.
    RecoveryAfterClose,
    /// A store was recovered that held tables in format 1 and in format 2.
    RecoveryInBothFormats,
    /// A fault struck inside a recovery.
    RecoveryInterrupted,
    UnsyncedChangeLost,
    TornTail,
    Stopped,
    /// A failure left the store working, and the history went on.
    WentOn,
    /// The writer kept a file for a follower.
    KeptForFollower,
    PackKeptForFollower,
    /// A follower outlived a writer that died in the middle of a call.
    WriterDied,
    WatchedLoad,
    WatchedDrop,
}

#[derive(Clone, Default)]
pub struct Tally(BTreeMap<Event, u64>);

impl Tally {
    pub fn count(&mut self, event: Event) {
        self.count_if(true, event);
    }

    pub fn count_if(&mut self, happened: bool, event: Event) {
        *self.0.entry(event).or_default() += u64::from(happened);
    }

    pub fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|(event, count)| *self.0.entry(event).or_default() += count);
    }

    /// Prints the counts, and checks that each of `events` is among them.
    pub fn require(&self, events: impl IntoIterator<Item = Event>) {
        println!("{self}");
        for event in events {
            assert!(self.0.get(&event) > Some(&0), "the test no longer reaches {event:?}");
        }
    }

    /// Runs one history for each seed: those of `SIFTDB_SEEDS=FROM..TO`, or else the `quick` ones.
    /// Only the quick ones must reach `events`, so that one seed can be replayed alone.
    pub fn of_seeds(quick: Range<u64>, events: &[Event], history: impl Fn(u64) -> Self) {
        let chosen = std::env::var("SIFTDB_SEEDS").ok().map(|text| {
            let ends = text.split_once("..");
            let range = ends.and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
            range.expect("SIFTDB_SEEDS looks like 0..1000")
        });
        let (mut total, events) = (Self::default(), if chosen.is_some() { &[] } else { events });
        for seed in chosen.unwrap_or(quick) {
            let _replay = Context(format!("replay with SIFTDB_SEEDS={seed}..{}", seed + 1));
            total.add(history(seed));
        }
        total.require(events.iter().copied());
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(event, count)| write!(f, "\n{count:>9}  {event:?}"))
    }
}

/// Says where a test was, if it panics while this is alive.
pub struct Context(pub String);

impl Drop for Context {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}
