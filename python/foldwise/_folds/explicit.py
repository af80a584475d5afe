"""Splits that were made elsewhere, as explicit indices."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._containers import to_indices


def store_explicit_splits(n_rows: int, splits: Iterable[Any]) -> _core.StoredPlan:
    # An array for each of many short subsets would take far more memory than their indices.
    buffer = bytearray()
    lengths: list[int] = []
    for train, test in splits:
        for subset in (to_indices(train, n_rows), to_indices(test, n_rows)):
            if subset.view(np.uint64).max(initial=0) >= max(n_rows, 1):
                index = subset[subset.view(np.uint64).argmax()]
                raise ValueError(
                    f"Split {len(lengths) // 2} of cv has an index outside its {n_rows} rows: "
                    f"{index}."
                )
            buffer += subset.astype(np.uint32).data
            lengths.append(len(subset))
    indices = np.frombuffer(buffer, np.uint32) if buffer else np.empty(0, np.uint32)
    return _core.StoredPlan.Explicit(n_rows, indices, np.array(lengths, np.uint32))


def plan_explicit_splits(n_rows: int, splits: Iterable[Any]) -> _core.Scheme:
    return store_explicit_splits(n_rows, splits).restore()
