"""Detection of misaligned rows, by the pandas index or by the target of stored folds."""

import pickle

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_splits, make_all_splitters, make_small_data, make_split_arguments
from sklearn import model_selection
from sklearn.neighbors import KNeighborsClassifier

REORDERED = "in another order"
pytestmark = pytest.mark.filterwarnings("ignore:Fold .* of the rows", "ignore:The .* set has")


def make_frame(n_rows=120, index=None):
    rng = np.random.default_rng(0)
    groups = np.arange(n_rows) // 4
    labels = rng.integers(2, size=n_rows)[groups]
    columns = {"x": rng.normal(size=n_rows)[groups], "y": labels, "group": groups}
    return pd.DataFrame(columns, index=index)


@pytest.mark.parametrize("name", make_all_splitters())
def test_reordered_index_raises_or_warns_for_sklearn_names(name):
    cv = make_all_splitters()[name]
    X, y, groups = make_split_arguments(cv, *make_small_data())
    shuffled, y = pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(y)
    if hasattr(model_selection, type(cv).__name__):
        with pytest.warns(UserWarning, match=REORDERED):
            assert_same_splits(cv.split(shuffled, y, groups), cv.split(X, y.to_numpy(), groups))
        return
    for make_splits in (cv.split, cv.folds):
        with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
            list(make_splits(shuffled, y, groups))


@pytest.mark.parametrize(
    "index",
    [
        None,
        [f"id{row}" for row in range(120)],
        pd.date_range("2024-01-01", periods=120, tz="UTC"),
        pd.MultiIndex.from_product([range(30), list("abcd")]),
        np.arange(120) // 2,
    ],
)
def test_reordering_is_detected_in_every_index_type(index):
    frame = make_frame(index=index)
    shuffled, cv = frame.sample(frac=1, random_state=0), fw.BalancedGroupKFold(3, random_state=0)
    with pytest.raises(ValueError, match="index of groups has the labels of X's"):
        cv.folds(shuffled, groups=frame["group"])
    assert len(cv.folds(shuffled.copy(deep=True), groups=shuffled["group"].copy())) == 3


def test_aligning_with_loc_removes_leakage():
    frame = make_frame(2000)
    X, cv = frame[["x"]].sample(frac=1, random_state=0), fw.BalancedGroupKFold(random_state=0)
    y, groups = frame["y"].loc[X.index], frame["group"].loc[X.index]
    scores = fw.cross_val_score(KNeighborsClassifier(1), X, y, groups=groups, cv=cv)
    assert abs(scores.mean() - 0.5) < 0.08


def test_indexes_with_other_labels_are_positional():
    subset = make_frame().iloc[::2]
    cv = fw.BalancedGroupKFold(3, random_state=0)
    assert_same_splits(
        cv.split(subset.reset_index(drop=True), groups=subset["group"]),
        cv.split(subset, groups=subset["group"].to_numpy()),
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda X, column: fw.train_val_test_split(X, column),
        lambda X, column: fw.train_val_test_split(X, stratify=column),
        lambda X, column: fw.train_test_split(X, groups=column),
        lambda X, column: fw.fold_table(column, X["y"]),
        lambda X, column: fw.combine_groups(X, column),
        lambda X, column: fw.link_groups(X["y"], column, shared_ids=False),
        lambda X, column: fw.KFold().folds(X).take(X, column),
        lambda X, column: fw.KFold().folds(X).split(X, column),
        lambda X, column: fw.BalancedGroupKFold().folds(X.to_numpy(), X["y"], column),
    ],
)
def test_other_functions_raise_for_a_reordered_index(call):
    frame = make_frame()
    with pytest.raises(ValueError, match=REORDERED):
        call(frame.sample(frac=1, random_state=0), frame["group"])


def test_sklearn_functions_warn_of_a_reordered_index():
    frame = make_frame()
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match=REORDERED):
        subsets = fw.train_test_split(shuffled, stratify=frame["y"], random_state=0)
    expected = model_selection.train_test_split(shuffled, stratify=frame["y"], random_state=0)
    assert subsets[1].equals(expected[1])
    with pytest.warns(UserWarning, match="index of test_fold"):
        next(fw.PredefinedSplit(frame["group"] % 3).split(shuffled))


def make_targets():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=60)
    return {
        "classes": classes,
        "text": np.array(list("abc"))[classes],
        "continuous": rng.normal(size=60),
        "distinct integers": rng.permutation(60),
        "multilabel": rng.integers(2, size=(60, 3)),
    }


@pytest.mark.parametrize("kind", make_targets())
def test_folds_raise_for_permuted_target(kind):
    y, groups = make_targets()[kind], np.arange(60) // 3
    order = np.random.default_rng(1).permutation(60)
    original = fw.GroupKFold(3).folds(60, y, groups)
    for folds in (original, pickle.loads(pickle.dumps(original)), original[1:]):
        folds.split(y, pd.DataFrame(y))
        folds.split(y, y[order], groups)
        for constant in (None, np.zeros(60)):
            with pytest.raises(ValueError, match=r"cv=list\(folds\)"):
                folds.split(y, y[order], constant)
        for name, other in make_targets().items():
            if name != kind:
                folds.split(y, other[order])


