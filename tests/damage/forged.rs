//! Files whose checksums pass: those of a newer format, and those that are wrong all the same.

use siftdb::inspect::{layout, repair, verify};
use siftdb::{Error, SimDisk};

use crate::exercise;
use crate::forge::{FORMAT_1, FORMAT_2, PACKED, PLACES, Place, SAMPLES, TAGGED};
use crate::judge::{Repaired, names, reads_agree, some_of};
use crate::plant::{self, Planted};
use crate::sample::{DIR, KEYSPACES, files, key, options};

fn places(sample: usize, name: &str) -> impl Iterator<Item = &'static Place> {
    PLACES.iter().filter(move |place| (place.sample, place.name) == (sample, name))
}

/// The first table's second block, which is not compressed, and where its first entry starts.
fn plain_block(sample: usize) -> (&'static Place, usize) {
    let place = places(sample, "data block").nth(1).unwrap();
    (place, 2 + 3 * usize::from(place.byte(0)))
}

fn use_store(disk: &SimDisk) -> Result<(), Error> {
    let db = options(disk).open(DIR)?;
    for name in KEYSPACES {
        (0..40).try_for_each(|number| db.keyspace(name)?.get(key(number)).map(drop))?;
    }
    Ok(())
}

#[test]
fn a_newer_version_flag_or_kind_is_refused_by_name_and_left_untouched() {
    [FORMAT_1, FORMAT_2].into_iter().for_each(refuses_what_is_newer);

    // The log's first write is a separated value, which lies first in the last value file.
    let batch = places(TAGGED, "batch").next().unwrap();
    let header = places(TAGGED, "header").filter(|at| at.path.ends_with(".values")).last().unwrap();
    let value = places(TAGGED, "value").find(|place| place.path == header.path).unwrap();
    refuses(&[
        (batch, 21 + 4 + key(4).len(), "flags of a value 9", true),
        (header, 8, "format version 9", true),
        (value, value.extent.len() - 5, "compression 9", false),
    ]);

    // No open reads a pack's directory.
    let directory = places(PACKED, "directory").next().unwrap();
    let disk = directory.disk();
    directory.forge(&disk, directory.extent.len() - 16, 9);
    assert!(matches!(verify(&options(&disk), DIR), Err(Error::NewerFormat { .. })));
    assert!(matches!(repair(&options(&disk), DIR, "new"), Err(Error::NewerFormat { .. })));
}

fn refuses_what_is_newer(sample: usize) {
    let first = |name| places(sample, name).next().unwrap();
    let (block, entry) = plain_block(sample);
    // What an open does not read is refused by the first read that meets it.
    let cases = [
        (first("copy"), 8, "format version 9", true),
        (first("copy"), 16, "required feature flags 9", true),
        (first("header"), 8, "format version 9", true),
        (first("batch"), 4, "log record type 9", true),
        (first("batch"), 21, "kind of write 9", true),
        (first("footer"), 8, "format version 9", true),
        (first("properties"), 0, "required feature flags 9", true),
        (first("filter block"), 0, "filter kind 9", false),
        (first("filter block"), 1, "filter hash 9", false),
        (block, block.extent.len() - 5, "compression 9", false),
        (block, entry, "kind of entry 9", false),
    ];
    refuses(&cases);
}

/// Each case is a byte to set to 9, the name of what is then newer, and whether an open meets it.
fn refuses(cases: &[(&Place, usize, &str, bool)]) {
    for &(place, offset, wanted, at_open) in cases {
        // The byte that names a frame's compression also says whether the frame has a stamp.
        let stamped = if wanted == "compression 9" { place.byte(offset) & 0x80 } else { 0 };
        let disk = place.disk();
        place.forge(&disk, offset, stamped | 9);
        let (before, listed) = (files(&disk), disk.files());
        let verified = verify(&options(&disk), DIR).map(drop);
        let repaired = repair(&options(&disk), DIR, "new").map(drop);
        assert_eq!(disk.files(), listed, "{wanted}");
        for result in [verified, repaired, use_store(&disk)] {
            let Err(Error::NewerFormat { path, detail, .. }) = result else {
                panic!("{wanted}: {result:?}")
            };
            assert!(path.ends_with(&place.path) && detail == wanted, "{wanted}: {detail}");
        }
        assert!(disk.read(&place.path).unwrap() == before[&place.path], "{wanted}");
        assert!(!at_open || files(&disk) == before, "{wanted}");
    }
}

