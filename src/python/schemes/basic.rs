//! scikit-learn's schemes, the bootstrap, and the schemes that combine others.

use pyo3::prelude::*;

use super::Scheme;
use crate::plan::{Plan, Subsets};
use crate::python::labels::PyLabels;
use crate::python::run_kernel;
use crate::python::sequence::PySplitSequence;
use crate::python::stored::StoredPlan;
use crate::schemes::bootstrap::Bootstrap;
use crate::schemes::kfold::{FoldConstraint, LabelledKFold, ShuffledKFold};
use crate::schemes::shuffle::{
    GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit, SubsetSizes,
};
use crate::schemes::{crossed, in_order};

/// Returns the splits that test each combination of `n_tested` of `n_blocks` contiguous blocks.
#[pyfunction]
pub fn plan_blocks(n_rows: usize, n_blocks: usize, n_tested: usize) -> Scheme {
    Scheme::new(Plan::from_blocks(n_rows, Subsets::with_size(n_blocks, n_tested)).into(), None)
}

/// Returns the splits that test each non-empty proper subset of the rows.
#[pyfunction]
pub fn plan_exhaustive_splits(n_rows: usize) -> Scheme {
    Scheme::new(Plan::from_blocks(n_rows, Subsets::new_proper(n_rows)).into(), None)
}

/// Returns the splits that test each combination of `n_tested` of the first `n_units` labels.
#[pyfunction]
pub fn plan_partition(labels: PyLabels, n_units: usize, n_tested: usize) -> Scheme {
    Scheme::new(Plan::from_partition(labels.0, Subsets::with_size(n_units, n_tested)).into(), None)
}

/// Returns `n_repeats` shuffled k-folds of the rows.
#[pyfunction]
pub fn plan_shuffled_k_fold(
    py: Python,
    n_rows: usize,
    n_folds: usize,
    n_repeats: usize,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let stored = StoredPlan::ShuffledKFold { n_rows, n_folds }.into_pyobject(py)?;
    let sampler = ShuffledKFold { n_rows, n_folds };
    Ok(Scheme::from_sampler(sampler, n_repeats, random_source).with_stored_plan(stored))
}

/// Returns stratified folds, which are shuffled and repeated if there is a `random_source`.
#[pyfunction]
pub fn plan_stratified_k_fold(
    py: Python,
    classes: PyLabels,
    n_folds: usize,
    n_repeats: usize,
    random_source: Option<Py<PyAny>>,
) -> PyResult<Scheme> {
    let constraint = FoldConstraint::Classes(classes.0.clone());
    let scheme = plan_labelled_k_fold(py, constraint, n_folds, n_repeats, random_source)?;
    Ok(scheme.with_stored_plan(StoredPlan::StratifiedKFold { classes, n_folds }.into_pyobject(py)?))
}

/// Returns folds of groups, which are shuffled if there is a `random_source`.
#[pyfunction]
pub fn plan_group_k_fold(
    py: Python,
    groups: PyLabels,
    n_folds: usize,
    random_source: Option<Py<PyAny>>,
) -> PyResult<Scheme> {
    plan_labelled_k_fold(py, FoldConstraint::Groups(groups.0), n_folds, 1, random_source)
}

/// Returns stratified folds of groups, which are shuffled if there is a `random_source`.
#[pyfunction]
pub fn plan_stratified_group_k_fold(
    py: Python,
    classes: PyLabels,
    groups: PyLabels,
    n_folds: usize,
    random_source: Option<Py<PyAny>>,
) -> PyResult<Scheme> {
    let constraint = FoldConstraint::ClassesAndGroups(classes.0, groups.0);
    plan_labelled_k_fold(py, constraint, n_folds, 1, random_source)
}

/// Without a random source, the folds are not shuffled.
fn plan_labelled_k_fold(
    py: Python,
    constraint: FoldConstraint,
    n_folds: usize,
    n_repeats: usize,
    random_source: Option<Py<PyAny>>,
) -> PyResult<Scheme> {
    let k_fold = LabelledKFold { constraint, n_folds };
    match random_source {
        Some(source) => Ok(Scheme::from_sampler(k_fold, n_repeats, source)),
        None => {
            Scheme::from_plan(py, crate::plan::Sampler::n_rows(&k_fold), || k_fold.plan_folds(None))
        }
    }
}

