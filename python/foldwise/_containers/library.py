"""The operations that each container library implements, with duck-typed defaults."""

import copy
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from foldwise import _core
from foldwise._args import shorten_repr
from foldwise._columns.table import Table
from foldwise._types import Array, RowIndices

# The rows of each subset of one split, such as its train set and its test set.
SubsetRows: TypeAlias = Sequence[_core.Rows]


class UnindexableError(TypeError):
    """A container whose rows cannot be selected. `predicate` follows the name of the argument."""

    def __init__(self, predicate: str) -> None:
        super().__init__(predicate)
        self.predicate = predicate

    def to_type_error(self, name: str) -> TypeError:
        return TypeError(f"{name} {self.predicate}")


def is_subclass_of(cls: type, module: str, *class_names: str) -> bool:
    """Test for classes of a library without importing it.

    An older release may lack a class, and so may a module that another thread is importing.
    """
    if (library := sys.modules.get(module)) is not None:
        for name in class_names:
            if issubclass(cls, vars(library).get(name, ())):
                return True
    return False


def is_instance_of(value: object, module: str, *class_names: str) -> bool:
    return is_subclass_of(type(value), module, *class_names)


class ContainerLibrary:
    """An adapter for the containers of one library. It has no state."""

    # The top-level package of the classes that `gather_subsets` accepts. A subclass that is defined
    # elsewhere may override indexing, so it goes to `take`.
    package = ""
    # Below this number of rows, extracting a container's buffers costs more than gathering saves.
    min_gather_rows = 0

    def matches_type(self, cls: type) -> bool:
        raise NotImplementedError

    def read_table(self, data: Any) -> Table:
        """Convert `data` to typed columns without changing a value."""
        raise NotImplementedError

    def to_numpy(self, data: Any) -> Array:
        """Return a dense array in host memory."""
        return np.asarray(data)

    def split_columns(self, data: Any) -> list[Any] | None:
        """Return the columns of a frame that must be read one at a time, or else None."""
        return None

    def unwrap_values(self, data: Any) -> Any:
        """Return `data` in a form whose Arrow, NumPy or sequence protocol gives its values."""
        return data

    def make_indexable(self, data: Any) -> Any:
        """Return `data` in a form that `take` and `gather_subsets` accept."""
        if hasattr(data, "__getitem__") or hasattr(data, "iloc"):
            return data
        if not hasattr(data, "__array__"):
            raise UnindexableError(
                f"must support indexing by row, but is a {type(data).__name__}, whose rows have no "
                f"order: {shorten_repr(data)}. Pass a list."
            )
        return np.asarray(data)

    def take(self, data: Any, rows: RowIndices) -> Any:
        """Select rows with the container's own indexing."""
        if hasattr(data, "iloc"):
            return data.take(rows, axis=0)
        if hasattr(data, "shape"):
            # The container may sort the indices in place, and a frame's index may share them.
            return data[rows.copy()]
        return list(map(data.__getitem__, rows.tolist()))

    def gather_subsets(self, data: Any, subsets: SubsetRows) -> list[Any] | None:
        """Copy the rows of each subset in the core, or return None for an unsupported layout."""
        return None

    def copy(self, data: Any) -> Any:
        return copy.deepcopy(data)

    def take_keys(self, table: Table, rows: Array) -> Any:
        """Return `rows` of the key column in `table`, in the container and type of its source."""
        encoded = table.to_joint_column().take(rows).encode()
        keys = encoded.get_exact_values().take(encoded.labels.to_int64_codes())
        return keys if isinstance(keys, np.ndarray) and keys.dtype != object else keys.tolist()

    def to_arrow(self, keys: Any) -> Any:
        """Convert a result of `take_keys` to a pyarrow column, or raise if that is impossible."""
        return sys.modules["pyarrow"].array(keys)

    def append_keys(self, keys: Any, others: Any) -> Any:
        """Concatenate in the type of `keys`. `others` is from this library, pyarrow or a list."""
        raise NotImplementedError

    def export_keys(self, keys: Any) -> Any:
        """Return `keys` in a form whose type survives the pandas, Polars and Arrow constructors."""
        return keys
