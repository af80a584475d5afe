"""A typed column, and the representations in which the core takes its values."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, shorten_repr
from foldwise._types import Array

# Text, or a contiguous vector in native byte order of bools, numbers or times.
ColumnValues: TypeAlias = Array | _core.Text


class InvalidColumnError(Exception):
    """Invalid data. `message` is a predicate, whose subject is the name of the argument.

    With a `row`, the message ends in the invalid value, and has no final period.
    """

    def __init__(self, message: str, row: int | None = None) -> None:
        self.message, self.row = message, row

    def map_row(self, rows: Array | None) -> InvalidColumnError:
        """Translate the row through `rows`, or drop it if `rows` is None."""
        if self.row is None:
            return self
        if rows is None:
            return InvalidColumnError(f"{self.message}.")
        return InvalidColumnError(self.message, int(rows[self.row]))

    def to_argument_error(self, name: str) -> ArgumentError:
        location = "" if self.row is None else f" at row {self.row}."
        return ArgumentError(f"{name} {self.message}{location}")


class EncodedValues:
    """A label per row. Labels number the distinct values in ascending order."""

    # For numbers that were objects, such as decimals, the values that `distinct` may have rounded.
    exact_numbers: Array | None = None

    def __init__(
        self,
        labels: _core.Labels,
        compute_distinct: Callable[[], ColumnValues],
        *,
        may_be_text: bool = True,
    ) -> None:
        self.labels, self._may_be_text = labels, may_be_text
        self._compute_distinct = compute_distinct
        self._distinct: ColumnValues | None = None

    def __len__(self) -> int:
        return self.labels.n_rows

    @property
    def distinct(self) -> ColumnValues:
        """The value of each label. Here a vector may also hold objects."""
        if self._distinct is None:
            self._distinct = self._compute_distinct()
        return self._distinct

    def get_exact_values(self) -> ColumnValues:
        """Return the value of each label, for comparison with those of another column."""
        return self.distinct if self.exact_numbers is None else self.exact_numbers

    @property
    def is_text(self) -> bool:
        return self._may_be_text and isinstance(self.distinct, _core.Text)

    def list_values(self, labels: Any = None) -> list[Any]:
        """Return the values of some labels, or of all, as Python objects for display."""
        values = self.distinct
        if labels is not None:
            values = values.take(np.asarray(labels, np.int64))
        if isinstance(values, np.ndarray) and values.dtype.kind in "Mm":
            values = values.astype(str)
        return list(values.tolist())

    def take(self, rows: Array) -> EncodedValues:
        codes = self.labels.codes()[rows]
        labels = _core.encode_values(codes)
        used = codes[labels.find_first_rows()].astype(np.int64)
        taken = EncodedValues(labels, lambda: self.distinct.take(used))
        taken.exact_numbers = None if self.exact_numbers is None else self.exact_numbers[used]
        return taken


class Column:
    """`values` has an item for each row that is not `missing`. A NaN may still be among them."""

    # The name of the argument, for messages.
    name = "A column"
    missing: Array | None = None
    # The name of the time zone, for times that have one.
    zone: str | None = None
    is_categorical = False
    _category_ranks: Array | None = None
    _has_conflicting_orders = False
    _encoded: EncodedValues | None = None

    def __init__(self, values: ColumnValues | EncodedValues) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values if self.missing is None else self.missing)

    @property
    def category_ranks(self) -> Array | None:
        """For an ordered categorical, the rank of each value in the order of the categories."""
        if self._has_conflicting_orders:
            raise ArgumentError(
                f"{self.name} is an ordered Arrow dictionary of {len(self)} rows whose chunks have "
                "different dictionaries, which define no single order. Use the same dictionary in "
                f"every chunk, or convert {self.name} to numbers or dates."
            )
        return self._category_ranks

    def set_category_ranks(self, ranks: Array | None) -> None:
        """Mark the column as ordered. With None, any use of its order raises."""
        self._category_ranks, self._has_conflicting_orders = ranks, ranks is None

    def require_complete_values(self, remedy: str = "") -> ColumnValues | EncodedValues:
        """Return the values, or raise if any is missing."""
        if self.missing is not None:
            raise self.make_missing_error(remedy)
        return self.values

    def encode(self, remedy: str = "") -> EncodedValues:
        values = self.require_complete_values(remedy)
        if isinstance(values, EncodedValues):
            return values
        if self._encoded is None:
            try:
                labels = _core.encode_values(view_as_integers(values))
            except _core.MissingValueError:
                raise self.make_missing_error(remedy) from None
            self._encoded = EncodedValues(
                labels,
                lambda: values.take(labels.find_first_rows()),
                may_be_text=isinstance(values, _core.Text),
            )
        return self._encoded

    def make_missing_error(self, remedy: str = "") -> ArgumentError:
        missing = self.mark_non_finite().missing
        row, count = (0, 1) if missing is None else (int(missing.argmax()), int(missing.sum()))
        # A masked row stores no value. No earlier row is masked, so `row` also indexes `values`.
        is_masked = self.missing is not None and self.missing[row]
        value = ""
        if missing is not None and not is_masked and isinstance(self.values, np.ndarray):
            value = f", and the value at row {row} is {self.values[row]}"
        return ArgumentError(
            f"{self.name} has a missing or infinite value, first at row {row}. "
            f"{remedy or 'Drop those rows, or replace those values.'} "
            f"This affects {count} of {len(self)} rows{value}."
        )

    def to_numbers(self, dtype: type[np.number[Any]], requirement: str) -> Array:
        """Return the value of each row as `dtype`. `requirement` starts the error message."""
        values = self.require_complete_values()
        if not self.has_dtype_kind("iuf"):
            raise self._make_non_numeric_error(requirement)
        numbers = np.asarray(self.get_typed_values()).astype(dtype, copy=False)
        return values.labels.decode(numbers) if isinstance(values, EncodedValues) else numbers

    def _make_non_numeric_error(self, requirement: str) -> ArgumentError:
        encoded = self.encode()
        rows = encoded.labels.find_first_rows().tolist()
        # A CSV reader returns a column as text if one cell is invalid.
        cells = zip(encoded.list_values(), rows, strict=True)
        example = min(cells, key=lambda cell: (_is_numeric_text(cell[0]), cell[1]), default=None)
        found = (
            "no numbers" if example is None else f"{shorten_repr(example[0])} at row {example[1]}"
        )
        return ArgumentError(
            f"{requirement}, but has {found}. Correct or drop the values that are not numbers, and "
            "convert the column, for example with pandas.to_numeric."
        )

    def get_typed_values(self) -> ColumnValues:
        """Return the values of the rows or, for an encoded column, the distinct values."""
        return self.values.distinct if isinstance(self.values, EncodedValues) else self.values

    def has_dtype_kind(self, kinds: str) -> bool:
        """Whether the values are of one of these NumPy kinds."""
        values = self.get_typed_values()
        return isinstance(values, np.ndarray) and values.dtype.kind in kinds

    def has_fractions(self) -> bool:
        try:
            return self.has_dtype_kind("f") and not _core.are_all_integers(
                np.asarray(self.get_typed_values())
            )
        except _core.MissingValueError:
            raise self.make_missing_error() from None

    def mark_non_finite(self) -> Column:
        """Return this column with every NaN and infinity marked as missing."""
        if not (isinstance(self.values, np.ndarray) and self.values.dtype.kind == "f"):
            return self
        finite = np.isfinite(self.values)
        return (
            self
            if finite.all()
            else self.drop_missing().mask_rows(~finite).insert_missing(self.missing)
        )

    def drop_missing(self) -> Column:
        """Return the rows that have a value."""
        return self if self.missing is None else self._replace_fields(missing=None)

    def encode_with_missing(self) -> tuple[EncodedValues, _core.Labels]:
        """Encode the values, and label all rows. The missing ones take one more label, the last."""
        column = self.mark_non_finite()
        encoded = column.drop_missing().encode()
        if column.missing is None:
            return encoded, encoded.labels
        codes = np.full(len(column), encoded.labels.n_labels, np.uint32)
        codes[~column.missing] = encoded.labels.codes()
        return encoded, _core.Labels(codes, encoded.labels.n_labels + 1)

    def mask_rows(self, missing: Array | None) -> Column:
        """Mark some rows as missing, whatever they hold."""
        if missing is None or not missing.any():
            return self
        return self.take(np.flatnonzero(~missing)).insert_missing(missing)

    def insert_missing(self, missing: Array | None) -> Column:
        """Return a longer column, with these rows wherever `missing` is False."""
        if missing is None or not missing.any():
            return self
        if self.missing is not None:
            missing = missing.copy()
            missing[~missing] = self.missing
        return self._replace_fields(missing=missing)

    def take(self, rows: Array) -> Column:
        missing = None
        if self.missing is not None:
            missing = self.missing[rows]
            rows = (np.cumsum(~self.missing, dtype=np.int64) - 1)[rows[~missing]]
        rows = rows.astype(np.int64, copy=False)
        ranks = None if self._category_ranks is None else self._category_ranks[rows]
        taken = self._replace_fields(
            values=self.values.take(rows), _category_ranks=ranks, missing=None
        )
        return taken.insert_missing(missing)

    def _replace_fields(self, **changes: Any) -> Column:
        column = copy.copy(self)
        vars(column).update(changes, _encoded=None)
        return column


def _is_numeric_text(value: Any) -> bool:
    try:
        return isinstance(value, str) and math.isfinite(float(value))
    except ValueError:
        return False


def view_as_integers(values: ColumnValues) -> ColumnValues:
    """View bools and times as the integers that they are stored as."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "bMm":
        return values.view(np.uint8 if values.dtype.kind == "b" else np.int64)
    return values


