"""Hold-outs with `shuffle=False` and `groups`, which test the last times or the last groups."""

from typing import Any

from foldwise import _core
from foldwise._args import ArgumentError, is_integer, shorten_repr
from foldwise._columns.table import Table
from foldwise._inputs.groups import MULTIPLE_COLUMNS_REMEDY
from foldwise._inputs.time_sizes import TimeSize, convert_time_sizes, is_duration
from foldwise._inputs.times import (
    CoreTimes,
    TimeColumn,
    convert_times,
    has_time_type,
    raise_if_dates_are_text,
    read_times,
)
from foldwise._splitters.balanced_hold_out import encode_groups_for_hold_out

_NUMERIC_TYPES = frozenset([type(None), int, float])


def find_durations(
    test_size: Any, other_name: str, other_size: Any, gap: TimeSize, shuffle: bool, groups: Any
) -> dict[str, TimeSize]:
    """Return the sizes that are durations, which must be all or none of those that are given."""
    if (
        type(gap) is int
        and gap == 0
        and _NUMERIC_TYPES.issuperset(map(type, (test_size, other_size)))
    ):
        return {}
    sizes = {"test_size": test_size, other_name: other_size}
    durations = {name: size for name, size in sizes.items() if is_duration(size)}
    time_arguments = durations | ({} if is_integer(gap) and gap == 0 else {"gap": gap})
    if time_arguments and (shuffle or groups is None):
        name, value = next(iter(time_arguments.items()))
        alternative = "" if name == "gap" else " Otherwise pass a fraction or a row count."
        raise ArgumentError(
            f"{name}={shorten_repr(value)} is measured on times, so it needs shuffle=False and the "
            f"time of each row as groups, but {'shuffle=True' if shuffle else 'groups is None'}."
            f"{alternative}"
        )
    for name, size in sizes.items() if durations else ():
        if name not in durations and (size is not None or name != "train_size"):
            other, duration = next(iter(durations.items()))
            raise ArgumentError(
                f"{other}={shorten_repr(duration)} is a duration, so {name} must be one too, but "
                f"is {shorten_repr(size)}. To split at given dates, use CutoffSplit."
            )
    return durations


def plan_ordered_hold_out(
    groups: Table, sizes: list[int] | dict[str, TimeSize], gap: TimeSize
) -> _core.Scheme:
    """Plan by row counts, the train set first, or by durations, keyed by parameter name."""
    row_counts, durations = (sizes, {}) if isinstance(sizes, list) else (None, sizes)
    time_sizes = convert_time_sizes(durations | {"gap": gap})
    has_ends, counts_times = _has_label_ends(groups), time_sizes.counts_times
    first_column = groups.columns[0] if has_ends else groups.to_key_column(MULTIPLE_COLUMNS_REMEDY)
    ids = None
    if row_counts and not has_time_type(first_column):
        table = Table.from_column(first_column) if has_ends else groups
        encoded = encode_groups_for_hold_out(table, len(row_counts))
        raise_if_dates_are_text(encoded, "groups")
        ids = encoded.labels
    starts: CoreTimes
    if has_ends or not time_sizes.are_counts:
        starts, ends = convert_times(
            read_times(groups, "groups"),
            needs_ranks=counts_times,
            uses_calendar=time_sizes.uses_calendar,
        )
    elif ids is None:
        times = TimeColumn(first_column)
        starts, ends = times.to_ranks() if counts_times else times.to_order(), None
    else:
        starts, ends = _core.RankedTimes(ids), None
    return _core.plan_times_in_order(starts, ends, time_sizes, row_counts, ids)


def _has_label_ends(groups: Table) -> bool:
    """Whether `groups` is a start and an end. A tuple per row is one id, unless it has dates."""
    if groups.n_columns != 2:
        return False
    if all(map(has_time_type, groups.columns)):
        return True
    return not groups.is_one_key and all(each.has_dtype_kind("iuf") for each in groups.columns)
