//! Coarsening a graph by size-constrained label propagation.

use super::adjacency::{AdjacencyGraph, UNASSIGNED, group_by_key};
use super::random::SplitMix64;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

const PROPAGATION_PASSES: usize = 3;

/// One graph of the multilevel hierarchy.
pub struct GraphLevel {
    pub graph: AdjacencyGraph,
    /// Positive, symmetric, and parallel to `graph.neighbors`.
    pub edge_weights: Vec<u32>,
}

/// Sums edge weights by label, in time linear in the edges added.
struct WeightAccumulator {
    totals: Vec<u64>,
    labels: Vec<u32>,
}

impl WeightAccumulator {
    fn new(label_count: usize) -> Result<Self> {
        Ok(Self {
            totals: memory::allocate_zeroed(label_count)?,
            labels: memory::with_capacity(label_count)?,
        })
    }

    fn add_edges(&mut self, level: &GraphLevel, node: usize, labels: &[u32]) {
        for (neighbor, weight) in level.iterate_edges(node) {
            let label = labels[neighbor];
            if self.totals[label as usize] == 0 {
                self.labels.push(label);
            }
            self.totals[label as usize] += u64::from(weight);
        }
    }

    fn drain_totals(&mut self) -> impl Iterator<Item = (usize, u64)> {
        let labels = self.labels.drain(..).map(|label| label as usize);
        labels.map(|label| (label, std::mem::take(&mut self.totals[label])))
    }
}

impl GraphLevel {
    #[inline]
    pub fn iterate_edges(&self, node: usize) -> impl Iterator<Item = (usize, u32)> {
        let neighbors = self.graph.get_neighbors(node).iter().map(|&neighbor| neighbor as usize);
        neighbors.zip(self.edge_weights[self.graph.get_range(node)].iter().copied())
    }

    /// Groups strongly connected nodes, up to `max_weight` per cluster. Returns each node's cluster
    /// and the number of clusters.
    pub fn find_clusters(
        &self,
        max_weight: usize,
        rng: &mut SplitMix64,
    ) -> Result<(Vec<u32>, usize)> {
        let (node_count, node_weights) = (self.graph.node_count(), &self.graph.node_weights);
        let mut clusters = memory::collect(0..node_count as u32)?;
        let mut sizes = memory::collect(node_weights.iter().map(|&weight| weight as usize))?;
        let (mut accumulator, mut checker) =
            (WeightAccumulator::new(node_count)?, InterruptChecker::default());
        let order = rng.draw_permutation(node_count)?;
        for _ in 0..PROPAGATION_PASSES {
            for node in order.iter().map(|&node| node as usize) {
                checker.advance(4 + self.graph.get_range(node).len())?;
                let (current, weight) = (clusters[node] as usize, node_weights[node] as usize);
                sizes[current] -= weight;
                accumulator.add_edges(self, node, &clusters);
                let best = accumulator
                    .drain_totals()
                    .filter(|&(cluster, _)| sizes[cluster] + weight <= max_weight)
                    .max_by_key(|&(_, total)| (total, rng.draw_u64()))
                    .map_or(current, |(cluster, _)| cluster);
                sizes[best] += weight;
                clusters[node] = best as u32;
            }
        }
        let (mut new_labels, mut count) = (memory::allocate_filled(UNASSIGNED, node_count)?, 0);
        for cluster in &mut clusters {
            if new_labels[*cluster as usize] == UNASSIGNED {
                new_labels[*cluster as usize] = count;
                count += 1;
            }
            *cluster = new_labels[*cluster as usize];
        }
        Ok((clusters, count as usize))
    }

    /// Returns the graph that has one node per cluster.
    pub fn contract_clusters(&self, clusters: &[u32], cluster_count: usize) -> Result<Self> {
        let (starts, members) = group_by_key(cluster_count, clusters.iter().copied().zip(0..))?;
        let mut graph = AdjacencyGraph {
            node_weights: memory::allocate_zeroed(cluster_count)?,
            offsets: memory::allocate_zeroed(cluster_count + 1)?,
            neighbors: Vec::new(),
        };
        let (mut edge_weights, mut checker) = (Vec::new(), InterruptChecker::default());
        let mut accumulator = WeightAccumulator::new(cluster_count)?;
        for cluster in 0..cluster_count {
            for &node in &members[starts[cluster]..starts[cluster + 1]] {
                checker.advance(1 + self.graph.get_range(node as usize).len())?;
                graph.node_weights[cluster] += self.graph.node_weights[node as usize];
                accumulator.add_edges(self, node as usize, clusters);
            }
            for (neighbor, total) in accumulator.drain_totals().filter(|edge| edge.0 != cluster) {
                memory::push(&mut graph.neighbors, neighbor as u32)?;
                memory::push(&mut edge_weights, u32::try_from(total).unwrap_or(u32::MAX))?;
            }
            graph.offsets[cluster + 1] = graph.neighbors.len();
        }
        Ok(Self { graph, edge_weights })
    }
}
