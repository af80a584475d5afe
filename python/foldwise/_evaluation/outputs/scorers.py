"""From the `scoring` argument to named scorers, and from their results to numbers."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, get_scorer

from foldwise._args import warn
from foldwise._containers import to_numpy
from foldwise._evaluation.data.responses import align_response, get_classes
from foldwise._evaluation.loop.fitted import FittedCandidate
from foldwise._evaluation.models import sklearn_compat
from foldwise._evaluation.models.candidates import get_final_estimator
from foldwise._evaluation.results.aggregation import PAIR_WEIGHTED, get_aggregation
from foldwise._evaluation.results.class_fractions import PROBABILITY_SCORES, score_probabilities
from foldwise._evaluation.results.data import StoredMetric
from foldwise._evaluation.results.metric_names import check_metric_names, name_metrics
from foldwise._types import Array

_DEFAULT_SCORER_NAMES = {
    "ClassifierMixin.score": "accuracy",
    "CatBoostClassifier.score": "accuracy",
    "DummyClassifier.score": "accuracy",
    "KNeighborsClassifier.score": "accuracy",
    "RadiusNeighborsClassifier.score": "accuracy",
    "RegressorMixin.score": "r2",
    "DummyRegressor.score": "r2",
    "CatBoostRegressor.score": "r2",
}


class MetricScorer(NamedTuple):
    # None for a single callable, which may return a dict of metrics.
    metric: str | None
    function: Any
    scorer_name: str | None
    # Its keyword arguments, for all rows.
    params: Mapping[str, Any]


def make_scorers(model: Any, scoring: Any) -> list[MetricScorer]:
    scorers = []
    for metric, definition in name_metrics(scoring).items():
        function = check_scoring(model, definition)
        if definition is None:
            name = _get_default_scorer_name(model)
        else:
            is_name = isinstance(definition, str)
            name = definition if is_name else sklearn_compat.get_scorer_name(function)
        scorers.append(MetricScorer(metric, function, name, {}))
    return scorers


def require_same_default_metric(scorers: Mapping[str, Sequence[MetricScorer]]) -> None:
    """`scorers` has the default scorer of each model. An unknown metric may equal any other."""
    metrics = {model: own[0].scorer_name for model, own in scorers.items() if own[0].scorer_name}
    if len(set(metrics.values())) > 1:
        raise ValueError(
            f"scoring=None would score the models by different metrics, {metrics!r:.300}, which "
            "cannot be compared. Set scoring to one metric for all of them."
        )


def add_sample_weight(scorer: MetricScorer, model: Any, sample_weight: Any) -> MetricScorer:
    function = scorer.function
    if sklearn_compat.is_default_scorer(function) and scorer.scorer_name is not None:
        # The `score` method of a search or of CatBoost takes no weights, but its metric may.
        function = get_scorer(scorer.scorer_name)
    if sklearn_compat.accepts_sample_weight(function, get_final_estimator(model)):
        return scorer._replace(function=function, params={"sample_weight": sample_weight})
    warn(
        f"params has sample_weight, but the scorer for scoring={scorer.metric or 'score'!r} "
        "does not accept it, so that metric is unweighted. Use a scorer with a sample_weight "
        "parameter."
    )
    return scorer


def compute_scores(
    fitted: FittedCandidate, scorers: Sequence[MetricScorer], classes: Sequence[Array]
) -> dict[str, float]:
    scores: dict[str, float] = {}
    for scorer in scorers:
        value = _apply_scorer(fitted, scorer, classes)
        if scorer.metric is None and isinstance(value, dict):
            check_metric_names(value)
            scores |= {name: _check_score(name, score) for name, score in value.items()}
        else:
            metric = scorer.metric or "score"
            scores[metric] = _check_score(metric, value)
    return scores


def describe_metric(metric: str, scorers: Sequence[Sequence[MetricScorer]]) -> StoredMetric:
    """`scorers` has a list per model. They can differ in the default scorer and in routing."""
    matches = [each for own in scorers for each in own if each.metric in (metric, None)]
    names = {scorer.scorer_name for scorer in matches}
    is_weighted = any(scorer.params.get("sample_weight") is not None for scorer in matches)
    has_metadata = any(set(scorer.params) - {"sample_weight"} for scorer in matches)
    return StoredMetric(names.pop() if len(names) == 1 and not has_metadata else None, is_weighted)


def _apply_scorer(fitted: FittedCandidate, scorer: MetricScorer, classes: Sequence[Array]) -> Any:
    """Like the scorer, but also for a test set that lacks a class."""
    name = scorer.scorer_name
    is_unrouted = set(scorer.params) <= {"sample_weight"}
    if name in PROBABILITY_SCORES and is_unrouted and _lacks_class(fitted, classes):
        # These scorers infer the classes from the test rows, and then raise or swap them.
        response, estimator = fitted.get_response("predict_proba"), fitted.final_estimator
        probabilities = align_response(response, estimator, "predict_proba", classes)
        y = to_numpy(fitted.rows.get_target("test")).ravel()
        weights = fitted.rows.selections["test"].take_params(scorer.params).get("sample_weight")
        return score_probabilities(name, y, classes[0], probabilities, weights)
    try:
        return fitted.compute_score(scorer.function, scorer.params)
    except ValueError:
        # The summary gives such a split no weight. From scikit-learn 1.6, binary AUC is NaN too.
        if get_aggregation(name) == PAIR_WEIGHTED and _lacks_class(fitted, classes):
            return np.nan
        raise


def _lacks_class(fitted: FittedCandidate, classes: Sequence[Array]) -> bool:
    if len(classes) != 1 or not is_classifier(fitted.final_estimator):
        return False
    return len(get_classes(fitted.rows.get_target("test"))[0]) < len(classes[0])


def _check_score(metric: str, score: Any) -> float:
    if hasattr(score, "item") and np.size(score) == 1:
        score = score.item()
    if not isinstance(score, Real):
        raise ValueError(f"scoring must return a number for {metric!r}, but returned {score!r}.")
    return float(score)


def _get_default_scorer_name(model: Any) -> str | None:
    final = get_final_estimator(model)
    score = getattr(type(final), "score", None)
    if sklearn_compat.has_search_score(final):
        if final.scoring is None:
            return _get_default_scorer_name(final.estimator)
        is_refit_metric = isinstance(final.scoring, list | tuple) and final.refit in final.scoring
        name = final.refit if is_refit_metric else final.scoring
        return name if isinstance(name, str) else None
    return _DEFAULT_SCORER_NAMES.get(getattr(score, "__qualname__", ""))
