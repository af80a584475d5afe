//! Short vectors whose dot products are upper bounds on the cosines of long ones.
//!
//! A unit vector maps to its coordinates in an orthonormal basis, followed by the norm of its
//! residual. By the Cauchy-Schwarz inequality the bound holds for any basis. It is tightest for
//! the principal components, which one step of subspace iteration on a sample approximates.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::dense::{get_padded_width, normalize_row};
use super::driver::SearchOperands;
use super::metric::compute_dot_product;
use crate::Result;
use crate::runtime::interrupt::{self, InterruptChecker};
use crate::runtime::{memory, vectorized};
use crate::similarity::MatrixView;

/// Component counts are multiples of this, the lane count of the matrix product.
const COMPONENT_STEP: usize = 16;
const MAX_COMPONENTS: usize = 256;
const TRAINING_ROWS: usize = 1024;
const VALIDATION_ROWS: usize = 256;
/// The cost of verifying a pair, over the cost of screening it on all columns.
const VERIFICATION_COST: usize = 64;

pub struct PcaProjection {
    /// Row-major, with one component per column.
    basis: Vec<f32>,
    width: usize,
    component_count: usize,
}

impl PcaProjection {
    /// Returns the projection with the lowest estimated search cost, or `None` if screening on all
    /// columns is cheaper.
    pub fn fit_projection_if_cheaper(
        matrices: &SearchOperands<MatrixView>,
        threshold: f64,
    ) -> Result<Option<Self>> {
        let (queries, targets) = (&matrices.queries, matrices.targets());
        let width = get_padded_width(queries);
        let max_count = (width / 2).min(MAX_COMPONENTS) / COMPONENT_STEP * COMPONENT_STEP;
        let pair_count =
            queries.row_count * targets.row_count / if matrices.is_self_join() { 2 } else { 1 };
        // Each row that is multiplied by the basis costs about as much as `max_count` * 3 pairs.
        let multiplied_rows = 4 * TRAINING_ROWS + queries.row_count;
        if max_count == 0 || pair_count < 3 * max_count * multiplied_rows {
            return Ok(None);
        }
        let full =
            Self::fit_components(&sample_rows(queries, TRAINING_ROWS, 0)?, width, max_count)?;
        let samples = [
            full.compute_coordinates(&sample_rows(queries, VALIDATION_ROWS, 1)?)?,
            full.compute_coordinates(&sample_rows(targets, VALIDATION_ROWS, 2)?)?,
        ];
        let candidate_counts = count_candidates(&samples, max_count, threshold as f32)?;
        let costs = candidate_counts.iter().zip(1..).map(|(candidate_count, step)| {
            let verification = candidate_count * VERIFICATION_COST * width / VALIDATION_ROWS.pow(2);
            (step * COMPONENT_STEP + verification, step * COMPONENT_STEP)
        });
        let Some((_, component_count)) = costs.min().filter(|&(cost, _)| cost < width) else {
            return Ok(None);
        };
        let mut basis = memory::with_capacity(width * component_count)?;
        basis.extend(full.basis.chunks(max_count).flat_map(|row| &row[..component_count]));
        Ok(Some(Self { basis, width, component_count }))
    }

    fn fit_components(sample: &[f32], width: usize, component_count: usize) -> Result<Self> {
        let initial_basis = transpose_matrix(&sample[..component_count * width], width)?;
        let scores = multiply_matrices(sample, &initial_basis, component_count)?;
        let directions =
            multiply_matrices(&transpose_matrix(sample, width)?, &scores, component_count)?;
        let basis = orthonormalize_columns(&directions, component_count)?;
        Ok(Self { basis, width, component_count })
    }

    pub fn get_output_width(&self) -> usize {
        self.component_count + 2
    }

    /// Bounds the distance between computed and exact coordinates. Each is an `f32` dot product of
    /// unit vectors, and `EPSILON` is twice the unit roundoff.
    pub fn compute_error_bound(&self) -> f64 {
        (self.component_count as f64).sqrt() * (self.width + 4) as f64 * f64::from(f32::EPSILON)
    }

    fn compute_coordinates(&self, units: &[f32]) -> Result<Vec<f32>> {
        multiply_matrices(units, &self.basis, self.component_count)
    }

    /// Maps each row of `units` to its coordinates, an upper bound on its residual norm, and 0.
    pub fn project_rows(&self, units: &[f32]) -> Result<Vec<f32>> {
        let mut output = memory::with_capacity(units.len() / self.width * self.get_output_width())?;
        for coordinates in self.compute_coordinates(units)?.chunks(self.component_count) {
            let squared_norm: f64 = coordinates.iter().map(|&value| f64::from(value).powi(2)).sum();
            let min_norm = (squared_norm.sqrt() - self.compute_error_bound()).clamp(0.0, 1.0);
            output.extend_from_slice(coordinates);
            output.extend([(1.0 - min_norm * min_norm).sqrt() as f32, 0.0]);
        }
        Ok(output)
    }
}