#[test]
fn verify_sees_what_no_checksum_can() {
    sees_what_no_checksum_can(FORMAT_1, 5);
    sees_what_no_checksum_can(FORMAT_2, 9);
}

fn sees_what_no_checksum_can(sample: usize, trailer_bytes: usize) {
    let first = |name| places(sample, name).next().unwrap();
    let ((block, entry), filter, index) =
        (plain_block(sample), first("filter block"), first("index"));
    let (file, start) = (filter.disk().read(&filter.path).unwrap(), filter.extent.start);
    let regions = siftdb::inspect::layout(&file).regions;
    let fields = regions.iter().find(|region| region.name == "filter block").unwrap().fields();
    let arrays = fields.iter().filter(|field| field.meaning == "the bits");
    let bits = arrays.flat_map(|field| (field.offset as usize - start..).take(field.len as usize));
    let last_separator = index.extent.len() - trailer_bytes - 3;
    let cases = [
        (filter, bits.map(|at| (at, 0)).collect(), "the filter denies a key", true),
        (
            index,
            vec![(last_separator, index.byte(last_separator) + 1)],
            "the index does not lead",
            true,
        ),
        (block, vec![(2, !block.byte(2))], "a fingerprint does not match", false),
        (block, vec![(entry, 2)], "the counts do not match", true),
    ];
    for (place, edits, wanted, keeps_keys) in cases {
        let disk = place.disk();
        edits.into_iter().for_each(|(at, byte)| place.forge(&disk, at, byte));
        let problems = verify(&options(&disk), DIR).unwrap().problems;
        assert!(format!("{problems:?}").contains(wanted), "{wanted}: {problems:?}");
        assert_eq!(Repaired::new(&disk).report.doubts.is_empty(), keeps_keys, "{wanted}");
    }
}

#[test]
fn a_table_takes_no_frame_of_the_other_format() {
    for place in PLACES.iter().filter(|place| ["data block", "index"].contains(&place.name)) {
        let (disk, kind) = (place.disk(), place.extent.len() - 5);
        place.forge(&disk, kind, place.byte(kind) ^ 0x80);
        let db = options(&disk).read_only(true).open(DIR).unwrap();
        let read = KEYSPACES.iter().try_for_each(|name| db.keyspace(name)?.count().map(drop));
        let found = verify(&options(&disk), DIR).unwrap().problems;
        for error in [&read.unwrap_err(), &found[0]] {
            let is_foreign = error.to_string().contains("a block belongs to another table");
            assert!(is_foreign && names(error, &[&place.path]), "{error}");
        }
    }
}

