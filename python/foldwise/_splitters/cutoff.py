"""Splits at given dates."""

from collections.abc import Iterable
from typing import Any

from foldwise import _core
from foldwise._inputs.groups import TIME_SCHEMA, require_groups
from foldwise._inputs.time_sizes import TimeSize, read_cutoffs, read_time_sizes
from foldwise._inputs.times import convert_times, read_times
from foldwise._splitters.base import Splitter
from foldwise._splitters.hooks import BaseCrossValidator


@BaseCrossValidator.register
class CutoffSplit(Splitter):
    """Train-test split by date: out-of-time validation at one or several cut-offs.

    Pass the time of each row to `split` as `groups`. Rows may be unsorted. For a cut-off `c`, the
    train set is `t < c - gap`, and the test set is `c <= t < c + test_size`.

    A size is an int, which counts distinct times, or a distance: a duration such as "7d" or "1mo"
    on dates, or a float on numeric times. Counts start at the cut-off.

    Parameters
    ----------
    cutoffs : scalar or array-like of shape (n_splits,)
        Ascending numbers, dates, timestamps or ISO 8601 strings. Those without a time zone are read
        in the zone of the times.
    test_size : int, float, str, timedelta or None, default=None
        The length of a test window. None tests up to the next cut-off, or to the end.
    gap : int, float, str or timedelta, default=0
        The span that is excluded between the train set and the test set.
    max_train_size : int, float, str, timedelta or None, default=None
        The length of a rolling train window. None gives an expanding window.

    Raises
    ------
    ValueError
        If `cutoffs` are not ascending times. When splitting, if they differ in type from the times,
        or a train set or a test set is empty.

    See Also
    --------
    GroupTimeSeriesSplit : Walk-forward splits by a column of times.
    train_test_split : Returns the rows of one train set and one test set.

    Examples
    --------
    >>> days = np.array(["2024-03-05", "2024-01-20", "2024-02-01", "2024-02-29"], "M8[D]")
    >>> for train, test in CutoffSplit(["2024-02-01", "2024-03-01"]).split(days, groups=days):
    ...     print(train, test)
    [1] [2 3]
    [1 2 3] [0]
    """

    _groups_schema = TIME_SCHEMA
    _follows_sklearn = False

    def __init__(
        self,
        cutoffs: Any,
        *,
        test_size: TimeSize | None = None,
        gap: TimeSize = 0,
        max_train_size: TimeSize | None = None,
    ) -> None:
        is_iterator = isinstance(cutoffs, Iterable) and not hasattr(cutoffs, "__len__")
        self.cutoffs = list(cutoffs) if is_iterator else cutoffs
        self.test_size, self.gap, self.max_train_size = test_size, gap, max_train_size
        read_cutoffs(self.cutoffs)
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
            The number of cut-offs.
        """
        return len(read_cutoffs(self.cutoffs))

    def _read_sizes(self) -> _core.TimeSizes:
        return read_time_sizes(self, "test_size", "gap", "max_train_size")

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        cutoffs, sizes = read_cutoffs(self.cutoffs), self._read_sizes()
        columns = read_times(require_groups(groups), "groups")
        if n_rows == 0:
            raise ValueError("X must have at least 1 row, but has 0 rows.")
        cutoffs.validate_on(columns[0].require_distances(), columns[0].zone is not None)
        uses_calendar = sizes.uses_calendar or cutoffs.are_local
        times = convert_times(columns, needs_ranks=sizes.counts_times, uses_calendar=uses_calendar)
        try:
            return _core.plan_cutoffs(*times, cutoffs, sizes)
        except ValueError as error:
            raise ValueError(
                f"{error} The times in groups range from {columns[0].describe_range()}."
            ) from None
