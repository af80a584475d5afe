//! Search on sparse rows, by prefix filtering.
//!
//! The terms of each unit-length row are ordered from the rarest column to the most frequent. From
//! any shared term on, two rows' dot product is at most the product of their suffix norms. The
//! search accumulates shared terms only while that product is at least a cutoff, so it skips most
//! postings of frequent columns, and verifies the rows within the cutoff of the threshold.

use super::driver::SearchOperands;
use super::postings::{ROUNDING_MARGIN, TermLists, build_postings, extract_prefixes};
use super::sparse_rows::SparseRows;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// The cutoff over the threshold. A lower one reads more postings and verifies fewer rows.
const CUTOFF_RATIO: f64 = 0.8;

pub struct PrefixIndex<'a> {
    rows: &'a SearchOperands<SparseRows>,
    prefixes: TermLists,
    postings: TermLists,
    cutoff: f32,
    min_partial_sum: f64,
}

impl<'a> PrefixIndex<'a> {
    pub fn new(
        rows: &'a SearchOperands<SparseRows>,
        frequencies: &[u32],
        min_cosine: f64,
    ) -> Result<Self> {
        let cutoff = (CUTOFF_RATIO * min_cosine - ROUNDING_MARGIN).max(0.0);
        let prefixes = rows.try_map(|rows| extract_prefixes(rows, frequencies, cutoff as f32))?;
        let mut postings = build_postings(prefixes.targets(), frequencies.len())?;
        postings.sort_by_suffix_norm()?;
        let min_partial_sum = min_cosine - cutoff - ROUNDING_MARGIN;
        Ok(Self {
            rows,
            prefixes: prefixes.queries,
            postings,
            cutoff: cutoff as f32,
            min_partial_sum,
        })
    }

    /// Returns the approximate time of a search in nanoseconds, from a sample of the queries.
    pub fn estimate_cost(&self) -> Result<f64> {
        let (queries, targets) = (&self.rows.queries, self.rows.targets());
        let (step, mut entry_count) = (queries.row_count().div_ceil(64).max(32), 0);
        let sample = (step / 2..queries.row_count()).step_by(step);
        let posting_count = self.visit_candidates(sample, |query, target| {
            entry_count += queries.get_range(query).len() + targets.get_range(target).len();
            Ok(())
        })?;
        Ok(2.5 * (posting_count + entry_count) as f64 * step as f64)
    }

    /// Calls `visit` with each query and each target whose cosine may reach the minimum. Returns
    /// the number of postings read.
    pub fn visit_candidates(
        &self,
        queries: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, usize) -> Result<()>,
    ) -> Result<usize> {
        let target_count = self.rows.targets().row_count();
        let mut partial_sums: Vec<f64> = memory::allocate_zeroed(target_count)?;
        let mut is_visited: Vec<bool> = memory::allocate_zeroed(target_count)?;
        let mut visited: Vec<u32> = memory::allocate_zeroed(target_count + 1)?;
        let (mut posting_count, mut checker) = (0, InterruptChecker::default());
        for query in queries {
            let mut visited_count = 0;
            for term in self.prefixes.get_terms(query) {
                let postings = self.postings.get_terms(term.index as usize);
                checker.advance(1 + postings.len())?;
                for posting in postings {
                    if term.suffix_norm * posting.suffix_norm < self.cutoff {
                        break;
                    }
                    posting_count += 1;
                    let target = posting.index as usize;
                    partial_sums[target] += f64::from(term.weight) * f64::from(posting.weight);
                    visited[visited_count] = posting.index;
                    visited_count += usize::from(!std::mem::replace(&mut is_visited[target], true));
                }
            }
            let first_target = self.rows.get_first_target(query);
            for target in visited[..visited_count].iter().map(|&target| target as usize) {
                is_visited[target] = false;
                let partial_sum = std::mem::take(&mut partial_sums[target]);
                if partial_sum >= self.min_partial_sum && target >= first_target {
                    checker.advance(self.rows.targets().get_range(target).len())?;
                    visit(query, target)?;
                }
            }
        }
        Ok(posting_count)
    }
}
