//! Exact assignment of rows that have one stratum each, which needs no search.

use super::StratificationColumn;
use super::rounding::{SubsetCounts, round_table};
use crate::Result;
use crate::encoding::Labels;
use crate::random::{self, Mt19937};
use crate::runtime::memory;
use crate::schemes::stratified::{assign_fold_ids, assign_round_robin};

/// Returns the fold of each row. Strata are assigned round-robin, so the counts of each stratum,
/// and of each bin, differ by at most one between folds.
pub fn assign_folds(
    column: &StratificationColumn,
    n_folds: usize,
    rng: &mut Mt19937,
) -> Result<Labels> {
    assign_round_robin(&column.labels, &draw_stratum_order(column, rng)?, n_folds, Some(rng))
}

/// Returns the subset of each row, by controlled rounding of the counts of the bins and then of the
/// strata within each bin.
///
/// `used` has either three sizes that sum to the row count, or two. Remaining rows get label 2.
pub fn assign_subsets(
    column: &StratificationColumn,
    used: &[u32],
    rng: &mut Mt19937,
) -> Result<Labels> {
    let n_rows = column.labels.n_rows();
    let sizes: SubsetCounts = [used[0], used[1], n_rows as u32 - used[0] - used[1]];
    let (order, counts) = (draw_stratum_order(column, rng)?, column.labels.counts()?);
    let count_of = |&stratum: &u32| counts[stratum as usize];
    let bin_of = |stratum: u32| column.bins.as_ref().map_or(0, |bins| bins.get(stratum as usize));
    let bins = || order.chunk_by(|&a, &b| bin_of(a) == bin_of(b));

    let (mut bin_counts, mut stratum_counts) = (Vec::new(), memory::with_capacity(order.len())?);
    round_table(bins().map(|bin| bin.iter().map(count_of).sum()), sizes, rng, &mut bin_counts)?;
    for (bin, sizes) in bins().zip(bin_counts) {
        round_table(bin.iter().map(count_of), sizes, rng, &mut stratum_counts)?;
    }
    let mut subset_ids: Vec<u8> = memory::with_capacity(n_rows)?;
    for (&count, subset) in stratum_counts.iter().flat_map(|cells| cells.iter().zip(0..)) {
        subset_ids.resize(subset_ids.len() + count as usize, subset);
    }
    assign_fold_ids(&column.labels, &order, subset_ids, 3, Some(rng))
}

/// Returns the strata in ascending order of bin, and in random order within each bin.
fn draw_stratum_order(column: &StratificationColumn, rng: &mut Mt19937) -> Result<Vec<u32>> {
    let Some(bins) = &column.bins else { return random::draw_permutation(rng, column.n_strata) };
    let mut order = memory::collect(0..column.n_strata as u32)?;
    random::shuffle_segments(rng, &mut order, bins.counts()?)?;
    Ok(order)
}
