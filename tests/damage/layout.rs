//! What `layout` says of sound files and of damaged ones.

use siftdb::inspect::{Entry, FileKind, layout};

use crate::sample::{Sample, files, key};

fn sound_files() -> Vec<(String, Vec<u8>)> {
    let all = Sample::in_each_format()
        .into_iter()
        .chain([Sample::tagged(), Sample::filtered()])
        .flat_map(|sample| files(&sample.disk));
    all.filter(|(_, bytes)| !bytes.is_empty()).collect()
}

#[test]
fn every_byte_of_a_sound_file_has_a_label() {
    let packed = files(&Sample::packed().disk).into_iter().filter(|file| !file.1.is_empty());
    for (path, bytes) in &Vec::from_iter(packed.chain(sound_files())) {
        let mut end = 0;
        for region in layout(bytes).regions {
            assert!(!region.unreadable, "{path}: {region:?}");
            for field in region.fields() {
                assert_eq!(field.offset, end, "{path}: {field:?}");
                assert!(
                    !["not decoded", "unused"].contains(&&*field.meaning),
                    "{path}: {region:?}"
                );
                assert!(field.meaning.bytes().all(|byte| matches!(byte, b' '..=b'~')));
                end += field.len;
            }
        }
        assert_eq!(end, bytes.len() as u64);
    }
}

#[test]
fn a_flipped_byte_spoils_its_own_region_and_no_other() {
    for (path, bytes) in &sound_files() {
        let sound = layout(bytes);
        for region in &sound.regions {
            for at in
                [region.offset, region.offset + region.len / 2, region.offset + region.len - 1]
            {
                let mut damaged = bytes.clone();
                damaged[at as usize] ^= 0x10;
                let found = layout(&damaged);
                let spoilt = found.regions.iter().filter(|region| region.unreadable);
                let spoilt: Vec<_> = spoilt.map(|region| (region.offset, region.len)).collect();
                assert_eq!(spoilt, [(region.offset, region.len)], "{path} at {at}");
                assert_eq!((found.kind, found.regions.len()), (sound.kind, sound.regions.len()));
            }
        }
    }
}

#[test]
fn the_writes_of_a_log_are_there_as_data() {
    let files = files(&Sample::killed().disk);
    let log = layout(files.iter().find(|(path, _)| path.ends_with(".wal")).unwrap().1);
    let writes: Vec<_> = log.regions.iter().flat_map(|region| region.entries()).collect();
    let wanted = [
        Entry::Value { key: key(1).into(), value: "logged".into() },
        Entry::Tombstone { key: key(1).into() },
        Entry::RangeDelete { start: key(30).into(), end: Some(key(33).into()) },
    ];
    assert_eq!((log.kind, &writes[..3]), (Some(FileKind::Log), &wanted[..]));
}

#[test]
fn other_bytes_are_not_recognised() {
    for bytes in [&b""[..], b"key,value\n", &[0; 100_000], &[1, 0, 0, 0, 0, 1].repeat(2_000)] {
        assert_eq!(layout(bytes).kind, None);
    }
}
