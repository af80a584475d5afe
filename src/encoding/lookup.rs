//! An inverted index that finds the rows of a few labels without a full scan.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Code, Labels, with_codes};
use crate::Result;
use crate::runtime::{interrupt, memory, sort::sort};

/// A scan compares this many rows in the time that it takes to look up and sort one.
const MIN_SPARSITY: usize = 256;
/// Building the index costs about as much as this many scans.
const SCANS_BEFORE_INDEXING: usize = 32;

/// An inverted index that is built once enough queries have been made to amortize it.
#[derive(Default)]
pub(super) struct InvertedIndex {
    n_queries: AtomicUsize,
    /// The offset of each label, and the rows sorted by label.
    index: OnceLock<(Vec<u32>, Vec<u32>)>,
}

impl Labels {
    /// Returns the rows whose label is in `ranges`, in ascending order, or `None` if a full scan is
    /// expected to be faster.
    pub fn find_few_rows(&self, ranges: &[Range<u32>]) -> Result<Option<Vec<u64>>> {
        let n_selected: usize = ranges.iter().map(ExactSizeIterator::len).sum();
        if n_selected * MIN_SPARSITY > self.n_labels()
            || self.inverted_index.n_queries.fetch_add(1, Ordering::Relaxed) < SCANS_BEFORE_INDEXING
        {
            return Ok(None);
        }
        let (starts, by_label) = self.get_or_build_index()?;
        let start = |label: u32| starts[self.n_labels().min(label as usize)] as usize;
        let found = ranges.iter().map(|labels| &by_label[start(labels.start)..start(labels.end)]);
        let count: usize = found.clone().map(<[u32]>::len).sum();
        if count * MIN_SPARSITY > self.n_rows() {
            return Ok(None);
        }
        let mut rows = memory::with_capacity(count)?;
        rows.extend(found.flatten().map(|&row| u64::from(row)));
        sort(&mut rows)?;
        Ok(Some(rows))
    }

    fn get_or_build_index(&self) -> Result<&(Vec<u32>, Vec<u32>)> {
        if let Some(index) = self.inverted_index.index.get() {
            return Ok(index);
        }
        // Each label's entry moves from its start to its end, which is the start of the next.
        let mut starts = memory::with_capacity(self.n_labels() + 1)?;
        starts.push(0);
        let prefix_sum = |total: &mut u32, &count| Some(std::mem::replace(total, *total + count));
        starts.extend(self.counts()?.iter().scan(0, prefix_sum));
        let mut by_label = memory::allocate_zeroed(self.n_rows())?;
        with_codes!(self, codes => for rows in interrupt::iterate_chunks(codes.len()) {
            for row in rows? {
                let next = &mut starts[codes[row].index() + 1];
                by_label[*next as usize] = row as u32;
                *next += 1;
            }
        });
        Ok(self.inverted_index.index.get_or_init(|| (starts, by_label)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::make_random_values;

    #[test]
    fn index_finds_rows_after_repeated_queries() {
        let codes = make_random_values(50_000, 5_000);
        let labels = Labels::new(codes.clone(), 5_000);
        for first in 0..100 {
            let ranges = [first..first + 2, 4_999..5_000];
            let is_selected =
                |row: &u64| ranges.iter().any(|range| range.contains(&codes[*row as usize]));
            let expected = (first >= 32).then(|| (0..50_000).filter(is_selected).collect());
            assert_eq!(labels.find_few_rows(&ranges).unwrap(), expected);
        }
    }
}
