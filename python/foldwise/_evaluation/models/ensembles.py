"""Ensembles whose first n members predict exactly as a separate fit of size n does."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

from sklearn import ensemble

from foldwise._evaluation.models.sklearn_compat import truncate_histogram_boosting
from foldwise._types import KeywordArguments

# Dropout rescales earlier trees, and the other parameters change how many trees predict.
_XGBOOST_EXCLUSIONS = (
    *("callbacks", "early_stopping_rounds", "process_type", "updater"),
    *("one_drop", "rate_drop", "skip_drop"),
)
_LIGHTGBM_EXCLUSIONS = (
    *("boost", "boosting", "pred_early_stop"),
    *("early_stopping", "early_stopping_round", "early_stopping_rounds", "n_iter_no_change"),
    *("max_iter", "n_iter", "nrounds", "num_boost_round", "num_iteration", "num_iterations"),
    *("num_round", "num_rounds", "num_tree", "num_trees"),
)


class EnsembleTruncation(NamedTuple):
    size_parameter: str
    accepts_params: Callable[[KeywordArguments], bool]
    # Makes a fitted model predict with its first n members, in place. False if it cannot.
    truncate: Callable[[Any, int], bool]


class EnsembleSize(NamedTuple):
    size: int
    other_params: KeywordArguments


def get_ensemble_size(estimator: Any, fit_params: KeywordArguments) -> EnsembleSize | None:
    """Return None unless `truncate_ensemble` gives this estimator from a larger one."""
    kind = _get_ensemble_kind(estimator)
    if kind is None or set(fit_params) - {"sample_weight"}:
        return None
    params = estimator.get_params(deep=False)
    size = params.pop(kind.size_parameter)
    if not isinstance(size, Integral) or isinstance(size, bool) or int(size) < 1:
        return None
    return EnsembleSize(int(size), params) if kind.accepts_params(params) else None


def truncate_ensemble(model: Any, size: int) -> bool:
    """Reduce `model` to `size` in place, if possible. Only its predictions are then valid."""
    kind = _get_ensemble_kind(model)
    return kind is not None and kind.truncate(model, size)


def _get_ensemble_kind(estimator: Any) -> EnsembleTruncation | None:
    # A subclass may fit or predict differently, so the type must match exactly.
    cls = type(estimator)
    return _KINDS.get(cls) or _KINDS.get(f"{cls.__module__}.{cls.__name__}")


def _accepts_sklearn_params(params: KeywordArguments) -> bool:
    # Out-of-bag scoring and a custom early stopping scorer depend on the size.
    return not (params.get("oob_score") or callable(params.get("scoring")) or params["verbose"])


def _accepts_xgboost_params(params: KeywordArguments) -> bool:
    is_excluded = any(params.get(name) is not None for name in _XGBOOST_EXCLUSIONS)
    return params["booster"] in (None, "gbtree") and not is_excluded


def _accepts_lightgbm_params(params: KeywordArguments) -> bool:
    is_excluded = any(params.get(name) is not None for name in _LIGHTGBM_EXCLUSIONS)
    return params["boosting_type"] in ("gbdt", "goss") and not is_excluded


def _truncate_estimators(model: Any, size: int) -> bool:
    model.estimators_, model.n_estimators = model.estimators_[:size], size
    return True


def _truncate_xgboost(model: Any, size: int) -> bool:
    model.get_booster().best_iteration = size - 1
    return True


def _truncate_lightgbm(model: Any, size: int) -> bool:
    # LightGBM discards a round that finds no split, and does not record which round that was.
    if model.booster_.current_iteration() != model.n_estimators:
        return False
    model.booster_.best_iteration = size
    return True


def _truncate_predictors(model: Any, size: int) -> bool:
    truncate_histogram_boosting(model, size)
    return True


_TREES = EnsembleTruncation("n_estimators", _accepts_sklearn_params, _truncate_estimators)
_HISTOGRAM = EnsembleTruncation("max_iter", _accepts_sklearn_params, _truncate_predictors)
_XGBOOST = EnsembleTruncation("n_estimators", _accepts_xgboost_params, _truncate_xgboost)
_LIGHTGBM = EnsembleTruncation("n_estimators", _accepts_lightgbm_params, _truncate_lightgbm)
_KINDS: dict[Any, EnsembleTruncation] = {
    ensemble.ExtraTreesClassifier: _TREES,
    ensemble.ExtraTreesRegressor: _TREES,
    ensemble.GradientBoostingClassifier: _TREES,
    ensemble.GradientBoostingRegressor: _TREES,
    ensemble.HistGradientBoostingClassifier: _HISTOGRAM,
    ensemble.HistGradientBoostingRegressor: _HISTOGRAM,
    ensemble.RandomForestClassifier: _TREES,
    ensemble.RandomForestRegressor: _TREES,
    "lightgbm.sklearn.LGBMClassifier": _LIGHTGBM,
    "lightgbm.sklearn.LGBMRegressor": _LIGHTGBM,
    "xgboost.sklearn.XGBClassifier": _XGBOOST,
    "xgboost.sklearn.XGBRegressor": _XGBOOST,
}