def decode_dictionary(
    indices: Column, look_up: Callable[[Array], Column], *, is_ordered: bool = False
) -> Column:
    """Return the values of a dictionary-encoded column.

    Only the indices that occur are looked up, so unused dictionary entries are ignored.
    """
    by_index = indices.drop_missing().encode()
    try:
        entries = look_up(np.asarray(by_index.distinct, np.int64)).mark_non_finite()
    except InvalidColumnError as error:
        raise error.map_row(
            by_index.labels.find_first_rows() if indices.missing is None else None
        ) from None
    if entries.missing is not None:
        missing = by_index.labels.decode(entries.missing.view(np.uint8)).view(bool)
        indices = indices.drop_missing().mask_rows(missing).insert_missing(indices.missing)
        return decode_dictionary(indices, look_up, is_ordered=is_ordered)
    by_value = entries.encode()
    encoded = EncodedValues(by_index.labels.relabel(by_value.labels), lambda: by_value.distinct)
    encoded.exact_numbers = by_value.exact_numbers
    column = Column(encoded)
    column.zone = entries.zone
    if is_ordered:
        column.set_category_ranks(np.asarray(indices.values))
    return column.insert_missing(indices.missing)


def combine_columns(columns: list[Column]) -> Column:
    """Return one column of tuples. A row is missing if any of its fields is."""
    columns = [column.mark_non_finite() for column in columns]
    if masks := [column.missing for column in columns if column.missing is not None]:
        missing = np.logical_or.reduce(masks)
        rows = np.flatnonzero(~missing)
        return combine_columns([column.take(rows) for column in columns]).insert_missing(missing)
    encoded = [column.encode() for column in columns]
    labels = encoded[0].labels
    for column in encoded[1:]:
        labels = labels.pair_with(column.labels)

    def compute_distinct() -> Array:
        rows = labels.find_first_rows()
        fields = [column.list_values(column.labels.codes()[rows]) for column in encoded]
        return np.fromiter(zip(*fields, strict=True), object, len(rows))

    return Column(EncodedValues(labels, compute_distinct, may_be_text=False))
