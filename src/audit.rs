//! Counts the contents and the overlaps of a split. The indices are user input, and may be out of
//! range.

use crate::Result;
use crate::encoding::{Code, Labels, with_codes};
use crate::runtime::{interrupt, memory, threads};

/// The number of occurrences of a violation, and the first index that has it.
pub type ViolationCount = (usize, Option<i64>);

/// The counts for one index array: a train, validation or test set.
pub struct IndexCounts {
    pub out_of_range: ViolationCount,
    /// For each of the given columns, the number of indices that have each label.
    pub counts: Vec<Vec<u32>>,
    present: Vec<u8>,
}

/// The counts for all index arrays of one split.
pub struct SplitCounts {
    pub index_sets: Vec<IndexCounts>,
    /// The rows that each pair of index arrays has in common, with the pairs in lexicographic
    /// order.
    pub overlaps: Vec<ViolationCount>,
    /// The number of rows that are in no index array.
    pub n_unused: usize,
}

/// Counts the out-of-range indices, the labels of `columns` and the overlaps of two or three index
/// arrays into `n_rows` rows.
pub fn count_overlaps(
    n_rows: usize,
    index_sets: &[&[i64]],
    columns: &[&Labels],
) -> Result<SplitCounts> {
    let index_sets =
        threads::map_tasks(n_rows, index_sets, |indices| count_indices(n_rows, indices, columns))?;
    let mut overlaps = Vec::new();
    for (set_index, earlier) in index_sets.iter().enumerate() {
        for later in &index_sets[set_index + 1..] {
            let both = || earlier.present.iter().zip(&later.present).map(|(a, b)| a & b);
            let n_overlapping = both().map(usize::from).sum();
            let first = (n_overlapping > 0).then(|| both().position(|both| both == 1)).flatten();
            overlaps.push((n_overlapping, first.map(|row| row as i64)));
        }
    }
    let [a, b, c] = [0, 1, index_sets.len() - 1].map(|index_set| &index_sets[index_set].present);
    let n_used: usize = a.iter().zip(b).zip(c).map(|((a, b), c)| usize::from(a | b | c)).sum();
    Ok(SplitCounts { index_sets, overlaps, n_unused: n_rows - n_used })
}

fn count_indices(n_rows: usize, indices: &[i64], columns: &[&Labels]) -> Result<IndexCounts> {
    let mut index_set = IndexCounts {
        out_of_range: (0, None),
        counts: columns
            .iter()
            .map(|column| memory::allocate_zeroed(column.n_labels()))
            .collect::<Result<_>>()?,
        present: memory::allocate_zeroed(n_rows)?,
    };
    for range in interrupt::iterate_chunks(indices.len()) {
        let indices = &indices[range?];
        // A negative index wraps to a value that is out of range for any slice.
        for &index in indices {
            match index_set.present.get_mut(index as usize) {
                Some(present) => *present = 1,
                None => {
                    index_set.out_of_range =
                        (index_set.out_of_range.0 + 1, index_set.out_of_range.1.or(Some(index)));
                }
            }
        }
        for (column, counts) in columns.iter().zip(&mut index_set.counts) {
            with_codes!(column, codes => {
                for code in indices.iter().filter_map(|&index| codes.get(index as usize)) {
                    counts[code.index()] = counts[code.index()].saturating_add(1);
                }
            });
        }
    }
    Ok(index_set)
}
