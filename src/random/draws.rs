//! Bounded integers by NumPy's masked rejection sampling: mask a word, and reject it if too large.

use fearless_simd::prelude::*;

use super::BitGenerator;
use crate::Result;
use crate::runtime::{interrupt, vectorized};

/// The number of words that are tested against one pair of bounds, which removes the data
/// dependency between them. It divides the generator's block length.
const WINDOW: usize = 48;
/// The window length when words are only counted. It also divides the block length.
const SKIPPED_WINDOW: usize = 208;
/// The window length for the remainder of a block, and for a window that was ambiguous.
const SHORT_WINDOW: usize = 16;

/// Fills `out` with the values of `RandomState.randint(0, bound, len(out))`. `bound` must be
/// positive.
pub fn draw_below(rng: &mut dyn BitGenerator, bound: u32, out: &mut [u32]) -> Result<()> {
    // NumPy consumes no words if only one value is possible.
    if bound == 1 {
        out.fill(0);
        return Ok(());
    }
    for range in interrupt::iterate_chunks(out.len()) {
        let out = &mut out[range?];
        vectorized!(simd => draw_bounded::<_, 0>(simd, rng, bound - 1, out));
    }
    Ok(())
}

/// Draws the indices that a shuffle swaps with `top`, `top - 1`, and so on. `out.len()` must not
/// exceed `top`.
pub(super) fn draw_swaps(rng: &mut dyn BitGenerator, top: usize, out: &mut [u32]) {
    vectorized!(simd => draw_bounded::<_, 1>(simd, rng, top as u32, out));
}

/// Advances `rng` as [`draw_swaps`] would for `len` swaps.
pub(super) fn skip_swaps(rng: &mut dyn BitGenerator, mut top: usize, len: usize) {
    let (bottom, mut discarded) = (top - len, [0; WINDOW]);
    vectorized!(simd => while top > bottom {
        for words in rng.next_words(top - bottom).chunks(SKIPPED_WINDOW) {
            if let Some(n_accepted) = count_accepted_words(words, top as u32) {
                top -= n_accepted;
                continue;
            }
            for window in words.chunks(WINDOW) {
                top -= accept_words::<_, 1>(simd, window, top as u32, &mut discarded);
            }
        }
    });
}

/// Returns how many of `words` a shuffle accepts from `top` down, or `None` if the decreasing bound
/// could change the mask or the acceptance of a word.
#[inline(always)]
fn count_accepted_words(words: &[u32], top: u32) -> Option<usize> {
    let words = words.first_chunk::<SKIPPED_WINDOW>()?;
    let (mask, bottom) = (compute_bit_mask(top), top - SKIPPED_WINDOW as u32);
    let (mut n_accepted, mut n_certain) = (0, 0);
    for word in words {
        n_accepted += u32::from(word & mask <= top);
        n_certain += u32::from(word & mask <= bottom);
    }
    (bottom > mask >> 1 && n_accepted == n_certain).then_some(n_accepted as usize)
}

/// Fills `out[i]` with a draw of at most `top - STEP * i`.
#[inline(always)]
fn draw_bounded<S: Simd, const STEP: u32>(
    simd: S,
    rng: &mut dyn BitGenerator,
    top: u32,
    out: &mut [u32],
) {
    let mut filled = 0;
    let top_at = |filled: usize| top - STEP * filled as u32;
    while filled < out.len() {
        for window in rng.next_words(out.len() - filled).chunks(WINDOW) {
            filled += accept_words::<S, STEP>(simd, window, top_at(filled), &mut out[filled..]);
        }
    }
}

