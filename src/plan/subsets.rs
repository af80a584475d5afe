//! Counting, iteration and unranking of the subsets of units, ordered by size and then
//! lexicographically.

use num_bigint::BigUint;
use num_traits::{One, ToPrimitive, Zero};

use crate::error::ensure;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;
use crate::{Error, Result};

/// A sequence of subsets of `0..n_units`. Each subset lists the test units of one split.
#[derive(Clone, Copy, PartialEq)]
pub struct Subsets {
    n_units: usize,
    /// `None` denotes every size from 1 to `n_units - 1`.
    size: Option<usize>,
}

impl Subsets {
    /// Creates the sequence of all subsets that have one unit.
    pub fn new_singletons(n_units: usize) -> Self {
        Self::with_size(n_units, 1)
    }

    /// Creates the sequence of all subsets that have `size` units.
    pub fn with_size(n_units: usize, size: usize) -> Self {
        Self { n_units, size: Some(size) }
    }

    /// Creates the sequence of all non-empty proper subsets.
    pub fn new_proper(n_units: usize) -> Self {
        Self { n_units, size: None }
    }

    /// Returns the number of units.
    pub fn n_units(&self) -> usize {
        self.n_units
    }

    /// Returns the size of the subsets, or `None` if it varies.
    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// Returns the number of subsets, or an error for the proper subsets of over 2^24 units.
    pub fn count(&self) -> Result<BigUint> {
        if let Some(size) = self.size {
            return compute_binomial(self.n_units, size, &mut InterruptChecker::default());
        }
        // The count takes a bit per unit, and big integers abort when memory runs out.
        ensure!(
            self.n_units <= 1 << 24,
            "X has {} rows, whose subsets are too many to index: the limit is 2**24 rows. Use \
             fewer rows, or iterate with split().",
            self.n_units
        );
        Ok((BigUint::one() << self.n_units) - 2u32)
    }

    /// Returns the first subset, or `None` if `size` exceeds `n_units`.
    pub fn first(&self) -> Result<Option<Vec<u32>>> {
        let size = self.size.unwrap_or(1);
        (size <= self.n_units).then(|| memory::collect(0..size as u32)).transpose()
    }

    /// Replaces `subset` by its successor. Returns false, and leaves it unchanged, if it is the
    /// last.
    #[inline]
    pub fn advance(&self, subset: &mut Vec<u32>) -> bool {
        let max_first_unit = (self.n_units - subset.len()) as u32;
        for position in (0..subset.len()).rev() {
            if subset[position] < max_first_unit + position as u32 {
                let next = subset[position] + 1;
                subset[position..].iter_mut().zip(next..).for_each(|(unit, next)| *unit = next);
                return true;
            }
        }
        let grows = self.size.is_none() && max_first_unit > 1;
        if grows {
            *subset = (0..=subset.len() as u32).collect();
        }
        grows
    }

    /// Returns the subset with index `position`, or an error if that is out of range.
    pub fn unrank_subset(
        &self,
        position: &BigUint,
        checker: &mut InterruptChecker,
    ) -> Result<Vec<u32>> {
        if let (Some(1), Some(unit)) = (self.size, position.to_usize())
            && unit < self.n_units
        {
            return Ok(vec![unit as u32]);
        }
        if self.size.is_none()
            && let count = self.count()?
            && position < &count
            && position << 1 >= count
        {
            // The reversed sequence consists of the complements, whose small sizes are faster to
            // unrank.
            let complement = self.unrank_subset(&(count - position - 1u32), checker)?;
            let mut subset = memory::with_capacity(self.n_units - complement.len())?;
            let mut excluded = complement.into_iter().peekable();
            subset.extend(
                (0..self.n_units as u32).filter(|unit| excluded.next_if_eq(unit).is_none()),
            );
            return Ok(subset);
        }
        let (split_index, mut position) = (position, position.clone());
        let mut size = self.size.unwrap_or(1);
        let mut size_count = compute_binomial(self.n_units, size, checker)?;
        while position >= size_count {
            if self.size.is_some() || size + 1 >= self.n_units {
                return Err(Error::Invalid(format!(
                    "Split index {split_index} is out of range for {} splits.",
                    self.count()?
                )));
            }
            position -= &size_count;
            size_count = size_count * (self.n_units - size) / (size + 1);
            size += 1;
            checker.advance(estimate_cost(&size_count))?;
        }
        unrank_subset(self.n_units, size, &size_count - position, size_count, checker)
    }
}

