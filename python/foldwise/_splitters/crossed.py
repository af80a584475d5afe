"""Splits whose test rows are unseen in several group columns at once."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, check_optional_bool, is_integer, shorten_repr
from foldwise._columns.column import Column, EncodedValues
from foldwise._columns.table import Table
from foldwise._containers import take_target
from foldwise._folds.folds import Folds
from foldwise._inputs.groups import (
    ColumnRole,
    GroupsSchema,
    encode_groups,
    get_role_columns,
    require_groups,
)
from foldwise._inputs.ids import concatenate_ids, find_common_id
from foldwise._inputs.target import N_BINS, StratifyMode
from foldwise._splitters.balanced import BalancedGroupKFold
from foldwise._splitters.base import Splitter
from foldwise._splitters.hashed import HashKFold
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._splitters.kfold import GroupKFold, StratifiedGroupKFold

_GROUP_K_FOLD_CLASSES = (GroupKFold, StratifiedGroupKFold, BalancedGroupKFold, HashKFold)
# It includes the splitters of a nested CrossedSplit.
_MAX_SPLITTERS = 16
_MAX_SPLITS_PER_SPLITTER = 2**20


@BaseCrossValidator.register
class CrossedSplit(Splitter):
    """Cold-start cross-validation: test rows that are unseen in several columns at once.

    Each splitter splits its own columns of `groups`, such as user and item, or site and time. For
    each combination of their splits, the test set is the rows that all of them test, and the train
    set is the rows that all of them train on. The first splitter varies slowest, and indices
    ascend. A combination with no test rows is skipped, and then any random splitter needs an int as
    its `random_state`.

    Parameters
    ----------
    splitters : list of foldwise splitters that take groups
        From 2 to 16, counting those of a nested `CrossedSplit`. Each takes the next column, and
        `SpatialKFold` and `LeaveLastOut` the next two.
    shared_ids : bool or None, default=None
        True if the two columns hold ids of one kind, as in pairs of proteins. `splitters` must then
        be two equal group k-fold splitters of 3 folds or more, and each id gets one fold. Split (i,
        j) tests the pairs whose ids are in folds i and j, in that order, and trains on those with
        neither id in either fold. False if the ids of the columns are unrelated. None raises if two
        group columns have a value in common.

    Raises
    ------
    ValueError
        If `splitters` does not meet these conditions. When splitting, if `groups` has the wrong
        number of columns, `shared_ids` is None and is needed, or there are too many splits.

    See Also
    --------
    link_groups : Merges rows that have any key in common into one group.
    GroupKFold : K-fold that keeps each group in one fold.

    References
    ----------
    Park, Y., and Marcotte, E. M. (2012). Flaws in evaluation schemes for pair-input computational
    predictions. *Nature Methods*, 9(12), 1134-1136.

    Examples
    --------
    >>> pairs = [("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")]
    >>> cv = CrossedSplit([LeaveOneGroupOut(), LeaveOneGroupOut()])
    >>> for train, test in cv.split(pairs, groups=pairs):
    ...     print(train, test)
    [3] [0]
    [2] [1]
    [1] [2]
    [0] [3]
    """

    _follows_sklearn = False
    # The value for pickles from 0.2, which lack this attribute.
    shared_ids: bool | None = False

    def __init__(self, splitters: Iterable[Any], *, shared_ids: bool | None = None) -> None:
        if isinstance(splitters, Splitter) or not isinstance(splitters, Iterable):
            raise ArgumentError(
                f"splitters must be a list of splitters, but is {shorten_repr(splitters)}."
            )
        self.splitters = list(islice(splitters, _MAX_SPLITTERS + 1))
        self.shared_ids = check_optional_bool("shared_ids", shared_ids)
        self._check_splitters()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X : object, default=None
            Ignored.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, for splitters that stratify.
        groups : array-like of shape (n_samples, n_columns)
            The columns of all the splitters, in their order. It is required.

        Returns
        -------
        int
            The number of combinations that have a test row.

        Raises
        ------
        ValueError
            If `groups` is None or has the wrong number of columns.
        """
        table = require_groups(groups)
        if is_unseeded(self):
            # Unseeded splitters may skip no split, and a draw here would advance the generator.
            return math.prod(
                cv.get_n_splits(table, y, cv_groups)
                for cv, cv_groups in self._assign_columns(table)
            )
        return self._make_scheme(self._count_rows(table, y, None), y, table).to_sequence().n_splits

    @property
    def _groups_schema(self) -> GroupsSchema:  # type: ignore[override]
        schemas = self._check_splitters()
        roles = tuple(role for schema in schemas for role in _get_column_roles(schema))
        inner_shared_ids = [schema.shared_ids for schema in schemas]
        # Where only some columns share their ids, neither value describes them all.
        is_mixed = True in inner_shared_ids and roles.count("group") + roles.count("series") > 2
        return GroupsSchema(
            roles, shared_ids=None if is_mixed else True in inner_shared_ids or self.shared_ids
        )

    def _check_splitters(self) -> list[GroupsSchema]:
        """Return each splitter's schema. It is read once, because a nested one calls this too."""
        if len(self.splitters) < 2:
            raise ValueError(
                "CrossedSplit needs at least 2 splitters, but len(splitters) is "
                f"{len(self.splitters)}."
            )
        _check_splitter_count(self.splitters)
        schemas = list(map(_get_crossable_schema, self.splitters))
        if self.shared_ids:
            first, second, *others = self.splitters
            is_equal = type(first) is type(second) and vars(first) == vars(second)
            if others or not (
                is_equal and isinstance(first, _GROUP_K_FOLD_CLASSES) and first.n_splits >= 3
            ):
                raise ValueError(
                    "shared_ids=True needs two equal group k-fold splitters of 3 folds or more, "
                    f"such as [GroupKFold(5)] * 2, but splitters is {self.splitters!r}."
                )
        return schemas

    def _assign_columns(self, groups: Table) -> Iterator[tuple[Splitter, Table]]:
        columns = get_role_columns(groups, self._groups_schema)
        for cv in self.splitters:
            column_count = len(_get_column_roles(cv._groups_schema))
            cv_groups, columns = columns[:column_count], columns[column_count:]
            yield cv, Table(cv_groups, len(groups))

    def _get_target_options(self) -> tuple[StratifyMode, int]:
        options = (cv._get_target_options() for cv in self.splitters)
        return next((each for each in options if each[0] != "auto"), ("auto", N_BINS))

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        assignments = list(self._assign_columns(require_groups(groups)))
        self._check_split_counts(y, assignments)
        if self.shared_ids:
            return self._plan_pairs(
                n_rows, y, [encode_groups(cv_groups) for _, cv_groups in assignments]
            )
        if self.shared_ids is None:
            _raise_if_ids_are_shared(assignments)
        sequences = [
            cv._make_scheme(n_rows, y, cv_groups).to_sequence() for cv, cv_groups in assignments
        ]
        return _core.plan_crossed_splits(sequences, may_skip=not is_unseeded(self))

    def _check_split_counts(self, y: Any, assignments: list[tuple[Splitter, Table]]) -> None:
        """Apply the limit before any splitter draws, also to those of a nested `CrossedSplit`."""
        for cv, groups in assignments:
            if isinstance(cv, CrossedSplit):
                cv._check_split_counts(y, list(cv._assign_columns(groups)))
            elif (n_splits := cv.get_n_splits(groups, y, groups)) > _MAX_SPLITS_PER_SPLITTER:
                raise ValueError(
                    f"splitters has {shorten_repr(cv)}, which gives more than 2**20 splits of "
                    "groups, the limit for a crossed splitter: n_splits is at least "
                    f"{min(n_splits, 2**63)}. Use a splitter with fewer splits."
                )

    def _plan_pairs(self, n_rows: int, y: Any, columns: list[EncodedValues]) -> _core.Scheme:
        """Assign folds to the ids of both columns at once. Each row counts for both its ids."""
        ids = Table.from_column(Column(concatenate_ids(columns, "groups, as ids of one kind,")))
        y = None if y is None else take_target(y, np.tile(np.arange(n_rows, dtype=np.int64), 2))
        cv = self.splitters[0]
        splits, repeats = Folds._from_scheme(cv._make_scheme(2 * n_rows, y, ids)), []
        for start in range(0, splits.n_splits, cv.n_splits):
            fold_ids = splits[start : start + cv.n_splits].fold_ids().astype(np.uint32)
            first, second = (_core.Labels(half, cv.n_splits) for half in np.split(fold_ids, 2))
            repeats.append((first, second))
        return _core.plan_pair_splits(repeats, may_skip=not is_unseeded(self))


