//! Does each action to a store and to its model, and compares them.
//!
//! A wrong answer panics. An error is returned, for the caller to hold against the planned faults.

use std::ops::Bound::Included;
use std::rc::Rc;

use siftdb::{Db, Error, Keyspace, Reader, Result, SimClock, SimDisk, Stats, Step};

use crate::action::{self, Action};
use crate::checkpoint::{self, Checkpoint};
use crate::deadline::{self, START};
use crate::draw::{Draw, Setup};
use crate::held::{self, Held, Rival};
use crate::layout::{self, Rule};
use crate::ledger::Ledger;
use crate::model::{Change, DEFAULT, Edit, Map, Model, within};
use crate::packs::Packs;
use crate::reads::{self, OpenIter};
use crate::tally::{Event, Tally};

/// Its ancestors are missing too, so their names must be made durable as well.
pub const PATH: &str = "var/data/db";
const MAX_HELD: usize = 6;
/// Far more jobs than any tree here needs to settle.
const MAX_JOBS: usize = 5000;

pub struct Driver {
    pub disk: SimDisk,
    pub clock: SimClock,
    pub draw: Draw,
    pub setup: Setup,
    pub db: Option<Db>,
    pub ledger: Ledger,
    pub checkpoint: Option<Checkpoint>,
    pub tally: Tally,
    /// How many faults had struck before this open. A later one may leave garbage.
    pub old_faults: u64,
    /// Whether the disk may be too full for the store to record its time.
    pub is_cramped: bool,
    /// Whether a follower may be holding files.
    pub is_followed: bool,
    held: Vec<Held>,
    rival: Option<Rival>,
    changes: u64,
}

impl Driver {
    pub fn new(disk: SimDisk, draw: Draw, setup: Setup) -> Self {
        Self {
            disk,
            clock: SimClock::new(deadline::time(START)),
            draw,
            setup,
            db: None,
            ledger: Ledger::starting_from(Model::new()),
            checkpoint: None,
            tally: Tally::default(),
            old_faults: 0,
            is_cramped: false,
            is_followed: false,
            held: Vec::new(),
            rival: None,
            changes: 0,
        }
    }

    pub fn open(&mut self) -> Result<()> {
        self.db = Some(self.setup.options.clone().disk(&self.disk).clock(&self.clock).open(PATH)?);
        Ok(())
    }

    pub fn release_all(&mut self) {
        self.held.clear();
        self.rival = None;
    }

    pub fn draw_action(&mut self) -> Action {
        Action::draw(&mut self.draw, &self.ledger.current, self.setup.threads)
    }

    pub fn perform(&mut self, action: &Action) -> Result<()> {
        self.tally.count(Event::Action);
        let db = &self.db.clone().expect("the store is open");
        match action {
            Action::Change(change) => self.change(db, change),
            Action::LoadUnsorted => self.load_unsorted(db),
            Action::Swap => self.swap(db),
            Action::Transact => self.transact(db),
            Action::Increment => self.increment(db),
            Action::Tick(seconds) => {
                self.draw.now += seconds;
                self.clock.set(deadline::time(self.draw.now));
                self.ledger.expire(self.draw.now);
                Ok(())
            }
            Action::TurnBack => self.turn_back(db),
            Action::CompactRange => self.compact_range(db),
            Action::Read => {
                let (keyspace, map) = self.any_keyspace(db)?;
                reads::check(&keyspace, &map, &mut self.draw)
            }
            Action::Wade => self.wade(db),
            Action::PayForMerge => self.pay_for_merge(db),
            Action::Hold => self.hold(db),
            Action::Revisit => self.revisit(),
            Action::ReleaseAll => {
                self.release_all();
                Ok(())
            }
            Action::Sync => db.sync().map(|()| self.ledger.synced()),
            Action::Flush => self.flush(db),
            Action::Step => self.step(db).map(drop),
            Action::Settle => self.settle(db),
            Action::Compact => self.compact(db),
            Action::Checkpoint => self.take_checkpoint(db),
            Action::Reopen(setup) => self.reopen(db, setup),
        }
    }