/// Returns `count` normalized rows. A golden-ratio sequence avoids aliasing with periodic data.
fn sample_rows(matrix: &MatrixView, count: usize, stream: usize) -> Result<Vec<f32>> {
    let width = get_padded_width(matrix);
    let (mut buffer, mut units) =
        (memory::allocate_zeroed(width)?, memory::allocate_zeroed(count * width)?);
    for (index, unit) in (stream * TRAINING_ROWS..).zip(units.chunks_mut(width)) {
        let fraction = (index as u32).wrapping_mul(0x9e37_79b9) as usize;
        // The pass over all rows reports the first invalid one. Here it stays a row of zeros.
        normalize_row(matrix, (fraction * matrix.row_count) >> 32, &mut buffer, unit).ok();
    }
    Ok(units)
}

/// For each multiple of [`COMPONENT_STEP`] components, counts the sampled pairs that pass.
fn count_candidates(samples: &[Vec<f32>; 2], width: usize, threshold: f32) -> Result<Vec<usize>> {
    let step_count = width / COMPONENT_STEP;
    let multiply = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let compute_residuals = |sample: &[f32]| -> Result<Vec<f32>> {
        let mut residuals = memory::with_capacity(VALIDATION_ROWS * step_count)?;
        for row in sample.chunks(width) {
            residuals.extend(row.chunks(COMPONENT_STEP).scan(1.0, |remainder, chunk| {
                *remainder -= multiply(chunk, chunk);
                Some(remainder.max(0.0).sqrt())
            }));
        }
        Ok(residuals)
    };
    let residuals = [compute_residuals(&samples[0])?, compute_residuals(&samples[1])?];
    let iterate_rows =
        |index: usize| samples[index].chunks(width).zip(residuals[index].chunks(step_count));
    let mut counts = memory::allocate_zeroed(step_count)?;
    vectorized!(simd => for (a, a_residuals) in iterate_rows(0) {
        for (b, b_residuals) in iterate_rows(1) {
            let mut sums = f32x16::splat(simd, 0.0);
            for (step, count) in counts.iter_mut().enumerate() {
                let range = step * COMPONENT_STEP..(step + 1) * COMPONENT_STEP;
                sums += f32x16::from_slice(simd, &a[range.clone()])
                    * f32x16::from_slice(simd, &b[range]);
                // The bound only decreases with more components.
                if sums.reduce_sum() + a_residuals[step] * b_residuals[step] < threshold {
                    break;
                }
                *count += 1;
            }
        }
    });
    Ok(counts)
}

fn transpose_matrix(matrix: &[f32], width: usize) -> Result<Vec<f32>> {
    let mut output = memory::with_capacity(matrix.len())?;
    for column in 0..width {
        output.extend(matrix.chunks_exact(width).map(|row| row[column]));
    }
    Ok(output)
}

/// Applies Gram-Schmidt twice in float64. A linearly dependent column becomes zero.
fn orthonormalize_columns(matrix: &[f32], column_count: usize) -> Result<Vec<f32>> {
    let length = matrix.len() / column_count;
    let mut vectors =
        memory::collect(transpose_matrix(matrix, column_count)?.into_iter().map(f64::from))?;
    for index in 0..column_count {
        interrupt::check_pending()?;
        let (previous, vector) = vectors[..(index + 1) * length].split_at_mut(index * length);
        vectorized!(_ => {
            let initial_norm = compute_dot_product(vector, vector).sqrt();
            for _ in 0..2 {
                for other in previous.chunks(length) {
                    let overlap = compute_dot_product(vector, other);
                    for (value, other) in vector.iter_mut().zip(other) {
                        *value -= overlap * other;
                    }
                }
            }
            let norm = compute_dot_product(vector, vector).sqrt();
            let factor = if norm > 1e-7 * initial_norm { norm.recip() } else { 0.0 };
            for value in vector {
                *value *= factor;
            }
        });
    }
    transpose_matrix(&memory::collect(vectors.into_iter().map(|value| value as f32))?, length)
}

/// Multiplies row-major matrices. `a` has a multiple of 4 rows, and `b` has `width` columns, a
/// multiple of [`COMPONENT_STEP`].
fn multiply_matrices(a: &[f32], b: &[f32], width: usize) -> Result<Vec<f32>> {
    let depth = b.len() / width;
    let (mut product, mut checker) =
        (memory::allocate_zeroed(a.len() / depth * width)?, InterruptChecker::default());
    for (a, product) in a.chunks(4 * depth).zip(product.chunks_mut(4 * width)) {
        checker.advance(b.len())?;
        let rows: [&[f32]; 4] = std::array::from_fn(|row| &a[row * depth..][..depth]);
        vectorized!(simd => for column in (0..width).step_by(COMPONENT_STEP) {
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            for index in 0..depth {
                let b = f32x16::from_slice(simd, &b[index * width + column..][..COMPONENT_STEP]);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum = b.mul_add(row[index], *sum);
                }
            }
            for (row, sum) in sums.iter().enumerate() {
                sum.store_slice(&mut product[row * width + column..][..COMPONENT_STEP]);
            }
        });
    }
    Ok(product)
}
