//! Tanimoto search on fingerprints.
//!
//! Rows are sorted by popcount, which limits the targets of a query to a range. Each block of 512
//! targets is transposed to one bit vector per column. Carry-save adders sum the vectors of a
//! query's columns, which gives 512 exact intersection sizes at five bit operations per column.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::driver::{MatchCollector, SearchOperands, run_search};
use super::metric::compute_tanimoto;
use super::sparse_rows::SparseRows;
use super::{SearchOptions, SimilarPair};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{memory, sort, vectorized};
use crate::similarity::matrix::iterate_set_bits;

const BLOCK_SIZE: usize = 512;

/// One bit for each row of a block, in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct BitVector([u64; 8]);

/// Returns the size of the transposed targets.
pub fn count_index_bits(row_count: usize, column_count: usize) -> usize {
    row_count.next_multiple_of(BLOCK_SIZE).saturating_mul(column_count)
}

pub fn find_pairs(
    rows: &SearchOperands<SparseRows>,
    column_count: usize,
    options: &SearchOptions,
) -> Result<Vec<SimilarPair>> {
    let order = rows.try_map(sort_by_popcount)?;
    let (targets, mut checker) = (order.targets(), InterruptChecker::default());
    let block_count = targets.len().div_ceil(BLOCK_SIZE);
    let mut blocks = memory::allocate_filled(BitVector::default(), block_count * column_count)?;
    for (index, &(popcount, row)) in targets.iter().enumerate() {
        checker.advance(popcount as usize)?;
        let block = &mut blocks[index / BLOCK_SIZE * column_count..];
        for &column in rows.targets().get_columns(row as usize) {
            block[column as usize].0[index % BLOCK_SIZE / 64] |= 1 << (index % 64);
        }
    }
    let threshold = options.threshold;
    let index = BitSlicedIndex { rows, order: &order, blocks, column_count, threshold };
    let row_counts = [order.queries.len(), targets.len()];
    let search = |queries: Range<usize>, collector: &mut MatchCollector| {
        // The kernel is inlined here, once per instruction set.
        vectorized!(simd => index.search_range(simd, queries, collector))
    };
    run_search(rows, row_counts, BLOCK_SIZE, options, &search)
}

/// Returns the sorted `(popcount, row)` of the nonzero rows.
fn sort_by_popcount(rows: &SparseRows) -> Result<Vec<(u32, u32)>> {
    let keys = (0..rows.row_count()).map(|row| (rows.get_range(row).len() as u32, row as u32));
    let mut order = memory::collect(keys)?;
    order.retain(|&(popcount, _)| popcount > 0);
    sort::sort(&mut order)?;
    Ok(order)
}

struct BitSlicedIndex<'a> {
    rows: &'a SearchOperands<SparseRows>,
    order: &'a SearchOperands<Vec<(u32, u32)>>,
    blocks: Vec<BitVector>,
    column_count: usize,
    threshold: f64,
}

impl BitSlicedIndex<'_> {
    #[inline(always)]
    fn search_range<S: Simd>(
        &self,
        simd: S,
        queries: Range<usize>,
        collector: &mut MatchCollector,
    ) -> Result<()> {
        let (mut planes, mut checker) = ([u64x8::splat(simd, 0); 32], InterruptChecker::default());
        // The factor is lowered by more than the rounding error of the similarity.
        let overlap_factor = self.threshold / (1.0 + self.threshold) * (1.0 - 1e-12);
        let first_block = self.order.get_first_target(queries.start) / BLOCK_SIZE;
        let target_blocks = self.order.targets().chunks(BLOCK_SIZE).enumerate().skip(first_block);
        for (block_index, targets) in target_blocks {
            let block = &self.blocks[block_index * self.column_count..][..self.column_count];
            let [min_size, max_size] = [0, targets.len() - 1].map(|lane| targets[lane].0 as usize);
            for query in queries.clone() {
                let (size, row) = self.order.queries[query];
                let (size, row) = (size as usize, row as usize);
                let min_overlap = (overlap_factor * (size + min_size) as f64) as usize + 1;
                if min_overlap > size.min(max_size) {
                    continue;
                }
                checker.advance(size)?;
                let planes = &mut planes[..(size.ilog2() as usize + 1).max(3)];
                sum_columns(simd, block, self.rows.queries.get_columns(row), planes);
                let candidates = compare_at_least(simd, planes, min_overlap);
                if candidates.simd_eq(0).all_true() {
                    continue;
                }
                for (word, &mask) in candidates.as_slice().iter().enumerate() {
                    for bit in iterate_set_bits(mask) {
                        let lane = 64 * word + bit;
                        if block_index * BLOCK_SIZE + lane < self.order.get_first_target(query) {
                            continue;
                        }
                        let bits = planes.iter().rev().map(|plane| plane[word] >> bit & 1);
                        let overlap = bits.fold(0, |count, bit| 2 * count + bit as usize);
                        let (target_size, target) = targets[lane];
                        let similarity = compute_tanimoto(overlap, [size, target_size as usize]);
                        collector.add_if_similar(row, target as usize, similarity)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Sets `planes[p]` to bit `p` of each row's count of set `columns`. There are at least 3 planes.
#[inline(always)]
fn sum_columns<S: Simd>(simd: S, block: &[BitVector], columns: &[u32], planes: &mut [u64x8<S>]) {
    let zero = u64x8::splat(simd, 0);
    let (low_planes, high_planes) = planes.split_at_mut(3);
    high_planes.fill(zero);
    let [mut ones, mut twos, mut fours] = [zero; 3];
    for chunk in columns.chunks(8) {
        macro_rules! load {
            ($index:expr) => {
                match chunk.get($index) {
                    Some(&column) => u64x8::from_slice(simd, &block[column as usize].0),
                    None => zero,
                }
            };
        }
        let first = add_carry_save(&mut ones, load!(0), load!(1));
        let second = add_carry_save(&mut ones, load!(2), load!(3));
        let low_fours = add_carry_save(&mut twos, first, second);
        let first = add_carry_save(&mut ones, load!(4), load!(5));
        let second = add_carry_save(&mut ones, load!(6), load!(7));
        let high_fours = add_carry_save(&mut twos, first, second);
        let mut carry = add_carry_save(&mut fours, low_fours, high_fours);
        for plane in &mut *high_planes {
            (*plane, carry) = (*plane ^ carry, *plane & carry);
        }
    }
    low_planes.copy_from_slice(&[ones, twos, fours]);
}

/// Adds `a` and `b` to `sum` bit by bit, and returns the carries.
#[inline(always)]
fn add_carry_save<S: Simd>(sum: &mut u64x8<S>, a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
    let difference = a ^ b;
    let carry = (a & b) | (*sum & difference);
    *sum ^= difference;
    carry
}

/// Returns the rows whose count is at least `minimum`, which must fit in `planes.len()` bits.
#[inline(always)]
fn compare_at_least<S: Simd>(simd: S, planes: &[u64x8<S>], minimum: usize) -> u64x8<S> {
    let mut result = u64x8::splat(simd, u64::MAX);
    for (bit, &plane) in planes.iter().enumerate() {
        result = if minimum >> bit & 1 == 1 { result & plane } else { result | plane };
    }
    result
}
