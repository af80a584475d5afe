"""The fields of a `Folds`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from foldwise import _core
from foldwise._inputs.groups import UNKNOWN_SCHEMA, GroupsSchema
from foldwise._inputs.target_fingerprint import TargetFingerprint


class FoldsOrigin(NamedTuple):
    """The splitter that created a `Folds`."""

    description: str
    seed: int | None


class FoldsState(NamedTuple):
    sequence: _core.SplitSequence
    # The selected splits of `sequence`. They need not cover complete repeats.
    split_indices: range
    use_int32: bool = False
    groups_schema: GroupsSchema = UNKNOWN_SCHEMA
    groups_fingerprint: int | None = None
    # Recorded only together with `groups_fingerprint`.
    target_fingerprint: TargetFingerprint | None = None
    # Lazy, because a repr takes longer than a small split.
    get_origin: Callable[[], FoldsOrigin | None] = lambda: None
    # The pandas index of the original X, if there were groups. It is not pickled.
    row_index: Any = None


def get_range_length(indices: range) -> int:
    """Return the length of a range. Unlike `len`, this has no limit."""
    return (indices[-1] - indices[0]) // indices.step + 1 if indices else 0
