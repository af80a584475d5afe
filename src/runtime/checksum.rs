//! A checksum that detects writes into a buffer. It is never persisted.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::threads;
use crate::Result;

/// Returns a hash of `bytes` that is independent of the thread count.
pub fn compute_checksum(bytes: &[u8]) -> Result<u64> {
    let chunks = bytes.chunks(1 << 20).zip(0..);
    let hashes = threads::map_tasks(bytes.len() / 8, chunks, |(chunk, index)| {
        Ok(xxh3_64_with_seed(chunk, index))
    })?;
    Ok(hashes.into_iter().fold(0, u64::wrapping_add))
}

#[cfg(test)]
mod tests {
    use super::compute_checksum;

    #[test]
    fn checksum_depends_on_the_chunk_of_a_changed_byte() {
        let checksums = [0, 1 << 20, 2 << 20, 3 << 20].map(|position| {
            let mut bytes = vec![0; 4 << 20];
            bytes[position] = 1;
            compute_checksum(&bytes).unwrap()
        });
        assert_eq!(std::collections::HashSet::from(checksums).len(), 4);
    }
}
