//! A set of rows in the representations that the gather kernels need.

use std::sync::OnceLock;

use crate::Result;
use crate::output::to_vec;
use crate::plan::Rows;
use crate::runtime::memory;

/// Longer runs are split, so that they can be distributed over threads.
const MAX_RUN_LEN: usize = 1 << 14;

/// The start and the exclusive end of a range of consecutive rows.
pub(super) type RowRun = [u32; 2];

/// The rows of a train, validation or test set. Its indices and runs are computed on first use, and
/// reused for every column.
pub struct RowSet {
    pub rows: Rows,
    indices: OnceLock<Vec<u32>>,
    runs: OnceLock<Vec<RowRun>>,
}

impl From<Rows> for RowSet {
    fn from(rows: Rows) -> Self {
        Self { rows, indices: OnceLock::new(), runs: OnceLock::new() }
    }
}

impl RowSet {
    /// Returns the row indices, in output order.
    pub fn indices(&self) -> Result<&[u32]> {
        if let Rows::Explicit { rows, span } = &self.rows {
            return Ok(&rows[span.clone()]);
        }
        if let Some(indices) = self.indices.get() {
            return Ok(indices);
        }
        let indices = to_vec(&self.rows)?;
        Ok(self.indices.get_or_init(|| indices))
    }

    /// Returns the rows as ascending runs, or `None` for explicit indices, which may be unordered.
    pub(super) fn runs(&self) -> Result<Option<&[RowRun]>> {
        if let Some(runs) = self.runs.get() {
            return Ok(Some(runs));
        }
        let mut runs = match &self.rows {
            Rows::Explicit { .. } => return Ok(None),
            Rows::Ranges(ranges) => memory::collect(ranges.iter().map(|run| [run.start, run.end]))?,
            Rows::Masked { mask, set } => {
                let mut boundaries = to_vec(&Rows::from_mask(mask.find_run_boundaries(*set)?))?;
                if boundaries.len() % 2 == 1 {
                    memory::push(&mut boundaries, mask.n_rows() as u32)?;
                }
                memory::collect(boundaries.as_chunks().0.iter().copied())?
            }
        };
        if runs.iter().any(|[start, end]| (end - start) as usize > MAX_RUN_LEN) {
            let mut split_runs =
                memory::with_capacity(runs.len() + self.rows.count() / MAX_RUN_LEN)?;
            for [start, end] in runs {
                let starts = (start..end).step_by(MAX_RUN_LEN);
                split_runs.extend(starts.map(|run_start| {
                    [run_start, end.min(run_start.saturating_add(MAX_RUN_LEN as u32))]
                }));
            }
            runs = split_runs;
        }
        Ok(Some(self.runs.get_or_init(|| runs)))
    }
}
