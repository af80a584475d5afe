//! Turns windows on a time axis into a plan, and ranks the times only if the windows need it.
//!
//! Windows by distance depend only on the times next to each boundary. So they are first computed
//! on a sample, and one pass then divides the rows at the boundaries that the computation asked
//! for. They are computed again on the first and the last time of each interval, until no boundary
//! falls inside an interval. That result equals the one on all the distinct times.

use std::sync::Arc;

use super::spans::LabelSpans;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::plan::{LabelEnds, Plan, WindowRanks};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{memory, sort::sort};
use crate::time::{QueryLog, RankedTimes, RowTimes, TimeAxis, TimeColumn, TimeIntervals};
use crate::{Error, Result};

/// Ranking costs about as much as this many passes.
const MAX_PASSES: usize = 8;
/// With fewer rows than this per boundary or sampled time, ranking is faster.
const MIN_ROWS_PER_BOUNDARY: usize = 16;
const SAMPLE_LEN: usize = 256;

/// Computes windows of ranks on an axis.
type ComputeWindows<'a> = dyn Fn(&TimeAxis) -> Result<Vec<WindowRanks>> + 'a;

/// Returns the plan of the windows that `compute_windows` finds on `starts`. With label `ends`, a
/// row trains only if it ends before the first test time.
pub(super) fn plan_windows(
    starts: TimeColumn,
    ends: Option<TimeColumn>,
    compute_windows: &ComputeWindows,
) -> Result<Plan> {
    let unranked = match (starts, ends) {
        (TimeColumn::Rows(starts), None) => Some((starts, None)),
        (TimeColumn::Rows(starts), Some(TimeColumn::Rows(ends))) => {
            // A reversed label is reported after ranking.
            let is_valid = starts.scale.has_same_keys(ends.scale)
                && starts.keys.iter().zip(ends.keys).all(|(start, end)| start <= end);
            is_valid.then_some((starts, Some(ends)))
        }
        _ => None,
    };
    if let Some((starts, ends)) = unranked
        && starts.keys.len() >= 4 * MIN_ROWS_PER_BOUNDARY
        && let Some(plan) = plan_by_comparison(starts, ends, compute_windows)?
    {
        return Ok(plan);
    }
    starts.with_ranks(|starts| {
        let windows = compute_windows(&starts.axis())?;
        let limit_ends =
            |ends: TimeColumn| ends.with_ranks(|ends| limit_ranked_ends(starts, ends, &windows));
        let ends = ends.map(limit_ends).transpose()?;
        Ok(Plan::from_windows(starts.labels.n_rows(), Some(starts.labels.clone()), windows, ends))
    })
}

/// Returns `None` if the times must be ranked, which is also how an error gets exact counts.
fn plan_by_comparison(
    starts: RowTimes,
    ends: Option<RowTimes>,
    compute_windows: &ComputeWindows,
) -> Result<Option<Plan>> {
    let n_rows = starts.keys.len();
    let sample_len = SAMPLE_LEN.min(n_rows / MIN_ROWS_PER_BOUNDARY).max(n_rows / 1024);
    let sample = TimeIntervals::sample_keys(starts.keys, sample_len)?;
    let mut keys = memory::collect(sample.into_iter().map(i128::from))?;
    // The interval of each of `keys`, and then the number of intervals.
    let mut key_labels: Vec<u32> = Vec::new();
    let (mut boundaries, mut labels) = (Vec::new(), None::<Labels>);
    for pass in 0..MAX_PASSES {
        let (log, axis) = (QueryLog::default(), TimeAxis::new(&keys, starts.scale));
        let windows = match compute_windows(&axis.with_log(&log)) {
            Ok(windows) => Some(windows),
            Err(Error::Invalid(_)) => None,
            Err(error) => return Err(error),
        };
        if log.needs_all_times.get() {
            break;
        }
        let queries = log.boundaries.into_inner();
        let is_between_intervals = |&query: &i128| {
            let rank = axis.count_keys_below(query);
            rank == 0 || key_labels[rank - 1] != key_labels[rank]
        };
        if let Some(labels) = labels.take().filter(|_| queries.iter().all(is_between_intervals)) {
            let Some(mut windows) = windows else { break };
            let first_test_keys =
                memory::collect(windows.iter().map(|window| keys[window[2] as usize] as i64))?;
            windows
                .as_flattened_mut()
                .iter_mut()
                .for_each(|rank| *rank = key_labels[*rank as usize]);
            let limit_ends = |ends| limit_unranked_ends(&labels, ends, &windows, &first_test_keys);
            let ends = ends.map(limit_ends).transpose()?;
            return Ok(Some(Plan::from_windows(n_rows, Some(labels.into()), windows, ends)));
        }

        memory::reserve(&mut boundaries, queries.len())?;
        boundaries.extend(queries.into_iter().filter_map(|query| i64::try_from(query).ok()));
        if pass == 2 {
            // Each pass reveals only the next time of a sparse period, and a grid reveals many.
            let (first, span) = (keys[0], keys[keys.len() - 1] - keys[0]);
            let n_cells = (n_rows / (4 * MIN_ROWS_PER_BOUNDARY)).min(1 << 14) as i128;
            boundaries.extend((1..n_cells).map(|cell| (first + span * cell / n_cells) as i64));
        }
        sort(&mut boundaries)?;
        boundaries.dedup();
        if boundaries.len() * MIN_ROWS_PER_BOUNDARY > n_rows {
            break;
        }
        let intervals = TimeIntervals::new(starts.keys, &boundaries)?;
        keys = memory::with_capacity(2 * intervals.extremes.len())?;
        key_labels = memory::with_capacity(2 * intervals.extremes.len() + 1)?;
        for (&[first, last], label) in intervals.extremes.iter().zip(0..) {
            for key in [(first <= last).then_some(first), (first < last).then_some(last)] {
                keys.extend(key.map(i128::from));
                key_labels.extend(key.map(|_| label));
            }
        }
        key_labels.push(intervals.extremes.len() as u32);
        labels = Some(intervals.labels);
    }
    Ok(None)
}

