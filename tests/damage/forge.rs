//! Changes bytes and then mends the checksums, so that the change reaches the decoders behind them.
//!
//! The fuzz targets share this file. The checksums are computed as docs/formats.md says.

use std::ops::Range;
use std::sync::LazyLock;

use siftdb::SimDisk;
use siftdb::inspect::layout;

use super::sample::{Sample, files};

/// One region of one of a sample's files.
pub struct Place {
    /// Which of `SAMPLES`.
    pub sample: usize,
    pub path: String,
    pub name: &'static str,
    pub extent: Range<usize>,
}

pub static SAMPLES: LazyLock<[Sample; 6]> = LazyLock::new(|| {
    let [new, both, old] = Sample::in_each_format();
    [new, both, old, Sample::tagged(), Sample::filtered(), Sample::packed()]
});
pub const FORMAT_2: usize = 0;
pub const FORMAT_1: usize = 2;
pub const TAGGED: usize = 3;
pub const PACKED: usize = 5;

pub static PLACES: LazyLock<Vec<Place>> = LazyLock::new(|| {
    let mut places = Vec::new();
    for (sample, Sample { disk, .. }) in SAMPLES.iter().enumerate() {
        for (path, bytes) in files(disk).into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
            // A table in a pack has the same decoders as any other.
            let regions = layout(&bytes).regions.into_iter().filter(|at| at.name != "table");
            places.extend(regions.map(|region| Place {
                sample,
                path: path.clone(),
                name: region.name,
                extent: region.offset as usize..(region.offset + region.len) as usize,
            }));
        }
    }
    places
});

impl Place {
    /// A copy of the store that it lies in.
    pub fn disk(&self) -> SimDisk {
        SAMPLES[self.sample].disk.copy(0)
    }

    pub fn byte(&self, offset: usize) -> u8 {
        SAMPLES[self.sample].disk.read(&self.path).unwrap()[self.extent.start + offset]
    }

    /// Sets the byte at `offset` in this region, and mends the region's checksums.
    pub fn forge(&self, disk: &SimDisk, offset: usize, byte: u8) {
        let mut file = disk.read(&self.path).unwrap();
        file[self.extent.start + offset] = byte;
        mend(&mut file, self.name, self.extent.clone());
        if self.name == "copy" {
            file.copy_within(self.extent.clone(), self.extent.end);
        }
        disk.write(&self.path, file).unwrap();
    }
}

/// Sets the checksums of the region that `layout` would call `name`.
pub fn mend(file: &mut [u8], name: &str, Range { start, end }: Range<usize>) {
    let crc = |bytes: &[u8]| crc32fast::hash(bytes).to_le_bytes();
    let (at, sum) = match name {
        "footer" => (start + 12, crc(&file[start..start + 12])),
        "header" | "copy" => (end - 4, crc(&file[start..end - 4])),
        "directory" => {
            let offset = u64::from_le_bytes(file[end - 24..end - 16].try_into().unwrap());
            (end - 12, crc(&file[offset.min(end as u64 - 12) as usize..end - 12]))
        }
        "batch" | "mark" => {
            let payload = crc(&file[start + 21..end]);
            file[start + 17..start + 21].copy_from_slice(&payload);
            let (salt, offset) = (&file[28..36], (start as u64).to_le_bytes());
            (start, crc(&[salt, &offset, &file[start + 4..start + 21]].concat()))
        }
        // Only the first piece of a value, which is all that the samples have.
        "value" => {
            let mut hasher = crc32fast::Hasher::new_with_initial(4);
            hasher.update(&file[start + 4..end - 4]);
            (end - 4, hasher.finalize().to_le_bytes())
        }
        _ => {
            let mut hasher = crc32fast::Hasher::new_with_initial(start as u32);
            hasher.update(&file[start..end - 4]);
            (end - 4, hasher.finalize().to_le_bytes())
        }
    };
    file[at..at + 4].copy_from_slice(&sum);
}
