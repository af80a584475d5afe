"""Seeded folds and pickles that every release must reproduce. Never modify tests/stored.

Run this file to store the cases that are new.
"""

import hashlib
import json
import pickle
import uuid
from functools import partial

import foldwise as fw
import numpy as np
import pytest
from helpers import (
    GROUP_VARIANTS,
    ROOT,
    make_all_splitters,
    make_small_data,
    make_split_arguments,
    select_splitter_class,
    to_index_lists,
)

STORED = ROOT / "tests/stored"
DIGESTS_0_1 = json.loads((STORED / "seeded-folds.json").read_text("utf-8"))
# The cases that are new in 0.2, and those whose folds were wrong before.
DIGESTS_0_2 = STORED / "seeded-folds-0.2.json"
# The cases that are new in 0.3, and the grouped hold-outs, whose subsets were shuffled before.
DIGESTS_0_3 = STORED / "seeded-folds-0.3.json"
FORMAT_1 = pickle.loads((STORED / "format-1.pickle").read_bytes())
FORMAT_2 = STORED / "format-2.pickle"
# What 0.3 added to format 2.
FORMAT_2_IN_0_3 = STORED / "format-2-in-0.3.pickle"
SEEDED = {"random_state": 7}
# The parameters that older pickles lack, with the values that they behaved as.
ADDED_PARAMETERS = [
    "allow_future=True",
    "min_train_size=1",
    "oversized_groups='train'",
    "shared_ids=False",
]

pytestmark = pytest.mark.filterwarnings("ignore:Fold .* of the rows", "ignore:The .* set has")


def compute_digest(splits):
    return hashlib.sha256(json.dumps(to_index_lists(splits)).encode()).hexdigest()[:16]


