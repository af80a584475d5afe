"""Columns of times. All conversions are exact."""

import math
import re
from typing import Any, Literal, TypeAlias

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, shorten_repr
from foldwise._columns.column import Column, EncodedValues
from foldwise._columns.table import Table
from foldwise._columns.timestamps import get_unit_length, read_timestamp, to_fixed_unit
from foldwise._containers import read_table
from foldwise._types import Array

_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?([/.-])\d\d?\1(\d\d|\d{4})\b")

TimeKind: TypeAlias = Literal["numbers", "dates", "durations"]
CoreTimes: TypeAlias = _core.RankedTimes | _core.RowTimes


class TimeColumn:
    """A column that has been checked to hold times."""

    def __init__(self, column: Column) -> None:
        column = column.mark_non_finite()
        self.name, self.zone = column.name, column.zone
        self._column, self._by_category_order = column, _encode_by_category_order(column)
        column.require_complete_values()
        self.kind: TimeKind | Literal["ordered categories"]
        self.kind = "ordered categories" if self._by_category_order else _get_time_kind(column)

    def encode(self) -> EncodedValues:
        return self._by_category_order or self._column.encode()

    def to_ranks(self) -> _core.RankedTimes:
        return _core.RankedTimes(self.encode().labels)

    def to_numeric_times(self, *, uses_calendar: bool = False) -> _core.RankedTimes:
        """Return ranks and values. The zone, which may be unknown, is included only if needed."""
        kind, encoded = self.require_distances(), self.encode()
        values, tick = _to_numbers(np.asarray(encoded.distinct))
        return _core.RankedTimes(
            encoded.labels, kind, values, tick, self.zone if uses_calendar else None
        )

    def to_core_times(self, *, needs_ranks: bool, uses_calendar: bool) -> CoreTimes:
        """Return the values, and rank them only if that is needed, or is how they are stored."""
        if needs_ranks or (values := self._get_plain_values()) is None:
            return self.to_numeric_times(uses_calendar=uses_calendar)
        zone = self.zone if uses_calendar else None
        return _core.RowTimes(self.require_distances(), *_to_numbers(values), zone)

    def to_order(self) -> CoreTimes:
        """Return integers in the order of the times, without ranking them if they are dates."""
        if (values := self._get_plain_values()) is None or self.kind == "numbers":
            return self.to_ranks()
        return _core.RowTimes("numbers", values.view(np.int64), None, None)

    def to_row_times(self, sizes: _core.TimeSizes) -> _core.RowTimes:
        """Return the time of each row, without ranking them where that can be avoided."""
        zone = self.zone if sizes.uses_calendar else None
        if (values := self._get_plain_values()) is not None:
            is_rank_only = sizes.are_counts and values.dtype.kind in "Mm"
            numbers, tick = _to_numbers(values.view(np.int64) if is_rank_only else values)
            return _core.RowTimes(self.require_distances(), numbers, tick, zone)
        encoded = self.encode()
        if sizes.are_counts:
            return _core.RowTimes("numbers", encoded.labels.to_int64_codes(), None, None)
        kind = self.require_distances()
        numbers, tick = _to_numbers(np.asarray(encoded.distinct))
        return _core.RowTimes(kind, numbers[encoded.labels.codes()], tick, zone)

    def require_distances(self) -> TimeKind:
        if self.kind == "ordered categories":
            raise ValueError(
                f"{self.name} is an ordered categorical ({self.describe_range()}), which does not "
                "support distances between times. Pass the sizes as ints, which count distinct "
                f"times, or convert {self.name} to numbers or dates."
            )
        return self.kind

    def describe_range(self) -> str:
        first, last = (encoded := self.encode()).list_values([0, encoded.labels.n_labels - 1])
        return f"{first} to {last}{' UTC' if self.zone and isinstance(first, str) else ''}"

    def _get_plain_values(self) -> Array | None:
        """Return the value of each row, if the column stores that and it has a 64-bit key."""
        values = self._column.values
        if not isinstance(values, np.ndarray) or self._by_category_order:
            return None
        return None if values.dtype == np.uint64 else values


def rank_times(
    columns: list[TimeColumn], sizes: _core.TimeSizes
) -> tuple[_core.RankedTimes, _core.RankedTimes | None]:
    """Return the ranks of the starts and of any label ends, with values if `sizes` needs them."""
    if sizes.are_counts and len(columns) == 1:
        return columns[0].to_ranks(), None
    starts, *ends = (each.to_numeric_times(uses_calendar=sizes.uses_calendar) for each in columns)
    return starts, ends[0] if ends else None


