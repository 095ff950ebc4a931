//! The bytes of a value file: a header, and then values end to end.
//!
//! ```text
//! header   "siftval\0" | version: u32 | store: u64 | file: u64 | CRC: u32
//! value    piece | piece | …
//! piece    length of the frame: u32 | the frame of up to 1 MiB of the value
//! ```
//!
//! A frame is bound to its value, by a stamp that the reference repeats, and to its offset within
//! the value. It does not depend on where the value lies. So writers compress side by side before
//! they queue for the file, and a value moves to another file as it is.

use std::sync::Arc;

use crate::base::codec::{Decoded, Decoder, FORMAT_VERSION, Flaw, check_version, ensure};
use crate::base::file_id::FileId;
use crate::base::frame::{Compression, FOREIGN, Frame, Framer, MAX_TRAILER_BYTES, Stamp};

pub(crate) const MAGIC: [u8; 8] = *b"siftval\0";
pub(crate) const HEADER_BYTES: u64 = 32;
const PIECE_BYTES: usize = 1 << 20;

pub(super) fn encode_header(store: u64, file: FileId) -> Vec<u8> {
    let mut out = [&MAGIC[..], &FORMAT_VERSION.to_le_bytes()].concat();
    out.extend([store, file.0].into_iter().flat_map(u64::to_le_bytes));
    out.extend(crc32fast::hash(&out).to_le_bytes());
    out
}

/// Returns the store and the file's number.
pub(crate) fn decode_header(file: &[u8]) -> Decoded<(u64, FileId)> {
    let mut from = Decoder::new(file);
    let body = from.take(HEADER_BYTES as usize - 4)?;
    ensure(from.u32()? == crc32fast::hash(body), "the value file's header fails its checksum")?;
    let mut from = Decoder::new(body);
    ensure(from.array()? == MAGIC, "not a siftdb value file")?;
    check_version(from.u32()?)?;
    Ok((from.u64()?, FileId(from.u64()?)))
}

/// One value as a file holds it.
pub(crate) struct Packed {
    pub(crate) bytes: Vec<u8>,
    /// Of the value itself.
    pub(super) len: u32,
    pub(super) stamp: Stamp,
}

impl Packed {
    pub(super) fn new(value: &[u8], compression: Compression, stamp: Stamp) -> Self {
        let overhead = value.len().div_ceil(PIECE_BYTES) * (4 + MAX_TRAILER_BYTES);
        // LZ4 asks for a tenth more room than a piece takes.
        let room = value.len() + overhead + value.len().min(PIECE_BYTES) / 8 + 32;
        let (mut framer, mut bytes) = (Framer::new(stamp), Vec::with_capacity(room));
        for piece in value.chunks(PIECE_BYTES) {
            let start = bytes.len() + 4;
            bytes.resize(start, 0);
            framer.frame(piece, compression, start as u64, &mut bytes);
            let frame_bytes = (bytes.len() - start) as u32;
            bytes[start - 4..start].copy_from_slice(&frame_bytes.to_le_bytes());
        }
        Self { bytes, len: value.len() as u32, stamp }
    }

    /// Checks that the frames are whole, are this value's, and are all of it.
    pub(super) fn frames(&self) -> Decoded<Vec<Frame<'_>>> {
        let (mut from, mut frames) = (Decoder::new(&self.bytes), Vec::new());
        while !from.rest().is_empty() {
            let frame_bytes = from.u32()? as usize;
            let offset = (self.bytes.len() - from.rest().len()) as u64;
            frames.push(Frame::check(from.take(frame_bytes)?, offset, self.stamp).map_err(
                |flaw| {
                    if flaw == FOREIGN {
                        Flaw::Damaged("a block belongs to another value")
                    } else {
                        flaw
                    }
                },
            )?);
        }
        let len: u64 = frames.iter().map(|frame| frame.len() as u64).sum();
        ensure(len == u64::from(self.len), "a value has another length than its reference says")?;
        Ok(frames)
    }

    pub(super) fn unpack(&self) -> Decoded<Arc<[u8]>> {
        let frames = self.frames()?;
        let mut value: Arc<[u8]> = std::iter::repeat_n(0, self.len as usize).collect();
        let (whole, mut start) = (Arc::make_mut(&mut value), 0);
        for frame in frames {
            frame.fill(&mut whole[start..start + frame.len()])?;
            start += frame.len();
        }
        Ok(value)
    }
}
