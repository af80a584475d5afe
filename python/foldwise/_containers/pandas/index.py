"""The row index, which only pandas containers have. `data` may be any container."""

import re
import sys
from typing import Any

import numpy as np

from foldwise._columns.table import Table
from foldwise._containers.library import is_instance_of
from foldwise._types import Array


def get_row_index(data: Any) -> Any:
    """Return the index of a frame or a Series, or of a `Table` read from one. Otherwise None."""
    data = data.source if isinstance(data, Table) else data
    if type(data) is np.ndarray or not is_instance_of(data, "pandas", "Series", "DataFrame"):
        return None
    return data.index


def get_time_index(data: Any) -> Any:
    """Return the row index of `data` if it holds dates or periods. Otherwise None."""
    index = get_row_index(data)
    return index if is_instance_of(index, "pandas", "DatetimeIndex", "PeriodIndex") else None


def is_index(data: Any) -> bool:
    return is_instance_of(data, "pandas", "Index")


def is_default_index(index: Any) -> bool:
    """Whether the labels of a pandas index are the row positions."""
    return type(index) is sys.modules["pandas"].RangeIndex and (index.start, index.step) == (0, 1)


def is_indexed_mask(data: Any) -> bool:
    return is_instance_of(data, "pandas", "Series") and data.dtype.kind == "b"


def drop_columns(data: Any) -> Any:
    """Return a frame with only the row index of `data`, or None if it has no row index."""
    index = get_row_index(data)
    return None if index is None else sys.modules["pandas"].DataFrame(index=index)


def unwrap_series(data: Any) -> Any:
    """Return the array of a Series of a NumPy or string dtype, and other data unchanged."""
    is_series = is_instance_of(data, "pandas", "Series")
    if is_series and (isinstance(data.dtype, np.dtype) or data.dtype == "str"):
        return data.to_numpy()
    return data


def get_index_labels(data: Any) -> list[Array]:
    """Return a copy of each level of the row index, without pandas' scalar types."""
    if (index := get_row_index(data)) is None:
        return []
    return [_copy_level(index.get_level_values(level)) for level in range(index.nlevels)]


def _copy_level(level: Any) -> Array:
    if getattr(level, "tz", None) is not None:
        return np.array(level.to_pydatetime())
    needs_text = is_instance_of(level, "pandas", "PeriodIndex", "IntervalIndex")
    return np.array((level.astype(str) if needs_text else level).to_numpy())


def find_unsorted_time_level(index: Any) -> int | None:
    """Return the first level of `index` that holds times, unless one such level is ascending."""
    time_levels = [
        number
        for number, level in enumerate(getattr(index, "levels", [index]))
        if _is_temporal_level(level)
    ]
    is_sorted = any(index.get_level_values(level).is_monotonic_increasing for level in time_levels)
    return time_levels[0] if time_levels and not is_sorted else None


def _is_temporal_level(level: Any) -> bool:
    if level.dtype.kind in "Mm" or level.inferred_type in ("period", "date", "datetime"):
        return True
    is_text = len(level) > 0 and isinstance(level[0], str)
    return is_text and re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?", level[0]) is not None


def is_stale_index(data: Any, index: Any) -> bool:
    """Whether `data` is a pandas `Index` that holds `index`, or a level of it, in another order."""
    data = data.source if isinstance(data, Table) else data
    if not is_index(data):
        return False
    levels = [index] if data.nlevels > 1 else [*map(index.get_level_values, range(index.nlevels))]
    return not any(map(data.equals, levels)) and any(is_reordering(data, each) for each in levels)


def is_reordering(index: Any, other: Any) -> bool:
    """Whether two indexes have the same labels in different orders."""
    if len(index) != len(other):
        return False
    if index.dtype.kind == other.dtype.kind == "i" and index.max() != other.max():
        return False
    hash_labels = sys.modules["pandas"].util.hash_pandas_object
    try:
        first, second = (hash_labels(each, index=False).to_numpy() for each in (index, other))
    except TypeError:
        # Unhashable labels cannot identify rows.
        return False
    return bool(first.sum() == second.sum() and (first != second).any())
