//! Balanced sampling of units with equal inclusion probabilities.
//!
//! However a search forms `m` folds, a uniformly chosen fold contains each unit with probability `1
//! / m`. Any other fraction is such a fold of the units that remain after a smaller fraction has
//! been excluded, recursively: 0.3 is one third of what remains after excluding 0.1.

use num_rational::Ratio;
use num_traits::{One, Zero};

use super::{AssignmentUnits, assign_folds_by_search};
use crate::Result;
use crate::random::{self, Mt19937};
use crate::runtime::memory;

/// An exact inclusion probability.
pub type ExactFraction = Ratio<u128>;

// Changing these constants changes the rows that a seed selects.
/// The budget of one search: per entry, minimum and maximum. A draw runs several searches.
const SEARCH_WORK: (usize, usize, usize) = (128, 400_000, 1_200_000);
/// The maximum of entries times folds for one search, and the range of the resulting fold limit.
const MAX_ASSIGNMENT_WORK: usize = 1 << 20;
const FOLD_BOUNDS: (usize, usize) = (16, 256);

/// Draws balanced samples of `units`. `are_rows` is true if each unit is a single row.
pub struct UnitSampler<'a> {
    pub units: &'a AssignmentUnits,
    pub are_rows: bool,
    pub rng: &'a mut Mt19937,
}

impl UnitSampler<'_> {
    /// Removes a sample from `pool` and returns it. Each unit is included with probability
    /// `fraction`. If `require_nonempty` is true, `pool` must have at least `1 / fraction` units,
    /// and the sample is not empty.
    pub fn draw_fraction(
        &mut self,
        pool: &mut Vec<u32>,
        fraction: ExactFraction,
        require_nonempty: bool,
    ) -> Result<Vec<u32>> {
        if fraction.is_zero() || pool.is_empty() {
            return Ok(Vec::new());
        }
        let size = self.units.n_entries().max(self.units.totals.len());
        let max_folds = (MAX_ASSIGNMENT_WORK / size).clamp(FOLD_BOUNDS.0, FOLD_BOUNDS.1) as u128;
        let n_folds = fraction.recip().to_integer().min(max_folds);
        let mut excluded = if fraction.recip() > max_folds.into() {
            self.retain_systematic_sample(pool, fraction * n_folds)?
        } else {
            self.draw_fraction(pool, ExactFraction::one() - fraction * n_folds, false)?
        };
        let n_folds =
            if require_nonempty { pool.len().min(n_folds as usize) } else { n_folds as usize };
        let sample = self.draw_fold(pool, n_folds)?;
        memory::reserve(pool, excluded.len())?;
        pool.append(&mut excluded);
        Ok(sample)
    }

    fn draw_fold(&mut self, pool: &mut Vec<u32>, n_folds: usize) -> Result<Vec<u32>> {
        let fold_ids = if n_folds == 1 {
            memory::allocate_zeroed(pool.len())?
        } else if pool.len() <= n_folds {
            (0..pool.len() as u32).collect()
        } else {
            let units = self.units.select_units(pool)?;
            let work = (SEARCH_WORK.0 * units.n_entries()).clamp(SEARCH_WORK.1, SEARCH_WORK.2);
            assign_folds_by_search(&units, n_folds, self.are_rows, &[], work, self.rng)?
        };
        let chosen = self.rng.next_index(n_folds) as u32;
        let mut folds = fold_ids.into_iter();
        extract_units(pool, || folds.next() == Some(chosen))
    }

    /// Retains `fraction` of `pool` by systematic sampling in order of size, and returns the other
    /// units.
    fn retain_systematic_sample(
        &mut self,
        pool: &mut Vec<u32>,
        fraction: ExactFraction,
    ) -> Result<Vec<u32>> {
        random::shuffle(self.rng, pool)?;
        if !self.are_rows {
            pool.sort_by_key(|&unit| self.units.n_rows(unit as usize));
        }
        let (step, period) = fraction.into_raw();
        let mut phase = (self.rng.next_fraction() * period as f64) as u128 % period;
        extract_units(pool, || {
            phase = (phase + step) % period;
            phase >= step
        })
    }
}

/// Removes and returns the units for which `should_extract` returns true. It is called once per
/// unit, in order.
pub fn extract_units(
    pool: &mut Vec<u32>,
    mut should_extract: impl FnMut() -> bool,
) -> Result<Vec<u32>> {
    let mut extracted = memory::with_capacity(pool.len())?;
    extracted.extend(pool.extract_if(.., |_| should_extract()));
    Ok(extracted)
}
