//! The store's promises, one test each, through the public API.
//!
//! Tests count calls, bytes and files, and never measure time. Most run on a simulated disk with
//! manual maintenance, so they repeat exactly.

#[macro_use]
mod support;

mod api;
mod archives;
mod asynchronous;
mod bulk_load;
mod checkpoints;
mod counters;
mod dead_keys;
mod deletes;
mod directories;
mod durability;
mod errors;
mod expiry;
mod filter_budget;
mod filter_use;
mod filters;
mod follower_processes;
mod followers;
mod full_disk;
mod growth;
mod keyspaces;
mod large_values;
mod lifecycle;
mod limits;
mod memory_cap;
mod merges;
mod metrics;
mod packs;
#[cfg(unix)]
mod real_faults;
mod resources;
mod retries;
mod scan_filters;
mod scans;
mod slices;
mod transactions;
mod watches;
