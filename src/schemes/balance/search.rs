//! Greedy assignment of units to subsets, followed by a local search with moves and swaps.

use super::BalanceObjective;
use super::count_table::CountTable;
use super::units::AssignmentUnits;
use crate::Result;
use crate::random::Mt19937;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{memory, sort::sort};

// Changing these constants changes the folds that a seed gives. Do so only to fix a wrong result.
/// The number of swap candidates that are evaluated for each moved unit.
/// The units that are tried in exchange for one that moves.
const N_SWAP_CANDIDATES: usize = 12;
/// The budget, in entries visited, per pair of a unit and an entry.
const WORK_PER_PAIR: usize = 100;
/// The default constant term of the budget's upper limit, which is linear in the number of entries.
pub const BASE_WORK: usize = 2_000_000;
/// The fraction by which the cost may exceed the best cost at the start of the search.
const INITIAL_TEMPERATURE: f64 = 0.7;

/// The value in `pinned` of a unit that may be assigned to any subset.
pub const UNPINNED: u32 = u32::MAX;

/// Decides which assignments, other than the best one found, are acceptable results.
pub trait CostTolerance {
    /// The maximum ratio of an acceptable excess cost to the best excess cost.
    const FACTOR: f64 = 1.0;

    /// Returns whether the current assignment, whose cost is within [`Self::FACTOR`], is
    /// acceptable.
    fn is_acceptable(&mut self, _table: &CountTable, _is_new_best: bool) -> bool {
        false
    }
}

/// Accepts only the best assignment found.
pub struct BestOnly;
impl CostTolerance for BestOnly {}

/// Assigns each unit to its cheapest subset: pinned units first, and then the others in descending
/// order of randomly perturbed weight.
fn assign_units_greedily(
    table: &mut CountTable,
    pinned: &[u32],
    rng: &mut Mt19937,
) -> Result<Vec<u32>> {
    let (units, objective) = (table.units, table.objective);
    let mut order = memory::collect((0..units.count()).map(|unit| {
        let squares = units.entries(unit).iter().map(|entry| {
            units.weights[entry.stratum as usize].square
                * f64::from(entry.count)
                * f64::from(entry.count)
        });
        let weight = (squares.sum::<f64>() * (1.0 + 3.0 * rng.next_fraction())) as f32;
        let weight = if is_pinned(pinned, unit) { f32::INFINITY } else { weight };
        u64::from(!weight.to_bits()) << 32 | unit as u64
    }))?;
    sort(&mut order)?;

    let unit_counts =
        (0..units.totals.len()).map(|stratum| units.get_stratum_units(stratum).len() as u32);
    let mut n_unassigned = memory::collect(unit_counts)?;
    let mut costs = memory::allocate_zeroed(table.n_subsets())?;
    let mut subset_ids = memory::allocate_zeroed(units.count())?;
    let mut checker = InterruptChecker::default();
    let unit_at = |iteration: usize| order[iteration.min(order.len() - 1)] as u32 as usize;
    for iteration in 0..order.len() {
        let unit = unit_at(iteration);
        units.prefetch_units(unit_at(iteration + 8), unit_at(iteration + 16));
        table.compute_assignment_costs(unit, &n_unassigned, &mut costs);
        // The scan starts at a random subset, so that ties are unbiased.
        let (first, rows) = (rng.next_index(costs.len()), table.counts(units.size_stratum_index()));
        let (mut best, mut min_cost) = (first, f64::INFINITY);
        for subset in (first..costs.len()).chain(0..first) {
            let is_full =
                objective.exact_sizes && rows[subset] >= f64::from(objective.sizes[subset]);
            if !is_full && costs[subset] < min_cost {
                (best, min_cost) = (subset, costs[subset]);
            }
        }
        let best = if is_pinned(pinned, unit) { pinned[unit] as usize } else { best };
        table.add_unit(unit, best, 1.0);
        subset_ids[unit] = best as u32;
        units.entries(unit).iter().for_each(|entry| n_unassigned[entry.stratum as usize] -= 1);
        checker.advance(units.entries(unit).len() * costs.len())?;
    }
    Ok(subset_ids)
}

