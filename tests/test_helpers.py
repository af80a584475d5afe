import foldwise as fw
import numpy as np
import pytest
from helpers import assert_k_fold, assert_same_splits, assert_valid, make_all_splitters


def make_splits(*pairs, dtype=np.int64):
    return [(np.array(train, dtype), np.array(test, dtype)) for train, test in pairs]


@pytest.mark.parametrize(
    "invalid_pairs",
    [[], [([0, 1], [1])], [([], [1])], [([0], [])], [([0], [4])], [([-1], [0])], [([0, 2], [3])]],
)
def test_assert_valid_rejects_invalid_splits(invalid_pairs):
    with pytest.raises(AssertionError):
        assert_valid(make_splits(*invalid_pairs), 4, groups=[0, 1, 2, 2])


@pytest.mark.parametrize(
    "invalid_pairs", [[([1, 2], [0])], [([1], [0]), ([0], [1, 2])], [([2], [0, 1]), ([0], [1, 2])]]
)
def test_assert_k_fold_rejects_non_partitions(invalid_pairs):
    with pytest.raises(AssertionError):
        assert_k_fold(make_splits(*invalid_pairs), 3)


@pytest.mark.parametrize(
    "other", [[], make_splits(([1, 0], [2])), make_splits(([0, 1], [2]), dtype=np.int32)]
)
def test_assert_same_splits_rejects_different_count_order_or_dtype(other):
    with pytest.raises(AssertionError):
        assert_same_splits(make_splits(([0, 1], [2])), other)


def test_splitter_fixtures_cover_every_public_splitter():
    public = {name for name in fw.__all__ if hasattr(getattr(fw, name), "folds")}
    covered = {type(cv).__name__ for cv in make_all_splitters().values()}
    # ExhaustiveSplit has too many splits for these rows, and has tests of its own.
    # SimilarityKFold takes vectors as groups, and has tests of its own too.
    covered.add("SimilarityKFold")
    assert public - covered == {"BaseCrossValidator", "BaseShuffleSplit", "ExhaustiveSplit"}
