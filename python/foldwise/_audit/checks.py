"""The checks of one split. Each yields the kind and the message of any violation."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from foldwise import _core
from foldwise._args import shorten_repr
from foldwise._audit.inputs import GroupColumn
from foldwise._audit.report import ProblemKind
from foldwise._audit.time_values import format_time, get_local_times
from foldwise._display import abbreviate_text, format_count
from foldwise._inputs.times import TimeColumn
from foldwise._types import Array

SplitViolation = tuple[ProblemKind, str]


class AuditedSubset(NamedTuple):
    """The train, validation or test set of one split."""

    name: str
    # The indices that are in range.
    rows: Array
    # For each group column and each time column, the row count of each distinct value.
    group_counts: list[Array]
    time_counts: list[Array]


def check_indices(
    name: str, size: int, out_of_range: tuple[int, int | None], row_count: int
) -> Iterator[SplitViolation]:
    if size == 0:
        yield (
            "empty",
            (
                f"The {name} set has 0 of the {row_count} rows of X. Lower n_splits, or "
                f"increase the {name} size."
            ),
        )
    count, example = out_of_range
    if count:
        message = (
            f"The {name} set has {format_count(count, 'index', 'indices')} outside the {row_count} "
            f"rows of X, such as {example}. Compute cv from this X, as row positions instead of "
            "index labels."
        )
        yield "out_of_range", message


def check_row_overlap(
    fitted: AuditedSubset, scored: AuditedSubset, overlap: tuple[int, int | None]
) -> Iterator[SplitViolation]:
    count, example = overlap
    if count:
        message = (
            f"{describe_overlap(fitted, scored, count, 'row')}, such as row {example}. "
            f"{describe_affected_rows(count, scored)} Remove the {scored.name} rows from "
            f"{fitted.name}."
        )
        yield "row_overlap", message


def check_group_overlap(
    fitted: AuditedSubset, scored: AuditedSubset, columns: list[GroupColumn], remedy: str
) -> Iterator[SplitViolation]:
    for column, fitted_counts, scored_counts in zip(
        columns, fitted.group_counts, scored.group_counts, strict=True
    ):
        if len(common := np.flatnonzero(np.logical_and(fitted_counts, scored_counts))):
            message = (
                f"{describe_overlap(fitted, scored, len(common), 'group')}"
                f"{'' if column.name is None else f' of column {shorten_repr(column.name)}'}, "
                f"such as {shorten_repr(column.values.list_values(common[:1])[0])}. "
                f"{describe_affected_rows(int(scored_counts[common].sum()), scored)} {remedy}"
            )
            yield "group_overlap", message


def check_time_order(
    fitted: AuditedSubset, scored: AuditedSubset, columns: list[TimeColumn]
) -> Iterator[SplitViolation]:
    """Yield at most one violation, because `times` and `groups` often hold the same times."""
    for times, fitted_counts, scored_counts in zip(
        columns, fitted.time_counts, scored.time_counts, strict=True
    ):
        if len(scored.rows) == 0:
            return
        first_rank = int((scored_counts > 0).argmax())
        if late_count := int(fitted_counts[first_rank:].sum()):
            stop_rank = len(fitted_counts) - int((fitted_counts[::-1] > 0).argmax())
            first_time = format_time(get_local_times(times, np.array([first_rank]))[0])
            message = (
                f"{fitted.name.capitalize()} has {format_count(late_count, 'row')} at or after the "
                f"first {scored.name} time, {abbreviate_text(first_time)}. "
                f"{describe_affected_rows(int(scored_counts[:stop_rank].sum()), scored)} To train "
                "on the past alone, use GroupTimeSeriesSplit. If this is intended, pass "
                "allow_future=True."
            )
            yield "future_in_train", message
            return


def check_time_order_per_group(
    fitted: AuditedSubset, scored: AuditedSubset, column: GroupColumn, times: TimeColumn
) -> Iterator[SplitViolation]:
    codes, ranks = column.values.labels.codes(), times.encode().labels.codes().astype(np.int64)
    first_ranks = np.full(column.values.labels.n_labels, np.iinfo(np.int64).max)
    np.minimum.at(first_ranks, codes[scored.rows], ranks[scored.rows])
    late_rows = fitted.rows[ranks[fitted.rows] >= first_ranks[codes[fitted.rows]]]
    if len(late_rows):
        message = (
            f"{fitted.name.capitalize()} has {format_count(len(late_rows), 'row')} at or after the "
            f"first {scored.name} time of their own group, such as row {late_rows[0]} of "
            f"{shorten_repr(column.values.list_values(codes[late_rows[:1]])[0])}. "
            "Compute cv from this X and groups."
        )
        yield "future_in_train", message


def check_missing_classes(
    name: str, classes: list[Any], train_counts: Array, scored_counts: Array
) -> Iterator[SplitViolation]:
    if len(missing := np.flatnonzero((train_counts == 0) & (scored_counts > 0))):
        message = (
            f"{name.capitalize()} has {format_count(len(missing), 'class', 'classes')} of y that "
            f"train lacks, such as {shorten_repr(classes[missing[0]])}. Stratify, or merge rare "
            "classes."
        )
        yield "missing_class", message


class LabelIntervals:
    """Each row's label as a range of distinct start times. Two that overlap share a start time."""

    def __init__(self, starts: TimeColumn, ends: TimeColumn) -> None:
        self._start_count = starts.encode().labels.n_labels
        self._starts = starts.encode().labels.codes()
        self._stops = ends.encode().labels.decode(
            _core.count_starts_at_or_before_ends(
                starts.name, starts.to_numeric_times(), ends.to_numeric_times()
            )
        )

    def check_overlap(
        self, fitted: AuditedSubset, scored: AuditedSubset
    ) -> Iterator[SplitViolation]:
        if len(rows := self._find_overlapping_rows(fitted.rows, scored.rows)):
            affected_count = len(self._find_overlapping_rows(scored.rows, fitted.rows))
            message = (
                f"{fitted.name.capitalize()} has {format_count(len(rows), 'row')} whose label "
                f"overlaps a {scored.name} label, such as row {rows[0]}. "
                f"{describe_affected_rows(affected_count, scored)} Pass the start and end times "
                "as groups to GroupTimeSeriesSplit or PurgedGroupKFold."
            )
            yield "label_overlap", message

    def _find_overlapping_rows(self, rows: Array, other_rows: Array) -> Array:
        opened, closed = (
            np.bincount(bounds[other_rows].astype(np.int64), minlength=self._start_count + 1)
            for bounds in (self._starts, self._stops)
        )
        covered_before = np.append(0, np.cumsum(np.cumsum(opened - closed) > 0))
        overlaps: Array = covered_before[self._stops[rows]] > covered_before[self._starts[rows]]
        return rows[overlaps]


def describe_overlap(fitted: AuditedSubset, scored: AuditedSubset, count: int, noun: str) -> str:
    return f"{fitted.name.capitalize()} and {scored.name} share {format_count(count, noun)}"


def describe_affected_rows(count: int, scored: AuditedSubset) -> str:
    return f"This affects {count:,} of {format_count(len(scored.rows), f'{scored.name} row')}."
