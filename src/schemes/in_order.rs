//! Hold-outs with no shuffle: of rows, of groups, or of times.

use super::rolling::{WindowSizes, find_calendar_end, visit_windows_backwards};
use super::sorted_rows::SortedRows;
use super::windows::plan_windows;
use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::plan::{Plan, Rows, WindowRanks};
use crate::runtime::interrupt::InterruptChecker;
use crate::time::{TimeAxis, TimeColumn, TimeSize, TimeSizes};

/// Returns a hold-out of consecutive row ranges with the lengths `sizes`, the train set first.
pub fn split_rows_in_order(n_rows: usize, sizes: &[u32]) -> Plan {
    let mut end = 0;
    let subsets = sizes.iter().map(|&size| {
        end += size;
        Rows::Ranges((end - size..end).into())
    });
    Plan::from_subsets(n_rows, &subsets.collect::<Vec<_>>())
}

/// Fails unless `groups` first appear in ascending order, so that both orders agree.
pub fn require_ascending_groups(groups: &Labels) -> Result<()> {
    let appearances = groups.find_first_appearances()?;
    let descent = appearances.windows(2).find(|pair| pair[0].0 > pair[1].0);
    ensure!(
        descent.is_none(),
        "shuffle=False tests the last groups, but the values of groups do not first appear in \
         ascending order (row {} has a lower value than an earlier row), so the last groups \
         cannot be inferred. If they are dates stored as text or numbers, convert them to dates, \
         for example with pandas.to_datetime. Only if they are ids and not times, pass \
         groups=combine_groups(groups) to split them in row order.",
        descent.map_or(0, |pair| pair[1].1)
    );
    Ok(())
}

/// Returns a hold-out of ascending times. Its subsets have about `row_counts` rows, or without
/// those, the durations in `sizes`. The rows of the gaps come out of the train set.
pub fn split_times_in_order(
    starts: TimeColumn,
    ends: Option<TimeColumn>,
    sizes: &TimeSizes,
    row_counts: Option<&[u32]>,
) -> Result<Plan> {
    // Each window pairs one subset, as its train set, with the next.
    let plan = if let Some(row_counts) = row_counts {
        sizes.validate_on(starts.kind(), starts.scale(), std::iter::empty())?;
        let key_ranges = compute_key_ranges(starts, sizes, row_counts)?;
        plan_windows(starts, ends, &|axis| {
            axis.validate_sizes(starts.kind(), sizes)?;
            let to_ranks = |range: &[i128; 2]| range.map(|key| axis.count_keys_below(key));
            pair_subsets(&key_ranges.iter().map(to_ranks).collect::<Vec<_>>(), sizes)
        })
    } else {
        plan_windows(starts, ends, &|axis| {
            pair_subsets(&compute_duration_ranges(axis, starts, sizes)?, sizes)
        })
    }?;
    let (n_windows, mut subsets) = (plan.subsets.n_units() as u32, Vec::new());
    for window in 0..n_windows {
        let split = plan.compute_split(&[window])?;
        subsets.extend(
            [split.train].into_iter().chain((window + 1 == n_windows).then_some(split.test)),
        );
    }
    Ok(Plan::from_subsets(plan.n_rows, &subsets))
}

/// Returns a window for each two consecutive rank ranges. Fails if a range is empty.
fn pair_subsets(ranges: &[[usize; 2]], sizes: &TimeSizes) -> Result<Vec<WindowRanks>> {
    let empty_index = ranges.iter().position(|[start, end]| start >= end);
    ensure!(
        empty_index.is_none(),
        "With {sizes}, no time in groups falls in the {} set. Change the sizes, or check the range \
         of the times.",
        if empty_index == Some(0) { "train" } else { "validation" }
    );
    let to_window =
        |pair: &[[usize; 2]]| std::array::from_fn(|index| pair[index / 2][index % 2] as u32);
    Ok(ranges.windows(2).map(to_window).collect())
}

