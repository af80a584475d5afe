"""Hashes by which `Folds` recognize their own target in another row order.

They are stored, so the rule never changes.
"""

import zlib
from typing import Any, NamedTuple

import numpy as np

from foldwise import _core
from foldwise._columns.column import Column, EncodedValues
from foldwise._containers import read_table

_MAX_COLUMNS = 8
_MAX_HASHED_VALUES = 64


class TargetFingerprint(NamedTuple):
    # The hash of the values, independent of their order.
    values: int
    # The hash of their order, up to a renaming of classes.
    order: int

    def is_reordering_of(self, other: "TargetFingerprint") -> bool:
        return self.values == other.values and self.order != other.order


def fingerprint_target(y: Any) -> TargetFingerprint | None:
    """Return None for a target that cannot be read as a table, which some splitters ignore."""
    try:
        table = read_table(y, "y")
        if (table.is_sparse or table.is_ragged) and (ones := table.find_indicators()):
            positions = np.sort(
                ones.rows.to_int64_codes() * ones.columns.n_labels + ones.columns.to_int64_codes()
            )
            hashes = [(_compute_checksum(ones.columns.counts()), _compute_checksum(positions))]
        else:
            hashes = list(map(_fingerprint_column, table.columns[:_MAX_COLUMNS]))
    except (ValueError, TypeError):
        return None
    values = sum((2 * index + 1) * each[0] for index, each in enumerate(hashes))
    order = sum((2 * index + 1) * each[1] for index, each in enumerate(hashes))
    return TargetFingerprint(values % 2**64, order % 2**64)


def _fingerprint_column(column: Column) -> tuple[int, int]:
    column = column.mark_non_finite()
    if column.missing is None and column.has_fractions():
        # Ranking a continuous target would take longer than the split.
        values = column.values
        if isinstance(values, EncodedValues):
            values = values.labels.decode(np.asarray(values.distinct, np.float64))
        unordered, ordered = _core.fingerprint_floats(np.asarray(values))
        return unordered, ordered
    encoded, labels = column.encode_with_missing()
    names = encoded.list_values(np.arange(min(encoded.labels.n_labels, _MAX_HASHED_VALUES)))
    text = ascii(list(map(float, names)) if column.has_dtype_kind("biuf") else names)
    # Where most values are distinct, nearly every reordering would pass as a renaming.
    are_classes = 2 * labels.n_labels <= labels.n_rows
    order = (labels.renumber_by_appearance() if are_classes else labels).fingerprint()
    return zlib.crc32(text.encode()) << 32 | _compute_checksum(labels.counts()), order


def _compute_checksum(numbers: Any) -> int:
    return zlib.crc32(numbers.astype("<i8").data)
