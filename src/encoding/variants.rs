//! Finding ids that differ only in surrounding whitespace or in case.

use std::borrow::Cow;
use std::collections::HashMap;

use super::Text;
use crate::runtime::interrupt::InterruptChecker;
use crate::{Error, Result};

/// Returns two rows whose ids differ but are equal after trimming whitespace, and after lowercasing
/// if `ignore_case` is true. Returns `None` if there are none.
pub fn find_spelling_variants(ids: &Text, ignore_case: bool) -> Result<Option<[usize; 2]>> {
    // One of the two is changed by normalization, and usually none is, so only those are stored.
    let (mut changed, mut checker) = (HashMap::new(), InterruptChecker::default());
    for row in 0..ids.n_rows() {
        let normalized = normalize_id(ids.get(row), ignore_case);
        if *normalized != *ids.get(row) {
            changed.try_reserve(1).map_err(|_| Error::OutOfMemory)?;
            changed.entry(normalized).or_insert(row);
        }
        checker.advance(4)?;
    }
    for row in (0..ids.n_rows()).take_while(|_| !changed.is_empty()) {
        let other = changed.get(&normalize_id(ids.get(row), ignore_case));
        if let Some(&other) = other.filter(|&&other| ids.get(other) != ids.get(row)) {
            return Ok(Some([row, other]));
        }
        checker.advance(16)?;
    }
    Ok(None)
}

#[inline]
fn normalize_id(id: &[u8], ignore_case: bool) -> Cow<'_, [u8]> {
    let is_trimmed = [id.first(), id.last()].into_iter().flatten().all(u8::is_ascii_graphic);
    if is_trimmed && !ignore_case {
        return id.into();
    }
    match str::from_utf8(id) {
        Ok(text) if ignore_case => text.trim().to_lowercase().into_bytes().into(),
        Ok(text) => text.trim().as_bytes().into(),
        Err(_) => id.into(),
    }
}
