//! Folds of groups, with the neighbours of each fold's test rows dropped from its training set.

use std::sync::Arc;

use super::balance::BalancedKFold;
use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::plan::{Plan, RowMask, Rows, Sampler, SeededSearch, Split};
use crate::random::BitGenerator;
use crate::runtime::{interrupt, memory};
use crate::spatial::NeighbourIndex;

/// Balanced folds of spatial blocks, each with a buffer around its test rows.
pub struct BufferedKFold {
    pub folds: BalancedKFold,
    pub index: NeighbourIndex,
    /// The distance of `index`, for error messages.
    pub buffer: f64,
}

impl Sampler for BufferedKFold {
    fn n_rows(&self) -> usize {
        self.folds.n_rows()
    }

    fn splits_per_repeat(&self) -> usize {
        self.folds.splits_per_repeat()
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        let assignment = self.folds.search_next_repeat(rng)?;
        let block_fold_ids: &Labels = &assignment.subset_ids;
        drop_neighbours(
            assignment.to_plan()?,
            |fold| self.index.find_neighbours(block_fold_ids, fold),
            || {
                format!(
                    "every other row is within buffer={:?} of a test row. Lower buffer, or raise \
                 block_size or n_splits",
                    self.buffer
                )
            },
        )
    }
}

/// Removes `find_neighbours(fold)` from the training set of each fold of a k-fold plan.
///
/// A training set that becomes empty is an error, which ends with `describe_cause()`.
pub fn drop_neighbours(
    plan: Plan,
    find_neighbours: impl Fn(usize) -> Result<Vec<u32>>,
    describe_cause: impl Fn() -> String,
) -> Result<Plan> {
    let mut splits = Vec::new();
    for fold in 0..plan.subsets.n_units() {
        interrupt::check_pending()?;
        let Split { train, test } = plan.compute_split(&[fold as u32])?;
        let mask = Arc::new(RowMask::from_rows(plan.n_rows, &find_neighbours(fold)?)?);
        let train = train.intersection(&Rows::Masked { mask, set: false }, plan.n_rows)?;
        ensure!(
            train.count() > 0,
            "Split {fold} has no training rows, because {}.",
            describe_cause()
        );
        memory::push(&mut splits, Split { train, test })?;
    }
    Ok(Plan { warning: plan.warning, ..Plan::from_explicit(plan.n_rows, splits) })
}
