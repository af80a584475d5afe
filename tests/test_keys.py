"""Multiple key columns: `combine_groups`, `link_groups` and `CrossedSplit`."""

import itertools

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import assert_k_fold, assert_same_splits, assert_valid, to_index_lists
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import model_selection as sk

ignore_large_groups = pytest.mark.filterwarnings("ignore:One linked group")
tables = st.integers(1, 3).flatmap(
    lambda width: st.lists(
        st.tuples(*[st.none() | st.integers(0, 25)] * width), min_size=1, max_size=40
    )
)


def encode_by_first_occurrence(values):
    seen = {}
    return [seen.setdefault(value, len(seen)) for value in values]


def make_containers(rows):
    columns = [list(column) for column in zip(*rows, strict=True)]
    text = [[value and str(value) if value != 0 else "0" for value in column] for column in columns]
    return [
        columns,
        text,
        [pd.DataFrame(rows, dtype="Int64")],
        [np.array(rows, float)],
        list(map(pd.Series, columns)),
    ]


@given(tables)
def test_combined_rows_are_equal_in_every_column(rows):
    for columns in [*make_containers(rows), [rows]]:
        assert fw.combine_groups(*columns).tolist() == encode_by_first_occurrence(rows)


def test_duplicate_detection_treats_infinity_as_non_missing():
    assert fw.combine_groups([np.inf, -np.inf, np.nan, np.inf, np.nan, 0]).tolist() == [
        0,
        1,
        2,
        0,
        2,
        3,
    ]


@ignore_large_groups
@given(tables, st.booleans())
def test_linked_rows_are_the_connected_components(rows, shared_ids):
    graph = sparse.lil_array((len(rows) + 78,) * 2)
    for (row, keys), column in itertools.product(enumerate(rows), range(len(rows[0]))):
        if keys[column] is not None:
            graph[row, len(rows) + keys[column] + (0 if shared_ids else 26 * column)] = 1
    expected = encode_by_first_occurrence(
        sparse.csgraph.connected_components(graph)[1][: len(rows)]
    )
    for columns in make_containers(rows):
        assert fw.link_groups(*columns, shared_ids=shared_ids).tolist() == expected


