"""Takes the rows of pyarrow's tables and arrays, buffer by buffer where the type allows."""

import contextlib
import sys
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._containers.blocks import gather_vectors
from foldwise._containers.library import SubsetRows
from foldwise._types import Array, RowIndices

_OFFSET_DTYPES = {"string": "i4", "binary": "i4", "large_string": "i8", "large_binary": "i8"}


def gather_arrow(data: Any, subsets: SubsetRows) -> list[Any] | None:
    pyarrow = sys.modules["pyarrow"]
    if isinstance(data, pyarrow.Array | pyarrow.ChunkedArray):
        return gather_column(data, subsets)
    if not isinstance(data, pyarrow.Table | pyarrow.RecordBatch) or not data.num_columns:
        return None
    # Concatenating the chunks of every column at once would double the table's memory.
    chunks = [getattr(column, "chunks", [column]) for column in data.columns]
    values = gather_vectors(
        [_view_values(each[0]) if len(each) == 1 else None for each in chunks], subsets
    )
    columns = [
        _build_arrays(each[0], [[vector] for vector in vectors], subsets)
        if vectors
        else gather_column(column, subsets)
        for column, each, vectors in zip(data.columns, chunks, values, strict=True)
    ]
    return [
        type(data).from_arrays(list(arrays), schema=data.schema)
        for arrays in zip(*columns, strict=True)
    ]


def gather_column(column: Any, subsets: SubsetRows) -> list[Any]:
    pyarrow = sys.modules["pyarrow"]
    taken = None
    if not isinstance(column, pyarrow.ChunkedArray):
        taken = _gather_array(column, subsets)
    # Strings of 2 GB in total overflow the offsets of one chunk.
    elif column.num_chunks == 1 or column.get_total_buffer_size() < 2**31:
        combined = (
            column.chunk(0) if column.num_chunks == 1 else pyarrow.concat_arrays(column.chunks)
        )
        taken = [pyarrow.chunked_array([array]) for array in gather_column(combined, subsets)]
    return taken or [take_arrow(column, subset.get_shared_indices()) for subset in subsets]


def _gather_array(array: Any, subsets: SubsetRows) -> list[Any] | None:
    """Return None for uncommon types, and for lists whose items are not fixed-width."""
    pyarrow, arrow_type = sys.modules["pyarrow"], array.type
    if pyarrow.types.is_dictionary(arrow_type):
        from_arrays = pyarrow.DictionaryArray.from_arrays
        return [
            from_arrays(codes, array.dictionary, ordered=arrow_type.ordered, safe=False)
            for codes in gather_column(array.indices, subsets)
        ]
    if pyarrow.types.is_struct(arrow_type) and arrow_type.num_fields:
        fields = [
            gather_column(array.field(index), subsets) for index in range(arrow_type.num_fields)
        ]
        return _build_arrays(array, [[] for _ in subsets], subsets, list(zip(*fields, strict=True)))
    if type(array) in (pyarrow.ListArray, pyarrow.LargeListArray, pyarrow.FixedSizeListArray):
        return _gather_lists(array, subsets)
    inputs, first = array.buffers()[1:], array.offset
    outputs: list[Any] = []
    if pyarrow.types.is_boolean(arrow_type):
        outputs = [[bits] for bits in _core.take_bits(_view_bytes(inputs[0]), first, subsets)]
    elif (fixed_width := _view_values(array)) is not None:
        outputs = [[values] for values in _core.take_rows(fixed_width, subsets) or ()]
    elif (offset_type := _OFFSET_DTYPES.get(str(arrow_type))) and inputs[1]:
        outputs = (
            _core.take_ragged(_view_offsets(array, offset_type), [_view_bytes(inputs[1])], subsets)
            or []
        )
    return _build_arrays(array, outputs, subsets) if outputs else None


