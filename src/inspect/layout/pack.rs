//! The words for a pack's tables and its directory.

use super::fields::{Labeller, counted};
use super::region::Region;
use super::table;
use crate::base::codec::Decoded;
use crate::fs::{FileId, Name};
use crate::table::{PACK_MAGIC, decode_directory};

pub(super) fn regions(file: &[u8]) -> Option<Vec<Region<'_>>> {
    let tables = match decode_directory(file) {
        Ok(tables) => tables,
        Err(flaw) => {
            let all = || vec![Region::new(file, 0..file.len(), "unknown").flawed(flaw)];
            return file.ends_with(&PACK_MAGIC).then(all);
        }
    };
    let end = tables.last().map_or(0, |(_, at)| at.end as usize);
    let meaning = format!("lists {}", counted(tables.len() as u64, "table", "tables"));
    let directory = Region::new(file, end..file.len(), "directory").means(meaning, label);
    let tables = tables.into_iter().map(|(id, at)| {
        member(Region::new(file, at.start as usize..at.end as usize, "table"), Name::Table(id))
    });
    Some(tables.chain([directory]).collect())
}

fn member(region: Region<'_>, name: Name) -> Region<'_> {
    let Some(parts) = table::regions(region.bytes) else {
        return region.damaged(format!("{name}: nothing of it is recognised"));
    };
    if let Some(part) = parts.iter().find(|part| part.unreadable) {
        let Region { name: part, offset, meaning, .. } = part;
        return region.damaged(format!("{name}: {part} at offset {offset}: {meaning}"));
    }
    let properties = parts.iter().rfind(|part| part.name == "properties");
    let meaning = format!("{name}: {}", properties.map_or("", |part| &part.meaning));
    region
        .means(meaning, |field| {
            let parts = table::regions(field.from.rest()).into_iter().flatten();
            let mut fields = parts.flat_map(|part| part.fields());
            fields.try_for_each(|own| field.bytes(own.len as usize, own.meaning))
        })
        .holds(|region| {
            table::regions(region.bytes).iter().flatten().flat_map(Region::entries).collect()
        })
}

fn label(field: &mut Labeller<'_>) -> Decoded<()> {
    for _ in 0..field.varint("tables")? {
        let (table, bytes) = (Name::Table(FileId(field.from.varint()?)), field.from.varint()?);
        field.say(format!("  {table}, {bytes} bytes"));
    }
    field.fixed(8, "offset of the directory")?;
    field.fixed(4, "format version")?;
    field.bytes(4, "CRC of the directory")?;
    field.bytes(8, "magic: this is a pack")
}
