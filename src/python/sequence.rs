//! The splits of a `Folds`, with random access.
#![allow(clippy::needless_pass_by_value)]

use std::sync::Arc;

use num_bigint::{BigInt, BigUint};
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::arrays::{copy_to_array, with_slice};
use super::generator::{RandomSource, get_class_and_state};
use super::labels::PyLabels;
use super::rows::PyRows;
use super::splits::make_iterator;
use super::stored::StoredPlan;
use super::{emit_plan_warning, run_kernel};
use crate::output::{self, SplitRange};
use crate::plan::{Plan, PlanShape, PlanSource, SplitSequence};

/// The groups, the fold or subset of each, and how many subsets are held out.
type AssignmentFields = (Option<PyLabels>, PyLabels, Option<usize>);

/// A [`SplitSequence`], and the stored form of its sampler.
#[pyclass(name = "SplitSequence", module = "foldwise._core", frozen)]
pub struct PySplitSequence {
    pub sequence: Arc<SplitSequence>,
    /// The stored form of a scheme that is drawn again when it is loaded.
    #[pyo3(get, name = "stored_sampler")]
    pub stored: Option<Py<StoredPlan>>,
}

impl PySplitSequence {
    /// Returns an upper bound on the work to restore a repeat: one pass over the rows per repeat.
    fn estimate_work(&self) -> usize {
        self.sequence.n_rows().saturating_mul(self.n_repeats())
    }

    fn get_fixed_plan(&self) -> Option<&Plan> {
        if let PlanSource::Fixed(plan) = self.sequence.source() { Some(plan) } else { None }
    }

    /// Applies `query` to one split of its plan, and issues the plan's warning.
    fn query_split<T: Send>(
        &self,
        py: Python,
        index: &BigUint,
        query: fn(&Plan, &[u32]) -> crate::Result<T>,
    ) -> PyResult<T> {
        let (result, plan) = run_kernel(py, self.estimate_work(), || {
            let (plan, tested) = self.sequence.find_split(index)?;
            Ok((query(&plan, &tested)?, plan))
        })?;
        emit_plan_warning(py, plan.warning.as_deref())?;
        Ok(result)
    }

    /// Emits the warning of the plan that contains the first selected split.
    fn emit_first_plan_warning(&self, py: Python, selection: &SplitRange) -> PyResult<()> {
        let first = selection.start.to_biguint().filter(|_| selection.len > 0);
        first.map_or(Ok(()), |first| self.query_split(py, &first, |_, _| Ok(())))
    }
}

#[pymethods]
impl PySplitSequence {
    #[getter]
    fn n_rows(&self) -> usize {
        self.sequence.n_rows()
    }

    #[getter]
    fn n_splits(&self) -> BigUint {
        self.sequence.n_splits()
    }

    #[getter]
    fn n_repeats(&self) -> usize {
        self.sequence.source().n_repeats()
    }

    #[getter]
    fn splits_per_repeat(&self) -> BigUint {
        self.sequence.splits_per_repeat().clone()
    }

    fn get_subsets(&self, py: Python, index: BigUint) -> PyResult<(PyRows, PyRows)> {
        let split = self.query_split(py, &index, Plan::compute_split)?;
        Ok((split.train.into(), split.test.into()))
    }

    fn get_test_rows(&self, py: Python, index: BigUint) -> PyResult<PyRows> {
        self.query_split(py, &index, Plan::compute_test_rows).map(PyRows::from)
    }

    /// Iterates over up to `max_splits` splits, from `start` on.
    fn iterate_splits<'py>(
        &self,
        py: Python<'py>,
        start: BigUint,
        max_splits: usize,
        use_int32: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (iterator, rng) = run_kernel(py, self.estimate_work(), || {
            self.sequence.iterate_from(&start, max_splits)
        })?;
        make_iterator(py, iterator, rng.map(RandomSource::Private), use_int32)
    }

    /// Fills `out` with one set of each selected split, `row_len` indices each.
    fn write_stacked(
        &self,
        start: BigInt,
        step: BigInt,
        is_test: bool,
        row_len: usize,
        out: &Bound<PyAny>,
    ) -> PyResult<()> {
        let (py, sequence) = (out.py(), &self.sequence);
        with_slice!(out, try_readwrite, [i64, i32], out => {
            let selection = SplitRange { start, step, len: out.len() / row_len };
            let work = out.len().max(self.estimate_work());
            run_kernel(py, work, || {
                output::stack_indices(sequence, &selection, is_test, row_len, out)
            })?;
            self.emit_first_plan_warning(py, &selection)
        })
    }

    fn write_fold_ids(
        &self,
        start: BigInt,
        step: BigInt,
        n_splits: usize,
        out: &Bound<PyAny>,
    ) -> PyResult<()> {
        let (py, selection) = (out.py(), SplitRange { start, step, len: n_splits });
        with_slice!(out, try_readwrite, [i8, i16, i32, i64], ids => {
            run_kernel(py, self.estimate_work(), || {
                output::write_fold_ids(&self.sequence, &selection, ids)
            })
        })?;
        self.emit_first_plan_warning(py, &selection)
    }

    /// Returns the stored form of the plan, or `None` unless the source is one fixed plan.
    fn serialize_fixed_plan<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Option<Bound<'py, StoredPlan>>> {
        self.get_fixed_plan().map(|plan| StoredPlan::from_plan(py, plan)).transpose()
    }

    /// Returns, for crossed splitters, each split's index in each factor, in row-major order.
    fn get_crossed_indices<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(Plan { shape: PlanShape::Crossed(crossed), .. }) = self.get_fixed_plan() else {
            return Ok(None);
        };
        copy_to_array(py, &crossed.combinations).map(Some)
    }

    /// Returns the search result of `repeat`, or `None` if the scheme does not search.
    fn find_assignment(&self, py: Python, repeat: usize) -> PyResult<Option<AssignmentFields>> {
        let assignment =
            run_kernel(py, self.estimate_work(), || self.sequence.find_assignment(repeat))?;
        Ok(assignment.map(|assignment| {
            (
                assignment.groups.map(PyLabels),
                PyLabels(assignment.subset_ids),
                assignment.n_held_out,
            )
        }))
    }

    /// Returns the class and the state of the bit generator before the first repeat.
    fn get_initial_generator<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Option<(Bound<'py, PyType>, Bound<'py, PyAny>)>> {
        self.sequence.initial_generator().map(|rng| get_class_and_state(py, rng)).transpose()
    }
}