def _check_splitter_count(splitters: list[Any]) -> None:
    """Expand nested splitters only up to the limit, because they can repeat or form a cycle."""
    count = 1
    pending = [splitters]
    while pending and count <= _MAX_SPLITTERS:
        nested = pending.pop()
        count += max(len(nested) - 1, 1)
        pending += [cv.splitters for cv in nested if isinstance(cv, CrossedSplit)]
    if count > _MAX_SPLITTERS:
        raise ValueError(
            f"splitters has more than {_MAX_SPLITTERS} splitters, the limit: it has at least "
            f"{count}, including nested ones. To separate more columns, use one group splitter on "
            "link_groups of them."
        )


def _get_crossable_schema(cv: Any) -> GroupsSchema:
    schema = cv._groups_schema if isinstance(cv, Splitter) else None
    if schema is None or not schema.roles or cv._has_custom_splits():
        raise ArgumentError(
            f"splitters must be foldwise splitters that take groups, but one is "
            f"{shorten_repr(cv)}. Use foldwise's GroupKFold or GroupTimeSeriesSplit, for example."
        )
    if "vector" in schema.roles:
        raise ArgumentError(
            f"splitters has {cv!r}, which cannot be crossed, because it uses every column of "
            "groups. To separate similar rows, cross GroupKFold on the result of link_pairs."
        )
    return schema


