//! Writes row sets as index arrays.

use std::ops::{Add, Range};

use bytemuck::Pod;

use crate::Result;
use crate::plan::{RowMask, Rows};
use crate::runtime::{memory, threads, vectorized};

/// An integer type of output indices. The caller checks that it can represent every row.
pub trait OutputIndex: Pod + Add<Output = Self> + Send + Sync {
    /// For each byte, the positions of its set bits, then zeros.
    const BIT_POSITIONS: &[[Self; 8]; 256];

    /// Converts `row` to this type.
    fn new(row: usize) -> Self;
}

macro_rules! impl_index {
    ($($index:ty),+) => {$(
        impl OutputIndex for $index {
            const BIT_POSITIONS: &[[Self; 8]; 256] = &{
                let (mut table, mut byte) = ([[0; 8]; 256], 0);
                while byte < 256 {
                    let (mut bits, mut found) = (byte as u8, 0);
                    while bits != 0 {
                        table[byte][found] = bits.trailing_zeros() as Self;
                        bits &= bits - 1;
                        found += 1;
                    }
                    byte += 1;
                }
                table
            };

            #[inline(always)]
            fn new(row: usize) -> Self {
                row as Self
            }
        }
    )+};
}
impl_index!(i64, i32, u32);

/// A segment of the output that one thread writes.
enum OutputSegment<'a> {
    /// Consecutive rows, starting at the given row.
    Run(usize),
    Masked {
        mask: &'a RowMask,
        set: bool,
        rows: Range<usize>,
    },
    Explicit(&'a [u32]),
}

/// Writes the indices of each row set to its output, whose length must equal the set's row count.
#[inline]
pub fn write_indices<I: OutputIndex, const N: usize>(
    outputs: [(&Rows, &mut [I]); N],
) -> Result<()> {
    let total = outputs.iter().map(|(_, out)| out.len()).sum();
    if total < 2 * threads::MIN_CHUNK_LEN {
        for (rows, out) in outputs {
            split_into_segments(rows, out, usize::MAX, |segment, out| write_segment(&segment, out));
        }
        return Ok(());
    }
    let mut tasks = Vec::new();
    let chunk_len = threads::compute_chunk_len(total);
    for (rows, out) in outputs {
        // A short run is written immediately, to keep the task queue short.
        split_into_segments(rows, out, chunk_len, |segment, out| match segment {
            OutputSegment::Run(_) if out.len() < 4096 => write_segment(&segment, out),
            _ => tasks.push((segment, out)),
        });
    }
    threads::for_each(total, tasks, |(segment, out)| {
        write_segment(&segment, out);
        Ok(())
    })
}

/// Writes `rows`, which are in ascending order, to `test`, and all other rows to `train`.
#[inline]
pub fn write_left_out_rows<I: OutputIndex>(rows: &[u32], train: &mut [I], test: &mut [I]) {
    convert_indices(rows, test);
    vectorized!(_ => write_other_rows(rows, train));
}

#[inline(always)]
fn write_other_rows<I: OutputIndex>(rows: &[u32], out: &mut [I]) {
    let mut n_written = 0;
    for n_skipped in 0..=rows.len() {
        let end = rows.get(n_skipped).map_or(out.len(), |&row| row as usize - n_skipped);
        write_run(n_written + n_skipped, &mut out[n_written..end]);
        n_written = end;
    }
}

/// Returns the indices of `rows`, in output order.
pub fn to_vec(rows: &Rows) -> Result<Vec<u32>> {
    let mut out = memory::allocate_for_overwrite(rows.count())?;
    write_indices([(rows, out.as_mut_slice())])?;
    Ok(out)
}

