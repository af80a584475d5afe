//! Sparse counts of strata per unit, such as the rows of each class in each group.

use super::{Code, Labels, count_codes, with_codes};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// The number of rows that one unit has in one stratum.
#[derive(Clone, Copy)]
pub struct StratumCount {
    pub stratum: u32,
    pub count: u32,
}

/// A contingency table of units by strata, in compressed sparse row format.
pub struct Crosstab {
    starts: Vec<u32>,
    entries: Vec<StratumCount>,
}

impl Crosstab {
    /// Counts the rows of each pair of a unit and a stratum. `units` and `strata` must have the
    /// same number of rows.
    pub fn new(units: &Labels, strata: &Labels) -> Result<Self> {
        // A dense table is faster than a sort while it is small relative to the row count.
        let n_cells = units.n_labels().saturating_mul(strata.n_labels());
        if (1..=units.n_rows() / 4).contains(&n_cells) {
            let cells = count_codes(&units.compute_pair_ids::<u32>(strata)?, n_cells)?;
            return Self::from_dense(&cells, strata.n_labels());
        }
        with_codes!(strata, codes => {
            let sorted = units.sort_by_label(|row| codes[row])?;
            Self::from_sorted(&sorted, units.counts()?, strata.n_labels())
        })
    }

    /// Sums `weight(position)` over the occurrences of each pair of a unit and a stratum.
    ///
    /// If a sum exceeds 32 bits, all sums of that stratum are divided by a common divisor and
    /// rounded up.
    pub fn with_weights(
        units: &Labels,
        strata: &Labels,
        weight: impl Fn(usize) -> u64,
    ) -> Result<Self> {
        let pairs = units.pair_with(strata)?;
        let sums = pairs.sum_by_label(weight)?;
        let mut first_positions = pairs.find_first_appearances()?;
        crate::runtime::sort::sort(&mut first_positions)?;
        let mut divisors = memory::allocate_filled(1, strata.n_labels())?;
        let mut starts: Vec<u32> = memory::allocate_zeroed(units.n_labels() + 1)?;
        for (&(_, position), sum) in first_positions.iter().zip(&sums) {
            let divisor = &mut divisors[strata.get(position as usize)];
            *divisor = sum.div_ceil(u32::MAX.into()).max(*divisor);
            starts[units.get(position as usize) + 1] += 1;
        }
        (0..units.n_labels()).for_each(|unit| starts[unit + 1] += starts[unit]);
        let entries =
            memory::collect(first_positions.iter().zip(&sums).map(|(&(_, position), sum)| {
                let stratum = strata.get(position as usize);
                StratumCount {
                    stratum: stratum as u32,
                    count: sum.div_ceil(divisors[stratum]) as u32,
                }
            }))?;
        Ok(Self { starts, entries })
    }

    fn from_dense(cells: &[u32], n_strata: usize) -> Result<Self> {
        let mut starts = memory::with_capacity(cells.len() / n_strata + 1)?;
        let mut entries = memory::with_capacity(cells.iter().filter(|&&count| count > 0).count())?;
        starts.push(0);
        for counts in cells.chunks(n_strata) {
            let dense =
                counts.iter().zip(0..).map(|(&count, stratum)| StratumCount { stratum, count });
            entries.extend(dense.filter(|entry| entry.count > 0));
            starts.push(entries.len() as u32);
        }
        Ok(Self { starts, entries })
    }

    fn from_sorted<C: Code>(
        mut strata: &[C],
        unit_lengths: &[u32],
        n_strata: usize,
    ) -> Result<Self> {
        let mut starts = memory::with_capacity(unit_lengths.len() + 1)?;
        let max_entries = unit_lengths.iter().map(|&len| n_strata.min(len as usize)).sum();
        let mut entries = memory::with_capacity(max_entries)?;
        let mut counts: Vec<u32> = memory::allocate_zeroed(n_strata)?;
        let mut present: Vec<u32> = memory::allocate_zeroed(n_strata + 1)?;
        let mut checker = InterruptChecker::default();
        starts.push(0);
        for &len in unit_lengths {
            let mut n_present = 0;
            for stratum in
                strata.split_off(..len as usize).expect("unit_lengths sums to the row count")
            {
                present[n_present] = stratum.index() as u32;
                n_present += usize::from(counts[stratum.index()] == 0);
                counts[stratum.index()] += 1;
            }
            present[..n_present].sort_unstable();
            entries.extend(present[..n_present].iter().map(|&stratum| StratumCount {
                stratum,
                count: std::mem::take(&mut counts[stratum as usize]),
            }));
            starts.push(entries.len() as u32);
            checker.advance(1 + len as usize)?;
        }
        Ok(Self { starts, entries })
    }

    /// Returns the number of units.
    pub fn n_units(&self) -> usize {
        self.starts.len() - 1
    }

    /// Returns the nonzero entries of `unit`, in ascending order of stratum.
    #[inline]
    pub fn entries(&self, unit: usize) -> &[StratumCount] {
        &self.entries[self.starts[unit] as usize..self.starts[unit + 1] as usize]
    }

    /// Returns the number of nonzero entries of all units.
    pub fn n_entries(&self) -> usize {
        self.entries.len()
    }
}
