"""K-fold in which each fold has its proportion of every stratum and of the rows."""

from typing import Any

from foldwise import _core
from foldwise._args import (
    check_integer,
    check_repeat_count,
    resolve_random_state,
)
from foldwise._inputs.groups import (
    GROUP_SCHEMA,
    GroupsSchema,
    encode_groups,
    warn_if_groups_are_padded,
)
from foldwise._inputs.target import EncodedTarget, StratifyMode, check_stratify, read_target
from foldwise._splitters.base import Splitter
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._splitters.kfold import check_fold_count, encode_groups_for_folds
from foldwise._types import RandomStateLike


class BalancedSplitter(Splitter):
    _follows_sklearn = False
    stratify: StratifyMode
    n_bins: int
    random_state: RandomStateLike

    def _check_strata(self) -> int:
        check_stratify(self.stratify)
        return check_integer("n_bins", self.n_bins, 1, _core.MAX_ROWS)

    def _get_target_options(self) -> tuple[StratifyMode, int]:
        return self.stratify or "auto", self.n_bins

    def _read_target(self, y: Any) -> EncodedTarget:
        return read_target(y, "y", self.stratify, self._check_strata())


class _BaseBalancedKFold(BalancedSplitter, BaseCrossValidator):
    def __init__(
        self,
        n_splits: int = 5,
        *,
        n_repeats: int = 1,
        stratify: StratifyMode = "auto",
        n_bins: int = 10,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 2)
        self.n_repeats = check_repeat_count("n_repeats", n_repeats)
        self.stratify, self.n_bins, self.random_state = stratify, n_bins, random_state
        self._check_strata()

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
        return self.n_splits * self.n_repeats

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds, table = check_fold_count(self.n_splits, n_rows), self._validate_groups(groups)
        labels = None if table is None else encode_groups_for_folds(table, n_folds)
        if table is not None:
            warn_if_groups_are_padded(encode_groups(table))
        strata = self._read_target(y).build_fold_strata(n_rows, n_folds)
        n_repeats = check_repeat_count("n_repeats", self.n_repeats)
        source = resolve_random_state(self.random_state)
        return _core.plan_balanced_k_fold(n_rows, strata, labels, n_folds, n_repeats, source)


class BalancedKFold(_BaseBalancedKFold):
    """Stratified k-fold for imbalanced classes, regression and multilabel targets.

    Rows are assigned at random, so that each fold has its proportion of the rows and of every
    stratum. Integers that could be classes or continuous values are balanced as both.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat, at least 2.
    n_repeats : int, default=1
        The number of repeats, each with a new random assignment.
    stratify : {"auto", "classes", "quantiles", "labels"} or None, default="auto"
        How to read `y`. "classes" makes a class of each distinct value or row, "quantiles" bins
        numbers, and "labels" reads a dense or sparse 0/1 matrix. "auto" decides by the values, and
        None ignores `y`.
    n_bins : int, default=10
        The maximum number of quantile bins of a continuous target. Equal values stay in one bin.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if `groups` is passed, there are fewer rows
        than folds, or `y` does not suit `stratify`.

    See Also
    --------
    BalancedGroupKFold : Random group k-fold that balances rows and strata.
    StratifiedKFold : K-fold that keeps the class proportions.

    Examples
    --------
    >>> y = [0.1, 0.2, 0.3, 7.1, 7.2, 7.3]
    >>> for train, test in BalancedKFold(3, random_state=0).split(y, y):
    ...     print(train, test)
    [1 2 3 4] [0 5]
    [0 1 4 5] [2 3]
    [0 2 3 5] [1 4]
    """

    _groups_schema = GroupsSchema(group_variant="BalancedGroupKFold")


class BalancedGroupKFold(_BaseBalancedKFold):
    """Stratified group k-fold for imbalanced classes, regression and multilabel targets.

    Pass the group of each row to `split` as `groups`. Each group stays in one fold, and the random
    assignment balances the row counts and the strata of `y`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds in each repeat, at least 2.
    n_repeats : int, default=1
        The number of repeats, each with a new random assignment.
    stratify : {"auto", "classes", "quantiles", "labels"} or None, default="auto"
        How to read `y`. "classes" makes a class of each distinct value or row, "quantiles" bins
        numbers, and "labels" reads a dense or sparse 0/1 matrix. "auto" decides by the values, and
        None ignores `y`.
    n_bins : int, default=10
        The maximum number of quantile bins of a continuous target. Equal values stay in one bin.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if `groups` is None, there are fewer groups
        than folds, or `y` does not suit `stratify`.

    See Also
    --------
    BalancedKFold : Stratified k-fold for class, continuous and multilabel targets.
    GroupKFold : K-fold that keeps each group in one fold.

    Examples
    --------
    >>> y, groups = [1, 0, 1, 0, 1, 0], [0, 1, 2, 2, 2, 3]
    >>> for train, test in BalancedGroupKFold(2, random_state=0).split(y, y, groups):
    ...     print(train, test)
    [0 1 5] [2 3 4]
    [2 3 4] [0 1 5]
    """

    _groups_schema = GROUP_SCHEMA
