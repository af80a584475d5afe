//! Columns of times, ranked or not.

use std::sync::Arc;

use super::{TimeAxis, TimeScale};
use crate::Result;
use crate::encoding::{Labels, encode_numbers};
use crate::error::ensure;
use crate::runtime::memory;

/// The type of the values in a column of times.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeKind {
    Numbers,
    /// Dates or timestamps.
    Dates,
    /// Elapsed times, which have no calendar.
    Durations,
}

impl std::fmt::Display for TimeKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Numbers => "numbers",
            Self::Dates => "dates",
            Self::Durations => "durations",
        })
    }
}

/// The rank of each row's time, and the distinct times.
pub struct RankedTimes {
    pub labels: Arc<Labels>,
    /// The key of each distinct time, ascending. Times that are only counted need none.
    pub keys: Option<Vec<i128>>,
    pub scale: TimeScale,
    pub kind: TimeKind,
}

impl RankedTimes {
    /// Returns the distinct times, which are ranks if there are no keys.
    pub fn axis(&self) -> TimeAxis<'_> {
        let ranks = || TimeAxis::from_ranks(self.labels.n_labels());
        self.keys.as_ref().map_or_else(ranks, |keys| TimeAxis::new(keys, &self.scale))
    }
}

/// The key of each row's time. Another thread may change the keys while they are read.
#[derive(Clone, Copy)]
pub struct RowTimes<'a> {
    pub keys: &'a [i64],
    pub scale: &'a TimeScale,
    pub kind: TimeKind,
}

impl RowTimes<'_> {
    fn rank_times(&self) -> Result<RankedTimes> {
        let labels = encode_numbers(self.keys)?;
        let mut keys: Vec<i128> = memory::allocate_zeroed(labels.n_labels())?;
        for (label, row) in labels.find_first_appearances()? {
            keys[label as usize] = self.keys[row as usize].into();
        }
        ensure!(
            keys.is_sorted(),
            "The times in groups changed while they were read: the {} distinct times are no \
             longer sorted. Pass a copy of groups.",
            keys.len()
        );
        let (scale, kind) = (self.scale.clone(), self.kind);
        Ok(RankedTimes { labels: labels.into(), keys: Some(keys), scale, kind })
    }
}

/// A column of times in either form.
#[derive(Clone, Copy)]
pub enum TimeColumn<'a> {
    Ranked(&'a RankedTimes),
    Rows(RowTimes<'a>),
}

impl TimeColumn<'_> {
    /// Returns the number of rows.
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Ranked(times) => times.labels.n_rows(),
            Self::Rows(times) => times.keys.len(),
        }
    }

    /// Returns the type of the times.
    pub fn kind(&self) -> TimeKind {
        match self {
            Self::Ranked(times) => times.kind,
            Self::Rows(times) => times.kind,
        }
    }

    /// Returns the interpretation of the keys.
    pub fn scale(&self) -> &TimeScale {
        match self {
            Self::Ranked(times) => &times.scale,
            Self::Rows(times) => times.scale,
        }
    }

    /// Calls `use_ranks` with the ranked times, which are computed if necessary.
    pub fn with_ranks<T>(&self, use_ranks: impl FnOnce(&RankedTimes) -> Result<T>) -> Result<T> {
        match self {
            Self::Ranked(times) => use_ranks(times),
            Self::Rows(times) => use_ranks(&times.rank_times()?),
        }
    }
}
