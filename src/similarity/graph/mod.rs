//! The graph of similar rows: its components, its partition into folds, and their neighbors.

mod adjacency;
mod anneal;
mod balance;
mod coarsen;
mod duplicates;
mod objective;
mod overlap;
mod partition;
mod random;
#[cfg(test)]
mod tests;

pub use balance::compute_fold_size_limits;
pub use overlap::SimilarOverlap;

use super::{IndexSlice, MatrixView, SearchOptions, find_similar_pairs};
use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;
use adjacency::AdjacencyGraph;

/// An undirected graph in which a node is a set of equal rows, weighted by their number, and an
/// edge joins similar rows. Nodes are numbered by their first row.
pub struct SimilarityGraph {
    node_of_row: Labels,
    graph: AdjacencyGraph,
}

impl SimilarityGraph {
    /// Merges the equal rows of `matrix` in linear time, and searches the distinct ones, so
    /// `options.max_pairs` limits the pairs of distinct rows. Each row of zeros is its own node.
    pub fn from_vectors(matrix: &MatrixView, options: &SearchOptions) -> Result<Self> {
        let (node_of_row, first_rows) = duplicates::merge_equal_rows(matrix)?;
        let pairs = find_similar_pairs(&matrix.select_rows(&first_rows), None, options)?;
        let node_of_row = Labels::new(node_of_row, first_rows.len());
        let weights = memory::collect(node_of_row.counts()?.iter().copied())?;
        let graph =
            AdjacencyGraph::from_edges(weights, pairs.iter().map(|pair| (pair.left, pair.right)))?;
        Ok(Self { node_of_row, graph })
    }

    /// Makes each row a node, and joins `left[i]` with `right[i]`. The pairs may be in any order,
    /// in either direction or repeated. A pair of a row with itself is ignored.
    pub fn from_pairs(row_count: usize, left: IndexSlice, right: IndexSlice) -> Result<Self> {
        ensure!(row_count < u32::MAX as usize, "n_samples={row_count} must be below 2**32 - 1.");
        ensure!(
            left.len() == right.len(),
            "similar_pairs['left'] has {} indices, but similar_pairs['right'] has {}. Pass \
             columns of equal length.",
            left.len(),
            right.len()
        );
        let pairs = (0..left.len()).map(|index| (left.get(index), right.get(index)));
        for (index, (left, right)) in pairs.clone().enumerate() {
            ensure!(
                left.min(right) >= 0 && left.max(right) < row_count as i64,
                "Row {index} of similar_pairs has left={left} and right={right}, but row indices \
                 must be at least 0 and below n_samples={row_count}. Compute similar_pairs from \
                 the same rows."
            );
        }
        let edges = pairs.map(|(left, right)| (left as u32, right as u32));
        Ok(Self {
            node_of_row: Labels::new(memory::collect(0..row_count as u32)?, row_count),
            graph: AdjacencyGraph::from_edges(memory::allocate_filled(1, row_count)?, edges)?,
        })
    }

    /// The node of each row.
    pub fn node_of_row(&self) -> &Labels {
        &self.node_of_row
    }

    /// Returns the connected component of each row, numbered by first appearance.
    pub fn find_components(&self) -> Result<Labels> {
        self.label_components(|_, _| true)
    }

    /// Returns the fold of each node, chosen to minimize the total length of
    /// [`Self::find_neighbor_rows`] over the folds. It depends only on the graph and the arguments.
    ///
    /// No fold is empty. Row counts are within [`compute_fold_size_limits`], unless large sets of
    /// equal rows prevent it. Components stay whole if a bounded search finds an assignment of
    /// them within those limits.
    pub fn partition_nodes(&self, fold_count: usize, seed: u64) -> Result<Labels> {
        let node_count = self.graph.node_count();
        ensure!(fold_count > 0, "n_splits must be positive, but is 0.");
        ensure!(
            fold_count <= node_count,
            "n_splits={fold_count} needs at least {fold_count} distinct rows in groups, but \
             there are {node_count}. Lower n_splits."
        );
        Ok(Labels::new(partition::partition_graph(&self.graph, fold_count, seed)?, fold_count))
    }

    /// Returns the block of each row, numbered by first appearance. Blocks are the components that
    /// remain after cutting the graph into `count_chunks` parts, or one per node if there are fewer
    /// nodes. With several parts per fold, a stratified group search can assign them to folds.
    pub fn find_blocks(&self, count_chunks: usize, seed: u64) -> Result<Labels> {
        let count_chunks = count_chunks.min(self.graph.node_count()).max(1);
        let parts = self.partition_nodes(count_chunks, seed)?;
        self.label_components(|a, b| parts.get(a) == parts.get(b))
    }

    /// Returns, in ascending order, the rows outside `fold` that are similar to a row in it.
    /// `block_of_row` is [`Self::node_of_row`], or any labels that are constant within each node.
    pub fn find_neighbor_rows(
        &self,
        block_of_row: &Labels,
        fold_of_block: &Labels,
        fold: usize,
    ) -> Result<Vec<u32>> {
        let (row_count, node_count) = (self.node_of_row.n_rows(), self.graph.node_count());
        let is_tested = |row: usize| fold_of_block.get(block_of_row.get(row)) == fold;
        let mut is_expanded: Vec<bool> = memory::allocate_zeroed(node_count)?;
        let mut is_neighbor: Vec<bool> = memory::allocate_zeroed(node_count)?;
        let (mut rows, mut checker) = (Vec::new(), InterruptChecker::default());
        for node in
            (0..row_count).filter(|&row| is_tested(row)).map(|row| self.node_of_row.get(row))
        {
            if !std::mem::replace(&mut is_expanded[node], true) {
                let neighbors = self.graph.get_neighbors(node);
                checker.advance(1 + neighbors.len())?;
                for &neighbor in neighbors {
                    is_neighbor[neighbor as usize] = true;
                }
            }
        }
        for row in 0..row_count {
            checker.advance(1)?;
            if is_neighbor[self.node_of_row.get(row)] && !is_tested(row) {
                memory::push(&mut rows, row as u32)?;
            }
        }
        Ok(rows)
    }

    fn label_components(&self, has_edge: impl Fn(usize, usize) -> bool) -> Result<Labels> {
        let (components, count) = self.graph.find_components(has_edge)?;
        let rows = 0..self.node_of_row.n_rows();
        Ok(Labels::new(
            memory::collect(rows.map(|row| components[self.node_of_row.get(row)]))?,
            count,
        ))
    }
}
