"""The inputs of `audit` and `plot_splits`: the splits of any `cv`, and its columns by role."""

import warnings
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple

from foldwise._args import check_integer
from foldwise._audit.splits import (
    SubsetIndices,
    is_fold_column,
    is_row_order_splitter,
    is_splitter,
    read_fold_column,
    read_split,
)
from foldwise._columns.column import Column, EncodedValues, combine_columns
from foldwise._columns.table import Table
from foldwise._containers import (
    count_rows,
    get_row_index,
    is_instance_of,
    read_if_unsized,
    read_table,
    require_length,
    to_sized,
)
from foldwise._folds.folds import Folds
from foldwise._inputs.alignment import require_aligned_indexes
from foldwise._inputs.coordinates import COORDINATE_ROLES, CoordinateSystem, read_coordinates
from foldwise._inputs.groups import (
    TIME_SCHEMA,
    UNKNOWN_SCHEMA,
    GroupsSchema,
    get_role_columns,
    read_unverified_groups,
)
from foldwise._inputs.target import N_BINS, EncodedTarget, StratifyMode, TargetColumn, read_target
from foldwise._inputs.times import TimeColumn, read_times
from foldwise._inputs.vectors import VectorTable
from foldwise._splitters.base import Splitter

_STRATIFY_BY_TARGET: dict[str, StratifyMode] = {
    "auto": None,
    "classes": "classes",
    "measurements": "quantiles",
}
_SKLEARN_STRATIFIED_SPLITTERS = (
    "StratifiedKFold",
    "StratifiedGroupKFold",
    "RepeatedStratifiedKFold",
    "StratifiedShuffleSplit",
)


class GroupColumn(NamedTuple):
    """A column of group ids. `name` is None if `groups` has no other column."""

    name: Any
    values: EncodedValues
    # The times of a purged splitter must be disjoint too, but are never ids of another column.
    is_time: bool = False


