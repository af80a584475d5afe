"""The table of an audit: the rows, groups, classes and times of each subset of each split."""

from typing import Any

import numpy as np

from foldwise._args import shorten_repr
from foldwise._audit.checks import AuditedSubset
from foldwise._audit.inputs import GroupColumn
from foldwise._audit.time_values import get_local_times
from foldwise._display import format_count
from foldwise._inputs.target import EncodedTarget, TargetColumn
from foldwise._inputs.times import TimeColumn
from foldwise._types import Array


class _RowBuffer:
    """A matrix with a row per split. It grows in place, so that a large one is held only once."""

    def __init__(self, dtype: type) -> None:
        self._dtype, self._buffer, self._row_count = dtype, bytearray(), 0

    def append_row(self, blocks: list[Any]) -> None:
        """Each block has a row per statistic and a column per subset."""
        for block in blocks:
            self._buffer += np.ascontiguousarray(block, self._dtype).tobytes()
        self._row_count += 1

    def get_columns(self, statistics: list[str], subsets: tuple[str, ...]) -> dict[str, Array]:
        names = [f"{subset}_{statistic}" for statistic in statistics for subset in subsets]
        table: Array = np.frombuffer(self._buffer, self._dtype)
        return dict(zip(names, table.reshape(self._row_count, len(names)).T, strict=True))