#[test]
fn a_block_with_an_unknown_name_is_passed_over_but_verified() {
    let Planted { disk, path } = plant::later_block(b"what a later version adds");
    let model = SAMPLES[FORMAT_2].history.last().unwrap();
    assert!(exercise::read(&disk, path) && reads_agree(&disk, model, &[]));

    let mut file = disk.read(path).unwrap();
    let added = layout(&file).regions.into_iter().find(|region| region.name == "unknown").unwrap();
    assert!(!added.unreadable && added.meaning.contains(r#"named "later""#), "{added:?}");
    let offset = added.offset as usize;
    file[offset] ^= 1;
    disk.write(path, file).unwrap();
    assert!(!exercise::read(&disk, path) && reads_agree(&disk, model, &[]));
    let repaired = Repaired::new(&disk);
    assert!(repaired.contents == *model && repaired.report.doubts.is_empty());
}

#[test]
fn a_forged_byte_anywhere_brings_no_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    let is_second_copy = |place: &Place| place.name == "copy" && place.extent.start > 0;
    let places: Vec<_> = PLACES.iter().filter(|place| !is_second_copy(place)).collect();
    for _ in some_of(0..3000, 24) {
        let place = random.choice(&places).unwrap();
        let (disk, offset) = (place.disk(), random.usize(..place.extent.len()));
        let byte = [random.u8(..), random.u8(..4), 0xff][random.usize(..3)];
        println!("{} {}, {:?}: {byte} at {offset}", place.sample, place.path, place.extent);
        place.forge(&disk, offset, byte);
        exercise::read(&disk, &place.path);
        exercise::rewrite(&disk);
    }
}

#[test]
fn a_deadline_reference_or_setting_at_its_extremes_brings_no_panic() {
    let labels = [
        "deadline",
        "value file",
        "offset",
        "bytes ",
        "length of the value",
        "expire",
        "time",
        "ttl",
    ];
    let mut cases = Vec::new();
    for place in PLACES.iter().filter(|place| place.sample == TAGGED) {
        let file = place.disk().read(&place.path).unwrap();
        let regions = layout(&file).regions;
        let region = regions.iter().find(|at| at.offset == place.extent.start as u64).unwrap();
        let is_second_copy = place.name == "copy" && region.offset > 0;
        for field in region.fields().into_iter().filter(|_| !is_second_copy) {
            if field.meaning.starts_with(' ') && labels.iter().any(|l| field.meaning.contains(l)) {
                let start = (field.offset - region.offset) as usize;
                let ends = [start, start + field.len as usize - 1];
                cases.extend(
                    ends.into_iter().flat_map(|at| [0, 0x0f, 0xff].map(|to| (place, at, to))),
                );
            }
        }
    }
    assert!(cases.len() > 300, "{}", cases.len());
    for (place, offset, byte) in some_of(0..cases.len(), 13).map(|case| cases[case]) {
        println!("{}, {:?}: {byte} at {offset}", place.path, place.extent);
        let disk = place.disk();
        place.forge(&disk, offset, byte);
        exercise::read(&disk, &place.path);
        exercise::rewrite(&disk);
    }
}

/// Found by the `manifest` fuzz target.
#[test]
fn a_keyspace_that_no_name_could_reach_is_damage() {
    let (fields, old) = (plant::manifest_seed(FORMAT_2), KEYSPACES[1].as_bytes());
    let at = fields.windows(old.len()).position(|window| window == old).unwrap();
    let named = |name: &[u8]| {
        let string = [&plant::varint(name.len()), name].concat();
        plant::manifest(FORMAT_2, &[&fields[..at - 1], &string, &fields[at + old.len()..]].concat())
    };
    for name in [&b""[..], &[b'n'; 256], KEYSPACES[0].as_bytes(), KEYSPACES[2].as_bytes()] {
        let Planted { disk, path } = named(name);
        let error = options(&disk).open(DIR).unwrap_err().to_string();
        assert!(error.contains(path) && error.contains("a keyspace's name"), "{error}");
        assert!(!exercise::read(&disk, path));
        exercise::rewrite(&disk);
    }
    let Planted { disk, path } = named(&[b'n'; 255]);
    assert!(exercise::read(&disk, path));
}

/// Found by the `table` fuzz target.
#[test]
fn keys_out_of_order_under_a_range_delete_do_not_make_a_scan_loop() {
    let in_tables = ["data block", "index", "properties", "footer"];
    let places =
        PLACES.iter().filter(|place| place.sample == FORMAT_1 && in_tables.contains(&place.name));
    let place = places.cycle().nth(0x99).unwrap();
    let disk = place.disk();
    place.forge(&disk, 0x9999 % place.extent.len(), 0x99);
    assert!(!exercise::read(&disk, &place.path));
    exercise::rewrite(&disk);
}

#[test]
fn a_forged_list_of_what_lies_in_a_pack_is_noticed_and_brings_no_panic() {
    let (directory, manifest) = (places(PACKED, "directory").next(), places(PACKED, "copy").next());
    let (directory, manifest) = (directory.unwrap(), manifest.unwrap());
    let file = manifest.disk().read(&manifest.path).unwrap();
    let fields = layout(&file).regions[0].fields();
    let fields = fields.iter().filter(|field| field.meaning.contains(" lies in "));
    let in_manifest = fields.flat_map(|field| field.offset..field.offset + field.len);
    let mut cases = Vec::from_iter(in_manifest.map(|at| (manifest, at as usize)));
    assert!(cases.len() >= 30);
    cases.extend((0..directory.extent.len() - 16).map(|at| (directory, at)));
    for case in some_of(0..3 * cases.len(), 11) {
        let ((place, at), flip) = (cases[case / 3], [1, 0x40, 0x80][case % 3]);
        let disk = place.disk();
        place.forge(&disk, at, place.byte(at) ^ flip);
        assert!(!exercise::read(&disk, &place.path), "{flip} at {at} of {}", place.path);
        exercise::rewrite(&disk);
    }
}
