//! Plan: a compact description of every split.
//!
//! A plan has units, such as folds, groups, rows or windows. A split is identified by the units
//! that it tests, so counting, iteration and unranking are implemented once, in [`Subsets`].

mod assignment;
mod crossed;
mod iterator;
mod mask;
mod pairs;
mod rows;
mod sequence;
mod source;
mod subsets;

use std::ops::Range;
use std::sync::Arc;

pub use assignment::Assignment;
pub use crossed::{CrossedFactor, CrossedSplits};
pub use iterator::SplitIterator;
pub use mask::RowMask;
pub use pairs::PairFolds;
pub use rows::{RowRanges, Rows, Split};
pub use sequence::SplitSequence;
pub use source::{PlanSource, Sampler, SeededSearch, draw_plans_in_parallel};
pub use subsets::Subsets;

use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;

/// The splits of one repeat of a scheme.
pub struct Plan {
    pub n_rows: usize,
    /// The combinations of units that are tested, one per split.
    pub subsets: Subsets,
    pub shape: PlanShape,
    /// A warning to emit when these splits are used.
    pub warning: Option<String>,
}

/// The definition of a plan's units, and of the rows that are trained on.
pub enum PlanShape {
    /// The units are contiguous blocks of rows. All other rows train.
    Blocks,
    /// The units are labels. All other rows train, also those whose label is past the last unit.
    Partition(Arc<Labels>),
    /// The units are windows over the times, or over the rows if there are none.
    Windows { times: Option<Arc<Labels>>, windows: Vec<WindowRanks>, ends: Option<LabelEnds> },
    /// The units are blocks of start times. Rows whose labels overlap a tested block or its embargo
    /// are removed from the train set.
    Purged { starts: Option<Arc<Labels>>, ends: Option<Arc<Labels>>, blocks: Vec<PurgedBlock> },
    /// The units are precomputed splits.
    Explicit(Vec<Split>),
    /// The units are combinations of the splits of other plans.
    Crossed(CrossedSplits),
    /// The units are combinations of the folds of two ids of one kind.
    Pairs(PairFolds),
}

/// Ranks of times: the start and end of train, then the start and end of test.
pub type WindowRanks = [u32; 4];

/// The rank of each row's label end, and for each window the first rank excluded from training.
pub struct LabelEnds {
    pub ends: Arc<Labels>,
    pub limits: Vec<u32>,
}

/// Ranks of times: the start and end of the block, then `purge_start` and `purge_end`. While the
/// block is tested, the train set excludes each row that ends at or after `purge_start` and starts
/// before `purge_end`.
pub type PurgedBlock = [u32; 4];

/// Returns the index range of `block` among `n_blocks` blocks of `len` items. The lengths differ by
/// at most one, and the longer blocks come first.
#[inline]
pub fn compute_block_range(len: usize, n_blocks: usize, block: usize) -> Range<usize> {
    let (size, n_longer) = (len / n_blocks, len % n_blocks);
    let start = block * size + block.min(n_longer);
    start..start + size + usize::from(block < n_longer)
}

impl Plan {
    fn new(n_rows: usize, subsets: Subsets, shape: PlanShape) -> Self {
        Self { n_rows, subsets, shape, warning: None }
    }

    /// Returns a plan whose units are contiguous blocks of rows.
    pub fn from_blocks(n_rows: usize, subsets: Subsets) -> Self {
        Self::new(n_rows, subsets, PlanShape::Blocks)
    }

    /// Returns a plan whose units are the first labels of `labels`.
    pub fn from_partition(labels: Arc<Labels>, subsets: Subsets) -> Self {
        Self::new(labels.n_rows(), subsets, PlanShape::Partition(labels))
    }

    /// Returns a plan with one split per label of `folds`, which tests that label.
    pub fn from_folds(folds: Labels) -> Self {
        let subsets = Subsets::new_singletons(folds.n_labels());
        Self::from_partition(Arc::new(folds), subsets)
    }

