//! Keeps the fuzz targets working. What they find becomes a test in `forged.rs`.

use crate::exercise;
use crate::forge::SAMPLES;
use crate::judge::some_of;
use crate::plant::Planted;
use crate::sample::files;
use crate::targets::{Target, standalone};

#[test]
fn each_seed_stands_for_the_sound_file_that_it_came_from() {
    for target in [Target::Table, Target::Log, Target::Manifest, Target::Values, Target::Pack] {
        for seed in target.seeds() {
            let Planted { disk, path } = target.plant(&seed).unwrap();
            let sample = &SAMPLES[usize::from(seed[0]) % SAMPLES.len()];
            assert!(files(&disk) == files(&sample.disk), "{path}");
            assert!(exercise::read(&disk, path));
        }
    }
    assert!(Target::Filter.seeds().iter().all(|seed| standalone(seed).len() == 1));
}

#[test]
fn parts_that_grow_or_shrink_bring_no_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    use Target::{Filter, Log, Manifest, Pack, Table, Values};
    for target in [Table, Filter, Log, Manifest, Values, Pack] {
        let seeds = target.seeds();
        for _ in some_of(0..250, 16) {
            let mut input = random.choice(&seeds).unwrap().clone();
            let start = random.usize(..input.len());
            let end = input.len().min(start + random.usize(..4));
            input.splice(start..end, vec![random.u8(..); random.usize(..4)]);
            println!("{target:?}: {}", input.escape_ascii());
            target.run(&input, true);
        }
    }
}
