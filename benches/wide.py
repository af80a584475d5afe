"""Find slow edge cases: time foldwise against scikit-learn on inputs that compare.py lacks."""

import argparse
import re
import statistics
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from typing import Any

import foldwise
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from cases import have_equal_arrays
from measure import format_duration, format_table_header, format_table_row, measure_min_seconds
from sklearn import model_selection

# A name, and a function from a library to the arrays that it makes.
SweepCase = tuple[str, Callable[[Any], Any]]
SHUFFLED, SEEDED = {"shuffle": True, "random_state": 0}, {"random_state": 0}
RNG = np.random.default_rng(0)


def run_splitter(
    name: str, options: dict[str, Any], n: int, y: Any, groups: Any, library: Any
) -> Any:
    return getattr(library, name)(**options).split(np.empty((n, 0)), y, groups)


def make_labels(n_rows: int, n_labels: int, order: str) -> Any:
    ascending = np.arange(n_rows) * n_labels // n_rows
    return ascending if order == "sorted" else RNG.permutation(ascending)


def sweep_fold_counts(n: int) -> Iterator[SweepCase]:
    y, groups = make_labels(n, 2, "random"), make_labels(n, min(n, 2000), "random")
    for n_splits in (k for k in (2, 100, 1000) if 4 * k <= n and k * n <= 10**9):
        k = {"n_splits": n_splits}
        for name, options in [
            ("KFold", k),
            ("KFold", k | SHUFFLED),
            ("StratifiedKFold", k),
            ("GroupKFold", k),
            ("TimeSeriesSplit", k),
        ]:
            yield f"{name} {options}", partial(run_splitter, name, options, n, y, groups)


