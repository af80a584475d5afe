//! Group k-fold.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::kfold::assign_shuffled_folds;
use crate::Result;
use crate::encoding::{Labels, encode_numbers, with_codes};
use crate::random::BitGenerator;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Returns the fold of each row, with each group in one fold. With `rng` the groups are shuffled
/// into blocks, and without it they are assigned greedily by size.
pub fn assign_group_folds(
    groups: &Labels,
    n_folds: usize,
    rng: Option<&mut dyn BitGenerator>,
) -> Result<Labels> {
    let Some(rng) = rng else {
        return groups.relabel(&assign_groups_greedily(groups.counts()?, n_folds)?, n_folds);
    };
    let folds = assign_shuffled_folds(groups.n_labels(), n_folds, rng)?;
    with_codes!(folds, folds => groups.relabel(folds, n_folds))
}

/// Assigns each group to the fold with the fewest rows, in descending order of `group_sizes`. Ties
/// prefer the higher group index and the lower fold index.
fn assign_groups_greedily(group_sizes: &[u32], n_folds: usize) -> Result<Vec<u32>> {
    let groups = encode_numbers(group_sizes)?.sort_by_label(|group| group as u32)?;
    // The high 32 bits of a key are a fold's size, and the low 32 bits are its index.
    let mut folds =
        BinaryHeap::from(memory::collect((0..n_folds).map(|fold| Reverse(fold as u64)))?);
    let mut fold_ids = memory::allocate_zeroed(groups.len())?;
    let mut checker = InterruptChecker::default();
    for &group in groups.iter().rev() {
        let mut smallest_fold = folds.peek_mut().expect("there is a fold");
        fold_ids[group as usize] = smallest_fold.0 as u32;
        smallest_fold.0 += u64::from(group_sizes[group as usize]) << 32;
        checker.advance(4)?;
    }
    Ok(fold_ids)
}

#[cfg(test)]
mod tests {
    #[test]
    fn greedy_assignment_breaks_ties_by_higher_group_and_lower_fold() {
        assert_eq!(super::assign_groups_greedily(&[2, 5, 2, 2], 3).unwrap(), [1, 0, 2, 1]);
    }
}
