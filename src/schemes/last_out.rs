//! Rolling windows within each series, counted backwards from that series' last time.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::rolling::{WindowSizes, visit_windows_backwards};
use crate::Result;
use crate::encoding::{Code, Labels, with_codes};
use crate::error::ensure;
use crate::plan::{Plan, RowMask, Rows, Split};
use crate::runtime::interrupt::{self, InterruptChecker};
use crate::runtime::{memory, threads, vectorized};
use crate::time::{CalendarPeriod, RowTimes, TimeAxis, TimeSize, TimeSizes};

/// Up to this many times per series, a top-k selection is faster than a full sort.
const MAX_LATEST_TIMES: usize = 16;
/// The sentinel in the unused slots of a series with too few times.
const EMPTY_KEY: i64 = i64::MIN;
/// Computing the windows of one series costs about as much as this many rows.
const COST_PER_SERIES: usize = 128;

/// The first and the last key of train, and then those of test.
type KeyBounds = [i64; 4];
const ALL_TRAIN: KeyBounds = [i64::MIN, i64::MAX, i64::MAX, i64::MIN];

/// The windows of consecutive series, the latest first, and the window count of each series.
#[derive(Default)]
struct SeriesWindows {
    bounds: Vec<KeyBounds>,
    lengths: Vec<u32>,
}

/// Returns `n_splits` splits, each of which tests one window of every series with enough history.
///
/// Fails if a test set is empty, or if `allow_future` is false and a training row is at or after
/// the first test time of its split.
pub fn plan_leave_last_out(
    series: &Labels,
    times: RowTimes,
    arguments: &TimeSizes,
    n_splits: usize,
    allow_future: bool,
) -> Result<Plan> {
    arguments.validate_on(times.kind, times.scale, times.keys.iter().map(|&key| key.into()))?;
    let (sizes, n_rows) = (&WindowSizes::new(arguments, times.kind, 1)?, series.n_rows());
    let period = sizes.find_period(times.scale, times.keys.iter().map(|&key| key.into()))?;
    let n_required = count_required_times(sizes, n_splits).filter(|&n_required| {
        let is_small =
            n_required <= MAX_LATEST_TIMES && n_required * series.n_labels() <= 2 * n_rows;
        is_small && !vectorized!(_ => times.keys.contains(&EMPTY_KEY))
    });
    let series_windows = if let Some(n_kept) = n_required {
        compute_windows_from_latest_times(series, times.keys, n_kept, sizes, n_splits)?
    } else if n_splits == 1
        && sizes.max_train.is_none()
        && !arguments.counts_times()
        && let Some(extremes) = find_extreme_keys(series, times.keys)?
    {
        compute_last_windows(&extremes, times, sizes, period)?
    } else {
        compute_windows_from_all_times(series, times, sizes, period, n_splits)?
    };
    let mut splits = Vec::new();
    for reverse_index in 0..n_splits {
        let masks = build_split_masks(series, times.keys, &series_windows, reverse_index)?;
        ensure!(
            masks[1].count() > 0,
            "No group has enough history for n_splits={n_splits} with {arguments}: the times in \
             groups allow at most {reverse_index} splits. Lower n_splits or the sizes, and check \
             that the columns of groups are the group id and then the time."
        );
        ensure!(
            allow_future || !vectorized!(_ => has_future_training_rows(times.keys, &masks)),
            "Split {} would train on rows at or after its first test time, but \
             allow_future=False. The series in groups end at different times, so shared effects, \
             such as seasonality, would leak from the future. To train only on earlier rows, use \
             CutoffSplit or GroupTimeSeriesSplit. If the groups are independent over time, pass \
             allow_future=True: each group's training rows still precede its test rows.",
            n_splits - 1 - reverse_index
        );
        let [train, test] = masks.map(Rows::from_mask);
        memory::push(&mut splits, Split { train, test })?;
    }
    splits.reverse();
    Ok(Plan::from_explicit(n_rows, splits))
}

/// Returns how many of a series' latest times determine its windows, if the sizes are counts.
fn count_required_times(sizes: &WindowSizes, n_splits: usize) -> Option<usize> {
    let max_train_size = sizes.max_train.as_ref().map_or(Some(0), TimeSize::as_count)?;
    let history = sizes.min_train.as_count()?.max(max_train_size).max(1);
    usize::try_from(n_splits as i128 * sizes.test.as_count()? + sizes.gap.as_count()? + history)
        .ok()
}

