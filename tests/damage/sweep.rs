//! Every byte flipped, every length, every file removed, and every two tables swapped.

use std::rc::Rc;

use siftdb::inspect::{layout, verify};
use siftdb::{Error, SimDisk};

use crate::judge::{Repaired, names, reads_agree, some_of};
use crate::sample::{DIR, Sample, files, options};

/// The files to damage. Those of a killed store that an earlier store has too are left out.
fn victims() -> Vec<(Rc<Sample>, String, Vec<u8>)> {
    let mut victims: Vec<(_, String, _)> = Vec::new();
    for sample in samples().map(Rc::new) {
        let files = files(&sample.disk);
        assert_eq!(files.keys().filter(|path| path.ends_with(".table")).count(), 5);
        for (path, bytes) in files {
            if !bytes.is_empty() && victims.iter().all(|(_, _, seen)| *seen != bytes) {
                victims.push((Rc::clone(&sample), path, bytes));
            }
        }
    }
    assert!(victims.iter().any(|(_, path, _)| path.ends_with(".wal")));
    assert_eq!(victims.iter().filter(|(_, path, _)| path.ends_with(".values")).count(), 3);
    victims
}

fn samples() -> impl Iterator<Item = Sample> {
    [Sample::closed()]
        .into_iter()
        .chain(Sample::in_each_format())
        .chain([Sample::tagged(), Sample::filtered()])
}

/// `torn` says that the damage may pass for what a crash leaves at the end of a log.
pub fn judge(sample: &Sample, disk: &SimDisk, paths: &[&str], torn: bool, case: &str) -> Repaired {
    let (before, model) = (files(disk), sample.history.last().unwrap());
    // The power cut after the repair must not tear a log's last mark.
    before.iter().for_each(|(path, bytes)| disk.write(path, bytes).unwrap());
    assert!(reads_agree(disk, model, paths), "{case}: a read is wrong");
    let found = verify(&options(disk), DIR).unwrap();
    let is_named = |path: &&str| found.problems.iter().any(|problem| names(problem, &[path]));
    assert!(paths.iter().all(is_named) || torn && found.dropped_log_bytes > 0, "{case}: {found:?}");
    assert!(found.problems.iter().all(|problem| names(problem, paths)), "{case}: {found:?}");
    let repaired = Repaired::new(disk);
    assert!(repaired.agrees(model), "{case}: {:?}", repaired.report);
    assert!(files(disk) == before, "{case}: the store was changed");
    repaired
}

#[test]
fn each_flipped_byte_is_noticed_and_costs_at_most_its_block() {
    let mut cases = 0;
    for (sample, path, bytes) in victims() {
        let regions = layout(&bytes).regions;
        for (number, region) in (1..).zip(&regions) {
            let torn = region.name == "mark" && number == regions.len();
            for at in some_of(region.offset as usize..(region.offset + region.len) as usize, 13) {
                let (disk, mut damaged) = (sample.disk.copy(0), bytes.clone());
                damaged[at] ^= if at % 3 == 0 { 0xff } else { 1 << (at % 8) };
                disk.write(&path, damaged).unwrap();
                let case = format!("byte {at} of {path}, in a {}", region.name);
                let repaired = judge(&sample, &disk, &[&path], torn, &case);
                match region.name {
                    "data block" => assert!((1..=33).contains(&repaired.doubted()), "{case}"),
                    "value" => assert!(repaired.doubted() <= 1, "{case}"),
                    "batch" => assert_eq!(repaired.report.doubts.len(), 3, "{case}"),
                    "properties" => {
                        assert!(
                            repaired
                                .report
                                .doubts
                                .iter()
                                .all(|d| d.cause.contains("range deletes")),
                            "{case}"
                        );
                    }
                    _ => assert_eq!(repaired.report.doubts, [], "{case}"),
                }
                cases += 1;
            }
        }
    }
    println!("{cases} bytes flipped");
}

#[test]
fn each_truncation_is_noticed_unless_a_crash_could_have_left_it() {
    let mut cases = 0;
    for (sample, path, bytes) in victims() {
        let regions = layout(&bytes).regions;
        for len in some_of(0..bytes.len(), 19) {
            let (disk, case) = (sample.disk.copy(0), format!("{path} cut to {len}"));
            disk.write(&path, &bytes[..len]).unwrap();
            cases += 1;
            if !path.ends_with(".wal") || len < regions[0].len as usize {
                judge(&sample, &disk, &[&path], false, &case);
                continue;
            }
            // The marks went with the end of the log, so it holds exactly the batches that are whole.
            let whole = regions.iter().filter(|region| region.offset + region.len <= len as u64);
            let model = &sample.history[whole.filter(|region| region.name == "batch").count()];
            assert!(reads_agree(&disk, model, &[]), "{case}");
            assert!(verify(&options(&disk), DIR).unwrap().problems.is_empty(), "{case}");
            assert!(Repaired::new(&disk).contents == *model, "{case}");
        }
    }
    println!("{cases} truncations");
}

#[test]
fn each_missing_file_is_named_and_a_writer_sweeps_nothing_away() {
    for (sample, path, _) in victims() {
        let disk = sample.disk.copy(0);
        disk.remove(&path).unwrap();
        let before = files(&disk);
        assert!(names(&options(&disk).open(DIR).unwrap_err(), &[&path]), "{path}");
        assert!(files(&disk) == before, "{path}");
        judge(&sample, &disk, &[&path], false, &path);
    }
}

#[test]
fn a_missing_lock_file_is_no_damage() {
    let Sample { disk, history } = Sample::closed();
    disk.remove("db/LOCK").unwrap();
    assert!(reads_agree(&disk, &history[0], &[]));
    assert!(verify(&options(&disk), DIR).unwrap().problems.is_empty());
    assert!(!files(&disk).contains_key("db/LOCK"));
}

#[test]
fn swapped_tables_are_named_and_repaired_without_loss() {
    for sample in samples() {
        let mut tables = files(&sample.disk);
        tables.retain(|path, _| path.ends_with(".table"));
        for (a, b) in tables.keys().flat_map(|a| tables.keys().map(move |b| (a, b))) {
            let disk = sample.disk.copy(0);
            disk.write(a, &tables[b]).unwrap();
            if a != b {
                judge(&sample, &disk.copy(0), &[a], false, &format!("{b} copied over {a}"));
                disk.write(b, &tables[a]).unwrap();
                let repaired = judge(&sample, &disk, &[a, b], false, &format!("{a} for {b}"));
                assert_eq!(repaired.report.doubts, []);
            }
        }
    }
}

#[test]
fn verify_shares_the_lock_with_readers_only_and_creates_no_store() {
    let disk = Sample::closed().disk;
    let reader = options(&disk).read_only(true).open(DIR).unwrap();
    assert_eq!(verify(&options(&disk), DIR).unwrap().tables, 5);
    drop(reader);
    let _writer = options(&disk).open(DIR).unwrap();
    assert!(matches!(verify(&options(&disk), DIR), Err(Error::Locked { .. })));
    let before = disk.files();
    assert!(verify(&options(&disk), "typo").unwrap_err().to_string().contains("no store"));
    assert_eq!(disk.files(), before);
}