    /// Returns a plan with one split per window.
    pub fn from_windows(
        n_rows: usize,
        times: Option<Arc<Labels>>,
        windows: Vec<WindowRanks>,
        ends: Option<LabelEnds>,
    ) -> Self {
        Self::new(
            n_rows,
            Subsets::new_singletons(windows.len()),
            PlanShape::Windows { times, windows, ends },
        )
    }

    /// Returns a plan that tests every combination of `n_tested` of the `blocks`.
    pub fn from_purged(
        n_rows: usize,
        starts: Option<Arc<Labels>>,
        ends: Option<Arc<Labels>>,
        blocks: Vec<PurgedBlock>,
        n_tested: usize,
    ) -> Self {
        // Ends with the same ranks as the starts are redundant, and cost a pass over the rows.
        let ends =
            ends.filter(|ends| !starts.as_ref().is_some_and(|starts| Arc::ptr_eq(starts, ends)));
        let subsets = Subsets::with_size(blocks.len(), n_tested);
        Self::new(n_rows, subsets, PlanShape::Purged { starts, ends, blocks })
    }

    /// Returns a plan of precomputed `splits`.
    pub fn from_explicit(n_rows: usize, splits: Vec<Split>) -> Self {
        Self::new(n_rows, Subsets::new_singletons(splits.len()), PlanShape::Explicit(splits))
    }

    /// Returns a plan with one split per combination in `crossed`.
    pub fn from_crossed(n_rows: usize, crossed: CrossedSplits) -> Self {
        Self::new(n_rows, Subsets::new_singletons(crossed.n_splits()), PlanShape::Crossed(crossed))
    }

    /// Returns a plan with one split per fold combination in `pairs`.
    pub fn from_pairs(n_rows: usize, pairs: PairFolds) -> Self {
        Self::new(n_rows, Subsets::new_singletons(pairs.n_splits()), PlanShape::Pairs(pairs))
    }

    /// Returns a hold-out with one split per row set after the first, which is the train set.
    pub fn from_subsets(n_rows: usize, row_sets: &[Rows]) -> Self {
        let split = |test: &Rows| Split { train: row_sets[0].clone(), test: test.clone() };
        Self::from_explicit(n_rows, row_sets[1..].iter().map(split).collect())
    }

    /// Returns a hold-out whose train set is label 0, and whose held-out sets are the next labels.
    pub fn from_subset_ids(subset_ids: &Labels, n_held_out: usize) -> Result<Self> {
        let row_sets = (0..=n_held_out as u32).map(|subset| Rows::from_label(subset_ids, subset));
        Ok(Self::from_subsets(subset_ids.n_rows(), &row_sets.collect::<Result<Vec<_>>>()?))
    }

    /// Returns the row sets of a hold-out. This is the inverse of [`Self::from_subsets`].
    pub fn to_subsets(&self) -> Result<Vec<Rows>> {
        let mut row_sets = Vec::new();
        for unit in 0..self.subsets.n_units() as u32 {
            let Split { train, test } = self.compute_split(&[unit])?;
            row_sets.extend((unit == 0).then_some(train).into_iter().chain([test]));
        }
        Ok(row_sets)
    }

    /// Returns whether each unit is the row with the same index.
    pub fn has_row_units(&self) -> bool {
        matches!(self.shape, PlanShape::Blocks) && self.subsets.n_units() == self.n_rows
    }

    /// Returns the fold of each row, if each split tests one fold and trains on all others.
    pub fn folds(&self) -> Option<&Arc<Labels>> {
        match (&self.shape, self.subsets.size()) {
            (PlanShape::Partition(labels), Some(1)) => Some(labels),
            _ => None,
        }
    }

