"""Setting validation rows aside from a training set, as the outer splitter would."""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from foldwise._args import ArgumentError, is_integer, shorten_repr, warn
from foldwise._containers import to_numpy
from foldwise._evaluation.data.dataset import EvaluationDataset, RowSelection, SplitIndices
from foldwise._evaluation.data.splits import get_groups_schema, separates_groups, splits_by_row
from foldwise._folds.folds import Folds
from foldwise._inputs.groups import GROUP_SCHEMA, TIME_SCHEMA, read_groups
from foldwise._inputs.times import read_times
from foldwise._splitters.balanced_hold_out import (
    BalancedGroupShuffleSplit,
    BalancedShuffleSplit,
    OversizedGroupError,
)
from foldwise._splitters.cutoff import CutoffSplit
from foldwise._splitters.time_series import GroupTimeSeriesSplit
from foldwise._types import RowIndices, TrainTestIndices

# Takes distinct ascending training rows and a seed, and returns positions among those rows.
HoldOut = Callable[[RowSelection, int], TrainTestIndices]


def check_validation_size(validation_size: Any) -> float:
    if not (isinstance(validation_size, Real) and 0 < float(validation_size) < 1):
        raise ArgumentError(
            f"validation_size must be a fraction between 0 and 1, but is {validation_size!r}."
        )
    return float(validation_size)


def add_validation_rows(
    cv: Any, folds: Folds, dataset: EvaluationDataset, fraction: float, *, stratify: bool
) -> Iterator[SplitIndices]:
    """Return the splits with validation rows. They depend only on the split and its index."""
    hold_out = _select_hold_out_function(
        cv, folds, dataset, fraction, dataset.y if stratify else None
    )

    def divide_train_rows(split_index: int, split: TrainTestIndices) -> SplitIndices:
        train, test = split
        # A bootstrap repeats rows, and all copies of a row must stay in one subset.
        rows = np.flatnonzero(np.bincount(train))
        try:
            kept, validation = hold_out(RowSelection(rows, dataset.row_count), split_index)
        except ValueError as error:
            raise ValueError(
                f"validation_size={fraction} is infeasible for the {len(rows)} training rows "
                f"of split {split_index}. Lower validation_size, or use larger training sets. "
                f"Cause: {error}"
            ) from error
        is_kept = np.zeros(dataset.row_count, bool)
        is_kept[rows[kept]] = True
        return SplitIndices(train, test, (train[is_kept[train]], rows[validation]))

    return map(divide_train_rows, range(len(folds)), folds)


def _select_hold_out_function(
    cv: Any, folds: Folds, dataset: EvaluationDataset, fraction: float, y: Any
) -> HoldOut:
    groups_schema, groups = get_groups_schema(cv), dataset.groups
    problem = f"validation_size={fraction} is not supported with cv={cv!r:.200}"
    if groups_schema.is_purged or groups_schema.roles not in (
        (),
        GROUP_SCHEMA.roles,
        TIME_SCHEMA.roles,
    ):
        raise ValueError(
            f"{problem}, which has no hold-out equivalent: it reads groups as "
            f"{groups_schema.roles}{', with purging' if groups_schema.is_purged else ''}. Remove "
            "validation_size, and set a fixed number of boosting rounds."
        )
    if groups_schema.roles and groups is None:
        raise ValueError(f"{problem} when groups is None. Pass groups.")
    if groups_schema.roles == GROUP_SCHEMA.roles:
        return partial(_hold_out_random_rows, fraction, y, groups)
    if groups_schema.roles:
        if not hasattr(cv, "gap"):
            raise ValueError(
                f"{problem}: its gap is unknown, because {type(cv).__name__} has no gap attribute. "
                "Pass the time splitter as cv."
            )
        return partial(_hold_out_latest_times, fraction, groups, cv.gap)
    is_by_row = splits_by_row(cv) or groups_schema.group_variant is not None
    if is_by_row or groups is None:
        if all(train.max() < test.min() for train, test in folds):
            gap = max(int(test.min() - train.max()) - 1 for train, test in folds)
            return partial(_hold_out_last_rows, fraction, gap)
        is_random = is_by_row and (
            groups_schema.group_variant is not None or hasattr(cv, "random_state")
        )
        if is_random or hasattr(cv, "n_repeats") or _is_k_fold(folds):
            return partial(_hold_out_random_rows, fraction, y, None)
    elif _is_k_fold(folds):
        # Groups that cannot be read raise here, and do not pass for overlapping ones.
        is_grouped = separates_groups(folds, read_groups(groups).codes())
        return partial(_hold_out_random_rows, fraction, y, groups if is_grouped else None)
    raise ValueError(
        f"{problem}: the split unit (row, group or time) cannot be inferred, because the indices "
        f"of its {len(folds)} splits match no recognized scheme. Pass a foldwise or "
        "scikit-learn splitter as cv, such as GroupKFold or GroupTimeSeriesSplit."
    )


