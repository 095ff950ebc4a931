//! The one way to change which files make up the store.
//!
//! Every change goes in the same order: write the new files and sync them, sync the directory,
//! publish the manifest, and only then delete what it no longer names. A crash at any point leaves
//! a manifest whose files are all there.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::shared::Engine;
use super::state::State;
use crate::base::error::Result;
use crate::fs::{Directory, Name};
use crate::manifest::Loads;

impl Engine {
    /// Changes the state in a way that leaves the manifest as it is.
    pub(crate) fn change(&self, change: impl FnOnce(&mut State)) {
        let _editing = self.editing.lock();
        let mut state = State::clone(&self.state.load());
        change(&mut state);
        self.install(state);
    }

    /// Changes the state durably. The files that the change adds must be synced already. If this
    /// fails without stopping the store, nothing has changed.
    pub(super) fn publish(&self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut listed = self.editing.lock();
        self.health.check_sound()?;
        let old = self.state.load_full();
        let mut new = State::clone(&old);
        if !self.files.keeper.has_laggards() {
            new.loads = Loads::default();
        }
        change(&mut new);
        let names = new.file_names();

        let written = self.write_manifest(&new, !names.is_subset(&listed));
        // After a stop, either manifest may be the one on the disk, so the files of both stay.
        if written.is_err() && self.health.check_sound().is_err() {
            new.tables().for_each(|table| table.keep());
        }
        written?;
        let replaced = old.tables().filter(|table| !names.contains(&Name::Table(table.id())));
        replaced.for_each(|table| table.retire());
        old.value_files().for_each(|file| file.set_retired(true));
        new.tables().for_each(|table| table.keep());
        new.memtables()
            .flat_map(|memtable| memtable.value_files())
            .for_each(|file| file.set_retired(false));
        let unlisted = &*listed - &names;
        let adds_tables = names.difference(&listed).any(|name| matches!(name, Name::Table(_)));
        *listed = names;
        self.install(new);
        drop(listed);

        for name in unlisted {
            if let Name::Log(id) = name {
                self.logs.forget(id);
                self.files.discard(name);
            }
        }
        drop(old);
        self.release_followed_files();
        if adds_tables {
            self.load_filters_ahead();
        }
        Ok(())
    }

    fn write_manifest(&self, state: &State, has_new_files: bool) -> Result<()> {
        let (dir, health) = (&self.files.dir, &self.health);
        if has_new_files {
            health.stop_on_failure(|| dir.sync())?;
        }
        let manifest = state.manifest(&self.files);
        let bytes = health.stop_on_panic(|| manifest.stage(dir))?;
        self.reserve.note_manifest(bytes);
        self.files.keeper.mend(dir, &self.files.numbers);
        // A rename that finds no room has not happened. Any other that fails may have.
        health.stop_on_failure(|| match dir.rename(Name::NewManifest, Name::Manifest) {
            Err(error) if error.is_disk_full() => Ok(Err(error)),
            renamed => renamed.and_then(|()| dir.sync()).map(Ok),
        })??;
        self.files.clock.note_recorded(manifest.time);
        health.stop_on_panic(|| {
            self.files.keeper.renew(dir, &self.files.numbers);
            Ok(())
        })
    }

    /// Makes sure that no key which a read has found expired can return after a crash.
    pub(super) fn record_time(&self) -> Result<()> {
        let is_due = self.files.clock.needs_recording() && !self.options.read_only;
        match if is_due { self.publish(|_| ()) } else { Ok(()) } {
            // A full disk is no reason to fail a sync, or a step that may free some room.
            Err(error) if error.is_disk_full() => self.health.check_sound(),
            result => result,
        }
    }

    fn install(&self, mut state: State) {
        state.fit_memory(&self.options, &self.files);
        self.backlog.store(state.backlog(), Relaxed);
        self.plain_below.store(state.plain_below(), Relaxed);
        self.state.store(Arc::new(state));
        self.health.announce();
    }

    /// Removes the files that nothing refers to. Nothing may be writing one.
    pub(super) fn sweep(&self, dir: &Directory) -> Result<()> {
        let listed = self.editing.lock();
        let value_files: BTreeSet<_> =
            self.state.load().value_files().map(|file| file.id).collect();
        let is_garbage = |name: &Name| match name {
            Name::Values(id) => !value_files.contains(id),
            Name::Log(_) | Name::Table(_) | Name::Pack(_) => !listed.contains(name),
            Name::NewManifest | Name::PartialManifest => true,
            Name::Lock | Name::Manifest | Name::Reserve | Name::Lease | Name::OldLease(_) => false,
        };
        let (keeper, numbers) = (&self.files.keeper, &self.files.numbers);
        dir.list()?
            .into_iter()
            .filter(is_garbage)
            .for_each(|name| keeper.discard(dir, numbers, name));
        keeper.release(dir, numbers, self.history_bytes());
        Ok(())
    }
}
