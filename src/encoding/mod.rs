//! Encodes values of any type as dense integer codes in memory that this crate owns.
//!
//! Another thread may modify the values while they are read. The codes are then unspecified, but
//! each is still less than the number of labels.

mod codes;
mod counting;
mod crosstab;
mod distinct;
mod factorizer;
mod few_keys;
mod fingerprint;
mod indicator;
mod link;
mod lookup;
mod numbers;
mod packed;
mod text;
mod variants;

use std::sync::OnceLock;

use bytemuck::Pod;
use num_traits::AsPrimitive;

pub use codes::{Code, Codes};
pub(crate) use codes::{look_up_codes, with_codes, with_width};
pub(crate) use counting::count_codes;
pub use crosstab::{Crosstab, StratumCount};
pub use fingerprint::fingerprint_floats;
pub use indicator::find_indicator_positions;
pub use link::{LinkColumn, link_rows};
pub use numbers::{Number, are_all_integers, encode_numbers};
pub use text::{Text, TextBuilder};
pub use variants::find_spelling_variants;

use crate::Result;
use crate::runtime::{interrupt, memory, threads};

/// One code per row, which identifies a class, a group, a time or a fold. Encoders assign codes in
/// ascending order of value.
#[allow(clippy::struct_field_names)]
pub struct Labels {
    codes: Codes,
    n_labels: usize,
    counts: OnceLock<Vec<u32>>,
    inverted_index: lookup::InvertedIndex,
}

impl Labels {
    /// Wraps `codes`, each of which must be less than `n_labels`.
    pub fn new<C: Code>(codes: Vec<C>, n_labels: usize) -> Self {
        Self {
            codes: C::into_codes(codes),
            n_labels,
            counts: OnceLock::new(),
            inverted_index: lookup::InvertedIndex::default(),
        }
    }

    /// Labels each value with `label(value)`, which must be below `n_labels`.
    pub fn from_values<T: Copy + Sync>(
        values: &[T],
        n_labels: usize,
        label: impl Fn(T) -> u32 + Sync + Copy,
    ) -> Result<Self> {
        with_width!(n_labels, C =>
            Ok(Self::new(codes::map_to_codes::<T, C>(values, label)?, n_labels)))
    }

    /// Creates `n_rows` rows that all have label 0.
    pub fn with_single_label(n_rows: usize) -> Result<Self> {
        Ok(Self::new(memory::allocate_zeroed::<u8>(n_rows)?, 1))
    }

    /// Returns the codes in their native width.
    pub fn codes(&self) -> &Codes {
        &self.codes
    }

    /// Returns the number of rows.
    pub fn n_rows(&self) -> usize {
        with_codes!(self, codes => codes.len())
    }

    /// Returns the number of labels, including any that no row has.
    pub fn n_labels(&self) -> usize {
        self.n_labels
    }

    /// Returns the label of `row`. Panics if `row` is out of range.
    #[inline]
    pub fn get(&self, row: usize) -> usize {
        with_codes!(self, codes => codes[row].index())
    }

    /// Returns the number of rows of each label. The result is computed once and cached.
    pub fn counts(&self) -> Result<&[u32]> {
        if let Some(counts) = self.counts.get() {
            return Ok(counts);
        }
        let total = with_codes!(self, codes => count_codes(codes, self.n_labels))?;
        Ok(self.counts.get_or_init(|| total))
    }

    /// Returns, for each label, the sum of `weight(row)` over its rows.
    pub fn sum_by_label(&self, weight: impl Fn(usize) -> u64) -> Result<Vec<u64>> {
        let mut sums: Vec<u64> = memory::allocate_zeroed(self.n_labels)?;
        with_codes!(self, codes => for rows in interrupt::iterate_chunks(codes.len()) {
            rows?.for_each(|row| sums[codes[row].index()] += weight(row));
        });
        Ok(sums)
    }

    /// Replaces each label by `table[label]`, which must be below `n_labels`.
    pub fn relabel<T: Code>(&self, table: &[T], n_labels: usize) -> Result<Self> {
        with_width!(n_labels, New => {
            // A narrow table is more likely to stay in the cache.
            let table =
                memory::collect(table.iter().map(|label| <New as Code>::new(label.index())))?;
            let mut codes = memory::allocate_for_overwrite(self.n_rows())?;
            self.decode(&table, &mut codes)?;
            Ok(Self::new(codes, n_labels))
        })
    }

    /// Fills `out` with `values[label]` for each row.
    pub fn decode<T: Pod + Send + Sync>(&self, values: &[T], out: &mut [T]) -> Result<()> {
        with_codes!(self, codes => threads::zip_chunks(codes, out, |codes, out| {
            codes::look_up_codes(codes, values, out);
        }))
    }