/// Calls `visit` with each segment of `rows` and the corresponding subslice of `out`.
#[inline]
fn split_into_segments<'a, I>(
    rows: &'a Rows,
    mut out: &'a mut [I],
    chunk_len: usize,
    mut visit: impl FnMut(OutputSegment<'a>, &'a mut [I]),
) {
    let mut split_off =
        |len: usize| out.split_off_mut(..len).expect("the output length equals the row count");
    match rows {
        Rows::Ranges(ranges) => {
            for range in ranges.iter() {
                let (mut start, end) = (range.start as usize, range.end as usize);
                while start < end {
                    let len = chunk_len.min(end - start);
                    visit(OutputSegment::Run(start), split_off(len));
                    start += len;
                }
            }
        }
        Rows::Masked { mask, set } => {
            let mut n_set_remaining = mask.count();
            for rows in threads::split_range(mask.n_rows(), chunk_len.min(mask.n_rows().max(1))) {
                let is_last = rows.end == mask.n_rows();
                let n_set = if is_last { n_set_remaining } else { mask.count_in_range(&rows) };
                n_set_remaining -= n_set;
                let len = if *set { n_set } else { rows.len() - n_set };
                visit(OutputSegment::Masked { mask, set: *set, rows }, split_off(len));
            }
        }
        Rows::Explicit { rows, span } => {
            for rows in rows[span.clone()].chunks(chunk_len) {
                visit(OutputSegment::Explicit(rows), split_off(rows.len()));
            }
        }
    }
}

#[inline]
fn write_segment<I: OutputIndex>(segment: &OutputSegment, out: &mut [I]) {
    match *segment {
        OutputSegment::Run(start) if out.len() <= 4 => write_unaligned_run(start, out),
        OutputSegment::Run(start) => vectorized!(_ => write_run(start, out)),
        OutputSegment::Masked { mask, set, ref rows } => {
            let words = &mask.words()[rows.start / 64..rows.end.div_ceil(64)];
            let flip = if set { 0 } else { u64::MAX };
            vectorized!(_ => expand_mask(words, flip, rows.start, out));
        }
        OutputSegment::Explicit(rows) => vectorized!(_ => convert_indices(rows, out)),
    }
}

#[inline(always)]
fn write_run<I: OutputIndex>(start: usize, out: &mut [I]) {
    if out.len() < 256 {
        return write_unaligned_run(start, out);
    }
    // A store that crosses a cache line boundary costs twice as much.
    let (head, rest) = out.split_at_mut(out.as_ptr().align_offset(64).min(out.len()));
    write_unaligned_run(start, head);
    write_unaligned_run(start + head.len(), rest);
}

#[inline(always)]
fn write_unaligned_run<I: OutputIndex>(start: usize, out: &mut [I]) {
    for (offset, index) in out.iter_mut().enumerate() {
        *index = I::new(start + offset);
    }
}

#[inline(always)]
fn convert_indices<I: OutputIndex>(rows: &[u32], out: &mut [I]) {
    for (index, &row) in out.iter_mut().zip(rows) {
        *index = I::new(row as usize);
    }
}

const EACH_BYTE: u64 = u64::MAX / 255;

/// Needs no population count instruction, which the portable level lacks.
#[inline(always)]
fn count_ones_in_each_byte(bits: u64) -> u64 {
    let pairs = bits - (bits >> 1 & (0x55 * EACH_BYTE));
    let nibbles = (pairs & (0x33 * EACH_BYTE)) + (pairs >> 2 & (0x33 * EACH_BYTE));
    (nibbles + (nibbles >> 4)) & (0x0f * EACH_BYTE)
}

/// Writes the rows of `bits`, whose bytes have `counts` of at most `N` ones, and returns their
/// number. Each byte stores `N` indices, and the next byte overwrites the unused ones.
#[inline(always)]
fn expand_word<I: OutputIndex, const N: usize>(
    bits: u64,
    counts: u64,
    first_row: usize,
    out: &mut [I; 72],
) -> usize {
    let ends = counts.wrapping_mul(EACH_BYTE);
    for (index, (byte, start)) in
        bits.to_le_bytes().into_iter().zip((ends << 8).to_le_bytes()).enumerate()
    {
        let (base, positions) =
            (I::new(first_row + 8 * index), &I::BIT_POSITIONS[usize::from(byte)]);
        let indices: [I; N] = std::array::from_fn(|lane| base + positions[lane]);
        out[usize::from(start) % 64..][..N].copy_from_slice(&indices);
    }
    (ends >> 56) as usize
}

