//! Pins the order of file operations, so that a dropped or moved sync shows in a diff.
//!
//! Reads are left out, and so are repeats of a write: neither bears on what survives a crash. After
//! a deliberate change, rewrite `order.txt` with `SIFTDB_BLESS=1 cargo test --test model order`.

use std::fmt::Write;

use siftdb::{Db, KeyspaceOptions, Result, SimDisk};

use crate::draw::Setup;
use crate::layout::only_reads;

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/model/order.txt");

struct Script {
    disk: SimDisk,
    text: String,
}

impl Script {
    fn does<T>(&mut self, title: &str, work: impl FnOnce() -> Result<T>) -> T {
        let (result, mut calls) = self.disk.record(work);
        calls.retain(|call| !only_reads(call));
        calls.dedup_by(|a, b| a == b && a.starts_with("write "));
        writeln!(self.text, "{title}").unwrap();
        calls.iter().for_each(|call| writeln!(self.text, "    {call}").unwrap());
        result.unwrap()
    }

    fn opens(&mut self, title: &str, setup: Setup) -> Db {
        let options = setup.options.disk(&self.disk);
        self.does(title, || options.open("db"))
    }
}

#[test]
fn file_operations_come_in_the_pinned_order() {
    let disk = SimDisk::new(0);
    let mut script = Script { disk: disk.clone(), text: String::new() };
    let db = script.opens("create a store", Setup::tiny(false));
    script.does("the first put", || db.put("a", "1"));
    script.does("another put", || db.put("b", "2"));
    script.does("a put that needs a new memtable", || db.put("c", [0; 4000]));
    script.does("sync", || db.sync());
    script.does("flush the older memtable", || db.step());
    script.does("delete a range", || db.delete_range("a".."b"));
    script.does("create a keyspace", || db.keyspace("jobs"));
    script.does("checkpoint", || db.checkpoint("linked"));
    script.does("bulk load", || db.bulk_load([("d", "4")]));
    script.does("compact", || db.compact());
    disk.allow_hard_links(false);
    script.does("checkpoint without links", || db.checkpoint("copied"));
    script.does("put", || db.put("e", "5"));
    script.does("drop a keyspace", || db.drop_keyspace("jobs"));

    disk.kill();
    let read_only = Setup::tiny(false).options.read_only(true).disk(&disk);
    script.does("open read-only after a kill", || read_only.open("db").map(drop));
    let db = script.opens("recover", Setup::tiny(true));
    script.does("the first synced put", || db.put("f", "6"));
    script.does("another synced put", || db.put("g", "7"));
    let large = KeyspaceOptions::new().separate_values_from(Some(100));
    let large =
        script.does("create a keyspace that separates", || db.keyspace_with("large", large));
    script.does("the first large put", || large.put("h", [8; 100]));
    script.does("another large put", || large.put("i", [9; 100]));
    script.does("delete one of them", || large.delete("h"));
    script.does("compact, and move the other", || large.compact_range(..));
    for name in 1..8 {
        db.keyspace(&name.to_string()).and_then(|keyspace| keyspace.put("key", "")).unwrap();
    }
    db.put("key", "").unwrap();
    script.does("flush eight keyspaces", || db.flush());
    script.does("put", || db.put("j", "10"));
    script.does("close", || db.close());

    if std::env::var_os("SIFTDB_BLESS").is_some() {
        std::fs::write(GOLDEN, &script.text).unwrap();
    }
    let golden = std::fs::read_to_string(GOLDEN).unwrap();
    for (number, (found, pinned)) in (1..).zip(script.text.lines().zip(golden.lines())) {
        assert_eq!(found, pinned, "at line {number} of order.txt");
    }
    assert_eq!(script.text.lines().count(), golden.lines().count());
}
