//! The result of one repeat of a search.

use std::sync::Arc;

use super::{Plan, Subsets};
use crate::Result;
use crate::encoding::{Labels, with_codes};

/// The assignment of groups or rows to folds, or to the subsets of a hold-out.
#[derive(Clone)]
pub struct Assignment {
    /// The group of each row, or `None` if rows are assigned individually.
    pub groups: Option<Arc<Labels>>,
    /// The fold or subset of each group, or of each row if there are no groups.
    pub subset_ids: Arc<Labels>,
    /// The number of held-out subsets, which follow train set 0, or `None` for folds.
    pub n_held_out: Option<usize>,
    pub warning: Option<String>,
}

impl Assignment {
    /// Returns an assignment without a warning.
    pub fn new(groups: Option<Arc<Labels>>, subset_ids: Labels, n_held_out: Option<usize>) -> Self {
        Self { groups, subset_ids: subset_ids.into(), n_held_out, warning: None }
    }

    /// Returns the number of rows that are split.
    pub fn n_rows(&self) -> usize {
        self.groups.as_ref().unwrap_or(&self.subset_ids).n_rows()
    }

    /// Returns the number of folds or of held-out subsets.
    pub fn n_splits(&self) -> usize {
        self.n_held_out.unwrap_or(self.subset_ids.n_labels())
    }

    /// Returns the plan of the splits that this assignment defines, with its warning.
    pub fn to_plan(&self) -> Result<Plan> {
        let n_subsets = self.subset_ids.n_labels();
        let row_subset_ids = match &self.groups {
            Some(groups) => {
                with_codes!(self.subset_ids, subset_ids => groups.relabel(subset_ids, n_subsets))?
                    .into()
            }
            None => self.subset_ids.clone(),
        };
        let plan = match self.n_held_out {
            Some(n_held_out) => Plan::from_subset_ids(&row_subset_ids, n_held_out)?,
            None => Plan::from_partition(row_subset_ids, Subsets::new_singletons(n_subsets)),
        };
        Ok(Plan { warning: self.warning.clone(), ..plan })
    }
}
