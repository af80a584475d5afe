//! The iterators behind `split()`.

use numpy::Element;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::arrays::slice_vector;
use super::buffer_pool::BufferPool;
use super::generator::RandomSource;
use super::rows::PyRows;
use super::{MIN_ROWS_TO_RELEASE_GIL, emit_plan_warning, run_kernel};
use crate::output::{self, OutputIndex};
use crate::plan::{Rows, SplitIterator, WindowRanks};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Evaluates an expression with the type that indices are written in.
macro_rules! with_index_type {
    ($use_int32:expr, $index:ident => $body:expr) => {
        if $use_int32 {
            type $index = i32;
            $body
        } else {
            type $index = i64;
            $body
        }
    };
}
pub(super) use with_index_type;

type IndexArrays<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

/// Returns a Python iterator over the remaining splits of `iterator`, as pairs of index arrays.
pub fn make_iterator(
    py: Python<'_>,
    iterator: SplitIterator,
    source: Option<RandomSource>,
    use_int32: bool,
) -> PyResult<Bound<'_, PyAny>> {
    if let Some(windows) = iterator.row_windows() {
        let end = windows.iter().map(|&[.., test_end]| test_end).max().unwrap_or(0);
        let rows = PyRows::from(Rows::Ranges((0..end).into())).to_indices(py, use_int32)?.unbind();
        let windows = memory::collect(windows.iter().copied())?.into_iter();
        return WindowViewIterator { rows, windows }.into_bound_py_any(py);
    }
    if iterator.has_row_units() && iterator.n_rows() < MIN_ROWS_TO_RELEASE_GIL {
        let (checker, pools) = Default::default();
        return LeaveOutIterator { iterator, use_int32, checker, pools }.into_bound_py_any(py);
    }
    PySplitIterator { iterator: Some(iterator), source, use_int32, ..PySplitIterator::default() }
        .into_bound_py_any(py)
}

/// Draws the next repeat from `source`, if `iterator` has exhausted the previous one.
#[inline]
pub fn draw_next_repeat_if_needed(
    py: Python,
    iterator: &mut SplitIterator,
    source: Option<&mut RandomSource>,
) -> PyResult<()> {
    match source {
        Some(source) if iterator.needs_draw() => {
            source.with_generator(py, iterator.n_rows(), |rng, is_private| {
                iterator.draw_repeats(rng, is_private)
            })
        }
        _ => Ok(()),
    }
}

/// The buffers of the train set and the test set.
#[derive(Default)]
struct SplitPools {
    train: BufferPool,
    test: BufferPool,
}

impl SplitPools {
    /// Returns arrays of `n_train` and `n_test` indices, which `write` must fill.
    #[inline(always)]
    fn write_arrays<'py, I: OutputIndex + Element>(
        &mut self,
        py: Python<'py>,
        (n_train, n_test): (usize, usize),
        write: impl FnOnce(&mut [I], &mut [I]) -> PyResult<()>,
    ) -> PyResult<IndexArrays<'py>> {
        // Train sets vary in length if the folds are unequal.
        let mut train = self.train.acquire_vector::<I>(py, n_train, n_train + n_test)?;
        let mut test = self.test.acquire_vector::<I>(py, n_test, n_test)?;
        write(train.as_mut_slice(), test.as_mut_slice())?;
        Ok((train.finish(), test.finish()))
    }
}

#[pyclass(name = "SplitIterator", module = "foldwise._core")]
#[derive(Default)]
struct PySplitIterator {
    iterator: Option<SplitIterator>,
    source: Option<RandomSource>,
    use_int32: bool,
    has_warned: bool,
    checker: InterruptChecker,
    pools: SplitPools,
}

#[pymethods]
impl PySplitIterator {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<IndexArrays<'py>>> {
        let Some(iterator) = &mut self.iterator else { return Ok(None) };
        let n_rows = iterator.n_rows();
        // A consumer such as `list` runs no bytecode between two splits, so it would miss Ctrl-C.
        self.checker.advance(256 + n_rows)?;
        draw_next_repeat_if_needed(py, iterator, self.source.as_mut())?;
        let Some(split) = run_kernel(py, n_rows, || iterator.next_split())? else {
            *self = Self::default();
            return Ok(None);
        };
        if iterator.warning.is_some() && !std::mem::replace(&mut self.has_warned, true) {
            emit_plan_warning(py, iterator.warning.as_deref())?;
        }
        let lengths = (split.train.count(), split.test.count());
        let arrays = with_index_type!(self.use_int32, I => {
            self.pools.write_arrays::<I>(py, lengths, |train, test| {
                let outputs = [(&split.train, train), (&split.test, test)];
                run_kernel(py, n_rows, || output::write_indices(outputs))
            })
        })?;
        if iterator.has_ended_k_fold {
            // Free the buffers, because drawing the next repeat allocates its own.
            self.pools = SplitPools::default();
        }
        Ok(Some(arrays))
    }
}

/// Splits that each test a subset of a small number of rows. Building their [`Rows`] would cost
/// more than writing their indices.
#[pyclass(module = "foldwise._core")]
struct LeaveOutIterator {
    iterator: SplitIterator,
    use_int32: bool,
    checker: InterruptChecker,
    pools: SplitPools,
}

#[pymethods]
impl LeaveOutIterator {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<IndexArrays<'py>>> {
        let n_rows = self.iterator.n_rows();
        self.checker.advance(256 + n_rows)?;
        let mut arrays = Ok(None);
        self.iterator.visit_next_split(|_, tested| {
            let lengths = (n_rows - tested.len(), tested.len());
            arrays = with_index_type!(self.use_int32, I => {
                self.pools.write_arrays::<I>(py, lengths, |train, test| {
                    output::write_left_out_rows(tested, train, test);
                    Ok(())
                })
            })
            .map(Some);
        })?;
        arrays
    }
}

/// Windows over the rows, as views of one array of all the rows.
#[pyclass(module = "foldwise._core")]
struct WindowViewIterator {
    rows: Py<PyAny>,
    windows: std::vec::IntoIter<WindowRanks>,
}

#[pymethods]
impl WindowViewIterator {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<IndexArrays<'py>>> {
        let Some([train_start, train_end, test_start, test_end]) = self.windows.next() else {
            self.rows = py.None();
            return Ok(None);
        };
        let view = |start, end| slice_vector(self.rows.bind(py), start as usize..end as usize);
        Ok(Some((view(train_start, train_end)?, view(test_start, test_end)?)))
    }
}
