"""Calendar durations, cutoffs and per-series windows, against a reference built on `zoneinfo`."""

import calendar
import datetime as dt
import itertools
from zoneinfo import ZoneInfo

import containers
import dateutil.tz
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import to_index_lists
from hypothesis import given
from hypothesis import strategies as st

BERLIN = ZoneInfo("Europe/Berlin")
# Both DST transitions, transitions at midnight, one of 30 minutes, a leap day and a fixed offset.
TRANSITIONS = [
    (BERLIN, dt.datetime(2024, 3, 31)),
    (BERLIN, dt.datetime(2024, 10, 27)),
    (ZoneInfo("America/Sao_Paulo"), dt.datetime(2017, 10, 15)),
    (ZoneInfo("America/Havana"), dt.datetime(2012, 4, 1)),
    (ZoneInfo("Australia/Lord_Howe"), dt.datetime(2024, 4, 7)),
    (dt.timezone(dt.timedelta(hours=-3, minutes=-30)), dt.datetime(2024, 2, 29)),
]


def to_timestamp(time):
    return time.timestamp()


def shift_time(time, size, times=1):
    """Add hours in absolute time, and days and months in local time."""
    amount, unit = size[0] * times, size[1]
    if amount == 0:
        return time
    if unit == "h":
        return (time.astimezone(dt.UTC) + dt.timedelta(hours=amount)).astimezone(time.tzinfo)
    if unit == "d":
        return time + dt.timedelta(amount)
    year, month = divmod(12 * time.year + time.month - 1 + amount, 12)
    day = min(time.day, calendar.monthrange(year, month + 1)[1])
    return time.replace(year=year, month=month + 1, day=day, fold=0)


def format_size(size):
    return size and f"{size[0]}{size[1]}"


def select_rows(times, predicate):
    return [row for row, time in enumerate(times) if predicate(to_timestamp(time))]


@st.composite
def draw_times(draw, long=False):
    zone, transition = draw(st.sampled_from(TRANSITIONS))
    steps = st.tuples(
        st.integers(-130, 70) if long else st.integers(-6, 6), st.sampled_from([0, 0, 1, 2, 3, 23])
    )
    times = [
        shift_time(shift_time(transition.replace(tzinfo=zone), (days, "d")), (hours, "h"))
        for days, hours in draw(st.lists(steps, min_size=8, max_size=40))
    ]
    return [time.astimezone(dt.UTC).astimezone(zone) for time in times]


def make_size_strategy(units, min_amount=1):
    return st.one_of(
        st.tuples(st.integers(min_amount, {"h": 50, "d": 3, "mo": 2}[unit]), st.just(unit))
        for unit in units
    )


def find_period_bounds(time, unit):
    start = time.replace(hour=0, minute=0, fold=0, **({"day": 1} if unit == "mo" else {}))
    return start, shift_time(start, (1, unit))


def uses_calendar_windows(times, test):
    are_dates = all(
        to_timestamp(find_period_bounds(time, "d")[0]) == to_timestamp(time) for time in times
    )
    return test[1] == "mo" or (test[1] == "d" and not are_dates)


def find_end_of_complete_periods(times, unit):
    margins = {}
    for time in sorted(times, key=to_timestamp):
        start, end = find_period_bounds(time, unit)
        margins[to_timestamp(end)] = to_timestamp(end) - to_timestamp(time)
    *earlier, last = margins.values()
    is_incomplete = (
        earlier and last - np.median(earlier) > (to_timestamp(end) - to_timestamp(start)) / 10
    )
    return start if is_incomplete else end


def iter_reference_windows(
    times, test, gap, max_train_size=None, min_train_size=None, calendar_end=None
):
    """Yield the windows that have test rows and history, the latest first."""
    first, end = min(map(to_timestamp, times)), calendar_end or max(times, key=to_timestamp)
    # Calendar windows include their start, and other windows their end.
    epsilon = 0.5 if calendar_end else 0
    for window_index in itertools.count():
        high = shift_time(end, test, -window_index)
        low = shift_time(high, test, -1)
        train_end = shift_time(low, gap, -1)
        if to_timestamp(train_end) - epsilon < first or (
            min_train_size and to_timestamp(shift_time(train_end, min_train_size, -1)) < first
        ):
            return
        train_start = (
            to_timestamp(shift_time(train_end, max_train_size, -1)) if max_train_size else -np.inf
        )
        train, tested = (
            select_rows(times, lambda timestamp, a=a, b=b: a < timestamp + epsilon <= b)
            for a, b in [
                (train_start, to_timestamp(train_end)),
                (to_timestamp(low), to_timestamp(high)),
            ]
        )
        if tested:
            yield train, tested


