import itertools
import math

import foldwise as fw
import numpy as np
import pytest
from helpers import (
    assert_same_splits,
    make_all_splitters,
    make_small_data,
    make_split_arguments,
    to_index_lists,
)
from hypothesis import given
from hypothesis import strategies as st

parametrize_splitters = pytest.mark.parametrize("name", make_all_splitters())


def make_folds_and_splits(name, make_seed=lambda: 0):
    one, other = (make_all_splitters(seed=make_seed())[name] for _ in range(2))
    arguments = make_split_arguments(one, *make_small_data())
    return one.folds(*arguments), list(other.split(*arguments))


@parametrize_splitters
@pytest.mark.parametrize(
    "make_seed", [lambda: 5, lambda: np.random.RandomState(5), lambda: np.random.default_rng(5)]
)
def test_random_access_equals_iteration(name, make_seed):
    folds, splits = make_folds_and_splits(name, make_seed)
    assert len(folds) == folds.n_splits == len(splits)
    assert folds.n_samples == 24
    order = np.random.default_rng(0).permutation(np.arange(-len(splits), len(splits)))
    assert_same_splits((folds[i] for i in order), (splits[i] for i in order))
    assert_same_splits(((folds.train(i), folds.test(i)) for i in order), (splits[i] for i in order))
    assert_same_splits(folds, splits)
    assert_same_splits(reversed(folds), splits[::-1])
    with pytest.raises(IndexError):
        folds[len(splits)]


@given(st.sampled_from(sorted(make_all_splitters())), st.slices(12), st.slices(5))
def test_slices_support_stack_and_fold_ids(name, first, second):
    folds, splits = make_folds_and_splits(name)
    folds, splits = folds[first][second], splits[first][second]
    assert_same_splits(folds, splits)
    for index, side in enumerate(["train", "test"]):
        expected_rows = [split[index].tolist() for split in splits]
        if len(set(map(len, expected_rows))) > 1:
            with pytest.raises(ValueError, match="cannot be stacked"):
                folds.stack(side)
        else:
            assert folds.stack(side).tolist() == expected_rows
    tested = [row for _, test in splits for row in test]
    if len(set(tested)) < len(tested) or any(
        sorted([*a, *b]) != list(range(24)) for a, b in splits
    ):
        with pytest.raises(ValueError, match="fold column cannot hold"):
            folds.fold_ids()
    elif splits:
        assert to_index_lists(fw.PredefinedSplit(folds.fold_ids()).split()) == [
            (sorted(a), sorted(b)) for a, b in splits
        ]


def test_folds_and_split_advance_generator_state_equally():
    for name, cv in make_all_splitters().items():
        states = np.random.RandomState(0), np.random.RandomState(0)
        arguments = make_split_arguments(cv, *make_small_data())
        make_all_splitters(seed=states[0])[name].folds(*arguments)
        list(make_all_splitters(seed=states[1])[name].split(*arguments))
        assert states[0].bytes(16) == states[1].bytes(16), name


def test_random_access_equals_iteration_with_many_repeats():
    cv = fw.ShuffleSplit(1000, random_state=0)
    folds, splits = cv.folds(9), list(cv.split(range(9)))
    order = np.random.default_rng(0).permutation(1000)
    assert_same_splits((folds[i] for i in order), (splits[i] for i in order))


def rank_combination(combination, n):
    later = sum(
        math.comb(n - 1 - unit, len(combination) - index) for index, unit in enumerate(combination)
    )
    return math.comb(n, len(combination)) - 1 - later


