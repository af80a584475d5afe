"""Gathers many columns into one allocation per dtype, so that large results use huge pages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._containers.library import SubsetRows
from foldwise._types import Array


def gather_blocks(
    vectors: Sequence[Array | None], subsets: SubsetRows
) -> list[tuple[list[Array], list[int]]]:
    """Return for each dtype a block per subset, and the positions of that dtype's vectors."""
    by_dtype: dict[Any, dict[int, Array]] = {}
    for position, vector in enumerate(vectors):
        if vector is not None:
            by_dtype.setdefault(vector.dtype, {})[position] = vector
    results = []
    for by_position in by_dtype.values():
        columns = list(by_position.values())
        blocks = _core.take_block(columns, subsets) or [
            np.stack(columns)[:, subset.get_shared_indices()] for subset in subsets
        ]
        results.append((blocks, list(by_position)))
    return results


def gather_vectors(vectors: Sequence[Array | None], subsets: SubsetRows) -> list[list[Array]]:
    """Return the subsets of each vector, and an empty list for each None."""
    results: list[list[Array]] = [[] for _ in vectors]
    for blocks, positions in gather_blocks(vectors, subsets):
        for index, position in enumerate(positions):
            results[position] = [block[index] for block in blocks]
    return results
