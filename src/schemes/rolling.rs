//! Rolling windows, counted backwards from the last time.

use super::windows::plan_windows;
use crate::Result;
use crate::error::ensure;
use crate::plan::{Plan, WindowRanks};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;
use crate::time::{
    CalendarPeriod, TimeAxis, TimeColumn, TimeKind, TimePoint, TimeScale, TimeSize, TimeSizes,
    are_all_midnight, find_end_of_complete_periods,
};

/// The sizes of rolling windows, with defaults applied.
pub struct WindowSizes {
    /// The representation of `step` in error messages.
    pub step_text: String,
    pub test: TimeSize,
    pub gap: TimeSize,
    pub step: TimeSize,
    pub max_train: Option<TimeSize>,
    /// The minimum length of a train window. It may be a count when the other sizes are distances.
    pub min_train: TimeSize,
    /// Whether the times are dates or timestamps. Elapsed times have no calendar days.
    pub on_dates: bool,
}

impl WindowSizes {
    /// Applies the defaults, of which `default_test_size` is a count. Fails if `test_size` has
    /// months, unless it and `step` are both multiples of a month.
    pub fn new(sizes: &TimeSizes, kind: TimeKind, default_test_size: usize) -> Result<Self> {
        let test = sizes.get("test_size").unwrap_or(TimeSize::Count(default_test_size as i128));
        let step = sizes.get("step").unwrap_or_else(|| test.clone());
        let is_month_multiple = |size: &TimeSize| {
            size.as_calendar_duration().is_some_and(|size| size.days == 0 && size.attoseconds == 0)
        };
        ensure!(
            test.as_calendar_duration().is_none_or(|test| test.months == 0)
                || (is_month_multiple(&test) && is_month_multiple(&step)),
            "If test_size is in months, test_size and step must both be whole months, but got \
             {sizes}. For other windows, specify test_size in days."
        );
        Ok(Self {
            step_text: sizes
                .get_text("step")
                .or_else(|| sizes.get_text("test_size"))
                .map_or_else(|| default_test_size.to_string(), Into::into),
            test,
            gap: sizes.get_margin("gap"),
            step,
            max_train: sizes.get("max_train_size"),
            min_train: sizes.get("min_train_size").unwrap_or(TimeSize::Count(1)),
            on_dates: kind == TimeKind::Dates,
        })
    }

    /// Returns the calendar period that windows over the times `keys` are aligned to, if any.
    ///
    /// If every time is a midnight, windows that end at the last time are already aligned to days.
    pub(super) fn find_period(
        &self,
        scale: &TimeScale,
        keys: impl IntoIterator<Item = i128>,
    ) -> Result<Option<CalendarPeriod>> {
        if self.test.as_calendar_duration().is_some_and(|test| test.months > 0) {
            return Ok(Some(CalendarPeriod::Month));
        }
        let is_day_multiple =
            |size: &TimeSize| size.as_calendar_duration().is_some_and(|size| size.attoseconds == 0);
        let is_daily = self.on_dates && is_day_multiple(&self.test) && is_day_multiple(&self.step);
        Ok((is_daily && !are_all_midnight(scale, keys)?).then_some(CalendarPeriod::Day))
    }
}

/// Returns `n_splits` windows over `n_rows` row indices.
pub fn plan_row_windows(n_rows: usize, sizes: &TimeSizes, n_splits: usize) -> Result<Plan> {
    let axis = TimeAxis::from_ranks(n_rows);
    let windows = compute_windows(&axis, "rows", TimeKind::Numbers, sizes, Some(n_splits))?;
    Ok(Plan::from_windows(n_rows, None, windows, None))
}

/// Returns `n_splits` windows over `starts`, or for `None` all that have a full train window. Fails
/// if too few windows fit, or if a train set is empty.
pub fn plan_time_windows(
    starts: TimeColumn,
    ends: Option<TimeColumn>,
    sizes: &TimeSizes,
    n_splits: Option<usize>,
) -> Result<Plan> {
    plan_windows(starts, ends, &|axis| {
        ensure!(
            axis.n_times >= 2,
            "groups must have at least 2 distinct times for a time series split, but has {}.",
            axis.n_times
        );
        compute_windows(axis, "distinct times in groups", starts.kind(), sizes, n_splits)
    })
}

