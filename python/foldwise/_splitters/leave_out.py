"""Exhaustive splitters, which test every combination of rows or of groups."""

import math
from typing import Any

from foldwise import _core
from foldwise._args import check_integer, require_min_count
from foldwise._containers import count_rows
from foldwise._inputs.groups import GROUP_SCHEMA, read_groups
from foldwise._splitters.hooks import BaseCrossValidator


def _require_row_count(X: Any) -> int:
    if X is None:
        raise ValueError("get_n_splits needs the row count of X, but X is None. Pass X.")
    return count_rows(X)


def _plan_leave_rows_out(n_rows: int, p: int) -> _core.Scheme:
    remedy = "The train set would be empty."
    require_min_count(f"Leaving out p={p} rows of X", p + 1, n_rows, "rows", remedy)
    return _core.plan_blocks(n_rows, n_blocks=n_rows, n_tested=p)


def _plan_leave_groups_out(groups: Any, p: int) -> _core.Scheme:
    labels = read_groups(groups)
    remedy = "The train set would be empty."
    require_min_count(
        f"Leaving out n_groups={p} of groups", p + 1, labels.n_labels, "distinct groups", remedy
    )
    return _core.plan_partition(labels, n_units=labels.n_labels, n_tested=p)


def _count_groups(groups: Any) -> int:
    n_groups = read_groups(groups).n_labels
    require_min_count("get_n_splits", 1, n_groups, "group", "groups is empty.")
    return n_groups


class _BaseLeaveRowsOut(BaseCrossValidator):
    _ignores_groups = True

    def __init__(self) -> None:
        pass

    def get_n_splits(self, X: Any, y: Any = None, groups: Any = None) -> int:  # type: ignore[override]
        """Return the number of splits.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The data. Only its row count is used.
        y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            The number of splits of `X`, which can exceed 64 bits.

        Raises
        ------
        ValueError
            If `X` is None.
        """
        return self._count_splits(_require_row_count(X))

    def _count_splits(self, n_rows: int) -> int:
        return n_rows


class LeaveOneOut(_BaseLeaveRowsOut):
    """Leave-one-out cross-validation (LOOCV): test each row alone, and train on all others.

    Raises
    ------
    ValueError
        When splitting, if there are fewer than 2 rows.

    See Also
    --------
    LeavePOut : Tests every combination of `p` rows.
    LeaveOneGroupOut : Tests each group alone.
    KFold : K-fold without stratification or groups.

    References
    ----------
    Stone, M. (1974). Cross-validatory choice and assessment of statistical predictions. *Journal of
    the Royal Statistical Society, Series B*, 36(2), 111-147.

    Examples
    --------
    >>> for train, test in LeaveOneOut().split(range(3)):
    ...     print(train, test)
    [1 2] [0]
    [0 2] [1]
    [0 1] [2]
    """

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        return _plan_leave_rows_out(n_rows, 1)


class LeavePOut(_BaseLeaveRowsOut):
    """Leave-p-out cross-validation: test every combination of `p` rows.

    There are `math.comb(n_samples, p)` splits, generated lazily in lexicographic order.

    Parameters
    ----------
    p : int
        The number of rows in each test set, from 1 to `n_samples - 1`.

    Raises
    ------
    ValueError
        If `p` is below 1. When splitting, if there are no more than `p` rows.

    See Also
    --------
    LeaveOneOut : Tests each row alone.
    ShuffleSplit : Independent random hold-outs.

    Examples
    --------
    >>> for train, test in LeavePOut(2).split(range(3)):
    ...     print(train, test)
    [2] [0 1]
    [1] [0 2]
    [0] [1 2]
    """

    def __init__(self, p: int) -> None:
        check_integer("p", p, 1)
        self.p = p

    def _count_splits(self, n_rows: int) -> int:
        return math.comb(n_rows, self.p)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        return _plan_leave_rows_out(n_rows, check_integer("p", self.p, 1))


