//! `siftdb explain` tells what a read really did.

use siftdb::{FilterKind, FilterPolicy, Options, Spread, Step};

use crate::shell::Shell;

/// One table of the even numbers below 1,000.
fn even_numbers(filter: FilterPolicy) -> Shell {
    let shell = Shell::new();
    let db = Options::new().filter(filter).open(shell.path("db")).unwrap();
    db.bulk_load((0..500).map(|n| (format!("{:03}", 2 * n), "even"))).unwrap();
    db.close().unwrap();
    shell
}

/// An odd number that the filter lets through, or one that it does not.
fn absent_key(shell: &Shell, passes: bool) -> String {
    let db = Options::new().read_only(true).open(shell.path("db")).unwrap();
    let reads_block = |key: &String| {
        db.explain(key).unwrap().steps.iter().any(|step| matches!(step, Step::Block { .. }))
    };
    (0..499).map(|n| format!("{:03}", 2 * n + 1)).find(|key| reads_block(key) == passes).unwrap()
}

#[track_caller]
fn tells(shell: &Shell, key: &str, code: i32, phrases: &[&str]) -> String {
    let ran = shell.run(&format!("explain db {key}"));
    let lesson = String::from_utf8(ran.stdout).unwrap();
    assert!(phrases.iter().all(|phrase| lesson.contains(phrase)), "{phrases:?} in\n{lesson}");
    assert_eq!(ran.code, code);
    lesson
}

#[test]
fn hits_skips_and_false_positives_are_told_apart_for_each_kind() {
    for kind in [FilterKind::Blocked, FilterKind::Classic, FilterKind::Fuse] {
        let shell = even_numbers(FilterPolicy::bits_per_key(5.0).kind(kind).spread(Spread::Even));
        let hit = ["\"000\" to \"998\"", "MAYBE", "Found: \"even\"", "0 false positives"];
        tells(&shell, "042", 0, &hit);
        tells(&shell, "zebra", 1, &["1 ruled out by key range", "Read 0 data blocks"]);
        tells(
            &shell,
            &absent_key(&shell, false),
            1,
            &["NO:", "1 by a filter", "Read 0 data blocks"],
        );

        let unlucky = absent_key(&shell, true);
        tells(&shell, &unlucky, 1, &["MAYBE", "FALSE POSITIVE", "1 false positive."]);
        let json = shell.json(&format!("explain db {unlucky} --json"));
        let [.., filter, block] = &json["steps"].as_array().unwrap()[..] else { panic!("{json}") };
        assert_eq!(filter["probe"]["kind"], kind.to_string());
        assert_eq!(
            [&json["found"], &filter["passed"], &block["false_positive"]],
            [false, true, true]
        );
    }
}

#[test]
fn the_drawn_line_shows_the_probed_bits_in_their_places() {
    let shell = even_numbers(FilterPolicy::bits_per_key(10.0));
    let lesson = tells(&shell, &absent_key(&shell, false), 1, &[]);
    let rows =
        lesson.lines().filter_map(|line| line.split(' ').next_back().filter(|r| r.len() == 64));
    let marks = rows.flat_map(str::chars).enumerate().filter(|(_, mark)| mark.is_ascii_digit());
    let drawn: Vec<_> = marks.map(|(bit, mark)| format!("{bit}={mark}")).collect();
    assert!(lesson.contains(&format!("Bits: {}\n", drawn.join(" "))), "{lesson}");
    assert!(drawn.iter().any(|bit| bit.ends_with("=0")));
}

#[test]
fn deletes_and_missing_filters_are_named() {
    let shell = even_numbers(FilterPolicy::none());
    tells(&shell, "043", 1, &["This table has none", "Read 1 data block, with 0 false positives"]);
    shell.ok("delete db 042");
    tells(&shell, "042", 1, &["marked as deleted"]);
    shell.ok("delete db --prefix 99");
    tells(&shell, "992", 1, &["A range delete covers \"99\" to just before \"9:\""]);
}

#[test]
fn a_scan_is_told_as_skipped_by_prefix_or_window_or_as_entered() {
    let policy = FilterPolicy::bits_per_key(30.0).prefix_every(b'/').windows(1, 30.0);
    let shell = Shell::new();
    let db = Options::new().filter(policy).open(shell.path("db")).unwrap();
    db.bulk_load(["a/00000001", "a/00000009", "c/00000005"].map(|key| (key, ""))).unwrap();
    db.close().unwrap();

    let by_filter = "0 ruled out by key range, 1 by a filter";
    tells(&shell, "--prefix b/", 1, &["starts with \"b/\"", "says NO", by_filter]);
    tells(&shell, "--from a/00000002 --to a/00000008", 1, &["window of 6 ticks", by_filter]);
    tells(&shell, "--from d", 1, &["1 ruled out by key range"]);
    tells(&shell, "--prefix b", 1, &["IN VAIN", "Read 1 data block, 1 in vain"]);
    tells(&shell, "--prefix c/", 0, &["first key is \"c/00000005\"", "0 in vain"]);

    let json = shell.run("explain db --prefix c/ --json").stdout;
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let steps = json["steps"].as_array().unwrap().iter().map(|step| step["step"].as_str().unwrap());
    assert!(steps.eq(["memtable", "key_range", "prefix_filter", "window_filter", "seek"]));
    assert_eq!([shell.run("explain db").code, shell.run("explain db a --prefix a").code], [2, 2]);
}

#[test]
fn the_tables_of_a_run_that_share_a_pack_are_told_apart() {
    let shell = Shell::new();
    let options = Options::new().manual_maintenance(true).table_bytes(4096);
    let db = options.compression(siftdb::Compression::None).open(shell.path("db")).unwrap();
    // A flush that leaps over this much starts a second table.
    db.bulk_load([("m", [0; 8000])]).unwrap();
    (1..8).for_each(|n| db.keyspace(&n.to_string()).unwrap().put("key", "").unwrap());
    db.put("a", "first").and_then(|()| db.put("z", "last")).unwrap();
    db.flush().unwrap();
    let [first, last] = &db.describe().runs[0].tables[..] else { panic!("{:#?}", db.describe()) };
    assert!(first.file == last.file && first.file.ends_with(".pack"));
    db.close().unwrap();

    tells(&shell, "a", 0, &[r#".pack spans "a" to "a""#]);
    tells(&shell, "z", 0, &[r#".pack spans "z" to "z""#]);
    tells(&shell, "--from n", 0, &[r#".pack spans "z" to "z""#]);
    assert!(shell.ok(&format!("inspect db/{}", first.file)).contains("lists 9 tables"));
}
