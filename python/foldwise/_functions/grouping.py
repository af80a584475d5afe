"""Derives one column of groups from several columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise import _core
from foldwise._args import check_optional_bool, shorten_repr, warn
from foldwise._columns.column import Column, EncodedValues
from foldwise._columns.table import Table
from foldwise._containers import read_table
from foldwise._inputs.alignment import require_aligned_indexes
from foldwise._inputs.ids import find_common_id, rank_in_union
from foldwise._types import Array


def combine_groups(*columns: Any) -> NDArray[np.int64]:
    """Assign rows to the same group if they are equal in every column.

    Missing values equal each other. On an entire data frame, this finds the duplicate rows.

    Parameters
    ----------
    *columns : array-like of shape (n_samples,) or (n_samples, n_columns)
        Columns or data frames, in any supported container.

    Returns
    -------
    ndarray of shape (n_samples,)
        The group of each row, numbered by first appearance. The numbers depend on the order of the
        rows, so do not hash or store them as keys.

    Raises
    ------
    ValueError
        If the arguments differ in length, or if the pandas index of one is a reordering of
        another's.

    See Also
    --------
    link_groups : Groups rows that share any one key.

    Examples
    --------
    >>> combine_groups(["a", "a", "b", "a"], [1, None, 1, None])
    array([0, 1, 2, 1])
    """
    tables = _read_tables(columns, "columns")
    labels = None
    for table in tables:
        for column in [table.to_key_column()] if table.is_ragged else table.columns:
            if labels is None or labels.n_labels < labels.n_rows:
                column_labels = _encode_with_infinities(column)
                labels = column_labels if labels is None else labels.pair_with(column_labels)
    assert labels is not None, "a table has a column"
    return labels.renumber_by_appearance().to_int64_codes()


def link_groups(*keys: Any, shared_ids: bool | None = None) -> NDArray[np.int64]:
    """Assign rows to the same group if they share any key, directly or through other rows.

    The groups are connected components. A missing key links nothing. A warning is issued if one
    group has more than half of the rows.

    Parameters
    ----------
    *keys : array-like of shape (n_samples,) or (n_samples, n_keys)
        Each column is a key.
    shared_ids : bool or None, default=None
        True if all the columns hold ids of one kind, as in pairs of proteins. Each item of a
        tuple, a struct or a list is then an id. False if each column has ids of its own, and a
        tuple, a struct or a list is one key. None raises where the two would differ.

    Returns
    -------
    ndarray of shape (n_samples,)
        The group of each row, numbered by first appearance. The numbers depend on the order of the
        rows, so do not hash or store them as keys.

    Raises
    ------
    ValueError
        If the arguments differ in length, if a key is a sparse matrix, or if `shared_ids` is None
        and its value would change the result.

    See Also
    --------
    combine_groups : Groups rows that are equal in every column.
    CrossedSplit : Holds out several keys without linking them.

    Examples
    --------
    >>> link_groups(["a", "a", "b", "c", None, None], ["x", "y", "y", "z", "z", None])
    array([0, 0, 0, 1, 1, 2])
    """
    tables = _read_tables(keys, "keys")
    if check_optional_bool("shared_ids", shared_ids):
        groups = _link_shared_ids(tables)
    else:
        if shared_ids is None:
            _raise_if_ids_are_shared(tables)
        columns = [
            column.encode_with_missing()
            for table in tables
            for column in ([table.to_key_column()] if table.is_one_key else table.columns)
        ]
        groups = _core.link_rows([(labels, ids.labels.n_labels) for ids, labels in columns], False)
    splitter = "CrossedSplit with shared_ids=True" if shared_ids else "CrossedSplit"
    warn_if_one_group_dominates(
        groups, "keys", f"{splitter} holds out each key, and does not need link_groups."
    )
    return groups.to_int64_codes()


def warn_if_one_group_dominates(groups: _core.Labels, name: str, remedy: str) -> None:
    largest = groups.find_min_max_counts()[1]
    if largest > max(groups.n_rows / 2, 1):
        warn(
            f"One linked group has {largest:,} of the {groups.n_rows:,} rows, connected through "
            f"{name}, so the fold sizes will be imbalanced. {remedy}"
        )


def _read_ids(tables: list[Table]) -> list[tuple[EncodedValues, Array | None]]:
    """Return each column of single ids, and the row of each id unless every row has one."""
    columns: list[tuple[EncodedValues, Array | None]] = []
    for table in tables:
        if items := table.read_ids():
            columns.append((items[0].encode(), items[1]))
            continue
        for column in map(Column.mark_non_finite, table.columns):
            rows = None if column.missing is None else np.flatnonzero(~column.missing)
            columns.append((column.drop_missing().encode(), rows))
    return columns


def _raise_if_ids_are_shared(tables: list[Table]) -> None:
    if ragged := [table.name for table in tables if table.is_ragged]:
        cause = f"{ragged[0]} has a column of lists or sets"
    elif sum(table.n_columns for table in tables) > 1 and (
        common := find_common_id([ids for ids, _ in _read_ids(tables)])
    ):
        cause = f"Columns {common[0]} and {common[1]} of keys both hold {shorten_repr(common[2])}"
    else:
        return
    raise ValueError(
        f"{cause}, so shared_ids is needed. Pass shared_ids=True if all columns share one id "
        "namespace, as in pairs of proteins or lists of authors. Pass shared_ids=False if "
        "each column is a separate id namespace (user 7 differs from item 7) and a tuple or a list "
        "is one key."
    )


def _link_shared_ids(tables: list[Table]) -> _core.Labels:
    columns, n_rows = _read_ids(tables), len(tables[0])
    numbers, n_ids = rank_in_union([ids for ids, _ in columns], "keys, as ids of one kind,")
    codes = [ids.labels.decode(table) for (ids, _), table in zip(columns, numbers, strict=True)]
    if all(rows is None for _, rows in columns):
        return _core.link_rows([(_core.Labels(each, n_ids), n_ids) for each in codes], True)
    # Each occurrence of an id links it to its row. A first entry per row numbers the groups.
    all_rows = np.arange(n_rows, dtype=np.int64)
    row_indices = [all_rows, *(all_rows if rows is None else rows for _, rows in columns)]
    keys = [
        (_core.Labels(np.concatenate(row_indices), n_rows), n_rows),
        (_core.Labels(np.concatenate([np.full(n_rows, n_ids), *codes]), n_ids + 1), n_ids),
    ]
    linked = _core.link_rows(keys, False)
    return _core.Labels(linked.codes()[:n_rows], linked.n_labels)


def _read_tables(arguments: tuple[Any, ...], name: str) -> list[Table]:
    if not arguments or any(data is None for data in arguments):
        raise ValueError(
            f"{name} must be one or more columns or tables, but is {shorten_repr(arguments)}. Pass "
            "each column as an argument."
        )
    tables = [
        read_table(data, name if len(arguments) == 1 else f"{name}[{index}]")
        for index, data in enumerate(arguments)
    ]
    if len({len(table) for table in tables}) > 1:
        raise ValueError(
            f"The columns in {name} must have the same number of rows, but have "
            f"{list(map(len, tables))}."
        )
    require_aligned_indexes(**{table.name: table for table in tables})
    for table in tables:
        if table.n_columns == 0 and not table.is_ragged:
            raise ValueError(
                f"{table.name} has no columns: its shape is ({len(table)}, 0). Select at least one."
            )
    return tables


def _encode_with_infinities(column: Column) -> _core.Labels:
    labels, values = column.encode_with_missing()[1], column.values
    if isinstance(values, np.ndarray) and values.dtype.kind == "f" and np.isinf(values).any():
        # Elsewhere an infinity counts as missing. Here it is an ordinary value.
        signs = Column(np.where(np.isinf(values), np.sign(values), np.nan)).insert_missing(
            column.missing
        )
        return labels.pair_with(signs.encode_with_missing()[1])
    return labels
