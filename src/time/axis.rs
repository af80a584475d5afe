//! Searching for points among sorted distinct times.

use std::cell::{Cell, RefCell};

use super::{TimeKind, TimePoint, TimeScale, TimeSizes};
use crate::Result;
use crate::runtime::memory;

/// What a computation has asked of an axis, and so what its result depends on.
#[derive(Default)]
pub struct QueryLog {
    /// For each count, the first key that it excluded.
    pub boundaries: RefCell<Vec<i128>>,
    /// Whether the result depends on every distinct time.
    pub needs_all_times: Cell<bool>,
}

#[derive(Clone, Copy)]
enum AxisKeys<'a, K> {
    Sorted(&'a [K]),
    /// Each time is its rank.
    Ranks,
    /// Every key from this one on is a time.
    ConsecutiveFrom(i128),
}

/// Distinct times in ascending order.
#[derive(Clone, Copy)]
pub struct TimeAxis<'a, K = i128> {
    keys: AxisKeys<'a, K>,
    pub n_times: usize,
    pub scale: &'a TimeScale,
    log: Option<&'a QueryLog>,
}

impl<'a, K: Copy + Into<i128>> TimeAxis<'a, K> {
    /// Returns the axis of `keys`, which must be distinct and in ascending order.
    pub fn new(keys: &'a [K], scale: &'a TimeScale) -> Self {
        Self { keys: AxisKeys::Sorted(keys), n_times: keys.len(), scale, log: None }
    }

    /// Returns an axis of `n_times` times, each equal to its rank.
    pub fn from_ranks(n_times: usize) -> Self {
        Self { keys: AxisKeys::Ranks, n_times, scale: &TimeScale::Integer, log: None }
    }

    /// Returns the axis of all the keys in `first..=last`. `first` must be above `i64::MIN`.
    pub fn from_key_range(first: i64, last: i64, scale: &'a TimeScale) -> Self {
        let n_times = last.abs_diff(first) as usize + 1;
        Self { keys: AxisKeys::ConsecutiveFrom(first.into()), n_times, scale, log: None }
    }

    /// Returns this axis with its queries recorded in `log`.
    #[must_use]
    pub fn with_log(self, log: &'a QueryLog) -> Self {
        Self { log: Some(log), ..self }
    }

    /// Fails unless every size can be measured on these times, which are of `kind`.
    pub fn validate_sizes(&self, kind: TimeKind, sizes: &TimeSizes) -> Result<()> {
        if sizes.counts_times() {
            self.require_all_times();
        }
        if let Some(last) = self.n_times.checked_sub(1) {
            self.scale.validate_key_range(self.key(0), self.key(last))?;
        }
        sizes.validate_on(kind, self.scale, self.iterate_keys())
    }

    /// Records that the caller's result depends on every distinct time.
    pub fn require_all_times(&self) {
        self.log.inspect(|log| log.needs_all_times.set(true));
    }

    /// Yields the keys in ascending order. A caller that reaches the end depends on all of them.
    pub fn iterate_keys(&self) -> impl Iterator<Item = i128> + Clone {
        (0..self.n_times).map(|rank| self.key(rank)).chain(std::iter::from_fn(|| {
            self.require_all_times();
            None
        }))
    }

    /// Returns the key of the time with this `rank`.
    #[inline]
    pub fn key(&self, rank: usize) -> i128 {
        match self.keys {
            AxisKeys::Sorted(keys) => keys[rank].into(),
            AxisKeys::Ranks => rank as i128,
            AxisKeys::ConsecutiveFrom(first) => first + rank as i128,
        }
    }

    /// Returns the time with this `rank` as a point.
    #[inline]
    pub fn point(&self, rank: usize) -> TimePoint {
        self.scale.to_point(self.key(rank))
    }

    /// Returns the number of times at or before `point`.
    #[inline]
    pub fn count_at_or_before(&self, point: &TimePoint) -> usize {
        self.count_keys_below(self.scale.find_floor_key(point).0.saturating_add(1))
    }

    /// Returns the number of times strictly before `point`.
    #[inline]
    pub fn count_before(&self, point: &TimePoint) -> usize {
        self.count_keys_below(self.scale.find_ceiling_key(point))
    }

    /// Returns the number of times before a window that starts at `point`, and that includes it if
    /// `includes_start` is true.
    #[inline]
    pub fn count_before_boundary(&self, point: &TimePoint, includes_start: bool) -> usize {
        if includes_start { self.count_before(point) } else { self.count_at_or_before(point) }
    }

    /// Returns whether a window that starts just after `point` lies within the range of the times.
    pub fn contains_window_start(&self, point: &TimePoint) -> bool {
        match self.keys {
            AxisKeys::Ranks => self.scale.find_floor_key(point).0 >= -1,
            _ => self.count_at_or_before(point) > 0,
        }
    }

    /// Returns the number of times whose key is below `boundary`.
    #[inline]
    pub fn count_keys_below(&self, boundary: i128) -> usize {
        if let Some(log) = self.log
            && memory::push(&mut log.boundaries.borrow_mut(), boundary).is_err()
        {
            self.require_all_times();
        }
        match self.keys {
            AxisKeys::Sorted(keys) => keys.partition_point(|&key| key.into() < boundary),
            _ => boundary.saturating_sub(self.key(0)).clamp(0, self.n_times as i128) as usize,
        }
    }
}
