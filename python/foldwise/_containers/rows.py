"""Counts the rows of any container, and reads row indices."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise._args import ArgumentError, check_integer, is_integer
from foldwise._containers.scipy import is_sparse
from foldwise._core import MAX_ROWS, check_row_limit

_QUERY_LIBRARIES = ("duckdb", "_duckdb", "ibis")
_COLLECT_METHODS = ("collect", "compute", "execute", "to_table", "read_all", "__arrow_c_stream__")


def get_length(data: Any, name: str) -> int:
    if (type(data) is np.ndarray and data.ndim) or type(data) is list:
        return len(data)
    if not isinstance(data, list | tuple | range):
        raise_if_unsplittable(data, name)
    shape = getattr(data, "shape", None)
    if shape is not None and len(shape) > 0 and isinstance(shape[0], int | Integral):
        return int(shape[0])
    if not hasattr(data, "__len__") and hasattr(data, "__array__"):
        data = np.asarray(data)
    try:
        if not callable(getattr(data, "fit", None)):
            return len(data)
    except (TypeError, ValueError):
        pass
    if any(hasattr(type(data), method) for method in _COLLECT_METHODS):
        raise _make_lazy_error(data, name)
    raise TypeError(
        f"{name} must be a sized container, such as an array, a list or a data frame, but got "
        f"{type(data).__name__} with no length."
    )


def raise_if_unsplittable(data: Any, name: str) -> None:
    """Raise for mappings and lazy queries, which may have a length but no ordered rows."""
    cls = type(data)
    if issubclass(cls, Mapping) and not is_sparse(data):
        raise ArgumentError(
            f"{name} is a {cls.__name__} of named columns, so its keys would be split. Pass a "
            "data frame, such as pandas.DataFrame(columns) or dataset.to_dataframe(), or each "
            "column alone."
        )
    if cls.__module__.partition(".")[0] in _QUERY_LIBRARIES or cls.__name__ == "LazyFrame":
        raise _make_lazy_error(data, name)


def _make_lazy_error(data: Any, name: str) -> TypeError:
    alternative = ", or assign folds with hash_folds" if name == "X" else ""
    return TypeError(
        f"{name} is a {type(data).__name__}, which is lazy and cannot be indexed by row. Collect "
        f"it into a data frame first{alternative}."
    )


def count_rows(X: Any, y: Any = None, groups: Any = None) -> int:
    n_rows = get_length(X, "X")
    if y is not None:
        require_length(n_rows, y, "y")
    if groups is not None:
        require_length(n_rows, groups, "groups")
    if n_rows > MAX_ROWS:
        check_row_limit(n_rows)
    return n_rows


def require_length(n_rows: int, data: Any, name: str, other: str = "X") -> None:
    if data is not None and (length := get_length(data, name)) != n_rows:
        if isinstance(data, str):
            raise ValueError(
                f"{name} must be a column, not its name, but is {data!r:.40}. Pass "
                f"frame[{data!r:.40}]."
            )
        raise ValueError(
            f"{other} has {n_rows} rows, but {name} has {length}. Pass one value per row."
        )


def to_sized(X: Any) -> Any:
    """Convert a row count to an X of that length that takes no memory."""
    if type(X) is np.ndarray or not is_integer(X):
        return X
    return np.empty((check_integer("X, as a number of rows,", X, 0), 0), bool)


def to_indices(subset: Any, n_rows: int, name: str = "cv") -> NDArray[np.int64]:
    """Read one subset of an externally made split, given as indices or as a mask."""
    array = np.asarray(subset)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iub"):
        raise ValueError(
            f"Each subset of a split in {name} must be a vector of integers or a mask, but one has "
            f"dtype {array.dtype} and shape {array.shape}."
        )
    if array.dtype == bool and len(array) != n_rows:
        raise ValueError(
            f"Each boolean mask in {name} must be of length {n_rows}, the number of rows, but one "
            f"has length {len(array)}."
        )
    return np.require(np.flatnonzero(array) if array.dtype == bool else array, np.int64, ["C", "A"])
