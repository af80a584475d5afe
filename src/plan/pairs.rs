//! Rows that are pairs of ids of one kind, where each id has a fold.

use std::sync::Arc;

use super::{RowRanges, Rows, Split};
use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::runtime::{interrupt, memory};

/// Split `(i, j)` tests the pairs whose ids are in folds `i` and `j`, in that order, and trains on
/// the pairs with neither id in either fold.
pub struct PairFolds {
    /// For each repeat, the fold of each row's first id and that of its second id.
    pub repeats: Vec<[Arc<Labels>; 2]>,
    /// The repeat, `i` and `j` of each split that tests a row.
    combinations: Vec<[u32; 3]>,
}

impl PairFolds {
    /// Enumerates the fold combinations that have a row. All columns must have the same numbers of
    /// rows and folds. Fails if a combination has an empty train set.
    pub fn new(repeats: Vec<[Arc<Labels>; 2]>) -> Result<Self> {
        let mut combinations = Vec::new();
        for ([first, second], repeat) in repeats.iter().zip(0..) {
            interrupt::check_pending()?;
            let cells = count_cells(first, second)?;
            let count_cell = |i, j| {
                let index = cells.binary_search_by_key(&[i, j], |cell| cell.0);
                index.map_or(0, |index| cells[index].1)
            };
            let (first_counts, second_counts) = (first.counts()?, second.counts()?);
            let count_incident = |fold: u32| {
                first_counts[fold as usize] as usize + second_counts[fold as usize] as usize
                    - count_cell(fold, fold)
            };
            for &([i, j], n_tested) in &cells {
                let n_excluded = if i == j {
                    count_incident(i)
                } else {
                    count_incident(i) + count_incident(j) - n_tested - count_cell(j, i)
                };
                ensure!(
                    n_excluded < first.n_rows(),
                    "The split of folds ({i}, {j}) has no training rows, because all \
                     {n_excluded} rows of groups have an id in one of these folds. Raise \
                     n_splits. If one id is in most rows, hold out only the other column."
                );
                memory::push(&mut combinations, [repeat, i, j])?;
            }
        }
        Ok(Self { repeats, combinations })
    }

    /// Returns the number of fold combinations with a non-empty test set, over all repeats.
    pub fn n_splits(&self) -> usize {
        self.combinations.len()
    }

    /// Returns whether any fold combination was omitted because its test set is empty.
    pub fn has_skipped_combinations(&self) -> bool {
        self.n_splits() < self.repeats.iter().map(|[folds, _]| folds.n_labels().pow(2)).sum()
    }

    /// Returns the split at `index`, which must be in range.
    pub(super) fn compute_split(&self, index: usize) -> Result<Split> {
        let [repeat, i, j] = self.combinations[index];
        let [first, second] = &self.repeats[repeat as usize];
        let n_rows = first.n_rows();
        let held_out =
            RowRanges::union([i.min(j), i.max(j)].into_iter().map(|fold| fold..fold + 1))?;
        let [first_train, second_train] = [first, second]
            .map(|folds| Rows::partition_by_label(Some(folds), held_out.clone(), n_rows));
        Ok(Split {
            train: first_train?.0.intersection(&second_train?.0, n_rows)?,
            test: Rows::from_label(first, i)?
                .intersection(&Rows::from_label(second, j)?, n_rows)?,
        })
    }
}

/// Returns each fold combination that occurs, in ascending order, with its row count.
fn count_cells(first: &Labels, second: &Labels) -> Result<Vec<([u32; 2], usize)>> {
    let cells = first.pair_with(second)?;
    let (counts, mut first_rows) = (cells.counts()?, cells.find_first_appearances()?);
    first_rows.sort_unstable();
    memory::collect(first_rows.into_iter().map(|(cell, row)| {
        let folds = [first, second].map(|folds| folds.get(row as usize) as u32);
        (folds, counts[cell as usize] as usize)
    }))
}
