//! Copies a keyspace's separated values into the new store, before its pile is merged.
//!
//! The pile's references lead into the old store. So the newest entry of each key that has one is
//! written once more, into tables on top of the pile: with a reference to the copy, or as a
//! tombstone if the value is lost. A value that is hidden or has expired is never read, so it
//! takes no room in the new store and its loss puts no key in doubt.
//!
//! Invariant: every old reference is hidden or has expired by the time of the merge.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::pile::Pile;
use super::work::Work;
use crate::base::entry::{Entry, Value};
use crate::base::error::Result;
use crate::base::frame::Compression;
use crate::base::span::{Edge, Span};
use crate::base::tagged::{Body, Reference, Tagged};
use crate::fs::{FileId, Name};
use crate::inspect::values::each_newest;
use crate::table::TableWriter;
use crate::values::{Appender, ValueFile};

/// Past this many keys lost from one file, its last doubt grows to cover the others.
const MAX_DOUBTS: usize = 10_000;

pub(super) fn separated_values(work: &mut Work<'_>, pile: &mut Pile) -> Result<()> {
    let tree = pile.tree();
    if tree.tables().all(|table| table.properties.value_files.is_empty()) {
        return Ok(());
    }
    let now = work.output.clock.now();
    let (mut copies, mut buffer) = (Copies::default(), Vec::new());
    let (mut current, mut lost) = (None::<TableWriter>, BTreeMap::<FileId, Vec<Span>>::new());
    each_newest(pile.id, Vec::new(), tree, |Entry { key, value }| {
        let Value::Tagged(tagged) = value else { return Ok(()) };
        let (deadline, Body::Separated(reference)) = tagged.parts() else { return Ok(()) };
        if deadline <= now {
            return Ok(());
        }
        let value = match work.values.read(work.source, reference)? {
            Some(value) => {
                let copy = copies.add(work, &value, pile.settings.compression)?;
                Value::Tagged(Tagged::encode(deadline, Body::Separated(copy), &mut buffer))
            }
            None => {
                add_key(lost.entry(reference.file).or_default(), key);
                Value::Tombstone
            }
        };
        finish(current.take_if(|writer| writer.is_full()), pile)?;
        current.get_or_insert_with(|| work.scratch_table()).add(Entry { key, value })
    })?;
    copies.finish()?;
    for (file, spans) in lost {
        let cause = format!("lost from {}", Name::Values(file));
        spans.into_iter().for_each(|span| pile.doubt(span, &cause));
    }
    finish(current, pile)
}

fn add_key(spans: &mut Vec<Span>, key: &[u8]) {
    match spans.get_mut(MAX_DOUBTS - 1) {
        Some(last) => last.end = Edge::after(key),
        None => spans.push(Span::point(key)),
    }
}

fn finish(writer: Option<TableWriter>, pile: &mut Pile) -> Result<()> {
    if let Some((span, writer)) = writer.and_then(|writer| Some((writer.span()?, writer))) {
        pile.add(writer.finish(span, Vec::new(), 0)?);
    }
    Ok(())
}

/// The new value files. They are held until tables refer to them.
#[derive(Default)]
struct Copies {
    current: Option<Appender>,
    finished: Vec<Arc<ValueFile>>,
}

impl Copies {
    fn add(
        &mut self,
        work: &Work<'_>,
        value: &[u8],
        compression: Compression,
    ) -> Result<Reference> {
        let (values, file_bytes) = (&work.output.values, work.options.sizes.table_bytes as u64);
        if self.current.as_ref().is_some_and(|appender| appender.held.bytes() >= file_bytes) {
            self.finish()?;
        }
        let appender = match &mut self.current {
            Some(appender) => appender,
            none => none.insert(Appender::create(values)?),
        };
        appender.append(&values.pack(value, compression))
    }

    fn finish(&mut self) -> Result<()> {
        let Some(Appender { file, held }) = self.current.take() else { return Ok(()) };
        self.finished.push(held);
        file.sync()
    }
}
