//! Finds the ids of keys among a few known ones, such as class labels, without probing.

use fearless_simd::{prelude::*, u64x8};

use super::Code;
use super::factorizer::HashKey;

/// About three in five seeds give this many keys distinct slots.
const MAX_KEYS: usize = 64;
const INDEX_BITS: u32 = 12;
const MAX_SEEDS: u64 = 16;

/// A table in which no two known keys share a slot.
#[derive(Default)]
pub(super) struct PerfectHashTable {
    /// The id in each slot, and 0 in the unused ones. It is `None` if no seed was found.
    ids: Option<Box<[u8; 1 << INDEX_BITS]>>,
    seed: u64,
    /// The number of known keys at the previous call, and when `ids` was built.
    n_previous_keys: usize,
    n_keys: usize,
}

impl PerfectHashTable {
    /// Writes the index in `known` of each key of `block` to `ids`. Returns false, and leaves `ids`
    /// unspecified, if a key is unknown or `known` has too many.
    #[inline(always)]
    pub fn match_keys<S: Simd, K: HashKey, N: Code>(
        &mut self,
        simd: S,
        known: &[K],
        block: &[K],
        ids: &mut [N],
    ) -> bool {
        if !(1..=MAX_KEYS).contains(&known.len()) {
            return false;
        }
        // Up to this many keys, one vector comparison per key is faster than a look-up.
        let max_compared = if S::u32s::LEN > 4 { S::u32s::LEN } else { 0 };
        if block[0].as_word().is_some() && known.len() <= max_compared {
            return compare_with_each_key(simd, known, block, ids);
        }
        // The table is built only after a block has added no key, so it is seldom rebuilt.
        if std::mem::replace(&mut self.n_previous_keys, known.len()) != known.len() {
            return false;
        }
        if self.n_keys != known.len() {
            self.rebuild_table(known);
        }
        let (Some(table), seed) = (&self.ids, self.seed) else { return false };
        let mut padded = [known[0]; MAX_KEYS];
        padded[..known.len()].copy_from_slice(known);
        for (key, out) in block.iter().zip(ids) {
            let id = usize::from(table[compute_slot(key, seed)]) % MAX_KEYS;
            if padded[id] != *key {
                return false;
            }
            *out = N::new(id);
        }
        true
    }

    fn rebuild_table<K: HashKey>(&mut self, known: &[K]) {
        self.n_keys = known.len();
        for _ in 0..MAX_SEEDS {
            self.seed = self.seed.hash(1);
            let mut ids = Box::new([0; 1 << INDEX_BITS]);
            known.iter().zip(0..).for_each(|(key, id)| ids[compute_slot(key, self.seed)] = id);
            if known.iter().zip(0..).all(|(key, id)| ids[compute_slot(key, self.seed)] == id) {
                self.ids = Some(ids);
                return;
            }
        }
        self.ids = None;
    }
}

#[inline(always)]
fn compute_slot<K: HashKey>(key: &K, seed: u64) -> usize {
    // One product suffices for a word, since a seed that collides is replaced.
    let hash = key.as_word().map_or_else(|| key.hash(seed), |word| word.wrapping_mul(seed | 1));
    (hash >> (64 - INDEX_BITS)) as usize
}

/// Compares each key with every known key. Returns true if all keys matched.
#[inline(always)]
fn compare_with_each_key<S: Simd, K: HashKey, N: Code>(
    simd: S,
    known: &[K],
    block: &[K],
    ids: &mut [N],
) -> bool {
    const TILE: usize = 32;
    let (tiles, rest) = block.as_chunks::<TILE>();
    if !rest.is_empty() {
        return false;
    }
    let word = |key: &K| key.as_word().unwrap_or(0);
    for (tile, ids) in tiles.iter().zip(ids.as_chunks_mut::<TILE>().0) {
        let mut matches = [u64x8::splat(simd, u64::MAX); TILE / 8];
        for (known, id) in known.iter().zip(0_u64..) {
            for (matches, keys) in matches.iter_mut().zip(tile.as_chunks::<8>().0) {
                let is_equal = u64x8::from_fn(simd, |lane| word(&keys[lane])).simd_eq(word(known));
                *matches = is_equal.select(u64x8::splat(simd, id), *matches);
            }
        }
        let (mut flat, mut combined) = ([0; TILE], 0);
        for (matches, flat) in matches.iter().zip(flat.as_chunks_mut::<8>().0) {
            matches.store_slice(flat);
        }
        for lane in 0..TILE {
            ids[lane] = N::new(flat[lane] as usize);
            combined |= flat[lane];
        }
        if combined == u64::MAX {
            return false;
        }
    }
    true
}
