//! Damages stores on a simulated disk. Every read must be right or an error that names the file,
//! verify must notice, and repair must be exactly right outside the ranges that it lists.

#[path = "../filters/any.rs"]
#[expect(dead_code, reason = "the filter tests use the rest")]
mod any;
#[cfg(feature = "cli")]
mod commands;
mod cost;
mod exercise;
mod forge;
mod forged;
mod format_1;
mod fuzzed;
mod judge;
mod layout;
mod packs;
mod plant;
mod repair;
mod sample;
mod stale;
mod sweep;
mod tagged;
mod targets;

/// These stores are tiny, so a length that was believed unchecked ends the tests.
#[global_allocator]
static ALLOCATOR: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, 256 << 20);
