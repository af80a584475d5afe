"""Holding out the end of each series."""

from typing import Any

from foldwise import _core
from foldwise._args import check_bool, check_integer
from foldwise._inputs.groups import (
    GroupsSchema,
    get_role_columns,
    require_groups,
    warn_if_groups_are_padded,
)
from foldwise._inputs.time_sizes import MAX_COUNT, TimeSize, read_time_sizes
from foldwise._inputs.times import TimeColumn
from foldwise._splitters.base import Splitter
from foldwise._splitters.hooks import BaseCrossValidator


@BaseCrossValidator.register
class LeaveLastOut(Splitter):
    """Leave-last-out validation: test the last times of each user, item or other series.

    Pass two columns to `split` as `groups`: the series id and the time. Each series gets
    walk-forward windows, counted back from its own last time, and a split joins one window of each.
    Splits are ordered oldest first. A series with too little history for a split is not tested in
    it, and all its rows train.

    A size is an int, which counts distinct times, or a distance: a duration such as "7d" or "1mo"
    on dates, or a float on numeric times. Counts are per series.

    Parameters
    ----------
    n_splits : int, default=1
        The number of test windows per series.
    test_size : int, float, str or timedelta, default=1
        The length of a test window.
    gap : int, float, str or timedelta, default=0
        The span that is excluded between the train set and the test set.
    max_train_size : int, float, str, timedelta or None, default=None
        The length of a rolling train window. None gives an expanding window.
    min_train_size : int, float, str or timedelta, default=1
        The history that a series needs to be tested.
    allow_future : bool, default=False
        Whether a split may train on rows at or after its first test time, as it does if the series
        end at different times. That leaks any common trend or season.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if `groups` does not have two columns, or a
        split would train on the future and `allow_future` is False.

    See Also
    --------
    CutoffSplit : Splits all rows at given dates.
    GroupTimeSeriesSplit : Walk-forward splits by a column of times.

    Examples
    --------
    >>> visits = [("a", 3), ("b", 9), ("a", 1), ("b", 8), ("c", 5), ("a", 2)]
    >>> for train, test in LeaveLastOut(2, allow_future=True).split(visits, groups=visits):
    ...     print(train, test)
    [1 2 3 4] [5]
    [2 3 4 5] [0 1]
    """

    _groups_schema = GroupsSchema(("series", "time"))
    _follows_sklearn = False
    # The value for pickles from 0.2, which lack this attribute.
    allow_future = True

    def __init__(
        self,
        n_splits: int = 1,
        *,
        test_size: TimeSize = 1,
        gap: TimeSize = 0,
        max_train_size: TimeSize | None = None,
        min_train_size: TimeSize = 1,
        allow_future: bool = False,
    ) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 1, MAX_COUNT)
        self.test_size, self.gap = test_size, gap
        self.max_train_size, self.min_train_size = max_train_size, min_train_size
        self.allow_future = check_bool("allow_future", allow_future)
        self._read_sizes()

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

    def _read_sizes(self) -> _core.TimeSizes:
        if self.test_size is None:
            raise ValueError("test_size must be a count of times or a distance, but is None.")
        return read_time_sizes(self, "test_size", "gap", "max_train_size", "min_train_size")

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        series, column = get_role_columns(require_groups(groups), self._groups_schema)
        times, sizes = TimeColumn(column), self._read_sizes()
        return _core.plan_leave_last_out(
            warn_if_groups_are_padded(series.encode()).labels,
            times.to_row_times(sizes),
            sizes,
            check_integer("n_splits", self.n_splits, 1, MAX_COUNT),
            check_bool("allow_future", self.allow_future),
        )
