"""The fold of each group, as a table that can be stored, extended and joined."""

import datetime as dt
from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from foldwise import _core
from foldwise._args import check_integer, require_min_count, resolve_random_state, shorten_repr
from foldwise._columns.column import Column, EncodedValues
from foldwise._columns.table import Table
from foldwise._columns.timestamps import to_numpy_time
from foldwise._containers import (
    concatenate_keys,
    count_rows,
    export_keys,
    raise_if_unsplittable,
    read_if_unsized,
    read_objects,
    read_table,
    require_length,
    take_keys,
    take_target,
)
from foldwise._folds.folds import Folds
from foldwise._inputs.alignment import require_aligned_indexes
from foldwise._inputs.groups import (
    MULTIPLE_COLUMNS_REMEDY,
    encode_groups,
    require_groups,
    warn_if_groups_are_padded,
)
from foldwise._inputs.ids import concatenate_ids
from foldwise._inputs.target import StratifyMode, check_stratify, read_target
from foldwise._types import Array, RandomStateLike

# float64 holds every integer up to this one.
_MAX_TOTAL_COUNT = 2**53
_UNPINNED = 2**32 - 1


class _PreviousTable(NamedTuple):
    keys: Table
    # The fold of each of its rows.
    folds: Array
    # For each current group, its row in this table, or -1.
    row_of_group: Array
    absent_rows: Array
    # The order that sorts the current groups, followed by the absent ones.
    order: Array


def fold_table(
    groups: Any,
    y: Any = None,
    *,
    counts: Any = None,
    n_splits: int = 5,
    stratify: StratifyMode = "auto",
    previous: Any = None,
    random_state: RandomStateLike = None,
) -> dict[str, Any]:
    """Assign each group to a fold, as `BalancedGroupKFold` does, in a table that can be extended.

    Parameters
    ----------
    groups : array-like of shape (n_samples,)
        The group of each row. A key may be a tuple, a struct or an entry of a `MultiIndex`.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The target to balance.
    counts : array-like of int of shape (n_samples,), optional
        The number of rows that each row represents, so that the result of `GROUP BY group, y`
        gives the same table as the rows themselves. Rows with a count of 0 are dropped.
    n_splits : int, default=5
        The number of folds, at least 2.
    stratify : {"auto", "classes", "quantiles", "labels"} or None, default="auto"
        How `y` is interpreted. "auto" infers it from the values, and None ignores `y`.
    previous : dict or data frame, optional
        An earlier result. Its groups keep their folds, including groups that are now absent, and
        new groups are assigned so as to restore the balance.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. Pass an int for a reproducible table.

    Returns
    -------
    dict
        The columns "group" and "fold", each of shape (n_groups,), sorted by group. The keys keep
        their type through `pandas.DataFrame`, `polars.DataFrame` and `pyarrow.table`. They also
        keep their container, except where that would lose their type: Polars and Arrow keys with
        a time zone or nested times become a pandas Series, and other nested Polars keys become an
        Arrow array.

    Raises
    ------
    ValueError
        If there are fewer groups than folds, if `counts` are not non-negative integers, or if
        `previous` has incompatible keys or folds, or no key in common with `groups`.

    See Also
    --------
    BalancedGroupKFold : The splitter with the same assignment.
    hash_folds : Folds that need no stored table.

    Examples
    --------
    >>> table = fold_table(["a", "b", "c"], counts=[30, 20, 10], n_splits=2, random_state=0)
    >>> table
    {'group': ['a', 'b', 'c'], 'fold': array([1, 0, 0], dtype=int8)}
    >>> fold_table(["a", "b", "d"], counts=[30, 20, 9], n_splits=2, previous=table)
    {'group': ['a', 'b', 'c', 'd'], 'fold': array([1, 0, 0, 0], dtype=int8)}
    """
    n_folds, source = (
        check_integer("n_splits", n_splits, 2, _core.MAX_ROWS),
        resolve_random_state(random_state),
    )
    check_stratify(stratify)
    require_aligned_indexes(groups=groups, y=y, counts=counts)
    keys, y, weights = _drop_zero_counts(require_groups(groups), read_if_unsized(y, "y"), counts)
    labels = warn_if_groups_are_padded(_encode_keys(keys)).labels
    first_rows = labels.find_first_rows()
    earlier = None if previous is None else _read_previous(previous, keys, first_rows, n_folds)
    n_groups = labels.n_labels + (len(earlier.absent_rows) if earlier else 0)
    require_min_count(
        f"n_splits={n_folds}", n_folds, n_groups, "distinct groups", "Lower n_splits."
    )

    folds = np.full(labels.n_labels, -1, np.min_scalar_type(-n_folds))
    if earlier:
        folds[:] = np.append(earlier.folds, -1)[earlier.row_of_group]
    if (folds < 0).any():
        target = read_target(y, "y", stratify, weights=weights)
        n_rows = len(keys) if weights is None else int(weights.sum())
        units, pinned = _build_pinned_units(folds, n_folds)
        strata = target.build_fold_strata(n_rows, n_folds)
        scheme = _core.plan_balanced_k_fold(
            len(keys), strata, labels.relabel(units), n_folds, 1, source, pinned
        )
        folds = Folds._from_scheme(scheme).fold_ids()[first_rows]

    column = take_keys(keys, first_rows)
    if earlier and len(earlier.absent_rows):
        column = take_keys(_append_absent_groups(column, earlier), earlier.order)
        folds = np.append(folds, earlier.folds[earlier.absent_rows].astype(folds.dtype))[
            earlier.order
        ]
    if not (group_counts := np.bincount(folds, minlength=n_folds)).all():
        raise ValueError(
            f"Fold {group_counts.argmin()} of n_splits={n_folds} would be empty, as the "
            f"{len(earlier.keys) if earlier else 0} groups of previous have fixed folds. Pass the "
            "n_splits that produced previous, or omit previous."
        )
    return {"group": export_keys(column), "fold": folds}


