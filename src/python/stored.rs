//! Plans in the form in which they are stored. Python maps these names to those of each format.

use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::copy_to_array;
use super::labels::PyLabels;
use super::run_kernel;
use super::schemes::Scheme;
use crate::encoding::Labels;
use crate::plan::{Plan, PlanShape, PlanSource};
use crate::schemes::shuffle::SubsetSizes;
use crate::serialization::sampled::{self, restore_repeats};
use crate::serialization::{fixed, v1};

type U32Array = Py<PyArray1<u32>>;
type OptionalLabels = Option<PyLabels>;

/// The serializable form of a plan or a sampler. The fields of each variant are described by its
/// function in [`crate::serialization`], and their order is part of the storage format.
#[pyclass(module = "foldwise._core", frozen)]
pub enum StoredPlan {
    Blocks {
        n_rows: usize,
        n_blocks: usize,
        n_tested: usize,
    },
    Exhaustive {
        n_rows: usize,
    },
    Partition {
        labels: PyLabels,
        n_units: usize,
        n_tested: usize,
    },
    Windows {
        n_rows: usize,
        times: OptionalLabels,
        windows: U32Array,
        ends: OptionalLabels,
        end_limits: Option<U32Array>,
    },
    Purged {
        n_rows: usize,
        starts: OptionalLabels,
        ends: OptionalLabels,
        blocks: U32Array,
        n_tested: usize,
    },
    Explicit {
        n_rows: usize,
        indices: U32Array,
        lengths: U32Array,
    },
    Masks {
        n_rows: usize,
        words: Py<PyArray1<u64>>,
    },
    Assignments {
        groups: OptionalLabels,
        assignments: Vec<PyLabels>,
        n_held_out: Option<usize>,
    },
    Crossed {
        plans: Vec<Vec<Py<StoredPlan>>>,
        may_skip: bool,
    },
    Pairs {
        first: Vec<PyLabels>,
        second: Vec<PyLabels>,
        may_skip: bool,
    },

    ShuffledKFold {
        n_rows: usize,
        n_folds: usize,
    },
    StratifiedKFold {
        classes: PyLabels,
        n_folds: usize,
    },
    Shuffle {
        n_rows: usize,
        n_train: usize,
        n_test: usize,
    },
    GroupShuffle {
        groups: PyLabels,
        n_train: usize,
        n_test: usize,
    },
    StratifiedShuffle {
        classes: PyLabels,
        n_train: usize,
        n_test: usize,
    },
    Bootstrap {
        n_rows: usize,
        classes: OptionalLabels,
        groups: OptionalLabels,
    },
    /// A k-fold if it has `n_folds`, and else a hold-out of `sizes`.
    V1Balanced {
        n_rows: usize,
        strata: OptionalLabels,
        indicator_rows: OptionalLabels,
        groups: OptionalLabels,
        n_folds: Option<usize>,
        sizes: Vec<u32>,
    },
}

