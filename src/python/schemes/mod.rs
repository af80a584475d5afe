//! A typed constructor per scheme. Python has validated the arguments against the data.
#![allow(clippy::needless_pass_by_value, clippy::too_many_arguments)]

pub mod balanced;
pub mod basic;
pub mod similarity;
pub mod time;

use std::sync::Arc;

use pyo3::prelude::*;

use super::generator::RandomSource;
use super::rows::PyRows;
use super::sequence::PySplitSequence;
use super::splits::{draw_next_repeat_if_needed, make_iterator};
use super::stored::StoredPlan;
use super::{emit_plan_warning, run_kernel};
use crate::plan::{Plan, PlanSource, Sampler, SplitIterator, SplitSequence};

/// The plan source of a scheme, and the seed or generator that it draws from.
#[pyclass(module = "foldwise._core", frozen)]
pub struct Scheme {
    plans: PlanSource,
    random_source: Option<Py<PyAny>>,
    /// Its stored form, if it is drawn again when it is loaded.
    stored: Option<Py<StoredPlan>>,
}

impl Scheme {
    /// Returns the scheme of one fixed plan. `make_plan` costs about one pass over `n_rows` rows.
    fn from_plan(
        py: Python,
        n_rows: usize,
        make_plan: impl FnOnce() -> crate::Result<Plan> + Send,
    ) -> PyResult<Self> {
        Ok(Self::new(run_kernel(py, n_rows, make_plan)?.into(), None))
    }

    fn from_sampler(
        sampler: impl Sampler + 'static,
        n_repeats: usize,
        random_source: Py<PyAny>,
    ) -> Self {
        Self::new(PlanSource::from_sampler(sampler, n_repeats), Some(random_source))
    }

    /// Returns a scheme without a stored form. `random_source` is required if `plans` is sampled.
    pub fn new(plans: PlanSource, random_source: Option<Py<PyAny>>) -> Self {
        Self { plans, random_source, stored: None }
    }

    /// Attaches the stored form from which the scheme is drawn again when it is loaded.
    pub fn with_stored_plan(self, stored: Bound<StoredPlan>) -> Self {
        Self { stored: Some(stored.unbind()), ..self }
    }

    fn make_source(&self, py: Python, is_private: bool) -> PyResult<Option<RandomSource>> {
        let make = |source: &Py<PyAny>| RandomSource::new(source.bind(py), is_private);
        self.random_source.as_ref().map(make).transpose()
    }
}

#[pymethods]
impl Scheme {
    /// Iterates over the splits, drawing each repeat when it is reached.
    fn iterate_splits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        make_iterator(
            py,
            SplitIterator::new(self.plans.clone()),
            self.make_source(py, false)?,
            false,
        )
    }

    /// Draws the subsets of a hold-out, the train set first.
    fn draw_subsets(&self, py: Python) -> PyResult<Vec<PyRows>> {
        let mut iterator = SplitIterator::new(self.plans.clone());
        draw_next_repeat_if_needed(py, &mut iterator, self.make_source(py, false)?.as_mut())?;
        let Some(plan) = iterator.next_plan()? else { return Ok(Vec::new()) };
        emit_plan_warning(py, plan.warning.as_deref())?;
        Ok(plan.to_subsets()?.into_iter().map(PyRows::from).collect())
    }

    /// Returns the splits with random access. Unless `is_private`, the generator advances past
    /// them.
    #[pyo3(signature = (is_private = false))]
    fn to_sequence(&self, py: Python, is_private: bool) -> PyResult<PySplitSequence> {
        let plans = self.plans.clone();
        let work = plans.n_rows().saturating_mul(plans.n_repeats());
        let sequence = match self.make_source(py, is_private)? {
            Some(mut source) => source.with_generator(py, work, |rng, is_private| {
                SplitSequence::from_generator(plans, rng, is_private)
            }),
            None => run_kernel(py, work, || SplitSequence::from_fixed_source(plans)),
        }?;
        // Only a scheme that is drawn on demand needs to retain its inputs.
        let stored = sequence
            .initial_generator()
            .and(self.stored.as_ref())
            .map(|stored| stored.clone_ref(py));
        Ok(PySplitSequence { sequence: Arc::new(sequence), stored })
    }
}
