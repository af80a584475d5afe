"""Polars frames and Series. Nearly all dtypes are read through Arrow."""

import functools
import sys
from typing import Any

import numpy as np

from foldwise._columns.table import Table
from foldwise._containers.arrow import export_arrow_keys, import_optional
from foldwise._containers.arrow.read import read_arrow
from foldwise._containers.blocks import gather_vectors
from foldwise._containers.builtins import read_list
from foldwise._containers.library import (
    ContainerLibrary,
    SubsetRows,
    is_instance_of,
    is_subclass_of,
)
from foldwise._types import Array, RowIndices

_NUMPY_DTYPES = {"Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


class PolarsLibrary(ContainerLibrary):
    package = "polars"
    min_gather_rows = 200_000

    def matches_type(self, cls: type) -> bool:
        return is_subclass_of(cls, "polars", "Series", "DataFrame")

    def read_table(self, data: Any) -> Table:
        if (series := self.split_columns(data)) is not None:
            columns = [self.read_table(column).to_joint_column() for column in series]
            return Table.from_fields(columns, len(data), data.columns, is_one_key=False)
        return read_arrow(data) if _has_arrow_type(data.dtype) else read_list(data.to_list())

    def split_columns(self, data: Any) -> list[Any] | None:
        return data.get_columns() if is_instance_of(data, "polars", "DataFrame") else None

    def unwrap_values(self, data: Any) -> Any:
        return data if _has_arrow_type(data.dtype) else data.to_list()

    def take(self, data: Any, rows: RowIndices) -> Any:
        # Polars would scan signed indices for negative ones, and then convert them.
        return data[rows.astype(np.uint32)]

    def gather_subsets(self, data: Any, subsets: SubsetRows) -> list[Any] | None:
        if not all(data.shape):
            return None
        polars = sys.modules["polars"]
        is_frame = isinstance(data, polars.DataFrame)
        columns = data.get_columns() if is_frame else [data]
        pairs = list(
            zip(columns, gather_vectors(list(map(_view_as_vector, columns)), subsets), strict=True)
        )
        # From a list, Polars would rename a column whose name is empty.
        remaining = polars.DataFrame({column.name: column for column, done in pairs if not done})
        results = []
        for index, subset in enumerate(subsets):
            # Polars gathers string views as fast as the core would.
            taken = iter(
                remaining[subset.to_indices(True).view(np.uint32)] if remaining.width else ()
            )
            series = [
                polars.Series(column.name, vectors[index]).cast(column.dtype)
                if vectors
                else next(taken)
                for column, vectors in pairs
            ]
            results.append(
                polars.DataFrame({each.name: each for each in series}) if is_frame else series[0]
            )
        return results

    def take_keys(self, table: Table, rows: Array) -> Any:
        is_frame = is_instance_of(table.source, "polars", "DataFrame")
        return self.take(table.source.to_series() if is_frame else table.source, rows)

    def to_arrow(self, keys: Any) -> Any:
        return keys.to_arrow() if _has_arrow_type(keys.dtype) else super().to_arrow(keys.to_list())

    def append_keys(self, keys: Any, others: Any) -> Any:
        polars = sys.modules["polars"]
        return polars.concat([keys, polars.Series(keys.name, others).cast(keys.dtype)])

    def export_keys(self, keys: Any) -> Any:
        if not _has_arrow_type(keys.dtype) or not import_optional("pyarrow"):
            return keys
        array = keys.to_arrow()
        # pandas would convert a nested Series to a matrix.
        if (exported := export_arrow_keys(array)) is not array or keys.dtype.is_nested():
            return exported
        # Without this method, which Series lacks, pyarrow infers a type from Python objects.
        keys.__arrow_array__ = functools.partial(_cast_arrow_array, array)
        return keys


def _cast_arrow_array(array: Any, type: Any = None) -> Any:
    return array if type is None else array.cast(type)


def _has_arrow_type(dtype: Any) -> bool:
    """Return False for dtypes that Polars exports as pointers or in a private format."""
    if is_instance_of(dtype, "polars", "Struct"):
        return all(_has_arrow_type(field.dtype) for field in dtype.fields)
    if is_instance_of(dtype, "polars", "List", "Array"):
        return _has_arrow_type(dtype.inner)
    return not is_instance_of(dtype, "polars", "Object", "Int128", "UInt128", "Null")


def _view_as_vector(column: Any) -> Array | None:
    if column.null_count() or not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return None
    if column.dtype.is_temporal():
        # Polars may interpret the name as a regular expression.
        column = column.alias("").to_physical()
    # Concatenating the chunks of every column would double the frame's memory.
    is_viewable = str(column.dtype) in _NUMPY_DTYPES and column.n_chunks() == 1
    return column.to_numpy() if is_viewable else None
