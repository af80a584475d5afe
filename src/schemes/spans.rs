//! Label intervals, each with a start time and an end time.

use crate::encoding::{Code, Labels, with_codes};
use crate::runtime::{interrupt, memory, threads};
use crate::time::{RankedTimes, TimeKind, TimePoint};
use crate::{Error, Result};

/// For each start, the ranks of the earliest and the latest end among its rows.
pub struct LabelSpans(Vec<[u32; 2]>);

impl LabelSpans {
    /// Computes the end range of each start.
    pub fn from_labels(starts: &Labels, ends: &Labels) -> Result<Self> {
        let mut extremes = memory::allocate_filled([u32::MAX, 0], starts.n_labels())?;
        with_codes!(starts, codes => for rows in interrupt::iterate_chunks(codes.len()) {
            for row in rows? {
                let (start, end) = (codes[row].index(), ends.get(row) as u32);
                let [earliest, latest] = extremes[start];
                if end < earliest || end > latest {
                    extremes[start] = [earliest.min(end), latest.max(end)];
                }
            }
        });
        Ok(Self(extremes))
    }

    /// Computes the end range of each start. Fails if a row's end precedes its start, and then
    /// calls the times `name`.
    pub fn from_times(name: &str, starts: &RankedTimes, ends: &RankedTimes) -> Result<Self> {
        let spans = Self::from_labels(&starts.labels, &ends.labels)?;
        let (start_axis, end_axis) = (starts.axis(), ends.axis());
        let is_reversed = |start: usize, end: usize| {
            if starts.scale.has_same_keys(&ends.scale) {
                return end_axis.key(end) < start_axis.key(start);
            }
            start_axis.key(start) > starts.scale.find_floor_key(&end_axis.point(end)).0
        };
        for range in interrupt::iterate_chunks(spans.0.len()) {
            if range?.any(|start| is_reversed(start, spans.0[start][0] as usize)) {
                let is_row_reversed =
                    |row| is_reversed(starts.labels.get(row), ends.labels.get(row));
                let row = (0..starts.labels.n_rows()).position(is_row_reversed).unwrap_or(0);
                let endpoints =
                    [starts, ends].map(|times| times.axis().point(times.labels.get(row)));
                return Err(make_reversed_label_error(name, row, starts.kind, &endpoints));
            }
        }
        Ok(spans)
    }

    /// Returns the ranks of the earliest and the latest end of the start with rank `start`.
    #[inline]
    pub fn get_end_range(&self, start: usize) -> [u32; 2] {
        self.0[start]
    }
}

fn make_reversed_label_error(
    name: &str,
    row: usize,
    kind: TimeKind,
    endpoints: &[TimePoint; 2],
) -> Error {
    let [start, end] = endpoints.each_ref().map(|point| point.format_as(kind));
    Error::Invalid(format!(
        "{name} has an end before its start, first at row {row}, with start={start} and end={end}. \
         Its columns must be the start and then the end of each row's label."
    ))
}

/// Returns, for each distinct end, the number of distinct starts at or before it.
pub fn count_starts_at_or_before_ends(
    name: &str,
    starts: &RankedTimes,
    ends: &RankedTimes,
) -> Result<Vec<u32>> {
    LabelSpans::from_times(name, starts, ends)?;
    let mut counts = memory::allocate_zeroed(ends.labels.n_labels())?;
    threads::fill_chunks(&mut counts, |first, counts| {
        for (count, end) in counts.iter_mut().zip(first..) {
            *count = starts.axis().count_at_or_before(&ends.axis().point(end)) as u32;
        }
        Ok(())
    })?;
    Ok(counts)
}
