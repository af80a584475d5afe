//! Copies rows of a strided array by index.

use crate::Result;
use crate::runtime::memory::{self, CACHE_LINE};
use crate::runtime::{interrupt, sort::sort, threads, vectorized};

/// The maximum number of rows that one task sorts, at 8 bytes per row.
const MAX_SORTED_ROWS: usize = 1 << 22;

/// A column of this many bytes fits one core's portion of the last-level cache.
const MAX_PREFETCHED_BYTES: usize = 1 << 23;

/// A strided array. Cell `c` of row `r` starts at `origin + r * row_stride + c * cell_stride`.
#[derive(Clone, Copy)]
pub struct StridedArray<'a> {
    pub bytes: &'a [u8],
    pub origin: usize,
    pub row_stride: isize,
    pub cell_stride: isize,
    pub n_cells: usize,
    /// A contiguous row is one cell.
    pub cell_len: usize,
}

impl<'a> StridedArray<'a> {
    /// Returns the size of a row in bytes.
    pub(super) fn row_len(&self) -> usize {
        self.n_cells * self.cell_len
    }

    /// Returns the bytes of all rows if the array is C-contiguous, and otherwise `None`.
    pub fn as_contiguous(&self) -> Option<&'a [u8]> {
        (self.n_cells == 1 && self.row_stride == self.cell_len as isize).then_some(self.bytes)
    }

    /// Estimates the cost of copying a row, in the work units of [`threads`].
    pub(super) fn estimate_row_cost(&self) -> usize {
        2 * self.n_cells + self.row_len() / 8
    }

    /// Returns how many of `n_rows` rows one task copies.
    pub(super) fn compute_chunk_len(&self, n_rows: usize, n_chunks: usize) -> usize {
        if self.should_sort_rows() {
            // Each task scans the entire array, so there is one task per thread.
            n_rows
                .div_ceil(threads::count_threads(n_rows * self.estimate_row_cost()))
                .clamp(1, MAX_SORTED_ROWS)
        } else {
            // Each row set is chunked separately, so smaller chunks balance the load better.
            n_rows.div_ceil(if n_chunks > 1 { 2 * n_chunks } else { 1 }).max(1)
        }
    }

    /// Copies `rows`, which may be in any order, to consecutive rows of `out`.
    pub(super) fn gather_rows(self, rows: &[u32], out: &mut [u8]) -> Result<()> {
        self.dispatch_copy(rows, out, self.should_sort_rows())
    }

    /// Copies `rows`, which are in ascending order, to consecutive rows of `out`.
    pub(super) fn gather_ascending_rows(self, rows: &[u32], out: &mut [u8]) -> Result<()> {
        self.dispatch_copy(rows, out, false)
    }

    fn dispatch_copy(self, rows: &[u32], out: &mut [u8], sorted: bool) -> Result<()> {
        // A compile-time length reduces the copy to one or two move instructions.
        match self.cell_len {
            1 => copy_cells::<1>(self, rows, out, sorted),
            2 => copy_cells::<2>(self, rows, out, sorted),
            4 => copy_cells::<4>(self, rows, out, sorted),
            8 => copy_cells::<8>(self, rows, out, sorted),
            16 => copy_cells::<16>(self, rows, out, sorted),
            len => vectorized!(_ => copy_rows(self, len, rows, out, sorted)),
        }
    }

    #[inline(always)]
    fn compute_offset(&self, row: u32, cell: usize) -> usize {
        let offset = row as isize * self.row_stride + cell as isize * self.cell_stride;
        self.origin.wrapping_add_signed(offset)
    }

    /// Whether a row spans so many cache lines that sorting the rows costs less than missing them.
    fn should_sort_rows(&self) -> bool {
        let by_column = self.row_stride.abs() < self.cell_stride.abs();
        by_column && self.n_cells >= 16 && self.bytes.len() > 1 << 24
    }
}

fn copy_cells<const N: usize>(
    array: StridedArray,
    rows: &[u32],
    out: &mut [u8],
    sorted: bool,
) -> Result<()> {
    const PREFETCH_DISTANCE: usize = 96;
    let Some(bytes) = array.as_contiguous() else { return copy_rows(array, N, rows, out, sorted) };
    let (cells, out) = (bytes.as_chunks::<N>().0, out.as_chunks_mut::<N>().0);
    // If most cache lines will be read, prefetching them sequentially is faster than missing each.
    if bytes.len() <= MAX_PREFETCHED_BYTES && rows.len() * CACHE_LINE >= 2 * bytes.len() {
        memory::prefetch_range(bytes, 0..bytes.len());
    }
    let (head, tail) = out.split_at_mut(rows.len().saturating_sub(PREFETCH_DISTANCE) / 8 * 8);
    let upcoming = rows.get(PREFETCH_DISTANCE..).unwrap_or_default().as_chunks::<8>().0;
    let blocks = head.as_chunks_mut::<8>().0.iter_mut().zip(rows.as_chunks::<8>().0);
    for ((out, rows), upcoming) in blocks.zip(upcoming) {
        for lane in 0..8 {
            memory::prefetch(cells, upcoming[lane] as usize);
            out[lane] = cells[rows[lane] as usize];
        }
    }
    for (out, &row) in tail.iter_mut().zip(&rows[head.len()..]) {
        *out = cells[row as usize];
    }
    Ok(())
}