def sweep_class_counts(n: int) -> Iterator[SweepCase]:
    for n_classes, order in product((2, 30, 1000, 100_000), ("sorted", "random")):
        if 10 * n_classes > n:
            continue
        y, groups = make_labels(n, n_classes, order), make_labels(n, min(n // 5, 200), "random")
        yield (
            f"StratifiedShuffleSplit, {n_classes} {order} classes",
            partial(
                run_splitter,
                "StratifiedShuffleSplit",
                {"n_splits": 2, "test_size": 0.2} | SEEDED,
                n,
                y,
                None,
            ),
        )
        # Beyond these sizes, scikit-learn takes minutes.
        if n_classes * n <= 10**10:
            yield (
                f"StratifiedKFold, {n_classes} {order} classes",
                partial(run_splitter, "StratifiedKFold", SHUFFLED, n, y, None),
            )
        if n <= 10**6:
            yield (
                f"StratifiedGroupKFold, {n_classes} {order} classes",
                partial(run_splitter, "StratifiedGroupKFold", {}, n, y, groups),
            )


def sweep_group_counts(n: int) -> Iterator[SweepCase]:
    for n_groups, order, shift in product((10, n // 5, n), ("sorted", "random"), (0, 32)):
        groups = make_labels(n, n_groups, order) << shift
        description = f"{n_groups} {order} groups << {shift}"
        for name, options in [
            ("GroupKFold", {}),
            ("GroupKFold", SHUFFLED),
            ("GroupShuffleSplit", SEEDED),
        ]:
            yield (
                f"{name} {options}, {description}",
                partial(run_splitter, name, options, n, None, groups),
            )
        yield (
            f"LeaveOneGroupOut, first 5, {description}",
            lambda lib, groups=groups: islice(
                run_splitter("LeaveOneGroupOut", {}, n, None, groups, lib), 5
            ),
        )
        yield (
            f"get_n_splits, {description}",
            lambda lib, groups=groups: [
                [np.array(lib.LeavePGroupsOut(2).get_n_splits(groups=groups))]
            ],
        )


CONTAINERS: dict[str, Callable[[Any], Any]] = {
    "list": lambda values: values.tolist(),
    "NumPy": lambda values: values,
    "NumPy strided": lambda values: np.repeat(values, 2)[::2],
    "NumPy object": lambda values: values.astype(object),
    "pandas": pd.Series,
    "pandas object": partial(pd.Series, dtype=object),
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas categorical": partial(pd.Series, dtype="category"),
    "Polars": pl.Series,
    "Polars categorical": lambda values: pl.Series(values).cast(str).cast(pl.Categorical),
    "Arrow": pa.array,
    "Arrow chunked": lambda values: pa.chunked_array(np.array_split(values, 10)),
    "Arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
}


def sweep_containers(n: int) -> Iterator[SweepCase]:
    numbers = make_labels(n, max(n // 80, 10), "random")
    for (kind, values), (name, wrap) in product(
        {"int": numbers, "string": numbers.astype("U8")}.items(), CONTAINERS.items()
    ):
        yield (
            f"GroupKFold, {name}, {kind}",
            partial(run_splitter, "GroupKFold", {}, n, None, wrap(values)),
        )


def run_holdout(data: Any, options: dict[str, Any], library: Any) -> Any:
    return [library.train_test_split(data, **SEEDED, **options)]


def sweep_tables(n: int) -> Iterator[SweepCase]:
    for width, order in product((1, 3, 20, 500), "CF"):
        if n * width <= 2 * 10**8:
            X = RNG.random((n, width), np.float32).copy(order)
            yield f"train_test_split, {width} columns, order {order}", partial(run_holdout, X, {})
    X = RNG.random((n, 8))
    yield "train_test_split, unshuffled", partial(run_holdout, X, {"shuffle": False})
    yield (
        "train_test_split, two-column stratify",
        partial(run_holdout, X, {"stratify": X[:, :2] < 0.5}),
    )
    for name, data in {
        "pandas": pd.DataFrame(X),
        "Polars": pl.DataFrame(X),
        "list": X[:, 0].tolist(),
        "objects": X[:, 0].astype(object),
    }.items():
        yield f"train_test_split, {name}", partial(run_holdout, data, {})


def sweep_calls(n: int) -> Iterator[SweepCase]:
    X, y, continuous = np.empty((n, 0)), make_labels(n, 5, "random"), RNG.random(n)

    def run_with_global_state(name: str, options: dict[str, Any], library: Any) -> Any:
        np.random.seed(0)
        return list(run_splitter(name, options, n, y, None, library))

    def run_through_folds(name: str, options: dict[str, Any], library: Any) -> Any:
        cv = getattr(library, name)(**options)
        return cv.folds(X, y) if library is foldwise else cv.split(X, y)

    for name, options in [
        ("KFold", {}),
        ("StratifiedKFold", SHUFFLED),
        ("ShuffleSplit", SEEDED),
        ("RepeatedKFold", {"n_repeats": 2} | SEEDED),
        ("TimeSeriesSplit", {}),
    ]:
        yield (
            f"{name}, kept in a list",
            lambda lib, name=name, options=options: list(
                run_splitter(name, options, n, y, None, lib)
            ),
        )
        yield f"{name}, through folds", partial(run_through_folds, name, options)
    yield "KFold, global state", partial(run_with_global_state, "KFold", {"shuffle": True})
    yield (
        "ShuffleSplit, global state",
        partial(run_with_global_state, "ShuffleSplit", {"n_splits": 2}),
    )
    yield (
        "ShuffleSplit, PCG64",
        lambda lib: lib.ShuffleSplit(
            2, random_state=np.random.RandomState(np.random.PCG64(0))
        ).split(X),
    )
    for name, target in {"classes": y, "a continuous y": continuous}.items():
        yield (
            f"check_cv, {name}",
            lambda lib, target=target: [
                [np.array(lib.check_cv(3, target, classifier=True).n_splits)]
            ],
        )


SWEEPS = {
    sweep.__name__.removeprefix("sweep_"): sweep
    for sweep in (
        sweep_fold_counts,
        sweep_class_counts,
        sweep_group_counts,
        sweep_containers,
        sweep_tables,
        sweep_calls,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, nargs="+", default=[100, 1e4, 1e6])
    parser.add_argument("--sweep", choices=SWEEPS, nargs="+", default=list(SWEEPS))
    parser.add_argument("--case", default="", help="a regular expression for the case's name")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(format_table_header(["Case", "Rows", "scikit-learn", "foldwise", "Ratio"]))
    summary = []
    for n_rows, sweep in product(map(int, options.rows), options.sweep):
        ratios = {}
        for name, run in SWEEPS[sweep](n_rows):
            if not re.search(options.case, name):
                continue
            jobs = partial(run, model_selection), partial(run, foldwise)
            if not have_equal_arrays(*jobs):
                raise SystemExit(f"{name}: the outputs differ.")
            peer_seconds, foldwise_seconds = (measure_min_seconds(job, 0.05) for job in jobs)
            ratios[name] = peer_seconds / foldwise_seconds
            print(
                format_table_row(
                    [
                        name,
                        f"{n_rows:,}",
                        format_duration(peer_seconds),
                        format_duration(foldwise_seconds),
                        f"{peer_seconds / foldwise_seconds:.1f}x",
                    ]
                ),
                flush=True,
            )
        if ratios:
            worst, mean = (
                min(ratios, key=ratios.__getitem__),
                statistics.geometric_mean(ratios.values()),
            )
            summary.append(
                [
                    sweep,
                    f"{n_rows:,}",
                    len(ratios),
                    f"{mean:.1f}x",
                    f"{ratios[worst]:.2f}x: {worst}",
                ]
            )
    print(
        "",
        format_table_header(["Sweep", "Rows", "Cases", "Geometric mean", "Worst"]),
        *map(format_table_row, summary),
        sep="\n",
    )


if __name__ == "__main__":
    main()
