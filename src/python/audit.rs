//! Counting for `audit` and `plot_splits`.
#![allow(clippy::needless_pass_by_value)]

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::arrays::copy_to_array;
use super::labels::PyLabels;
use super::run_kernel;
use super::times::PyRankedTimes;
use crate::audit::{self, ViolationCount};
use crate::schemes::spans;

type IndexCounts<'py> = (ViolationCount, Vec<Bound<'py, PyAny>>);

/// Returns the out-of-range indices and the label counts of each index array in `index_sets`, the
/// overlap of each pair of them, and the number of unused rows.
#[pyfunction]
pub fn count_overlaps<'py>(
    py: Python<'py>,
    n_rows: usize,
    index_sets: Vec<PyReadonlyArray1<i64>>,
    columns: Vec<PyRef<PyLabels>>,
) -> PyResult<(Vec<IndexCounts<'py>>, Vec<ViolationCount>, usize)> {
    let index_sets =
        index_sets.iter().map(PyReadonlyArray1::as_slice).collect::<Result<Vec<_>, _>>()?;
    let columns: Vec<_> = columns.iter().map(|column| column.0.as_ref()).collect();
    let split_counts =
        run_kernel(py, n_rows, || audit::count_overlaps(n_rows, &index_sets, &columns))?;
    let index_sets = split_counts.index_sets.into_iter().map(|index_set| {
        let counts = index_set.counts.iter().map(|counts| copy_to_array(py, counts));
        Ok((index_set.out_of_range, counts.collect::<PyResult<_>>()?))
    });
    Ok((index_sets.collect::<PyResult<_>>()?, split_counts.overlaps, split_counts.n_unused))
}

/// Returns, for each distinct end, the number of distinct starts at or before it.
#[pyfunction]
pub fn count_starts_at_or_before_ends<'py>(
    py: Python<'py>,
    name: &str,
    starts: &PyRankedTimes,
    ends: &PyRankedTimes,
) -> PyResult<Bound<'py, PyAny>> {
    let n_rows = starts.0.labels.n_rows();
    copy_to_array(
        py,
        &run_kernel(py, n_rows, || {
            spans::count_starts_at_or_before_ends(name, &starts.0, &ends.0)
        })?,
    )
}
