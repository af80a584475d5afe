"""Detects writes into a container."""

from typing import Any

import numpy as np

from foldwise import _core
from foldwise._containers.dispatch import copy_container
from foldwise._containers.scipy import is_sparse


def may_share_memory(output: Any, source: Any) -> bool:
    """Whether writing into `output` of a transformer could change its input, `source`."""
    if is_sparse(output):
        return is_sparse(source)
    if type(output) is type(source) is np.ndarray:
        return bool(np.may_share_memory(output, source))
    return True


def take_snapshot(data: Any) -> Any:
    """Return a checksum or a copy of `data`, for `is_unchanged`."""
    checksum = _compute_checksum(data)
    return copy_container(data) if checksum is None else checksum


def is_unchanged(snapshot: Any, data: Any) -> bool:
    """Return False if `data` has changed since `take_snapshot`, or cannot be compared."""
    if (checksum := _compute_checksum(data)) is not None:
        return bool(checksum == snapshot)
    if snapshot is data:
        return True
    if isinstance(data, np.ndarray):
        # Objects compare by address, so that NaN equals itself.
        return bool(snapshot.tobytes() == data.tobytes())
    if hasattr(data, "equals"):
        return bool(data.equals(snapshot))
    try:
        return type(data) is list and bool(snapshot == data)
    except ValueError:
        # The rows are arrays.
        return len(snapshot) == len(data) and all(map(np.array_equal, snapshot, data))


def _compute_checksum(data: Any) -> object:
    """Return None for anything but an array of values or a compressed sparse matrix."""
    if isinstance(data, np.ndarray) and not data.dtype.hasobject:
        return data.shape, _core.compute_checksum(np.asarray(data).ravel("K").view(np.uint8))
    if is_sparse(data) and data.format in ("csr", "csc"):
        return tuple(map(_compute_checksum, (data.data, data.indices, data.indptr)))
    return None
