"""Reading splits that were made elsewhere: a fold column, or sequences of row indices."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise import _core
from foldwise._args import get_seed, is_integer, shorten_repr
from foldwise._containers import (
    get_row_index,
    is_index,
    is_indexed_mask,
    read_table,
    require_length,
    to_indices,
)
from foldwise._display import abbreviate_text
from foldwise._folds.folds import Folds
from foldwise._inputs.alignment import require_aligned_indexes
from foldwise._splitters.predefined import PredefinedSplit
from foldwise._types import Array

# The row indices of each subset of one split.
SubsetIndices = list[NDArray[np.int64]]

SUBSET_NAMES = {2: ("train", "test"), 3: ("train", "validation", "test")}
_SUBSET_BY_ALIAS = {
    alias: subset
    for subset, aliases in {
        "train": ("train", "training"),
        "validation": ("val", "valid", "validation", "dev"),
        "test": ("test", "testing"),
    }.items()
    for alias in aliases
}


def is_splitter(cv: Any) -> bool:
    return callable(getattr(cv, "split", None))


def is_fold_column(cv: Any) -> bool:
    """Whether `cv` has a value per row, and not splits. Raise if `cv` is neither."""
    if isinstance(cv, str | bytes | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            "cv must be a splitter, a Folds, a fold column, or an iterable of (train, test) pairs, "
            f"but is {shorten_repr(cv)}. Use check_cv to convert an integer to a splitter."
        )
    if is_splitter(cv) or not hasattr(cv, "__len__"):
        return False
    first = next(iter(cv), ())
    return not isinstance(first, Iterable) or isinstance(first, str)


def read_fold_column(cv: Any, row_count: int) -> Any:
    """Return the splits of a column of fold numbers, or the one split of a column of set names."""
    require_length(row_count, cv, "cv")
    column = read_table(cv, "cv").to_key_column()
    if not isinstance(column.get_typed_values(), _core.Text):
        return PredefinedSplit(cv)
    encoded = column.encode()
    names = encoded.list_values()
    subsets = [_SUBSET_BY_ALIAS.get(str(name).strip().lower()) for name in names]
    if not any(subsets):
        return PredefinedSplit(cv)
    if None in subsets:
        raise ValueError(
            f"cv is a column of set names, but has the value "
            f"{shorten_repr(names[subsets.index(None)])}. Replace it with one of "
            f"{tuple(_SUBSET_BY_ALIAS)}, or drop those rows."
        )
    held_out = [name for name in ("validation", "test") if name in subsets] or ["test"]
    codes = encoded.labels.codes()
    return [[np.equal(np.array(subsets), name)[codes] for name in ("train", *held_out)]]


def read_split(split: Any, row_count: int, frame: Any) -> SubsetIndices:
    """Return the row indices of a pair or a triple. `frame` is the pandas data, if there is any."""
    subsets = list(islice(split, 4)) if isinstance(split, Iterable) else []
    if len(subsets) not in SUBSET_NAMES or is_integer(subsets[0]):
        raise ValueError(
            "Each split in cv must be (train, test) or (train, validation, test), but one is "
            f"{shorten_repr(split)}. Put a single split in a list."
        )
    for name, subset in zip(SUBSET_NAMES[len(subsets)], subsets, strict=True):
        if is_index(subset):
            _require_positional_index(name, subset, frame)
        elif frame is not None and is_indexed_mask(subset):
            require_aligned_indexes(X=frame, **{name: subset})
    return [to_indices(subset, row_count) for subset in subsets]


def drop_out_of_range(indices: Array, row_count: int) -> Array:
    is_in_range = indices.view(np.uint64) < row_count
    return indices if is_in_range.all() else indices[is_in_range]


def get_cv_seed(cv: Any) -> int | None:
    if isinstance(cv, Folds):
        return origin.seed if (origin := cv._state.get_origin()) else None
    return get_seed(cv) if is_splitter(cv) else None


def describe_cv(cv: Any) -> str:
    if isinstance(cv, Folds) and (origin := cv._state.get_origin()):
        return f"{cv!r} of {abbreviate_text(origin.description, 400)}"
    if not is_splitter(cv):
        return "a fold column" if is_fold_column(cv) else "explicit row indices"
    has_repr = any("__repr__" in vars(base) for base in type(cv).__mro__[:-1])
    text = abbreviate_text(" ".join(repr(cv).split()), 400) if has_repr else type(cv).__name__
    seed = get_seed(cv)
    shows_seed = f"random_state={seed}" in text or f"seed={seed}" in text
    return text if seed is None or shows_seed else f"{text} with seed {seed}"


def is_row_order_splitter(cv: Any) -> bool:
    """Whether `cv` is a `TimeSeriesSplit` of any library, or the `Folds` of one."""
    name = describe_cv(cv) if isinstance(cv, Folds) else type(cv).__name__
    return re.match(r"(Folds.*? of )?TimeSeriesSplit\b", name) is not None


def _require_positional_index(name: str, index: Any, frame: Any) -> None:
    """Raise if a pandas Index selects other rows of `frame` as labels than as positions."""
    values = np.asarray(index)
    if len(values) == 0 or values.dtype.kind == "b":
        return
    if values.dtype.kind in "iu":
        if frame is None:
            return
        by_label = np.flatnonzero(get_row_index(frame).isin(index))
        if len(by_label) == 0 or np.array_equal(by_label, np.unique(values)):
            return
    raise ValueError(
        f"The {name} set in cv is a pandas Index whose values, starting with "
        f"{shorten_repr(index[:3].tolist())}, select other rows as labels than as positions, and a "
        f"split must be positions. Convert labels with X.index.get_indexer({name}), which needs a "
        f"unique index. If the values are positions already, pass {name}.to_numpy()."
    )
