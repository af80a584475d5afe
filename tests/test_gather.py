"""The rows that the core copies equal each library's reference_take indexing."""

import datetime as dt
import gc
import sys
from decimal import Decimal

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._containers.dispatch import _LIBRARIES
from foldwise._containers.scipy import ScipyLibrary
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

SPLITTERS = st.sampled_from(
    [
        fw.KFold(3),
        fw.KFold(3, shuffle=True, random_state=0),
        fw.ShuffleSplit(2, random_state=0),
        fw.BootstrapOutOfBag(2, random_state=0),
        fw.TimeSeriesSplit(2, test_size=2, max_train_size=3),
    ]
)
SIZES, SEEDS = st.integers(12, 300), st.integers(0, 2**32 - 1)
SLICES = st.sampled_from([slice(None), slice(3, None), slice(None, None, -1), slice(1, None, 2)])


@pytest.fixture(autouse=True)
def disable_min_gather_rows(monkeypatch):
    for library in _LIBRARIES:
        monkeypatch.setattr(type(library), "min_gather_rows", 0)


def iterate_subset_pairs(cv, data, reference_take):
    """Yield each subset that foldwise takes, with the result of `reference_take`."""
    folds = cv.folds(data.shape[0] if hasattr(data, "shape") else len(data))
    for taken, split in zip(folds.take(data), folds, strict=True):
        for actual, rows in zip(taken, split, strict=True):
            expected = reference_take(rows)
            assert type(actual) is type(expected)
            yield actual, expected


def make_strings(numbers):
    return ["é" * (number % 3) + "x" * (number % 50) for number in numbers]


def insert_nulls(values, rng):
    return [None if rng.random() < 0.3 else value for value in values]


def make_pandas_column(kind, numbers, rng):
    if kind == "zoned":
        return pd.to_datetime(numbers, utc=True).tz_convert("Europe/Paris")
    if kind == "period":
        return pd.PeriodIndex(numbers.astype("M8[D]"), freq="D")
    if kind == "interval":
        return pd.arrays.IntervalArray.from_arrays(numbers, numbers + 1)
    if kind in ("str", "object", "string", "category", "string[pyarrow]"):
        return pd.Series(insert_nulls(make_strings(numbers), rng), dtype=kind).values
    if kind in ("Int64", "int16[pyarrow]", "Sparse[float]"):
        return pd.Series(insert_nulls(numbers.tolist(), rng), dtype=kind).values
    return numbers.astype(kind)


PANDAS_KINDS = [
    *["f8", "f4", "f2", "i1", "u2", "i8", "?", "c16", "M8[ns]", "m8[s]", "zoned", "period"],
    *["interval", "str", "object", "string", "category", "Int64", "Sparse[float]"],
]
INDEXES = [
    lambda n: pd.RangeIndex(n, name="row"),
    lambda n: pd.RangeIndex(5, 5 + 2 * n, 2),
    lambda n: pd.date_range("2020", periods=n),
    lambda n: pd.Index(make_strings(range(n))),
    lambda n: pd.MultiIndex.from_arrays(
        [np.arange(n) % 3, make_strings(range(n))], names=["a", "b"]
    ),
]


def assert_same_frame(actual, expected):
    check = pd.testing.assert_frame_equal if actual.ndim == 2 else pd.testing.assert_series_equal
    check(actual, expected, check_exact=True, check_index_type=True)
    assert actual.attrs == expected.attrs
    if actual.ndim == 2:
        assert actual._mgr.nblocks <= expected._mgr.nblocks
    if len(actual) and "Sparse" not in str(actual.dtypes):
        actual.iloc[:1] = actual.iloc[-1:]


