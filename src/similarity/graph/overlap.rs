//! Counting the scored rows of a split that are similar to a fitted row.

use super::SimilarityGraph;
use super::adjacency::UNASSIGNED;
use crate::Result;
use crate::error::ensure;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// A number of scored rows, and the first of them with a fitted row that is similar to it.
pub type SimilarOverlap = (usize, Option<(u32, u32)>);

impl SimilarityGraph {
    /// Counts the items of `scored_rows` that are similar to another row in `fitted_rows`.
    pub fn count_overlap(
        &self,
        fitted_rows: &[i64],
        scored_rows: &[i64],
    ) -> Result<SimilarOverlap> {
        let row_count = self.node_of_row.n_rows();
        let get_node = |row: i64| -> Result<usize> {
            ensure!(
                (0..row_count as i64).contains(&row),
                "A split of cv has the row index {row}, which is out of range for \
                 n_samples={row_count}."
            );
            Ok(self.node_of_row.get(row as usize))
        };
        // Two distinct rows per node, because a row in both sets is not its own near-duplicate.
        let mut fitted = memory::allocate_filled([UNASSIGNED; 2], self.graph.node_count())?;
        let mut checker = InterruptChecker::default();
        for &row in fitted_rows {
            checker.advance(1)?;
            let rows = &mut fitted[get_node(row)?];
            if rows[0] != row as u32 {
                rows[usize::from(rows[0] != UNASSIGNED)] = row as u32;
            }
        }
        let (mut count, mut example) = (0, None);
        for &row in scored_rows {
            let (node, row) = (get_node(row)?, row as u32);
            let neighbors = self.graph.get_neighbors(node);
            checker.advance(1 + neighbors.len())?;
            let similar_rows = neighbors.iter().map(|&neighbor| fitted[neighbor as usize][0]);
            let mut candidates = fitted[node].into_iter().chain(similar_rows);
            if let Some(other) = candidates.find(|&other| other != UNASSIGNED && other != row) {
                count += 1;
                example.get_or_insert((row, other));
            }
        }
        Ok((count, example))
    }
}