def try_split(cv, groups):
    try:
        return to_index_lists(cv.split(range(len(groups)), groups=groups))
    except ValueError:
        return None


def discard_if_invalid(splits, n_splits=1):
    return splits if len(splits) >= n_splits and all(all(split) for split in splits) else None


def make_containers(times):
    series = pd.Series(pd.to_datetime(times, utc=True)).dt.tz_convert(times[0].tzinfo)
    variants = [times, series, series.dt.as_unit("s"), series.astype("category")]
    if containers.HAS_ARROW:
        variants += [containers.pa.array(series)]
        variants += [containers.pl.Series(series)] if isinstance(times[0].tzinfo, ZoneInfo) else []
    return variants


rolling_cases = st.tuples(
    draw_times(),
    make_size_strategy("hd"),
    make_size_strategy("hd", 0),
    st.none() | make_size_strategy("hd"),
) | st.tuples(
    draw_times(long=True),
    make_size_strategy(["mo"]),
    make_size_strategy(["d", "mo"], 0),
    st.none() | make_size_strategy(["mo"]),
)


@given(rolling_cases, st.integers(1, 3), st.booleans())
def test_rolling_windows_equal_reference(case, n_splits, needs_history):
    times, test, gap, max_train_size = case
    min_train_size = test if needs_history else None
    options = {
        "test_size": format_size(test),
        "gap": format_size(gap),
        "min_train_size": format_size(min_train_size) or 1,
    }
    cv = fw.GroupTimeSeriesSplit(n_splits, max_train_size=format_size(max_train_size), **options)
    end = uses_calendar_windows(times, test) and find_end_of_complete_periods(times, test[1])
    expected = list(iter_reference_windows(times, test, gap, max_train_size, min_train_size, end))[
        :n_splits
    ][::-1]
    for variant in make_containers(times):
        assert try_split(cv, variant) == discard_if_invalid(expected, n_splits)
    all_windows = list(iter_reference_windows(times, test, gap, None, min_train_size, end))[::-1]
    assert try_split(fw.GroupTimeSeriesSplit(None, **options), times) == discard_if_invalid(
        all_windows
    )


@given(rolling_cases, st.integers(1, 3), st.data())
def test_per_series_windows_equal_reference(case, n_splits, draws):
    times, test, gap, max_train_size = case
    series_ids = np.array(
        draws.draw(st.lists(st.integers(0, 2), min_size=len(times), max_size=len(times)))
    )
    expected = [([], []) for _ in range(n_splits)]
    for series_id in set(series_ids):
        series_rows = np.flatnonzero(series_ids == series_id)
        series_times = [times[row] for row in series_rows]
        last = max(series_times, key=to_timestamp)
        end = uses_calendar_windows(times, test) and find_period_bounds(last, test[1])[1]
        windows = iter_reference_windows(series_times, test, gap, max_train_size, calendar_end=end)
        for train, tested in expected[::-1]:
            split = next(windows, ([], []))
            train += series_rows[split[0]].tolist() if split[0] else series_rows.tolist()
            tested += series_rows[split[1]].tolist() if split[0] else []
    expected = discard_if_invalid([(sorted(train), sorted(tested)) for train, tested in expected])
    cv = fw.LeaveLastOut(
        n_splits,
        test_size=format_size(test),
        gap=format_size(gap),
        max_train_size=format_size(max_train_size),
        allow_future=True,
    )
    for groups in (
        list(zip(series_ids, times, strict=True)),
        pd.DataFrame({"id": series_ids, "at": make_containers(times)[1]}),
    ):
        assert try_split(cv, groups) == expected


