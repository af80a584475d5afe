//! Balanced splits: each subset gets its proportion of every stratum and of the rows.
//!
//! Rows with one stratum each are assigned exactly. Other units are assigned greedily and then
//! improved by local search. Only basic float arithmetic and fixed work budgets are used, so a seed
//! gives the same result on every platform.

mod count_table;
mod exact;
mod hold_out;
mod rounding;
pub(crate) mod search;
mod strata;
mod unbiased;
mod units;

use std::sync::Arc;

pub(crate) use count_table::CountTable;
pub use hold_out::{BalancedHoldOut, ShuffledHoldOut, compute_group_size_limits};
use search::{BASE_WORK, BestOnly, LocalSearch};
pub use strata::{IndicatorMatrix, Strata, StratificationColumn};
pub(crate) use units::{AssignmentUnits, StratumWeight};

use crate::Result;
use crate::encoding::Labels;
use crate::plan::{Assignment, SeededSearch, compute_block_range};
use crate::random::Mt19937;
use crate::runtime::memory;

/// The cost weight of a deviation from a fold's target size.
const FOLD_SIZE_WEIGHT: StratumWeight = StratumWeight { linear: 0.25, square: 0.25 };

/// How the units of a balanced scheme are assigned.
enum AssignmentMethod {
    /// Single rows of one stratum each are assigned exactly.
    Exact(StratificationColumn),
    Search(Box<AssignmentUnits>),
}

impl AssignmentMethod {
    fn new(
        n_rows: usize,
        strata: &Strata,
        groups: Option<&Labels>,
        size_weight: StratumWeight,
    ) -> Result<Self> {
        if groups.is_none()
            && let Some(column) = strata.as_single_column(n_rows)?
        {
            return Ok(Self::Exact(column));
        }
        Ok(Self::Search(Box::new(AssignmentUnits::new(n_rows, strata, groups, size_weight)?)))
    }
}

/// Folds that each get their proportion of every stratum and of the rows.
pub struct BalancedKFold {
    n_rows: usize,
    n_folds: usize,
    groups: Option<Arc<Labels>>,
    pinned: Vec<u32>,
    method: AssignmentMethod,
}

impl BalancedKFold {
    /// Prepares the units. `pinned` is empty, or has each group's required fold or `u32::MAX`.
    pub fn new(
        n_rows: usize,
        strata: &Strata,
        groups: Option<Arc<Labels>>,
        n_folds: usize,
        pinned: Vec<u32>,
    ) -> Result<Self> {
        let method = AssignmentMethod::new(n_rows, strata, groups.as_deref(), FOLD_SIZE_WEIGHT)?;
        Ok(Self { n_rows, n_folds, groups, pinned, method })
    }
}

impl SeededSearch for BalancedKFold {
    fn shape(&self) -> (usize, usize) {
        (self.n_rows, self.n_folds)
    }

    fn search_assignment(&self, rng: &mut Mt19937) -> Result<Assignment> {
        let (n_folds, are_rows) = (self.n_folds, self.groups.is_none());
        let units = match &self.method {
            AssignmentMethod::Exact(column) => {
                return Ok(Assignment::new(None, exact::assign_folds(column, n_folds, rng)?, None));
            }
            AssignmentMethod::Search(units) => units,
        };
        let fold_ids =
            assign_folds_by_search(units, n_folds, are_rows, &self.pinned, BASE_WORK, rng)?;
        let warning =
            if are_rows { None } else { describe_uneven_fold(units, &fold_ids, n_folds)? };
        let folds = Labels::from_values(&fold_ids, n_folds, |fold| fold)?;
        Ok(Assignment { warning, ..Assignment::new(self.groups.clone(), folds, None) })
    }
}

/// Returns a warning if a fold deviates from its target size by more than 25% and one row.
fn describe_uneven_fold(
    units: &AssignmentUnits,
    fold_ids: &[u32],
    n_folds: usize,
) -> Result<Option<String>> {
    let mut sizes: Vec<f64> = memory::allocate_zeroed(n_folds)?;
    for (unit, &fold) in fold_ids.iter().enumerate() {
        sizes[fold as usize] += f64::from(units.n_rows(unit));
    }
    let n_rows = units.totals[units.size_stratum_index()];
    let expected = n_rows / n_folds as f64;
    let deviation = |fold: &usize| (sizes[*fold] - expected).abs();
    let worst = (0..n_folds).max_by(|a, b| deviation(a).total_cmp(&deviation(b)));
    Ok(worst.filter(|fold| deviation(fold) > (expected / 4.0).max(1.0)).map(|fold| {
        format!(
            "Fold {fold} has {:.1}% of the rows instead of {:.1}% for n_splits={n_folds}, because \
             the groups are few or large. An unweighted mean of the fold scores weights the rows \
             unequally, so weight each score by its test size, or lower n_splits.",
            100.0 * sizes[fold] / n_rows,
            100.0 / n_folds as f64
        )
    }))
}

