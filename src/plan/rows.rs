//! Compact representations of the rows of a train or test set.

use std::ops::{Deref, Range};
use std::sync::Arc;

use smallvec::SmallVec;

use super::RowMask;
use crate::encoding::Labels;
use crate::runtime::memory;
use crate::{Error, Result};

/// The train set and the test set of one split.
#[derive(Clone)]
pub struct Split {
    pub train: Rows,
    pub test: Rows,
}

/// A sequence of row indices, stored as ranges, as a bitmap or explicitly.
#[derive(Clone)]
pub enum Rows {
    Ranges(RowRanges),
    /// The rows whose bit equals `set`, ascending.
    Masked {
        mask: Arc<RowMask>,
        set: bool,
    },
    /// `rows[span]`, in that order.
    Explicit {
        rows: Arc<Vec<u32>>,
        span: Range<usize>,
    },
}

impl Rows {
    /// Wraps `rows`, preserving their order and any duplicates.
    pub fn from_indices(rows: Vec<u32>) -> Self {
        Self::Explicit { span: 0..rows.len(), rows: Arc::new(rows) }
    }

    /// Returns `rows` in the representation that is fastest to gather. Fails unless each is in
    /// `0..n_rows`.
    pub fn compress_indices(rows: &[i64], n_rows: usize) -> Result<Self> {
        // The copy is checked, because another thread may modify `rows`.
        let to_row = |&row: &i64| u32::try_from(row).unwrap_or(u32::MAX);
        let copy = memory::collect(rows.iter().map(to_row))?;
        if let Some(position) = copy.iter().position(|&row| row as usize >= n_rows) {
            return Err(Error::Invalid(format!(
                "A split of cv has an index outside its {n_rows} rows: {}.",
                rows[position]
            )));
        }
        if copy.len() < n_rows / 16 || !copy.is_sorted_by(|a, b| a < b) {
            return Ok(Self::from_indices(copy));
        }
        let n_gaps = copy.windows(2).filter(|pair| pair[0] + 1 != pair[1]).count();
        if n_gaps > copy.len() / 64 {
            return RowMask::from_rows(n_rows, &copy).map(Self::from_mask);
        }
        let runs = copy.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as u32);
        RowRanges::union(runs).map(Self::Ranges)
    }

    /// Returns the rows that have `label`, in ascending order.
    pub fn from_label(labels: &Labels, label: u32) -> Result<Self> {
        Self::from_label_ranges(Some(labels), (label..label + 1).into())
    }

    /// Returns the rows whose label is in `ranges`, in ascending order. If `labels` is `None`, the
    /// label of a row is its index.
    pub fn from_label_ranges(labels: Option<&Labels>, ranges: RowRanges) -> Result<Self> {
        let Some(labels) = labels else { return Ok(Self::Ranges(ranges)) };
        if let Some(rows) = labels.find_few_rows(&ranges)? {
            return RowRanges::union(rows.iter().map(|&row| row as u32..row as u32 + 1))
                .map(Self::Ranges);
        }
        RowMask::from_labels(labels, &ranges).map(Self::from_mask)
    }

    /// Returns the rows whose label is outside `ranges`, and then those whose label is in `ranges`.
    /// If `labels` is `None`, the label of a row is its index.
    pub fn partition_by_label(
        labels: Option<&Labels>,
        ranges: RowRanges,
        n_rows: usize,
    ) -> Result<(Self, Self)> {
        let selected = Self::from_label_ranges(labels, ranges)?;
        let rest = match &selected {
            Self::Ranges(ranges) => Self::Ranges(ranges.complement(n_rows)?),
            Self::Masked { mask, set } => Self::Masked { mask: mask.clone(), set: !set },
            Self::Explicit { .. } => {
                unreachable!("from_label_ranges never returns explicit indices")
            }
        };
        Ok((rest, selected))
    }

    /// Returns those of these rows whose label is less than `limit`, in ascending order.
    pub fn filter_labels_below(&self, labels: &Labels, limit: u32) -> Result<Self> {
        match self {
            Self::Ranges(ranges) if self.count() * 64 <= labels.n_rows() => {
                let rows = ranges.iter().cloned().flatten();
                let kept = rows.filter(|&row| labels.get(row as usize) < limit as usize);
                RowRanges::union(kept.map(|row| row..row + 1)).map(Self::Ranges)
            }
            _ => self.intersection(
                &Self::from_label_ranges(Some(labels), (0..limit).into())?,
                labels.n_rows(),
            ),
        }
    }

    /// Wraps the rows that are set in `mask`.
    pub fn from_mask(mask: RowMask) -> Self {
        Self::Masked { mask: Arc::new(mask), set: true }
    }

    /// Returns these rows as a mask over `n_rows` rows, which discards order and duplicates.
    pub fn to_mask(&self, n_rows: usize) -> Result<RowMask> {
        match self {
            Self::Ranges(ranges) => RowMask::from_ranges(n_rows, ranges),
            Self::Masked { mask, set } => mask.copy_or_complement(!set),
            Self::Explicit { rows, span } => RowMask::from_rows(n_rows, &rows[span.clone()]),
        }
    }

    /// Returns the rows that are in both `self` and `other`, in ascending order.
    pub fn intersection(&self, other: &Self, n_rows: usize) -> Result<Self> {
        let mut common = self.to_mask(n_rows)?;
        match other {
            Self::Masked { mask, set } => common.retain_matching(mask, *set),
            _ => common.retain_matching(&other.to_mask(n_rows)?, true),
        }
        Ok(Self::from_mask(common))
    }

    /// Returns the number of indices, including duplicates.
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::Ranges(ranges) => ranges.iter().map(ExactSizeIterator::len).sum(),
            Self::Masked { mask, set: true } => mask.count(),
            Self::Masked { mask, set: false } => mask.n_rows() - mask.count(),
            Self::Explicit { span, .. } => span.len(),
        }
    }
}

