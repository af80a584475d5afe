"""Splits as a value."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Iterator
from typing import Any, Literal, SupportsIndex, overload

import numpy as np

from foldwise import _core
from foldwise._args import shorten_repr
from foldwise._containers import get_length, get_row_index, is_default_index, is_reordering
from foldwise._folds import serialization
from foldwise._folds.html import render_folds_html
from foldwise._folds.split_arrays import SplitArrays
from foldwise._folds.state import FoldsState, get_range_length
from foldwise._inputs.alignment import (
    describe_index_difference,
    may_be_misaligned,
    name_arrays,
    require_aligned_indexes,
)
from foldwise._inputs.groups import (
    GroupsSchema,
    fingerprint_groups,
    is_constant,
    read_unverified_groups,
)
from foldwise._inputs.target_fingerprint import fingerprint_target
from foldwise._sklearn.registry import SklearnCompatible
from foldwise._sklearn.routing import make_metadata_request
from foldwise._types import Array, RowIndices, TrainTestIndices


class Folds(SklearnCompatible):
    """Reusable, reproducible cross-validation splits of one data set.

    Get one from the `folds` method of any splitter. It is an immutable sequence of `(train, test)`
    index arrays, each built on access. It supports `len`, iteration, indices and slices, pickles
    compactly, and can be passed as `cv`.

    See Also
    --------
    audit : Checks splits for data leakage.
    PredefinedSplit : Reads the splits from a column of fold numbers.

    Examples
    --------
    >>> folds = KFold(3).folds(6)
    >>> folds
    Folds(n_splits=3, n_samples=6)
    >>> folds[-1]
    (array([0, 1, 2, 3]), array([4, 5]))
    >>> folds[::2].stack("test")
    array([[0, 1],
           [4, 5]])
    >>> folds.fold_ids()
    array([0, 0, 1, 1, 2, 2], dtype=int8)
    """

    def __init__(self, state: FoldsState) -> None:
        self._state = state
        self._sequence, self._split_indices, self._use_int32 = state[:3]

    @classmethod
    def _from_scheme(cls, scheme: _core.Scheme, **state: Any) -> Folds:
        sequence = scheme.to_sequence()
        return cls(FoldsState(sequence, range(sequence.n_splits), **state))

    @property
    def _groups_schema(self) -> GroupsSchema:
        return self._state.groups_schema

    @property
    def n_samples(self) -> int:
        """The number of rows that are split."""
        return self._sequence.n_rows

    @property
    def n_splits(self) -> int:
        """The number of splits. Unlike `len`, it can be of any size."""
        return get_range_length(self._split_indices)

    def __len__(self) -> int:
        try:
            return len(self._split_indices)
        except OverflowError:
            raise OverflowError(
                f"n_splits is at least 2**{self.n_splits.bit_length() - 1}, which exceeds the "
                f"limit of len(), {sys.maxsize}. Use n_splits."
            ) from None

    def __bool__(self) -> bool:
        return bool(self._split_indices)

    def __iter__(self) -> Iterator[TrainTestIndices]:
        if self._split_indices and self._split_indices.step == 1:
            max_splits = min(self.n_splits, sys.maxsize)
            yield from self._sequence.iterate_splits(
                self._split_indices.start, max_splits, self._use_int32
            )
        else:
            yield from map(self.__getitem__, range(self.n_splits))

    def __reversed__(self) -> Iterator[TrainTestIndices]:
        return iter(self[::-1])

    @overload
    def __getitem__(self, index: SupportsIndex) -> TrainTestIndices: ...
    @overload
    def __getitem__(self, index: slice) -> Folds: ...
    def __getitem__(self, index: SupportsIndex | slice) -> TrainTestIndices | Folds:
        if isinstance(index, slice):
            return Folds(self._state._replace(split_indices=self._split_indices[index]))
        train, test = self._get_subsets(index)
        return train.to_indices(self._use_int32), test.to_indices(self._use_int32)

    def train(self, index: SupportsIndex) -> RowIndices:
        """Return the train indices of one split, without building its test indices.

        Parameters
        ----------
        index : int
            The index of the split. A negative index counts from the end.

        Returns
        -------
        ndarray of shape (n_train,)
            The row indices.

        Raises
        ------
        IndexError
            If `index` is out of range.

        Examples
        --------
        >>> KFold(3).folds(6).train(0)
        array([2, 3, 4, 5])
        """
        return self._get_subsets(index)[0].to_indices(self._use_int32)

    def test(self, index: SupportsIndex) -> RowIndices:
        """Return the test indices of one split, without building its train indices.

        Parameters
        ----------
        index : int
            The index of the split. A negative index counts from the end.

        Returns
        -------
        ndarray of shape (n_test,)
            The row indices.

        Raises
        ------
        IndexError
            If `index` is out of range.

        Examples
        --------
        >>> KFold(3).folds(6).test(0)
        array([0, 1])
        """
        return self._sequence.get_test_rows(self._resolve_index(index)).to_indices(self._use_int32)

    def take(self, *arrays: Any) -> SplitArrays:
        """Return the train rows and the test rows of each array, for each split.

        Parameters
        ----------
        *arrays : array-like of shape (n_samples, ...)
            Arrays, lists, data frames or sparse matrices, with the same number of rows.

        Returns
        -------
        sequence of lists
            For each split, the train rows and then the test rows of each array. The sequence
            supports `len`, indices and slices, and copies the rows of a split on access.

        Raises
        ------
        ValueError
            If there is no array, one does not have `n_samples` rows, or the pandas index of one is
            a reordering of another's.

        See Also
        --------
        train_test_split : Returns the rows of one train set and one test set.

        Examples
        --------
        >>> X, y = np.arange(4), list("abcd")
        >>> for X_train, X_test, y_train, y_test in KFold(2).folds(X).take(X, y):
        ...     print(X_train, X_test, y_train, y_test)
        [2 3] [0 1] ['c', 'd'] ['a', 'b']
        [0 1] [2 3] ['a', 'b'] ['c', 'd']
        """
        if not arrays:
            raise ValueError("arrays is empty. Pass at least one array.")
        for index, array in enumerate(arrays):
            name = f"arrays[{index}]"
            self._check_length(get_length(array, name), name)
        if may_be_misaligned(*arrays):
            require_aligned_indexes(**name_arrays(arrays))
        return SplitArrays(self, arrays)

    def stack(self, side: Literal["train", "test"]) -> RowIndices:
        """Return the train indices or the test indices of all splits as one 2-D array.

        Parameters
        ----------
        side : {"train", "test"}
            The set to return.

        Returns
        -------
        ndarray of shape (n_splits, n_indices)
            One split per row.

        Raises
        ------
        ValueError
            If the size of that set differs between splits, or the array would be too large.

        Examples
        --------
        >>> KFold(2).folds(4).stack("train")
        array([[2, 3],
               [0, 1]])
        """
        if side not in ("train", "test"):
            raise ValueError(f"side must be 'train' or 'test', but is {shorten_repr(side)}.")
        dtype = np.int32 if self._use_int32 else np.int64
        if not self:
            return np.empty((0, 0), dtype)
        width = len(self._get_subsets(0)[side == "test"])
        if not 0 < self.n_splits * width < 2**59:
            raise ValueError(
                f"{self!r} cannot be stacked: side={side!r} has {width} indices per split, but "
                f"n_splits * {width} must be from 1 to 2**59 - 1. Take a slice of it."
            )
        stacked = np.empty((self.n_splits, width), dtype)
        start, step = self._split_indices.start, self._split_indices.step
        self._sequence.write_stacked(start, step, side == "test", width, stacked.reshape(-1))
        return stacked

    def fold_ids(self) -> RowIndices:
        """Return a fold column: for each row, the index of the split that tests it.

        Returns
        -------
        ndarray of shape (n_samples,)
            The split indices, in the smallest signed dtype, with -1 for a row that is never tested.

        Raises
        ------
        ValueError
            If a column cannot represent the splits, because a row is tested twice or a train set is
            not the complement of its test set.

        See Also
        --------
        PredefinedSplit : Reads the splits from a column of fold numbers.

        Examples
        --------
        >>> KFold(2).folds(4).fold_ids()
        array([0, 0, 1, 1], dtype=int8)
        """
        # With more splits than rows, the first few already test some row twice.
        head = self[: self._sequence.n_rows + 1]
        ids = np.full(self._sequence.n_rows, -1, np.min_scalar_type(-max(head.n_splits, 1)))
        self._sequence.write_fold_ids(
            self._split_indices.start, self._split_indices.step, head.n_splits, ids
        )
        return ids

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[TrainTestIndices]:
        """Generate the stored splits, after validating that they belong to this data.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...), default=None
            The data. Its row count is validated.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            If the folds were made with groups and `groups` is not passed, it must not be a
            reordering of the original `y`.
        groups : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
            If the folds were made with groups, it must be those, or one constant.

        Yields
        ------
        train : ndarray of shape (n_train,)
            The row indices of the train set.
        test : ndarray of shape (n_test,)
            The row indices of the test set.

        Raises
        ------
        ValueError
            If the row count, the groups or the row order differ from the original, or the pandas
            index of one argument is a reordering of another's.
        """
        self._check_length(X if X is None else get_length(X, "X"), "X")
        require_aligned_indexes(X=X, y=y, groups=groups)
        if self._state.groups_fingerprint is not None:
            self._check_row_order(X, y, groups)
        return iter(self)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...), default=None
            The data. Its row count is validated.
        y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            `n_splits`.

        Raises
        ------
        ValueError
            If `X` does not have `n_samples` rows.
        """
        self._check_length(X if X is None else get_length(X, "X"), "X")
        return self.n_splits

    def get_metadata_routing(self) -> Any:
        """Return the metadata that `split` requests from scikit-learn's metadata routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
            It requests `groups` if the folds were made with them.

        Raises
        ------
        ImportError
            If scikit-learn is not installed.
        """
        return make_metadata_request(
            self, {} if self._state.groups_fingerprint is None else {"groups": True}
        )

    def __repr__(self) -> str:
        n_splits = self.n_splits
        count_text = n_splits if n_splits < 10**30 else f"about 1e{math.log10(n_splits):.0f}"
        return f"Folds(n_splits={count_text}, n_samples={self._sequence.n_rows})"

    def _repr_html_(self) -> str:
        return render_folds_html(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Folds:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Folds._load, serialization.pack_state(self._state)

    @classmethod
    def _load(cls, version: int, checksum: int, payload: bytes) -> Folds:
        """Pickles of every format call this by name."""
        return cls(serialization.unpack_state(version, checksum, payload))

    def _check_length(self, n_rows: int | None, name: str) -> None:
        if n_rows not in (None, self._sequence.n_rows):
            raise ValueError(
                f"These folds split {self._sequence.n_rows} rows, but {name} has {n_rows}. Create "
                f"folds for {name}, or in nested use pass the splitter itself. An estimator that "
                "routes no groups, such as a stacking ensemble, needs new folds in each outer "
                "split."
            )

    def _check_row_order(self, X: Any, y: Any, groups: Any) -> None:
        table = None if groups is None else read_unverified_groups(groups, self._groups_schema)
        if table is not None and not is_constant(table):
            fingerprint = fingerprint_groups(table, self._state.groups_schema)
            if fingerprint != self._state.groups_fingerprint:
                raise ValueError(
                    f"groups has the fingerprint {fingerprint}, expected "
                    f"{self._state.groups_fingerprint}. These folds were made for other groups, or "
                    "for the rows in another order, so they would leak. Create new folds with "
                    "cv.folds(X, y, groups)."
                )
            return
        if y is not None and (expected := self._state.target_fingerprint):
            if (actual := fingerprint_target(y)) == expected:
                return
            if actual and actual.is_reordering_of(expected):
                raise ValueError(
                    "y has the values that these folds were made with, in another order (order "
                    f"fingerprint {actual.order}, expected {expected.order}). If the rows were "
                    "reordered, the folds would leak: create new ones with cv.folds(X, y, "
                    "groups). If only y was permuted, as in a permutation test, pass "
                    "cv=list(folds)."
                )
        index, original = get_row_index(X), self._state.row_index
        # `reset_index` relabels the rows without moving them.
        if original is None or index is None or is_default_index(index) or index.equals(original):
            return
        if is_reordering(index, original):
            raise ValueError(
                "The pandas index of X has the labels that these folds were made with, in another "
                f"order ({describe_index_difference(index, original)}), so the folds would leak. "
                "Create new ones with cv.folds(X, y, groups), or pass groups, which verifies the "
                "order of the rows."
            )

    def _has_explicit_indices(self) -> bool:
        """Whether the splits were made elsewhere, so that their scheme is unknown."""
        return isinstance(self._sequence.serialize_fixed_plan(), _core.StoredPlan.Explicit)

    def _get_crossed_indices(self) -> Array | None:
        """For crossed splitters, return the index of each split within each of them."""
        indices = self._sequence.get_crossed_indices()
        if indices is None:
            return None
        by_split = indices.reshape(self._sequence.n_splits, -1)
        return by_split[list(self._split_indices)].astype(np.int64)

    def _get_subsets(self, index: SupportsIndex) -> tuple[_core.Rows, _core.Rows]:
        return self._sequence.get_subsets(self._resolve_index(index))

    def _resolve_index(self, index: SupportsIndex) -> int:
        try:
            return self._split_indices[operator.index(index)]
        except IndexError:
            raise IndexError(f"Split index {index} is out of range for {self!r}.") from None