/// Fills `out` with the positions of the bits of `word ^ flip`, counted from `first_row`.
#[inline(always)]
fn expand_mask<I: OutputIndex>(words: &[u64], flip: u64, first_row: usize, out: &mut [I]) {
    let (sparse, is_below_quarter) = (out.len() < words.len(), out.len() < 16 * words.len());
    let mut filled = 0;
    for (word, row) in words.iter().zip((first_row..).step_by(64)) {
        let mut bits = word ^ flip;
        if bits == 0 {
            continue;
        }
        if let (false, Some(window)) = (sparse, out[filled..].first_chunk_mut::<72>()) {
            let counts = count_ones_in_each_byte(bits);
            // Adding 3 to a count above 4 sets its bit 3.
            filled += if is_below_quarter && (counts + 3 * EACH_BYTE) & (8 * EACH_BYTE) == 0 {
                expand_word::<I, 4>(bits, counts, row, window)
            } else {
                expand_word::<I, 8>(bits, counts, row, window)
            };
        } else {
            // An inverted last word has bits set past the last row, which the length check
            // excludes.
            while bits != 0 && filled < out.len() {
                out[filled] = I::new(row + bits.trailing_zeros() as usize);
                bits &= bits - 1;
                filled += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::Labels;
    use crate::plan::{Plan, Split, Subsets, compute_block_range};
    use crate::testing::{make_random_values, make_test_lengths, run_on_every_back_end};

    fn assert_split_indices<I: OutputIndex + PartialEq + std::fmt::Debug>(
        split: &Split,
        expected: &[Vec<usize>; 2],
    ) {
        let mut out = [&split.train, &split.test].map(|rows| vec![I::zeroed(); rows.count()]);
        let [train, test] = &mut out;
        write_indices([(&split.train, train.as_mut_slice()), (&split.test, test)]).unwrap();
        for (out, expected) in out.iter().zip(expected) {
            assert!(out.iter().copied().eq(expected.iter().map(|&row| I::new(row))));
        }
    }

    fn assert_plan_indices(plan: &Plan, tested: &[u32], is_tested: impl Fn(usize) -> bool) {
        let (test, train) = (0..plan.n_rows).partition(|&row| is_tested(row));
        let expected = [train, test];
        run_on_every_back_end(|| {
            let split = plan.compute_split(tested).unwrap();
            assert_split_indices::<i64>(&split, &expected);
            assert_split_indices::<i32>(&split, &expected);
        });
    }

    #[test]
    fn partition_indices_match_naive_filter() {
        let many_labels: Vec<u32> = (0..40).step_by(2).collect();
        for len in make_test_lengths() {
            for (n_labels, tested) in
                [(2, &[1][..]), (256, &[0, 255]), (300, &many_labels), (70_000, &[5])]
            {
                let values = make_random_values(len, n_labels);
                let labels = Labels::from_values(&values, n_labels, |value| value).unwrap();
                let plan =
                    Plan::from_partition(labels.into(), Subsets::with_size(n_labels, tested.len()));
                assert_plan_indices(&plan, tested, |row| tested.contains(&values[row]));
            }
        }
    }

    #[test]
    fn block_indices_match_naive_filter() {
        for len in make_test_lengths().filter(|&len| len >= 5) {
            let tested =
                |row| [1, 3].iter().any(|&unit| compute_block_range(len, 5, unit).contains(&row));
            assert_plan_indices(&Plan::from_blocks(len, Subsets::with_size(5, 2)), &[1, 3], tested);
        }
    }

    #[test]
    fn left_out_rows_match_naive_filter() {
        for len in [4, 9, 80, 1000] {
            for rows in [&[0][..], &[len - 1], &[0, 1, len - 1], &[1, len - 2]] {
                let expected: Vec<_> = (0..len).filter(|row| !rows.contains(row)).collect();
                run_on_every_back_end(|| {
                    let (mut train, mut test) = (vec![0; expected.len()], vec![0; rows.len()]);
                    write_left_out_rows(rows, &mut train, &mut test);
                    assert_eq!((&train, test.as_slice()), (&expected, rows));
                });
            }
        }
    }

    #[test]
    fn explicit_indices_preserve_order() {
        for len in make_test_lengths() {
            let rows = make_random_values(len, len);
            let expected = rows.iter().map(|&row| row as usize).collect();
            let expected = [expected, vec![0]];
            let split =
                Split { train: Rows::from_indices(rows), test: Rows::from_indices(vec![0]) };
            run_on_every_back_end(|| assert_split_indices::<i64>(&split, &expected));
        }
    }
}
