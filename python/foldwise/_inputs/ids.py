"""Matches the ids of several columns with each other."""

from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, shorten_repr, warn
from foldwise._columns.column import ColumnValues, EncodedValues, InvalidColumnError
from foldwise._containers import read_objects, read_vector
from foldwise._types import Array


def encode_union(columns: list[EncodedValues], name: str) -> EncodedValues:
    """Encode the concatenation of the distinct values of all the columns."""
    distinct: list[Any] = [column.get_exact_values() for column in columns]
    try:
        if all(
            isinstance(each, np.ndarray) and each.dtype == distinct[0].dtype != object
            for each in distinct
        ):
            return read_vector(np.concatenate(distinct)).encode()
        values = list(chain.from_iterable(map(_to_objects, distinct)))
        if any(column.exact_numbers is not None for column in columns) and Decimal in map(
            type, values
        ):
            # Among decimals, a float matches the decimal that it prints as.
            values = [
                Decimal(str(each)) if type(each) is float and each % 1 else each for each in values
            ]
        return read_objects(values).encode()
    except InvalidColumnError as error:
        raise error.map_row(None).to_argument_error(name) from None


def rank_in_union(columns: list[EncodedValues], name: str) -> tuple[list[Array], int]:
    """Rank each column's distinct values among those of all, and count the latter."""
    ids = encode_union(columns, name).labels
    return _split_by_column(ids.to_int64_codes(), columns), ids.n_labels


def _split_by_column(codes: Array, columns: list[EncodedValues]) -> list[Array]:
    """Split the codes of a union into one array for the distinct values of each column."""
    return np.split(codes, np.cumsum([column.labels.n_labels for column in columns])[:-1])


def concatenate_ids(columns: list[EncodedValues], name: str) -> EncodedValues:
    """Encode the concatenated rows of all the columns."""
    union = encode_union(columns, name)
    tables = _split_by_column(union.labels.to_int64_codes().astype(np.uint32), columns)
    codes = [column.labels.decode(table) for column, table in zip(columns, tables, strict=True)]
    labels = _core.Labels(np.concatenate(codes), union.labels.n_labels)
    return EncodedValues(labels, lambda: union.distinct)


def group_comparable_ids(columns: dict[int, EncodedValues]) -> list[dict[int, EncodedValues]]:
    """Return each set of two or more columns, by index, whose ids can be equal."""
    by_type: dict[str, dict[int, EncodedValues]] = {}
    for index, column in columns.items():
        if column.labels.n_labels:
            by_type.setdefault(_classify_ids(column.distinct), {})[index] = column
    numbers = by_type.get("number", {})
    if "str" in by_type and all(column.exact_numbers is None for column in numbers.values()):
        # One non-numeric cell makes a CSV reader return all the numbers of its column as text.
        by_type.pop("number", None)
        by_type["str"] |= {index: _format_numbers(column) for index, column in numbers.items()}
    return [dict(sorted(each.items())) for each in by_type.values() if len(each) > 1]


def _format_numbers(column: EncodedValues) -> EncodedValues:
    numbers: Any = column.distinct
    if numbers.dtype.kind == "f" and _core.are_all_integers(np.ascontiguousarray(numbers)):
        numbers = numbers.astype(np.int64)
    if numbers.dtype.kind in "iu":
        text = numbers.astype(str)
    else:
        # As objects, integers of any size keep all their digits.
        numbers = numbers.astype(object)
        text = np.where(numbers % 1 == 0, np.char.mod("%d", numbers), numbers.astype(str))
    values: Any = read_vector(text).require_complete_values()
    return EncodedValues(column.labels, lambda: values)


def find_common_id(columns: list[EncodedValues]) -> tuple[int, int, Any] | None:
    """Return the indices of two columns and a value that both have, if there is one."""
    for same_type in group_comparable_ids(dict(enumerate(columns))):
        indices, comparable = list(same_type), list(same_type.values())
        try:
            union = encode_union(comparable, "groups")
        except ArgumentError:
            continue
        if len(repeated := np.flatnonzero(union.labels.counts() > 1)):
            column_indices = np.repeat(indices, [column.labels.n_labels for column in comparable])
            first, second = column_indices[union.labels.codes() == repeated[0]][:2].tolist()
            return first, second, union.list_values(repeated[:1])[0]
    return None


def find_spelling_variants(ids: EncodedValues, *, ignore_case: bool) -> tuple[str, str] | None:
    """Return two distinct ids that are equal after trimming, and lowercasing if `ignore_case`."""
    return _find_spelling_variants(ids.distinct, ignore_case) if ids.is_text else None


def warn_if_padded(ids: ColumnValues, name: str) -> None:
    if pair := _find_spelling_variants(ids, ignore_case=False):
        first, second = map(shorten_repr, pair)
        warn(
            f"{name} has the ids {first} and {second}, which differ only in surrounding "
            "whitespace. They are separate groups, so one can be in the train set and the other "
            "in the test set. If they identify one group, strip them, for example with "
            "Series.str.strip()."
        )


def _find_spelling_variants(ids: ColumnValues, ignore_case: bool) -> tuple[str, str] | None:
    if not isinstance(ids, _core.Text) or not (rows := ids.find_spelling_variants(ignore_case)):
        return None
    first, second = sorted(ids.take(np.array(rows, np.int64)).tolist())
    return first, second


def _classify_ids(values: ColumnValues) -> str:
    """Return the name of the type within which values can be equal."""
    if isinstance(values, _core.Text):
        return "str" if values.is_str else "bytes"
    if values.dtype.kind in "biuf" or (values.dtype == object and isinstance(values[0], int)):
        return "number"
    return type(values[0]).__name__


def _to_objects(values: ColumnValues) -> list[Any]:
    # `tolist` converts nanosecond times to integers.
    return list(
        values if isinstance(values, np.ndarray) and values.dtype.kind in "Mm" else values.tolist()
    )
