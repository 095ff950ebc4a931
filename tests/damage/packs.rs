//! Damage to a pack, with and without the manifest that says which of its tables are live.

use siftdb::SimDisk;
use siftdb::inspect::{FileKind, layout, verify};

use crate::judge::{KEYS, Repaired, names, some_of};
use crate::sample::{DIR, Sample, Writer, files, options};
use crate::sweep::judge;

fn packed() -> (Sample, String, Vec<u8>) {
    let sample = Sample::packed();
    let (path, bytes) = files(&sample.disk).into_iter().find(|f| f.0.ends_with(".pack")).unwrap();
    (sample, path, bytes)
}

fn without_manifest(disk: &SimDisk) -> SimDisk {
    let disk = disk.copy(0);
    disk.remove("db/MANIFEST").unwrap();
    disk
}

/// Judges the store with these bytes for its pack, and returns its repair with the manifest.
fn judge_with(sample: &Sample, path: &str, bytes: &[u8], case: &str) -> Repaired {
    let disk = sample.disk.copy(0);
    disk.write(path, bytes).unwrap();
    let bare = without_manifest(&disk);
    let problems = verify(&options(&bare), DIR).unwrap().problems;
    assert!(problems.iter().any(|problem| names(problem, &[path])), "{case}: {problems:?}");
    let repaired = Repaired::new(&bare);
    assert!(repaired.agrees(sample.history.last().unwrap()), "{case}: {:?}", repaired.report);
    judge(sample, &disk, &[path], false, case)
}

#[test]
fn each_flipped_byte_of_a_pack_is_noticed_and_costs_at_most_its_table() {
    let (sample, path, bytes) = packed();
    let sound = layout(&bytes);
    assert_eq!((sound.kind, sound.regions.len()), (Some(FileKind::Pack), 11));
    for region in sound.regions {
        let step = if region.name == "table" { 53 } else { 7 };
        for at in some_of(region.offset as usize..(region.offset + region.len) as usize, step) {
            let (mut damaged, case) = (bytes.clone(), format!("byte {at}, in a {}", region.name));
            damaged[at] ^= 1 << (at % 8);
            let doubts = judge_with(&sample, &path, &damaged, &case).report.doubts;
            assert!(doubts.len() <= usize::from(region.name == "table"), "{case}: {doubts:?}");
            if region.name == "table" {
                let spoilt = layout(&damaged).regions.into_iter().filter(|at| at.unreadable);
                assert!(spoilt.map(|at| at.offset).eq([region.offset]), "{case}");
            }
        }
    }
}

#[test]
fn each_truncation_of_a_pack_is_noticed_and_spares_the_tables_before_it() {
    let (sample, path, bytes) = packed();
    let third = &layout(&bytes).regions[2];
    for len in some_of(0..bytes.len(), 97) {
        let repaired = judge_with(&sample, &path, &bytes[..len], &format!("cut to {len}"));
        assert!((len as u64) < third.offset + third.len || repaired.doubted() == 0, "{len}");
    }
}

#[test]
fn a_missing_pack_is_one_problem_and_a_writer_sweeps_nothing_away() {
    let (sample, path, _) = packed();
    sample.disk.remove(&path).unwrap();
    let before = files(&sample.disk);
    assert!(names(&options(&sample.disk).open(DIR).unwrap_err(), &[&path]));
    assert!(files(&sample.disk) == before);
    assert_eq!(verify(&options(&sample.disk), DIR).unwrap().problems.len(), 1);
    judge(&sample, &sample.disk, &[&path], false, &path);
}

/// Packs keep the tables that have been replaced, with values that have been deleted since.
#[test]
fn without_a_manifest_the_dead_tables_in_packs_mislead_only_within_the_doubts() {
    let mut misled = 0;
    for seed in some_of(0..200, 17) {
        let (disk, mut random) = (SimDisk::new(0), fastrand::Rng::with_seed(seed as u64));
        let (mut writer, deletes) = (Writer::new(options(&disk)), seed % 2 == 0);
        for round in 0..random.u8(5..30) {
            let (space, number) = (random.usize(..3), random.usize(..KEYS / 4));
            match random.u8(..8) {
                0 => writer.db.compact_range(..).unwrap(),
                1 => drop(writer.db.step().unwrap()),
                2 | 3 if deletes => writer.delete_range(space, number..number + 5),
                _ => writer.write(&[(space, number, Some(&[round])), (0, number, Some(&[round]))]),
            }
            if random.bool() { writer.flush_in_crowd() } else { writer.db.flush().unwrap() }
        }
        disk.kill();
        let repaired = Repaired::new(&without_manifest(&disk));
        assert!(repaired.agrees(&writer.model), "seed {seed}: {:?}", repaired.report);
        // Where nothing was deleted, even the guess is right.
        assert!(deletes || repaired.contents == writer.model, "seed {seed}");
        misled += usize::from(repaired.contents != writer.model);
    }
    assert!(misled > 0, "no deleted key came back, so the doubts were not needed");
}

#[test]
fn without_a_manifest_a_pack_that_was_never_published_hides_no_later_table_of_its_numbers() {
    let disk = SimDisk::new(0);
    let mut writer = Writer::new(options(&disk));
    writer.flush_in_crowd();
    writer.db.close().unwrap();
    // What a crash before the manifest would leave, if the next open could not remove it.
    let crashed = disk.copy(0);
    let mut other = Writer { db: options(&crashed).open(DIR).unwrap(), model: Default::default() };
    other.write(&[(0, 1, Some(b"never published"))]);
    other.flush_in_crowd();
    let (path, pack) = files(&crashed).into_iter().rfind(|f| f.0.ends_with(".pack")).unwrap();

    writer.db = options(&disk).open(DIR).unwrap();
    writer.write(&[(0, 1, Some(b"later"))]);
    writer.db.close().unwrap();
    let later = files(&disk).into_keys().rfind(|path| path.ends_with(".table")).unwrap();
    assert!(layout(&pack).regions[0].meaning.starts_with(&later[DIR.len() + 1..]));
    disk.write(path, pack).unwrap();
    assert_eq!(Repaired::new(&without_manifest(&disk)).contents, writer.model);
}
