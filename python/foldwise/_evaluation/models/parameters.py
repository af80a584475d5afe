"""Traversing the estimators nested in a model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn import compose, ensemble, feature_selection, model_selection, multiclass, multioutput
from sklearn.pipeline import FeatureUnion, Pipeline

# These fit their nested estimators on all of their own rows, in the same order.
_ROW_PRESERVING_TYPES = (
    FeatureUnion,
    compose.ColumnTransformer,
    compose.TransformedTargetRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    feature_selection.RFE,
    feature_selection.SelectFromModel,
    getattr(model_selection, "FixedThresholdClassifier", None),
    multiclass.OneVsRestClassifier,
    multiclass.OutputCodeClassifier,
    multioutput.MultiOutputClassifier,
    multioutput.MultiOutputRegressor,
)
_CHAIN_TYPES = (multioutput.ClassifierChain, multioutput.RegressorChain)
_STACKING_TYPES = (ensemble.StackingClassifier, ensemble.StackingRegressor)


class NestedParameter(NamedTuple):
    # As `set_params` of the outermost model spells it.
    path: str
    value: Any
    # The estimator that has it as parameter `name`. None for an item of a list or a dict.
    owner: Any
    name: str
    # An estimator above `owner` that may pass on other rows than its own: a stack or a sampler if
    # there is one, and otherwise the outermost.
    resampler: Any


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def is_stacking_estimator(estimator: Any) -> bool:
    return isinstance(estimator, _STACKING_TYPES)


def needs_partition(estimator: Any) -> bool:
    """Whether `estimator` gives its `cv` to `cross_val_predict`, which must test each row once."""
    is_one_calibrator = getattr(estimator, "ensemble", None) is False
    return is_one_calibrator or isinstance(estimator, _STACKING_TYPES + _CHAIN_TYPES)


def is_chain_without_cv(estimator: Any) -> bool:
    return isinstance(estimator, _CHAIN_TYPES) and estimator.cv is None


def iterate_parameters(
    model: Any, prefix: str = "", resampler: Any = None
) -> Iterator[NestedParameter]:
    """Yield each parameter of `model`, at any depth, in lists and search grids too."""
    if not is_estimator(model) or type(model).__name__ == "FrozenEstimator":
        return
    for name, value in model.get_params(deep=False).items():
        yield NestedParameter(prefix + name, value, model, name, resampler)
        if isinstance(model, Pipeline) and name == "steps":
            step_resampler = resampler
            for step_name, step in value:
                yield from _iterate_value(step, prefix + step_name, step_resampler)
                if hasattr(step, "fit_resample"):
                    step_resampler = step
            continue
        is_inherited = (
            resampler is not None and not is_stacking_estimator(model)
        ) or _preserves_rows(model, name)
        nested_resampler = resampler if is_inherited else model
        if is_estimator(value):
            yield from iterate_parameters(value, f"{prefix}{name}__", nested_resampler)
        else:
            yield from _iterate_items(value, prefix, name, nested_resampler)


def _iterate_value(value: Any, path: str, resampler: Any) -> Iterator[NestedParameter]:
    yield NestedParameter(path, value, None, "", resampler)
    yield from iterate_parameters(value, f"{path}__", resampler)


def _iterate_items(items: Any, prefix: str, name: str, resampler: Any) -> Iterator[NestedParameter]:
    if isinstance(items, dict):
        for key, item in items.items():
            yield from _iterate_items([item], prefix, f"{name}[{key!r}]", resampler)
    elif isinstance(items, list | tuple):
        if len(items) > 1 and isinstance(items[0], str) and is_estimator(items[1]):
            name = items[0]
        for item in items:
            if isinstance(item, dict | list | tuple):
                yield from _iterate_items(item, prefix, name, resampler)
            elif not isinstance(item, str | int | float):
                yield from _iterate_value(item, prefix + name, resampler)


def _preserves_rows(model: Any, name: str) -> bool:
    if type(model) in _STACKING_TYPES:
        return name == "final_estimator"
    return type(model) in _ROW_PRESERVING_TYPES or is_chain_without_cv(model)
