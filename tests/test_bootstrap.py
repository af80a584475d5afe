import foldwise as fw
import numpy as np
import pytest
from helpers import assert_valid, to_index_lists
from hypothesis import given
from hypothesis import strategies as st


def compute_reference_splits(classes, groups, n_splits, seed):
    rng, splits = np.random.RandomState(seed), []
    pools = [np.unique(groups[classes == value]) for value in np.unique(classes)]
    while len(splits) < n_splits:
        drawn = np.concatenate([pool[rng.randint(0, len(pool), len(pool))] for pool in pools])
        train = [row for group in drawn for row in np.flatnonzero(groups == group)]
        if test := sorted(set(range(len(groups))) - set(train)):
            splits.append((train, test))
    return splits


@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=150),
    st.booleans(),
    st.booleans(),
    st.integers(0, 99),
)
def test_splits_equal_reference_implementation(groups, stratify, grouped, seed):
    groups = np.array(groups)
    y = groups % 3
    classes, units = y if stratify else 0 * y, groups if grouped else np.arange(len(y))
    splits = (fw.GroupBootstrapOutOfBag if grouped else fw.BootstrapOutOfBag)(
        4, stratify=stratify, random_state=seed
    ).split(y, y, groups if grouped else None)
    if len(set(units)) == len(set(classes)):
        with pytest.raises(ValueError, match=r"ever out of bag|has the same value"):
            next(splits)
    else:
        splits = list(splits)
        assert_valid(splits, len(y), units)
        assert to_index_lists(splits) == compute_reference_splits(classes, units, 4, seed)


def test_splits_match_mlxtend():
    X = np.zeros((5000, 1))
    expected = pytest.importorskip("mlxtend.evaluate").BootstrapOutOfBag(3, random_seed=1).split(X)
    assert to_index_lists(fw.BootstrapOutOfBag(3, random_state=1).split(X)) == to_index_lists(
        (a, np.sort(b)) for a, b in expected
    )


def test_out_of_bag_fraction_converges_to_one_over_e():
    fractions = [
        len(test) / 10**6 for _, test in fw.BootstrapOutOfBag(5, random_state=0).folds(10**6)
    ]
    assert np.mean(fractions) == pytest.approx(1 / np.e, abs=1e-3)


def test_groups_of_several_classes_cannot_be_stratified():
    with pytest.raises(ValueError, match="several classes"):
        fw.GroupBootstrapOutOfBag(stratify=True).folds(4, [0, 1, 0, 1], [0, 0, 1, 2])
