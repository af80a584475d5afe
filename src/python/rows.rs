//! The rows of one train or test set.

use std::sync::atomic::{AtomicUsize, Ordering};

use numpy::{Element, PyArrayDescr, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::arrays::UninitArray;
use super::buffer_pool::BufferPools;
use super::run_kernel;
use super::splits::with_index_type;
use crate::gather::RowSet;
use crate::output;
use crate::plan::{Rows, check_row_limit};

/// A row set, and the buffer pools for arrays that are taken from it.
#[pyclass(name = "Rows", module = "foldwise._core", frozen)]
pub struct PyRows {
    pub inner: RowSet,
    buffers: Option<Py<BufferPools>>,
    n_arrays: AtomicUsize,
    shared_indices: PyOnceLock<Py<PyAny>>,
}

impl From<Rows> for PyRows {
    fn from(rows: Rows) -> Self {
        Self {
            inner: rows.into(),
            buffers: None,
            n_arrays: 0.into(),
            shared_indices: PyOnceLock::new(),
        }
    }
}

impl PyRows {
    /// Returns an uninitialized array of `dtype` and `shape`, or `None` if `dtype` contains
    /// objects.
    pub fn allocate_output<'py>(
        &self,
        dtype: Bound<'py, PyArrayDescr>,
        shape: &[usize],
    ) -> PyResult<Option<UninitArray<'py>>> {
        let Some(buffers) = &self.buffers else { return UninitArray::with_shape(dtype, shape) };
        buffers.get().acquire_array(self.n_arrays.fetch_add(1, Ordering::Relaxed), dtype, shape)
    }
}

#[pymethods]
impl PyRows {
    /// Raises `ValueError` unless each of `indices` is in `0..n_rows`.
    #[new]
    #[allow(clippy::needless_pass_by_value)]
    fn new(indices: PyReadonlyArray1<i64>, n_rows: usize) -> PyResult<Self> {
        check_row_limit(n_rows)?;
        let (py, indices) = (indices.py(), indices.as_slice()?);
        run_kernel(py, indices.len(), || Rows::compress_indices(indices, n_rows)).map(Self::from)
    }

    /// Returns the number of indices, including duplicates.
    pub fn __len__(&self) -> usize {
        self.inner.rows.count()
    }

    /// Returns the same rows, with output arrays allocated from `buffers`.
    fn with_buffer_pools(&self, buffers: Py<BufferPools>) -> Self {
        Self { buffers: Some(buffers), ..self.inner.rows.clone().into() }
    }

    /// Returns the row indices as a new array of int64, or of int32 if `use_int32` is true.
    #[pyo3(signature = (use_int32 = false))]
    pub fn to_indices<'py>(&self, py: Python<'py>, use_int32: bool) -> PyResult<Bound<'py, PyAny>> {
        with_index_type!(use_int32, I => {
            let array = self.allocate_output(I::get_dtype(py), &[self.__len__()])?;
            let mut array = array.expect("an integer dtype contains no objects");
            let out = array.as_mut_slice::<I>();
            run_kernel(py, out.len(), || output::write_indices([(&self.inner.rows, out)]))?;
            Ok(array.finish())
        })
    }

    /// Returns a cached int64 array of the row indices, which callers must not modify.
    fn get_shared_indices(&self, py: Python) -> PyResult<&Py<PyAny>> {
        self.shared_indices.get_or_try_init(py, || self.to_indices(py, false).map(Bound::unbind))
    }
}

/// Raises `ValueError` if `n_rows` exceeds `MAX_ROWS`.
#[pyfunction(name = "check_row_limit")]
pub fn py_check_row_limit(n_rows: usize) -> PyResult<()> {
    Ok(check_row_limit(n_rows)?)
}
