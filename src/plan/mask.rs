//! A set of rows, stored as a bitmap.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x64};

use super::RowRanges;
use crate::Result;
use crate::encoding::{Code, Labels, look_up_codes, with_codes};
use crate::runtime::{interrupt, memory, threads, vectorized};

/// With more ranges than this, one look-up per row is faster than one comparison per range.
const MAX_COMPARED_RANGES: usize = 16;

/// A subset of `0..n_rows` with one bit per row, and its cached size.
pub struct RowMask {
    /// Bits past the last row are clear.
    words: Vec<u64>,
    n_rows: usize,
    count: usize,
}

impl RowMask {
    /// Creates a mask of `n_rows` rows with no bit set.
    pub fn empty(n_rows: usize) -> Result<Self> {
        Ok(Self { words: memory::allocate_zeroed(n_rows.div_ceil(64))?, n_rows, count: 0 })
    }

    /// Creates a mask that contains row `r` if bit `r % 64` of word `r / 64` is set. `words` must
    /// have `n_rows.div_ceil(64)` items. Bits past the last row are cleared.
    pub fn from_words(n_rows: usize, mut words: Vec<u64>) -> Self {
        if let (Some(last), 1..) = (words.last_mut(), n_rows % 64) {
            *last &= (1 << (n_rows % 64)) - 1;
        }
        Self { count: count_ones(&words), words, n_rows }
    }

    /// Creates a mask of the rows in `ranges`, which must be within `0..n_rows`.
    pub fn from_ranges(n_rows: usize, ranges: &RowRanges) -> Result<Self> {
        let mut words: Vec<u64> = memory::allocate_zeroed(n_rows.div_ceil(64))?;
        for range in ranges.iter() {
            let (first, last) = (range.start as usize, range.end as usize - 1);
            let earlier = words[first / 64];
            words[first / 64..=last / 64].fill(u64::MAX);
            words[first / 64] = earlier | u64::MAX << (first % 64);
            words[last / 64] &= u64::MAX >> (63 - last % 64);
        }
        Ok(Self::from_words(n_rows, words))
    }

    /// Returns a copy of the mask, or its complement if `invert` is true.
    pub fn copy_or_complement(&self, invert: bool) -> Result<Self> {
        let flip = if invert { u64::MAX } else { 0 };
        Ok(Self::from_words(
            self.n_rows,
            memory::collect(self.words.iter().map(|word| word ^ flip))?,
        ))
    }

    /// Returns the start and the exclusive end of each run of bits that equal `set`. An end at
    /// `n_rows` is omitted.
    pub fn find_run_boundaries(&self, set: bool) -> Result<Self> {
        let mut carry = u64::from(!set);
        let edges = self
            .words
            .iter()
            .map(|word| word ^ (word << 1 | std::mem::replace(&mut carry, word >> 63)));
        Ok(Self::from_words(self.n_rows, memory::collect(edges)?))
    }

