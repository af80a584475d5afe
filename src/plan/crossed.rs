//! The Cartesian product of several splitters' splits. A row is in a train or test set only if it
//! is in that set in every factor.

use std::sync::Arc;

use num_traits::ToPrimitive;

use super::{Plan, Rows, Split};
use crate::Result;
use crate::error::ensure;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// The splits of one of the crossed splitters.
pub struct CrossedFactor {
    pub plans: Vec<Arc<Plan>>,
    splits_per_plan: usize,
}

impl CrossedFactor {
    /// Takes one plan per repeat. There must be at least one, all must have the same number of
    /// splits, and together they must have fewer than 2^32.
    pub fn new(plans: Vec<Arc<Plan>>) -> Result<Self> {
        let splits_per_plan = plans[0].subsets.count()?.to_usize().expect("the count fits 32 bits");
        Ok(Self { plans, splits_per_plan })
    }

    fn n_splits(&self) -> usize {
        self.plans.len() * self.splits_per_plan
    }

    fn compute_split(&self, split_index: u32) -> Result<Split> {
        let plan = &self.plans[split_index as usize / self.splits_per_plan];
        let position = (split_index as usize % self.splits_per_plan).into();
        plan.compute_split(
            &plan.subsets.unrank_subset(&position, &mut InterruptChecker::default())?,
        )
    }

    /// Returns a superset of the splits that test any of `rows`, in ascending order.
    fn find_candidate_splits(&self, rows: Option<&Rows>) -> Result<Vec<u32>> {
        let folds = self.plans.first().and_then(|plan| plan.folds());
        let (Some(rows), Some(folds), 1, 17..) = (rows, folds, self.plans.len(), self.n_splits())
        else {
            return memory::collect(0..self.n_splits() as u32);
        };
        let mut fold_ids = memory::with_capacity(rows.count())?;
        for (&word, first_row) in
            rows.to_mask(folds.n_rows())?.words().iter().zip((0..).step_by(64))
        {
            let mut bits = word;
            while bits != 0 {
                fold_ids.push(folds.get(first_row + bits.trailing_zeros() as usize) as u32);
                bits &= bits - 1;
            }
        }
        crate::runtime::sort::sort(&mut fold_ids)?;
        fold_ids.dedup();
        fold_ids.retain(|&fold| (fold as usize) < self.n_splits());
        Ok(fold_ids)
    }
}

/// The combinations of one split per factor that have a non-empty test set.
pub struct CrossedSplits {
    pub factors: Vec<CrossedFactor>,
    /// For each combination, the index of its split in each factor.
    pub combinations: Vec<u32>,
    n_rows: usize,
}

impl CrossedSplits {
    /// Enumerates the combinations of `factors`, which is not empty and whose plans have `n_rows`
    /// rows. Fails if a combination has an empty train set.
    pub fn new(n_rows: usize, factors: Vec<CrossedFactor>) -> Result<Self> {
        let mut crossed = Self { factors, combinations: Vec::new(), n_rows };
        crossed.enumerate_combinations(&mut Vec::new(), None, &mut InterruptChecker::default())?;
        Ok(crossed)
    }

    /// Appends the combinations that start with `prefix`, whose splits intersect in `intersection`.
    fn enumerate_combinations(
        &mut self,
        prefix: &mut Vec<u32>,
        intersection: Option<&Split>,
        checker: &mut InterruptChecker,
    ) -> Result<()> {
        let depth = prefix.len();
        if depth == self.factors.len() {
            ensure!(
                intersection.is_some_and(|split| split.train.count() > 0),
                "The combination of split indices {prefix:?} of splitters has no training rows: \
                 each row is held out by at least one splitter. Raise n_splits, or if the \
                 columns of groups are correlated, use one splitter on link_groups of them."
            );
            memory::reserve(&mut self.combinations, depth)?;
            self.combinations.extend(prefix.iter());
            return Ok(());
        }
        for split_index in
            self.factors[depth].find_candidate_splits(intersection.map(|split| &split.test))?
        {
            let split = self
                .intersect_splits(intersection, self.factors[depth].compute_split(split_index)?)?;
            checker.advance(64 + self.n_rows / 8)?;
            if split.test.count() > 0 {
                prefix.push(split_index);
                self.enumerate_combinations(prefix, Some(&split), checker)?;
                prefix.pop();
            }
        }
        Ok(())
    }

    fn intersect_splits(&self, intersection: Option<&Split>, split: Split) -> Result<Split> {
        let Some(intersection) = intersection else {
            let [train, test] = [split.train, split.test]
                .map(|rows| rows.to_mask(self.n_rows).map(Rows::from_mask));
            return Ok(Split { train: train?, test: test? });
        };
        Ok(Split {
            train: intersection.train.intersection(&split.train, self.n_rows)?,
            test: intersection.test.intersection(&split.test, self.n_rows)?,
        })
    }

    /// Returns the number of combinations with a non-empty test set.
    pub fn n_splits(&self) -> usize {
        self.combinations.len() / self.factors.len()
    }

    /// Returns whether any combination was omitted because its test set is empty.
    pub fn has_skipped_combinations(&self) -> bool {
        let all =
            self.factors.iter().try_fold(1usize, |all, factor| all.checked_mul(factor.n_splits()));
        all != Some(self.n_splits())
    }

    /// Returns the split of the combination at `index`, which must be in range.
    pub(super) fn compute_split(&self, index: usize) -> Result<Split> {
        let mut intersection = None;
        for (factor, &split_index) in
            self.factors.iter().zip(&self.combinations[index * self.factors.len()..])
        {
            intersection = Some(
                self.intersect_splits(intersection.as_ref(), factor.compute_split(split_index)?)?,
            );
        }
        Ok(intersection.expect("there is at least one factor"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Subsets;
    use crate::testing::{collect_splits, make_labels, make_random_values};

    #[test]
    fn crossed_splits_equal_intersections_with_nonempty_test_set() {
        let folds = Arc::new(Plan::from_folds(make_labels(&make_random_values(200, 40))));
        let blocks = Arc::new(Plan::from_blocks(200, Subsets::with_size(9, 2)));
        let mut expected = Vec::new();
        for outer in collect_splits(&blocks) {
            for inner in collect_splits(&folds) {
                let intersection = |subset: usize| {
                    outer[subset]
                        .iter()
                        .copied()
                        .filter(|row| inner[subset].contains(row))
                        .collect()
                };
                expected.extend(
                    Some([intersection(0), intersection(1)])
                        .filter(|split: &[Vec<u32>; 2]| !split[1].is_empty()),
                );
            }
        }
        let factors = [blocks, folds].map(|plan| CrossedFactor::new(vec![plan]).unwrap());
        let crossed = CrossedSplits::new(200, factors.into()).unwrap();
        assert!(crossed.has_skipped_combinations());
        assert_eq!(collect_splits(&Plan::from_crossed(200, crossed)), expected);
    }
}
