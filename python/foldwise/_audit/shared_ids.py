"""The check for an id that is fitted in one group column and scored in another."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from foldwise._args import shorten_repr
from foldwise._audit.checks import (
    AuditedSubset,
    SplitViolation,
    describe_affected_rows,
    describe_overlap,
)
from foldwise._audit.inputs import GroupColumn
from foldwise._columns.column import EncodedValues
from foldwise._inputs.ids import group_comparable_ids, rank_in_union

SHARED_IDS_REMEDY = (
    "Use CrossedSplit with shared_ids=True, or a group splitter on link_groups of the columns with "
    "shared_ids=True."
)
_INFERRED_REMEDY = (
    f"{SHARED_IDS_REMEDY} If equal values in different columns are unrelated, such as user 7 and "
    "item 7, pass shared_ids=False."
)


class SharedIds:
    """The group columns that `values` holds by index, with their ids numbered jointly."""

    def __init__(
        self, columns: list[GroupColumn], values: dict[int, EncodedValues], remedy: str
    ) -> None:
        self._columns, self._remedy = columns, remedy
        ids, self._id_count = rank_in_union(list(values.values()), "groups, as ids of one kind,")
        self._ids = dict(zip(values, ids, strict=True))
        self.has_common_id = self._id_count < sum(map(len, ids))

    def check_overlap(
        self, fitted: AuditedSubset, scored: AuditedSubset
    ) -> Iterator[SplitViolation]:
        # Counting the columns that fit each id takes one pass, and none per pair of columns.
        column_counts = np.zeros(self._id_count, np.int32)
        for index, ids in self._ids.items():
            column_counts[ids[fitted.group_counts[index] > 0]] += 1
        is_leaked, is_affected = np.zeros(self._id_count, bool), np.zeros(len(scored.rows), bool)
        example = None
        for index, ids in self._ids.items():
            is_fitted_elsewhere = column_counts[ids] > (fitted.group_counts[index] > 0)
            leaks = is_fitted_elsewhere & (scored.group_counts[index] > 0)
            if leaks.any():
                is_leaked[ids[leaks]] = True
                is_affected |= leaks[self._columns[index].values.labels.codes()[scored.rows]]
                example = example or self._describe_example(fitted, scored, index, leaks.argmax())
        if example:
            message = (
                f"{describe_overlap(fitted, scored, int(is_leaked.sum()), 'id')} across columns, "
                f"such as {example}. {describe_affected_rows(int(is_affected.sum()), scored)} "
                f"{self._remedy}"
            )
            yield "group_overlap", message

    def _describe_example(
        self, fitted: AuditedSubset, scored: AuditedSubset, index: int, code: np.intp
    ) -> str:
        fitted_column = next(
            self._columns[other]
            for other, ids in self._ids.items()
            if other != index and fitted.group_counts[other][ids == self._ids[index][code]].any()
        )
        column = self._columns[index]
        return (
            f"{shorten_repr(column.values.list_values([code])[0])}, in column "
            f"{shorten_repr(fitted_column.name)} of {fitted.name} and column "
            f"{shorten_repr(column.name)} of {scored.name}"
        )


def find_shared_ids(columns: list[GroupColumn], shared_ids: bool | None) -> list[SharedIds]:
    """Return the sets of columns to check against each other. None infers them from the values."""
    if shared_ids is False or len(columns) < 2:
        return []
    values = {index: column.values for index, column in enumerate(columns)}
    if shared_ids:
        return [SharedIds(columns, values, SHARED_IDS_REMEDY)]
    ids = {index: each for index, each in values.items() if not columns[index].is_time}
    candidates = []
    for comparable in group_comparable_ids(ids):
        # Objects of one class, such as tuples, can still be incomparable.
        with suppress(ValueError):
            candidates.append(SharedIds(columns, comparable, _INFERRED_REMEDY))
    return [candidate for candidate in candidates if candidate.has_common_id]
