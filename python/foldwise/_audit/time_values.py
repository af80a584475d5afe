"""Times as NumPy values and as text, for reports and axes."""

import datetime as dt
from typing import Any

import numpy as np

from foldwise._columns.timestamps import SECOND, read_timestamp
from foldwise._inputs.times import TimeColumn
from foldwise._types import Array

_MICROSECOND = SECOND // 10**6
_MIN_DATE, _MAX_DATE = np.datetime64("0001-01-03"), np.datetime64("9999-12-29")


def get_time_values(times: TimeColumn, ranks: Array) -> Array:
    """Return the distinct times at `ranks`. Those with a time zone are in UTC."""
    encoded = times.encode()
    if times.kind == "ordered categories":
        return np.array(list(map(str, encoded.list_values(ranks))), object)
    values = np.asarray(encoded.distinct).take(ranks)
    if values.dtype != object or times.kind == "numbers":
        return values
    ticks = [time.attoseconds // _MICROSECOND for time in map(read_timestamp, values) if time]
    return np.array(ticks, np.int64).view("M8[us]" if times.kind == "dates" else "m8[us]")


def get_local_times(times: TimeColumn, ranks: Array) -> Array:
    """Return the distinct times at a few `ranks`, as wall-clock times in their time zone."""
    values = get_time_values(times, ranks)
    if times.zone is None or values.dtype.kind != "M":
        return values
    zone = load_time_zone(times.zone)
    instants = np.clip(values.astype("M8[s]"), _MIN_DATE, _MAX_DATE).tolist()
    offsets = [each.replace(tzinfo=dt.UTC).astimezone(zone).utcoffset() for each in instants]
    local: Array = values + np.array(offsets, "m8[s]")
    return local


def is_in_calendar_range(dates: Array) -> bool:
    """Whether `datetime` can hold all of these."""
    days = dates.astype("M8[D]")
    return bool(((days >= _MIN_DATE) & (days <= _MAX_DATE)).all())


def load_time_zone(name: str | None) -> dt.tzinfo:
    """Return the zone of an IANA name or an offset such as "+05:30", or UTC if it is unknown."""
    import zoneinfo

    try:
        if name and name[0] in "+-":
            return dt.datetime.strptime(name, "%z").tzinfo or dt.UTC
        return zoneinfo.ZoneInfo(name) if name else dt.UTC
    except (KeyError, OSError, ValueError):
        return dt.UTC


def format_time(value: Any) -> str:
    """Return a time without trailing zero fields, or "" for that of an empty set."""
    if value is None or value != value:
        return ""
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, unit="auto")).replace("T", " ")
    return str(value)