class ExhaustiveSplit(_BaseLeaveRowsOut):
    """Exhaustive cross-validation: test every non-empty proper subset of the rows.

    There are `2**n_samples - 2` splits, generated lazily by test size and then in lexicographic
    order. Use `folds` to index or to shard them.

    Raises
    ------
    ValueError
        When splitting, if there are fewer than 2 rows.

    See Also
    --------
    LeavePOut : Tests every combination of `p` rows.
    Folds : Stores the splits of one data set.

    Examples
    --------
    >>> for train, test in ExhaustiveSplit().split(range(3)):
    ...     print(train, test)
    [1 2] [0]
    [0 2] [1]
    [0 1] [2]
    [2] [0 1]
    [1] [0 2]
    [0] [1 2]
    """

    _follows_sklearn = False

    def _count_splits(self, n_rows: int) -> int:
        return max((1 << n_rows) - 2, 0)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        require_min_count(
            "ExhaustiveSplit",
            2,
            n_rows,
            "rows in X",
            "The train set or the test set would be empty.",
        )
        return _core.plan_exhaustive_splits(n_rows)


class LeaveOneGroupOut(BaseCrossValidator):
    """Leave-one-group-out cross-validation, such as leave-one-subject-out or by site.

    Pass the group of each row to `split` as `groups`. Each group is tested alone, in sorted order.

    Raises
    ------
    ValueError
        When splitting, if `groups` is None, has missing values, or has fewer than 2 distinct
        values.

    See Also
    --------
    LeavePGroupsOut : Tests every combination of several groups.
    BalancedGroupKFold : Random group k-fold that balances rows and strata.

    Examples
    --------
    >>> groups = ["y", "y", "x", "z"]
    >>> for train, test in LeaveOneGroupOut().split(groups, groups=groups):
    ...     print(train, test)
    [0 1 3] [2]
    [2 3] [0 1]
    [0 1 2] [3]
    """

    _groups_schema = GROUP_SCHEMA

    def __init__(self) -> None:
        pass

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y : object, default=None
            Ignored.
        groups : array-like of shape (n_samples,)
            The group of each row. It is required.

        Returns
        -------
        int
            The number of distinct groups.

        Raises
        ------
        ValueError
            If `groups` is None or empty.
        """
        return _count_groups(groups)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        return _plan_leave_groups_out(groups, 1)


class LeavePGroupsOut(BaseCrossValidator):
    """Leave-p-groups-out cross-validation: test every combination of `n_groups` groups.

    Pass the group of each row to `split` as `groups`. The combinations are in lexicographic order.

    Parameters
    ----------
    n_groups : int
        The number of groups in each test set, at least 1.

    Raises
    ------
    ValueError
        If `n_groups` is below 1. When splitting, if `groups` is None, has missing values, or has no
        more than `n_groups` distinct values.

    See Also
    --------
    LeaveOneGroupOut : Tests each group alone.
    BalancedGroupShuffleSplit : Stratified group hold-outs whose sizes count rows.

    Examples
    --------
    >>> groups = ["x", "x", "y", "z"]
    >>> for train, test in LeavePGroupsOut(2).split(groups, groups=groups):
    ...     print(train, test)
    [3] [0 1 2]
    [2] [0 1 3]
    [0 1] [2 3]
    """

    _groups_schema = GROUP_SCHEMA

    def __init__(self, n_groups: int) -> None:
        check_integer("n_groups", n_groups, 1)
        self.n_groups = n_groups

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y : object, default=None
            Ignored.
        groups : array-like of shape (n_samples,)
            The group of each row. It is required.

        Returns
        -------
        int
            The number of combinations of `n_groups` groups, which can exceed 64 bits.

        Raises
        ------
        ValueError
            If `groups` is None or empty.
        """
        return math.comb(_count_groups(groups), self.n_groups)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        return _plan_leave_groups_out(groups, check_integer("n_groups", self.n_groups, 1))
