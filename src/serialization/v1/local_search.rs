//! The format 1 hold-out by local search. Its priorities are the subset sizes, then coverage of
//! every stratum, and then training on single-row strata.

use crate::Result;
use crate::random::Mt19937;
use crate::runtime::memory;
use crate::schemes::balance::search::{BASE_WORK, CostTolerance, LocalSearch, UNPINNED};
use crate::schemes::balance::{AssignmentUnits, BalanceObjective, CountTable};

/// A subset may exceed its size by this factor in order to contain every stratum.
const MAX_GROWTH: f64 = 1.25;
/// The extra cost, beyond the usual tolerance, that is accepted to train on single-row strata.
const PINNING_COST: f64 = 0.25;

/// Accepts a near-optimal result whose subset sizes are within 5% of their targets, or as close as
/// those of the best result.
struct NearBestTolerance {
    size_tolerance: f64,
}

impl CostTolerance for NearBestTolerance {
    const FACTOR: f64 = 1.75;

    fn is_acceptable(&mut self, table: &CountTable, is_new_best: bool) -> bool {
        let (objective, rows) = (table.objective, table.counts(table.units.size_stratum_index()));
        let used = rows.iter().zip(&objective.sizes).take(objective.n_required);
        let error =
            used.map(|(rows, &size)| (rows / f64::from(size) - 1.0).abs()).fold(0.0, f64::max);
        if is_new_best {
            self.size_tolerance = error.max(0.05);
        }
        error <= self.size_tolerance
    }
}

struct SearchResult {
    subset_ids: Vec<u32>,
    /// The row count of each subset.
    n_rows: Vec<f64>,
    /// The excess cost of each stratum.
    excess: Vec<f64>,
}

fn run_search(
    units: &AssignmentUnits,
    objective: &BalanceObjective,
    pinned: &[u32],
    rng: &mut Mt19937,
) -> Result<SearchResult> {
    let mut search = LocalSearch::new(units, objective, pinned, rng)?;
    search.improve_assignment(BASE_WORK, NearBestTolerance { size_tolerance: 0.0 }, rng)?;
    Ok(SearchResult {
        n_rows: search.table.counts(units.size_stratum_index()).to_vec(),
        excess: memory::collect(
            (0..units.totals.len()).map(|stratum| search.compute_excess_cost(stratum)),
        )?,
        subset_ids: search.subset_ids,
    })
}

/// Returns the subset of each unit. Subset 0 is the train set.
pub fn assign_subsets(
    units: &AssignmentUnits,
    mut objective: BalanceObjective,
    rng: &mut Mt19937,
) -> Result<Vec<u32>> {
    let mut best = run_search(units, &objective, &[], rng)?;

    let is_oversized =
        |subset: usize| best.n_rows[subset] > MAX_GROWTH * f64::from(objective.sizes[subset]);
    if (0..objective.n_required).any(is_oversized) {
        let mut relaxed = objective.clone();
        (0..objective.n_required)
            .for_each(|subset| relaxed.requires_all_strata[subset] = !is_oversized(subset));
        let second = run_search(units, &relaxed, &[], rng)?;
        if second.excess[units.size_stratum_index()] < best.excess[units.size_stratum_index()] {
            (objective, best) = (relaxed, second);
        }
    }

    let is_singleton = |stratum: usize| units.totals[stratum] == 1.0;
    let strata = 0..units.size_stratum_index();
    let singleton_units = strata
        .filter(|&index| is_singleton(index))
        .map(|index| units.get_stratum_units(index)[0] as usize);
    if singleton_units.clone().any(|unit| best.subset_ids[unit] != 0) {
        let mut pinned = memory::allocate_filled(UNPINNED, units.count())?;
        singleton_units.for_each(|unit| pinned[unit] = 0);
        if has_train_capacity(units, &objective, &pinned) {
            let pinned = run_search(units, &objective, &pinned, rng)?;
            let cost = |result: &SearchResult| -> f64 {
                (0..units.totals.len())
                    .filter(|&index| !is_singleton(index))
                    .map(|index| result.excess[index])
                    .sum()
            };
            if cost(&pinned) <= NearBestTolerance::FACTOR * cost(&best) + PINNING_COST {
                best = pinned;
            }
        }
    }
    Ok(best.subset_ids)
}

fn has_train_capacity(
    units: &AssignmentUnits,
    objective: &BalanceObjective,
    pinned: &[u32],
) -> bool {
    let pinned = (0..units.count()).filter(|&unit| pinned[unit] == 0);
    let n_unpinned = units.count() - pinned.clone().count();
    pinned.map(|unit| units.n_rows(unit)).sum::<u32>() <= objective.sizes[0]
        && n_unpinned >= objective.n_required - 1
}
