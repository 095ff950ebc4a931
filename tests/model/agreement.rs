//! With no faults, the store agrees with the model on every read.

use siftdb::SimDisk;

use crate::action::Action;
use crate::draw::{Draw, Setup};
use crate::driver::Driver;
use crate::layout::Rule;
use crate::model::{Change, DEFAULT, Edit};
use crate::tally::{Event, Tally};

/// The number of keys and the most filler in a value. Only the last fills two middle levels.
const SCALES: [(usize, usize); 6] =
    [(20, 300), (300, 0), (300, 100), (2500, 8), (1500, 400), (4000, 1000)];

/// Chance seldom gives enough of these in a row.
fn tiny_flushes(driver: &mut Driver) {
    for _ in 0..4 {
        let edits =
            [(); 2].map(|()| (DEFAULT.into(), Edit::Put(driver.draw.key(), driver.draw.value())));
        for action in [Action::Change(Change::Batch(edits.into())), Action::Flush, Action::Settle] {
            driver.perform(&action).unwrap();
        }
    }
}

fn history(seed: u64, threads: bool, crowded: bool) -> Tally {
    let (keys, value_bytes) = SCALES[seed as usize % SCALES.len()];
    let mut draw = Draw::new(seed, keys, value_bytes);
    (draw.tags, draw.crowded) = (seed / 6 % 5 >= 3, crowded);
    let setup = draw.setup(threads);
    let mut driver = Driver::new(SimDisk::new(seed), draw, setup);
    driver.open().unwrap();
    if keys > 1000 {
        let load = Change::Load(DEFAULT.into(), driver.draw.whole_pool());
        driver.perform(&Action::Change(load)).unwrap();
    }
    for number in 0..800 {
        if number == 400 && seed.is_multiple_of(5) {
            driver.perform(&Action::PayForMerge).unwrap();
        }
        if number % 300 == 200 {
            tiny_flushes(&mut driver);
        }
        let action = driver.draw_action();
        driver.perform(&action).unwrap();
    }
    for action in [Action::ReleaseAll, Action::Settle, Action::Reopen(Setup::tiny(false))] {
        driver.perform(&action).unwrap();
    }
    driver.check_checkpoint();
    driver.tally
}

#[test]
fn stepped_histories_agree_with_the_model() {
    let rules = [
        Rule::Sink,
        Rule::MoveToMiddle,
        Rule::PushFullLevelZero,
        Rule::MergeTinyFlushes,
        Rule::PushFullMiddle,
        Rule::PushMiddleIntoMiddle,
        Rule::ReclaimLevelZero,
        Rule::ReclaimMiddle,
        Rule::JoinPile,
    ];
    let others = [Event::Note, Event::NoteByOldReader, Event::Conflict, Event::CheckpointRead];
    let tagged = [Event::Increment, Event::Expired, Event::ClockTurnedBack, Event::ValuesMoved];
    let events =
        [&rules.map(Event::Compaction)[..], &others, &tagged, &[Event::MergeForReads]].concat();
    Tally::of_seeds(0..30, &events, |seed| history(seed, false, false));
}

#[test]
fn threaded_histories_agree_with_the_model() {
    Tally::of_seeds(104..112, &[Event::CheckpointRead], |seed| history(seed, true, false));
}

#[test]
fn crowded_histories_agree_with_the_model() {
    let events = [Event::PackedFlush, Event::PackedCompaction, Event::Repacked];
    Tally::of_seeds(18..22, &events, |seed| history(seed, seed % 4 == 3, true));
}
