import warnings
from contextlib import contextmanager

import balance
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._splitters.balanced_hold_out import OversizedGroupError
from helpers import assert_k_fold, assert_valid, select_splitter_class, to_index_lists
from hypothesis import given, reject
from hypothesis import strategies as st
from scipy import sparse, stats

pytestmark = pytest.mark.filterwarnings(
    "ignore:Fold .* of the rows", "ignore:The .* set has", "ignore:.* balances almost nothing"
)
seeds = st.integers(0, 2**32 - 1)
classes = st.lists(st.integers(0, 3) | st.integers(0, 30), min_size=6, max_size=120).map(np.array)


@st.composite
def draw_problem(draw):
    """Draw a row count, a target of any type, and optional groups."""
    rng, n_rows = np.random.default_rng(draw(seeds)), draw(st.integers(6, 150))
    targets = [None, rng.geometric(0.4, n_rows), rng.random(n_rows), rng.random((n_rows, 4)) < 0.2]
    groups = np.r_[0:6, rng.geometric(draw(st.sampled_from([0.05, 0.9])), n_rows - 6)]
    return n_rows, targets[draw(st.integers(0, 3))], groups if draw(st.booleans()) else None


@given(draw_problem(), st.integers(2, 6), seeds)
def test_k_fold_partitions_rows_and_groups(problem, n_folds, seed):
    n_rows, y, groups = problem
    folds = select_splitter_class(fw.BalancedKFold, groups)(
        n_folds, n_repeats=2, random_state=seed
    ).folds(n_rows, y, groups)
    for repeat in (folds[:n_folds], folds[n_folds:]):
        assert_k_fold(repeat, n_rows, groups)
        assert groups is not None or np.ptp(np.bincount(repeat.fold_ids())) <= 1


@contextmanager
def reject_oversized_groups():
    try:
        yield
    except OversizedGroupError:
        reject()


@given(draw_problem(), st.integers(1, 3), st.none() | st.integers(1, 3), seeds)
def test_holdouts_are_disjoint_and_have_requested_sizes(problem, n_test, n_train, seed):
    n_rows, y, groups = problem
    options = {} if groups is None else {"oversized_groups": "train"}
    cv = select_splitter_class(fw.BalancedShuffleSplit, groups)(
        2, test_size=n_test, train_size=n_train, random_state=seed, **options
    )
    with reject_oversized_groups():
        splits = list(cv.split(range(n_rows), y, groups))
    assert_valid(splits, n_rows, groups)
    for train, test in splits:
        assert groups is not None or (len(train), len(test)) == (n_train or n_rows - n_test, n_test)
        assert n_train or len(train) + len(test) == n_rows


@given(draw_problem(), st.booleans(), seeds)
def test_three_way_split_partitions_rows(problem, shuffle, seed):
    n_rows, y, groups = problem
    groups = groups if shuffle or groups is None else np.sort(groups)
    options = {"stratify": y if shuffle else None, "groups": groups, "shuffle": shuffle}
    options |= {"oversized_groups": "train", "random_state": seed}
    rows = np.arange(n_rows)
    with reject_oversized_groups():
        train, val, test, *negated = fw.train_val_test_split(rows, -rows, **options)
    assert sorted([*train, *val, *test]) == list(range(n_rows))
    assert_valid([(train, val), (train, test), (val, test)], n_rows, groups)
    assert np.array_equal(np.concatenate(negated), -np.r_[train, val, test])
    assert groups is not None or len(val) == len(test) == np.ceil(0.2 * n_rows)


@given(classes, st.integers(2, 6), seeds)
def test_class_counts_differ_by_at_most_one_across_folds(y, n_folds, seed):
    ids = fw.BalancedKFold(n_folds, stratify="classes", random_state=seed).folds(y, y).fold_ids()
    assert np.ptp(pd.crosstab(y, ids).to_numpy(), axis=1).max() <= 1


