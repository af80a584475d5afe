//! The units of assignment, which are groups or single rows, and their counts per stratum.

use super::strata::{Strata, StratumSet};
use crate::Result;
use crate::encoding::{Labels, StratumCount};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// The coefficients of a deviation and of its square in the cost function.
#[derive(Clone, Copy)]
pub struct StratumWeight {
    pub linear: f64,
    pub square: f64,
}

impl StratumWeight {
    fn scale_by(self, factor: f64) -> Self {
        Self { linear: self.linear * factor, square: self.square * factor }
    }

    /// Converts a weight per fraction of `total` to a weight per row.
    fn to_per_row(self, total: f64) -> Self {
        Self { linear: self.linear / total, square: self.square / (total * total) }
    }
}

const STRATUM_WEIGHT: StratumWeight = StratumWeight { linear: 1.0, square: 0.25 };

/// The sparse stratum counts of each unit. The row count is an extra, last stratum of every unit.
pub struct AssignmentUnits {
    starts: Vec<usize>,
    entries: Vec<StratumCount>,
    pub totals: Vec<f64>,
    /// The weight of each stratum, per row.
    pub weights: Vec<StratumWeight>,
    /// The weight of each stratum, per fraction of its total.
    importance: Vec<StratumWeight>,
    /// The weighted number of strata that compete with the row count.
    n_competing_strata: f64,
    stratum_offsets: Vec<usize>,
    unit_ids: Vec<u32>,
}

impl AssignmentUnits {
    /// Counts the strata of each group, or of each row if `groups` is `None`. `size_weight` is the
    /// weight of the row count per competing stratum.
    pub fn new(
        n_rows: usize,
        strata: &Strata,
        groups: Option<&Labels>,
        size_weight: StratumWeight,
    ) -> Result<Self> {
        let sets = strata.build_sets(groups)?;
        let sizes = groups.map(|groups| strata.compute_group_sizes(groups)).transpose()?;
        let sizes = sizes.as_deref();
        let n_units = sizes.map_or(n_rows, <[u32]>::len);
        let n_strata: usize = sets.iter().map(|set| set.n_strata).sum();

        // A set's total weight is independent of its number of strata.
        let largest = sets.iter().map(|set| set.n_declared).max().unwrap_or(0) as f64;
        let mut importance = memory::with_capacity(n_strata + 1)?;
        for set in &sets {
            let weight = STRATUM_WEIGHT.scale_by(set.weight * largest / set.n_declared as f64);
            importance.extend(std::iter::repeat_n(weight, set.n_strata));
        }
        importance.push(size_weight);

        let mut starts = memory::with_capacity(n_units + 1)?;
        let mut entries = memory::with_capacity(
            n_units + sets.iter().map(StratumSet::max_entries).sum::<usize>(),
        )?;
        let mut checker = InterruptChecker::default();
        starts.push(0);
        for unit in 0..n_units {
            let mut first = 0;
            for set in &sets {
                set.add_entries(unit, first, &mut entries);
                first += set.n_strata as u32;
            }
            entries
                .push(StratumCount { stratum: first, count: sizes.map_or(1, |sizes| sizes[unit]) });
            starts.push(entries.len());
            checker.advance(4 * sets.len())?;
        }
        let n_competing_strata = largest * sets.iter().map(|set| set.weight).sum::<f64>();
        Self::from_entries(starts, entries, importance, n_competing_strata.max(1.0))
    }

    fn from_entries(
        starts: Vec<usize>,
        entries: Vec<StratumCount>,
        importance: Vec<StratumWeight>,
        n_competing_strata: f64,
    ) -> Result<Self> {
        let mut totals: Vec<f64> = memory::allocate_zeroed(importance.len())?;
        let mut stratum_offsets: Vec<usize> = memory::allocate_zeroed(importance.len() + 1)?;
        for entry in &entries {
            totals[entry.stratum as usize] += f64::from(entry.count);
            stratum_offsets[entry.stratum as usize + 1] += 1;
        }
        let weight_of = |(weight, total): (&StratumWeight, &f64)| weight.to_per_row(total.max(1.0));
        let mut weights = memory::collect(importance.iter().zip(&totals).map(weight_of))?;
        weights[totals.len() - 1] = weights[totals.len() - 1].scale_by(n_competing_strata);
        let unit_ids = Vec::new();
        let mut units = Self {
            starts,
            entries,
            totals,
            weights,
            importance,
            n_competing_strata,
            stratum_offsets,
            unit_ids,
        };
        units.build_stratum_index()?;
        Ok(units)
    }

    /// Returns only the `selected` units, renumbered in that order.
    pub fn select_units(&self, selected: &[u32]) -> Result<Self> {
        let get_entries = |&unit: &u32| self.entries(unit as usize);
        let mut entries =
            memory::with_capacity(selected.iter().map(|unit| get_entries(unit).len()).sum())?;
        let mut starts = memory::with_capacity(selected.len() + 1)?;
        starts.push(0);
        for unit in selected {
            entries.extend_from_slice(get_entries(unit));
            starts.push(entries.len());
        }
        let importance = memory::collect(self.importance.iter().copied())?;
        Self::from_entries(starts, entries, importance, self.n_competing_strata)
    }

    /// Builds the inverted index from strata to units out of the unit count of each stratum.
    fn build_stratum_index(&mut self) -> Result<()> {
        for stratum in 0..self.totals.len() {
            self.stratum_offsets[stratum + 1] += self.stratum_offsets[stratum];
        }
        let mut next = memory::collect(self.stratum_offsets.iter().copied())?;
        let mut unit_ids = memory::allocate_zeroed(self.entries.len())?;
        let mut checker = InterruptChecker::default();
        for unit in 0..self.count() {
            for entry in self.entries(unit) {
                unit_ids[next[entry.stratum as usize]] = unit as u32;
                next[entry.stratum as usize] += 1;
            }
            checker.advance(self.entries(unit).len())?;
        }
        self.unit_ids = unit_ids;
        Ok(())
    }

    /// Returns the number of units.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Returns the number of nonzero counts of all units.
    pub fn n_entries(&self) -> usize {
        self.entries.len()
    }

    /// Returns the index of the stratum that represents the row count.
    pub fn size_stratum_index(&self) -> usize {
        self.totals.len() - 1
    }

    /// Returns the nonzero counts of `unit`, with its row count last.
    #[inline]
    pub fn entries(&self, unit: usize) -> &[StratumCount] {
        &self.entries[self.starts[unit]..self.starts[unit + 1]]
    }

    /// Returns the units that have rows in `stratum`, in ascending order.
    #[inline]
    pub fn get_stratum_units(&self, stratum: usize) -> &[u32] {
        &self.unit_ids[self.stratum_offsets[stratum]..self.stratum_offsets[stratum + 1]]
    }

    /// Returns the row count of `unit`.
    pub fn n_rows(&self, unit: usize) -> u32 {
        self.entries[self.starts[unit + 1] - 1].count
    }

    /// Prefetches the entries of unit `next_unit` and the offset of unit `later_unit`.
    #[inline]
    pub fn prefetch_units(&self, next_unit: usize, later_unit: usize) {
        memory::prefetch(&self.entries, self.starts[next_unit]);
        memory::prefetch(&self.starts, later_unit);
    }
}
