"""One pass over a sequence of splits, which measures what decides the variance of a mean score."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise import _core
from foldwise._containers import to_indices

# Train first and test last, with any validation set between them.
SubsetIndices: TypeAlias = list[NDArray[np.int64]]


class SplitStatistics(NamedTuple):
    mean_train_size: float
    mean_test_size: float
    # The rows that are in any subset of any split, and those that are in any test set.
    n_used_rows: int
    n_tested_rows: int
    n_distinct_test_sets: int
    # Tested rows have the same pattern if the same splits test them, as those of one group do.
    n_membership_patterns: int
    # Var(mean score) / E[var(scores, ddof=0)] if every row has a fixed, independent loss.
    overlap_variance_factor: float
    has_disjoint_test_sets: bool
    # The indices of the splits whose train set or test set is empty.
    empty_splits: list[int]
    # Those whose train set repeats a row.
    resampled_splits: list[int]
    # Those whose test set repeats a row, or contains a training row.
    overlapping_splits: list[int]
    # Whether every split has every used row in one of its subsets.
    is_exhaustive: bool
    # Whether the splits are a backtest, in either order. See `scan_splits`.
    is_chronological: bool


def read_explicit_splits(splits: Iterable[Any]) -> tuple[list[SubsetIndices], int]:
    """Validate pairs or triples of indices or masks. Return them, and a bound on their indices."""
    result = [_read_subsets(split) for split in splits]
    subsets = [subset for split in result for subset in split]
    if (minimum := min((subset.min(initial=0) for subset in subsets), default=0)) < 0:
        raise ValueError(
            f"folds must hold non-negative row indices, but has the index {minimum}. Add the row "
            "count to each negative index."
        )
    n_rows = 1 + max((int(subset.max(initial=0)) for subset in subsets), default=0)
    if n_rows <= sum(map(len, subsets)) + 1:
        return result, n_rows
    # Renumbering sparse indices keeps the memory proportional to the input.
    rows = np.unique(np.concatenate(subsets))
    return [[np.searchsorted(rows, subset) for subset in split] for split in result], len(rows)


def _read_subsets(split: Any) -> SubsetIndices:
    arrays = list(map(np.asarray, islice(split, 4))) if isinstance(split, Iterable) else []
    if len(arrays) not in (2, 3) or arrays[0].ndim == 0:
        raise ValueError(
            "Each split in folds must be (train, test) or (train, validation, test), but one is "
            f"{split!r:.40}. Pass cv.folds(X, y, groups), or for a fold column "
            "PredefinedSplit(column).folds(X)."
        )
    return [to_indices(array, arrays[0].size, "folds") for array in arrays]


def scan_splits(splits: Iterable[Iterable[Any]], n_rows: int) -> SplitStatistics:
    """Measure 1 or more splits, in time linear in `n_rows` plus their number of indices.

    In a backtest no test row is in an earlier training set, and no row returns to the training set
    after leaving it. The second condition excludes time splits that are crossed with groups.
    """
    # A set is hashed as the sum of random 64-bit keys, so collisions are negligible.
    rng = np.random.default_rng(0)
    row_keys = rng.integers(2**64, size=n_rows, dtype=np.uint64)
    pattern_hashes, test_set_hashes = np.zeros(n_rows, np.uint64), set()
    row_weights, is_used = np.zeros(n_rows), np.zeros(n_rows, bool)
    # The last split that trained on each row, and the last that tested it.
    last_train, last_test = np.full((2, n_rows), -1)
    scratch = np.empty(n_rows, np.int64)
    sizes: list[tuple[int, int, int]] = []
    resampled_splits, overlapping_splits = [], []
    is_forward = is_backward = True

    for index, (train, *validation, test) in enumerate(splits):
        n_train, n_test, n_used = _count_distinct_rows(scratch, train, test, *validation)
        if n_train < len(train):
            resampled_splits.append(index)
        if n_test < len(test):
            overlapping_splits.append(index)
        sizes.append((len(train), len(test), n_used))
        if is_forward or is_backward:
            previous = last_train[train]
            is_contiguous = bool(((previous < 0) | (previous == index - 1)).all())
            is_forward &= is_contiguous and bool((last_train[test] < 0).all())
            is_backward &= is_contiguous and bool((last_test[train] < 0).all())
            last_train[train], last_test[test] = index, index
        for subset in (train, *validation, test):
            is_used[subset] = True
        test_set_hashes.add(int(row_keys[test].sum()))
        pattern_hashes[test] += rng.integers(2**64, dtype=np.uint64)
        row_weights[test] += 1 / max(len(test), 1)

    train_sizes, test_sizes, used_sizes = np.array(sizes).T
    tested_patterns = pattern_hashes[row_weights > 0].view(np.int64)
    n_used_rows = int(is_used.sum())
    return SplitStatistics(
        mean_train_size=float(train_sizes.mean()),
        mean_test_size=float(test_sizes.mean()),
        n_used_rows=n_used_rows,
        n_tested_rows=len(tested_patterns),
        n_distinct_test_sets=len(test_set_hashes),
        n_membership_patterns=_core.encode_values(tested_patterns).n_labels,
        overlap_variance_factor=_compute_overlap_factor(row_weights, test_sizes),
        has_disjoint_test_sets=len(tested_patterns) == int(test_sizes.sum()),
        empty_splits=np.flatnonzero((train_sizes == 0) | (test_sizes == 0)).tolist(),
        resampled_splits=resampled_splits,
        overlapping_splits=overlapping_splits,
        is_exhaustive=bool((used_sizes == n_used_rows).all()),
        is_chronological=is_forward or is_backward,
    )


def _count_distinct_rows(
    scratch: NDArray[np.int64], train: Any, test: Any, *validation: Any
) -> tuple[int, int, int]:
    """Count the distinct rows in train, those in test that are not in train, and those in all."""
    # Each row keeps the last position that was written, so exactly one of its occurrences matches.
    rows = np.concatenate([*validation, test, train])
    positions = np.arange(len(rows))
    scratch[rows] = positions
    is_last = scratch[rows] == positions
    train_start = len(rows) - len(train)
    masks = is_last[train_start:], is_last[train_start - len(test) : train_start], is_last
    n_train, n_test, n_used = (int(np.count_nonzero(mask)) for mask in masks)
    return n_train, n_test, n_used


def _compute_overlap_factor(row_weights: NDArray[np.float64], test_sizes: Any) -> float:
    variance_of_mean = float(np.square(row_weights / len(test_sizes)).sum())
    variance_of_scores = float(np.mean(1 / np.maximum(test_sizes, 1))) - variance_of_mean
    return variance_of_mean / variance_of_scores if variance_of_scores > 0 else np.inf
