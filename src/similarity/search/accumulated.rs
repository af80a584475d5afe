//! Search on sparse rows, by accumulating every shared term. It suits raw counts, whose frequent
//! columns dominate the norms, so that prefix filtering excludes few pairs.

use std::ops::Range;

use super::driver::SearchOperands;
use super::postings::{ROUNDING_MARGIN, TermLists, build_postings, extract_prefixes};
use super::sparse_rows::SparseRows;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// The time to index one entry, in nanoseconds. Reading a posting or a sum takes about 1.
const INDEXING_COST: f64 = 40.0;

/// Returns the approximate time of a search in nanoseconds, building the index included.
pub fn estimate_cost(rows: &SearchOperands<SparseRows>, frequencies: &[u32]) -> f64 {
    let columns = rows.queries.columns.iter();
    let posting_count: f64 = columns.map(|&column| f64::from(frequencies[column as usize])).sum();
    let pair_count = rows.queries.row_count() as f64 * rows.targets().row_count() as f64;
    let compared_fraction = if rows.is_self_join() { 0.5 } else { 1.0 };
    compared_fraction * (posting_count + pair_count) + INDEXING_COST * rows.count_entries() as f64
}

pub struct AccumulatedIndex<'a> {
    rows: &'a SearchOperands<SparseRows>,
    terms: TermLists,
    postings: TermLists,
    min_sum: f64,
}

impl<'a> AccumulatedIndex<'a> {
    pub fn new(
        rows: &'a SearchOperands<SparseRows>,
        frequencies: &[u32],
        min_cosine: f64,
    ) -> Result<Self> {
        let terms = rows.try_map(|rows| extract_prefixes(rows, frequencies, 0.0))?;
        let postings = build_postings(terms.targets(), frequencies.len())?;
        Ok(Self { rows, terms: terms.queries, postings, min_sum: min_cosine - ROUNDING_MARGIN })
    }

    /// Calls `visit` with each query and each target whose cosine may reach the minimum.
    pub fn visit_candidates(
        &self,
        queries: Range<usize>,
        mut visit: impl FnMut(usize, usize) -> Result<()>,
    ) -> Result<()> {
        let mut sums: Vec<f64> = memory::allocate_zeroed(self.rows.targets().row_count())?;
        let (sums, mut checker) = (sums.as_mut_slice(), InterruptChecker::default());
        for query in queries {
            let first_target = self.rows.get_first_target(query);
            for term in self.terms.get_terms(query) {
                let (postings, weight) =
                    (self.postings.get_terms(term.index as usize), term.weight);
                checker.advance(1 + postings.len())?;
                for posting in
                    postings.iter().take_while(|each| each.index as usize >= first_target)
                {
                    sums[posting.index as usize] += f64::from(weight * posting.weight);
                }
            }
            checker.advance(sums.len() / 4)?;
            for (target, sum) in sums.iter_mut().enumerate().skip(first_target) {
                if std::mem::take(sum) >= self.min_sum {
                    checker.advance(self.rows.targets().get_range(target).len())?;
                    visit(query, target)?;
                }
            }
        }
        Ok(())
    }
}