def test_folds_accept_renamed_classes_and_permutation_test_requires_a_list():
    y, groups = np.random.default_rng(0).permutation(60) % 2, np.arange(60) // 3
    X, folds, model = groups[:, None], fw.GroupKFold(3).folds(60, y, groups), KNeighborsClassifier()
    assert len(fw.cross_val_score(model, X, 1 - y, cv=folds)) == 3
    with pytest.raises(ValueError, match="permutation test"):
        model_selection.permutation_test_score(model, X, y, cv=folds, n_permutations=2)
    model_selection.permutation_test_score(model, X, y, cv=list(folds), n_permutations=2)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=12)[::-1],
        pd.period_range("2024-01", periods=12, freq="M")[::-1],
        pd.MultiIndex.from_product([["a", "b"], pd.date_range("2024-01-01", periods=6)]),
    ],
)
def test_row_order_splitters_detect_unsorted_time_index(index):
    frame = pd.DataFrame({"x": range(12)}, index=index)
    with pytest.raises(ValueError, match="PurgedGroupKFold"):
        fw.PurgedKFold(3, horizon=1).folds(frame)
    with pytest.warns(UserWarning, match="GroupTimeSeriesSplit"):
        next(fw.TimeSeriesSplit(2).split(frame))
    assert len(fw.PurgedKFold(3, horizon=1).folds(frame.sort_index(level=-1))) == 3


@pytest.mark.parametrize("n_rows", [1000, 40_000])
def test_subset_indexes_share_no_memory(n_rows):
    frame, series = pd.DataFrame(np.zeros((n_rows, 2))), pd.Series(np.zeros(n_rows))
    _, X_test, _, y_test = fw.train_test_split(frame, series, random_state=0)
    expected, labels = y_test.index.tolist(), X_test.index.to_frame(index=False)
    assert not np.shares_memory(X_test.index.to_numpy(), y_test.index.to_numpy())
    del X_test
    labels.iloc[:, 0] = -1
    assert y_test.index.tolist() == expected


@pytest.mark.parametrize("level", [None, 0])
def test_groups_from_pre_shuffle_index_raise(level):
    groups = np.arange(120) // 4
    frame = make_frame(index=groups if level is None else [groups, np.arange(120)])
    shuffled, cv = frame.sample(frac=1, random_state=0), fw.BalancedGroupKFold(3, random_state=0)
    with pytest.raises(ValueError, match=REORDERED):
        cv.folds(shuffled, shuffled.y, frame.index.get_level_values(0))
    assert_same_splits(
        cv.split(shuffled, shuffled.y, shuffled.index.get_level_values(0)),
        cv.split(shuffled, shuffled.y, shuffled.group),
    )


def test_remedy_for_duplicate_labels_does_not_use_loc():
    frame = make_frame(index=np.arange(120) % 60)
    with pytest.raises(ValueError, match="from the same frame"):
        fw.BalancedGroupKFold(3).folds(frame.sample(frac=1, random_state=0), groups=frame.group)


def test_permutation_test_error_for_series_suggests_valid_remedy():
    frame, model = make_frame(), KNeighborsClassifier()
    options = {"cv": fw.BalancedKFold(3, random_state=0), "n_permutations": 2}
    with pytest.raises(ValueError, match=r"permutation_test_score, pass y.to_numpy"):
        model_selection.permutation_test_score(model, frame[["x"]], frame.y, **options)
    model_selection.permutation_test_score(model, frame[["x"]], frame.y.to_numpy(), **options)


@pytest.mark.parametrize(
    "convert",
    [
        lambda days: days.astype(pd.ArrowDtype(pytest.importorskip("pyarrow").timestamp("us"))),
        lambda days: days.date,
        lambda days: days.astype(str),
    ],
    ids=["arrow", "date", "text"],
)
def test_purged_k_fold_detects_unsorted_times_of_any_type(convert):
    frame = make_frame(index=convert(pd.date_range("2024-01-01", periods=120)))
    cv = fw.PurgedKFold(3, horizon=1)
    assert len(cv.folds(frame)) == 3
    with pytest.raises(ValueError, match="do not ascend"):
        cv.folds(frame.sample(frac=1, random_state=0))


def test_folds_created_without_y_reject_reordered_frame():
    frame = pd.DataFrame({"group": np.arange(40) // 4, "y": np.arange(40) % 3})
    shuffled = frame.sample(frac=1, random_state=0)
    folds = fw.GroupKFold(2).folds(frame, groups=frame["group"])
    with pytest.raises(ValueError, match="index of X has the labels that these folds"):
        folds[:1].split(shuffled, shuffled["y"])
    folds = fw.GroupKFold(2).folds(shuffled, groups=shuffled["group"])
    relabelled = shuffled.set_axis(shuffled.index[::-1])
    assert len(list(folds.split(shuffled.reset_index(drop=True)))) == 2
    assert len(list(folds.split(relabelled, groups=relabelled["group"]))) == 2
