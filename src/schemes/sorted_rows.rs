//! Order statistics: positions among the rows as they would be if they were sorted by time.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::encoding::Labels;
use crate::output::to_vec;
use crate::plan::Rows;
use crate::runtime::memory;
use crate::time::{TimeColumn, TimeIntervals};

/// The rows of one distinct time.
pub(super) struct TimeRun {
    pub key: i128,
    pub positions: Range<usize>,
}

/// The rows in buckets of ascending times. A query reads the rows of one bucket at most.
pub(super) struct SortedRows<'a> {
    times: TimeColumn<'a>,
    buckets: Arc<Labels>,
    /// The position of each bucket's first row, and then the number of rows.
    offsets: Vec<u32>,
    /// For unranked times, the first key of each bucket but the first.
    boundaries: Vec<i64>,
}

impl<'a> SortedRows<'a> {
    pub fn new(times: TimeColumn<'a>) -> Result<Self> {
        const N_BUCKETS: usize = 128;
        let (buckets, boundaries) = match times {
            TimeColumn::Ranked(times) => (times.labels.clone(), Vec::new()),
            TimeColumn::Rows(times) => {
                let n_buckets = N_BUCKETS.min(times.keys.len() / 1024);
                let boundaries = TimeIntervals::sample_keys(times.keys, n_buckets)?;
                (TimeIntervals::new(times.keys, &boundaries)?.labels.into(), boundaries)
            }
        };
        Ok(Self { times, offsets: buckets.compute_offsets()?, buckets, boundaries })
    }

    /// Returns the time of the row at `position`, which must be in range.
    pub fn find_run(&self, position: usize) -> Result<TimeRun> {
        let bucket = self.offsets.partition_point(|&offset| offset as usize <= position) - 1;
        let [start, end] = [bucket, bucket + 1].map(|bucket| self.offsets[bucket] as usize);
        match self.times {
            TimeColumn::Ranked(times) => {
                Ok(TimeRun { key: times.axis().key(bucket), positions: start..end })
            }
            TimeColumn::Rows(times) => {
                let mut keys = self.collect_keys(times.keys, bucket)?;
                let (earlier, &mut key, later) = keys.select_nth_unstable(position - start);
                let count_ties = |keys: &[i64]| keys.iter().filter(|&&other| other == key).count();
                let positions = position - count_ties(earlier)..position + 1 + count_ties(later);
                Ok(TimeRun { key: key.into(), positions })
            }
        }
    }

    /// Returns the number of rows whose key is below `boundary`.
    pub fn count_rows_below(&self, boundary: i128) -> Result<usize> {
        match self.times {
            TimeColumn::Ranked(times) => {
                Ok(self.offsets[times.axis().count_keys_below(boundary)] as usize)
            }
            TimeColumn::Rows(times) => {
                let is_below = |key: &i64| i128::from(*key) < boundary;
                let bucket = self.boundaries.partition_point(is_below);
                let n_below =
                    self.collect_keys(times.keys, bucket)?.into_iter().filter(is_below).count();
                Ok(self.offsets[bucket] as usize + n_below)
            }
        }
    }

    fn collect_keys(&self, keys: &[i64], bucket: usize) -> Result<Vec<i64>> {
        let rows = to_vec(&Rows::from_label(&self.buckets, bucket as u32)?)?;
        memory::collect(rows.into_iter().map(|row| keys[row as usize]))
    }
}