    /// Retains the rows whose bit in `other` equals `set`.
    pub fn retain_matching(&mut self, other: &Self, set: bool) {
        let flip = if set { 0 } else { u64::MAX };
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word &= other ^ flip);
        self.count = count_ones(&self.words);
    }

    /// Creates a mask of the rows whose label is in `ranges`.
    pub fn from_labels(labels: &Labels, ranges: &RowRanges) -> Result<Self> {
        if ranges.len() > MAX_COMPARED_RANGES {
            let mut flags: Vec<u8> = memory::allocate_zeroed(labels.n_labels())?;
            ranges.iter().for_each(|range| flags[range.start as usize..range.end as usize].fill(1));
            return Ok(Self::from_label_flags(labels, &flags, 1)?.remove(0));
        }
        let n_rows = labels.n_rows();
        let mut words = memory::allocate_for_overwrite(n_rows.div_ceil(64))?;
        let counts = with_codes!(labels, codes => {
            // A comparison is several times cheaper than the rows of other loops.
            let work = size_of_val(codes.as_slice()) / 16;
            let chunk_len = threads::compute_chunk_len_for_work(codes.len(), work);
            let chunks = codes.chunks(chunk_len).zip(words.chunks_mut(chunk_len / 64));
            threads::map_tasks(work, chunks, |(codes, words)| {
                words.fill(0);
                vectorized!(simd => compare_with_ranges(simd, codes, ranges, words));
                Ok(count_ones(words))
            })
        })?;
        Ok(Self { words, n_rows, count: counts.into_iter().sum() })
    }

    /// Creates `n_masks` masks, at most 8, in one pass. Mask `i` contains the rows whose label has
    /// bit `i` set in `flags`.
    pub fn from_label_flags(labels: &Labels, flags: &[u8], n_masks: usize) -> Result<Vec<Self>> {
        let n_rows = labels.n_rows();
        let masks = (0..n_masks).map(|_| memory::allocate_for_overwrite(n_rows.div_ceil(64)));
        let mut masks = masks.collect::<Result<Vec<Vec<u64>>>>()?;
        let chunk_len = threads::compute_chunk_len(n_rows);
        let mut outputs: Vec<_> =
            masks.iter_mut().map(|words| words.chunks_mut(chunk_len / 64)).collect();
        let tasks = threads::split_range(n_rows, chunk_len)
            .map(|rows| (rows, outputs.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
        with_codes!(labels, codes => threads::for_each(n_rows, tasks, |(rows, mut outputs)| {
            vectorized!(simd => look_up_flags(simd, &codes[rows], flags, &mut outputs));
            Ok(())
        }))?;
        Ok(masks.into_iter().map(|words| Self::from_words(n_rows, words)).collect())
    }

    /// Creates a mask of `rows`, which may contain duplicates. Panics if a row is out of range.
    pub fn from_rows(n_rows: usize, rows: &[u32]) -> Result<Self> {
        // Storing a byte, unlike setting a bit, does not wait for a load.
        let mut present: Vec<u8> = memory::allocate_zeroed(n_rows)?;
        for range in interrupt::iterate_chunks(rows.len()) {
            let present = present.as_mut_slice();
            rows[range?].iter().for_each(|&row| present[row as usize] = 1);
        }
        Self::from_labels(&Labels::new(present, 2), &(1..2).into())
    }

    /// Adds the rows that are in both `a` and `b`.
    pub fn add_intersection(&mut self, a: &Self, b: &Self) {
        for ((word, a), b) in self.words.iter_mut().zip(&a.words).zip(&b.words) {
            *word |= a & b;
        }
        self.count = count_ones(&self.words);
    }

    /// Returns the bitmap, with row 0 in the least significant bit of the first word.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Returns the number of rows that the mask covers, whether set or not.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// Returns the number of rows in the set.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Returns how many of `rows` are in the set. Each bound must be a multiple of 64, or `n_rows`.
    pub fn count_in_range(&self, rows: &Range<usize>) -> usize {
        count_ones(&self.words[rows.start / 64..rows.end.div_ceil(64)])
    }
}

fn count_ones(words: &[u64]) -> usize {
    #[inline(always)]
    fn count(words: &[u64]) -> usize {
        let mut count = 0;
        for word in words {
            count += word.count_ones() as usize;
        }
        count
    }
    vectorized!(_ => count(words))
}

#[inline(always)]
fn look_up_flags<S: Simd, C: Code>(simd: S, codes: &[C], flags: &[u8], outputs: &mut [&mut [u64]]) {
    const TILE_WORDS: usize = 16;
    let mut row_flags = [0; 64 * TILE_WORDS];
    for (codes, first_word) in codes.chunks(64 * TILE_WORDS).zip((0..).step_by(TILE_WORDS)) {
        look_up_codes(codes, flags, &mut row_flags[..codes.len()]);
        for (words, bit) in outputs.iter_mut().zip((0..8).map(|index| 1_u8 << index)) {
            for (word, block) in words[first_word..].iter_mut().zip(row_flags.as_chunks::<64>().0) {
                *word = (u8x64::from_slice(simd, block) & bit).simd_eq(bit).to_bitmask();
            }
        }
    }
}

#[inline(always)]
fn compare_with_ranges<S: Simd, C: Code>(
    simd: S,
    codes: &[C],
    ranges: &[Range<u32>],
    words: &mut [u64],
) {
    let (blocks, rest) = codes.as_chunks();
    // A tile stays in the cache from one range to the next.
    for (blocks, words) in blocks.chunks(64).zip(words.chunks_mut(64)) {
        for &Range { start, end } in ranges {
            for (block, word) in blocks.iter().zip(&mut *words) {
                *word |= C::compute_range_mask(simd, block, &(start..end));
            }
        }
    }
    if !rest.is_empty() {
        let mut padded = [C::zeroed(); 64];
        padded[..rest.len()].copy_from_slice(rest);
        for range in ranges {
            words[blocks.len()] |=
                C::compute_range_mask(simd, &padded, range) & ((1 << rest.len()) - 1);
        }
    }
}
