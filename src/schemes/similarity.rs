//! Folds in which no training row is similar to a test row.

use std::sync::Arc;

use super::balance::{BalancedKFold, Strata};
use super::buffered::drop_neighbours;
use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::plan::{Assignment, Plan, Sampler, SeededSearch};
use crate::random::{BitGenerator, Mt19937};
use crate::similarity::{SimilarityGraph, compute_fold_size_limits};

/// The numbers of graph parts per fold that a stratified search tries. Fewer parts drop fewer rows.
const PARTS_PER_FOLD: [usize; 2] = [2, 4];

/// Balanced folds of a similarity graph. Each training set omits the neighbours of its test rows.
pub struct SimilarityKFold {
    graph: Arc<SimilarityGraph>,
    /// Folds of whole components, and then of ever smaller blocks, are stratified by these.
    strata: Option<Strata>,
    fold_count: usize,
    /// For the error message only.
    threshold: f64,
}

impl SimilarityKFold {
    /// Fails if `graph` has fewer nodes than `fold_count`, which must be positive.
    pub fn new(
        graph: Arc<SimilarityGraph>,
        strata: Option<Strata>,
        fold_count: usize,
        threshold: f64,
    ) -> Result<Self> {
        let node_count = graph.node_of_row().n_labels();
        ensure!(
            fold_count <= node_count,
            "n_splits={fold_count} needs at least {fold_count} distinct rows in groups, but there \
             are {node_count}. Lower n_splits."
        );
        Ok(Self { graph, strata, fold_count, threshold })
    }

    /// Returns the fold of each row.
    fn assign_unstratified_folds(&self, seed: u32) -> Result<Labels> {
        let fold_of_node = self.graph.partition_nodes(self.fold_count, seed.into())?;
        self.expand_to_rows(self.graph.node_of_row(), &fold_of_node)
    }

    /// Returns the first assignment whose fold sizes are within the limits, or else the closest.
    fn assign_stratified_folds(&self, strata: &Strata, seed: u32) -> Result<Labels> {
        let limits = compute_fold_size_limits(self.n_rows(), self.fold_count);
        let mut best: Option<(usize, Labels)> = None;
        for parts_per_fold in std::iter::once(None).chain(PARTS_PER_FOLD.map(Some)) {
            let blocks = Arc::new(match parts_per_fold {
                None => self.graph.find_components()?,
                Some(count) => self.graph.find_blocks(count * self.fold_count, seed.into())?,
            });
            if blocks.n_labels() < self.fold_count {
                continue;
            }
            let groups = Some(blocks.clone());
            let search =
                BalancedKFold::new(self.n_rows(), strata, groups, self.fold_count, Vec::new())?;
            let assignment = search.search_assignment(&mut Mt19937::new(seed))?;
            let folds = self.expand_to_rows(&blocks, &assignment.subset_ids)?;
            let sizes = folds.counts()?.iter().map(|&size| size as usize);
            let violation =
                sizes.map(|size| size.abs_diff(size.clamp(*limits.start(), *limits.end()))).sum();
            if violation == 0 {
                return Ok(folds);
            }
            if best.as_ref().is_none_or(|(best_violation, _)| violation < *best_violation) {
                best = Some((violation, folds));
            }
        }
        Ok(best.expect("a graph cut into more parts than folds has enough blocks").1)
    }

    fn expand_to_rows(&self, block_of_row: &Labels, fold_of_block: &Labels) -> Result<Labels> {
        crate::encoding::with_codes!(
            fold_of_block, folds => block_of_row.relabel(folds, self.fold_count)
        )
    }

    /// Returns a warning if one set of equal rows dominates a fold, or if a fold is off its size by
    /// over a quarter and a row.
    fn describe_imbalance(&self, fold_of_row: &Labels) -> Result<Option<String>> {
        let node_sizes = self.graph.node_of_row().counts()?;
        let copy_count = node_sizes.iter().copied().max().unwrap_or(0);
        let (row_count, sizes) = (self.n_rows(), fold_of_row.counts()?);
        let expected = row_count as f64 / self.fold_count as f64;
        let is_uneven =
            |&size: &u32| (f64::from(size) - expected).abs() > (expected / 4.0).max(1.0);
        let (min, max) = (sizes.iter().min().unwrap_or(&0), sizes.iter().max().unwrap_or(&0));
        if copy_count > 2 && f64::from(copy_count) > expected / 2.0 {
            let node = node_sizes.iter().position(|&size| size == copy_count);
            let row = (0..row_count).find(|&row| Some(self.graph.node_of_row().get(row)) == node);
            return Ok(row.map(|row| {
                format!(
                    "{copy_count} of the {row_count} rows of groups are equal to row {row}. They \
                     stay in one fold and dominate its score, and the folds have {min} to {max} \
                     rows. Remove the duplicate rows, or lower n_splits."
                )
            }));
        }
        Ok(sizes.iter().any(is_uneven).then(|| {
            format!(
                "The folds have {min} to {max} rows with n_splits={}, because similar rows of \
                 groups stay together. Weight each score by its number of test rows, or lower \
                 n_splits.",
                sizes.len()
            )
        }))
    }
}

impl Sampler for SimilarityKFold {
    fn n_rows(&self) -> usize {
        self.graph.node_of_row().n_rows()
    }

    fn splits_per_repeat(&self) -> usize {
        self.fold_count
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        let seed = rng.next_words(1)[0];
        let fold_of_row = match &self.strata {
            Some(strata) => self.assign_stratified_folds(strata, seed)?,
            None => self.assign_unstratified_folds(seed)?,
        };
        let warning = self.describe_imbalance(&fold_of_row)?;
        let assignment = Assignment { warning, ..Assignment::new(None, fold_of_row, None) };
        let fold_indices = Labels::new((0..self.fold_count as u32).collect(), self.fold_count);
        drop_neighbours(
            assignment.to_plan()?,
            |fold| self.graph.find_neighbor_rows(&assignment.subset_ids, &fold_indices, fold),
            || {
                format!(
                    "every other row has a similarity of at least threshold={:?} to a test row. \
                     Raise threshold",
                    self.threshold
                )
            },
        )
    }

    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        rng.next_words(1);
        Ok(())
    }
}