/// Prefetches the first cache lines of the `len` bytes at `start`.
#[inline(always)]
pub(super) fn prefetch_cell(bytes: &[u8], start: usize, len: usize) {
    memory::prefetch(bytes, start);
    if len > 16 {
        // The hardware prefetcher handles the rest of a longer cell.
        for line in 1..4 {
            memory::prefetch(bytes, start + (len - 1).min(line * CACHE_LINE));
        }
    }
}

#[inline(always)]
fn copy_rows(
    array: StridedArray,
    cell_len: usize,
    rows: &[u32],
    out: &mut [u8],
    sorted: bool,
) -> Result<()> {
    if sorted {
        return copy_in_source_order(array, cell_len, rows, out);
    }
    if let Some(bytes) = array.as_contiguous() {
        for (index, (&row, out)) in rows.iter().zip(out.chunks_exact_mut(cell_len)).enumerate() {
            let upcoming = *rows.get(index + 20).unwrap_or(&row);
            prefetch_cell(bytes, upcoming as usize * cell_len, cell_len);
            copy_bytes(&bytes[row as usize * cell_len..][..cell_len], out);
        }
        return Ok(());
    }
    let row_len = array.n_cells * cell_len;
    let prefetch_distance = (32 / array.n_cells).max(2);
    for (position, (&row, out)) in rows.iter().zip(out.chunks_exact_mut(row_len)).enumerate() {
        let upcoming_row = rows.get(position + prefetch_distance).copied().unwrap_or(row);
        for (cell, out) in out.chunks_exact_mut(cell_len).enumerate() {
            prefetch_cell(array.bytes, array.compute_offset(upcoming_row, cell), cell_len);
            copy_bytes(&array.bytes[array.compute_offset(row, cell)..][..cell_len], out);
        }
    }
    Ok(())
}

/// Reads the columns sequentially, in cache-sized tiles, so that only the writes are scattered.
#[inline(always)]
fn copy_in_source_order(
    array: StridedArray,
    cell_len: usize,
    rows: &[u32],
    out: &mut [u8],
) -> Result<()> {
    const TILE_HEIGHT: usize = 128;
    let tile_width = (CACHE_LINE / cell_len).clamp(1, 16);
    let row_len = array.n_cells * cell_len;
    // A move stores its row in the high half, and its position in `out` in the low half.
    let numbered = rows.iter().enumerate();
    let mut moves = memory::collect(numbered.map(|(to, &row)| u64::from(row) << 32 | to as u64))?;
    sort(&mut moves)?;
    let mut checker = interrupt::InterruptChecker::default();
    for moves in moves.chunks(TILE_HEIGHT) {
        for first in (0..array.n_cells).step_by(tile_width) {
            let len = tile_width.min(array.n_cells - first) * cell_len;
            let target = |packed: u64| packed as u32 as usize * row_len + first * cell_len;
            for &packed in moves {
                memory::prefetch(out, target(packed));
                memory::prefetch(out, target(packed) + len - 1);
            }
            for &packed in moves {
                let (row, out) = ((packed >> 32) as u32, &mut out[target(packed)..][..len]);
                for (cell, out) in (first..).zip(out.chunks_exact_mut(cell_len)) {
                    copy_bytes(&array.bytes[array.compute_offset(row, cell)..][..cell_len], out);
                }
            }
            checker.advance(moves.len() * tile_width)?;
        }
    }
    Ok(())
}

/// Copies `from` to `to`, of equal length. Short slices use two overlapping moves, which is faster
/// than a call to `memcpy`.
#[inline(always)]
pub(super) fn copy_bytes(from: &[u8], to: &mut [u8]) {
    #[inline(always)]
    fn copy_head_and_tail<const N: usize>(from: &[u8], to: &mut [u8]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..][..N].copy_from_slice(&from[last..][..N]);
    }
    match from.len() {
        9..=16 => copy_head_and_tail::<8>(from, to),
        17..=32 => copy_head_and_tail::<16>(from, to),
        33..=64 => copy_head_and_tail::<32>(from, to),
        65..=128 => copy_head_and_tail::<64>(from, to),
        129..=256 => copy_head_and_tail::<128>(from, to),
        _ => to.copy_from_slice(from),
    }
}
