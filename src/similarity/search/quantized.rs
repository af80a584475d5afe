//! Dot products of unit vectors in 16-bit fixed point, which has twice the SIMD width of `f32`.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x16};

use crate::Result;
use crate::runtime::memory;

pub const PANEL_SIZE: usize = 16;
pub const TILE_HEIGHT: usize = 4;
/// The fixed-point value of 1. Rounding at most doubles a value, so dot products fit in an `i32`.
const SCALE: f32 = 16384.0;

/// Two adjacent coordinates of each row of a panel, in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct CoordinatePairs([i32; PANEL_SIZE]);

/// Vectors of a norm of at most about 1, in panels of [`PANEL_SIZE`] rows padded with zeros.
pub struct QuantizedRows {
    pairs: Vec<CoordinatePairs>,
    pairs_per_row: usize,
}

impl QuantizedRows {
    pub fn new(row_count: usize, width: usize) -> Result<Self> {
        let pairs_per_row = width.div_ceil(2);
        let pair_count = row_count.div_ceil(PANEL_SIZE) * pairs_per_row;
        Ok(Self {
            pairs: memory::allocate_filled(CoordinatePairs::default(), pair_count)?,
            pairs_per_row,
        })
    }

    /// `coordinates` is padded with zeros to an even length.
    pub fn set_row(&mut self, row: usize, coordinates: &[f32]) {
        // Adding 1.5 * 2**23 leaves the nearest integer in the low bits of the mantissa.
        let quantize = |value: f32| (value * SCALE + 12_582_912.0).to_bits() & 0xffff;
        let panel = &mut self.pairs[row / PANEL_SIZE * self.pairs_per_row..][..self.pairs_per_row];
        for (pairs, &[low, high]) in panel.iter_mut().zip(coordinates.as_chunks().0) {
            pairs.0[row % PANEL_SIZE] = (quantize(low) | quantize(high) << 16) as i32;
        }
    }

    #[inline(always)]
    pub fn get_panel(&self, row: usize) -> &[CoordinatePairs] {
        &self.pairs[row / PANEL_SIZE * self.pairs_per_row..][..self.pairs_per_row]
    }

    /// Returns a lower bound on the fixed-point dot product of two vectors whose exact dot product
    /// is at least `threshold`, if each was stored from coordinates within a distance of `error`.
    pub fn quantize_threshold(&self, threshold: f64, error: f64) -> i32 {
        let scale = f64::from(SCALE);
        let error = error + 0.5 * (2.0 * self.pairs_per_row as f64).sqrt() / scale;
        ((threshold - error * (2.0 + error)) * scale * scale).floor() as i32
    }
}

/// Compares [`TILE_HEIGHT`] rows of `queries`, from row `TILE_HEIGHT * tile`, with all `targets`.
/// Bit `PANEL_SIZE * query + target` is set if their dot product is at least `minimum`.
#[inline(always)]
pub fn screen_tile<S: Simd>(
    simd: S,
    queries: &[CoordinatePairs],
    tile: usize,
    targets: &[CoordinatePairs],
    minimum: i32,
) -> u64 {
    let first_lane = tile % (PANEL_SIZE / TILE_HEIGHT) * TILE_HEIGHT;
    let mut sums = [i32x16::splat(simd, 0); TILE_HEIGHT];
    for (queries, targets) in queries.iter().zip(targets) {
        let targets: i16x32<S> = i32x16::from_slice(simd, &targets.0).bitcast();
        for (lane, sum) in sums.iter_mut().enumerate() {
            let query: i16x32<S> = i32x16::splat(simd, queries.0[first_lane + lane]).bitcast();
            *sum += query.pairwise_dot_product(targets);
        }
    }
    if sums[0].max(sums[1]).max(sums[2].max(sums[3])).simd_lt(minimum).all_true() {
        return 0;
    }
    let mut mask = 0;
    for (lane, sum) in sums.iter().enumerate() {
        mask |= sum.simd_ge(minimum).to_bitmask() << (PANEL_SIZE * lane);
    }
    mask
}
