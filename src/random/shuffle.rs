//! NumPy's Fisher-Yates shuffle, which swaps each index, in descending order, with a random index
//! at or below it.

use std::ops::Range;

use super::draws::{draw_swaps, skip_swaps};
use super::{BitGenerator, Mt19937};
use crate::Result;
use crate::runtime::interrupt::{self, InterruptChecker};
use crate::runtime::{memory, threads};

/// Swaps are drawn in batches, so that their targets can be prefetched.
const BATCH_LEN: usize = 8192;
const PREFETCH_DISTANCE: usize = 64;
/// Prefetching slows down a shuffle of fewer bytes than this.
const CACHED_BYTES: usize = 1 << 19;
/// The number of swaps that one thread draws while another applies the previous ones.
const PIPELINE_LEN: usize = 1 << 18;

/// Shuffles `items` in place, with the same result and draws as `RandomState.shuffle`.
pub fn shuffle<T: Send>(rng: &mut dyn BitGenerator, items: &mut [T]) -> Result<()> {
    if !can_pipeline(rng, items.len()) {
        return for_each_batch(rng, items.len(), |top, targets| {
            apply_swaps(items, top, targets);
        });
    }
    let batches = split_into_batches(1..items.len()).map(|positions| (positions, ()));
    let draw = |(), top, targets: &mut _| draw_swaps(rng, top, targets);
    run_pipeline(batches, draw, |top, targets| apply_swaps(items, top, targets))
}

fn can_pipeline(rng: &dyn BitGenerator, n_swaps: usize) -> bool {
    n_swaps >= 3 * PIPELINE_LEN
        && threads::count_threads(n_swaps) > 1
        && rng.clone_if_native().is_some()
}

/// Splits `positions` into the batches of a pipeline, from the top down.
fn split_into_batches(positions: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = positions.end;
    let offsets = threads::split_range(positions.len(), PIPELINE_LEN);
    offsets.map(move |offsets| end - offsets.end..end - offsets.start)
}

/// Calls `apply` on the swaps of each batch of positions, while a second thread calls `draw` for
/// the next. Both receive the top position and the targets from there down.
fn run_pipeline<S: Send>(
    batches: impl Iterator<Item = (Range<usize>, S)>,
    mut draw: impl FnMut(S, usize, &mut [u32]) + Send,
    mut apply: impl FnMut(usize, &[u32]) + Send,
) -> Result<()> {
    let mut buffers = memory::allocate_for_overwrite(2 * PIPELINE_LEN)?;
    let (mut ready, mut spare) = buffers.split_at_mut(PIPELINE_LEN);
    let mut drawn: Option<Range<usize>> = None;
    for mut batch in batches.map(Some).chain([None]) {
        let upcoming = batch.as_ref().map(|(positions, _)| positions.clone());
        let work = if drawn.is_some() && upcoming.is_some() { 2 * PIPELINE_LEN } else { 0 };
        let apply_drawn = || {
            if let Some(positions) = &drawn {
                apply(positions.end - 1, &ready[..positions.len()]);
            }
            Ok(())
        };
        threads::join(work, apply_drawn, || {
            if let Some((positions, state)) = batch.take() {
                draw(state, positions.end - 1, &mut spare[..positions.len()]);
            }
            Ok(())
        })?;
        (drawn, ready, spare) = (upcoming, spare, ready);
    }
    Ok(())
}

/// Returns the same permutation of `0..len` as `RandomState.draw_permutation(len)`.
pub fn draw_permutation(rng: &mut dyn BitGenerator, len: usize) -> Result<Vec<u32>> {
    let mut order = memory::collect(0..len as u32)?;
    shuffle(rng, &mut order)?;
    Ok(order)
}

/// Advances `rng` past the words that a shuffle of `len` items would consume.
pub fn skip_shuffle(rng: &mut dyn BitGenerator, len: usize) -> Result<()> {
    for range in interrupt::iterate_chunks(len.saturating_sub(1)) {
        let range = range?;
        skip_swaps(rng, len - 1 - range.start, range.len());
    }
    Ok(())
}

