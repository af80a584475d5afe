//! Unbiased controlled rounding of a table of strata by subsets.

use smallvec::SmallVec;

use crate::Result;
use crate::random::Mt19937;
use crate::runtime::interrupt::InterruptChecker;

/// The row counts of up to three subsets.
pub type SubsetCounts = [u32; 3];

/// A stratum that still has non-integer cells. The remainders are in units of `1 /
/// total`.
struct FractionalStratum {
    stratum: usize,
    fractions: [u64; 3],
}

/// The index of a fractional stratum, the subset that increases, and the subset that decreases.
type CycleStep = (usize, usize, usize);

/// Appends one row to `table` per count, which divides that count in proportion to `sizes`. `sizes`
/// and `counts` must have equal sums.
///
/// Each cell is its exact value rounded up or down, without bias, and the row and column sums are
/// exact. Remainders are shifted along cycles in a random direction until all are zero.
pub fn round_table(
    counts: impl Iterator<Item = u32>,
    sizes: SubsetCounts,
    rng: &mut Mt19937,
    table: &mut Vec<SubsetCounts>,
) -> Result<()> {
    let total: u64 = sizes.iter().copied().map(u64::from).sum();
    let (mut fractional, mut checker) =
        (SmallVec::<[FractionalStratum; 3]>::new(), InterruptChecker::default());
    for count in counts {
        let exact = sizes.map(|size| u64::from(count) * u64::from(size));
        fractional.push(FractionalStratum {
            stratum: table.len(),
            fractions: exact.map(|cell| cell % total),
        });
        crate::runtime::memory::push(table, exact.map(|cell| (cell / total) as u32))?;
        loop {
            fractional.retain(|entry| entry.fractions != [0; 3]);
            let Some(cycle) = find_cycle(&fractional) else { break };
            shift_along_cycle(&mut fractional, &cycle, total, rng);
            for entry in &mut fractional {
                for (fraction, cell) in entry.fractions.iter_mut().zip(&mut table[entry.stratum]) {
                    *cell += u32::from(*fraction == total);
                    *fraction %= total;
                }
            }
        }
        checker.advance(32)?;
    }
    Ok(())
}

/// Returns steps that leave the sum of every subset unchanged, if there are any.
fn find_cycle(fractional: &[FractionalStratum]) -> Option<SmallVec<[CycleStep; 3]>> {
    const PAIRS: [(usize, usize); 3] = [(0, 1), (1, 2), (2, 0)];
    let mut triangle = SmallVec::new();
    for (a, b) in PAIRS {
        let mut candidates = (0..fractional.len()).filter(|&index| {
            fractional[index].fractions[a].min(fractional[index].fractions[b]) > 0
        });
        match (candidates.next(), candidates.next()) {
            (Some(one), Some(other)) => {
                return Some([(one, a, b), (other, b, a)].into_iter().collect());
            }
            (Some(one), None) => triangle.push((one, a, b)),
            _ => {}
        }
    }
    // No two strata have the same pair of fractional cells here, so three strata form a cycle.
    (fractional.len() == 3).then_some(triangle)
}

/// Shifts along `cycle` until a cell is an integer. The direction is drawn so that the expected
/// value of each cell is unchanged.
fn shift_along_cycle(
    fractional: &mut [FractionalStratum],
    cycle: &[CycleStep],
    total: u64,
    rng: &mut Mt19937,
) {
    let max_shift = |increased: u64, decreased: u64| (total - increased).min(decreased);
    let (mut forwards, mut backwards) = (u64::MAX, u64::MAX);
    for &(index, a, b) in cycle {
        let fractions = fractional[index].fractions;
        forwards = forwards.min(max_shift(fractions[a], fractions[b]));
        backwards = backwards.min(max_shift(fractions[b], fractions[a]));
    }
    let is_forward = rng.next_fraction() * ((forwards + backwards) as f64) < backwards as f64;
    for &(index, a, b) in cycle {
        let (increased, decreased, amount) =
            if is_forward { (a, b, forwards) } else { (b, a, backwards) };
        fractional[index].fractions[increased] += amount;
        fractional[index].fractions[decreased] -= amount;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::make_proptest_config;

    proptest! {
        #![proptest_config(make_proptest_config())]

        #[test]
        fn rounding_preserves_sums_and_is_unbiased(
            counts in prop::collection::vec(1..9u32, 1..12),
            cuts: [prop::sample::Index; 2],
        ) {
            const N_DRAWS: u32 = 2000;
            let total: u32 = counts.iter().sum();
            let [a, b] = cuts.map(|cut| cut.index(total as usize + 1) as u32);
            let sizes = [a.min(b), a.abs_diff(b), total - a.max(b)];
            let expected = |count: u32, subset: usize|
                f64::from(count * sizes[subset]) / f64::from(total);
            let (mut rng, mut sums) = (Mt19937::new(0), vec![[0; 3]; counts.len()]);
            for _ in 0..N_DRAWS {
                let mut table = Vec::new();
                round_table(counts.iter().copied(), sizes, &mut rng, &mut table).unwrap();
                for subset in 0..3 {
                    prop_assert_eq!(table.iter().map(|cells| cells[subset]).sum::<u32>(),
                        sizes[subset]);
                    for ((cells, &count), sum) in table.iter().zip(&counts).zip(&mut sums) {
                        prop_assert_eq!(cells.iter().sum::<u32>(), count);
                        prop_assert!((f64::from(cells[subset])
                            - expected(count, subset)).abs() < 1.0);
                        sum[subset] += cells[subset];
                    }
                }
            }
            for (sum, &count) in sums.iter().zip(&counts) {
                let is_biased = |subset| (f64::from(sum[subset]) / f64::from(N_DRAWS)
                    - expected(count, subset)).abs() > 0.06;
                prop_assert!(!(0..3).any(is_biased));
            }
        }
    }
}
