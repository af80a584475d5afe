//! Merging equal rows by hashing.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;
use crate::similarity::matrix::{MatrixView, RowEntries};
use crate::{Error, Result};

/// Returns the node of each row and the first row of each node. A row of zeros is similar to no
/// row, so it is never merged.
pub fn merge_equal_rows(matrix: &MatrixView) -> Result<(Vec<u32>, Vec<u32>)> {
    let mut node_of_row = memory::with_capacity(matrix.row_count)?;
    let (mut first_rows, mut node_of_hash) = (Vec::new(), HashMap::new());
    let (mut entries, mut checker) = (RowEntries::new(), InterruptChecker::default());
    let mut read_key = |row: usize, key: &mut Vec<[u64; 2]>| {
        matrix.read_entries(row, &mut entries)?;
        key.clear();
        memory::reserve(key, entries.len())?;
        key.extend(entries.iter().map(|&(column, value)| [column.into(), value.to_bits()]));
        Ok::<_, Error>(())
    };
    let (mut key, mut other_key) = (Vec::new(), Vec::new());
    let values_per_row = matrix.count_stored_values() / matrix.row_count.max(1);
    for row in 0..matrix.row_count {
        checker.advance(16 + values_per_row)?;
        read_key(row, &mut key)?;
        let new_node = first_rows.len() as u32;
        let mut node = new_node;
        if !key.is_empty() {
            node_of_hash.try_reserve(1).map_err(|_| Error::OutOfMemory)?;
            let mut hash = xxh3_64(bytemuck::cast_slice(&key));
            loop {
                node = *node_of_hash.entry(hash).or_insert(new_node);
                let Some(&first_row) = first_rows.get(node as usize) else { break };
                read_key(first_row as usize, &mut other_key)?;
                if key == other_key {
                    break;
                }
                // Different rows have the same hash, so probe the next one.
                hash = hash.wrapping_add(1);
            }
        }
        if node == new_node {
            memory::push(&mut first_rows, row as u32)?;
        }
        node_of_row.push(node);
    }
    Ok((node_of_row, first_rows))
}