/// Returns subset number `from_end`, counted from 1 at the end, of the `count` subsets of `size`
/// units.
fn unrank_subset(
    n_units: usize,
    size: usize,
    mut from_end: BigUint,
    mut count: BigUint,
    checker: &mut InterruptChecker,
) -> Result<Vec<u32>> {
    let mut subset = memory::with_capacity(size)?;
    // Invariant: `count` is the number of ways to choose `n_needed` of the last `n_remaining`
    // units.
    let mut n_remaining = n_units;
    for n_needed in (1..=size).rev() {
        // A linear scan takes about `n_remaining / n_needed` steps, and a bisection `n_needed`
        // steps per probe.
        if n_remaining / n_needed > 16 * n_needed {
            let mut lower_bound = n_needed - 1;
            while n_remaining - lower_bound > 1 {
                let middle = n_remaining.midpoint(lower_bound);
                let middle_count = compute_binomial(middle, n_needed, checker)?;
                if middle_count >= from_end {
                    (n_remaining, count) = (middle, middle_count);
                } else {
                    lower_bound = middle;
                }
            }
        }
        loop {
            checker.advance(estimate_cost(&count))?;
            let without_next = &count * (n_remaining - n_needed) / n_remaining;
            n_remaining -= 1;
            if without_next < from_end {
                subset.push((n_units - n_remaining - 1) as u32);
                from_end -= &without_next;
                count -= without_next;
                break;
            }
            count = without_next;
        }
    }
    Ok(subset)
}

fn compute_binomial(n: usize, k: usize, checker: &mut InterruptChecker) -> Result<BigUint> {
    let Some(others) = n.checked_sub(k) else { return Ok(BigUint::zero()) };
    (0..k.min(others)).try_fold(BigUint::one(), |ways, picked| {
        checker.advance(estimate_cost(&ways))?;
        Ok(ways * (n - picked) / (picked + 1))
    })
}

fn estimate_cost(number: &BigUint) -> usize {
    8 + number.bits() as usize / 64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collect_subsets(subsets: Subsets) -> Vec<Vec<u32>> {
        let mut subset = subsets.first().unwrap().unwrap();
        let mut all = vec![subset.clone()];
        while subsets.advance(&mut subset) {
            all.push(subset.clone());
        }
        all
    }

    #[test]
    fn proper_subsets_are_ordered_by_size_then_lexicographically() {
        let members = |bits: u32| (0..7).filter(|unit| bits >> unit & 1 == 1).collect();
        let mut expected: Vec<Vec<u32>> = (1..127).map(members).collect();
        expected.sort_by_key(|subset| (subset.len(), subset.clone()));
        assert_eq!(collect_subsets(Subsets::new_proper(7)), expected);
    }

    #[test]
    fn unranking_matches_iteration() {
        let sized = [(1, 1), (9, 1), (9, 4), (9, 8), (150, 2)];
        let sized = sized.map(|(n_units, size)| Subsets::with_size(n_units, size));
        for subsets in sized.into_iter().chain([Subsets::new_proper(2), Subsets::new_proper(8)]) {
            let all = collect_subsets(subsets);
            assert_eq!(subsets.count().unwrap(), all.len().into());
            for (position, subset) in all.iter().enumerate() {
                assert_eq!(
                    &subsets
                        .unrank_subset(&position.into(), &mut InterruptChecker::default())
                        .unwrap(),
                    subset
                );
            }
            assert!(
                subsets.unrank_subset(&all.len().into(), &mut InterruptChecker::default()).is_err()
            );
        }
    }
}
