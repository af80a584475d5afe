//! Columns of times, in the form that the schemes accept.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{UninitArray, copy_to_array};
use super::labels::PyLabels;
use super::run_kernel;
use crate::encoding::Number;
use crate::error::ensure;
use crate::runtime::{memory, threads, vectorized};
use crate::time::{Calendar, RankedTimes, RowTimes, TimeColumn, TimeKind, TimeScale};

const CONCURRENT_CHANGE: &str = "The times in groups changed while they were read";

impl FromPyObject<'_, '_> for TimeKind {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        match value.extract::<&str>()? {
            "numbers" => Ok(Self::Numbers),
            "dates" => Ok(Self::Dates),
            "durations" => Ok(Self::Durations),
            other => Err(PyValueError::new_err(format!(
                "kind must be 'numbers', 'dates' or 'durations', not {other:?}."
            ))),
        }
    }
}

/// The rank of each row's time, and the distinct times if distances are measured on them.
#[pyclass(name = "RankedTimes", module = "foldwise._core", frozen)]
pub struct PyRankedTimes(pub RankedTimes);

#[pymethods]
impl PyRankedTimes {
    #[new]
    #[pyo3(signature = (labels, kind = TimeKind::Numbers, values = None, tick = None, zone = None))]
    fn new(
        labels: PyLabels,
        kind: TimeKind,
        values: Option<&Bound<PyAny>>,
        tick: Option<i128>,
        zone: Option<&str>,
    ) -> PyResult<Self> {
        let Some(values) = values else {
            return Ok(Self(RankedTimes {
                labels: labels.0,
                keys: None,
                scale: TimeScale::Integer,
                kind,
            }));
        };
        let (keys, scale) = match read_array_keys(values, tick, zone)? {
            Some((keys, scale)) => (
                memory::collect(keys.try_readonly()?.as_slice()?.iter().map(|&key| key.into()))?,
                scale,
            ),
            None => (read_large_keys(values)?, make_integer_scale(tick, zone)?),
        };
        ensure!(
            keys.is_sorted(),
            "{CONCURRENT_CHANGE}: the {} distinct times are no longer sorted. Pass a copy of \
             groups.",
            keys.len()
        );
        Ok(Self(RankedTimes { labels: labels.0, keys: Some(keys), scale, kind }))
    }
}

/// The time of each row, not ranked. An array of int64 is not copied.
#[pyclass(name = "RowTimes", module = "foldwise._core", frozen)]
pub struct PyRowTimes {
    keys: Py<PyArray1<i64>>,
    scale: TimeScale,
    kind: TimeKind,
}

#[pymethods]
impl PyRowTimes {
    #[new]
    fn new(
        kind: TimeKind,
        values: &Bound<PyAny>,
        tick: Option<i128>,
        zone: Option<&str>,
    ) -> PyResult<Self> {
        let (keys, scale) = if let Some(keys_and_scale) = read_array_keys(values, tick, zone)? {
            keys_and_scale
        } else {
            let keys = copy_to_array::<i64>(values.py(), &read_large_keys(values)?)?;
            (keys.cast_into()?, make_integer_scale(tick, zone)?)
        };
        Ok(Self { keys: keys.unbind(), scale, kind })
    }
}

impl PyRowTimes {
    /// Calls `use_times` while the keys are borrowed.
    pub fn with_times<T>(
        &self,
        py: Python,
        use_times: impl FnOnce(RowTimes) -> PyResult<T>,
    ) -> PyResult<T> {
        let keys = self.keys.bind(py).try_readonly()?;
        use_times(RowTimes { keys: keys.as_slice()?, scale: &self.scale, kind: self.kind })
    }
}

/// A column of times in either form.
#[derive(FromPyObject)]
pub enum PyTimeColumn<'py> {
    Ranked(Bound<'py, PyRankedTimes>),
    Rows(Bound<'py, PyRowTimes>),
}

impl PyTimeColumn<'_> {
    fn with_column<T>(&self, use_column: impl FnOnce(TimeColumn) -> PyResult<T>) -> PyResult<T> {
        match self {
            Self::Ranked(times) => use_column(TimeColumn::Ranked(&times.get().0)),
            Self::Rows(times) => {
                times.get().with_times(times.py(), |times| use_column(TimeColumn::Rows(times)))
            }
        }
    }

    /// Calls `use_columns` with these label starts and any label `ends`.
    pub fn with_ends<T>(
        &self,
        ends: Option<&Self>,
        use_columns: impl FnOnce(TimeColumn, Option<TimeColumn>) -> PyResult<T>,
    ) -> PyResult<T> {
        self.with_column(|starts| match ends {
            Some(ends) => ends.with_column(|ends| use_columns(starts, Some(ends))),
            None => use_columns(starts, None),
        })
    }
}

