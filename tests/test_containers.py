"""The same values give the same folds in any container."""

import datetime as dt
import zoneinfo

import containers
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_splits, to_index_lists
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import model_selection as sk


def compute_ranks(column):
    """Return each row's rank among the distinct values, as foldwise encodes it."""
    return fw.LeaveOneGroupOut().folds(len(column), groups=column).fold_ids().tolist()


def assert_same_ranks(values, columns):
    distinct = sorted(set(values))
    expected = [distinct.index(value) for value in values]
    stratified = to_index_lists(fw.StratifiedKFold(2).split(values, expected))
    for name, column in columns.items():
        assert compute_ranks(column) == expected, name
        assert to_index_lists(fw.StratifiedKFold(2).split(column, column)) == stratified, name


def draw_columns(elements):
    return st.lists(elements, min_size=2, max_size=8, unique=True).flatmap(
        lambda pool: st.permutations(pool * 2)
    )


reduced_examples = settings(max_examples=max(1, settings().max_examples // 4))


@reduced_examples
@given(draw_columns(st.integers(0, 100)))
def test_small_integers_rank_equally_in_every_container(values):
    assert_same_ranks(
        values, containers.make_columns(values, 999) | containers.make_small_integer_columns(values)
    )


@reduced_examples
@given(draw_columns(st.integers(2**60, 2**60 + 9) | st.integers(-(2**62), 2**62)))
def test_large_integers_rank_equally_in_every_container(values):
    assert_same_ranks(values, containers.make_columns(values, 2**62 + 1))


@reduced_examples
@given(
    draw_columns(
        st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=20).filter(
            lambda text: text != "unused!"
        )
    )
)
def test_strings_rank_equally_in_every_container(values):
    assert_same_ranks(
        values, containers.make_columns(values, "unused!") | containers.make_string_columns(values)
    )


def test_bools_rank_equally_in_every_container():
    values = [True, False, False, True, True] * 3
    columns = {"list": values, "array": np.array(values), "nullable": pd.array(values)}
    assert_same_ranks(
        values,
        columns | (containers.make_arrow_columns(values, True) if containers.HAS_ARROW else {}),
    )


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["a\0", "a", "a\0b", ""], [2, 1, 3, 0]),
        (["\ud800", "\ue000", "\ud7ff"], [1, 2, 0]),
        (np.array(["\ud800", "\ue000", "\ud7ff"]), [1, 2, 0]),
        ([0.0, -0.0, 0.5], [0, 0, 1]),
        ([2**53 + 1, float(2**53), 0.5], [2, 1, 0]),
        ([np.uint64(2**63 + 1), np.uint64(2**63), np.int64(-1)], [2, 1, 0]),
        ([-1, 2**63 + 1, 2**63], [0, 2, 1]),
        ([[2**60 + 1], [2**60], [0.5]], [2, 1, 0]),
        ([(2, "a"), (1, "b"), (2, "a")], [1, 0, 1]),
        (range(9, 0, -3), [2, 1, 0]),
        (sparse.csr_array([[0], [2], [1]]).toarray(), [0, 2, 1]),
        (
            [
                dt.datetime(2020, 11, 1, 1, fold=fold, tzinfo=zoneinfo.ZoneInfo("America/New_York"))
                for fold in (1, 0)
            ],
            [1, 0],
        ),
    ],
)
def test_distinct_values_map_to_distinct_codes(column, expected):
    assert compute_ranks(column) == expected


CALLS = {
    "groups": lambda column: next(fw.GroupKFold(2).split(range(4), groups=column)),
    "y": lambda column: next(fw.StratifiedKFold(2).split(range(4), column)),
    "stratify": lambda column: fw.train_test_split(range(4), stratify=column),
    "keys": fw.hash_folds,
    "test_fold": fw.PredefinedSplit,
    "times": lambda column: fw.audit([], 4, times=column),
}