/// Applies the inverse of a shuffle: moves `items[i]` to index `draw_permutation(rng, len)[i]`.
///
/// It permutes only the items, which are narrower than a permutation and so stay in the cache.
pub fn unshuffle<T: PartialEq + Send>(rng: &mut dyn BitGenerator, items: &mut [T]) -> Result<()> {
    // Swaps within a leading run of equal items change nothing.
    let is_first = |item: &T| *item == items[0];
    let blocks = items.as_chunks::<64>().0.iter();
    let n_blocks = blocks
        .take_while(|block| block.iter().fold(true, |all, item| all & is_first(item)))
        .count();
    let n_equal =
        64 * n_blocks + items[64 * n_blocks..].iter().take_while(|item| is_first(item)).count();
    let n_swaps = items.len() - n_equal;
    if can_pipeline(rng, n_swaps) {
        // The swaps are applied in reverse, so each batch is drawn again from a saved generator.
        let mut batches = Vec::new();
        for positions in split_into_batches(n_equal..items.len()) {
            let saved = rng.clone_if_native().expect("the generator is native");
            skip_swaps(rng, positions.end - 1, positions.len());
            memory::push(&mut batches, (positions, saved))?;
            interrupt::check_pending()?;
        }
        skip_shuffle(rng, n_equal)?;
        let draw = |mut rng: Mt19937, top, targets: &mut _| draw_swaps(&mut rng, top, targets);
        let apply = |top, targets: &_| undo_swaps(items, top, targets);
        return run_pipeline(batches.into_iter().rev(), draw, apply);
    }
    let mut targets = memory::allocate_for_overwrite(n_swaps)?;
    for range in interrupt::iterate_chunks(n_swaps) {
        let range = range?;
        draw_swaps(rng, items.len() - 1 - range.start, &mut targets[range]);
    }
    skip_shuffle(rng, n_equal)?;
    for range in interrupt::iterate_chunks(n_swaps) {
        let range = range?;
        let targets = &targets[n_swaps - range.end..n_swaps - range.start];
        undo_swaps(items, n_equal + range.end - 1, targets);
    }
    Ok(())
}

/// Shuffles consecutive segments of `items`, with the result of shuffling them sequentially.
/// `lengths` gives the length of each, and must sum to `items.len()`.
pub fn shuffle_segments<T: Send>(
    rng: &mut dyn BitGenerator,
    items: &mut [T],
    lengths: &[u32],
) -> Result<()> {
    // Skipping draws is cheaper than swapping, so a second thread starts from a copy of the
    // generator while this one skips ahead to the later segments.
    let mut front_len = 0;
    let n_front = lengths
        .iter()
        .take_while(|&&len| {
            let is_in_front = 2 * front_len + len as usize <= items.len() * 6 / 5;
            front_len += if is_in_front { len as usize } else { 0 };
            is_in_front
        })
        .count();
    let total = items.len();
    let is_parallel = threads::count_threads(2 * front_len.min(total - front_len)) > 1;
    let Some(mut copy) = is_parallel.then(|| rng.clone_if_native()).flatten() else {
        return shuffle_segments_sequentially(rng, items, lengths);
    };
    let (front, back) = items.split_at_mut(front_len);
    let (front_lengths, back_lengths) = lengths.split_at(n_front);
    let tasks: [(&mut dyn BitGenerator, &[u32], _, _); 2] =
        [(rng, front_lengths, back, back_lengths), (&mut copy, &[], front, front_lengths)];
    threads::for_each(total, tasks, |(rng, skipped, items, lengths)| {
        skipped.iter().try_for_each(|&len| skip_shuffle(rng, len as usize))?;
        shuffle_segments_sequentially(rng, items, lengths)
    })
}

fn shuffle_segments_sequentially<T: Send>(
    rng: &mut dyn BitGenerator,
    mut items: &mut [T],
    lengths: &[u32],
) -> Result<()> {
    let mut checker = InterruptChecker::default();
    for &len in lengths {
        let segment = items.split_off_mut(..len as usize).expect("lengths sums to items.len()");
        shuffle(rng, segment)?;
        checker.advance(segment.len())?;
    }
    Ok(())
}

