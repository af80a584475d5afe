"""Reads any object with the Arrow PyCapsule interface into typed columns."""

import json
import sys
from decimal import Decimal
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._columns.column import Column, EncodedValues, InvalidColumnError, decode_dictionary
from foldwise._columns.table import ListTable, Table
from foldwise._containers.vectors import read_objects, read_vector
from foldwise._types import Array

# The values of these extension types compare as their storage does.
_STORAGE_ORDERED_EXTENSIONS = ("arrow.uuid", "arrow.json", "arrow.fixed_shape_tensor")


def has_arrow_interface(data: Any) -> bool:
    return hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")


def import_arrow(data: Any) -> _core.ArrowColumn:
    export = getattr(data, "__arrow_c_array__", None) or data.__arrow_c_stream__
    return _core.read_arrow(export())


def read_arrow(data: Any) -> Table:
    table = _read_column(import_arrow(data))
    # The interface exports a frame as a struct, so only its attributes distinguish the two.
    if table.names is not None and (hasattr(data, "schema") or hasattr(data, "columns")):
        table.is_one_key = False
    return table


def ensure_arrow_interface(data: Any) -> Any:
    """Before pyarrow 16, only the chunks of a chunked array have the interface."""
    return data if has_arrow_interface(data) else data.combine_chunks()


def read_pyarrow(data: Any) -> Table:
    return read_arrow(ensure_arrow_interface(data))


def read_periods(ordinals: Column, dtype: Any) -> Column:
    """Read pandas periods as the times at which they start."""

    def read_start_times(used: Array) -> Column:
        periods = sys.modules["pandas"].arrays.PeriodArray(used, dtype=dtype)
        return read_vector(np.asarray(periods.to_timestamp()))

    return decode_dictionary(ordinals, read_start_times)


def _read_column(data: _core.ArrowColumn) -> Table:
    if data.extension is None or data.extension[0] in _STORAGE_ORDERED_EXTENSIONS:
        return _read_storage(data)
    name, metadata = data.extension
    if name == "pandas.interval":
        return Table.from_column(_read_storage(data).to_joint_column())
    if name == "arrow.bool8":
        return Table.from_column(Column(data.content != 0).mask_rows(data.missing))
    if name == "pandas.period" and (pandas := sys.modules.get("pandas")):
        dtype = pandas.PeriodDtype(json.loads(metadata)["freq"])
        return Table.from_column(read_periods(_read_storage(data).to_joint_column(), dtype))
    raise InvalidColumnError(
        f"has the Arrow extension type {name!r}, which is not supported. Convert it to "
        "numbers, text or timestamps."
    )


def _read_storage(data: _core.ArrowColumn) -> Table:
    if data.layout == "struct":
        fields = [
            _read_column(field).to_joint_column().mask_rows(data.missing) for field in data.content
        ]
        names = [field.name for field in data.content]
        return Table.from_fields(fields, data.n_rows, names, is_one_key=True)
    if data.layout == "list":
        starts, lengths, items = data.content
        return _ArrowListTable(starts, lengths, items, data.missing)
    if data.layout == "keyed":
        return Table.from_column(_read_dictionary(data, *data.content))
    if data.layout == "decimal":
        digits, scale = data.content
        return Table.from_column(_read_decimals(digits, scale, data.missing))
    if data.layout != "primitive":
        raise InvalidColumnError(
            f"has the Arrow type {data.type_name}, whose values have no order. Convert it to "
            "numbers, text or timestamps."
        )
    column = (
        read_vector(data.content) if isinstance(data.content, np.ndarray) else Column(data.content)
    )
    column.zone = data.zone
    return Table.from_column(column.mask_rows(data.missing))


def _read_dictionary(
    data: _core.ArrowColumn, keys: Array, chunks: list[tuple[int, int]], values: _core.ArrowColumn
) -> Column:
    offsets, lengths = zip(*chunks, strict=True)
    dictionary = _read_column(values).to_joint_column()
    if any(offsets):
        keys = keys.astype(np.int64) + np.repeat(offsets, lengths)
    indices = Column(keys).mask_rows(data.missing)
    column = decode_dictionary(indices, dictionary.take, is_ordered=data.is_ordered)
    column.is_categorical = data.type_name.startswith("Dictionary")
    if data.is_ordered and any(offsets):
        ranks = _merge_dictionary_orders(dictionary, sorted(set(offsets))[1:])
        column.set_category_ranks(None if ranks is None else ranks[column.category_ranks])
    return column


def _merge_dictionary_orders(dictionaries: Column, starts: list[int]) -> Array | None:
    """Rank the entries of concatenated dictionaries in one order that agrees with each of them.

    The candidates are the order of the longest dictionary and, except for text, the order by value.
    """
    encoded, labels = dictionaries.encode_with_missing()
    codes = labels.to_int64_codes()
    longest = max(np.split(codes, starts), key=len)
    rank_in_longest = np.full(labels.n_labels, -1, np.int64)
    rank_in_longest[longest] = np.arange(len(longest))
    for ranks in [rank_in_longest[codes]] + ([] if encoded.is_text else [codes]):
        if ranks.min() >= 0 and all((np.diff(each) > 0).all() for each in np.split(ranks, starts)):
            return ranks
    return None


def _read_decimals(digits: _core.Text, scale: int, missing: Array | None) -> Column:
    present = Column(digits).mask_rows(missing)
    by_bytes = present.drop_missing().encode()

    def parse_decimals(used: Array) -> Column:
        numbers = (
            int.from_bytes(each, sys.byteorder, signed=True) for each in by_bytes.list_values(used)
        )
        return read_objects([Decimal(f"{number}e{-scale}") for number in numbers])

    return decode_dictionary(
        Column(by_bytes.labels.codes()).insert_missing(missing), parse_decimals
    )


class _ArrowListTable(ListTable):
    def __init__(
        self, starts: Array, lengths: Array, items: _core.ArrowColumn, missing: Array | None
    ) -> None:
        if missing is not None:
            starts, lengths = starts[~missing], lengths[~missing]
        self._starts, self._items = starts, _read_column(items).to_joint_column()
        super().__init__(lengths, missing)

    def _read_field(self, index: int) -> Column:
        return self._items.take(self._starts + index)

    def _read_items(self) -> Column:
        ends = np.cumsum(self.lengths)
        shifts = np.repeat(self._starts - (ends - self.lengths), self.lengths)
        return self._items.take(np.arange(len(shifts)) + shifts)

    def _read_key(self) -> Column:
        if not self.is_ragged:
            return super()._read_key()
        items, labels = self._read_items().encode_with_missing()
        # Tuples of labels have the same order as the tuples of values.
        codes = np.array([*range(items.labels.n_labels), None], object)[labels.codes()].tolist()
        ends = np.cumsum(self.lengths)
        slices = map(slice, (ends - self.lengths).tolist(), ends.tolist())
        column = read_objects(list(map(tuple, map(codes.__getitem__, slices))))
        tuples = column.drop_missing().encode()

        def compute_distinct() -> Array:
            return np.fromiter(map(tuple, map(items.list_values, tuples.list_values())), object)

        return (
            Column(EncodedValues(tuples.labels, compute_distinct))
            .insert_missing(column.missing)
            .insert_missing(self.missing)
        )
