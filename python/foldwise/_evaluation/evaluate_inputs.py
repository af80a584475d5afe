"""Validating the arguments of `evaluate_models`, before any fit."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import ClusterMixin, OutlierMixin, clone
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from foldwise._args import ArgumentError, is_integer
from foldwise._containers import get_column_names, require_length
from foldwise._evaluation.data.dataset import EvaluationDataset
from foldwise._evaluation.data.metadata import is_routing_enabled
from foldwise._evaluation.data.splits import get_groups_schema
from foldwise._evaluation.models.candidates import get_final_estimator
from foldwise._evaluation.models.parameters import is_estimator
from foldwise._folds.folds import Folds
from foldwise._inputs.alignment import name_params, require_aligned_indexes

_LABELLING_TYPES = (ClusterMixin, OutlierMixin, GaussianMixture, BayesianGaussianMixture)


def clone_models(estimators: Any) -> dict[str, Any]:
    if is_estimator(estimators):
        estimators = {type(get_final_estimator(estimators)).__name__: estimators}
    if not (isinstance(estimators, Mapping) and estimators):
        raise ArgumentError(
            "estimators must be an estimator, or a dict from name to estimator with at least one "
            f"item, but is {estimators!r:.200}."
        )
    for name, estimator in estimators.items():
        if not (isinstance(name, str) and is_estimator(estimator)):
            raise ArgumentError(
                "estimators must map strings to estimator instances, but maps "
                f"{name!r} to {estimator!r:.200}."
            )
    return {name: clone(estimator) for name, estimator in estimators.items()}


def check_inputs(
    templates: Mapping[str, Any], dataset: EvaluationDataset, cv: Any, params: Mapping[str, Any]
) -> None:
    _check_cv(cv, dataset.groups)
    require_length(dataset.row_count, dataset.groups, "groups")
    require_length(dataset.row_count, params.get("sample_weight"), "sample_weight")
    require_aligned_indexes(X=dataset.X, y=dataset.y, groups=dataset.groups, **name_params(params))
    if dataset.X_new is None:
        return
    _require_same_columns(dataset.X, dataset.X_new)
    for name, model in templates.items():
        if not hasattr(model, "predict") or isinstance(
            get_final_estimator(model), _LABELLING_TYPES
        ):
            raise ValueError(
                f"X_new needs classifiers or regressors, whose predictions can be averaged, but "
                f"estimators[{name!r}] is a {type(get_final_estimator(model)).__name__}. Remove "
                "X_new, and pass return_estimator=True."
            )


def _check_cv(cv: Any, groups: Any) -> None:
    if isinstance(cv, type):
        raise ArgumentError(
            f"cv must be a splitter instance, but is the class {cv.__name__}. Pass {cv.__name__}()."
        )
    if groups is not None and (cv is None or is_integer(cv)):
        raise ValueError(
            f"cv={cv} splits by row and would ignore groups. Pass a splitter that takes them: "
            "GroupKFold or BalancedGroupKFold for ids, or GroupTimeSeriesSplit for times."
        )
    # With routing, a splitter may request its groups under another name.
    may_lack_groups = isinstance(cv, Folds) or is_routing_enabled()
    if groups is None and not may_lack_groups and get_groups_schema(cv).roles:
        raise ArgumentError(
            f"cv={cv!r:.200} needs groups, but groups is None. Pass groups to evaluate_models, "
            "with one value per row."
        )


def _require_same_columns(X: Any, X_new: Any) -> None:
    """Some models, such as LightGBM's, match columns by position and ignore their names."""
    expected, actual = get_column_names(X), get_column_names(X_new)
    if expected is None or actual is None or expected == actual:
        return
    remedy = "Pass X_new[list(X.columns)], or X_new.select(X.column_names) for Arrow."
    if missing := [name for name in expected if name not in actual]:
        remedy = f"Add {missing!r:.200} to X_new, or drop them from X."
    raise ValueError(
        f"X_new must have the columns of X in the same order, {expected!r:.200}, but has "
        f"{actual!r:.200}. {remedy}"
    )
