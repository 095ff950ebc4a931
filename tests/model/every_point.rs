//! One workload that uses every feature, with a mishap at each of its I/O calls in turn.

use std::ops::Bound::{Excluded, Included};
use std::ops::Range;

use siftdb::{Fault, KeyspaceOptions, Result, SimDisk};

use crate::action::{Action, CROWD};
use crate::deadline::{self, START};
use crate::draw::{Draw, Setup};
use crate::driver::{Driver, PATH};
use crate::layout::only_reads;
use crate::ledger::Ledger;
use crate::mishap::{self, Ending, Mishap};
use crate::model::{Change, DEFAULT, Edit, Model};
use crate::tally::{Context, Event, Tally};

fn workload() -> Vec<Action> {
    let pair = |n: u8, value: &str| (vec![b'a', n], value.repeat(40).into_bytes());
    let put = |name: &str, n, value| {
        let (key, value) = pair(n, value);
        (name.to_owned(), Edit::Put(key, value))
    };
    let batch = |edits: Vec<_>| Action::Change(Change::Batch(edits));
    let fill = |name, keys: Range<u8>, value| batch(keys.map(|n| put(name, n, value)).collect());
    let one = |edit| batch(vec![(DEFAULT.into(), edit)]);
    let range = (Included(vec![b'a', 3]), Excluded(vec![b'a', 9]));
    let separating = KeyspaceOptions::new().separate_values_from(Some(64));
    vec![
        fill(DEFAULT, 0..12, "first"),
        Action::Change(Change::Create("jobs".into(), separating.clone())),
        batch(vec![put(DEFAULT, 1, "both"), put("jobs", 1, "both")]),
        // Too much for the memtable, so two logs are unsynced.
        fill(DEFAULT, 6..18, "second"),
        Action::Sync,
        one(Edit::Delete(pair(2, "").0)),
        Action::Step,
        Action::Change(Change::Load(DEFAULT.into(), (1..5).map(|n| pair(n, "loaded")).collect())),
        one(Edit::Put(pair(1, "").0, deadline::with(START + 1, b"brief"))),
        Action::Hold,
        Action::Tick(1),
        Action::TurnBack,
        one(Edit::DeleteRange(range)),
        Action::Checkpoint,
        Action::Flush,
        fill("jobs", 0..3, "third"),
        Action::Settle,
        Action::Revisit,
        Action::Change(Change::Drop("jobs".into())),
        Action::Reopen(Setup::tiny(true)),
        Action::Change(Change::Create(DEFAULT.into(), separating)),
        fill(DEFAULT, 4..6, "synced"),
        fill(DEFAULT, 4..5, "again"),
        Action::Increment,
        Action::Transact,
        Action::Checkpoint,
        Action::Compact,
    ]
}

fn new_driver(disk: SimDisk) -> Driver {
    Driver::new(disk, Draw::new(3, 8, 20), Setup::tiny(false))
}

fn perform(driver: &mut Driver, actions: &[Action]) -> Result<()> {
    if driver.db.is_none() {
        driver.open()?;
    }
    actions.iter().try_for_each(|action| driver.perform(action))
}

/// The same disk and promises, to be ended in another way.
fn fork(driver: &Driver, seed: u64) -> Driver {
    let mut fork = new_driver(driver.disk.copy(seed));
    (fork.ledger, fork.checkpoint) = (driver.ledger.clone(), driver.checkpoint.clone());
    fork.clock.set(driver.clock.now());
    fork.draw.now = driver.draw.now;
    fork
}

fn calls(mut driver: Driver, actions: &[Action]) -> Vec<String> {
    let (result, calls) = driver.disk.clone().record(|| perform(&mut driver, actions));
    result.map(|()| calls).unwrap()
}

