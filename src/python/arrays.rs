//! NumPy arrays as Rust slices. NumPy allocates the outputs and Rust fills them, which provides
//! huge pages, `MemoryError` and tracemalloc support.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;

use bytemuck::Pod;
use numpy::npyffi::{
    NPY_ARRAY_CARRAY, NPY_ARRAY_OWNDATA, NpyTypes, PY_ARRAY_API, get_type_object, npy_intp,
};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDescr, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::gather::StridedArray;
use crate::runtime::huge_pages::{HUGE_PAGE_SIZE, compute_padded_size};

/// The item type of a base array. It is wide, because SciPy copies a view that has fewer than half
/// as many items as its base.
pub type BaseItem = i64;

/// Below this size, the unused part of a last huge page would raise a result's memory noticeably.
const MIN_PADDED_BYTES: usize = 8 * HUGE_PAGE_SIZE;

/// An uninitialized, writable, C-contiguous array, which is inaccessible to Python until
/// [`Self::finish`] is called.
pub struct UninitArray<'py> {
    array: Bound<'py, PyUntypedArray>,
    n_bytes: usize,
}

impl<'py> UninitArray<'py> {
    /// Allocates a one-dimensional array of `len` items of type `T`.
    #[inline]
    pub fn new_vector<T: Element + Pod>(py: Python<'py>, len: usize) -> PyResult<Self> {
        Self::allocate_array(T::get_dtype(py), &[len], size_of::<T>())
    }

    /// Allocates a one-dimensional array of `len` items with the item type of `_example`.
    pub fn new_vector_like<T: Element + Pod>(
        py: Python<'py>,
        _example: &[T],
        len: usize,
    ) -> PyResult<Self> {
        Self::new_vector::<T>(py, len)
    }

    /// Allocates an array of `dtype` and `shape`. Returns `None` if `dtype` contains object
    /// references, which cannot be copied as bytes.
    pub fn with_shape(dtype: Bound<'py, PyArrayDescr>, shape: &[usize]) -> PyResult<Option<Self>> {
        if dtype.has_object() {
            return Ok(None);
        }
        let itemsize = dtype.itemsize();
        let n_bytes = shape.iter().fold(itemsize, |product, &len| product.saturating_mul(len));
        if n_bytes < MIN_PADDED_BYTES || compute_padded_size(n_bytes).is_none() {
            return Self::allocate_array(dtype, shape, itemsize).map(Some);
        }
        Ok(Some(Self::new_base(dtype.py(), n_bytes)?.into_view(dtype, shape)?))
    }

    /// Allocates the base array for a view of up to `n_bytes`, from [`Self::into_view`].
    pub fn new_base(py: Python<'py>, n_bytes: usize) -> PyResult<Self> {
        let n_bytes = compute_padded_size(n_bytes).unwrap_or(n_bytes).min(isize::MAX as usize - 8);
        Self::new_vector::<BaseItem>(py, n_bytes.div_ceil(size_of::<BaseItem>()))
    }

    /// Returns the size in bytes.
    #[inline]
    pub fn n_bytes(&self) -> usize {
        self.n_bytes
    }

    /// Returns a reference to the array for [`Self::reclaim_buffer`], and for no other use.
    #[inline]
    pub fn share_with_pool(&self) -> Py<PyUntypedArray> {
        self.array.clone().unbind()
    }

    /// Allocates an array of `dtype` and `shape`. `itemsize` must be the item size of `dtype`.
    #[inline]
    pub(super) fn allocate_array(
        dtype: Bound<'py, PyArrayDescr>,
        shape: &[usize],
        itemsize: usize,
    ) -> PyResult<Self> {
        // SAFETY: without a pointer, NumPy allocates.
        let array = unsafe { new_array(dtype, shape, null_mut()) }?;
        Ok(Self { array, n_bytes: shape.iter().product::<usize>() * itemsize })
    }

    /// Takes the array out of `slot` for reuse, if it has no other reference and is still a vector
    /// of `dtype`, whose items must be `T`.
    #[inline]
    pub fn reclaim_buffer<T: Pod>(
        dtype: &Bound<'py, PyArrayDescr>,
        slot: &mut Option<Py<PyUntypedArray>>,
    ) -> Option<Self> {
        let py = dtype.py();
        let array = slot.take_if(|array| is_reusable(array.bind(py)))?.into_bound(py);
        // SAFETY: the array is alive, and no other thread has a reference to modify it through.
        let has_dtype = unsafe { (*array.as_array_ptr()).fields.descr } == dtype.as_dtype_ptr();
        // Its last user could have changed its shape or dtype.
        let &[len] = array.shape() else { return None };
        has_dtype.then_some(Self { array, n_bytes: len * size_of::<T>() })
    }

