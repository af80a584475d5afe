//! Refining a partition by simulated annealing, in integer arithmetic.

use super::adjacency::AdjacencyGraph;
use super::balance::FoldBalance;
use super::objective::PartitionObjective;
use super::random::SplitMix64;
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;

/// The nodes and edges that one run visits, unless that gives a sweep count outside its limits.
const WORK_BUDGET: usize = 1 << 22;
const MIN_SWEEPS: usize = 8;
const MAX_SWEEPS: usize = 300;

pub struct FoldPartition {
    pub folds: Vec<u32>,
    pub balance: FoldBalance,
}

impl FoldPartition {
    /// Moves and swaps nodes while the temperature falls linearly from `initial_temperature` to 0.
    /// The balance violation never increases, and no fold becomes empty.
    pub fn anneal_assignment(
        &mut self,
        graph: &AdjacencyGraph,
        objective: &mut dyn PartitionObjective,
        initial_temperature: u64,
        rng: &mut SplitMix64,
    ) -> Result<()> {
        let graph_size = graph.node_count() + graph.neighbors.len();
        let sweep_count = (WORK_BUDGET / graph_size.max(1)).clamp(MIN_SWEEPS, MAX_SWEEPS) as u64;
        let (order, mut checker) =
            (rng.draw_permutation(graph.node_count())?, InterruptChecker::default());
        for remaining_sweeps in (0..sweep_count).rev() {
            let temperature = initial_temperature * remaining_sweeps / sweep_count;
            for node in order.iter().map(|&node| node as usize) {
                let neighbors = graph.get_neighbors(node);
                checker.advance(4 + neighbors.len())?;
                let explores = self.balance.get_violation() > 0 && rng.draw_index(4) == 0;
                let destination = if neighbors.is_empty() || explores {
                    rng.draw_index(self.balance.sizes.len()) as u32
                } else {
                    self.folds[neighbors[rng.draw_index(neighbors.len())] as usize]
                };
                if destination != self.folds[node] {
                    let max_delta = rng.draw_exponential(temperature) as i64;
                    self.try_move(graph, objective, (node, destination), max_delta, rng);
                }
            }
        }
        Ok(())
    }

    /// Applies the move if it reduces the violation, or keeps it and costs at most `max_delta`.
    /// A move that would increase the violation is tried as a swap with a random node.
    fn try_move(
        &mut self,
        graph: &AdjacencyGraph,
        objective: &mut dyn PartitionObjective,
        (node, destination): (usize, u32),
        max_delta: i64,
        rng: &mut SplitMix64,
    ) {
        let (source, violation) = (self.folds[node], self.balance.get_violation());
        let mut delta = objective.compute_cost_delta(&self.folds, node, destination);
        if delta > max_delta && violation == 0 {
            return;
        }
        let is_feasible = |balance: &FoldBalance| {
            balance.get_violation() <= violation && balance.sizes[source as usize] > 0
        };
        self.move_node(graph, objective, node, destination);
        let mut partner = None;
        if !is_feasible(&self.balance) {
            let candidates = std::iter::repeat_with(|| rng.draw_index(graph.node_count()));
            partner = candidates
                .take(16)
                .find(|&other| other != node && self.folds[other] == destination);
        }
        if let Some(partner) = partner {
            delta += objective.compute_cost_delta(&self.folds, partner, source);
            self.move_node(graph, objective, partner, source);
        }
        let is_improvement = delta <= max_delta || self.balance.get_violation() < violation;
        if !(is_feasible(&self.balance) && is_improvement) {
            if let Some(partner) = partner {
                self.move_node(graph, objective, partner, destination);
            }
            self.move_node(graph, objective, node, source);
        }
    }

    fn move_node(
        &mut self,
        graph: &AdjacencyGraph,
        objective: &mut dyn PartitionObjective,
        node: usize,
        fold: u32,
    ) {
        let source = std::mem::replace(&mut self.folds[node], fold);
        let weight = graph.node_weights[node] as usize;
        self.balance.transfer_weight(weight, source as usize, fold as usize);
        objective.record_move(node, source, fold);
    }
}
