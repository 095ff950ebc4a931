//! Random histories with random options, faults and crashes, some of them inside the recovery.

use siftdb::{ErrorKind, Fault, SimDisk};

use crate::draw::Draw;
use crate::driver::Driver;
use crate::mishap::{self, Ending, FAULTS, Mishap};
use crate::tally::{Event, Tally};

const ROUNDS: usize = 25;

fn draw_mishap(draw: &mut Draw, calls: u64) -> Mishap {
    let after = draw.rng.u64(..calls);
    match draw.rng.u8(..8) {
        0 => Mishap::DiskFull(40 * after),
        1 | 2 => Mishap::Fault(Fault::PowerCut, after),
        _ => Mishap::Fault(draw.pick(&FAULTS), after),
    }
}

fn draw_ending(draw: &mut Draw) -> Ending {
    if draw.rng.bool() { Ending::PowerCut } else { draw.pick(&Ending::ALL) }
}

fn history(seed: u64, threads: bool, crowded: bool) -> Tally {
    let (keys, value_bytes) = [(20, 400), (100, 10), (150, 100)][seed as usize % 3];
    let mut draw = Draw::new(seed, keys, value_bytes);
    (draw.tags, draw.crowded) = (seed.is_multiple_of(2), crowded);
    let setup = draw.setup(threads);
    let mut driver = Driver::new(SimDisk::new(seed), draw, setup);
    for _ in 0..ROUNDS {
        let calls = driver.draw.pick(&[20, 60, 250]) * if crowded { 5 } else { 1 };
        let mishap = draw_mishap(&mut driver.draw, calls);
        mishap::suffer(&mut driver, mishap, |driver| {
            if driver.db.is_none() {
                driver.open()?;
            }
            (0..40).try_for_each(|_| {
                let action = driver.draw_action();
                driver.perform(&action)
            })
        });
        let mut ending = draw_ending(&mut driver.draw);
        mishap::end(&mut driver, ending);

        driver.setup = driver.draw.setup(threads);
        while driver.draw.one_in(3) {
            let mishap = draw_mishap(&mut driver.draw, 50);
            let struck = mishap::suffer(&mut driver, mishap, Driver::open);
            driver.tally.count_if(struck, Event::RecoveryInterrupted);
            ending = draw_ending(&mut driver.draw);
            mishap::end(&mut driver, ending);
        }
        mishap::recover(&mut driver, ending);
    }
    driver.tally
}

const EVENTS: [Event; 7] = [
    Event::RecoveryWithValueFiles,
    Event::ClockTurnedBack,
    Event::CrashRecovery,
    Event::RecoveryInterrupted,
    Event::UnsyncedChangeLost,
    Event::TornTail,
    Event::Stopped,
];

#[test]
fn stepped_histories_survive_crashes() {
    Tally::of_seeds(0..60, &EVENTS, |seed| history(seed, false, false));
}

#[test]
fn threaded_histories_survive_crashes() {
    Tally::of_seeds(1000..1020, &EVENTS, |seed| history(seed, true, false));
}

/// The disk shrinks and grows under a history that goes on whatever is refused, and then crashes.
fn cramped_history(seed: u64, crowded: bool) -> Tally {
    let mut draw = Draw::new(seed, 300, 300);
    (draw.tags, draw.crowded) = (seed.is_multiple_of(2), crowded);
    let setup = draw.setup(false);
    let mut driver = Driver::new(SimDisk::new(seed), draw, setup);
    driver.open().unwrap();
    for _ in 0..ROUNDS {
        let mishap = Mishap::Fault(Fault::PowerCut, driver.draw.rng.u64(..1500));
        mishap::suffer(&mut driver, mishap, |driver| {
            driver.is_cramped = true;
            for _ in 0..40 {
                if driver.draw.one_in(5) {
                    mishap::leave_room(
                        &driver.disk,
                        driver.draw.pick(&[0, 300, 5000, 30_000, 300_000]),
                    );
                }
                let action = driver.draw_action();
                match driver.perform(&action) {
                    Err(error) if error.kind() == ErrorKind::DiskFull => {
                        driver.ledger.failed_without_trace();
                        driver.tally.count(Event::WentOn);
                    }
                    result => result?,
                }
                if driver.db.is_none() {
                    driver.release_all();
                    driver.open()?;
                }
            }
            Ok(())
        });
        mishap::end(&mut driver, Ending::PowerCut);
        mishap::recover(&mut driver, Ending::PowerCut);
    }
    driver.tally
}

#[test]
fn histories_go_on_through_a_disk_that_fills_and_empties() {
    let events = [Event::WentOn, Event::CrashRecovery];
    Tally::of_seeds(0..20, &events, |seed| cramped_history(seed, false));
}

const WITH_PACKS: [Event; 4] =
    [Event::PackedFlush, Event::PackedCompaction, Event::Repacked, Event::RecoveryWithPacks];

#[test]
fn crowded_histories_survive_crashes() {
    Tally::of_seeds(0..8, &WITH_PACKS, |seed| history(seed, seed % 4 == 3, true));
}

#[test]
fn crowded_histories_go_on_through_a_disk_that_fills_and_empties() {
    Tally::of_seeds(0..3, &WITH_PACKS, |seed| cramped_history(seed, true));
}

/// This one reads keys under a scan's notes, where a memtable's randomly seeded filter could show.
#[test]
fn a_stepped_history_replays_exactly() {
    let first = history(2251, false, false).to_string();
    (0..10).for_each(|_| assert_eq!(history(2251, false, false).to_string(), first));
}
