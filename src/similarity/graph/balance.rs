//! The balance constraint on fold sizes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use super::random::SplitMix64;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{memory, sort};

/// Returns the fold sizes within 5% of the mean, and at least the integers next to the mean.
/// `fold_count` must be positive.
pub fn compute_fold_size_limits(row_count: usize, fold_count: usize) -> RangeInclusive<usize> {
    let min_size = (19 * row_count).div_ceil(20 * fold_count).min(row_count / fold_count);
    min_size..=(21 * row_count / (20 * fold_count)).max(row_count.div_ceil(fold_count))
}

/// The sizes of the folds, with their distance from the limits.
pub struct FoldBalance {
    pub sizes: Vec<usize>,
    limits: RangeInclusive<usize>,
    /// Rows that are assigned later, and so can make up a deficit.
    reserve: usize,
    /// The size that each fold must reach without the reserve.
    lower_bound: usize,
    /// The violation that the reserve cannot make up.
    excess: usize,
    deficit: usize,
}

impl FoldBalance {
    pub fn new(sizes: Vec<usize>, limits: RangeInclusive<usize>, reserve: usize) -> Self {
        let excess = sizes.iter().map(|size| size.saturating_sub(*limits.end())).sum();
        let deficit = sizes.iter().map(|&size| limits.start().saturating_sub(size)).sum();
        Self { sizes, limits, reserve, lower_bound: 0, excess, deficit }
    }

    /// Also requires each size to be at least `lower_bound` before the reserve is assigned.
    pub fn with_lower_bound(self, lower_bound: usize) -> Self {
        let shortfall: usize =
            self.sizes.iter().map(|&size| lower_bound.saturating_sub(size)).sum();
        Self { lower_bound, excess: self.excess + shortfall, ..self }
    }

    /// Returns the number of rows by which the sizes violate the limits.
    #[inline]
    pub fn get_violation(&self) -> usize {
        self.excess + self.deficit.saturating_sub(self.reserve)
    }

    #[inline]
    pub fn transfer_weight(&mut self, weight: usize, source: usize, destination: usize) {
        self.set_size(source, self.sizes[source] - weight);
        self.set_size(destination, self.sizes[destination] + weight);
    }

    #[inline]
    fn set_size(&mut self, fold: usize, size: usize) {
        let previous = std::mem::replace(&mut self.sizes[fold], size);
        let (min, max) = (*self.limits.start(), *self.limits.end());
        let count_excess =
            |size: usize| size.saturating_sub(max) + self.lower_bound.saturating_sub(size);
        self.excess = self.excess + count_excess(size) - count_excess(previous);
        self.deficit = self.deficit + min.saturating_sub(size) - min.saturating_sub(previous);
    }
}

/// Assigns each item, heaviest first, to the smallest fold, and updates `sizes`. Items of equal
/// weight are taken in random order.
pub fn assign_items_greedily(
    weights: &[u32],
    sizes: &mut [usize],
    rng: &mut SplitMix64,
) -> Result<Vec<u32>> {
    let keys = weights.iter().enumerate();
    let mut order = memory::collect(
        keys.map(|(item, &weight)| (Reverse(weight), rng.draw_u64(), item as u32)),
    )?;
    sort::sort(&mut order)?;
    let entries = sizes.iter().enumerate().map(|(fold, &size)| Reverse((size, fold)));
    let mut heap = BinaryHeap::from(memory::collect(entries)?);
    let (mut folds, mut checker) =
        (memory::allocate_zeroed(weights.len())?, InterruptChecker::default());
    for (Reverse(weight), _, item) in order {
        checker.advance(4)?;
        let mut smallest = heap.peek_mut().expect("there is at least one fold");
        let fold = smallest.0.1;
        folds[item as usize] = fold as u32;
        sizes[fold] += weight as usize;
        smallest.0.0 = sizes[fold];
    }
    Ok(folds)
}

/// Searches by backtracking for folds of whole items that satisfy `balance`, which starts empty.
/// Returns `None` if there are none, or after a fixed amount of work.
pub fn pack_items(weights: &[u32], mut balance: FoldBalance) -> Result<Option<Vec<u32>>> {
    const WORK_BUDGET: usize = 1 << 23;
    let keys = weights.iter().enumerate().map(|(item, &weight)| (Reverse(weight as usize), item));
    let mut order = memory::collect(keys)?;
    sort::sort(&mut order)?;
    // Unassigned items can still make up a deficit.
    balance.reserve += weights.iter().map(|&weight| weight as usize).sum::<usize>();
    let mut folds: Vec<u32> = memory::allocate_zeroed(weights.len())?;
    let (mut depth, mut min_size) = (0, 0);
    for _ in 0..WORK_BUDGET / balance.sizes.len() {
        let is_feasible = balance.get_violation() == 0;
        if is_feasible && depth == order.len() {
            return Ok(Some(folds));
        }
        // Folds are tried in ascending size, and those of equal size are interchangeable.
        let candidates = balance.sizes.iter().copied().zip(0..).filter(|fold| fold.0 >= min_size);
        if let Some((size, fold)) = candidates.min().filter(|_| is_feasible) {
            let (Reverse(weight), item) = order[depth];
            balance.set_size(fold, size + weight);
            balance.reserve -= weight;
            (folds[item], depth, min_size) = (fold as u32, depth + 1, 0);
        } else if depth == 0 {
            break;
        } else {
            depth -= 1;
            let (Reverse(weight), item) = order[depth];
            let size = balance.sizes[folds[item] as usize] - weight;
            balance.set_size(folds[item] as usize, size);
            balance.reserve += weight;
            min_size = size + 1;
        }
    }
    Ok(None)
}

/// Caps the weights at the mean fold size if one exceeds the limits. A capped node then fills one
/// fold, and the other folds divide the remaining rows evenly.
pub fn cap_weights(weights: &[u32], fold_count: usize) -> Result<Vec<u32>> {
    let mut remainder: usize = weights.iter().map(|&weight| weight as usize).sum();
    let mut sorted = memory::collect(weights.iter().map(|&weight| Reverse(weight)))?;
    sort::sort(&mut sorted)?;
    let mut cap = u32::MAX;
    for (remaining_folds, Reverse(weight)) in (2..=fold_count).rev().zip(sorted) {
        if weight as usize <= *compute_fold_size_limits(remainder, remaining_folds).end() {
            break;
        }
        remainder -= weight as usize;
        cap = remainder.div_ceil(remaining_folds - 1) as u32;
    }
    memory::collect(weights.iter().map(|&weight| weight.min(cap)))
}
