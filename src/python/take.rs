//! Takes the rows of each row set from the buffers and lists that back containers. A result of
//! `None` means that the layout is unsupported, and the container's library must take the rows.
#![allow(clippy::needless_pass_by_value)]

use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrays::{UninitArray, as_strided_array, with_slice};
use super::fork_guard::ForkGuard;
use super::object_arrays::{ObjectColumn, UninitObjectArray, prefetch_item};
use super::rows::PyRows;
use super::run_kernel;
use crate::gather::{self, OffsetInteger, RaggedGather, RaggedOutput, RowSet, ValueBuffer};
use crate::plan::{Rows, compute_block_range};
use crate::runtime::memory;

const OBJECTS_PER_TILE: usize = 2048;

type UntypedArray<'py> = Bound<'py, PyUntypedArray>;
type OutputArrays<'py> = Vec<Bound<'py, PyAny>>;

fn borrow_row_sets<'a>(row_sets: &'a [PyRef<PyRows>]) -> Vec<&'a RowSet> {
    row_sets.iter().map(|row_set| &row_set.inner).collect()
}

/// Returns `array[rows]` for each row set in `row_sets`.
#[pyfunction]
pub fn take_rows<'py>(
    array: UntypedArray<'py>,
    row_sets: Vec<PyRef<PyRows>>,
) -> PyResult<Option<OutputArrays<'py>>> {
    let Some(source) = as_strided_array(&array) else { return Ok(None) };
    let mut shape = array.shape().to_vec();
    let mut taken = Vec::new();
    for row_set in &row_sets {
        shape[0] = row_set.__len__();
        let Some(output) = row_set.allocate_output(array.dtype(), &shape)? else { return Ok(None) };
        taken.push(output);
    }
    let job = (source, taken.iter_mut().map(UninitArray::as_mut_slice).collect());
    let row_sets = borrow_row_sets(&row_sets);
    run_kernel(array.py(), array.len(), || gather::gather_arrays(vec![job], &row_sets))?;
    Ok(Some(taken.into_iter().map(UninitArray::finish).collect()))
}

/// Returns `np.stack([column[rows] for column in columns])` for each row set in `row_sets`. The
/// columns must be one-dimensional and have the same dtype.
#[pyfunction]
pub fn take_block<'py>(
    columns: Vec<UntypedArray<'py>>,
    row_sets: Vec<PyRef<PyRows>>,
) -> PyResult<Option<OutputArrays<'py>>> {
    let Some(first) = columns.first() else { return Ok(None) };
    if first.dtype().has_object() {
        let objects = columns.iter().map(ObjectColumn::new).collect::<Option<Vec<_>>>();
        return objects
            .map(|objects| take_objects(first.py(), &objects, &borrow_row_sets(&row_sets)))
            .transpose();
    }
    let (dtype, mut jobs, mut taken) = (first.dtype(), Vec::new(), Vec::new());
    for column in &columns {
        let is_same_type = column.ndim() == 1 && column.dtype().is_equiv_to(&dtype);
        let Some(source) = as_strided_array(column).filter(|_| is_same_type) else {
            return Ok(None);
        };
        jobs.push((source, Vec::new()));
    }
    for row_set in &row_sets {
        let shape = [columns.len(), row_set.__len__()];
        let Some(output) = row_set.allocate_output(dtype.clone(), &shape)? else { return Ok(None) };
        taken.push(output);
    }
    for block in &mut taken {
        let mut bytes = block.as_mut_slice();
        let len = bytes.len() / columns.len();
        for (_, outputs) in &mut jobs {
            outputs.extend(bytes.split_off_mut(..len));
        }
    }
    let row_sets = borrow_row_sets(&row_sets);
    run_kernel(first.py(), first.len() * columns.len(), || gather::gather_arrays(jobs, &row_sets))?;
    Ok(Some(taken.into_iter().map(UninitArray::finish).collect()))
}

/// Returns the packed bits of each row set in `row_sets`. Row 0 is bit `first` of `bits`.
#[pyfunction]
pub fn take_bits<'py>(
    bits: PyReadonlyArray1<'py, u8>,
    first: usize,
    row_sets: Vec<PyRef<PyRows>>,
) -> PyResult<OutputArrays<'py>> {
    let (py, bits) = (bits.py(), bits.as_slice()?);
    let take = |row_set: &RowSet| {
        let mut taken = UninitArray::new_vector::<u8>(py, row_set.rows.count().div_ceil(8))?;
        let out = taken.as_mut_slice();
        run_kernel(py, row_set.rows.count(), || gather::gather_bits(bits, first, row_set, out))?;
        Ok(taken.finish())
    };
    borrow_row_sets(&row_sets).into_iter().map(take).collect()
}

/// Returns, for each row set, the new offsets followed by the selected items of each of `vectors`.
#[pyfunction]
pub fn take_ragged<'py>(
    offsets: &Bound<'py, PyAny>,
    vectors: Vec<UntypedArray<'py>>,
    row_sets: Vec<PyRef<PyRows>>,
) -> PyResult<Option<Vec<OutputArrays<'py>>>> {
    with_slice!(offsets, try_readonly, [i32, i64], slice => {
        take_spans(offsets.py(), slice, &vectors, &row_sets)
    })
}

