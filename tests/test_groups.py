"""Each splitter requires or rejects groups, so a meta-estimator cannot drop them silently."""

import pickle

import foldwise as fw
import numpy as np
import pytest
from helpers import GROUP_VARIANTS, assert_k_fold, assert_same_splits
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

RNG, GROUPS = np.random.default_rng(0), np.repeat(range(120), 5)
# The label is noise, but it is constant within a group, whose rows are near-duplicates.
X, y = RNG.random((120, 4))[GROUPS] + RNG.random((600, 4)) / 100, RNG.integers(2, size=120)[GROUPS]
KNN = KNeighborsClassifier(1)
WRAPPERS = [
    lambda cv: GridSearchCV(KNN, {"n_neighbors": [1, 25]}, cv=cv),
    lambda cv: CalibratedClassifierCV(KNN, cv=cv),
    lambda cv: StackingClassifier([("knn", KNN)], cv=cv),
]


@pytest.mark.parametrize(("row_class", "group_class"), GROUP_VARIANTS.items())
def test_group_variants_require_groups_and_row_splitters_reject_them(row_class, group_class):
    options = {"horizon": 1} if row_class is fw.PurgedKFold else {}
    for groups in (None, np.zeros(600)):
        with pytest.raises(
            ValueError, match=r"needs .*groups.*metadata routing.*cv.folds\(X, y, groups\)"
        ):
            next(group_class().split(X, y, groups))
        assert len(row_class(**options).folds(X, y, groups)) == row_class().get_n_splits()
    with pytest.raises(ValueError, match=f"Use {group_class.__name__}"):
        next(row_class().split(X, y, GROUPS))
    with (
        config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match=group_class.__name__),
    ):
        fw.cross_val_score(KNN, X, y, cv=row_class(), params={"groups": GROUPS})


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_meta_estimator_raises_without_routing_and_does_not_leak_with_it(wrap):
    for cv in (fw.BalancedKFold(), fw.BalancedGroupKFold(random_state=0)):
        with pytest.raises(ValueError, match="groups"):
            fw.cross_validate(wrap(cv), X, y, groups=GROUPS, cv=cv, error_score="raise")
    if isinstance(wrap(cv), StackingClassifier):
        # StackingClassifier does not forward groups, even with routing.
        return
    with config_context(enable_metadata_routing=True):
        scores = fw.cross_val_score(wrap(cv), X, y, cv=cv, params={"groups": GROUPS})
    assert scores.mean() == pytest.approx(0.5, abs=0.13)


def record_lightgbm_splits(cv):
    """Return the splits that `lightgbm.cv` evaluates. Each row's weight is its index plus 1."""
    lightgbm, subsets = pytest.importorskip("lightgbm"), []

    def record_rows(_, dataset):
        subsets.append(dataset.get_weight().astype(np.int64) - 1)
        return "row_count", len(subsets[-1]), True

    options = {"objective": "binary", "verbose": -1, "num_threads": 1}
    dataset = lightgbm.Dataset(X, y, weight=np.arange(len(y)) + 1)
    lightgbm.cv(options, dataset, 1, folds=cv, feval=record_rows, eval_train_metric=True)
    return list(zip(subsets[::2], subsets[1::2], strict=True))


def test_lightgbm_evaluates_the_specified_splits():
    cv = fw.BalancedKFold(3, random_state=0)
    assert_same_splits(record_lightgbm_splits(cv), cv.split(X, y))
    folds = fw.BalancedGroupKFold(3, random_state=0).folds(X, y, GROUPS)
    splits = record_lightgbm_splits(folds)
    assert_same_splits(splits, folds)
    assert_k_fold(splits, len(y), GROUPS)


def test_group_splitter_raises_in_lightgbm_without_groups():
    with pytest.raises(ValueError, match="needs at least 2 distinct groups"):
        record_lightgbm_splits(fw.BalancedGroupKFold(3))


def test_group_splitter_raises_in_xgboost_without_groups():
    xgboost = pytest.importorskip("xgboost")
    with pytest.raises(ValueError, match="needs groups"):
        xgboost.cv({"nthread": 1}, xgboost.DMatrix(X, y), 2, folds=fw.BalancedGroupKFold(3))


@pytest.mark.parametrize("cv", [fw.GroupKFold(), fw.HashKFold(), fw.BalancedGroupShuffleSplit()])
@pytest.mark.parametrize("routing", [False, True])
def test_unpickled_folds_raise_for_reordered_rows(cv, routing):
    folds, order = pickle.loads(pickle.dumps(cv.folds(X, y, GROUPS)[1:])), RNG.permutation(600)
    arguments = {"params": {"groups": GROUPS[order]}} if routing else {"groups": GROUPS[order]}
    with (
        config_context(enable_metadata_routing=routing),
        pytest.raises(ValueError, match="other groups"),
    ):
        fw.cross_val_score(KNN, X[order], y[order], cv=folds, **arguments)
    for equivalent_groups in (None, np.ones(600), (-GROUPS).astype(str)):
        assert_same_splits(folds.split(X, y, equivalent_groups), folds)


def test_time_fingerprint_depends_only_on_ranks():
    folds = fw.GroupTimeSeriesSplit().folds(X, groups=GROUPS)
    assert_same_splits(folds.split(X, groups=(GROUPS**2).astype("M8[D]")), folds)
    with pytest.raises(ValueError, match="other groups"):
        folds.split(X, groups=-GROUPS)


def test_ignored_groups_are_not_fingerprinted():
    with pytest.warns(UserWarning, match="ignored"):
        folds = fw.KFold().folds(X, y, GROUPS)
    assert_same_splits(folds.split(X, y, np.arange(600)), folds)
