//! Lets something go wrong, checks how the store takes it, and recovers.
//!
//! Invariant: an error is accepted only if a planned mishap has struck and explains it.

use std::any::Any;
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Mutex, Once};

use siftdb::{Db, Error, ErrorKind, Fault, Result, SimDisk};

use crate::driver::{Driver, PATH};
use crate::layout::check_files;
use crate::ledger::Ledger;
use crate::model::Model;
use crate::packs::Packs;
use crate::tally::Event;

pub const FAULTS: [Fault; 5] =
    [Fault::PowerCut, Fault::Kill, Fault::FailOnce, Fault::FailFromThenOn, Fault::Panic];

#[derive(Debug, Clone, Copy)]
pub enum Mishap {
    /// Strikes after this many calls.
    Fault(Fault, u64),
    /// Leaves room for this many bytes.
    DiskFull(u64),
}

/// What becomes of the process afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Close,
    CloseThenPowerCut,
    Kill,
    PowerCut,
}

impl Ending {
    pub const ALL: [Self; 4] = [Self::Close, Self::CloseThenPowerCut, Self::Kill, Self::PowerCut];
}

/// Does `work` until it ends or fails from `mishap`, and says whether that struck.
pub fn suffer(
    driver: &mut Driver,
    mishap: Mishap,
    work: impl FnOnce(&mut Driver) -> Result<()>,
) -> bool {
    let disk = driver.disk.clone();
    let before = disk.faults_struck();
    match mishap {
        Mishap::Fault(fault, calls) => disk.plan(fault, calls),
        Mishap::DiskFull(room) => leave_room(&disk, room),
    }
    driver.is_cramped |= matches!(mishap, Mishap::DiskFull(_));
    hush_simulated_panics();
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(driver)));
    disk.lift_faults();
    disk.set_capacity(None);
    driver.is_cramped = false;
    let error = match outcome {
        Ok(result) => result.err(),
        Err(payload) if is_simulated(&*payload) => None,
        Err(payload) => panic::resume_unwind(payload),
    };

    let struck = match mishap {
        Mishap::Fault(..) => disk.faults_struck() > before,
        Mishap::DiskFull(_) => error.is_some(),
    };
    if let Some(error) = &error {
        let is_planned = match mishap {
            Mishap::Fault(..) => error.to_string().contains("simulated"),
            Mishap::DiskFull(_) => error.kind() == ErrorKind::DiskFull,
        };
        assert!(struck && is_planned, "{mishap:?} does not explain this: {error}");
    }
    match (mishap, driver.db.clone()) {
        _ if !struck => {}
        (Mishap::Fault(Fault::PowerCut, _), _) => driver.ledger.power_was_cut(),
        (Mishap::Fault(Fault::Kill, _), _) | (_, None) => {}
        (_, Some(db)) => check_survivor(driver, &db, mishap, error),
    }
    struck
}

/// Makes the disk so small that only `room` bytes are free.
pub fn leave_room(disk: &SimDisk, room: u64) {
    // A checkpoint's links count once.
    let mut files = disk.files();
    let is_link = |path: &Path| {
        !path.starts_with(PATH)
            && disk.read(Path::new(PATH).join(path.file_name().unwrap())).is_ok()
    };
    files.retain(|(path, _)| {
        !(path
            .extension()
            .is_some_and(|end| ["table", "pack", "values"].iter().any(|kind| end == *kind))
            && is_link(path))
    });
    disk.set_capacity(Some(files.iter().map(|(_, size)| size).sum::<u64>() + room));
}

