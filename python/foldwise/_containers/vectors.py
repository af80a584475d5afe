"""Reads one-dimensional NumPy arrays and lists of scalars. Each falls back to the other."""

import datetime as dt
from operator import attrgetter
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._columns.column import Column, InvalidColumnError, decode_dictionary
from foldwise._columns.timestamps import join_zone_names
from foldwise._containers.objects import encode_objects
from foldwise._types import Array


def read_vector(array: Array) -> Column:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "c":
        raise InvalidColumnError(
            f"holds complex numbers of dtype {array.dtype}, which have no order. Convert them to "
            "real numbers."
        )
    if kind not in "biufMmSU" or (kind == "f" and size > 8) or size == 0:
        return read_objects(array.tolist())
    if not (array.dtype.isnative and array.flags.c_contiguous and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    if kind in "iu" or (kind == "f" and size > 2):
        return Column(array)
    if kind in "SU":
        unit = np.dtype(np.uint8 if kind == "S" else np.uint32)
        return Column(_core.Text(array.view(unit).reshape(len(array), size // unit.itemsize)))
    if kind in "Mm" and _core.contains_nat(array.view(np.int64)):
        return Column(array).mask_rows(np.isnat(array))
    if kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        # In bytes that are viewed as bools, every nonzero value is True.
        return Column(array.view(np.uint8).astype(bool))
    return Column(array.astype(np.float32) if kind == "f" else array)


def read_objects(items: list[Any]) -> Column:
    if _is_long_text(items) and set(map(type, items)) in ({str}, {bytes}):
        # Rows may share their objects, so only the distinct ones are copied.
        codes, distinct = _core.factorize_objects(items)
        return decode_dictionary(
            Column(codes.codes()), lambda used: _read_scalars([distinct[code] for code in used])
        )
    return _read_scalars(items)


def _is_long_text(items: list[Any]) -> bool:
    if len(items) < 1000 or not isinstance(items[0], str | bytes):
        return False
    sample = items[:: len(items) // 200]
    return sum(len(item) for item in sample if isinstance(item, str | bytes)) > 256 * len(sample)


def _read_scalars(items: list[Any]) -> Column:
    values = _core.read_objects(items)
    if values is not None:
        return Column(values)
    first = items[0]
    if type(first) is dt.datetime and (result := _core.read_datetimes(items)):
        column = Column(result[0].view("M8[us]"))
        column.zone = join_zone_names(result[1]) or None
        return column
    is_numpy = isinstance(first, np.number | np.bool_ | np.datetime64) and first.itemsize <= 8
    if is_numpy and all(len(set(map(key, items))) == 1 for key in (type, attrgetter("dtype"))):
        return read_vector(np.array(items))
    return encode_objects(items)
