//! The terms of unit-length sparse rows, listed by row and by column.

use std::cmp::Reverse;

use super::sparse_rows::SparseRows;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Exceeds the error from storing the weights and norms of unit-length rows as `f32`.
pub const ROUNDING_MARGIN: f64 = 1e-5;

/// An entry of a row's prefix.
#[derive(Clone, Copy, Default)]
pub struct PrefixTerm {
    /// The column in a row's prefix, and the row in a column's posting list.
    pub index: u32,
    pub weight: f32,
    /// The norm of this term and of the more frequent ones in its row.
    pub suffix_norm: f32,
}

/// Lists of terms, stored contiguously.
pub struct TermLists {
    offsets: Vec<usize>,
    terms: Vec<PrefixTerm>,
}

impl TermLists {
    pub fn get_terms(&self, list: usize) -> &[PrefixTerm] {
        &self.terms[self.offsets[list]..self.offsets[list + 1]]
    }

    /// Orders the terms of each list by descending suffix norm.
    pub fn sort_by_suffix_norm(&mut self) -> Result<()> {
        let mut checker = InterruptChecker::default();
        for bounds in self.offsets.windows(2) {
            checker.advance(8 * (bounds[1] - bounds[0]))?;
            self.terms[bounds[0]..bounds[1]]
                .sort_unstable_by_key(|term| Reverse(term.suffix_norm.to_bits()));
        }
        Ok(())
    }
}

/// Returns the terms of each row whose suffix norm is at least `cutoff`, rarest first.
pub fn extract_prefixes(rows: &SparseRows, frequencies: &[u32], cutoff: f32) -> Result<TermLists> {
    let mut offsets = memory::allocate_zeroed(rows.row_count() + 1)?;
    let (mut terms, mut keys, mut checker) = (Vec::new(), Vec::new(), InterruptChecker::default());
    for row in 0..rows.row_count() {
        let (columns, start) = (rows.get_columns(row), rows.get_range(row).start);
        checker.advance(1 + 8 * columns.len())?;
        keys.clear();
        memory::reserve(&mut keys, columns.len())?;
        // Positions ascend with the columns, so all rows break ties in the same order.
        let create_key =
            |(position, &column)| u64::from(frequencies[column as usize]) << 32 | position as u64;
        keys.extend(columns.iter().enumerate().map(create_key));
        keys.sort_unstable();
        let (inverse_norm, mut squared_suffix) = (rows.squared_norms[row].sqrt().recip(), 0.0);
        for position in keys.iter().rev().map(|&key| key as u32 as usize) {
            let weight = rows.get_value(start + position) * inverse_norm;
            squared_suffix += weight * weight;
            let suffix_norm = squared_suffix.sqrt() as f32;
            if suffix_norm >= cutoff {
                let term =
                    PrefixTerm { index: columns[position], weight: weight as f32, suffix_norm };
                memory::push(&mut terms, term)?;
            }
        }
        terms[offsets[row]..].reverse();
        offsets[row + 1] = terms.len();
    }
    Ok(TermLists { offsets, terms })
}

/// Transposes `prefixes`. Each column's terms are in descending order of row.
pub fn build_postings(prefixes: &TermLists, column_count: usize) -> Result<TermLists> {
    let mut offsets: Vec<usize> = memory::allocate_zeroed(column_count + 1)?;
    prefixes.terms.iter().for_each(|term| offsets[term.index as usize] += 1);
    (0..column_count).for_each(|column| offsets[column + 1] += offsets[column]);
    let mut terms = memory::allocate_filled(PrefixTerm::default(), prefixes.terms.len())?;
    let mut checker = InterruptChecker::default();
    for row in 0..prefixes.offsets.len() - 1 {
        for &term in prefixes.get_terms(row) {
            checker.advance(1)?;
            offsets[term.index as usize] -= 1;
            terms[offsets[term.index as usize]] = PrefixTerm { index: row as u32, ..term };
        }
    }
    Ok(TermLists { offsets, terms })
}