/// After a failure, reads go on. So do writes, unless it has left in doubt what the disk holds.
fn check_survivor(driver: &mut Driver, db: &Db, mishap: Mishap, error: Option<Error>) {
    driver.ledger.check(&Model::read(db).expect("reads go on after a failure"));
    let is_panic = matches!(mishap, Mishap::Fault(Fault::Panic, _));
    // No history has this key, so deleting it changes nothing.
    match db.delete("probe") {
        Err(Error::Stopped { cause, .. }) => {
            driver.tally.count(Event::Stopped);
            let is_log = [".wal", ".values"].iter().any(|kind| cause.contains(kind))
                && ["cannot sync", "cannot truncate"].iter().any(|call| cause.starts_with(call));
            let is_manifest = ["cannot rename", "cannot sync the directory"]
                .iter()
                .any(|call| cause.starts_with(call));
            let is_ours = cause.contains(PATH) || cause.contains(&PATH.replace('/', "\\"));
            assert!(is_panic || (is_ours && (is_log || is_manifest)), "no reason to stop: {cause}");
            if let Some(Error::Stopped { cause: first, .. }) = error {
                assert_eq!(cause, first);
            }
        }
        // A thread's job may still be resting from its failure.
        Err(error) => {
            assert!(driver.setup.threads && error.kind() != ErrorKind::Corruption, "{error}")
        }
        // A panic can strike after a change, while the files that it replaced are removed.
        Ok(()) if is_panic || error.is_none() || driver.setup.threads => {}
        Ok(()) => {
            driver.ledger.failed_without_trace();
            let found = Model::read(db).unwrap();
            assert!(found == driver.ledger.current, "{}", driver.ledger.current.difference(&found));
            driver.release_all();
            let mut go_on = (0..5).map(|_| {
                let action = driver.draw_action();
                driver.perform(&action)
            });
            go_on
                .try_for_each(|result| result)
                .expect("the store works again when the fault has passed");
            driver.tally.count(Event::WentOn);
        }
    }
}

pub fn end(driver: &mut Driver, ending: Ending) {
    if let (Ending::Close | Ending::CloseThenPowerCut, Some(db)) = (ending, &driver.db)
        && db.close().is_ok()
    {
        driver.ledger.synced();
    }
    match ending {
        Ending::Close => {}
        Ending::Kill => driver.disk.kill(),
        Ending::PowerCut | Ending::CloseThenPowerCut => {
            driver.disk.cut_power();
            driver.ledger.power_was_cut();
        }
    }
    driver.release_all();
    driver.db = None;
}

/// Opens the store and checks all of it. What it holds now must last.
pub fn recover(driver: &mut Driver, ending: Ending) {
    driver.old_faults = driver.disk.faults_struck();
    driver.open().expect("the store opens by itself");
    let db = driver.db.clone().unwrap();
    let found = Model::read(&db).expect("a recovered store can be read");
    let is_behind = driver.ledger.check(&found);
    driver.ledger = Ledger::starting_from(found);
    if !driver.setup.threads && !driver.is_followed {
        check_files(&db, &driver.disk, PATH, 0).unwrap();
    }
    driver.check_checkpoint();

    let crashed = matches!(ending, Ending::Kill | Ending::PowerCut);
    driver.tally.count(if crashed { Event::CrashRecovery } else { Event::RecoveryAfterClose });
    driver.tally.count_if(db.stats().value_files > 0, Event::RecoveryWithValueFiles);
    driver.tally.count_if(!Packs::of(&db, &driver.disk).is_empty(), Event::RecoveryWithPacks);
    driver.tally.count_if(is_behind, Event::UnsyncedChangeLost);
    driver.tally.count_if(db.stats().dropped_log_bytes > 0, Event::TornTail);
}

/// Whether the simulated disk raised this panic.
fn is_simulated(payload: &(dyn Any + Send)) -> bool {
    payload.downcast_ref::<String>().is_some_and(|text| text.starts_with("simulated panic"))
}

/// The name of each thread on which a simulated panic has struck.
pub static PANICKED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Thousands of planned panics would bury the message of a real one.
pub fn hush_simulated_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if is_simulated(panic.payload()) {
                PANICKED.lock().unwrap().extend(std::thread::current().name().map(String::from));
            } else {
                report(panic);
            }
        }));
    });
}
