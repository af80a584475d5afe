"""The cases that split data, not indices: a table of 20 columns and a target, in each container."""

from collections.abc import Callable
from typing import Any

import foldwise
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from cases import SHUFFLED, BenchmarkCase, BenchmarkData, M, format_ids
from measure import TimedJob
from scipy import sparse
from sklearn import model_selection


def make_floats(data: BenchmarkData) -> Any:
    return data.rng.random((data.n_rows, data.n_columns))


def make_mixed_frame(data: BenchmarkData, text: Any = str) -> Any:
    columns = dict(enumerate(make_floats(data).T[4:]))
    columns = {
        f"x{index}": c if index % 4 else (c * 1000).astype(int) for index, c in columns.items()
    }
    columns["user"] = format_ids(data.make_groups()).astype(text)
    columns["town"] = format_ids(data.make_groups(1000)).astype(text)
    columns["kind"] = format_ids(data.make_classes()).astype("category")
    columns["day"] = data.rng.integers(20_000, size=data.n_rows).astype("M8[D]").astype("M8[us]")
    return pd.DataFrame(columns)


def make_csr(data: BenchmarkData) -> Any:
    values = make_floats(data)
    columns = data.rng.integers(50, size=values.shape, dtype=np.int32).cumsum(1, np.int32)
    offsets = np.arange(0, values.size + 1, data.n_columns, dtype=np.int32)
    shape = data.n_rows, 50 * data.n_columns
    return sparse.csr_matrix((values.ravel(), columns.ravel(), offsets), shape)


# The factory of X, the container of y, and the target speedups for a hold-out and for a loop.
CONTAINERS: dict[str, tuple[Callable[[BenchmarkData], Any], Callable[[Any], Any], int, int]] = {
    "NumPy float64": (make_floats, np.asarray, 5, 4),
    "pandas float64": (lambda data: pd.DataFrame(make_floats(data)), pd.Series, 3, 4),
    "pandas, mixed": (make_mixed_frame, pd.Series, 3, 3),
    "pandas, object strings": (lambda data: make_mixed_frame(data, object), pd.Series, 2, 2),
    "Polars, mixed": (lambda data: pl.from_pandas(make_mixed_frame(data)), pl.Series, 3, 3),
    "Arrow, mixed": (lambda data: pa.table(make_mixed_frame(data)), pa.array, 4, 4),
    "CSR": (make_csr, np.asarray, 3, 3),
    "list of strings": (lambda data: format_ids(data.make_groups()).tolist(), np.asarray, 4, 3),
}


def index_natively(data: Any, rows: Any) -> Any:
    if isinstance(data, list):
        return [data[row] for row in rows.tolist()]
    if isinstance(data, pa.Table | pa.Array):
        return data.take(rows)
    return data.iloc[rows] if hasattr(data, "iloc") else data[rows]


def are_equal(actual: Any, expected: Any) -> bool:
    if sparse.issparse(actual):
        return bool((actual != expected).nnz == 0)
    if isinstance(actual, np.ndarray):
        return np.array_equal(actual, expected)
    return bool(actual == expected if isinstance(actual, list) else actual.equals(expected))


def have_equal_tables(actual: TimedJob, expected: TimedJob) -> bool:
    return all(all(map(are_equal, *splits)) for splits in zip(actual(), expected(), strict=True))


def make_cases(name: str) -> list[BenchmarkCase]:
    make_x, wrap_y, hold_out_target, loop_target = CONTAINERS[name]

    def make_holdout_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
        X, y = make_x(data), wrap_y(data.make_classes())
        return {
            "foldwise": lambda: [foldwise.train_test_split(X, y, random_state=0)],
            "scikit-learn": lambda: [model_selection.train_test_split(X, y, random_state=0)],
        }

    def make_loop_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
        X, y = make_x(data), wrap_y(data.make_classes())
        return {
            "foldwise": lambda: foldwise.KFold(**SHUFFLED).folds(X).take(X, y),
            "scikit-learn": lambda: (
                [index_natively(array, rows) for array in (X, y) for rows in split]
                for split in model_selection.KFold(**SHUFFLED).split(X)
            ),
        }

    return [
        BenchmarkCase(
            f"{name}: train_test_split", M, hold_out_target, make_holdout_jobs, have_equal_tables
        ),
        BenchmarkCase(f"{name}: fold loop", M, loop_target, make_loop_jobs, have_equal_tables),
    ]


ROWS = [case for name in CONTAINERS for case in make_cases(name)]
