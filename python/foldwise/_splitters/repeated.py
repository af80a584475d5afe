"""Repeated k-fold, with a new shuffle in each repeat."""

from collections.abc import Iterator
from typing import Any

from foldwise import _core
from foldwise._args import check_integer, check_repeat_count, resolve_random_state
from foldwise._containers import to_csr_if_sparse
from foldwise._splitters.base import Splitter, split_stratified
from foldwise._splitters.hooks import make_random_state
from foldwise._splitters.kfold import (
    KFold,
    StratifiedKFold,
    check_fold_count,
    encode_classes_for_folds,
)
from foldwise._types import RandomStateLike, TrainTestIndices


class _BaseRepeatedKFold(Splitter):
    _ignores_groups = True
    _repeated_class: Any

    def __init__(
        self, *, n_splits: int = 5, n_repeats: int = 10, random_state: RandomStateLike = None
    ) -> None:
        check_repeat_count("n_repeats", n_repeats)
        self.cv = self._repeated_class
        self.n_repeats = n_repeats
        self.random_state = random_state
        self.cvargs = {"n_splits": n_splits}

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            `n_splits * n_repeats`.
        """
        return check_integer("n_splits", self.cvargs["n_splits"], 2) * int(self.n_repeats)

    def _get_repeat_arguments(self) -> tuple[int, Any]:
        n_repeats = check_repeat_count("n_repeats", self.n_repeats)
        return n_repeats, resolve_random_state(self.random_state)

    def _has_split_hooks(self) -> bool:
        """As in scikit-learn, a subclass can put another class in `cv`."""
        return self.cv is not self._repeated_class

    def _iterate_hooked_splits(
        self, n_rows: int, X: Any, y: Any, groups: Any
    ) -> Iterator[TrainTestIndices]:
        state = make_random_state(self.random_state)
        for _ in range(self.n_repeats):
            cv = self.cv(shuffle=True, random_state=state, **self.cvargs)
            yield from cv.split(to_csr_if_sparse(X), y, groups)


class RepeatedKFold(_BaseRepeatedKFold):
    """Repeated k-fold cross-validation, with a new shuffle in each repeat.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat, at least 2.
    n_repeats : int, default=10
        The number of repeats, each with a new shuffle.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_repeats` is below 1. When splitting, if `n_splits` is below 2 or above the row count.

    See Also
    --------
    KFold : K-fold without stratification or groups.
    RepeatedStratifiedKFold : Repeats stratified k-fold with new shuffles.

    Examples
    --------
    >>> for train, test in RepeatedKFold(n_splits=2, n_repeats=2, random_state=0).split(range(6)):
    ...     print(train, test)
    [0 3 4] [1 2 5]
    [1 2 5] [0 3 4]
    [0 2 5] [1 3 4]
    [1 3 4] [0 2 5]
    """

    _repeated_class = KFold

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds = check_fold_count(self.cvargs["n_splits"], n_rows)
        return _core.plan_shuffled_k_fold(n_rows, n_folds, *self._get_repeat_arguments())


class RepeatedStratifiedKFold(_BaseRepeatedKFold):
    """Repeated stratified k-fold cross-validation, with a new shuffle in each repeat.

    Each fold has nearly the class proportions of `y`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat, at least 2.
    n_repeats : int, default=10
        The number of repeats, each with a new shuffle.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_repeats` is below 1. When splitting, if `n_splits` is below 2 or above the row count
        of every class, or `y` is not one column of classes.

    See Also
    --------
    StratifiedKFold : K-fold that keeps the class proportions.
    BalancedKFold : Stratified k-fold for class, continuous and multilabel targets.

    Examples
    --------
    >>> y = [0, 0, 0, 0, 1, 1]
    >>> cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)
    >>> for train, test in cv.split(y, y):
    ...     print(train, test)
    [0 1 5] [2 3 4]
    [2 3 4] [0 1 5]
    [1 3 5] [0 2 4]
    [0 2 4] [1 3 5]
    """

    _stratifies_by_class = True
    split = split_stratified  # type: ignore[assignment]
    _repeated_class = StratifiedKFold

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds = check_fold_count(self.cvargs["n_splits"], n_rows)
        classes = encode_classes_for_folds(y, n_folds)
        return _core.plan_stratified_k_fold(classes, n_folds, *self._get_repeat_arguments())
