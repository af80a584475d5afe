"""NumPy arrays: vectors, matrices, structured arrays and masked arrays."""

from typing import Any

import numpy as np

from foldwise import _core
from foldwise._columns.column import Column, InvalidColumnError
from foldwise._columns.table import IndicatorMatrix, Table, find_ones
from foldwise._containers.builtins import read_list
from foldwise._containers.library import ContainerLibrary, SubsetRows, is_instance_of
from foldwise._containers.vectors import read_vector
from foldwise._types import Array


class NumpyLibrary(ContainerLibrary):
    package = "numpy"

    def matches_type(self, cls: type) -> bool:
        return issubclass(cls, np.ndarray)

    def read_table(self, data: Any) -> Table:
        is_masked = is_instance_of(data, "numpy.ma", "MaskedArray")
        return read_array(data if is_masked else np.asarray(data))

    def gather_subsets(self, data: Any, subsets: SubsetRows) -> list[Any] | None:
        return _core.take_rows(data, subsets) if type(data) is np.memmap else None

    def copy(self, data: Any) -> Any:
        return _copy_array(data)

    def take_keys(self, table: Table, rows: Array) -> Any:
        array = np.asarray(table.source)
        holds_objects = array.dtype == object and table.n_rows == array.size > 0
        if holds_objects and not isinstance(array.flat[0], int | float):
            return array.reshape(-1)[rows].tolist()
        return super().take_keys(table, rows)

    def append_keys(self, keys: Any, others: Any) -> Any:
        # A string dtype without a width takes that of the longest key.
        dtype = keys.dtype.type if keys.dtype.kind in "SU" else keys.dtype
        return np.concatenate([keys, np.asarray(others).astype(dtype)])


def _copy_array(array: Any) -> Any:
    if array.flags.forc or type(array) is not np.ndarray or array.dtype.hasobject:
        duplicate = array.copy(order="K")
    else:
        # The strides select the kernel of a sum or a product, and so its rounding.
        extents = np.multiply(array.strides, np.subtract(array.shape, 1))
        buffer = np.empty(np.abs(extents).sum() + array.itemsize, np.uint8)
        offset = -extents[extents < 0].sum()
        duplicate = np.ndarray(array.shape, array.dtype, buffer, offset, array.strides)
        duplicate[...] = array
    # Estimators that work in place copy a read-only input first. joblib's memory maps are its own.
    duplicate.flags.writeable = array.flags.writeable or isinstance(array, np.memmap)
    return duplicate


def read_array(array: Array) -> Table:
    if array.ndim == 2:
        return _MatrixTable(array)
    if array.ndim != 1:
        raise InvalidColumnError(f"must be one column, but has shape {array.shape}.")
    if names := array.dtype.names:
        fields = [read_array(array[name]).to_joint_column() for name in names]
        return Table.from_fields(fields, len(array), names, is_one_key=True)
    if array.dtype.kind == "O":
        return read_list(array.tolist())
    if type(array) is np.ndarray:
        return Table.from_column(read_vector(array))
    missing = np.ma.getmaskarray(array)
    return Table.from_column(read_vector(np.asarray(array)[~missing]).insert_missing(missing))


class _MatrixTable(Table):
    def __init__(self, array: Array) -> None:
        self._array, (self.n_rows, self.n_columns) = array, array.shape

    def _read_columns(self) -> list[Column]:
        return [read_array(column).to_joint_column() for column in self._array.T]

    def find_indicators(self) -> IndicatorMatrix | None:
        array = self._array
        is_numeric = type(array) is np.ndarray and array.dtype.kind in "biuf"
        if not (is_numeric and array.flags.c_contiguous):
            return super().find_indicators()
        if (ones := find_ones(read_vector(array.reshape(-1)))) is None:
            return None
        rows, columns = np.divmod(ones, self.n_columns)
        return IndicatorMatrix.from_indices(rows, columns, (self.n_rows, self.n_columns))
