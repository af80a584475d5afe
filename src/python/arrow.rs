//! Reading data through the Arrow PyCapsule interface, with no Python object per row.
#![allow(unsafe_code)]

mod stream;

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::{
    Array, ArrayRef, FixedSizeBinaryArray, ListLikeArray, downcast_run_array, make_array,
    new_empty_array,
};
use arrow_schema::{DataType, Field, TimeUnit};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::PyCapsule;

use super::arrays::{UninitArray, copy_to_array};
use super::fork_guard::ForkGuard;
use super::labels::PyText;
use crate::encoding::Text;
use crate::runtime::memory;

/// An Arrow column, all its chunks together. `_core.pyi` says what each layout holds.
#[pyclass(module = "foldwise._core", frozen, get_all)]
pub struct ArrowColumn {
    name: String,
    type_name: String,
    /// The name and the metadata of its extension type.
    extension: Option<(String, String)>,
    zone: Option<String>,
    is_ordered: bool,
    n_rows: usize,
    missing: Option<Py<PyAny>>,
    layout: &'static str,
    content: Py<PyAny>,
}

/// Reads the result of `__arrow_c_array__`, or that of `__arrow_c_stream__` to its end.
///
/// Python calls those methods, because they may block or run Python code.
#[pyfunction]
pub fn read_arrow(data: &Bound<PyAny>) -> PyResult<ArrowColumn> {
    let (field, mut chunks) = match data.cast::<PyCapsule>() {
        Ok(capsule) => stream::read_stream(capsule)?,
        Err(_) => import_array(data)?,
    };
    if chunks.is_empty() {
        chunks.push(new_empty_array(field.data_type()));
    }
    // Not earlier: `fork` and the interpreter's exit must not wait for a producer.
    let _guard = ForkGuard::enter(data.py())?;
    read_column(data.py(), &field, &chunks)
}

fn import_array(capsules: &Bound<PyAny>) -> PyResult<(Field, Vec<ArrayRef>)> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = capsules.extract()?;
    let schema_pointer = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array_pointer = array.pointer_checked(Some(c"arrow_array"))?.cast();
    // SAFETY: by the PyCapsule interface, a capsule with this name holds a valid array. `from_raw`
    // leaves a released one behind, and the critical section keeps two threads from both moving it.
    let array = with_critical_section(&array, || unsafe {
        FFI_ArrowArray::from_raw(array_pointer.as_ptr())
    });
    if array.is_released() {
        return Err(to_value_error(
            "The array has already been consumed. __arrow_c_array__ must return new capsules.",
        ));
    }
    // SAFETY: the schema's capsule is alive, and holds a valid schema that describes `array`.
    let (field, data) = unsafe {
        let schema = schema_pointer.as_ref();
        (Field::try_from(schema), from_ffi(array, schema))
    };
    Ok((field.map_err(to_value_error)?, vec![make_array(data.map_err(to_value_error)?)]))
}

fn to_value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(format!("The Arrow data could not be read. {error}"))
}

/// `chunks` is not empty.
fn read_column(py: Python, field: &Field, chunks: &[ArrayRef]) -> PyResult<ArrowColumn> {
    let map_chunks = |transform: &dyn Fn(&ArrayRef) -> ArrayRef| {
        chunks.iter().map(transform).collect::<Vec<_>>()
    };
    let (layout, content) = match field.data_type() {
        DataType::Struct(fields) => {
            let column = |(index, field): (usize, &Arc<Field>)| {
                read_column(
                    py,
                    field,
                    &map_chunks(&|chunk| chunk.as_struct().column(index).clone()),
                )
            };
            let columns = fields.iter().enumerate().map(column).collect::<PyResult<Vec<_>>>()?;
            ("struct", columns.into_py_any(py)?)
        }
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => ("list", read_lists(py, item, chunks)?),
        DataType::Dictionary(_, values) => {
            ("keyed", read_dictionary(py, &Field::new("", (**values).clone(), true), chunks)?)
        }
        DataType::RunEndEncoded(_, values) => ("keyed", read_runs(py, values, chunks)?),
        decimal @ (DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale)) => {
            let width = decimal.primitive_width().expect("a decimal has a width");
            let bytes = map_chunks(&|chunk| {
                let data = chunk.to_data();
                let bytes =
                    data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width);
                Arc::new(FixedSizeBinaryArray::new(width as i32, bytes, None))
            });
            ("decimal", (read_primitive(py, &bytes)?, scale).into_py_any(py)?)
        }
        DataType::Null => ("primitive", UninitArray::new_vector::<i64>(py, 0)?.finish().unbind()),
        _ => read_primitive(py, chunks)?
            .map_or(("unknown", py.None()), |values| ("primitive", values.unbind())),
    };
    let metadata = field.extension_type_metadata().unwrap_or_default();
    Ok(ArrowColumn {
        name: field.name().clone(),
        type_name: field.data_type().to_string(),
        extension: field.extension_type_name().map(|name| (name.into(), metadata.into())),
        zone: match field.data_type() {
            DataType::Timestamp(_, zone) => zone.as_deref().map(Into::into),
            _ => None,
        },
        is_ordered: field.dict_is_ordered() == Some(true),
        n_rows: chunks.iter().map(Array::len).sum(),
        missing: read_nulls(py, chunks)?,
        layout,
        content,
    })
}