fn compute_windows_from_latest_times(
    series: &Labels,
    keys: &[i64],
    n_kept: usize,
    sizes: &WindowSizes,
    n_splits: usize,
) -> Result<Vec<SeriesWindows>> {
    let mut tables =
        reduce_chunks(keys.len(), EMPTY_KEY, n_kept * series.n_labels(), |rows, table| {
            with_codes!(series, codes => match n_kept {
                2 => update_latest_keys(&codes[rows.clone()], &keys[rows], 2, table),
                _ => update_latest_keys(&codes[rows.clone()], &keys[rows], n_kept, table),
            });
        })?;
    let Some(mut table) = tables.pop() else { return Ok(Vec::new()) };

    // With counts as sizes, series of equal length have the same windows.
    let mut by_length = vec![Vec::new(); n_kept + 1];
    for (n_times, windows) in by_length.iter_mut().enumerate() {
        let axis = TimeAxis::<i64>::from_ranks(n_times);
        visit_windows_backwards(&axis, sizes, None, Some(n_splits), |window, _| {
            memory::push(windows, window)
        })?;
    }
    let mut series_windows = SeriesWindows::default();
    for (index, latest) in table.chunks_exact_mut(n_kept).enumerate() {
        for other in &tables {
            other[index * n_kept..][..n_kept].iter().for_each(|&key| insert_key(latest, key));
        }
        let latest = &latest[latest.iter().filter(|&&key| key == EMPTY_KEY).count()..];
        memory::push(&mut series_windows.lengths, 0)?;
        for &window in &by_length[latest.len()] {
            series_windows.push_window(window, |rank| latest[rank], sizes)?;
        }
    }
    Ok(vec![series_windows])
}

/// Returns one table per thread, which `update` has been given that thread's rows to reduce into.
fn reduce_chunks<T: Copy + Send + Sync>(
    n_rows: usize,
    initial: T,
    table_len: usize,
    update: impl Fn(Range<usize>, &mut [T]) + Sync,
) -> Result<Vec<Vec<T>>> {
    let chunk_len = n_rows.div_ceil(threads::count_threads(n_rows)).max(table_len).max(1);
    threads::map_tasks(n_rows, threads::split_range(n_rows, chunk_len), |chunk| {
        let mut table = memory::allocate_filled(initial, table_len)?;
        for rows in interrupt::iterate_chunks(chunk.len()) {
            update(rows.map(|rows| chunk.start + rows.start..chunk.start + rows.end)?, &mut table);
        }
        Ok(table)
    })
}

#[inline(always)]
fn update_latest_keys<C: Code>(series: &[C], keys: &[i64], n_kept: usize, table: &mut [i64]) {
    for (code, &key) in series.iter().zip(keys) {
        let latest = &mut table[code.index() * n_kept..][..n_kept];
        if n_kept <= 4 || key > latest[0] {
            insert_key(latest, key);
        }
    }
}

/// Inserts `key` into distinct ascending keys and removes the minimum, without branching.
#[inline(always)]
fn insert_key(latest: &mut [i64], mut key: i64) {
    for kept in latest.iter_mut().rev() {
        let displaced = select_unpredictable(key == *kept, EMPTY_KEY, key.min(*kept));
        (*kept, key) = (key.max(*kept), displaced);
    }
}

/// Returns the first and the last key of each series, or `None` if a key is [`EMPTY_KEY`].
fn find_extreme_keys(series: &Labels, keys: &[i64]) -> Result<Option<Vec<[i64; 2]>>> {
    let merge = |[first, last]: [i64; 2], [low, high]: [i64; 2]| [first.min(low), last.max(high)];
    let mut tables =
        reduce_chunks(keys.len(), [i64::MAX, i64::MIN], series.n_labels(), |rows, table| {
            with_codes!(series, codes => for (row, &key) in rows.clone().zip(&keys[rows]) {
            let code = codes[row];
            memory::prefetch(table, codes.get(row + 32).unwrap_or(&code).index());
                table[code.index()] = merge(table[code.index()], [key; 2]);
            });
        })?;
    let mut extremes = tables.pop().unwrap_or_default();
    for table in tables {
        extremes.iter_mut().zip(table).for_each(|(total, other)| *total = merge(*total, other));
    }
    Ok(extremes.iter().all(|&[first, last]| EMPTY_KEY < first && first <= last).then_some(extremes))
}

