"""Every private or version-dependent scikit-learn name that the evaluation uses."""

import inspect
from collections.abc import Mapping
from typing import Any

from sklearn import get_config, utils
from sklearn.exceptions import NotFittedError
from sklearn.metrics import _scorer
from sklearn.model_selection import _search, _split, _validation
from sklearn.utils.validation import _check_method_params, check_is_fitted

# From the defining modules, in case the public names have been rebound to foldwise's.
BaseSearchCV: Any = _search.BaseSearchCV
GridSearchCV: Any = _search.GridSearchCV
RandomizedSearchCV: Any = _search.RandomizedSearchCV
check_cv = _split.check_cv

apply_scorer = _validation._score

# scikit-learn 1.4 passes several scorers as a dict, and later versions as one object.
_USES_SCORER_DICT = "convert_multimetric" in inspect.signature(BaseSearchCV._get_scorers).parameters


def fit_and_score(*arguments: Any, scorer: Any, **options: Any) -> Any:
    """Run one fit of a search in scikit-learn."""
    if _USES_SCORER_DICT:
        scorer = get_named_scorers(scorer) or scorer
    return _validation._fit_and_score(*arguments, scorer=scorer, **options)


def is_pairwise(estimator: Any) -> bool:
    if hasattr(utils, "get_tags"):
        return bool(utils.get_tags(estimator).input_tags.pairwise)
    return bool(utils._tags._safe_tags(estimator, key="pairwise"))


def has_valid_steps(pipeline: Any) -> bool:
    try:
        pipeline._validate_steps()
    except (TypeError, ValueError):
        return False
    return True


def has_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, "_skl_callbacks", None))


def is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        return False
    return True


def truncate_histogram_boosting(model: Any, iteration_count: int) -> None:
    del model._predictors[iteration_count:]


def get_named_scorers(scorer: Any) -> dict[str, Any] | None:
    """Return the scorers that `scorer` combines, or None if it is a single one."""
    return scorer._scorers if type(scorer) is _scorer._MultimetricScorer else None


def is_metric_scorer(scorer: Any) -> bool:
    """Whether `scorer` is from `make_scorer`, and so reads only the responses of a model."""
    return type(scorer) is _scorer._Scorer


def unpack_metric_scorer(scorer: Any) -> tuple[Any, dict[str, Any], int, Any]:
    """Return the metric function, a copy of its keyword arguments, the sign and the method."""
    return scorer._score_func, dict(scorer._kwargs), scorer._sign, scorer._response_method


def is_default_scorer(scorer: Any) -> bool:
    """Whether `scorer` calls the model's `score` method."""
    return type(scorer) is _scorer._PassthroughScorer


def has_search_score(estimator: Any) -> bool:
    """Whether `estimator.score` is that of a search, which applies the search's `scoring`."""
    return isinstance(estimator, BaseSearchCV) and type(estimator).score is BaseSearchCV.score


def accepts_sample_weight(scorer: Any, estimator: Any) -> bool:
    """Whether the scorer takes `sample_weight` with metadata routing off."""
    if is_default_scorer(scorer):
        # The **params of a `score` method are for routing only.
        return "sample_weight" in inspect.signature(estimator.score).parameters
    function = scorer._score_func if is_metric_scorer(scorer) else scorer
    parameters = inspect.signature(function).parameters
    return "sample_weight" in parameters or any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()
    )


def get_scorer_name(scorer: Any) -> str | None:
    """Return the name of the predefined scorer that equals `scorer`, if there is one."""
    if not is_metric_scorer(scorer):
        return None
    for name, predefined in _scorer._SCORERS.items():
        if scorer._score_func is predefined._score_func and repr(scorer) == repr(predefined):
            return str(name)
    return None


def overrides_search(subclass: type, base: type) -> bool:
    """Whether `subclass` has its own version of a hook that only `base.fit` calls."""
    hooks = ("_run_search", "_check_input_parameters")
    return any(getattr(subclass, name, None) is not getattr(base, name, None) for name in hooks)


class SearchInternals:
    """The steps of `BaseSearchCV.fit` before and after the fits."""

    def __init__(self, search: Any) -> None:
        self._search = search

    def validate_params(self) -> None:
        if not get_config()["skip_parameter_validation"]:
            self._search._validate_params()

    def make_scorer(self) -> Any:
        options = {"convert_multimetric": True} if _USES_SCORER_DICT else {}
        return self._search._get_scorers(**options)[0]

    def route_params(self, X: Any, params: Mapping[str, Any]) -> tuple[Any, Any, Any]:
        """Return the arguments of the estimator's `fit`, of `cv.split` and of the scorer."""
        routed = self._search._get_routed_params_for_fit(_check_method_params(X, params=params))
        return dict(routed.estimator.fit), dict(routed.splitter.split), dict(routed.scorer.score)

    def format_results(self, grid: Any, split_count: int, outputs: Any) -> Any:
        """Report the failed fits, complete their `outputs` in place, and return `cv_results_`."""
        _validation._warn_or_raise_about_fit_failures(outputs, self._search.error_score)
        if callable(self._search.scoring):
            _validation._insert_error_scores(outputs, self._search.error_score)
        return self._search._format_results(grid, split_count, outputs, {})

    def check_refit(self, scores: Mapping[str, Any]) -> None:
        self._search._check_refit_for_multimetric(scores)

    def select_best_index(self, metric: Any, results: Mapping[str, Any]) -> Any:
        return self._search._select_best_index(self._search.refit, metric, results)