def _append_absent_groups(column: Any, earlier: _PreviousTable) -> Table:
    """Append the previous groups that are now absent, in the type of the current ones."""
    absent = take_keys(earlier.keys, earlier.absent_rows)
    try:
        joined = read_table(concatenate_keys(column, absent), "groups")
    except Exception as error:
        raise _make_cast_error(column, earlier, earlier.absent_rows, f" ({error})") from error
    # Some casts wrap or round instead of raising.
    appended_rows = np.arange(len(column), len(joined))
    actual, expected = _rank_keys(joined, appended_rows, earlier.keys, earlier.absent_rows)
    if len(changed_rows := earlier.absent_rows[actual != expected]):
        raise _make_cast_error(column, earlier, changed_rows)
    return joined


def _make_cast_error(
    column: Any, earlier: _PreviousTable, rows: Array, cause: str = ""
) -> ValueError:
    keys = earlier.keys.to_joint_column().take(rows).encode().list_values()
    key_type = getattr(column, "dtype", getattr(column, "type", type(column).__name__))
    return ValueError(
        f"previous has a group that is not representable in the dtype of groups, {key_type}: "
        f"at least one of {shorten_repr(keys)} cannot be cast losslessly{cause}. "
        "Cast groups to the dtype of "
        "previous['group']."
    )


def _rank_keys(current: Table, rows: Array, previous: Table, previous_rows: Array) -> list[Array]:
    """Rank some keys of each table among those of both.

    Fields are compared one by one, so that tuples, dicts and structs all match each other.
    """
    is_ragged = current.is_ragged or previous.is_ragged
    fields, previous_fields = (
        [table.to_key_column()] if is_ragged else table.columns for table in (current, previous)
    )
    zones, previous_zones = ([field.zone for field in each] for each in (fields, previous_fields))
    if [zone is None for zone in zones] != [zone is None for zone in previous_zones]:
        raise ValueError(
            "previous has keys of another type than groups: their field counts are "
            f"{len(previous_zones)} and {len(zones)}, and their time zones are {previous_zones} "
            f"and {zones}. Cast one to the type of the other."
        )
    ranks = None
    for field, previous_field in zip(fields, previous_fields, strict=True):
        pair = [_encode_field(field.take(rows)), _encode_field(previous_field.take(previous_rows))]
        labels = concatenate_ids(pair, "previous, together with groups,").labels
        ranks = labels if ranks is None else ranks.pair_with(labels)
    assert ranks is not None, "a key has a field"
    return np.split(ranks.to_int64_codes(), [len(rows)])


def _encode_field(column: Column) -> EncodedValues:
    """Encode a field, with Python objects in the form that they have when read from Arrow."""
    encoded = column.encode()
    objects = encoded.list_values() if column.has_dtype_kind("O") else []
    converted: list[Any]
    if objects and isinstance(objects[0], UUID):
        converted = [each.bytes for each in objects]
    elif objects and (column.zone is not None or isinstance(objects[0], dt.time)):
        converted = list(map(to_numpy_time, objects))
    elif objects and hasattr(objects[0], "closed_left"):
        converted = [(interval.left, interval.right) for interval in objects]
    else:
        return encoded
    return read_objects(converted).take(encoded.labels.to_int64_codes()).encode()


def _encode_keys(keys: Table) -> EncodedValues:
    encoded = encode_groups(keys)
    # Sorting by field gives tuples, dicts and structs the same order.
    return keys.to_joint_column().encode() if keys.n_columns > 1 else encoded


