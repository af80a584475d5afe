//! The schemes over time. Without times, each row index is a time.

use pyo3::prelude::*;

use super::Scheme;
use crate::python::labels::PyLabels;
use crate::python::time_sizes::{PyCutoffs, PyTimeSizes};
use crate::python::times::{PyRankedTimes, PyRowTimes, PyTimeColumn};
use crate::schemes::purged::{self, PurgeParameters};
use crate::schemes::{cutoff, in_order, last_out, rolling};
use crate::time::{SizeArgument, TimeSize, TimeSizes};

/// Returns `n_splits` rolling windows over the row indices.
#[pyfunction]
pub fn plan_row_windows(
    py: Python,
    n_rows: usize,
    n_splits: usize,
    test_size: Option<i128>,
    gap: i128,
    max_train_size: Option<i128>,
) -> PyResult<Scheme> {
    let counts = [("test_size", test_size), ("gap", Some(gap)), ("max_train_size", max_train_size)];
    let to_argument =
        |count| SizeArgument { size: TimeSize::Count(count), text: count.to_string() };
    let sizes = TimeSizes::new(counts.map(|(name, count)| (name, count.map(to_argument))))?;
    Scheme::from_plan(py, n_splits, || rolling::plan_row_windows(n_rows, &sizes, n_splits))
}

/// Returns `n_splits` rolling windows over `times`, or as many as fit if it is `None`.
#[pyfunction]
pub fn plan_time_windows(
    py: Python,
    times: PyTimeColumn,
    ends: Option<PyTimeColumn>,
    sizes: &PyTimeSizes,
    n_splits: Option<usize>,
) -> PyResult<Scheme> {
    times.with_ends(ends.as_ref(), |times, ends| {
        Scheme::from_plan(py, times.n_rows(), || {
            rolling::plan_time_windows(times, ends, &sizes.0, n_splits)
        })
    })
}

/// Returns one split per cut-off.
#[pyfunction]
pub fn plan_cutoffs(
    py: Python,
    times: PyTimeColumn,
    ends: Option<PyTimeColumn>,
    cutoffs: &PyCutoffs,
    sizes: &PyTimeSizes,
) -> PyResult<Scheme> {
    times.with_ends(ends.as_ref(), |times, ends| {
        Scheme::from_plan(py, times.n_rows(), || {
            cutoff::plan_cutoffs(times, ends, &cutoffs.0, &sizes.0)
        })
    })
}

/// Returns a hold-out of ascending times, by `row_counts` or else by the durations in `sizes`.
/// `unverified_groups` are the labels of values that are not known to be times.
#[pyfunction]
pub fn plan_times_in_order(
    py: Python,
    times: PyTimeColumn,
    ends: Option<PyTimeColumn>,
    sizes: &PyTimeSizes,
    row_counts: Option<Vec<u32>>,
    unverified_groups: Option<PyLabels>,
) -> PyResult<Scheme> {
    times.with_ends(ends.as_ref(), |times, ends| {
        Scheme::from_plan(py, times.n_rows(), || {
            unverified_groups
                .map_or(Ok(()), |groups| in_order::require_ascending_groups(&groups.0))?;
            in_order::split_times_in_order(times, ends, &sizes.0, row_counts.as_deref())
        })
    })
}

/// Returns the splits that test the last `n_splits` windows of each series.
#[pyfunction]
pub fn plan_leave_last_out(
    py: Python,
    series: PyLabels,
    times: &PyRowTimes,
    sizes: &PyTimeSizes,
    n_splits: usize,
    allow_future: bool,
) -> PyResult<Scheme> {
    times.with_times(py, |times| {
        Scheme::from_plan(py, series.0.n_rows(), || {
            last_out::plan_leave_last_out(&series.0, times, &sizes.0, n_splits, allow_future)
        })
    })
}

/// Returns a purged k-fold that tests each combination of `n_tested` of `n_blocks` blocks.
#[pyfunction]
pub fn plan_purged_splits(
    py: Python,
    n_rows: usize,
    starts: Option<&PyRankedTimes>,
    ends: Option<&PyRankedTimes>,
    sizes: &PyTimeSizes,
    n_blocks: usize,
    n_tested: usize,
) -> PyResult<Scheme> {
    let [starts, ends] = [starts, ends].map(|times| times.map(|times| &times.0));
    Scheme::from_plan(py, n_rows, || {
        purged::plan_purged_splits(
            n_rows,
            starts,
            ends,
            &PurgeParameters::new(n_blocks, n_tested, &sizes.0, starts, ends.is_some())?,
        )
    })
}
