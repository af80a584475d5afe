//! Label codes, stored in the narrowest of three integer widths.

use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{prelude::*, u8x64, u16x32, u32x16};

use crate::Result;
use crate::runtime::{memory, threads, vectorized};

/// The code of each row, as 8-, 16- or 32-bit integers.
pub enum Codes {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
}

/// An unsigned integer type that stores label codes.
pub trait Code: Pod + Ord + Send + Sync {
    /// Converts `label` to this type. The caller guarantees that it fits.
    fn new(label: usize) -> Self;
    /// Returns the code as a `usize`, for indexing.
    fn index(self) -> usize;
    /// Wraps `codes` in the matching variant of [`Codes`].
    fn into_codes(codes: Vec<Self>) -> Codes;
    /// Returns a mask whose bit `i` is set if `codes[i]` is in `labels`. The range must not be
    /// empty and must fit this type.
    fn compute_range_mask<S: Simd>(simd: S, codes: &[Self; 64], labels: &Range<u32>) -> u64;
}

macro_rules! impl_code {
    ($code:ty, $variant:ident, $vector:ident, $lanes:literal) => {
        #[allow(clippy::cast_lossless)]
        impl Code for $code {
            #[inline(always)]
            fn new(label: usize) -> Self {
                label as Self
            }

            #[inline(always)]
            fn index(self) -> usize {
                self as usize
            }

            fn into_codes(codes: Vec<Self>) -> Codes {
                Codes::$variant(codes)
            }

            #[inline(always)]
            fn compute_range_mask<S: Simd>(
                simd: S,
                codes: &[Self; 64],
                labels: &Range<u32>,
            ) -> u64 {
                let (first, span) = (labels.start as Self, (labels.end - labels.start - 1) as Self);
                let mut bits = 0;
                for (position, codes) in codes.chunks_exact($lanes).enumerate() {
                    let in_range = ($vector::from_slice(simd, codes) - first).simd_le(span);
                    bits |= in_range.to_bitmask() << (position * $lanes);
                }
                bits
            }
        }
    };
}
impl_code!(u8, U8, u8x64, 64);
impl_code!(u16, U16, u16x32, 32);
impl_code!(u32, U32, u32x16, 16);

/// Evaluates an expression with the codes of a `Labels` bound as a slice of their native width.
macro_rules! with_codes {
    ($labels:expr, $codes:ident => $body:expr) => {
        match $labels.codes() {
            $crate::encoding::Codes::U8($codes) => $body,
            $crate::encoding::Codes::U16($codes) => $body,
            $crate::encoding::Codes::U32($codes) => $body,
        }
    };
}
pub(crate) use with_codes;

/// Evaluates an expression with the narrowest code type that can represent `n_labels` labels.
macro_rules! with_width {
    ($n_labels:expr, $code:ident => $body:expr) => {
        if $n_labels <= 1 << 8 {
            type $code = u8;
            $body
        } else if $n_labels <= 1 << 16 {
            type $code = u16;
            $body
        } else {
            type $code = u32;
            $body
        }
    };
}
pub(crate) use with_width;

/// Returns `label(value)` for each of `values`. Every label must fit `C`.
pub(super) fn map_to_codes<T: Copy + Sync, C: Code>(
    values: &[T],
    label: impl Fn(T) -> u32 + Sync + Copy,
) -> Result<Vec<C>> {
    #[inline(always)]
    fn fill_codes<T: Copy, C: Code>(values: &[T], codes: &mut [C], label: impl Fn(T) -> u32) {
        for (code, &value) in codes.iter_mut().zip(values) {
            *code = C::new(label(value) as usize);
        }
    }
    let mut codes = memory::allocate_for_overwrite(values.len())?;
    threads::zip_chunks(values, &mut codes, |values, codes| {
        vectorized!(_ => fill_codes(values, codes, label));
    })?;
    Ok(codes)
}

/// Writes `table[code]` to `out` for each of `codes`. Every code must be in range.
pub fn look_up_codes<C: Code, T: Pod>(mut codes: &[C], table: &[T], mut out: &mut [T]) {
    if size_of::<C>() == 1 && size_of::<T>() == 1 && table.len() <= 16 {
        let (bytes, table) = (bytemuck::cast_slice(codes), bytemuck::cast_slice(table));
        let n_processed = vectorized!(simd =>
            look_up_by_swizzle(simd, bytes, table, bytemuck::cast_slice_mut(out)));
        (codes, out) = (&codes[n_processed..], &mut out[n_processed..]);
    }
    // Unrolled, since the loop's own branch would cost as much as a look-up.
    let ((blocks, rest), (out_blocks, out)) = (codes.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (value, codes) in out_blocks.iter_mut().zip(blocks) {
        for lane in 0..8 {
            value[lane] = table[codes[lane].index()];
        }
    }
    for (value, code) in out.iter_mut().zip(rest) {
        *value = table[code.index()];
    }
}

/// Replaces each of `codes` by `table[code]`. Every code must be in range.
pub(super) fn look_up_codes_in_place<C: Code>(codes: &mut [C], table: &[C]) {
    const TILE_LEN: usize = 1024;
    if size_of::<C>() == 1 {
        // Bytes may have a vector look-up, which outweighs the copy.
        let mut copy = [C::zeroed(); TILE_LEN];
        for codes in codes.chunks_mut(TILE_LEN) {
            copy[..codes.len()].copy_from_slice(codes);
            look_up_codes(&copy[..codes.len()], table, codes);
        }
        return;
    }
    let (blocks, rest) = codes.as_chunks_mut::<8>();
    for block in blocks {
        memory::prefetch(block, TILE_LEN);
        for code in block {
            *code = table[code.index()];
        }
    }
    for code in rest {
        *code = table[code.index()];
    }
}

/// Looks up complete vectors of codes in a table of at most 16 bytes. Returns the number of codes
/// processed.
#[inline(always)]
fn look_up_by_swizzle<S: Simd>(simd: S, codes: &[u8], table: &[u8], out: &mut [u8]) -> usize {
    let table = u8x64::from_fn(simd, |lane| table.get(lane % 16).copied().unwrap_or(0));
    let blocks = codes.as_chunks::<64>().0;
    for (codes, out) in blocks.iter().zip(out.as_chunks_mut::<64>().0) {
        table.swizzle_dyn_within_blocks(u8x64::from_slice(simd, codes)).store_slice(out);
    }
    blocks.len() * 64
}