def _drop_zero_counts(keys: Table, y: Any, counts: Any) -> tuple[Table, Any, Array | None]:
    n_rows = count_rows(keys)
    require_length(n_rows, y, "y", "groups")
    if counts is None:
        return keys, y, None
    column = read_table(counts, "counts").to_key_column()
    require_length(n_rows, column, "counts", "groups")
    numbers = _read_integers(column, "counts")
    if (minimum := numbers.min(initial=0)) < 0:
        raise ValueError(
            f"counts must not be negative, but has {minimum} at row {numbers.argmin()}. Pass the "
            "number of rows that each row represents."
        )
    if (total := numbers.sum(dtype=np.float64)) >= _MAX_TOTAL_COUNT:
        raise ValueError(
            f"The sum of counts must be less than 2**53, but is {total:.6g}. Divide counts by a "
            "constant."
        )
    if not numbers.all():
        kept = np.flatnonzero(numbers)
        keys.to_key_column(MULTIPLE_COLUMNS_REMEDY)
        keys, numbers = read_table(take_keys(keys, kept), "groups"), numbers[kept]
        y = None if y is None else take_target(y, kept)
    return keys, y, numbers.astype(np.uint64)


def _read_integers(column: Column, name: str) -> Array:
    requirement = f"{name} must hold integers"
    if column.missing is None and column.has_fractions():
        numbers = column.to_numbers(np.float64, requirement)
        row = int((numbers % 1 != 0).argmax())
        raise ValueError(f"{requirement}, but has {numbers[row]} at row {row}. Round {name}.")
    return column.to_numbers(np.int64, requirement)


def _build_pinned_units(folds: Array, n_folds: int) -> tuple[_core.Labels, Array]:
    """Merge each fold's assigned groups into a unit. Return the units and their folds."""
    unit_keys = np.where(folds < 0, n_folds + np.arange(len(folds), dtype=np.int64), folds)
    units = _core.encode_values(unit_keys)
    pinned = unit_keys[units.find_first_rows()]
    return units, np.where(pinned < n_folds, pinned, _UNPINNED).astype(np.uint32)


def _read_previous(
    previous: Any, current: Table, first_rows: Array, n_folds: int
) -> _PreviousTable:
    if not isinstance(previous, Mapping):
        raise_if_unsplittable(previous, "previous")
    try:
        group_column, fold_column = previous["group"], previous["fold"]
    except Exception as error:
        raise ValueError(
            "previous must be a table with the columns 'group' and 'fold', but is "
            f"{shorten_repr(previous)}. Pass an earlier result of fold_table."
        ) from error
    keys = read_table(group_column, "previous")
    folds = _read_integers(
        read_table(fold_column, "previous").to_key_column(), 'The column "fold" of previous'
    )
    if len(folds) != len(keys):
        raise ValueError(
            f"previous has {len(keys)} groups, but {len(folds)} folds. Pass columns of equal "
            "length."
        )
    if len(out_of_range := folds[(folds < 0) | (folds >= n_folds)]):
        raise ValueError(
            f"previous has the fold {out_of_range[0]}, but n_splits={n_folds} requires folds "
            f"from 0 to {n_folds - 1}. Pass the n_splits that produced previous."
        )
    known = (keys.to_joint_column() if keys.n_columns > 1 else keys.to_key_column()).encode()
    if known.labels.n_labels < len(keys):
        (duplicate,) = known.list_values([known.labels.counts().argmax()])
        raise ValueError(
            f"previous lists the group {duplicate!r} twice. Keep one row for each group."
        )
    current_ids, previous_ids = np.arange(len(first_rows)), np.arange(len(keys))
    if len(keys) and len(current):
        current_ids, previous_ids = _rank_keys(current, first_rows, keys, previous_ids)
    row_of_id = np.full(len(current_ids) + len(previous_ids), -1, np.int64)
    row_of_id[previous_ids] = np.arange(len(previous_ids))
    absent = np.flatnonzero(~np.isin(previous_ids, current_ids, kind="table"))
    if len(absent) == len(previous_ids) > 0 and len(current_ids):
        raise ValueError(
            "previous has no group in common with groups: it has "
            f"{shorten_repr(known.list_values([0])[0])} where groups has "
            f"{shorten_repr(_encode_keys(current).list_values([0])[0])}. If the keys changed "
            "format, as when a CSV reader drops leading zeros, use one key format for both. "
            "If all groups are new, also pass the rows or counts of the groups in previous, so "
            "that they are included in fold balancing."
        )
    return _PreviousTable(
        keys,
        folds,
        row_of_id[current_ids],
        absent,
        np.argsort(np.append(current_ids, previous_ids[absent])),
    )
