//! The definitions of the similarities, down to the order of their floating-point operations.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimilarityMetric {
    /// The dot product over the product of the Euclidean norms.
    Cosine,
    /// The size of the intersection over the size of the union, for rows of 0 and 1.
    Tanimoto,
}

/// A dot product adds the term of column `c` to partial sum `c % LANE_COUNT`, in ascending column
/// order and without fused multiply-add. Zero terms change no sum, so sparse and dense agree.
pub const LANE_COUNT: usize = 16;

#[inline(always)]
pub fn sum_lanes(mut sums: [f64; LANE_COUNT]) -> f64 {
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            sums[lane] += sums[lane + width];
        }
    }
    sums[0]
}

/// `a` and `b` are padded with zeros to a multiple of [`LANE_COUNT`].
#[inline(always)]
pub fn compute_dot_product(a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [0.0; LANE_COUNT];
    for (a, b) in a.as_chunks::<LANE_COUNT>().0.iter().zip(b.as_chunks::<LANE_COUNT>().0) {
        for lane in 0..LANE_COUNT {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sum_lanes(sums)
}

/// Returns the largest absolute value, or NaN if there is one.
#[inline(always)]
pub fn find_max_magnitude(values: impl Iterator<Item = f64>) -> f64 {
    f64::from_bits(values.fold(0, |max, value| max.max(value.abs().to_bits() as i64)) as u64)
}

/// Returns the power of two that brings `max_magnitude` into `[2**-51, 4)`, where sums of squares
/// neither overflow nor vanish.
#[inline(always)]
pub fn compute_row_scale(max_magnitude: f64) -> f64 {
    let biased_exponent = (max_magnitude.to_bits() >> 52).min(2045);
    f64::from_bits((2046 - biased_exponent) << 52)
}

/// Equal rows give exactly 1, because `sqrt(x * x) == x` in binary floating point.
#[inline(always)]
pub fn compute_cosine(dot_product: f64, squared_norms: [f64; 2]) -> f64 {
    if dot_product == 0.0 {
        return 0.0;
    }
    (dot_product / (squared_norms[0] * squared_norms[1]).sqrt()).min(1.0)
}

/// At least one of `sizes` is positive.
#[inline(always)]
pub fn compute_tanimoto(intersection: usize, sizes: [usize; 2]) -> f64 {
    intersection as f64 / (sizes[0] + sizes[1] - intersection) as f64
}
