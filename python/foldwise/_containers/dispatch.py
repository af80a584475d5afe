"""Finds the library of a container, and forwards each operation to it."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError
from foldwise._columns.column import InvalidColumnError
from foldwise._columns.table import Table
from foldwise._containers.arrow import ArrowLibrary, HuggingFaceLibrary, import_optional
from foldwise._containers.arrow.read import has_arrow_interface, read_arrow
from foldwise._containers.builtins import BuiltinsLibrary, read_list
from foldwise._containers.library import (
    ContainerLibrary,
    SubsetRows,
    UnindexableError,
    is_instance_of,
)
from foldwise._containers.numpy import NumpyLibrary, read_array
from foldwise._containers.pandas import PandasLibrary
from foldwise._containers.polars import PolarsLibrary
from foldwise._containers.rows import raise_if_unsplittable
from foldwise._containers.scipy import ScipyLibrary
from foldwise._containers.tensors import TensorLibrary, TorchDatasetLibrary
from foldwise._types import Array, RowIndices


class _FallbackLibrary(ContainerLibrary):
    """Any other container, through the protocols that it implements."""

    def read_table(self, data: Any) -> Table:
        if has_arrow_interface(data):
            return read_arrow(data)
        if hasattr(data, "__array__"):
            return read_array(np.asarray(data))
        if isinstance(data, str | bytes | set | frozenset) or not hasattr(data, "__len__"):
            raise InvalidColumnError(f"must be a column of values, but got {type(data).__name__}.")
        return read_list(list(data))

    def take(self, data: Any, rows: RowIndices) -> Any:
        if is_instance_of(data, "dask.dataframe", "DataFrame", "Series"):
            raise UnindexableError(
                f"is a Dask {type(data).__name__}, which is lazy and cannot be indexed by row. "
                "Collect it with compute(), or use hash_folds on it."
            )
        return super().take(data, rows)


_CORE_GATHERS: dict[type, Any] = {np.ndarray: _core.take_rows, list: _core.take_list}
_FALLBACK = _FallbackLibrary()
# The first match is used, so `TensorLibrary`, which accepts a protocol, comes after NumPy's.
_LIBRARIES = (
    NumpyLibrary(),
    BuiltinsLibrary(),
    PandasLibrary(),
    PolarsLibrary(),
    ArrowLibrary(),
    ScipyLibrary(),
    HuggingFaceLibrary(),
    TensorLibrary(),
    TorchDatasetLibrary(),
)


@functools.lru_cache(maxsize=256)
def _find_library(cls: type) -> ContainerLibrary:
    return next((library for library in _LIBRARIES if library.matches_type(cls)), _FALLBACK)


def get_library(data: object) -> ContainerLibrary:
    cls: type = type(data)
    return _find_library(cls)


def read_table(data: Any, name: str) -> Table:
    """Read the argument `name` from any container. A `Table` is returned as it is."""
    if isinstance(data, Table):
        data.name = name
        return data
    if data is None:
        raise ArgumentError(f"{name} is required, but {name} is None. Pass one value per row.")
    try:
        if type(data) is np.ndarray:
            table = read_array(data)
        else:
            if (library := get_library(data)) is _FALLBACK:
                raise_if_unsplittable(data, name)
            table = library.read_table(data)
    except InvalidColumnError as error:
        raise error.to_argument_error(name) from None
    table.name = name
    if table.source is None:
        table.source = data
    return table


def read_if_unsized(data: Any, name: str) -> Any:
    """Read an Arrow stream, whose length is unknown until then. Return other data unchanged."""
    if data is None or hasattr(data, "__len__") or not has_arrow_interface(data):
        return data
    return read_table(data, name)


def to_numpy(data: Any) -> Array:
    """Return `data` as a dense array in host memory."""
    return get_library(data).to_numpy(data)


def copy_container(data: Any) -> Any:
    """Return a copy that a consumer may write to, with the same type and memory order."""
    return get_library(data).copy(data)


def make_indexable(data: Any, name: str = "X") -> Any:
    """Do the conversion that taking rows needs, such as CSC to CSR, so that a loop does it once."""
    try:
        return data if type(data) in _CORE_GATHERS else get_library(data).make_indexable(data)
    except UnindexableError as error:
        raise error.to_type_error(name) from None


def take_rows(data: Any, rows: RowIndices, name: str) -> Any:
    """Return `rows` of `data`, in a container of the same kind."""
    data = make_indexable(data, name)
    try:
        return get_library(data).take(data, rows)
    except UnindexableError as error:
        raise error.to_type_error(name) from None


def take_target(y: Any, rows: RowIndices) -> Any:
    """Return `rows` of a target, which may already have been read into a `Table`."""
    if isinstance(y, Table):
        return Table([column.take(rows) for column in y.columns], len(rows))
    return take_rows(y, rows, "y")


def take_subsets(arrays: Sequence[Any], subsets: SubsetRows, name: str | None = None) -> list[Any]:
    """Return every subset of the first array, then of the second, and so on.

    Error messages use `name`, or `arrays[index]` if it is None.
    """
    results: list[Any] = []
    for data in arrays:
        # On small data, finding the library would take longer than copying the rows.
        gather = _CORE_GATHERS.get(type(data))
        try:
            results += (gather and gather(data, subsets)) or _take_container_subsets(data, subsets)
        except UnindexableError as error:
            raise error.to_type_error(name or f"arrays[{len(results) // len(subsets)}]") from None
    return results


def _take_container_subsets(data: Any, subsets: SubsetRows) -> list[Any]:
    library = get_library(data)
    data = library.make_indexable(data)
    min_rows = library.min_gather_rows
    if (
        (not min_rows or (sum(map(len, subsets)) >= min_rows and all(subsets)))
        and type(data).__module__.partition(".")[0] == library.package
        and (gathered := library.gather_subsets(data, subsets))
    ):
        return gathered
    return [library.take(data, subset.get_shared_indices()) for subset in subsets]


def take_keys(table: Table, rows: Array) -> Any:
    """Return `rows` of a table of one key as a column, in the container and type of its source."""
    return get_library(table.source).take_keys(table, rows)


def concatenate_keys(keys: Any, others: Any) -> Any:
    """Concatenate two results of `take_keys`, in the container and type of `keys`."""
    library, other_library = get_library(keys), get_library(others)
    if other_library is not library:
        # Arrow holds nanoseconds, time zones and structs, which Python objects and NumPy lose.
        if not isinstance(others, list) and (pyarrow := import_optional("pyarrow")):
            with contextlib.suppress(pyarrow.ArrowException, OverflowError, TypeError):
                others = other_library.to_arrow(others)
        if not isinstance(get_library(others), ArrowLibrary):
            others = list(others)
    return library.append_keys(keys, others)


def export_keys(keys: Any) -> Any:
    """Return `keys` in a form whose type survives the pandas, Polars and Arrow constructors."""
    return get_library(keys).export_keys(keys)