fn take_spans<'py, O: OffsetInteger + Element>(
    py: Python<'py>,
    offsets: &[O],
    vectors: &[UntypedArray<'py>],
    row_sets: &[PyRef<PyRows>],
) -> PyResult<Option<Vec<OutputArrays<'py>>>> {
    let items = vectors.iter().map(|vector| {
        let bytes =
            as_strided_array(vector).filter(|_| !vector.dtype().has_object())?.as_contiguous()?;
        Some(ValueBuffer { bytes, item_len: vector.dtype().itemsize() })
    });
    let Some(items) = items.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let (rows, work) = (borrow_row_sets(row_sets), offsets.len() + items[0].bytes.len() / 16);
    let Some(ragged) = run_kernel(py, work, || RaggedGather::locate_rows(offsets, &items, &rows))?
    else {
        return Ok(None);
    };
    let mut taken = Vec::new();
    for (index, row_set) in row_sets.iter().enumerate() {
        let mut arrays = vec![row_set.allocate_output(O::get_dtype(py), &[row_set.__len__() + 1])?];
        for vector in vectors {
            arrays.push(row_set.allocate_output(vector.dtype(), &[ragged.n_items(index)])?);
        }
        taken.push(
            arrays.into_iter().collect::<Option<Vec<_>>>().expect("the dtypes contain no objects"),
        );
    }
    let outputs = taken.iter_mut().map(|arrays| {
        let (offsets, items) =
            arrays.split_first_mut().expect("the first array contains the offsets");
        RaggedOutput {
            offsets: offsets.as_mut_slice(),
            items: items.iter_mut().map(UninitArray::as_mut_slice).collect(),
        }
    });
    let outputs = outputs.collect();
    run_kernel(py, work, || ragged.gather_rows(outputs))?;
    let finish =
        |arrays: Vec<UninitArray<'py>>| arrays.into_iter().map(UninitArray::finish).collect();
    Ok(Some(taken.into_iter().map(finish).collect()))
}

/// Returns `[items[row] for row in rows]` for each row set in `row_sets`. Raises `ValueError` if
/// the list shrinks during the call.
#[pyfunction]
pub fn take_list<'py>(
    items: &Bound<'py, PyList>,
    row_sets: Vec<PyRef<PyRows>>,
) -> PyResult<Vec<Bound<'py, PyList>>> {
    let row_sets = borrow_row_sets(&row_sets);
    let py = items.py();
    let shrank = std::cell::Cell::new(false);
    let get = |row| {
        items.get_item(row).unwrap_or_else(|_| {
            shrank.set(true);
            py.None().into_bound(py)
        })
    };
    let mut references = ReferenceSource::new(items.len(), &row_sets, get)?;
    let take = |row_set: &&RowSet| {
        PyList::new(
            py,
            references.get_references(row_set.indices()?, |row| prefetch_item(items, row)),
        )
    };
    let taken = row_sets.iter().map(take).collect();
    if shrank.get() {
        return Err(PyValueError::new_err(format!(
            "A list in arrays was truncated to {} items while its rows were being copied. Do \
                 not modify it concurrently.",
            items.len()
        )));
    }
    taken
}

fn take_objects<'py>(
    py: Python<'py>,
    columns: &[ObjectColumn<'py>],
    row_sets: &[&RowSet],
) -> PyResult<OutputArrays<'py>> {
    // NumPy releases the GIL while it initializes an object array.
    let _guard = ForkGuard::enter(py)?;
    let mut taken = Vec::new();
    for row_set in row_sets {
        taken.push(UninitObjectArray::new(py, &[columns.len(), row_set.rows.count()])?);
    }
    for column in columns {
        let mut references = ReferenceSource::new(column.len(), row_sets, |row| column.get(row))?;
        // Ascending row sets are interleaved by tile, so that later ones find their objects in the
        // cache.
        let n_tiles = if references.precomputed.is_empty() {
            column.len().div_ceil(OBJECTS_PER_TILE)
        } else {
            1
        };
        for tile in 0..n_tiles.max(1) {
            for (row_set, taken) in row_sets.iter().zip(&mut taken) {
                let rows = row_set.indices()?;
                let range = compute_block_range(rows.len(), n_tiles.max(1), tile);
                taken.extend(references.get_references(&rows[range], |_| ()));
            }
        }
    }
    Ok(taken.into_iter().map(UninitObjectArray::finish).collect())
}

/// Creates references to the objects of a column.
struct ReferenceSource<'py, G> {
    get: G,
    /// References created in advance. Incrementing reference counts is far faster in row order.
    precomputed: Vec<Option<Bound<'py, PyAny>>>,
}

impl<'py, G: Fn(usize) -> Bound<'py, PyAny>> ReferenceSource<'py, G> {
    fn new(n_rows: usize, row_sets: &[&RowSet], get: G) -> PyResult<Self> {
        let shuffled =
            row_sets.iter().filter(|row_set| matches!(row_set.rows, Rows::Explicit { .. }));
        let n_shuffled: usize = shuffled.map(|row_set| row_set.rows.count()).sum();
        let n_precomputed = if 2 * n_shuffled > n_rows { n_rows } else { 0 };
        Ok(Self {
            precomputed: memory::collect((0..n_precomputed).map(|row| Some(get(row))))?,
            get,
        })
    }

    /// Yields a reference for each of `rows`. `prefetch_row` is called with a row some time before
    /// `get` is.
    fn get_references(
        &mut self,
        rows: &[u32],
        prefetch_row: impl Fn(usize),
    ) -> impl ExactSizeIterator<Item = Bound<'py, PyAny>> {
        rows.iter().enumerate().map(move |(index, &row)| {
            let upcoming = *rows.get(index + 32).unwrap_or(&row) as usize;
            if self.precomputed.is_empty() {
                prefetch_row(upcoming);
            } else {
                memory::prefetch(&self.precomputed, upcoming);
            }
            let precomputed = self.precomputed.get_mut(row as usize).and_then(Option::take);
            precomputed.unwrap_or_else(|| (self.get)(row as usize))
        })
    }
}
