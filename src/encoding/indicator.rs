//! Finds the nonzero entries of an indicator matrix.

use super::Number;
use crate::runtime::{memory, threads, vectorized};
use crate::{Error, Result};

/// Returns the ascending indices of the values that equal 1, or `None` if a value is neither 0 nor
/// 1. NaN and infinity are reported as [`Error::Missing`].
pub fn find_indicator_positions<T: Number + From<bool>>(values: &[T]) -> Result<Option<Vec<i64>>> {
    let chunks = threads::split_range(values.len(), threads::compute_chunk_len(values.len()));
    let chunks = threads::map_tasks(
        values.len(),
        chunks,
        |chunk| vectorized!(_ => scan_chunk(&values[chunk.clone()], chunk.start)),
    )?;
    let Some(chunks) = chunks.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut indices = memory::with_capacity(chunks.iter().map(Vec::len).sum())?;
    indices.extend(chunks.into_iter().flatten());
    Ok(Some(indices))
}

#[inline(always)]
fn scan_chunk<T: Number + From<bool>>(values: &[T], first: usize) -> Result<Option<Vec<i64>>> {
    let (zero, one) = (T::from(false).key(), T::from(true).key());
    let mut indices = Vec::new();
    for (block, start) in values.chunks(64).zip((first as i64..).step_by(64)) {
        let (mut bits, mut valid) = (0u64, true);
        for (position, value) in block.iter().enumerate() {
            bits |= u64::from(value.key() == one) << position;
            valid &= (value.key() == one) | (value.key() == zero);
        }
        if !valid {
            let missing = block.iter().position(|value| !value.is_finite());
            return missing
                .map_or(Ok(None), |missing| Err(Error::Missing { row: start as usize + missing }));
        }
        memory::reserve(&mut indices, 64)?;
        while bits != 0 {
            indices.push(start + i64::from(bits.trailing_zeros()));
            bits &= bits - 1;
        }
    }
    Ok(Some(indices))
}