    /// Returns a view of this memory with `dtype` and `shape`, which starts at a huge page if it
    /// then fits. Panics if it would be larger than the array, or if `dtype` contains objects.
    pub fn into_view(mut self, dtype: Bound<'py, PyArrayDescr>, shape: &[usize]) -> PyResult<Self> {
        let n_bytes = shape.iter().product::<usize>() * dtype.itemsize();
        assert!(n_bytes <= self.n_bytes && !dtype.has_object());
        let aligned_offset =
            self.as_mut_slice::<u8>().as_ptr().addr().wrapping_neg() % HUGE_PAGE_SIZE;
        let offset = if aligned_offset + n_bytes <= self.n_bytes { aligned_offset } else { 0 };
        // SAFETY: the buffer owns that many bytes from `offset` on.
        let array = unsafe { new_view(&self.array, offset, dtype, shape) }?;
        Ok(Self { array, n_bytes })
    }

    /// Returns the contents, which are unspecified until they are written.
    #[inline]
    pub fn as_mut_slice<T: Pod>(&mut self) -> &mut [T] {
        // SAFETY: the array has `n_bytes` contiguous bytes at a pointer that is never null, and
        // only `self` accesses them. They come from C, and callers write them before any read.
        let bytes = unsafe {
            std::slice::from_raw_parts_mut(
                (*self.array.as_array_ptr()).fields.data.cast::<u8>(),
                self.n_bytes,
            )
        };
        bytemuck::cast_slice_mut(bytes)
    }

    /// Releases the array to Python. The caller must have written every item that Python can read.
    #[inline]
    pub fn finish(self) -> Bound<'py, PyAny> {
        self.array.into_any()
    }
}

/// Creates a C-contiguous array over `data`, or allocates one if `data` is null.
///
/// # Safety
///
/// `data` must be null, or point to writable memory for `shape` that outlives the array.
#[inline]
unsafe fn new_array<'py>(
    dtype: Bound<'py, PyArrayDescr>,
    shape: &[usize],
    data: *mut c_void,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    let py = dtype.py();
    // SAFETY: the call takes over the reference to `dtype` and only reads `shape`, whose items
    // have the layout of `npy_intp`. It returns a new array, or null with an exception set.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            shape.len() as i32,
            shape.as_ptr().cast::<npy_intp>().cast_mut(),
            null_mut(),
            data,
            if data.is_null() { 0 } else { NPY_ARRAY_CARRAY },
            null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// Returns whether this is the only reference to `array` and its memory, and its flags are
/// unchanged.
#[inline]
fn is_reusable(array: &Bound<PyUntypedArray>) -> bool {
    const FLAGS: i32 = NPY_ARRAY_CARRAY | NPY_ARRAY_OWNDATA;
    // Every view and every buffer of an array holds a reference to it.
    is_uniquely_referenced(array) && {
        // SAFETY: the array is alive, and no other thread has a reference to modify it through.
        let fields = unsafe { &(*array.as_array_ptr()).fields };
        fields.weakreflist.is_null() && fields.flags & FLAGS == FLAGS
    }
}

#[cfg(not(Py_GIL_DISABLED))]
#[inline]
fn is_uniquely_referenced(object: &Bound<PyAny>) -> bool {
    // SAFETY: the object is alive, and this thread holds the GIL.
    unsafe { pyo3::ffi::Py_REFCNT(object.as_ptr()) == 1 }
}

/// Without the GIL, `Py_REFCNT` adds two counters that it does not read atomically. This check is
/// false for an object that another thread allocated, or that ever had a weak reference.
#[cfg(Py_GIL_DISABLED)]
#[inline]
fn is_uniquely_referenced(object: &Bound<PyAny>) -> bool {
    // SAFETY: the object is alive, and this thread is attached to the interpreter.
    let is_unique = unsafe { pyo3::ffi::PyUnstable_Object_IsUniquelyReferenced(object.as_ptr()) };
    // CPython's loads are relaxed, and the last user's accesses must precede our writes.
    std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
    is_unique != 0
}

/// Initializes NumPy's C API and the borrow checking of its arrays.
pub fn load_numpy(py: Python) -> PyResult<()> {
    copy_to_array::<u8>(py, &[])?.cast::<PyArray1<u8>>()?.try_readonly()?;
    Ok(())
}

/// Returns a new one-dimensional array with a copy of `items`.
pub fn copy_to_array<'py, T: Element + Pod>(
    py: Python<'py>,
    items: &[T],
) -> PyResult<Bound<'py, PyAny>> {
    let mut array = UninitArray::new_vector::<T>(py, items.len())?;
    array.as_mut_slice().copy_from_slice(items);
    Ok(array.finish())
}

