//! Encodes integers and floats.

use super::factorizer::HashKey;
use super::{Code, Labels, distinct, with_width};
use crate::runtime::{memory, threads, vectorized};
use crate::{Error, Result};

/// A primitive integer or float type that can be encoded.
pub trait Number: Copy + Send + Sync {
    /// Whether the type is a float, and so can represent missing values.
    const IS_FLOAT: bool;
    /// An integer type that preserves the equality and the order of the values.
    type Key: HashKey;
    /// Returns the order-preserving key of the value.
    fn key(self) -> Self::Key;
    /// Returns the value whose key is `key`.
    fn from_key(key: Self::Key) -> Self;
    /// Returns true for every integer type, and for a float that is an integer within `i64`'s
    /// range.
    fn is_integer(self) -> bool;
    /// Returns false for NaN and infinity.
    fn is_finite(self) -> bool;
    /// Returns the value rounded toward zero.
    fn to_i128(self) -> i128;
    /// Returns the value in 64-bit two's complement, or `None` for a float that is not an integer
    /// or is large enough to have been rounded from another integer.
    fn to_integer_bits(self) -> Option<u64>;
    /// Returns `self - low`. Both must be integers that are less than `2^32` apart.
    fn offset_from(self, low: Self) -> u32;
}

macro_rules! impl_integer {
    ($($integer:ty: $unsigned:ty),+) => {$(
        #[allow(clippy::cast_lossless)]
        impl Number for $integer {
            const IS_FLOAT: bool = false;
            type Key = Self;

            #[inline(always)]
            fn key(self) -> Self {
                self
            }

            fn from_key(key: Self) -> Self {
                key
            }

            #[inline(always)]
            fn is_integer(self) -> bool {
                true
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                true
            }

            #[inline(always)]
            fn to_i128(self) -> i128 {
                self.into()
            }

            #[inline(always)]
            fn to_integer_bits(self) -> Option<u64> {
                Some(self as u64)
            }

            #[inline(always)]
            fn offset_from(self, low: Self) -> u32 {
                self.wrapping_sub(low) as $unsigned as u32
            }
        }
    )+};
}
impl_integer!(i8: u8, i16: u16, i32: u32, i64: u64, u8: u8, u16: u16, u32: u32, u64: u64);

/// Adding this to a smaller float rounds it to an integer, stored in the low bits of the sum.
const ROUNDING_BIAS: f64 = (1u64 << 52) as f64;

macro_rules! impl_float {
    ($($float:ty: $signed:ty),+) => {$(
        impl Number for $float {
            const IS_FLOAT: bool = true;
            type Key = $signed;

            #[inline(always)]
            fn key(self) -> $signed {
                // Negating the magnitude gives both zeros one key.
                let bits = self.to_bits() as $signed;
                if bits < 0 { -(bits & <$signed>::MAX) } else { bits }
            }

            fn from_key(key: $signed) -> Self {
                Self::from_bits(key.unsigned_abs()).copysign(key as Self)
            }

            #[inline(always)]
            fn is_integer(self) -> bool {
                let size = f64::from(self).abs();
                ((size + ROUNDING_BIAS) - ROUNDING_BIAS == size || size >= ROUNDING_BIAS)
                    && size < i64::MAX as f64
            }

            #[inline(always)]
            fn is_finite(self) -> bool {
                <$float>::is_finite(self)
            }

            #[inline(always)]
            fn to_i128(self) -> i128 {
                self as i128
            }

            #[inline(always)]
            fn to_integer_bits(self) -> Option<u64> {
                let is_exact = self.abs() < (1u64 << Self::MANTISSA_DIGITS) as Self;
                (is_exact && self.is_integer()).then_some(self as i64 as u64)
            }

            #[inline(always)]
            fn offset_from(self, low: Self) -> u32 {
                (f64::from(self) - f64::from(low) + ROUNDING_BIAS).to_bits() as u32
            }
        }
    )+};
}
impl_float!(f32: i32, f64: i64);

/// The minimum and maximum of some values, and whether all are integers.
#[derive(Clone, Copy)]
struct ValueRange<T: Number> {
    low: T::Key,
    high: T::Key,
    all_integers: bool,
}

