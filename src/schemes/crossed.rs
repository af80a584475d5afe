//! Crossing the splits of several splitters.

use std::sync::Arc;

use num_bigint::BigUint;
use num_traits::{One, ToPrimitive, Zero};

use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::plan::{CrossedFactor, CrossedSplits, PairFolds, Plan, SplitSequence};
use crate::runtime::{interrupt, memory};

/// The maximum number of combinations that could have a test row.
const MAX_COMBINATIONS: u32 = 1 << 24;

/// Returns the product of the splits of `sequences`, which must have the same number of rows. Fails
/// above [`MAX_COMBINATIONS`], and if a combination has an empty test set, unless `may_skip` is true.
pub fn cross_sequences(sequences: &[Arc<SplitSequence>], may_skip: bool) -> Result<Plan> {
    let get_first_plan =
        |sequence: &Arc<SplitSequence>| Ok((sequence.get_plan(0)?, sequence.source().n_repeats()));
    check_combination_limit(&sequences.iter().map(get_first_plan).collect::<Result<Vec<_>>>()?)?;
    let collect_plans = |sequence: &Arc<SplitSequence>| {
        let mut plans = Vec::new();
        for repeat in 0..sequence.source().n_repeats() {
            interrupt::check_pending()?;
            memory::push(&mut plans, sequence.get_plan(repeat)?)?;
        }
        Ok(plans)
    };
    cross_plans(sequences.iter().map(collect_plans).collect::<Result<_>>()?, may_skip)
}

/// Fails if the factors could have more than [`MAX_COMBINATIONS`] combinations with a test row.
/// Each is given as its first plan and its number of repeats. No split is computed.
pub fn check_combination_limit(factors: &[(Arc<Plan>, usize)]) -> Result<()> {
    // A second bound: each combination tests some row, which a k-fold tests once per repeat.
    let (mut n_combinations, mut n_tests) = (BigUint::one(), BigUint::from(factors[0].0.n_rows));
    for (index, (plan, n_repeats)) in factors.iter().enumerate() {
        let n_splits = plan.subsets.count()? * n_repeats;
        ensure!(!n_splits.is_zero(), "splitters[{index}] has 0 splits, expected 1 or more.");
        n_tests *= if plan.folds().is_some() { (*n_repeats).into() } else { n_splits.clone() };
        n_combinations *= n_splits;
    }
    let bound = n_combinations.min(n_tests);
    ensure!(
        bound <= MAX_COMBINATIONS.into(),
        "splitters have up to {} combinations of splits, but CrossedSplit allows \
         {MAX_COMBINATIONS} (2**24). Use splitters with fewer splits.",
        bound.to_u64().map_or("2**64 or more".into(), |bound| bound.to_string())
    );
    Ok(())
}

/// Returns the product of several splitters' splits, given the plans of each one's repeats, which
/// must have passed [`check_combination_limit`]. Treats `may_skip` as [`cross_sequences`] does.
pub fn cross_plans(plans: Vec<Vec<Arc<Plan>>>, may_skip: bool) -> Result<Plan> {
    let n_rows = plans[0][0].n_rows;
    let factors = plans.into_iter().map(CrossedFactor::new);
    let crossed = CrossedSplits::new(n_rows, factors.collect::<Result<_>>()?)?;
    validate_skipped_combinations(may_skip, crossed.has_skipped_combinations())?;
    ensure!(
        crossed.n_splits() > 0,
        "No row is tested by all {} items of splitters: the intersection of their test sets has \
         0 of the {n_rows} rows in every combination. Use larger test sets.",
        crossed.factors.len()
    );
    let warning = crossed
        .factors
        .iter()
        .flat_map(|factor| &factor.plans)
        .find_map(|plan| plan.warning.clone());
    Ok(Plan { warning, ..Plan::from_crossed(n_rows, crossed) })
}

/// Crosses the folds of two ids of one kind. There is at least one repeat.
pub fn cross_pairs(repeats: Vec<[Arc<Labels>; 2]>, may_skip: bool) -> Result<Plan> {
    let n_rows = repeats[0][0].n_rows();
    let pairs = PairFolds::new(repeats)?;
    validate_skipped_combinations(may_skip, pairs.has_skipped_combinations())?;
    Ok(Plan::from_pairs(n_rows, pairs))
}

fn validate_skipped_combinations(may_skip: bool, has_skipped_combinations: bool) -> Result<()> {
    ensure!(
        may_skip || !has_skipped_combinations,
        "A combination of the splits of splitters has 0 test rows, and a splitter has a \
         random_state that is None or a generator, so the number of splits is not deterministic. \
         Pass an int as random_state to each random splitter."
    );
    Ok(())
}