    fn compact_range(&mut self, db: &Db) -> Result<()> {
        let ((keyspace, map), bounds) = (self.any_keyspace(db)?, self.draw.bounds(12));
        keyspace.compact_range(bounds.clone())?;
        layout::shapes(db)?;
        // Nothing above the bottom may stand between a read and its value.
        for (key, _) in within(&map, &bounds) {
            let steps = keyspace.explain(&key)?.steps;
            let above =
                |step: &Step| matches!(step, Step::KeyRange { level: ..6, table: Some(_), .. });
            assert!(self.setup.threads || !steps.iter().any(above), "{steps:#?}");
        }
        Ok(())
    }

    pub fn any_keyspace(&mut self, db: &Db) -> Result<(Keyspace, Rc<Map>)> {
        let name = action::keyspace(&mut self.draw, &self.ledger.current);
        Ok((db.keyspace(&name)?, Rc::clone(&self.ledger.current.0[&name])))
    }

    /// Notes in the ledger a change that `call` makes.
    pub fn commit(&mut self, change: Change, call: impl FnOnce() -> Result<()>) -> Result<()> {
        let exists = |name| self.ledger.current.0.contains_key(name);
        let syncs = match &change {
            Change::Batch(_) => self.setup.synced,
            Change::Load(..) => true,
            Change::Create(name, _) => !exists(name),
            Change::Drop(name) => exists(name),
        };
        self.changes += 1;
        self.ledger.attempted(change);
        call()?;
        self.ledger.acknowledged();
        if syncs {
            self.ledger.synced();
        }
        Ok(())
    }

    fn change(&mut self, db: &Db, change: &Change) -> Result<()> {
        let names = self.ledger.current.0.keys().cloned().collect::<Vec<_>>();
        let (now, tags) = (self.now(), self.draw.tags);
        self.commit(change.clone(), || match change {
            Change::Batch(edits) => action::write(db, edits, now),
            Change::Load(name, pairs) if tags => {
                let pairs = pairs.iter().map(|(key, value)| Ok((key, value, deadline::of(value))));
                db.keyspace(name)?.try_bulk_load_until(pairs)
            }
            Change::Load(name, pairs) => db.keyspace(name)?.bulk_load(pairs),
            Change::Create(name, options) => db.keyspace_with(name, options.clone()).map(drop),
            Change::Drop(name) => {
                db.drop_keyspace(name).map(|existed| assert_eq!(existed, names.contains(name)))
            }
        })
    }

    fn load_unsorted(&mut self, db: &Db) -> Result<()> {
        let keys = self.draw.stretch(150);
        let pairs = self.draw.pairs(keys);
        match db.bulk_load(pairs.iter().chain(pairs.first_key_value())) {
            Ok(()) => panic!("an unsorted load was accepted"),
            Err(Error::InvalidInput { .. }) => Ok(()),
            other => other,
        }
    }

    fn swap(&mut self, db: &Db) -> Result<()> {
        let (keyspace, map) = self.any_keyspace(db)?;
        let (key, value) = (self.draw.key(), self.draw.value());
        let old = map.get(&key).map(Vec::as_slice);
        assert!(!keyspace.compare_and_swap(&key, Some(b"never written"), None)?);
        let edit = Edit::Put(key.clone(), value.clone());
        self.commit(Change::Batch(vec![(keyspace.name().into(), edit)]), || {
            let change = |seen: Option<&[u8]>| {
                assert_eq!(seen, old);
                Some(value.clone())
            };
            keyspace.update(&key, change).map(drop)
        })
    }

    fn transact(&mut self, db: &Db) -> Result<()> {
        let (transaction, mut own, mut edits) = (db.begin(), self.ledger.current.clone(), vec![]);
        for _ in 0..self.draw.rng.u8(1..4) {
            let (keyspace, _) = self.any_keyspace(db)?;
            let (inside, name) = (transaction.keyspace(&keyspace), keyspace.name());
            reads::check(&inside, &own.0[name], &mut self.draw)?;
            for edit in self.draw.edits() {
                held::write(&inside, &edit, self.now());
                edit.apply(own.map(name));
                edits.push((name.to_owned(), edit));
            }
            reads::check(&inside, &own.0[name], &mut self.draw)?;
        }
        if self.draw.one_in(3) {
            return Ok(());
        }
        self.commit(Change::Batch(edits), || transaction.commit())
    }