impl<T: Number> ValueRange<T> {
    /// Scans `values`, which must not be empty. NaN and infinity are reported as missing.
    fn from_values(values: &[T]) -> Result<Self> {
        let chunks = values.chunks(threads::compute_chunk_len(values.len()));
        let chunks = threads::map_tasks(values.len(), chunks, |chunk| {
            Ok(vectorized!(_ => Self::scan_values(chunk)))
        })?;
        let range = chunks.into_iter().reduce(Self::merge).expect("values is not empty");
        if T::from_key(range.low).is_finite() && T::from_key(range.high).is_finite() {
            return Ok(range);
        }
        Err(Error::Missing { row: values.iter().position(|value| !value.is_finite()).unwrap_or(0) })
    }

    fn merge(self, other: Self) -> Self {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        Self { low, high, all_integers: self.all_integers && other.all_integers }
    }

    /// Returns the number of integers in `low..=high`, if all values are integers and codes can
    /// represent that many.
    fn count_integers(&self) -> Option<usize> {
        let [low, high] = [self.low, self.high].map(|key| T::from_key(key).to_i128());
        (self.all_integers && high - low < crate::MAX_ROWS as i128)
            .then(|| (high - low) as usize + 1)
    }

    #[inline(always)]
    fn scan_values(values: &[T]) -> Self {
        Self::scan_and_map_values(values, &mut vec![(); values.len()], |_| ())
    }

    /// Scans `values`, and also writes `map(value)` to `out` for each.
    #[inline(always)]
    fn scan_and_map_values<C>(values: &[T], out: &mut [C], map: impl Fn(T) -> C) -> Self {
        let (mut low, mut all_integers) = (values[0].key(), true);
        let mut high = low;
        for (&value, out) in values.iter().zip(out) {
            low = low.min(value.key());
            high = high.max(value.key());
            all_integers &= value.is_integer();
            *out = map(value);
        }
        Self { low, high, all_integers }
    }
}

/// Returns whether every value is an integer. NaN and infinity give [`Error::Missing`].
pub fn are_all_integers<T: Number>(values: &[T]) -> Result<bool> {
    Ok(values.is_empty() || ValueRange::from_values(values)?.all_integers)
}

/// Labels each value with its rank among the distinct values. NaN and infinity give
/// [`Error::Missing`] with the first such row.
pub fn encode_numbers<T: Number>(values: &[T]) -> Result<Labels> {
    if values.is_empty() {
        return Ok(Labels::new(Vec::<u8>::new(), 0));
    }
    // Integers whose range is comparable to the row count index a table directly.
    let max_span = (2 * values.len()).max(256);
    let is_dense = |range: &ValueRange<T>| range.count_integers().is_some_and(|n| n <= max_span);
    if let Some(labels) = encode_from_sample(values)? {
        return labels.drop_unused();
    }
    // A few sparse integers make the full scan unnecessary. Floats are always scanned for missing
    // values.
    if T::IS_FLOAT || is_dense(&ValueRange::scan_values(&values[..values.len().min(16)])) {
        let range = ValueRange::from_values(values)?;
        if is_dense(&range) {
            let low = T::from_key(range.low);
            let span = T::from_key(range.high).offset_from(low);
            let offset = move |value: T| value.offset_from(low).min(span);
            return Labels::from_values(values, span as usize + 1, offset)?.drop_unused();
        }
    }
    distinct::encode_keys(values.len(), &|start, keys: &mut [T::Key]| {
        // The next block is prefetched while this one is factorized.
        let upcoming = start + keys.len()..start + 2 * keys.len();
        vectorized!(_ => keys.iter_mut().zip(&values[start..])
            .for_each(|(key, value)| *key = value.key()));
        memory::prefetch_range(values, upcoming);
    })
}

