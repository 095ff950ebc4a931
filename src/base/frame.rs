//! The wrapping of every block in a table or value file: compression, a stamp, then a checksum.
//!
//! ```text
//! as it is     bytes                    | stamp: u32 | 0x80: u8 | CRC: u32
//! compressed   length: u32 | LZ4 block  | stamp: u32 | 0x81: u8 | CRC: u32
//! ```
//!
//! A disk that loses a write shows what lay there before, and that may well be a sound block of a
//! deleted table. So a frame says where it belongs. The CRC covers all before it, and starts from
//! the frame's offset rather than from zero, which gives the place. The [`Stamp`] gives the file.
//!
//! The stamp is stored, and not just mixed into the CRC, so that repair can find the frames of a
//! table about which nothing else is known. Format 1 has no stamp, and no top bit in the next byte.
//!
//! Invariant: nothing in a frame is believed before its CRC has passed and its stamp has matched.

use std::sync::Arc;

use lz4_flex::block as lz4;

use crate::base::codec::{Decoded, Decoder, Flaw, ensure};
use crate::base::entry::{MAX_KEY_BYTES, MAX_VALUE_BYTES};

/// The kind and the CRC, with which a frame of either format ends.
pub(crate) const ENDING_BYTES: usize = 5;
pub(crate) const MAX_TRAILER_BYTES: usize = size_of::<Stamp>() + ENDING_BYTES;
pub(crate) const MAX_BLOCK_BYTES: usize = MAX_KEY_BYTES + MAX_VALUE_BYTES + 32;
/// The bit of a frame's kind that says that a stamp comes before it. The rest is the compression.
pub(crate) const STAMPED: u8 = 0x80;
pub(crate) const FOREIGN: Flaw = Flaw::Damaged("a block belongs to another table");
/// One byte of LZ4 stands for at most this many.
const MAX_EXPANSION: usize = 255;

/// How the data blocks of new tables, and separated values, are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// As they are.
    None,
    /// With LZ4, for each block that it shrinks by an eighth or more.
    #[default]
    Lz4,
}

impl Compression {
    pub(crate) fn id(self) -> u8 {
        match self {
            Self::None => 0,
            Self::Lz4 => 1,
        }
    }

    pub(crate) fn from_id(id: u8) -> Decoded<Self> {
        match id {
            0 => Ok(Self::None),
            1 => Ok(Self::Lz4),
            _ => Err(Flaw::Newer("compression", id.into())),
        }
    }
}

/// A random number that is drawn for each table, and that the manifest and all its frames repeat.
///
/// The store's id and the file's number would not do: two copies of a store share the one, and each
/// goes on counting the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp(pub(crate) u32);

impl Stamp {
    /// That of every table in format 1.
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn drawn(random: u64) -> Self {
        Self((random as u32).max(1))
    }

    /// The stamp that a frame bears, whether or not the frame is sound.
    pub(crate) fn on(frame: &[u8]) -> Self {
        match *frame {
            [.., a, b, c, d, kind, _, _, _, _] if kind & STAMPED != 0 => {
                Self(u32::from_le_bytes([a, b, c, d]))
            }
            _ => Self::NONE,
        }
    }

    /// How many bytes follow the content of a frame with this stamp.
    pub(crate) fn trailer_bytes(self) -> usize {
        if self == Self::NONE { ENDING_BYTES } else { MAX_TRAILER_BYTES }
    }
}

/// Starts the checksum of the frame at `offset`.
pub(crate) fn hasher(offset: u64) -> crc32fast::Hasher {
    crc32fast::Hasher::new_with_initial(offset as u32)
}

fn checksum(bytes: &[u8], offset: u64) -> u32 {
    let mut hasher = hasher(offset);
    hasher.update(bytes);
    hasher.finalize()
}

/// Frames one table's blocks, keeping LZ4's working memory from one to the next.
pub(crate) struct Framer {
    pub(crate) stamp: Stamp,
    table: lz4::CompressTable,
}

impl Framer {
    pub(crate) fn new(stamp: Stamp) -> Self {
        Self { stamp, table: lz4::CompressTable::default() }
    }

