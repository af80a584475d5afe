//! The strata whose proportions a balanced split preserves.

use std::sync::Arc;

use crate::Result;
use crate::encoding::{Crosstab, Labels, StratumCount, encode_numbers, with_codes};
use crate::runtime::memory;

/// The stratification targets of a balanced split: any number of columns, and optionally an
/// indicator matrix.
#[derive(Clone, Default)]
pub struct Strata {
    pub columns: Vec<StratificationColumn>,
    pub indicators: Option<IndicatorMatrix>,
    /// The number of rows that each row represents, or `None` for one each. Weights require groups.
    pub weights: Option<Vec<u64>>,
}

/// One column of a target.
#[derive(Clone)]
pub struct StratificationColumn {
    /// Rows with a label of `n_strata` or more are in no stratum.
    pub labels: Arc<Labels>,
    pub n_strata: usize,
    /// The bin of each stratum, ascending, where both the bins and the strata are balanced.
    pub bins: Option<Arc<Labels>>,
}

/// The row and the column of each nonzero entry of a binary matrix.
#[derive(Clone)]
pub struct IndicatorMatrix {
    pub rows: Arc<Labels>,
    pub columns: Arc<Labels>,
}

/// Strata that are balanced together, with each unit's count in them.
pub(super) struct StratumSet {
    pub n_strata: usize,
    /// Includes the strata without rows, which reduce the weight of the others but are not stored.
    pub n_declared: usize,
    /// The weight of the entire set, relative to the other sets.
    pub weight: f64,
    counts: UnitCounts,
}

enum UnitCounts {
    Sparse(Crosstab),
    /// Each unit is one row, with this label.
    PerRow(Arc<Labels>),
}

impl Strata {
    /// Returns the stratum of each row if every row has exactly one, and otherwise `None`.
    pub fn as_single_column(&self, n_rows: usize) -> Result<Option<StratificationColumn>> {
        Ok(match (self.columns.as_slice(), &self.indicators) {
            ([], None) => Some(StratificationColumn {
                labels: Labels::with_single_label(n_rows)?.into(),
                n_strata: 1,
                bins: None,
            }),
            ([column], None) if column.n_strata == column.labels.n_labels() => Some(column.clone()),
            _ => None,
        })
    }

    /// Counts pairs of a unit and a stratum. `row_of` gives the row of each pair.
    fn count_pairs(
        &self,
        units: &Labels,
        strata: &Labels,
        row_of: impl Fn(usize) -> usize,
    ) -> Result<Crosstab> {
        match &self.weights {
            Some(weights) => Crosstab::with_weights(units, strata, |pair| weights[row_of(pair)]),
            None => Crosstab::new(units, strata),
        }
    }

    /// Returns the row count of each group, or values proportional to the weighted counts.
    pub(super) fn compute_group_sizes(&self, groups: &Labels) -> Result<Vec<u32>> {
        if self.weights.is_none() {
            return memory::collect(groups.counts()?.iter().copied());
        }
        let table =
            self.count_pairs(groups, &Labels::with_single_label(groups.n_rows())?, |row| row)?;
        memory::collect((0..table.n_units()).map(|group| table.entries(group)[0].count))
    }

    /// Returns the non-empty stratum sets, counted per group, or per row if `groups` is `None`.
    pub(super) fn build_sets(&self, groups: Option<&Labels>) -> Result<Vec<StratumSet>> {
        let mut sets = Vec::new();
        for column in &self.columns {
            for (labels, n_strata, weight) in column.compute_levels(self.weights.as_deref())? {
                let counts = match groups {
                    Some(groups) => {
                        UnitCounts::Sparse(self.count_pairs(groups, &labels, |row| row)?)
                    }
                    None => UnitCounts::PerRow(labels),
                };
                sets.push(StratumSet { n_strata, n_declared: n_strata, weight, counts });
            }
        }
        if let Some(IndicatorMatrix { rows, columns }) = &self.indicators {
            let map_to_groups = |groups: &Labels| with_codes!(groups, codes => rows.relabel(codes, groups.n_labels()));
            let units = groups.map(map_to_groups).transpose()?;
            let is_sparse = columns.n_labels() > columns.n_rows() && columns.n_rows() > 0;
            let used = is_sparse.then(|| with_codes!(columns, codes => encode_numbers(codes)));
            let (used, n_declared) = (used.transpose()?, columns.n_labels());
            let columns = used.as_ref().unwrap_or(columns);
            let table =
                self.count_pairs(units.as_ref().unwrap_or(rows), columns, |entry| rows.get(entry))?;
            sets.push(StratumSet {
                n_strata: columns.n_labels(),
                n_declared,
                weight: 1.0,
                counts: UnitCounts::Sparse(table),
            });
        }
        sets.retain(|set| set.n_strata > 0);
        Ok(sets)
    }
}

impl StratificationColumn {
    /// Returns the labels, the stratum count and the weight of each level: the bins, if any, and
    /// then the values.
    fn compute_levels(&self, weights: Option<&[u64]>) -> Result<Vec<(Arc<Labels>, usize, f64)>> {
        let Some(bins) = &self.bins else {
            return Ok(vec![(self.labels.clone(), self.n_strata, 1.0)]);
        };
        let labels = 0..self.labels.n_labels();
        let n_bins = bins.n_labels();
        let bin_of = |label| if label < self.n_strata { bins.get(label) } else { n_bins } as u32;
        let binned =
            self.labels.relabel(&memory::collect(labels.clone().map(bin_of))?, n_bins + 1)?;

        // A value with one row cannot be balanced, and would only reduce the weight of the others.
        let counts = self.labels.sum_by_label(|row| weights.map_or(1, |weights| weights[row]))?;
        let is_repeated = |label: usize| label < self.n_strata && counts[label] > 1;
        let n_repeated = labels.clone().filter(|&label| is_repeated(label)).count();
        let mut next = 0..;
        let table = labels.map(|label| is_repeated(label).then(|| next.next()).flatten());
        let table = memory::collect(table.map(|number| number.unwrap_or(n_repeated as u32)))?;
        let repeated = self.labels.relabel(&table, n_repeated + 1)?;
        // With many values per bin, their counts are mostly noise, which must not outweigh the
        // bins.
        let root = (n_bins as f64 / n_repeated.max(n_bins) as f64).sqrt();
        let weight = root * root.sqrt();
        Ok(vec![(binned.into(), n_bins, 1.0), (repeated.into(), n_repeated, weight)])
    }
}

impl StratumSet {
    /// Returns an upper bound on the number of entries of all units.
    pub fn max_entries(&self) -> usize {
        match &self.counts {
            UnitCounts::Sparse(table) => table.n_entries(),
            UnitCounts::PerRow(labels) => labels.n_rows(),
        }
    }

    /// Appends the counts of `unit` to `entries`, with the strata numbered from `first`.
    #[inline]
    pub fn add_entries(&self, unit: usize, first: u32, entries: &mut Vec<StratumCount>) {
        let mut add = |StratumCount { stratum, count }| {
            if (stratum as usize) < self.n_strata {
                entries.push(StratumCount { stratum: first + stratum, count });
            }
        };
        match &self.counts {
            UnitCounts::Sparse(table) => table.entries(unit).iter().copied().for_each(add),
            UnitCounts::PerRow(labels) => {
                add(StratumCount { stratum: labels.get(unit) as u32, count: 1 });
            }
        }
    }
}
