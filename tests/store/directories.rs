//! A store touches only what is its own, whatever is done to its directory.

use std::fs;

use siftdb::{Db, ErrorKind, Fault, Options, SimDisk, inspect};

use crate::support::*;

fn hundred_keys(path: &std::path::Path, value: &str) -> Outcome<Db> {
    let db = Db::open(path)?;
    (0..100).try_for_each(|n| db.put(key(n), value))?;
    Ok(db)
}

fn assert_holds_hundred(path: &std::path::Path, value: &str) {
    let db = Options::new().create(false).open(path).unwrap();
    assert!((0..100).all(|n| db.get(key(n)).unwrap().unwrap() == value));
}

#[test]
fn a_handle_stays_with_a_directory_that_is_renamed() -> Outcome {
    let dir = tempfile::tempdir()?;
    let (path, aside) = (dir.path().join("db"), dir.path().join("aside"));
    let old = hundred_keys(&path, "old")?;
    if let Err(error) = fs::rename(&path, &aside) {
        // Windows does not let it happen in the first place.
        return if cfg!(windows) { Ok(()) } else { Err(error.into()) };
    }
    hundred_keys(&path, "new")?.close()?;
    old.compact()?;
    old.close()?;
    assert_holds_hundred(&path, "new");
    assert_holds_hundred(&aside, "old");
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_handle_leaves_alone_a_store_that_is_made_in_its_emptied_directory() -> Outcome {
    let dir = tempfile::tempdir()?;
    let old = hundred_keys(dir.path(), "old")?;
    old.flush()?;
    old.put("unflushed", "")?;
    fs::read_dir(&dir)?.try_for_each(|entry| fs::remove_file(entry?.path()))?;
    hundred_keys(dir.path(), "new")?.close()?;
    assert!(old.compact().is_err() && old.close().is_err());
    assert_holds_hundred(dir.path(), "new");
    Ok(())
}

#[test]
#[cfg(unix)]
fn writes_to_a_removed_directory_are_refused() -> Outcome {
    use siftdb::{Durability, Error};

    for durability in [Durability::Synced, Durability::Buffered] {
        let dir = tempfile::tempdir()?;
        let db = Options::new().durability(durability).open(&dir)?;
        db.put("a", "1")?;
        fs::remove_dir_all(&dir)?;
        if durability == Durability::Synced {
            assert_fails!(db.put("b", "2"), Error::Io { .. } | Error::Stopped { .. }, "removed");
        }
        eventually("writes are refused", || db.put("b", "2").is_err());
        assert_fails!(db.put("c", "3"), Error::Stopped { .. }, "removed");
        assert_eq!(db.get("a")?.unwrap(), "1");
    }
    Ok(())
}

/// Only a file system that ignores case, as on Windows and macOS, puts this to the test.
#[test]
fn a_users_file_is_not_taken_for_one_of_ours() -> Outcome {
    for name in ["manifest", "Manifest.NEW", "SIFTDB.reserve"] {
        let dir = tempfile::tempdir()?;
        fs::write(dir.path().join(name), "mine")?;
        let ignores_case = dir.path().join(name.to_uppercase()).exists();
        let written = Db::open(&dir).and_then(|db| db.put("a", "1"));
        assert_eq!(kind_of(written), ignores_case.then_some(ErrorKind::InvalidInput));
        assert_eq!(fs::read(dir.path().join(name))?, b"mine");
    }
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_checkpoint_and_a_repair_fill_the_directory_that_the_user_made() -> Outcome {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let dir = tempfile::tempdir()?;
    let (store, parent) = (dir.path().join("db"), dir.path().join("parent"));
    hundred_keys(&store, "value")?.close()?;
    for name in ["copy", "repaired"] {
        fs::create_dir_all(parent.join(name).join("lost+found"))?;
        symlink(parent.join(name), dir.path().join(name))?;
    }
    fs::set_permissions(&parent, fs::Permissions::from_mode(0o555))?;
    let inodes = || ["copy", "repaired"].map(|name| fs::metadata(parent.join(name)).unwrap().ino());
    let before = inodes();

    Db::open(&store)?.checkpoint(dir.path().join("copy"))?;
    assert_eq!(inspect::repair(&Options::new(), &store, dir.path().join("repaired"))?.keys, 100);
    assert_eq!((inodes(), fs::read_dir(&parent)?.count()), (before, 2));
    ["copy", "repaired"].iter().for_each(|name| assert_holds_hundred(&parent.join(name), "value"));
    Ok(fs::set_permissions(&parent, fs::Permissions::from_mode(0o755))?)
}

#[test]
fn a_directory_that_is_filled_in_place_holds_the_whole_store_or_none() -> Outcome {
    let (start, db) = store();
    db.bulk_load([("a", "1")])?;
    db.put("b", "2")?;
    db.close()?;
    start.write("copy/gone", "")?;
    start.remove("copy/gone")?;
    let checkpoint = |disk: &SimDisk| manual(disk).read_only(true).open("db")?.checkpoint("copy");

    for fault in [Fault::PowerCut, Fault::Kill, Fault::FailOnce] {
        for call in 0.. {
            let disk = start.copy(call);
            disk.plan(fault, call);
            let result = checkpoint(&disk);
            if disk.faults_struck() == 0 {
                break;
            }
            disk.cut_power();
            let open = || manual(&disk).read_only(true).open("copy");
            if let Err(error) = open() {
                assert!(result.is_err() && error.kind() == ErrorKind::NotFound, "{call}: {error}");
                assert_eq!(kind_of(inspect::verify(&manual(&disk), "copy")), Some(error.kind()));
                checkpoint(&disk)?;
            }
            assert_eq!(listed(open()?.iter()), "a=1 b=2");
        }
    }
    Ok(())
}
