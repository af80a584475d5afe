"""train_test_split returns each array in the container type of its input."""

import containers
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._containers import make_indexable
from scipy import sparse
from sklearn import model_selection as sk

CUBE = np.arange(12 * 4 * 6).reshape(12, 4, 6)
TABLE = CUBE[:, 0].copy()
ARRAYS = {
    "C": TABLE,
    "Fortran": np.asfortranarray(TABLE),
    "reversed": TABLE[::-1, ::-2],
    "cube": CUBE,
    "cube of slices": CUBE[:, ::2, 1:4],
    "transposed cube": CUBE.transpose(0, 2, 1),
    "broadcast": np.broadcast_to(np.arange(3), (12, 3)),
    "no columns": np.empty((12, 0)),
    "swapped": TABLE.astype(">i2"),
    "unaligned": containers.to_unaligned(TABLE[:, 0]),
    "mapped": containers.to_memmap(TABLE),
    "large integers": TABLE + 2**60 + 1,
    "text": TABLE.astype(str),
    "objects": TABLE.astype(object),
    "dates": TABLE.astype("M8[D]"),
    "records": np.array([(row, str(row)) for row in range(12)], "i1,U2"),
    "records of objects": np.array([(row, str(row)) for row in range(12)], "i1,O"),
    "masked": np.ma.masked_greater(TABLE, 100),
}
if hasattr(np.dtypes, "StringDType"):
    ARRAYS["StringDType"] = np.array([f"{row:>30}" for row in range(12)], np.dtypes.StringDType())


def split_with_both_libraries(data, **options):
    actual, expected = (lib.train_test_split(data, random_state=0, **options) for lib in (fw, sk))
    return zip(actual, expected, strict=True)


def assert_keeps_container_type(data):
    subsets = fw.train_test_split(data, random_state=0)
    for subset, rows in zip(subsets, sk.train_test_split(range(12), random_state=0), strict=True):
        assert type(subset) is type(data)
        assert subset.equals(data.take(rows) if hasattr(data, "take") else data[rows])


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("shuffle", [True, False])
def test_numpy_subsets_equal_scikit_learns(name, shuffle):
    for actual, expected in split_with_both_libraries(ARRAYS[name], shuffle=shuffle):
        assert (type(actual), actual.dtype, actual.shape) == (
            type(expected),
            expected.dtype,
            expected.shape,
        )
        assert actual.tolist() == expected.tolist()
        assert not np.shares_memory(actual, ARRAYS[name])


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("step", [1, -2])
def test_split_of_fortran_matrix_larger_than_cache_equals_reference(shuffle, step):
    table = np.arange(41 * 70_001).reshape(41, -1).T[::step, ::step]
    for actual, expected in split_with_both_libraries(table, shuffle=shuffle):
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_pandas_index_and_dtypes_are_preserved():
    frame = pd.DataFrame(
        {"a": pd.array([2**60 + 1, None] * 6), "b": pd.Categorical(list("xyz") * 4)},
        index=list("abcdefghijkl"),
    )
    for data in (frame, frame["a"], frame.index, frame["b"].array):
        assert_keeps_container_type(data)


@pytest.mark.parametrize("sparse_type", [sparse.coo_array, sparse.csc_matrix, sparse.dok_array])
def test_sparse_input_is_converted_to_csr(sparse_type):
    for actual, expected in split_with_both_libraries(sparse_type(TABLE)):
        assert (type(actual), actual.format) == (type(expected), "csr")
        assert np.array_equal(actual.toarray(), expected.toarray())


@pytest.mark.parametrize("data", [list("abcdefgh"), tuple("abcdefgh"), range(8)])
def test_sequences_are_converted_to_lists(data):
    assert all(actual == expected for actual, expected in split_with_both_libraries(data))


def test_prepared_sparse_matrix_is_not_converted_again():
    prepared = make_indexable(sparse.csc_array(TABLE))
    assert prepared.format == "csr"
    assert make_indexable(prepared) is prepared


@pytest.mark.parametrize("shape", [(12, 2), (12,)])
def test_big_endian_pandas_data_supports_indexing_and_stratification(shape):
    values = (np.arange(np.prod(shape)) % 3).reshape(shape)
    make = pd.DataFrame if len(shape) == 2 else pd.Series
    swapped, options = make(values.astype(">i4")), {"test_size": 3, "random_state": 0}
    expected = sk.train_test_split(make(values.astype("i4")), stratify=swapped, **options)
    actual = fw.train_test_split(swapped, stratify=swapped, **options)
    assert all(map(np.array_equal, actual, expected))


@pytest.mark.skipif(not containers.HAS_ARROW, reason="needs Polars and pyarrow")
def test_polars_and_arrow_container_types_are_preserved():
    pa, pl = containers.pa, containers.pl
    columns = {"a": [*range(11), None], "b": list("abcdefghijkl")}
    table, frame = pa.table(columns), pl.DataFrame(columns)
    for data in (
        table,
        table.to_batches()[0],
        table["a"],
        pa.array(columns["a"]),
        frame,
        frame["b"],
    ):
        assert_keeps_container_type(data)
