"""Encodes arbitrary hashable, ordered objects."""

import datetime as dt
import math
from collections import Counter
from decimal import Decimal
from enum import Enum
from itertools import chain, compress, filterfalse
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import shorten_repr
from foldwise._columns.column import Column, EncodedValues, InvalidColumnError
from foldwise._columns.timestamps import join_zone_names, read_timestamp
from foldwise._containers.library import is_instance_of
from foldwise._types import Array

_UTC_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
# These are never missing, and need no conversion to be compared.
_PRIMITIVE_TYPES = {bool, int, str, bytes, dt.date, dt.datetime, dt.time, dt.timedelta}


def encode_objects(items: list[Any]) -> Column:
    first = next(filterfalse(is_missing, items), None)
    surrogates = _compute_surrogate_keys(items, first)
    keys = surrogates or (list(map(_to_hashable, items)) if _needs_normalization(first) else items)
    try:
        by_appearance, distinct = _core.factorize_objects(keys)
        if surrogates:
            distinct = [
                _to_hashable(items[row]) for row in by_appearance.find_first_rows().tolist()
            ]
        is_missing_label = _find_missing(distinct)
        missing = (
            by_appearance.decode(is_missing_label.view(np.uint8)).view(bool)
            if is_missing_label.any()
            else None
        )
    except TypeError as error:
        missing = _find_missing(keys)
        if not missing.any():
            raise InvalidColumnError(
                f"holds values that cannot be labels ({error}). Convert them to a hashable type."
            ) from None
    if missing is not None and (floats := _to_floats_if_infinite(items, missing)) is not None:
        return Column(floats)
    if missing is not None:
        present = list(compress(items, ~missing))
        primitives = _core.read_objects(present)
        try:
            column = encode_objects(present) if primitives is None else Column(primitives)
            return column.insert_missing(missing)
        except InvalidColumnError:
            raise InvalidColumnError(
                f"has a missing or infinite value, first at row {missing.argmax()}. The value is "
                f"{shorten_repr(items[missing.argmax()])}."
            ) from None
    is_primitive = set(map(type, distinct)) <= _PRIMITIVE_TYPES | {tuple}
    values = distinct if is_primitive else list(map(_to_comparable, distinct))
    has_numpy_times = {np.datetime64, np.timedelta64} & set(map(type, values))
    try:
        ranks = _rank_times(values) if has_numpy_times else _rank_objects(values)
    except TypeError as error:
        raise _make_unordered_error(values, by_appearance, error) from None

    def sort_values() -> list[Any]:
        return list(map(values.__getitem__, ranks.find_first_rows().tolist()))

    labels = by_appearance.relabel(ranks)
    encoded = EncodedValues(labels, lambda: _to_vector(sort_values()), may_be_text=False)
    if not is_primitive and _are_numbers(values):
        encoded.exact_numbers = np.fromiter(sort_values(), object, len(values))
    column = Column(encoded)
    if isinstance(first, dt.datetime) and first.tzinfo is not None:
        zones = list(map(attrgetter("tzinfo"), items))
        column.zone = join_zone_names(dict(zip(map(id, zones), zones, strict=True)).values())
    return column


def _compute_surrogate_keys(items: list[Any], first: Any) -> list[Any] | None:
    """Return keys that are equal where the items are, and whose comparison is implemented in C."""
    is_uuid = is_instance_of(first, "uuid", "UUID")
    is_zoned = type(first) is dt.datetime and first.tzinfo is not None
    if not (is_uuid or is_zoned) or set(map(type, items)) != {type(first)}:
        return None
    try:
        return [item.int for item in items] if is_uuid else [item - _UTC_EPOCH for item in items]
    except TypeError:
        return None


def _to_floats_if_infinite(items: list[Any], missing: Array) -> Array | None:
    """Return numbers as floats if some are infinite, since a mask would merge those with NaN."""
    infinite = [isinstance(item, float) and math.isinf(item) for item in compress(items, missing)]
    if not any(infinite):
        return None
    present = list(compress(items, ~missing))
    if not all(
        isinstance(item, float) or (type(item) is int and abs(item) <= 2**53) for item in present
    ):
        return None
    floats, rows = np.full(len(items), np.nan), np.flatnonzero(missing)[infinite]
    floats[~missing], floats[rows] = present, list(map(items.__getitem__, rows))
    return floats


def _rank_objects(values: list[Any]) -> _core.Labels:
    values = _compute_surrogate_keys(values, values[0]) or values
    order = sorted(range(len(values)), key=values.__getitem__)
    return _core.Labels(np.argsort(order), len(order))


