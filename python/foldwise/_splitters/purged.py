"""Purged k-fold, for labels that span a time interval."""

import math
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, check_integer, require_min_count
from foldwise._inputs.alignment import describe_unsorted_time_index
from foldwise._inputs.groups import TIME_SCHEMA, GroupsSchema
from foldwise._inputs.time_sizes import TimeSize, read_time_sizes
from foldwise._inputs.times import rank_times, read_times
from foldwise._splitters.base import Splitter
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._splitters.leave_out import LeavePOut
from foldwise._types import RowIndices


@BaseCrossValidator.register
class _BasePurgedKFold(Splitter):
    _follows_sklearn = False

    def __init__(
        self,
        n_blocks: int = 5,
        *,
        n_test_blocks: int = 1,
        horizon: TimeSize | None = None,
        embargo: TimeSize = 0,
    ) -> None:
        self.n_blocks, self.n_test_blocks = n_blocks, n_test_blocks
        self.horizon, self.embargo = horizon, embargo
        self._check_block_counts()
        read_time_sizes(self, "horizon", "embargo")

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            `math.comb(n_blocks, n_test_blocks)`.
        """
        return math.comb(*self._check_block_counts())

    def backtest_paths(self) -> RowIndices:
        """Return the backtest paths of combinatorial purged cross-validation.

        A path is a choice of one split for each block, so that its predictions cover every block
        once.

        Returns
        -------
        ndarray of shape (n_paths, n_blocks)
            Entry `[p, b]` is the index of the `p`-th split that tests block `b`.

        Raises
        ------
        ValueError
            If there are too many paths to list.

        Examples
        --------
        >>> PurgedKFold(4, n_test_blocks=2, horizon=1).backtest_paths()
        array([[0, 0, 1, 2],
               [1, 3, 3, 4],
               [2, 4, 5, 5]])
        """
        n_blocks, n_tested = self._check_block_counts()
        if self.get_n_splits() * n_tested > _core.MAX_ROWS:
            raise ValueError(
                f"n_blocks={n_blocks} and n_test_blocks={n_tested} give too many paths: n_splits * "
                f"n_test_blocks exceeds {_core.MAX_ROWS}. Lower n_blocks or n_test_blocks."
            )
        tested = LeavePOut(n_tested).folds(n_blocks).stack("test")
        splits_by_block = np.argsort(tested, axis=None, kind="stable") // n_tested
        return np.ascontiguousarray(splits_by_block.reshape(n_blocks, -1).T)

    def _check_block_counts(self) -> tuple[int, int]:
        n_blocks = check_integer("n_blocks", self.n_blocks, 2)
        return n_blocks, check_integer("n_test_blocks", self.n_test_blocks, 1, n_blocks - 1)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_blocks, n_tested = self._check_block_counts()
        sizes = read_time_sizes(self, "horizon", "embargo")
        table = self._validate_groups(groups)
        columns = [] if table is None else read_times(table, "groups")
        n_times = columns[0].encode().labels.n_labels if columns else n_rows
        require_min_count(
            f"n_blocks={n_blocks}", n_blocks, n_times, "distinct times", "Lower n_blocks."
        )
        if len(columns) < 2 and self.horizon is None:
            raise ArgumentError(
                f"{type(self).__name__} needs a horizon, the duration of each row's label, but "
                "horizon is None, so no rows would be purged. Pass horizon=0 if each label is "
                "known at its row's time, or pass each label's start and end to PurgedGroupKFold "
                "as groups."
            )
        starts, ends = rank_times(columns, sizes) if columns else (None, None)
        return _core.plan_purged_splits(n_rows, starts, ends, sizes, n_blocks, n_tested)


class PurgedKFold(_BasePurgedKFold):
    """Purged k-fold cross-validation with an embargo, for time series with overlapping labels.

    The rows must be in time order, one per time. A row's label spans it and the next `horizon`
    rows. A train row is dropped if its span overlaps that of a test block, or if it is within the
    embargo after one.

    Parameters
    ----------
    n_blocks : int, default=5
        The number of contiguous blocks of near-equal size, at least 2.
    n_test_blocks : int, default=1
        The number of blocks in each test set, below `n_blocks`. Each combination is one split, in
        lexicographic order. More than 1 gives combinatorial purged cross-validation (CPCV).
    horizon : int
        The number of later rows that a label depends on. It is required to split. 0 purges nothing.
    embargo : int, default=0
        The number of further rows that are dropped after the span of each test block.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if `horizon` is None, `groups` is passed,
        `X` has an unsorted index of times, or there are fewer rows than blocks.

    See Also
    --------
    PurgedGroupKFold : Purged k-fold by a column of times.
    TimeSeriesSplit : Walk-forward splits of sorted rows.

    References
    ----------
    López de Prado, M. (2018). *Advances in Financial Machine Learning*, chapters 7 and 12. Wiley.

    Examples
    --------
    >>> for train, test in PurgedKFold(3, horizon=1).split(range(9)):
    ...     print(train, test)
    [4 5 6 7 8] [0 1 2]
    [0 1 7 8] [3 4 5]
    [0 1 2 3 4] [6 7 8]
    """

    _groups_schema = GroupsSchema(is_purged=True, group_variant="PurgedGroupKFold")

    def _count_rows(self, X: Any, y: Any, groups: Any) -> int:
        if problem := describe_unsorted_time_index(X):
            raise ValueError(
                f"{type(self).__name__} {problem}, so it would purge the wrong rows. Use "
                "PurgedGroupKFold with those times as groups."
            )
        return super()._count_rows(X, y, groups)


class PurgedGroupKFold(_BasePurgedKFold):
    """Purged k-fold cross-validation with an embargo, by dates or label intervals.

    Pass the time of each row to `split` as `groups`. Rows may be unsorted, with many per time. A
    row's label spans `[t, t + horizon]`, or `[start, end]` if `groups` has two columns. A test
    block spans its first start to its last end, and train rows that overlap it are dropped.

    A size is an int, which counts distinct times, or a distance: a duration such as "7d" or "1mo"
    on dates, or a float on numeric times.

    Parameters
    ----------
    n_blocks : int, default=5
        The number of contiguous blocks of distinct start times, at least 2.
    n_test_blocks : int, default=1
        The number of blocks in each test set, below `n_blocks`. Each combination is one split, in
        lexicographic order. More than 1 gives combinatorial purged cross-validation (CPCV).
    horizon : int, float, str, timedelta or None, default=None
        The length of each label. It is required with one column, and omitted with two.
    embargo : int, float, str or timedelta, default=0
        The span after each test block in which train rows are dropped too.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if `groups` is None, there is neither a
        `horizon` nor an end column, or there are fewer distinct times than blocks.

    See Also
    --------
    PurgedKFold : Purged k-fold of sorted rows.
    GroupTimeSeriesSplit : Walk-forward splits by a column of times.

    References
    ----------
    López de Prado, M. (2018). *Advances in Financial Machine Learning*, chapters 7 and 12. Wiley.

    Examples
    --------
    >>> days = np.array(["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-08"], "M8[D]")
    >>> for train, test in PurgedGroupKFold(2, horizon="1d").split(days, groups=days):
    ...     print(train, test)
    [3] [0 1]
    [0] [2 3]
    """

    _groups_schema = TIME_SCHEMA._replace(is_purged=True)