fn read_nulls(py: Python, chunks: &[ArrayRef]) -> PyResult<Option<Py<PyAny>>> {
    if chunks.iter().all(|chunk| chunk.logical_null_count() == 0) {
        return Ok(None);
    }
    let mut missing: Vec<u8> = memory::with_capacity(chunks.iter().map(Array::len).sum())?;
    for chunk in chunks {
        match chunk.logical_nulls() {
            Some(nulls) => missing.extend(nulls.iter().map(|is_valid| u8::from(!is_valid))),
            None => missing.resize(missing.len() + chunk.len(), 0),
        }
    }
    Ok(Some(copy_to_array(py, &missing)?.call_method1("view", ("?",))?.unbind()))
}

fn read_lists(py: Python, item: &Field, chunks: &[ArrayRef]) -> PyResult<Py<PyAny>> {
    let n_rows = chunks.iter().map(Array::len).sum();
    let (mut starts, mut lengths) =
        (memory::with_capacity(n_rows)?, memory::with_capacity(n_rows)?);
    let (mut items, mut n_items) = (Vec::new(), 0);
    for chunk in chunks {
        let (values, get_range) = as_lists(chunk);
        // A slice shares the items of its whole array.
        let ranges = || (0..chunk.len()).map(&get_range);
        let first = ranges().map(|range| range.start).min().unwrap_or(0);
        let end = ranges().map(|range| range.end).max().unwrap_or(0);
        starts.extend(ranges().map(|range| (n_items + range.start - first) as i64));
        lengths.extend(ranges().map(|range| range.len() as i64));
        items.push(values.slice(first, end - first));
        n_items += end - first;
    }
    (copy_to_array(py, &starts)?, copy_to_array(py, &lengths)?, read_column(py, item, &items)?)
        .into_py_any(py)
}

/// Returns the child values of a list array, and a function from a row to its range in them.
fn as_lists(chunk: &ArrayRef) -> (ArrayRef, Box<dyn Fn(usize) -> Range<usize> + '_>) {
    let lists: &dyn ListLikeArray = match chunk.data_type() {
        DataType::List(_) => chunk.as_list::<i32>(),
        DataType::LargeList(_) => chunk.as_list::<i64>(),
        DataType::ListView(_) => chunk.as_list_view::<i32>(),
        DataType::LargeListView(_) => chunk.as_list_view::<i64>(),
        DataType::FixedSizeList(..) => chunk.as_fixed_size_list(),
        _ => {
            let (entries, offsets) = (chunk.as_map().entries(), chunk.as_map().value_offsets());
            let get_range = |row: usize| offsets[row] as usize..offsets[row + 1] as usize;
            return (Arc::new(entries.clone()), Box::new(get_range));
        }
    };
    (lists.values().clone(), Box::new(|row| lists.element_range(row)))
}

