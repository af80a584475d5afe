//! Pairwise summation with NumPy's rounding, at a cost proportional to the number of changed
//! values.
//!
//! NumPy splits an array recursively until a leaf has at most 128 values, and sums a leaf in 8
//! lanes.

use crate::Result;
use crate::runtime::memory;

const LEAF_SIZE: usize = 128;
/// NumPy adds fewer values than this one after another.
pub const MIN_PAIRWISE_LEN: usize = 8;

/// An index and its new value.
pub type ElementUpdate = (usize, f64);

fn compute_left_len(len: usize) -> usize {
    len / 2 / 8 * 8
}

/// Returns the sum of `values`, bit-identical to `np.sum`.
#[inline]
pub fn sum_pairwise(values: &[f64]) -> f64 {
    if values.len() > LEAF_SIZE {
        let (left, right) = values.split_at(compute_left_len(values.len()));
        return sum_pairwise(left) + sum_pairwise(right);
    }
    let (batches, rest) = values.as_chunks::<8>();
    let mut total = 0.0;
    if !batches.is_empty() {
        let mut lanes = [0.0; 8];
        for batch in batches {
            lanes.iter_mut().zip(batch).for_each(|(lane, value)| *lane += value);
        }
        total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]))
            + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
    }
    rest.iter().fold(total, |total, value| total + value)
}

fn split_changes(changes: &[ElementUpdate], middle: usize) -> (&[ElementUpdate], &[ElementUpdate]) {
    changes.split_at(changes.partition_point(|&(position, _)| position < middle))
}

/// Computes pairwise sums of arrays in which all but a few values are equal.
pub struct NearlyConstantSum {
    leaf: [f64; LEAF_SIZE],
    /// The cached sums of unchanged ranges, by length.
    cached: Vec<(usize, f64)>,
}

impl NearlyConstantSum {
    /// Creates an instance with an empty cache.
    pub fn new() -> Self {
        Self { leaf: [0.0; LEAF_SIZE], cached: Vec::new() }
    }

    /// Returns the sum of `len` copies of `value` after `changes`, whose indices must ascend.
    pub fn sum_with_changes(&mut self, len: usize, value: f64, changes: &[ElementUpdate]) -> f64 {
        if len > LEAF_SIZE && self.leaf[LEAF_SIZE - 1] != value {
            self.cached.clear();
        }
        self.leaf[..len.min(LEAF_SIZE)].fill(value);
        self.sum_range(0, len, changes)
    }

    fn sum_range(&mut self, start: usize, len: usize, changes: &[ElementUpdate]) -> f64 {
        if len <= LEAF_SIZE {
            return sum_changed_leaf(&mut self.leaf[..len], start, changes);
        }
        let cached = self.cached.iter().find(|cached| changes.is_empty() && cached.0 == len);
        if let Some(&(_, total)) = cached {
            return total;
        }
        let half = compute_left_len(len);
        let (left, right) = split_changes(changes, start + half);
        let total =
            self.sum_range(start, half, left) + self.sum_range(start + half, len - half, right);
        if changes.is_empty() {
            self.cached.push((len, total));
        }
        total
    }
}

/// Returns the sum of `values`, which begin at index `start`, with `changes` applied temporarily.
#[inline]
fn sum_changed_leaf(values: &mut [f64], start: usize, changes: &[ElementUpdate]) -> f64 {
    fn sum_copy<const N: usize>(values: &[f64], start: usize, changes: &[ElementUpdate]) -> f64 {
        let mut copy = [0.0; N];
        copy[..values.len()].copy_from_slice(values);
        for &(position, value) in changes {
            copy[position - start] = value;
        }
        sum_pairwise(&copy[..values.len()])
    }
    match *changes {
        [] => sum_pairwise(values),
        [(position, value)] => {
            let old = std::mem::replace(&mut values[position - start], value);
            let total = sum_pairwise(values);
            values[position - start] = old;
            total
        }
        _ if values.len() <= 16 => sum_copy::<16>(values, start, changes),
        _ => sum_copy::<LEAF_SIZE>(values, start, changes),
    }
}

/// An array that caches its partial pairwise sums.
pub struct SumTree {
    values: Vec<f64>,
    /// The children of node `i` are nodes `2i` and `2i + 1`.
    nodes: Vec<f64>,
}

impl SumTree {
    /// Creates an array of `len` zeros.
    pub fn new(len: usize) -> Result<Self> {
        let n_nodes = 4 * len.div_ceil(LEAF_SIZE / 2).next_power_of_two();
        Ok(Self { values: memory::allocate_zeroed(len)?, nodes: memory::allocate_zeroed(n_nodes)? })
    }

    /// Returns the sum that `changes`, whose indices must ascend, would give, without applying
    /// them.
    #[inline]
    pub fn sum_with_changes(&mut self, changes: &[ElementUpdate]) -> f64 {
        self.sum_subtree::<false>(1, 0, self.values.len(), changes)
    }

    /// Returns the current values.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Applies `changes`, whose indices must ascend, and updates the partial sums.
    pub fn apply_changes(&mut self, changes: &[ElementUpdate]) {
        for &(position, value) in changes {
            self.values[position] = value;
        }
        self.sum_subtree::<true>(1, 0, self.values.len(), changes);
    }

    fn sum_subtree<const STORE: bool>(
        &mut self,
        node: usize,
        start: usize,
        len: usize,
        changes: &[ElementUpdate],
    ) -> f64 {
        if changes.is_empty() {
            return self.nodes[node];
        }
        let total = if len <= LEAF_SIZE {
            sum_changed_leaf(
                &mut self.values[start..start + len],
                start,
                if STORE { &[] } else { changes },
            )
        } else {
            let half = compute_left_len(len);
            let (left, right) = split_changes(changes, start + half);
            self.sum_subtree::<STORE>(2 * node, start, half, left)
                + self.sum_subtree::<STORE>(2 * node + 1, start + half, len - half, right)
        };
        if STORE {
            self.nodes[node] = total;
        }
        total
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
        fn incremental_sums_match_dense_sums(
            len in 1..3000usize,
            batches in prop::collection::vec(
                prop::collection::btree_map(0..3000usize, 0.0..1.0, 0..9), 1..9),
        ) {
            let (mut tree, mut dense) = (SumTree::new(len).unwrap(), vec![0.0; len]);
            let mut nearly_constant = NearlyConstantSum::new();
            for changes in batches {
                let changes: Vec<ElementUpdate> =
                    changes.into_iter().filter(|change| change.0 < len).collect();
                let value = 0.1 * changes.len() as f64;
                let mut constant = vec![value; len];
                for &(position, value) in &changes {
                    (dense[position], constant[position]) = (value, value);
                }
                prop_assert_eq!(nearly_constant.sum_with_changes(len, value, &changes),
                    sum_pairwise(&constant));
                prop_assert_eq!(tree.sum_with_changes(&changes), sum_pairwise(&dense));
                tree.apply_changes(&changes);
            }
        }
    }
}
