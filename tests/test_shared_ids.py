"""Key columns that share one id space."""

import itertools
import pickle

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_splits, to_index_lists
from sklearn.neighbors import KNeighborsClassifier

K_FOLDS = [
    fw.GroupKFold(3),
    fw.GroupKFold(4, shuffle=True, random_state=0),
    fw.StratifiedGroupKFold(3),
    fw.BalancedGroupKFold(3, n_repeats=2, random_state=0),
    fw.HashKFold(3),
]


def make_pairs(seed=0, n_ids=40, n_pairs=300):
    """Return each pair in both orders, and a random label per pair."""
    rng = np.random.default_rng(seed)
    pairs = rng.integers(n_ids, size=(n_pairs, 2))
    return np.r_[pairs, pairs[:, ::-1]], np.tile(rng.integers(2, size=n_pairs), 2)


def test_value_in_both_columns_requires_shared_ids():
    pairs, y = make_pairs()
    with pytest.raises(ValueError, match=r"both hold 0.*shared_ids=True.*shared_ids=False"):
        fw.CrossedSplit([fw.GroupKFold(3)] * 2).folds(y, groups=pairs)
    for keys in ([pairs], pairs.T, [list(map(tuple, pairs.tolist()))], [[["a"], ["a", "b"]]]):
        with pytest.raises(ValueError, match=r"shared_ids=True.*shared_ids=False"):
            fw.link_groups(*keys)


def test_disjoint_or_incomparable_columns_do_not_require_shared_ids():
    pairs, y = make_pairs()
    expected = fw.CrossedSplit([fw.GroupKFold(3)] * 2, shared_ids=False).folds(y, groups=pairs)
    for second in (pairs[:, 1] + 100, np.char.add("id", np.char.zfill(pairs[:, 1].astype(str), 2))):
        keys = pd.DataFrame({"a": pairs[:, 0], "b": second})
        assert_same_splits(fw.CrossedSplit([fw.GroupKFold(3)] * 2).split(y, groups=keys), expected)
    assert fw.link_groups([1, 2, 3], ["a", "b", "c"]).tolist() == [0, 1, 2]
    in_time = fw.CrossedSplit([fw.GroupKFold(3), fw.GroupTimeSeriesSplit(2)])
    assert len(in_time.folds(y, groups=pairs)) == 6


@pytest.mark.parametrize("inner", K_FOLDS, ids=repr)
def test_shared_ids_use_fold_assignment_of_id_union(inner):
    pairs, y = make_pairs()
    union = inner.folds(2 * len(y), np.tile(y, 2), pairs.T.reshape(-1))
    expected, n_folds = [], inner.n_splits
    for start in range(0, len(union), n_folds):
        folds = union[start : start + n_folds].fold_ids().reshape(2, -1).T
        for tested in itertools.product(range(n_folds), repeat=2):
            train = ~np.isin(folds, tested).any(axis=1)
            expected.append((np.flatnonzero(train), np.flatnonzero((folds == tested).all(axis=1))))
    cv = fw.CrossedSplit([inner, inner], shared_ids=True)
    folds = cv.folds(y, y, pairs)
    assert (
        to_index_lists(folds)
        == to_index_lists(pickle.loads(pickle.dumps(folds)))
        == to_index_lists(expected)
    )
    assert cv.get_n_splits(y, y, pairs) == len(expected)
    assert not any(np.intersect1d(pairs[train], pairs[test]).size for train, test in folds)


def test_shared_ids_prevent_leakage_on_random_labels():
    def score_splitter(shared_ids):
        scores = []
        for seed in range(5):
            pairs, y = make_pairs(seed)
            X = np.random.default_rng(seed).normal(size=(40, 4))[pairs].sum(axis=1)
            inner = [fw.GroupKFold(3, shuffle=True, random_state=seed + each) for each in (0, 9)]
            cv = fw.CrossedSplit(inner[:1] * 2 if shared_ids else inner, shared_ids=shared_ids)
            scores += list(fw.cross_val_score(KNeighborsClassifier(1), X, y, groups=pairs, cv=cv))
        return np.mean(scores)

    assert abs(score_splitter(True) - 0.5) < 0.04
    assert score_splitter(False) > 0.65


@pytest.mark.parametrize(
    "splitters",
    [
        [fw.GroupKFold(2)] * 2,
        [fw.GroupKFold(3)] * 3,
        [fw.GroupKFold(3), fw.GroupKFold(4)],
        [fw.GroupShuffleSplit(3)] * 2,
    ],
)
def test_shared_ids_require_two_equal_k_folds(splitters):
    with pytest.raises(ValueError, match="two equal group k-fold"):
        fw.CrossedSplit(splitters, shared_ids=True)


def test_id_in_every_pair_raises_for_empty_train_set():
    pairs = np.c_[np.zeros(30, int), np.arange(30)]
    with pytest.raises(ValueError, match="no training rows"):
        fw.CrossedSplit([fw.GroupKFold(3)] * 2, shared_ids=True).folds(30, groups=pairs)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([("a", "b"), ("b", "a"), ("c", "d"), ("e", None)], [0, 0, 1, 2]),
        ([{"u": 1, "v": 2}, {"u": 3, "v": 4}, {"u": 2, "v": 5}, {"u": 6, "v": 7}], [0, 1, 0, 2]),
        (pd.Series([["a", "b"], [], ["c"], None, ["d", "e", "a"]]), [0, 1, 2, 3, 0]),
        ([{"a", "b"}, {"c"}, {"b"}, {"d"}], [0, 1, 0, 2]),
    ],
)
def test_link_groups_links_the_items_of_collections(keys, expected):
    assert fw.link_groups(keys, shared_ids=True).tolist() == expected


def test_link_groups_links_arrow_lists():
    pyarrow = pytest.importorskip("pyarrow")
    authors = pyarrow.array([["a", "b"], ["c"], None, ["b", None], ["d"]])
    assert fw.link_groups(authors, shared_ids=True).tolist() == [0, 1, 2, 0, 3]


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_integers_that_match_text_require_shared_ids(dtype):
    numbers, text = np.arange(6).astype(dtype), np.array(["X17", "0", "1", "2", "3", "4"])
    with pytest.raises(ValueError, match="Columns 0 and 1 of keys both hold '0'"):
        fw.link_groups(numbers, text)
    with pytest.raises(ValueError, match="shared_ids is needed"):
        fw.CrossedSplit([fw.GroupKFold(2)] * 2).folds(
            6, groups=pd.DataFrame({"a": numbers, "b": text})
        )
    assert len(set(fw.link_groups(numbers + 10, text))) == 6


def test_audit_matches_integers_with_their_text():
    keys = pd.DataFrame({"a": [1, 2, 3, 4], "b": ["X17", "3", "5", "6"]})
    assert fw.audit([([0, 1], [2, 3])], 4, groups=keys).checks["group_overlap"] == "failed"
    assert fw.audit([([1, 2], [0, 3])], 4, groups=keys).checks["group_overlap"] == "passed"
