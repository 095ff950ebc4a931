//! What is special to deadlines and value files: what a loss costs, and what a repair must keep.

use std::time::{Duration, SystemTime};

use siftdb::inspect::{Entry, FileKind, layout, repair, verify};
use siftdb::{KeyspaceOptions, SimClock, SimDisk};

use crate::forge::{PLACES, TAGGED};
use crate::judge::{KEYS, Repaired, names, reads_agree};
use crate::sample::{DAY, DIR, KEYSPACES, Sample, files, key, now, options, start};

fn value_files(disk: &SimDisk) -> Vec<(String, Vec<u8>)> {
    files(disk).into_iter().filter(|(path, _)| path.ends_with(".values")).collect()
}

fn deadlines(disk: &SimDisk, dir: &str, names: [&str; 3]) -> [Vec<Option<SystemTime>>; 3] {
    let db = options(disk).read_only(true).open(dir).unwrap();
    names.map(|name| {
        let space = db.keyspace(name).unwrap();
        (0..KEYS).map(|number| space.expires_at(key(number)).unwrap()).collect()
    })
}

#[test]
fn a_repair_keeps_values_and_deadlines_with_and_without_a_manifest() {
    let Sample { disk, history } = Sample::tagged();
    let wanted = deadlines(&disk, DIR, KEYSPACES);
    assert!(wanted.iter().all(|space| space.iter().any(Option::is_some)));
    let without = disk.copy(0);
    without.remove("db/MANIFEST").unwrap();
    for (disk, names) in [(&disk, KEYSPACES), (&without, ["default", "keyspace-1", "keyspace-2"])] {
        let repaired = Repaired::new(disk);
        assert!(repaired.contents == *history.last().unwrap());
        assert_eq!(repaired.report.doubts, []);
        let keys: usize = repaired.contents.iter().map(|space| space.len()).sum();
        assert_eq!(repaired.report.keys, keys as u64);
        assert_eq!(deadlines(disk, "new", names), wanted);
        let stats = options(disk).read_only(true).open("new").unwrap().stats();
        assert!(stats.value_files > 0 && stats.dead_value_bytes == 0, "{stats:?}");
    }
    let db = options(&disk).read_only(true).open("new").unwrap();
    let fuse = db.keyspace("fuse").unwrap();
    assert_eq!((fuse.ttl().unwrap(), fuse.separates_values_from().unwrap()), (Some(DAY), Some(64)));
}

#[test]
fn a_repair_keeps_the_time_of_a_store_whose_clock_has_gone_back() {
    let disk = Sample::tagged().disk;
    options(&disk).open(DIR).unwrap().close().unwrap();
    let earlier = options(&disk).clock(&SimClock::new(start()));
    drop(repair(&earlier, DIR, "new").unwrap());
    let db = earlier.open("new").unwrap();
    assert_eq!(db.get(key(0)).unwrap(), None);
    db.put_with_ttl("token", "", DAY).unwrap();
    assert_eq!(db.expires_at("token").unwrap(), Some(now() + DAY));
}

#[test]
fn a_lost_value_file_costs_just_the_keys_that_it_served_and_uncovers_nothing() {
    let Sample { disk, history } = Sample::tagged();
    let model = history.last().unwrap();
    for (path, bytes) in value_files(&disk) {
        let (disk, zeroed) = (disk.copy(0), [&bytes[..32], &vec![0; bytes.len() - 32]].concat());
        disk.write(&path, zeroed).unwrap();
        let problems = verify(&options(&disk), DIR).unwrap().problems;
        assert!(problems.len() == 1 && names(&problems[0], &[&path]), "{problems:?}");

        let (db, mut wanted) = (options(&disk).read_only(true).open(DIR).unwrap(), model.clone());
        for (name, pairs) in KEYSPACES.iter().zip(&mut wanted) {
            pairs.retain(|key, _| db.keyspace(name).unwrap().get(key).is_ok());
        }
        let lost: usize = (0..3).map(|space| model[space].len() - wanted[space].len()).sum();
        let repaired = Repaired::new(&disk);
        assert!(lost > 0 && repaired.contents == wanted && repaired.agrees(model), "{path}");
        assert_eq!((repaired.doubted(), repaired.report.problems.len()), (lost, 1), "{path}");
    }
}

#[test]
fn a_value_file_under_another_name_is_named_and_gives_no_wrong_value() {
    let Sample { disk, history } = Sample::tagged();
    let (model, all) = (history.last().unwrap(), value_files(&disk));
    for ((a, ours), (b, theirs)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        // With our header, only the stamps tell.
        for bytes in [theirs.clone(), [&ours[..32], &theirs[32..]].concat()] {
            let disk = disk.copy(0);
            disk.write(a, bytes).unwrap();
            let problems = verify(&options(&disk), DIR).unwrap().problems;
            assert_eq!(problems.len(), usize::from(a != b), "{b} over {a}");
            assert!(problems.iter().all(|problem| names(problem, &[a])), "{problems:?}");
            assert!(reads_agree(&disk, model, &[a]) && Repaired::new(&disk).agrees(model));
        }
    }
}

