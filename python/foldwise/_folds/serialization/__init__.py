"""The stored forms of `Folds`: a format version, a checksum, and a payload of built-in values."""

import zlib

from foldwise._folds.serialization import format1, format2
from foldwise._folds.state import FoldsState

_READERS = {1: format1.read_state, 2: format2.read_state}


def pack_state(state: FoldsState) -> tuple[int, int, bytes]:
    payload = format2.write_state(state)
    return 2, zlib.crc32(payload), payload


def unpack_state(version: int, checksum: int, payload: bytes) -> FoldsState:
    if type(version) is not int or version not in _READERS:
        raise ValueError(
            f"This Folds has format version {version!r}, but this foldwise reads up to version "
            f"{max(_READERS)}. Upgrade foldwise."
        )
    if (actual_checksum := zlib.crc32(payload)) != checksum:
        raise ValueError(
            f"This pickled Folds is corrupt: the payload's checksum is {actual_checksum}, expected "
            f"{checksum!r}."
        )
    try:
        state = _READERS[version](payload)
        bounds = [state.split_indices[0], state.split_indices[-1]] if state.split_indices else []
        if not all(0 <= index < state.sequence.n_splits for index in bounds):
            raise ValueError(
                f"splits={state.split_indices} exceeds n_splits={state.sequence.n_splits}."
            )
        if state.use_int32 and state.sequence.n_rows > 2**31:
            raise ValueError(f"n_rows={state.sequence.n_rows} exceeds 2**31, the int32 limit.")
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(
            f"This pickled Folds is corrupt, or is from a later foldwise: {error!r}"
        ) from error
    return state
