"""`groups` that hold a vector per row."""

from typing import Any

from foldwise import _core
from foldwise._args import ArgumentError
from foldwise._columns.table import Table
from foldwise._containers import read_table
from foldwise._containers.matrices import read_matrix


class VectorTable(Table):
    """A matrix that is read whole, and never as typed columns."""

    def __init__(self, data: Any) -> None:
        self.name, self.source = "groups", data
        self.matrix = read_matrix(data, self.name)
        self.n_rows, self.n_columns = self.matrix.shape

    def compute_fingerprint(self) -> int:
        return _core.fingerprint_matrix(self.matrix)


def require_vectors(groups: Any) -> VectorTable:
    if isinstance(groups, VectorTable):
        return groups
    return VectorTable(groups.source if isinstance(groups, Table) else groups)


def read_vectors_or_table(groups: Any) -> Table:
    """Read `groups` as vectors if possible. A `Folds` may also be given ids, or a constant."""
    try:
        return require_vectors(groups)
    except ArgumentError:
        return read_table(groups, "groups")
