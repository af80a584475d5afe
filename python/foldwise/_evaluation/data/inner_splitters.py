"""Giving the splitters among a model's parameters the groups of the training rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import get_config

from foldwise._args import is_integer, warn
from foldwise._containers import get_length
from foldwise._evaluation.data.splits import (
    get_groups_schema,
    is_splitter,
    requires_groups,
    splits_by_row,
)
from foldwise._evaluation.models.parameters import (
    NestedParameter,
    is_chain_without_cv,
    is_stacking_estimator,
    iterate_parameters,
    needs_partition,
)
from foldwise._folds.folds import Folds
from foldwise._inputs.groups import GROUP_SCHEMA, TIME_SCHEMA, GroupsSchema

_ROUTING_REMEDY = (
    "Enable metadata routing with sklearn.set_config(enable_metadata_routing=True), so that "
    "each estimator forwards the subset of groups for its training rows."
)
_STACK_REMEDY = (
    "scikit-learn's stacking estimators do not forward groups to a nested cv, with or without "
    "metadata routing. Set the stack's cv to a group splitter, and remove any enclosing or nested "
    "search or cv. Pass each candidate stack as a separate item of estimators."
)
_SAMPLER_REMEDY = "Put the whole pipeline, with its sampler, inside the estimator that has this cv."
# By the roles of groups. Any others are those of a `CrossedSplit`.
_SPLITTER_NAMES: dict[tuple[str, ...], str] = {
    ("vector",): "SimilarityKFold",
    ("x", "y"): "SpatialKFold",
    ("longitude", "latitude"): "SpatialKFold",
    ("series", "time"): "LeaveLastOut",
}


class BoundSplitter:
    """A splitter with the groups of one training set."""

    def __init__(self, splitter: Any, path: str) -> None:
        self.splitter, self.path = splitter, path
        self.groups: Any = None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        if (row_count := get_length(X, "X")) != (expected := get_length(self.groups, "groups")):
            raise ValueError(
                f"{self.path}={self.splitter!r} received X with {row_count} rows, but groups has "
                f"{expected} rows, one per outer training row. {_ROUTING_REMEDY}"
            )
        return self.splitter.split(X, y, self.groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> Any:
        return self.splitter.get_n_splits(X, y, self.groups)

    def __repr__(self) -> str:
        return repr(self.splitter)


def wrap_inner_splitters(
    model: Any, name: str, outer_schema: GroupsSchema, *, has_groups: bool, warn_by_row: bool
) -> bool:
    """Wrap each splitter in `model` that takes groups, in place. Return whether there is one."""
    is_routing, is_wrapped = get_config()["enable_metadata_routing"], False
    for parameter in list(iterate_parameters(model)):
        path, cv = parameter.path, parameter.value
        if _is_row_splitter(parameter):
            if warn_by_row:
                remedy = _get_splitter_remedy(parameter, outer_schema)
                warn(
                    f"Model {name!r} has {path}={cv!r}, which splits by row, while the outer cv "
                    f"uses groups. Its inner scores can leak. {remedy}"
                )
            continue
        if not is_splitter(cv) or isinstance(cv, Folds):
            continue
        problem, roles = f"Model {name!r} has {path}={cv!r}, which", get_groups_schema(cv).roles
        if roles and outer_schema.roles and roles != outer_schema.roles:
            raise ValueError(
                f"{problem} reads groups as {roles}, but the outer cv reads them as "
                f"{outer_schema.roles}. {_get_splitter_remedy(parameter, outer_schema)}"
            )
        obstacle_remedy = _get_unroutable_groups_remedy(parameter)
        if has_groups and parameter.owner is not None and parameter.resampler is None:
            parameter.owner.set_params(**{parameter.name: BoundSplitter(cv, path)})
            is_wrapped = True
        elif requires_groups(cv) and (obstacle_remedy or not is_routing):
            if not (has_groups or is_routing):
                raise ValueError(f"{problem} needs groups, but groups is None. Pass groups.")
            location = "is inside a list or a dict"
            if parameter.resampler is not None:
                location = f"is nested in {type(parameter.resampler).__name__}, which resamples X"
            raise ValueError(
                f"{problem} needs groups, but it {location}. {obstacle_remedy or _ROUTING_REMEDY}"
            )
    return is_wrapped


def _get_unroutable_groups_remedy(parameter: NestedParameter) -> str | None:
    """Return a remedy if not even metadata routing can give `parameter` its groups."""
    if hasattr(parameter.resampler, "fit_resample"):
        return _SAMPLER_REMEDY
    is_nested_stack = parameter.resampler is not None and is_stacking_estimator(parameter.owner)
    return _STACK_REMEDY if is_nested_stack or is_stacking_estimator(parameter.resampler) else None


def _get_splitter_remedy(parameter: NestedParameter, schema: GroupsSchema) -> str:
    """Name an inner splitter that reads groups as the outer one does, and suits its owner."""
    if remedy := _get_unroutable_groups_remedy(parameter):
        return remedy
    is_partition = needs_partition(parameter.owner)
    by_time = "GroupTimeSeriesSplit()"
    if is_partition or schema.is_purged:
        by_time = "PurgedGroupKFold(horizon=...), with the length of a label as horizon"
    suggestions = {
        (): f"GroupKFold() for ids, or for times {by_time}",
        GROUP_SCHEMA.roles: "GroupKFold()",
        TIME_SCHEMA.roles: by_time,
    }
    if schema.roles in suggestions:
        return f"Set {parameter.path} to {suggestions[schema.roles]}."
    splitter = _SPLITTER_NAMES.get(schema.roles, "CrossedSplit")
    if is_partition and splitter in ("LeaveLastOut", "CrossedSplit"):
        return (
            f"{type(parameter.owner).__name__} must test each row once, which {splitter} does not "
            "guarantee. Use a model without an inner cv, such as VotingClassifier or "
            "VotingRegressor."
        )
    return f"Set {parameter.path} to a {splitter} with the parameters of the outer cv."


@contextmanager
def bind_groups(estimator: Any, groups: Any) -> Iterator[None]:
    """Give `groups` to the wrapped splitters for one fit, then restore the original splitters."""
    wrapped = [
        parameter
        for parameter in iterate_parameters(estimator)
        if isinstance(parameter.value, BoundSplitter)
    ]
    for parameter in wrapped:
        parameter.value.groups = groups
    yield
    for parameter in wrapped:
        setattr(parameter.owner, parameter.name, parameter.value.splitter)


def _is_row_splitter(parameter: NestedParameter) -> bool:
    cv = parameter.value
    if is_splitter(cv):
        return splits_by_row(cv)
    is_default = cv is None and not is_chain_without_cv(parameter.owner)
    return parameter.name == "cv" and (is_default or is_integer(cv))
