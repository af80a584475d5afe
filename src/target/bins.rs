//! Binning ranked numbers.

use crate::Result;
use crate::encoding::Labels;
use crate::runtime::memory;

/// Returns the bin of each sorted distinct value, given the `counts` of the values.
///
/// There are about `n_bins` bins of equal size. Equal values are in the same bin, and a bin with
/// fewer than `min_bin_size` rows is merged with an adjacent one.
pub fn compute_quantile_bins(counts: &[u64], n_bins: u32, min_bin_size: u64) -> Result<Labels> {
    let n_rows: u128 = counts.iter().copied().map(u128::from).sum();
    let n_bins = u128::from(n_bins).min(n_rows);
    let (mut n_rows_below, mut quantile) = (0, 0);
    let (mut bin, mut bin_size) = (0u32, 0);
    let mut bin_ids = memory::collect(counts.iter().map(|&count| {
        // A value goes to the quantile that contains its middle row.
        let last = quantile;
        while (2 * n_rows_below + u128::from(count)) * n_bins >= 2 * (quantile + 1) * n_rows {
            quantile += 1;
        }
        if quantile > last && bin_size >= min_bin_size.max(1) {
            (bin, bin_size) = (bin + 1, 0);
        }
        n_rows_below += u128::from(count);
        bin_size += count;
        bin
    }))?;
    if bin_size < min_bin_size && bin > 0 {
        bin -= 1;
        bin_ids.iter_mut().rev().take_while(|last| **last > bin).for_each(|last| *last = bin);
    }
    Labels::from_values(&bin_ids, bin as usize + 1, |bin| bin)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::collect_codes;

    #[test]
    fn small_bins_are_merged_with_adjacent_bin() {
        let bins = |min_bin_size| {
            collect_codes(&compute_quantile_bins(&[2, 50, 5, 41, 2], 20, min_bin_size).unwrap())
        };
        assert_eq!(bins(1), [0, 1, 2, 3, 4]);
        assert_eq!(bins(3), [0, 0, 1, 2, 2]);
    }
}
