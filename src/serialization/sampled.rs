//! Stored schemes that are drawn again, from a random stream that NumPy has frozen.

use std::sync::Arc;

use super::{
    validate, validate_fold_count, validate_labels_used, validate_lengths, validate_sizes,
};
use crate::Result;
use crate::encoding::Labels;
use crate::plan::{PlanSource, Sampler};
use crate::schemes::bootstrap::Bootstrap;
use crate::schemes::kfold::{FoldConstraint, LabelledKFold, ShuffledKFold};
use crate::schemes::shuffle::{
    GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit, SubsetSizes,
};

type SharedLabels = Arc<Labels>;

/// Restores the repeats of a sampler that has been validated.
pub fn restore_repeats(sampler: impl Sampler + 'static, n_repeats: usize) -> Result<PlanSource> {
    validate!(
        (1..=isize::MAX as usize).contains(&n_repeats),
        "n_repeats={n_repeats} must be from 1 to {}",
        isize::MAX
    );
    Ok(PlanSource::from_sampler(sampler, n_repeats))
}

/// Restores a shuffled k-fold. Fails unless `n_folds` is from 2 to `n_rows`.
pub fn restore_shuffled_k_fold(n_rows: usize, n_folds: usize) -> Result<ShuffledKFold> {
    validate_lengths(n_rows, [])?;
    validate_fold_count("n_folds", n_folds, n_rows)?;
    Ok(ShuffledKFold { n_rows, n_folds })
}

/// Restores a stratified k-fold. Fails unless `n_folds` is from 2 to the number of rows.
pub fn restore_stratified_k_fold(classes: SharedLabels, n_folds: usize) -> Result<LabelledKFold> {
    validate_fold_count("n_folds", n_folds, classes.n_rows())?;
    Ok(LabelledKFold { constraint: FoldConstraint::Classes(classes), n_folds })
}

/// Restores a shuffled hold-out. Fails unless `sizes` are positive and fit in `n_rows`.
pub fn restore_shuffle(n_rows: usize, sizes: SubsetSizes) -> Result<ShuffleSplit> {
    validate_lengths(n_rows, [])?;
    validate_sizes("n_train and n_test", &[sizes.train, sizes.test], n_rows)?;
    Ok(ShuffleSplit { n_rows, sizes })
}

/// Restores a hold-out of groups. Fails unless `sizes` are positive and fit in the group count.
pub fn restore_group_shuffle(
    groups: SharedLabels,
    sizes: SubsetSizes,
) -> Result<GroupShuffleSplit> {
    validate_sizes("n_train and n_test", &[sizes.train, sizes.test], groups.n_labels())?;
    Ok(GroupShuffleSplit { groups, sizes })
}

/// Restores a stratified hold-out. Fails unless `sizes` are positive and fit in the row count.
pub fn restore_stratified_shuffle(
    classes: &SharedLabels,
    sizes: SubsetSizes,
) -> Result<StratifiedShuffleSplit> {
    validate_sizes("n_train and n_test", &[sizes.train, sizes.test], classes.n_rows())?;
    StratifiedShuffleSplit::new(classes, sizes)
}

/// Restores a bootstrap. Fails unless each column has `n_rows` rows and no unused label.
pub fn restore_bootstrap(
    n_rows: usize,
    classes: Option<&SharedLabels>,
    groups: Option<&SharedLabels>,
) -> Result<Bootstrap> {
    validate_lengths(n_rows, [("classes", classes), ("groups", groups)])?;
    validate_labels_used("classes", classes)?;
    validate_labels_used("groups", groups)?;
    Bootstrap::new(n_rows, classes.map(Arc::as_ref), groups.map(Arc::as_ref))
}
