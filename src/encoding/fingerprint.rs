//! Hashes of a continuous column. They are persisted, so the algorithm must never change.

use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::runtime::threads;

/// Returns two hashes of `values`: the first is independent of their order, and the second depends
/// on it.
pub fn fingerprint_floats<T: Copy + Into<f64> + Sync>(values: &[T]) -> Result<[u64; 2]> {
    let add = |a: [u64; 2], b: [u64; 2]| [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])];
    let chunks = threads::split_range(values.len(), threads::compute_chunk_len(values.len()));
    let sums = threads::map_tasks(values.len(), chunks, |rows| {
        let hashes = values[rows.clone()].iter().zip(rows).map(|(&value, row)| {
            // Adding zero normalizes -0.0 to 0.0.
            let hash = xxh3_64(&(value.into() + 0.0).to_le_bytes());
            [hash, hash.wrapping_mul(2 * row as u64 + 1)]
        });
        Ok(hashes.fold([0; 2], add))
    })?;
    Ok(sums.into_iter().fold([0; 2], add))
}
