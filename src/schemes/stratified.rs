//! Stratified k-fold.

use fearless_simd::{prelude::*, u8x16};

use crate::Result;
use crate::encoding::{Code, Codes, Labels, count_codes, look_up_codes, with_codes, with_width};
use crate::random::{self, BitGenerator};
use crate::runtime::{interrupt, memory, threads, vectorized};

/// The number of rows that stay in the L1 cache during several passes.
const TILE_LEN: usize = 4096;

/// Returns the fold of each row. The class counts of each fold are those of a round-robin
/// assignment of the rows sorted by class, in order of first appearance.
pub fn assign_stratified_folds(
    classes: &Labels,
    n_folds: usize,
    rng: Option<&mut dyn BitGenerator>,
) -> Result<Labels> {
    let order =
        memory::collect(classes.find_first_appearances()?.into_iter().map(|(class, _)| class))?;
    assign_round_robin(classes, &order, n_folds, rng)
}

/// Assigns the classes to the folds round-robin, in `order`. Within a class, the fold ids are in
/// ascending order, or are shuffled if there is an `rng`.
pub(super) fn assign_round_robin(
    classes: &Labels,
    order: &[u32],
    n_folds: usize,
    rng: Option<&mut dyn BitGenerator>,
) -> Result<Labels> {
    let (counts, n_rows) = (classes.counts()?, classes.n_rows());
    let lengths = order.iter().map(|&class| counts[class as usize] as usize);
    with_width!(n_folds, Fold => {
        if rng.is_none() && counts.len().saturating_mul(n_folds) <= n_rows / (4 * TILE_LEN) {
            let mut runs: Vec<FoldRun<Fold>> = Vec::new();
            for_each_run(lengths, n_folds, |fold, end| runs.push((Code::new(fold), end as u32)));
            let gather = |first_row, next: &mut _, output: &mut _| {
                gather_from_runs(classes, first_row, &runs, next, output)
            };
            return Ok(Labels::new(gather_by_class(classes, order, gather)?, n_folds));
        }
        let mut fold_ids: Vec<Fold> = memory::with_capacity(n_rows)?;
        for_each_run(lengths, n_folds, |fold, end| fold_ids.resize(end, Code::new(fold)));
        assign_fold_ids(classes, order, fold_ids, n_folds, rng)
    })
}

/// A fold id, and the exclusive end of its run in the rows sorted by class.
type FoldRun<FoldId> = (FoldId, u32);

/// Calls `visit` with the fold and the end of each non-empty run of equal fold ids, for classes of
/// the given `lengths`.
#[inline]
fn for_each_run(
    lengths: impl Iterator<Item = usize>,
    n_folds: usize,
    mut visit: impl FnMut(usize, usize),
) {
    let mut position = 0;
    for len in lengths {
        let (min_count, first) = (len / n_folds, position % n_folds);
        // The folds that get one row more are a range that may wrap around.
        let end = first + len % n_folds;
        let (wrapped, end) = (end.saturating_sub(n_folds), end.min(n_folds));
        let ranges = [(0..wrapped, 1), (wrapped..first, 0), (first..end, 1), (end..n_folds, 0)];
        for (folds, extra) in ranges.into_iter().filter(|(_, extra)| min_count + extra > 0) {
            for fold in folds {
                position += min_count + extra;
                visit(fold, position);
            }
        }
    }
}

/// Assigns each row the next fold id of its class. `fold_ids` has one id per row, grouped by class
/// in `order`, and each class's ids are shuffled if there is an `rng`.
pub(crate) fn assign_fold_ids<FoldId: Code>(
    classes: &Labels,
    order: &[u32],
    mut fold_ids: Vec<FoldId>,
    n_labels: usize,
    rng: Option<&mut dyn BitGenerator>,
) -> Result<Labels> {
    if let Some(rng) = rng {
        let counts = classes.counts()?;
        let lengths = memory::collect(order.iter().map(|&class| counts[class as usize]))?;
        random::shuffle_segments(rng, &mut fold_ids, &lengths)?;
    }
    let output = gather_by_class(classes, order, |first_row, next, output| {
        gather_fold_ids(classes, first_row, &fold_ids, next, output);
        Ok(())
    })?;
    Ok(Labels::new(output, n_labels))
}