    fn hold(&mut self, db: &Db) -> Result<()> {
        if self.draw.one_in(4) {
            let map = &self.ledger.current.0[DEFAULT];
            self.rival = Some(Rival::begin(db, map, self.changes, &mut self.draw)?);
            return Ok(());
        }
        if self.held.len() == MAX_HELD {
            self.held.swap_remove(self.draw.rng.usize(..MAX_HELD));
        }
        let (keyspace, map) = self.any_keyspace(db)?;
        self.held.push(Held::new(db, &keyspace, &map, &mut self.draw));
        Ok(())
    }

    fn revisit(&mut self) -> Result<()> {
        if let Some(rival) = self.rival.take_if(|_| self.draw.one_in(3)) {
            let expected =
                rival.must_conflict(&self.ledger.current.0[DEFAULT], self.changes, self.draw.now);
            let change = Change::Batch(vec![(DEFAULT.into(), rival.edit)]);
            let result = self.commit(change, || rival.transaction.commit());
            let conflicted = matches!(result, Err(Error::Conflict));
            if conflicted {
                self.ledger.refused()
            } else {
                result?
            }
            assert!(expected.is_none_or(|must| must == conflicted), "conflicted: {conflicted}");
            self.tally.count_if(conflicted, Event::Conflict);
        }
        let held = self.draw.rng.choice(&mut self.held);
        held.map_or(Ok(()), |held| held.check(&mut self.draw))
    }

    fn wade(&mut self, db: &Db) -> Result<()> {
        let keys = self.draw.stretch(70);
        let deletes = keys.iter().map(|key| (DEFAULT.into(), Edit::Delete(key.clone())));
        self.change(db, &Change::Batch(deletes.collect()))?;
        let (snapshot, then) = (db.snapshot(), Rc::clone(&self.ledger.current.0[DEFAULT]));
        let around = (Included(keys[0].clone()), Included(keys[keys.len() - 1].clone()));
        for _ in 0..4 {
            let action = Action::among(&keys, &mut self.draw);
            self.perform(&action)?;
            let now = Rc::clone(&self.ledger.current.0[DEFAULT]);
            let readers: [(&Reader, _, _); 2] =
                [(&snapshot, &then, Event::NoteByOldReader), (db, &now, Event::Note)];
            let (reader, map, event) = self.draw.pick(&readers);
            // A note is all that can make a memtable grow during a read.
            let before = db.stats().memtable_bytes;
            OpenIter::over(reader, map, around.clone()).advance(usize::MAX, &mut self.draw)?;
            self.tally.count_if(db.stats().memtable_bytes > before, event);
        }
        let now = &self.ledger.current.0[DEFAULT];
        OpenIter::over(db, now, around).advance(usize::MAX, &mut self.draw)
    }

    fn pay_for_merge(&mut self, db: &Db) -> Result<()> {
        self.settle(db)?;
        let runs = db.describe().runs.len();
        // Gets are the quickest way to pay, and one past all keys reads no file.
        let past_all = vec![[0xff; 20]; 10_000];
        (0..if runs > 1 { 120 } else { 0 }).try_for_each(|_| db.get_many(&past_all).map(drop))?;
        self.settle(db)?;
        self.tally.count_if(db.describe().runs.len() < runs, Event::MergeForReads);
        Ok(())
    }

    fn flush(&mut self, db: &Db) -> Result<()> {
        let before = Packs::in_shapes(&layout::shapes(db)?, &self.disk);
        db.flush()?;
        self.ledger.synced();
        let after = Packs::in_shapes(&layout::shapes(db)?, &self.disk);
        self.tally.count_if(after.has_more_than(&before), Event::PackedFlush);
        Ok(())
    }

