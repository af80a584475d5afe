//! An undirected graph with weighted nodes, as adjacency lists.

use std::ops::Range;

use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Marks a node that has no label.
pub const UNASSIGNED: u32 = u32::MAX;

/// Each edge is in the lists of both its nodes. There are no loops or parallel edges.
pub struct AdjacencyGraph {
    pub node_weights: Vec<u32>,
    pub offsets: Vec<usize>,
    pub neighbors: Vec<u32>,
}

impl AdjacencyGraph {
    /// The result does not depend on the order, direction or multiplicity of `edges`.
    pub fn from_edges(
        node_weights: Vec<u32>,
        edges: impl Iterator<Item = (u32, u32)> + Clone,
    ) -> Result<Self> {
        let arcs = edges.filter(|(a, b)| a != b).flat_map(|(a, b)| [(a, b), (b, a)]);
        let (mut offsets, mut neighbors) = group_by_key(node_weights.len(), arcs)?;
        let (mut length, mut checker) = (0, InterruptChecker::default());
        for node in 0..node_weights.len() {
            let range = offsets[node]..offsets[node + 1];
            checker.advance(1 + 4 * range.len())?;
            neighbors[range.clone()].sort_unstable();
            offsets[node] = length;
            for position in range {
                if length == offsets[node] || neighbors[length - 1] != neighbors[position] {
                    neighbors[length] = neighbors[position];
                    length += 1;
                }
            }
        }
        offsets[node_weights.len()] = length;
        neighbors.truncate(length);
        Ok(Self { node_weights, offsets, neighbors })
    }

    pub fn node_count(&self) -> usize {
        self.node_weights.len()
    }

    #[inline]
    pub fn get_range(&self, node: usize) -> Range<usize> {
        self.offsets[node]..self.offsets[node + 1]
    }

    #[inline]
    pub fn get_neighbors(&self, node: usize) -> &[u32] {
        &self.neighbors[self.get_range(node)]
    }

    /// Returns each node's component over the edges that satisfy the symmetric `has_edge`,
    /// numbered by first appearance, and the number of components.
    pub fn find_components(
        &self,
        has_edge: impl Fn(usize, usize) -> bool,
    ) -> Result<(Vec<u32>, usize)> {
        let mut components = memory::allocate_filled(UNASSIGNED, self.node_count())?;
        let (mut stack, mut count, mut checker) = (Vec::new(), 0, InterruptChecker::default());
        for root in 0..self.node_count() {
            if components[root] != UNASSIGNED {
                continue;
            }
            components[root] = count;
            memory::push(&mut stack, root)?;
            while let Some(node) = stack.pop() {
                checker.advance(1 + self.get_range(node).len())?;
                for neighbor in self.get_neighbors(node).iter().map(|&neighbor| neighbor as usize) {
                    if components[neighbor] == UNASSIGNED && has_edge(node, neighbor) {
                        components[neighbor] = count;
                        memory::push(&mut stack, neighbor)?;
                    }
                }
            }
            count += 1;
        }
        Ok((components, count as usize))
    }
}

/// Sorts `(key, value)` items by counting. Returns `key_count + 1` offsets and the values.
pub fn group_by_key(
    key_count: usize,
    items: impl Iterator<Item = (u32, u32)> + Clone,
) -> Result<(Vec<usize>, Vec<u32>)> {
    let (mut offsets, mut checker) =
        (memory::allocate_zeroed::<usize>(key_count + 2)?, InterruptChecker::default());
    items.clone().try_for_each(|(key, _)| {
        offsets[key as usize + 2] += 1;
        checker.advance(1)
    })?;
    (0..=key_count).for_each(|key| offsets[key + 1] += offsets[key]);
    let mut values = memory::allocate_zeroed(offsets[key_count + 1])?;
    items.into_iter().try_for_each(|(key, value)| {
        values[offsets[key as usize + 1]] = value;
        offsets[key as usize + 1] += 1;
        checker.advance(1)
    })?;
    offsets.pop();
    Ok((offsets, values))
}
