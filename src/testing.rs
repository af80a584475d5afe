//! Utilities for the unit tests.

use proptest::test_runner::{Config, RngSeed};

use crate::encoding::{self, Labels};
use crate::plan::{Plan, Sampler};
use crate::random::Mt19937;
use crate::runtime::settings::{RuntimeSettings, SimdLimit};
use crate::time::{RankedTimes, TimeScale};

/// Runs `check` at every instruction set that this processor has, with several thread counts.
pub fn run_on_every_back_end(mut check: impl FnMut()) {
    let level_count = if cfg!(target_arch = "x86_64") { 3 } else { 1 };
    for simd in
        [SimdLimit::Portable, SimdLimit::Avx2, SimdLimit::Avx512].into_iter().take(level_count)
    {
        for threads in [1, 2, 5] {
            RuntimeSettings { level: simd.level(), threads }.apply(&mut check);
        }
    }
}

/// Yields lengths that cover every remainder of the widest vector, and the threading threshold.
pub fn make_test_lengths() -> impl Iterator<Item = usize> {
    let threaded = 2 * crate::runtime::threads::MIN_CHUNK_LEN;
    (1..=130).chain([1000, threaded - 1, threaded, 3 * threaded + 77])
}

/// Returns a deterministic proptest configuration of 64 cases.
pub fn make_proptest_config() -> Config {
    let rng_seed = RngSeed::Fixed(0);
    Config { cases: 64, rng_seed, failure_persistence: None, ..Config::default() }
}

/// Returns `len` pseudorandom values below `bound`, seeded by `len`.
pub fn make_random_values(len: usize, bound: usize) -> Vec<u32> {
    let mut rng = Mt19937::new(len as u32);
    (0..len).map(|_| rng.next_index(bound) as u32).collect()
}

/// Encodes `values` as their ranks.
pub fn make_labels(values: &[u32]) -> Labels {
    encoding::encode_numbers(values).unwrap()
}

/// Returns the code of each row.
pub fn collect_codes(labels: &Labels) -> Vec<u32> {
    (0..labels.n_rows()).map(|row| labels.get(row) as u32).collect()
}

/// Encodes `values` as integer times.
pub fn make_times(values: &[u32]) -> RankedTimes {
    let mut keys: Vec<_> = values.iter().copied().map(i128::from).collect();
    keys.sort_unstable();
    keys.dedup();
    RankedTimes {
        labels: make_labels(values).into(),
        keys: Some(keys),
        scale: TimeScale::Integer,
        kind: crate::time::TimeKind::Numbers,
    }
}

/// Returns the train and test indices of every split of `plan`.
pub fn collect_splits(plan: &Plan) -> Vec<[Vec<u32>; 2]> {
    let (mut tested, mut splits) = (plan.subsets.first().unwrap().unwrap(), Vec::new());
    loop {
        let split = plan.compute_split(&tested).unwrap();
        splits.push([split.train, split.test].map(|rows| crate::output::to_vec(&rows).unwrap()));
        if !plan.subsets.advance(&mut tested) {
            return splits;
        }
    }
}

/// Asserts that skipping a repeat leaves the generator in the same state as drawing it.
pub fn assert_skip_matches_draw(sampler: &dyn Sampler) {
    let (mut drawn, mut skipped) = (Mt19937::new(1), Mt19937::new(1));
    sampler.draw_plan(&mut drawn).unwrap();
    sampler.skip_repeat(&mut skipped).unwrap();
    assert_eq!(drawn.state(), skipped.state());
}