#[test]
fn a_torn_value_after_the_last_sync_is_no_damage() {
    let Sample { disk, history } = Sample::tagged();
    let db = options(&disk).open(DIR).unwrap();
    db.keyspace("fuse").unwrap().put(key(1), [7; 100]).unwrap();
    disk.kill();
    let (path, bytes) = value_files(&disk).pop().unwrap();
    disk.write(path, &bytes[..bytes.len() - 1]).unwrap();
    let found = verify(&options(&disk), DIR).unwrap();
    assert!(found.problems.is_empty() && found.dropped_log_bytes > 0, "{found:?}");
    let repaired = Repaired::new(&disk);
    assert!(repaired.contents == *history.last().unwrap() && repaired.report.doubts.is_empty());
}

#[test]
fn the_doubts_for_one_value_file_are_bounded_and_cover_all_its_keys() {
    let disk = SimDisk::new(0);
    let options = options(&disk).table_bytes(64 << 20);
    let db = options.clone().open(DIR).unwrap();
    let small = db.keyspace_with("small", KeyspaceOptions::new().separate_values_from(Some(64)));
    small.unwrap().bulk_load((0..10_050_u32).map(|n| (n.to_be_bytes(), [0; 64]))).unwrap();
    db.close().unwrap();
    disk.remove(&value_files(&disk)[0].0).unwrap();
    let report = repair(&options, DIR, "new").unwrap();
    assert_eq!((report.keys, report.problems.len(), report.doubts.len()), (0, 1, 10_000));
    assert_eq!(report.doubts[9_999].end.as_deref(), Some(&[0, 0, 0x27, 0x41, 0][..]));
}

#[test]
fn properties_and_outliers_that_belie_the_entries_are_found_and_cost_nothing() {
    // The start of a field's label, the byte of it to change, and the problem.
    let cases = [
        ("properties", "values that expire", 0, "the list of deadlines does not match"),
        ("properties", "bytes by 2027-01-16", 3, "the list of deadlines does not match"),
        ("properties", "bytes of 0", 0, "the list of value files does not match"),
        ("properties", "bytes of 0", 1, "the list of value files does not match"),
        ("outliers", "an entry in block", 3, "the outliers are out of order"),
    ];
    let model = Sample::tagged().history.pop().unwrap();
    for (region, label, offset, wanted) in cases {
        let mut places = PLACES.iter().rev().filter(|p| (p.sample, p.name) == (TAGGED, region));
        let found = places.find_map(|place| {
            let file = place.disk().read(&place.path).unwrap();
            let region = layout(&file).regions.into_iter().find(|found| found.name == region)?;
            let field = region.fields().into_iter().find(|field| field.meaning.contains(label))?;
            Some((place, (field.offset - region.offset) as usize + offset))
        });
        let ((place, at), case) = (found.unwrap(), format!("{label} at {offset}"));
        let disk = place.disk();
        place.forge(&disk, at, place.byte(at).wrapping_sub(1));
        let problems = verify(&options(&disk), DIR).unwrap().problems;
        assert!(problems.iter().all(|problem| names(problem, &[&place.path])), "{problems:?}");
        assert!(format!("{problems:?}").contains(wanted), "{case}: {problems:?}");
        let repaired = Repaired::new(&disk);
        assert!(repaired.contents == model && repaired.report.doubts.is_empty(), "{case}");
    }
}

#[test]
fn deadlines_and_references_are_there_as_data() {
    let files = files(&Sample::tagged().disk);
    let log = layout(files.iter().find(|(path, _)| path.ends_with(".wal")).unwrap().1);
    let writes: Vec<_> = log.regions.iter().flat_map(|region| region.entries()).collect();
    let Entry::Separated { file, offset, len: 90, deadline, .. } = &writes[0] else {
        panic!("{writes:?}")
    };
    assert_eq!(*deadline, Some(start() + DAY));
    let values = layout(&files[&format!("{DIR}/{file}")]);
    assert_eq!(values.kind, Some(FileKind::Values));
    assert!(values.regions.iter().any(|at| at.offset == *offset && at.meaning == "90 bytes"));
    let Entry::Expiring { key: found, value, deadline, .. } = &writes[1] else {
        panic!("{writes:?}")
    };
    assert_eq!((found, value), (&key(4).into(), &"brief".into()));
    assert_eq!(*deadline, start() + Duration::from_secs(60));
}

#[test]
fn the_pieces_of_a_long_value_are_found_past_a_damaged_one() {
    let disk = SimDisk::new(0);
    let db = options(&disk).table_bytes(64 << 20).open(DIR).unwrap();
    db.put("long", vec![1; (2 << 20) + 5]).and(db.put("next", vec![2; 40_000])).unwrap();
    db.close().unwrap();
    let (_, sound) = value_files(&disk).remove(0);
    let regions = layout(&sound).regions;
    assert_eq!((regions.len(), &*regions[3].meaning), (5, "5 bytes more of the value at 32"));
    for (number, region) in regions.iter().enumerate() {
        let mut damaged = sound.clone();
        damaged[region.offset as usize + 1] ^= 1;
        let spoilt = layout(&damaged).regions.into_iter().map(|region| region.unreadable);
        assert!(spoilt.eq((0..5).map(|at| at == number)), "{region:?}");
    }
}
