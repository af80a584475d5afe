//! Copies variable-length rows and computes their output offsets.

use bytemuck::Pod;
use num_traits::{AsPrimitive, Bounded};

use super::row_set::RowRun;
use super::strided::{copy_bytes, prefetch_cell};
use crate::Result;
use crate::runtime::memory;

const PREFETCH_DISTANCE: usize = 32;

/// An integer type of the offsets of a string column or a sparse matrix.
pub trait OffsetInteger: Pod + Bounded + AsPrimitive<usize> + Send + Sync {
    /// Converts `offset` to this type. The caller guarantees that it fits.
    fn new(offset: usize) -> Self;
}

impl OffsetInteger for i32 {
    fn new(offset: usize) -> Self {
        offset as Self
    }
}

impl OffsetInteger for i64 {
    fn new(offset: usize) -> Self {
        offset as Self
    }
}

/// The source ranges of a sequence of rows.
pub(super) struct SourceSpans<O> {
    /// One for each run if the rows ascend, and otherwise one for each row.
    bounds: Vec<[O; 2]>,
    is_ascending: bool,
    pub n_rows: usize,
    pub n_items: usize,
}

impl<O: OffsetInteger> SourceSpans<O> {
    /// Reads the range of each of `rows` from `offsets`.
    pub fn from_rows(offsets: &[O], rows: &[u32]) -> Result<Self> {
        let bounds = memory::collect(rows.iter().enumerate().map(|(index, &row)| {
            memory::prefetch(
                offsets,
                *rows.get(index + 2 * PREFETCH_DISTANCE).unwrap_or(&row) as usize,
            );
            read_span(offsets, row)
        }))?;
        Ok(Self { bounds, is_ascending: false, n_rows: rows.len(), n_items: 0 })
    }

    /// Reads the range of each of `runs`, which ascend, from `offsets`.
    pub fn from_runs(offsets: &[O], runs: &[RowRun]) -> Result<Self> {
        let bounds = memory::collect(runs.iter().map(|run| run.map(|row| offsets[row as usize])))?;
        let n_rows = runs.iter().map(|[start, end]| (end - start) as usize).sum();
        Ok(Self { bounds, is_ascending: true, n_rows, n_items: 0 })
    }

    /// Sets `n_items`. Returns `None` unless every range is within the source's `n_items` items.
    #[inline(always)]
    pub fn count_items(self, n_items: usize) -> Option<Self> {
        let (mut total, mut max_len, mut last) = (0_usize, 0, 0);
        for [start, end] in &self.bounds {
            let len = end.as_().wrapping_sub(start.as_());
            (total, max_len) = (total.wrapping_add(len), max_len.max(len));
            last = last.max(start.as_().max(end.as_()));
        }
        let is_valid =
            last.max(max_len) <= n_items && max_len.checked_mul(self.bounds.len()).is_some();
        is_valid.then_some(Self { n_items: total, ..self })
    }

    /// Writes the end offset of each of `rows` to `out`, given that the first starts at `written`.
    pub fn write_ends(&self, offsets: &[O], rows: &[u32], written: usize, out: &mut [O]) {
        let write = |written: usize, ([start, end], out): ([O; 2], &mut O)| {
            let written = written.wrapping_add(end.as_().wrapping_sub(start.as_()));
            *out = O::new(written);
            written
        };
        if self.is_ascending {
            rows.iter().map(|&row| read_span(offsets, row)).zip(out).fold(written, write);
        } else {
            self.bounds.iter().copied().zip(out).fold(written, write);
        }
    }

    /// Fills `out` with the rows' items, which have `item_len` bytes each.
    #[inline(always)]
    pub fn write_items(&self, bytes: &[u8], item_len: usize, out: &mut [u8]) {
        let to_byte_range =
            |[start, end]: [O; 2]| (start.as_() * item_len, (end.as_() - start.as_()) * item_len);
        let mut written = 0;
        for (index, &span) in self.bounds.iter().enumerate() {
            let (start, len) = to_byte_range(span);
            let (from, to) = (&bytes[start..], &mut out[written..]);
            written += len;
            if self.is_ascending {
                copy_run(from, to, len);
                continue;
            }
            let upcoming =
                to_byte_range(*self.bounds.get(index + PREFETCH_DISTANCE).unwrap_or(&span));
            prefetch_cell(bytes, upcoming.0, upcoming.1);
            // A short row is copied as 32 bytes, which avoids a branch on its length.
            match (from.first_chunk::<32>(), to.first_chunk_mut()) {
                (Some(from), Some(to)) if len <= 32 => *to = *from,
                _ => copy_bytes(&from[..len], &mut to[..len]),
            }
        }
    }
}

#[inline(always)]
fn read_span<O: OffsetInteger>(offsets: &[O], row: u32) -> [O; 2] {
    *offsets[row as usize..].first_chunk().expect("each row has two offsets")
}

/// Copies at least `len` bytes, in fixed-size steps if both slices allow, and prefetches the next.
#[inline(always)]
fn copy_run(from: &[u8], to: &mut [u8], len: usize) {
    const STEP: usize = 128;
    let n_bytes = len.next_multiple_of(STEP);
    let (Some(steps), Some(output)) = (from.get(..n_bytes), to.get_mut(..n_bytes)) else {
        return to[..len].copy_from_slice(&from[..len]);
    };
    for (from, to) in steps.as_chunks::<STEP>().0.iter().zip(output.as_chunks_mut::<STEP>().0) {
        for distance in [2048, 2048 + 64] {
            memory::prefetch(from, distance);
            memory::prefetch(to, distance);
        }
        *to = *from;
    }
}