fn read_dictionary(py: Python, field: &Field, chunks: &[ArrayRef]) -> PyResult<Py<PyAny>> {
    let (mut keys, mut offsets, mut dictionaries) =
        (Vec::new(), Vec::new(), Vec::<ArrayRef>::new());
    let mut offset = 0;
    for chunk in chunks {
        let (chunk, last) = (chunk.as_any_dictionary(), dictionaries.last());
        let values = chunk.values();
        if !last.is_some_and(|last| last.to_data().ptr_eq(&values.to_data()) || last == values) {
            offset += last.map_or(0, Array::len);
            dictionaries.push(values.clone());
        }
        keys.push(make_array(chunk.keys().to_data()));
        offsets.push((offset, chunk.len()));
    }
    (read_primitive(py, &keys)?, offsets, read_column(py, field, &dictionaries)?).into_py_any(py)
}

fn read_runs(py: Python, field: &Field, chunks: &[ArrayRef]) -> PyResult<Py<PyAny>> {
    let mut keys: Vec<i64> = memory::with_capacity(chunks.iter().map(Array::len).sum())?;
    let (mut values, mut n_runs) = (Vec::new(), 0);
    for chunk in chunks.iter().map(AsRef::as_ref) {
        let start = keys.len();
        downcast_run_array!(
            chunk => {
                for end in chunk.run_ends().sliced_values() {
                    keys.resize(start + end as usize, n_runs);
                    n_runs += 1;
                }
                values.push(chunk.values_slice());
            },
            _ => unreachable!("the type has run ends")
        );
    }
    (copy_to_array(py, &keys)?, [(0, keys.len())], read_column(py, field, &values)?).into_py_any(py)
}

/// Returns a `Text` or a vector, or `None` for a type that is neither.
fn read_primitive<'py>(
    py: Python<'py>,
    chunks: &[ArrayRef],
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let data_type = chunks[0].data_type();
    let mut text = Text::default();
    if chunks.iter().all(|chunk| text.append_arrow(chunk)) {
        return PyText { text, is_str: data_type.is_string() }.into_bound_py_any(py).map(Some);
    }
    let Some((storage_dtype, logical_dtype)) = get_numpy_dtypes(data_type) else { return Ok(None) };
    let (dtype, n_rows) =
        (PyArrayDescr::new(py, storage_dtype)?, chunks.iter().map(Array::len).sum());
    let width = dtype.itemsize();
    let Some(mut array) = UninitArray::with_shape(dtype, &[n_rows])? else { return Ok(None) };
    let mut out = array.as_mut_slice::<u8>();
    for chunk in chunks {
        let out = out.split_off_mut(..chunk.len() * width).expect("the vector holds every chunk");
        if let Some(flags) = chunk.as_boolean_opt() {
            out.iter_mut().zip(flags.values()).for_each(|(byte, flag)| *byte = flag.into());
        } else {
            let data = chunk.to_data();
            out.copy_from_slice(&data.buffers()[0][data.offset() * width..][..out.len()]);
        }
    }
    let array = array.finish();
    logical_dtype
        .map_or(Ok(array.clone()), |logical_dtype| array.call_method1("astype", (logical_dtype,)))
        .map(Some)
}

/// Returns the dtype with the same byte layout, and the dtype to cast it to if a cast is needed.
fn get_numpy_dtypes(data_type: &DataType) -> Option<(String, Option<String>)> {
    let in_unit = |kind: &str, unit: &TimeUnit| match unit {
        TimeUnit::Second => format!("{kind}[s]"),
        TimeUnit::Millisecond => format!("{kind}[ms]"),
        TimeUnit::Microsecond => format!("{kind}[us]"),
        TimeUnit::Nanosecond => format!("{kind}[ns]"),
    };
    Some(match data_type {
        DataType::Boolean => ("bool".into(), None),
        DataType::Date32 => ("int32".into(), Some("M8[D]".into())),
        DataType::Date64 => ("M8[ms]".into(), None),
        DataType::Timestamp(unit, _) => (in_unit("M8", unit), None),
        DataType::Duration(unit) | DataType::Time64(unit) => (in_unit("m8", unit), None),
        DataType::Time32(unit) => ("int32".into(), Some(in_unit("m8", unit))),
        number if number.is_integer() || number.is_floating() => {
            (number.to_string().to_lowercase(), None)
        }
        _ => return None,
    })
}