/// Non-empty ranges in ascending order, which neither overlap nor are adjacent.
#[derive(Clone, Default)]
pub struct RowRanges(SmallVec<[Range<u32>; 4]>);

impl RowRanges {
    /// Returns the union of `ranges`, which must be sorted by start.
    #[inline]
    pub fn union(ranges: impl Iterator<Item = Range<u32>>) -> Result<Self> {
        let mut union = Self::default();
        for range in ranges {
            match union.0.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => union.push(range)?,
            }
        }
        Ok(union)
    }

    /// Returns the ranges of `0..len` that these do not cover.
    #[inline]
    pub fn complement(&self, len: usize) -> Result<Self> {
        let (mut gaps, mut start) = (Self::default(), 0);
        for range in self.iter() {
            gaps.push(start..range.start)?;
            start = range.end;
        }
        gaps.push(start..len as u32)?;
        Ok(gaps)
    }

    #[inline]
    fn push(&mut self, range: Range<u32>) -> Result<()> {
        if !range.is_empty() {
            if self.0.len() == self.0.capacity() {
                self.0.try_reserve(1).map_err(|_| Error::OutOfMemory)?;
            }
            self.0.push(range);
        }
        Ok(())
    }
}

impl From<Range<u32>> for RowRanges {
    fn from(range: Range<u32>) -> Self {
        Self((!range.is_empty()).then_some(range).into_iter().collect())
    }
}

impl Deref for RowRanges {
    type Target = [Range<u32>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::to_vec;

    #[test]
    fn compressed_indices_keep_their_order_and_duplicates() {
        let compress = |rows: Vec<i64>| {
            let compressed = Rows::compress_indices(&rows, 1000).unwrap();
            assert!(to_vec(&compressed).unwrap().into_iter().map(i64::from).eq(rows));
            compressed
        };
        assert!(matches!(compress((0..200).chain(400..1000).collect()), Rows::Ranges(_)));
        assert!(matches!(compress((0..1000).step_by(3).collect()), Rows::Masked { .. }));
        for rows in [vec![], vec![5], (0..1000).rev().collect(), (0..500).chain(499..600).collect()]
        {
            assert!(matches!(compress(rows), Rows::Explicit { .. }));
        }
    }

    #[test]
    fn out_of_range_index_is_rejected() {
        for row in [-1, 1000, 1 << 32] {
            let error = Rows::compress_indices(&[0, row], 1000).err().unwrap();
            assert!(error.to_string().ends_with(&format!("1000 rows: {row}.")));
        }
    }
}