/// The last window by distance contains a series' last time and trains on its first. So it is the
/// same as if every key between those two were a time, and needs no sort.
fn compute_last_windows(
    extremes: &[[i64; 2]],
    times: RowTimes,
    sizes: &WindowSizes,
    period: Option<CalendarPeriod>,
) -> Result<Vec<SeriesWindows>> {
    let work = COST_PER_SERIES * extremes.len();
    let chunks = extremes.chunks(threads::compute_chunk_len_for_work(extremes.len(), work));
    threads::map_tasks(work, chunks, |extremes| {
        let (mut series_windows, mut checker) =
            (SeriesWindows::default(), InterruptChecker::default());
        for &[first, last] in extremes {
            let axis = TimeAxis::from_key_range(first, last, times.scale);
            series_windows.push_series(&axis, |rank| axis.key(rank) as i64, sizes, period, 1)?;
            checker.advance(COST_PER_SERIES)?;
        }
        Ok(series_windows)
    })
}

fn compute_windows_from_all_times(
    series: &Labels,
    times: RowTimes,
    sizes: &WindowSizes,
    period: Option<CalendarPeriod>,
    n_splits: usize,
) -> Result<Vec<SeriesWindows>> {
    let mut keys = series.sort_by_label(|row| times.keys[row])?;
    let work = 8 * keys.len();
    let n_chunks = keys.len().div_ceil(threads::compute_chunk_len_for_work(keys.len(), work));
    let mut rest = keys.as_mut_slice();
    let chunks =
        series.counts()?.chunks(series.n_labels().div_ceil(n_chunks.max(1)).max(1)).map(|counts| {
            let len: usize = counts.iter().map(|&count| count as usize).sum();
            (counts, rest.split_off_mut(..len).expect("the counts add up to the rows"))
        });
    threads::map_tasks(work, chunks, |(counts, mut keys)| {
        let (mut series_windows, mut distinct) = (SeriesWindows::default(), Vec::new());
        let mut checker = InterruptChecker::default();
        for &count in counts {
            let series_keys =
                keys.split_off_mut(..count as usize).expect("the counts add up to the rows");
            crate::runtime::sort::sort(series_keys)?;
            distinct.clear();
            memory::reserve(&mut distinct, series_keys.len())?;
            distinct.extend(series_keys.chunk_by(PartialEq::eq).map(|equal| equal[0]));
            let axis = match sizes.test.as_count() {
                Some(_) => TimeAxis::from_ranks(distinct.len()),
                None => TimeAxis::new(&distinct, times.scale),
            };
            series_windows.push_series(&axis, |rank| distinct[rank], sizes, period, n_splits)?;
            checker
                .advance(COST_PER_SERIES * n_splits.min(distinct.len()) + 8 * series_keys.len())?;
        }
        Ok(series_windows)
    })
}

impl SeriesWindows {
    /// Appends a series with the times `axis`. `get_key` returns the key of a rank.
    #[inline]
    fn push_series(
        &mut self,
        axis: &TimeAxis<i64>,
        get_key: impl Fn(usize) -> i64,
        sizes: &WindowSizes,
        period: Option<CalendarPeriod>,
        n_splits: usize,
    ) -> Result<()> {
        memory::push(&mut self.lengths, 0)?;
        let Some(last) = axis.n_times.checked_sub(1) else { return Ok(()) };
        axis.scale.validate_key_range(axis.key(0), axis.key(last))?;
        let calendar_end =
            period.map(|period| axis.scale.find_period_end(period, &axis.point(last)));
        visit_windows_backwards(
            axis,
            sizes,
            calendar_end.transpose()?,
            Some(n_splits),
            |window, _| self.push_window(window, &get_key, sizes),
        )
    }

    /// Appends a window of ranks to the last series.
    #[inline]
    fn push_window(
        &mut self,
        [train_start, train_end, test_start, test_end]: [usize; 4],
        get_key: impl Fn(usize) -> i64,
        sizes: &WindowSizes,
    ) -> Result<()> {
        *self.lengths.last_mut().expect("a series was pushed") += 1;
        let bounds = if train_start < train_end {
            let first = if sizes.max_train.is_some() { get_key(train_start) } else { i64::MIN };
            [first, get_key(train_end - 1), get_key(test_start), get_key(test_end - 1)]
        } else {
            ALL_TRAIN
        };
        memory::push(&mut self.bounds, bounds)
    }

    /// Yields each series' window at `reverse_index`, or [`ALL_TRAIN`] for a series without one.
    fn iterate_bounds(&self, reverse_index: usize) -> impl Iterator<Item = KeyBounds> {
        let mut start = 0;
        self.lengths.iter().map(move |&len| {
            start += len as usize;
            if reverse_index < len as usize {
                self.bounds[start - len as usize + reverse_index]
            } else {
                ALL_TRAIN
            }
        })
    }
}