def _raise_if_ids_are_shared(assignments: list[tuple[Splitter, Table]]) -> None:
    """Compare the group columns of different splitters. A nested one compares its own."""
    columns = [
        (index, owner, column)
        for index, (owner, role, column) in enumerate(
            (owner, role, column)
            for owner, (cv, cv_groups) in enumerate(assignments)
            for role, column in zip(
                _get_column_roles(cv._groups_schema), cv_groups.columns, strict=True
            )
        )
        if role in ("group", "series")
    ]
    for first, second in combinations(columns, 2):
        if first[1] == second[1]:
            continue
        if common := find_common_id(
            [first[2].encode_with_missing()[0], second[2].encode_with_missing()[0]]
        ):
            raise ValueError(
                f"Columns {first[0]} and {second[0]} of groups both hold "
                f"{shorten_repr(common[2])}, so shared_ids is needed, but it is None. Pass "
                "shared_ids=True if equal values are the same id in both columns, as in pairs of "
                "proteins: no test id is then in the train set in either column. Pass "
                "shared_ids=False if the columns have independent ids, such as users and items."
            )


def _get_column_roles(schema: GroupsSchema) -> list[ColumnRole]:
    return ["purged time"] if schema.is_purged else [role for role in schema.roles if role != "end"]


def is_unseeded(cv: Any) -> bool:
    """Whether a splitter of any library draws different splits in each call."""
    if isinstance(cv, CrossedSplit):
        return any(map(is_unseeded, cv.splitters))
    return bool(getattr(cv, "shuffle", True)) and not is_integer(getattr(cv, "random_state", 0))