@given(classes, st.data(), seeds)
def test_class_counts_are_rounded_proportions_in_each_subset(y, draws, seed):
    n_val = draws.draw(st.integers(1, len(y) - 2))
    n_test = draws.draw(st.integers(1, len(y) - n_val - 1))
    options = {"val_size": n_val, "test_size": n_test, "stratify": y.astype(str)}
    for subset in fw.train_val_test_split(y, **options, random_state=seed):
        ideal = np.bincount(y) * len(subset) / len(y)
        assert np.abs(np.bincount(subset, minlength=len(ideal)) - ideal).max() < 1


@given(st.lists(st.integers(20, 200), min_size=1, max_size=8), seeds)
def test_holdout_class_counts_are_within_one_row_of_proportional(counts, seed):
    y = np.repeat(np.arange(len(counts)), counts)
    _, test = fw.BalancedShuffleSplit(1, test_size=0.3, random_state=seed).folds(y, y)[0]
    assert np.abs(np.bincount(y[test]) - np.array(counts) * len(test) / len(y)).max() < 1


@pytest.mark.parametrize("seed", range(20))
def test_every_fold_has_both_classes_with_uneven_groups(seed):
    y = np.array([1, 0, 1, 0, 1, 0])
    for _, test in fw.BalancedGroupKFold(2, random_state=seed).split(y, y, [0, 1, 2, 2, 2, 3]):
        assert set(y[test]) == {0, 1}


def test_holdout_prioritizes_size_over_class_coverage():
    groups = np.r_[np.repeat([0, 1], 400), 2:202]
    y = np.isin(np.arange(1000), [0, 400])
    train, test = fw.train_test_split(
        groups, test_size=0.1, stratify=y, groups=groups, random_state=0, oversized_groups="train"
    )
    assert (len(train), len(test)) == (900, 100)


@pytest.mark.parametrize("seed", range(5))
def test_subset_size_is_exact_with_more_classes_than_groups_in_it(seed):
    groups = np.repeat(range(100), 10)
    options = {"groups": groups, "random_state": seed}
    assert len(fw.train_test_split(groups, stratify=groups % 10, test_size=50, **options)[1]) == 50
    mixed = np.where(np.arange(1000) % 10 < 9, 10, groups % 10)
    assert len(fw.train_test_split(groups, stratify=mixed, test_size=50, **options)[1]) == 50
    subsets = fw.train_val_test_split(
        groups, stratify=groups % 20, val_size=100, test_size=100, **options
    )
    assert list(map(len, subsets)) == [800, 100, 100]


def test_holdout_sizes_are_row_counts_and_only_ungrouped_subsets_are_shuffled():
    groups = np.repeat(np.arange(60), np.arange(1, 61))
    train, test = fw.train_test_split(
        np.arange(len(groups)), test_size=0.3, groups=groups, random_state=0
    )
    assert_valid([(train, test)], len(groups), groups)
    assert len(test) == pytest.approx(549, abs=2)
    assert np.all(np.diff(train) > 0)
    assert np.any(np.diff(fw.train_val_test_split(range(60), random_state=0)[0]) < 0)


def test_unshuffled_holdout_splits_in_row_order():
    assert fw.train_val_test_split(range(10), val_size=1, test_size=0.3, shuffle=False) == [
        [0, 1, 2, 3, 4, 5],
        [6],
        [7, 8, 9],
    ]
    groups = list("wwwxxxyyzz")
    assert fw.train_val_test_split(groups, groups=groups, shuffle=False) == [
        list("wwwxxx"),
        ["y", "y"],
        ["z", "z"],
    ]
    assert fw.train_test_split(range(10), groups=groups, shuffle=False, test_size=1) == [
        list(range(8)),
        [8, 9],
    ]


def test_unshuffled_holdout_splits_dates_in_time_order():
    days = pd.to_datetime([3, 1, 4, 0, 2] * 2, unit="D")
    for groups in (
        days,
        days.date,
        days.to_period("D"),
        pd.Categorical(-days.day, [-1, -2, -3, -4, -5], True),
    ):
        assert fw.train_test_split(range(10), groups=groups, shuffle=False, test_size=0.2)[1] == [
            2,
            7,
        ]
    assert fw.train_test_split(range(6), groups=[0, 1, 2] * 2, shuffle=False)[1] == [2, 5]
    with pytest.raises(ValueError, match="ascending order"):
        fw.train_test_split(range(10), groups=days.day, shuffle=False)


