//! A function of the user's own, and expiry by the cluster's time.

use std::io::ErrorKind;
use std::time::Duration;

use openraft::storage::RaftStateMachine;
use siftdb::{KeyspaceOptions, SimClock, SimDisk};
use siftdb_raft::kv::{self, Command, Response, Write};

use crate::support::*;

#[tokio::test]
async fn only_a_command_moves_the_time_and_it_survives_reopens_and_snapshots() -> Outcome {
    let (disk, clock) = (SimDisk::new(0), SimClock::new(second(999)));
    let open = || Machine::open("state", manual(&disk).clock(&clock), kv::apply);
    let put = |key: &str, until| Command::Write(Write::put(key, "").until(second(until)));
    let advance = |to| Command::AdvanceTime(second(to).into());
    let entries =
        numbered([put("a", 5), put("b", 9), advance(5), advance(2), put("c", 4), advance(9)]);
    let mut leader = open()?;
    apply(&mut leader, &entries[..2]).await?;
    assert_eq!(leader.replica().state().expires_at("a")?, Some(second(5)));
    apply(&mut leader, &entries[2..3]).await?;
    drop(leader);

    let (mut leader, mut follower) = (open()?, machine(&SimDisk::new(1))?);
    install(&mut follower, &snapshot_bytes(&mut leader).await?).await?;
    for machine in [&mut leader, &mut follower] {
        apply(machine, &entries[3..5]).await?;
        assert_eq!(pairs(&machine.replica().state())?, [(b"b".into(), Vec::new())]);
        apply(machine, &entries[5..]).await?;
        machine.replica().state().compact()?;
        assert_eq!(machine.replica().state().disk_bytes()?, 0);
    }
    Ok(())
}

#[tokio::test]
async fn a_function_scans_earlier_commands_and_writes_keyspaces() -> Outcome {
    let mut machine = Machine::open("state", manual(&SimDisk::new(0)), |command, changes| {
        kv::apply(command, changes)?;
        let (counts, count) = (changes.keyspace("counts")?, changes.count()?);
        counts.put_with_ttl(count.to_string(), "", Duration::from_secs(count));
        assert!(changes.keyspace("siftdb-raft").is_err());
        Ok(Response::Done)
    })?;
    let puts = ["a", "b", "c"].map(|key| Command::Write(Write::put(key, "")));
    let advance = Command::AdvanceTime(second(100).into());
    apply(&mut machine, &numbered([advance].into_iter().chain(puts))).await?;
    let state = machine.replica().state();
    let counts = state.find_keyspace("counts")?.unwrap();
    assert_eq!((counts.count()?, counts.expires_at("3")?), (3, Some(second(103))));
    Ok(())
}

#[tokio::test]
async fn a_command_sees_and_leaves_the_same_wherever_its_run_began() -> Outcome {
    let write = |key: &str, value: &str| Write::put(key, value);
    let swap = |old: Option<&str>, new| Command::CompareAndSwap(old.map(Vec::from), new);
    let entries = numbered([
        Command::AdvanceTime(second(100).into()),
        Command::Batch(vec![write("a", "1"), write("b", "1"), write("c", "1")]),
        swap(None, write("d", "1")),
        Command::Write(Write::delete("b")),
        swap(None, write("b", "2")),
        swap(Some("1"), write("a", "2")),
        swap(Some("1"), write("a", "refused")),
        Command::Write(write("c", "2").until(second(500))),
        Command::Write(Write::delete("d")),
    ]);
    for at_once in 1..=entries.len() {
        let mut machine = machine(&SimDisk::new(0))?;
        let lifetime = KeyspaceOptions::new().ttl(Some(Duration::from_secs(60)));
        machine.replica().state().keyspace_with("default", lifetime)?;
        for run in entries.chunks(at_once) {
            apply(&mut machine, run).await?;
            assert_eq!(machine.applied_state().await?.0, run.last().map(|last| last.log_id));
        }
        let state = machine.replica().state();
        assert_eq!(pairs(&state)?, ["a", "b", "c"].map(|key| (key.into(), "2".into())));
        assert_eq!(state.expires_at("a")?, Some(second(160)));
        assert_eq!(state.expires_at("c")?, Some(second(500)));
    }
    Ok(())
}

#[tokio::test]
async fn a_function_that_fails_leaves_data_and_position_in_step() -> Outcome {
    let mut machine =
        Machine::open_for_entries("state", manual(&SimDisk::new(0)), |entry, changes| {
            changes.put(entry.log_id.index.to_string(), noise(0, 1 << 20));
            if entry.log_id.index == 6 { Err("out of luck".into()) } else { Ok(Response::Done) }
        })?;
    let entries = Vec::from_iter((0..9).map(|index| entry(1, index, 0)));
    assert_eq!(apply(&mut machine, &entries).await.unwrap_err().to_string(), "out of luck");
    // The first four had filled a transaction.
    assert_eq!(machine.applied_state().await?.0, Some(id(1, 3)));
    assert_eq!(machine.replica().state().count()?, 4);
    Ok(())
}

#[tokio::test]
async fn a_directory_has_one_owner_and_a_lost_state_is_not_taken_for_an_empty_one() -> Outcome {
    let disk = SimDisk::new(0);
    let replica = machine(&disk)?.replica();
    assert_eq!(machine(&disk).unwrap_err().kind(), ErrorKind::ResourceBusy);
    drop(replica);
    manual(&disk).destroy("state/state-1")?;
    assert_eq!(machine(&disk).unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[tokio::test]
async fn a_state_that_its_catalog_has_lost_is_refused_and_kept() -> Outcome {
    let disk = SimDisk::new(0);
    apply(&mut machine(&disk)?, &[entry(1, 0, 10)]).await?;
    manual(&disk).destroy("state/catalog")?;
    for _ in 0..2 {
        assert!(machine(&disk).unwrap_err().to_string().contains("the catalog lacks"));
    }
    assert_eq!(manual(&disk).open("state/state-1")?.count()?, 1);
    Ok(())
}

#[tokio::test]
async fn a_state_whose_time_another_program_has_moved_is_refused() -> Outcome {
    let disk = SimDisk::new(0);
    apply(&mut machine(&disk)?, &[entry(1, 0, 10)]).await?;
    let db = manual(&disk).clock(&SimClock::new(second(500))).open("state/state-1")?;
    db.put_with_ttl("by hand", "", Duration::from_secs(60))?;
    db.close()?;
    assert!(machine(&disk).unwrap_err().to_string().contains("ahead of the cluster's"));
    Ok(())
}
