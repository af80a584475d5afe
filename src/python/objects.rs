//! Reading lists of Python objects.

use bytemuck::Pod;
use numpy::Element;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use pyo3::{IntoPyObjectExt, intern};

use super::arrays::copy_to_array;
use super::fork_guard::ForkGuard;
use super::labels::{PyLabels, PyText};
use super::timedelta::TimedeltaReader;
use crate::encoding::{Labels, TextBuilder};
use crate::plan::check_row_limit;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Converts a list of only strings, bytes, bools, 64-bit integers or floats to a `Text` or a
/// one-dimensional array. Returns `None` for any other list.
#[pyfunction]
pub fn read_objects<'py>(items: &Bound<'py, PyList>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let Ok(first) = items.get_item(0) else {
        return copy_to_array::<i64>(items.py(), &[]).map(Some);
    };
    if first.is_instance_of::<PyString>() || first.is_instance_of::<PyBytes>() {
        read_text(items, first.is_instance_of::<PyString>())
    } else if first.is_instance_of::<PyBool>() {
        let flags =
            read_numbers(items, |item| Some(u8::from(item.cast::<PyBool>().ok()?.is_true())))?;
        flags.map(|flags| flags.call_method1("view", ("?",))).transpose()
    } else if first.is_instance_of::<PyFloat>() {
        read_numbers(items, |item| Some(item.cast::<PyFloat>().ok()?.value()))
    } else {
        read_numbers(items, |item| item.cast::<PyInt>().ok()?.extract::<i64>().ok())
    }
}

/// Converts a list of only `datetime.datetime` objects, all naive or all aware, to microseconds
/// since 1970 UTC. Also returns their distinct `tzinfo` objects. Returns `None` for any other list.
#[pyfunction]
pub fn read_datetimes<'py>(
    items: &Bound<'py, PyList>,
) -> PyResult<Option<(Bound<'py, PyAny>, Bound<'py, PyList>)>> {
    let (py, _guard) = (items.py(), ForkGuard::enter(items.py())?);
    let module = py.import("datetime")?;
    let class = module.getattr("datetime")?;
    let is_datetime = |item: &Bound<PyAny>| item.is_exact_instance(&class);
    let Some(first) = items.get_item(0).ok().filter(is_datetime) else { return Ok(None) };
    let is_aware = !first.getattr("tzinfo")?.is_none();
    let zone = if is_aware { module.getattr("UTC")? } else { py.None().into_bound(py) };
    let epoch = class.call1((1970, 1, 1, 0, 0, 0, 0, zone))?;
    let Some(reader) = TimedeltaReader::new(module.getattr("timedelta")?.cast_into()?) else {
        return Ok(None);
    };
    let (zones, mut checker) = (PyDict::new(py), InterruptChecker::default());
    let mut times = memory::with_capacity(items.len())?;
    for item in items {
        if !is_datetime(&item) {
            return Ok(None);
        }
        let elapsed = match item.sub(&epoch) {
            Ok(elapsed) => elapsed,
            // Naive and aware datetimes are mixed.
            Err(error) if error.is_instance_of::<PyTypeError>(py) => return Ok(None),
            Err(error) => return Err(error),
        };
        memory::push(&mut times, reader.read_microseconds(&elapsed)?)?;
        if is_aware {
            let zone = item.getattr(intern!(py, "tzinfo"))?;
            zones.set_item(zone.as_ptr().addr(), zone)?;
        }
        checker.advance(32)?;
    }
    Ok(Some((copy_to_array(py, &times)?, zones.values())))
}

fn read_numbers<'py, T: Element + Pod>(
    items: &Bound<'py, PyList>,
    read: impl Fn(&Bound<PyAny>) -> Option<T>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let mut numbers = memory::with_capacity(items.len())?;
    let mut checker = InterruptChecker::default();
    for item in items {
        let Some(number) = read(&item) else { return Ok(None) };
        memory::push(&mut numbers, number)?;
        checker.advance(1)?;
    }
    copy_to_array(items.py(), &numbers).map(Some)
}

fn read_text<'py>(items: &Bound<'py, PyList>, is_str: bool) -> PyResult<Option<Bound<'py, PyAny>>> {
    let mut text = TextBuilder::with_capacity(items.len())?;
    let mut checker = InterruptChecker::default();
    for item in items {
        if let (true, Ok(string)) = (is_str, item.cast::<PyString>()) {
            if let Ok(utf8) = string.to_str() {
                text.push(utf8.as_bytes())?;
            } else {
                text.push(string.call_method1("encode", ("utf-8", "surrogatepass"))?.extract()?)?;
            }
        } else if let (false, Ok(bytes)) = (is_str, item.cast::<PyBytes>()) {
            text.push(bytes.as_bytes())?;
        } else {
            return Ok(None);
        }
        checker.advance(1)?;
    }
    PyText { text: text.finish(), is_str }.into_bound_py_any(items.py()).map(Some)
}

/// Returns the code of each hashable object, assigned in order of first appearance, and the list of
/// distinct objects.
#[pyfunction]
pub fn factorize_objects<'py>(
    items: &Bound<'py, PyList>,
) -> PyResult<(PyLabels, Bound<'py, PyList>)> {
    check_row_limit(items.len())?;
    let _guard = ForkGuard::enter(items.py())?;
    let numbers = PyDict::new(items.py());
    let mut codes: Vec<u32> = memory::with_capacity(items.len())?;
    let mut checker = InterruptChecker::default();
    for item in items {
        let code = if let Some(number) = numbers.get_item(&item)? {
            number.extract()?
        } else {
            let next = numbers.len() as u32;
            numbers.set_item(item, next)?;
            next
        };
        memory::push(&mut codes, code)?;
        checker.advance(16)?;
    }
    Ok((Labels::new(codes, numbers.len()).into(), numbers.keys()))
}