/// Returns the windows, the earliest first. `unit` names the times in error messages.
fn compute_windows(
    axis: &TimeAxis,
    unit: &str,
    kind: TimeKind,
    arguments: &TimeSizes,
    n_splits: Option<usize>,
) -> Result<Vec<WindowRanks>> {
    axis.validate_sizes(kind, arguments)?;
    let default_test_size = (axis.n_times / (n_splits.unwrap_or(0) + 1)).max(1);
    let (sizes, mut axis) = (&WindowSizes::new(arguments, kind, default_test_size)?, *axis);
    if sizes.test.as_count().is_some() {
        axis.require_all_times();
        axis = TimeAxis::from_ranks(axis.n_times);
    }
    let calendar_end = find_calendar_end(&axis, sizes)?;
    let is_last_period_dropped =
        calendar_end.as_ref().is_some_and(|end| axis.count_before(end) < axis.n_times);
    let mut windows = Vec::new();
    visit_windows_backwards(&axis, sizes, calendar_end, n_splits, |window, _| {
        memory::push(&mut windows, window.map(|rank| rank as u32))
    })?;
    windows.reverse();
    ensure!(
        windows.iter().all(|&[train_start, train_end, ..]| train_start < train_end),
        "With {arguments}, split {} has no training rows, because max_train_size is shorter than \
         the interval without times before its test window. Raise max_train_size, or lower \
         n_splits.",
        windows.iter().position(|window| window[0] >= window[1]).unwrap_or(0)
    );
    ensure!(
        windows.len() >= n_splits.unwrap_or(1),
        "With {arguments}, the {} {unit} allow at most {} splits{}, which is too few{}",
        axis.n_times,
        windows.len(),
        if is_last_period_dropped { " before their incomplete last day or month" } else { "" },
        n_splits.map_or(". Lower the sizes.".into(), |n_splits| format!(
            " for n_splits={n_splits}. Lower n_splits or the sizes."
        ))
    );
    Ok(windows)
}

/// Returns the end of the last complete day or month, if the windows are aligned to those.
pub(super) fn find_calendar_end(axis: &TimeAxis, sizes: &WindowSizes) -> Result<Option<TimePoint>> {
    let period = sizes.find_period(axis.scale, axis.iterate_keys())?.filter(|_| axis.n_times > 0);
    period.map(|period| find_end_of_complete_periods(axis, period)).transpose()
}

