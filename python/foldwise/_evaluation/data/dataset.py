"""The data of an evaluation: the containers, and taking their rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from foldwise import _core
from foldwise._containers import count_rows, get_length, take_subsets, to_csr_if_sparse
from foldwise._types import RowIndices


class EvaluationDataset(NamedTuple):
    X: Any
    y: Any
    row_count: int
    # For the splitters that `wrap_inner_splitters` has wrapped.
    groups: Any = None
    X_new: Any = None


class SplitIndices(NamedTuple):
    train: RowIndices
    test: RowIndices
    # The train and validation indices of candidates with `uses_validation`.
    early_stopping: tuple[RowIndices, RowIndices] | None = None


def make_dataset(X: Any, y: Any, groups: Any = None, X_new: Any = None) -> EvaluationDataset:
    X, y, X_new = map(to_csr_if_sparse, (X, y, X_new))
    return EvaluationDataset(X, y, count_rows(X, y), groups, X_new)


class RowSelection:
    """Takes the rows at `indices` from any container of `row_count` rows."""

    def __init__(self, indices: RowIndices, row_count: int) -> None:
        self.indices, self._row_count = indices, row_count
        self._rows = [_core.Rows(np.require(indices, np.int64, ["C", "A"]), row_count)]

    def take_rows(self, data: Any) -> Any:
        return None if data is None else take_subsets([data], self._rows, "X, y or groups")[0]

    def take_params(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Slice each value that has an item per row, and pass the others through."""
        return {
            name: self.take_rows(value) if self._is_per_row(value) else value
            for name, value in params.items()
        }

    def _is_per_row(self, value: Any) -> bool:
        if isinstance(value, str | bytes | set | frozenset):
            return False
        try:
            return get_length(value, "params") == self._row_count
        except TypeError:
            return False


def require_square_kernel(X: Any) -> None:
    shape = getattr(X, "shape", None)
    if shape is None or len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            "X must be a square kernel matrix for an estimator with precomputed input, as an "
            f"array or a sparse matrix, but is a {type(X).__name__} of shape {shape}."
        )
