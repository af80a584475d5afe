"""pandas frames, Series, indexes and extension arrays."""

import functools
import sys
from typing import Any

import numpy as np

from foldwise._columns.table import Table
from foldwise._containers.arrow import cast_keys, to_pandas_series
from foldwise._containers.arrow.read import ensure_arrow_interface
from foldwise._containers.builtins import convert_objects
from foldwise._containers.library import (
    ContainerLibrary,
    SubsetRows,
    is_instance_of,
    is_subclass_of,
)
from foldwise._containers.pandas.gather import gather_pandas
from foldwise._containers.pandas.read import read_pandas
from foldwise._types import Array, RowIndices


class PandasLibrary(ContainerLibrary):
    package = "pandas"
    min_gather_rows = 30_000

    def matches_type(self, cls: type) -> bool:
        return is_subclass_of(cls, "pandas", "Series", "DataFrame", "Index") or is_subclass_of(
            cls, "pandas.api.extensions", "ExtensionArray"
        )

    def read_table(self, data: Any) -> Table:
        return read_pandas(data)

    def unwrap_values(self, data: Any) -> Any:
        data = data.array if is_instance_of(data, "pandas", "Series", "Index") else data
        is_arrow = is_instance_of(data, "pandas.arrays", "ArrowExtensionArray")
        return ensure_arrow_interface(data.__arrow_array__()) if is_arrow else data

    def take(self, data: Any, rows: RowIndices) -> Any:
        try:
            return super().take(data, rows)
        except ValueError:
            # pandas cannot take from big-endian columns.
            return super().take(_to_native_byte_order(data), rows)

    def gather_subsets(self, data: Any, subsets: SubsetRows) -> list[Any] | None:
        return gather_pandas(data, subsets) if hasattr(data, "iloc") and all(data.shape) else None

    def copy(self, data: Any) -> Any:
        # `DataFrame.copy` makes each column contiguous, which changes the rounding of later sums.
        dtypes = set(data.dtypes) if data.ndim == 2 and data.shape[1] > 1 else set()
        if len(dtypes) == 1 and dtypes.pop() in ("f8", "f4"):
            values = data.to_numpy()
            if not values.flags.f_contiguous:
                axes = data.index.copy(), data.columns.copy()
                return type(data)(values.copy(order="K"), *axes, copy=False).__finalize__(data)
        return data.copy()

    def take_keys(self, table: Table, rows: Array) -> Any:
        keys = self.take(table.source.iloc[:, 0] if table.source.ndim == 2 else table.source, rows)
        if is_instance_of(keys, "pandas", "MultiIndex"):
            keys = keys.to_flat_index()
        series = sys.modules["pandas"].Series(keys).reset_index(drop=True).rename(None)
        return _to_native_byte_order(series)

    def append_keys(self, keys: Any, others: Any) -> Any:
        pandas = sys.modules["pandas"]
        if isinstance(keys.dtype, pandas.CategoricalDtype):
            categories = keys.cat.categories
            others = _cast_to_series(others, categories)
            keys = keys.cat.add_categories(pandas.Index(others).difference(categories))
            return pandas.concat([keys, others.astype(keys.dtype)], ignore_index=True)
        return pandas.concat([keys, _cast_to_series(others, keys.array)], ignore_index=True)

    def export_keys(self, keys: Any) -> Any:
        first = keys.iloc[0]
        if isinstance(first, tuple) and len(set(map(type, first))) > 1:
            # pyarrow, and Polars through it, would infer a list, whose items must have one type.
            keys.__arrow_array__ = functools.partial(_to_struct_array, keys.to_numpy())
        return keys


def _to_struct_array(tuples: Array, type: Any = None) -> Any:
    pandas, pyarrow = sys.modules["pandas"], sys.modules["pyarrow"]
    fields = [pyarrow.array(pandas.Index(field)) for field in zip(*tuples, strict=True)]
    fields = [each.combine_chunks() if hasattr(each, "chunks") else each for each in fields]
    array = pyarrow.StructArray.from_arrays(
        fields, [f"field_{index}" for index in range(len(fields))]
    )
    return array if type is None else array.cast(type)


def _cast_to_series(keys: Any, template: Any) -> Any:
    """Convert a Series, a pyarrow column or a list to a Series with the dtype of `template`."""
    pandas, dtype = sys.modules["pandas"], template.dtype
    dtype = dtype.numpy_dtype if type(dtype).__name__ in ("NumpyEADtype", "PandasDtype") else dtype
    if isinstance(dtype, np.dtype) and dtype.kind == "O":
        return pandas.Series(convert_objects(keys, next(iter(template), None)), dtype=object)
    if isinstance(dtype, pandas.ArrowDtype):
        return pandas.Series(
            pandas.arrays.ArrowExtensionArray(cast_keys(keys, dtype.pyarrow_dtype))
        )
    series = to_pandas_series(keys) if hasattr(keys, "to_pandas") else pandas.Series(keys)
    return series.astype(dtype)


def _to_native_byte_order(data: Any) -> Any:
    if data.ndim == 1:
        is_swapped = isinstance(data.dtype, np.dtype) and not data.dtype.isnative
        return data.astype(data.dtype.newbyteorder("=")) if is_swapped else data
    data = data.copy(deep=False)
    for position in range(data.shape[1]):
        data.isetitem(position, _to_native_byte_order(data.iloc[:, position]).array)
    return data
