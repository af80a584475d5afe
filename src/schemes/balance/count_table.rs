//! The count of each stratum in each subset, and the cost of changing those counts.
//!
//! The cost of a cell is its deviation from its target, as a fraction of the stratum's total, plus
//! a smaller quadratic term that distributes unavoidable deviations. An empty cell has an extra
//! cost if the stratum has enough units for every subset and the subset requires all strata.

use super::BalanceObjective;
use super::units::{AssignmentUnits, StratumWeight};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Exceeds the cost of any one cell's deviation, but not that of a large error in a subset's size.
const ABSENCE_COST: f64 = 2.0;

/// The row count of each stratum in each subset, for a partial or complete assignment of units.
pub struct CountTable<'a> {
    pub units: &'a AssignmentUnits,
    pub objective: &'a BalanceObjective,
    /// Indexed by stratum, and then by subset.
    counts: Vec<f64>,
    /// For each stratum, the cost of its absence from a subset.
    absence_costs: Vec<f64>,
}

impl<'a> CountTable<'a> {
    /// Creates a table in which no unit is assigned.
    pub fn new(units: &'a AssignmentUnits, objective: &'a BalanceObjective) -> Result<Self> {
        let n_strata = units.totals.len();
        let can_cover_all =
            |stratum| units.get_stratum_units(stratum).len() >= objective.n_required;
        let absence_costs = memory::collect(
            (0..n_strata).map(|stratum| if can_cover_all(stratum) { ABSENCE_COST } else { 0.0 }),
        )?;
        let counts = memory::allocate_zeroed(n_strata.saturating_mul(objective.sizes.len()))?;
        Ok(Self { units, objective, counts, absence_costs })
    }

    /// Returns the number of subsets.
    #[inline]
    pub fn n_subsets(&self) -> usize {
        self.objective.sizes.len()
    }

    /// Returns the row count of `stratum` in each subset.
    #[inline]
    pub fn counts(&self, stratum: usize) -> &[f64] {
        &self.counts[stratum * self.n_subsets()..][..self.n_subsets()]
    }

    /// Adds the counts of `unit` to `subset` if `sign` is 1, or subtracts them if it is -1.
    #[inline]
    pub fn add_unit(&mut self, unit: usize, subset: usize, sign: f64) {
        let n_subsets = self.n_subsets();
        for entry in self.units.entries(unit) {
            self.counts[entry.stratum as usize * n_subsets + subset] +=
                sign * f64::from(entry.count);
        }
    }

    /// Fills `costs` with the quadratic cost of adding `unit` to each subset, up to a constant. An
    /// absence counts only once the stratum's `n_unassigned` units are all needed for its empty
    /// subsets.
    #[inline]
    pub fn compute_assignment_costs(&self, unit: usize, n_unassigned: &[u32], costs: &mut [f64]) {
        costs.fill(0.0);
        for entry in self.units.entries(unit) {
            let (stratum, added) = (entry.stratum as usize, f64::from(entry.count));
            let (counts, weight) =
                (self.counts(stratum), self.units.weights[stratum].square * added);
            for ((cost, count), scale) in costs.iter_mut().zip(counts).zip(&self.objective.scales) {
                *cost += weight * (2.0 * count + added) * scale;
            }
            let (used, n_unassigned) =
                (&counts[..self.objective.n_required], n_unassigned[stratum] as usize);
            if n_unassigned <= used.len()
                && n_unassigned <= used.iter().filter(|&&count| count == 0.0).count()
            {
                // No subset may be empty, regardless of cost.
                let is_size = stratum == self.units.size_stratum_index();
                for (subset, _) in used.iter().enumerate().filter(|(_, count)| **count == 0.0) {
                    costs[subset] -= if is_size {
                        f64::INFINITY
                    } else {
                        self.compute_absence_cost(stratum, subset)
                    };
                }
            }
        }
    }

    /// Returns the change in cost if `unit` moved from subset `from` to subset `to`.
    #[inline]
    pub fn compute_move_cost(&self, unit: usize, from: usize, to: usize) -> f64 {
        let mut change = 0.0;
        for entry in self.units.entries(unit) {
            let (stratum, moved) = (entry.stratum as usize, f64::from(entry.count));
            let counts = self.counts(stratum);
            let (source, target) = (counts[from], counts[to]);
            change += self.compute_cost_change(stratum, from, source, -moved)
                + self.compute_cost_change(stratum, to, target, moved);
            if source == moved {
                change += self.compute_absence_cost(stratum, from);
            }
            if target == 0.0 {
                change -= self.compute_absence_cost(stratum, to);
            }
        }
        change
    }

    /// Returns the total cost of the cells of `stratum`.
    pub fn compute_stratum_cost(&self, stratum: usize) -> f64 {
        let counts = self.counts(stratum);
        let absent = (0..counts.len()).filter(|&subset| counts[subset] == 0.0);
        self.compute_deviation_cost(stratum, counts)
            + absent.map(|subset| self.compute_absence_cost(stratum, subset)).sum::<f64>()
    }

    #[inline]
    fn compute_absence_cost(&self, stratum: usize, subset: usize) -> f64 {
        if self.objective.requires_all_strata[subset] { self.absence_costs[stratum] } else { 0.0 }
    }

    /// Returns, for each stratum, the lower bound on its cost that integer counts impose.
    pub fn compute_lower_bounds(&self) -> Result<Vec<f64>> {
        let scales = &self.objective.scales;
        let mut counts: Vec<f64> = memory::allocate_zeroed(scales.len())?;
        let mut subsets = memory::collect(0..scales.len())?;
        let (mut lower_bounds, mut checker) =
            (memory::with_capacity(self.absence_costs.len())?, InterruptChecker::default());
        for (stratum, total) in self.units.totals.iter().enumerate() {
            counts
                .iter_mut()
                .zip(scales)
                .for_each(|(count, scale)| *count = (total / scale).floor());
            let next_cost = |subset: usize| (2.0 * counts[subset] + 1.0) * scales[subset];
            subsets
                .sort_unstable_by(|&a, &b| next_cost(a).total_cmp(&next_cost(b)).then(a.cmp(&b)));
            let remainder = total - counts.iter().sum::<f64>();
            subsets.iter().take(remainder as usize).for_each(|&subset| counts[subset] += 1.0);
            lower_bounds.push(self.compute_deviation_cost(stratum, &counts));
            checker.advance(8 * subsets.len())?;
        }
        Ok(lower_bounds)
    }

    fn compute_deviation_cost(&self, stratum: usize, counts: &[f64]) -> f64 {
        counts
            .iter()
            .enumerate()
            .map(|(subset, &count)| self.compute_cell_cost(stratum, subset, count))
            .sum()
    }

    #[inline]
    fn compute_cost_change(&self, stratum: usize, subset: usize, count: f64, added: f64) -> f64 {
        self.compute_cell_cost(stratum, subset, count + added)
            - self.compute_cell_cost(stratum, subset, count)
    }

    #[inline]
    fn compute_cell_cost(&self, stratum: usize, subset: usize, count: f64) -> f64 {
        let (total, fraction) = (self.units.totals[stratum], self.objective.fractions[subset]);
        let difference = (count - fraction * total).abs();
        let StratumWeight { linear, square } = self.units.weights[stratum];
        difference * (linear + square * difference * self.objective.scales[subset])
    }
}
