"""Metrics of stored predictions, through scikit-learn's scorers and with no fit."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from foldwise._args import shorten_repr, warn
from foldwise._evaluation.models import sklearn_compat
from foldwise._evaluation.results.aggregation import (
    PAIR_WEIGHTED,
    HeldOutRows,
    get_aggregation,
    slice_predictions,
)
from foldwise._evaluation.results.class_fractions import PROBABILITY_SCORES, score_probabilities
from foldwise._evaluation.results.data import EvaluationData, ModelPredictions
from foldwise._evaluation.results.metric_names import name_metrics
from foldwise._evaluation.results.pooling import (
    NO_CLASSIFIER_REASON,
    POOLED_METRICS,
    UnavailableMetricError,
)
from foldwise._evaluation.results.summary import MetricDefinition

_REMEDY = "Pass the metric to evaluate_models as scoring."
_SCORE_FUNCTIONS = {
    "f1": metrics.f1_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "jaccard": metrics.jaccard_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "matthews_corrcoef": metrics.matthews_corrcoef,
    "r2": metrics.r2_score,
    "average_precision": metrics.average_precision_score,
    "roc_auc": metrics.roc_auc_score,
}


def identify_scorer(scorer: Any) -> tuple[str | None, Any]:
    """Return the name of the predefined scorer that differs at most in `pos_label`, and that label.

    `make_scorer(f1_score, pos_label="yes")` is the only way to score F1 on text labels.
    """
    name = sklearn_compat.get_scorer_name(scorer)
    if name is not None or not sklearn_compat.is_metric_scorer(scorer):
        return name, 1
    function, options, sign, response_method = sklearn_compat.unpack_metric_scorer(scorer)
    label, average = options.pop("pos_label", 1), options.pop("average", "binary")
    is_plain = options in ({}, {"zero_division": 0}) and sign == 1
    name = next((key for key, f in _SCORE_FUNCTIONS.items() if f is function), None)
    is_ranking = name in ("average_precision", "roc_auc")
    if name is None or not is_plain or is_ranking == (response_method == "predict"):
        return None, 1
    name = f"{name}_{average}".removesuffix("_binary")
    if name not in POOLED_METRICS and name != "roc_auc":
        return None, 1
    return name, label.item() if isinstance(label, np.generic) else label


def describe_scorer(scorer: Any) -> str | None:
    """Return a name for a scorer that `scoring` does not name, if its function has one."""
    if name := sklearn_compat.get_scorer_name(scorer):
        return name
    function, options, sign = scorer, dict[str, Any](), 1
    if sklearn_compat.is_metric_scorer(scorer):
        function, options, sign, _ = sklearn_compat.unpack_metric_scorer(scorer)
    if not (name := getattr(function, "__name__", "")).isidentifier():
        return None
    arguments = ", ".join(f"{key}={shorten_repr(value)}" for key, value in options.items())
    return f"{'neg_' if sign < 0 else ''}{name}({arguments})".removesuffix("()")


def define_metrics(
    scoring: Any,
    stored: Mapping[str, MetricDefinition],
    data: EvaluationData,
    held_out: HeldOutRows,
) -> list[MetricDefinition]:
    definitions = []
    for key, value in name_metrics(scoring).items():
        name = key or describe_scorer(value) or "score"
        if isinstance(value, str) and value in stored:
            definitions.append(stored[value] if key == value else stored[value]._replace(name=name))
            continue
        if isinstance(value, str) and value not in metrics.get_scorer_names():
            raise ValueError(
                f"scoring has {value!r}, which is neither one of the metrics {list(stored)} nor in "
                "sklearn.metrics.get_scorer_names()."
            )
        scorer = metrics.get_scorer(value)
        if not sklearn_compat.is_metric_scorer(scorer):
            raise ValueError(
                f"The stored predictions are insufficient for scoring={name!r}, whose scorer "
                f"takes a model and X. {_REMEDY} For a function of (y_true, y_pred), use "
                "sklearn.metrics.make_scorer."
            )
        if data.y_true is None:
            raise ValueError(
                f"The stored predictions are insufficient for scoring={name!r} without y, but y "
                f"was None. {_REMEDY}"
            )
        is_weighted = data.sample_weight is not None
        if is_weighted and not sklearn_compat.accepts_sample_weight(scorer, None):
            warn(
                f"params has sample_weight, but the scorer of scoring={name!r} takes no "
                "sample_weight, so that metric is unweighted. Use a scorer with a sample_weight "
                "parameter."
            )
            is_weighted = False
        scorer_name, label = identify_scorer(scorer)
        if get_aggregation(scorer_name) == PAIR_WEIGHTED and not data.classes:
            raise ValueError(
                f"The stored predictions are insufficient for scoring={name!r}. "
                f"{NO_CLASSIFIER_REASON}"
            )
        compute_score = partial(_score_split, scorer, scorer_name, is_weighted, data, held_out)
        definitions.append(MetricDefinition(name, scorer_name, is_weighted, label, compute_score))
    return definitions


def _score_split(
    scorer: Any,
    scorer_name: str | None,
    is_weighted: bool,
    data: EvaluationData,
    held_out: HeldOutRows,
    model: str,
    split: int,
) -> float:
    assert held_out.y_true is not None
    rows, weights = held_out.split_slices[split], None
    y_true, predictions = held_out.y_true[rows], slice_predictions(data.predictions[model], rows)
    if is_weighted and data.sample_weight is not None:
        weights = data.sample_weight[held_out.rows[rows]]
    if scorer_name in PROBABILITY_SCORES and len(data.classes) == 1:
        # Their scorers infer the classes from the rows, and raise for a test set that lacks one.
        if predictions.probabilities is None:
            raise UnavailableMetricError(
                f"The metric needs a model with predict_proba, but estimators[{model!r}] has none. "
                "Use a metric of the predicted classes."
            )
        probabilities = predictions.probabilities[0]
        return score_probabilities(scorer_name, y_true, data.classes[0], probabilities, weights)
    estimator = (_StoredClassifier if data.classes else _StoredModel)(predictions, data.classes)
    params = {} if weights is None else {"sample_weight": weights}
    try:
        return float(scorer(estimator, None, y_true.copy(), **params))
    except (AttributeError, TypeError, ValueError) as error:
        raise UnavailableMetricError(
            f"The scorer raised {type(error).__name__} for estimators[{model!r}] on split {split}: "
            f"{error}"
        ) from error


class _StoredModel(BaseEstimator):  # type: ignore[misc]
    """An estimator whose methods return the stored responses of one split."""

    def __init__(self, predictions: ModelPredictions, classes: list[Any]) -> None:
        self.predictions, self.classes = predictions, classes
        prediction, probabilities, decision_scores = predictions
        is_one_output = len(classes) == 1
        if classes:
            self.classes_ = classes[0] if is_one_output else classes
        responses = {
            "predict": prediction,
            "predict_proba": probabilities[0] if probabilities and is_one_output else probabilities,
            "decision_function": decision_scores,
        }
        for method, response in responses.items():
            if response is not None:
                setattr(self, method, _make_method(method, response))


class _StoredClassifier(ClassifierMixin, _StoredModel):  # type: ignore[misc]
    pass


def _make_method(name: str, response: Any) -> Callable[[Any], Any]:
    def get_response(X: None) -> Any:
        # A metric may write into its arguments.
        return list(map(np.copy, response)) if isinstance(response, list) else response.copy()

    # scikit-learn reads the name, to select the column of the positive class.
    get_response.__name__ = name
    return get_response