counts = st.integers(1, 3)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(-9, 30)), min_size=2, max_size=120),
    *(counts, counts, st.integers(0, 2), st.none() | st.integers(1, 20), counts),
)
def test_per_series_count_windows_equal_reference(
    events, n_splits, test, gap, max_train_size, min_train_size
):
    series_ids, times = np.array(events).T
    dense = pd.Series(times).groupby(series_ids).rank(method="dense", ascending=False)
    age, n_times = dense.to_numpy() - 1, dense.groupby(series_ids).transform("max").to_numpy()
    expected = []
    for low in range((n_splits - 1) * test, -1, -test):
        train_end = low + test + gap
        fits = n_times >= train_end + min_train_size
        train = ~fits | ((age >= train_end) & (age < train_end + (max_train_size or 999)))
        tested = fits & (age >= low) & (age < low + test)
        expected.append((np.flatnonzero(train).tolist(), np.flatnonzero(tested).tolist()))
    options = {
        "test_size": test,
        "gap": gap,
        "max_train_size": max_train_size,
        "min_train_size": min_train_size,
    }
    cv = fw.LeaveLastOut(n_splits, **options, allow_future=True)
    is_past = discard_if_invalid(expected) and all(
        times[a].max() < times[b].min() for a, b in expected
    )
    assert try_split(fw.LeaveLastOut(n_splits, **options), events) == (
        expected if is_past else None
    )
    for timestamp in (
        times,
        times / 8,
        times.astype("M8[M]"),
        (times + 9).astype("u8"),
        times - times.min() + -(2**63),
    ):
        assert try_split(
            cv, pd.DataFrame({"id": series_ids.astype(str), "at": timestamp})
        ) == discard_if_invalid(expected)


@given(
    draw_times(),
    st.data(),
    st.none() | make_size_strategy(["h", "d", "mo"]),
    make_size_strategy("hd", 0),
    st.none() | make_size_strategy(["d", "mo"]),
)
def test_cutoff_splits_equal_reference(times, draws, test, gap, max_train_size):
    middle = sorted(times, key=to_timestamp)[len(times) // 2].replace(hour=0, minute=0, fold=0)
    cutoffs = [
        shift_time(middle, (days, "d"))
        for days in sorted(draws.draw(st.sets(st.integers(-1, 2), min_size=1)))
    ]
    expected = []
    for cutoff, following in zip(cutoffs, [*map(to_timestamp, cutoffs[1:]), np.inf], strict=True):
        train_end = shift_time(cutoff, gap, -1)
        train_start = (
            to_timestamp(shift_time(train_end, max_train_size, -1)) if max_train_size else -np.inf
        )
        ends = to_timestamp(shift_time(cutoff, test)) if test else following
        spans = [(train_start, to_timestamp(train_end)), (to_timestamp(cutoff), ends)]
        expected.append(
            tuple(
                select_rows(times, lambda timestamp, a=a, b=b: a <= timestamp < b) for a, b in spans
            )
        )
    days = [cutoff.date() for cutoff in cutoffs]
    for cutoff_values in (
        days,
        list(map(str, days)),
        np.array(days, "M8[D]"),
        pd.to_datetime(days),
    ):
        cv = fw.CutoffSplit(
            cutoff_values,
            test_size=format_size(test),
            gap=format_size(gap),
            max_train_size=format_size(max_train_size),
        )
        assert try_split(cv, make_containers(times)[1]) == discard_if_invalid(expected)


@given(
    draw_times() | draw_times(long=True),
    make_size_strategy(["h", "d", "mo"], 0),
    make_size_strategy("hd", 0),
    st.booleans(),
)
def test_purged_splits_equal_reference(times, horizon, embargo, as_timedelta):
    def shift_to_latest(time, size):
        interpretations = [size, (24 * size[0], "h")] if as_timedelta and size[1] == "d" else [size]
        ends = (
            shift_time(time, interpretation).astimezone(dt.UTC)
            for interpretation in interpretations
        )
        return max(ends).astimezone(time.tzinfo)

    starts, ends = (
        np.array(list(map(to_timestamp, times))),
        [shift_to_latest(time, horizon) for time in times],
    )
    expected = []
    for block in np.array_split(np.unique(starts), 3) if len(set(starts)) > 2 else []:
        tested = np.flatnonzero(np.isin(starts, block)).tolist()
        embargo_end = to_timestamp(
            shift_to_latest(max((ends[row] for row in tested), key=to_timestamp), embargo)
        )
        train = [
            row
            for row, end in enumerate(ends)
            if to_timestamp(end) < block[0] or starts[row] > embargo_end
        ]
        expected.append((train, tested))
    durations = [
        dt.timedelta(size[0]) if as_timedelta and size[1] == "d" else format_size(size)
        for size in (horizon, embargo)
    ]
    assert try_split(
        fw.PurgedGroupKFold(3, horizon=durations[0], embargo=durations[1]), times
    ) == discard_if_invalid(expected)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 6)), min_size=2, max_size=40), counts)