class AuditInputs:
    """A `cv` and its data, each read once."""

    def __init__(
        self, cv: Any, X: Any, y: Any, groups: Any, times: Any, sort_by: Any = None
    ) -> None:
        fold_column = cv if is_fold_column(cv) else None
        self._X = to_sized(X)
        self.schema: GroupsSchema = getattr(cv, "_groups_schema", UNKNOWN_SCHEMA)
        columns = {"y": y, "groups": groups, "times": times, "sort_by": sort_by}
        columns = {name: read_if_unsized(data, name) for name, data in columns.items()}
        self.row_count = count_rows(self._X)
        for name, data in columns.items():
            require_length(self.row_count, data, name)
        self.cv = cv if fold_column is None else read_fold_column(cv, self.row_count)
        require_aligned_indexes(
            X=X, **columns, cv=fold_column, test_fold=getattr(cv, "_index_frame", None)
        )
        self._frame = next(
            (data for data in (X, y, groups, times) if get_row_index(data) is not None),
            None,
        )
        if groups is not None:
            columns["groups"] = read_unverified_groups(columns["groups"], self.schema)
        self.y, self.groups, self._times, self.sort_by = (
            None if data is None else read_table(data, name) for name, data in columns.items()
        )
        self.has_date_groups = not isinstance(self.groups, VectorTable | None) and _has_date_column(
            self.groups
        )
        if self.has_date_groups and is_row_order_splitter(cv):
            self.groups, self._times = None, self.groups if times is None else self._times
        self.has_other_groups = isinstance(cv, Folds) and not self._validate_folds(cv)
        # Ids that must not be in two subsets of a split.
        self.id_columns: list[GroupColumn] = []
        # Each is a time per row, or the start and the end of its label.
        self.time_columns: list[list[TimeColumn]] = []
        # Each is a group per row, and the time that orders the rows within a group.
        self.series: list[tuple[GroupColumn, TimeColumn]] = []
        self.coordinates: CoordinateSystem | None = None
        self._locations: list[tuple[Any, list[Column]]] = []
        if self._times is not None:
            self.time_columns.append(read_times(self._times, "times"))
        if self.groups is not None and not isinstance(self.groups, VectorTable):
            self._read_groups(self.groups)

    def read_target(self, target: str = "auto") -> EncodedTarget:
        if not (isinstance(target, str) and target in _STRATIFY_BY_TARGET):
            raise ValueError(
                f"target must be one of {tuple(_STRATIFY_BY_TARGET)}, but is {target!r:.40}."
            )
        stratify: StratifyMode = "auto"
        n_bins = N_BINS
        if isinstance(self.cv, Splitter):
            stratify, n_bins = self.cv._get_target_options()
        elif is_instance_of(self.cv, "sklearn.model_selection", *_SKLEARN_STRATIFIED_SPLITTERS):
            stratify = "classes"
        if self.y is None:
            return EncodedTarget([])
        result = read_target(self.y, "y", _STRATIFY_BY_TARGET[target] or stratify, n_bins)
        if target == "measurements":
            return result
        return result._replace(columns=list(map(_treat_categories_as_classes, result.columns)))

    def visit_splits(self, max_splits: int | None, visit: Callable[[SubsetIndices], None]) -> bool:
        """Call `visit` with up to `max_splits` splits, and return whether those were all."""
        max_splits = None if max_splits is None else check_integer("max_splits", max_splits, 1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored by")
            splits = iter(self._generate_splits())
            for split in islice(splits, max_splits):
                visit(read_split(split, self.row_count, self._frame))
            return next(splits, None) is None

    def purges_unsorted_rows(self) -> bool:
        if not self.schema.is_purged or self.schema.roles or not self.time_columns:
            return False
        ranks = self.time_columns[0][0].encode().labels.codes()
        return bool((ranks[1:] < ranks[:-1]).any())

    def get_disjoint_columns(self) -> list[GroupColumn]:
        """Return the columns that must be disjoint between subsets: ids, then locations."""
        locations = [
            GroupColumn(name, combine_columns(pair).encode()) for name, pair in self._locations
        ]
        return self.id_columns + locations

    def get_primary_times(self) -> TimeColumn | None:
        """Return the time of each row, from `times` or else from `groups`."""
        candidates = [columns[0] for columns in self.time_columns]
        return next(iter(candidates + [times for _, times in self.series]), None)

    def _validate_folds(self, folds: Folds) -> bool:
        """Return False for other groups than those of `folds`, which it is valid to audit."""
        try:
            folds.split(self._X, self.y, self.groups)
        except ValueError:
            if self.groups is None or folds.n_samples != self.row_count:
                raise
            return False
        return True

    def _read_groups(self, groups: Table) -> None:
        roles = self.schema.roles
        if roles == TIME_SCHEMA.roles:
            # With `times` given, other groups than a Folds was made with are ids.
            if not (self.has_other_groups and self._times is not None):
                self.time_columns.append(read_times(groups, "groups"))
                if self.schema.is_purged and groups.n_columns == 1:
                    encoded = self.time_columns[-1][0].encode()
                    self.id_columns.append(GroupColumn(None, encoded, is_time=True))
                return
        elif len(roles) > 1 and not (self.has_other_groups and groups.n_columns != len(roles)):
            self._read_columns_by_role(groups)
            return
        if groups.is_one_key or groups.n_columns < 2:
            self.id_columns.append(GroupColumn(None, groups.to_key_column().encode()))
        else:
            named = zip(groups.names or range(groups.n_columns), groups.columns, strict=True)
            self.id_columns += [GroupColumn(name, column.encode()) for name, column in named]

    def _read_columns_by_role(self, groups: Table) -> None:
        names = groups.names or range(groups.n_columns)
        columns = get_role_columns(groups, self.schema)
        fields = iter(zip(self.schema.roles, names, columns, strict=True))
        for role, name, column in fields:
            if role == "series":
                self.series.append(
                    (GroupColumn(name, column.encode()), TimeColumn(next(fields)[2]))
                )
            elif role == "time":
                self.time_columns.append([TimeColumn(column)])
            elif role in COORDINATE_ROLES:
                other_role, other_name, other = next(fields)
                self.coordinates = read_coordinates([column, other], (role, other_role))
                self._locations.append(((name, other_name), [column, other]))
            else:
                self.id_columns.append(GroupColumn(name, column.encode(), role == "purged time"))

    def _generate_splits(self) -> Iterable[Any]:
        cv, y, groups = self.cv, self.y, self.groups
        if isinstance(cv, Folds) or not is_splitter(cv):
            return cv  # type: ignore[no-any-return]
        if self.schema.roles == TIME_SCHEMA.roles and groups is None and self._times is not None:
            groups = self._times
            # The splitter's horizon is what gets checked against the true label ends.
            if groups.n_columns == 2 and self.schema.is_purged and cv.horizon is not None:
                groups = Table.from_column(groups.columns[0])
        if isinstance(cv, Splitter) and not cv._has_custom_splits():
            return cv.split(self._X, y, groups if self.schema.roles else None)
        arguments = [None if table is None else table.source for table in (y, groups)]
        return cv.split(self._X, *arguments[: 1 + (groups is not None)])  # type: ignore[no-any-return]


def _has_date_column(table: Table) -> bool:
    try:
        return table.n_columns == 1 and TimeColumn(table.columns[0]).kind == "dates"
    except ValueError:
        return False


def _treat_categories_as_classes(column: TargetColumn) -> TargetColumn:
    return column._replace(kind="classes") if column.is_categorical else column
