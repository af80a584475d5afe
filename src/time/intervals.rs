//! Dividing unsorted times into intervals, in one pass and without ranking them.

use fearless_simd::{mask8x64, prelude::*, u8x64};

use crate::Result;
use crate::encoding::{Code, Labels, with_width};
use crate::runtime::{memory, threads, vectorized};

/// Up to this many boundaries, one vector comparison each is faster than a table look-up.
const MAX_COMPARED_BOUNDARIES: usize = 2;
const NO_EXTREMES: [i64; 2] = [i64::MAX, i64::MIN];

/// The rows' times, divided at some keys.
pub struct TimeIntervals {
    /// For each row, the number of boundaries at or below its key.
    pub labels: Labels,
    /// The first and the last key of each interval. In an empty one, the first exceeds the last.
    pub extremes: Vec<[i64; 2]>,
}

impl TimeIntervals {
    /// Divides `keys` at `boundaries`, which must be in strictly ascending order.
    pub fn new(keys: &[i64], boundaries: &[i64]) -> Result<Self> {
        let (n_intervals, grid) = (boundaries.len() + 1, IntervalGrid::new(boundaries)?);
        let chunk_len = threads::compute_chunk_len(keys.len());
        with_width!(n_intervals, C => {
            let mut codes: Vec<C> = memory::allocate_zeroed(keys.len())?;
            let chunks = keys.chunks(chunk_len).zip(codes.chunks_mut(chunk_len));
            let chunk_extremes = threads::map_tasks(keys.len(), chunks, |(keys, codes)| {
                let mut extremes = memory::allocate_filled(NO_EXTREMES, n_intervals)?;
                if boundaries.len() <= MAX_COMPARED_BOUNDARIES {
                    vectorized!(simd => grid.label_keys_by_comparison(simd, keys, codes, &mut extremes));
                } else {
                    grid.label_keys(keys, codes, &mut extremes);
                }
                Ok(extremes)
            })?;
            let mut extremes = memory::allocate_filled(NO_EXTREMES, n_intervals)?;
            for chunk in chunk_extremes {
                for (total, [first, last]) in extremes.iter_mut().zip(chunk) {
                    *total = [total[0].min(first), total[1].max(last)];
                }
            }
            Ok(Self { labels: Labels::new(codes, n_intervals), extremes })
        })
    }

    /// Returns up to `sample_len` of `keys`, in ascending order and without duplicates.
    pub fn sample_keys(keys: &[i64], sample_len: usize) -> Result<Vec<i64>> {
        // Multiples of the golden ratio are evenly spread, and have no period that a panel shares.
        let mut sample = memory::collect((0..sample_len.min(keys.len())).map(|index| {
            let fraction = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
            keys[((fraction * keys.len() as u64) >> 32) as usize]
        }))?;
        sample.sort_unstable();
        sample.dedup();
        Ok(sample)
    }
}

/// Cells of equal width over the boundaries. Most cells lie in one interval.
struct IntervalGrid<'a> {
    boundaries: &'a [i64],
    key_range: [i64; 2],
    shift: u32,
    /// The interval in which each cell starts.
    cell_labels: Vec<u32>,
}

impl<'a> IntervalGrid<'a> {
    fn new(boundaries: &'a [i64]) -> Result<Self> {
        let n_cells = (64 * boundaries.len()).clamp(2, 1 << 16).next_power_of_two();
        let (first, last) = (boundaries.first().unwrap_or(&0), boundaries.last().unwrap_or(&0));
        let shift =
            (last.abs_diff(*first) / (n_cells as u64 / 2)).checked_ilog2().map_or(0, |log| log + 1);
        // One cell on each side takes all the keys beyond the boundaries.
        let margin = 1_u64.checked_shl(shift).unwrap_or(u64::MAX);
        let key_range =
            [first.saturating_sub_unsigned(margin), last.saturating_add_unsigned(margin)];
        let (shift, mut label) = (shift.min(63), 0);
        let table_len = (key_range[1].abs_diff(key_range[0]) >> shift) as usize + 1;
        let cell_labels = memory::collect((0..table_len).map(|cell| {
            let start = key_range[0].wrapping_add_unsigned((cell as u64) << shift);
            label += boundaries[label..].iter().take_while(|&&boundary| boundary <= start).count();
            label as u32
        }))?;
        Ok(Self { boundaries, key_range, shift, cell_labels })
    }

