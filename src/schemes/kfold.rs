//! scikit-learn's shuffled k-fold schemes, each of which draws a fold id for every row.

use std::sync::Arc;

use super::group::assign_group_folds;
use super::stratified::assign_stratified_folds;
use super::stratified_group::assign_stratified_group_folds;
use crate::Result;
use crate::encoding::{Code, Labels, with_width};
use crate::plan::{Plan, Sampler, compute_block_range};
use crate::random::{self, BitGenerator};
use crate::runtime::memory;

/// Splits a permutation of the items into `n_folds` blocks, and returns the block of each item.
pub fn assign_shuffled_folds(
    n_items: usize,
    n_folds: usize,
    rng: &mut dyn BitGenerator,
) -> Result<Labels> {
    with_width!(n_folds, Fold => {
        let mut folds: Vec<Fold> = memory::allocate_zeroed(n_items)?;
        for fold in 1..n_folds {
            folds[compute_block_range(n_items, n_folds, fold)].fill(Code::new(fold));
        }
        random::unshuffle(rng, &mut folds)?;
        Ok(Labels::new(folds, n_folds))
    })
}

/// Folds that are the blocks of a permutation of the rows.
pub struct ShuffledKFold {
    pub n_rows: usize,
    pub n_folds: usize,
}

impl Sampler for ShuffledKFold {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn splits_per_repeat(&self) -> usize {
        self.n_folds
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        assign_shuffled_folds(self.n_rows, self.n_folds, rng).map(Plan::from_folds)
    }

    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        random::skip_shuffle(rng, self.n_rows)
    }
}

/// The constraint that the folds of a [`LabelledKFold`] satisfy.
pub enum FoldConstraint {
    /// Each fold gets its proportion of every class.
    Classes(Arc<Labels>),
    /// Each group is in one fold.
    Groups(Arc<Labels>),
    /// Each group is in one fold, and the classes are spread as evenly as that allows.
    ClassesAndGroups(Arc<Labels>, Arc<Labels>),
}

/// A stratified or grouped k-fold, which can be shuffled or not.
pub struct LabelledKFold {
    pub constraint: FoldConstraint,
    pub n_folds: usize,
}

impl LabelledKFold {
    /// Plans the folds, shuffled if there is a generator.
    pub fn plan_folds(&self, rng: Option<&mut dyn BitGenerator>) -> Result<Plan> {
        let folds = match &self.constraint {
            FoldConstraint::Classes(classes) => assign_stratified_folds(classes, self.n_folds, rng),
            FoldConstraint::Groups(groups) => assign_group_folds(groups, self.n_folds, rng),
            FoldConstraint::ClassesAndGroups(classes, groups) => {
                assign_stratified_group_folds(classes, groups, self.n_folds, rng)
            }
        };
        folds.map(Plan::from_folds)
    }
}

impl Sampler for LabelledKFold {
    fn n_rows(&self) -> usize {
        let (FoldConstraint::Classes(labels)
        | FoldConstraint::Groups(labels)
        | FoldConstraint::ClassesAndGroups(labels, _)) = &self.constraint;
        labels.n_rows()
    }

    fn splits_per_repeat(&self) -> usize {
        self.n_folds
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        self.plan_folds(Some(rng))
    }
}
