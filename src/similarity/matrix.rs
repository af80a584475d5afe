//! A borrowed matrix, dense or CSR, whose rows read the same in every storage format.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, u8x64};

use crate::Result;
use crate::error::ensure;
use crate::runtime::{memory, vectorized};

/// The stored values of a matrix. Booleans are `U8`.
#[derive(Clone, Copy)]
pub enum MatrixValues<'a> {
    U8(&'a [u8]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

macro_rules! with_values {
    ($source:expr, $values:ident => $body:expr) => {
        match $source {
            MatrixValues::U8($values) => $body,
            MatrixValues::F32($values) => $body,
            MatrixValues::F64($values) => $body,
        }
    };
}

/// An index array, in either of SciPy's index types.
#[derive(Clone, Copy)]
pub enum IndexSlice<'a> {
    I32(&'a [i32]),
    I64(&'a [i64]),
}

impl IndexSlice<'_> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::I32(indices) => indices.len(),
            Self::I64(indices) => indices.len(),
        }
    }

    #[inline]
    pub(super) fn get(self, position: usize) -> i64 {
        match self {
            Self::I32(indices) => indices[position].into(),
            Self::I64(indices) => indices[position],
        }
    }
}

/// The nonzero entries of a row as `(column, value)`, in ascending column order.
pub(super) type RowEntries = Vec<(u32, f64)>;

/// A matrix with fewer than 2**32 rows and columns.
#[derive(Clone, Copy)]
pub struct MatrixView<'a> {
    name: &'a str,
    values: MatrixValues<'a>,
    /// The row offsets and the column indices. `None` means row-major dense storage.
    csr: Option<(IndexSlice<'a>, IndexSlice<'a>)>,
    selected_rows: Option<&'a [u32]>,
    pub(super) row_count: usize,
    pub(super) column_count: usize,
}

impl<'a> MatrixView<'a> {
    /// Wraps row-major `values`. Error messages call the matrix `name`.
    pub fn from_dense(name: &'a str, shape: [usize; 2], values: MatrixValues<'a>) -> Result<Self> {
        let matrix = Self::new(name, shape, values, None)?;
        let value_count = matrix.count_stored_values();
        ensure!(
            shape[0].checked_mul(shape[1]) == Some(value_count),
            "{name} has shape {shape:?}, but holds {value_count} values."
        );
        Ok(matrix)
    }

    /// Wraps SciPy's CSR arrays. Columns may be unsorted, explicit zeros are ignored, and
    /// duplicate entries are summed in float64.
    pub fn from_csr(
        name: &'a str,
        shape: [usize; 2],
        indptr: IndexSlice<'a>,
        indices: IndexSlice<'a>,
        values: MatrixValues<'a>,
    ) -> Result<Self> {
        let matrix = Self::new(name, shape, values, Some((indptr, indices)))?;
        let (row_count, entry_count) = (shape[0], indices.len().min(matrix.count_stored_values()));
        ensure!(
            indptr.len() == row_count + 1
                && indptr.get(0) == 0
                && (0..row_count).all(|row| indptr.get(row) <= indptr.get(row + 1))
                && indptr.get(row_count) <= entry_count as i64,
            "{name} is not a valid CSR matrix: indptr must hold {} non-decreasing offsets from 0 \
             to at most {entry_count}, but has {} offsets, starting with {:?}. Rebuild the matrix.",
            row_count + 1,
            indptr.len(),
            (0..indptr.len().min(5)).map(|row| indptr.get(row)).collect::<Vec<_>>()
        );
        Ok(matrix)
    }

    fn new(
        name: &'a str,
        shape: [usize; 2],
        values: MatrixValues<'a>,
        csr: Option<(IndexSlice<'a>, IndexSlice<'a>)>,
    ) -> Result<Self> {
        ensure!(
            shape.iter().all(|&length| length < u32::MAX as usize),
            "{name} has shape {shape:?}, but both dimensions must be below 2**32 - 1."
        );
        let [row_count, column_count] = shape;
        Ok(Self { name, values, csr, selected_rows: None, row_count, column_count })
    }

    /// Returns a view of `rows`, which index the stored matrix.
    pub(super) fn select_rows(self, rows: &'a [u32]) -> Self {
        Self { selected_rows: Some(rows), row_count: rows.len(), ..self }
    }

    pub(super) fn name(&self) -> &str {
        self.name
    }

    pub(super) fn count_stored_values(&self) -> usize {
        with_values!(self.values, values => values.len())
    }

    #[inline]
    fn get_stored_row(&self, row: usize) -> usize {
        self.selected_rows.map_or(row, |rows| rows[row] as usize)
    }

