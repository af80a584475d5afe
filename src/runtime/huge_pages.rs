//! Aligns large allocations to huge pages.
//!
//! Faulting in 2 MiB as small pages takes about ten times as long as one huge page does, and the
//! unaligned ends of an allocation can only have small pages.
#![allow(unsafe_code)]

/// The size of a transparent huge page on x86-64, and on ARM with 4 KiB pages.
pub const HUGE_PAGE_SIZE: usize = 2 << 20;

/// Returns how many bytes to allocate so that `n_bytes` can start at a huge page, or `None` if that
/// gains nothing. Padding that is never written uses no physical memory.
#[inline]
pub fn compute_padded_size(n_bytes: usize) -> Option<usize> {
    // More padding makes the last page huge too, whose unused part is then small in proportion.
    let padding = if n_bytes < 32 * HUGE_PAGE_SIZE { HUGE_PAGE_SIZE } else { 2 * HUGE_PAGE_SIZE };
    (cfg!(target_os = "linux") && n_bytes >= HUGE_PAGE_SIZE)
        .then(|| n_bytes.saturating_add(padding))
}

#[cfg(target_os = "linux")]
mod allocator {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ptr::null_mut;

    use super::{HUGE_PAGE_SIZE, compute_padded_size};

    /// The system allocator, with padding around large blocks. The word before such a block stores
    /// its offset in the system's allocation.
    ///
    /// An alignment in the `Layout` would be simpler, but the system then zeroes blocks eagerly.
    struct HugePageAllocator;

    #[global_allocator]
    static ALLOCATOR: HugePageAllocator = HugePageAllocator;

    const HEADER_SIZE: usize = size_of::<usize>();

    /// Returns the system's layout for a block of `layout`, or `None` if it has no padding.
    #[inline]
    fn compute_padded_layout(layout: Layout) -> Option<Layout> {
        let size =
            compute_padded_size(layout.size()).filter(|_| layout.align() <= HUGE_PAGE_SIZE)?;
        Layout::from_size_align(size, layout.align().max(HEADER_SIZE)).ok()
    }

    /// Returns a block for `layout`, or null. `allocate` returns memory for a layout, or null.
    #[inline]
    fn allocate_block(layout: Layout, allocate: impl Fn(Layout) -> *mut u8) -> *mut u8 {
        let Some(padded) = compute_padded_layout(layout) else { return allocate(layout) };
        let start = allocate(padded);
        if start.is_null() {
            return start;
        }
        let offset = HUGE_PAGE_SIZE - start.addr() % HUGE_PAGE_SIZE;
        // SAFETY: `offset` is a positive multiple of the padded alignment and at most the padding,
        // so the header and the block are within the allocation. The advice changes neither the
        // contents nor the protection of any page. If the kernel refuses it, the pages stay small.
        unsafe {
            let block = start.add(offset);
            block.sub(HEADER_SIZE).cast::<[u8; HEADER_SIZE]>().write(offset.to_ne_bytes());
            libc::madvise(block.cast(), padded.size() - offset, libc::MADV_HUGEPAGE);
            block
        }
    }

    /// Returns the offset of `block` in the system's allocation.
    ///
    /// # Safety
    ///
    /// `block` must be a live block whose layout has padding.
    unsafe fn read_offset(block: *mut u8) -> usize {
        // SAFETY: `allocate_block` wrote this header, and `realloc` preserves it.
        usize::from_ne_bytes(unsafe { block.sub(HEADER_SIZE).cast::<[u8; HEADER_SIZE]>().read() })
    }

    // SAFETY: whether a block has padding depends only on its layout, which the caller passes back
    // unchanged. Each system allocation is therefore resized and freed with its own layout.
    unsafe impl GlobalAlloc for HugePageAllocator {
        #[inline]
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: the size is not zero, by this method's contract.
            allocate_block(layout, |layout| unsafe { System.alloc(layout) })
        }

        #[inline]
        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            // SAFETY: the size is not zero, by this method's contract.
            allocate_block(layout, |layout| unsafe { System.alloc_zeroed(layout) })
        }

        #[inline]
        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: `block` came from this allocator with `layout`.
            unsafe {
                match compute_padded_layout(layout) {
                    Some(padded) => System.dealloc(block.sub(read_offset(block)), padded),
                    None => System.dealloc(block, layout),
                }
            }
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
            let Ok(new_layout) = Layout::from_size_align(new_size, layout.align()) else {
                return null_mut();
            };
            // SAFETY: `block` came from this allocator with `layout`, and `new_size` is not zero.
            unsafe {
                match (compute_padded_layout(layout), compute_padded_layout(new_layout)) {
                    (None, None) => System.realloc(block, layout, new_size),
                    // The system moves large blocks without a copy, which outweighs the alignment.
                    (Some(padded), Some(new_padded)) => {
                        let offset = read_offset(block);
                        let start = System.realloc(block.sub(offset), padded, new_padded.size());
                        if start.is_null() { start } else { start.add(offset) }
                    }
                    _ => {
                        let new_block = self.alloc(new_layout);
                        if !new_block.is_null() {
                            new_block.copy_from_nonoverlapping(block, layout.size().min(new_size));
                            self.dealloc(block, layout);
                        }
                        new_block
                    }
                }
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn large_zeroed_vector_starts_at_a_huge_page() {
        for len in [HUGE_PAGE_SIZE, HUGE_PAGE_SIZE + 1, 40 << 20] {
            let bytes = vec![0_u8; len];
            assert_eq!(bytes.as_ptr().addr() % HUGE_PAGE_SIZE, 0);
            assert!(bytes.iter().all(|&byte| byte == 0));
        }
    }

    #[test]
    fn contents_survive_growth_and_shrinking_across_the_padding_threshold() {
        let mut values: Vec<u32> = Vec::new();
        for len in [100, 1 << 20, 20 << 20, 2 << 20, 1000, 1 << 20] {
            values.truncate(len);
            values.shrink_to_fit();
            values.extend(values.len() as u32..len as u32);
            assert!(values.iter().copied().eq(0..len as u32));
        }
    }

    #[test]
    fn oversized_allocation_fails_without_aborting() {
        let mut bytes = vec![1_u8; 4 << 20];
        for additional in [1 << 60, isize::MAX as usize - bytes.len()] {
            assert!(bytes.try_reserve_exact(additional).is_err());
            assert!(bytes.iter().all(|&byte| byte == 1));
        }
    }
}