    /// Removes the labels that no row has, and renumbers the others in the same order.
    pub fn drop_unused(self) -> Result<Self> {
        let counts = self.counts()?;
        if !counts.contains(&0) {
            return Ok(self);
        }
        let mut used_counts =
            memory::with_capacity(counts.iter().filter(|&&count| count > 0).count())?;
        let table = memory::collect(counts.iter().map(|&count| {
            let label = used_counts.len() as u32;
            used_counts.extend((count > 0).then_some(count));
            label
        }))?;
        let dense = self.relabel(&table, used_counts.len())?;
        Ok(Self { counts: used_counts.into(), ..dense })
    }

    /// Returns one label per distinct pair of labels, ordered by `self` and then by `other`.
    pub fn pair_with(&self, other: &Self) -> Result<Self> {
        encode_numbers(&self.compute_pair_ids::<u64>(other)?)
    }

    /// Returns `label * other.n_labels() + other_label` for each row. `T` must fit every result.
    fn compute_pair_ids<T: Pod + Send>(&self, other: &Self) -> Result<Vec<T>>
    where
        u64: AsPrimitive<T>,
    {
        let width = other.n_labels as u64;
        let mut pairs: Vec<T> = memory::allocate_for_overwrite(self.n_rows())?;
        with_codes!(self, left_codes => with_codes!(other, right_codes => {
            threads::fill_chunks(&mut pairs, |start, pairs| {
                for ((pair, first), second) in
                    pairs.iter_mut().zip(&left_codes[start..]).zip(&right_codes[start..]) {
                    *pair = (first.index() as u64 * width + second.index() as u64).as_();
                }
                Ok(())
            })
        }))?;
        Ok(pairs)
    }

    /// Returns `(label, first row)` for each label that occurs, in order of first appearance.
    pub fn find_first_appearances(&self) -> Result<Vec<(u32, u32)>> {
        let mut seen: Vec<bool> = memory::allocate_zeroed(self.n_labels)?;
        let mut appearances = memory::with_capacity(self.n_labels)?;
        with_codes!(self, codes => for rows in interrupt::iterate_chunks(codes.len()) {
            for row in rows? {
                let label = codes[row].index();
                if !seen[label] {
                    seen[label] = true;
                    appearances.push((label as u32, row as u32));
                    if appearances.len() == self.n_labels {
                        return Ok(appearances);
                    }
                }
            }
        });
        Ok(appearances)
    }

    /// Returns the same partition of the rows, with labels numbered in order of first appearance.
    pub fn renumber_by_appearance(&self) -> Result<Self> {
        let appearances = self.find_first_appearances()?;
        let mut table: Vec<u32> = memory::allocate_zeroed(self.n_labels)?;
        appearances.iter().zip(0..).for_each(|(&(label, _), rank)| table[label as usize] = rank);
        self.relabel(&table, appearances.len())
    }

    /// Returns a hash of the codes that is independent of their width. It is persisted, so the
    /// algorithm must never change.
    pub fn fingerprint(&self) -> Result<u64> {
        const BLOCK_LEN: usize = 1 << 12;
        let chunk_len = threads::compute_chunk_len(self.n_rows()).next_multiple_of(BLOCK_LEN);
        let chunks = threads::split_range(self.n_rows(), chunk_len);
        let sums = threads::map_tasks(self.n_rows(), chunks, |rows| {
            let (mut sum, mut wide) = (0u64, [0u32; BLOCK_LEN]);
            with_codes!(self, codes => for (block, block_index) in
                codes[rows.clone()].chunks(BLOCK_LEN).zip(rows.start / BLOCK_LEN..) {
                wide.iter_mut().zip(block)
                    .for_each(|(wide, code)| *wide = (code.index() as u32).to_le());
                let bytes = bytemuck::cast_slice(&wide[..block.len()]);
                sum = sum
                    .wrapping_add(xxhash_rust::xxh3::xxh3_64_with_seed(bytes, block_index as u64));
            });
            Ok(sum)
        })?;
        Ok(sums.into_iter().fold(0, u64::wrapping_add))
    }

    /// Returns the offset of each label in the rows sorted by label, followed by the row count.
    pub fn compute_offsets(&self) -> Result<Vec<u32>> {
        let mut starts = memory::with_capacity(self.n_labels + 1)?;
        starts.push(0);
        for (label, count) in self.counts()?.iter().enumerate() {
            starts.push(starts[label] + count);
        }
        Ok(starts)
    }

    /// Returns `value(row)` for every row, sorted by label and then by row.
    pub fn sort_by_label<T: Pod>(&self, value: impl Fn(usize) -> T) -> Result<Vec<T>> {
        let mut next = self.compute_offsets()?;
        let mut sorted = memory::allocate_zeroed(self.n_rows())?;
        with_codes!(self, codes => for rows in interrupt::iterate_chunks(codes.len()) {
            for row in rows? {
                let slot = &mut next[codes[row].index()];
                sorted[*slot as usize] = value(row);
                *slot += 1;
            }
        });
        Ok(sorted)
    }
}
