//! The rules for a target: whether a column contains classes, and which strata it is balanced by.

mod bins;

use std::sync::Arc;

use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::runtime::memory;

/// A value, or a combination of values, with fewer rows than this is rare.
const MIN_CLASS_SIZE: u64 = 5;
/// The default number of quantile bins.
pub const DEFAULT_N_BINS: u32 = 10;

/// The type of a target column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetType {
    Classes,
    Continuous,
    /// Integers with many values, some of them rare, which may be either.
    Ambiguous,
}

/// The properties of a numeric column's values that determine its target type.
#[derive(Clone, Copy)]
pub struct NumberSummary {
    pub has_fractions: bool,
    pub is_min_zero: bool,
}

/// One column of a target, or the joint classes of several.
pub struct TargetColumn {
    /// The rank of each row's value. Rows with a missing value have the label `counts.len()`.
    labels: Arc<Labels>,
    /// The weighted number of rows of each value.
    counts: Vec<u64>,
    target_type: TargetType,
    /// Whether the majority of rows are 0, and the others have several positive, rare values.
    is_zero_inflated: bool,
    n_bins: u32,
}

/// The strata of one column: a label per row, how many labels are strata, and the bin of each
/// stratum where both the bins and the strata are balanced.
pub type ColumnStrata = (Arc<Labels>, usize, Option<Arc<Labels>>);

impl TargetColumn {
    /// Classifies a column of `n_values` distinct values.
    ///
    /// `numbers` is `None` for values that are not numbers, or are declared to be classes.
    /// `is_continuous` declares that they are not. Row `r` stands for `weights[r]` rows.
    pub fn new(
        labels: Arc<Labels>,
        n_values: usize,
        numbers: Option<NumberSummary>,
        is_continuous: bool,
        n_bins: u32,
        weights: Option<&[u64]>,
    ) -> Result<Self> {
        ensure!(
            numbers.is_some() || !is_continuous,
            "stratify='quantiles' needs numbers, but y has {n_values} distinct non-numeric \
             values. Use stratify='classes'."
        );
        let mut counts = match weights {
            Some(weights) => labels.sum_by_label(|row| weights[row])?,
            None => memory::collect(labels.counts()?.iter().copied().map(u64::from))?,
        };
        counts.truncate(n_values);
        let is_rare = |&count: &u64| count < MIN_CLASS_SIZE;
        let target_type = match numbers {
            Some(numbers) if is_continuous || numbers.has_fractions => TargetType::Continuous,
            Some(_) if n_values > n_bins as usize && counts.iter().any(is_rare) => {
                TargetType::Ambiguous
            }
            _ => TargetType::Classes,
        };
        let is_zero_inflated = target_type == TargetType::Classes
            && numbers.is_some_and(|numbers| numbers.is_min_zero)
            && n_values > 2
            && counts[1..].iter().all(is_rare)
            && counts[0] > counts[1..].iter().sum();
        Ok(Self { labels, counts, target_type, is_zero_inflated, n_bins })
    }

    /// Returns the inferred or declared type of the column.
    pub fn target_type(&self) -> TargetType {
        self.target_type
    }

    /// Returns whether no value is missing and each has at least [`MIN_CLASS_SIZE`] rows.
    pub fn has_only_common_values(&self) -> bool {
        self.labels.n_labels() == self.counts.len()
            && self.counts.iter().all(|&count| count >= MIN_CLASS_SIZE)
    }

    /// Returns whether there are so many classes that stratifying by them has almost no effect.
    pub fn is_mostly_distinct(&self) -> bool {
        let (n_classes, n_rows) = (self.counts.len() as u64, self.counts.iter().sum::<u64>());
        self.target_type == TargetType::Classes
            && n_classes > DEFAULT_N_BINS.into()
            && 2 * n_classes > n_rows
    }

    /// Returns the size of the smallest class, or `None` unless the column contains classes.
    ///
    /// Among several columns, a zero-inflated one is treated as a quantity, such as a pixel count.
    pub fn find_min_class_size(&self, is_one_of_several: bool) -> Option<u64> {
        let holds_classes = self.target_type == TargetType::Classes
            && !(is_one_of_several && self.is_zero_inflated);
        self.counts.iter().copied().min().filter(|_| holds_classes)
    }

    /// Builds the strata for `n_subsets` subsets, the smallest of which has `min_subset_size` rows.
    ///
    /// The number of bins is reduced until each bin has a row for every subset.
    pub fn build_strata(&self, n_subsets: u64, min_subset_size: u64) -> Result<ColumnStrata> {
        let (labels, n_values) = (self.labels.clone(), self.counts.len());
        if self.is_zero_inflated {
            // Each rare value alone could not reach every subset, but together they can.
            let bins = memory::collect((0..n_values).map(|value| u8::from(value > 0)))?;
            return Ok((labels, n_values, Some(Labels::new(bins, 2).into())));
        }
        if self.target_type == TargetType::Classes || n_values == 0 {
            return Ok((labels, n_values, None));
        }
        let n_bins = min_subset_size.min(self.n_bins.into()) as u32;
        let bins = bins::compute_quantile_bins(&self.counts, n_bins, n_subsets)?;
        if self.target_type == TargetType::Ambiguous {
            return Ok((labels, n_values, Some(bins.into())));
        }
        // A missing value takes the label after the last bin.
        let n_strata = bins.n_labels();
        let get_bin = |value| if value < n_values { bins.get(value) } else { n_strata } as u32;
        let table = memory::collect((0..labels.n_labels()).map(get_bin))?;
        let binned = labels.relabel(&table, n_strata + labels.n_labels() - n_values)?;
        Ok((binned.into(), n_strata, None))
    }
}
