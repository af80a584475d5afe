//! Fallible allocation, which returns [`Error::OutOfMemory`] instead of aborting, and prefetch
//! hints.
//!
//! Every vector whose length depends on the number of rows, labels or folds must be allocated here.
#![allow(unsafe_code)]

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{Error, Result};

/// The size of a cache line in bytes.
pub const CACHE_LINE: usize = 64;

/// Allocates a vector of `len` zeros.
pub fn allocate_zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)
}

/// Allocates a vector of `len` items with unspecified values, for a caller that overwrites them
/// all. Zeroing recycled memory would be a sequential pass before a parallel one.
pub fn allocate_for_overwrite<T: Pod>(len: usize) -> Result<Vec<T>> {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let mut vector: Vec<T> = with_capacity(len)?;
        // SAFETY: the assembly may write any memory that its pointer reaches, so the compiler
        // treats the `len` items as initialized to arbitrary bytes, which are valid for a `Pod`.
        unsafe {
            let start = vector.as_mut_ptr();
            std::arch::asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags));
            vector.set_len(len);
        }
        Ok(vector)
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    allocate_zeroed(len)
}

/// Allocates an empty vector with capacity for `capacity` items.
pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity).map_err(|_| Error::OutOfMemory)?;
    Ok(vector)
}

/// Collects `items` into a vector with a single allocation.
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = with_capacity(items.len())?;
    vector.extend(items);
    Ok(vector)
}

/// Allocates a vector of `len` copies of `value`.
pub fn allocate_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(value, len))
}

/// Reserves capacity for at least `additional` more items.
#[inline]
pub fn reserve<T>(vector: &mut Vec<T>, additional: usize) -> Result<()> {
    vector.try_reserve(additional).map_err(|_| Error::OutOfMemory)
}

/// Appends `item`, and grows `vector` if necessary.
#[inline]
pub fn push<T>(vector: &mut Vec<T>, item: T) -> Result<()> {
    reserve(vector, 1)?;
    vector.push(item);
    Ok(())
}

/// Prefetches `items[index]` into the cache. An out-of-range `index` is allowed.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_address(items.as_ptr().wrapping_add(index).addr());
}

/// Prefetches `items[range]` into the cache. An out-of-range `range` is allowed.
#[inline(always)]
pub fn prefetch_range<T>(items: &[T], range: Range<usize>) {
    range.step_by((CACHE_LINE / size_of::<T>()).max(1)).for_each(|index| prefetch(items, index));
}

/// Prefetches the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch_address(address: usize) {
    let address = std::ptr::without_provenance::<i8>(address);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and reads nothing into the program; x86-64 always has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
