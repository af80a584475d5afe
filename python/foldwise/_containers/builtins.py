"""Lists, tuples and ranges, whose items are scalars or rows."""

import copy
import datetime as dt
from itertools import chain, compress
from operator import itemgetter, methodcaller
from typing import Any
from uuid import UUID

import numpy as np

from foldwise._columns.column import Column
from foldwise._columns.table import ListTable, Table
from foldwise._containers.library import ContainerLibrary
from foldwise._containers.objects import is_missing
from foldwise._containers.vectors import read_objects
from foldwise._types import Array

_SET_TYPES = (set, frozenset)
_MUTABLE_ROW_TYPES = {list, dict, set, np.ndarray}


class BuiltinsLibrary(ContainerLibrary):
    def matches_type(self, cls: type) -> bool:
        return issubclass(cls, list | tuple | range)

    def read_table(self, data: Any) -> Table:
        if isinstance(data, range):
            return read_range(data)
        return read_list(data if type(data) is list else list(data), nested_is_2d=True)

    def copy(self, data: Any) -> Any:
        if type(data) is not list:
            return super().copy(data)
        # Rows that are containers are copied too. Other objects may be large, or not copyable.
        has_containers = not _MUTABLE_ROW_TYPES.isdisjoint(map(type, data))
        return list(map(copy.copy, data)) if has_containers else data.copy()

    def take_keys(self, table: Table, rows: Array) -> Any:
        if isinstance(table.source, range) or not (table.is_vector or table.is_one_key):
            return super().take_keys(table, rows)
        return self.take(table.source, rows)

    def append_keys(self, keys: Any, others: Any) -> Any:
        return keys + convert_objects(others, keys[0] if keys else None)


def convert_objects(keys: Any, example: Any) -> list[Any]:
    """Convert a pyarrow column or an iterable to Python objects of the same type as `example`."""
    items = keys.to_pylist() if hasattr(keys, "to_pylist") else list(keys)
    if type(example) is dt.date:
        return [item.date() if isinstance(item, dt.datetime) else item for item in items]
    if isinstance(example, UUID):
        return [UUID(bytes=item) if isinstance(item, bytes) else item for item in items]
    if not isinstance(example, tuple | list | dict):
        return items
    rows = (row.values() if isinstance(row, dict) else row for row in items)
    if isinstance(example, dict):
        return [dict(zip(example, row, strict=True)) for row in rows]
    return list(map(list if isinstance(example, list) else tuple, rows))


def is_list_of_columns(data: Any) -> bool:
    """Whether `data` is a list or a tuple whose items could be columns as well as rows."""
    if not isinstance(data, list | tuple) or not data:
        return False
    first = data[0]
    is_array = hasattr(first, "__array__") and not isinstance(first, np.generic)
    is_column = isinstance(first, list | range) or (is_array and getattr(first, "ndim", 1) > 0)
    return is_column and len(first) > 1


def read_range(numbers: range) -> Table:
    if max(map(abs, (numbers.start, numbers.stop, numbers.step))) >= 2**62:
        return Table.from_column(read_objects(list(numbers)))
    # With a step, np.arange computes its length in floating point, and can omit the last value.
    values = np.arange(len(numbers), dtype=np.int64) * numbers.step + numbers.start
    return Table.from_column(Column(values))


def read_list(items: list[Any], *, nested_is_2d: bool = False) -> Table:
    """With `nested_is_2d`, inner lists of equal length form columns, as they do in NumPy."""
    first = next((item for item in items if not _is_missing_row(item)), None)
    if not _is_row(first):
        return Table.from_column(read_objects(items))
    rows, missing = items, None
    if not all(map(_is_row, dict(zip(map(type, items), items, strict=True)).values())):
        missing = np.fromiter(map(_is_missing_row, items), bool, len(items))
        rows = list(compress(items, ~missing))
        if not all(map(_is_row, rows)):
            return Table.from_column(read_objects(items))
    table = _RowTable(items, rows, missing)
    if nested_is_2d and not table.is_ragged:
        table.is_one_key = not isinstance(first, list | np.ndarray)
    return table


def _is_row(item: Any) -> bool:
    if isinstance(item, (tuple, list, dict, np.void, *_SET_TYPES)):
        return True
    return hasattr(item, "__array__") and len(getattr(item, "shape", ())) > 0


def _is_missing_row(item: Any) -> bool:
    return not isinstance(item, tuple) and is_missing(item)


class _RowTable(ListTable):
    def __init__(self, items: list[Any], rows: list[Any], missing: Array | None) -> None:
        self._items, first = items, rows[0]
        if isinstance(first, dict):
            orders = dict.fromkeys(map(tuple, rows))
            self.names = list(dict.fromkeys(chain.from_iterable(orders)))
            self.has_mixed_field_order = len(orders) > len(set(map(frozenset, orders)))
            lengths = np.full(len(rows), len(self.names))
        else:
            if not isinstance(first, (tuple, list, np.void, *_SET_TYPES)):
                rows = list(map(_unpack_array_row, rows))
            lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        self._rows = rows
        super().__init__(lengths, missing, are_sets=isinstance(first, _SET_TYPES))

    def _read_field(self, index: int) -> Column:
        getter = itemgetter(index) if self.names is None else methodcaller("get", self.names[index])
        return read_objects(list(map(getter, self._rows)))

    def _read_items(self) -> Column:
        return read_objects(list(chain.from_iterable(self._rows)))

    def _read_key(self) -> Column:
        return read_objects(self._items)


def _unpack_array_row(row: Any) -> list[Any]:
    if hasattr(row, "__cuda_array_interface__"):
        return list(row.tolist())
    array = np.asanyarray(row) if hasattr(row, "__array__") else np.array(row, object)
    # `tolist` converts nanosecond times to integers.
    return list(array if array.dtype.kind in "Mm" else array.tolist())