    #[inline]
    fn get_value_range(&self, row: usize) -> Range<usize> {
        let row = self.get_stored_row(row);
        match self.csr {
            Some((indptr, _)) => indptr.get(row) as usize..indptr.get(row + 1) as usize,
            None => row * self.column_count..(row + 1) * self.column_count,
        }
    }

    /// Replaces `entries` by those of `row`. The values are not validated.
    pub(super) fn read_entries(&self, row: usize, entries: &mut RowEntries) -> Result<()> {
        let range = self.get_value_range(row);
        entries.clear();
        memory::reserve(entries, range.len())?;
        let Some((_, indices)) = self.csr else {
            vectorized!(simd => match self.values {
                MatrixValues::U8(values) => push_nonzeros::<_, u8x64<_>>(simd, &values[range], entries),
                MatrixValues::F32(values) => push_nonzeros::<_, f32x16<_>>(simd, &values[range], entries),
                MatrixValues::F64(values) => push_nonzeros::<_, f64x8<_>>(simd, &values[range], entries),
            });
            return Ok(());
        };
        for position in range {
            let column = indices.get(position);
            ensure!(
                (0..self.column_count as i64).contains(&column),
                "{} is not a valid CSR matrix: row {} has column index {column}, but there are {} \
                 columns.",
                self.name,
                self.get_stored_row(row),
                self.column_count
            );
            let value = with_values!(self.values, values => convert_to_f64(values[position]));
            entries.push((column as u32, value));
        }
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            entries.dedup_by(|next, first| {
                let is_duplicate = next.0 == first.0;
                if is_duplicate {
                    first.1 += next.1;
                }
                is_duplicate
            });
        }
        entries.retain(|&(_, value)| value != 0.0);
        Ok(())
    }

    /// Writes `row` times `scale` to the first `column_count` items of `output`.
    #[inline(always)]
    pub(super) fn read_scaled(&self, row: usize, scale: f64, output: &mut [f64]) -> Result<()> {
        if self.csr.is_some() {
            let mut entries = RowEntries::new();
            self.read_entries(row, &mut entries)?;
            output.fill(0.0);
            for (column, value) in entries {
                output[column as usize] = value * scale;
            }
        } else {
            with_values!(self.values, values => {
                for (output, &value) in output.iter_mut().zip(&values[self.get_value_range(row)]) {
                    *output = convert_to_f64(value) * scale;
                }
            });
        }
        Ok(())
    }

    /// Fails unless `value`, which is in `row`, is finite.
    #[inline]
    pub(super) fn check_finite(&self, row: usize, value: f64) -> Result<()> {
        ensure!(
            value.is_finite(),
            "Row {} of {} contains NaN or infinity: {value}. Remove the row, or impute its values.",
            self.get_stored_row(row),
            self.name
        );
        Ok(())
    }

    /// Fails unless the nonzero `value`, which is in `row`, is 1.
    #[inline]
    pub(super) fn check_binary(&self, row: usize, value: f64) -> Result<()> {
        self.check_finite(row, value)?;
        ensure!(
            value == 1.0,
            "metric=\"tanimoto\" needs values of 0 or 1, but row {} of {} contains {value:?}. \
             Binarize the values, or use metric=\"cosine\".",
            self.get_stored_row(row),
            self.name
        );
        Ok(())
    }
}

#[inline(always)]
fn convert_to_f64(value: impl Into<f64>) -> f64 {
    value.into()
}

#[inline(always)]
fn push_nonzeros<S: Simd, V: SimdBase<S, Element: Into<f64> + From<u8>>>(
    simd: S,
    values: &[V::Element],
    entries: &mut RowEntries,
) {
    let zero = V::splat(simd, 0u8.into());
    for (index, chunk) in values.chunks(64).enumerate() {
        let mut zero_mask = 0;
        if chunk.len() == 64 {
            for lane in (0..64).step_by(V::LEN) {
                let vector = V::from_slice(simd, &chunk[lane..lane + V::LEN]);
                zero_mask |= vector.simd_eq(zero).to_bitmask() << lane;
            }
        } else {
            zero_mask = u64::MAX << chunk.len();
            for (lane, &value) in chunk.iter().enumerate() {
                zero_mask |= u64::from(convert_to_f64(value) == 0.0) << lane;
            }
        }
        for lane in iterate_set_bits(!zero_mask) {
            entries.push(((64 * index + lane) as u32, convert_to_f64(chunk[lane])));
        }
    }
}

/// Yields the indices of the set bits of `mask`, in ascending order.
#[inline(always)]
pub(super) fn iterate_set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}
