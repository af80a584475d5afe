//! Writes many splits as one matrix, with one split per matrix row.

use std::sync::Arc;

use super::{OutputIndex, SplitRange, write_indices};
use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::plan::{Plan, Rows, SplitSequence};
use crate::runtime::threads;

/// With more folds than this, sorting the rows once is faster than one pass per fold.
const MAX_PASSES: usize = 64;

/// Writes the test set of each selected split, or the train set if `is_test` is false, to one row
/// of the row-major matrix `out`. Returns an error unless every set has `width` rows.
pub fn stack_indices<I: OutputIndex>(
    sequence: &SplitSequence,
    selection: &SplitRange,
    is_test: bool,
    width: usize,
    out: &mut [I],
) -> Result<()> {
    selection.visit_repeats(sequence, |plan, repeat_selection, n_visited| {
        stack_repeat(
            plan,
            repeat_selection,
            is_test,
            width,
            &mut out[n_visited * width..][..repeat_selection.len * width],
        )
    })
}

fn stack_repeat<I: OutputIndex>(
    plan: &Plan,
    selection: &SplitRange,
    is_test: bool,
    width: usize,
    out: &mut [I],
) -> Result<()> {
    let splits_per_chunk = threads::compute_chunk_len(out.len()).div_ceil(width);
    let total = out.len();
    let chunks = out.chunks_mut(splits_per_chunk * width).zip((0..).step_by(splits_per_chunk));
    let units_are_indices = is_test && plan.has_row_units() && plan.subsets.size() == Some(width);
    let folds_to_sort = plan.folds().filter(|_| is_test && selection.len > MAX_PASSES);
    let by_fold = folds_to_sort.map(|folds| RowsByFold::new(folds)).transpose()?;
    threads::for_each(total, chunks, |(out, first)| {
        let mut out_rows = out.chunks_exact_mut(width);
        selection.visit_splits(plan.subsets, first, out_rows.len(), |tested| {
            let out_row = out_rows.next().expect("out has one row per split");
            if units_are_indices {
                out_row
                    .iter_mut()
                    .zip(tested)
                    .for_each(|(index, &row)| *index = I::new(row as usize));
                return Ok(width);
            }
            if let Some(by_fold) = &by_fold {
                return write_matrix_row(&by_fold.get(tested[0] as usize), out_row).map(|()| width);
            }
            let rows = if is_test {
                plan.compute_test_rows(tested)?
            } else {
                plan.compute_split(tested)?.train
            };
            write_matrix_row(&rows, out_row)?;
            Ok(plan.n_rows)
        })
    })
}

fn write_matrix_row<I: OutputIndex>(rows: &Rows, out_row: &mut [I]) -> Result<()> {
    let (width, count) = (out_row.len(), rows.count());
    ensure!(
        count == width,
        "The splits cannot be stacked, because their index arrays have different lengths: {width} \
         and {count}. Iterate over the splits instead."
    );
    write_indices([(rows, out_row)])
}

struct RowsByFold {
    rows: Arc<Vec<u32>>,
    starts: Vec<u32>,
}

impl RowsByFold {
    fn new(folds: &Labels) -> Result<Self> {
        Ok(Self {
            rows: folds.sort_by_label(|row| row as u32)?.into(),
            starts: folds.compute_offsets()?,
        })
    }

    fn get(&self, fold: usize) -> Rows {
        let span = self.starts[fold] as usize..self.starts[fold + 1] as usize;
        Rows::Explicit { rows: self.rows.clone(), span }
    }
}
