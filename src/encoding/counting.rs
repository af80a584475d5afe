//! Counts the rows of each label.

use fearless_simd::Simd;

use super::Code;
use crate::Result;
use crate::runtime::{interrupt, memory, threads, vectorized};

/// Up to this many labels, one comparison per label is faster than one increment per row.
const MAX_COMPARED_LABELS: usize = 16;
/// Four tables of this many counts fit the L1 cache.
const MAX_REPLICATED_LABELS: usize = 2048;
/// From this many labels on, a table of 32-bit counts exceeds the L1 cache.
const MIN_BYTE_COUNTED_LABELS: usize = 8192;

/// Returns the number of occurrences of each code. Every code must be less than `n_labels`.
pub fn count_codes<C: Code>(codes: &[C], n_labels: usize) -> Result<Vec<u32>> {
    // Each chunk allocates its own table, which must stay small relative to the chunk.
    let chunk_len = threads::compute_chunk_len(codes.len()).max(4 * n_labels);
    let chunks = threads::map_tasks(codes.len(), codes.chunks(chunk_len), |chunk| {
        count_chunk(chunk, n_labels)
    })?;
    let total = chunks.into_iter().reduce(|mut total, chunk| {
        total.iter_mut().zip(chunk).for_each(|(total, count)| *total += count);
        total
    });
    total.map_or_else(|| memory::allocate_zeroed(n_labels), Ok)
}

fn count_chunk<C: Code>(codes: &[C], n_labels: usize) -> Result<Vec<u32>> {
    if n_labels >= MIN_BYTE_COUNTED_LABELS && codes.len() >= 4 * n_labels {
        return count_in_bytes(codes, n_labels);
    }
    // Increments of one counter are serialized. Reading four distant offsets avoids that for sorted
    // labels, and a table per offset avoids it for a dominant label.
    let use_four_tables = n_labels <= MAX_REPLICATED_LABELS && codes.len() >= 64 * n_labels;
    let stride = if use_four_tables { n_labels } else { 0 };
    let mut counts = memory::allocate_zeroed(n_labels + 3 * stride)?;
    for rows in interrupt::iterate_chunks(codes.len()) {
        let mut codes = &codes[rows?];
        if n_labels <= MAX_COMPARED_LABELS {
            let (blocks, rest) = codes.as_chunks();
            vectorized!(simd => count_by_comparison(simd, blocks, &mut counts[..n_labels]));
            codes = rest;
        }
        let counts = counts.as_mut_slice();
        visit_interleaved(codes, |stream, code| counts[stream * stride + code.index()] += 1);
    }
    for label in 0..stride {
        counts[label] = counts[label..].iter().step_by(stride).sum();
    }
    counts.truncate(n_labels);
    Ok(counts)
}

/// Counts modulo 256 in a table of a quarter of the size, and carries each overflow.
fn count_in_bytes<C: Code>(codes: &[C], n_labels: usize) -> Result<Vec<u32>> {
    let mut counts: Vec<u32> = memory::allocate_zeroed(n_labels)?;
    let mut low_bytes: Vec<u8> = memory::allocate_zeroed(n_labels)?;
    for rows in interrupt::iterate_chunks(codes.len()) {
        let (counts, low_bytes) = (counts.as_mut_slice(), low_bytes.as_mut_slice());
        visit_interleaved(&codes[rows?], |_, code| {
            let low_byte = &mut low_bytes[code.index()];
            *low_byte = low_byte.wrapping_add(1);
            if *low_byte == 0 {
                counts[code.index()] += 256;
            }
        });
    }
    counts.iter_mut().zip(low_bytes).for_each(|(count, low_byte)| *count += u32::from(low_byte));
    Ok(counts)
}

/// Calls `visit` with each code and its stream, from 0 to 3. The streams are at distant offsets.
#[inline(always)]
fn visit_interleaved<C>(codes: &[C], mut visit: impl FnMut(usize, &C)) {
    let quarter = codes.len() / 4;
    let (a, b, c) = (&codes[..quarter], &codes[quarter..], &codes[2 * quarter..]);
    for (((a, b), c), d) in a.iter().zip(b).zip(c).zip(&codes[3 * quarter..]) {
        visit(0, a);
        visit(1, b);
        visit(2, c);
        visit(3, d);
    }
    codes[4 * quarter..].iter().for_each(|code| visit(0, code));
}

#[inline(always)]
fn count_by_comparison<S: Simd, C: Code>(simd: S, blocks: &[[C; 64]], counts: &mut [u32]) {
    for blocks in blocks.chunks(128) {
        for (count, label) in counts.iter_mut().zip(0..) {
            let mut n_matches = 0;
            for block in blocks {
                n_matches += C::compute_range_mask(simd, block, &(label..label + 1)).count_ones();
            }
            *count += n_matches;
        }
    }
}
