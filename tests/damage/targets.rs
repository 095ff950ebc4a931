//! The six fuzz targets: what each starts from, and what it does with an input.

use super::any::{Any, key, keys};
use super::forge::SAMPLES;
use super::plant::{self, Planted};
use super::{exercise, sample};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Table,
    /// Which of the samples' tables: u8 | items: u64 | a filter's kind, hash, parameters and array.
    Filter,
    Log,
    Manifest,
    Values,
    Pack,
}

impl Target {
    /// Inputs that stand for sound files, or for sound filters of each kind.
    pub fn seeds(self) -> Vec<Vec<u8>> {
        let of_each_sample = |seed: fn(usize) -> Vec<u8>| {
            (0..SAMPLES.len()).map(|sample| [vec![sample as u8], seed(sample)].concat()).collect()
        };
        match self {
            Self::Table => plant::table_seeds(),
            Self::Log => of_each_sample(plant::log_seed),
            Self::Manifest => of_each_sample(plant::manifest_seed),
            Self::Values => plant::values_seeds(),
            Self::Pack => plant::pack_seeds(),
            Self::Filter => {
                let keys = Vec::from_iter((0..40).map(|number| sample::key(number).into()));
                let seed = |filter: Any| {
                    let bytes = filter.to_bytes();
                    [&[0], &40_u64.to_le_bytes()[..], &bytes[4..bytes.len() - 4]].concat()
                };
                Any::all(&keys, 0.05).map(seed).into()
            }
        }
    }

    pub fn plant(self, input: &[u8]) -> Option<Planted> {
        let (&which, rest) = input.split_first()?;
        let sample = usize::from(which) % SAMPLES.len();
        match self {
            Self::Table => plant::table(which, rest),
            Self::Log => Some(plant::log(sample, rest)),
            Self::Manifest => Some(plant::manifest(sample, rest)),
            Self::Values => Some(plant::values(which, rest)),
            Self::Pack => Some(plant::pack(rest)),
            Self::Filter => {
                let (items, filter) = rest.split_first_chunk::<8>()?;
                let (header, rest) = filter.split_at_checked(2)?;
                plant::filter_block(which, &[header, items, rest].concat())
            }
        }
    }

    /// Reads the store that `input` stands for and, if `rewrite` is set, repairs and compacts it too.
    pub fn run(self, input: &[u8], rewrite: bool) {
        let Some(Planted { disk, path }) = self.plant(input) else { return };
        exercise::read(&disk, path);
        if rewrite {
            exercise::rewrite(&disk);
        }
        if self == Self::Filter {
            use_standalone(input);
        }
    }
}

/// The public filters, of the five, that a `Filter` input is a sound one of.
pub fn standalone(input: &[u8]) -> Vec<Any> {
    static KINDS: std::sync::LazyLock<[Any; 5]> = std::sync::LazyLock::new(|| Any::all(&[], 0.5));
    let mut bytes = [b"SFLT", &input[9..]].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let parsed = KINDS.iter().map(|kind| kind.parse(&bytes)).inspect(|parsed| match parsed {
        Ok(filter) => assert_eq!(filter.to_bytes(), bytes),
        // A filter survives a refused allocation, but a few bytes must not ask for one.
        Err(error) => assert!(!error.to_string().contains("cannot allocate"), "{error}"),
    });
    parsed.flatten().collect()
}

fn use_standalone(input: &[u8]) {
    for mut filter in standalone(input) {
        assert!((0.0..=1.0).contains(&filter.current_rate()));
        let mut added = keys(0..8);
        match &mut filter {
            Any::Blocked(filter) => filter.extend(added.iter().copied()),
            Any::Classic(filter) => filter.extend(added.iter().copied()),
            Any::Counting(filter) => filter.extend(added.iter().copied()),
            Any::Scalable(filter) => added.retain(|&key| filter.insert(key).is_ok()),
            // It takes no more keys, so it is only asked.
            Any::Fuse(_) => added.retain(|&key| filter.may_contain(key)),
        }
        assert!(added.into_iter().all(|key| filter.may_contain(key)));
        if let Any::Counting(filter) = &mut filter {
            assert!(filter.remove(key(0)) && filter.to_classic().is_ok());
        }
    }
}
