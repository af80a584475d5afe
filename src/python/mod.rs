//! The extension module `foldwise._core`. Its types are declared in `_core.pyi`.

mod arrays;
mod arrow;
mod audit;
mod buffer_pool;
mod fork_guard;
mod generator;
mod hash;
mod labels;
mod object_arrays;
mod objects;
mod rows;
mod schemes;
mod sequence;
mod similarity;
mod splits;
mod stored;
mod take;
mod target;
mod time_sizes;
mod timedelta;
mod times;

use std::ffi::CString;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::{PyMemoryError, PyUserWarning, PyValueError};
use pyo3::prelude::*;

use crate::runtime::{checksum, interrupt, settings};
use crate::{Error, Result};

pyo3::create_exception!(
    foldwise._core,
    MissingValueError,
    PyValueError,
    "A column has a missing value. The argument is the index of the first such row."
);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Missing { row } => MissingValueError::new_err(row),
            Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
            Error::Interrupted(cause) => *cause.downcast().expect("the hook reports a PyErr"),
            Error::Invalid(_) | Error::Cancelled => PyValueError::new_err(error.to_string()),
        }
    }
}

/// Reacquiring the GIL from a busy thread can take milliseconds.
const MIN_ROWS_TO_RELEASE_GIL: usize = 1 << 15;

/// Runs `work`, which costs about one pass over `n_rows` rows, and releases the GIL if that is
/// long.
#[inline]
fn run_kernel<T: Send>(
    py: Python,
    n_rows: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    Ok(if n_rows < MIN_ROWS_TO_RELEASE_GIL { work() } else { py.detach(work) }?)
}

/// Issues a `UserWarning` from the first caller outside foldwise.
#[pyfunction]
fn warn(py: Python, message: &str) -> PyResult<()> {
    let (mut frame, mut level) = (py.import("sys")?.call_method0("_getframe")?, 1);
    while !frame.is_none() {
        let module = frame.getattr("f_globals")?.call_method1("get", ("__name__",))?;
        if !module.extract::<&str>().is_ok_and(|name| name.starts_with("foldwise.")) {
            break;
        }
        (frame, level) = (frame.getattr("f_back")?, level + 1);
    }
    let message = CString::new(message.replace('\0', "\\x00"))?;
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &message, level)
}

fn emit_plan_warning(py: Python, warning: Option<&str>) -> PyResult<()> {
    warning.map_or(Ok(()), |warning| warn(py, warning))
}

/// Returns a hash of `data`, for detecting writes into it.
#[pyfunction]
#[allow(clippy::needless_pass_by_value)]
fn compute_checksum(data: PyReadonlyArray1<u8>) -> PyResult<u64> {
    let (py, bytes) = (data.py(), data.as_slice()?);
    run_kernel(py, bytes.len() / 8, || checksum::compute_checksum(bytes))
}

// The method alone is not general enough over the lifetime of `py`.
#[allow(clippy::redundant_closure_for_method_calls)]
fn check_signals() -> Result<()> {
    let result = Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
    result.map_err(|error| Error::Interrupted(Box::new(error)))
}

#[pymodule(gil_used = false)]
mod _core {
    use super::{Bound, PyModule, PyModuleMethods, PyResult, check_signals, interrupt, settings};
    #[pymodule_export]
    use super::{
        MissingValueError,
        arrow::{ArrowColumn, read_arrow},
        audit::{count_overlaps, count_starts_at_or_before_ends},
        buffer_pool::BufferPools,
        compute_checksum,
        hash::hash_folds,
        labels::{
            PyLabels, PyText, are_all_integers, encode_if_integer_array, encode_values,
            find_indicator_positions, fingerprint_floats, link_rows,
        },
        objects::{factorize_objects, read_datetimes, read_objects},
        rows::{PyRows, py_check_row_limit},
        schemes::Scheme,
        schemes::balanced::{
            assign_spatial_blocks, compute_group_size_limits, plan_balanced_hold_out,
            plan_balanced_k_fold, plan_buffered_k_fold,
        },
        schemes::basic::{
            plan_blocks, plan_bootstrap, plan_crossed_splits, plan_exhaustive_splits,
            plan_group_k_fold, plan_group_shuffle, plan_pair_splits, plan_partition,
            plan_rows_in_order, plan_shuffle, plan_shuffled_k_fold, plan_stratified_group_k_fold,
            plan_stratified_k_fold, plan_stratified_shuffle,
        },
        schemes::similarity::plan_similarity_k_fold,
        schemes::time::{
            plan_cutoffs, plan_leave_last_out, plan_purged_splits, plan_row_windows,
            plan_time_windows, plan_times_in_order,
        },
        sequence::PySplitSequence,
        similarity::{PySimilarityGraph, find_similar_pairs, fingerprint_matrix},
        stored::StoredPlan,
        take::{take_bits, take_block, take_list, take_ragged, take_rows},
        target::{PyStrata, PyTargetColumn},
        time_sizes::{PyCutoffs, PyTimeSize, PyTimeSizes, parse_time},
        times::{PyRankedTimes, PyRowTimes, contains_nat},
        warn,
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        settings::read_environment()?;
        super::fork_guard::register_hooks(module.py())?;
        // The first use of NumPy runs imports, which must not happen in a thread that may be ended.
        super::arrays::load_numpy(module.py())?;
        interrupt::set_hook(check_signals);
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.add("DEFAULT_N_BINS", crate::target::DEFAULT_N_BINS)?;
        module.add("MAX_ROWS", crate::MAX_ROWS)?;
        module.add("SIMD", settings::get_settings().simd_name())?;
        module.add("THREADS", settings::get_settings().threads)
    }
}
