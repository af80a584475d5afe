import datetime as dt

import containers
import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)
TARGETS = {
    "none": lambda rng, n: {},
    "classes": lambda rng, n: {"a": rng.integers(3, size=n)},
    "many classes": lambda rng, n: {"a": rng.integers(14, size=n)},
    "ambiguous": lambda rng, n: {"a": rng.geometric(0.15, n)},
    "continuous": lambda rng, n: {"a": rng.geometric(0.1, n) / 3},
    "labels": lambda rng, n: {name: rng.random(n) < 0.3 for name in "abc"},
    "columns": lambda rng, n: {"a": rng.integers(3, size=n), "b": rng.geometric(0.5, n)},
}


def to_dict(table):
    return dict(zip(np.asarray(table["group"]).tolist(), table["fold"].tolist(), strict=True))


@pytest.mark.filterwarnings("ignore:Fold .* of the rows instead of")
@given(st.sampled_from(sorted(TARGETS)), st.integers(30, 400), seeds)
def test_table_from_counts_in_any_order_equals_table_from_rows(kind, n_rows, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {"g": np.arange(n_rows) % 7 * rng.integers(1, 4, n_rows)} | TARGETS[kind](rng, n_rows)
    )
    names = list(rows.columns[1:])
    totals = rows.value_counts().reset_index()
    # A row with a count of 0 is ignored, whatever its values.
    totals = pd.concat([totals, (totals[:1] * 0 + 99).assign(count=0)]).sample(
        frac=1, random_state=seed
    )
    options = {"n_splits": 3, "random_state": seed}
    table = to_dict(fw.fold_table(rows["g"], rows[names] if names else None, **options))
    assert list(table) == sorted(set(rows["g"]))
    assert (
        to_dict(
            fw.fold_table(
                totals["g"], totals[names] if names else None, counts=totals["count"], **options
            )
        )
        == table
    )
    ids = (
        fw.BalancedGroupKFold(**options)
        .folds(rows, rows[names] if names else None, rows["g"])
        .fold_ids()
    )
    assert rows["g"].map(table).tolist() == ids.tolist()


def test_rare_class_is_balanced_with_total_count_of_1e15():
    groups, y = np.r_[0:200, 0:10], np.repeat([0, 1], [200, 10])
    counts = np.r_[np.random.default_rng(0).integers(10**12, 9 * 10**12, 200), [3] * 10]
    folds = fw.fold_table(groups, y, counts=counts, random_state=0)["fold"][groups]
    assert np.bincount(folds, counts) == pytest.approx(counts.sum() / 5, rel=1e-3)
    assert np.bincount(folds[200:]).tolist() == [2] * 5


def test_previous_folds_are_preserved_and_new_groups_restore_balance():
    first = fw.fold_table(range(100), random_state=0)
    kept = np.flatnonzero((first["fold"] != 2) | (np.arange(100) < 50))
    groups = np.r_[kept, 100:150]
    table = to_dict(fw.fold_table(groups, groups % 2, previous=first, random_state=1))
    assert list(table) == list(range(150))
    assert to_dict(first).items() <= table.items()
    assert (
        np.ptp(pd.crosstab(groups % 2, [table[group] for group in groups]).to_numpy(), axis=1).max()
        <= 1
    )
    assert to_dict(fw.fold_table([3], previous=first)) == to_dict(first)


@pytest.mark.skipif(not containers.HAS_ARROW, reason="needs Polars and pyarrow")
@pytest.mark.parametrize(
    "kind", ["Int16", "UInt64", "String", "Categorical", "Date", "zoned", "struct"]
)
@pytest.mark.parametrize("library", ["polars", "pandas", "arrow"])
def test_keys_preserve_dtype_in_native_library(kind, library):
    pl, pa = containers.pl, containers.pa
    numbers = pl.Series("group", [5, 1, 9, 1, 7, 3, 2, 8])
    keys = {
        "Categorical": lambda: numbers.cast(str).cast(pl.Categorical),
        "zoned": lambda: numbers.cast(pl.Datetime("ns", "Asia/Tokyo")),
        "struct": lambda: pl.DataFrame({"z": numbers, "a": "x"}).to_struct("group"),
    }.get(kind, lambda: numbers.cast(getattr(pl, kind)))()
    convert = {"polars": pl.Series, "pandas": pl.Series.to_pandas, "arrow": pl.Series.to_arrow}[
        library
    ]
    first = fw.fold_table(convert(keys[:5]), n_splits=2, random_state=0)
    constructors = {"polars": pl.DataFrame, "pandas": pd.DataFrame, "arrow": pa.table}
    assert all(len(make(first)) == 4 for make in constructors.values())
    table = fw.fold_table(convert(keys[3:]), n_splits=2, previous=constructors[library](first))
    joined = [pl.DataFrame(constructors[library](each)) for each in (first, table)]
    assert joined[1]["group"].dtype == pl.Series(convert(keys)).dtype
    assert (
        joined[1]["group"].to_list()
        == pl.Series(convert(keys)).gather([1, 6, 5, 0, 4, 7, 2]).to_list()
    )
    assert len(joined[0].join(joined[1], on=["group", "fold"])) == 4


@pytest.mark.parametrize(
    "keys",
    [
        list("cab"),
        np.array(list("cab")),
        np.array([3, 1, 2], "u1"),
        [(2, "a"), (1, "a"), (1, "b")],
        np.array([3, 1, 2], "M8[D]"),
    ],
)
def test_previous_parameter_accepts_list_and_numpy_keys(keys):
    first = fw.fold_table(keys[:2], n_splits=2)
    table = fw.fold_table(keys[1:], n_splits=2, previous=first)
    assert list(table["group"]) == sorted(keys)
    assert len(pd.DataFrame(table)) == 3


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("previous.* mixes the types", {"previous": {"group": ["1"], "fold": [0]}}),
        ("previous.* mixes the types", {"previous": {"group": [dt.date.min], "fold": [0]}}),
        ("previous has keys of another type", {"previous": {"group": [(1, 2)], "fold": [0]}}),
        ("previous lists the group 1 twice", {"previous": {"group": [1, 1], "fold": [0, 0]}}),
        ("previous has the fold 5", {"previous": {"group": [1], "fold": [5]}}),
        ("previous has the fold -1", {"previous": {"group": [1], "fold": [-1]}}),
        ("previous must be a table", {"previous": {"group": [1]}}),
        (
            "previous has a group that is not representable",
            {"previous": {"group": [1, 2**40], "fold": [0, 0]}},
        ),
        ("not be negative", {"counts": [-1] * 9}),
        ("counts must hold integers, but has 0.5 at row 0", {"counts": [0.5] * 9}),
        (r"2\*\*53", {"counts": [2**62] * 9}),
        ("groups has 9 rows, but counts has 1", {"counts": [1]}),
        ("5 distinct groups, but got 1", {"counts": [1] + [0] * 8}),
    ],
)
def test_errors_name_the_cause(message, options):
    with pytest.raises(ValueError, match=message):
        fw.fold_table(np.arange(9, dtype=np.int32), **options)


def test_empty_fold_raises_when_n_splits_exceeds_previous():
    table = fw.fold_table(range(20), random_state=0)
    with pytest.raises(ValueError, match="Fold 5 of n_splits=10 would be empty"):
        fw.fold_table(range(20), previous=table, n_splits=10)