#[inline]
fn is_pinned(pinned: &[u32], unit: usize) -> bool {
    pinned.get(unit).is_some_and(|&subset| subset != UNPINNED)
}

/// The state of a local search over assignments of units to subsets.
pub struct LocalSearch<'a> {
    pub table: CountTable<'a>,
    /// The subset of each unit.
    pub subset_ids: Vec<u32>,
    pinned: &'a [u32],
    members: Vec<Vec<u32>>,
    /// The index of each unit in the member list of its subset.
    member_indices: Vec<u32>,
    lower_bounds: Vec<f64>,
    /// The number of entries visited so far.
    work: usize,
}

impl<'a> LocalSearch<'a> {
    /// Starts from a greedy assignment. `pinned` is empty, or gives each unit's required subset or
    /// [`UNPINNED`].
    pub fn new(
        units: &'a AssignmentUnits,
        objective: &'a BalanceObjective,
        pinned: &'a [u32],
        rng: &mut Mt19937,
    ) -> Result<Self> {
        let mut table = CountTable::new(units, objective)?;
        let subset_ids = assign_units_greedily(&mut table, pinned, rng)?;
        let mut members = memory::allocate_filled(Vec::new(), table.n_subsets())?;
        let mut member_indices = memory::with_capacity(subset_ids.len())?;
        for (&subset, unit) in subset_ids.iter().zip(0..) {
            member_indices.push(members[subset as usize].len() as u32);
            memory::push(&mut members[subset as usize], unit)?;
        }
        Ok(Self {
            lower_bounds: table.compute_lower_bounds()?,
            table,
            subset_ids,
            pinned,
            members,
            member_indices,
            work: 0,
        })
    }

    /// Applies moves and swaps until the budget is exhausted or the cost reaches its lower bound.
    /// Early iterations accept some cost increases, to escape local minima.
    ///
    /// Afterwards only `subset_ids` and the count table are valid, so call it at most once.
    pub fn improve_assignment<L: CostTolerance>(
        &mut self,
        base_work: usize,
        mut tolerance: L,
        rng: &mut Mt19937,
    ) -> Result<()> {
        let units = self.table.units;
        let quadratic_budget =
            units.n_entries().saturating_mul(units.count()).saturating_mul(WORK_PER_PAIR);
        let budget = quadratic_budget.min(base_work + 2 * units.n_entries());
        let negligible =
            1e-6 * units.weights.iter().map(|weight| weight.linear).fold(f64::INFINITY, f64::min);
        let mut excess: f64 =
            (0..self.lower_bounds.len()).map(|stratum| self.compute_excess_cost(stratum)).sum();
        let (start, mut best) = (excess, excess);
        tolerance.is_acceptable(&self.table, true);
        let mut undo_log = Vec::new();
        let mut checker = InterruptChecker::default();
        while self.work < budget && best > negligible + 1e-12 * start {
            let remaining = 1.0 - self.work as f64 / budget as f64;
            let allowed = best
                * (L::FACTOR + INITIAL_TEMPERATURE * remaining * remaining * remaining)
                - excess;
            let work_before = self.work;
            excess += self.try_change(rng, allowed.max(0.0), &mut undo_log)?;
            let is_new_best = excess < best;
            best = best.min(excess);
            let is_near = is_new_best || excess <= best * L::FACTOR;
            if (is_near && tolerance.is_acceptable(&self.table, is_new_best)) || excess <= best {
                undo_log.clear();
            }
            checker.advance(self.work - work_before)?;
        }
        for (unit, subset) in undo_log.into_iter().rev() {
            let last = std::mem::replace(&mut self.subset_ids[unit as usize], subset);
            self.move_counts(unit as usize, last as usize, subset as usize);
        }
        Ok(())
    }

    /// Returns the cost of `stratum` above its lower bound.
    pub fn compute_excess_cost(&self, stratum: usize) -> f64 {
        self.table.compute_stratum_cost(stratum) - self.lower_bounds[stratum]
    }

