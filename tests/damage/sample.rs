//! A small store with a little of everything, and what it should hold.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use siftdb::{
    Batch, Compression, Db, FilterKind, FilterPolicy, KeyspaceOptions, Options, SimClock, SimDisk,
};

use super::format_1;

pub const DIR: &str = "db";
/// In the order of their creation, which gives them their numbers.
pub const KEYSPACES: [&str; 3] = ["default", "fuse", "classic"];

pub const DAY: Duration = Duration::from_secs(86_400);

/// When values with deadlines are written: 2027-01-15T08:00:00Z.
pub fn start() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_800_000_000)
}

/// When stores are read, and the time for which a model stands.
pub fn now() -> SystemTime {
    start() + DAY / 2
}

/// Each keyspace's keys and values.
pub type Model = [BTreeMap<Vec<u8>, Vec<u8>>; 3];

pub struct Sample {
    pub disk: SimDisk,
    /// The contents before the first batch of the log, and after each.
    pub history: Vec<Model>,
}

pub fn options(disk: &SimDisk) -> Options {
    Options::new()
        .disk(disk)
        .clock(&SimClock::new(now()))
        .manual_maintenance(true)
        .memtable_bytes(32 << 10)
        .table_bytes(4 << 10)
}

pub fn key(number: usize) -> Vec<u8> {
    format!("{}/{number:02}", number / 10).into()
}

/// A key that ends in a time, for `number` below `READINGS`.
pub fn reading(number: usize) -> Vec<u8> {
    [key(5 * number), b"/".into(), (70 * number as u64).to_be_bytes().into()].concat()
}

pub const READINGS: usize = 11;

/// Writes to a store and to its model alike.
pub struct Writer {
    pub db: Db,
    pub model: Model,
}

impl Writer {
    pub fn new(options: Options) -> Self {
        let db = options.open(DIR).unwrap();
        let bits = FilterPolicy::bits_per_key(10.0);
        let fuse = KeyspaceOptions::new().filter(bits.kind(FilterKind::Fuse).prefix_bytes(2));
        let classic = bits.kind(FilterKind::Classic).prefix_delimiter(b'/', 1);
        let classic = KeyspaceOptions::new().filter(classic).compression(Compression::None);
        db.keyspace_with("fuse", fuse).unwrap();
        db.keyspace_with("classic", classic).unwrap();
        Self { db, model: Model::default() }
    }

    /// One that writes at `start`, and separates small values too. Those in `fuse` live for a day.
    pub fn tagging(options: Options) -> Self {
        let writer = Self::new(options.clock(&SimClock::new(start())));
        for name in KEYSPACES {
            let options = KeyspaceOptions::new().ttl((name == "fuse").then_some(DAY));
            writer.db.keyspace_with(name, options.separate_values_from(Some(64))).unwrap();
        }
        writer
    }

    /// Flushes, with a write to seven further keyspaces, so that any other shares a pack with them.
    pub fn flush_in_crowd(&mut self) {
        for number in 0..7 {
            self.db.keyspace(&format!("crowd-{number}")).unwrap().put(key(0), "crowd").unwrap();
        }
        self.db.flush().unwrap();
    }

    pub fn put_for(&mut self, space: usize, number: usize, value: &[u8], ttl: Duration) {
        self.db.keyspace(KEYSPACES[space]).unwrap().put_with_ttl(key(number), value, ttl).unwrap();
        self.model[space].remove(&key(number));
        self.model[space].extend((start() + ttl > now()).then(|| (key(number), value.into())));
    }

    fn increment(&mut self, space: usize, number: usize, to: i64) {
        let found = self.db.keyspace(KEYSPACES[space]).unwrap().increment(key(number), 1);
        assert_eq!(found.unwrap(), to);
        self.model[space].insert(key(number), to.to_string().into());
    }

    /// One batch of puts and deletes.
    pub fn write(&mut self, writes: &[(usize, usize, Option<&[u8]>)]) {
        let mut batch = Batch::new();
        for &(space, number, value) in writes {
            let keyspace = self.db.keyspace(KEYSPACES[space]).unwrap();
            if let Some(value) = value {
                batch.keyspace(&keyspace).put(key(number), value);
                self.model[space].insert(key(number), value.into());
            } else {
                batch.keyspace(&keyspace).delete(key(number));
                self.model[space].remove(&key(number));
            }
        }
        self.db.write(batch).unwrap();
    }

    pub fn delete_range(&mut self, space: usize, numbers: std::ops::Range<usize>) {
        let range = key(numbers.start)..key(numbers.end);
        self.model[space].retain(|key, _| !range.contains(key));
        self.db.keyspace(KEYSPACES[space]).unwrap().delete_range(range).unwrap();
    }
}

impl Sample {
    /// Two runs in the default keyspace, the lower of two tables, and a table in each of the others.
    pub fn closed() -> Self {
        let (disk, writer) = Self::fill(None);
        writer.db.close().unwrap();
        Self { disk, history: vec![writer.model] }
    }

    /// The same, and a log of four batches, each synced.
    pub fn killed() -> Self {
        Self::log_and_kill(Self::fill(None))
    }

    /// The killed store in format 2, in both formats, and in format 1.
    pub fn in_each_format() -> [Self; 3] {
        let both = Self::log_and_kill(Self::fill(Some(format_1::compacted())));
        let old = Self { disk: format_1::killed(), history: both.history.clone() };
        [Self::killed(), both, old]
    }

