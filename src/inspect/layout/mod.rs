//! Explains a file, region by region.
//!
//! The engine's own decoders decide what is sound and what it means. This adds only the words.

mod fields;
mod log;
mod manifest;
mod pack;
mod region;
mod table;
mod tagged;
mod values;

pub use fields::Field;
pub use region::{Entry, Region};

/// What [`layout`] returns.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Layout<'a> {
    /// `None` if nothing in the bytes is recognised.
    pub kind: Option<FileKind>,
    /// In order. They lie end to end and cover the file.
    pub regions: Vec<Region<'a>>,
}

/// The files that a store is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// Sorted entries, with a filter and an index.
    Table,
    /// Batches in the order of their commits.
    Log,
    /// The list of the tables and logs.
    Manifest,
    /// Large values, to which tables and logs refer.
    Values,
    /// Small tables of many keyspaces, end to end.
    Pack,
}

impl std::fmt::Display for FileKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Table => "table",
            Self::Log => "log",
            Self::Manifest => "manifest",
            Self::Values => "value file",
            Self::Pack => "pack",
        })
    }
}

/// Divides the bytes of any file of a store into regions, and says what each means.
///
/// It takes any bytes. What is damaged is marked, and what lies beyond is still found.
///
/// ```
/// use siftdb::inspect::{Entry, layout};
///
/// let disk = siftdb::SimDisk::new(0);
/// let db = siftdb::Options::new().disk(&disk).open("db")?;
/// db.put("owl", "hoot")?;
/// db.flush()?;
///
/// let file = disk.read(format!("db/{}", db.describe().runs[0].tables[0].file))?;
/// let regions = layout(&file).regions;
/// let names: Vec<_> = regions.iter().map(|region| region.name).collect();
/// assert_eq!(names, ["data block", "filter block", "index", "properties", "footer"]);
/// assert_eq!(regions[0].entries(), [Entry::Value { key: "owl".into(), value: "hoot".into() }]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub fn layout(bytes: &[u8]) -> Layout<'_> {
    let kinds = [
        (FileKind::Log, log::regions as fn(_) -> _),
        (FileKind::Manifest, manifest::regions),
        (FileKind::Values, values::regions),
        (FileKind::Pack, pack::regions),
        (FileKind::Table, table::regions),
    ];
    match kinds.into_iter().find_map(|(kind, regions)| Some((kind, regions(bytes)?))) {
        Some((kind, regions)) => Layout { kind: Some(kind), regions },
        None => {
            let all = Region::new(bytes, 0..bytes.len(), "unknown");
            Layout {
                kind: None,
                regions: vec![all.damaged("not a table, pack, log, value file or manifest")],
            }
        }
    }
}
