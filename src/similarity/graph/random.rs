//! The SplitMix64 generator. It uses integers only, so it is the same on every platform.

use crate::Result;
use crate::runtime::{interrupt, memory};

pub struct SplitMix64(pub u64);

impl SplitMix64 {
    #[inline]
    pub fn draw_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Draws an index below `bound`.
    #[inline]
    pub fn draw_index(&mut self, bound: usize) -> usize {
        ((u128::from(self.draw_u64()) * bound as u128) >> 64) as usize
    }

    /// Draws a value that exceeds `n * half_life` with a probability of about `2**-n`.
    #[inline]
    pub fn draw_exponential(&mut self, half_life: u64) -> u64 {
        let bits = self.draw_u64();
        half_life.saturating_mul(u64::from(bits.leading_zeros()) << 8 | bits & 0xff) >> 8
    }

    pub fn draw_permutation(&mut self, length: usize) -> Result<Vec<u32>> {
        let mut permutation = memory::collect(0..length as u32)?;
        for indices in interrupt::iterate_chunks(length) {
            indices?.for_each(|index| permutation.swap(index, self.draw_index(index + 1)));
        }
        Ok(permutation)
    }
}