    /// Labels blocks whose keys all lie within the known extremes of an interval, as most do in
    /// unsorted times, and passes the other blocks to [`Self::label_keys`].
    #[inline(always)]
    fn label_keys_by_comparison<S: Simd, C: Code>(
        &self,
        simd: S,
        keys: &[i64],
        codes: &mut [C],
        extremes: &mut [[i64; 2]],
    ) {
        let ((blocks, rest), (code_blocks, rest_codes)) =
            (keys.as_chunks::<64>(), codes.as_chunks_mut::<64>());
        for (block, codes) in blocks.iter().zip(code_blocks) {
            (0..8).for_each(|line| memory::prefetch(block, 512 + 8 * line));
            let (mut labelled, mut labels) = (0, u8x64::splat(simd, 0));
            for (&[first, last], label) in extremes.iter().zip(0..) {
                let mut outside = 0;
                for (index, keys) in block.chunks_exact(S::i64s::LEN).enumerate() {
                    let keys = S::i64s::from_slice(simd, keys);
                    outside |= (keys.simd_lt(first) | keys.simd_gt(last)).to_bitmask()
                        << (index * S::i64s::LEN);
                }
                labelled |= !outside;
                labels =
                    mask8x64::from_bitmask(simd, outside).select(labels, u8x64::splat(simd, label));
            }
            if labelled == u64::MAX {
                *codes = std::array::from_fn(|lane| C::new(labels[lane].into()));
            } else {
                self.label_keys(block, codes, extremes);
            }
        }
        self.label_keys(rest, rest_codes, extremes);
    }

    fn label_keys<C: Code>(&self, keys: &[i64], codes: &mut [C], extremes: &mut [[i64; 2]]) {
        let ([low, high], shift, cell_labels) = (self.key_range, self.shift, &self.cell_labels[..]);
        for (code, &key) in codes.iter_mut().zip(keys) {
            let cell = key.max(low).min(high).wrapping_sub(low) as u64 >> shift;
            let mut label = cell_labels[cell as usize] as usize;
            // A key between two keys of an interval is in that interval, and is not a new extreme.
            let [first, last] = extremes[label];
            if key < first || key > last {
                if self.boundaries.get(label).is_some_and(|&boundary| boundary <= key) {
                    label = self.boundaries.partition_point(|&boundary| boundary <= key);
                }
                let [first, last] = extremes[label];
                extremes[label] = [first.min(key), last.max(key)];
            }
            *code = C::new(label);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{collect_codes, make_proptest_config};

    fn make_key_strategy() -> impl Strategy<Value = i64> {
        prop_oneof![-20..20_i64, any::<i64>(), i64::MIN..i64::MIN + 3, i64::MAX - 2..=i64::MAX]
    }

    proptest! {
        #![proptest_config(make_proptest_config())]

        #[test]
        fn labels_and_extremes_match_binary_search(
            keys in prop::collection::vec(make_key_strategy(), 0..600),
            boundaries in prop::collection::btree_set(make_key_strategy(), 0..6),
        ) {
            let boundaries: Vec<_> = boundaries.into_iter().collect();
            let intervals = TimeIntervals::new(&keys, &boundaries).unwrap();
            let mut extremes = vec![NO_EXTREMES; boundaries.len() + 1];
            for (&key, label) in keys.iter().zip(collect_codes(&intervals.labels)) {
                let expected = boundaries.partition_point(|&boundary| boundary <= key);
                assert_eq!(label as usize, expected);
                extremes[expected] = [extremes[expected][0].min(key), extremes[expected][1].max(key)];
            }
            assert_eq!(intervals.extremes, extremes);
        }
    }
}
