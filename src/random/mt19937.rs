//! The Mersenne Twister, vectorized over its state.

use fearless_simd::{prelude::*, u32x16};

use super::BitGenerator;
use crate::runtime::vectorized;

/// The number of 32-bit words in the generator's state.
pub const STATE_LEN: usize = 624;
const MIDDLE_OFFSET: usize = 397;
const LANES: usize = 16;

/// The MT19937 generator, with the same output and state layout as NumPy's.
#[derive(Clone)]
pub struct Mt19937 {
    /// The state, then a copy of its first vector, so that no load has to wrap around.
    key: [u32; STATE_LEN + LANES],
    /// The tempered state, which is the output.
    block: [u32; STATE_LEN],
    used: usize,
}

impl Mt19937 {
    /// Creates a generator with the state of `np.random.RandomState(seed)`.
    pub fn new(seed: u32) -> Self {
        let mut key = [0; STATE_LEN + LANES];
        let mut word = seed;
        for (slot, position) in key[..STATE_LEN].iter_mut().zip(1..) {
            *slot = word;
            word = (word ^ (word >> 30)).wrapping_mul(1_812_433_253).wrapping_add(position);
        }
        Self { key, block: [0; STATE_LEN], used: STATE_LEN }
    }

    /// Creates a generator from NumPy's `key` (`state`) and `pos` (`used`).
    pub fn from_state(state: &[u32; STATE_LEN], used: usize) -> Self {
        let mut key = [0; STATE_LEN + LANES];
        key[..STATE_LEN].copy_from_slice(state);
        Self { key, block: state.map(temper_word), used: used.min(STATE_LEN) }
    }

    /// Returns the state as NumPy's `key` and `pos`.
    pub fn state(&self) -> (&[u32], usize) {
        (&self.key[..STATE_LEN], self.used)
    }

    /// Consumes and returns one word.
    #[inline]
    pub fn next_u32(&mut self) -> u32 {
        self.next_words(1)[0]
    }

    /// Returns an integer in `0..len` from one word. It differs from NumPy's bounded draw.
    #[inline]
    pub fn next_index(&mut self, len: usize) -> usize {
        ((u64::from(self.next_u32()) * len as u64) >> 32) as usize
    }

    /// Returns a float in `[0, 1)` from one word.
    #[inline]
    pub fn next_fraction(&mut self) -> f64 {
        f64::from(self.next_u32()) / 4_294_967_296.0
    }

    #[inline(never)]
    fn refill_block(&mut self) {
        vectorized!(simd => self.twist_state(simd));
        self.used = 0;
    }

    #[inline(always)]
    fn twist_state<S: Simd>(&mut self, simd: S) {
        for start in (0..STATE_LEN).step_by(LANES) {
            let middle = if start + MIDDLE_OFFSET <= STATE_LEN {
                start + MIDDLE_OFFSET
            } else {
                start + MIDDLE_OFFSET - STATE_LEN
            };
            let current = u32x16::from_slice(simd, &self.key[start..][..LANES]);
            let next = u32x16::from_slice(simd, &self.key[start + 1..][..LANES]);
            let middle = u32x16::from_slice(simd, &self.key[middle..][..LANES]);
            let joined = (current & 0x8000_0000) | (next & 0x7fff_ffff);
            let all_ones_if_odd = u32x16::splat(simd, 0) - (next & 1);
            let twisted = middle ^ (joined >> 1) ^ (all_ones_if_odd & 0x9908_b0df);
            twisted.store_slice(&mut self.key[start..][..LANES]);
            if start == 0 {
                twisted.store_slice(&mut self.key[STATE_LEN..]);
            }
        }
        for (word, &state) in self.block.iter_mut().zip(&self.key) {
            *word = temper_word(state);
        }
    }
}

#[inline(always)]
fn temper_word(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c_5680;
    word ^= (word << 15) & 0xefc6_0000;
    word ^ (word >> 18)
}

impl BitGenerator for Mt19937 {
    #[inline]
    fn next_words(&mut self, limit: usize) -> &[u32] {
        if self.used == STATE_LEN {
            self.refill_block();
        }
        let start = self.used;
        self.used += limit.min(STATE_LEN - start);
        &self.block[start..self.used]
    }

    fn try_clone(&self) -> crate::Result<Box<dyn BitGenerator>> {
        Ok(Box::new(self.clone()))
    }

    fn clone_if_native(&self) -> Option<Mt19937> {
        Some(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run_on_every_back_end;

    #[test]
    fn output_matches_the_cpp_standard_test_vector() {
        run_on_every_back_end(|| {
            let mut rng = Mt19937::new(5489);
            assert_eq!((0..10_000).map(|_| rng.next_u32()).last(), Some(4_123_659_995));
        });
    }

    #[test]
    fn restored_state_reproduces_the_stream() {
        for used in [0, 1, 623, 624, 625] {
            let mut rng = Mt19937::new(1);
            (0..used).for_each(|_| _ = rng.next_u32());
            let (key, position) = rng.state();
            let mut copy = Mt19937::from_state(key.try_into().unwrap(), position);
            assert!((0..2000).all(|_| rng.next_u32() == copy.next_u32()));
        }
    }
}
