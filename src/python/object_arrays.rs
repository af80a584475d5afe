//! Reads and writes the references in lists and in NumPy arrays of dtype `object`.
#![allow(unsafe_code)]

use numpy::prelude::*;
use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrays::UninitArray;
use crate::runtime::memory;

/// A one-dimensional array of dtype `object`.
pub struct ObjectColumn<'py>(Bound<'py, PyUntypedArray>);

impl<'py> ObjectColumn<'py> {
    /// Returns `None` unless `array` is one-dimensional and has dtype `object`.
    ///
    /// Without the GIL, no lock stops another thread from freeing an item, so the column is a
    /// private copy that NumPy makes. It is `None` if that copy fails.
    pub fn new(array: &Bound<'py, PyUntypedArray>) -> Option<Self> {
        let array = if cfg!(Py_GIL_DISABLED) {
            // The base class's method, because a subclass could return a shared array.
            let ndarray = array.py().get_type::<PyUntypedArray>();
            ndarray.call_method1("copy", (array,)).ok()?.cast_into().ok()?
        } else {
            array.clone()
        };
        (array.ndim() == 1 && array.dtype().kind() == b'O').then_some(Self(array))
    }

    /// Returns the number of rows.
    pub fn len(&self) -> usize {
        self.0.shape()[0]
    }

    /// Returns a new reference to the object at `row`. Panics if `row` is out of range.
    #[inline]
    pub fn get(&self, row: usize) -> Bound<'py, PyAny> {
        assert!(row < self.len());
        let (py, stride) = (self.0.py(), self.0.strides()[0]);
        // SAFETY: both items lie in the array, and each is a live object or null, which NumPy reads
        // as `None`. No other thread replaces it: this one holds the GIL, or the array is private.
        let item = unsafe {
            let data = (*self.0.as_array_ptr()).fields.data;
            let item_pointer =
                |row: usize| data.offset(row as isize * stride).cast::<[u8; size_of::<usize>()]>();
            let address = |row| usize::from_ne_bytes(item_pointer(row).read());
            memory::prefetch_address(address((row + 64).min(self.len() - 1)));
            Bound::from_borrowed_ptr_or_opt(py, std::ptr::with_exposed_provenance_mut(address(row)))
        };
        item.unwrap_or_else(|| py.None().into_bound(py))
    }
}

/// Prefetches the object at `position` in `list`, if that is in range. Without the GIL it does
/// nothing, because another thread could reallocate the list.
#[inline]
pub fn prefetch_item(list: &Bound<PyList>, position: usize) {
    if cfg!(not(Py_GIL_DISABLED)) && position < list.len() {
        // SAFETY: the GIL keeps the position within the list, and only the item's address is used.
        let item = unsafe { pyo3::ffi::PyList_GetItem(list.as_ptr(), position as isize) };
        memory::prefetch_address(item.addr());
    }
}

/// An array of objects, which is filled in C order.
pub struct UninitObjectArray<'py> {
    array: UninitArray<'py>,
    len: usize,
}

impl<'py> UninitObjectArray<'py> {
    /// Allocates an array of `shape` with no item written.
    pub fn new(py: Python<'py>, shape: &[usize]) -> PyResult<Self> {
        Ok(Self {
            array: UninitArray::allocate_array(
                PyArrayDescr::object(py),
                shape,
                size_of::<usize>(),
            )?,
            len: 0,
        })
    }

    /// Writes `items` after those already written. Items beyond the array's size are ignored.
    pub fn extend(&mut self, items: impl Iterator<Item = Bound<'py, PyAny>>) {
        // NumPy starts the array with null pointers, and owns the references that replace them.
        for (item, slot) in items.zip(&mut self.array.as_mut_slice::<usize>()[self.len..]) {
            *slot = item.into_ptr().expose_provenance();
            self.len += 1;
        }
    }

    /// Releases the array to Python.
    pub fn finish(self) -> Bound<'py, PyAny> {
        self.array.finish()
    }
}
