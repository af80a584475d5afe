//! The similar-pair search and the similarity graph.
#![allow(clippy::needless_pass_by_value)]

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::UninitArray;
use super::fork_guard::ForkGuard;
use super::labels::PyLabels;
use super::run_kernel;
use crate::similarity::{
    self, IndexSlice, MatrixValues, MatrixView, SearchOptions, SimilarOverlap, SimilarPair,
    SimilarityGraph, SimilarityMetric,
};
use crate::{Error, Result};

/// The minimum interval between progress reports, each of which waits for the GIL.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(FromPyObject)]
enum ValueArray<'py> {
    U8(PyReadonlyArray1<'py, u8>),
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
}

#[derive(FromPyObject)]
enum IndexArray<'py> {
    I32(PyReadonlyArray1<'py, i32>),
    I64(PyReadonlyArray1<'py, i64>),
}

impl IndexArray<'_> {
    fn as_indices(&self) -> PyResult<IndexSlice<'_>> {
        Ok(match self {
            Self::I32(array) => IndexSlice::I32(array.as_slice()?),
            Self::I64(array) => IndexSlice::I64(array.as_slice()?),
        })
    }
}

/// The name, the shape, the flat values, and for CSR the row offsets and the column indices.
#[derive(FromPyObject)]
pub struct MatrixArrays<'py>(
    String,
    (usize, usize),
    ValueArray<'py>,
    Option<(IndexArray<'py>, IndexArray<'py>)>,
);

impl MatrixArrays<'_> {
    fn as_matrix(&self) -> PyResult<MatrixView<'_>> {
        let Self(name, shape, values, csr) = self;
        let shape = [shape.0, shape.1];
        let values = match values {
            ValueArray::U8(array) => MatrixValues::U8(array.as_slice()?),
            ValueArray::F32(array) => MatrixValues::F32(array.as_slice()?),
            ValueArray::F64(array) => MatrixValues::F64(array.as_slice()?),
        };
        Ok(match csr {
            Some((indptr, indices)) => MatrixView::from_csr(
                name,
                shape,
                indptr.as_indices()?,
                indices.as_indices()?,
                values,
            ),
            None => MatrixView::from_dense(name, shape, values),
        }?)
    }
}

/// The metric, the threshold, `max_pairs`, and a function that receives the completed fraction.
#[derive(FromPyObject)]
pub struct SearchArguments(String, f64, usize, Py<PyAny>);

impl SearchArguments {
    /// Runs `search` without the GIL.
    fn run_search<T: Send>(
        &self,
        py: Python,
        search: impl FnOnce(&SearchOptions) -> Result<T> + Send,
    ) -> PyResult<T> {
        let Self(metric, threshold, max_pairs, callback) = self;
        let metric = match metric.as_str() {
            "cosine" => SimilarityMetric::Cosine,
            "tanimoto" => SimilarityMetric::Tanimoto,
            _ => {
                return Err(PyValueError::new_err(format!(
                    "metric must be 'cosine' or 'tanimoto', but is {metric:?}."
                )));
            }
        };
        let last_report = Mutex::new(Instant::now());
        let report_progress = |fraction: f64| {
            let mut last_report = last_report.lock().expect("only the calling thread locks it");
            if fraction < 1.0 && last_report.elapsed() < PROGRESS_INTERVAL {
                return Ok(());
            }
            *last_report = Instant::now();
            let result = Python::try_attach(|py| {
                let _guard = ForkGuard::enter(py)?;
                callback.call1(py, (fraction,)).map(drop)
            });
            result.unwrap_or(Ok(())).map_err(|error| Error::Interrupted(Box::new(error)))
        };
        let (threshold, max_pairs) = (*threshold, *max_pairs);
        let options =
            SearchOptions { metric, threshold, max_pairs, progress: Some(&report_progress) };
        Ok(py.detach(|| search(&options))?)
    }
}

/// Returns the left rows, the right rows and the similarities.
#[pyfunction]
pub fn find_similar_pairs<'py>(
    py: Python<'py>,
    x: MatrixArrays,
    y: Option<MatrixArrays>,
    arguments: SearchArguments,
) -> PyResult<[Bound<'py, PyAny>; 3]> {
    let (x, y) = (x.as_matrix()?, y.as_ref().map(MatrixArrays::as_matrix).transpose()?);
    let pairs = arguments
        .run_search(py, |options| similarity::find_similar_pairs(&x, y.as_ref(), options))?;
    Ok([
        collect_column(py, &pairs, |pair| i64::from(pair.left))?,
        collect_column(py, &pairs, |pair| i64::from(pair.right))?,
        collect_column(py, &pairs, |pair| pair.similarity)?,
    ])
}

fn collect_column<'py, T: numpy::Element + bytemuck::Pod>(
    py: Python<'py>,
    pairs: &[SimilarPair],
    get_field: impl Fn(&SimilarPair) -> T,
) -> PyResult<Bound<'py, PyAny>> {
    let mut array = UninitArray::new_vector::<T>(py, pairs.len())?;
    for (item, pair) in array.as_mut_slice().iter_mut().zip(pairs) {
        *item = get_field(pair);
    }
    Ok(array.finish())
}

#[pyfunction]
pub fn fingerprint_matrix(py: Python, matrix: MatrixArrays) -> PyResult<u64> {
    let matrix = matrix.as_matrix()?;
    run_kernel(py, usize::MAX, || similarity::fingerprint_matrix(&matrix))
}

#[pyclass(name = "SimilarityGraph", module = "foldwise._core", frozen)]
pub struct PySimilarityGraph(pub Arc<SimilarityGraph>);

#[pymethods]
impl PySimilarityGraph {
    #[staticmethod]
    fn from_vectors(
        py: Python,
        matrix: MatrixArrays,
        arguments: SearchArguments,
    ) -> PyResult<Self> {
        let matrix = matrix.as_matrix()?;
        let graph =
            arguments.run_search(py, |options| SimilarityGraph::from_vectors(&matrix, options))?;
        Ok(Self(graph.into()))
    }

    #[staticmethod]
    fn from_pairs(
        py: Python,
        row_count: usize,
        left: IndexArray,
        right: IndexArray,
    ) -> PyResult<Self> {
        let (left, right) = (left.as_indices()?, right.as_indices()?);
        let graph =
            run_kernel(py, usize::MAX, || SimilarityGraph::from_pairs(row_count, left, right))?;
        Ok(Self(graph.into()))
    }

    fn find_components(&self, py: Python) -> PyResult<PyLabels> {
        run_kernel(py, usize::MAX, || self.0.find_components()).map(PyLabels::from)
    }

    fn count_overlap(
        &self,
        py: Python,
        fitted_rows: PyReadonlyArray1<i64>,
        scored_rows: PyReadonlyArray1<i64>,
    ) -> PyResult<SimilarOverlap> {
        let (fitted_rows, scored_rows) = (fitted_rows.as_slice()?, scored_rows.as_slice()?);
        run_kernel(py, self.0.node_of_row().n_rows(), || {
            self.0.count_overlap(fitted_rows, scored_rows)
        })
    }
}
