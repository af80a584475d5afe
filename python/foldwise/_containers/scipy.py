"""SciPy's sparse matrices and arrays. Only a single column is converted to dense."""

from typing import Any

import numpy as np

from foldwise import _core
from foldwise._columns.column import Column, InvalidColumnError
from foldwise._columns.table import IndicatorMatrix, Table, find_ones
from foldwise._containers.library import ContainerLibrary, SubsetRows, is_subclass_of
from foldwise._containers.vectors import read_vector
from foldwise._types import Array, RowIndices


def is_sparse(data: object) -> bool:
    return is_subclass_of(type(data), "scipy.sparse", "sparray", "spmatrix")


def to_csr_if_sparse(data: Any) -> Any:
    return data.tocsr() if is_sparse(data) else data


def take_columns(matrix: Any, indices: RowIndices) -> Any:
    """Return some columns of a CSR or dense matrix."""
    # Unlike indexing, `take` returns C order, on which the rounding of a matrix product depends.
    return matrix[:, indices] if is_sparse(matrix) else np.asarray(matrix).take(indices, axis=1)


class ScipyLibrary(ContainerLibrary):
    package = "scipy"

    def matches_type(self, cls: type) -> bool:
        return is_subclass_of(cls, "scipy.sparse", "sparray", "spmatrix")

    def read_table(self, data: Any) -> Table:
        return _SparseTable(data if data.ndim == 2 else data.reshape(data.shape[0], -1))

    def to_numpy(self, data: Any) -> Array:
        return np.asarray(data.toarray())

    def make_indexable(self, data: Any) -> Any:
        return data.tocsr()

    def gather_subsets(self, data: Any, subsets: SubsetRows) -> list[Any] | None:
        if data.ndim != 2 or not data.indptr.flags.carray:
            return None
        buffers = _core.take_ragged(data.indptr, [data.indices, data.data], subsets)
        return buffers and [
            type(data)((values, indices, indptr), shape=(len(subset), data.shape[1]))
            for (indptr, indices, values), subset in zip(buffers, subsets, strict=True)
        ]

    def copy(self, data: Any) -> Any:
        return data.copy()


class _SparseTable(Table):
    is_sparse = True

    def __init__(self, matrix: Any) -> None:
        self._matrix, (self.n_rows, self.n_columns) = matrix, matrix.shape

    def _read_columns(self) -> list[Column]:
        if self.n_columns != 1:
            raise InvalidColumnError(
                f"is a sparse matrix of {self.n_columns} columns, which is supported only as a "
                "multilabel target of 0 and 1. Pass one column or a dense array. To link rows that "
                "share a nonzero column, use link_groups(matrix.tolil().rows, shared_ids=True)."
            )
        return [read_vector(self._matrix.toarray()[:, 0])]

    def find_indicators(self) -> IndicatorMatrix | None:
        entries = self._matrix.tocoo(copy=True)
        entries.sum_duplicates()
        ones = find_ones(self._read_with_context(lambda: read_vector(entries.data)))
        if ones is None:
            return None
        return IndicatorMatrix.from_indices(entries.row[ones], entries.col[ones], entries.shape)