/// Copies the accepted values of at most [`WINDOW`] words to the front of `out`, and returns their
/// number.
#[inline(always)]
fn accept_words<S: Simd, const STEP: u32>(
    simd: S,
    words: &[u32],
    top: u32,
    out: &mut [u32],
) -> usize {
    if let Some(n_accepted) = accept_words_vectorized::<S, STEP, WINDOW>(simd, words, top, out) {
        return n_accepted;
    }
    let mut filled = 0;
    for window in words.chunks(SHORT_WINDOW) {
        let (top, remaining) = (top - STEP * filled as u32, &mut out[filled..]);
        filled +=
            match accept_words_vectorized::<S, STEP, SHORT_WINDOW>(simd, window, top, remaining) {
                Some(n_accepted) => n_accepted,
                None => accept_words_sequentially::<STEP>(window, top, remaining),
            };
    }
    filled
}

#[inline(always)]
fn compute_bit_mask(top: u32) -> u32 {
    u32::MAX >> (top | 1).leading_zeros()
}

/// Copies the accepted values to the front of `out`, and returns their number.
#[inline(always)]
fn accept_words_sequentially<const STEP: u32>(
    words: &[u32],
    mut top: u32,
    out: &mut [u32],
) -> usize {
    let mut mask = compute_bit_mask(top);
    let mut accepted = 0;
    for &word in words {
        let value = word & mask;
        out[accepted] = value;
        let is_accepted = u32::from(value <= top);
        accepted += is_accepted as usize;
        top -= STEP * is_accepted;
        if top <= mask >> 1 {
            // This prevents a rare branch from being compiled to a select on the critical path.
            std::hint::black_box(());
            mask >>= 1;
        }
    }
    accepted
}

/// Vectorizes [`accept_words_sequentially`] for exactly `N` words. Returns `None` if the decreasing
/// bound could change the mask or the acceptance of a word.
#[inline(always)]
fn accept_words_vectorized<S: Simd, const STEP: u32, const N: usize>(
    simd: S,
    words: &[u32],
    top: u32,
    out: &mut [u32],
) -> Option<usize> {
    let (words, out) = (words.first_chunk::<N>()?, out.first_chunk_mut::<N>()?);
    let lanes = S::u32s::LEN;
    let mask = compute_bit_mask(top);
    let bottom = top - STEP * N as u32;
    if bottom <= mask >> 1 {
        return None;
    }
    let mut accepted = 0;
    let mut ambiguous = 0;
    for words in words.chunks_exact(lanes) {
        let values = S::u32s::from_slice(simd, words) & mask;
        let is_accepted = values.simd_le(top);
        let bits = is_accepted.to_bitmask();
        ambiguous |= bits ^ values.simd_le(bottom).to_bitmask();
        if lanes >= 8 {
            values.compress(is_accepted).store_slice(&mut out[accepted..accepted + lanes]);
            accepted += bits.count_ones() as usize;
        } else {
            // The baseline instruction set has no fast compress.
            for &word in words {
                out[accepted] = word & mask;
                accepted += usize::from(word & mask <= top);
            }
        }
    }
    (ambiguous == 0).then_some(accepted)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::random::Mt19937;
    use crate::testing::{make_test_lengths, run_on_every_back_end};

    pub fn draw_naively(rng: &mut Mt19937, top: u32) -> u32 {
        let mask = ((u64::from(top) + 1).next_power_of_two() - 1) as u32;
        std::iter::repeat_with(|| rng.next_u32() & mask).find(|&value| value <= top).unwrap()
    }

    #[test]
    fn batched_draws_match_sequential_draws() {
        for bound in [2, 3, 64, 65, 1000, 1 << 31, u32::MAX] {
            for len in make_test_lengths().filter(|&len| len <= 1000) {
                let mut naive = Mt19937::new(bound);
                let expected: Vec<_> =
                    (0..len).map(|_| draw_naively(&mut naive, bound - 1)).collect();
                run_on_every_back_end(|| {
                    let (mut rng, mut out) = (Mt19937::new(bound), vec![0; len]);
                    draw_below(&mut rng, bound, &mut out).unwrap();
                    assert_eq!(out, expected);
                    assert_eq!(rng.state(), naive.state());
                });
            }
        }
    }
}
