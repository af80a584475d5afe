//! Assigns folds by hashing keys. Users persist the results, so the algorithm must never change.

use std::fmt::Debug;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::encoding::{Code, Labels, Number, Text};
use crate::runtime::threads;
use crate::{Error, Result};

/// An operation that hashes the key of a row into that row's output.
pub trait HashRule<Out>: Copy + Sync {
    /// Hashes `key` and updates `out`.
    fn hash_key(self, key: &[u8], out: &mut Out);
}

/// Maps a single-column key directly to its fold. The output type must represent every fold.
#[derive(Clone, Copy)]
pub struct FoldHash {
    pub n_folds: u32,
    pub seed: u64,
}

impl<F: Code> HashRule<F> for FoldHash {
    #[inline(always)]
    fn hash_key(self, key: &[u8], out: &mut F) {
        *out = map_hash_to_fold(xxh3_64_with_seed(key, self.seed), self.n_folds);
    }
}

/// Hashes one column of a composite key. The hash of each column is the seed of the next.
#[derive(Clone, Copy)]
pub struct ChainedHash;

impl HashRule<u64> for ChainedHash {
    #[inline(always)]
    fn hash_key(self, key: &[u8], seed: &mut u64) {
        *seed = xxh3_64_with_seed(key, *seed);
    }
}

/// Maps `hash` to a fold in `0..n_folds` by multiplication and shift.
#[inline(always)]
pub fn map_hash_to_fold<F: Code>(hash: u64, n_folds: u32) -> F {
    F::new(((u128::from(hash) * u128::from(n_folds)) >> 64) as usize)
}

/// Applies `rule` to the key of each row, as 8 little-endian bytes. If `labels` is given, it
/// indexes `keys` for each row. Returns an error for a float key that is missing or not an exact
/// integer.
pub fn hash_numbers<T: Number + Debug, Out: Send>(
    rule: impl HashRule<Out>,
    keys: &[T],
    labels: Option<&Labels>,
    out: &mut [Out],
) -> Result<()> {
    threads::fill_chunks(out, |first_row, out| {
        let hash = |key: T, out: &mut Out, row: usize| {
            let Some(bits) = key.to_integer_bits() else { return Err(make_key_error(key, row)) };
            rule.hash_key(&bits.to_le_bytes(), out);
            Ok(())
        };
        let mut rows = out.iter_mut().zip(first_row..);
        match labels {
            Some(labels) => rows.try_for_each(|(out, row)| hash(keys[labels.get(row)], out, row)),
            None => {
                rows.zip(&keys[first_row..]).try_for_each(|((out, row), &key)| hash(key, out, row))
            }
        }
    })
}

/// Applies `rule` to the bytes of each row's key. If `labels` is given, it indexes `keys` for each
/// row.
pub fn hash_text<Out: Send>(
    rule: impl HashRule<Out>,
    keys: &Text,
    labels: Option<&Labels>,
    out: &mut [Out],
) -> Result<()> {
    threads::fill_chunks(out, |first_row, out| {
        let rows = first_row..first_row + out.len();
        match labels {
            Some(labels) => {
                rows.zip(out).for_each(|(row, out)| rule.hash_key(keys.get(labels.get(row)), out));
            }
            None => {
                keys.for_each_value(first_row, out, |key, out| rule.hash_key(key, out));
            }
        }
        Ok(())
    })
}

#[cold]
fn make_key_error<T: Number + Debug>(key: T, row: usize) -> Error {
    if !key.is_finite() {
        return Error::Missing { row };
    }
    Error::Invalid(format!(
        "Each float in keys must be an integer below 2**53, or 2**24 for float32, but one is \
         {key:?}. Larger ids lose precision as floats, and an empty cell in a CSV file converts \
         a column to floats. Read keys from its source as integers or strings."
    ))
}
