"""Calls whose default result would mislead, and which therefore raise or warn."""

import pickle

import foldwise as fw
import numpy as np
import pytest
from helpers import assert_valid


def test_spatial_k_fold_requires_a_buffer():
    with pytest.raises(TypeError, match=r"needs buffer.*buffer=0"):
        fw.SpatialKFold(block_size=10, coordinates="xy")


@pytest.mark.parametrize(
    "make_hold_out",
    [
        lambda rows, **options: fw.train_test_split(rows, test_size=0.15, **options),
        lambda rows, **options: fw.train_val_test_split(rows, val_size=0.1, **options)[::2],
        lambda rows, groups, **options: next(
            fw.BalancedGroupShuffleSplit(test_size=0.15, **options).split(rows, groups=groups)
        ),
    ],
)
def test_oversized_group_raises_by_default(make_hold_out):
    groups = np.r_[np.zeros(300, int), 1 + np.arange(700) // 7]
    rows = np.arange(1000)
    with pytest.raises(ValueError, match=r"Group 0 is too large.*30\.0%.*oversized_groups='train'"):
        make_hold_out(rows, groups=groups, random_state=0)
    train, test = make_hold_out(rows, groups=groups, random_state=0, oversized_groups="train")
    assert_valid([(train, test)], 1000, groups)
    assert test.min() >= 300
    with pytest.raises(ValueError, match="oversized_groups must be"):
        make_hold_out(rows, groups=groups, oversized_groups="warn")


@pytest.mark.parametrize("split_rows", [fw.train_test_split, fw.train_val_test_split])
def test_grouped_hold_out_preserves_row_order(split_rows):
    for subset in split_rows(np.arange(500), groups=np.arange(500) // 5, random_state=0):
        assert (np.diff(subset) > 0).all()


@pytest.mark.parametrize(("dtype", "limit"), [(np.float64, 2**53), (np.float32, 2**24)])
def test_hash_folds_raises_for_floats_that_may_have_been_rounded(dtype, limit):
    for key in (limit, -limit, 10**18):
        with pytest.raises(ValueError, match=r"^keys .* as integers or strings") as caught:
            fw.hash_folds(np.array([1, key], dtype))
        assert dtype(str(caught.value).partition("one is ")[2].partition(". ")[0]) == dtype(key)
    keys = [limit - 1, 1 - limit]
    assert fw.hash_folds(np.array(keys, dtype), 99).tolist() == fw.hash_folds(keys, 99).tolist()


def test_hash_folds_raises_for_dicts_in_mixed_field_order():
    rows = [{"store": number, "item": 7} for number in range(20)]
    assert fw.hash_folds(rows).tolist() == fw.hash_folds([(n, 7) for n in range(20)]).tolist()
    with pytest.raises(ValueError, match="same order"):
        fw.hash_folds([{"item": 7, "store": 99}, *rows])


def test_fold_table_raises_if_previous_has_no_common_key():
    previous = {"group": ["1", "2"], "fold": [0, 1]}
    with pytest.raises(ValueError, match=r"no group in common.*'1'.*'001'"):
        fw.fold_table(["001", "002"], n_splits=2, previous=previous)
    table = fw.fold_table(["1", "2", "3", "4"], n_splits=2, previous=previous)
    assert table["fold"][:2].tolist() == [0, 1]


@pytest.mark.parametrize("padded", ["p1 ", "\tp1", "p1\N{NO-BREAK SPACE}"])
@pytest.mark.parametrize(
    "call",
    [
        lambda ids: fw.BalancedGroupKFold(2).folds(ids, groups=ids),
        lambda ids: fw.BalancedGroupShuffleSplit(test_size=0.5).folds(ids, groups=ids),
        lambda ids: fw.GroupBootstrapOutOfBag().folds(ids, groups=ids),
        lambda ids: fw.HashKFold(2).folds(ids, groups=ids),
        lambda ids: fw.LeaveLastOut().folds(80, groups=[(i, t) for i in ids for t in (0, 1)]),
        lambda ids: fw.train_test_split(ids, groups=ids),
        lambda ids: fw.fold_table(ids),
    ],
)
def test_group_splitters_warn_of_ids_that_differ_only_in_padding(call, padded):
    ids = [f"p{number}" for number in range(39)]
    with pytest.warns(UserWarning, match="differ only in surrounding whitespace") as caught:
        call([*ids, padded])
    assert repr(padded) in str(caught[0].message)
    assert "'p1'" in str(caught[0].message)
    call([*ids, "P1"])
    call([*ids, "unique "])


@pytest.mark.parametrize(
    "call",
    [
        lambda groups: list(fw.BalancedGroupKFold(5).split(groups, groups=groups)),
        lambda groups: fw.BalancedGroupKFold(5).folds(groups, groups=groups).fold_ids(),
        lambda groups: fw.fold_table(groups),
        lambda groups: list(
            fw.SpatialKFold(block_size=1, coordinates="xy", buffer=0.1).split(
                groups, groups=np.c_[groups, groups]
            )
        ),
    ],
)
def test_uneven_fold_sizes_warn(call):
    with pytest.warns(UserWarning, match=r"has 86\.7% of the rows instead of 20\.0%"):
        call(np.repeat(np.arange(5), [143, 18, 2, 1, 1]))
    call(np.repeat(np.arange(5), [36, 33, 33, 33, 30]))


def test_stratifying_by_mostly_distinct_text_warns():
    amounts = [f"{1000 + 7.31 * row:,.2f}" for row in range(200)]
    with pytest.warns(UserWarning, match="200 classes in 200 rows.*convert it to numbers"):
        fw.train_val_test_split(np.arange(200), stratify=amounts)


@pytest.mark.parametrize("n_columns", [1, 3])
def test_nonzero_rows_of_sparse_column_are_in_every_fold(n_columns):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        pixels = rng.integers(1, 50_000, size=(50, n_columns))
        pixels[rng.permutation(50)[5:], -1] = 0
        for _, test in fw.BalancedKFold(5, random_state=seed).split(pixels, pixels):
            assert pixels[test, -1].any()


def test_audit_of_folds_names_their_splitter_and_seed():
    cv = fw.KFold(3, shuffle=True, random_state=4)
    folds = cv.folds(12)
    cv.random_state = 5
    for each in (folds, pickle.loads(pickle.dumps(folds))[1:]):
        report = fw.audit(each, 12)
        assert report.seed == 4
        assert report.splitter.endswith("KFold(n_splits=3, random_state=4, shuffle=True)")


@pytest.mark.parametrize("base", [fw.BalancedShuffleSplit, fw.BootstrapOutOfBag, fw.PurgedKFold])
@pytest.mark.parametrize("hook", ["_iter_test_indices", "_iter_test_masks", "_iter_indices"])
def test_unsupported_hook_override_raises_at_class_definition(base, hook):
    with pytest.raises(TypeError, match=f"defines {hook}.*Define split"):
        type("Custom", (base,), {hook: lambda self, X, y, groups: []})
    type("Custom", (base,), {hook: None, "split": lambda self, X, y=None, groups=None: []})


def test_single_group_error_names_group_count():
    with pytest.raises(ValueError, match=r"^BalancedGroupKFold needs at least 2 distinct groups"):
        fw.BalancedGroupKFold().folds(10, groups=np.zeros(10))


@pytest.mark.parametrize("read_split", [lambda folds: folds[0], lambda folds: next(iter(folds))])
def test_core_warning_is_attributed_to_caller(read_split):
    folds = fw.BalancedGroupKFold(2).folds(10, groups=[0] * 9 + [1])
    with pytest.warns(UserWarning, match="of the rows instead of") as caught:
        read_split(folds)
    assert caught[0].filename == __file__
