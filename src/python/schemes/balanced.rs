//! The balanced schemes, and those that build on them.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::Scheme;
use crate::python::labels::PyLabels;
use crate::python::run_kernel;
use crate::python::target::PyStrata;
use crate::runtime::memory;
use crate::schemes::balance::{self, BalancedHoldOut, BalancedKFold, ShuffledHoldOut};
use crate::schemes::buffered::BufferedKFold;
use crate::spatial::{CoordinateSystem, NeighbourIndex};

/// Returns balanced folds. `pinned` has each group's required fold, or `u32::MAX` for none.
#[pyfunction]
#[pyo3(signature = (n_rows, strata, groups, n_folds, n_repeats, random_source, pinned = None))]
pub fn plan_balanced_k_fold(
    py: Python,
    n_rows: usize,
    strata: &PyStrata,
    groups: Option<PyLabels>,
    n_folds: usize,
    n_repeats: usize,
    random_source: Py<PyAny>,
    pinned: Option<PyReadonlyArray1<u32>>,
) -> PyResult<Scheme> {
    let pinned = pinned.as_ref().map(PyReadonlyArray1::as_slice).transpose()?.unwrap_or_default();
    let (groups, pinned) =
        (groups.map(|groups| groups.0), memory::collect(pinned.iter().copied())?);
    let sampler =
        run_kernel(py, n_rows, || BalancedKFold::new(n_rows, &strata.0, groups, n_folds, pinned))?;
    Ok(Scheme::from_sampler(sampler, n_repeats, random_source))
}

/// Returns an unbiased, balanced hold-out with subsets of `sizes`, the train set first.
#[pyfunction]
pub fn plan_balanced_hold_out(
    py: Python,
    n_rows: usize,
    strata: &PyStrata,
    groups: Option<PyLabels>,
    sizes: Vec<u32>,
    shuffle_subsets: bool,
    n_repeats: usize,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let groups = groups.map(|groups| groups.0);
    let sampler =
        run_kernel(py, n_rows, || BalancedHoldOut::new(n_rows, &strata.0, groups, sizes))?;
    Ok(if shuffle_subsets {
        Scheme::from_sampler(ShuffledHoldOut(sampler), n_repeats, random_source)
    } else {
        Scheme::from_sampler(sampler, n_repeats, random_source)
    })
}

/// Returns, for each subset of a hold-out, the maximum size of a group in it, if any is larger.
#[pyfunction]
pub fn compute_group_size_limits(
    py: Python,
    groups: PyLabels,
    sizes: Vec<u32>,
) -> PyResult<Vec<Option<u32>>> {
    run_kernel(py, groups.0.n_rows(), || {
        Ok(balance::compute_group_size_limits(groups.0.counts()?, &sizes))
    })
}

/// The x and y of each row, and whether they are a longitude and a latitude.
#[derive(FromPyObject)]
pub struct CoordinateArrays<'py>(PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, f64>, bool);

impl CoordinateArrays<'_> {
    fn as_coordinates(&self) -> PyResult<CoordinateSystem<'_>> {
        Ok(CoordinateSystem { x: self.0.as_slice()?, y: self.1.as_slice()?, is_geographic: self.2 })
    }
}

/// Returns the grid block of each row, for blocks with edge length `block_size`.
#[pyfunction]
pub fn assign_spatial_blocks(
    py: Python,
    coordinates: CoordinateArrays,
    block_size: f64,
) -> PyResult<PyLabels> {
    let coordinates = coordinates.as_coordinates()?;
    run_kernel(py, coordinates.x.len(), || coordinates.assign_blocks(block_size))
        .map(PyLabels::from)
}

/// Returns balanced folds of `blocks`, without the training rows within `buffer` of a test row.
#[pyfunction]
pub fn plan_buffered_k_fold(
    py: Python,
    coordinates: CoordinateArrays,
    strata: &PyStrata,
    blocks: PyLabels,
    n_folds: usize,
    buffer: f64,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let (coordinates, n_rows) = (coordinates.as_coordinates()?, blocks.0.n_rows());
    // Another thread may change the arrays, and the tree must see each coordinate as one value.
    let [x, y] =
        [coordinates.x, coordinates.y].map(|values| memory::collect(values.iter().copied()));
    let (x, y) = (x?, y?);
    let sampler = run_kernel(py, n_rows, || {
        let index = NeighbourIndex::new(
            CoordinateSystem { x: &x, y: &y, ..coordinates },
            &blocks.0,
            buffer,
        )?;
        let folds = BalancedKFold::new(n_rows, &strata.0, Some(blocks.0), n_folds, Vec::new())?;
        Ok(BufferedKFold { folds, index, buffer })
    })?;
    Ok(Scheme::from_sampler(sampler, 1, random_source))
}
