"""K-fold splitters: every row is tested exactly once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import check_bool, check_integer, require_min_count, resolve_random_state
from foldwise._containers import get_length
from foldwise._inputs.groups import GROUP_SCHEMA, read_groups
from foldwise._inputs.target import read_classes, warn_if_class_is_rare
from foldwise._splitters.base import split_stratified
from foldwise._splitters.hooks import BaseCrossValidator, make_random_state
from foldwise._types import Array, RandomStateLike


def check_fold_count(n_splits: Any, n_rows: int) -> int:
    n_folds = check_integer("n_splits", n_splits, 2)
    if n_rows < n_folds:
        require_min_count(f"n_splits={n_folds}", n_folds, n_rows, "rows", "Lower n_splits.")
    return n_folds


def encode_classes_for_folds(y: Any, n_folds: int) -> _core.Labels:
    classes = read_classes(y)
    min_class_size, max_class_size = classes.find_min_max_counts()
    if max_class_size < n_folds:
        raise ValueError(
            f"n_splits={n_folds} needs a class of at least {n_folds} rows, but the largest in y "
            f"has {max_class_size}. Lower n_splits, or for a continuous target use BalancedKFold."
        )
    warn_if_class_is_rare(min_class_size, n_folds)
    return classes


def encode_groups_for_folds(groups: Any, n_folds: int) -> _core.Labels:
    labels = read_groups(groups)
    remedy = "Lower n_splits or use LeaveOneGroupOut."
    require_min_count(f"n_splits={n_folds}", n_folds, labels.n_labels, "distinct groups", remedy)
    return labels


class _BaseKFold(BaseCrossValidator):
    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: RandomStateLike = None
    ) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 2)
        self.shuffle = check_bool("shuffle", shuffle)
        if not shuffle and random_state is not None:
            raise ValueError(
                f"random_state={random_state!r} has no effect with shuffle=False. "
                "Set shuffle=True, or random_state=None."
            )
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits

    def _get_random_source(self) -> Any:
        return resolve_random_state(self.random_state) if self.shuffle else None


class KFold(_BaseKFold):
    """K-fold cross-validation: divide the rows into `n_splits` folds, and test each once.

    Fold sizes differ by at most one row. Indices ascend.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether rows are assigned at random. Otherwise each fold is a contiguous block.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle. An int gives reproducible folds in every call, and None uses
        NumPy's global generator. It must be None if `shuffle` is False.

    Raises
    ------
    ValueError
        If `n_splits` is below 2, or `random_state` is set without `shuffle`. When splitting, if
        there are fewer rows than folds.

    See Also
    --------
    StratifiedKFold : K-fold that keeps the class proportions.
    GroupKFold : K-fold that keeps each group in one fold.
    RepeatedKFold : Repeats k-fold with new shuffles.

    Examples
    --------
    >>> for train, test in KFold(3).split(range(7)):
    ...     print(train, test)
    [3 4 5 6] [0 1 2]
    [0 1 2 5 6] [3 4]
    [0 1 2 3 4] [5 6]
    """

    _ignores_groups = True

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds = check_fold_count(self.n_splits, n_rows)
        if self.shuffle:
            return _core.plan_shuffled_k_fold(n_rows, n_folds, 1, self._get_random_source())
        return _core.plan_blocks(n_rows, n_blocks=n_folds, n_tested=1)

    def _iter_test_indices(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterable[Any]:
        # As in scikit-learn, this hook yields each fold's rows in shuffled order.
        rows = np.arange(get_length(X, "X"), dtype=np.int64)
        if self.shuffle:
            make_random_state(self.random_state).shuffle(rows)
        yield from np.array_split(rows, self.n_splits)


class StratifiedKFold(_BaseKFold):
    """Stratified k-fold cross-validation, for classification with imbalanced classes.

    Each fold has nearly the class proportions of `y`. A class with fewer rows than `n_splits` gives
    a warning.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether the rows of each class are assigned at random. Otherwise they are assigned in order.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle. An int gives reproducible folds in every call, and None uses
        NumPy's global generator. It must be None if `shuffle` is False.

    Raises
    ------
    ValueError
        If `n_splits` is below 2, or `random_state` is set without `shuffle`. When splitting, if `y`
        is not one column of classes, or every class has fewer rows than `n_splits`.

    See Also
    --------
    BalancedKFold : Stratified k-fold for class, continuous and multilabel targets.
    StratifiedGroupKFold : Group k-fold that stratifies by class.

    References
    ----------
    Kohavi, R. (1995). A study of cross-validation and bootstrap for accuracy estimation and model
    selection. *Proceedings of IJCAI*, 1137-1143.

    Examples
    --------
    >>> y = ["a", "a", "a", "a", "b", "b"]
    >>> for train, test in StratifiedKFold(2).split(y, y):
    ...     print(train, test)
    [2 3 5] [0 1 4]
    [0 1 4] [2 3 5]
    """

    _ignores_groups = _stratifies_by_class = True
    split = split_stratified  # type: ignore[assignment]
    _split_hooks = (*BaseCrossValidator._split_hooks, "_make_test_folds")

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds = check_fold_count(self.n_splits, n_rows)
        classes = encode_classes_for_folds(y, n_folds)
        return _core.plan_stratified_k_fold(classes, n_folds, 1, self._get_random_source())

    def _make_test_folds(self, X: Any, y: Any = None) -> Array:
        folds = np.empty(get_length(y, "y"), np.int32)
        for fold, (_, test) in enumerate(self._iterate_native_splits(X, y, None)):
            folds[test] = fold
        return folds

    def _iter_test_indices(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterable[Any]:
        y = np.asarray(y) if self._overrides_method(("_make_test_folds",)) else y
        folds = np.asarray(self._make_test_folds(X, y))
        return (np.flatnonzero(folds == fold) for fold in range(self.n_splits))


class GroupKFold(_BaseKFold):
    """Group k-fold cross-validation: keep each group in one fold, to prevent data leakage.

    Pass the group of each row to `split` as `groups`. A group can be a patient, a user or any other
    unit with related rows.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        If False, the folds have similar row counts. If True, groups are assigned at random, and the
        folds have similar group counts, whatever their row counts.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle. An int gives reproducible folds in every call, and None uses
        NumPy's global generator. It must be None if `shuffle` is False.

    Raises
    ------
    ValueError
        If `n_splits` is below 2, or `random_state` is set without `shuffle`. When splitting, if
        `groups` is None, has missing values, or has fewer distinct values than `n_splits`.

    See Also
    --------
    BalancedGroupKFold : Random group k-fold that balances rows and strata.
    LeaveOneGroupOut : Tests each group alone.

    Examples
    --------
    >>> groups = ["x", "x", "x", "y", "y", "z"]
    >>> for train, test in GroupKFold(2).split(groups, groups=groups):
    ...     print(train, test)
    [3 4 5] [0 1 2]
    [0 1 2] [3 4 5]
    """

    _groups_schema = GROUP_SCHEMA

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds = check_fold_count(self.n_splits, n_rows)
        groups = encode_groups_for_folds(groups, n_folds)
        return _core.plan_group_k_fold(groups, n_folds, self._get_random_source())


class StratifiedGroupKFold(_BaseKFold):
    """Stratified group k-fold: keep each group in one fold, with similar class proportions.

    Pass the group of each row to `split` as `groups`. Groups are assigned greedily, so the
    proportions are approximate.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to shuffle the groups. It only reorders groups that tie in the greedy order.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle. An int gives reproducible folds in every call, and None uses
        NumPy's global generator. It must be None if `shuffle` is False.

    Raises
    ------
    ValueError
        If `n_splits` is below 2, or `random_state` is set without `shuffle`. When splitting, if `y`
        is not one column of classes, every class has fewer rows than `n_splits`, or there are fewer
        groups than folds.

    See Also
    --------
    BalancedGroupKFold : Random group k-fold that balances rows and strata.
    GroupKFold : K-fold that keeps each group in one fold.

    Examples
    --------
    >>> y, groups = [0, 0, 1, 1, 0, 1], [1, 1, 2, 2, 3, 4]
    >>> for train, test in StratifiedGroupKFold(2).split(y, y, groups):
    ...     print(train, test)
    [2 3 4] [0 1 5]
    [0 1 5] [2 3 4]
    """

    _groups_schema = GROUP_SCHEMA
    _stratifies_by_class = True

    def __init__(
        self, n_splits: int = 5, shuffle: bool = False, random_state: RandomStateLike = None
    ) -> None:
        super().__init__(n_splits, shuffle=shuffle, random_state=random_state)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds = check_fold_count(self.n_splits, n_rows)
        classes = encode_classes_for_folds(y, n_folds)
        labels = encode_groups_for_folds(groups, n_folds)
        return _core.plan_stratified_group_k_fold(
            classes, labels, n_folds, self._get_random_source()
        )
