"""pyarrow's arrays and tables, and the Hugging Face datasets that wrap them."""

import importlib
import sys
from typing import Any

from foldwise._columns.table import Table
from foldwise._containers.arrow.gather import gather_arrow, replace_view_types, take_arrow
from foldwise._containers.arrow.read import ensure_arrow_interface, read_pyarrow
from foldwise._containers.builtins import read_list
from foldwise._containers.library import (
    ContainerLibrary,
    SubsetRows,
    is_instance_of,
    is_subclass_of,
)
from foldwise._types import Array, RowIndices


class ArrowLibrary(ContainerLibrary):
    package = "pyarrow"
    min_gather_rows = 20_000

    def matches_type(self, cls: type) -> bool:
        return is_subclass_of(cls, "pyarrow", "Array", "ChunkedArray", "Table", "RecordBatch")

    def read_table(self, data: Any) -> Table:
        return read_pyarrow(data)

    def unwrap_values(self, data: Any) -> Any:
        return ensure_arrow_interface(data)

    def take(self, data: Any, rows: RowIndices) -> Any:
        return take_arrow(data, rows)

    def gather_subsets(self, data: Any, subsets: SubsetRows) -> list[Any] | None:
        return gather_arrow(data, subsets)

    def copy(self, data: Any) -> Any:
        # Arrow data is immutable.
        return data

    def take_keys(self, table: Table, rows: Array) -> Any:
        pyarrow, source = sys.modules["pyarrow"], table.source
        keys = source.column(0) if hasattr(source, "schema") else source
        if pyarrow.types.is_run_end_encoded(keys.type):
            keys = importlib.import_module("pyarrow.compute").run_end_decode(keys)
        elif pyarrow.types.is_dictionary(keys.type):
            # pyarrow cannot decode a dictionary of string views, which is what Polars exports.
            keys = keys.cast(replace_view_types(keys.type))
        return take_arrow(keys, rows)

    def to_arrow(self, keys: Any) -> Any:
        return keys

    def append_keys(self, keys: Any, others: Any) -> Any:
        pyarrow, arrow_type = sys.modules["pyarrow"], keys.type
        is_dictionary = pyarrow.types.is_dictionary(arrow_type)
        columns = keys, cast_keys(others, arrow_type)
        chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
        return pyarrow.chunked_array([pyarrow.concat_arrays(chunks)] if is_dictionary else chunks)

    def export_keys(self, keys: Any) -> Any:
        return export_arrow_keys(keys)


class HuggingFaceLibrary(ContainerLibrary):
    def matches_type(self, cls: type) -> bool:
        return is_subclass_of(cls, "datasets", "Dataset")

    def read_table(self, data: Any) -> Table:
        return read_list(list(data))

    def take(self, data: Any, rows: RowIndices) -> Any:
        return data.select(rows)

    def copy(self, data: Any) -> Any:
        return data


def unwrap_scalar(value: Any) -> Any:
    """Return the Python object of a pyarrow scalar, and any other value unchanged."""
    return value.as_py() if is_instance_of(value, "pyarrow", "Scalar") else value


def import_optional(module: str) -> Any:
    """Return `module`, or None if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None


def cast_keys(keys: Any, arrow_type: Any) -> Any:
    """Convert a pyarrow column, a pandas Series or a list to a pyarrow column of `arrow_type`."""
    pyarrow = sys.modules["pyarrow"]
    is_dictionary = pyarrow.types.is_dictionary(arrow_type)
    value_type = arrow_type.value_type if is_dictionary else arrow_type
    if not isinstance(keys, pyarrow.Array | pyarrow.ChunkedArray):
        # Inference would read a tuple as a list, and has no type for integers from 2**63.
        keys = pyarrow.array(keys, value_type if isinstance(keys, list) else None)
    keys = keys.cast(value_type)
    return keys.dictionary_encode().cast(arrow_type) if is_dictionary else keys


def export_arrow_keys(keys: Any) -> Any:
    """Return a pandas Series for types that `pandas.DataFrame` would corrupt by way of NumPy."""
    types, arrow_type = sys.modules["pyarrow"].types, keys.type
    value_type = arrow_type.value_type if types.is_dictionary(arrow_type) else arrow_type
    is_zoned = getattr(value_type, "tz", None) is not None
    if not (is_zoned or _has_nested_times(value_type)) or not (pandas := import_optional("pandas")):
        return keys
    return (
        to_pandas_series(keys)
        if is_zoned
        else pandas.Series(pandas.arrays.ArrowExtensionArray(keys))
    )


def to_pandas_series(keys: Any) -> Any:
    pyarrow = sys.modules["pyarrow"]
    # `to_pandas` drops the time zone or the extension type of a dictionary's values.
    if pyarrow.types.is_dictionary(keys.type):
        chunks = [chunk.dictionary_decode() for chunk in getattr(keys, "chunks", [keys])]
        keys = pyarrow.chunked_array(chunks, keys.type.value_type)
    return keys.to_pandas()


def _has_nested_times(arrow_type: Any) -> bool:
    is_temporal = sys.modules["pyarrow"].types.is_temporal
    children = (arrow_type.field(index).type for index in range(arrow_type.num_fields))
    return any(is_temporal(child) or _has_nested_times(child) for child in children)
