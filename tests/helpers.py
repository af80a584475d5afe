"""Shared assertions, subprocess runners, and an instance of every splitter."""

import os
import subprocess
import sys
import textwrap
from importlib import metadata
from pathlib import Path

import foldwise as fw
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
HAS_REFERENCE = not metadata.version("scikit-learn").startswith(tuple(f"1.{n}." for n in range(9)))
PUBLIC_NAMES = [*fw.__all__, *fw._LAZY_NAMES]
needs_reference = pytest.mark.skipif(not HAS_REFERENCE, reason="compares with scikit-learn 1.9")


def to_index_lists(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]


def assert_same_splits(actual, expected):
    actual, expected = list(actual), list(expected)
    assert len(actual) == len(expected)
    for actual_split, expected_split in zip(actual, expected, strict=True):
        for actual_rows, expected_rows in zip(actual_split, expected_split, strict=True):
            assert actual_rows.dtype == expected_rows.dtype
            assert np.array_equal(actual_rows, expected_rows)


def assert_valid(splits, n_rows, groups=None):
    splits = list(splits)
    assert splits
    for train, test in splits:
        for subset in (train, test):
            assert len(subset) > 0
            assert 0 <= subset.min() <= subset.max() < n_rows
        assert not set(train.tolist()) & set(test.tolist())
        if groups is not None:
            assert not set(np.asarray(groups)[train]) & set(np.asarray(groups)[test])


def assert_k_fold(splits, n_rows, groups=None):
    splits = list(splits)
    assert_valid(splits, n_rows, groups)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(n_rows))
    for train, test in splits:
        assert sorted([*train, *test]) == list(range(n_rows))


def run_script(*arguments, timeout=120, **environment):
    """Run a new interpreter, and return its standard output."""
    paths = filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment
    command = [sys.executable, *arguments]
    process = subprocess.run(
        command, capture_output=True, text=True, env=environment, timeout=timeout
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def run_python(code, **options):
    return run_script("-c", textwrap.dedent(code), **options)


def make_small_data(n_rows=24):
    rows = np.arange(n_rows)
    return rows[:, None], rows * rows // 3 % 3, rows * 5 % 11


def make_all_splitters(n_rows=24, seed=0):
    """Return splitters by name, covering every plan type and scheme."""
    seeded, shuffled = {"random_state": seed}, {"shuffle": True, "random_state": seed}
    return {
        "KFold": fw.KFold(3),
        "KFold-shuffled": fw.KFold(3, **shuffled),
        "StratifiedKFold": fw.StratifiedKFold(3),
        "StratifiedKFold-shuffled": fw.StratifiedKFold(3, **shuffled),
        "GroupKFold": fw.GroupKFold(3),
        "GroupKFold-shuffled": fw.GroupKFold(3, **shuffled),
        "StratifiedGroupKFold": fw.StratifiedGroupKFold(3, **shuffled),
        "RepeatedKFold": fw.RepeatedKFold(n_splits=3, n_repeats=3, **seeded),
        "RepeatedStratifiedKFold": fw.RepeatedStratifiedKFold(n_splits=2, n_repeats=3, **seeded),
        "ShuffleSplit": fw.ShuffleSplit(3, train_size=0.5, test_size=0.25, **seeded),
        "StratifiedShuffleSplit": fw.StratifiedShuffleSplit(3, test_size=0.3, **seeded),
        "GroupShuffleSplit": fw.GroupShuffleSplit(3, **seeded),
        "LeaveOneOut": fw.LeaveOneOut(),
        "LeavePOut": fw.LeavePOut(2),
        "LeaveOneGroupOut": fw.LeaveOneGroupOut(),
        "LeavePGroupsOut": fw.LeavePGroupsOut(2),
        "TimeSeriesSplit": fw.TimeSeriesSplit(3, gap=1),
        "PredefinedSplit": fw.PredefinedSplit(np.arange(n_rows) % 4 - 1),
        "BootstrapOutOfBag": fw.BootstrapOutOfBag(4, **seeded),
        "GroupBootstrapOutOfBag": fw.GroupBootstrapOutOfBag(4, **seeded),
        "HashKFold": fw.HashKFold(2, seed=1),
        "BalancedKFold": fw.BalancedKFold(3, **seeded),
        "BalancedKFold-repeated": fw.BalancedKFold(3, n_repeats=2, **seeded),
        "BalancedGroupKFold": fw.BalancedGroupKFold(3, **seeded),
        "BalancedGroupKFold-repeated": fw.BalancedGroupKFold(3, n_repeats=2, **seeded),
        "BalancedShuffleSplit": fw.BalancedShuffleSplit(3, test_size=0.3, **seeded),
        "BalancedGroupShuffleSplit": fw.BalancedGroupShuffleSplit(
            3, test_size=0.3, oversized_groups="train", **seeded
        ),
        "GroupTimeSeriesSplit": fw.GroupTimeSeriesSplit(3, max_train_size=4),
        "CutoffSplit": fw.CutoffSplit([4, 7.5], test_size=2),
        "LeaveLastOut": fw.LeaveLastOut(2, gap=1, allow_future=True),
        "CrossedSplit": fw.CrossedSplit(
            [
                fw.GroupKFold(2),
                fw.BalancedGroupShuffleSplit(2, test_size=0.4, oversized_groups="train", **seeded),
            ],
            shared_ids=False,
        ),
        "SpatialKFold": fw.SpatialKFold(3, block_size=2, coordinates="xy", buffer=0, **seeded),
        "SpatialKFold-buffered": fw.SpatialKFold(
            4, block_size=3, coordinates="xy", buffer=1, **seeded
        ),
        "PurgedKFold": fw.PurgedKFold(5, n_test_blocks=2, horizon=1),
        "PurgedGroupKFold": fw.PurgedGroupKFold(5, n_test_blocks=2, horizon=1),
    }


GROUP_VARIANTS = {
    fw.BalancedKFold: fw.BalancedGroupKFold,
    fw.BalancedShuffleSplit: fw.BalancedGroupShuffleSplit,
    fw.BootstrapOutOfBag: fw.GroupBootstrapOutOfBag,
    fw.PurgedKFold: fw.PurgedGroupKFold,
}


def select_splitter_class(row_splitter, groups):
    return row_splitter if groups is None else GROUP_VARIANTS[row_splitter]


def make_split_arguments(cv, X, y, groups):
    roles = [role for role in cv._groups_schema.roles if role != "end"]
    if len(roles) > 1:
        groups = np.c_[np.arange(len(groups)) % 4, groups % 1009]
    return X, y, groups if roles else None