/// Returns the ids that `gather` writes for each range of rows. It receives the first row and, for
/// each class, the position of its next row in the rows sorted by class in `order`, to advance.
fn gather_by_class<FoldId: Code>(
    classes: &Labels,
    order: &[u32],
    gather: impl Fn(usize, &mut [u32], &mut [FoldId]) -> Result<()> + Sync,
) -> Result<Vec<FoldId>> {
    let (counts, n_rows) = (classes.counts()?, classes.n_rows());
    let mut next: Vec<u32> = memory::allocate_zeroed(counts.len())?;
    let mut start = 0;
    for &class in order {
        next[class as usize] = start;
        start += counts[class as usize];
    }
    let chunk_len = n_rows.div_ceil(threads::count_threads(n_rows)).max(4 * counts.len());
    let mut cursors = Vec::new();
    for rows in threads::split_range(n_rows, chunk_len) {
        cursors.push(memory::collect(next.iter().copied())?);
        if rows.end < n_rows {
            let taken = with_codes!(classes, codes => count_codes(&codes[rows], counts.len()))?;
            next.iter_mut().zip(taken).for_each(|(next, taken)| *next += taken);
        }
    }
    let mut output: Vec<FoldId> = memory::allocate_for_overwrite(n_rows)?;
    let chunks = output.chunks_mut(chunk_len).zip((0..).step_by(chunk_len)).zip(cursors);
    threads::for_each(n_rows, chunks, |((output, first_row), mut next)| {
        for range in interrupt::iterate_chunks(output.len()) {
            let range = range?;
            gather(first_row + range.start, &mut next, &mut output[range])?;
        }
        Ok(())
    })?;
    Ok(output)
}

/// Has the result of [`gather_fold_ids`] on the ids that `runs` encode. Most tiles of rows end no
/// run, so they need only one id per class.
fn gather_from_runs<FoldId: Code>(
    classes: &Labels,
    first_row: usize,
    runs: &[FoldRun<FoldId>],
    next: &mut [u32],
    output: &mut [FoldId],
) -> Result<()> {
    // A class that has no rows left may be past the last run.
    let find_run =
        |position| runs[runs.partition_point(|run| run.1 <= position).min(runs.len() - 1)];
    let (mut ids, mut ends): (Vec<_>, Vec<_>) = next.iter().map(|&next| find_run(next)).unzip();
    with_codes!(classes, codes => {
        for (output, codes) in output.chunks_mut(TILE_LEN).zip(codes[first_row..].chunks(TILE_LEN)) {
            let codes = &codes[..output.len()];
            let counts = count_codes(codes, next.len())?;
            if (0..next.len()).all(|class| next[class] + counts[class] <= ends[class]) {
                look_up_codes(codes, &ids, output);
                next.iter_mut().zip(counts).for_each(|(next, count)| *next += count);
                continue;
            }
            for (id, class) in output.iter_mut().zip(codes.iter().map(|code| code.index())) {
                if next[class] == ends[class] {
                    (ids[class], ends[class]) = find_run(next[class]);
                }
                *id = ids[class];
                next[class] += 1;
            }
        }
    });
    Ok(())
}

/// Writes the next fold id of each row's class to `output`, and advances that class in `next`.
fn gather_fold_ids<FoldId: Code>(
    classes: &Labels,
    first_row: usize,
    fold_ids: &[FoldId],
    next: &mut [u32],
    output: &mut [FoldId],
) {
    let mut n_written = 0;
    if let (Codes::U8(codes), 1) = (classes.codes(), size_of::<FoldId>()) {
        let (fold_ids, output) = (bytemuck::cast_slice(fold_ids), bytemuck::cast_slice_mut(output));
        n_written = vectorized!(simd => gather_fold_ids_simd(simd, &codes[first_row..], fold_ids, next, output));
    }
    with_codes!(classes, codes => {
        for (row_fold_id, class) in output[n_written..].iter_mut().zip(&codes[first_row + n_written..]) {
            let next = &mut next[class.index()];
            *row_fold_id = fold_ids[*next as usize];
            *next += 1;
        }
    });
}