impl StoredPlan {
    /// Returns the stored form of `plan`, without its warning.
    pub fn from_plan<'py>(py: Python<'py>, plan: &Plan) -> PyResult<Bound<'py, Self>> {
        let to_py_labels = |labels: Option<&Arc<Labels>>| labels.cloned().map(PyLabels);
        let copy = |ranks: &[u32]| -> PyResult<U32Array> {
            Ok(copy_to_array(py, ranks)?.cast_into()?.unbind())
        };
        let (n_rows, n_units) = (plan.n_rows, plan.subsets.n_units());
        let Some(n_tested) = plan.subsets.size() else {
            return Self::Exhaustive { n_rows }.into_pyobject(py);
        };
        let stored = match &plan.shape {
            PlanShape::Blocks => Self::Blocks { n_rows, n_blocks: n_units, n_tested },
            PlanShape::Partition(labels) => {
                Self::Partition { labels: PyLabels(labels.clone()), n_units, n_tested }
            }
            PlanShape::Windows { times, windows, ends } => Self::Windows {
                n_rows,
                times: to_py_labels(times.as_ref()),
                windows: copy(windows.as_flattened())?,
                ends: to_py_labels(ends.as_ref().map(|ends| &ends.ends)),
                end_limits: ends.as_ref().map(|ends| copy(&ends.limits)).transpose()?,
            },
            PlanShape::Purged { starts, ends, blocks } => Self::Purged {
                n_rows,
                starts: to_py_labels(starts.as_ref()),
                ends: to_py_labels(ends.as_ref()),
                blocks: copy(blocks.as_flattened())?,
                n_tested,
            },
            PlanShape::Crossed(crossed) => {
                let store = |plan: &Arc<Plan>| Self::from_plan(py, plan).map(Bound::unbind);
                let plans =
                    crossed.factors.iter().map(|factor| factor.plans.iter().map(store).collect());
                Self::Crossed { plans: plans.collect::<PyResult<_>>()?, may_skip: true }
            }
            PlanShape::Pairs(pairs) => {
                let collect_folds = |id: usize| {
                    pairs.repeats.iter().map(|folds| PyLabels(folds[id].clone())).collect()
                };
                Self::Pairs { first: collect_folds(0), second: collect_folds(1), may_skip: true }
            }
            PlanShape::Explicit(splits) => {
                if let Some(words) = fixed::serialize_masks(n_rows, splits)? {
                    Self::Masks { n_rows, words: copy_to_array(py, &words)?.cast_into()?.unbind() }
                } else {
                    let [indices, lengths] = fixed::serialize_explicit(splits)?;
                    Self::Explicit { n_rows, indices: copy(&indices)?, lengths: copy(&lengths)? }
                }
            }
        };
        stored.into_pyobject(py)
    }

    fn restore_fixed(&self, py: Python) -> PyResult<Plan> {
        let read = |ranks: &U32Array| ranks.bind(py).try_readonly();
        let to_shared_columns =
            |columns: &[PyLabels]| columns.iter().map(|column| column.0.clone()).collect();
        Ok(match self {
            &Self::Blocks { n_rows, n_blocks, n_tested } => {
                fixed::restore_blocks(n_rows, n_blocks, n_tested)
            }
            &Self::Exhaustive { n_rows } => fixed::restore_exhaustive(n_rows),
            Self::Partition { labels, n_units, n_tested } => {
                fixed::restore_partition(labels.0.clone(), *n_units, *n_tested)
            }
            Self::Windows { n_rows, times, windows, ends, end_limits } => {
                let (windows, limits) =
                    (read(windows)?, end_limits.as_ref().map(read).transpose()?);
                let limits = limits.as_ref().map_or(Ok(&[][..]), |limits| limits.as_slice())?;
                fixed::restore_windows(
                    *n_rows,
                    to_shared_labels(times),
                    windows.as_slice()?,
                    to_shared_labels(ends),
                    limits,
                )
            }
            Self::Purged { n_rows, starts, ends, blocks, n_tested } => {
                let (starts, ends) = (to_shared_labels(starts), to_shared_labels(ends));
                fixed::restore_purged(*n_rows, starts, ends, read(blocks)?.as_slice()?, *n_tested)
            }
            Self::Explicit { n_rows, indices, lengths } => fixed::restore_explicit(
                *n_rows,
                read(indices)?.as_slice()?,
                read(lengths)?.as_slice()?,
            ),
            Self::Masks { n_rows, words } => {
                fixed::restore_masks(*n_rows, words.bind(py).try_readonly()?.as_slice()?)
            }
            Self::Crossed { plans, may_skip } => {
                let restore = |plan: &Py<Self>| plan.get().restore_fixed(py).map(Arc::new);
                let plans = plans.iter().map(|repeats| repeats.iter().map(restore).collect());
                let plans = plans.collect::<PyResult<_>>()?;
                return run_kernel(py, usize::MAX, || fixed::restore_crossed(plans, *may_skip));
            }
            Self::Pairs { first, second, may_skip } => {
                fixed::restore_pairs(to_shared_columns(first), to_shared_columns(second), *may_skip)
            }
            _ => {
                return Err(PyValueError::new_err(
                    "Invalid Folds payload: scheme is random and requires a generator, but \
                     generator is None.",
                ));
            }
        }?)
    }

    /// Returns the source of `n_repeats` sampled plans, or `None` if this is a fixed plan.
    fn restore_sampled(&self, n_repeats: usize) -> crate::Result<Option<PlanSource>> {
        let sizes = |&train: &usize, &test: &usize| SubsetSizes { train, test };
        match self {
            &Self::ShuffledKFold { n_rows, n_folds } => {
                restore_repeats(sampled::restore_shuffled_k_fold(n_rows, n_folds)?, n_repeats)
            }
            Self::StratifiedKFold { classes, n_folds } => restore_repeats(
                sampled::restore_stratified_k_fold(classes.0.clone(), *n_folds)?,
                n_repeats,
            ),
            Self::Shuffle { n_rows, n_train, n_test } => restore_repeats(
                sampled::restore_shuffle(*n_rows, sizes(n_train, n_test))?,
                n_repeats,
            ),
            Self::GroupShuffle { groups, n_train, n_test } => {
                let sampler =
                    sampled::restore_group_shuffle(groups.0.clone(), sizes(n_train, n_test))?;
                restore_repeats(sampler, n_repeats)
            }
            Self::StratifiedShuffle { classes, n_train, n_test } => {
                let sampler =
                    sampled::restore_stratified_shuffle(&classes.0, sizes(n_train, n_test))?;
                restore_repeats(sampler, n_repeats)
            }
            Self::Bootstrap { n_rows, classes, groups } => {
                let (classes, groups) = (to_shared_labels(classes), to_shared_labels(groups));
                restore_repeats(
                    sampled::restore_bootstrap(*n_rows, classes.as_ref(), groups.as_ref())?,
                    n_repeats,
                )
            }
            Self::V1Balanced { n_rows, strata, indicator_rows, groups, n_folds, sizes } => {
                let [strata, indicator_rows, groups] =
                    [strata, indicator_rows, groups].map(to_shared_labels);
                let inputs = v1::BalancedInputs { n_rows: *n_rows, strata, indicator_rows, groups };
                match *n_folds {
                    Some(n_folds) => {
                        restore_repeats(v1::restore_k_fold(inputs, n_folds)?, n_repeats)
                    }
                    None => {
                        restore_repeats(v1::restore_hold_out(inputs, sizes.clone())?, n_repeats)
                    }
                }
            }
            _ => return Ok(None),
        }
        .map(Some)
    }
}