def _gather_lists(array: Any, subsets: SubsetRows) -> list[Any] | None:
    pyarrow, items = sys.modules["pyarrow"], array.values
    if not len(items) or items.null_count or (fixed_width := _view_values(items)) is None:
        return None
    if pyarrow.types.is_fixed_size_list(array.type):
        width = array.type.list_size
        matrix = fixed_width[array.offset * width :][: len(array) * width].reshape(
            len(array), width
        )
        outputs = [[values] for values in _core.take_rows(matrix, subsets) or ()]
    else:
        offsets = _view_offsets(array, "i8" if pyarrow.types.is_large_list(array.type) else "i4")
        outputs = _core.take_ragged(offsets, [fixed_width], subsets) or []
    children = [
        [pyarrow.Array.from_buffers(items.type, values.size, [None, pyarrow.py_buffer(values)])]
        for *_, values in outputs
    ]
    return (
        _build_arrays(array, [buffers[:-1] for buffers in outputs], subsets, children)
        if outputs
        else None
    )


def _view_offsets(array: Any, dtype: str) -> Array:
    offsets = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array) + 1)
    return np.require(offsets[array.offset :], requirements="A")


def _view_values(array: Any) -> Array | None:
    """Return the value buffer of a fixed-width array, or None for other types."""
    arrow_type, types = array.type, sys.modules["pyarrow"].types
    if not (
        types.is_integer(arrow_type)
        or types.is_floating(arrow_type)
        or types.is_temporal(arrow_type)
        or types.is_decimal(arrow_type)
    ):
        return None
    end = array.offset + len(array)
    return np.frombuffer(array.buffers()[1], f"V{arrow_type.bit_width // 8}", end)[array.offset :]


def _build_arrays(
    array: Any, outputs: list[list[Array]], subsets: SubsetRows, children: Sequence[Any] = ()
) -> list[Any]:
    """Build an array of `array.type` from each subset's buffers and children, with validity."""
    pyarrow = sys.modules["pyarrow"]
    nulls: Any = [None] * len(subsets)
    if array.null_count:
        bits = _core.take_bits(_view_bytes(array.buffers()[0]), array.offset, subsets)
        nulls = map(pyarrow.py_buffer, bits)
    return [
        pyarrow.Array.from_buffers(
            array.type, len(subset), [validity, *map(pyarrow.py_buffer, buffers)], children=nested
        )
        for subset, validity, buffers, nested in zip_longest(subsets, nulls, outputs, children)
    ]


def _view_bytes(buffer: Any) -> Any:
    return np.frombuffer(buffer, np.uint8)


def take_arrow(data: Any, rows: RowIndices) -> Any:
    """Select rows with pyarrow's own kernel."""
    with contextlib.suppress(NotImplementedError):
        return data.take(rows)
    if hasattr(data, "schema") and data.num_columns:
        columns = [take_arrow(column, rows) for column in data.columns]
        return type(data).from_arrays(columns, schema=data.schema)
    return data.cast(replace_view_types(data.type)).take(rows).cast(data.type)


def replace_view_types(arrow_type: Any) -> Any:
    """pyarrow cannot take from string views, which is the type that Polars exports."""
    pyarrow = sys.modules["pyarrow"]
    if pyarrow.types.is_dictionary(arrow_type):
        value_type = replace_view_types(arrow_type.value_type)
        return pyarrow.dictionary(arrow_type.index_type, value_type, arrow_type.ordered)
    fields = [arrow_type.field(index) for index in range(arrow_type.num_fields)]
    fields = [field.with_type(replace_view_types(field.type)) for field in fields]
    if pyarrow.types.is_struct(arrow_type):
        return pyarrow.struct(fields)
    if pyarrow.types.is_fixed_size_list(arrow_type):
        return pyarrow.list_(fields[0], arrow_type.list_size)
    if pyarrow.types.is_list(arrow_type) or pyarrow.types.is_large_list(arrow_type):
        return pyarrow.large_list(fields[0])
    replacements = {"string_view": pyarrow.large_string(), "binary_view": pyarrow.large_binary()}
    return replacements.get(str(arrow_type), arrow_type)