/// Writes one vector of rows per iteration if that is faster, and returns the number of rows
/// written.
#[inline(always)]
fn gather_fold_ids_simd<S: Simd>(
    simd: S,
    classes: &[u8],
    fold_ids: &[u8],
    next: &mut [u32],
    output: &mut [u8],
) -> usize {
    // Only AVX-512 expands bytes across a full vector, and SSE2 cannot shuffle them at all.
    let has_byte_shuffle = S::u8s::LEN > 16 || cfg!(target_arch = "aarch64");
    match next.len() {
        ..=24 if S::u8s::LEN == 64 => {
            expand_fold_ids::<S, S::u8s>(simd, classes, fold_ids, next, output)
        }
        ..=10 if has_byte_shuffle => {
            expand_fold_ids::<S, u8x16<S>>(simd, classes, fold_ids, next, output)
        }
        _ => 0,
    }
}

#[inline(always)]
fn expand_fold_ids<S: Simd, V: SimdInt<S, Element = u8>>(
    simd: S,
    classes: &[u8],
    fold_ids: &[u8],
    next: &mut [u32],
    output: &mut [u8],
) -> usize {
    // One class at a time keeps its cursor in a register, and a tile stays in the cache.
    let n_written = output.len() / V::LEN * V::LEN;
    for (output, classes) in output[..n_written].chunks_mut(TILE_LEN).zip(classes.chunks(TILE_LEN))
    {
        for (next, class) in next.iter_mut().zip(0u8..) {
            let mut cursor = *next as usize;
            for (output, classes) in
                output.chunks_exact_mut(V::LEN).zip(classes.chunks_exact(V::LEN))
            {
                let next_ids = match fold_ids.get(cursor..cursor + V::LEN) {
                    Some(next_ids) => V::from_slice(simd, next_ids),
                    None => {
                        V::from_fn(simd, |lane| fold_ids.get(cursor + lane).copied().unwrap_or(0))
                    }
                };
                let rows = V::from_slice(simd, classes).simd_eq(class);
                next_ids.expand_merge(rows, V::from_slice(simd, output)).store_slice(output);
                cursor += rows.to_bitmask().count_ones() as usize;
            }
            *next = cursor as u32;
        }
    }
    n_written
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{
        collect_codes, make_labels, make_random_values, make_test_lengths, run_on_every_back_end,
    };

    fn assign_folds_naively(classes: &[u32], n_folds: usize) -> Vec<u32> {
        let mut members: Vec<Vec<usize>> = vec![Vec::new(); 1000];
        for (row, &class) in classes.iter().enumerate() {
            members[class as usize].push(row);
        }
        members.sort();
        let (mut folds, mut fold_cycle) = (vec![0; classes.len()], (0..n_folds as u32).cycle());
        for rows in members {
            let mut fold_ids: Vec<_> = fold_cycle.by_ref().take(rows.len()).collect();
            fold_ids.sort_unstable();
            rows.into_iter().zip(fold_ids).for_each(|(row, fold)| folds[row] = fold);
        }
        folds
    }

    #[test]
    fn long_runs_give_the_folds_of_naive_round_robin() {
        let random = make_random_values(500_001, 5);
        let mut sorted = random.clone();
        sorted.sort_unstable();
        let mut with_rare_class = make_random_values(500_001, 4);
        (with_rare_class[7], with_rare_class[400_000]) = (4, 4);
        for classes in [random, sorted, with_rare_class] {
            let expected = assign_folds_naively(&classes, 6);
            run_on_every_back_end(|| {
                let folds = assign_stratified_folds(&make_labels(&classes), 6, None).unwrap();
                assert_eq!(collect_codes(&folds), expected);
            });
        }
    }

    #[test]
    fn stratified_folds_equal_naive_round_robin() {
        for len in make_test_lengths() {
            for (n_classes, n_folds) in [(3, 5), (24, 2), (1000, 7), (4, 300)] {
                let classes = make_random_values(len, n_classes);
                let expected = assign_folds_naively(&classes, n_folds);
                run_on_every_back_end(|| {
                    let folds =
                        assign_stratified_folds(&make_labels(&classes), n_folds, None).unwrap();
                    assert_eq!(collect_codes(&folds), expected);
                });
            }
        }
    }
}
