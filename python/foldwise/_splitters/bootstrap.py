"""The out-of-bag bootstrap."""

from typing import Any

from foldwise import _core
from foldwise._args import check_bool, check_repeat_count, resolve_random_state
from foldwise._inputs.groups import (
    GROUP_SCHEMA,
    GroupsSchema,
    encode_groups,
    warn_if_groups_are_padded,
)
from foldwise._inputs.target import N_BINS, StratifyMode, read_classes
from foldwise._splitters.base import Splitter
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._types import RandomStateLike


@BaseCrossValidator.register
class _BaseBootstrap(Splitter):
    _follows_sklearn = False

    def __init__(
        self, n_splits: int = 200, *, stratify: bool = False, random_state: RandomStateLike = None
    ) -> None:
        self.n_splits = check_repeat_count("n_splits", n_splits)
        self.stratify = check_bool("stratify", stratify)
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
        classes = read_classes(y) if self.stratify else None
        table = self._validate_groups(groups)
        labels = None if table is None else warn_if_groups_are_padded(encode_groups(table)).labels
        n_splits = check_repeat_count("n_splits", self.n_splits)
        source = resolve_random_state(self.random_state)
        return _core.plan_bootstrap(n_rows, classes, labels, n_splits, source)

    def _get_target_options(self) -> tuple[StratifyMode, int]:
        return "classes" if self.stratify else "auto", N_BINS


class BootstrapOutOfBag(_BaseBootstrap):
    """Out-of-bag bootstrap: train on a resample of the rows, and test the rows not drawn.

    Each train set is `n` rows drawn with replacement, in draw order. Test indices ascend. Without
    `stratify`, the draws are those of successive calls to `RandomState.randint(0, n, n)`. A sample
    with an empty test set is drawn again.

    Parameters
    ----------
    n_splits : int, default=200
        The number of bootstrap samples, at least 1.
    stratify : bool, default=False
        Whether to resample within each class of `y`, in sorted class order.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_splits` is below 1. When splitting, if `groups` is passed, or `stratify` is True and
        `y` is not one column of classes.

    See Also
    --------
    GroupBootstrapOutOfBag : Resamples groups.
    ShuffleSplit : Independent random hold-outs.

    References
    ----------
    Efron, B., and Tibshirani, R. (1997). Improvements on cross-validation: the .632+ bootstrap
    method. *Journal of the American Statistical Association*, 92(438), 548-560.

    Examples
    --------
    >>> for train, test in BootstrapOutOfBag(2, random_state=0).split(range(6)):
    ...     print(train, test)
    [4 5 0 3 3 3] [1 2]
    [0 4 2 1 0 1] [3 5]
    """

    _groups_schema = GroupsSchema(group_variant="GroupBootstrapOutOfBag")


class GroupBootstrapOutOfBag(_BaseBootstrap):
    """Cluster bootstrap: train on a resample of the groups, and test the groups not drawn.

    Pass the group of each row to `split` as `groups`. Each sample draws as many groups as there
    are, with replacement.

    Parameters
    ----------
    n_splits : int, default=200
        The number of bootstrap samples, at least 1.
    stratify : bool, default=False
        Whether to resample within each class of `y`. Each group must then have one class.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If `n_splits` is below 1. When splitting, if there are fewer than 2 groups, or `stratify` is
        True and a group has several classes.

    See Also
    --------
    BootstrapOutOfBag : Resamples single rows.
    BalancedGroupShuffleSplit : Stratified group hold-outs whose sizes count rows.

    Examples
    --------
    >>> groups = ["x", "x", "y", "z", "z"]
    >>> for train, test in GroupBootstrapOutOfBag(2, random_state=0).split(groups, groups=groups):
    ...     print(train, test)
    [0 1 2 0 1] [3 4]
    [2 2 3 4] [0 1]
    """

    _groups_schema = GROUP_SCHEMA
