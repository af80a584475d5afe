//! Multilevel k-way partitioning into balanced folds that drop few training rows.
//!
//! Small components are held in reserve. The others are packed whole if possible. Otherwise they
//! are coarsened, partitioned, and refined on each level by edge cut, and then by the exact number
//! of dropped rows. The reserve then fills up the folds.

use std::ops::RangeInclusive;

use super::adjacency::{AdjacencyGraph, UNASSIGNED};
use super::anneal::FoldPartition;
use super::balance::{
    FoldBalance, assign_items_greedily, cap_weights, compute_fold_size_limits, pack_items,
};
use super::coarsen::GraphLevel;
use super::objective::{DroppedRows, EdgeCut, ROW_COST};
use super::random::SplitMix64;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// The constraint on the partition of the large components.
struct PartitionConstraint {
    fold_count: usize,
    limits: RangeInclusive<usize>,
    reserve: usize,
    max_cluster_weight: usize,
}

impl PartitionConstraint {
    fn create_balance(&self, sizes: Vec<usize>) -> FoldBalance {
        FoldBalance::new(sizes, self.limits.clone(), self.reserve)
    }

    /// Returns the minimum fold size, less 1.5 times a fold's proportion of the reserve.
    /// Without this bound, the fewest edges are cut when one fold takes all the isolated rows, and
    /// a model is then tested on isolated rows after training on none.
    fn compute_lower_bound(&self) -> usize {
        self.limits.start().saturating_sub((3 * self.reserve).div_ceil(2 * self.fold_count))
    }
}

/// Returns the fold of each node. `fold_count` is between 1 and the number of nodes.
pub fn partition_graph(graph: &AdjacencyGraph, fold_count: usize, seed: u64) -> Result<Vec<u32>> {
    let rng = &mut SplitMix64(seed);
    let weights = cap_weights(&graph.node_weights, fold_count)?;
    let total_weight: usize = weights.iter().map(|&weight| weight as usize).sum();
    let limits = compute_fold_size_limits(total_weight, fold_count);
    let (components, component_count) = graph.find_components(|_, _| true)?;
    let mut component_weights: Vec<u32> = memory::allocate_zeroed(component_count)?;
    for (&component, &weight) in components.iter().zip(&weights) {
        component_weights[component as usize] += weight;
    }

    let mut sizes = memory::allocate_zeroed(fold_count)?;
    let mut fold_of_component = assign_items_greedily(&component_weights, &mut sizes, rng)?;
    let mut folds = memory::allocate_filled(UNASSIGNED, graph.node_count())?;
    if !sizes.iter().all(|size| limits.contains(size)) {
        let tolerance = total_weight / fold_count - limits.start();
        let max_small_weight = (tolerance / 4).max(1);
        let mut large_components = memory::collect(0..component_count)?;
        large_components
            .retain(|&component| component_weights[component] as usize > max_small_weight);
        let take_weight = |&component: &usize| std::mem::take(&mut component_weights[component]);
        let large_weights = memory::collect(large_components.iter().map(take_weight))?;
        // Greedy assignment overfills a fold by less than one small component, so a reserve that
        // covers the deficits to this raised minimum brings every fold to the true minimum.
        let overfill = component_weights.iter().max().map_or(0, |max| max.saturating_sub(1));
        let constraint = PartitionConstraint {
            fold_count,
            limits: limits.start() + overfill as usize..=*limits.end(),
            reserve: component_weights.iter().map(|&weight| weight as usize).sum(),
            max_cluster_weight: tolerance,
        };
        // Only the reserve has a weight left in `component_weights`.
        let get_component = |node: u32| components[node as usize] as usize;
        let mut nodes = memory::collect(0..graph.node_count() as u32)?;
        nodes.retain(|&node| component_weights[get_component(node)] == 0);
        sizes.fill(0);
        let packing = pack_items(
            &large_weights,
            constraint.create_balance(memory::allocate_zeroed(fold_count)?),
        )?;
        let node_folds = if let Some(packing) = packing {
            for (&component, fold) in large_components.iter().zip(packing) {
                fold_of_component[component] = fold;
            }
            memory::collect(nodes.iter().map(|&node| fold_of_component[get_component(node)]))?
        } else {
            partition_subgraph(graph, &weights, &nodes, &constraint, rng)?
        };
        for (node, fold) in nodes.iter().map(|&node| node as usize).zip(node_folds) {
            folds[node] = fold;
            sizes[fold as usize] += weights[node] as usize;
        }
        fold_of_component = assign_items_greedily(&component_weights, &mut sizes, rng)?;
    }

    // Random fold numbers give each row the same probability of being in each fold.
    let numbering = rng.draw_permutation(fold_count)?;
    for (fold, &component) in folds.iter_mut().zip(&components) {
        let index = if *fold == UNASSIGNED { fold_of_component[component as usize] } else { *fold };
        *fold = numbering[index as usize];
    }
    Ok(folds)
}