    /// Appends to `out` the frame of a block that will lie at `offset`.
    pub(crate) fn frame(
        &mut self,
        block: &[u8],
        wanted: Compression,
        offset: u64,
        out: &mut Vec<u8>,
    ) {
        let start = out.len();
        let compression = if wanted == Compression::Lz4 && self.compress(block, out) {
            Compression::Lz4
        } else {
            out.extend_from_slice(block);
            Compression::None
        };
        out.extend(self.stamp.0.to_le_bytes());
        out.push(STAMPED | compression.id());
        out.extend(checksum(&out[start..], offset).to_le_bytes());
    }

    /// Appends the block's length and its LZ4, unless that saves too little.
    fn compress(&mut self, block: &[u8], out: &mut Vec<u8>) -> bool {
        let start = out.len();
        out.extend((block.len() as u32).to_le_bytes());
        out.resize(start + 4 + lz4::get_maximum_output_size(block.len()), 0);
        let len = lz4::compress_into_with_table(block, &mut out[start + 4..], &mut self.table);
        let len = len.ok().map(|len| 4 + len).filter(|&len| len <= block.len() - block.len() / 8);
        out.truncate(start + len.unwrap_or(0));
        len.is_some()
    }
}

/// A block that has passed its checksum and is in its place, but may still be compressed.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    content: &'a [u8],
    pub(crate) compression: Compression,
    len: usize,
}

impl<'a> Frame<'a> {
    /// Checks the bytes that were read at `offset` of the table with this stamp.
    pub(crate) fn check(bytes: &'a [u8], offset: u64, stamp: Stamp) -> Decoded<Self> {
        let Some((covered @ [rest @ .., kind], crc)) = bytes.split_last_chunk() else {
            return Err(Flaw::Damaged("a block is cut short"));
        };
        let is_whole = u32::from_le_bytes(*crc) == checksum(covered, offset);
        ensure(is_whole, "a block fails its checksum")?;
        let content = match (stamp, kind & STAMPED) {
            (Stamp::NONE, 0) => Some(rest),
            (Stamp::NONE, _) | (_, 0) => None,
            _ => rest.strip_suffix(&stamp.0.to_le_bytes()),
        };
        let (content, compression) =
            (content.ok_or(FOREIGN)?, Compression::from_id(kind & !STAMPED)?);
        if compression == Compression::None {
            return Ok(Self { content, compression, len: content.len() });
        }
        let mut from = Decoder::new(content);
        let len = from.u32()? as usize;
        let possible = MAX_BLOCK_BYTES.min(content.len().saturating_mul(MAX_EXPANSION));
        ensure(len <= possible, "a block claims an impossible length")?;
        Ok(Self { content: from.rest(), compression, len })
    }

    /// A filter block, an index or the properties, which are never compressed.
    pub(crate) fn plain(self) -> Decoded<&'a [u8]> {
        ensure(self.compression == Compression::None, "only data blocks may be compressed")?;
        Ok(self.content)
    }

    /// A data block, in memory of its own.
    pub(crate) fn unpack(self) -> Decoded<Arc<[u8]>> {
        let mut block: Arc<[u8]> = std::iter::repeat_n(0, self.len).collect();
        self.fill(Arc::make_mut(&mut block)).map(|()| block)
    }

    /// A data block, in memory that is used again and again.
    pub(crate) fn unpack_into(self, block: &mut Vec<u8>) -> Decoded<&[u8]> {
        block.resize(self.len, 0);
        self.fill(block).map(|()| &block[..])
    }

    /// The size of the block itself.
    pub(crate) fn len(self) -> usize {
        self.len
    }

    /// Unpacks the block into memory of just its size.
    pub(crate) fn fill(self, block: &mut [u8]) -> Decoded<()> {
        if self.compression == Compression::None {
            block.copy_from_slice(self.content);
            return Ok(());
        }
        let written = lz4::decompress_into(self.content, block);
        ensure(written.is_ok_and(|written| written == self.len), "a block does not decompress")
    }
}
