"""The splits of an evaluation, and what a splitter of any library does with `groups`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit as SklearnPredefinedSplit
from sklearn.utils.metadata_routing import get_routing_for_object

from foldwise._containers import to_indices
from foldwise._evaluation.data.dataset import EvaluationDataset
from foldwise._folds.explicit import plan_explicit_splits
from foldwise._folds.folds import Folds
from foldwise._functions.check_cv import check_cv
from foldwise._inputs.alignment import require_aligned_indexes
from foldwise._inputs.groups import GROUP_SCHEMA, UNKNOWN_SCHEMA, GroupsSchema, read_groups
from foldwise._splitters.base import Splitter
from foldwise._splitters.predefined import PredefinedSplit
from foldwise._types import RowIndices


def is_splitter(value: Any) -> bool:
    is_instance = not isinstance(value, type)
    return is_instance and hasattr(value, "split") and hasattr(value, "get_n_splits")


def get_groups_schema(cv: Any) -> GroupsSchema:
    groups_schema: GroupsSchema | None = getattr(cv, "_groups_schema", None)
    if groups_schema is not None:
        return groups_schema
    return (
        GROUP_SCHEMA if _is_from_library(cv, "sklearn") and _requests_groups(cv) else UNKNOWN_SCHEMA
    )


def requires_groups(cv: Any) -> bool:
    groups_schema = get_groups_schema(cv)
    return bool(groups_schema.roles) or (
        groups_schema.group_variant is None and _requests_groups(cv)
    )


def splits_by_row(cv: Any) -> bool:
    """Whether `cv` is known not to read groups. A third-party splitter may, and not declare it."""
    if isinstance(cv, Splitter) and _is_from_library(cv, "foldwise"):
        # Explicit indices declare nothing.
        return bool(cv._ignores_groups or cv._groups_schema.group_variant)
    return _is_from_library(cv, "sklearn") and not requires_groups(cv)


def resolve_cv(cv: Any, X: Any, y: Any, groups: Any, *, classifier: bool) -> Any:
    """Like `check_cv`, but a fold column becomes its splits, which may separate groups."""
    cv = check_cv(cv, y, classifier=classifier)
    if type(cv) is SklearnPredefinedSplit:
        cv = PredefinedSplit(cv.test_fold)
    if not isinstance(cv, PredefinedSplit) or cv._has_custom_splits():
        return cv
    require_aligned_indexes(X=X, y=y, groups=groups, test_fold=cv._index_frame)
    folds = cv.folds(X)
    if groups is not None and not separates_groups(folds, groups):
        cv._warn_if_ignored(groups)
    return folds


def separates_groups(folds: Folds, groups: Any) -> bool:
    """Whether `groups` is one column of ids, none of which is in both sets of a split."""
    try:
        codes = read_groups(groups).codes()
    except (TypeError, ValueError):
        return False
    return len(codes) == folds.n_samples and not any(
        np.isin(codes[test], codes[train]).any() for train, test in folds
    )


def make_folds(cv: Any, dataset: EvaluationDataset, split_params: Mapping[str, Any]) -> Folds:
    """Generate the splits once. Only a splitter of another library has its indices stored."""
    X, y, row_count = dataset.X, dataset.y, dataset.row_count
    if isinstance(cv, Folds):
        # This checks that the folds were made for these rows.
        cv.split(X, y, **split_params)
        folds = cv
    elif isinstance(cv, Splitter) and (splits_by_row(cv) or cv._groups_schema.roles):
        folds = cv.folds(X, y, **split_params)
    else:
        splits = (_read_split(split, row_count) for split in cv.split(X, y, **split_params))
        scheme = plan_explicit_splits(row_count, splits)
        folds = Folds._from_scheme(scheme, groups_schema=get_groups_schema(cv))
    if not folds:
        raise ValueError(
            f"cv={cv!r:.200} yielded 0 splits. If it is an exhausted generator, pass a list."
        )
    return folds


def _read_split(split: Any, row_count: int) -> Iterator[RowIndices]:
    for subset in split:
        indices = to_indices(subset, row_count)
        yield np.where(indices < 0, indices + row_count, indices)


def _is_from_library(cv: Any, library: str) -> bool:
    return type(cv).__module__.partition(".")[0] == library


def _requests_groups(cv: Any) -> bool:
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))
