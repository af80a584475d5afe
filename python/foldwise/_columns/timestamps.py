"""Exact integer values of dates and durations, of any class or unit."""

import datetime as dt
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

# Timestamps are in attoseconds, NumPy's finest unit.
SECOND = 10**18
_UNIT_LENGTHS = {
    "W": 604800 * SECOND,
    "D": 86400 * SECOND,
    "h": 3600 * SECOND,
    "m": 60 * SECOND,
} | {
    unit: SECOND // 1000**power
    for power, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}
_EPOCH = dt.datetime(1970, 1, 1)


class Timestamp(NamedTuple):
    """A duration, or a time as the duration since 1970."""

    kind: Literal["date", "zoned date", "duration"]
    attoseconds: int


def get_unit_length(dtype: np.dtype[Any]) -> int | None:
    """Return the length of a NumPy time unit, or None if it has no fixed length."""
    unit, multiple = np.datetime_data(dtype)
    return _UNIT_LENGTHS[unit] * multiple if unit in _UNIT_LENGTHS else None


def to_fixed_unit(times: Any) -> Any:
    """Convert datetime64 months and years to their first days."""
    return (
        times.astype("M8[D]")
        if times.dtype.kind == "M" and not get_unit_length(times.dtype)
        else times
    )


def read_timestamp(value: Any) -> Timestamp | None:
    """Return None for anything but a date or a duration of fixed length."""
    # A pandas Period is read as its start.
    value = getattr(value, "start_time", value)
    offset = value.utcoffset() if isinstance(value, dt.datetime) else None
    kind: Any = "date" if offset is None else "zoned date"
    if isinstance(value, dt.datetime | dt.timedelta) and hasattr(value, "asm8"):
        # pandas' subclasses hold nanoseconds.
        value = value.asm8
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = to_fixed_unit(value)
        ticks, tick = int(value.view(np.int64)), get_unit_length(value.dtype)
        if np.isnat(value) or (tick is None and ticks != 0):
            return None
        return Timestamp(kind if value.dtype.kind == "M" else "duration", ticks * (tick or 0))
    if isinstance(value, dt.datetime):
        value = value.replace(tzinfo=None) - _EPOCH - (offset or dt.timedelta())
    elif isinstance(value, dt.date):
        value = value - _EPOCH.date()
    elif isinstance(value, dt.timedelta):
        kind = "duration"
    else:
        return None
    return Timestamp(kind, value // dt.timedelta.resolution * _UNIT_LENGTHS["us"])


def to_numpy_time(value: dt.datetime | dt.time) -> np.datetime64 | np.timedelta64:
    """Convert a zoned datetime to UTC, or a time of day to a duration, as Arrow stores them."""
    if isinstance(value, dt.time):
        return np.timedelta64(dt.datetime.combine(_EPOCH, value, None) - _EPOCH)
    if hasattr(value, "asm8"):
        return np.datetime64(value.asm8)
    offset = np.timedelta64(value.utcoffset() or dt.timedelta())
    return np.datetime64(value.replace(tzinfo=None)) - offset


def join_zone_names(zones: Iterable[Any]) -> str:
    """Name the zones of one column. No calendar accepts the name of several."""
    return " and ".join(sorted(set(map(get_zone_name, zones))))


def get_zone_name(zone: Any) -> str:
    """Return an IANA name or an offset such as "+05:30", if the tzinfo exposes one."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is not None:
        sign = "-" if offset < dt.timedelta() else "+"
        return f"{sign}{str(abs(offset)).zfill(8).removesuffix(':00')}"
    # dateutil exposes only the path of the file that it read.
    match = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(.+)'\)", repr(zone))
    return match[1] if match else repr(zone)
