"""Reading and validating the built-in values of a payload."""

import io
import pickle
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._types import Array

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class BuiltInsUnpickler(pickle.Unpickler):
    def __init__(self, payload: bytes) -> None:
        super().__init__(io.BytesIO(payload))

    def find_class(self, module: str, name: str) -> Any:
        raise ValueError(
            f"The payload must hold only built-in values, but references {module}.{name}."
        )


def read_array(data: bytes, dtype: str) -> Array:
    stored = np.frombuffer(data, dtype)
    return stored.astype(stored.dtype.newbyteorder("="))


def read_labels(codes: Array, n_labels: int) -> _core.Labels:
    if codes.size and codes.max() >= n_labels:
        raise ValueError(
            f"codes has the label {codes.max()}, which is out of range for n_labels={n_labels}."
        )
    return _core.Labels(codes, n_labels)


def restore_generator(
    generator_class: type[np.random.BitGenerator], state: Any
) -> np.random.BitGenerator:
    # NumPy would read outside its buffer.
    if not 0 <= state.get("buffer_pos", 0) <= 4:
        raise ValueError(f"The generator's buffer_pos={state['buffer_pos']} is outside 0 to 4.")
    generator = generator_class()
    generator.state = state
    return generator
