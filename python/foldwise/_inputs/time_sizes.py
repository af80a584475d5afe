"""Converting the sizes and cut-offs of time splitters into numbers. The core validates them."""

import datetime as dt
import functools
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, is_integer, shorten_repr
from foldwise._columns.timestamps import read_timestamp
from foldwise._containers import is_date_offset, read_offset, read_table, unwrap_scalar
from foldwise._inputs.times import TimeKind

# An int, a float, a timedelta, text such as "7d", or a pandas offset.
TimeSize: TypeAlias = Any

# Every count above the row limit has the same effect, and likewise for durations.
MAX_COUNT = 2**40
_MAX_ATTOSECONDS = 2**126


def read_time_sizes(splitter: Any, *names: str) -> _core.TimeSizes:
    """Read the size parameters in `names`. None means unset, except for `gap` and `embargo`."""
    return convert_time_sizes({name: getattr(splitter, name) for name in names})


def is_duration(size: Any) -> bool:
    """Whether `size` has the type of a duration, valid or not."""
    return isinstance(size, str | dt.timedelta | np.timedelta64) or is_date_offset(size)


def convert_time_sizes(arguments: dict[str, TimeSize]) -> _core.TimeSizes:
    return _core.TimeSizes(
        **{
            name: _read_size(name, size)
            for name, size in arguments.items()
            if size is not None or name in ("gap", "embargo")
        }
    )


def _read_size(name: str, size: Any) -> _core.TimeSize:
    if is_integer(size) and not isinstance(size, bool):
        return _core.TimeSize.from_count(_clip_magnitude(int(size), MAX_COUNT))
    if isinstance(size, str):
        return _core.TimeSize.from_text(name, size)
    if isinstance(size, float | np.floating) and math.isfinite(size):
        # A float is read as its shortest decimal representation, as numeric times are.
        return _core.TimeSize.from_distance(Fraction(str(size)), str(size))
    if offset := read_offset(name, size):
        months, days, attoseconds = (
            _clip_magnitude(field, _MAX_ATTOSECONDS) for field in offset[:3]
        )
        return _core.TimeSize.from_offset(months, days, attoseconds, offset[3], repr(size))
    if isinstance(size, dt.timedelta | np.timedelta64) and (timestamp := read_timestamp(size)):
        attoseconds = _clip_magnitude(timestamp.attoseconds, _MAX_ATTOSECONDS)
        return _core.TimeSize.from_timedelta(attoseconds, repr(size))
    if isinstance(size, np.timedelta64) and _has_month_unit(size):
        months = int(size.astype("m8[M]").view(np.int64))
        return _core.TimeSize.from_offset(months, 0, 0, True, repr(size))
    raise ArgumentError(
        f"{name} must be a count of times (an int), a duration such as '7d' or a timedelta, or a "
        f"distance between numeric times (a float), but is {shorten_repr(size)}."
    )


def _has_month_unit(size: np.timedelta64) -> bool:
    return np.datetime_data(size.dtype)[0] in ("M", "Y") and not np.isnat(size)


def _clip_magnitude(number: int, limit: int) -> int:
    return max(-limit, min(number, limit))


def read_cutoffs(cutoffs: Any) -> _core.CutoffList:
    """Read one cut-off, or a sequence or a column of them."""
    # Zoned times are not cached, because both readings of an ambiguous local time compare equal.
    if isinstance(cutoffs, str | dt.date) and getattr(cutoffs, "tzinfo", None) is None:
        return _read_single_cutoff(cutoffs)
    if isinstance(cutoffs, np.ndarray) and cutoffs.ndim == 0:
        cutoffs = cutoffs[()]
    has_zone = False
    if isinstance(cutoffs, str) or not isinstance(cutoffs, Iterable):
        cutoffs = [cutoffs]
    elif not isinstance(cutoffs, list | tuple | set):
        # Iterating over a column would turn its values into Python objects of another precision.
        column = read_table(cutoffs, "cutoffs").to_key_column()
        encoded, has_zone = column.encode(), column.zone is not None
        values = encoded.distinct.take(encoded.labels.to_int64_codes())
        cutoffs = values if isinstance(values, np.ndarray) else values.tolist()
    return _core.CutoffList([_read_cutoff(cutoff, has_zone) for cutoff in cutoffs])


# A splitter reads its cut-offs in each call, which on small data costs more than the split.
@functools.lru_cache(maxsize=16, typed=True)
def _read_single_cutoff(cutoff: str | dt.date) -> _core.CutoffList:
    return _core.CutoffList([_read_cutoff(cutoff, False)])


def _read_cutoff(cutoff: Any, has_zone: bool) -> tuple[Fraction | int, TimeKind, bool, str]:
    cutoff = unwrap_scalar(cutoff)
    is_float = isinstance(cutoff, float | np.floating) and math.isfinite(cutoff)
    if is_float or (is_integer(cutoff) and not isinstance(cutoff, bool)):
        return Fraction(str(cutoff)), "numbers", False, str(cutoff)
    if isinstance(cutoff, str):
        # ISO 8601 also names a month.
        if parsed := _core.parse_time(f"{cutoff}-01" if len(cutoff) == 7 else cutoff):
            return parsed[0], "dates", parsed[1], cutoff
    elif type(cutoff).__name__ != "NaTType" and (timestamp := read_timestamp(cutoff)):
        kind: TimeKind = "durations" if timestamp.kind == "duration" else "dates"
        has_zone = has_zone or timestamp.kind == "zoned date"
        return timestamp.attoseconds, kind, has_zone, str(cutoff)
    raise ArgumentError(
        "Each item of cutoffs must be a number, a date, a timestamp, or ISO 8601 text such as "
        f"'2024-03-01', but one is {shorten_repr(cutoff)}."
    )