def test_single_connected_component_warns_with_remedy():
    rows = np.random.default_rng(0).permutation(300_000)
    with pytest.warns(UserWarning, match=r"300,000 of the 300,000 rows.*CrossedSplit"):
        assert not fw.link_groups(rows // 2, (rows + 1) // 2, shared_ids=False).any()
    with pytest.warns(UserWarning, match="CrossedSplit with shared_ids=True"):
        fw.link_groups(rows, rows + 1, shared_ids=True)


def test_large_ids_of_different_types_do_not_collide():
    groups = fw.link_groups(np.array([2**60, 2**60 + 1, 5]), [2.0**60, 7, np.nan], shared_ids=True)
    assert groups.tolist() == [0, 1, 2]


def test_invalid_groups_errors_name_grouping_functions():
    with pytest.raises(ValueError, match=r"link_groups.*CrossedSplit.*combine_groups"):
        fw.GroupKFold().folds(9, groups=np.eye(9, 2))
    with pytest.raises(ValueError, match=r"first at row 1. link_groups.*combine_groups"):
        fw.GroupKFold(2).folds(3, groups=[1, None, 2])
    with pytest.raises(ValueError, match=r"same number of rows, but have \[2, 3\]"):
        fw.link_groups([1, 2], [1, 2, 3])


INNER_SPLITTERS = [
    fw.GroupKFold(3),
    fw.LeaveOneGroupOut(),
    fw.GroupShuffleSplit(2, test_size=2, random_state=0),
    fw.GroupTimeSeriesSplit(2),
    fw.PurgedGroupKFold(4, horizon=1),
    fw.GroupBootstrapOutOfBag(2, random_state=0),
    fw.BalancedGroupKFold(2, n_repeats=2, random_state=0),
]


@given(
    st.lists(st.sampled_from(INNER_SPLITTERS), min_size=2, max_size=3),
    st.integers(20, 150),
    st.integers(0, 999),
)
def test_crossed_splits_equal_intersection_of_inner_splits(splitters, n_rows, seed):
    rng = np.random.default_rng(seed)
    columns = [rng.permutation(n_rows) % rng.integers(8, 20) for _ in splitters]
    inner_splits = [
        list(cv.split(column, groups=column)) for cv, column in zip(splitters, columns, strict=True)
    ]
    expected = [
        tuple(sorted(set.intersection(*map(set, subsets))) for subsets in zip(*splits, strict=True))
        for splits in itertools.product(*inner_splits)
    ]
    expected = [split for split in expected if split[1]]
    cv, groups = fw.CrossedSplit(splitters, shared_ids=False), np.transpose(columns)
    if not (expected and all(train for train, _ in expected)):
        with pytest.raises(ValueError, match=r"no training rows|No row is tested"):
            cv.folds(groups, groups=groups)
        return
    assert to_index_lists(cv.split(groups, groups=groups)) == expected
    assert cv.get_n_splits(groups=groups) == len(expected)
    assert fw.audit(cv, n_rows, groups=groups).ok


KEYS = pd.DataFrame(np.random.default_rng(0).integers(30, size=(900, 2)), columns=["a", "b"])


def test_two_k_folds_test_each_row_once_with_both_keys_unseen():
    cv = fw.CrossedSplit([fw.GroupKFold(3), fw.BalancedGroupKFold(3)], shared_ids=False)
    for key in KEYS:
        assert_valid(cv.split(KEYS, groups=KEYS), 900, KEYS[key])
    report = fw.audit(cv, KEYS, groups=KEYS)
    assert (report.test_counts == 1).all()
    assert (report.left_out == 900 - report.splits["n_train"] - report.splits["n_test"]).all()
    assert "left_out" in repr(report)
    linked = fw.link_groups(KEYS["a"] // 2, KEYS["a"] // 4, shared_ids=False)
    assert_k_fold(fw.GroupKFold().split(KEYS, groups=linked), 900, KEYS["a"] // 4)


def test_audit_checks_each_column_by_groups_schema():
    folds = fw.CrossedSplit([fw.GroupKFold(3), fw.GroupTimeSeriesSplit(2)]).folds(KEYS, groups=KEYS)
    for changed, kind in [
        ({"b": -KEYS["b"]}, "future_in_train"),
        ({"a": KEYS["a"] // 5}, "group_overlap"),
    ]:
        assert {
            problem.kind
            for problem in fw.audit(folds, KEYS, groups=KEYS.assign(**changed)).problems
        } == {kind}


def test_seed_dependent_split_count_requires_int_random_state():
    groups = np.c_[np.arange(40) % 4, np.arange(40) % 8]
    for seed in (None, np.random.RandomState(0)):
        cv = fw.CrossedSplit(
            [fw.LeaveOneGroupOut(), fw.GroupKFold(4, shuffle=True, random_state=seed)],
            shared_ids=False,
        )
        with pytest.raises(ValueError, match="int as random_state"):
            cv.folds(groups, groups=groups)


@pytest.mark.parametrize(
    ("message", "splitters"),
    [
        ("at least 2", [fw.GroupKFold()]),
        ("list of splitters", fw.GroupKFold()),
        ("that take groups", [fw.GroupKFold(), fw.KFold()]),
        ("must be foldwise splitters", [fw.GroupKFold(), sk.GroupKFold()]),
        (
            r"3 columns \(group, x, y\), but has 2",
            [fw.GroupKFold(), fw.SpatialKFold(block_size=1, coordinates="xy", buffer=0)],
        ),
    ],
)
def test_invalid_inner_splitters_raise(message, splitters):
    with pytest.raises(ValueError, match=message):
        fw.CrossedSplit(splitters).folds(KEYS, groups=KEYS)


def nest_splitters(depth, make_sibling):
    cv = fw.GroupKFold(2)
    for _ in range(depth):
        cv = fw.CrossedSplit([cv, make_sibling(cv)], shared_ids=False)
    return cv


def make_cyclic_splitter():
    cv = fw.CrossedSplit([fw.GroupKFold(2)] * 2)
    cv.splitters[1] = cv
    return cv.folds(4, groups=np.eye(4))


@pytest.mark.parametrize(
    "make_splitter",
    [
        lambda: fw.CrossedSplit([fw.GroupKFold(2)] * 17),
        lambda: fw.CrossedSplit([fw.GroupKFold(2)] * 20_000),
        lambda: fw.CrossedSplit(itertools.repeat(fw.GroupKFold(2))),
        lambda: nest_splitters(16, lambda _: fw.GroupKFold(2)),
        lambda: nest_splitters(5, lambda cv: cv),
        make_cyclic_splitter,
    ],
)
def test_crossed_splitter_count_above_limit_raises(make_splitter):
    with pytest.raises(ValueError, match="more than 16 splitters"):
        make_splitter()


def test_nested_splitters_at_limit_equal_flat_splitters():
    groups = np.tile(np.arange(8)[:, None] % 4, 16)
    flat = fw.CrossedSplit([fw.GroupKFold(2)] * 16, shared_ids=False)
    nested = nest_splitters(15, lambda _: fw.GroupKFold(2))
    assert_same_splits(nested.split(groups, groups=groups), flat.split(groups, groups=groups))


@pytest.mark.parametrize(
    ("splitters", "shared_ids"),
    [
        ([fw.GroupKFold(2), fw.LeavePGroupsOut(1500)], False),
        ([fw.GroupKFold(2, shuffle=True), fw.GroupShuffleSplit(10**9)], False),
        ([fw.GroupBootstrapOutOfBag(2**20 + 1, random_state=0), fw.GroupKFold(2)], False),
        ([fw.BalancedGroupKFold(3, n_repeats=10**9)] * 2, True),
    ],
)
def test_crossed_split_count_above_limit_raises_before_any_draw(splitters, shared_ids):
    groups = np.c_[np.arange(3000) % 7, np.arange(3000)]
    np.random.seed(0)
    with pytest.raises(ValueError, match=r"more than 2\*\*20 splits"):
        fw.CrossedSplit(splitters, shared_ids=shared_ids).folds(groups, groups=groups)
    assert np.random.random() == np.random.RandomState(0).random()


def test_crossed_combination_limit_counts_only_combinations_that_can_have_rows():
    groups = np.c_[np.arange(5000), np.arange(5000)]
    sparse_cv = fw.CrossedSplit([fw.LeaveOneGroupOut()] * 2, shared_ids=False)
    assert sparse_cv.get_n_splits(groups=groups) == 5000
    with pytest.raises(ValueError, match=r"up to 24502500 combinations.*2\*\*24"):
        fw.CrossedSplit([fw.LeavePGroupsOut(2)] * 2, shared_ids=False).folds(
            groups, groups=groups % 100
        )