def _rank_times(values: list[Any]) -> _core.Labels:
    """Rank by exact timestamps, since NumPy overflows when it compares times in two units."""
    timestamps = [timestamp for timestamp in map(read_timestamp, values) if timestamp]
    if len(timestamps) < len(values) or len({timestamp.kind for timestamp in timestamps}) > 1:
        raise TypeError(
            "dates, zoned dates, durations and other types cannot be compared with each other"
        )
    return encode_objects([timestamp.attoseconds for timestamp in timestamps]).encode().labels


def _make_unordered_error(
    distinct: list[Any], labels: _core.Labels, cause: TypeError
) -> InvalidColumnError:
    type_names = [type(value).__name__ for value in distinct]
    row_counts: Counter[str] = Counter()
    for type_name, count in zip(type_names, labels.counts().tolist(), strict=True):
        row_counts[type_name] += count
    if len(row_counts) == 1:
        return InvalidColumnError(
            f"has no order: its {type_names[0]} values, such as {shorten_repr(distinct[0])}, "
            f"cannot be sorted ({cause}). Convert it to one ordered type."
        )
    # Among numbers, the likely mistake is a text cell. Otherwise it is the rarest type.
    is_numeric = "str" in row_counts and not row_counts.keys().isdisjoint(("int", "float"))
    label = type_names.index("str" if is_numeric else row_counts.most_common()[-1][0])
    return InvalidColumnError(
        f"mixes the types {' and '.join(sorted(row_counts))}, which cannot be ordered together. "
        "Convert it to one type, or correct or drop values such as "
        f"{shorten_repr(distinct[label])}",
        row=int(labels.find_first_rows()[label]),
    )


def _needs_normalization(value: Any) -> bool:
    """Whether objects like this one are unhashable, or hash or compare incorrectly as labels."""
    if isinstance(value, tuple):
        return any(map(_needs_normalization, value))
    is_zoned = isinstance(value, dt.datetime) and value.tzinfo is not None
    return is_zoned or isinstance(value, list | set | dict) or _is_array(value)


def _is_array(value: Any) -> bool:
    is_scalar = isinstance(value, np.generic) and not isinstance(value, np.void)
    return hasattr(value, "__array__") and not is_scalar


def _to_hashable(value: Any) -> Any:
    if (
        isinstance(value, dt.datetime)
        and value.tzinfo
        and (offset := value.utcoffset()) is not None
    ):
        # Within one zone Python compares local times, which merges the hour that DST repeats.
        if is_instance_of(value, "pandas", "Timestamp"):
            return value.astimezone(dt.UTC)
        return value.replace(tzinfo=dt.timezone(offset))
    if _is_array(value):
        # Some tensors hash by identity, which would put every row in a group of its own.
        value = (
            value if hasattr(value, "__cuda_array_interface__") else np.asanyarray(value)
        ).tolist()
    if isinstance(value, set | dict):
        value = sorted(value.items() if isinstance(value, dict) else value, key=repr)
    return tuple(map(_to_hashable, value)) if isinstance(value, list | tuple) else value


def _to_comparable(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    # NumPy compares some of its numbers by way of float64.
    is_number = isinstance(value, np.number | np.bool_) and not isinstance(value, np.timedelta64)
    return value.item() if is_number else value


def _find_missing(values: list[Any]) -> Array:
    types = set(map(type, values))
    if types == {tuple}:
        types = set(map(type, chain.from_iterable(values)))
    if types <= _PRIMITIVE_TYPES:
        return np.zeros(len(values), bool)
    return np.fromiter(map(is_missing, values), bool, len(values))


def is_missing(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(is_missing, value))
    if isinstance(value, Decimal):
        return not value.is_finite()
    if isinstance(value, float | np.floating):
        return not np.isfinite(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _are_numbers(values: list[Any]) -> bool:
    types = set(map(type, values))
    return np.timedelta64 not in types and all(issubclass(cls, Real | Decimal) for cls in types)


def _to_vector(values: list[Any]) -> Array:
    """Give ascending numbers the dtype that they would have had in an array."""
    if _are_numbers(values):
        integers = list(map(int, values))
        if integers != values:
            return np.array(list(map(float, values)))
        values = integers
        if integers[0] >= -(2**63) and integers[-1] < 2**63:
            return np.array(integers, np.int64)
    return np.fromiter(values, object, len(values))
