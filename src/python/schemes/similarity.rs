//! The scheme that separates similar rows.

use pyo3::prelude::*;

use super::Scheme;
use crate::python::similarity::PySimilarityGraph;
use crate::python::target::PyStrata;
use crate::schemes::similarity::SimilarityKFold;

/// `threshold` is the one that `graph` was built with.
#[pyfunction]
pub fn plan_similarity_k_fold(
    graph: &PySimilarityGraph,
    strata: Option<&PyStrata>,
    n_folds: usize,
    threshold: f64,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let strata = strata.map(|strata| strata.0.clone());
    let sampler = SimilarityKFold::new(graph.0.clone(), strata, n_folds, threshold)?;
    Ok(Scheme::from_sampler(sampler, 1, random_source))
}
