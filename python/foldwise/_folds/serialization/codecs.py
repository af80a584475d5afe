"""How format 2 writes each type of field as built-in values, and reads it back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from foldwise import _core
from foldwise._args import shorten_repr
from foldwise._folds.serialization import values


class FieldCodec(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]

    def read_field(self, stored: dict[str, Any], key: str) -> Any:
        """Read `stored[key]`, and add `key` to the message of a type error."""
        try:
            return self.read(stored[key])
        except TypeError as error:
            raise TypeError(f"Invalid payload field {key!r}: {error}") from None

    def make_optional(self) -> "FieldCodec":
        return FieldCodec(
            lambda value: None if value is None else self.write(value),
            lambda value: None if value is None else self.read(value),
        )

    def make_list(self) -> "FieldCodec":
        return FieldCodec(
            lambda items: list(map(self.write, items)), lambda items: list(map(self.read, items))
        )


def _make_primitive_codec(primitive: type) -> FieldCodec:
    def validate_type(value: Any) -> Any:
        if type(value) is not primitive:
            raise TypeError(
                f"expected {primitive.__name__}, but got {shorten_repr(value)} of type "
                f"{type(value).__name__}."
            )
        return value

    return FieldCodec(primitive, validate_type)


def _make_vector_codec(dtype: str) -> FieldCodec:
    return FieldCodec(
        lambda array: array.astype(dtype).tobytes(), lambda data: values.read_array(data, dtype)
    )


def _write_labels(labels: _core.Labels) -> dict[str, Any]:
    width = np.min_scalar_type(max(labels.n_labels - 1, 0)).itemsize
    codes = labels.codes().astype(f"<u{width}", copy=False).tobytes()
    return {"codes": codes, "width": width, "n_labels": labels.n_labels}


def _read_labels(stored: dict[str, Any]) -> _core.Labels:
    codes = values.read_array(stored["codes"], {1: "<u1", 2: "<u2", 4: "<u4"}[stored["width"]])
    return values.read_labels(codes, INT.read_field(stored, "n_labels"))


def write_generator_state(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: write_generator_state(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.astype(value.dtype.newbyteorder("<")).tobytes()
    return value if isinstance(value, str) else int(value)


def read_generator(stored: dict[str, Any]) -> np.random.BitGenerator:
    if (name := stored["bit_generator"]) not in values.BIT_GENERATORS:
        raise ValueError(
            f"bit_generator must be one of {values.BIT_GENERATORS}, but is {shorten_repr(name)}."
        )
    generator_class = getattr(np.random, name)
    return values.restore_generator(
        generator_class, _read_generator_state(stored, generator_class(0).state)
    )


def _read_generator_state(stored: Any, template: Any) -> Any:
    if isinstance(template, dict):
        return {key: _read_generator_state(stored[key], item) for key, item in template.items()}
    if isinstance(template, np.ndarray):
        return values.read_array(stored, f"<u{template.itemsize}").reshape(template.shape)
    return stored


INT, BOOL, STR = map(_make_primitive_codec, (int, bool, str))
UINT32_VECTOR, UINT64_VECTOR = map(_make_vector_codec, ("<u4", "<u8"))
LABELS = FieldCodec(_write_labels, _read_labels)