class SummaryTable:
    def __init__(
        self,
        target: EncodedTarget,
        groups: list[GroupColumn],
        times: TimeColumn | None,
        row_count: int,
    ) -> None:
        self._row_count, self._indicators, self._times = row_count, target.indicators, times
        self._ranks = None if times is None else times.encode().labels.codes()
        self._class_columns = [each for each in target.columns if each.kind == "classes"]
        self._continuous = [each for each in target.columns if each.kind != "classes"]
        self._numbers = list(map(_decode_numbers, self._continuous))
        self.class_labels = [column.labels for column in self._class_columns]
        # The classes of each column of y, and then the columns of an indicator matrix.
        self.class_names = list(map(_get_class_names, self._class_columns))
        if indicators := self._indicators:
            self.class_names.append(indicators.names or list(range(indicators.columns.n_labels)))
            self._indicator_totals = indicators.columns.counts()
        self._group_statistics = [
            "groups" if len(groups) == 1 else f"groups_{column.name}" for column in groups
        ]
        self._sizes, self._counts, self._time_ranks = (_RowBuffer(np.int64) for _ in range(3))
        self._means = _RowBuffer(np.float64)
        self._split_count = 0
        self._single_class_splits: dict[str, list[int]] = {}

    def add_split(
        self,
        subsets: list[AuditedSubset],
        sizes: list[int],
        group_counts: list[list[Array]],
        class_counts: list[list[Array]],
    ) -> list[Array]:
        """Return a matrix of counts by class and subset for each item of `class_names`.

        `group_counts` and `class_counts` have, for each subset and column, the rows of each value.
        """
        by_column = [list(by_subset) for by_subset in zip(*class_counts, strict=True)]
        if self._indicators:
            by_column.append([self._count_indicators(subset.rows) for subset in subsets])
        # The last label is that of the missing values, if there are any.
        matrices = [
            np.transpose(by_subset)[: len(names)]
            for names, by_subset in zip(self.class_names, by_column, strict=True)
        ]
        distinct_counts = [list(map(np.count_nonzero, counts)) for counts in group_counts]
        self._sizes.append_row([sizes])
        self._counts.append_row([np.transpose(distinct_counts), *matrices])
        divisors = np.array([len(subset.rows) or np.nan for subset in subsets])
        means = [[_compute_mean(each[subset.rows]) for subset in subsets] for each in self._numbers]
        self._means.append_row([*(matrix / divisors for matrix in matrices), means])
        if self._ranks is not None:
            bounds = [_find_bounds(self._ranks[subset.rows]) for subset in subsets]
            self._time_ranks.append_row([np.transpose(bounds)])
        for index, subset in enumerate(subsets[1:], 1):
            if self._has_single_class([matrix[:, index] for matrix in matrices], len(subset.rows)):
                self._single_class_splits.setdefault(subset.name, []).append(self._split_count)
        self._split_count += 1
        return matrices

    def get_columns(self, subsets: tuple[str, ...]) -> dict[str, Array]:
        classes = [name for names in self.class_names for name in names]
        means = [f"share_{name}" for name in classes]
        means += ["mean" if each.name is None else f"mean_{each.name}" for each in self._continuous]
        counts = self._group_statistics + [f"count_{name}" for name in classes]
        columns: dict[str, Array] = {"split": np.arange(self._split_count, dtype=np.int64)}
        sizes = self._sizes.get_columns(["size"], subsets).values()
        columns.update(zip([f"n_{subset}" for subset in subsets], sizes, strict=True))
        columns.update(self._means.get_columns(means, subsets))
        columns.update(self._counts.get_columns(counts, subsets))
        if self._times is not None:
            bounds = self._time_ranks.get_columns(["first_time", "last_time"], subsets)
            columns.update({name: _decode_times(self._times, bounds[name]) for name in bounds})
        return columns

    def get_notes(self) -> list[str]:
        notes = [
            f"{'y' if each.name is None else f'Column {shorten_repr(each.name)} of y'} holds "
            'integers, which are taken as continuous. If they are classes, pass target="classes".'
            for each in self._continuous
            if each.kind == "ambiguous"
        ]
        description = "a label with only one class" if self._indicators else "only one class"
        return notes + [
            f"The {name} set has {description} in {format_count(len(splits), 'split')}, such as "
            f"split {splits[0]}. Metrics such as ROC AUC are undefined there. Stratify, use fewer "
            "splits, or score the pooled predictions."
            for name, splits in self._single_class_splits.items()
        ]

    def _count_indicators(self, rows: Array) -> Array:
        assert self._indicators is not None
        row_weights = np.bincount(rows, minlength=self._row_count).astype(float)
        columns = self._indicators.columns
        weights = self._indicators.rows.decode(row_weights)
        return np.bincount(columns.codes(), weights, columns.n_labels)

    def _has_single_class(self, counts_by_column: list[Array], size: int) -> bool:
        """Whether a target column that varies over all rows is constant in a subset."""
        if self._indicators and size:
            counts, totals = counts_by_column[-1], self._indicator_totals
            varies = (totals > 0) & (totals < self._row_count)
            return bool((varies & ((counts == 0) | (counts == size))).any())
        return any(len(counts) > 1 and np.count_nonzero(counts) == 1 for counts in counts_by_column)


def _get_class_names(column: TargetColumn) -> list[Any]:
    names = column.values.list_values()
    return names if column.name is None else [f"{column.name}={name}" for name in names]


def _decode_numbers(column: TargetColumn) -> Array:
    return column.labels.decode(np.append(np.asarray(column.values.distinct, float), np.nan))


def _compute_mean(numbers: Array) -> float:
    total = numbers.sum()
    if np.isnan(total):
        numbers = numbers[~np.isnan(numbers)]
        total = numbers.sum()
    return float(total / len(numbers)) if len(numbers) else np.nan


def _find_bounds(ranks: Array) -> tuple[int, int]:
    return (int(ranks.min()), int(ranks.max())) if len(ranks) else (-1, -1)


def _decode_times(times: TimeColumn, ranks: Array) -> Array:
    """Rank -1 stands for an empty subset, and becomes NaT, NaN or None."""
    is_present = ranks >= 0
    values = get_local_times(times, ranks[is_present])
    if is_present.all():
        return values
    result = np.full(len(ranks), None, values.dtype if values.dtype.kind in "Mmf" else object)
    result[is_present] = values
    return result
