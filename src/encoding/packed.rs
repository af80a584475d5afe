//! Short strings packed into integers, which are compared and hashed without branches or pointers.

use num_traits::AsPrimitive;

use super::factorizer::HashKey;
use crate::runtime::memory;

/// 64 bytes of 0xff and 64 zero bytes, so that the mask for any prefix length is a subslice.
static PREFIX_MASKS: [u8; 128] = {
    let mut mask = [0; 128];
    *mask.first_chunk_mut().unwrap() = [u8::MAX; 64];
    mask
};

/// A string's bytes in big-endian order, zero padding, and the length in the last byte. The derived
/// order equals the lexicographic order of the bytes.
#[derive(Clone, Copy, Eq, PartialOrd, Ord)]
pub(super) struct PackedString<const N: usize>([u64; N]);

impl<const N: usize> PackedString<N> {
    /// Packs `value`, which must be shorter than `8 * N` bytes.
    #[inline(always)]
    pub fn new(value: &[u8]) -> Self {
        let (mut words, len) = ([0; N], value.len());
        if let (2.., Some(prefix)) = (N, value.get(..8 * (N - 1))) {
            for (word, bytes) in words.iter_mut().zip(prefix.as_chunks().0) {
                *word = u64::from_be_bytes(*bytes);
            }
            words[N - 1] = read_word(value, 8 * (N - 1));
        } else if N > 2 && len >= 8 {
            words = std::array::from_fn(|index| read_word(value, 8 * index));
        } else if let (Some(head), Some(tail)) = (value.first_chunk(), value.last_chunk()) {
            let [head, tail] = [head, tail].map(|bytes| u64::from(u32::from_be_bytes(*bytes)));
            words[0] = head << 32 | tail << (64 - 8 * len);
        } else if len > 0 {
            let shift_byte = |offset: usize| u64::from(value[offset]) << (56 - 8 * offset);
            words[0] = shift_byte(0) | shift_byte(len / 2) | shift_byte(len - 1);
        }
        words[N - 1] |= len as u64;
        Self(words)
    }

    /// Packs the contiguous strings that `offsets` delimit in `bytes` into `out`. Each read extends
    /// past the string's end, and the excess bytes are masked.
    #[inline(always)]
    pub fn pack_contiguous<O: AsPrimitive<usize>>(offsets: &[O], bytes: &[u8], out: &mut [Self]) {
        for ((out, start), end) in out.iter_mut().zip(offsets).zip(&offsets[1..]) {
            let (start, len) = (start.as_(), end.as_() - start.as_());
            memory::prefetch(bytes, start + 4096);
            let Some(loaded) = bytes.get(start..start + 8 * N) else {
                *out = Self::new(&bytes[start..start + len]);
                continue;
            };
            let mask = &PREFIX_MASKS[64 - len % 64..][..8 * N];
            let word = |bytes: &[u8], index: usize| u64::from_ne_bytes(bytes.as_chunks().0[index]);
            let mut words =
                std::array::from_fn(|index| u64::from_be(word(loaded, index) & word(mask, index)));
            words[N - 1] |= len as u64;
            *out = Self(words);
        }
    }
}

/// Reads the big-endian word at `start`, zero-padded at the end. `value` has at least 8 bytes.
#[inline(always)]
fn read_word(value: &[u8], start: usize) -> u64 {
    let offset = start.min(value.len() - 8);
    let loaded =
        u64::from_be_bytes(value[offset..offset + 8].try_into().expect("the slice has 8 bytes"));
    loaded.unbounded_shl(8 * (start - offset) as u32)
}

impl<const N: usize> Default for PackedString<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> PartialEq for PackedString<N> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |differing, (a, b)| differing | (a ^ b)) == 0
    }
}

impl<const N: usize> HashKey for PackedString<N> {
    #[inline(always)]
    fn hash(&self, seed: u64) -> u64 {
        if N == 1 {
            return self.0[0].hash(seed);
        }
        // One 128-bit product mixes two words. The seed makes a zero factor improbable.
        let hash = self.0[1..].iter().fold(self.0[0] ^ seed, |hash, word| {
            let product = u128::from(hash) * u128::from(word ^ seed.rotate_left(29));
            product as u64 ^ (product >> 64) as u64
        });
        hash.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline(always)]
    fn as_word(&self) -> Option<u64> {
        (N == 1).then_some(self.0[0])
    }
}