/// Returns whether any of `times`, viewed as integers, is NaT.
#[pyfunction]
#[allow(clippy::needless_pass_by_value)]
pub fn contains_nat(times: PyReadonlyArray1<i64>) -> PyResult<bool> {
    let (py, times) = (times.py(), times.as_slice()?);
    let chunks = times.chunks(threads::compute_chunk_len(times.len()));
    let scan_chunk = |chunk: &[i64]| Ok(vectorized!(_ => chunk.contains(&i64::MIN)));
    Ok(run_kernel(py, times.len(), || threads::map_tasks(times.len(), chunks, scan_chunk))?
        .contains(&true))
}

type KeyArray<'py> = Bound<'py, PyArray1<i64>>;

/// Returns the keys and the scale of a vector of floats or of int64, or `None` for other values.
///
/// For dates and durations, `tick` is the number of attoseconds in one unit of the values.
fn read_array_keys<'py>(
    values: &Bound<'py, PyAny>,
    tick: Option<i128>,
    zone: Option<&str>,
) -> PyResult<Option<(KeyArray<'py>, TimeScale)>> {
    Ok(Some(if let Ok(integers) = values.cast::<PyArray1<i64>>() {
        (integers.clone(), make_integer_scale(tick, zone)?)
    } else if let Ok(floats) = values.extract::<PyReadonlyArray1<f64>>() {
        (convert_floats(values.py(), floats.as_slice()?)?, TimeScale::Float64)
    } else if let Ok(floats) = values.extract::<PyReadonlyArray1<f32>>() {
        (convert_floats(values.py(), floats.as_slice()?)?, TimeScale::Float32)
    } else {
        return Ok(None);
    }))
}

fn make_integer_scale(tick: Option<i128>, zone: Option<&str>) -> PyResult<TimeScale> {
    let calendar = tick.map(|tick| Calendar::new(tick, zone)).transpose()?;
    Ok(calendar.map_or(TimeScale::Integer, TimeScale::Calendar))
}

fn read_large_keys<K: TryFrom<i128>>(values: &Bound<PyAny>) -> PyResult<Vec<K>> {
    let mut keys = memory::with_capacity(values.len()?)?;
    for value in values.try_iter()? {
        let value = value?;
        let key = value.extract::<i128>().ok().and_then(|key| key.try_into().ok());
        let bits = 8 * size_of::<K>();
        keys.push(key.ok_or_else(|| {
            PyValueError::new_err(format!(
                "groups has the time {:.60}, which requires more than {bits} bits. Use a coarser \
                 unit.",
                value.str().map_or_else(|_| "<unprintable>".into(), |text| text.to_string())
            ))
        })?);
    }
    Ok(keys)
}

fn convert_floats<'py, T: Number<Key: Into<i64>>>(
    py: Python<'py>,
    floats: &[T],
) -> PyResult<KeyArray<'py>> {
    #[inline(always)]
    fn write_keys<T: Number<Key: Into<i64>>>(floats: &[T], keys: &mut [i64]) -> bool {
        let mut are_finite = true;
        for (key, &float) in keys.iter_mut().zip(floats) {
            (*key, are_finite) = (float.key().into(), are_finite & float.is_finite());
        }
        are_finite
    }
    let mut array = UninitArray::new_vector::<i64>(py, floats.len())?;
    let keys = array.as_mut_slice::<i64>();
    run_kernel(py, floats.len(), || {
        threads::fill_chunks(keys, |start, keys| {
            ensure!(
                vectorized!(_ => write_keys(&floats[start..], keys)),
                "{CONCURRENT_CHANGE}: a value at or after row {start} is no longer finite. Pass \
                 a copy of groups."
            );
            Ok(())
        })
    })?;
    Ok(array.finish().cast_into()?)
}
