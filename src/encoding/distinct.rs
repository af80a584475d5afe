//! Ranks keys of any ordered type: by hashing if few are distinct, and otherwise by sorting.

use super::codes::{look_up_codes, look_up_codes_in_place};
use super::factorizer::{BLOCK_LEN, Factorizer, HashKey};
use super::{Code, Labels, with_width};
use crate::Result;
use crate::runtime::interrupt::{self, InterruptChecker};
use crate::runtime::{memory, sort::sort, threads};

/// With more distinct keys than this, the hash table's cache misses make sorting faster.
pub(super) const MAX_HASHED_KEYS: usize = 1 << 19;

/// A callback that fills a slice with the keys of consecutive rows, from the given row on.
type ReadKeys<'a, K> = dyn Fn(usize, &mut [K]) + Sync + 'a;

/// Labels each of `n_rows` rows with the rank of its key among the distinct keys.
pub(super) fn encode_keys<K: HashKey>(n_rows: usize, read: &ReadKeys<K>) -> Result<Labels> {
    // 8-bit ids save memory bandwidth, which matters only for a long column.
    if n_rows >= threads::MIN_CHUNK_LEN
        && let Some(labels) = encode_by_hashing::<K, u8>(n_rows, read, 1 << 8)?
    {
        return Ok(labels);
    }
    encode_by_hashing::<K, u32>(n_rows, read, MAX_HASHED_KEYS)?
        .map_or_else(|| encode_by_sorting(n_rows, read), Ok)
}

/// Factorizes one chunk per thread, and then converts the ids to ranks. Returns `None` if a chunk
/// has more than `max_distinct` distinct keys.
fn encode_by_hashing<K: HashKey, N: Code>(
    n_rows: usize,
    read: &ReadKeys<K>,
    max_distinct: usize,
) -> Result<Option<Labels>> {
    let chunk_len = n_rows.div_ceil(threads::count_threads(n_rows)).max(1);
    let mut ids: Vec<N> = memory::allocate_for_overwrite(n_rows)?;
    let chunks = (0..).step_by(chunk_len).zip(ids.chunks_mut(chunk_len));
    let factorizers = threads::map_tasks(n_rows, chunks, |(start, out)| {
        factorize_chunk(start, read, max_distinct, out)
    })?;
    let Some(factorizers) = factorizers.into_iter().collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };

    // The chunks have most keys in common, so merging by hash is faster than sorting them all.
    let mut factorizers = factorizers.into_iter();
    let Some(mut merged) = factorizers.next() else { return Ok(Some(Labels::new(ids, 0))) };
    let mut tables = vec![memory::collect(0..merged.keys.len() as u32)?];
    for keys in factorizers.map(|factorizer| factorizer.keys) {
        let mut table = memory::allocate_zeroed(keys.len())?;
        for (keys, ids) in keys.chunks(BLOCK_LEN).zip(table.chunks_mut(BLOCK_LEN)) {
            merged.factorize_block(keys, ids)?;
        }
        tables.push(table);
        interrupt::check_pending()?;
    }
    let mut entries =
        memory::collect(merged.keys.iter().copied().zip(0..merged.keys.len() as u32))?;
    drop(merged);
    let (ranks, n_labels) = rank_entries(&mut entries)?;
    with_width!(n_labels, C => {
        let rank_of = |id: u32| <C as Code>::new(ranks[id as usize] as usize);
        let tables =
            tables.into_iter().map(|table| memory::collect(table.into_iter().map(rank_of)));
        let codes = remap_ids(ids, chunk_len, &tables.collect::<Result<Vec<_>>>()?)?;
        Ok(Some(Labels::new(codes, n_labels)))
    })
}

fn factorize_chunk<K: HashKey, N: Code>(
    first_row: usize,
    read: &ReadKeys<K>,
    max_distinct: usize,
    ids: &mut [N],
) -> Result<Option<Factorizer<K>>> {
    let (mut block, mut checker) =
        (vec![K::default(); BLOCK_LEN.min(ids.len())], InterruptChecker::default());
    let mut factorizer = Factorizer::new();
    for (ids, start) in ids.chunks_mut(BLOCK_LEN).zip((first_row..).step_by(BLOCK_LEN)) {
        let block = &mut block[..ids.len()];
        read(start, block);
        factorizer.factorize_block(block, ids)?;
        if factorizer.keys.len() > max_distinct {
            return Ok(None);
        }
        checker.advance(BLOCK_LEN)?;
    }
    Ok(Some(factorizer))
}

/// Maps the ids of each chunk through that chunk's table, in place if `N` and `C` have one size.
fn remap_ids<N: Code, C: Code>(ids: Vec<N>, chunk_len: usize, tables: &[Vec<C>]) -> Result<Vec<C>> {
    let n_rows = ids.len();
    match bytemuck::try_cast_vec::<N, C>(ids) {
        Ok(mut codes) => {
            let chunks = codes.chunks_mut(chunk_len).zip(tables);
            threads::for_each(n_rows, chunks, |(codes, table)| {
                look_up_codes_in_place(codes, table);
                Ok(())
            })?;
            Ok(codes)
        }
        Err((_, ids)) => {
            let mut codes = memory::allocate_for_overwrite(n_rows)?;
            let chunks = ids.chunks(chunk_len).zip(tables).zip(codes.chunks_mut(chunk_len));
            threads::for_each(n_rows, chunks, |((ids, table), codes)| {
                look_up_codes(ids, table, codes);
                Ok(())
            })?;
            Ok(codes)
        }
    }
}

fn encode_by_sorting<K: HashKey>(n_rows: usize, read: &ReadKeys<K>) -> Result<Labels> {
    let (mut entries, mut keys) = (memory::with_capacity(n_rows)?, [K::default(); BLOCK_LEN]);
    let mut checker = InterruptChecker::default();
    for rows in threads::split_range(n_rows, BLOCK_LEN) {
        checker.advance(BLOCK_LEN)?;
        read(rows.start, &mut keys[..rows.len()]);
        entries.extend(keys.iter().copied().zip(rows.start as u32..rows.end as u32));
    }
    let (ranks, n_labels) = rank_entries(&mut entries)?;
    Ok(Labels::new(ranks, n_labels))
}

/// Sorts `(key, position)` entries. Returns the rank at each position and the number of distinct
/// keys.
fn rank_entries<K: Copy + Ord + Send>(entries: &mut [(K, u32)]) -> Result<(Vec<u32>, usize)> {
    sort(entries)?;
    let mut ranks = memory::allocate_zeroed(entries.len())?;
    let mut n_distinct = 0;
    for range in interrupt::iterate_chunks(entries.len()) {
        for sorted in range? {
            let (key, position) = entries[sorted];
            n_distinct += u32::from(sorted == 0 || key != entries[sorted - 1].0);
            ranks[position as usize] = n_distinct - 1;
        }
    }
    Ok((ranks, n_distinct as usize))
}
