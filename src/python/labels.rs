//! Encoded labels, and the columns that they are made from.

use std::sync::Arc;

use numpy::{
    PyArrayDescrMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use super::arrays::{UninitArray, copy_to_array, with_numbers, with_slice};
use super::run_kernel;
use crate::encoding::{self, Code, Labels, LinkColumn, Number, Text, TextBuilder, with_codes};
use crate::plan::check_row_limit;
use crate::runtime::{interrupt, threads};

/// A column of integer codes from 0 to `n_labels - 1`.
#[pyclass(name = "Labels", module = "foldwise._core", frozen, from_py_object)]
#[derive(Clone)]
pub struct PyLabels(pub Arc<Labels>);

impl From<Labels> for PyLabels {
    fn from(labels: Labels) -> Self {
        Self(Arc::new(labels))
    }
}

#[pymethods]
impl PyLabels {
    /// Copies `codes`, and clips them to `n_labels - 1`. `n_labels` must not be 0.
    #[new]
    fn new(codes: &Bound<PyAny>, n_labels: u32) -> PyResult<Self> {
        let last = n_labels.saturating_sub(1);
        with_slice!(codes, try_readonly, [u8, u16, u32, i64], items => {
            check_row_limit(items.len())?;
            let clip = move |code| Number::offset_from(code, 0).min(last);
            run_kernel(codes.py(), items.len(), || {
                Labels::from_values(items, last as usize + 1, clip)
            })
        })
        .map(Self::from)
    }

    #[getter]
    fn n_rows(&self) -> usize {
        self.0.n_rows()
    }

    #[getter]
    fn n_labels(&self) -> usize {
        self.0.n_labels()
    }

    fn codes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        with_codes!(self.0, codes => copy_to_array(py, codes))
    }

    /// Returns the codes as an int64 array.
    fn to_int64_codes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let mut array = UninitArray::new_vector::<i64>(py, self.n_rows())?;
        let out = array.as_mut_slice::<i64>();
        run_kernel(py, self.n_rows(), || {
            with_codes!(self.0, codes => threads::zip_chunks(codes, out, |codes, out| {
                out.iter_mut().zip(codes).for_each(|(number, code)| *number = code.index() as i64);
            }))
        })?;
        Ok(array.finish())
    }

    fn counts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        copy_to_array(py, run_kernel(py, self.n_rows(), || self.0.counts())?)
    }

    /// Returns the row counts of the least and the most frequent label.
    fn find_min_max_counts(&self, py: Python) -> PyResult<(u32, u32)> {
        let counts = run_kernel(py, self.n_rows(), || self.0.counts())?.iter().copied();
        Ok((counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0)))
    }

    /// Returns the first row of each label, or 0 for a label without rows.
    fn find_first_rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let mut array = UninitArray::new_vector::<i64>(py, self.n_labels())?;
        let rows = array.as_mut_slice::<i64>();
        run_kernel(py, self.n_rows(), || {
            rows.fill(0);
            for (label, row) in self.0.find_first_appearances()? {
                rows[label as usize] = row.into();
            }
            Ok(())
        })?;
        Ok(array.finish())
    }

    /// Returns `values[codes]`.
    fn decode<'py>(&self, values: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = values.py();
        with_slice!(values, try_readonly, [i64, f64, u8, u16, u32], values => {
            let mut array = UninitArray::new_vector_like(py, values, self.n_rows())?;
            let out = array.as_mut_slice();
            run_kernel(py, self.n_rows(), || self.0.decode(values, out))?;
            Ok(array.finish())
        })
    }

    fn relabel(&self, py: Python, table: &Self) -> PyResult<Self> {
        let n_labels = table.n_labels();
        run_kernel(
            py,
            self.n_rows(),
            || with_codes!(table.0, table => self.0.relabel(table, n_labels)),
        )
        .map(Self::from)
    }

    fn pair_with(&self, py: Python, other: &Self) -> PyResult<Self> {
        run_kernel(py, self.n_rows(), || self.0.pair_with(&other.0)).map(Self::from)
    }

    fn renumber_by_appearance(&self, py: Python) -> PyResult<Self> {
        run_kernel(py, self.n_rows(), || self.0.renumber_by_appearance()).map(Self::from)
    }

    fn fingerprint(&self, py: Python) -> PyResult<u64> {
        run_kernel(py, self.n_rows(), || self.0.fingerprint())
    }
}

/// A column of strings or of bytes.
#[pyclass(name = "Text", module = "foldwise._core", frozen)]
pub struct PyText {
    pub text: Text,
    /// Whether the values are strings rather than bytes.
    #[pyo3(get)]
    pub is_str: bool,
}

#[pymethods]
impl PyText {
    /// Copies NumPy's fixed-width strings, viewed as a matrix of code points or of bytes.
    #[new]
    fn new(padded: &Bound<PyAny>) -> PyResult<Self> {
        let py = padded.py();
        if let Ok(points) = padded.extract::<PyReadonlyArray2<u32>>() {
            let text = strip_padding(
                py,
                points.as_slice()?,
                points.shape()[1],
                TextBuilder::push_code_points,
            )?;
            return Ok(Self { text, is_str: true });
        }
        let bytes: PyReadonlyArray2<u8> = padded.extract()?;
        Ok(Self {
            text: strip_padding(py, bytes.as_slice()?, bytes.shape()[1], TextBuilder::push)?,
            is_str: false,
        })
    }

