//! Gathers from bitmaps, such as Arrow's boolean values and validity buffers.

use super::RowSet;
use crate::Result;
use crate::runtime::threads;

/// Packs the bits of the rows in `row_set` into `out`, least significant bit first. Row 0 is bit
/// `first` of `bits`, and `out` has one bit per selected row.
pub fn gather_bits(bits: &[u8], first: usize, row_set: &RowSet, out: &mut [u8]) -> Result<()> {
    let rows = row_set.indices()?;
    let chunk_len = threads::compute_chunk_len(rows.len());
    let chunks = rows.chunks(chunk_len).zip(out.chunks_mut(chunk_len / 8));
    threads::for_each(rows.len(), chunks, |(rows, out)| {
        let bit = |row: &u32| {
            let position = first + *row as usize;
            bits[position / 8] >> (position % 8) & 1
        };
        for (rows, out) in rows.chunks(8).zip(out) {
            *out = rows.iter().rev().fold(0, |byte, row| byte << 1 | bit(row));
        }
        Ok(())
    })
}
