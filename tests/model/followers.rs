//! A follower and watches beside a random history, whose writer now and then dies in a call.

use siftdb::{Db, Fault, Options, SimDisk};

use crate::action::{self, Action};
use crate::draw::Draw;
use crate::driver::{Driver, PATH};
use crate::held::Held;
use crate::layout::{check_files, only_reads};
use crate::mirror::Mirror;
use crate::mishap::{self, Ending};
use crate::model::Model;
use crate::packs::Packs;
use crate::reads;
use crate::tally::{Event, Tally};

struct Follower {
    db: Db,
    /// The store as of its last refresh.
    seen: Model,
    held: Vec<Held>,
    mirrors: Vec<Mirror>,
}

impl Follower {
    fn open(driver: &Driver) -> Self {
        let options = Options::new().disk(&driver.disk).clock(&driver.clock).follow(true);
        let db = options.cache_bytes(0).max_open_files(2).open(PATH).unwrap();
        let seen = Model::read(&db).unwrap();
        driver.ledger.check(&seen);
        Self { db, seen, held: Vec::new(), mirrors: Vec::new() }
    }

    fn refresh(&mut self, driver: &mut Driver) {
        let (has_moved, calls) = driver.disk.record(|| self.db.refresh().unwrap());
        assert!(
            calls.iter().all(|call| only_reads(call) || call.starts_with("lock ")),
            "{calls:?}"
        );
        let found = Model::read(&self.db).unwrap();
        driver.ledger.check(&found);
        assert!(has_moved || found == self.seen);
        assert!(!self.db.refresh().unwrap());
        self.seen = found;
        self.mirrors
            .retain_mut(|mirror| mirror.check(&self.seen, driver.draw.now, &mut driver.tally));
    }

    fn act(&mut self, driver: &mut Driver) {
        let draw = &mut driver.draw;
        let name = action::keyspace(draw, &self.seen);
        let (keyspace, map) = (self.db.keyspace(&name).unwrap(), &self.seen.0[&name]);
        match draw.rng.u8(..20) {
            0..3 => self.refresh(driver),
            3 if self.held.len() < 4 => self.held.push(Held::new(&self.db, &keyspace, map, draw)),
            4 if draw.one_in(4) => self.held.clear(),
            5 if self.mirrors.len() < 4 => {
                let prefix = if draw.rng.bool() { draw.prefix() } else { Vec::new() };
                self.mirrors.push(Mirror::new(&self.db, &name, prefix));
            }
            6..10 => self.held.iter_mut().for_each(|held| held.check(draw).unwrap()),
            _ => reads::check(&keyspace, map, draw).unwrap(),
        }
    }
}

/// From some call on, nothing of the writer's reaches the disk. The follower lives on.
fn kill_writer(driver: &mut Driver, follower: &mut Follower) {
    driver.disk.plan(Fault::FailFromThenOn, driver.draw.rng.u64(..80));
    let struck = driver.disk.faults_struck();
    while driver.disk.faults_struck() == struck {
        let action = driver.draw_action();
        // With no disk, the follower could not look at the time as it passes.
        if !matches!(action, Action::Tick(_) | Action::TurnBack) {
            drop(driver.perform(&action));
        }
    }
    driver.release_all();
    driver.db = None;
    driver.disk.lift_faults();
    // It may have died between two leases. Then only a link to the manifest can stand in for one.
    driver.disk.allow_hard_links(true);
    if driver.draw.rng.bool() {
        follower.refresh(driver);
        mishap::recover(driver, Ending::Kill);
        assert!(follower.seen == driver.ledger.current, "the follower saw what the writer has not");
    } else {
        mishap::recover(driver, Ending::Kill);
    }
    driver.tally.count(Event::WriterDied);
}

fn history(seed: u64, crowded: bool) -> Tally {
    let (keys, value_bytes) = [(20, 400), (300, 10), (300, 100)][seed as usize % 3];
    let mut draw = Draw::new(seed, keys, value_bytes);
    (draw.tags, draw.crowded) = (seed.is_multiple_of(2), crowded);
    let setup = draw.setup(false);
    let mut driver = Driver::new(SimDisk::new(seed), draw, setup);
    driver.is_followed = true;
    driver.open().unwrap();
    let (mut follower, mut own_mirrors) = (Follower::open(&driver), Vec::new());
    for _ in 0..500 {
        let action = driver.draw_action();
        driver.perform(&action).unwrap();
        follower.seen.expire(driver.draw.now);
        if matches!(action, Action::Reopen(_)) {
            own_mirrors.clear();
        } else if matches!(action, Action::Tick(_)) {
            assert!(Model::read(&follower.db).unwrap() == follower.seen);
        }
        let (db, model) = (driver.db.clone().unwrap(), &driver.ledger.current);
        driver.tally.count_if(db.stats().follower_bytes > 0, Event::KeptForFollower);
        if crowded && db.stats().follower_bytes > 0 && db.stats().pinned_table_bytes == 0 {
            let is_kept = Packs::of(&db, &driver.disk).are_fewer_than_on(&driver.disk);
            driver.tally.count_if(is_kept, Event::PackKeptForFollower);
        }
        own_mirrors
            .retain_mut(|own: &mut Mirror| own.check(model, driver.draw.now, &mut driver.tally));
        if own_mirrors.len() < 2 {
            let name = action::keyspace(&mut driver.draw, model);
            own_mirrors.push(Mirror::new(&db, &name, driver.draw.prefix()));
        }
        drop(db);
        follower.act(&mut driver);
        if driver.draw.one_in(60) {
            own_mirrors.clear();
            kill_writer(&mut driver, &mut follower);
        } else if driver.draw.one_in(200) {
            follower = Follower::open(&driver);
        }
    }

    // Its snapshots and watches outlive the close, and must hold nothing.
    follower.db.close().unwrap();
    own_mirrors.clear();
    driver.release_all();
    let db = driver.db.unwrap();
    db.wait_idle().unwrap();
    assert_eq!(db.stats().follower_bytes, 0);
    check_files(&db, &driver.disk, PATH, 1).unwrap();
    driver.tally
}

#[test]
fn followers_and_watches_agree_with_the_model() {
    let events =
        [Event::KeptForFollower, Event::WriterDied, Event::WatchedLoad, Event::WatchedDrop];
    Tally::of_seeds(0..24, &events, |seed| history(seed, false));
}

#[test]
fn followers_of_a_crowded_store_agree_with_the_model() {
    let events = [Event::PackKeptForFollower, Event::Repacked, Event::RecoveryWithPacks];
    Tally::of_seeds(0..3, &events, |seed| history(seed, true));
}