def test_grouped_error_is_under_half_that_of_stratified_group_k_fold():
    foldwise_error, peer_error = balance.compare_errors(balance.load_grouped_problems()).mean(
        axis=0
    )
    assert foldwise_error[0] < peer_error[0] / 2
    assert foldwise_error[1] <= peer_error[1]


def test_multilabel_error_is_under_half_that_of_iterative_stratification():
    pytest.importorskip("iterstrat")
    foldwise_error, peer_error = balance.compare_errors(
        balance.make_multilabel_problems(300, range(1))
    ).mean(axis=0)
    assert foldwise_error[0] < peer_error[0] / 2
    assert foldwise_error[1] <= peer_error[1]


def test_repeats_produce_distinct_partitions():
    _, y, groups = next(balance.make_grouped_problems(60))
    folds = fw.BalancedGroupKFold(3, n_repeats=20, random_state=0).folds(y, y, groups)
    partitions = {
        frozenset(test.tobytes() for _, test in folds[start : start + 3])
        for start in range(0, 60, 3)
    }
    assert len(partitions) == 20


ROWS = np.arange(60)


@pytest.mark.parametrize(
    ("y", "groups"),
    [
        (None, None),
        (ROWS // 6, None),
        (ROWS // 2 % 2, ROWS // 2),
        (None, ROWS // 2),
        (ROWS[:, None] // 20 == [0, 1, 2], None),
    ],
)
def test_inclusion_probability_is_independent_of_row_index(y, groups):
    hold_outs = select_splitter_class(fw.BalancedShuffleSplit, groups)(
        600, test_size=0.25, random_state=0
    ).folds(60, y, groups)
    first_folds = select_splitter_class(fw.BalancedKFold, groups)(
        4, n_repeats=600, random_state=0
    ).folds(60, y, groups)[::4]
    for folds in (hold_outs, first_folds):
        test_counts = np.bincount(np.concatenate([test for _, test in folds]), minlength=60)
        assert stats.chisquare(test_counts[::2]).pvalue > 1e-3


def make_splits(y, stratify="auto", **options):
    return to_index_lists(
        fw.BalancedKFold(3, stratify=stratify, random_state=0, **options).split(ROWS, y)
    )


@pytest.mark.parametrize(
    ("y", "expected_mode"),
    [
        (None, None),
        (ROWS % 4, "classes"),
        (ROWS % 4 * 1.0, "classes"),
        (ROWS % 12, "classes"),
        ((ROWS % 13).astype(str), "classes"),
        (ROWS % 12 / 2, "quantiles"),
        (ROWS[:, None] % [2, 3, 5] == 0, "labels"),
        (ROWS[:, None] % [2, 3], "classes"),
    ],
)
def test_auto_infers_stratification_mode_from_values(y, expected_mode):
    assert make_splits(y) == make_splits(y, expected_mode)
    if expected_mode == "quantiles":
        assert make_splits(y) != make_splits(y, "classes")


def compute_max_count_range(ids, strata):
    return np.ptp(pd.crosstab(strata, ids).to_numpy(), axis=1).max()


@pytest.mark.parametrize("groups", [None, np.arange(300)])
def test_integer_target_is_balanced_as_classes_and_as_continuous(groups):
    y = np.repeat(range(100), 3)
    cv = select_splitter_class(fw.BalancedKFold, groups)(3, random_state=0)
    ids = cv.folds(y, y, groups).fold_ids()
    assert compute_max_count_range(ids, y) == 0
    y = np.arange(300) ** 2
    assert compute_max_count_range(cv.folds(y, y, groups).fold_ids(), np.arange(300) // 30) == 0


def test_each_bin_has_at_least_n_splits_rows():
    y = np.arange(20) / 3
    for seed in range(10):
        assert (
            compute_max_count_range(
                fw.BalancedKFold(random_state=seed).folds(y, y).fold_ids(), np.arange(20) // 5
            )
            == 0
        )


def test_each_of_several_columns_is_balanced():
    rng = np.random.default_rng(0)
    y = pd.DataFrame(
        {"rare": np.arange(400) < 10, "age": rng.integers(18, 90, 400), "a": rng.random(400)}
    )
    y.loc[50:99, "a"] = np.nan
    ids = fw.BalancedKFold(random_state=0).folds(y, y).fold_ids()
    assert compute_max_count_range(ids, y["rare"]) == 0
    assert compute_max_count_range(ids, pd.qcut(y["a"], 10)) <= 1
    assert np.ptp(y["age"].groupby(ids).mean()) < 2, "random folds give about 5"
    y = pd.DataFrame({"event": np.arange(200) < 55, "time": rng.random(200)})
    for seed in range(5):
        subsets = fw.train_val_test_split(y, stratify=y, random_state=seed)
        assert [subset["event"].mean() for subset in subsets] == [0.275] * 3


def test_k_fold_warns_of_rare_class_only_for_categorical_target():
    with pytest.warns(UserWarning, match="least populated class in y has only 2"):
        fw.BalancedKFold().folds(12, [0] * 10 + [1] * 2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fw.BalancedKFold().folds(ROWS, ROWS)


def test_equal_values_are_in_one_quantile_bin():
    y = np.r_[np.zeros(30), np.linspace(1, 2, 30)]
    assert make_splits(y, n_bins=4) == make_splits(np.repeat([0, 1, 2], [30, 15, 15]))


def test_label_matrix_folds_are_equal_in_every_container():
    y = np.random.default_rng(0).random((60, 7)) < 0.2
    rows, columns = np.nonzero(y)
    # A stored zero, and a one that is stored as two halves.
    cells = (
        np.r_[0.5, np.ones(len(rows) - 1), 0.5, 0],
        (np.r_[rows, rows[0], 0], np.r_[columns, columns[0], 0]),
    )
    containers = [
        y * 1.0,
        np.asfortranarray(y),
        y.tolist(),
        (y * 1).astype(object),
        pd.DataFrame(y),
        pd.DataFrame(y).astype("Int8"),
    ]
    containers += [
        sparse.csr_array(y),
        sparse.csc_matrix(y * 1),
        sparse.coo_array(cells, shape=y.shape),
    ]
    assert all(make_splits(container) == make_splits(y) for container in containers)


def test_sparse_target_is_never_densified():
    y = sparse.csr_array(
        (np.ones(10**5), (np.arange(10**5), np.arange(10**5) // 5 * 50)), shape=(10**5, 10**6)
    )
    ids = fw.BalancedKFold(random_state=0).folds(y, y).fold_ids()
    assert (np.sort(ids.reshape(-1, 5)) == np.arange(5)).all()


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (
            "5 distinct groups, but got 2",
            lambda: fw.BalancedGroupKFold().folds(ROWS, groups=ROWS % 2),
        ),
        ("3 distinct groups, but got 2", lambda: fw.train_val_test_split(ROWS, groups=ROWS % 2)),
        ("train set empty", lambda: fw.train_val_test_split(ROWS, val_size=0.5, test_size=30)),
        ("needs shuffle=True", lambda: fw.train_val_test_split(ROWS, stratify=ROWS, shuffle=False)),
        ("stratify must be None or one of", lambda: fw.BalancedKFold(stratify=ROWS)),
        ("y is None", lambda: make_splits(None, "classes")),
        ("y is None", lambda: make_splits(None, "labels")),
        ("needs numbers", lambda: make_splits(ROWS.astype(str), "quantiles")),
        ("matrix of 0 and 1", lambda: make_splits(np.c_[ROWS, ROWS], "labels")),
        ("matrix of 0 and 1", lambda: make_splits(sparse.csr_array(np.c_[ROWS, ROWS]))),
        ("first at row 1", lambda: make_splits(np.where(ROWS == 1, np.nan, 0.5))),
    ],
)
def test_invalid_arguments_raise_with_cause(message, call):
    with pytest.raises(ValueError, match=message):
        call()