/// Calls `apply` with a position and the targets of the swaps from that position down.
fn for_each_batch(
    rng: &mut dyn BitGenerator,
    len: usize,
    apply: impl FnMut(usize, &[u32]),
) -> Result<()> {
    // Zeroing a long buffer would dominate the cost of a short shuffle.
    match len {
        0 | 1 => Ok(()),
        2..=256 => draw_batches(rng, len - 1, &mut [0; 256], apply),
        _ => draw_batches(rng, len - 1, &mut vec![0; BATCH_LEN.min(len / 8).max(2048)], apply),
    }
}

fn draw_batches(
    rng: &mut dyn BitGenerator,
    mut top: usize,
    buffer: &mut [u32],
    mut apply: impl FnMut(usize, &[u32]),
) -> Result<()> {
    let mut checker = InterruptChecker::default();
    while top > 0 {
        let len = top.min(buffer.len());
        draw_swaps(rng, top, &mut buffer[..len]);
        apply(top, &buffer[..len]);
        top -= len;
        checker.advance(len)?;
    }
    Ok(())
}

/// Swaps `items[top - i]` with `items[targets[i]]` for each `i`.
fn apply_swaps<T>(items: &mut [T], top: usize, targets: &[u32]) {
    swap_pairs(items, (0..=top).rev(), targets.iter());
}

/// Reverses [`apply_swaps`].
fn undo_swaps<T>(items: &mut [T], top: usize, targets: &[u32]) {
    swap_pairs(items, top + 1 - targets.len().., targets.iter().rev());
}

#[inline]
fn swap_pairs<'a, T>(
    items: &mut [T],
    positions: impl Iterator<Item = usize>,
    targets: impl Iterator<Item = &'a u32> + Clone,
) {
    let mut swaps = targets.clone().zip(positions);
    if size_of_val(items) > CACHED_BYTES {
        for (&upcoming, (&target, position)) in targets.skip(PREFETCH_DISTANCE).zip(&mut swaps) {
            memory::prefetch(items, upcoming as usize);
            items.swap(position, target as usize);
        }
    }
    for (&target, position) in swaps {
        items.swap(position, target as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Mt19937;
    use crate::random::draws::tests::draw_naively;
    use crate::testing::{make_test_lengths, run_on_every_back_end};

    fn shuffle_naively(rng: &mut Mt19937, items: &mut [u32]) {
        for position in (1..items.len()).rev() {
            items.swap(position, draw_naively(rng, position as u32) as usize);
        }
    }

    #[test]
    fn shuffle_skip_and_unshuffle_match_naive_shuffle() {
        for len in make_test_lengths().chain([3 * PIPELINE_LEN + 1, 4 * PIPELINE_LEN + 77]) {
            let mut naive = Mt19937::new(7);
            let mut expected: Vec<_> = (0..len as u32).collect();
            shuffle_naively(&mut naive, &mut expected);
            run_on_every_back_end(|| {
                let mut rngs = [7; 3].map(Mt19937::new);
                let mut order = draw_permutation(&mut rngs[0], len).unwrap();
                assert_eq!(order, expected);
                skip_shuffle(&mut rngs[1], len).unwrap();
                unshuffle(&mut rngs[2], &mut order).unwrap();
                assert!(order.into_iter().eq(0..len as u32));
                assert!(rngs.iter().all(|rng| rng.state() == naive.state()));
            });
        }
    }

    #[test]
    fn parallel_segment_shuffle_matches_sequential() {
        for lengths in [vec![1, 0, 5], vec![150_000, 3, 200_000, 1, 90_000], vec![300; 1000]] {
            let ordered: Vec<u32> = (0..lengths.iter().sum()).collect();
            let (mut naive, mut expected, mut start) = (Mt19937::new(3), ordered.clone(), 0);
            for &len in &lengths {
                shuffle_naively(&mut naive, &mut expected[start..start + len as usize]);
                start += len as usize;
            }
            run_on_every_back_end(|| {
                let (mut rng, mut items) = (Mt19937::new(3), ordered.clone());
                shuffle_segments(&mut rng, &mut items, &lengths).unwrap();
                assert_eq!(items, expected);
                assert_eq!(rng.state(), naive.state());
            });
        }
    }
}
