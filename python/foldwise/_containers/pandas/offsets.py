"""pandas' date offsets, as months, days and attoseconds."""

import sys
from typing import Any

from foldwise._args import is_integer
from foldwise._columns.timestamps import SECOND
from foldwise._containers.library import is_instance_of

_MONTHS = {"years": 12, "months": 1}
_DAYS = {"weeks": 7, "days": 1}
_ATTOSECONDS = {
    "hours": 3600 * SECOND,
    "minutes": 60 * SECOND,
    "seconds": SECOND,
    "milliseconds": SECOND // 10**3,
    "microseconds": SECOND // 10**6,
    "nanoseconds": SECOND // 10**9,
}


def is_date_offset(value: Any) -> bool:
    return is_instance_of(value, "pandas.tseries.offsets", "BaseOffset")


def read_offset(name: str, offset: Any) -> tuple[int, int, int, bool] | None:
    """Return an offset's fields, and whether it moves the wall clock. None if it is no offset."""

    def is_offset(class_name: str) -> bool:
        return is_instance_of(offset, "pandas.tseries.offsets", class_name)

    if not is_date_offset(offset):
        return None
    # A tick is elapsed time. Before pandas 3, `Day` is one.
    amounts, is_wall_clock = None, not is_offset("Tick")
    if is_offset("Day"):
        amounts = {"days": 1}
    elif is_offset("Tick"):
        amounts = {"nanoseconds": offset.base.nanos}
    elif is_offset("Week"):
        amounts = {"weeks": 1} if offset.weekday is None else None
    elif type(offset).__name__ == "DateOffset" and not (offset.kwds or offset.normalize):
        return read_offset(name, sys.modules["pandas"].offsets.Day(offset.n))
    elif type(offset).__name__ == "DateOffset":
        amounts = offset.kwds
        is_wall_clock = not amounts.keys() <= _ATTOSECONDS.keys()
    units = _MONTHS | _DAYS | _ATTOSECONDS
    if (
        amounts is None
        or offset.normalize
        or not all(unit in units and is_integer(amount) for unit, amount in amounts.items())
    ):
        raise ValueError(
            f"{name}={offset!r} is anchored, or is not an integer number of fixed units, so its "
            "duration is undefined. Pass a duration such as '7d' or '1mo'. For business days, use "
            "an int, which counts distinct times."
        )
    months, days, attoseconds = (
        sum(int(offset.n * amount) * lengths.get(unit, 0) for unit, amount in amounts.items())
        for lengths in (_MONTHS, _DAYS, _ATTOSECONDS)
    )
    return months, days, attoseconds, is_wall_clock