@pytest.mark.parametrize(("n", "p"), [(100, 50), (10**7, 4), (3000, 1500)])
def test_combinations_are_unranked_beyond_64_bits(n, p):
    folds = fw.LeavePOut(p).folds(n)
    assert folds.n_splits == math.comb(n, p)
    for position in (0, 10**25, folds.n_splits // 3, folds.n_splits - 1):
        assert rank_combination(folds.test(position).tolist(), n) == position
    assert rank_combination(folds[3::7].test(10**20).tolist(), n) == 3 + 7 * 10**20
    assert len(repr(folds)) < 80
    with pytest.raises(OverflowError, match="n_splits"):
        len(folds)
    with pytest.raises(ValueError, match="slice"):
        folds.stack("test")
    with pytest.raises(ValueError, match="tested twice"):
        folds.fold_ids()


def test_exhaustive_split_enumerates_all_proper_subsets():
    expected = [
        list(test) for size in range(1, 6) for test in itertools.combinations(range(6), size)
    ]
    splits = to_index_lists(fw.ExhaustiveSplit().split(range(6)))
    assert splits == [(sorted(set(range(6)) - set(test)), test) for test in expected]
    assert fw.ExhaustiveSplit().get_n_splits(range(6)) == len(splits) == 62
    assert to_index_lists(fw.ExhaustiveSplit().folds(6)[::-1]) == splits[::-1]
    assert fw.ExhaustiveSplit().folds(200).train(2**200 - 3).tolist() == [0]
    assert next(fw.ExhaustiveSplit().split(range(10**5)))[1].tolist() == [0]
    with pytest.raises(ValueError, match="at least 2 rows"):
        fw.ExhaustiveSplit().folds(1)


def test_large_stack_equals_itertools():
    expected = np.array(list(itertools.combinations(range(110), 3)), np.int32)
    assert np.array_equal(fw.LeavePOut(3).folds(110, dtype=np.int32).stack("test"), expected)
    assert np.array_equal(fw.LeavePOut(3).folds(110)[5:].stack("test"), expected[5:])


@pytest.mark.parametrize(
    ("n_splits", "dtype"), [(128, np.int8), (129, np.int16), (40_000, np.int32)]
)
def test_fold_ids_use_smallest_dtype(n_splits, dtype):
    ids = fw.KFold(n_splits, shuffle=True).folds(40_000).fold_ids()
    assert (ids.dtype, ids.min(), ids.max()) == (dtype, 0, n_splits - 1)


def test_fold_ids_raises_for_time_series_split():
    with pytest.raises(ValueError, match="future"):
        fw.TimeSeriesSplit().folds(12).fold_ids()


@parametrize_splitters
def test_int32_indices_equal_int64_indices(name):
    cv = make_all_splitters()[name]
    arguments = make_split_arguments(cv, *make_small_data())
    int32_splits = [(a.astype(np.int32), b.astype(np.int32)) for a, b in cv.split(*arguments)]
    folds = cv.folds(*arguments, dtype="int32")
    assert_same_splits(folds, int32_splits)
    assert_same_splits([folds[0]], int32_splits[:1])


def test_largest_row_indices_do_not_overflow():
    assert fw.LeaveOneOut().folds(2**31, dtype=np.int32).test(-1).tolist() == [2**31 - 1]
    assert fw.LeaveOneOut().folds(2**32 - 1).test(-1).tolist() == [2**32 - 2]
    with pytest.raises(ValueError, match="int32"):
        fw.LeaveOneOut().folds(2**31 + 1, dtype=np.int32)
    with pytest.raises(ValueError, match="dtype"):
        fw.KFold().folds(10, dtype=np.int16)


def test_folds_raise_for_different_row_count():
    with pytest.raises(ValueError, match="10 rows, but X has 9"):
        fw.KFold().folds(10).split(range(9))


def test_folds_are_unaffected_by_mutating_groups():
    groups, cv = np.arange(12) % 4, fw.LeaveOneGroupOut()
    folds, expected = cv.folds(12, groups=groups), list(cv.split(groups, groups=groups))
    groups[:] = 0
    assert_same_splits(folds, expected)


def test_tqdm_reads_split_count():
    assert pytest.importorskip("tqdm").tqdm(fw.KFold(4).folds(10), disable=True).total == 4


def test_stack_equals_iteration_with_many_folds():
    groups = np.arange(600) * 7 % 200
    folds = fw.LeaveOneGroupOut().folds(600, groups=groups)[::-2]
    assert folds.stack("test").tolist() == [test.tolist() for _, test in folds]
    with pytest.raises(ValueError, match="cannot be stacked"):
        fw.LeaveOneGroupOut().folds(599, groups=groups[1:]).stack("test")


def test_exhaustive_split_raises_if_split_count_is_too_large():
    with pytest.raises(ValueError, match="too many to index"):
        fw.ExhaustiveSplit().folds(2**32 - 1)
