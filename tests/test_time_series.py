import datetime as dt
import itertools

import containers
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import to_index_lists
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk

panels = st.lists(st.integers(0, 40), min_size=2, max_size=60).map(np.array)


def select_rows(condition):
    return np.flatnonzero(condition).tolist()


def compute_reference_splits(times, n_splits, test, gap, step, max_train_size, min_train_start):
    """Return the splits, or None where there must be an error."""
    splits = []
    for high in itertools.count(times.max(), -step):
        end = high - test - gap
        train_start = -np.inf if max_train_size is None else end - max_train_size
        is_truncated = (
            n_splits is None and max_train_size is not None and train_start < min_train_start
        )
        if len(splits) == n_splits or end < times.min() or is_truncated:
            break
        if tested := select_rows((times > high - test) & (times <= high)):
            splits.append((select_rows((times > train_start) & (times <= end)), tested))
    return (
        splits[::-1]
        if len(splits) >= (n_splits or 1) and all(train for train, _ in splits)
        else None
    )


def try_split(cv, times):
    try:
        splits = to_index_lists(cv.split(times, groups=times))
    except ValueError:
        return None
    assert cv.get_n_splits(groups=times) == len(splits)
    return splits


UNITS = {
    "count": (lambda times: times * 3, int),
    "float": (lambda times: times, float),
    "tenths": (lambda times: (10 * times + 5) / 100, lambda size: size / 10),
    "days in hours": (
        lambda times: times.astype("M8[D]"),
        lambda size: np.timedelta64(24 * size, "h"),
    ),
    "nanoseconds in days": (lambda times: times.astype("M8[D]").astype("M8[ns]"), dt.timedelta),
}


@pytest.mark.parametrize("unit", UNITS)
@given(
    panels,
    st.none() | st.integers(1, 4),
    st.integers(1, 6),
    st.integers(0, 4),
    st.none() | st.integers(1, 6),
    st.none() | st.integers(1, 12),
)
def test_splits_equal_reference_implementation(
    unit, times, n_splits, test, gap, step, max_train_size
):
    as_times, as_size = UNITS[unit]
    sizes = {"test_size": test, "gap": gap, "step": step, "max_train_size": max_train_size}
    cv = fw.GroupTimeSeriesSplit(
        n_splits, **{name: size and as_size(size) for name, size in sizes.items()}
    )
    axis, earliest = (
        (np.unique(times, return_inverse=True)[1], -1) if unit == "count" else (times, times.min())
    )
    splits = try_split(cv, as_times(times))
    assert splits == compute_reference_splits(
        axis, n_splits, test, gap, step or test, max_train_size, earliest
    )
    assert all(times[train].max() < times[test].min() for train, test in splits or [])


@given(
    panels,
    st.integers(2, 5),
    st.none() | st.integers(1, 5),
    st.integers(0, 3),
    st.none() | st.integers(0, 9),
)
def test_counts_equal_time_series_split_over_the_distinct_times(
    times, n_splits, test, gap, max_train_size
):
    sizes, distinct = (
        {"test_size": test, "gap": gap, "max_train_size": max_train_size},
        np.unique(times),
    )
    try:
        expected = [
            tuple(select_rows(np.isin(times, distinct[subset])) for subset in split)
            for split in sk.TimeSeriesSplit(n_splits, **sizes).split(distinct)
        ]
    except ValueError:
        expected = None
    assert try_split(fw.GroupTimeSeriesSplit(n_splits, **sizes), times) == expected


def test_date_splits_are_equal_in_every_container():
    days = pd.bdate_range("2024-01-01", periods=15).repeat(2)[
        np.random.default_rng(0).permutation(30)
    ]
    zoned = days.tz_localize("Asia/Tokyo")
    variants = [days.to_numpy().astype(unit) for unit in ("M8[D]", "M8[6h]", "M8[ns]", ">M8[s]")]
    variants += [
        pd.Series(days),
        zoned,
        days.to_period("D"),
        list(days),
        list(days.date),
        list(days.to_period("D")),
    ]
    variants += [
        list(zoned.to_pydatetime()),
        pd.Categorical(days),
        days - days[0],
        list((days - days[0]).to_pytimedelta()),
    ]
    if containers.HAS_ARROW:
        variants += [
            make(variant)
            for make in (containers.pl.Series, containers.pa.array)
            for variant in (list(days.date), pd.Series(zoned))
        ]
    expected = compute_reference_splits(
        days.to_numpy().astype("M8[D]").astype(int), 7, 1, 2, 1, None, None
    )
    for variant, size in itertools.product(
        variants, (dt.timedelta(1), pd.Timedelta("1D"), np.timedelta64(1, "D"))
    ):
        assert (
            try_split(fw.GroupTimeSeriesSplit(7, test_size=size, gap=2 * size), variant) == expected
        )


