//! Ties logs, memtables and trees together into a store.
//!
//! ```text
//! the plain path   commit (a put)   view (a get)   flush   compact
//! life cycle       entrance  open  recovery  background  schedule  synced  waste  close
//! whole stores     archive/  destroy
//! other changes    catalog (keyspaces)  bulk_load  checkpoint  compact_range  new_store  txn/
//! tagged values    tagging (a put)   untag (a get)   value_log
//! from outside     follow/  watch/
//! under strain     health  stall  retry  space/
//! what all share   shared  state  keyspace_state  publish  logs  writes  memory  options  metrics
//! ```
//!
//! Readers load the current [`State`], which never changes. Whoever wants another one builds it,
//! makes it durable and swaps it in.

mod archive;
mod background;
mod bulk_load;
mod catalog;
mod checkpoint;
mod close;
mod commit;
mod compact;
mod compact_range;
mod destroy;
pub(crate) mod entrance;
mod flush;
mod follow;
mod health;
mod keyspace_state;
mod logs;
mod memory;
mod metrics;
mod new_store;
pub(crate) mod open;
mod options;
mod publish;
pub(crate) mod recovery;
mod retry;
mod schedule;
mod shared;
mod space;
pub(crate) mod stall;
mod state;
mod synced;
mod tagging;
#[cfg(test)]
mod tests;
pub(crate) mod txn;
mod untag;
mod value_log;
mod view;
mod waste;
mod watch;
mod writes;

pub(crate) use archive::{Archiver, unpack};
pub(crate) use close::OpenStore;
pub(crate) use destroy::destroy;
pub(crate) use follow::catch_up;
pub(crate) use keyspace_state::check_run;
pub(crate) use keyspace_state::{KeyspaceState, no_such_keyspace};
pub(crate) use new_store::build_store;
pub use options::{Durability, KeyspaceOptions, Options};
pub(crate) use shared::Engine;
pub(crate) use state::State;
pub(crate) use synced::Synced;
pub(crate) use view::View;
pub use watch::Change;
pub(crate) use watch::Receiver;
pub(crate) use writes::Writes;
