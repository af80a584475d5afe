//! A hash of a matrix's values. Pickles store it, so the definition never changes.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::matrix::{MatrixView, RowEntries};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Hashes the nonzero entries of each row, in row order. The storage format has no effect.
pub fn fingerprint_matrix(matrix: &MatrixView) -> Result<u64> {
    let (mut entries, mut words) = (RowEntries::new(), Vec::new());
    let (mut hash, mut checker) = (0, InterruptChecker::default());
    let values_per_row = matrix.count_stored_values() / matrix.row_count.max(1);
    for row in 0..matrix.row_count {
        checker.advance(16 + values_per_row)?;
        matrix.read_entries(row, &mut entries)?;
        words.clear();
        memory::reserve(&mut words, entries.len())?;
        words.extend(
            entries.iter().map(|&(column, value)| [column.into(), value.to_bits()].map(u64::to_le)),
        );
        hash = xxh3_64_with_seed(bytemuck::cast_slice(&words), hash);
    }
    Ok(hash)
}
