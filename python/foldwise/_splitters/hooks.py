"""The private methods by which subclasses of scikit-learn's splitters supply their own splits."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np

from foldwise import _core
from foldwise._args import resolve_random_state
from foldwise._containers import to_csr_if_sparse
from foldwise._splitters.base import Splitter
from foldwise._types import Array, TrainTestIndices


class BaseCrossValidator(Splitter):
    """Base class for a custom cross-validation splitter that trains on all untested rows.

    Define `get_n_splits`, and one of `_iter_test_indices`, `_iter_test_masks` or `split`. The
    subclass inherits `folds`, a repr and metadata routing.

    See Also
    --------
    BaseShuffleSplit : The base class for random hold-outs.
    PredefinedSplit : Reads the splits from a column of fold numbers.

    Examples
    --------
    >>> class EvenOdd(BaseCrossValidator):
    ...     def get_n_splits(self, X=None, y=None, groups=None):
    ...         return 2
    ...
    ...     def _iter_test_indices(self, X, y=None, groups=None):
    ...         return [range(0, len(X), 2), range(1, len(X), 2)]
    >>> for train, test in EvenOdd().split(range(5)):
    ...     print(train, test)
    [1 3] [0 2 4]
    [0 2 4] [1 3]
    """

    _split_hooks: ClassVar[tuple[str, ...]] = ("_iter_test_indices", "_iter_test_masks")

    def _iter_test_indices(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterable[Any]:
        for _, test in self._iterate_native_splits(X, y, groups):
            yield test

    def _iter_test_masks(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterable[Array]:
        for test in self._iter_test_indices(X, y, groups):
            mask = np.zeros(self._count_rows(X, None, None), bool)
            mask[test] = True
            yield mask

    def _iterate_hooked_splits(
        self, n_rows: int, X: Any, y: Any, groups: Any
    ) -> Iterable[TrainTestIndices]:
        return iterate_mask_splits(n_rows, self._iter_test_masks(to_csr_if_sparse(X), y, groups))


def iterate_mask_splits(n_rows: int, test_masks: Iterable[Any]) -> Iterator[TrainTestIndices]:
    for mask in test_masks:
        train_mask = np.logical_not(np.asarray(mask))
        if train_mask.shape != (n_rows,):
            raise IndexError(
                f"A mask from _iter_test_masks has shape {train_mask.shape}, but X has {n_rows} "
                "rows."
            )
        labels = _core.Labels(train_mask.view(np.uint8), 2)
        yield from _core.plan_partition(labels=labels, n_units=1, n_tested=1).iterate_splits()


def make_random_state(random_state: Any) -> np.random.RandomState:
    return np.random.RandomState(resolve_random_state(random_state))