def test_units_compare_exactly_and_never_overflow():
    far = np.array(["1000-01-01", "2000-01-01", "9000-01-01"], "M8[D]")
    assert try_split(fw.GroupTimeSeriesSplit(None, test_size=np.timedelta64(1, "ns")), far) == [
        ([0], [1]),
        ([0, 1], [2]),
    ]
    ends = np.array([-(2**63) + 1, 2**63 - 2, 2**63 - 1])
    sizes = {"test_size": pd.Timedelta(1, "ns"), "max_train_size": dt.timedelta.max}
    assert try_split(fw.GroupTimeSeriesSplit(1, **sizes), ends.view("M8[ns]")) == [([0, 1], [2])]
    assert try_split(fw.GroupTimeSeriesSplit(1, test_size=1.0), ends.view(np.uint64)) == [
        ([1, 2], [0])
    ]
    months = np.array(["2024-01", "2024-02", "2024-03"], "M8[M]")
    assert try_split(fw.GroupTimeSeriesSplit(1, test_size=dt.timedelta(30)), months) == [
        ([0], [1, 2])
    ]


DAYS, DAY = np.arange(10).astype("M8[D]"), dt.timedelta(1)


@pytest.mark.parametrize(
    ("message", "options", "times"),
    [
        ("Convert it to dates", {}, DAYS.astype(str)),
        ("Convert it to dates", {}, pd.Categorical(DAYS.astype(str))),
        ("numbers or dates", {}, containers.to_object_array([(day,) for day in range(10)])),
        ("groups is None", {}, None),
        ("allow at most 4", {"n_splits": 5, "test_size": 2}, DAYS),
        ("allow at most 0", {"n_splits": None, "test_size": 10 * DAY}, DAYS),
        ("of one kind", {"test_size": DAY, "gap": 1}, DAYS),
        ("test_size is None", {"gap": DAY}, DAYS),
        ("test_size is None", {"n_splits": None}, DAYS),
        ("must be a duration", {"test_size": 1.0}, DAYS),
        ("as a float", {"test_size": DAY}, np.arange(10)),
        ("distance, not a fraction", {"test_size": 0.2}, np.arange(10)),
        (
            "ordered categorical",
            {"test_size": 1.0},
            pd.Categorical(range(10), range(10)[::-1], True),
        ),
        ("more than 128 bits", {"test_size": 1.0}, [day << 130 for day in range(10)]),
        ("not be negative", {"test_size": DAY, "gap": -DAY}, DAYS),
        ("above zero", {"test_size": 1, "step": 0}, DAYS),
        ("count of times", {"test_size": [7]}, DAYS),
        (
            "no training rows",
            {"test_size": DAY, "max_train_size": DAY},
            np.r_[DAYS[:9], DAYS[9:] + np.timedelta64(5, "D")],
        ),
        (
            "step is too short",
            {"n_splits": None, "test_size": DAY, "step": np.timedelta64(1, "ns")},
            DAYS,
        ),
    ],
)
def test_invalid_arguments_raise_with_cause(message, options, times):
    with pytest.raises(ValueError, match=message):
        fw.GroupTimeSeriesSplit(**options).folds(10, groups=times)


def test_ordered_categorical_uses_category_order():
    for order in ([11, 12, 1, 2], ["Nov", "Dec", "Jan", "Feb"]):
        months = pd.Series(pd.Categorical(order[::-1], order, ordered=True))
        variants = [months]
        if containers.HAS_ARROW:
            text = list(map(str, order))
            variants += [
                containers.pa.array(months),
                containers.pl.Series(text[::-1], dtype=containers.pl.Enum(text)),
            ]
        for times in variants:
            assert try_split(fw.GroupTimeSeriesSplit(2, test_size=1), times) == [
                ([2, 3], [1]),
                ([1, 2, 3], [0]),
            ]