/// Calls `visit` with the ranks of each window and the point at which its test set starts, the
/// latest first. It skips windows with an empty test set. A train window can be empty if it falls
/// between two consecutive times.
///
/// With `calendar_end`, windows are counted back from it and include their start. Otherwise they
/// are counted back from the last time and include their end.
#[inline]
pub(super) fn visit_windows_backwards<K: Copy + Into<i128>>(
    axis: &TimeAxis<K>,
    sizes: &WindowSizes,
    calendar_end: Option<TimePoint>,
    n_splits: Option<usize>,
    mut visit: impl FnMut([usize; 4], &TimePoint) -> Result<()>,
) -> Result<()> {
    let (scale, max_windows) = (axis.scale, axis.n_times.saturating_mul(2).saturating_add(100_000));
    let Some(last) = axis.n_times.checked_sub(1) else { return Ok(()) };
    let includes_start = calendar_end.is_some();
    let end = calendar_end.unwrap_or_else(|| axis.point(last));
    let count = |point: &TimePoint| axis.count_before_boundary(point, includes_start);
    let subtract = |from: &TimePoint, by: &TimeSize| scale.shift_point(from, by, -1);

    let (mut n_steps, mut n_windows, mut checker) = (0i128, 0, InterruptChecker::default());
    while Some(n_windows) != n_splits {
        checker.advance(256)?;
        ensure!(
            n_windows < max_windows && n_steps < i128::MAX,
            "step is too short: the number of windows exceeds {max_windows} for {} distinct \
             times, with step={}. Raise step, or lower n_splits.",
            axis.n_times,
            sizes.step_text
        );
        let test_end_point = scale.shift_point(&end, &sizes.step, -n_steps)?;
        let test_start_point = subtract(&test_end_point, &sizes.test)?;
        let test_start = count(&test_start_point);
        let (mut train_start, mut train_end, mut has_history) = (0, axis.n_times, true);
        for gap in sizes.gap.iterate_margins() {
            let train_end_point = subtract(&test_start_point, &gap)?;
            train_end =
                train_end.min(if gap.is_zero() { test_start } else { count(&train_end_point) });
            has_history &= match sizes.min_train.as_count() {
                Some(min_count) => train_end as i128 >= min_count.max(1),
                None => {
                    train_end > 0
                        && axis
                            .contains_window_start(&subtract(&train_end_point, &sizes.min_train)?)
                }
            };
            if let Some(max_size) = &sizes.max_train {
                let train_start_point = subtract(&train_end_point, max_size)?;
                train_start = train_start.max(count(&train_start_point));
                has_history &= n_splits.is_some() || axis.contains_window_start(&train_start_point);
            }
        }
        if !has_history {
            break;
        }
        let ends_at_last_time = n_steps == 0 && !includes_start;
        let test_end = if ends_at_last_time { axis.n_times } else { count(&test_end_point) };
        let mut stride = 1;
        if test_start < test_end {
            visit([train_start, train_end, test_start, test_end], &test_start_point)?;
            n_windows += 1;
        } else {
            // Skip the empty windows between this one and the previous time.
            stride = TimeScale::count_steps_between(
                &test_start_point,
                &axis.point(test_start - 1),
                &sizes.step,
            )
            .max(1);
        }
        n_steps = n_steps.saturating_add(stride);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use num_rational::BigRational;

    use super::*;
    use crate::encoding::Number;
    use crate::time::{Calendar, Duration, SECOND, parse_time};

    fn compute_windows(keys: &[i128], scale: &TimeScale, test: TimeSize) -> Vec<WindowRanks> {
        let (gap, min_train) = (TimeSize::Count(0), TimeSize::Count(1));
        let sizes = WindowSizes {
            step_text: String::new(),
            step: test.clone(),
            test,
            gap,
            max_train: None,
            min_train,
            on_dates: true,
        };
        let (axis, mut windows) = (TimeAxis::new(keys, scale), Vec::new());
        let end = find_calendar_end(&axis, &sizes).unwrap();
        let append =
            |window: [usize; 4], _: &_| memory::push(&mut windows, window.map(|rank| rank as u32));
        visit_windows_backwards(&axis, &sizes, end, None, append).unwrap();
        windows
    }

    fn compute_berlin_windows(times: &[&str], test: &str) -> Vec<WindowRanks> {
        let keys: Vec<_> = times.iter().map(|time| parse_time(time).unwrap().0 / SECOND).collect();
        let scale = TimeScale::Calendar(Calendar::new(SECOND, Some("Europe/Berlin")).unwrap());
        compute_windows(&keys, &scale, TimeSize::Duration(Duration::parse(test).unwrap()))
    }

    #[test]
    fn decimal_spaced_float_windows_contain_one_time() {
        let keys: Vec<_> = (0..=30).map(|tenths| (f64::from(tenths) / 10.0).key().into()).collect();
        let tenth = TimeSize::Number(BigRational::new(1.into(), 10.into()).into());
        let expected: Vec<_> = (1..=30).rev().map(|rank| [0, rank, rank, rank + 1]).collect();
        assert_eq!(compute_windows(&keys, &TimeScale::Float64, tenth), expected);
    }

    #[test]
    fn calendar_day_across_dst_transition_contains_one_midnight() {
        let midnights = ["2024-03-30T00+01", "2024-03-31T00+01", "2024-04-01T00+02"];
        assert_eq!(compute_berlin_windows(&midnights, "1d"), [[0, 2, 2, 3], [0, 1, 1, 2]]);
        assert_eq!(compute_berlin_windows(&midnights, "24h"), [[0, 1, 1, 3]]);
    }

    #[test]
    fn month_windows_use_local_time_and_skip_empty_months() {
        let times = ["2020-01-31T22Z", "2020-01-31T23Z", "2020-02-29T12Z", "2024-06-30T12Z"];
        assert_eq!(compute_berlin_windows(&times, "1mo"), [[0, 3, 3, 4], [0, 1, 1, 3]]);
    }
}
