//! The balanced searches that `Folds` of format 1 replay.
//!
//! No splitter draws this hold-out, because it favours some rows. Those pickles also replay the
//! search in `schemes::balance`: copy that here before changing what it finds.

mod apportionment;
mod local_search;

use std::sync::Arc;

use super::{
    count_labels_or, validate, validate_fold_count, validate_labels_used, validate_lengths,
    validate_sizes,
};
use crate::Result;
use crate::encoding::Labels;
use crate::plan::{Assignment, SeededSearch};
use crate::random::Mt19937;
use crate::schemes::balance::{
    AssignmentUnits, BalanceObjective, BalancedKFold, IndicatorMatrix, Strata,
    StratificationColumn, StratumWeight,
};

/// The data of a balanced scheme, as format 1 stores it.
pub struct BalancedInputs {
    pub n_rows: usize,
    /// The class of each row, or with `indicator_rows` the column of each 1 in a matrix.
    pub strata: Option<Arc<Labels>>,
    pub indicator_rows: Option<Arc<Labels>>,
    pub groups: Option<Arc<Labels>>,
}

impl BalancedInputs {
    fn restore_strata(&self) -> Result<Strata> {
        validate_lengths(self.n_rows, [("groups", self.groups.as_ref())])?;
        validate_labels_used("groups", self.groups.as_ref())?;
        Ok(match (self.strata.clone(), self.indicator_rows.clone()) {
            (None, _) => Strata::default(),
            (Some(labels), None) => {
                validate_lengths(self.n_rows, [("strata", Some(&labels))])?;
                let column =
                    StratificationColumn { n_strata: labels.n_labels(), labels, bins: None };
                Strata { columns: vec![column], ..Strata::default() }
            }
            (Some(columns), Some(rows)) => {
                validate!(
                    rows.n_labels() == self.n_rows && rows.n_rows() == columns.n_rows(),
                    "indicator_rows has {} entries and {} labels, expected {} entries and \
                     n_rows={} labels",
                    rows.n_rows(),
                    rows.n_labels(),
                    columns.n_rows(),
                    self.n_rows
                );
                Strata { indicators: Some(IndicatorMatrix { rows, columns }), ..Strata::default() }
            }
        })
    }

    fn count_units(&self) -> usize {
        count_labels_or(self.groups.as_ref(), self.n_rows)
    }
}

/// Restores a balanced k-fold. Fails unless `inputs` are consistent and have `n_folds` units.
pub fn restore_k_fold(inputs: BalancedInputs, n_folds: usize) -> Result<BalancedKFold> {
    let strata = inputs.restore_strata()?;
    validate_fold_count("n_folds", n_folds, inputs.count_units())?;
    BalancedKFold::new(inputs.n_rows, &strata, inputs.groups, n_folds, Vec::new())
}

/// The balanced hold-out of format 1.
pub struct HoldOut {
    n_rows: usize,
    groups: Option<Arc<Labels>>,
    /// The size of the train set, then those of the held-out sets. Other rows are unused.
    sizes: Vec<u32>,
    method: Format1Method,
}

enum Format1Method {
    Exact(Arc<Labels>),
    Search(Box<(AssignmentUnits, BalanceObjective)>),
}

/// Restores a balanced hold-out. Fails unless `inputs` are consistent and two or three `sizes` fit.
pub fn restore_hold_out(inputs: BalancedInputs, sizes: Vec<u32>) -> Result<HoldOut> {
    let (strata, n_rows) = (inputs.restore_strata()?, inputs.n_rows);
    validate_fold_count("len(sizes)", sizes.len(), inputs.count_units().min(3))?;
    validate_sizes("sizes", &sizes.iter().map(|&size| size as usize).collect::<Vec<_>>(), n_rows)?;
    let groups = inputs.groups;
    let method = if groups.is_none()
        && let Some(column) = strata.as_single_column(n_rows)?
    {
        Format1Method::Exact(column.labels)
    } else {
        let size_weight = StratumWeight { linear: 0.25, square: 10.0 };
        let units = AssignmentUnits::new(n_rows, &strata, groups.as_deref(), size_weight)?;
        let n_unused = n_rows as u32 - sizes.iter().sum::<u32>();
        let all: Vec<_> = sizes.iter().copied().chain((n_unused > 0).then_some(n_unused)).collect();
        let fractions = all.iter().map(|&size| f64::from(size) / n_rows as f64).collect();
        let objective = BalanceObjective::new(all, fractions, sizes.len(), groups.is_none())?;
        Format1Method::Search(Box::new((units, objective)))
    };
    Ok(HoldOut { n_rows, groups, sizes, method })
}

impl SeededSearch for HoldOut {
    fn shape(&self) -> (usize, usize) {
        (self.n_rows, self.sizes.len() - 1)
    }

    fn search_assignment(&self, rng: &mut Mt19937) -> Result<Assignment> {
        let subsets = match &self.method {
            Format1Method::Exact(classes) => {
                apportionment::assign_subsets(classes, &self.sizes, rng)?
            }
            Format1Method::Search(search) => {
                let (units, objective) = search.as_ref();
                let subset_ids = local_search::assign_subsets(units, objective.clone(), rng)?;
                Labels::from_values(&subset_ids, objective.sizes.len(), |id| id)?
            }
        };
        Ok(Assignment::new(self.groups.clone(), subsets, Some(self.sizes.len() - 1)))
    }
}
