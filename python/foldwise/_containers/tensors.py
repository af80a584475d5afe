"""PyTorch, JAX and CuPy arrays, any other array API array, and PyTorch datasets.

Labels are copied to the host. Rows are taken on the device that holds them.
"""

import contextlib
import sys
from typing import Any

import numpy as np

from foldwise._columns.table import Table
from foldwise._containers.builtins import read_list
from foldwise._containers.library import (
    ContainerLibrary,
    UnindexableError,
    is_instance_of,
    is_subclass_of,
)
from foldwise._containers.numpy import read_array
from foldwise._types import Array, RowIndices


class TensorLibrary(ContainerLibrary):
    def matches_type(self, cls: type) -> bool:
        return (
            is_subclass_of(cls, "torch", "Tensor")
            or is_subclass_of(cls, "cupy", "ndarray")
            or (hasattr(cls, "__array_namespace__") and not issubclass(cls, np.generic))
        )

    def read_table(self, data: Any) -> Table:
        array = self.to_numpy(data)
        table = read_array(array)
        table.source = array
        return table

    def to_numpy(self, data: Any) -> Array:
        if is_instance_of(data, "torch", "Tensor"):
            data = data.detach().cpu().to_dense()
            # NumPy has no bfloat16 or float8, and float32 holds their values exactly.
            is_narrow_float = data.is_floating_point() and data.element_size() < 4
            return np.asarray((data.float() if is_narrow_float else data).numpy(force=True))
        if is_instance_of(data, "cupy", "ndarray"):
            return np.asarray(data.get())
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            return np.asarray(data)
        # The library refuses an implicit transfer. NumPy can request one from version 2.1.
        with contextlib.suppress(TypeError, ValueError, BufferError, NotImplementedError):
            return np.from_dlpack(data, device="cpu")
        namespace = data.__array_namespace__()
        return np.from_dlpack(data.to_device(namespace.__array_namespace_info__().default_device()))

    def unwrap_values(self, data: Any) -> Any:
        return self.to_numpy(data)

    def take(self, data: Any, rows: RowIndices) -> Any:
        # These transfer NumPy indices themselves, for a sharded JAX array too.
        if not hasattr(data, "__array_namespace__") or is_instance_of(data, "jax", "Array"):
            return data[rows.astype(np.int64)]
        namespace = data.__array_namespace__()
        return namespace.take(data, namespace.asarray(rows, device=data.device), axis=0)


class TorchDatasetLibrary(ContainerLibrary):
    """A `Dataset` may load each item from disk, so a subset of it is a view."""

    def matches_type(self, cls: type) -> bool:
        return is_subclass_of(cls, "torch.utils.data", "Dataset")

    def read_table(self, data: Any) -> Table:
        return read_list(super().take(data, np.arange(len(data))))

    def take(self, data: Any, rows: RowIndices) -> Any:
        if is_instance_of(data, "torch.utils.data", "IterableDataset"):
            raise UnindexableError(
                f"has the type {type(data).__name__}, an IterableDataset, which cannot be indexed. "
                "Pass a map-style Dataset, or filter its items with hash_folds."
            )
        return sys.modules["torch.utils.data"].Subset(data, rows.tolist())

    def copy(self, data: Any) -> Any:
        return data
