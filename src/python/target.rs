//! Target columns, and the strata that are built from them.
#![allow(clippy::needless_pass_by_value)]

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::labels::PyLabels;
use super::run_kernel;
use crate::runtime::memory;
use crate::schemes::balance::{IndicatorMatrix, Strata, StratificationColumn};
use crate::target::{NumberSummary, TargetColumn, TargetType};

/// One classified column of a target.
#[pyclass(name = "TargetColumn", module = "foldwise._core", frozen)]
pub struct PyTargetColumn(TargetColumn);

#[pymethods]
impl PyTargetColumn {
    /// `numbers` tells whether numeric values have fractions, and whether their minimum is zero.
    #[new]
    fn new(
        py: Python,
        labels: PyLabels,
        n_values: usize,
        numbers: Option<(bool, bool)>,
        is_continuous: bool,
        n_bins: u32,
        weights: Option<PyReadonlyArray1<u64>>,
    ) -> PyResult<Self> {
        let numbers = numbers
            .map(|(has_fractions, is_min_zero)| NumberSummary { has_fractions, is_min_zero });
        let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        run_kernel(py, labels.0.n_rows(), || {
            TargetColumn::new(labels.0, n_values, numbers, is_continuous, n_bins, weights)
        })
        .map(Self)
    }

    #[getter]
    fn target_type(&self) -> &'static str {
        match self.0.target_type() {
            TargetType::Classes => "classes",
            TargetType::Continuous => "continuous",
            TargetType::Ambiguous => "ambiguous",
        }
    }

    fn has_only_common_values(&self) -> bool {
        self.0.has_only_common_values()
    }

    fn is_mostly_distinct(&self) -> bool {
        self.0.is_mostly_distinct()
    }

    fn find_min_class_size(&self, is_one_of_several: bool) -> Option<u64> {
        self.0.find_min_class_size(is_one_of_several)
    }
}

/// The strata that a balanced scheme distributes evenly over its subsets.
#[pyclass(name = "Strata", module = "foldwise._core", frozen)]
pub struct PyStrata(pub Strata);

#[pymethods]
impl PyStrata {
    /// `indicators` has the row and the column of each 1 in a matrix.
    #[new]
    fn new(
        py: Python,
        columns: Vec<PyRef<PyTargetColumn>>,
        indicators: Option<(PyLabels, PyLabels)>,
        weights: Option<PyReadonlyArray1<u64>>,
        n_subsets: u64,
        min_subset_size: u64,
    ) -> PyResult<Self> {
        let columns: Vec<_> = columns.iter().map(|column| &column.0).collect();
        let build_column = |column: &&TargetColumn| {
            let (labels, n_strata, bins) = column.build_strata(n_subsets, min_subset_size)?;
            Ok(StratificationColumn { labels, n_strata, bins })
        };
        let work = n_subsets.saturating_mul(min_subset_size) as usize;
        let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        Ok(Self(Strata {
            columns: run_kernel(py, work, || columns.iter().map(build_column).collect())?,
            indicators: indicators
                .map(|(rows, columns)| IndicatorMatrix { rows: rows.0, columns: columns.0 }),
            weights: weights.map(|weights| memory::collect(weights.iter().copied())).transpose()?,
        }))
    }
}