/// Strikes each call of the workload with `fault`, and hands over what is left.
fn at_every_call(fault: Fault, mut then: impl FnMut(Driver, u64, &str) -> Tally) -> Tally {
    let (actions, mut tally) = (workload(), Tally::default());
    let calls = calls(new_driver(SimDisk::new(0)), &actions);
    println!("{fault:?} at each of {} calls", calls.len());
    for (number, call) in (0..).zip(&calls) {
        let _context = Context(format!("{fault:?} at call {number}, `{call}`"));
        let mut driver = new_driver(SimDisk::new(number));
        let mishap = Mishap::Fault(fault, number);
        assert!(mishap::suffer(&mut driver, mishap, |driver| perform(driver, &actions)));
        tally.add(then(driver, number, call));
    }
    tally
}

/// Ends and recovers. Then cuts the power, which must take away nothing that was recovered.
fn recover_for_good(mut driver: Driver, ending: Ending) -> Tally {
    for ending in [ending, Ending::PowerCut] {
        mishap::end(&mut driver, ending);
        mishap::recover(&mut driver, ending);
    }
    driver.tally
}

#[test]
fn the_workload_uses_what_it_claims_to() {
    let calls = calls(new_driver(SimDisk::new(0)), &workload());
    let has = |verb, part| calls.iter().any(|call| call.starts_with(verb) && call.contains(part));
    assert!(has("link", ".table") && has("remove", ".table") && has("remove", ".wal"));
    assert!(has("link", ".values") && has("remove", ".values"));
    let changes = Vec::from_iter(calls.iter().filter(|call| !only_reads(call)));
    let mut copies = changes.windows(2).filter(|pair| pair[0].starts_with("link"));
    assert!(copies.any(|pair| pair[1].starts_with("create") && pair[0].contains(&pair[1][7..])));
}

#[test]
fn a_power_cut_at_every_call_leaves_a_prefix() {
    // A kill leaves the unsynced state open, so each copy of the disk can lose another part of it.
    let tally = at_every_call(Fault::Kill, |driver, number, _| {
        let mut tally = Tally::default();
        for fate in 0..4 {
            tally.add(recover_for_good(fork(&driver, 4 * number + fate), Ending::PowerCut));
        }
        tally
    });
    tally.require([Event::UnsyncedChangeLost, Event::TornTail, Event::CheckpointRead]);
}

#[test]
fn a_kill_at_every_call_loses_nothing() {
    let tally = at_every_call(Fault::Kill, |driver, _, _| recover_for_good(driver, Ending::Kill));
    tally.require([Event::TornTail]);
}

/// A crash at a call that only reads leaves the same disk as one at the next, so those are skipped.
#[test]
fn a_second_crash_at_every_call_of_the_recovery_leaves_a_prefix() {
    for fault in [Fault::PowerCut, Fault::Kill] {
        let tally = at_every_call(fault, |driver, number, call| {
            let mut tally = Tally::default();
            let recovery = if only_reads(call) { Vec::new() } else { calls(fork(&driver, 0), &[]) };
            for (second, call) in (0..).zip(recovery).filter(|(_, call)| !only_reads(call)) {
                let _context = Context(format!("then a power cut at call {second}, `{call}`"));
                let mut driver = fork(&driver, 1000 * number + second);
                let mishap = Mishap::Fault(Fault::PowerCut, second);
                assert!(mishap::suffer(&mut driver, mishap, Driver::open));
                mishap::end(&mut driver, Ending::Kill);
                mishap::recover(&mut driver, Ending::PowerCut);
                tally.add(driver.tally);
            }
            tally
        });
        tally.require([Event::CrashRecovery]);
    }
}

#[test]
fn a_failure_of_every_call_stops_the_store_or_does_no_harm() {
    for fault in [Fault::FailOnce, Fault::FailFromThenOn, Fault::Panic] {
        let tally = at_every_call(fault, |driver, number, _| {
            let files = driver.disk.files();
            let partial = files.iter().find(|(file, _)| file.to_string_lossy().contains("partial"));
            assert!(fault != Fault::FailOnce || partial.is_none(), "{partial:?} stays behind");
            let mut tally = recover_for_good(fork(&driver, number), Ending::PowerCut);
            tally.add(recover_for_good(driver, Ending::Close));
            tally
        });
        tally.require([Event::Stopped, Event::RecoveryAfterClose]);
    }
}

