//! The format 1 hold-out of single-label rows. Each class is represented in every subset if the
//! sizes allow, and otherwise in the train set.

use std::collections::BinaryHeap;

use crate::Result;
use crate::encoding::Labels;
use crate::random::{self, Mt19937};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;
use crate::schemes::stratified::assign_fold_ids;

/// Returns the subset of each row. `sizes` starts with the train size, and any remaining rows get
/// label `sizes.len()`.
pub fn assign_subsets(classes: &Labels, sizes: &[u32], rng: &mut Mt19937) -> Result<Labels> {
    // Classes are processed in random order, which breaks every tie.
    let order = random::draw_permutation(rng, classes.n_labels())?;
    let counts = classes.counts()?;
    let totals = memory::collect(order.iter().map(|&class| counts[class as usize]))?;
    let mut remaining = memory::collect(totals.iter().copied())?;

    // The smallest subset is the most constrained, so it is filled first, and the train set last.
    let mut fill_order: Vec<usize> = (1..sizes.len()).collect();
    fill_order.sort_by_key(|&subset| sizes[subset]);
    fill_order.push(0);
    let mut allocations = vec![Vec::new(); sizes.len()];
    for (iteration, &subset) in fill_order.iter().enumerate() {
        let n_later = (sizes.len() - iteration - 1) as u32;
        let fraction = f64::from(sizes[subset]) / f64::from(remaining.iter().sum::<u32>());
        let quota = |class: usize| {
            let can_cover_all = totals[class] as usize >= sizes.len();
            ClassQuota {
                available: remaining[class],
                exact_count: f64::from(remaining[class]) * fraction,
                first_row: if can_cover_all {
                    QuotaPriority::Coverage
                } else if subset == 0 {
                    QuotaPriority::Training
                } else {
                    QuotaPriority::Proportional
                },
                n_reserved: if can_cover_all { n_later } else { n_later.min(1) },
                reserved_rows: if can_cover_all {
                    QuotaPriority::OthersCoverage
                } else {
                    QuotaPriority::OthersTraining
                },
            }
        };
        allocations[subset] = apportion_rows(totals.len(), quota, sizes[subset])?;
        remaining
            .iter_mut()
            .zip(&allocations[subset])
            .for_each(|(remaining, allocation)| *remaining -= allocation);
    }
    allocations.push(remaining);

    let mut subset_ids: Vec<u8> = memory::with_capacity(classes.n_rows())?;
    for class in 0..order.len() {
        for (allocations, subset) in allocations.iter().zip(0..) {
            subset_ids.resize(subset_ids.len() + allocations[class] as usize, subset);
        }
    }
    assign_fold_ids(classes, &order, subset_ids, allocations.len(), Some(rng))
}

/// The reason for assigning one more row of a class to a subset, in descending order of priority.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum QuotaPriority {
    /// The class has a row for every subset, and this subset has none yet.
    Coverage,
    /// The class is too small for that, and train has none yet.
    Training,
    Proportional,
    /// Assigning the row leaves the train set without this small class.
    OthersTraining,
    /// Assigning the row leaves a later subset without this class.
    OthersCoverage,
}

struct ClassQuota {
    available: u32,
    exact_count: f64,
    first_row: QuotaPriority,
    /// The number of rows that are reserved for later subsets.
    n_reserved: u32,
    reserved_rows: QuotaPriority,
}

impl ClassQuota {
    /// Returns the cost of the subset's row number `rank` of the class, counted from 1. It is
    /// non-decreasing in `rank`.
    fn compute_row_cost(&self, rank: u32) -> (QuotaPriority, i64) {
        let priority = if rank + self.n_reserved > self.available {
            self.reserved_rows
        } else if rank == 1 {
            self.first_row
        } else {
            QuotaPriority::Proportional
        };
        (priority, ((f64::from(rank) - self.exact_count) * f64::from(1 << 24)) as i64)
    }
}

/// Selects the `size` cheapest rows over all classes, and returns their number per class.
fn apportion_rows(
    n_classes: usize,
    quota: impl Fn(usize) -> ClassQuota,
    size: u32,
) -> Result<Vec<u32>> {
    // Start from all rows that are cheaper than exceeding the quota, so that few adjustments
    // remain.
    let mut allocations = memory::collect((0..n_classes).map(|class| {
        let quota = quota(class);
        let n_required = u32::from(quota.first_row < QuotaPriority::Proportional);
        (quota.exact_count as u32)
            .max(n_required)
            .min(quota.available.saturating_sub(quota.n_reserved))
    }))?;
    let n_selected: u32 = allocations.iter().sum();
    let is_adding = n_selected < size;
    // The top of the heap is the cheapest row to add, or the most expensive row to remove.
    let next = |class: usize, allocation: u32| {
        let quota = quota(class);
        let (rank, sign) = if is_adding { (allocation + 1, -1) } else { (allocation, 1) };
        (1..=quota.available).contains(&rank).then(|| {
            let (priority, excess) = quota.compute_row_cost(rank);
            (sign * priority as i64, sign * excess, class)
        })
    };
    let mut heap = memory::with_capacity(n_classes)?;
    heap.extend((0..n_classes).filter_map(|class| next(class, allocations[class])));
    let (mut heap, mut checker) = (BinaryHeap::from(heap), InterruptChecker::default());
    for _ in 0..n_selected.abs_diff(size) {
        let (.., class) = heap.pop().expect("the subset sizes do not exceed the row count");
        allocations[class] =
            if is_adding { allocations[class] + 1 } else { allocations[class] - 1 };
        heap.extend(next(class, allocations[class]));
        checker.advance(16)?;
    }
    Ok(allocations)
}
