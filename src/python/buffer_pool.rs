//! Reuses the arrays that the caller's loop has released. Page faults cost more than filling a
//! large array, and NumPy's allocation overhead costs more than filling a small one.

use std::sync::Mutex;

use bytemuck::Pod;
use numpy::{Element, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use super::arrays::{BaseItem, UninitArray};

/// From this size on, a buffer has spare capacity and the caller receives a view of it.
const LARGE_BYTES: usize = 1 << 20;

/// The two most recent buffers of one output. A `for` loop still references the newer one while the
/// next is filled.
#[derive(Default)]
pub struct BufferPool {
    recent: [RetainedBuffer; 2],
    /// The index in `recent` of the newer buffer.
    newer: usize,
}

#[derive(Default)]
struct RetainedBuffer {
    array: Option<Py<PyUntypedArray>>,
    /// The size of its largest use, which is the physical memory that it occupies.
    n_written_bytes: usize,
}

impl BufferPool {
    /// Returns a vector of `len` items, in reused memory if possible. Later vectors are expected to
    /// have up to `max_len` items.
    #[inline(always)]
    pub fn acquire_vector<'py, T: Element + Pod>(
        &mut self,
        py: Python<'py>,
        len: usize,
        max_len: usize,
    ) -> PyResult<UninitArray<'py>> {
        let n_bytes = len * size_of::<T>();
        if n_bytes >= LARGE_BYTES {
            return self.acquire_view(T::get_dtype(py), &[len], max_len * size_of::<T>());
        }
        let is_usable = |buffer: &UninitArray, _| buffer.n_bytes() == n_bytes;
        self.acquire_buffer::<T>(py, n_bytes, is_usable, || UninitArray::new_vector::<T>(py, len))
    }

    fn acquire_view<'py>(
        &mut self,
        dtype: Bound<'py, PyArrayDescr>,
        shape: &[usize],
        max_bytes: usize,
    ) -> PyResult<UninitArray<'py>> {
        let (py, n_bytes) = (dtype.py(), shape.iter().product::<usize>() * dtype.itemsize());
        // Lengths vary between splits, but a buffer that held a much longer array wastes memory.
        let is_usable = |buffer: &UninitArray, n_written_bytes| {
            buffer.n_bytes() >= n_bytes && n_written_bytes <= n_bytes + n_bytes / 8
        };
        // Capacity that is never written costs only address space.
        let capacity = max_bytes.clamp(n_bytes + n_bytes / 32, 4 * n_bytes);
        let allocate = || UninitArray::new_base(py, capacity);
        let base = self.acquire_buffer::<BaseItem>(py, n_bytes, is_usable, allocate)?;
        base.into_view(dtype, shape)
    }

    /// Returns a released buffer that `is_usable` accepts, or else a new one, and retains it. Other
    /// released buffers are freed first.
    #[inline(always)]
    fn acquire_buffer<'py, T: Element + Pod>(
        &mut self,
        py: Python<'py>,
        n_bytes: usize,
        is_usable: impl Fn(&UninitArray, usize) -> bool,
        allocate: impl FnOnce() -> PyResult<UninitArray<'py>>,
    ) -> PyResult<UninitArray<'py>> {
        let dtype = T::get_dtype(py);
        let mut reclaim = |index: usize| {
            let RetainedBuffer { array, n_written_bytes } = &mut self.recent[index % 2];
            let buffer = UninitArray::reclaim_buffer::<T>(&dtype, array)?;
            is_usable(&buffer, *n_written_bytes).then_some((buffer, *n_written_bytes))
        };
        let reclaimed = reclaim(self.newer).or_else(|| reclaim(self.newer + 1));
        self.newer = (self.newer + 1) % 2;
        let retained = &mut self.recent[self.newer];
        retained.array = None;
        let (buffer, n_written_bytes) = match reclaimed {
            Some(reclaimed) => reclaimed,
            None => (allocate()?, 0),
        };
        retained.array = Some(buffer.share_with_pool());
        retained.n_written_bytes = n_bytes.max(n_written_bytes);
        Ok(buffer)
    }
}

/// The buffer pools for the rows of one train or test set. Each split requests its arrays in the
/// same order.
#[pyclass(module = "foldwise._core", frozen)]
#[derive(Default)]
pub struct BufferPools(Mutex<Vec<BufferPool>>);

#[pymethods]
impl BufferPools {
    #[new]
    fn new() -> Self {
        Self::default()
    }
}

impl BufferPools {
    /// Returns an array of `dtype` and `shape` from the pool with index `pool_index`, or `None` if
    /// `dtype` contains object references.
    pub fn acquire_array<'py>(
        &self,
        pool_index: usize,
        dtype: Bound<'py, PyArrayDescr>,
        shape: &[usize],
    ) -> PyResult<Option<UninitArray<'py>>> {
        let (py, n_bytes) = (dtype.py(), shape.iter().product::<usize>() * dtype.itemsize());
        if n_bytes < LARGE_BYTES || dtype.has_object() {
            return UninitArray::with_shape(dtype, shape);
        }
        let mut pools = self.0.lock_py_attached(py).expect("the buffer pool mutex is not poisoned");
        if pools.len() <= pool_index {
            pools.resize_with(pool_index + 1, BufferPool::default);
        }
        pools[pool_index].acquire_view(dtype, shape, n_bytes).map(Some)
    }
}