def test_label_that_ends_in_test_window_is_purged(spans, n_splits):
    starts, ends = np.array(spans).cumsum(axis=1).T
    for cv in (fw.GroupTimeSeriesSplit(n_splits, test_size=2), fw.CutoffSplit([9, 14])):
        expected = [
            ([row for row in train if ends[row] < starts[test].min()], test)
            for train, test in try_split(cv, starts) or []
        ]
        assert try_split(cv, np.c_[starts, ends]) == discard_if_invalid(expected)


@pytest.mark.parametrize("zone", ["Europe/Berlin", dateutil.tz.gettz("Europe/Berlin")])
@pytest.mark.parametrize(
    "week",
    [
        "7d",
        "1w",
        "P1W",
        pd.Timedelta(days=7),
        np.timedelta64(168, "h"),
        pd.offsets.Day(7),
        pd.offsets.Week(),
        pd.DateOffset(weeks=1),
    ],
)
def test_week_across_dst_transition_has_seven_days(zone, week):
    try:
        days = pd.date_range(end="2024-04-03", periods=30, tz=zone)
    except AttributeError:
        pytest.skip("this pandas cannot read the zones of this dateutil")
    assert [
        len(test) for _, test in try_split(fw.GroupTimeSeriesSplit(3, test_size=week), days)
    ] == [7] * 3


def test_hours_are_absolute_and_timedelta_margin_is_max_of_day_and_24_hours():
    spring, autumn = (
        pd.date_range(end=end, periods=6, tz=BERLIN) for end in ("2024-04-01", "2024-10-30")
    )
    for size in ("24h", pd.offsets.Hour(24), pd.DateOffset(hours=24)):
        assert try_split(fw.GroupTimeSeriesSplit(1, test_size=size), spring)[0][1] == [4, 5]
    for horizon, train in [(dt.timedelta(1), [0, 1]), ("1d", [0, 1]), ("24h", [0, 1, 2])]:
        assert try_split(fw.PurgedGroupKFold(2, horizon=horizon), autumn)[1][0] == train
    later = spring + pd.DateOffset(days=1)
    for gap, train in [(dt.timedelta(1), [0, 1, 2]), ("1d", [0, 1, 2, 3]), ("24h", [0, 1, 2])]:
        assert try_split(fw.GroupTimeSeriesSplit(1, test_size="1d", gap=gap), later)[0][0] == train


def test_month_durations_are_equal_in_every_format():
    days = pd.date_range("2023-01-15", "2024-03-31")
    for year in (
        "1y",
        "12mo",
        pd.DateOffset(years=1),
        pd.DateOffset(months=6) * 2,
        np.timedelta64(1, "Y"),
    ):
        ((_, test),) = try_split(fw.GroupTimeSeriesSplit(1, test_size=year), days)
        assert days[test[0]] == pd.Timestamp("2023-04-01")
    assert try_split(fw.CutoffSplit("2024-02", test_size="1mo"), days.date)[0][1] == list(
        range(382, 411)
    )


