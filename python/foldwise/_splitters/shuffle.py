"""Random hold-outs, drawn independently, so that test sets can overlap."""

from collections.abc import Iterable
from typing import Any

from foldwise import _core
from foldwise._args import check_repeat_count, resolve_random_state
from foldwise._containers import count_rows, to_csr_if_sparse
from foldwise._inputs.groups import GROUP_SCHEMA, read_groups
from foldwise._splitters.base import Splitter, split_stratified
from foldwise._splitters.class_order import read_ordered_classes
from foldwise._splitters.hold_out_sizes import resolve_hold_out_sizes
from foldwise._types import RandomStateLike, SubsetSize, TrainTestIndices


def encode_classes_for_hold_out(
    y: Any, name: str, sizes: tuple[int, int], arguments: tuple[Any, Any]
) -> _core.Labels:
    """`sizes` are the row counts that the `arguments` train_size and test_size resolve to."""
    classes = read_ordered_classes(y, name)
    if classes.find_min_max_counts()[0] < 2:
        raise ValueError(
            "The least populated class in y has only 1 member, so it cannot be in both the train "
            "set and the test set. BalancedShuffleSplit and train_val_test_split accept rare "
            "classes, and continuous and multilabel targets."
        )
    if (n_classes := classes.n_labels) > min(sizes):
        subset, index = ("train", 0) if n_classes > sizes[0] else ("test", 1)
        raise ValueError(
            f"Stratifying the {n_classes} classes of {name} needs at least {n_classes} {subset} "
            f"rows, but {subset}_size={arguments[index]} resolves to {sizes[index]}. "
            f"Raise {subset}_size."
        )
    return classes


