//! Calendar periods: the local days and months that test windows are aligned to.

use super::{Calendar, ResolvedTimestamp, TimeAxis, TimePoint, TimeScale};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// A calendar period in local time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CalendarPeriod {
    Day,
    Month,
}

/// Returns whether every time is a local midnight, as dates stored as timestamps are.
pub fn are_all_midnight(scale: &TimeScale, keys: impl IntoIterator<Item = i128>) -> Result<bool> {
    let (calendar, mut checker) = (scale.calendar()?, InterruptChecker::default());
    // Rows repeat few dates, and a zone lookup costs far more than this cache.
    let mut verified = vec![None; 4093];
    for key in keys {
        let entry = &mut verified[(key as u64 % 4093) as usize];
        if *entry != Some(key) {
            let instant = key.saturating_mul(calendar.tick);
            if calendar.find_period_bounds(CalendarPeriod::Day, instant)?[0].instant != instant {
                return Ok(false);
            }
            *entry = Some(key);
        }
        checker.advance(4)?;
    }
    Ok(true)
}

/// Returns the end of the last time's period, or its start if that period is incomplete.
///
/// It is incomplete if its last time is further from its end than in the median earlier period
/// that has a time, by over a tenth of the period. `axis` is not empty.
pub fn find_end_of_complete_periods(axis: &TimeAxis, period: CalendarPeriod) -> Result<TimePoint> {
    let calendar = axis.scale.calendar()?;
    let ([start, end], last_margin) = measure_margin(calendar, axis, period, axis.n_times - 1)?;
    let (mut margins, mut boundary, mut checker) = (Vec::new(), start, InterruptChecker::default());
    let mut n_earlier = axis.n_times;
    while let Some(rank) =
        axis.count_before(&TimePoint::ResolvedTimestamp(boundary)).min(n_earlier).checked_sub(1)
    {
        let (bounds, margin) = measure_margin(calendar, axis, period, rank)?;
        memory::push(&mut margins, margin)?;
        (boundary, n_earlier) = (bounds[0], rank);
        checker.advance(128)?;
    }
    margins.sort_unstable();
    let is_incomplete = !margins.is_empty() && {
        let median = margins[(margins.len() - 1) / 2].midpoint(margins[margins.len() / 2]);
        last_margin - median > (end.instant - start.instant) / 10
    };
    Ok(TimePoint::ResolvedTimestamp(if is_incomplete { start } else { end }))
}

/// Returns the bounds of the period that contains the time at `rank`, and the time until its end.
fn measure_margin(
    calendar: &Calendar,
    axis: &TimeAxis,
    period: CalendarPeriod,
    rank: usize,
) -> Result<([ResolvedTimestamp; 2], i128)> {
    let instant = axis.key(rank).saturating_mul(calendar.tick);
    let bounds = calendar.find_period_bounds(period, instant)?;
    Ok((bounds, bounds[1].instant - instant))
}