/// Returns the train rows and the test rows of every series' window at `reverse_index`.
fn build_split_masks(
    series: &Labels,
    keys: &[i64],
    series_windows: &[SeriesWindows],
    reverse_index: usize,
) -> Result<[RowMask; 2]> {
    let mut bounds = memory::with_capacity(series.n_labels())?;
    bounds.extend(series_windows.iter().flat_map(|chunk| chunk.iterate_bounds(reverse_index)));
    let n_words = keys.len().div_ceil(64);
    let (mut train, mut test) =
        (memory::allocate_zeroed(n_words)?, memory::allocate_zeroed(n_words)?);
    let chunk_len = threads::compute_chunk_len(keys.len());
    with_codes!(series, codes => {
        let words = train.chunks_mut(chunk_len / 64).zip(test.chunks_mut(chunk_len / 64));
        let chunks = codes.chunks(chunk_len).zip(keys.chunks(chunk_len)).zip(words);
        threads::for_each(keys.len(), chunks, |((codes, keys), (train, test))| {
            write_split_masks(codes, keys, &bounds, train, test);
            Ok(())
        })
    })?;
    Ok([train, test].map(|words| RowMask::from_words(keys.len(), words)))
}

fn write_split_masks<C: Code>(
    series: &[C],
    keys: &[i64],
    bounds: &[KeyBounds],
    train: &mut [u64],
    test: &mut [u64],
) {
    let mut upcoming_blocks = series.chunks(64).skip(1);
    for ((series, keys), (train, test)) in
        series.chunks(64).zip(keys.chunks(64)).zip(train.iter_mut().zip(test))
    {
        let upcoming = upcoming_blocks.next().filter(|block| block.len() == 64).unwrap_or(series);
        let (mut train_bits, mut test_bits) = (0, 0);
        for ((code, &key), upcoming) in series.iter().zip(keys).zip(upcoming).rev() {
            memory::prefetch(bounds, upcoming.index());
            let [train_first, train_last, test_first, test_last] = bounds[code.index()];
            train_bits =
                train_bits << 1 | u64::from(train_first <= key) & u64::from(key <= train_last);
            test_bits = test_bits << 1 | u64::from(test_first <= key) & u64::from(key <= test_last);
        }
        (*train, *test) = (train_bits, test_bits);
    }
}

/// Returns whether any training time is at or after the earliest test time.
#[inline(always)]
fn has_future_training_rows(keys: &[i64], [train, test]: &[RowMask; 2]) -> bool {
    let (mut last_trained, mut first_tested) = (i64::MIN, i64::MAX);
    for ((keys, train), test) in keys.chunks(64).zip(train.words()).zip(test.words()) {
        for (bit, &key) in keys.iter().enumerate() {
            last_trained =
                last_trained.max(select_unpredictable(train >> bit & 1 == 1, key, i64::MIN));
            first_tested =
                first_tested.min(select_unpredictable(test >> bit & 1 == 1, key, i64::MAX));
        }
    }
    last_trained >= first_tested
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{
        make_labels, make_random_values, make_test_lengths, run_on_every_back_end,
    };
    use crate::time::{TimeKind, TimeScale};

    #[test]
    fn windows_from_latest_times_equal_windows_from_full_sort() {
        for len in make_test_lengths().filter(|&len| len > 100) {
            let series = make_labels(&make_random_values(len, len / 8));
            let keys: Vec<i64> =
                make_random_values(len + 1, 12)[1..].iter().map(|&time| time.into()).collect();
            let times =
                RowTimes { keys: &keys, scale: &TimeScale::Integer, kind: TimeKind::Numbers };
            for (n_splits, max_train_size) in [(1, None), (2, Some(TimeSize::Count(3)))] {
                let [test, step, min_train] = [1; 3].map(TimeSize::Count);
                let sizes = WindowSizes {
                    step_text: String::new(),
                    test,
                    gap: TimeSize::Count(0),
                    step,
                    max_train: max_train_size,
                    min_train,
                    on_dates: false,
                };
                let bounds = |series_windows: Vec<SeriesWindows>| {
                    series_windows.into_iter().flat_map(|chunk| chunk.bounds).collect::<Vec<_>>()
                };
                let expected = bounds(
                    compute_windows_from_all_times(&series, times, &sizes, None, n_splits).unwrap(),
                );
                let n_kept = count_required_times(&sizes, n_splits).unwrap();
                run_on_every_back_end(|| {
                    let series_windows = compute_windows_from_latest_times(
                        &series, times.keys, n_kept, &sizes, n_splits,
                    );
                    assert_eq!(bounds(series_windows.unwrap()), expected);
                });
            }
        }
    }
}