    fn step(&mut self, db: &Db) -> Result<bool> {
        let (before, was) = (layout::shapes(db)?, db.stats());
        let packs = Packs::in_shapes(&before, &self.disk);
        let worked = db.step()?;
        let is = db.stats();
        self.tally.count_if(is.expired_entries > was.expired_entries, Event::Expired);
        let separated = |stats: &Stats| stats.value_file_bytes - stats.dead_value_bytes;
        let moved = is.dead_value_bytes < was.dead_value_bytes && separated(&is) == separated(&was);
        self.tally.count_if(moved && is.compactions > was.compactions, Event::ValuesMoved);
        let after = layout::shapes(db)?;
        let has_packed = Packs::in_shapes(&after, &self.disk).has_more_than(&packs);
        let job =
            if is.flushes > was.flushes { Event::PackedFlush } else { Event::PackedCompaction };
        self.tally.count_if(has_packed, job);
        for (before, after) in before.iter().zip(&after) {
            let rule = Rule::between(before, after, self.setup.memtable_bytes);
            if let Some(rule) = rule.filter(|_| !self.setup.threads) {
                self.tally.count(Event::Compaction(rule));
                let repacks =
                    rule == Rule::RewriteInPlace && packs.is_sparse_one_left(before, after);
                self.tally.count_if(repacks, Event::Repacked);
            }
        }
        Ok(worked)
    }

    fn settle(&mut self, db: &Db) -> Result<()> {
        let mut jobs = 0;
        while self.step(db)? {
            jobs += 1;
            assert!(jobs < MAX_JOBS, "maintenance does not end: {:#?}", db.describe());
        }
        if !self.setup.threads && !self.is_cramped {
            let packs = Packs::in_shapes(&layout::shapes(db)?, &self.disk);
            assert!(packs.sparse().is_empty(), "mostly dead packs stay: {:?}", packs.sparse());
        }
        let is_pinned = !self.held.is_empty() || self.rival.is_some() || self.setup.threads;
        if !is_pinned && !self.is_followed && self.disk.faults_struck() == self.old_faults {
            layout::check_files(db, &self.disk, PATH, 1)?;
            assert_eq!(db.stats().pinned_table_bytes + db.stats().pinned_memtable_bytes, 0);
        }
        Ok(())
    }

    fn compact(&mut self, db: &Db) -> Result<()> {
        db.compact()?;
        self.ledger.synced();
        for (shape, map) in layout::shapes(db)?.iter().zip(self.ledger.current.0.values()) {
            assert_eq!(shape.runs.len(), usize::from(!map.is_empty()));
            let tables = shape.runs.iter().flat_map(|run| &run.tables);
            assert_eq!(tables.map(|table| table.entries).sum::<u64>(), map.len() as u64);
        }
        let stats = db.stats();
        let is_pinned = !self.held.is_empty() || self.rival.is_some() || self.setup.threads;
        assert!(is_pinned || stats.dead_value_bytes <= stats.value_file_bytes / 32, "{stats:#?}");
        Ok(())
    }

    fn take_checkpoint(&mut self, db: &Db) -> Result<()> {
        // The last one shares tables with the store, and must not have felt its changes.
        self.check_checkpoint();
        checkpoint::remove_all(&self.disk);
        self.disk.allow_hard_links(self.draw.rng.bool());
        let path = format!("{}/{}", checkpoint::DIRECTORY, self.draw.rng.u64(..));
        let model = self.ledger.current.clone();
        let checkpoint =
            self.checkpoint.insert(Checkpoint { path, model, now: self.draw.now, returned: false });
        db.checkpoint(&checkpoint.path).map(|()| checkpoint.returned = true)
    }

    pub fn check_checkpoint(&mut self) {
        self.checkpoint.iter().for_each(|checkpoint| checkpoint.check(&self.disk));
        self.tally.count_if(self.checkpoint.is_some(), Event::CheckpointRead);
    }

    fn reopen(&mut self, db: &Db, setup: &Setup) -> Result<()> {
        self.db = None;
        db.close()?;
        self.ledger.synced();
        self.held.iter().for_each(Held::check_closed);
        self.setup = setup.clone();

        let copy = self.disk.copy(0);
        let reader = setup
            .options
            .clone()
            .disk(&copy)
            .clock(&self.clock)
            .read_only(true)
            .open(PATH)
            .unwrap();
        self.ledger.check(&Model::read(&reader).unwrap());
        reads::check(&reader, &self.ledger.current.0[DEFAULT], &mut self.draw).unwrap();
        if !self.is_followed && self.disk.faults_struck() == self.old_faults {
            layout::check_files(&reader, &copy, PATH, 0).unwrap();
        }
        // What the closed store still holds must not remove the files of the new one.
        self.open().map(|()| self.release_all())
    }
}
