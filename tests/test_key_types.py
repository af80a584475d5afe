"""A fold table keeps its keys through pandas, Polars and Arrow, and works as `previous`."""

import datetime as dt
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")

ZONE = "America/New_York"
NANOSECONDS = 1_700_000_000 * 10**9


def make_times(numbers, arrow_type):
    return pa.array([NANOSECONDS + number for number in numbers], arrow_type)


# Each maps distinct integers to distinct keys, in the same order.
KEY_TYPES = {
    "int8": lambda numbers: pa.array(numbers, pa.int8()),
    "int32": lambda numbers: pa.array(numbers, pa.int32()),
    "int64": lambda numbers: pa.array([2**62 + number for number in numbers]),
    "uint64": lambda numbers: pa.array([2**64 - 100 + number for number in numbers], pa.uint64()),
    "float32": lambda numbers: pa.array([number / 10 for number in numbers], pa.float32()),
    "string": lambda numbers: pa.array([f"{number:03}" for number in numbers]),
    "binary": lambda numbers: pa.array([b"%03d" % number for number in numbers]),
    "decimal": lambda numbers: pa.array(
        [Decimal(f"1700000000.{number + 1:09}") for number in numbers]
    ),
    "time": lambda numbers: pa.array([number * 1000 for number in numbers], pa.time64("ns")),
    "date": lambda numbers: pa.array(numbers, pa.int32()).cast(pa.date32()),
    "timestamp[ms]": lambda numbers: pa.array(numbers, pa.timestamp("ms")),
    "timestamp[ns]": lambda numbers: make_times(numbers, pa.timestamp("ns")),
    "zoned[us]": lambda numbers: pa.array(numbers, pa.timestamp("us", ZONE)),
    "zoned[ns]": lambda numbers: make_times(numbers, pa.timestamp("ns", ZONE)),
    "duration[ns]": lambda numbers: make_times(numbers, pa.duration("ns")),
    "integer dictionary": lambda numbers: pa.array(numbers).dictionary_encode(),
    "list": lambda numbers: pa.array([[number] * (1 + number % 2) for number in numbers]),
    "string dictionary": lambda numbers: KEY_TYPES["string"](numbers).dictionary_encode(),
    "struct": lambda numbers: pa.array(
        [{"z": number // 10, "a": str(number % 10)} for number in numbers]
    ),
    "struct of times": lambda numbers: pa.StructArray.from_arrays(
        [make_times(numbers, pa.timestamp("ns", ZONE)), pa.array(numbers)], ["time", "id"]
    ),
}
CONTAINERS = {
    "Arrow": lambda array: array,
    "Arrow chunked": lambda array: pa.chunked_array([array[:2], array[2:]]),
    "Polars": pl.Series,
    "pandas": lambda array: array.to_pandas(),
    "pandas Arrow": lambda array: pd.Series(pd.arrays.ArrowExtensionArray(array)),
    "NumPy": np.asarray,
    "list": lambda array: array.to_pylist(),
}
# These containers cannot hold the type, or hold it as objects whose type Polars and Arrow infer.
UNREPRESENTABLE = {
    "NumPy": {"zoned[us]", "zoned[ns]", "struct of times"},
    "pandas": {"struct of times"},
    "list": {"uint64", "timestamp[ns]", "zoned[ns]", "duration[ns]", "struct of times"},
}
CONSTRUCTORS = {"dict": dict, "pandas": pd.DataFrame, "Polars": pl.DataFrame, "Arrow": pa.table}


def get_arrow_keys(table):
    keys = pa.table(table)["group"].combine_chunks()
    return pa.array(keys.to_pylist()) if pa.types.is_dictionary(keys.type) else keys


def assert_same_keys(table, expected, container):
    actual = get_arrow_keys(table)
    expected = expected.dictionary_decode() if pa.types.is_dictionary(expected.type) else expected
    assert actual.cast(expected.type).equals(expected)
    # pandas has no dtype for dates or times of day.
    is_date_or_time = pa.types.is_date(expected.type) or pa.types.is_time(expected.type)
    if container != "list" and pa.types.is_primitive(expected.type) and not is_date_or_time:
        assert actual.type == expected.type


@pytest.mark.parametrize(
    ("key_type", "container"),
    [
        (key_type, container)
        for key_type in KEY_TYPES
        for container in CONTAINERS
        if key_type not in UNREPRESENTABLE.get(container, ())
    ],
)
@settings(max_examples=max(1, settings().max_examples // 50))
@given(st.lists(st.integers(0, 99), min_size=7, max_size=12, unique=True))
def test_keys_round_trip_through_each_library_and_previous(key_type, container, numbers):
    make_keys, convert = KEY_TYPES[key_type], CONTAINERS[container]
    old_numbers, new_numbers = numbers[:5], numbers[3:]
    first = fw.fold_table(convert(make_keys(old_numbers * 2)), n_splits=2, random_state=0)
    old_positions = np.searchsorted(sorted(numbers), sorted(old_numbers))
    for construct in CONSTRUCTORS.values():
        previous = construct(first)
        assert_same_keys(previous, make_keys(sorted(old_numbers)), container)
        second = fw.fold_table(convert(make_keys(new_numbers)), n_splits=2, previous=previous)
        assert_same_keys(construct(second), make_keys(sorted(numbers)), container)
        assert second["fold"][old_positions].tolist() == first["fold"].tolist()


@pytest.mark.parametrize("key_type", ["int32", "uint64", "timestamp[ns]", "date", "decimal"])
def test_fold_table_preserves_polars_key_type(key_type):
    keys = pl.Series(KEY_TYPES[key_type](range(4)))
    column = fw.fold_table(keys, n_splits=2)["group"]
    assert type(column) is pl.Series
    assert column.equals(keys, check_dtypes=True)


def test_zoned_datetime_objects_match_a_zoned_column_in_the_repeated_hour():
    zone = ZoneInfo(ZONE)
    keys = [
        dt.datetime(2020, 11, 1, 1, minute, fold=fold, tzinfo=zone)
        for fold in (0, 1)
        for minute in (0, 9)
    ]
    first = fw.fold_table(keys, n_splits=2, random_state=0)
    previous = {
        "group": pd.to_datetime([key.astimezone(dt.UTC) for key in keys]),
        "fold": first["fold"],
    }
    assert (
        fw.fold_table(keys[1:], n_splits=2, previous=previous)["fold"].tolist()
        == first["fold"].tolist()
    )


@pytest.mark.parametrize("library", CONSTRUCTORS)
@pytest.mark.parametrize("dtype", [int, str])
def test_multi_index_keys_are_tuples_and_are_accepted_as_previous(library, dtype):
    rows = pd.DataFrame({"a": np.arange(40) % 3, "b": (np.arange(40) % 4).astype(dtype)})
    counts = rows.groupby(["a", "b"]).size()
    table = fw.fold_table(counts.index, counts=counts, random_state=0)
    expected = fw.fold_table(list(rows.itertuples(index=False, name=None)), random_state=0)
    again = fw.fold_table(counts.index[3:], previous=CONSTRUCTORS[library](table))
    for actual in (table, again):
        assert actual["group"].tolist() == expected["group"]
        assert actual["fold"].tolist() == expected["fold"].tolist()


@pytest.mark.parametrize("library", CONSTRUCTORS)
@pytest.mark.parametrize(
    "keys",
    [
        pd.Series([uuid.UUID(int=number << 70) for number in range(6)]),
        pd.Series(pd.period_range("2020", periods=6, freq="M")),
        pd.Series(pd.interval_range(0, 6)),
        pd.Series(pd.cut(range(6), 6)),
        pd.Series(pd.date_range("2020", periods=6, tz=ZONE)).astype("category"),
        pd.Series(range(6), dtype="Int32"),
    ],
    ids=["UUID", "period", "interval", "binned", "zoned category", "nullable"],
)
def test_previous_parameter_accepts_pandas_key_dtypes(keys, library):
    first = fw.fold_table(keys[:4], n_splits=2, random_state=0)
    second = fw.fold_table(keys[2:], n_splits=2, previous=CONSTRUCTORS[library](first))
    pd.testing.assert_series_equal(second["group"], keys)
    assert second["fold"][:4].tolist() == first["fold"].tolist()


@pytest.mark.parametrize("container", ["list", "Arrow", "pandas", "Polars"])
def test_decimals_that_round_to_one_float_do_not_collide(container):
    def make_keys(*numbers):
        return CONTAINERS[container](KEY_TYPES["decimal"](numbers))

    previous = {"group": make_keys(1, 2), "fold": [0, 1]}
    assert len(fw.fold_table(make_keys(2, 3), n_splits=2, previous=previous)["fold"]) == 3
    first, second = make_keys(1, 2, 3, 4), make_keys(5, 6, 7, 1)
    assert fw.link_groups(first, second, shared_ids=True).tolist() == [0, 1, 2, 0]
    assert fw.link_groups(first, make_keys(5, 6, 7, 8)).tolist() == [0, 1, 2, 3]


def test_decimals_match_floats_with_equal_repr():
    previous = {"group": [0.1, 0.2, 0.3], "fold": [1, 0, 1]}
    keys = [Decimal("0.1"), Decimal("0.2"), Decimal("0.3")]
    assert fw.fold_table(keys, n_splits=2, previous=previous)["fold"].tolist() == [1, 0, 1]