/// Returns the rank range of each subset, for sizes that are durations.
fn compute_duration_ranges(
    axis: &TimeAxis,
    times: TimeColumn,
    sizes: &TimeSizes,
) -> Result<Vec<[usize; 2]>> {
    axis.validate_sizes(times.kind(), sizes)?;
    let val_size = sizes.get("val_size");
    let mut window_sizes = WindowSizes::new(sizes, times.kind(), 1)?;
    window_sizes.max_train = val_size.clone().or_else(|| sizes.get("train_size"));
    let calendar_end = find_calendar_end(axis, &window_sizes)?;
    let (includes_start, mut ranges) = (calendar_end.is_some(), vec![[0, 0], [0, 1]]);
    visit_windows_backwards(axis, &window_sizes, calendar_end, Some(1), |window, test_start| {
        let [previous_start, previous_end, start, _] = window;
        // An incomplete last period joins the test set.
        ranges = vec![[previous_start, previous_end], [start, axis.n_times]];
        let Some(val_size) = &val_size else { return Ok(()) };
        let mut train_end = previous_start;
        for test_gap in window_sizes.gap.iterate_margins() {
            for val_gap in window_sizes.gap.iterate_margins() {
                let end = axis.scale.shift_point_by_each(
                    test_start,
                    &[&test_gap, val_size, &val_gap],
                    -1,
                )?;
                train_end = train_end.min(axis.count_before_boundary(&end, includes_start));
            }
        }
        ranges.insert(0, [0, train_end]);
        Ok(())
    })?;
    Ok(ranges)
}

/// Returns the key range of each subset, divided at the times nearest to `row_counts`.
fn compute_key_ranges(
    times: TimeColumn,
    sizes: &TimeSizes,
    row_counts: &[u32],
) -> Result<Vec<[i128; 2]>> {
    let (rows, n_rows, n_subsets) = (SortedRows::new(times)?, times.n_rows(), row_counts.len());
    let find_nearest_boundary = |target: usize| -> Result<usize> {
        let run = rows.find_run(target.min(n_rows - 1))?.positions;
        Ok(if run.start + run.end <= 2 * target { run.end } else { run.start })
    };
    // Each subset leaves one time for each later one.
    let mut max_ends = vec![n_rows; n_subsets];
    for subset in (1..n_subsets).rev() {
        max_ends[subset - 1] = rows.find_run(max_ends[subset] - 1)?.positions.start;
        ensure!(
            max_ends[subset - 1] > 0,
            "A grouped split into {n_subsets} subsets needs at least {n_subsets} distinct groups, \
             but got {}. A subset would be empty, so check groups.",
            n_subsets - subset
        );
    }
    let (mut starts, mut targets) = (vec![0], vec![0]);
    for (subset, &row_count) in row_counts.iter().enumerate() {
        targets.push(targets[subset] + row_count as usize);
        let min_end = rows.find_run(starts[subset])?.positions.end;
        starts.push(find_nearest_boundary(targets[subset + 1])?.max(min_end).min(max_ends[subset]));
    }

    let find_key = |position| -> Result<i128> {
        Ok(if position < n_rows { rows.find_run(position)?.key } else { i128::MAX })
    };
    let (mut ranges, mut end) = (vec![[i128::MIN; 2]; n_subsets], starts[n_subsets]);
    for subset in (0..n_subsets).rev() {
        let mut start = starts[subset];
        if let (n_dropped @ 1.., 1..) = (starts[subset + 1] - end, end) {
            let target = targets[subset].saturating_sub(n_dropped);
            start = start
                .min(find_nearest_boundary(target)?)
                .min(rows.find_run(end - 1)?.positions.start);
        }
        ranges[subset] = [find_key(start.min(end))?, find_key(end)?];
        end = find_gap_start(&rows, times, start.min(end), &sizes.get_margin("gap"))?;
    }
    Ok(ranges)
}

/// Returns the position of the first row in the `gap` that ends at the position `end`.
fn find_gap_start(
    rows: &SortedRows,
    times: TimeColumn,
    end: usize,
    gap: &TimeSize,
) -> Result<usize> {
    let (mut start, mut checker) = (end, InterruptChecker::default());
    if let Some(n_times) = gap.as_count() {
        for _ in 0..n_times {
            let Some(previous) = start.checked_sub(1) else { break };
            start = rows.find_run(previous)?.positions.start;
            checker.advance(32)?;
        }
        return Ok(start);
    }
    let (scale, key) = (times.scale(), rows.find_run(end)?.key);
    for margin in gap.iterate_margins() {
        let point = scale.shift_point(&scale.to_point(key), &margin, -1)?;
        start = start.min(rows.count_rows_below(scale.find_ceiling_key(&point))?);
    }
    Ok(start)
}