def _is_k_fold(folds: Folds) -> bool:
    """Whether each row is tested, and each split trains on all other rows: no order, no gap."""
    is_tested = np.zeros(folds.n_samples, bool)
    for train, test in folds:
        if len(train) + len(test) != folds.n_samples:
            return False
        is_tested[test] = True
    return bool(is_tested.all())


def _hold_out_random_rows(
    fraction: float, y: Any, groups: Any, rows: RowSelection, seed: int
) -> TrainTestIndices:
    options: dict[str, Any] = {
        "test_size": fraction,
        "stratify": None if y is None else "auto",
        "random_state": seed,
    }
    y, groups = rows.take_rows(y), rows.take_rows(groups)
    if groups is None:
        split = BalancedShuffleSplit(1, **options).folds(rows.indices, y)[0]
    else:
        cv = BalancedGroupShuffleSplit(1, oversized_groups="train", **options)
        expected = _count_validation_rows(fraction, len(rows.indices))
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"The \w+ set has \d+ rows instead of")
                split = cv.folds(rows.indices, y, groups)[0]
            is_oversized = 4 * len(split[1]) > 5 * expected
        except OversizedGroupError:
            is_oversized = True
        if is_oversized:
            split = _hold_out_smallest_groups(groups, expected)
        if 4 * abs(len(split[1]) - expected) > expected:
            warn(
                f"The validation set of split {seed} has {len(split[1])} rows instead of "
                f"{expected} for validation_size={fraction}, because no closer size was found "
                f"with the {len(read_groups(groups).counts())} distinct values of groups. "
                "Change validation_size, or use smaller groups."
            )
    return split if y is None else _restore_missing_classes(split, y, groups)


def _hold_out_smallest_groups(groups: Any, expected: int) -> TrainTestIndices:
    """Take the smallest groups whose total is nearest to `expected`, and never the largest."""
    labels = read_groups(groups)
    sizes = labels.counts().astype(np.int64)
    order = np.argsort(sizes, kind="stable")[:-1]
    group_count = np.abs(np.cumsum(sizes[order]) - expected).argmin() + 1
    is_held_out = np.isin(labels.codes(), order[:group_count])
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def _restore_missing_classes(split: TrainTestIndices, y: Any, groups: Any) -> TrainTestIndices:
    """Return to training the rows or groups of any class that only the validation set has."""
    (kept, validation), labels = split, to_numpy(y)
    if labels.size != len(labels):
        return split
    classes = read_groups(labels.ravel()).codes()
    is_returned = ~np.isin(classes[validation], classes[kept])
    if groups is not None and is_returned.any():
        codes = read_groups(groups).codes()[validation]
        is_returned = np.isin(codes, codes[is_returned])
    if is_returned.all():
        absent = labels.ravel()[validation[~np.isin(classes[validation], classes[kept])]]
        raise ValueError(
            f"The validation set for validation_size is empty: each of its {len(validation)} rows, "
            f"or its group, has a class of y that is absent from the other {len(kept)} train "
            f"rows, such as {shorten_repr(absent[:1].tolist())}."
        )
    return np.append(kept, validation[is_returned]), validation[~is_returned]


def _hold_out_last_rows(
    fraction: float, gap: int, rows: RowSelection, seed: int
) -> TrainTestIndices:
    positions: RowIndices = np.arange(len(rows.indices))
    start = len(positions) - _count_validation_rows(fraction, len(positions))
    kept = positions[rows.indices < rows.indices[start] - gap]
    if not len(kept):
        raise ValueError(
            f"cv has gap={gap}, which excludes all {start} training rows before the "
            f"{len(positions) - start} validation rows of validation_size={fraction}."
        )
    return kept, positions[start:]


def _hold_out_latest_times(
    fraction: float, groups: Any, gap: Any, rows: RowSelection, seed: int
) -> TrainTestIndices:
    groups = rows.take_rows(groups)
    times = read_times(groups, "groups")[0]
    encoded = times.encode()
    # The number of rows in the last 1, 2, ... distinct times. The first time always trains.
    tail_sizes = np.cumsum(encoded.labels.counts()[:0:-1], dtype=np.int64)
    if not len(tail_sizes):
        raise ValueError(
            f"groups must have at least 2 distinct times for validation_size={fraction}, but all "
            f"{len(rows.indices)} training rows have the same time, {encoded.list_values()[0]}."
        )
    expected = _count_validation_rows(fraction, len(rows.indices))
    time_count = int(np.abs(tail_sizes - expected).argmin()) + 1
    splitter: GroupTimeSeriesSplit | CutoffSplit
    if is_integer(gap):
        splitter = GroupTimeSeriesSplit(1, test_size=time_count, gap=gap)
    else:
        cutoff = np.asarray(encoded.distinct)[-time_count]
        if times.zone is not None and isinstance(cutoff, np.datetime64):
            cutoff = np.datetime_as_string(cutoff, timezone="UTC")
        splitter = CutoffSplit([cutoff], gap=gap)
    return splitter.folds(rows.indices, groups=groups)[0]


def _count_validation_rows(fraction: float, row_count: int) -> int:
    # Rounding first keeps 0.07 * 100 from counting as more than 7.
    return max(math.ceil(round(fraction * row_count, 9)), 1)