/// Partitions `nodes`, which form whole components of `graph`, balanced by `weights`.
fn partition_subgraph(
    graph: &AdjacencyGraph,
    weights: &[u32],
    nodes: &[u32],
    constraint: &PartitionConstraint,
    rng: &mut SplitMix64,
) -> Result<Vec<u32>> {
    let level = extract_level(graph, weights, nodes)?;
    let mut partition = partition_level(&level, constraint, rng)?;
    let row_counts = memory::collect(nodes.iter().map(|&node| graph.node_weights[node as usize]))?;
    let mut objective =
        DroppedRows::new(&level.graph, &row_counts, &partition.folds, constraint.fold_count)?;
    partition.anneal_assignment(&level.graph, &mut objective, ROW_COST / 2, rng)?;
    Ok(partition.folds)
}

/// Returns the subgraph on `nodes`. The cost of dropping a node is divided among its edges.
fn extract_level(graph: &AdjacencyGraph, weights: &[u32], nodes: &[u32]) -> Result<GraphLevel> {
    let mut new_indices: Vec<u32> = memory::allocate_zeroed(graph.node_count())?;
    let mut edge_costs: Vec<u32> = memory::allocate_zeroed(graph.node_count())?;
    let mut offsets: Vec<usize> = memory::allocate_zeroed(nodes.len() + 1)?;
    for (index, node) in nodes.iter().map(|&node| node as usize).enumerate() {
        let degree = graph.get_range(node).len();
        let cost = (ROW_COST * u64::from(graph.node_weights[node])).div_ceil(degree.max(1) as u64);
        (new_indices[node], edge_costs[node]) = (index as u32, cost.min(1 << 30) as u32);
        offsets[index + 1] = offsets[index] + degree;
    }
    let mut neighbors = memory::with_capacity(offsets[nodes.len()])?;
    let (mut edge_weights, mut checker) =
        (memory::with_capacity(offsets[nodes.len()])?, InterruptChecker::default());
    for node in nodes.iter().map(|&node| node as usize) {
        checker.advance(1 + graph.get_range(node).len())?;
        for &neighbor in graph.get_neighbors(node) {
            neighbors.push(new_indices[neighbor as usize]);
            edge_weights.push(edge_costs[node] + edge_costs[neighbor as usize]);
        }
    }
    let node_weights = memory::collect(nodes.iter().map(|&node| weights[node as usize]))?;
    Ok(GraphLevel { graph: AdjacencyGraph { node_weights, offsets, neighbors }, edge_weights })
}

/// Partitions a coarser graph if there is one, and refines the result on `level`.
fn partition_level(
    level: &GraphLevel,
    constraint: &PartitionConstraint,
    rng: &mut SplitMix64,
) -> Result<FoldPartition> {
    let (graph, node_count) = (&level.graph, level.graph.node_count().max(1));
    let total_weight: usize = graph.node_weights.iter().map(|&weight| weight as usize).sum();
    let max_weight = constraint.max_cluster_weight.min(6 * total_weight.div_ceil(node_count));
    let (clusters, cluster_count) = level.find_clusters(max_weight, rng)?;
    let total_edge_weight: u64 = level.edge_weights.iter().map(|&weight| u64::from(weight)).sum();
    let mean_degree = total_edge_weight / node_count as u64;

    let (mut partition, temperature) = if (1..node_count * 9 / 10).contains(&cluster_count) {
        let coarse_level = level.contract_clusters(&clusters, cluster_count)?;
        let coarse = partition_level(&coarse_level, constraint, rng)?;
        let folds = memory::collect(clusters.iter().map(|&index| coarse.folds[index as usize]))?;
        (FoldPartition { folds, balance: coarse.balance }, mean_degree / 12)
    } else {
        let mut sizes = memory::allocate_zeroed(constraint.fold_count)?;
        let folds = assign_items_greedily(&graph.node_weights, &mut sizes, rng)?;
        let balance =
            constraint.create_balance(sizes).with_lower_bound(constraint.compute_lower_bound());
        (FoldPartition { folds, balance }, mean_degree / 3)
    };
    partition.anneal_assignment(graph, &mut EdgeCut(level), temperature, rng)?;
    Ok(partition)
}