fn limit_ranked_ends(
    starts: &RankedTimes,
    ends: &RankedTimes,
    windows: &[WindowRanks],
) -> Result<LabelEnds> {
    let find_limit = |&[.., test_start, _]: &WindowRanks| {
        ends.axis().count_before(&starts.axis().point(test_start as usize)) as u32
    };
    let limits = memory::collect(windows.iter().map(find_limit))?;
    require_training_rows(&LabelSpans::from_times("groups", starts, ends)?, windows, &limits)?;
    Ok(LabelEnds { ends: ends.labels.clone(), limits })
}

fn limit_unranked_ends(
    start_labels: &Labels,
    ends: RowTimes,
    windows: &[WindowRanks],
    first_test_keys: &[i64],
) -> Result<LabelEnds> {
    let mut boundaries = memory::collect(first_test_keys.iter().copied())?;
    sort(&mut boundaries)?;
    boundaries.dedup();
    let find_limit = |key| boundaries.partition_point(|boundary| boundary <= key) as u32;
    let limits = memory::collect(first_test_keys.iter().map(find_limit))?;
    let ends = Arc::new(TimeIntervals::new(ends.keys, &boundaries)?.labels);
    require_training_rows(&LabelSpans::from_labels(start_labels, &ends)?, windows, &limits)?;
    Ok(LabelEnds { ends, limits })
}

/// Fails if a window has no training label whose end is below the window's limit.
fn require_training_rows(
    spans: &LabelSpans,
    windows: &[WindowRanks],
    limits: &[u32],
) -> Result<()> {
    let mut checker = InterruptChecker::default();
    for (split, (&[train_start, train_end, ..], &limit)) in windows.iter().zip(limits).enumerate() {
        let first_retained = (train_start..train_end)
            .position(|start| spans.get_end_range(start as usize)[0] < limit);
        ensure!(
            first_retained.is_some(),
            "Split {split} has no training rows, because every label in groups that starts before \
             its test window ends in or after it. Use fewer or later splits, or a longer training \
             window."
        );
        checker.advance(64 + first_retained.unwrap_or(0))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{collect_splits, make_random_values, run_on_every_back_end};
    use crate::time::{TimeKind, TimeScale};

    #[test]
    fn comparison_finds_a_chain_of_times_that_the_sample_lacks() {
        let mut keys: Vec<_> =
            make_random_values(300_000, 1 << 30).into_iter().map(i64::from).collect();
        keys[1..4].copy_from_slice(&[1 << 31, 1 << 32, 1 << 33]);
        let times = RowTimes { keys: &keys, scale: &TimeScale::Integer, kind: TimeKind::Numbers };
        // Each window tests the last time before the next window.
        let compute_windows = |axis: &TimeAxis| {
            let mut end = axis.n_times;
            let find_window = |_| {
                let start = axis.count_keys_below(axis.key(end - 1));
                Ok([0, start, start, std::mem::replace(&mut end, start)].map(|rank| rank as u32))
            };
            (0..4).map(find_window).collect()
        };
        let expected = TimeColumn::Rows(times)
            .with_ranks(|ranked| plan_windows(TimeColumn::Ranked(ranked), None, &compute_windows));
        let expected = collect_splits(&expected.unwrap());
        assert_eq!(expected[2][1], [1]);
        run_on_every_back_end(|| {
            let plan = plan_by_comparison(times, None, &compute_windows).unwrap().unwrap();
            assert_eq!(collect_splits(&plan), expected);
        });
    }
}
