"""The parameters of a similar-pair search, and pairs that were found elsewhere."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, check_integer, shorten_repr
from foldwise._containers import is_sparse
from foldwise._containers.matrices import NumericMatrix
from foldwise._progress import ProgressBar
from foldwise._types import Array

MAX_PAIRS = 50_000_000
METRICS = ("cosine", "tanimoto", "jaccard")
# Other names than "left" and "right", so that no table of them passes for pairs in one data set.
TWO_SET_COLUMNS = ("x_row", "y_row")
# A computed self-similarity can be this far below another entry through rounding alone.
_DIAGONAL_TOLERANCE = 1e-3


class SearchOptions(NamedTuple):
    metric: str
    threshold: float
    max_pairs: int


def check_search_options(
    metric: Any, threshold: Any, max_pairs: Any, metrics: tuple[str, ...] = METRICS
) -> SearchOptions:
    if not (isinstance(metric, str) and metric in metrics):
        raise ValueError(f"metric must be one of {metrics}, but is {shorten_repr(metric)}.")
    if isinstance(threshold, bool) or not isinstance(threshold, Real):
        raise ArgumentError(f"threshold must be a number, but is {shorten_repr(threshold)}.")
    if not 0 < float(threshold) < math.inf or (metric in METRICS and float(threshold) > 1):
        limit = "at most 1" if metric in METRICS else "finite"
        raise ValueError(
            f"threshold is a similarity, so it must be above 0 and {limit}, but is {threshold}."
        )
    max_pairs = min(check_integer("max_pairs", max_pairs, 0), sys.maxsize)
    return SearchOptions("tanimoto" if metric == "jaccard" else metric, float(threshold), max_pairs)


@contextmanager
def track_search(
    options: SearchOptions, progress: bool | None
) -> Iterator[tuple[str, float, int, Callable[[float], None]]]:
    """Yield the arguments of a search in the core, whose callback updates a progress bar."""
    with closing(ProgressBar(100, progress, unit="%")) as bar:
        yield (*options, lambda fraction: bar.set_count(int(100 * fraction)))


def read_pairs(pairs: Any, row_count: int, name: str) -> _core.SimilarityGraph:
    """Read a table with "left" and "right", an array of two columns, or a sparse matrix."""
    if is_sparse(pairs):
        if pairs.shape != (row_count, row_count):
            raise ValueError(
                f"{name} is a sparse matrix, so it must have shape {(row_count, row_count)}, but "
                f"has shape {pairs.shape}."
            )
        entries = pairs.tocoo()
        columns = [entries.row, entries.col]
    elif {"left", "right"} <= _get_column_names(pairs):
        columns = [np.asarray(pairs["left"]), np.asarray(pairs["right"])]
    elif set(TWO_SET_COLUMNS) <= _get_column_names(pairs):
        raise ArgumentError(
            f"{name} has the columns {TWO_SET_COLUMNS} of find_similar_pairs(X, Y), which index "
            f"two data sets, but it needs positions among the same {row_count} rows. Pass "
            "find_similar_pairs(X, ...) of all those rows, without Y."
        )
    else:
        array = np.asarray(None if isinstance(pairs, Mapping) else pairs)
        if array.shape != (0,) and (array.ndim != 2 or array.shape[1] != 2):
            raise ArgumentError(
                f"{name} must be a table with the columns 'left' and 'right', an array of shape "
                f"(n_pairs, 2) or a square sparse matrix, but is a {type(pairs).__name__} of shape "
                f"{array.shape}. For a dense similarity matrix, pass "
                "np.argwhere(matrix >= threshold)."
            )
        columns = list(array.reshape(-1, 2).T)
    left, right = (_read_row_indices(column, name) for column in columns)
    return _core.SimilarityGraph.from_pairs(row_count, left, right)


def _get_column_names(table: Any) -> set[Any]:
    if isinstance(table, Mapping):
        return set(table)
    if isinstance(table, np.ndarray):
        return set(table.dtype.names or ())
    return set(
        table.column_names
        if hasattr(type(table), "column_names")
        else getattr(table, "columns", ())
    )


def _read_row_indices(column: Array, name: str) -> Array:
    if column.dtype == object:
        column = np.array(column.tolist())
    if column.ndim != 1 or (column.size and column.dtype.kind not in "iu"):
        raise ArgumentError(
            f"{name} must hold row positions as integers, but has dtype {column.dtype}. Convert "
            "ids to positions, for example with pandas.Index(ids).get_indexer(column)."
        )
    indices: Array = np.require(
        column, np.int32 if column.dtype == np.int32 else np.int64, ["C", "A"]
    )
    return indices


def read_precomputed(matrix: NumericMatrix, threshold: float) -> _core.SimilarityGraph:
    """Join two rows if either of their two entries is at least `threshold`."""
    row_count, values = matrix.shape[0], matrix.values
    if matrix.shape[1] != row_count:
        raise ValueError(
            f"metric='precomputed' needs a square similarity matrix as groups, but its shape is "
            f"{matrix.shape}. In nested use only the rows of groups are selected, so pass the "
            "vectors as groups, with metric='cosine' or metric='tanimoto'."
        )
    if np.isnan(values.max(initial=0)):
        row = _locate_entries(matrix, np.flatnonzero(np.isnan(values))[:1])[0][0]
        raise ValueError(
            f"Row {row} of groups contains NaN, but metric='precomputed' needs a similarity for "
            "each pair. Use 0 for rows that are not similar."
        )
    # A float32 entry is compared with the float32 threshold, so that 0.7 is at least 0.7.
    minimum = values.dtype.type(threshold) if values.dtype.kind == "f" else np.float64(threshold)
    left, right = _locate_entries(matrix, np.flatnonzero((values >= minimum) & (values > 0)))
    _check_diagonal(matrix, left, threshold)
    return _core.SimilarityGraph.from_pairs(row_count, left, right)


def _locate_entries(matrix: NumericMatrix, positions: Array) -> tuple[Array, Array]:
    """Return the row and the column of some stored values."""
    if matrix.csr is None:
        return np.divmod(positions, max(matrix.shape[1], 1))
    indptr, indices = matrix.csr
    return np.searchsorted(indptr, positions, "right") - 1, indices[positions]


def _check_diagonal(matrix: NumericMatrix, paired_rows: Array, threshold: float) -> None:
    """Raise for distances, or if the rows were shuffled or resampled without the columns."""
    if matrix.csr is None:
        diagonal = matrix.values[:: matrix.shape[0] + 1]
    else:
        rows, columns = _locate_entries(matrix, np.arange(matrix.csr[0][-1]))
        positions = np.flatnonzero(rows == columns)
        diagonal = np.bincount(rows[positions], matrix.values[positions], matrix.shape[0])
    if np.abs(diagonal.astype(float)).max(initial=0) < threshold * _DIAGONAL_TOLERANCE:
        raise ValueError(
            "groups has a diagonal of 0, as a distance matrix has, but metric='precomputed' needs "
            "similarities. For dense distances D from 0 to 1, pass 1 - D. If groups holds "
            "similarities, set its diagonal to the highest similarity, such as 1."
        )
    is_low = diagonal[paired_rows] < threshold * (1 - _DIAGONAL_TOLERANCE)
    if is_low.any():
        row = paired_rows[is_low.argmax()]
        raise ValueError(
            f"Row {row} of groups has a similarity of at least threshold={threshold}, but its "
            f"diagonal entry is {diagonal[row]:.6g}. metric='precomputed' needs normalized "
            "similarities, with the rows and the columns in the same order. If rows are "
            "resampled, as in nested use, pass the vectors as groups, with metric='cosine' or "
            "metric='tanimoto'."
        )