/// Encodes in one pass instead of two, if a prefix determines the minimum and the code width.
fn encode_from_sample<T: Number>(values: &[T]) -> Result<Option<Labels>> {
    const SAMPLE_LEN: usize = 4096;
    if values.len() < threads::MIN_CHUNK_LEN {
        return Ok(None);
    }
    let sample = vectorized!(_ => ValueRange::scan_values(&values[..SAMPLE_LEN]));
    let Some(n_sampled) = sample.count_integers().filter(|&n| n <= SAMPLE_LEN / 4) else {
        return Ok(None);
    };
    let (low, chunk_len) = (T::from_key(sample.low), threads::compute_chunk_len(values.len()));
    with_width!(n_sampled, C => {
        let mut codes: Vec<C> = memory::allocate_for_overwrite(values.len())?;
        let chunks = values.chunks(chunk_len).zip(codes.chunks_mut(chunk_len));
        let ranges = threads::map_tasks(values.len(), chunks, |(values, codes)| {
            Ok(vectorized!(_ => ValueRange::scan_and_map_values(values, codes, #[inline(always)] |value| {
                Code::new(value.offset_from(low) as usize)
            })))
        })?;
        let range = ranges.into_iter().fold(sample, ValueRange::merge);
        let fits = |&n: &usize| range.low == sample.low
            && size_of::<C>() == with_width!(n, W => size_of::<W>());
        Ok(range.count_integers().filter(fits).map(|n_labels| Labels::new(codes, n_labels)))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{
        collect_codes, make_proptest_config, make_random_values, make_test_lengths,
        run_on_every_back_end,
    };

    fn assert_codes_are_ranks<T: Number + PartialOrd>(values: &[T]) {
        let mut distinct = values.to_vec();
        distinct.sort_by(|a, b| a.partial_cmp(b).unwrap());
        distinct.dedup();
        let rank = |value| distinct.partition_point(|other| other < value) as u32;
        let expected: Vec<_> = values.iter().map(rank).collect();
        let mut counts = vec![0; distinct.len()];
        for &code in &expected {
            counts[code as usize] += 1;
        }
        run_on_every_back_end(|| {
            let labels = encode_numbers(values).unwrap();
            assert_eq!(collect_codes(&labels), expected);
            assert_eq!(labels.counts().unwrap(), counts);
        });
    }

    #[test]
    fn codes_are_ranks_at_every_length_and_width() {
        for len in make_test_lengths() {
            for bound in [3, 20, 64, 65, 300, 70_000] {
                let values = make_random_values(len, bound);
                assert_codes_are_ranks(&values);
                assert_codes_are_ranks(
                    &values.iter().map(|&value| i64::from(value) << 40).collect::<Vec<_>>(),
                );
            }
        }
    }

    #[test]
    fn counts_of_frequent_labels_among_many_exceed_a_byte() {
        for (bound, shift) in [(10_000, 0), (100_000, 40)] {
            let values = make_random_values(600_000, bound).into_iter().enumerate();
            let to_id = |(row, value): (usize, u32)| {
                i64::from(if row % 3 == 0 { value % 5 } else { value }) << shift
            };
            assert_codes_are_ranks(&values.map(to_id).collect::<Vec<_>>());
        }
    }

    #[test]
    fn high_cardinality_values_are_ranked() {
        assert_codes_are_ranks(&make_random_values(distinct::MAX_HASHED_KEYS * 5 / 2, 1 << 31));
    }

    #[test]
    fn values_outside_the_sampled_range_are_encoded() {
        for outlier in [-1.0, 0.5, 9.0, 255.0, 256.0, 70_000.0, 1e12] {
            for spacing in [1.0, 1e10] {
                let values = make_random_values(300_000, 5).into_iter();
                let mut values: Vec<_> = values.map(|value| f64::from(value) * spacing).collect();
                values[290_000] = outlier;
                assert_codes_are_ranks(&values);
            }
        }
    }

    #[test]
    fn merged_chunks_can_exceed_the_8_bit_key_limit() {
        assert_codes_are_ranks(&(0..400_000_i64).map(|row| (row / 1000) << 40).collect::<Vec<_>>());
    }

    #[test]
    fn extreme_values_and_signed_zeros_are_ranked() {
        assert_codes_are_ranks(&[i8::MIN, i8::MAX, 0]);
        assert_codes_are_ranks(&[i64::MIN, i64::MAX, 0]);
        assert_codes_are_ranks(&[u64::MAX, u64::MAX - 1]);
        assert_codes_are_ranks(&[0.0, -0.0, -3.0, 7.0]);
        assert_codes_are_ranks(&[0.0f32, -0.0, -0.5, f32::MAX, f32::MIN]);
    }

    #[test]
    fn error_reports_the_first_missing_row() {
        for non_finite in [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert!(matches!(
                encode_numbers(&[1.0, non_finite, non_finite]),
                Err(Error::Missing { row: 1 })
            ));
        }
    }

    proptest! {
        #![proptest_config(make_proptest_config())]

        #[test]
        fn floats_are_ranked(
            quarters in prop::collection::vec(-40..40, 1..200),
            all_integers: bool,
        ) {
            let scale = if all_integers { 1.0 } else { 0.25 };
            assert_codes_are_ranks(
                &quarters.iter().map(|&value| f64::from(value) * scale).collect::<Vec<_>>());
        }
    }
}
