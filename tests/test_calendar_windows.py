"""Test windows aligned to calendar days and months, and dates that are encoded as integers."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest


def list_windows(times, n_splits=2, **sizes):
    """Return the first and the last tested time of each split."""
    times = pd.Series(times)
    splits = fw.GroupTimeSeriesSplit(n_splits, **sizes).split(times, groups=times)
    return [tuple(f"{time:%m-%d %H}" for time in times[test].iloc[[0, -1]]) for _, test in splits]


def make_business_hours(end):
    hours = pd.date_range("2024-01-01", end, freq="60min")
    return hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour <= 17)]


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/Santiago"])
@pytest.mark.parametrize("test_size", ["1d", pd.Timedelta(days=1)])
def test_windows_are_calendar_days_and_exclude_incomplete_last_day(zone, test_size):
    hours = pd.date_range("2024-03-25", "2024-04-02 10:00", freq="60min", tz=zone)
    expected = [("03-31 00", "03-31 23"), ("04-01 00", "04-01 23")]
    assert list_windows(hours, test_size=test_size) == expected
    cv = fw.GroupTimeSeriesSplit(1, test_size=test_size)
    train, test = next(cv.split(hours, groups=hours))
    assert (train.max() + 1, len(hours) - 1 - test.max()) == (test.min(), 11)


def test_weeks_end_with_the_last_complete_day():
    hours = pd.date_range("2024-01-01", "2024-01-31 23:00", freq="60min")
    assert list_windows(hours, 1, test_size="1w") == [("01-25 00", "01-31 23")]
    assert list_windows(hours[:-6], 1, test_size="1w") == [("01-24 00", "01-30 23")]
    assert list_windows(hours[:-6], 1, test_size="24h") == [("01-30 18", "01-31 17")]


def test_business_hours_day_is_complete_at_recurring_last_timestamp():
    assert list_windows(make_business_hours("2024-01-22 17:00"), test_size="1d") == [
        ("01-19 09", "01-19 17"),
        ("01-22 09", "01-22 17"),
    ]
    before_closing = make_business_hours("2024-01-22 12:00")
    assert list_windows(before_closing, 1, test_size="1d") == [("01-19 09", "01-19 17")]


def test_incomplete_last_month_is_excluded():
    days = pd.date_range("2024-01-01", "2024-05-01")
    expected = [("03-01 00", "03-31 00"), ("04-01 00", "04-30 00")]
    assert list_windows(days, test_size="1mo") == expected
    report = fw.audit(fw.GroupTimeSeriesSplit(2, test_size="1mo"), days, groups=days)
    assert (report.test_counts[-1], report.left_out[-1]) == (0, 1)


@pytest.mark.parametrize("frequency", ["B", "MS", pd.offsets.MonthEnd(), pd.offsets.BMonthBegin()])
def test_regularly_sampled_months_are_complete(frequency):
    for month in pd.period_range("2023-01", "2025-12", freq="M"):
        times = pd.date_range("2022-01-01", month.end_time, freq=frequency)
        assert list_windows(times, 1, test_size="1mo")[0][1] == f"{times[-1]:%m-%d %H}"


def test_earlier_missing_dates_do_not_mask_incomplete_month():
    days = pd.date_range("2024-01-01", "2024-06-12")
    days = days[(days < "2024-02-03") | (days >= "2024-04-01")]
    assert list_windows(days, 1, test_size="1mo") == [("05-01 00", "05-31 00")]


def test_error_for_too_few_windows_names_the_incomplete_period():
    with pytest.raises(ValueError, match="incomplete last day or month"):
        list_windows(pd.date_range("2024-01-01", "2024-03-02"), test_size="1mo")


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_day_windows_on_date_only_values_end_at_last_date(unit):
    days = np.arange("2024-01-01", "2024-04-01", dtype="M8[D]").astype(f"M8[{unit}]")
    cv = fw.GroupTimeSeriesSplit(1, test_size="1d", gap="1mo")
    train, test = next(cv.split(days, groups=days))
    assert (days[train[-1]], days[test].tolist()) == (
        np.datetime64("2024-02-29"),
        days[-1:].tolist(),
    )


def test_leave_last_out_tests_last_calendar_day_of_each_group():
    times = pd.to_datetime(["2024-01-01 20:00", "2024-01-02 08:00", "2024-01-02 10:00"] * 2)
    groups = pd.DataFrame({"user": list("aaabbb"), "time": times})
    train, test = next(fw.LeaveLastOut(test_size="1d").split(groups, groups=groups))
    assert (train.tolist(), test.tolist()) == ([0, 3], [1, 2, 4, 5])


@pytest.mark.parametrize("test_size", [1, 1.0])
@pytest.mark.parametrize(
    ("visits", "uses_future"),
    [
        ([("a", 1), ("a", 2), ("b", 8), ("b", 9)], True),
        ([("a", 1), ("a", 2), ("b", 2), ("b", 3)], True),
        ([("a", 1), ("a", 8), ("b", 2), ("b", 9)], False),
        ([("a", 1), ("a", 8), ("short", 8)], True),
        ([("a", 1), ("a", 8), ("short", 7)], False),
    ],
)
def test_leave_last_out_requires_allow_future_to_train_on_later_rows(
    visits, uses_future, test_size
):
    allowed = fw.LeaveLastOut(test_size=test_size, allow_future=True).folds(visits, groups=visits)
    cv = fw.LeaveLastOut(test_size=test_size)
    if uses_future:
        with pytest.raises(ValueError, match=r"CutoffSplit.*allow_future=True"):
            cv.folds(visits, groups=visits)
    else:
        assert cv.folds(visits, groups=visits).test(0).tolist() == allowed.test(0).tolist()


@pytest.mark.parametrize("text", ["1MS", "7D", "1H", "2W", "1Y", "1MO"])
def test_duration_units_are_case_sensitive(text):
    with pytest.raises(ValueError, match="case-sensitive"):
        fw.PurgedGroupKFold(horizon=text)


@pytest.mark.parametrize("date_format", ["%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M%S"])
@pytest.mark.parametrize("size", ["5d", 5.0])
def test_distance_on_integer_encoded_dates_raises(date_format, size):
    numbers = pd.date_range("2023-10-01", periods=200).strftime(date_format).astype("int64")
    for cv, groups in [
        (fw.PurgedGroupKFold(3, horizon=size), numbers),
        (fw.GroupTimeSeriesSplit(1, test_size=size), numbers.astype(float)),
        (fw.LeaveLastOut(test_size=size), np.c_[np.arange(200) % 2, numbers]),
    ]:
        with pytest.raises(ValueError, match=f"Convert them to dates.*{date_format}"):
            cv.folds(200, groups=groups)
    assert len(fw.PurgedGroupKFold(3, horizon=1).folds(200, groups=numbers)) == 3


def test_large_non_date_integers_accept_a_distance():
    unix_seconds = 1_801_010_100 + 60 * np.arange(20)
    assert len(fw.PurgedGroupKFold(3, horizon=5.0).folds(20, groups=unix_seconds)) == 3
    numbers = 20_240_000 + np.arange(200)
    assert len(fw.PurgedGroupKFold(3, horizon=5.0).folds(200, groups=numbers)) == 3
    with pytest.raises(ValueError, match="If they encode dates, convert them"):
        fw.PurgedGroupKFold(3, horizon="5d").folds(200, groups=numbers)


@pytest.mark.parametrize("convert", [str, int])
def test_unshuffled_holdout_raises_for_descending_dates(convert):
    days = pd.date_range("2024-01-01", periods=8)[::-1].repeat(2)
    groups = [convert(day) for day in days.strftime("%Y%m%d")]
    with pytest.raises(ValueError, match=r"to_datetime.*Only if they are ids.*combine_groups"):
        fw.train_test_split(np.arange(16), groups=groups, shuffle=False)
    dates = pd.to_datetime(list(map(str, groups)))
    assert fw.train_test_split(np.arange(16), groups=dates, shuffle=False)[1].max() == 3
    by_row = fw.combine_groups(groups)
    assert fw.train_test_split(np.arange(16), groups=by_row, shuffle=False)[1].min() == 12


def test_unshuffled_holdout_raises_for_ascending_day_first_strings():
    groups = sorted(pd.date_range("2023-12-28", periods=8).strftime("%d/%m/%Y"))
    with pytest.raises(ValueError, match="dates as text"):
        fw.train_test_split(groups, groups=groups, shuffle=False)


@pytest.mark.parametrize("cutoff", ["2024-03-31 04:00", "2024-04-01 02:00", "2024-10-28 00:00"])
@pytest.mark.parametrize(
    "gap",
    [
        pd.DateOffset(days=1, hours=5),
        pd.DateOffset(days=0, hours=5),
        pd.DateOffset(hours=29),
        pd.DateOffset(),
        pd.offsets.Day(1),
        pd.offsets.Hour(24),
        pd.offsets.Week(),
    ],
)
def test_offset_gap_shifts_cutoff_as_in_pandas(cutoff, gap):
    hours = pd.date_range("2024-03-01", "2024-11-01", freq="60min", tz="Europe/Berlin")
    cutoff = pd.Timestamp(cutoff, tz="Europe/Berlin") + pd.Timedelta(hours=1)
    train, _ = next(fw.CutoffSplit(cutoff, gap=gap).split(hours, groups=hours))
    assert len(train) == (hours < cutoff - gap).sum()


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_embargo_in_months_does_not_overflow_in_year_9999(zone):
    starts = np.arange("2024-01", "2024-10", dtype="M8[M]").astype("M8[s]")
    ends = np.r_[starts[:-1], np.array(["9999-12-31"], "M8[s]")]
    spans = pd.DataFrame({"start": starts, "end": ends})
    if zone:
        spans = spans.apply(lambda column: column.dt.tz_localize("UTC").dt.tz_convert(zone))
    folds = fw.PurgedGroupKFold(3, embargo="1mo").folds(9, groups=spans)
    assert folds.train(2).tolist() == list(range(6))
    assert folds.train(0).tolist()[-5:] == [4, 5, 6, 7, 8]


def test_cutoffs_preserve_column_precision_and_time_zone():
    times = pd.Series([0.1, 0.2, 0.3, 0.4], dtype="float32")
    assert fw.CutoffSplit(times[2:3]).folds(4, groups=times).test(0).tolist() == [2, 3]
    hours = pd.Series(pd.date_range("2024-01-01", periods=4, freq="60min", tz="Asia/Tokyo"))
    for cutoffs in (hours[2:3], pd.Index(hours[2:3]), hours[2:3].dt.tz_localize(None)):
        assert fw.CutoffSplit(cutoffs).folds(4, groups=hours).test(0).tolist() == [2, 3]