@pytest.mark.parametrize("container", containers.make_columns_with_missing_value())
def test_missing_value_error_names_its_row(container):
    for name, call in CALLS.items():
        with pytest.raises(
            ValueError, match=f"{name} has a missing or infinite value, first at row 2"
        ):
            call(containers.make_columns_with_missing_value()[container])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, "1", 2, "2"], "mixes the types int and str"),
        (["1", b"1", "2", "2"], "mixes the types bytes and str"),
        (pd.Categorical([1, "1", 2, "2"]), "mixes the types int and str"),
        ([dt.date(2020, 1, 1), dt.datetime(2020, 1, 1)] * 2, "mixes the types date and datetime"),
        ([object() for _ in range(4)], "has no order"),
        ([bytearray(1)] * 4, "cannot be labels"),
        ([np.datetime64(1, "D"), np.timedelta64(1, "D")] * 2, "datetime64 and timedelta64"),
        (np.arange(4) * 1j, "complex"),
        (np.zeros((4, 1, 1)), "one column"),
        (sparse.eye(4).tocsr(), "one column"),
        ("abcd", "column of values"),
        ({1, 2, 3, 4}, "column of values"),
    ],
)
def test_invalid_labels_error_names_the_cause(column, message):
    with pytest.raises(ValueError, match=f"groups .*{message}"):
        CALLS["groups"](column)


def test_x_requires_only_a_length():
    class LengthOnlyContainer:
        def __len__(self):
            return 6

    class ShapeOnlyContainer:
        shape = (np.int64(6), 2)

    for X in (
        LengthOnlyContainer(),
        ShapeOnlyContainer(),
        sparse.eye(6).todok(),
        range(6),
        pd.DataFrame(index=range(6)),
    ):
        assert_same_splits(fw.KFold(3).split(X), sk.KFold(3).split(range(6)))


def test_mixed_dtype_frame_stratifies_as_in_scikit_learn():
    rng = np.random.default_rng(0)
    columns = {
        "n": rng.choice([2, 10], 200),
        "s": rng.choice(["New", "New York"], 200),
        "t": rng.choice(["Z", "A"], 200),
        "b": rng.random(200) < 0.5,
    }
    frame = pd.DataFrame(columns)
    expected = list(sk.StratifiedShuffleSplit(2, test_size=0.3, random_state=0).split(frame, frame))
    variants = [
        frame,
        frame.to_numpy(),
        frame.to_numpy().tolist(),
        list(frame.itertuples(index=False)),
    ]
    if containers.HAS_ARROW:
        variants += [containers.pl.DataFrame(columns), containers.pa.table(columns)]
    for y in variants:
        assert_same_splits(
            fw.StratifiedShuffleSplit(2, test_size=0.3, random_state=0).split(y, y), expected
        )


@pytest.mark.parametrize("make_column", [list, pd.Series, pd.Categorical])
@pytest.mark.parametrize("convert", [str, float])
def test_non_numeric_cell_error_names_value_row_and_remedy(make_column, convert):
    values = [convert(number) for number in (9, 9, 3, 4, 5, 6)]
    x, counts = (make_column([*values[:4], cell, values[5]]) for cell in ("unknown", "1,200"))
    cv = fw.SpatialKFold(2, block_size=1, coordinates="xy", buffer=0)
    with pytest.raises(ValueError, match=r"groups .*'unknown' at row 4") as coordinates_error:
        cv.folds(6, groups=pd.DataFrame({"x": x, "y": range(6)}))
    with pytest.raises(ValueError, match=r"counts .*'1,200' at row 4") as counts_error:
        fw.fold_table(range(6), counts=counts)
    assert all(error.match("orrect or drop") for error in (coordinates_error, counts_error))


def test_link_groups_error_for_sparse_matrix_includes_cause_and_valid_remedy():
    matrix = sparse.csr_array([[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    with pytest.raises(ValueError, match=r"^keys is a sparse matrix of 4 columns.*tolil"):
        fw.link_groups(matrix)
    assert fw.link_groups(matrix.tolil().rows, shared_ids=True).tolist() == [0, 0, 1, 2]