#[test]
fn a_disk_that_fills_up_at_every_action_loses_nothing() {
    let (actions, mut tally) = (workload(), Tally::default());
    for at in 0..actions.len() {
        for room in [0, 20, 60, 150, 300, 500, 800, 1500, 3000] {
            let _context = Context(format!("{room} bytes of room before action {at}"));
            let mut driver = new_driver(SimDisk::new(room));
            perform(&mut driver, &actions[..at]).unwrap();
            let mishap = Mishap::DiskFull(room);
            mishap::suffer(&mut driver, mishap, |driver| perform(driver, &actions[at..]));
            tally.add(recover_for_good(driver, Ending::Close));
        }
    }
    tally.require([Event::WentOn]);
}

/// With no room for a flush, the logs must carry what the open has read, even after a failed sync.
#[test]
fn what_an_open_on_a_full_disk_finds_after_every_mishap_stays() {
    for fault in [Fault::Kill, Fault::FailOnce] {
        at_every_call(fault, |mut driver, _, _| {
            mishap::end(&mut driver, Ending::Kill);
            if driver.disk.read(format!("{PATH}/MANIFEST")).is_ok() {
                mishap::leave_room(&driver.disk, 0);
                driver.open().expect("a store opens on a full disk");
                let found = Model::read(driver.db.as_ref().unwrap()).unwrap();
                driver.ledger.check(&found);
                driver.ledger = Ledger::starting_from(found);
                driver.disk.set_capacity(None);
            }
            recover_for_good(driver, Ending::PowerCut)
        });
    }
}

/// What comes first, and then a flush into two packs, a batch of compactions into one, and a repack.
fn crowded_workload() -> [Vec<Action>; 2] {
    let mut random = fastrand::Rng::with_seed(1);
    let mut fill = |names: &[&str], value_bytes| {
        let put = |name: &&str| {
            let value = (0..value_bytes).map(|_| random.alphabetic() as u8).collect();
            (name.to_string(), Edit::Put(b"key".into(), value))
        };
        [
            Action::Change(Change::Batch([DEFAULT].iter().chain(names).map(put).collect())),
            Action::Flush,
        ]
    };
    let create = |name: &str| Action::Change(Change::Create(name.into(), KeyspaceOptions::new()));
    let first =
        [&CROWD.map(create)[..], &fill(&CROWD, 1), &fill(&CROWD[1..], 1), &fill(&CROWD[1..], 1)];
    [first.concat(), [&fill(&CROWD[1..], 400)[..], &[Action::Settle]].concat()]
}

#[test]
fn a_mishap_at_every_call_that_packs_or_repacks_loses_nothing() {
    let [first, actions] = crowded_workload();
    let prepared = |seed| {
        let mut driver = new_driver(SimDisk::new(seed));
        perform(&mut driver, &first).map(|()| driver).unwrap()
    };
    let mut driver = prepared(0);
    let (result, calls) = driver.disk.clone().record(|| perform(&mut driver, &actions));
    result.unwrap();
    driver.tally.require([Event::PackedFlush, Event::PackedCompaction, Event::Repacked]);
    let flush = calls.iter().take_while(|call| !call.starts_with("remove"));
    assert_eq!(flush.filter(|call| call.starts_with("sync") && call.ends_with(".pack")).count(), 2);
    println!("{} calls", calls.len());

    let mut tally = Tally::default();
    for (number, call) in (0..).zip(&calls) {
        // A crash at a call that only reads leaves the same disk as one at the next.
        let faults = [Fault::FailOnce, Fault::Kill, Fault::Panic];
        for &fault in &faults[..if only_reads(call) { 1 } else { 3 }] {
            let _context = Context(format!("{fault:?} at call {number}, `{call}`"));
            let (mut driver, mishap) = (prepared(number), Mishap::Fault(fault, number));
            assert!(mishap::suffer(&mut driver, mishap, |driver| perform(driver, &actions)));
            for fate in 0..if fault == Fault::Kill { 3 } else { 1 } {
                tally.add(recover_for_good(fork(&driver, 3 * number + fate), Ending::PowerCut));
            }
            tally.add(driver.tally);
        }
    }
    tally.require([Event::RecoveryWithPacks, Event::WentOn, Event::Stopped]);
}