/// Returns the view `vector[items]` of an array from [`UninitArray`], at half the cost of indexing.
/// Raises `ValueError` if the array is no longer contiguous or long enough.
#[inline]
pub fn slice_vector<'py>(
    vector: &Bound<'py, PyAny>,
    items: Range<usize>,
) -> PyResult<Bound<'py, PyAny>> {
    let array = vector.cast::<PyUntypedArray>()?;
    if !(array.is_c_contiguous() && items.start <= items.end && items.end <= array.len()) {
        return Err(PyValueError::new_err(format!(
            "The base of an index array was modified during iteration: expected a contiguous \
                 array with at least {} items, but got length {} and c_contiguous={}. Modify a \
                 copy instead.",
            items.end,
            array.len(),
            array.is_c_contiguous()
        )));
    }
    let dtype = array.dtype();
    let offset = items.start * dtype.itemsize();
    // SAFETY: the items lie within the array's contiguous memory, which it keeps alive.
    unsafe { new_view(array, offset, dtype, &[items.len()]) }.map(Bound::into_any)
}

/// Creates a view of `base` that starts at byte `offset`.
///
/// # Safety
///
/// `base` must have enough writable memory for `shape` from byte `offset` on.
#[inline]
unsafe fn new_view<'py>(
    base: &Bound<'py, PyUntypedArray>,
    offset: usize,
    dtype: Bound<'py, PyArrayDescr>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyUntypedArray>> {
    // SAFETY: the view is given a reference to `base`, and so keeps that memory alive.
    unsafe {
        let view = new_array(dtype, shape, (*base.as_array_ptr()).fields.data.add(offset).cast())?;
        let base = base.clone().into_ptr();
        if PY_ARRAY_API.PyArray_SetBaseObject(view.py(), view.as_array_ptr(), base) != 0 {
            return Err(PyErr::fetch(view.py()));
        }
        Ok(view)
    }
}

/// Returns `array` as rows of equally spaced cells, or `None` if it is empty or has another layout.
pub fn as_strided_array<'a>(array: &'a Bound<PyUntypedArray>) -> Option<StridedArray<'a>> {
    let (shape, strides, itemsize) = (array.shape(), array.strides(), array.dtype().itemsize());
    if shape.is_empty() || array.is_empty() || itemsize == 0 {
        return None;
    }
    // The trailing axes that are contiguous form one cell.
    let mut cell_len = itemsize;
    let mut axes = shape.iter().zip(strides).skip(1).filter(|(len, _)| **len > 1).rev().peekable();
    while let Some((len, _)) = axes.next_if(|(_, stride)| **stride == cell_len as isize) {
        cell_len *= len;
    }
    let (n_cells, cell_stride) = axes.next().map_or((1, 0), |(&len, &stride)| (len, stride));
    if axes.next().is_some() {
        return None;
    }
    let extents = [(shape[0] - 1) as isize * strides[0], (n_cells - 1) as isize * cell_stride];
    let origin = extents.iter().map(|extent| extent.min(&0).unsigned_abs()).sum();
    let n_bytes = extents.iter().map(|extent| extent.unsigned_abs()).sum::<usize>() + cell_len;
    // SAFETY: these are the bytes from the array's lowest item to its highest, which lie in the one
    // buffer that `array` keeps alive. A thread that writes them meanwhile is a data race, which
    // we accept as NumPy does: they are only copied, and never decide an address or a length.
    let bytes = unsafe {
        std::slice::from_raw_parts(
            (*array.as_array_ptr()).fields.data.cast::<u8>().sub(origin),
            n_bytes,
        )
    };
    Some(StridedArray { bytes, origin, row_stride: strides[0], cell_stride, n_cells, cell_len })
}

/// Evaluates an expression with a contiguous one-dimensional array bound as a slice of its item
/// type. Raises `TypeError` if that type is not listed.
macro_rules! with_slice {
    ($array:expr, $borrow:ident, [$($item:ty),+], $slice:pat => $body:expr) => {
        $(if let Ok(vector) = $array.cast::<numpy::PyArray1<$item>>() {
            #[allow(unused_mut)]
            let mut borrowed = numpy::PyArrayMethods::$borrow(vector)?;
            let $slice = $crate::python::arrays::with_slice!(@$borrow borrowed)?;
            $body
        } else)+ {
            Err(pyo3::exceptions::PyTypeError::new_err(format!(
                "{} must be a one-dimensional array with an item type in [{}], but is {:.60}.",
                stringify!($array),
                stringify!($($item),+),
                format!("{:?}", $array)
            )))
        }
    };
    (@try_readonly $borrowed:ident) => { $borrowed.as_slice() };
    (@try_readwrite $borrowed:ident) => { $borrowed.as_slice_mut() };
}
pub(super) use with_slice;

/// Evaluates an expression with a numeric array bound as a read-only slice of its item type.
macro_rules! with_numbers {
    ($array:expr, $slice:pat => $body:expr) => {
        $crate::python::arrays::with_slice!(
            $array, try_readonly, [i64, f64, u8, i32, i8, f32, u32, i16, u16, u64], $slice => $body
        )
    };
}
pub(super) use with_numbers;
