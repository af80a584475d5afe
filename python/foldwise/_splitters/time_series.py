"""Time series splits with expanding or rolling windows."""

import math
from typing import Any

from foldwise import _core
from foldwise._args import check_integer, warn
from foldwise._containers import count_rows
from foldwise._inputs.alignment import describe_unsorted_time_index
from foldwise._inputs.groups import TIME_SCHEMA, require_groups
from foldwise._inputs.time_sizes import MAX_COUNT, TimeSize, read_time_sizes
from foldwise._inputs.times import convert_times, rank_times, read_times
from foldwise._splitters.base import Splitter
from foldwise._splitters.hooks import BaseCrossValidator


@BaseCrossValidator.register
class TimeSeriesSplit(Splitter):
    """Time series cross-validation (walk-forward), with an expanding or a rolling window.

    Each split tests a block of consecutive rows and trains on earlier rows. The rows must be in
    time order: an unsorted pandas index of times gives a warning. The index arrays from one loop
    over the splits are views of one range.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test blocks, at least 2.
    max_train_size : int or None, default=None
        The row count of a rolling train window. None gives an expanding window.
    test_size : int or None, default=None
        The row count of each test block. None is `n_samples // (n_splits + 1)`.
    gap : int, default=0
        The number of rows that are excluded between the train set and the test set.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if there are too few rows for the test
        blocks, the gap and a train set.

    See Also
    --------
    GroupTimeSeriesSplit : Walk-forward splits by a column of times.
    PurgedKFold : Purged k-fold of sorted rows.

    References
    ----------
    Tashman, L. J. (2000). Out-of-sample tests of forecasting accuracy: an analysis and review.
    *International Journal of Forecasting*, 16(4), 437-450.

    Examples
    --------
    >>> for train, test in TimeSeriesSplit(3, gap=1).split(range(9)):
    ...     print(train, test)
    [0 1] [3 4]
    [0 1 2 3] [5 6]
    [0 1 2 3 4 5] [7 8]
    """

    _ignores_groups = True

    def __init__(
        self,
        n_splits: int = 5,
        *,
        max_train_size: int | None = None,
        test_size: int | None = None,
        gap: int = 0,
    ) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 2)
        self.shuffle = False
        self.random_state = None
        self.max_train_size, self.test_size, self.gap = max_train_size, test_size, gap
        if not self._overrides_method(("split",)):
            self._resolve_sizes()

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

    def _resolve_sizes(self) -> tuple[int | None, int, int | None]:
        test_size, max_train_size = self.test_size, self.max_train_size
        if isinstance(max_train_size, float) and (
            max_train_size.is_integer() or max_train_size == math.inf
        ):
            # 1e6 and infinity are common ways to write "no limit".
            max_train_size = int(min(max_train_size, MAX_COUNT))
        return (
            None if test_size is None else check_integer("test_size", test_size, 1, MAX_COUNT),
            check_integer("gap", self.gap, 0, MAX_COUNT),
            None
            if max_train_size is None
            else min(check_integer("max_train_size", max_train_size, 0), MAX_COUNT),
        )

    def _count_rows(self, X: Any, y: Any, groups: Any) -> int:
        if problem := describe_unsorted_time_index(X):
            warn(
                f"{type(self).__name__} {problem}, so train sets can contain future rows. Sort all "
                "the data by time, or use GroupTimeSeriesSplit with those times as groups."
            )
        return count_rows(X)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_splits = check_integer("n_splits", self.n_splits, 1, MAX_COUNT)
        return _core.plan_row_windows(n_rows, n_splits, *self._resolve_sizes())


