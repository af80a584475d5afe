//! Assigns consecutive ids to distinct keys, one block at a time.
//!
//! A general-purpose hash map branches on each probe, which serializes its cache misses. This table
//! probes a block of keys in branch-free passes, so that the misses overlap.

use std::hash::{BuildHasher, RandomState};

use fearless_simd::Simd;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Code;
use super::few_keys::PerfectHashTable;
use crate::Result;
use crate::runtime::{memory, vectorized};

/// The maximum number of keys per call to [`Factorizer::factorize_block`].
pub(super) const BLOCK_LEN: usize = 1024;

const PREFETCH_DISTANCE: usize = 48;

/// A value that can be hashed and ordered, and therefore encoded.
pub trait HashKey: Copy + Default + Ord + Send + Sync {
    /// Returns a seeded hash whose high bits are the best distributed. If [`Self::as_word`] gives
    /// a value, distinct keys must have distinct hashes.
    fn hash(&self, seed: u64) -> u64;

    /// Returns the key's bits if the type fits 64 bits, and otherwise `None`.
    fn as_word(&self) -> Option<u64> {
        None
    }
}

macro_rules! impl_hash_key {
    ($($integer:ty),+) => {$(
        impl HashKey for $integer {
            /// Each step is a bijection. 64-bit products have vector instructions, unlike the
            /// 128-bit ones of most hashers.
            #[inline(always)]
            #[allow(clippy::cast_lossless)]
            fn hash(&self, seed: u64) -> u64 {
                let mixed = (*self as u64 ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
            }

            #[inline(always)]
            #[allow(clippy::cast_lossless)]
            fn as_word(&self) -> Option<u64> {
                Some(*self as u64)
            }
        }
    )+};
}
impl_hash_key!(i8, i16, i32, i64, u8, u16, u32, u64);

impl HashKey for &[u8] {
    #[inline]
    fn hash(&self, seed: u64) -> u64 {
        xxh3_64_with_seed(self, seed)
    }
}

/// The distance of a key from its first slot is stored in two bits, and saturates at this value.
const MAX_DISTANCE: u64 = 3;
/// No key has this entry, because every id is less than the largest one that fits.
const EMPTY_ENTRY: u64 = u64::MAX;
/// An id that no key has.
const NO_MATCH: u32 = u32::MAX - 1;

/// The bit layout of a table of `2^index_bits` slots, which is at most a quarter full.
///
/// The high bits of a hash select the first slot. An entry stores the other bits, then the distance
/// from that slot, then the id. So one 8-byte entry determines the entire hash, and the table needs
/// half as many pages as one that stores keys.
#[derive(Clone, Copy, Default)]
struct EntryLayout {
    index_bits: u32,
}

impl EntryLayout {
    #[inline(always)]
    fn count_slots(self) -> usize {
        1 << self.index_bits
    }

    #[inline(always)]
    fn compute_first_slot(self, hash: u64) -> u32 {
        (hash >> (64 - self.index_bits)) as u32
    }

    /// Returns the entry of `hash` at `distance` from its first slot, with an id of 0.
    #[inline(always)]
    fn compute_tag(self, hash: u64, distance: u64) -> u64 {
        hash << self.index_bits | distance.min(MAX_DISTANCE) << (self.index_bits - 2)
    }

    /// Returns whether the XOR of an entry and a tag is an id, which means that they match.
    #[inline(always)]
    fn is_id(self, difference: u64) -> bool {
        difference >> (self.index_bits - 2) == 0
    }
}

/// An open-addressing hash table that maps each distinct key to a consecutive id.
#[derive(Default)]
pub(super) struct Factorizer<K> {
    /// The distinct keys, indexed by id.
    pub keys: Vec<K>,
    /// An extra slot at the end stays empty, so that every other slot has a successor.
    slots: Vec<u64>,
    few_keys: PerfectHashTable,
    layout: EntryLayout,
    seed: u64,
    /// For each key of the block: its hash, the next slot to probe, and its first two entries.
    hashes: Vec<u64>,
    probe_slots: Vec<u32>,
    entries: Vec<[u64; 2]>,
    /// The indices in the block of the keys that are still unresolved.
    unresolved: Vec<u16>,
}

impl<K: HashKey> Factorizer<K> {
    /// Creates an empty table with a random seed.
    pub fn new() -> Self {
        Self { seed: RandomState::new().hash_one(()), ..Self::default() }
    }

    /// Writes the id of each key to `ids`, and inserts new keys. `block` has 1 to [`BLOCK_LEN`]
    /// keys. An id that does not fit `N` wraps around.
    pub fn factorize_block<N: Code>(&mut self, block: &[K], ids: &mut [N]) -> Result<()> {
        if !vectorized!(simd => self.few_keys.match_keys(simd, &self.keys, block, ids)) {
            self.reserve_slots(block.len())?;
            vectorized!(simd => {
                self.probe_first_slots(simd, block, ids);
                self.probe_remaining_slots(block, ids);
            });
        }
        Ok(())
    }

    #[inline(always)]
    fn probe_first_slots<S: Simd, N: Code>(&mut self, simd: S, block: &[K], ids: &mut [N]) {
        let (seed, layout, mask) = (self.seed, self.layout, self.layout.count_slots() - 1);
        let slots = &self.slots[..mask + 2];
        let is_word = block[0].as_word().is_some();
        self.hashes.resize(block.len(), 0);
        self.entries.resize(block.len().next_multiple_of(8), [0; 2]);
        self.probe_slots.resize(self.entries.len() + PREFETCH_DISTANCE, 0);
        for ((hash, slot), key) in self.hashes.iter_mut().zip(&mut self.probe_slots).zip(block) {
            *hash = key.hash(seed);
            *slot = layout.compute_first_slot(*hash);
            if !is_word {
                // This also keeps the compiler from vectorizing 128-bit products, which is slower.
                memory::prefetch(slots, *slot as usize);
            }
        }
        let probe_slots = self.probe_slots.as_chunks::<8>().0;
        let probe_slots = probe_slots.iter().zip(&probe_slots[PREFETCH_DISTANCE / 8..]);
        for (entries, (current, upcoming)) in
            self.entries.as_chunks_mut::<8>().0.iter_mut().zip(probe_slots)
        {
            for lane in 0..8 {
                memory::prefetch(slots, upcoming[lane] as usize);
                let slot = current[lane] as usize & mask;
                entries[lane].copy_from_slice(&slots[slot..slot + 2]);
            }
        }
        let mut matches = [0; BLOCK_LEN];
        for (([first, second], &hash), id) in
            self.entries.iter().zip(&self.hashes).zip(&mut matches)
        {
            let (first, second) =
                (first ^ layout.compute_tag(hash, 0), second ^ layout.compute_tag(hash, 1));
            let difference = if layout.is_id(first) { first } else { second };
            *id = if layout.is_id(difference) { difference } else { NO_MATCH.into() } as u32;
        }
        if !is_word {
            discard_false_matches(&self.keys, block, &mut matches);
        }
        ids.iter_mut().zip(&matches).for_each(|(id, &matched)| *id = N::new(matched as usize));
        self.unresolved.resize(block.len(), 0);
        let mut n_unresolved = 0;
        for (matches, start) in matches.as_chunks().0.iter().zip((0..block.len()).step_by(64)) {
            let mut bits = u32::compute_range_mask(simd, matches, &(NO_MATCH..NO_MATCH + 1));
            while bits != 0 {
                let index = start + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                // An empty slot is probed again, to insert the key there.
                let probe_slot = &mut self.probe_slots[index];
                let [first, second] = self.entries[index].map(|entry| entry != EMPTY_ENTRY);
                // Only a word's tag proves that the second entry belongs to another key.
                *probe_slot += u32::from(first) + u32::from(first & second & is_word);
                memory::prefetch(slots, *probe_slot as usize);
                self.unresolved[n_unresolved] = index as u16;
                n_unresolved += 1;
            }
        }
        self.unresolved.truncate(n_unresolved);
    }

    /// Probes one more slot per pass for each unresolved key, and inserts the key if it is empty.
    #[inline(always)]
    fn probe_remaining_slots<N: Code>(&mut self, block: &[K], ids: &mut [N]) {
        let (layout, mask) = (self.layout, self.layout.count_slots() - 1);
        let (slots, probe_slots) = (&mut self.slots[..=mask], self.probe_slots.as_mut_slice());
        let (hashes, mut unresolved) = (self.hashes.as_slice(), self.unresolved.as_mut_slice());
        while !unresolved.is_empty() {
            let mut n_unresolved = 0;
            for pending_index in 0..unresolved.len() {
                let index = usize::from(unresolved[pending_index]);
                let (key, hash, probe_slot) = (&block[index], hashes[index], probe_slots[index]);
                let distance = u64::from(probe_slot - layout.compute_first_slot(hash));
                let tag = layout.compute_tag(hash, distance);
                let entry = &mut slots[probe_slot as usize & mask];
                if *entry == EMPTY_ENTRY {
                    *entry = tag | self.keys.len() as u64;
                    self.keys.push(*key);
                }
                let difference = *entry ^ tag;
                let is_tag_exact = key.as_word().is_some() && distance < MAX_DISTANCE;
                let is_match = if is_tag_exact {
                    layout.is_id(difference)
                } else {
                    layout.is_id(difference) && self.keys[difference as usize] == *key
                };
                (ids[index], probe_slots[index]) = (N::new(difference as usize), probe_slot + 1);
                unresolved[n_unresolved] = index as u16;
                n_unresolved += usize::from(!is_match);
            }
            unresolved = &mut unresolved[..n_unresolved];
        }
    }

    fn reserve_slots(&mut self, n_new: usize) -> Result<()> {
        memory::reserve(&mut self.keys, n_new)?;
        // A low load factor is worthwhile while the table is small.
        let n_keys = self.keys.len();
        let n_slots = (16 * n_keys).min(1 << 15).max(4 * (n_keys + n_new + 1)).next_power_of_two();
        if self.slots.len() > n_slots {
            return Ok(());
        }
        self.slots = Vec::new();
        self.slots = memory::allocate_filled(EMPTY_ENTRY, n_slots + 1)?;
        self.layout = EntryLayout { index_bits: n_slots.ilog2() };
        let (seed, layout, slots) = (self.seed, self.layout, self.slots.as_mut_slice());
        for (key, id) in self.keys.iter().zip(0..) {
            let upcoming = self.keys.get(id as usize + PREFETCH_DISTANCE).unwrap_or(key);
            memory::prefetch(slots, layout.compute_first_slot(upcoming.hash(seed)) as usize);
            let (hash, mut distance) = (key.hash(seed), 0);
            let first_slot = layout.compute_first_slot(hash) as usize;
            while slots[(first_slot + distance) & (n_slots - 1)] != EMPTY_ENTRY {
                distance += 1;
            }
            slots[(first_slot + distance) & (n_slots - 1)] =
                layout.compute_tag(hash, distance as u64) | id;
        }
        Ok(())
    }
}

/// Replaces by [`NO_MATCH`] each of `matches` whose key in `keys` differs from the one in `block`.
#[inline(always)]
fn discard_false_matches<K: HashKey>(keys: &[K], block: &[K], matches: &mut [u32; BLOCK_LEN]) {
    for (index, key) in block.iter().enumerate().take(BLOCK_LEN) {
        memory::prefetch(keys, matches[(index + 16) % BLOCK_LEN] as usize);
        if keys.get(matches[index] as usize) != Some(key) {
            matches[index] = NO_MATCH;
        }
    }
}