@pytest.mark.parametrize("arrow_kind", [None, "string[pyarrow]", "int16[pyarrow]"])
@settings(max_examples=max(1, settings().max_examples // 2))
@given(
    SPLITTERS,
    SIZES,
    SEEDS,
    SLICES,
    st.lists(st.sampled_from(PANDAS_KINDS), min_size=1, max_size=6),
    st.sampled_from(INDEXES),
    st.sampled_from(["distinct", "duplicate", "levels"]),
)
def test_pandas_rows_equal_take(arrow_kind, cv, n_rows, seed, rows, kinds, index, names):
    if arrow_kind:
        pytest.importorskip("pyarrow")
        kinds = [arrow_kind, *kinds[1:]]
    rng = np.random.default_rng(seed)
    columns = [make_pandas_column(kind, rng.integers(99, size=n_rows), rng) for kind in kinds]
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(index(n_rows)).iloc[rows]
    if names == "duplicate":
        frame.columns = ["a"] * len(kinds)
    elif names == "levels":
        frame.columns = pd.MultiIndex.from_arrays([kinds, frame.columns])
    frame.attrs["unit"] = "m"
    before = frame.copy()
    for data in (frame, frame.iloc[:, 0]):
        for actual, expected in iterate_subset_pairs(cv, data, data.take):
            assert_same_frame(actual, expected)
    pd.testing.assert_frame_equal(frame, before)


@given(SPLITTERS, SIZES, st.sampled_from("CF"), st.booleans())
def test_frame_wrapping_a_matrix_equals_take(cv, n_rows, order, mixed):
    frame = pd.DataFrame(np.arange(n_rows * 4.0).reshape((n_rows, 4), order=order), copy=False)
    if mixed:
        frame["integer"] = 1
    for actual, expected in iterate_subset_pairs(cv, frame, frame.take):
        assert_same_frame(actual, expected)


@pytest.mark.parametrize("columns", [slice(None), slice(None, None, -2), [0, 3, 1]])
@pytest.mark.parametrize("is_fragmented", [False, True])
def test_column_major_frame_of_one_dtype_equals_take(columns, is_fragmented):
    frame = pd.DataFrame(np.arange(120, dtype="i1").reshape(4, 30).T, copy=False)
    if is_fragmented:
        frame.insert(2, "inserted", np.ones(30, "i1"))
    frame = frame.iloc[:, columns]
    for actual, expected in iterate_subset_pairs(
        fw.ShuffleSplit(2, random_state=0), frame, frame.take
    ):
        pd.testing.assert_frame_equal(actual, expected)


def test_container_that_sorts_its_indices_does_not_modify_a_frame():
    class CustomRowStore:
        shape = (50,)

        def __getitem__(self, rows):
            rows.sort()
            return rows

    train, *_ = fw.train_test_split(pd.Series(range(50)), CustomRowStore(), random_state=0)
    assert np.array_equal(train.index, train)


def test_subclasses_use_overridden_indexing():
    class DataFrameSubclass(pd.DataFrame):
        _constructor = property(lambda self: DataFrameSubclass)

    frame = DataFrameSubclass({"a": range(20)})
    assert all(
        type(actual) is DataFrameSubclass
        for actual, _ in iterate_subset_pairs(fw.KFold(), frame, frame.take)
    )


def make_arrow_columns(pa, numbers):
    text, decimals = make_strings(numbers), [Decimal(number) / 4 for number in numbers]
    type_names = ["int8", "uint16", "int64", "float32", "date32", "time64[us]", "duration[s]"]
    return [
        *((numbers, pa.type_for_alias(name)) for name in type_names),
        *((text, kind) for kind in (pa.string(), pa.large_string(), pa.binary())),
        ([""] * len(numbers), pa.string()),
        (numbers, pa.timestamp("ms", "Asia/Tokyo")),
        ([number % 2 == 0 for number in numbers], pa.bool_()),
        (decimals, pa.decimal128(9, 2)),
        (text, pa.dictionary(pa.int16(), pa.string(), ordered=True)),
        ([[number] * (number % 3) for number in numbers], pa.list_(pa.int8())),
        ([[number] * (number % 3) for number in numbers], pa.large_list(pa.date32())),
        ([[number, None] for number in numbers], pa.list_(pa.int8())),
        ([[number, 1, 2] for number in numbers], pa.list_(pa.float32(), 3)),
        ([[] for _ in numbers], pa.list_(pa.int8(), 0)),
        ([[word] for word in text], pa.list_(pa.string())),
        ([[(1, number)] for number in numbers], pa.map_(pa.int8(), pa.int8())),
        (
            [{"a": [number], "b": {"c": word}} for number, word in zip(numbers, text, strict=True)],
            pa.struct({"a": pa.list_(pa.int8(), 1), "b": pa.struct({"c": pa.string()})}),
        ),
        ([{"a": number} for number in numbers], pa.struct({"a": pa.int8()})),
        ([None] * len(numbers), pa.null()),
    ]


@given(SPLITTERS, SIZES, SEEDS, st.integers(0, 9), st.integers(1, 3), st.booleans())
def test_arrow_rows_equal_take(cv, n_rows, seed, offset, n_chunks, has_nulls):
    pa, rng = pytest.importorskip("pyarrow"), np.random.default_rng(seed)
    columns = [
        pa.array(insert_nulls(values, rng) if has_nulls else values, kind)
        for values, kind in make_arrow_columns(pa, rng.integers(99, size=n_rows).tolist())
    ]
    table = pa.Table.from_arrays(columns, ["a"] * len(columns), metadata={"unit": "m"})
    table = pa.concat_tables([table.slice(offset // 2)] * n_chunks).slice(offset % 2)
    column = table.column(seed % len(columns))
    for data in (table, table.to_batches()[0], column, column.chunk(0)):
        for actual, expected in iterate_subset_pairs(cv, data, data.take):
            actual.validate(full=True)
            assert actual.equals(expected)
            if hasattr(actual, "schema"):
                assert actual.schema.equals(expected.schema, check_metadata=True)


@given(SPLITTERS, SIZES, SEEDS, st.integers(0, 5), st.integers(1, 3), st.booleans())
def test_polars_rows_equal_indexing(cv, n_rows, seed, offset, n_chunks, has_nulls):
    pl, rng = pytest.importorskip("polars"), np.random.default_rng(seed)
    numbers = rng.integers(99, size=n_rows).tolist()
    numbers = pl.Series(insert_nulls(numbers, rng) if has_nulls else numbers, dtype=pl.Int64)
    kinds = [pl.Int8, pl.UInt32, pl.Int128, pl.Float32, pl.Float64, pl.Boolean, pl.String]
    kinds += [
        pl.Date,
        pl.Time,
        pl.Duration("ms"),
        pl.Datetime("ns", "Asia/Tokyo"),
        pl.Decimal(9, 2),
    ]
    columns = [numbers.cast(kind) for kind in kinds]
    columns += [numbers.cast(pl.String).cast(pl.Categorical), numbers.to_frame("a").to_struct()]
    columns += [pl.Series([dt.time(1)] * n_rows, dtype=pl.Object), pl.Series(range(n_rows)).sort()]
    frame = pl.DataFrame(
        {"*" if index == 0 else f"^{index}$": c for index, c in enumerate(columns)}
    )
    frame = frame.rename({f"^{seed % 6 + 1}$": ""})
    frame = pl.concat([frame] * n_chunks, rechunk=False)[offset:]
    for data in (frame, frame.to_series(seed % len(columns))):
        for actual, expected in iterate_subset_pairs(cv, data, data.__getitem__):
            actual, expected = pl.DataFrame(actual), pl.DataFrame(expected)
            assert (actual.schema, actual.rows()) == (expected.schema, expected.rows())


@given(
    SPLITTERS,
    SIZES,
    SEEDS,
    st.sampled_from([0, 0.05, 0.9]),
    st.sampled_from([sparse.csr_matrix, sparse.csr_array]),
    st.sampled_from(["f8", "f4", "i1", "c16"]),
    st.sampled_from(["i4", "i8"]),
)
def test_csr_rows_equal_indexing(cv, n_rows, seed, density, kind, dtype, index_type):
    matrix = kind(sparse.random(n_rows, 60, density, random_state=seed) * 99).astype(dtype)
    matrix.indices, matrix.indptr = (a.astype(index_type) for a in (matrix.indices, matrix.indptr))
    for actual, expected in iterate_subset_pairs(cv, matrix, matrix.__getitem__):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        assert actual.indices.dtype == expected.indices.dtype
        for name in ("data", "indices", "indptr"):
            assert np.array_equal(getattr(actual, name), getattr(expected, name))


@given(
    SPLITTERS, SIZES, SLICES, st.sampled_from("CF"), st.integers(1, 40), st.sampled_from("?hfdD")
)
def test_numpy_rows_equal_indexing(cv, n_rows, rows, order, width, dtype):
    matrix = np.random.default_rng(0).integers(3, size=(n_rows, width)).astype(dtype, order)[rows]
    for data in (matrix, matrix[:, 0], matrix[:, 0].copy()):
        for actual, expected in iterate_subset_pairs(cv, data, data.__getitem__):
            assert (actual.dtype, actual.flags.writeable) == (expected.dtype, True)
            assert np.array_equal(actual, expected)


@given(SPLITTERS, SIZES, st.sampled_from([list, np.array, lambda o: pd.DataFrame({0: o, 1: o})]))
def test_objects_are_shared_and_released(cv, n_rows, make_container):
    objects = [object() for _ in range(n_rows)]
    data, array = make_container(objects), np.array(objects)
    before = list(map(sys.getrefcount, objects))
    folds = cv.folds(n_rows)
    assert all(
        np.array_equal(np.array(actual).reshape(len(rows), -1)[:, -1], array[rows])
        for taken, split in zip(folds.take(data), folds, strict=True)
        for actual, rows in zip(taken, split, strict=True)
    )
    gc.collect(0)
    assert list(map(sys.getrefcount, objects)) == before


def test_invalid_indptr_is_not_read_out_of_bounds():
    matrix = sparse.csr_array(np.eye(20))
    matrix.indptr[-1] = 10**6
    assert ScipyLibrary().gather_subsets(matrix, fw.KFold(2).folds(20)._get_subsets(0)) is None


@pytest.mark.parametrize("make_view", [lambda x: x, lambda x: x[1:], memoryview, pd.DataFrame])
def test_loop_does_not_overwrite_referenced_rows(make_view):
    X = np.arange(800_000.0)
    folds = fw.KFold(shuffle=True, random_state=0).folds(X)
    views = [make_view(train) for train, _ in folds.take(X)]
    for view, (train, _) in zip(views, folds, strict=True):
        assert np.array_equal(view, make_view(X[train]))


def test_loop_reuses_released_buffers():
    X = np.arange(800_000.0)
    folds = fw.KFold(shuffle=True, random_state=0).folds(X)
    bases = []
    for (taken, _), (train, _) in zip(folds.take(X), folds, strict=True):
        assert np.array_equal(taken, X[train])
        bases.append(taken.ctypes.data)
    assert len(set(bases)) <= 3


def test_take_supports_indexing_and_slicing():
    assert fw.KFold(2).folds(4).take(list("abcd"))[-1] == [["a", "b"], ["c", "d"]]
    assert list(fw.KFold(2).folds(4).take(list("abcd"))[:1]) == [[["c", "d"], ["a", "b"]]]


@pytest.mark.parametrize("cell", [["a"], {"x": "a"}, [{"x": ["a"]}]])
def test_take_supports_nested_string_views(cell):
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    table = pa.table(pl.DataFrame({"a": [cell, None] * 4}))
    train, _ = fw.train_test_split(table, shuffle=False)
    assert train.equals(table[:6])
