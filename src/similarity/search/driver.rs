//! What all algorithms share: threads, progress, the `max_pairs` limit and the output order.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::{SearchOptions, SimilarPair};
use crate::Result;
use crate::error::ensure;
use crate::runtime::{memory, sort, threads};
use crate::similarity::MatrixView;

/// The one or two inputs of a search. Threads divide the queries, and the targets are indexed.
pub struct SearchOperands<T> {
    pub queries: T,
    /// `None` in a search within the queries, which compares a query with later rows only.
    pub other: Option<T>,
    /// Whether the queries are the caller's second matrix.
    is_swapped: bool,
}

impl<'a> SearchOperands<MatrixView<'a>> {
    /// Takes the queries from the matrix with more rows.
    pub fn new(x: MatrixView<'a>, y: Option<MatrixView<'a>>) -> Self {
        match y {
            Some(y) if y.row_count > x.row_count => {
                Self { queries: y, other: Some(x), is_swapped: true }
            }
            _ => Self { queries: x, other: y, is_swapped: false },
        }
    }
}

impl<T> SearchOperands<T> {
    pub fn targets(&self) -> &T {
        self.other.as_ref().unwrap_or(&self.queries)
    }

    pub fn is_self_join(&self) -> bool {
        self.other.is_none()
    }

    /// Returns the first target that `query` is compared with.
    #[inline(always)]
    pub fn get_first_target(&self, query: usize) -> usize {
        if self.is_self_join() { query + 1 } else { 0 }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::once(&self.queries).chain(&self.other)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        std::iter::once(&mut self.queries).chain(&mut self.other)
    }

    pub fn try_map<U>(
        &self,
        mut convert: impl FnMut(&T) -> Result<U>,
    ) -> Result<SearchOperands<U>> {
        Ok(SearchOperands {
            queries: convert(&self.queries)?,
            other: self.other.as_ref().map(convert).transpose()?,
            is_swapped: self.is_swapped,
        })
    }
}

/// Collects the matches of one task.
pub struct MatchCollector<'a> {
    /// Left row, right row, and the bits of the similarity.
    matches: Vec<(u32, u32, u64)>,
    total_count: &'a AtomicUsize,
    options: &'a SearchOptions<'a>,
    is_self_join: bool,
    is_swapped: bool,
}

impl MatchCollector<'_> {
    /// Records the pair if `similarity` reaches the threshold.
    #[inline]
    pub fn add_if_similar(&mut self, query: usize, target: usize, similarity: f64) -> Result<()> {
        let SearchOptions { threshold, max_pairs, .. } = *self.options;
        if similarity < threshold {
            return Ok(());
        }
        ensure!(
            self.total_count.fetch_add(1, Ordering::Relaxed) < max_pairs,
            "More than max_pairs={max_pairs} pairs have a similarity of at least \
             threshold={threshold:?}. Raise threshold, remove duplicate rows, or raise max_pairs."
        );
        let is_reversed = self.is_swapped || (self.is_self_join && target < query);
        let (left, right) = if is_reversed { (target, query) } else { (query, target) };
        memory::push(&mut self.matches, (left as u32, right as u32, similarity.to_bits()))
    }
}

/// Runs `search` on ranges of `queries_per_task` queries, and returns the sorted matches.
/// `row_counts` gives the numbers of queries and targets.
pub fn run_search<T>(
    operands: &SearchOperands<T>,
    row_counts: [usize; 2],
    queries_per_task: usize,
    options: &SearchOptions,
    search: &(dyn Fn(Range<usize>, &mut MatchCollector) -> Result<()> + Sync),
) -> Result<Vec<SimilarPair>> {
    let [query_count, target_count] = row_counts;
    let (is_self_join, is_swapped) = (operands.is_self_join(), operands.is_swapped);
    let count_comparisons = |queries: &Range<usize>| {
        let skipped_count = if is_self_join { queries.start } else { 0 };
        (queries.len() * (target_count - skipped_count)) as u64
    };
    let create_tasks = || threads::split_range(query_count, queries_per_task);
    let total_work: u64 = create_tasks().map(|queries| count_comparisons(&queries)).sum();
    let (completed_work, total_count) = (AtomicU64::new(0), AtomicUsize::new(0));
    let calling_thread = std::thread::current().id();
    let report_progress = |fraction| options.progress.map_or(Ok(()), |report| report(fraction));

    let results = threads::map_tasks(total_work as usize, create_tasks(), |queries| {
        let (matches, total_count, work) = (Vec::new(), &total_count, count_comparisons(&queries));
        let mut collector =
            MatchCollector { matches, total_count, options, is_self_join, is_swapped };
        search(queries, &mut collector)?;
        let completed = completed_work.fetch_add(work, Ordering::Relaxed) + work;
        if completed < total_work && std::thread::current().id() == calling_thread {
            report_progress(completed as f64 / total_work as f64)?;
        }
        Ok(collector.matches)
    })?;

    let mut matches = memory::with_capacity(total_count.into_inner())?;
    matches.extend(results.into_iter().flatten());
    sort::sort(&mut matches)?;
    let pairs = memory::collect(matches.into_iter().map(|(left, right, bits)| SimilarPair {
        left,
        right,
        similarity: f64::from_bits(bits),
    }))?;
    report_progress(1.0)?;
    Ok(pairs)
}
