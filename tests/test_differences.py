"""One test per row of the table in docs/scikit-learn.md."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import assert_k_fold, assert_same_splits, to_index_lists
from sklearn import model_selection as sk


def get_lengths(arrays):
    return [len(array) for array in arrays]


def test_fractions_that_sum_to_one_cover_all_rows():
    assert get_lengths(fw.train_test_split(range(700), train_size=0.7, test_size=0.3)) == [490, 210]
    assert get_lengths(fw.train_test_split(range(100), train_size=0.93, test_size=0.07)) == [92, 8]
    for kind in (float, np.float32):
        for percent in range(1, 100):
            fractions = {
                "train_size": kind((100 - percent) / 100),
                "test_size": kind(percent / 100),
            }
            assert sum(get_lengths(next(fw.ShuffleSplit(**fractions).split(range(700))))) == 700


def test_stratified_group_k_fold_produces_no_empty_fold():
    y = np.repeat(range(5), [7, 6, 9, 5, 6])
    assert 0 in get_lengths(test for _, test in sk.StratifiedGroupKFold(5).split(y, y, y))
    assert_k_fold(fw.StratifiedGroupKFold(5).split(y, y, y), len(y), y)


def test_object_dtype_integers_are_stratified_as_classes():
    y = np.array([0, 0, 1, 1, 0, 1], object)
    cv = fw.check_cv(2, y, classifier=True)
    assert_same_splits(cv.split(y, y), sk.StratifiedKFold(2).split(y, y.astype(int)))


def test_large_nullable_ids_do_not_collide():
    assert (
        fw.LeaveOneGroupOut().get_n_splits(groups=pd.Series([2**60, 2**60 + 1], dtype="Int64")) == 2
    )


def test_rows_with_equal_joined_strings_are_distinct_classes():
    y = np.array([["a b", "c"], ["a", "b c"]] * 2)
    for _, test in fw.StratifiedShuffleSplit(20, test_size=2, random_state=0).split(y, y):
        assert sorted(test % 2) == [0, 1]


def test_positive_and_negative_zero_are_one_class():
    y = np.array([[0.0], [-0.0], [1.0], [1.0]])
    assert get_lengths(fw.train_test_split(y, stratify=y, test_size=2)) == [2, 2]


def test_check_cv_stratifies_categorical_boolean_and_date_targets():
    for y in (
        pd.cut(range(4), 2),
        np.array([True, False], object),
        pd.date_range("2020", "2021").date,
    ):
        assert type(fw.check_cv(2, y, classifier=True)) is fw.StratifiedKFold


def test_groups_accept_a_column_vector():
    groups = np.array([0, 0, 1, 2])
    assert_same_splits(
        fw.GroupKFold(2).split(groups, groups=groups[:, None]),
        sk.GroupKFold(2).split(groups, groups=groups),
    )


def test_numpy_scalars_equal_python_scalars():
    assert fw.train_test_split(range(4), shuffle=np.False_, test_size=np.uint8(1)) == [
        [0, 1, 2],
        [3],
    ]
    assert to_index_lists(
        fw.KFold(np.int8(2), shuffle=np.True_, random_state=np.int8(1)).split(range(300))
    ) == to_index_lists(sk.KFold(2, shuffle=True, random_state=1).split(range(300)))
    assert fw.RepeatedKFold(n_splits=np.int8(100), n_repeats=np.int8(100)).get_n_splits() == 10_000


def test_generator_is_accepted_and_its_state_advances():
    cv = fw.ShuffleSplit(1, random_state=np.random.default_rng(0))
    assert to_index_lists(cv.split(range(50))) != to_index_lists(cv.split(range(50)))


def test_bytes_and_tuples_are_valid_class_labels():
    expected = to_index_lists(fw.StratifiedKFold(2).split(range(4), [0, 1, 1, 0]))
    for y in ([b"a", b"b", b"b", b"a"], [(0, 1), (1, 1), (1, 1), (0, 1)]):
        assert to_index_lists(fw.StratifiedKFold(2).split(y, y)) == expected


INVALID_CALLS = {
    "groups has a missing": lambda: fw.StratifiedGroupKFold(2).split(
        range(6), [0, 1] * 3, np.array([1, np.nan, 2] * 2, object)
    ),
    "missing or infinite": lambda: fw.LeaveOneGroupOut().split(
        range(3), groups=np.array(["2020", "2021", "NaT"], "M8[Y]")
    ),
    "int and str": lambda: fw.GroupKFold(2).split(range(4), groups=[1, "1", 2, "2"]),
    "groups must be one column": lambda: fw.GroupShuffleSplit().split(
        range(4), groups=np.arange(8).reshape(4, 2)
    ),
    "gap must be at least 0": lambda: fw.TimeSeriesSplit(gap=-1).split(range(20)),
    "test_size must be at least 1": lambda: fw.TimeSeriesSplit(test_size=-1).split(range(20)),
    "max_train_size must be at least 0": lambda: fw.TimeSeriesSplit(max_train_size=-1).split(
        range(20)
    ),
    "test_fold has 4 rows, but X has 10": lambda: fw.PredefinedSplit([0, 0, 1, 1]).split(range(10)),
    "has fractions": lambda: fw.PredefinedSplit([0.5, 1]).split(),
    "test_fold has a missing": lambda: fw.PredefinedSplit([0, 1, np.nan]).split(),
    r"only \[-1\]": lambda: fw.PredefinedSplit([-1, -1]).split(),
    r"only \[3\]": lambda: fw.PredefinedSplit([3, 3]).split(),
    "n_splits must be at least 1": lambda: fw.ShuffleSplit(0).split(range(20)),
    "p must be at least 1": lambda: fw.LeavePOut(0).split(range(20)),
    "n_groups must be at least 1": lambda: fw.LeavePGroupsOut(0).split(range(4), groups=range(4)),
    r"at most 4294967295 \(2\*\*32 - 1\) rows": lambda: fw.KFold().split(range(2**32)),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_input_raises(message):
    with pytest.raises(ValueError, match=message):
        next(INVALID_CALLS[message]())


def test_size_rounding_and_unused_seed_match_sklearn():
    assert get_lengths(fw.train_test_split(range(100), test_size=0.07)) == [92, 8]
    assert get_lengths(fw.train_test_split(range(100), test_size=np.float32(0.1))) == [90, 10]
    assert fw.train_test_split(range(4), shuffle=False, random_state=42) == [[0, 1, 2], [3]]
