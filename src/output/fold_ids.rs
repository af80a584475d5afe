//! Writes many splits as one column, which gives the split that tests each row.

use super::{SplitRange, to_vec};
use crate::encoding::{Code, with_codes};
use crate::error::ensure;
use crate::plan::{Plan, RowMask, Rows, Split, SplitSequence};
use crate::runtime::{memory, threads};
use crate::{Error, Result};

/// A signed integer type that can represent the index of every selected split.
pub trait FoldId: Copy + Ord + Send + Sync + From<i8> + TryFrom<usize> {}
impl<T: Copy + Ord + Send + Sync + From<i8> + TryFrom<usize>> FoldId for T {}

/// Writes the index of each selected split to `ids` at its test rows. `ids` must be filled with -1.
///
/// Returns an error if a row is tested twice, or if a train set is not the complement of its test
/// set.
pub fn write_fold_ids<T: FoldId>(
    sequence: &SplitSequence,
    selection: &SplitRange,
    ids: &mut [T],
) -> Result<()> {
    selection.visit_repeats(sequence, |plan, repeat_selection, n_visited| {
        write_repeat_ids(plan, repeat_selection, n_visited, ids)
    })
}

fn write_repeat_ids<T: FoldId>(
    plan: &Plan,
    selection: &SplitRange,
    first_id: usize,
    ids: &mut [T],
) -> Result<()> {
    let unset = T::from(-1);
    let mut split_ids = (first_id..).map_while(|id| T::try_from(id).ok());
    let mut next_id = || split_ids.next().expect("the id type can represent every split index");
    if let Some(labels) = plan.folds() {
        // One pass writes all the folds.
        let mut fold_ids = memory::allocate_filled(unset, labels.n_labels())?;
        selection.visit_splits(plan.subsets, 0, selection.len, |tested| {
            fold_ids[tested[0] as usize] = next_id();
            Ok(16)
        })?;
        return with_codes!(labels, codes => threads::fill_chunks(ids, |start, ids| {
            for ((id, code), row) in ids.iter_mut().zip(&codes[start..]).zip(start..) {
                let new = fold_ids[code.index()];
                if new.min(*id) != unset {
                    return Err(make_overlap_error(row));
                }
                *id = new.max(*id);
            }
            Ok(())
        }));
    }
    selection.visit_splits(plan.subsets, 0, selection.len, |tested| {
        let split = plan.compute_split(tested)?;
        ensure!(
            is_train_complement_of_test(&split, plan.n_rows)?,
            "A fold column cannot hold these splits, because a train set ({} rows) is not the \
             complement of its test set ({} rows) in n_samples={}. Splits rebuilt from the \
             column would train on excluded rows, such as future rows. Pickle the Folds instead.",
            split.train.count(),
            split.test.count(),
            plan.n_rows
        );
        let id = next_id();
        for row in to_vec(&split.test)? {
            if std::mem::replace(&mut ids[row as usize], id) != unset {
                return Err(make_overlap_error(row as usize));
            }
        }
        Ok(16 + split.test.count() + plan.n_rows / 64)
    })
}

fn is_train_complement_of_test(split: &Split, n_rows: usize) -> Result<bool> {
    if split.train.count() + split.test.count() != n_rows {
        return Ok(false);
    }
    // Only explicit indices can repeat a row or overlap the test set.
    if !matches!(split.train, Rows::Explicit { .. }) {
        return Ok(true);
    }
    let mut rows = memory::with_capacity(n_rows)?;
    for row_set in [&split.train, &split.test] {
        rows.extend(to_vec(row_set)?);
    }
    Ok(RowMask::from_rows(n_rows, &rows)?.count() == n_rows)
}

fn make_overlap_error(row: usize) -> Error {
    Error::Invalid(format!(
        "A fold column cannot hold these splits, because row {row} is tested twice. Select \
         a single repeat with a slice, or pickle the Folds instead."
    ))
}