/// Returns the fold of each unit. No fold is empty if there are at least `n_folds` units.
fn assign_folds_by_search(
    units: &AssignmentUnits,
    n_folds: usize,
    are_rows: bool,
    pinned: &[u32],
    base_work: usize,
    rng: &mut Mt19937,
) -> Result<Vec<u32>> {
    let sizes =
        (0..n_folds).map(|fold| compute_block_range(units.count(), n_folds, fold).len() as u32);
    let fractions = memory::allocate_filled(1.0 / n_folds as f64, n_folds)?;
    let objective = BalanceObjective::new(memory::collect(sizes)?, fractions, n_folds, are_rows)?;
    let mut search = LocalSearch::new(units, &objective, pinned, rng)?;
    search.improve_assignment(base_work, BestOnly, rng)?;
    Ok(search.subset_ids)
}

/// The target sizes and the constraints of a search.
#[derive(Clone)]
pub(crate) struct BalanceObjective {
    pub sizes: Vec<u32>,
    fractions: Vec<f64>,
    /// The reciprocal of each subset's fraction.
    scales: Vec<f64>,
    /// The number of leading subsets that must not be empty.
    pub n_required: usize,
    /// Whether each subset should contain every stratum.
    pub requires_all_strata: Vec<bool>,
    /// Whether `sizes` must be met exactly, as single rows can. Otherwise `fractions` is the
    /// target.
    exact_sizes: bool,
}

impl BalanceObjective {
    /// Returns an objective in which the first `n_required` subsets should contain every stratum.
    pub fn new(
        sizes: Vec<u32>,
        fractions: Vec<f64>,
        n_required: usize,
        exact_sizes: bool,
    ) -> Result<Self> {
        let scales = memory::collect(fractions.iter().map(|fraction| 1.0 / fraction))?;
        let requires_all_strata =
            memory::collect((0..sizes.len()).map(|subset| subset < n_required))?;
        Ok(Self { sizes, fractions, scales, n_required, requires_all_strata, exact_sizes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Sampler;
    use crate::testing::{collect_splits, make_labels, make_random_values};

    pub fn make_class_strata(classes: &[u32]) -> Strata {
        let labels = Arc::new(make_labels(classes));
        Strata {
            columns: vec![StratificationColumn { n_strata: labels.n_labels(), labels, bins: None }],
            indicators: None,
            weights: None,
        }
    }

    /// Returns the maximum minus the minimum count of selected rows over the test sets.
    fn measure_count_spread(tests: &[Vec<u32>], is_selected: impl Fn(usize) -> bool) -> usize {
        let count = |test: &Vec<u32>| test.iter().filter(|&&row| is_selected(row as usize)).count();
        tests.iter().map(count).max().unwrap() - tests.iter().map(count).min().unwrap()
    }

    fn draw_test_sets(strata: &Strata, groups: Option<&[u32]>) -> Vec<Vec<u32>> {
        let groups = groups.map(|groups| make_labels(groups).into());
        let plan = BalancedKFold::new(600, strata, groups, 5, Vec::new())
            .unwrap()
            .draw_plan(&mut Mt19937::new(0))
            .unwrap();
        collect_splits(&plan).into_iter().map(|[_, test]| test).collect()
    }

    #[test]
    fn bins_and_values_are_both_balanced_across_folds() {
        let values = make_random_values(600, 90);
        let mut strata = make_class_strata(&values);
        let column = &mut strata.columns[0];
        let bins: Vec<_> = (0..column.n_strata as u32).map(|value| value / 30).collect();
        column.bins = Some(make_labels(&bins).into());
        let (tests, labels) = (draw_test_sets(&strata, None), &strata.columns[0].labels);
        assert!((0..90).all(|value| measure_count_spread(&tests, |row| values[row] == value) <= 1));
        assert!(
            (0..3).all(|bin| measure_count_spread(&tests, |row| labels.get(row) / 30 == bin) <= 1)
        );
    }

    #[test]
    fn groups_are_not_split_and_class_counts_differ_by_at_most_one() {
        let (classes, groups) = (make_random_values(600, 3), &make_random_values(601, 100)[1..]);
        let tests = draw_test_sets(&make_class_strata(&classes), Some(groups));
        for group in 0..100 {
            let contains_group =
                |test: &&Vec<u32>| test.iter().any(|&row| groups[row as usize] == group);
            assert!(tests.iter().filter(contains_group).count() <= 1);
        }
        assert!((0..3).all(|class| measure_count_spread(&tests, |row| classes[row] == class) <= 1));
    }

    #[test]
    fn every_stratification_column_is_balanced() {
        let columns = [make_random_values(600, 2), make_random_values(601, 7)[1..].to_vec()];
        let strata_columns =
            columns.iter().flat_map(|column| make_class_strata(column).columns).collect();
        let tests = draw_test_sets(
            &Strata { columns: strata_columns, indicators: None, weights: None },
            None,
        );
        assert_eq!(measure_count_spread(&tests, |_| true), 0);
        for column in &columns {
            assert!(
                (0..7).all(|class| measure_count_spread(&tests, |row| column[row] == class) <= 1)
            );
        }
    }
}
