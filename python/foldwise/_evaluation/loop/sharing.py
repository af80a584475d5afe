"""Detecting that an estimator has written into rows that it shares with others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from foldwise._containers import is_unchanged, take_snapshot


class SharingError(Exception):
    """Shared rows or steps cannot give the result that a separate fit would."""


@contextmanager
def detect_writes(*inputs: Any) -> Iterator[None]:
    """Raise `SharingError` unless `inputs` are known to be unchanged by the block."""
    snapshots = list(map(take_snapshot, inputs))
    yield
    for index, (snapshot, data) in enumerate(zip(snapshots, inputs, strict=True)):
        if not is_unchanged(snapshot, data):
            raise SharingError(f"inputs[{index}], a {type(data).__name__}, was modified in place.")
