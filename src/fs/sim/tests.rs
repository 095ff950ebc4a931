//! The simulated disk must lose all that a real one may, and nothing else.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::{Fault, SimDisk};
use crate::fs::interface::{FileSystem, LockMode, RawFile};

fn p(path: &str) -> &Path {
    Path::new(path)
}

/// Creates a file whose bytes are durable and whose name is not.
fn create(fs: &dyn FileSystem, path: &str, bytes: &[u8]) -> Box<dyn RawFile> {
    let file = fs.create(p(path)).unwrap();
    file.write_at(bytes, 0).unwrap();
    file.sync().unwrap();
    file
}

/// The whole disk as `name=content name=content`.
fn show(disk: &SimDisk) -> String {
    let files = disk.files().into_iter().map(|(path, _)| {
        let content = disk.read(&path).unwrap();
        format!("{}={}", path.display(), content.escape_ascii()).replace("d\\", "d/")
    });
    files.collect::<Vec<_>>().join(" ")
}

/// What `look` sees after each of many power cuts of copies of `disk`.
fn after_cuts<T: Ord>(disk: &SimDisk, look: impl Fn(&SimDisk) -> T) -> Vec<T> {
    let outcomes = (0..400).map(|seed| {
        let copy = disk.copy(seed);
        copy.cut_power();
        look(&copy)
    });
    outcomes.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn unsynced_bytes_meet_every_fate_and_synced_ones_none() {
    let disk = SimDisk::new(0);
    let fs = disk.file_system();
    let file = create(&*fs, "f", &[1; 700]);
    fs.sync_dir(p(".")).unwrap();
    file.write_at(&[2; 100], 200).unwrap();
    file.write_at(&[3; 9000], 700).unwrap();

    let outcomes = after_cuts(&disk, |disk| disk.read("f").unwrap());
    for bytes in &outcomes {
        assert!((700..=9700).contains(&bytes.len()));
        assert!(bytes[..200].iter().chain(&bytes[300..700]).all(|&byte| byte == 1));
    }
    let seen = |fate: &dyn Fn(&[u8]) -> bool| outcomes.iter().any(|bytes| fate(bytes));
    assert!(seen(&|bytes| bytes == [1; 700]), "nothing");
    assert!(seen(&|bytes| bytes == disk.read("f").unwrap()), "everything");
    assert!(seen(&|bytes| (701..9700).contains(&bytes.len())), "short");
    assert!(seen(&|bytes| bytes[200..300] == [0; 100]), "zeroed");
    assert!(seen(&|bytes| bytes[200..300].iter().any(|&byte| byte > 3)), "garbage");
    assert!(seen(&|bytes| bytes[200] == 2 && bytes[299] == 1), "torn");
    assert!(seen(&|bytes| bytes[200..300] == [1; 100] && bytes.ends_with(&[3; 9])), "out of order");
}

#[test]
fn unsynced_names_survive_in_any_subset() {
    let disk = SimDisk::new(0);
    disk.write("old", "o").unwrap();
    let fs = disk.file_system();
    create(&*fs, "new", b"n");
    fs.remove_file(p("old")).unwrap();
    assert_eq!(after_cuts(&disk, show), ["", "new=n", "new=n old=o", "old=o"]);
    fs.sync_dir(p("")).unwrap();
    assert_eq!(after_cuts(&disk, show), ["new=n"]);
}

#[test]
fn renames_are_atomic_even_in_chains() {
    let disk = SimDisk::new(0);
    disk.write("a", "1").unwrap();
    disk.write("b", "2").unwrap();
    let fs = disk.file_system();
    fs.rename(p("a"), p("b")).unwrap();
    assert_eq!(after_cuts(&disk, show), ["a=1 b=2", "b=1"]);
    fs.rename(p("b"), p("c")).unwrap();
    create(&*fs, "a", b"3");
    assert_eq!(after_cuts(&disk, show), ["a=1 b=2", "a=3 b=1", "a=3 c=1", "b=1", "c=1"]);
}

#[test]
fn a_lost_directory_takes_its_files_along() {
    let disk = SimDisk::new(0);
    let fs = disk.file_system();
    fs.create_dir(p("d")).unwrap();
    create(&*fs, "d/f", b"1");
    fs.sync_dir(p("d")).unwrap();
    assert_eq!(after_cuts(&disk, show), ["", "d/f=1"]);
    fs.sync_dir(p("/")).unwrap();
    assert_eq!(after_cuts(&disk, show), ["d/f=1"]);
}

#[test]
fn hard_links_share_their_bytes_but_copies_of_the_disk_do_not() {
    let disk = SimDisk::new(0);
    let fs = disk.file_system();
    let file = create(&*fs, "a", b"1");
    fs.hard_link(p("a"), &*fs, p("b")).unwrap();
    fs.sync_dir(p(".")).unwrap();
    file.write_at(b"234", 1).unwrap();
    assert_eq!(
        after_cuts(&disk, |disk| disk.read("a").unwrap() == disk.read("b").unwrap()),
        [true]
    );

    let copy = disk.copy(0);
    copy.write("a", "x").unwrap();
    assert_eq!((show(&disk), show(&copy)), ("a=1234 b=1234".into(), "a=x b=x".into()));
    copy.remove("a").unwrap();
    assert_eq!(after_cuts(&copy, show), ["b=x"]);

    disk.allow_hard_links(false);
    assert_eq!(fs.hard_link(p("a"), &*fs, p("c")).unwrap_err().kind(), ErrorKind::CrossesDevices);
}

#[test]
fn a_crash_ends_handles_files_and_locks_for_good() {
    for fault in [Fault::Kill, Fault::PowerCut] {
        let disk = SimDisk::new(0);
        let old = disk.file_system();
        let old_lock = old.lock(p("lock"), LockMode::Exclusive).unwrap();
        let file = create(&*old, "f", b"1");
        disk.plan(fault, 1);
        old.sync_dir(p(".")).unwrap();
        assert_eq!(disk.faults_struck(), 0);
        assert!(file.size().is_err());

        let calls = disk.calls();
        assert!(file.write_at(b"2", 0).is_err() && old.remove_file(p("f")).is_err());
        assert_eq!((disk.calls(), disk.faults_struck(), &*show(&disk)), (calls, 1, "f=1 lock="));

        let new = disk.file_system();
        let _lock = new.lock(p("lock"), LockMode::Exclusive).unwrap();
        drop(old_lock);
        assert!(new.lock(p("lock"), LockMode::Shared).is_err());
    }
}

#[test]
fn a_kill_loses_nothing_and_syncs_nothing() {
    let disk = SimDisk::new(0);
    disk.file_system().create(p("f")).unwrap().write_at(b"1", 0).unwrap();
    disk.kill();
    assert_eq!(show(&disk), "f=1");
    let outcomes = after_cuts(&disk, show);
    assert!(["", "f=", "f=1"].iter().all(|&outcome| outcomes.contains(&outcome.into())));
}

#[test]
fn a_failed_sync_drops_bytes_that_still_read_back() {
    let disk = SimDisk::new(0);
    let fs = disk.file_system();
    let file = create(&*fs, "f", b"1");
    fs.sync_dir(p(".")).unwrap();
    file.write_at(b"2", 1).unwrap();
    disk.plan(Fault::FailOnce, 0);
    assert!(file.sync().is_err());
    file.write_at(b"3", 2).unwrap();
    file.sync().unwrap();
    assert_eq!(show(&disk), "f=123");
    assert_eq!(after_cuts(&disk, show), [r"f=1\x003"]);
}

#[test]
fn failed_writes_and_renames_may_leave_traces() {
    let outcomes = (0..200).map(|seed| {
        let disk = SimDisk::new(seed);
        let fs = disk.file_system();
        let file = fs.create(p("a")).unwrap();
        disk.plan(Fault::FailFromThenOn, 0);
        assert!(file.write_at(b"12", 0).is_err());
        assert!(fs.rename(p("a"), p("b")).is_err());
        disk.lift_faults();
        file.sync().unwrap();
        show(&disk)
    });
    let outcomes = Vec::from_iter(outcomes.collect::<BTreeSet<_>>());
    assert_eq!(outcomes, ["a=", "a=1", "a=12", "b=", "b=1", "b=12"]);
}

#[test]
fn a_full_disk_takes_what_fits_until_room_is_made() {
    let disk = SimDisk::new(0);
    disk.set_capacity(Some(5));
    let fs = disk.file_system();
    create(&*fs, "a", b"12");
    let file = create(&*fs, "b", b"3");
    fs.hard_link(p("b"), &*fs, p("c")).unwrap();
    assert_eq!(file.write_at(b"456", 1).unwrap_err().kind(), ErrorKind::StorageFull);
    file.write_at(b"x", 0).unwrap();
    assert_eq!(show(&disk), "a=12 b=x45 c=x45");
    fs.remove_file(p("a")).unwrap();
    file.write_at(b"67", 3).unwrap();
}

#[test]
fn the_disk_is_usable_after_a_panic_and_records_calls() {
    let disk = SimDisk::new(0);
    let fs = disk.file_system();
    disk.plan(Fault::Panic, 0);
    assert!(catch_unwind(AssertUnwindSafe(|| fs.create_dir(p("d")))).is_err());
    let ((), calls) = disk.record(|| {
        fs.create_dir(p("./d")).unwrap();
        create(&*fs, "d/a", b"1");
        fs.rename(p("d/a"), p("/d/b")).unwrap();
        fs.sync_dir(p("")).unwrap();
    });
    let expected = "create_dir d, create d/a, write d/a, sync d/a, rename d/a d/b, sync_dir .";
    assert_eq!((&*calls.join(", "), disk.calls()), (expected, 7));
}

#[test]
fn the_seed_decides_everything() {
    let run = |seed| {
        let disk = SimDisk::new(seed);
        let fs = disk.file_system();
        for name in ["a", "b", "c"] {
            fs.create(p(name)).unwrap().write_at(&[7; 2000], 0).unwrap();
        }
        disk.cut_power();
        show(&disk)
    };
    assert!((0..50).all(|seed| run(seed) == run(seed)));
    assert!((0..50).map(run).collect::<BTreeSet<_>>().len() > 10);
}

#[test]
#[cfg(target_os = "linux")]
fn random_calls_get_the_answers_that_linux_gives() {
    fn run(fs: &dyn FileSystem, root: &Path, seed: u64) -> Vec<Result<String, ErrorKind>> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut locks = Vec::new();
        let mut call = || -> std::io::Result<String> {
            let dir = root.join(rng.choice(["", "", "a"]).unwrap());
            let [path, other] = [(); 2].map(|()| dir.join(rng.choice(["a", "b", "c"]).unwrap()));
            // Linux opens a directory like a file, which the store never asks for.
            let is_directory = fs.list(&path).is_ok();
            match rng.u8(..11) {
                0 => fs.create(&path)?.write_at(b"123", rng.u64(..3))?,
                1 => fs.create_dir(&path)?,
                2 => fs.remove_dir(&path)?,
                3 => fs.remove_file(&path)?,
                4 => fs.rename(&path, &other)?,
                5 => return Ok(format!("{:?}", BTreeSet::from_iter(fs.list(&path)?))),
                _ if is_directory => {}
                6 => fs.hard_link(&path, fs, &other)?,
                7 => locks.push(fs.lock(&path, LockMode::Shared)?),
                8 => locks.push(fs.lock(&path, LockMode::Exclusive)?),
                9 => locks.clear(),
                _ => {
                    let mut bytes = [0; 2];
                    fs.open(&path)?.read_at(&mut bytes, rng.u64(..5))?;
                    return Ok(format!("{bytes:?}"));
                }
            }
            Ok(String::new())
        };
        (0..200).map(|_| call().map_err(|error| error.kind())).collect()
    }

    for seed in 0..20 {
        let dir = tempfile::tempdir().unwrap();
        let simulated = run(&*SimDisk::new(0).file_system(), p(""), seed);
        let real = crate::fs::real::RealFileSystem::default();
        assert_eq!(simulated, run(&real, dir.path(), seed), "seed {seed}");
    }
}
