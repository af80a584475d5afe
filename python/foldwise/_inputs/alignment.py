"""Rows are matched by position. A pandas index can show that the positions do not correspond."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from foldwise._args import shorten_repr, warn
from foldwise._containers import (
    find_unsorted_time_level,
    get_row_index,
    is_reordering,
    is_stale_index,
)

_UNINDEXED_TYPES = frozenset([type(None), np.ndarray, list, range])


def may_be_misaligned(*arguments: Any) -> bool:
    """Whether any argument may have a row index. It is much faster than the checks."""
    return not _UNINDEXED_TYPES.issuperset(map(type, arguments))


def require_aligned_indexes(**arguments: Any) -> None:
    """Raise if the pandas index of one argument is a reordering of another's."""
    if message := _describe_misalignment(arguments):
        raise ValueError(message)


def warn_if_misaligned(**arguments: Any) -> None:
    """Warn instead, where scikit-learn's positional result must be kept."""
    if message := _describe_misalignment(arguments):
        warn(message)


def name_arrays(arrays: Sequence[Any]) -> dict[str, Any]:
    return {f"arrays[{index}]": array for index, array in enumerate(arrays)}


def name_params(params: Mapping[str, Any]) -> dict[str, Any]:
    """Key fit parameters by the expression that gives each, for messages."""
    return {f"params[{name!r}]": value for name, value in params.items()}


def describe_unsorted_time_index(X: Any) -> str | None:
    """Return a message if the pandas index of `X` holds times, and they do not ascend."""
    if (index := get_row_index(X)) is None or (level := find_unsorted_time_level(index)) is None:
        return None
    times = f"X.index.get_level_values({level})" if index.nlevels > 1 else "X.index"
    return (
        f"requires X to be sorted by time, but {times} holds {len(index)} times that do not ascend"
    )


def _describe_misalignment(arguments: dict[str, Any]) -> str | None:
    earlier: list[tuple[str, Any]] = []
    for name, data in arguments.items():
        if type(data) in _UNINDEXED_TYPES:
            continue
        if (index := get_row_index(data)) is None:
            if earlier and is_stale_index(data, earlier[0][1]):
                other_name = earlier[0][0]
                return (
                    f"{name} is a pandas Index with the labels of {other_name}'s index in another "
                    f"order ({describe_index_difference(data, earlier[0][1])}), but rows are "
                    f"matched by position. Take it from {other_name}.index again. If the "
                    f"positions already correspond, pass {name}.to_numpy()."
                )
            continue
        for other_name, other in earlier:
            if index is other or index.equals(other):
                break
            if is_reordering(index, other):
                return _describe_reordering(name, other_name, index, other)
        else:
            earlier.append((name, index))
    return None


def describe_index_difference(index: Any, expected: Any) -> str:
    """Describe the first row at which two pandas indexes have different labels."""
    for row, (label, expected_label) in enumerate(zip(index, expected, strict=False)):
        # Reprs are compared, because missing labels are not equal to themselves.
        if repr(label) != repr(expected_label):
            return f"row {row} is {shorten_repr(label)}, expected {shorten_repr(expected_label)}"
    return f"{len(index)} labels"


def _describe_reordering(name: str, other_name: str, index: Any, other: Any) -> str:
    remedy = (
        f"If the labels identify the rows, pass {name}.loc[{other_name}.index]."
        if index.is_unique
        else f"The labels have duplicates, so take {name} and {other_name} from the same frame, "
        "after it is reordered."
    )
    return (
        f"The pandas index of {name} has the labels of {other_name}'s index in another order "
        f"({describe_index_difference(index, other)}), but rows are matched by position. {remedy} "
        "Only if the positions already correspond, as after reset_index on one of them or in "
        f"permutation_test_score, pass {name}.to_numpy()."
    )