@pytest.mark.parametrize(
    "cv",
    [
        fw.LeaveLastOut(2, test_size=2.0, gap=1.0, allow_future=True),
        fw.LeaveLastOut(2, allow_future=True),
        fw.CutoffSplit([20, 30]),
    ],
)
def test_splits_are_invariant_to_row_order(cv):
    rng = np.random.default_rng(0)
    groups, order = rng.integers(50, size=(300, 2)), rng.permutation(300)
    groups = groups if isinstance(cv, fw.LeaveLastOut) else groups[:, 0]
    restored = [
        tuple(sorted(order[subset]) for subset in split) for split in try_split(cv, groups[order])
    ]
    assert restored == try_split(cv, groups)


def test_audit_checks_time_order_within_each_group():
    groups = [("a", 1), ("a", 2), ("b", 8), ("b", 9)]
    folds = fw.LeaveLastOut(allow_future=True).folds(4, groups=groups)
    assert fw.audit(folds, 4, groups=groups).ok
    (problem,) = fw.audit(folds, 4, groups=[*groups[:2], *groups[:1:-1]]).problems
    assert (problem.kind, "row 2 of 'b'" in problem.message) == ("future_in_train", True)
    assert not fw.audit(folds, 4, groups=groups, times=[1, 2, 8, 9]).ok


DAYS = pd.date_range("2024-01-01", periods=10)
MIXED_OFFSETS = [
    dt.datetime.fromisoformat(f"2024-03-{day}T00:00+0{1 + (day > 30)}:00") for day in range(22, 32)
]


@pytest.mark.parametrize(
    ("message", "make_splitter", "groups"),
    [
        (
            "anchored.*use an int",
            lambda: fw.GroupTimeSeriesSplit(test_size=pd.offsets.BDay(2)),
            DAYS,
        ),
        ("anchored", lambda: fw.GroupTimeSeriesSplit(test_size=pd.offsets.MonthEnd()), DAYS),
        ("anchored", lambda: fw.GroupTimeSeriesSplit(test_size=pd.offsets.Week(weekday=0)), DAYS),
        ("anchored", lambda: fw.GroupTimeSeriesSplit(test_size=pd.DateOffset(day=1)), DAYS),
        ("months or minutes", lambda: fw.GroupTimeSeriesSplit(test_size="1M"), DAYS),
        ("such as '36h'", lambda: fw.GroupTimeSeriesSplit(test_size="soon"), DAYS),
        ("not be negative", lambda: fw.GroupTimeSeriesSplit(test_size="-1d"), DAYS),
        ("whole months", lambda: fw.GroupTimeSeriesSplit(test_size="1mo", step="7d"), DAYS),
        ("no months", lambda: fw.GroupTimeSeriesSplit(test_size="1mo"), DAYS - DAYS[0]),
        ("named zone", lambda: fw.GroupTimeSeriesSplit(test_size="1d"), MIXED_OFFSETS),
        (
            "allow at most 2",
            lambda: fw.GroupTimeSeriesSplit(3, test_size=1, min_train_size=8),
            DAYS,
        ),
        (
            "2025-01-01 leaves no rows to test.*2024-01-01.* to 2024-01-10",
            lambda: fw.CutoffSplit("2025-01-01"),
            DAYS,
        ),
        ("no rows to train on", lambda: fw.CutoffSplit("2024-01-02", gap=1), DAYS),
        ("must ascend", lambda: fw.CutoffSplit([5, 3]), range(10)),
        ("is empty", lambda: fw.CutoffSplit([]), DAYS),
        ("ISO 8601", lambda: fw.CutoffSplit("1/5/2024"), DAYS),
        ("ISO 8601", lambda: fw.CutoffSplit(pd.NaT), DAYS),
        ("has a time zone", lambda: fw.CutoffSplit("2024-01-05T00:00Z"), DAYS),
        ("is a number, but the times in groups are dates", lambda: fw.CutoffSplit(5), DAYS),
        ("2 columns", fw.LeaveLastOut, DAYS),
        ("holds text", fw.LeaveLastOut, pd.DataFrame({"at": DAYS, "id": "a"})),
        ("allow at most 9", lambda: fw.LeaveLastOut(10**9), pd.DataFrame({"id": "a", "at": DAYS})),
    ],
)
def test_invalid_arguments_raise_with_cause(message, make_splitter, groups):
    with pytest.raises(ValueError, match=message):
        make_splitter().folds(10, groups=groups)
