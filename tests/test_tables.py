"""Every container is read once, into the same table."""

import datetime as dt
import decimal
import uuid

import containers
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import to_index_lists
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as sk

pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")

KINDS = {
    "flags": lambda rng, n: rng.integers(2, size=n),
    "classes": lambda rng, n: rng.integers(3, size=n),
    "counts": lambda rng, n: rng.geometric(0.05, n),
    "continuous": lambda rng, n: rng.random(n),
    "missing": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.integers(2, size=n)),
}


class ArrowCapsuleExporter:
    """Implements only the Arrow PyCapsule interface."""

    def __init__(self, array):
        self._array = array

    def __arrow_c_array__(self, requested_schema=None):
        return self._array.__arrow_c_array__()


def compute_balanced_folds(n_rows, y):
    return fw.BalancedKFold(3, random_state=0).folds(n_rows, y).fold_ids().tolist()


def compute_ranks(groups, n_rows=3):
    return fw.LeaveOneGroupOut().folds(n_rows, groups=groups).fold_ids().tolist()


@settings(max_examples=max(1, settings().max_examples // 2))
@given(
    st.lists(st.sampled_from(sorted(KINDS)), min_size=2, max_size=4),
    st.integers(9, 90),
    st.integers(0, 999),
)
def test_multi_column_target_folds_are_equal_in_every_container(kinds, n_rows, seed):
    rng = np.random.default_rng(seed)
    tables = containers.make_tables([KINDS[kind](rng, n_rows) for kind in kinds])
    expected = compute_balanced_folds(n_rows, tables["matrix"])
    for name, table in tables.items():
        assert compute_balanced_folds(n_rows, table) == expected, name


def test_row_tuples_are_composite_keys_and_frames_are_not():
    one_key = (
        "struct",
        "tuples",
        "dicts",
        "Series",
        "MultiIndex",
        "Arrow list",
        "Polars list",
        "Polars arr",
    )
    for name, table in containers.make_tables([np.array([2, 1, 2]), np.array([0, 5, 0])]).items():
        if any(item in name for item in one_key):
            assert compute_ranks(table) == [1, 0, 1], name
        else:
            with pytest.raises(ValueError, match="groups must be one column, but has 2"):
                compute_ranks(table)


def test_lists_of_varying_length_are_labels():
    labels = [["a", "c"], ["b"], [], ["c", "a", "a"], None, ["b", "c"]] * 5
    matrix = [[name in (row or []) for name in "abc"] for row in labels]
    sets = [row and set(row) for row in labels]
    for y in (labels, pd.Series(labels), pl.Series(labels), pa.array(labels), sets):
        assert compute_balanced_folds(30, y) == compute_balanced_folds(30, matrix)
    keys = [[2], [1, 5], [1]]
    assert compute_ranks(keys) == compute_ranks(pa.array(keys)) == [2, 1, 0]


def test_stream_is_read_once_and_its_errors_propagate():
    table = pa.table({"k": [1, 2, 3]})
    assert fw.hash_folds(table.to_reader()).tolist() == fw.hash_folds([1, 2, 3]).tolist()
    assert fw.audit(fw.GroupKFold(2), 3, groups=table.to_reader()).ok

    def generate_batches():
        yield from table.to_batches()
        raise OSError("read failed")

    with pytest.raises(ValueError, match="read failed"):
        fw.hash_folds(pa.RecordBatchReader.from_batches(table.schema, generate_batches()))


@pytest.mark.parametrize("dtype", ["u8", "i8"])
@pytest.mark.parametrize("fill", [0, 2**60, np.nan])
def test_sparse_ids_do_not_collide(dtype, fill):
    assert compute_ranks(
        pd.arrays.SparseArray(np.array([0, 2**60, 2**60 + 1], dtype), fill_value=fill)
    ) == [0, 1, 2]


@pytest.mark.parametrize(
    "array",
    [
        pa.array([{"a": 2, "b": "x"}, {"a": 1, "b": "y"}, {"a": 2, "b": "x"}]),
        pa.array(
            [decimal.Decimal(10**30 + step).scaleb(0, decimal.Context(40)) for step in (1, 0, 1)]
        ),
        pa.array([decimal.Decimal("0.1"), decimal.Decimal("-0.2"), decimal.Decimal("0.1")]),
        pa.compute.run_end_encode(pa.array([9, 9, 2, 1, 2], pa.timestamp("ns")))[2:],
        pa.array([[("k", 2)], [("k", 1)], [("k", 2)]], pa.map_(pa.string(), pa.int8())),
        pa.array([uuid.UUID(int=number).bytes for number in (2, 1, 2)], pa.uuid()),
        pa.ExtensionArray.from_storage(pa.bool8(), pa.array([7, 0, 1], pa.int8())),
        pa.array(pd.arrays.IntervalArray.from_arrays([2, 1, 2], [3, 3, 3])),
    ],
)
def test_arrow_types_rank_by_logical_value(array):
    assert compute_ranks(array) == compute_ranks(ArrowCapsuleExporter(array)) == [1, 0, 1]


def make_ordered_chunks(*chunks):
    """Each chunk is a pair of its values and its dictionary."""
    return pa.chunked_array(
        pa.DictionaryArray.from_arrays(
            list(map(dictionary.index, values)), dictionary, ordered=True
        )
        for values, dictionary in chunks
    )


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([([12, 11], [11, 12]), ([1, 2], [11, 12, 1, 2])], [[0], [2], [3]]),
        (
            [(["Jan", "Apr"], ["Jan", "Feb", "Mar", "Apr"]), (["Mar", "Feb"], ["Feb", "Mar"])],
            [[3], [2], [1]],
        ),
        ([([3, 4], [3, 4]), ([2, 1], [1, 2])], [[2], [0], [1]]),
    ],
)
def test_ordered_chunks_with_different_dictionaries_preserve_order(chunks, expected):
    folds = fw.GroupTimeSeriesSplit(3).folds(4, groups=make_ordered_chunks(*chunks))
    assert [test.tolist() for _, test in folds] == expected


