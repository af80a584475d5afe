import datetime as dt
import uuid

import containers
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
import xxhash
from helpers import assert_k_fold
from hypothesis import given, settings
from hypothesis import strategies as st


def compute_reference_folds(keys, n_splits, seed=0):
    return [xxhash.xxh3_64_intdigest(key, seed) * n_splits >> 64 for key in keys]


def to_int64_bytes(numbers):
    return [(int(number) % 2**64).to_bytes(8, "little") for number in numbers]


fold_counts, seeds = st.integers(2, 300) | st.integers(2, 2**31), st.integers(0, 2**64 - 1)


@given(st.lists(st.integers(-(2**63), 2**64 - 1)), fold_counts, seeds)
def test_integer_keys_match_reference_hash(keys, n_splits, seed):
    assert fw.hash_folds(keys, n_splits, seed=seed).tolist() == compute_reference_folds(
        to_int64_bytes(keys), n_splits, seed
    )


@given(st.lists(st.text(max_size=300) | st.text(min_size=250)), fold_counts, seeds)
def test_string_keys_match_reference_hash(keys, n_splits, seed):
    expected = compute_reference_folds([key.encode() for key in keys], n_splits, seed)
    assert fw.hash_folds(keys, n_splits, seed=seed).tolist() == expected


@settings(max_examples=10)
@given(st.lists(st.integers(-100, 100), min_size=2))
def test_every_container_hashes_its_values(numbers):
    words = [f"é{number}" for number in numbers]
    widths = {kind: np.array(numbers, kind) for kind in ("i1", "i2", "i4", "f2", "f4", "f8")}
    for name, column in (containers.make_columns(numbers, 999) | widths).items():
        assert fw.hash_folds(column, 99).tolist() == compute_reference_folds(
            to_int64_bytes(numbers), 99
        ), name
    for name, column in (
        containers.make_columns(words, "x") | containers.make_string_columns(words)
    ).items():
        assert fw.hash_folds(column, 99).tolist() == compute_reference_folds(
            map(str.encode, words), 99
        ), name


def test_uuids_and_integral_floats_match_reference_hash():
    ids = [uuid.UUID(int=number << 60) for number in range(20)]
    assert fw.hash_folds(ids, 99).tolist() == compute_reference_folds(
        [key.bytes for key in ids], 99
    )
    floats = [-0.0, 1 - 2.0**53, 2.0**53 - 1]
    assert fw.hash_folds(floats, 9999).tolist() == compute_reference_folds(
        to_int64_bytes(floats), 9999
    )


@pytest.mark.parametrize(
    "keys",
    [
        [0.5],
        [1e30],
        [2**64],
        [True],
        [dt.date.min],
        [(1, (2, 3))],
        [(1,), (2, 3)],
        np.zeros(1, "M8[s]"),
    ],
)
def test_unsupported_key_types_raise(keys):
    with pytest.raises(ValueError, match=r"Cast|as integers or strings"):
        fw.hash_folds(keys)


@pytest.mark.parametrize("make_column", [list, np.array, pd.Series, pd.Index])
def test_list_of_columns_raises_with_valid_remedies(make_column):
    first, second = [1, 2, 3], [7, 8, 9]
    keys = [make_column(first), make_column(second)]
    with pytest.raises(ValueError, match=r"either columns or rows.*a data frame, or a tuple"):
        fw.hash_folds(keys)
    frame = pd.DataFrame({"first": first, "second": second})
    assert np.array_equal(
        fw.hash_folds(list(zip(*keys, strict=True)), 99), fw.hash_folds(frame, 99)
    )
    assert np.array_equal(fw.hash_folds(list(map(tuple, keys)), 99), fw.hash_folds(frame.T, 99))


def test_empty_partition_returns_empty_result():
    empties = [
        [],
        *(pd.Series([], dtype=kind) for kind in (object, "str", "category", float, "Int64")),
    ]
    if containers.HAS_ARROW:
        empties += [containers.pl.Series([]), containers.pa.chunked_array([], "string")]
    for keys in empties:
        folds = fw.hash_folds(keys)
        assert (folds.shape, folds.dtype) == ((0,), np.int8)


def test_folds_are_independent_of_partitioning_and_order():
    keys = np.random.default_rng(0).integers(10**5, size=600_000)
    expected = fw.hash_folds(keys)
    assert np.array_equal(
        np.concatenate([fw.hash_folds(chunk) for chunk in np.array_split(keys[::-1], 7)]),
        expected[::-1],
    )


def test_hash_kfold_matches_hash_folds():
    keys = np.arange(200) // 3
    folds = fw.HashKFold(4, seed=7).folds(200, groups=keys)
    assert_k_fold(folds, 200, keys)
    assert np.array_equal(folds.fold_ids(), fw.hash_folds(keys, 4, seed=7))


def test_empty_fold_error_names_both_causes():
    keys = np.arange(1000)
    inner = keys[fw.HashKFold().folds(1000, groups=keys).train(0)]
    for groups in (inner, inner * 0, inner[:2]):
        with pytest.raises(ValueError, match=r"too few distinct keys.*same seed"):
            fw.HashKFold().folds(groups, groups=groups)
    assert_k_fold(fw.HashKFold(seed=1).split(inner, groups=inner), len(inner))


@given(
    st.lists(st.tuples(st.text(max_size=30), st.integers(-(2**63), 2**63 - 1)), min_size=1),
    fold_counts,
    seeds,
)
def test_column_hash_seeds_the_next_column(rows, n_splits, seed):
    expected = [
        compute_reference_folds(
            to_int64_bytes([number]), n_splits, xxhash.xxh3_64_intdigest(word.encode(), seed)
        )[0]
        for word, number in rows
    ]
    frame = pd.DataFrame(rows, columns=["word", "number"], dtype=object)
    variants = [rows, frame, frame.astype({"number": "category"})]
    if containers.HAS_ARROW:
        table = containers.pl.DataFrame(rows, schema=["word", "number"], orient="row")
        variants += [
            table,
            table.to_struct(),
            table.cast({"word": containers.pl.Categorical}).to_arrow(),
        ]
    for keys in variants:
        assert fw.hash_folds(keys, n_splits, seed=seed).tolist() == expected
    assert (
        fw.hash_folds([row[:1] for row in rows]).tolist() == fw.hash_folds(frame["word"]).tolist()
    )


def test_hash_kfold_accepts_tuples_and_rejects_a_frame():
    keys = [(row % 7, row % 11) for row in range(200)]
    assert np.array_equal(fw.HashKFold().folds(200, groups=keys).fold_ids(), fw.hash_folds(keys))
    with pytest.raises(ValueError, match=r"must be one column.*link_groups"):
        fw.HashKFold().folds(200, groups=pd.DataFrame(keys))
    with pytest.raises(ValueError, match="first at row 1"):
        fw.hash_folds(np.array([[1, 2], [3, np.nan]]))
