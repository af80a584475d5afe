"""Splits from a column of fold numbers."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import shorten_repr
from foldwise._columns.column import Column
from foldwise._containers import drop_columns, get_length, read_table
from foldwise._inputs.alignment import warn_if_misaligned
from foldwise._splitters.hooks import BaseCrossValidator, iterate_mask_splits
from foldwise._types import Array, TrainTestIndices


def _read_test_fold(test_fold: Any) -> tuple[_core.Labels, Array]:
    """Return each row's label, and each label's fold number."""
    if (labels := _core.encode_if_integer_array(test_fold)) and test_fold.dtype != np.uint64:
        fold_numbers = test_fold[labels.find_first_rows()].astype(np.int64)
    else:
        labels, fold_numbers = _read_fold_column(read_table(test_fold, "test_fold").to_key_column())
    if len(fold_numbers) < 2:
        raise ValueError(
            "test_fold must have two different values, or a train or test set would be empty, "
            f"but has only {fold_numbers.tolist()}. Give test rows a fold number, and others -1."
        )
    return labels, fold_numbers


def _read_fold_column(column: Column) -> tuple[_core.Labels, Array]:
    if column.missing is None and column.has_fractions():
        numbers = np.asarray(column.get_typed_values())
        example = numbers[((numbers % 1 != 0) | (np.abs(numbers) >= 2.0**63)).argmax()]
        raise ValueError(f"test_fold must hold integers, but has fractions, such as {example}.")
    encoded = column.encode()
    try:
        return encoded.labels, np.array(encoded.distinct.tolist(), dtype=np.int64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            "test_fold must hold int64 integers, but has the values "
            f"{shorten_repr(encoded.list_values())}. For named folds, use LeaveOneGroupOut."
        ) from None


class PredefinedSplit(BaseCrossValidator):
    """Cross-validation with predefined folds, or a fixed validation set, from a column.

    The folds are tested in ascending order of their numbers.

    Parameters
    ----------
    test_fold : array-like of int of shape (n_samples,)
        The fold that tests each row. A row with -1 is in every train set.

    Attributes
    ----------
    unique_folds : ndarray of shape (n_splits,)
        The sorted fold numbers, without -1.

    Raises
    ------
    ValueError
        If `test_fold` has values that are not integers, or fewer than 2 distinct values.

    See Also
    --------
    LeaveOneGroupOut : Tests each group alone.
    fold_table : Assigns folds in a table that can be stored and extended.

    Examples
    --------
    >>> for train, test in PredefinedSplit([0, 1, -1, 1]).split():
    ...     print(train, test)
    [1 2 3] [0]
    [0 2] [1 3]
    """

    _ignores_groups = True
    _index_frame: Any = None

    def __init__(self, test_fold: Any) -> None:
        self._encoded_folds = _read_test_fold(test_fold)
        # Only the index is kept, to be compared with that of X.
        self._index_frame = drop_columns(test_fold)
        fold_numbers = self._encoded_folds[1]
        self.unique_folds = np.unique(fold_numbers[fold_numbers != -1])

    # Lazy, because it takes eight times the memory of the labels and is rarely read.
    @cached_property
    def test_fold(self) -> Array:
        """The fold of each row, as int64."""
        labels, fold_numbers = self._encoded_folds
        return labels.decode(fold_numbers)

    def __getstate__(self) -> dict[str, Any]:
        state = {"test_fold": self.test_fold} | vars(self)
        state.pop("_encoded_folds", None)
        state.pop("_index_frame", None)
        return state

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[TrainTestIndices]:
        """Generate the train indices and the test indices of each fold.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...), default=None
            The data. It is only compared with `test_fold`, in length and pandas index.
        y, groups : object, default=None
            Ignored. Passing `groups` gives a warning.

        Yields
        ------
        train : ndarray of shape (n_train,)
            The row indices of the train set.
        test : ndarray of shape (n_test,)
            The row indices of the test set.

        Raises
        ------
        ValueError
            If `X` and `test_fold` differ in length.
        """
        self._warn_if_ignored(groups)
        return self._yield_splits(X, y, groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            The number of distinct fold numbers other than -1.
        """
        return len(self.unique_folds)

    def _count_rows(self, X: Any, y: Any, groups: Any) -> int:
        n_rows = len(self.test_fold) if "test_fold" in vars(self) else self._encoded_folds[0].n_rows
        if X is not None and get_length(X, "X") != n_rows:
            raise ValueError(
                f"test_fold has {n_rows} rows, but X has {get_length(X, 'X')}. Give every row a "
                "fold, or -1 to keep it in the train set."
            )
        warn_if_misaligned(X=X, test_fold=self._index_frame)
        return n_rows

    def _iterate_hooked_splits(
        self, n_rows: int, X: Any, y: Any, groups: Any
    ) -> Iterator[TrainTestIndices]:
        # As in scikit-learn, the hooks of this class get no data.
        return iterate_mask_splits(n_rows, self._iter_test_masks())

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        # Once `test_fold` has been read, the caller may have modified it.
        labels, fold_numbers = (
            _read_test_fold(self.test_fold) if "test_fold" in vars(self) else self._encoded_folds
        )
        n_folds = len(self.unique_folds)
        if not np.array_equal(fold_numbers, self.unique_folds):
            # Rows that no fold tests take the label after the last fold's.
            fold_indices = np.searchsorted(self.unique_folds, fold_numbers)
            fold_indices[~np.isin(fold_numbers, self.unique_folds)] = n_folds
            labels = labels.relabel(_core.Labels(fold_indices.astype(np.int64), n_folds + 1))
        return _core.plan_partition(labels, n_units=n_folds, n_tested=1)