    /// Moves a unit, or swaps two, if the cost increases by at most `allowed`. Returns the change
    /// in cost, and logs the previous subset of each moved unit.
    fn try_change(
        &mut self,
        rng: &mut Mt19937,
        allowed: f64,
        log: &mut Vec<(u32, u32)>,
    ) -> Result<f64> {
        let (unit, to) = self.propose_move(rng);
        if is_pinned(self.pinned, unit) {
            self.work += 4;
            return Ok(0.0);
        }
        let from = self.subset_ids[unit] as usize;
        let move_cost = self.table.compute_move_cost(unit, from, to);
        self.move_counts(unit, from, to);

        let can_skip_swap = !self.table.objective.exact_sizes && self.members[from].len() > 1;
        let (mut partner, mut swap_cost) = (None, if can_skip_swap { 0.0 } else { f64::INFINITY });
        let members = &self.members[to];
        let first = rng.next_index(members.len());
        for &other in members[first..].iter().chain(&members[..first]).take(N_SWAP_CANDIDATES) {
            let cost = self.table.compute_move_cost(other as usize, to, from);
            self.work += self.table.units.entries(other as usize).len();
            if cost < swap_cost && !is_pinned(self.pinned, other as usize) {
                (partner, swap_cost) = (Some(other as usize), cost);
            }
        }
        if move_cost + swap_cost > allowed {
            self.move_counts(unit, to, from);
            return Ok(0.0);
        }
        self.commit_move(unit, to, log)?;
        if let Some(partner) = partner {
            self.move_counts(partner, to, from);
            self.commit_move(partner, from, log)?;
        }
        Ok(move_cost + swap_cost)
    }

    /// Returns a unit and a destination subset, chosen at random or to reduce a stratum's
    /// imbalance.
    fn propose_move(&mut self, rng: &mut Mt19937) -> (usize, usize) {
        let (units, n_subsets) = (self.table.units, self.table.n_subsets());
        let mut unit = rng.next_index(units.count());
        if rng.next_u32() & 1 == 0 {
            let strata = [(); 4].map(|()| rng.next_index(self.lower_bounds.len()));
            let scored = strata.map(|stratum| (self.compute_excess_cost(stratum), stratum));
            let (_, stratum) =
                scored.into_iter().fold(scored[0], |a, b| if b.0 > a.0 { b } else { a });
            let (counts, unit_ids) = (self.table.counts(stratum), units.get_stratum_units(stratum));
            let surplus = |subset: usize| {
                counts[subset] * self.table.objective.scales[subset] - units.totals[stratum]
            };
            self.work += 4 * n_subsets;
            for _ in 0..unit_ids.len().min(8) {
                unit = unit_ids[rng.next_index(unit_ids.len())] as usize;
                let to = rng.next_index(n_subsets);
                if surplus(self.subset_ids[unit] as usize) > 0.0 && surplus(to) < 0.0 {
                    return (unit, to);
                }
            }
        }
        (unit, (self.subset_ids[unit] as usize + 1 + rng.next_index(n_subsets - 1)) % n_subsets)
    }

    fn move_counts(&mut self, unit: usize, from: usize, to: usize) {
        self.table.add_unit(unit, from, -1.0);
        self.table.add_unit(unit, to, 1.0);
        self.work += 4 + self.table.units.entries(unit).len();
    }

    fn commit_move(&mut self, unit: usize, to: usize, log: &mut Vec<(u32, u32)>) -> Result<()> {
        let (from, slot) = (self.subset_ids[unit], self.member_indices[unit]);
        memory::push(log, (unit as u32, from))?;
        let members = &mut self.members[from as usize];
        members.swap_remove(slot as usize);
        if let Some(&shifted) = members.get(slot as usize) {
            self.member_indices[shifted as usize] = slot;
        }
        (self.subset_ids[unit], self.member_indices[unit]) =
            (to as u32, self.members[to].len() as u32);
        memory::push(&mut self.members[to], unit as u32)
    }
}
