"""Reading `groups`, and the schema that gives each of its columns a role."""

import zlib
from typing import Any, Literal, NamedTuple, TypeAlias

from foldwise import _core
from foldwise._args import ArgumentError, shorten_repr
from foldwise._columns.column import Column, EncodedValues
from foldwise._columns.table import Table
from foldwise._containers import read_table
from foldwise._inputs.coordinates import COORDINATE_ROLES, read_coordinate
from foldwise._inputs.ids import warn_if_padded
from foldwise._inputs.times import TimeColumn, get_time_columns
from foldwise._inputs.vectors import VectorTable, read_vectors_or_table, require_vectors

# An "end" is the optional end time of a label that starts in the previous column. A "series" is a
# group whose rows are split by the time in the next column. A "vector" takes all the
# columns.
ColumnRole: TypeAlias = Literal[
    "group", "series", "time", "end", "purged time", "x", "y", "longitude", "latitude", "vector"
]


class GroupsSchema(NamedTuple):
    roles: tuple[ColumnRole, ...] = ()
    # Whether training on later times is intended.
    is_purged: bool = False
    # For a splitter that rejects groups, the name of its group-aware variant.
    group_variant: str | None = None
    # Whether the group columns hold ids of one kind. None if it is unspecified.
    shared_ids: bool | None = None


UNKNOWN_SCHEMA = GroupsSchema()
GROUP_SCHEMA = GroupsSchema(("group",))
TIME_SCHEMA = GroupsSchema(("time", "end"))
VECTOR_SCHEMA = GroupsSchema(("vector",))

_PASS_GROUPS_REMEDY = (
    "Pass one value per row. If a search or another library calls this splitter, either enable "
    "metadata routing, with sklearn.set_config(enable_metadata_routing=True) and "
    'params={"groups": groups}, or pass cv.folds(X, y, groups) of the same rows as cv.'
)
MULTIPLE_COLUMNS_REMEDY = (
    "To keep rows together if they share any key, pass link_groups(...). To test on rows that are "
    "new in every key, use CrossedSplit. combine_groups(...) keeps together only rows that are "
    "equal in all the columns, so each single key can be in both train and test."
)
_MISSING_VALUES_REMEDY = (
    "link_groups(groups) assigns each such row to a separate group, and combine_groups(groups) "
    "assigns them all to one group. Or drop those rows."
)


def require_groups(groups: Any, groups_schema: GroupsSchema = UNKNOWN_SCHEMA) -> Table:
    if groups is None:
        raise ArgumentError(
            f"This splitter needs groups, but groups is None. {_PASS_GROUPS_REMEDY}"
        )
    if groups_schema.roles == VECTOR_SCHEMA.roles:
        return require_vectors(groups)
    return read_table(groups, "groups")


def read_unverified_groups(groups: Any, groups_schema: GroupsSchema) -> Table:
    """Read groups that may not match the schema, such as those given to a `Folds`."""
    if groups_schema.roles == VECTOR_SCHEMA.roles:
        return read_vectors_or_table(groups)
    return read_table(groups, "groups")


def validate_groups(groups: Any, splitter_name: str, schema: GroupsSchema) -> Table | None:
    """Return the groups of a splitter that needs them, or None for one that rejects them."""
    is_absent = groups is None or is_constant(table := read_table(groups, "groups"))
    if schema.group_variant is None:
        if is_absent and groups is not None:
            raise ArgumentError(
                f"{splitter_name} needs at least 2 distinct groups, but every row of groups has "
                f"the same value: {_describe_first_row(table)} (n_rows={len(table)}). LightGBM and "
                f"CatBoost pass a constant as groups when none is specified. {_PASS_GROUPS_REMEDY}"
            )
        return require_groups(None if is_absent else table)
    if not is_absent:
        raise ValueError(
            f"{splitter_name} splits single rows, so groups must be None or constant, but its "
            f"{len(table)} rows have different values. Use {schema.group_variant}, which splits by "
            "groups."
        )
    return None


def _describe_first_row(groups: Table) -> str:
    """Return the repr of the value in a constant table. A missing value is shown as None."""
    columns = [groups.to_key_column()] if groups.is_one_key else groups.columns
    values = [next(iter(each.encode_with_missing()[0].list_values()), None) for each in columns]
    return shorten_repr(values[0] if len(values) == 1 else tuple(values))


def get_role_columns(groups: Table, schema: GroupsSchema) -> list[Column]:
    """Return a column for each role that `groups` provides."""
    if schema.roles == TIME_SCHEMA.roles:
        return get_time_columns(groups)
    if len(schema.roles) < 2:
        return [groups.to_key_column() if groups.is_one_key else groups.to_joint_column()]
    if groups.n_columns != len(schema.roles):
        raise ValueError(
            f"groups must have {len(schema.roles)} columns ({', '.join(schema.roles)}), but "
            f"has {groups.n_columns}. Pass a data frame, or a tuple per row."
        )
    return groups.columns


def is_constant(groups: Table) -> bool:
    if isinstance(groups, VectorTable):
        return False
    columns = [groups.to_key_column()] if groups.is_one_key else groups.columns
    return all(column.encode_with_missing()[1].n_labels <= 1 for column in columns)


def fingerprint_groups(groups: Table, schema: GroupsSchema) -> int:
    """Hash group ids up to renaming, times by rank, and coordinates and vectors by value.

    Pickles store the result, so the algorithm must never change.
    """
    if isinstance(groups, VectorTable):
        return groups.compute_fingerprint()
    total = 0
    for index, (column, role) in enumerate(
        zip(get_role_columns(groups, schema), [*schema.roles, "group"], strict=False)
    ):
        if role in COORDINATE_ROLES:
            # Adding zero converts -0.0 to 0.0.
            total += (2 * index + 1) * zlib.crc32(
                (read_coordinate(column, role) + 0.0).astype("<f8", copy=False).data
            )
            continue
        if role in ("group", "series", "vector"):
            labels = column.encode().labels.renumber_by_appearance()
        else:
            labels = TimeColumn(column).encode().labels
        total += (2 * index + 1) * labels.fingerprint()
    return total % 2**64


def encode_groups(groups: Any) -> EncodedValues:
    return (
        require_groups(groups).to_key_column(MULTIPLE_COLUMNS_REMEDY).encode(_MISSING_VALUES_REMEDY)
    )


def warn_if_groups_are_padded(groups: EncodedValues) -> EncodedValues:
    """Warn of ids that differ only in padding. Splitters shared with scikit-learn skip this."""
    if groups.is_text:
        warn_if_padded(groups.distinct, "groups")
    return groups


def read_groups(groups: Any) -> _core.Labels:
    return _core.encode_if_integer_array(groups) or encode_groups(groups).labels
