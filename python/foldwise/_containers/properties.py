"""Properties of a container on which the handling of its rows depends."""

from typing import Any

import numpy as np

from foldwise._containers.library import is_instance_of
from foldwise._containers.scipy import is_sparse

_TABLE_PACKAGES = ("pandas", "polars", "pyarrow")
_MIN_GATHERED_ROWS = 50_000


def is_standard_container(data: Any) -> bool:
    """Whether `data` is a list, an array, a sparse matrix, or from pandas, Polars or pyarrow."""
    package = type(data).__module__.partition(".")[0]
    is_builtin = type(data) in (list, np.ndarray, np.memmap)
    return is_builtin or is_sparse(data) or package in _TABLE_PACKAGES


def is_square_matrix(data: Any) -> bool:
    is_matrix = isinstance(data, np.ndarray) or is_sparse(data)
    return is_matrix and data.ndim == 2 and data.shape[0] == data.shape[1]


def is_cheap_to_gather(data: Any) -> bool:
    """Whether taking rows of `data` costs about as much as copying them."""
    if type(data) is np.ndarray:
        return True
    # Below this size, the library's fixed cost for each gather exceeds that of a copy.
    is_large = is_instance_of(data, "pandas", "DataFrame") and len(data) >= _MIN_GATHERED_ROWS
    return is_large and _has_one_float_dtype(data)


def _has_one_float_dtype(frame: Any) -> bool:
    return set(frame.dtypes) in ({np.dtype("f8")}, {np.dtype("f4")})


def holds_row_references(data: Any) -> bool:
    """Whether rows that were taken into `data` are still the objects of their source."""
    return type(data) is list


def get_column_names(data: Any) -> list[Any] | None:
    """Return the column names of a data frame or an Arrow table, and None for other data."""
    if is_instance_of(data, "pyarrow", "Table", "RecordBatch"):
        return list(data.schema.names)
    is_frame = any(is_instance_of(data, package, "DataFrame") for package in ("pandas", "polars"))
    return list(data.columns) if is_frame else None