def convert_times(
    columns: list[TimeColumn], *, needs_ranks: bool, uses_calendar: bool
) -> tuple[CoreTimes, CoreTimes | None]:
    """Return the values of the starts and of any label ends."""
    starts, *ends = columns
    return (
        starts.to_core_times(needs_ranks=needs_ranks, uses_calendar=uses_calendar),
        ends[0].to_core_times(needs_ranks=needs_ranks, uses_calendar=False) if ends else None,
    )


def read_times(times: Any, name: str) -> list[TimeColumn]:
    """Read a time per row, or the start and the end of each row's label."""
    first, *rest = columns = list(map(TimeColumn, get_time_columns(read_table(times, name))))
    for other in rest:
        if first.kind != other.kind:
            raise ValueError(
                f"{first.name} has one column of {first.kind} and one of {other.kind}. "
                "Convert them to the same type."
            )
        if (first.zone is None) != (other.zone is None):
            raise ValueError(
                f"{first.name} has one column with the time zone {first.zone or other.zone} and "
                "one without. Set a time zone on both columns."
            )
    return columns


def get_time_columns(table: Table) -> list[Column]:
    if table.n_columns > 2:
        raise ValueError(
            f"{table.name} must have 1 column (time) or 2 (start, end), but has {table.n_columns} "
            "columns."
        )
    return table.columns if table.n_columns == 2 else [table.to_key_column()]


def has_time_type(column: Column) -> bool:
    """Whether the type gives an order: dates, durations or an ordered categorical."""
    return _has_dates(column) or column.category_ranks is not None


def raise_if_dates_are_text(ids: EncodedValues, name: str) -> None:
    (first,) = ids.list_values([0]) if ids.is_text else [None]
    if isinstance(first, str) and _DAY_OR_MONTH_FIRST.match(first):
        raise ArgumentError(
            f"{name} holds dates as text, such as {first[:40]!r}, which does not sort "
            "chronologically. Convert it to dates, for example with pandas.to_datetime."
        )


def _has_dates(column: Column) -> bool:
    values = column.get_typed_values()
    return (
        isinstance(values, np.ndarray) and len(values) > 0 and read_timestamp(values[0]) is not None
    )


def _encode_by_category_order(column: Column) -> EncodedValues | None:
    """Encode an ordered categorical, unless its values are times that have the same order."""
    if column.category_ranks is None:
        return None
    by_value, by_rank = column.encode(), _core.encode_values(column.category_ranks)
    order = by_value.labels.codes()[by_rank.find_first_rows()].astype(np.int64)
    if (np.diff(order) > 0).all() and (column.has_dtype_kind("iuf") or _has_dates(column)):
        return None
    return EncodedValues(by_rank, lambda: by_value.distinct.take(order))


def _get_time_kind(column: Column) -> TimeKind:
    values = column.get_typed_values()
    if isinstance(values, _core.Text) or (len(values) and isinstance(values[0], str)):
        examples = values.take(np.arange(min(len(values), 3), dtype=np.int64)).tolist()
        raise ArgumentError(
            f"{column.name} holds text, such as {shorten_repr(examples)}, which does not sort "
            "chronologically. Convert it to dates, for example with pandas.to_datetime. If it is "
            "a group id, check the order of the columns that the splitter expects."
        )
    if values.dtype != object or len(values) == 0 or isinstance(values[0], int):
        kinds: dict[str, TimeKind] = {"M": "dates", "m": "durations"}
        return kinds.get(values.dtype.kind, "numbers")
    if (timestamp := read_timestamp(values[0])) is None:
        raise ArgumentError(
            f"{column.name} must hold numbers or dates, but holds {type(values[0]).__name__}, such "
            f"as {shorten_repr(values[0])}."
        )
    return "durations" if timestamp.kind == "duration" else "dates"


def _to_numbers(values: Array) -> tuple[Array, int | None]:
    """Return floats or integers, and for dates the attoseconds per unit."""
    if values.dtype == object and len(values) and not isinstance(values[0], int):
        attoseconds = [
            timestamp.attoseconds for timestamp in map(read_timestamp, values) if timestamp
        ]
        tick = math.gcd(*attoseconds) or 1
        return np.array(attoseconds, object) // tick, tick
    if values.dtype.kind in "Mm":
        values = to_fixed_unit(values)
        if (unit := get_unit_length(values.dtype)) is None:
            raise ValueError(
                f"groups has dtype {values.dtype}, whose unit has no fixed length. "
                "Pass the sizes as ints, which count distinct times."
            )
        return values.view(np.int64), unit
    if values.dtype.kind == "f" and not _core.are_all_integers(values):
        return values, None
    is_large = values.dtype in (object, np.uint64)
    return values.astype(object if is_large else np.int64, copy=False), None
