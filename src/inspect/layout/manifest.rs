//! The words for the manifest's two copies.

use super::fields::{Labeller, counted};
use super::region::Region;
use super::tagged::date;
use crate::base::clock::Time;
use crate::base::codec::{Decoded, Decoder};
use crate::base::entry::MAX_VALUE_BYTES;
use crate::base::frame::{Compression, Stamp};
use crate::fs::{FileId, Name};
use crate::manifest::{Loads, MAGIC, Manifest};
use crate::tree::Settings;

pub(super) fn regions(file: &[u8]) -> Option<Vec<Region<'_>>> {
    // A file that has lost its end still has its first copy, but that is no longer half of it.
    let middle = Manifest::decode(file).and_then(|_| copy_bytes(file)).unwrap_or(file.len() / 2);
    if !file.starts_with(&MAGIC) && !file[middle..].starts_with(&MAGIC) {
        return None;
    }
    let copy = |extent, which: &str| {
        let region = Region::new(file, extent, "copy");
        match Manifest::decode(region.bytes) {
            Ok(manifest) => region.means(format!("{which}: {}", contents(&manifest)), label),
            Err(flaw) => region.flawed(flaw),
        }
    };
    Some(vec![copy(0..middle, "the first of two"), copy(middle..file.len(), "the spare")])
}

/// The length of the sound copy at the start of `file`: its header, its content and its CRC.
fn copy_bytes(file: &[u8]) -> Decoded<usize> {
    let from = &mut Decoder::new(file);
    from.take(MAGIC.len() + 4)?;
    let content = from.u32()? as usize;
    Ok(file.len() - from.rest().len() + content + 4)
}

fn contents(manifest: &Manifest) -> String {
    let logs = manifest.logs.len() as u64;
    format!(
        "{}, {}, {}",
        counted(manifest.keyspaces.len() as u64, "keyspace", "keyspaces"),
        counted(manifest.tables().count() as u64, "table", "tables"),
        counted(logs, "log", "logs"),
    )
}

fn describe(Settings { filter, compression, ttl, separate_from }: Settings) -> String {
    let compression = if compression == Compression::Lz4 { "LZ4" } else { "none" };
    let mut words = format!("  compression: {compression}; filter: {filter}");
    if let Some(ttl) = ttl {
        words += &format!("; ttl: {} s", ttl.as_secs_f64());
    }
    match separate_from {
        bytes if bytes > MAX_VALUE_BYTES => words + "; separates no values",
        bytes if bytes == Settings::default().separate_from => words,
        bytes => words + &format!("; separates values from {bytes} bytes"),
    }
}

fn label(field: &mut Labeller<'_>) -> Decoded<()> {
    field.bytes(8, "magic: this is a manifest")?;
    let version = field.fixed(4, "format version")?;
    field.fixed(4, "length of the content")?;
    field.extensions(|name, field| match name {
        b"time" => {
            let time = Time(field.from.u64()?);
            field.say(format!("    the store's time: {}", date(time)));
            Ok(())
        }
        b"loads" => {
            Loads::decode(&mut field.from)?;
            field.say("    the latest bulk loads, for the watches of followers");
            Ok(())
        }
        b"packs" => {
            while field.left() > 0 {
                let table = Name::Table(FileId(field.from.varint()?));
                let (pack, offset) = (FileId(field.from.varint()?), field.from.varint()?);
                field.say(format!("    {table} lies in {}, at {offset}", Name::Pack(pack)));
            }
            Ok(())
        }
        _ => field.unknown_property(),
    })?;
    field.bytes(8, "the store's id")?;
    field.varints(&["next file number", "next keyspace", "last batch that the tables hold"])?;
    for _ in 0..field.varint("logs")? {
        let log = Name::Log(FileId(field.from.varint()?));
        field.say(format!("  {log}"));
    }
    for _ in 0..field.varint("keyspaces")? {
        field.varint("keyspace")?;
        field.string("  name")?;
        let settings = Settings::decode(&mut field.from, version as u32)?;
        field.say(describe(settings));
        for _ in 0..field.varint("  runs, newest first")? {
            field.fixed(1, "  a run in level")?;
            for _ in 0..field.varint("    tables")? {
                let (table, bytes) =
                    (Name::Table(FileId(field.from.varint()?)), field.from.varint()?);
                field.say(format!("    {table}, {bytes} bytes"));
                if version > 1 {
                    let is_stamped = Stamp(field.from.u32()?) != Stamp::NONE;
                    field.say(if is_stamped {
                        "      its stamp"
                    } else {
                        "      no stamp: format 1"
                    });
                }
            }
        }
    }
    field.bytes(4, "CRC of this copy")
}
