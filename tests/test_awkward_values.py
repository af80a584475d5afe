"""Values that NumPy's or Python's own comparisons would merge, separate or misorder."""

import datetime as dt
import enum
from zoneinfo import ZoneInfo

import containers
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import to_index_lists
from sklearn import model_selection as sk

needs_arrow = pytest.mark.skipif(not containers.HAS_ARROW, reason="needs Polars and pyarrow")
LONDON = ZoneInfo("Europe/London")
REPEATED_HOUR = [dt.datetime(2020, 10, 25, 1, 30, tzinfo=LONDON, fold=fold) for fold in (0, 1)]


class ScalarTensor:
    """Hashes by identity, as PyTorch's tensors do."""

    def __init__(self, value):
        self.value = value

    def __array__(self, dtype=None, copy=None):
        return np.array(self.value)

    def __lt__(self, other):
        return self.value < other.value


def compute_ranks(groups):
    return fw.LeaveOneGroupOut().folds(len(groups), groups=groups).fold_ids().tolist()


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (range(0, 2**61 + 1, 2**60), [0, 1, 2]),
        (range(2**64, 0, -(2**63)), [1, 0]),
        (pd.RangeIndex(0, 2**61 + 1, 2**60), [0, 1, 2]),
        (np.array([1, 0, 2, 255], np.uint8).view(bool), [1, 0, 1, 1]),
        ([np.datetime64(0, "ns"), np.datetime64(2**56, "s"), np.datetime64(2**55, "s")], [0, 2, 1]),
        ([np.datetime64("9999"), np.datetime64(1, "D"), np.datetime64(24, "h")], [1, 0, 0]),
        ([pd.Timestamp(5), np.datetime64("9999"), np.datetime64(4, "ns")], [1, 2, 0]),
        ([np.timedelta64(10**6, "D"), np.timedelta64(1, "ns")], [1, 0]),
        ([("s", time) for time in REPEATED_HOUR], [0, 1]),
        ([("s", t) for t in (*REPEATED_HOUR, REPEATED_HOUR[0].astimezone(dt.UTC))], [0, 1, 0]),
        ([dt.datetime.max.replace(tzinfo=ZoneInfo("America/New_York")), REPEATED_HOUR[0]], [1, 0]),
        ([ScalarTensor(value) for value in (3, 1, 3)], [1, 0, 1]),
        ([np.array(value) for value in (3, 1, 3)], [1, 0, 1]),
        (list(np.array([(2, 0), (1, 5), (2, 0)], "i4,i4")), [1, 0, 1]),
        (pd.Series([["b"], ["a", "b"], ["b"]]), [1, 0, 1]),
        ([{1, 9}, {2}, {9, 1}], [0, 1, 0]),
        ([{"a": 1, "b": 2}, {"a": 0, "b": 2}, {"b": 2, "a": 1}], [1, 0, 1]),
    ],
)
def test_groups_rank_by_value(groups, expected):
    assert compute_ranks(groups) == expected


@needs_arrow
def test_a_struct_column_groups_by_all_its_fields():
    times = np.array([2, 1, 1, 2], "M8[ns]")
    struct = containers.pl.DataFrame({"site": list("xxyx"), "at": times}).to_struct()
    assert compute_ranks(struct) == compute_ranks(struct.to_arrow()) == [1, 0, 2, 1]
    for with_null in (struct.shift(), struct.shift().to_arrow()):
        with pytest.raises(ValueError, match="first at row 0"):
            compute_ranks(with_null)


def test_date_beyond_nanosecond_range_sorts_last():
    days = pd.date_range("2020-01-01", periods=9, unit="ns")
    cv, expected = (
        fw.PurgedGroupKFold(5, horizon=dt.timedelta(1)),
        np.array([*days.date, "9999"], "M8[D]"),
    )
    for times in ([*days, dt.datetime(9999, 1, 1)], [*days.to_numpy(), np.datetime64("9999")]):
        assert to_index_lists(cv.folds(10, groups=times)) == to_index_lists(
            cv.folds(10, groups=expected)
        )
    spans = [np.array([day, day]) for day in days.to_numpy()] + [expected[[-1, -1]]]
    assert to_index_lists(fw.PurgedGroupKFold().folds(10, groups=spans)) == to_index_lists(
        fw.KFold().folds(10)
    )


@pytest.mark.parametrize(
    "cv", [fw.PurgedGroupKFold(horizon=0.1), fw.GroupTimeSeriesSplit(test_size=0.1)]
)
def test_float32_times_split_as_their_decimal_values(cv):
    times = np.arange(20) / 10
    assert to_index_lists(cv.folds(20, groups=times.astype("f4"))) == to_index_lists(
        cv.folds(20, groups=times)
    )


@pytest.mark.parametrize("times", [[0.5, 1.5, 2.5, 1e30], np.arange(1, 5) * 1e30])
def test_window_below_float_resolution_includes_its_time(times):
    folds = fw.GroupTimeSeriesSplit(2, test_size=1.0).folds(4, groups=times)
    assert to_index_lists(folds) == [([0, 1], [2]), ([0, 1, 2], [3])]


def assert_stratifies_as_sklearn(y):
    options = {"stratify": y, "test_size": 3, "random_state": 0}
    assert fw.train_test_split(range(12), **options) == sk.train_test_split(range(12), **options)


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame({"a": pd.to_timedelta([1, 2, 10] * 4, unit="D"), "b": 0}),
        pd.DataFrame({"a": list(enum.Enum("C", {"A": 3, "B": 1, "C": 2})) * 4, "b": 0}),
        pd.Series([["a"], ["a", "b"], ["c"]] * 4),
    ],
)
def test_non_primitive_strata_preserve_sklearn_order(y):
    assert_stratifies_as_sklearn(y)


def test_stratify_accepts_bytes_tuples_and_string_dtype():
    tables = [
        np.array([[b"\xe9", b"a"], [b"b", b"c"]] * 6),
        pd.DataFrame({"x": [(1, 2), (2, 1)] * 6}),
    ]
    if hasattr(np.dtypes, "StringDType"):
        tables.append(np.array([["a", "b"], ["c", "d"]] * 6, "T"))
    for y in tables:
        test = fw.train_test_split(np.arange(12), stratify=y, test_size=6, random_state=0)[1]
        assert (test % 2).sum() == 3


@needs_arrow
def test_polars_dates_and_arrays_preserve_sklearn_order():
    pl = containers.pl
    dates = [dt.date(year, 1, 1) for year in (1995, 2000, 2020)]
    assert_stratifies_as_sklearn(pl.DataFrame({"a": dates * 4, "b": 0}))
    assert_stratifies_as_sklearn(containers.pa.table(pl.DataFrame({"a": list("ab") * 6, "b": 0})))
    matrix = pl.Series([[0, 1], [1, 0], [1, 1]] * 4, dtype=pl.Array(pl.Int64, 2))
    assert_stratifies_as_sklearn(matrix)
    for y in (matrix, matrix.arr.to_list()):
        assert type(fw.check_cv(3, y, classifier=True)) is fw.KFold
