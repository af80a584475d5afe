"""The table that every container is read into."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from foldwise import _core
from foldwise._columns.column import (
    Column,
    EncodedValues,
    InvalidColumnError,
    combine_columns,
    view_as_integers,
)
from foldwise._types import Array

T = TypeVar("T")


class IndicatorMatrix(NamedTuple):
    """The row and the column of each 1 in a matrix, and the names of the columns if it has any."""

    rows: _core.Labels
    columns: _core.Labels
    names: list[Any] | None = None

    @classmethod
    def from_indices(
        cls, rows: Array, columns: Array, shape: tuple[int, int], names: Any = None
    ) -> IndicatorMatrix:
        return cls(
            _core.Labels(rows.astype(np.int64, copy=False), shape[0]),
            _core.Labels(columns.astype(np.int64, copy=False), shape[1]),
            names,
        )


class Table:
    """Typed columns of one length. Subclasses read them lazily."""

    # The name of the argument, and the container that was read.
    name = "The data"
    source: Any = None
    names: list[Any] | None = None
    # Whether the source is one column of scalars.
    is_vector = False
    # Whether the source is one column of tuples, lists or structs, whose fields are `columns`.
    is_one_key = False
    # Whether its rows are collections of any size, so that it has no columns.
    is_ragged = False
    is_sparse = False
    # Whether its rows are dicts that list their fields in different orders.
    has_mixed_field_order = False
    _columns: list[Column] | None = None
    _key: Column | None = None

    def __init__(self, columns: list[Column], n_rows: int) -> None:
        self._columns, self.n_rows, self.n_columns = columns, n_rows, len(columns)

    @classmethod
    def from_column(cls, column: Column) -> Table:
        table = cls([column], len(column))
        table.is_vector = True
        return table

    @classmethod
    def from_fields(
        cls, fields: list[Column], n_rows: int, names: Any, *, is_one_key: bool
    ) -> Table:
        table = cls(fields, n_rows)
        table.names, table.is_one_key = list(names), is_one_key
        return table

    def __len__(self) -> int:
        return self.n_rows

    @property
    def columns(self) -> list[Column]:
        if self._columns is None:
            self._columns = self._read_with_context(self._read_columns)
        for column in self._columns:
            column.name = self.name
        return self._columns

    def to_key_column(self, remedy: str = "") -> Column:
        """Return the table as one column. `remedy` ends the error for a table that has several."""
        if self.is_one_key:
            self._key = self._key or self._read_with_context(self._read_key)
            self._key.name = self.name
            return self._key
        if self.n_columns != 1:
            message = f"{self.name} must be one column, but has {self.n_columns} columns."
            raise ValueError(f"{message} {remedy}".strip())
        return self.columns[0]

    def to_joint_column(self) -> Column:
        """Return a column with a value for each distinct row."""
        if self.n_columns < 2:
            return self.to_key_column()
        column = combine_columns(self.columns)
        column.name = self.name
        return column

    def find_indicators(self) -> IndicatorMatrix | None:
        """Locate the ones of a 0/1 matrix, or return None if it holds anything else."""
        rows_by_column = []
        for column in self.columns:
            if (rows := find_ones(column)) is None:
                return None
            rows_by_column.append(rows)
        columns = np.repeat(np.arange(self.n_columns), list(map(len, rows_by_column)))
        return IndicatorMatrix.from_indices(
            np.concatenate(rows_by_column), columns, (self.n_rows, self.n_columns), self.names
        )

    def read_ids(self) -> tuple[Column, Array] | None:
        """For rows that are collections of any size, return their items and the row of each."""
        return None

    def _read_columns(self) -> list[Column]:
        raise NotImplementedError

    def _read_key(self) -> Column:
        if not self.columns:
            raise InvalidColumnError("must have at least 1 field, but has 0 fields.")
        return combine_columns(self.columns)

    def _read_with_context(self, read: Callable[[], T]) -> T:
        """Call `read`, and add the name of the argument to its errors."""
        try:
            return read()
        except InvalidColumnError as error:
            raise error.to_argument_error(self.name) from None


class ListTable(Table):
    """A collection per row. Equal lengths form columns, and unequal ones are sets of labels."""

    is_one_key = True

    def __init__(self, lengths: Array, missing: Array | None, *, are_sets: bool = False) -> None:
        """`lengths` has an entry for each row that is not missing."""
        self.lengths, self.missing = lengths, missing
        self.n_rows = len(lengths if missing is None else missing)
        self.is_ragged = are_sets or not lengths.any() or bool((lengths != lengths[0]).any())
        self.n_columns = 0 if self.is_ragged else int(lengths[0])

    def find_indicators(self) -> IndicatorMatrix | None:
        if (ids := self.read_ids()) is None:
            return super().find_indicators()
        labels, rows = ids[0].encode(), ids[1]
        ones = IndicatorMatrix(_core.Labels(rows.astype(np.int64), self.n_rows), labels.labels)
        # A row may list a label twice.
        unique = ones.rows.pair_with(ones.columns).find_first_rows()
        shape = self.n_rows, ones.columns.n_labels
        return IndicatorMatrix.from_indices(
            rows[unique], ones.columns.codes()[unique], shape, labels.list_values() or [None]
        )

    def read_ids(self) -> tuple[Column, Array] | None:
        if not self.is_ragged:
            return None
        rows = np.arange(self.n_rows) if self.missing is None else np.flatnonzero(~self.missing)
        rows = np.repeat(rows, self.lengths)
        try:
            items = self._read_items().mark_non_finite()
        except InvalidColumnError as error:
            raise error.map_row(rows).to_argument_error(self.name) from None
        return items.drop_missing(), rows if items.missing is None else rows[~items.missing]

    def _read_columns(self) -> list[Column]:
        try:
            fields = list(map(self._read_field, range(self.n_columns)))
        except InvalidColumnError as error:
            raise (
                error if self.missing is None else error.map_row(np.flatnonzero(~self.missing))
            ) from None
        return [field.insert_missing(self.missing) for field in fields]

    def _read_field(self, index: int) -> Column:
        raise NotImplementedError

    def _read_items(self) -> Column:
        """Read the concatenated items of all the rows."""
        raise NotImplementedError


def find_ones(column: Column) -> Array | None:
    """Return the rows that hold 1, or None if any is neither 0 nor 1. Missing counts as 0."""
    if len(column.values) == 0:
        return np.empty(0, np.int64)
    if not column.has_dtype_kind("biuf"):
        return None
    values = column.values
    if isinstance(values, EncodedValues):
        values = np.asarray(values.distinct)[values.labels.codes()]
    try:
        ones = _core.find_indicator_positions(np.asarray(view_as_integers(values)))
    except _core.MissingValueError:
        return find_ones(column.mark_non_finite())
    return ones if ones is None or column.missing is None else np.flatnonzero(~column.missing)[ones]
