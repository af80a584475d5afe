//! Copies the cells that a mask selects, with vector compress instructions.

use fearless_simd::prelude::*;

use super::{MaskedOutput, StridedArray};
use crate::runtime::memory;

/// The prefetch distance. The hardware prefetcher cannot keep up with this many streams.
const PREFETCH_BYTES: usize = 4096;

/// Returns whether `array` is contiguous and has a cell size that can be compressed.
pub fn is_supported(array: &StridedArray) -> bool {
    matches!(array.cell_len, 1 | 2 | 4 | 8) && array.as_contiguous().is_some()
}

/// Appends the selected `cells`, of `len` bytes each, to every output. The first cell corresponds
/// to bit 0 of word `first_word` of the masks.
#[inline(always)]
pub(super) fn compress_cells<S: Simd>(
    simd: S,
    cells: &[u8],
    len: usize,
    first_word: usize,
    row_sets: &mut [MaskedOutput],
) {
    // Without a wide shuffle, a compress is emulated, and slower than a loop over the bits.
    #[cfg(target_arch = "x86_64")]
    let use_vectors = simd.level().as_avx2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    let use_vectors = false;
    // The vectors have the native width. A compress of wider ones branches on the mask.
    macro_rules! dispatch_width {
        ($len:literal, $vector:ident, $mask:ident) => {
            compress_fixed_width::<S, $len>(
                cells,
                first_word,
                use_vectors,
                row_sets,
                #[inline(always)]
                |from, bits, to| {
                    let cells: S::$vector = S::u8s::from_slice(simd, from).bitcast();
                    let selected: S::u8s =
                        cells.compress(S::$mask::from_bitmask(simd, bits)).bitcast();
                    selected.store_slice(to);
                },
            )
        };
    }
    match len {
        1 => dispatch_width!(1, u8s, mask8s),
        2 => dispatch_width!(2, u16s, mask16s),
        4 => dispatch_width!(4, u32s, mask32s),
        _ => dispatch_width!(8, u64s, mask64s),
    }
}

#[inline(always)]
fn compress_fixed_width<S: Simd, const LEN: usize>(
    cells: &[u8],
    first_word: usize,
    use_vectors: bool,
    row_sets: &mut [MaskedOutput],
    compress: impl Fn(&[u8], u64, &mut [u8]),
) {
    let (vector_len, lanes) = (S::u8s::LEN, S::u8s::LEN / LEN);
    // The outputs are interleaved per word, so that the reads and all the writes stream together.
    for (cells, word) in cells.chunks(64 * LEN).zip(first_word..) {
        memory::prefetch_range(cells, PREFETCH_BYTES..PREFETCH_BYTES + 64 * LEN);
        for MaskedOutput { mask, set, out, .. } in &mut *row_sets {
            let mut bits = if *set { mask.words()[word] } else { !mask.words()[word] };
            let (output, mut written) = (std::mem::take(out), 0);
            // A full vector is stored, so the output needs capacity beyond the selected cells.
            if use_vectors && cells.len() == 64 * LEN && output.len() >= 64 * LEN {
                for index in 0..64 / lanes {
                    let bits = bits >> (index * lanes) & u64::MAX >> (64 - lanes);
                    compress(
                        &cells[index * vector_len..][..vector_len],
                        bits,
                        &mut output[written..][..vector_len],
                    );
                    written += bits.count_ones() as usize * LEN;
                }
            } else {
                bits &= u64::MAX >> (64 - cells.len() / LEN);
                while bits != 0 {
                    let cell = &cells[bits.trailing_zeros() as usize * LEN..][..LEN];
                    output[written..written + LEN].copy_from_slice(cell);
                    written += LEN;
                    bits &= bits - 1;
                }
            }
            *out = &mut output[written..];
        }
    }
}