/// Returns `n_repeats` random hold-outs of `n_train` and `n_test` rows.
#[pyfunction]
pub fn plan_shuffle(
    py: Python,
    n_rows: usize,
    n_train: usize,
    n_test: usize,
    n_repeats: usize,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let sampler = ShuffleSplit { n_rows, sizes: SubsetSizes { train: n_train, test: n_test } };
    let stored = StoredPlan::Shuffle { n_rows, n_train, n_test }.into_pyobject(py)?;
    Ok(Scheme::from_sampler(sampler, n_repeats, random_source).with_stored_plan(stored))
}

/// Returns `n_repeats` random hold-outs of `n_train` and `n_test` groups.
#[pyfunction]
pub fn plan_group_shuffle(
    py: Python,
    groups: PyLabels,
    n_train: usize,
    n_test: usize,
    n_repeats: usize,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let sizes = SubsetSizes { train: n_train, test: n_test };
    let sampler = GroupShuffleSplit { groups: groups.0.clone(), sizes };
    let stored = StoredPlan::GroupShuffle { groups, n_train, n_test }.into_pyobject(py)?;
    Ok(Scheme::from_sampler(sampler, n_repeats, random_source).with_stored_plan(stored))
}

/// Returns `n_repeats` stratified random hold-outs of `n_train` and `n_test` rows.
#[pyfunction]
pub fn plan_stratified_shuffle(
    py: Python,
    classes: PyLabels,
    n_train: usize,
    n_test: usize,
    n_repeats: usize,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let sizes = SubsetSizes { train: n_train, test: n_test };
    let sampler =
        run_kernel(py, classes.0.n_rows(), || StratifiedShuffleSplit::new(&classes.0, sizes))?;
    let stored = StoredPlan::StratifiedShuffle { classes, n_train, n_test }.into_pyobject(py)?;
    Ok(Scheme::from_sampler(sampler, n_repeats, random_source).with_stored_plan(stored))
}

/// Returns `n_repeats` bootstrap samples of rows or `groups`, drawn within `classes` if given.
#[pyfunction]
pub fn plan_bootstrap(
    py: Python,
    n_rows: usize,
    classes: Option<PyLabels>,
    groups: Option<PyLabels>,
    n_repeats: usize,
    random_source: Py<PyAny>,
) -> PyResult<Scheme> {
    let [class_labels, group_labels] =
        [&classes, &groups].map(|column| column.as_ref().map(|column| column.0.as_ref()));
    let sampler = run_kernel(py, n_rows, || Bootstrap::new(n_rows, class_labels, group_labels))?;
    let stored = StoredPlan::Bootstrap { n_rows, classes, groups }.into_pyobject(py)?;
    Ok(Scheme::from_sampler(sampler, n_repeats, random_source).with_stored_plan(stored))
}

/// Returns a hold-out of consecutive row ranges with the lengths `sizes`.
#[pyfunction]
pub fn plan_rows_in_order(n_rows: usize, sizes: Vec<u32>) -> Scheme {
    Scheme::new(in_order::split_rows_in_order(n_rows, &sizes).into(), None)
}

/// Returns the product of the splits of `sequences`. `may_skip` allows omitting empty test sets.
#[pyfunction]
pub fn plan_crossed_splits(
    py: Python,
    sequences: Vec<PyRef<PySplitSequence>>,
    may_skip: bool,
) -> PyResult<Scheme> {
    let sequences: Vec<_> = sequences.iter().map(|each| each.sequence.clone()).collect();
    Scheme::from_plan(py, usize::MAX, || crossed::cross_sequences(&sequences, may_skip))
}

/// Returns the splits of id pairs, given the folds of the first and second ids in each repeat.
#[pyfunction]
pub fn plan_pair_splits(
    py: Python,
    repeats: Vec<(PyLabels, PyLabels)>,
    may_skip: bool,
) -> PyResult<Scheme> {
    let repeats = repeats.into_iter().map(|(first, second)| [first.0, second.0]).collect();
    Scheme::from_plan(py, usize::MAX, || crossed::cross_pairs(repeats, may_skip))
}
