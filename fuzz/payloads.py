"""Edits the fields of stored `Folds` of both formats, corrects the checksum, and uses the result.

The input selects a payload of tests/stored and the edits. The bytes of the pickle itself are not
mutated, because that would mostly test Python's unpickler.
"""

import copy
import pickle
import pickletools
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from atheris import FuzzedDataProvider
from harness import ROOT, foldwise, run_target

STORED_VERSIONS = {"format-1": 1, "format-2": 2, "format-2-in-0.3": 2}
BOUNDARIES = [2**bits + offset for bits in (8, 16, 24, 31, 32, 63, 64) for offset in (-1, 0, 1)]
OTHER_VALUES = [None, True, False, 0.5, "", "<u2", "<i8", ">u4", "<f8", "O", b"", [], (), {}]
MAX_EDITS = 8
# Larger folds are loaded, but their indices are not built.
MAX_USED_ROWS = 10_000


def read_payloads() -> Iterator[tuple[int, bytes]]:
    for name, version in STORED_VERSIONS.items():
        for stored, text, _ in pickle.loads(
            (ROOT / f"tests/stored/{name}.pickle").read_bytes()
        ).values():
            if text.startswith("Folds"):
                arguments = [argument for _, argument, _ in pickletools.genops(stored)]
                yield version, next(each for each in arguments if isinstance(each, bytes))


def find_fields(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield the path and the value of every field within `value`."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key), item
            yield from find_fields(item, (*path, key))


def replace_field(value: Any, path: tuple[Any, ...], replacement: Any) -> Any:
    if not path:
        return replacement
    edited = list(value) if isinstance(value, tuple) else copy.copy(value)
    edited[path[0]] = replace_field(value[path[0]], path[1:], replacement)
    return type(value)(edited)


PAYLOADS = [(version, pickle.loads(payload)) for version, payload in read_payloads()]
# The values that each key has in any payload. A whole plan can also become a crossed part.
VALUES_BY_KEY: dict[Any, list[Any]] = {}
for _, payload_fields in PAYLOADS:
    for field_path, field_value in find_fields(payload_fields):
        VALUES_BY_KEY.setdefault(field_path[-1], []).append(field_value)
VALUES_BY_KEY[0] += VALUES_BY_KEY["plan"]


def edit_value(provider: FuzzedDataProvider, key: Any, value: Any) -> Any:
    operation = provider.ConsumeIntInRange(0, 7)
    if operation == 0:
        return provider.PickValueInList(OTHER_VALUES + BOUNDARIES)
    if operation > 1 and isinstance(value, bool):
        return not value
    if operation > 1 and isinstance(value, int):
        return provider.ConsumeInt(1) + (value if operation > 3 else 0)
    if operation > 1 and isinstance(value, bytes | list | tuple):
        start = provider.ConsumeIntInRange(0, len(value))
        stop = start + provider.ConsumeIntInRange(1, 16)
        if operation > 3 and isinstance(value, bytes):
            inserted = provider.ConsumeBytes(1 if operation > 4 else len(value[start:stop]))
            return value[:start] + inserted + value[start + len(inserted) :]
        return value[:start] + value[stop:] if operation % 2 else value[:stop] + value[start:]
    return provider.PickValueInList(VALUES_BY_KEY.get(key, OTHER_VALUES))


def call_folds_methods(folds: Any) -> None:
    """An edited plan may fail when it is used, but only with `ValueError`."""
    repr(folds)
    if folds.n_samples > MAX_USED_ROWS:
        return
    head, rows = folds[:4], np.arange(folds.n_samples)
    for use in (
        folds._repr_html_,
        head.fold_ids,
        lambda: head.stack("train"),
        lambda: head.stack("test"),
        lambda: list(head.take(rows)),
        lambda: list(islice(reversed(folds), 2)),
    ):
        with suppress(ValueError):
            use()
    try:
        splits = list(head)
        reloaded = list(pickle.loads(pickle.dumps(head)))
    except ValueError:
        return
    for index, (split, expected) in enumerate(zip(reloaded, splits, strict=True)):
        assert np.array_equal(head.test(index), expected[1])
        for indices, expected_indices in zip(split, expected, strict=True):
            assert np.array_equal(indices, expected_indices)
            assert ((indices >= 0) & (indices < folds.n_samples)).all()


def test_input(data: bytes) -> None:
    provider = FuzzedDataProvider(data[1:])
    version, fields = PAYLOADS[sum(data[:1]) % len(PAYLOADS)]
    for _ in range(MAX_EDITS):
        if not provider.remaining_bytes():
            break
        path, value = provider.PickValueInList(list(find_fields(fields)))
        fields = replace_field(fields, path, edit_value(provider, path[-1], value))
    payload = pickle.dumps(fields)
    try:
        folds = foldwise.Folds._load(version, zlib.crc32(payload), payload)
    except ValueError:
        return
    call_folds_methods(folds)


if __name__ == "__main__":
    run_target(test_input, (bytes([index]) for index in range(len(PAYLOADS))))
