"""Deciding from the splits which variance estimator applies to their scores, if any."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise._evaluation.intervals.scan import SplitStatistics, read_explicit_splits, scan_splits
from foldwise._evaluation.intervals.variance import (
    BacktestDesign,
    CrossedDesign,
    ExchangeableDesign,
    SplitDesign,
    UnsupportedDesign,
)
from foldwise._folds.folds import Folds
from foldwise._inputs.groups import GroupsSchema

MIN_BACKTEST_WINDOWS = 6
# Where rows are tested in groups, repeats raise the degrees of freedom of one k-fold to this at
# most. With no limit, 1-NN on 20 or 30 groups rejects a true null about 12% of the time.
_MAX_GROUPED_DEGREES = 6
# Keeps a count that is an integer in exact arithmetic from being rounded down.
_ROUNDING_TOLERANCE = 1e-9

_USE_BACKTEST = (
    f"For an interval, use a backtest of {MIN_BACKTEST_WINDOWS} or more windows, such as "
    "GroupTimeSeriesSplit."
)
_CORRECT_SPLITS = "Correct the splits, and score them again."
_REPORT_SCORES = "Report the score of each split instead."


class _UnsupportedError(Exception):
    """Its message is a clause that says why no interval applies, and then a remedy."""


def describe_design(folds: Any) -> SplitDesign:
    """Read the splits once, into a small picklable value that `compute_interval` takes.

    `folds` is a `Folds`, or an iterable of pairs or triples. Splits to which no interval applies
    give an `UnsupportedDesign`. Only input that is not splits raises `ValueError`.
    """
    if isinstance(folds, Folds):
        n_splits = folds.n_splits
    elif isinstance(folds, Iterable) and not isinstance(folds, str | bytes):
        folds, n_rows = read_explicit_splits(folds)
        n_splits = len(folds)
    else:
        raise ValueError(
            f"folds must be a Folds or a list of splits, but is {folds!r:.80}. "
            "Pass cv.folds(X, y, groups)."
        )
    try:
        if n_splits < 2:
            raise _UnsupportedError(
                "variance estimation needs 2 or more splits. Increase n_splits."
            )
        if isinstance(folds, Folds):
            return _describe_folds(folds)
        return _describe_by_structure(n_splits, _scan_valid_splits(folds, n_rows), is_explicit=True)
    except _UnsupportedError as error:
        return UnsupportedDesign(
            n_splits, f"No confidence interval applies to folds with n_splits={n_splits}: {error}"
        )


def is_backtest(folds: Folds, design: SplitDesign) -> bool:
    """Whether `folds` are 2 or more windows that train on the past, with or without an interval."""
    if not isinstance(design, UnsupportedDesign):
        return isinstance(design, BacktestDesign)
    schema = folds._groups_schema
    if folds.n_splits < 2 or schema.is_purged:
        return False
    return "time" in schema.roles or scan_splits(folds, folds.n_samples).is_chronological


def _describe_folds(folds: Folds) -> SplitDesign:
    schema, fold_indices = folds._groups_schema, folds._get_crossed_indices()
    _check_schema(schema, fold_indices)
    statistics = _scan_valid_splits(folds, folds.n_samples)
    if fold_indices is not None:
        return _describe_crossed(fold_indices, statistics)
    # Reading the plan copies it, and its type matters only if the splits leave rows unused.
    is_explicit = not statistics.is_exhaustive and folds._has_explicit_indices()
    if "time" in schema.roles and not statistics.is_chronological:
        raise _UnsupportedError(f"its time splits are not in chronological order. {_USE_BACKTEST}")
    return _describe_by_structure(folds.n_splits, statistics, is_explicit=is_explicit)


def _check_schema(schema: GroupsSchema, fold_indices: NDArray[Any] | None) -> None:
    """Raise for the schemes whose scores are dependent in a way that no estimator here models."""
    roles = schema.roles
    if schema.is_purged or "purged time" in roles:
        raise _UnsupportedError(
            "it has purged splits, whose scores are correlated in time and through their training "
            f"sets. {_USE_BACKTEST}"
        )
    if "series" in roles:
        raise _UnsupportedError(
            "cv is a LeaveLastOut, whose windows can overlap in time across groups. "
            f"{_USE_BACKTEST}"
        )
    if schema.shared_ids:
        raise _UnsupportedError(
            "cv is a CrossedSplit with shared_ids=True, where one id affects the folds of both "
            f"keys. {_REPORT_SCORES}"
        )
    # A spatial splitter takes two coordinate columns, and a time splitter an optional label end.
    n_keys = sum(role in ("group", "time", "x", "longitude") for role in roles)
    if n_keys > 1 and "time" in roles:
        raise _UnsupportedError(
            f"cv is a CrossedSplit with a time splitter among its {n_keys} splitters. "
            f"{_REPORT_SCORES}"
        )
    if max(n_keys, 1) != (1 if fold_indices is None else fold_indices.shape[1]):
        raise _UnsupportedError(
            f"its crossed splits do not record a fold for each of the {n_keys} keys, as with a "
            "nested CrossedSplit. Pass all the splitters to one CrossedSplit, and call its folds "
            "method."
        )


def _scan_valid_splits(splits: Iterable[Any], n_rows: int) -> SplitStatistics:
    statistics = scan_splits(splits, n_rows)
    if statistics.resampled_splits:
        raise _UnsupportedError(
            f"the training set of split {statistics.resampled_splits[0]} repeats rows, as in the "
            "bootstrap. Use repeated k-fold, by groups if the rows have groups, and do any "
            "oversampling inside the estimator."
        )
    if statistics.empty_splits:
        raise _UnsupportedError(
            f"split {statistics.empty_splits[0]} has an empty subset. {_CORRECT_SPLITS}"
        )
    if statistics.overlapping_splits:
        raise _UnsupportedError(
            f"split {statistics.overlapping_splits[0]} has a repeated test row, or a row in both "
            f"train and test. {_CORRECT_SPLITS}"
        )
    if statistics.n_distinct_test_sets < 2:
        raise _UnsupportedError(
            f"every split has the same test set, of {statistics.n_tested_rows} rows. Use a "
            "splitter with 2 or more test sets."
        )
    return statistics


def _describe_by_structure(
    n_splits: int, statistics: SplitStatistics, *, is_explicit: bool
) -> SplitDesign:
    if statistics.is_chronological:
        return _describe_backtest(n_splits, statistics)
    if is_explicit and not statistics.is_exhaustive:
        raise _UnsupportedError(
            f"its scheme is unrecognised. Its splits omit some of the {statistics.n_used_rows} "
            "rows from both train and test, as purged and crossed splits do, and are not a "
            "backtest in chronological order. Pass the result of cv.folds(X, y, groups) for one "
            "of foldwise's splitters, which records its scheme."
        )
    n_units = min(statistics.n_distinct_test_sets, statistics.n_membership_patterns)
    test_size = statistics.mean_test_size
    n_folds = min(n_units, max(2, round(statistics.n_used_rows / test_size)))
    factor = n_units / (n_units - 1) * (1 / n_folds + test_size / statistics.mean_train_size)
    # Rows that always train make test sets overlap more than their sizes imply.
    factor = max(factor, statistics.overlap_variance_factor)
    degrees_of_freedom = n_units - 1
    if statistics.n_tested_rows >= 2 * statistics.n_membership_patterns:
        degrees_of_freedom = min(degrees_of_freedom, max(n_folds - 1, _MAX_GROUPED_DEGREES))
    return ExchangeableDesign(n_splits, factor, degrees_of_freedom)


def _describe_backtest(n_splits: int, statistics: SplitStatistics) -> BacktestDesign:
    # Overlapping windows count as the number of disjoint windows that their rows would fill.
    n_windows = statistics.n_tested_rows / statistics.mean_test_size + _ROUNDING_TOLERANCE
    if n_windows < MIN_BACKTEST_WINDOWS:
        windows = f"{n_splits} windows"
        if not statistics.has_disjoint_test_sets:
            windows += f", which overlap and cover the rows of {math.floor(n_windows)}"
        raise _UnsupportedError(
            f"it is a backtest of {windows}, but at least {MIN_BACKTEST_WINDOWS} disjoint windows "
            "are required. Increase n_splits to test a longer period."
        )
    return BacktestDesign(n_splits, max(1, math.floor(0.4 * n_windows ** (2 / 3))))


def _describe_crossed(fold_indices: NDArray[Any], statistics: SplitStatistics) -> CrossedDesign:
    if not statistics.has_disjoint_test_sets:
        raise _UnsupportedError(
            f"cv is a CrossedSplit that tests some of its {statistics.n_tested_rows} test rows "
            "more than once. Set splitters to non-repeated k-fold splitters, such as GroupKFold."
        )
    fold_ids = [np.unique(indices, return_inverse=True)[1] for indices in fold_indices.T]
    for key, ids in enumerate(fold_ids):
        if ids.max() == 0:
            raise _UnsupportedError(
                f"its crossed splits test only 1 fold of splitters[{key}]. Score all the splits of "
                "a CrossedSplit whose splitters have 2 or more folds each."
            )
    return CrossedDesign(len(fold_indices), tuple(tuple(ids.tolist()) for ids in fold_ids))