    /// A killed store with deadlines, counters and separated values in each run and in its log. Some
    /// have expired by `now`, above older values. No value in its three value files is unreferenced.
    pub fn tagged() -> Self {
        let (disk, minute) = (SimDisk::new(1), Duration::from_secs(60));
        let mut writer = Writer::tagging(options(&disk));
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |len| Vec::from_iter((0..len).map(|_| random.u8(..)));
        for space in 0..3 {
            writer.write(&[(space, 0, Some(b"old")), (space, 1, Some(&noise(64)))]);
            writer.write(&[(space, 3, Some(&[b'c'; 80])), (space, 4, Some(b"old"))]);
            writer.put_for(space, 12, b"token", DAY);
            writer.increment(space, 15, 1);
        }
        writer.db.compact().unwrap();
        // A new open starts a new value file.
        let reopen = |writer: &mut Writer| {
            writer.db.close().unwrap();
            writer.db = options(&disk).clock(&SimClock::new(start())).open(DIR).unwrap();
        };
        reopen(&mut writer);
        for space in 0..2 {
            writer.put_for(space, 0, b"brief", minute);
            writer.put_for(space, 1, &noise(70), minute);
            writer.put_for(space, 3, &noise(70), DAY);
            writer.increment(space, 15, 2);
        }
        reopen(&mut writer);

        let mut history = vec![writer.model.clone()];
        for step in 0..4 {
            match step {
                0 => writer.write(&[(1, 4, Some(&noise(90)))]),
                1 => writer.put_for(0, 4, b"brief", minute),
                2 => writer.increment(1, 15, 3),
                _ => writer.write(&[(0, 20, Some(&[b'd'; 200])), (2, 20, Some(b"plain"))]),
            }
            writer.db.sync().unwrap();
            history.push(writer.model.clone());
        }
        disk.kill();
        // No sync covers the last mark, so a test's power cut could otherwise change the log.
        let (path, log) = files(&disk).into_iter().find(|file| file.0.ends_with(".wal")).unwrap();
        disk.write(path, log).unwrap();
        Self { disk, history }
    }

    /// A killed store with five tables as well, which have stacks of filters and range filters.
    pub fn filtered() -> Self {
        let disk = SimDisk::new(1);
        let mut writer = Writer::new(options(&disk));
        let kinds = [FilterKind::Blocked, FilterKind::Fuse, FilterKind::Classic];
        for (round, space) in [0, 1, 2, 0, 2].into_iter().enumerate() {
            let policy = FilterPolicy::bits_per_key(20.0).kind(kinds[space]).prefix_every(b'/');
            let policy = KeyspaceOptions::new().filter(policy.windows(10, 12.0));
            let keyspace = writer.db.keyspace_with(KEYSPACES[space], policy).unwrap();
            for number in round..round + READINGS - 4 {
                let key = reading(number);
                keyspace.put(&key, [round as u8]).unwrap();
                writer.model[space].insert(key, vec![round as u8]);
            }
            if round < 3 { keyspace.compact_range(..) } else { writer.db.flush() }.unwrap();
        }
        Self::log_and_kill((disk, writer))
    }

    /// The killed store with a pack as well, which holds the newest run of each of ten keyspaces.
    pub fn packed() -> Self {
        let (disk, mut writer) = Self::fill(None);
        for space in 0..3 {
            writer.write(&[(space, 3, Some(b"packed")), (space, 14, None)]);
        }
        writer.delete_range(1, 24..27);
        writer.flush_in_crowd();
        Self::log_and_kill((disk, writer))
    }

    fn log_and_kill((disk, mut writer): (SimDisk, Writer)) -> Self {
        let mut history = vec![writer.model.clone()];
        for step in 0..4 {
            match step {
                0 => writer.write(&[(0, 1, Some(b"logged")), (1, 1, None)]),
                1 => writer.delete_range(0, 30..33),
                _ => writer.write(&[(0, 31, Some(&[step])), (2, step.into(), Some(b""))]),
            }
            writer.db.sync().unwrap();
            history.push(writer.model.clone());
        }
        disk.kill();
        Self { disk, history }
    }

    /// With `compacted`, that store takes the place of this one halfway, where it holds the same.
    fn fill(compacted: Option<SimDisk>) -> (SimDisk, Writer) {
        let mut disk = SimDisk::new(1);
        let mut writer = Writer::new(options(&disk));
        let mut random = fastrand::Rng::with_seed(1);
        for number in 0..36 {
            // The first block is compressed, and the others are not.
            let mut value = [b'a' + number as u8; 160];
            if number >= 6 {
                random.fill(&mut value);
            }
            writer.write(&[(0, number, Some(&value))]);
        }
        for number in [1, 2, 3, 14, 25] {
            writer.write(&[(1, number, Some(b"one")), (2, number, Some(b"two"))]);
        }
        writer.db.compact().unwrap();
        if let Some(compacted) = compacted {
            disk = compacted;
            writer.db = options(&disk).open(DIR).unwrap();
        }
        writer.write(&[(0, 2, Some(b"newer")), (0, 9, None), (0, 34, Some(b"newer"))]);
        writer.delete_range(0, 20..23);
        writer.write(&[(0, 21, Some(b"after the range delete"))]);
        writer.db.flush().unwrap();
        (disk, writer)
    }
}

/// The path and bytes of each of the store's files.
pub fn files(disk: &SimDisk) -> BTreeMap<String, Vec<u8>> {
    let paths = disk.files().into_iter().map(|(path, _)| path);
    let ours = paths.filter(|path| path.parent().is_some_and(|dir| dir.ends_with(DIR)));
    let named = ours.map(|path| format!("{DIR}/{}", path.file_name().unwrap().display()));
    named.map(|path| (path.clone(), disk.read(path).unwrap())).collect()
}
