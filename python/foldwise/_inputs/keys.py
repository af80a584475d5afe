"""Hashes keys to folds, for `hash_folds` and `HashKFold`."""

from itertools import zip_longest
from typing import Any
from uuid import UUID

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, check_integer, shorten_repr
from foldwise._columns.column import Column, ColumnValues, EncodedValues
from foldwise._columns.table import Table
from foldwise._types import Array


def _to_hashable_values(column: Column) -> ColumnValues:
    """Return the values of a column as text, or as a vector of integers or floats."""
    column.require_complete_values()
    keys, name = column.get_typed_values(), column.name
    if isinstance(keys, _core.Text) or keys.dtype.kind in "iuf":
        return keys
    if len(keys) == 0:
        return np.empty(0, np.int64)
    if (
        keys.dtype == object
        and (values := _core.read_objects(list(map(_to_primitive, keys)))) is not None
    ):
        return values
    type_name = type(keys[0]).__name__ if keys.dtype == object else str(keys.dtype)
    # The values are sorted, so an integer that is out of range is the first or the last.
    example = keys[-1] if type_name == "int" and keys[0] >= -(2**63) else keys[0]
    type_name = "an int of over 64 bits" if type_name == "int" else type_name
    raise ArgumentError(
        f"{name} must hold strings, bytes, UUIDs or 64-bit integers, but holds {type_name}, such "
        f"as {shorten_repr(example)}. Cast it to one of those."
    )


def _to_primitive(key: Any) -> Any:
    if isinstance(key, UUID):
        return key.bytes
    # The signed integer with the same eight bytes.
    return key - 2**64 if isinstance(key, int) and 2**63 <= key < 2**64 else key


def check_hash_parameters(n_splits: Any, seed: Any) -> tuple[int, int]:
    return check_integer("n_splits", n_splits, 2, 2**31), check_integer("seed", seed, 0, 2**64 - 1)


def hash_keys(keys: Table, n_folds: int, seed: int) -> Array:
    """Return the fold ids as unsigned integers, in a width that also holds them as signed ones."""
    if keys.has_mixed_field_order:
        raise ValueError(
            f"The dicts in {keys.name} do not all list the fields {keys.names} in the same order, "
            "and the hash depends on that order. Pass a data frame, or tuples, with a fixed "
            "column order."
        )
    columns = keys.columns or [keys.to_key_column()]
    values = [(_to_hashable_values(column), column.require_complete_values()) for column in columns]
    labels = [each.labels if isinstance(each, EncodedValues) else None for _, each in values]
    # One column is hashed once for each distinct key.
    by_label = labels.pop() if len(columns) == 1 else None
    hashed = list(zip_longest((hashable for hashable, _ in values), labels))
    folds = np.empty(
        by_label.n_labels if by_label else len(keys), f"u{np.min_scalar_type(-n_folds).itemsize}"
    )
    try:
        _core.hash_folds(hashed, n_folds, seed, folds)
    except _core.MissingValueError:
        raise keys.to_joint_column().make_missing_error() from None
    except ValueError as error:
        raise ValueError(f"{keys.name} cannot be hashed. {error}") from None
    return by_label.decode(folds) if by_label else folds