#[pymethods]
impl StoredPlan {
    /// Validates the fields, and returns the scheme. Only a random scheme needs a generator.
    #[pyo3(signature = (generator = None, n_repeats = 1))]
    fn restore(
        this: Bound<Self>,
        generator: Option<Py<PyAny>>,
        n_repeats: usize,
    ) -> PyResult<Scheme> {
        let (py, stored) = (this.py(), this.get());
        if let Self::Assignments { groups, assignments, n_held_out } = stored {
            let assignments: Vec<_> = assignments.iter().map(|column| column.0.clone()).collect();
            let plans = fixed::restore_assignments(
                to_shared_labels(groups).as_ref(),
                &assignments,
                *n_held_out,
            )?;
            return Ok(Scheme::new(plans, None));
        }
        if generator.is_some()
            && let Some(plans) = run_kernel(py, usize::MAX, || stored.restore_sampled(n_repeats))?
        {
            // A search is stored by its results from now on.
            let is_search = matches!(stored, Self::V1Balanced { .. });
            let scheme = Scheme::new(plans, generator);
            return Ok(if is_search { scheme } else { scheme.with_stored_plan(this) });
        }
        Ok(Scheme::new(stored.restore_fixed(py)?.into(), None))
    }
}

// The fields are borrowed as they are declared.
#[allow(clippy::ref_option)]
fn to_shared_labels(labels: &OptionalLabels) -> Option<Arc<Labels>> {
    labels.as_ref().map(|labels| labels.0.clone())
}
