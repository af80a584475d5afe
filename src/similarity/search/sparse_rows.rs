//! A validated copy of a matrix's nonzero entries.

use std::ops::Range;

use super::driver::SearchOperands;
use super::metric::{self, LANE_COUNT, SimilarityMetric};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;
use crate::similarity::matrix::{MatrixView, RowEntries};

pub struct SparseRows {
    offsets: Vec<usize>,
    /// Ascending within each row.
    pub columns: Vec<u32>,
    /// Scaled by [`metric::compute_row_scale`]. Empty for Tanimoto, where every value is 1.
    pub values: Vec<f64>,
    pub squared_norms: Vec<f64>,
}

impl SearchOperands<SparseRows> {
    /// Returns the number of nonzero entries in both matrices.
    pub fn count_entries(&self) -> usize {
        self.iter().map(|rows| rows.columns.len()).sum()
    }
}

impl SparseRows {
    pub fn new(matrix: &MatrixView, metric: SimilarityMetric) -> Result<Self> {
        let mut rows = Self {
            offsets: memory::allocate_zeroed(matrix.row_count + 1)?,
            columns: Vec::new(),
            values: Vec::new(),
            squared_norms: memory::allocate_zeroed(matrix.row_count)?,
        };
        let (mut entries, mut checker) = (RowEntries::new(), InterruptChecker::default());
        let values_per_row = matrix.count_stored_values() / matrix.row_count.max(1);
        for row in 0..matrix.row_count {
            checker.advance(1 + values_per_row)?;
            matrix.read_entries(row, &mut entries)?;
            memory::reserve(&mut rows.columns, entries.len())?;
            rows.columns.extend(entries.iter().map(|entry| entry.0));
            rows.offsets[row + 1] = rows.columns.len();
            if metric == SimilarityMetric::Tanimoto {
                entries.iter().try_for_each(|entry| matrix.check_binary(row, entry.1))?;
                rows.squared_norms[row] = entries.len() as f64;
                continue;
            }
            let max_magnitude = metric::find_max_magnitude(entries.iter().map(|entry| entry.1));
            matrix.check_finite(row, max_magnitude)?;
            let (scale, mut sums) = (metric::compute_row_scale(max_magnitude), [0.0; LANE_COUNT]);
            memory::reserve(&mut rows.values, entries.len())?;
            for &(column, value) in &entries {
                let value = value * scale;
                sums[column as usize % LANE_COUNT] += value * value;
                rows.values.push(value);
            }
            rows.squared_norms[row] = metric::sum_lanes(sums);
        }
        Ok(rows)
    }

    pub fn row_count(&self) -> usize {
        self.squared_norms.len()
    }

    #[inline(always)]
    pub fn get_range(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    #[inline(always)]
    pub fn get_columns(&self, row: usize) -> &[u32] {
        &self.columns[self.get_range(row)]
    }

    #[inline(always)]
    pub fn get_value(&self, position: usize) -> f64 {
        self.values.get(position).copied().unwrap_or(1.0)
    }
}