class BaseShuffleSplit(Splitter):
    """Base class for a custom random hold-out splitter.

    Define `_iter_indices`, which yields `(train, test)` pairs, or `split`.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits, at least 1.
    test_size : float, int or None, default=None
        A fraction of the rows, rounded up, or a row count. None is the complement of the train set,
        or 0.1 if `train_size` is None too.
    train_size : float, int or None, default=None
        A fraction of the rows, rounded down, or a row count. None is the complement of the test
        set.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_splits` is below 1. When splitting, if the sizes exceed the data or leave a set empty.
        A subclass that draws its own splits validates its own parameters.

    See Also
    --------
    ShuffleSplit : Independent random hold-outs.
    BaseCrossValidator : The base class for splitters that train on all untested rows.

    Examples
    --------
    >>> class SortedShuffleSplit(BaseShuffleSplit):
    ...     def _iter_indices(self, X, y=None, groups=None):
    ...         for train, test in super()._iter_indices(X):
    ...             yield np.sort(train), np.sort(test)
    >>> next(SortedShuffleSplit(test_size=2, random_state=0).split(range(6)))
    (array([0, 1, 3, 4]), array([2, 5]))
    """

    _split_hooks = ("_iter_indices",)
    _default_test_size = 0.1

    def __init__(
        self,
        n_splits: int = 10,
        *,
        test_size: SubsetSize = None,
        train_size: SubsetSize = None,
        random_state: RandomStateLike = None,
    ) -> None:
        if not self._overrides_method(("split", "_iter_indices")):
            check_repeat_count("n_splits", n_splits)
        self.n_splits = n_splits
        self.test_size = test_size
        self.train_size = train_size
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

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        train, test = self._resolve_sizes(n_rows)
        return _core.plan_shuffle(n_rows, train, test, *self._get_repeat_arguments())

    def _resolve_sizes(self, total: int, unit: str = "rows") -> tuple[int, int]:
        return resolve_hold_out_sizes(
            total, self.train_size, self.test_size, self._default_test_size, unit
        )

    def _get_repeat_arguments(self) -> tuple[int, Any]:
        n_splits = check_repeat_count("n_splits", self.n_splits)
        return n_splits, resolve_random_state(self.random_state)

    def _iter_indices(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterable[TrainTestIndices]:
        yield from self._iterate_native_splits(X, y, groups)

    def _iterate_hooked_splits(
        self, n_rows: int, X: Any, y: Any, groups: Any
    ) -> Iterable[TrainTestIndices]:
        return self._iter_indices(to_csr_if_sparse(X), y, groups)


class ShuffleSplit(BaseShuffleSplit):
    """Monte Carlo cross-validation: draw a random train set and test set `n_splits` times.

    The splits are independent, so test sets can overlap. Indices are in random order.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits, at least 1.
    test_size : float, int or None, default=None
        A fraction of the rows, rounded up, or a row count. None is the complement of the train set,
        or 0.1 if `train_size` is None too.
    train_size : float, int or None, default=None
        A fraction of the rows, rounded down, or a row count. None is the complement of the test
        set.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_splits` is below 1. When splitting, if the sizes exceed the data or leave a set empty.

    See Also
    --------
    StratifiedShuffleSplit : Random hold-outs that keep the class proportions.
    GroupShuffleSplit : Random hold-outs whose sizes count groups.
    train_test_split : Returns the rows of one train set and one test set.

    Examples
    --------
    >>> for train, test in ShuffleSplit(2, test_size=0.25, random_state=0).split(range(8)):
    ...     print(train, test)
    [1 7 3 0 5 4] [6 2]
    [3 7 0 4 2 5] [1 6]
    """

    _ignores_groups = True


class StratifiedShuffleSplit(BaseShuffleSplit):
    """Stratified random hold-outs, which keep the class proportions of `y` in both sets.

    If `y` has several columns, each distinct row is a class. Test sets can overlap, and indices are
    in random order.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits, at least 1.
    test_size : float, int or None, default=None
        A fraction of the rows, rounded up, or a row count. None is the complement of the train set,
        or 0.1 if `train_size` is None too.
    train_size : float, int or None, default=None
        A fraction of the rows, rounded down, or a row count. None is the complement of the test
        set.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_splits` is below 1. When splitting, if the sizes exceed the data or leave a set empty,
        a class has only one row, or a set has fewer rows than there are classes.

    See Also
    --------
    BalancedShuffleSplit : Stratified hold-outs for class, continuous and multilabel targets.
    StratifiedKFold : K-fold that keeps the class proportions.

    Examples
    --------
    >>> y = [0, 0, 0, 0, 1, 1, 1, 1]
    >>> for train, test in StratifiedShuffleSplit(2, test_size=2, random_state=0).split(y, y):
    ...     print(train, test)
    [3 4 6 2 1 5] [7 0]
    [2 5 3 4 7 1] [6 0]
    """

    _ignores_groups = _stratifies_by_class = True
    split = split_stratified  # type: ignore[assignment]

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        train, test = sizes = self._resolve_sizes(n_rows)
        classes = encode_classes_for_hold_out(y, "y", sizes, (self.train_size, self.test_size))
        return _core.plan_stratified_shuffle(classes, train, test, *self._get_repeat_arguments())


class GroupShuffleSplit(BaseShuffleSplit):
    """Random hold-outs of groups, so that no group is in both the train set and the test set.

    Pass the group of each row to `split` as `groups`. The sizes count groups, not rows.

    Parameters
    ----------
    n_splits : int, default=5
        The number of independent splits, at least 1.
    test_size : float, int or None, default=None
        A fraction of the groups, rounded up, or a group count. None is the complement of the train
        set, or 0.2 if `train_size` is None too.
    train_size : float, int or None, default=None
        A fraction of the groups, rounded down, or a group count. None is the complement of the test
        set.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_splits` is below 1. When splitting, if the sizes exceed the data or leave a set empty,
        or `groups` is None or has missing values.

    See Also
    --------
    BalancedGroupShuffleSplit : Stratified group hold-outs whose sizes count rows.
    GroupKFold : K-fold that keeps each group in one fold.

    Examples
    --------
    >>> groups = ["x", "x", "y", "y", "y", "z"]
    >>> cv = GroupShuffleSplit(2, test_size=1, random_state=1)
    >>> for train, test in cv.split(groups, groups=groups):
    ...     print(train, test)
    [2 3 4 5] [0 1]
    [0 1 5] [2 3 4]
    """

    _groups_schema = GROUP_SCHEMA
    _default_test_size = 0.2

    def __init__(
        self,
        n_splits: int = 5,
        *,
        test_size: SubsetSize = None,
        train_size: SubsetSize = None,
        random_state: RandomStateLike = None,
    ) -> None:
        super().__init__(
            n_splits, test_size=test_size, train_size=train_size, random_state=random_state
        )

    def _count_rows(self, X: Any, y: Any, groups: Any) -> int:
        # As in scikit-learn, X may be None.
        return 0 if groups is None else count_rows(groups if X is None else X, y, groups)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        labels = read_groups(groups)
        train, test = self._resolve_sizes(labels.n_labels, "groups")
        return _core.plan_group_shuffle(labels, train, test, *self._get_repeat_arguments())
