"""The order in which scikit-learn's hold-outs sort the classes, which depends on the container."""

from typing import Any

import numpy as np

from foldwise import _core
from foldwise._columns.column import EncodedValues
from foldwise._columns.table import Table
from foldwise._containers import read_table, take_rows


def read_ordered_classes(y: Any, name: str) -> _core.Labels:
    """Encode each distinct value or row of `y` as a class.

    A target that NumPy converts to a 2-D array sorts as the space-joined text of its rows.
    """
    if labels := _core.encode_if_integer_array(y):
        return labels
    table = read_table(y, name)
    if table.is_sparse:
        raise TypeError(
            f"{name} must be dense, but is a sparse matrix of shape "
            f"{(len(table), table.n_columns)}. Use BalancedShuffleSplit, which supports a sparse "
            "target."
        )
    classes = table.to_joint_column().encode()
    if table.is_vector or (rows := _convert_class_rows(table, classes)) is None:
        return table.to_key_column().encode().labels
    texts = (
        read_table([" ".join(map(_format_cell, row)) for row in rows], name)
        .to_key_column()
        .encode()
    )
    # Different rows can have one text, and must stay different classes.
    return classes.labels.relabel(texts.labels.pair_with(_core.encode_values(np.arange(len(rows)))))


def _convert_class_rows(table: Table, classes: EncodedValues) -> list[Any] | None:
    """Return one row per class as NumPy converts it, or None if the array is not 2-D."""
    if table.is_ragged:
        return None
    if not (hasattr(table.source, "__array__") or isinstance(table.source, list | tuple)):
        rows = classes.list_values() if table.n_columns > 1 else list(zip(classes.list_values()))
        return None if table.is_one_key else rows
    source = table.source if hasattr(table.source, "__getitem__") else np.asarray(table.source)
    cells = np.asarray(take_rows(source, classes.labels.find_first_rows(), "y"))
    if cells.ndim < 2:
        return None
    return list((cells.astype(str) if cells.dtype.kind in "fMm" else cells).tolist())


def _format_cell(cell: Any) -> str:
    return cell.decode("latin-1") if isinstance(cell, bytes) else str(cell)
