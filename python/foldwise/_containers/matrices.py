"""Reading any container as a matrix of numbers, dense or sparse."""

from typing import Any, NamedTuple

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, shorten_repr
from foldwise._containers.arrow.read import has_arrow_interface, import_arrow
from foldwise._containers.dispatch import get_library
from foldwise._containers.library import is_instance_of
from foldwise._containers.rows import raise_if_unsplittable
from foldwise._containers.scipy import is_sparse
from foldwise._types import Array

_CORE_DTYPES = tuple(map(np.dtype, ("u1", "f4", "f8")))


class NumericMatrix(NamedTuple):
    """A matrix in the form that the core borrows."""

    name: str
    shape: tuple[int, int]
    # The stored values in row-major order, with one of `_CORE_DTYPES`.
    values: Array
    # The row offsets and the column indices, if it is sparse.
    csr: tuple[Array, Array] | None = None


def read_matrix(data: Any, name: str) -> NumericMatrix:
    """Read a table of numbers, or a column with a vector per row. Missing values become NaN.

    Values that are C-contiguous bool, uint8, float32 or float64 are not copied.
    """
    raise_if_unsplittable(data, name)
    array = _to_array(data, name)
    if array.ndim != 2 or (array.shape[0] and not array.shape[1]):
        raise ArgumentError(
            f"{name} must hold a vector of numbers per row, with shape (n_samples, n_features), "
            f"but has shape {array.shape}. Pass embeddings, TF-IDF rows or fingerprints."
        )
    if not is_sparse(array):
        return NumericMatrix(name, array.shape, _convert_values(array, name).reshape(-1))
    array = array.tocsr()
    indptr, indices = (np.require(each, None, ["C", "A"]) for each in (array.indptr, array.indices))
    return NumericMatrix(name, array.shape, _convert_values(array.data, name), (indptr, indices))


def _to_array(data: Any, name: str) -> Any:
    """Return a NumPy array or a sparse matrix, of any shape and dtype."""
    if is_sparse(data):
        return data
    if is_instance_of(data, "pandas", "DataFrame"):
        return _read_pandas_frame(data, name)
    if (columns := get_library(data).split_columns(data)) is not None:
        return _join_columns([_to_array(column, name) for column in columns], name)
    data = get_library(data).unwrap_values(data)
    if has_arrow_interface(data):
        return _read_arrow(import_arrow(data), name)
    if is_instance_of(data, "numpy.ma", "MaskedArray"):
        return _mask_values(np.asarray(data), np.ma.getmaskarray(data), name)
    if is_instance_of(data, "pandas.arrays", "BooleanArray", "FloatingArray", "IntegerArray"):
        return _mask_values(data.to_numpy(data.dtype.numpy_dtype, na_value=0), data.isna(), name)
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        return _stack_rows(array.tolist(), name) if array.dtype == object and array.ndim else array
    is_sequence = hasattr(data, "__len__") and not isinstance(data, str | bytes | set | frozenset)
    return _stack_rows(list(data), name) if is_sequence else np.asarray(data)


def _read_pandas_frame(frame: Any, name: str) -> Any:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return frame.to_numpy(np.result_type(*dtypes, bool))
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return frame.sparse.to_coo()
    return _join_columns([_to_array(column, name) for _, column in frame.items()], name)


def _join_columns(columns: list[Array], name: str) -> Array:
    if len(columns) == 1 and columns[0].ndim == 2:
        return columns[0]
    for index, column in enumerate(columns):
        _require_numbers(column, name)
        if column.ndim != 1:
            raise ArgumentError(
                f"Column {index} of {name} holds vectors, with shape {column.shape}, but is one of "
                f"{len(columns)} columns. Pass that column alone."
            )
    return np.stack(columns, axis=1) if columns else np.empty(0)


def _stack_rows(rows: list[Any], name: str) -> Array:
    if not rows:
        return np.empty((0, 0))
    try:
        array = np.array(rows)
    except ValueError:
        sizes = np.fromiter(map(_count_values, rows), np.int64, len(rows))
        _require_equal_lengths(sizes, name)
        raise ArgumentError(
            f"{name} must hold one flat vector of numbers per row, but is {shorten_repr(rows[:3])} "
            "in its first rows. Flatten each row."
        ) from None
    if array.dtype != object:
        return array
    try:
        # None becomes NaN, which the search reports with its row.
        return array.astype(np.float64)
    except (TypeError, ValueError):
        return array


def _count_values(row: Any) -> int:
    return len(row) if hasattr(row, "__len__") else 0


def _read_arrow(column: _core.ArrowColumn, name: str) -> Array:
    if column.layout == "struct":
        array = _join_columns([_read_arrow(field, name) for field in column.content], name)
    elif column.layout == "list":
        starts, lengths, items = column.content
        if column.missing is not None:
            lengths = np.where(column.missing, 0, lengths)
        _require_equal_lengths(lengths, name)
        values, width = _read_arrow(items, name), int(lengths.max(initial=0))
        if values.ndim != 1:
            raise ArgumentError(
                f"{name} must hold one flat vector of numbers per row, but has the Arrow type "
                f"{column.type_name}. Flatten each row."
            )
        if not len(starts) or not width:
            return np.empty((len(starts), 0))
        if (np.diff(starts) == width).all():
            return values[int(starts[0]) : int(starts[-1]) + width].reshape(-1, width)
        array = np.lib.stride_tricks.sliding_window_view(values, width)[starts]
    elif column.layout == "primitive" and isinstance(column.content, np.ndarray):
        array = column.content
    else:
        raise ArgumentError(
            f"{name} must hold real numbers, but has the Arrow type {column.type_name}. Pass "
            "embeddings, TF-IDF rows or fingerprints."
        )
    return array if column.missing is None else _mask_values(array, column.missing, name)


def _mask_values(array: Array, is_missing: Array, name: str) -> Array:
    if is_missing.any():
        _require_numbers(array, name)
        array = array.astype(np.float64)
        array[is_missing] = np.nan
    return array


def _require_equal_lengths(lengths: Array, name: str) -> None:
    if len(lengths) and (lengths != lengths[0]).any():
        row = int((lengths != lengths[0]).argmax())
        raise ValueError(
            f"Row {row} of {name} has {lengths[row]} values, but row 0 has {lengths[0]}. Remove "
            "the rows whose vector is missing, and compute the others with the same features."
        )


def _require_numbers(array: Array, name: str) -> None:
    if array.dtype.kind not in "biuf":
        raise ArgumentError(
            f"{name} must hold real numbers, but has dtype {array.dtype}. Pass embeddings, TF-IDF "
            "rows or fingerprints."
        )


def _convert_values(array: Array, name: str) -> Array:
    _require_numbers(array, name)
    dtype = array.dtype
    if dtype.kind == "b":
        array, dtype = array.view(np.uint8), np.dtype(np.uint8)
    elif dtype not in _CORE_DTYPES:
        if dtype.kind in "iu" and array.min(initial=0) >= 0 and array.max(initial=0) <= 255:
            dtype = np.dtype(np.uint8)
        else:
            dtype = np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    converted: Array = np.require(array, dtype, ["C", "A"])
    return converted