def make_large_data(n_rows):
    """Return targets of each type, and uneven groups. NumPy has frozen RandomState's stream."""
    rng = np.random.RandomState(0)
    draw = partial(rng.randint, size=n_rows, dtype=np.int64)
    targets = {
        "no target": None,
        "classes": draw(4) * draw(3),
        "quantiles": draw(10**6) / 7,
        "labels": np.column_stack([draw(rarity) == 0 for rarity in (2, 3, 10, 40)]),
    }
    return np.arange(n_rows), targets, draw(n_rows // 30) * draw(4)


def split_train_val_test(*arrays, **options):
    train, validation, test = fw.train_val_test_split(*arrays, **options, oversized_groups="train")
    return [(train, validation), (train, test)]


def split_holdout(*arrays, **options):
    return [fw.train_test_split(*arrays, **options, oversized_groups="train")]


def get_splits(value):
    return (
        value.split(*make_split_arguments(value, *make_small_data()))
        if hasattr(value, "folds")
        else value
    )


def convert_to_group_variant(cv):
    """Return the group-aware variant, which splits as `cv` did with groups in version 0.1."""
    variant = object.__new__(GROUP_VARIANTS.get(type(cv), type(cv)))
    vars(variant).update(vars(cv))
    return variant


def allow_oversized_groups(cv):
    if isinstance(cv, fw.BalancedGroupShuffleSplit):
        cv.oversized_groups = "train"
    return cv


def is_grouped_function(name):
    return name.startswith(("train_val_test_split", "train_test_split")) and name.endswith("groups")


def normalize_repr(text):
    for parameter in ADDED_PARAMETERS:
        text = text.replace(parameter, "")
    return text.replace(",", " ").replace("(", " ( ").replace(")", " ) ").split()


def is_biased_in_0_1(name):
    return name.startswith(("BalancedShuffleSplit", "train_val_test_split")) or is_grouped_function(
        name
    )


def make_seeded_cases():
    cases = {}
    for name, cv in make_all_splitters().items():
        if type(cv) in GROUP_VARIANTS:
            cases[f"{name}, rows"] = partial(get_splits, cv)
        if type(cv) not in GROUP_VARIANTS.values():
            cases[name] = partial(get_splits, convert_to_group_variant(cv))
    # The larger size exceeds the balanced search's budget limit and the threading threshold.
    for n_rows in (600, 300_000):
        X, targets, groups = make_large_data(n_rows)
        for grouping, column in {"rows": None, "groups": groups}.items():
            factories = {
                f"bootstrap, stratify={flag}": partial(
                    select_splitter_class(fw.BootstrapOutOfBag, column)(
                        2, stratify=flag, **SEEDED
                    ).split,
                    X,
                    groups % 3,
                    column,
                )
                for flag in (False, True)
            }
            for kind, y in targets.items():
                options = {"stratify": y, "groups": column} | SEEDED
                factories |= {
                    f"BalancedKFold, {kind}": partial(
                        select_splitter_class(fw.BalancedKFold, column)(
                            3, n_repeats=2, **SEEDED
                        ).split,
                        X,
                        y,
                        column,
                    ),
                    f"BalancedShuffleSplit, {kind}": partial(
                        allow_oversized_groups(
                            select_splitter_class(fw.BalancedShuffleSplit, column)(
                                2, train_size=0.6, test_size=0.2, **SEEDED
                            )
                        ).split,
                        X,
                        y,
                        column,
                    ),
                    f"train_val_test_split, {kind}": partial(split_train_val_test, X, **options),
                }
            factories["train_test_split"] = partial(
                split_holdout, X, stratify=targets["classes"], groups=column, **SEEDED
            )
            if n_rows > 600:
                factories = {name: make for name, make in factories.items() if "BalancedK" in name}
            cases |= {f"{name}, {n_rows} {grouping}": make for name, make in factories.items()}
    X, targets, groups = make_large_data(600)
    several = np.c_[targets["classes"], targets["quantiles"]]
    for kind, y in {
        "whole numbers": targets["quantiles"] // 500,
        "several columns": several,
    }.items():
        for grouping, column in {"rows": None, "groups": groups}.items():
            for row_splitter in (fw.BalancedKFold, fw.BalancedShuffleSplit):
                cv = allow_oversized_groups(
                    select_splitter_class(row_splitter, column)(3, **SEEDED)
                )
                cases[f"{type(cv).__name__}, {kind}, 600 {grouping}"] = partial(
                    cv.split, X, y, column
                )
    pairs = np.c_[groups % 41, X % 37]
    cv = fw.CrossedSplit([fw.BalancedGroupKFold(3, **SEEDED)] * 2, shared_ids=True)
    cases["CrossedSplit, shared ids"] = partial(cv.split, X, targets["classes"], pairs)
    amounts = np.c_[targets["quantiles"], X * (X % 100 == 1)]
    cases["BalancedKFold, mostly zeros"] = partial(fw.BalancedKFold(**SEEDED).split, X, amounts)
    return cases


def make_values_to_pickle():
    """Return each splitter and its Folds, and a Folds of each other serialized plan type."""
    X, y, groups = make_small_data()
    values = {}
    for name, cv in make_all_splitters().items():
        values[name] = cv
        values[f"{name} folds"] = cv.folds(*make_split_arguments(cv, X, y, groups))

    class ExplicitSplitter(fw.KFold):
        def split(self, X, y=None, groups=None):
            yield [2, 0], [1]

    spans = np.column_stack([groups, groups + y])
    return values | {
        "sliced, int32": fw.LeavePOut(50).folds(100, dtype=np.int32)[10**25 :: -(10**24)],
        "exhaustive": fw.ExhaustiveSplit().folds(4),
        "PCG64": fw.ShuffleSplit(2, random_state=np.random.default_rng(0)).folds(X),
        "label spans": fw.PurgedGroupKFold(3).folds(X, groups=spans),
        "windows of spans": fw.GroupTimeSeriesSplit(2).folds(X, groups=spans),
        "one hold-out": fw.BalancedGroupShuffleSplit(1, test_size=0.3, **SEEDED).folds(
            X, y, groups
        ),
        "grouped bootstrap": fw.GroupBootstrapOutOfBag(2, stratify=True, **SEEDED).folds(
            X, groups % 2, groups
        ),
        "multilabel": fw.BalancedShuffleSplit(2, **SEEDED).folds(X, X % [2, 3] == 0),
        "pairs": fw.CrossedSplit([fw.GroupKFold(3)] * 2, shared_ids=True).folds(
            X, y, np.c_[groups, X % 7]
        ),
        "subclass": ExplicitSplitter().folds(3),
    }


SEEDED_CASES = make_seeded_cases()


def read_all_digests():
    return DIGESTS_0_1 | read_digests(DIGESTS_0_2) | read_digests(DIGESTS_0_3)


def read_digests(path):
    return json.loads(path.read_text("utf-8"))


def read_format_2_pickles():
    return pickle.loads(FORMAT_2_IN_0_3.read_bytes()) | pickle.loads(FORMAT_2.read_bytes())


@pytest.mark.parametrize("name", SEEDED_CASES)
def test_seed_reproduces_stored_folds(name):
    assert compute_digest(SEEDED_CASES[name]()) == read_all_digests()[name]


def test_no_stored_case_is_removed_and_only_biased_cases_changed():
    assert read_all_digests().keys() == SEEDED_CASES.keys()
    changed = [name for name, old in DIGESTS_0_1.items() if read_all_digests()[name] != old]
    assert changed
    assert all(map(is_biased_in_0_1, changed))
    older = DIGESTS_0_1 | read_digests(DIGESTS_0_2)
    assert all(map(is_grouped_function, older.keys() & read_digests(DIGESTS_0_3).keys()))


@pytest.mark.parametrize("name", FORMAT_1)
def test_format_1_pickle_loads_with_same_repr_and_splits(name):
    stored, text, splits = FORMAT_1[name]
    value = pickle.loads(stored)
    assert normalize_repr(repr(value)) == normalize_repr(text)
    if isinstance(value, fw.Folds):
        assert compute_digest(value) == compute_digest(pickle.loads(pickle.dumps(value))) == splits
    else:
        assert (
            compute_digest(get_splits(convert_to_group_variant(value))) == read_all_digests()[name]
        )


@pytest.mark.parametrize("name", make_values_to_pickle())
def test_format_2_pickle_loads_with_same_repr_and_splits(name):
    stored, text, splits = read_format_2_pickles()[name]
    value = pickle.loads(stored)
    assert normalize_repr(repr(value)) == normalize_repr(text)
    assert compute_digest(get_splits(value)) == splits
    if name.endswith(" folds"):
        cv = make_all_splitters()[name.removesuffix(" folds")]
        assert compute_digest(value.split(*make_split_arguments(cv, *make_small_data()))) == splits


def test_keys_hash_to_the_stored_folds():
    def hash_keys(keys, seed=0):
        return fw.hash_folds(keys, 1000, seed=seed).tolist()

    assert hash_keys(["", "oak", "größe", "x" * 300]) == [175, 672, 651, 647]
    assert hash_keys([0, 1, -1, 2**63 - 1]) == [779, 186, 316, 633]
    assert hash_keys([0, 1, -1, 2**63 - 1], seed=2**64 - 1) == [154, 473, 853, 593]
    assert hash_keys([uuid.UUID(int=1)]) == [255]
    assert hash_keys([("oak", 1), ("oak", 2), ("", 0)], seed=7) == [973, 57, 135]


def store_new_cases():
    new = [
        name for name in SEEDED_CASES if name not in read_all_digests() or is_grouped_function(name)
    ]
    digests = {name: compute_digest(SEEDED_CASES[name]()) for name in new} | read_digests(
        DIGESTS_0_3
    )
    DIGESTS_0_3.write_text(json.dumps(digests, indent=1) + "\n")
    pickles = {
        name: (
            pickle.dumps(value, 4),
            " ".join(repr(value).split()),
            compute_digest(get_splits(value)),
        )
        for name, value in make_values_to_pickle().items()
        if name not in read_format_2_pickles()
    }
    stored = pickle.loads(FORMAT_2_IN_0_3.read_bytes())
    FORMAT_2_IN_0_3.write_bytes(pickle.dumps(pickles | stored, 4))


if __name__ == "__main__":
    store_new_cases()
