"""Checking any splitter for data leakage."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, Literal

import numpy as np

from foldwise import _core
from foldwise._args import check_bool, shorten_repr
from foldwise._audit import checks
from foldwise._audit.checks import AuditedSubset, LabelIntervals, SplitViolation
from foldwise._audit.inputs import AuditInputs
from foldwise._audit.report import (
    DATE_GROUPS_NOTE,
    PROBLEM_KINDS,
    AuditReport,
    Problem,
    ProblemKind,
    resolve_checks,
)
from foldwise._audit.shared_ids import SHARED_IDS_REMEDY, find_shared_ids
from foldwise._audit.similar_rows import build_similarity_graph, check_similar_overlap
from foldwise._audit.splits import (
    SUBSET_NAMES,
    SubsetIndices,
    describe_cv,
    drop_out_of_range,
    get_cv_seed,
    is_row_order_splitter,
)
from foldwise._audit.summary import SummaryTable
from foldwise._display import format_count
from foldwise._inputs.ids import find_spelling_variants
from foldwise._inputs.target import EncodedTarget
from foldwise._splitters.crossed import is_unseeded

_UNSEEDED_NOTE = (
    "cv is unseeded, so the audited splits differ from the scored splits. Pass an int as "
    "random_state, or audit and score one cv.folds(...)."
)
_OTHER_GROUPS_NOTE = (
    "These folds were made with other groups, or with the rows in another order. They were checked "
    "against the groups argument."
)
_PER_GROUP_NOTE = (
    "future_in_train compared the times within each group only. Pass times to compare them across "
    "groups."
)


def audit(
    cv: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    times: Any = None,
    similar_pairs: Any = None,
    target: Literal["auto", "classes", "measurements"] = "auto",
    allow_future: bool = False,
    shared_ids: bool | None = None,
    max_splits: int | None = 1000,
) -> AuditReport:
    """Check the splits of any splitter for data leakage, and count what each set holds.

    Parameters
    ----------
    cv : splitter, Folds, array-like of shape (n_samples,), or iterable of splits
        A split is (train, test) or (train, validation, test), as row positions or masks. A column
        holds fold numbers, or set names such as "train", "val" and "test".
    X : array-like of shape (n_samples, ...) or int
        The data, or its row count.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The target. Classes and labels give counts and proportions, and a continuous target gives
        means.
    groups : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
        Passed to a splitter that takes them. Each column is checked by its role in that splitter,
        and otherwise for a group in two sets of a split.
    times : array-like of shape (n_samples,) or (n_samples, 2), default=None
        The time of each row, or the start and the end of its label. Every train row must be earlier
        than every test row, and their labels must not overlap. A splitter that reads its times from
        `groups` is given these only if `groups` is None.
    similar_pairs : table, array of shape (n_pairs, 2) or square sparse matrix, default=None
        Checks that no test row is similar to a training row. A table has row positions in the
        columns "left" and "right", as `find_similar_pairs(X)` returns. In a sparse matrix, every
        stored entry is a pair. By default a `SimilarityKFold` is checked by its own threshold.
    target : {"auto", "classes", "measurements"}, default="auto"
        How to read `y`. "auto" follows the splitter, and reads a categorical as classes. It reads
        ambiguous integers as continuous, and adds a note.
    allow_future : bool, default=False
        Whether the train set may hold later times than the test set. A purged splitter implies it.
    shared_ids : bool or None, default=None
        Whether the columns of `groups` hold ids of one kind, as in pairs of proteins. An id must
        then not train in one column and be tested in another. None takes the value of the splitter
        or the `Folds`. Failing that, columns that have a value in common hold ids of one kind.
    max_splits : int or None, default=1000
        The maximum number of splits to check, or None for all. A report that stops early is never
        `ok`.

    Returns
    -------
    AuditReport
        The problems, the status of each check, and the statistics of each split.

    Raises
    ------
    ValueError
        If the arguments differ in length, if the pandas index of one is a reordering of another's,
        or if a split is a pandas `Index` that selects other rows as labels than as positions.

    See Also
    --------
    plot_splits : Draws the splits.

    Examples
    --------
    >>> report = audit(KFold(2), 6, groups=["a", "a", "b", "b", "c", "c"])
    >>> report.ok
    False
    >>> [(problem.kind, problem.split) for problem in report.problems]
    [('group_overlap', 0), ('group_overlap', 1)]
    >>> report.checks["row_overlap"], report.checks["future_in_train"]
    ('passed', 'not_run')
    """
    inputs = AuditInputs(cv, X, y, groups, times)
    if shared_ids is None:
        shared_ids = inputs.schema.shared_ids
    elif (shared_ids := check_bool("shared_ids", shared_ids)) and len(inputs.id_columns) < 2:
        raise ValueError(
            "shared_ids=True needs two or more columns of ids as groups, but groups has "
            f"{len(inputs.id_columns)}. A tuple is one key. Pass a data frame with a column per id."
        )
    auditor = _SplitAuditor(
        inputs,
        inputs.read_target(target),
        check_bool("allow_future", allow_future),
        shared_ids,
        build_similarity_graph(inputs, similar_pairs),
    )
    is_complete = inputs.visit_splits(max_splits, auditor.add_split)
    problems, split_count = auditor.problems, len(auditor.left_out)
    if inputs.purges_unsorted_rows():
        message = (
            f"cv ({describe_cv(cv)}) purges by row index, but the rows are not sorted by time. Use "
            "PurgedGroupKFold, with the times as groups."
        )
        problems.append(Problem("label_overlap", None, message))
    reasons = auditor.get_not_run_reasons()
    if split_count == 0:
        message = (
            f"cv ({describe_cv(cv)}) yielded 0 splits. If it is an exhausted generator, "
            "pass a list."
        )
        problems.append(Problem("empty", None, message))
        reasons = dict.fromkeys(PROBLEM_KINDS, "cv yielded 0 splits")
    elif not is_complete:
        reason = f"stopped after {format_count(split_count, 'split')}: raise max_splits"
        reasons = dict.fromkeys(PROBLEM_KINDS, reason) | reasons
    return AuditReport(
        problems,
        auditor.summary.get_columns(auditor.subset_names),
        is_complete,
        auditor.test_counts,
        np.array(auditor.left_out, np.int64),
        auditor.get_notes(),
        describe_cv(cv),
        get_cv_seed(cv),
        *resolve_checks(problems, reasons),
    )


class _SplitAuditor:
    def __init__(
        self,
        inputs: AuditInputs,
        target: EncodedTarget,
        allow_future: bool,
        shared_ids: bool | None,
        similarity_graph: _core.SimilarityGraph | None,
    ) -> None:
        self._similarity_graph = similarity_graph
        self._inputs, self._allow_future = inputs, allow_future
        roles = inputs.schema.roles
        self._is_purged = inputs.schema.is_purged or (
            "purged time" in roles and "time" not in roles
        )
        is_ordered = not (allow_future or self._is_purged)
        self._groups = inputs.get_disjoint_columns()
        self._times = [columns[0] for columns in inputs.time_columns if is_ordered]
        self._series = inputs.series if is_ordered else []
        self._intervals = [LabelIntervals(*each) for each in inputs.time_columns if len(each) == 2]
        self._shared_ids = find_shared_ids(inputs.id_columns, shared_ids)
        self._remedy = _get_overlap_remedy(inputs, len(self._groups), shared_ids)
        counted_groups = self._groups + [column for column, _ in inputs.series]
        self._group_count = len(counted_groups)
        self.summary = SummaryTable(
            target, counted_groups, inputs.get_primary_times(), inputs.row_count
        )
        self._labels = [column.values.labels for column in counted_groups]
        self._labels += [times.encode().labels for times in self._times]
        self._labels += self.summary.class_labels
        self.problems: list[Problem] = []
        self.subset_names: tuple[str, ...] = SUBSET_NAMES[2]
        self.test_counts = np.zeros(inputs.row_count, np.uint32)
        self.left_out: list[int] = []

    def add_split(self, split: SubsetIndices) -> None:
        if self.left_out and len(split) != len(self.subset_names):
            raise ValueError(
                "The splits in cv must be all pairs or all triples, but split 0 has "
                f"{len(self.subset_names)} subsets and split {len(self.left_out)} has "
                f"{len(split)}. Audit each kind separately."
            )
        self.subset_names, row_count = SUBSET_NAMES[len(split)], self._inputs.row_count
        scans, row_overlaps, unused_count = _core.count_overlaps(row_count, split, self._labels)
        times_start, classes_start = self._group_count, self._group_count + len(self._times)
        subsets = []
        violations: list[SplitViolation] = []
        for name, rows, (out_of_range, counts) in zip(self.subset_names, split, scans, strict=True):
            violations += checks.check_indices(name, len(rows), out_of_range, row_count)
            rows = drop_out_of_range(rows, row_count) if out_of_range[0] else rows
            time_counts = counts[times_start:classes_start]
            subsets.append(AuditedSubset(name, rows, counts[: len(self._groups)], time_counts))
        class_counts = self.summary.add_split(
            subsets,
            list(map(len, split)),
            [counts[:times_start] for _, counts in scans],
            [counts[classes_start:] for _, counts in scans],
        )
        for pair, row_overlap in zip(combinations(subsets, 2), row_overlaps, strict=True):
            violations += checks.check_row_overlap(*pair, row_overlap)
            violations += self._check_columns(*pair)
        for index, name in enumerate(self.subset_names[1:], 1):
            for classes, matrix in zip(self.summary.class_names, class_counts, strict=True):
                violations += checks.check_missing_classes(name, classes, *matrix.T[[0, index]])
        self.problems += [Problem(kind, len(self.left_out), text) for kind, text in violations]
        self.test_counts[subsets[-1].rows] += 1
        self.left_out.append(unused_count)

    def _check_columns(
        self, fitted: AuditedSubset, scored: AuditedSubset
    ) -> Iterator[SplitViolation]:
        yield from checks.check_group_overlap(fitted, scored, self._groups, self._remedy)
        for shared_ids in self._shared_ids:
            yield from shared_ids.check_overlap(fitted, scored)
        if self._similarity_graph is not None:
            yield from check_similar_overlap(fitted, scored, self._similarity_graph)
        yield from checks.check_time_order(fitted, scored, self._times)
        for column, times in self._series:
            yield from checks.check_time_order_per_group(fitted, scored, column, times)
        for intervals in self._intervals:
            # One violation is enough, because `times` and `groups` often hold the same intervals.
            if violations := list(intervals.check_overlap(fitted, scored)):
                yield from violations
                break

    def get_not_run_reasons(self) -> dict[ProblemKind, str]:
        reasons: dict[ProblemKind, str] = {}
        if self._inputs.groups is None:
            reasons["group_overlap"] = "pass groups"
        elif not self._groups:
            has_vectors = "vector" in self._inputs.schema.roles
            reasons["group_overlap"] = (
                "groups holds vectors" if has_vectors else "cv splits groups by time"
            )
        if self._similarity_graph is None:
            reasons["similar_overlap"] = "pass similar_pairs"
        if self._is_purged:
            reasons["future_in_train"] = "a purged splitter trains on later rows"
        elif self._allow_future:
            reasons["future_in_train"] = "allow_future=True"
        elif not (self._times or self._series):
            reasons["future_in_train"] = "pass times"
        if not self._intervals:
            reasons["label_overlap"] = "pass times as a start and an end"
        if self._inputs.y is None:
            reasons["missing_class"] = "pass y"
        elif not self.summary.class_names:
            reasons["missing_class"] = 'y is continuous, unless you pass target="classes"'
        return reasons

    def get_notes(self) -> list[str]:
        inputs, notes = self._inputs, self.summary.get_notes()
        for column in [*inputs.id_columns, *(column for column, _ in inputs.series)]:
            if variants := find_spelling_variants(column.values, ignore_case=True):
                location = "" if column.name is None else f"Column {shorten_repr(column.name)} of "
                notes.append(
                    f"{location}groups has ids that differ only in padding or case, such as "
                    f"{' and '.join(map(shorten_repr, variants))}. They were checked as different "
                    "groups. If they are the same, normalize the ids and split again."
                )
        if inputs.has_other_groups:
            notes.append(_OTHER_GROUPS_NOTE)
        if inputs.has_date_groups and not (inputs.time_columns or self._allow_future):
            notes.append(DATE_GROUPS_NOTE)
        if self._series and not self._times:
            notes.append(_PER_GROUP_NOTE)
        if is_unseeded(inputs.cv):
            notes.append(_UNSEEDED_NOTE)
        return notes


def _get_overlap_remedy(inputs: AuditInputs, column_count: int, shared_ids: bool | None) -> str:
    if inputs.time_columns:
        return "Drop those groups from train, or if groups may recur over time, do not pass groups."
    if is_row_order_splitter(inputs.cv):
        return "If groups holds times, use GroupTimeSeriesSplit. If ids may recur, omit groups."
    if inputs.has_date_groups:
        return "groups holds dates, so use GroupTimeSeriesSplit, which trains only on the past."
    if column_count == 1:
        return "Use GroupKFold or BalancedGroupKFold, and pass groups."
    if shared_ids:
        return SHARED_IDS_REMEDY
    return "Use CrossedSplit, a group splitter on link_groups, or SpatialKFold for coordinates."
