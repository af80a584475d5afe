//! A sort that uses threads, allocates nothing per item, and can be interrupted.

use super::threads;
use crate::Result;

/// Sorts `items`. The order of equal items is unspecified.
pub fn sort<T: Ord + Send>(items: &mut [T]) -> Result<()> {
    // Sorting an item costs about as much as this many rows of a simple loop.
    const COST_PER_ITEM: usize = 8;
    const MAX_CHUNK_LEN: usize = 1 << 21;
    // Partitioning sorted input would cost far more than this one pass.
    if items.is_sorted() {
        return Ok(());
    }
    let work = items.len() * COST_PER_ITEM;
    let chunk_len = items.len().div_ceil(threads::count_threads(work)).min(MAX_CHUNK_LEN);
    let mut chunks = vec![items];
    while chunks[0].len() > chunk_len {
        let halves = threads::map_tasks(work, chunks, |chunk| {
            let middle = chunk.len().div_ceil(2);
            chunk.select_nth_unstable(middle);
            Ok(<[_; 2]>::from(chunk.split_at_mut(middle)))
        })?;
        chunks = halves.into_iter().flatten().collect();
    }
    threads::for_each(work, chunks, |chunk| {
        chunk.sort_unstable();
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{make_random_values, run_on_every_back_end};

    #[test]
    fn parallel_sort_matches_standard_sort() {
        for len in [0, 1, 2, 1000, 100_001] {
            let mut expected = make_random_values(len, 5000);
            expected.sort_unstable();
            run_on_every_back_end(|| {
                let mut items = make_random_values(len, 5000);
                super::sort(&mut items).unwrap();
                assert_eq!(items, expected);
            });
        }
    }
}
