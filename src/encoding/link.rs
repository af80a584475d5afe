//! Connected components of the rows that have a key in common, directly or transitively.

use super::{Code, Labels, with_codes};
use crate::Result;
use crate::error::ensure;
use crate::runtime::{interrupt, memory};

/// A column of keys that link rows. A label of `n_values` or more denotes a missing key.
pub struct LinkColumn<'a> {
    pub labels: &'a Labels,
    pub n_values: usize,
}

/// Returns the connected component of each row, numbered by first appearance.
///
/// `columns` must not be empty. If `same_domain` is true, equal labels in different columns denote
/// the same key. A missing key links no rows.
pub fn link_rows(columns: &[LinkColumn], same_domain: bool) -> Result<Labels> {
    let n_rows = columns[0].labels.n_rows();
    let n_values = columns.iter().map(|column| column.n_values);
    let n_nodes = if same_domain { n_values.max().unwrap_or(0) } else { n_values.sum() };
    ensure!(
        n_nodes < UNLINKED as usize,
        "keys has {n_nodes} distinct values in total, but fewer than 2**32 - 1 are supported."
    );
    let mut sets = DisjointSets(memory::collect(0..n_nodes as u32)?);

    // A row is represented by the node of its first non-missing key.
    let mut row_nodes = memory::allocate_filled(UNLINKED, n_rows)?;
    let mut first_node = 0;
    for column in columns {
        with_codes!(column.labels, codes => for rows in interrupt::iterate_chunks(n_rows) {
            let rows = rows?;
            for (row_node, code) in row_nodes[rows.clone()].iter_mut().zip(&codes[rows]) {
                let node = (first_node + code.index()) as u32;
                match *row_node {
                    _ if code.index() >= column.n_values => {}
                    UNLINKED => *row_node = node,
                    row_node => sets.merge_sets(row_node, node),
                }
            }
        });
        first_node += if same_domain { 0 } else { column.n_values };
    }

    let roots = sets.into_roots();
    let (mut root_groups, mut n_groups) = (memory::allocate_filled(UNLINKED, n_nodes)?, 0);
    for rows in interrupt::iterate_chunks(n_rows) {
        for row_node in &mut row_nodes[rows?] {
            let mut singleton = UNLINKED;
            let group = roots
                .get(*row_node as usize)
                .map_or(&mut singleton, |&root| &mut root_groups[root as usize]);
            let is_new = *group == UNLINKED;
            *group = std::hint::select_unpredictable(is_new, n_groups, *group);
            n_groups += u32::from(is_new);
            *row_node = *group;
        }
    }
    Ok(Labels::new(row_nodes, n_groups as usize))
}

const UNLINKED: u32 = u32::MAX;

/// A union-find structure. No parent exceeds its child, so the root of a set is its minimum.
struct DisjointSets(Vec<u32>);

impl DisjointSets {
    /// Merges the sets of `a` and `b` by Rem's algorithm, which splices their paths as it ascends.
    #[inline]
    fn merge_sets(&mut self, mut a: u32, mut b: u32) {
        loop {
            let (parent_a, parent_b) = (self.0[a as usize], self.0[b as usize]);
            if parent_a == parent_b {
                return;
            }
            if parent_a < parent_b {
                (a, b) = (b, a);
            }
            self.0[a as usize] = parent_a.min(parent_b);
            if a == parent_a.max(parent_b) {
                return;
            }
            a = parent_a.max(parent_b);
        }
    }

    fn into_roots(mut self) -> Vec<u32> {
        for node in 0..self.0.len() {
            self.0[node] = self.0[self.0[node] as usize];
        }
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::collect_codes;

    #[test]
    fn missing_keys_do_not_link_rows() {
        let (a, b) =
            (Labels::new(vec![2u8, 0, 3, 3, 1, 0], 4), Labels::new(vec![1u8, 3, 3, 1, 2, 0], 4));
        let columns = [&a, &b].map(|labels| LinkColumn { labels, n_values: 3 });
        assert_eq!(collect_codes(&link_rows(&columns, false).unwrap()), [0, 1, 2, 0, 3, 1]);
        assert_eq!(collect_codes(&link_rows(&columns, true).unwrap()), [0, 1, 2, 0, 0, 1]);
    }
}