    fn __len__(&self) -> usize {
        self.text.n_rows()
    }

    #[allow(clippy::needless_pass_by_value)]
    fn take(&self, py: Python, rows: PyReadonlyArray1<i64>) -> PyResult<Self> {
        let rows = rows.as_slice()?;
        let text = run_kernel(py, rows.len(), || {
            let mut taken = TextBuilder::with_capacity(rows.len())?;
            rows.iter().try_for_each(|&row| taken.push(self.text.get(row as usize)))?;
            Ok(taken.finish())
        })?;
        Ok(Self { text, is_str: self.is_str })
    }

    /// Returns the rows of two values that differ only in padding, or also in case if
    /// `ignore_case`.
    fn find_spelling_variants(
        &self,
        py: Python,
        ignore_case: bool,
    ) -> PyResult<Option<[usize; 2]>> {
        run_kernel(py, self.text.n_rows(), || {
            encoding::find_spelling_variants(&self.text, ignore_case)
        })
    }

    fn tolist<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        for row in 0..self.text.n_rows() {
            let bytes = PyBytes::new(py, self.text.get(row));
            if self.is_str {
                list.append(PyString::from_encoded_object(&bytes, None, Some(c"surrogatepass"))?)?;
            } else {
                list.append(bytes)?;
            }
        }
        Ok(list)
    }
}

fn strip_padding<T: Copy + Default + Eq + Sync>(
    py: Python,
    padded: &[T],
    width: usize,
    push: impl Fn(&mut TextBuilder, &[T]) -> crate::Result<()> + Send + Sync,
) -> PyResult<Text> {
    let n_rows = padded.len() / width;
    run_kernel(py, padded.len(), || {
        let mut text = TextBuilder::with_capacity(n_rows)?;
        for rows in interrupt::iterate_chunks(n_rows) {
            let rows = rows?;
            for value in padded[rows.start * width..rows.end * width].chunks_exact(width) {
                let len =
                    value.iter().rposition(|&unit| unit != T::default()).map_or(0, |last| last + 1);
                push(&mut text, &value[..len])?;
            }
        }
        Ok(text.finish())
    })
}

/// Returns the rank of each value of a `Text` or of a contiguous numeric vector.
#[pyfunction]
pub fn encode_values(values: &Bound<PyAny>) -> PyResult<PyLabels> {
    let (py, n_rows) = (values.py(), values.len()?);
    check_row_limit(n_rows)?;
    if let Ok(text) = values.cast::<PyText>() {
        let text = &text.get().text;
        return run_kernel(py, n_rows, || text.encode()).map(PyLabels::from);
    }
    with_numbers!(values, values => run_kernel(py, n_rows, || encoding::encode_numbers(values)))
        .map(PyLabels::from)
}

/// Returns whether every value of a float vector is an integer.
#[pyfunction]
pub fn are_all_integers(floats: &Bound<PyAny>) -> PyResult<bool> {
    let py = floats.py();
    with_slice!(floats, try_readonly, [f64, f32], floats => {
        run_kernel(py, floats.len(), || encoding::are_all_integers(floats))
    })
}

/// Returns the result of [`encoding::fingerprint_floats`] for a float vector.
#[pyfunction]
pub fn fingerprint_floats(floats: &Bound<PyAny>) -> PyResult<[u64; 2]> {
    let py = floats.py();
    with_slice!(floats, try_readonly, [f64, f32], floats => {
        run_kernel(py, floats.len(), || encoding::fingerprint_floats(floats))
    })
}

/// Returns the position of each 1 in `values`, or `None` if a value is neither 0 nor 1.
#[pyfunction]
pub fn find_indicator_positions<'py>(
    values: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = values.py();
    let positions = with_numbers!(values, values => {
        run_kernel(py, values.len(), || encoding::find_indicator_positions(values))
    })?;
    positions.map(|positions| copy_to_array(py, &positions)).transpose()
}

/// Returns the ranks of a contiguous, native NumPy integer vector, or `None` for other data.
#[pyfunction]
pub fn encode_if_integer_array(data: &Bound<PyAny>) -> PyResult<Option<PyLabels>> {
    let is_supported = data.cast_exact::<PyUntypedArray>().is_ok_and(|array| {
        let dtype = array.dtype();
        let is_native = array.is_aligned() && dtype.is_native_byteorder() != Some(false);
        array.ndim() == 1 && array.is_c_contiguous() && is_native && b"iu".contains(&dtype.kind())
    });
    is_supported.then(|| encode_values(data)).transpose()
}

/// Returns the connected components of rows that have a key in common. Each key is its labels and
/// the number of non-missing labels. With `same_domain`, equal labels link across columns.
#[pyfunction]
#[allow(clippy::needless_pass_by_value)]
pub fn link_rows(
    py: Python,
    keys: Vec<(PyRef<PyLabels>, usize)>,
    same_domain: bool,
) -> PyResult<PyLabels> {
    let keys: Vec<_> = keys
        .iter()
        .map(|(labels, n_values)| LinkColumn { labels: &labels.0, n_values: *n_values })
        .collect();
    run_kernel(py, keys[0].labels.n_rows(), || encoding::link_rows(&keys, same_domain))
        .map(PyLabels::from)
}