    /// Returns the split that tests the units `tested`, which must be in ascending order.
    pub fn compute_split(&self, tested: &[u32]) -> Result<Split> {
        match &self.shape {
            PlanShape::Blocks => {
                let get_block_rows = |&unit: &u32| {
                    let rows =
                        compute_block_range(self.n_rows, self.subsets.n_units(), unit as usize);
                    rows.start as u32..rows.end as u32
                };
                let test = RowRanges::union(tested.iter().map(get_block_rows))?;
                let train = test.complement(self.n_rows)?;
                Ok(Split { train: Rows::Ranges(train), test: Rows::Ranges(test) })
            }
            PlanShape::Partition(labels) => {
                let tested = RowRanges::union(tested.iter().map(|&label| label..label + 1))?;
                let (train, test) = Rows::partition_by_label(Some(labels), tested, self.n_rows)?;
                Ok(Split { train, test })
            }
            PlanShape::Windows { times, windows, ends } => {
                let window = tested[0] as usize;
                let [start, end, ..] = windows[window];
                let mut train = Rows::from_label_ranges(times.as_deref(), (start..end).into())?;
                if let Some(LabelEnds { ends, limits }) = ends {
                    train = train.filter_labels_below(ends, limits[window])?;
                }
                Ok(Split { train, test: self.compute_test_rows(tested)? })
            }
            PlanShape::Purged { starts, ends, blocks } => {
                let blocks = tested.iter().map(|&unit| blocks[unit as usize]);
                let train =
                    self.compute_purged_train_rows(starts.as_deref(), ends.as_deref(), blocks)?;
                Ok(Split { train, test: self.compute_test_rows(tested)? })
            }
            PlanShape::Explicit(splits) => Ok(splits[tested[0] as usize].clone()),
            PlanShape::Crossed(crossed) => crossed.compute_split(tested[0] as usize),
            PlanShape::Pairs(pairs) => pairs.compute_split(tested[0] as usize),
        }
    }

    /// Returns the test set of [`Self::compute_split`], without computing the train set if
    /// possible.
    pub fn compute_test_rows(&self, tested: &[u32]) -> Result<Rows> {
        match &self.shape {
            PlanShape::Windows { times, windows, .. } => {
                let [.., start, end] = windows[tested[0] as usize];
                Rows::from_label_ranges(times.as_deref(), (start..end).into())
            }
            PlanShape::Purged { starts, blocks, .. } => {
                let blocks = tested.iter().map(|&unit| blocks[unit as usize]);
                Rows::from_label_ranges(
                    starts.as_deref(),
                    RowRanges::union(blocks.map(|[start, end, ..]| start..end))?,
                )
            }
            _ => Ok(self.compute_split(tested)?.test),
        }
    }

    fn compute_purged_train_rows(
        &self,
        starts: Option<&Labels>,
        ends: Option<&Labels>,
        blocks: impl Iterator<Item = PurgedBlock>,
    ) -> Result<Rows> {
        let (Some(starts), Some(ends)) = (starts, ends) else {
            let dropped = RowRanges::union(
                blocks.map(|[.., purge_start, purge_end]| purge_start..purge_end),
            )?;
            return Ok(Rows::partition_by_label(starts, dropped, self.n_rows)?.0);
        };
        let mut dropped = RowMask::empty(self.n_rows)?;
        for [.., purge_start, purge_end] in blocks {
            let early = RowMask::from_labels(starts, &(0..purge_end).into())?;
            let late = RowMask::from_labels(ends, &(purge_start..ends.n_labels() as u32).into())?;
            dropped.add_intersection(&early, &late);
        }
        Ok(Rows::Masked { mask: Arc::new(dropped), set: false })
    }
}

/// Fails if `n_rows` exceeds [`crate::MAX_ROWS`], the limit of a 32-bit row index.
pub fn check_row_limit(n_rows: usize) -> Result<()> {
    let limit = crate::MAX_ROWS;
    ensure!(
        n_rows <= limit,
        "n_samples={n_rows} exceeds the limit: foldwise splits at most {limit} (2**32 - 1) rows. \
         Split the data in partitions, for example with hash_folds."
    );
    Ok(())
}
