//! The two costs that the partitioner minimizes.

use super::adjacency::AdjacencyGraph;
use super::coarsen::GraphLevel;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// The cost of dropping one row from one training set.
pub const ROW_COST: u64 = 256;

pub trait PartitionObjective {
    /// Returns the change in cost if `node` moves from `folds[node]` to another fold.
    fn compute_cost_delta(&self, folds: &[u32], node: usize, destination: u32) -> i64;

    fn record_move(&mut self, _node: usize, _source: u32, _destination: u32) {}
}

/// The weight of the edges between folds. It approximates [`DroppedRows`] on coarse graphs.
pub struct EdgeCut<'a>(pub &'a GraphLevel);

impl PartitionObjective for EdgeCut<'_> {
    fn compute_cost_delta(&self, folds: &[u32], node: usize, destination: u32) -> i64 {
        let deltas = self.0.iterate_edges(node).map(|(neighbor, weight)| {
            let fold = folds[neighbor];
            i64::from(weight) * (i64::from(fold == folds[node]) - i64::from(fold == destination))
        });
        deltas.sum()
    }
}

/// The rows dropped from all training sets: a node is dropped once for each other fold among its
/// neighbors. Graph partitioning calls this the communication volume.
pub struct DroppedRows<'a> {
    graph: &'a AdjacencyGraph,
    row_counts: &'a [u32],
    offsets: Vec<usize>,
    /// For each node, `(fold, count)` over itself and its neighbors. A count of 0 is a free slot.
    slots: Vec<(u32, u32)>,
}

impl<'a> DroppedRows<'a> {
    pub fn new(
        graph: &'a AdjacencyGraph,
        row_counts: &'a [u32],
        folds: &[u32],
        fold_count: usize,
    ) -> Result<Self> {
        let mut offsets: Vec<usize> = memory::allocate_zeroed(graph.node_count() + 1)?;
        for node in 0..graph.node_count() {
            offsets[node + 1] = offsets[node] + fold_count.min(graph.get_range(node).len() + 1);
        }
        let slots = memory::allocate_filled((0, 0), offsets[graph.node_count()])?;
        let (mut objective, mut checker) =
            (Self { graph, row_counts, offsets, slots }, InterruptChecker::default());
        for (node, &fold) in folds.iter().enumerate() {
            checker.advance(1 + graph.get_range(node).len())?;
            iterate_neighborhood(graph, node).for_each(|member| objective.add_fold(member, fold));
        }
        Ok(objective)
    }

    fn find_slot(&mut self, node: usize, fold: u32) -> &mut (u32, u32) {
        let slots = &mut self.slots[self.offsets[node]..self.offsets[node + 1]];
        let used = slots.iter().position(|slot| slot.0 == fold && slot.1 > 0);
        let index = used.or_else(|| slots.iter().position(|slot| slot.1 == 0));
        &mut slots[index.expect("a node has a slot for each fold in its neighborhood")]
    }

    fn add_fold(&mut self, node: usize, fold: u32) {
        let slot = self.find_slot(node, fold);
        *slot = (fold, slot.1 + 1);
    }
}

fn iterate_neighborhood(graph: &AdjacencyGraph, node: usize) -> impl Iterator<Item = usize> {
    graph.get_neighbors(node).iter().map(|&neighbor| neighbor as usize).chain([node])
}

impl PartitionObjective for DroppedRows<'_> {
    fn compute_cost_delta(&self, folds: &[u32], node: usize, destination: u32) -> i64 {
        let deltas = iterate_neighborhood(self.graph, node).map(|member| {
            let mut delta = 1;
            for &(fold, count) in &self.slots[self.offsets[member]..self.offsets[member + 1]] {
                delta -= i64::from(fold == destination && count > 0);
                delta -= i64::from(fold == folds[node] && count == 1);
            }
            delta * i64::from(self.row_counts[member])
        });
        deltas.sum::<i64>() * ROW_COST as i64
    }

    fn record_move(&mut self, node: usize, source: u32, destination: u32) {
        for member in iterate_neighborhood(self.graph, node) {
            self.find_slot(member, source).1 -= 1;
            self.add_fold(member, destination);
        }
    }
}