@BaseCrossValidator.register
class GroupTimeSeriesSplit(Splitter):
    """Time series cross-validation by date (walk-forward backtesting), also for panel data.

    Pass the time of each row to `split` as `groups`. Rows may be unsorted, with many per time. If
    `groups` has two columns, the start and the end of each label, a row trains only if its label
    ends before the first tested start.

    A size is an int, which counts distinct times, or a distance: a duration such as "7d" or "1mo"
    on dates, or a float on numeric times. Counts and distances cannot be mixed, except for zero. A
    `test_size` in days, weeks or months gives complete local calendar days or months, and excludes
    an incomplete last day or month. Otherwise the last test window ends at the last time. A window
    with no rows is skipped. Splits are ordered oldest first.

    Parameters
    ----------
    n_splits : int or None, default=5
        The number of test windows. None gives as many as fit, each with a full train window if
        `max_train_size` is set.
    max_train_size : int, float, str, timedelta or None, default=None
        The length of a rolling train window. None gives an expanding window.
    min_train_size : int, float, str or timedelta, default=1
        Early windows with less history are excluded. It may be an int among distances.
    test_size : int, float, str, timedelta or None, default=None
        The length of a test window. None is `n_times // (n_splits + 1)`, for counts only.
    gap : int, float, str or timedelta, default=0
        The span that is excluded between the train set and the test set.
    step : int, float, str, timedelta or None, default=None
        The offset between consecutive windows. None is `test_size`.

    Raises
    ------
    ValueError
        If counts and distances are mixed, or `test_size` is None with distances or with
        `n_splits=None`. When splitting, if the times are text or missing, or the windows do not
        fit.

    See Also
    --------
    CutoffSplit : Splits all rows at given dates.
    TimeSeriesSplit : Walk-forward splits of sorted rows.
    PurgedGroupKFold : Purged k-fold by a column of times.

    References
    ----------
    Tashman, L. J. (2000). Out-of-sample tests of forecasting accuracy: an analysis and review.
    *International Journal of Forecasting*, 16(4), 437-450.

    Examples
    --------
    >>> days = np.array(["2024-01-03", "2024-01-01", "2024-01-02", "2024-01-03"], "M8[D]")
    >>> cv = GroupTimeSeriesSplit(2, test_size=np.timedelta64(1, "D"))
    >>> for train, test in cv.split(days, groups=days):
    ...     print(train, test)
    [1] [2]
    [1 2] [0 3]
    """

    _groups_schema = TIME_SCHEMA
    _follows_sklearn = False
    # The value for pickles from 0.1, which lack this attribute.
    min_train_size: TimeSize = 1

    def __init__(
        self,
        n_splits: int | None = 5,
        *,
        max_train_size: TimeSize | None = None,
        min_train_size: TimeSize = 1,
        test_size: TimeSize | None = None,
        gap: TimeSize = 0,
        step: TimeSize | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.max_train_size, self.min_train_size = max_train_size, min_train_size
        self.test_size, self.gap, self.step = test_size, gap, step
        self._read_sizes()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y : object, default=None
            Ignored.
        groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
            The time of each row, or the start and the end of its label.

        Returns
        -------
        int
            `n_splits`, or if that is None, the number of windows that fit the times.

        Raises
        ------
        ValueError
            If both `n_splits` and `groups` are None.
        """
        if self.n_splits is None:
            table = require_groups(groups)
            return self._make_scheme(len(table), y, table).to_sequence().n_splits
        return int(self.n_splits)

    def _read_sizes(self) -> tuple[int | None, _core.TimeSizes]:
        n_splits = self.n_splits
        n_splits = None if n_splits is None else check_integer("n_splits", n_splits, 1, MAX_COUNT)
        sizes = read_time_sizes(
            self, "test_size", "step", "max_train_size", "min_train_size", "gap"
        )
        if (not sizes.are_counts or n_splits is None) and self.test_size is None:
            raise ValueError(
                "test_size is None, but is required if n_splits is None or any size is a distance "
                f"(n_splits={n_splits}). Pass test_size."
            )
        return n_splits, sizes

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_splits, sizes = self._read_sizes()
        columns = read_times(require_groups(groups), "groups")
        if sizes.are_counts:
            return _core.plan_time_windows(*rank_times(columns, sizes), sizes, n_splits)
        times = convert_times(
            columns, needs_ranks=sizes.counts_times, uses_calendar=sizes.uses_calendar
        )
        return _core.plan_time_windows(*times, sizes, n_splits)
