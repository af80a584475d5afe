"""Train, validation and test sets by date."""

import datetime as dt

import foldwise as fw
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

DAYS = np.arange("2023-01-01", "2024-05-02", dtype="M8[D]")


def split_dates(function, times=DAYS, groups=None, **options):
    """Return the first and the last date of each subset of shuffled rows."""
    order = np.random.default_rng(0).permutation(len(times))
    groups = (times if groups is None else groups)[order]
    subsets = function(times[order], groups=groups, shuffle=False, **options)
    return [f"{subset.min()} {subset.max()}" for subset in subsets]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"test_size": "1mo"}, ["2023-01-01 2024-03-31", "2024-04-01 2024-05-01"]),
        ({"test_size": "7d"}, ["2023-01-01 2024-04-24", "2024-04-25 2024-05-01"]),
        (
            {"test_size": dt.timedelta(days=7), "gap": np.timedelta64(2, "D")},
            ["2023-01-01 2024-04-22", "2024-04-25 2024-05-01"],
        ),
        (
            {"test_size": "2mo", "train_size": "1y", "gap": "1mo"},
            ["2023-02-01 2024-01-31", "2024-03-01 2024-05-01"],
        ),
        ({"test_size": 10, "gap": "1w"}, ["2023-01-01 2024-04-14", "2024-04-22 2024-05-01"]),
        ({"test_size": 10, "gap": 7}, ["2023-01-01 2024-04-14", "2024-04-22 2024-05-01"]),
    ],
)
def test_two_subsets_have_the_expected_dates(options, expected):
    assert split_dates(fw.train_test_split, **options) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"val_size": "3mo", "test_size": "1mo"},
            ["2023-01-01 2023-12-31", "2024-01-01 2024-03-31", "2024-04-01 2024-05-01"],
        ),
        (
            {"val_size": "3mo", "test_size": "1mo", "gap": "1mo"},
            ["2023-01-01 2023-10-31", "2023-12-01 2024-02-29", "2024-04-01 2024-05-01"],
        ),
        (
            {"val_size": "7d", "test_size": "7d", "gap": "2d"},
            ["2023-01-01 2024-04-13", "2024-04-16 2024-04-22", "2024-04-25 2024-05-01"],
        ),
        (
            {"val_size": 7, "test_size": 7, "gap": "2d"},
            ["2023-01-01 2024-04-13", "2024-04-16 2024-04-22", "2024-04-25 2024-05-01"],
        ),
    ],
)
def test_three_subsets_have_the_expected_dates(options, expected):
    assert split_dates(fw.train_val_test_split, **options) == expected


def test_label_that_overlaps_the_next_subset_is_dropped():
    spans = np.c_[DAYS, DAYS + np.timedelta64(3, "D")]
    expected = ["2023-01-01 2024-02-26", "2024-03-01 2024-03-28", "2024-04-01 2024-05-01"]
    for sizes in ({"val_size": "1mo", "test_size": "1mo"}, {"val_size": 31, "test_size": 31}):
        assert split_dates(fw.train_val_test_split, groups=spans, **sizes) == expected
    tuples = list(map(tuple, spans.tolist()))
    train, _ = fw.train_test_split(DAYS, groups=tuples, shuffle=False, test_size=31)
    assert str(train.max()) == "2024-03-28"


@given(
    st.lists(st.integers(0, 24 * 200), min_size=5, max_size=200),
    st.sampled_from(["30h", "1d", "2w", "1mo"]),
    st.sampled_from([0, "5h", "3d", "1mo"]),
)
def test_duration_hold_out_is_the_last_backtest_window_plus_the_later_rows(hours, test_size, gap):
    times, rows = np.array(hours, "M8[h]"), np.arange(len(hours))
    try:
        cv = fw.GroupTimeSeriesSplit(1, test_size=test_size, gap=gap)
        ((expected_train, window),) = cv.split(times, groups=times)
    except ValueError:
        assume(False)
    train, test = fw.train_test_split(
        rows, groups=times, shuffle=False, test_size=test_size, gap=gap
    )
    assert train.tolist() == expected_train.tolist()
    assert test.tolist() == rows[times >= times[window].min()].tolist()
    assert gap != 0 or len(train) + len(test) == len(rows)


def test_gap_on_ascending_numbers_is_a_count_or_a_distance():
    times = np.array([0, 1, 5, 5, 6, 9, 10, 11])
    options = {"groups": times, "shuffle": False, "test_size": 2}
    assert fw.train_test_split(times, gap=2, **options)[0].tolist() == [0, 1, 5, 5]
    assert fw.train_test_split(times, gap=2.0, **options)[0].tolist() == [0, 1, 5, 5, 6]


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("test_size='1mo' is measured on times.*but shuffle=True", {"shuffle": True}),
        ("test_size='1mo' is measured on times.*groups is None", {"groups": None}),
        ("gap=3 is measured on times", {"test_size": 9, "val_size": 9, "gap": 3, "shuffle": True}),
        ("val_size must be one too, but is 0.2", {"val_size": 0.2}),
        ("test_size='1mo' is a duration and gap=3 is a count", {"gap": 3}),
        ("gap must not be negative", {"gap": "-1d"}),
        ("val_size='2y'.*no time in groups falls in the train set", {"val_size": "2y"}),
        ("test_size='2y'.*no time in groups falls in the train set", {"test_size": "2y"}),
        ("falls in the train set", {"test_size": 9, "val_size": 9, "gap": "5y"}),
        ("falls in the validation set", {"val_size": "1h"}),
        ("holds text", {"groups": DAYS.astype(str)}),
        ("The times are numbers", {"groups": np.arange(len(DAYS))}),
        (
            "row 0, with start=2024-05-01T00:00:00 and end=2023-01-01T00:00:00",
            {"groups": np.c_[DAYS[::-1], DAYS]},
        ),
        (
            "ascending",
            {"groups": np.c_[DAYS, DAYS].view("i8")[::-1], "test_size": 9, "val_size": 9},
        ),
    ],
)
def test_invalid_time_hold_out_raises_with_cause(message, options):
    defaults = {"groups": DAYS, "shuffle": False, "val_size": "1mo", "test_size": "1mo"}
    with pytest.raises(ValueError, match=message):
        fw.train_val_test_split(DAYS, **defaults | options)


def test_train_duration_requires_a_test_duration():
    with pytest.raises(ValueError, match="test_size must be one too, but is None"):
        fw.train_test_split(DAYS, groups=DAYS, shuffle=False, train_size="1y")