@pytest.mark.parametrize("dictionaries", [([11, 12], [12, 1]), (["Jan", "Feb"], ["Mar", "Apr"])])
def test_ordered_chunks_without_a_common_order_raise_only_as_times(dictionaries):
    times = make_ordered_chunks(*zip(dictionaries, dictionaries, strict=True))
    with pytest.raises(ValueError, match=r"groups is an ordered Arrow dictionary.*no single order"):
        fw.GroupTimeSeriesSplit(2).folds(4, groups=times)
    assert compute_ranks(times, 4) == compute_ranks(times.to_pylist(), 4)


def test_arrow_periods_are_dates():
    months = pd.period_range("2024-01", periods=4, freq="M")
    cv = fw.GroupTimeSeriesSplit(1, test_size=dt.timedelta(40))
    assert to_index_lists(cv.folds(4, groups=pa.array(months))) == [([0, 1], [2, 3])]


@pytest.mark.parametrize(
    ("array", "name"),
    [
        (
            pa.ExtensionArray.from_storage(pa.opaque(pa.int64(), "t", "v"), pa.array([1, 2, 3])),
            "arrow.opaque",
        ),
        (pa.array([(1, 2, 3)] * 3, pa.month_day_nano_interval()), "Interval"),
    ],
)
def test_unsupported_arrow_type_error_names_the_type(array, name):
    with pytest.raises(ValueError, match=f"groups has the Arrow .*{name}"):
        compute_ranks(array)


def test_strata_preserve_sklearn_order_in_each_container():
    columns = {"wait": [dt.timedelta(days) for days in (1, 2, 10)] * 4, "site": ["a"] * 12}
    numbers = pl.DataFrame({"a": [1, 2, 10] * 4, "b": 0})
    rows = [row for _, row in numbers.to_pandas().iterrows()]
    for y in (pa.table(columns), numbers.to_struct(), rows):
        options = {"stratify": y, "test_size": 3, "random_state": 0}
        assert fw.train_test_split(range(12), **options) == sk.train_test_split(
            range(12), **options
        )


def test_hugging_face_dataset_type_is_preserved():
    dataset = pytest.importorskip("datasets").Dataset.from_dict({"row": range(8), "y": [0, 1] * 4})
    subsets = fw.train_test_split(dataset, stratify=dataset["y"], random_state=0)
    assert [type(item) for item in subsets] == [type(dataset)] * 2
    expected = sk.train_test_split(range(8), stratify=[0, 1] * 4, random_state=0)
    assert [list(item["row"]) for item in subsets] == expected


def test_named_columns_are_not_split_by_their_keys():
    columns = {name: [1, 2, 3] for name in "abcd"}
    for X in (columns, pytest.importorskip("xarray").Dataset(columns)):
        for call in (fw.train_test_split, fw.KFold(2).folds):
            with pytest.raises(TypeError, match=r"keys would be split. Pass a data frame"):
                call(X)


def test_lazy_frames_raise():
    duckdb, dataset = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow.dataset")
    frame = pl.DataFrame({"a": range(4)})
    for lazy in (
        frame.lazy(),
        duckdb.sql("select * from range(4)"),
        dataset.dataset(frame.to_arrow()),
    ):
        for call in (fw.train_test_split, lambda y: fw.StratifiedKFold(2).folds(4, y)):
            with pytest.raises(TypeError, match=r"lazy.*Collect it"):
                call(lazy)


def test_folds_are_unchanged_when_default_integer_is_32_bits(monkeypatch):
    y, options = [[0, 1], [1, 0], [1, 1]] * 4, {"test_size": 3, "random_state": 0}
    expected = to_index_lists(sk.StratifiedShuffleSplit(2, **options).split(y, y))
    arange = np.arange
    monkeypatch.setattr(np, "arange", lambda *args, dtype=np.int32: arange(*args, dtype=dtype))
    assert compute_ranks(range(2**31 - 2, 2**31 + 2), 4) == [0, 1, 2, 3]
    assert to_index_lists(fw.StratifiedShuffleSplit(2, **options).folds(12, y)) == expected
