//! The exact search for the pairs of rows whose similarity is at least a threshold.
//!
//! Each algorithm screens pairs by a bound that cannot reject a match, and then evaluates the
//! definitions in [`metric`]. So the choice of algorithm affects only the time.

mod accumulated;
mod bit_sliced;
mod dense;
mod driver;
mod metric;
mod postings;
mod prefix;
mod projection;
mod quantized;
mod sparse;
mod sparse_rows;
#[cfg(test)]
mod tests;

pub use metric::SimilarityMetric;

use super::matrix::{MatrixView, RowEntries};
use crate::Result;
use crate::error::ensure;
use driver::SearchOperands;
use sparse_rows::SparseRows;

/// Cosine uses the dense search if at least one value in this many is nonzero.
const MAX_DENSE_VALUES_PER_NONZERO: usize = 12;
/// Tanimoto uses the bit-sliced search if at least one bit of its index in this many is set.
const MAX_BITS_PER_NONZERO: usize = 512;

/// Two row indices and the similarity of those rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SimilarPair {
    pub left: u32,
    pub right: u32,
    pub similarity: f64,
}

/// Receives the completed fraction of a search, on the calling thread. The fraction never
/// decreases, and ends at 1. An error stops the search.
pub type ProgressCallback<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);

#[derive(Clone, Copy)]
pub struct SearchOptions<'a> {
    pub metric: SimilarityMetric,
    /// The minimum similarity, above 0 and at most 1.
    pub threshold: f64,
    /// The search fails as soon as it has found more pairs than this.
    pub max_pairs: usize,
    pub progress: Option<ProgressCallback<'a>>,
}

/// Returns the pairs with a similarity of at least `options.threshold`, sorted by `(left, right)`.
///
/// Without `y`, both indices are rows of `x` and `left < right`. With it, `right` is a row of `y`.
/// Equal rows have a similarity of exactly 1, and a row of zeros is in no pair.
pub fn find_similar_pairs(
    x: &MatrixView,
    y: Option<&MatrixView>,
    options: &SearchOptions,
) -> Result<Vec<SimilarPair>> {
    let threshold = options.threshold;
    ensure!(
        threshold > 0.0 && threshold <= 1.0,
        "threshold must be above 0 and at most 1, but is {threshold:?}."
    );
    if let Some(y) = y {
        ensure!(
            x.column_count == y.column_count,
            "{} has {} columns, but {} has {}. Compute both with the same features.",
            x.name(),
            x.column_count,
            y.name(),
            y.column_count
        );
    }
    let matrices = SearchOperands::new(*x, y.copied());
    if options.metric == SimilarityMetric::Cosine && is_dense(&matrices)? {
        return dense::find_pairs(&matrices, options);
    }
    let rows = matrices.try_map(|matrix| SparseRows::new(matrix, options.metric))?;
    let bit_count = bit_sliced::count_index_bits(matrices.targets().row_count, x.column_count);
    if options.metric == SimilarityMetric::Tanimoto
        && bit_count / MAX_BITS_PER_NONZERO <= rows.count_entries()
    {
        bit_sliced::find_pairs(&rows, x.column_count, options)
    } else {
        sparse::find_pairs(rows, x.column_count, options)
    }
}

/// Estimates from a sample of rows whether the dense search is the faster one.
fn is_dense(matrices: &SearchOperands<MatrixView>) -> Result<bool> {
    const SAMPLE_SIZE: usize = 128;
    let (mut entries, mut nonzero_count, mut value_count) = (RowEntries::new(), 0, 0usize);
    for matrix in matrices.iter() {
        let (step, mut estimate) = (matrix.row_count.div_ceil(SAMPLE_SIZE).max(1), 0);
        for row in (0..matrix.row_count).step_by(step) {
            matrix.read_entries(row, &mut entries)?;
            estimate += entries.len() * step;
        }
        // The cap keeps the memory linear in the input when the sample is unrepresentative.
        nonzero_count += estimate.min(matrix.count_stored_values());
        value_count = value_count.saturating_add(matrix.row_count * matrix.column_count);
    }
    Ok(nonzero_count > value_count / MAX_DENSE_VALUES_PER_NONZERO)
}
