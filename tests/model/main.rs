//! The store against a model, on a simulated disk that crashes and fails.
//!
//! A *history* is a list of actions. The driver does each to the store and to plain `BTreeMap`s,
//! and the two must agree. After a crash, the ledger says which states the store may be in.
//!
//! ```text
//! tests       agreement  crashes  every_point  scenarios  threads  order  upgrade  followers
//! machinery   mishap  driver  time  action  held  reads  layout  packs  checkpoint  mirror
//! data        model  ledger  deadline  draw  tally
//! ```
//!
//! `SIFTDB_SEEDS=FROM..TO` chooses the seeds of the random histories: many for a long run, or the
//! one that a failure names. A history without threads replays exactly.

mod action;
mod agreement;
mod checkpoint;
mod crashes;
mod deadline;
mod draw;
mod driver;
mod every_point;
mod followers;
mod held;
mod layout;
mod ledger;
mod mirror;
mod mishap;
mod model;
mod order;
mod packs;
mod policies;
mod reads;
mod scenarios;
mod tally;
mod threads;
mod time;
mod upgrade;
