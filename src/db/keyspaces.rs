//! Creates, changes and drops keyspaces.
//!
//! These go straight into the manifest, not through the log. So the log is synced first: otherwise
//! a power cut could keep the change and lose a write that came before it.

use std::sync::Arc;

use super::engine::Engine;
use super::manifest::MAX_NAME_BYTES;
use super::options::KeyspaceOptions;
use super::state::{Space, State};
use crate::entry::KeyspaceId;
use crate::error::{Error, Result};
use crate::span::Span;

impl Engine {
    pub(super) fn open_keyspace(
        &self,
        name: &str,
        options: &KeyspaceOptions,
    ) -> Result<KeyspaceId> {
        self.health.check_open()?;
        options.check()?;
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            let bytes = name.len();
            return Err(Error::invalid(format!(
                "a keyspace's name takes 1 to {MAX_NAME_BYTES} bytes, not {bytes}"
            )));
        }
        let read_only = self.options.read_only;
        match self.state.load().named(name) {
            Some(space) if read_only || options.over(space.settings) == space.settings => {
                return Ok(space.id);
            }
            None if read_only => {
                return Err(Error::invalid(format!("there is no keyspace named {name:?}")));
            }
            _ => {}
        }

        let _writing = self.writing.lock();
        let state = self.state.load_full();
        let mut space = match state.named(name) {
            Some(space) => space.clone(),
            None => {
                let settings = state.space(KeyspaceId::DEFAULT)?.settings;
                Space { id: state.next_keyspace, name: name.into(), settings, tree: Arc::default() }
            }
        };
        space.settings = options.over(space.settings);
        let Space { id, settings, .. } = space;
        self.publish_in_order(|state| {
            state.keyspaces.entry(id).or_insert(space).settings = settings;
            state.next_keyspace = state.next_keyspace.max(KeyspaceId(id.0 + 1));
        })?;
        Ok(id)
    }

    pub(super) fn drop_keyspace(&self, name: &str) -> Result<bool> {
        let _writing = self.writing.lock();
        self.check_writable()?;
        let Some(id) = self.state.load().named(name).map(|space| space.id) else {
            return Ok(false);
        };
        if id == KeyspaceId::DEFAULT {
            return Err(Error::invalid("the default keyspace cannot be dropped"));
        }
        self.publish_in_order(|state| drop(state.keyspaces.remove(&id)))?;
        self.conflicts.lock().record([(id, Span::all())]);
        Ok(true)
    }

    fn publish_in_order(&self, change: impl FnOnce(&mut State)) -> Result<()> {
        self.check_writable()?;
        self.logs.sync_all(&self.health)?;
        self.publish(change)
    }
}
