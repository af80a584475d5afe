"""Metrics of the pooled predictions of several splits, with each split left out in turn.

The conventions are scikit-learn's: a ratio of counts with a denominator of 0 is 0, and outputs and
labels are averaged with equal weights.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from foldwise._args import shorten_repr
from foldwise._evaluation.results.data import ModelPredictions
from foldwise._types import Array

# The most elements in a temporary matrix of average precision.
_MAX_BLOCK_SIZE = 2**20
# A sum of squares below this fraction of the total is cancellation error.
_RELATIVE_TOLERANCE = 1e-12

NO_CLASSIFIER_REASON = (
    "The metric needs a classifier, but estimators has 0 classifiers. Set scoring to a regression "
    "metric."
)


class UnavailableMetricError(ValueError):
    """The stored predictions cannot give a metric."""


class PooledPredictions(NamedTuple):
    """The predictions of consecutive splits. Each array has an item per prediction."""

    y_true: Array
    predictions: ModelPredictions
    weights: Array
    # Ascending from 0.
    split_ids: Array
    classes: list[Array]
    positive_label: Any
    # If given, it returns the baseline of R² in each split, with a column per output.
    get_train_means: Callable[[], Array] | None = None


def _sum_with_each_split_omitted(pool: PooledPredictions, values: Array) -> Array:
    """Return the weighted column sums of all splits, then those without each split."""
    starts = np.flatnonzero(np.diff(pool.split_ids, prepend=-1))
    return _subtract_each_split(np.add.reduceat(values * pool.weights[:, None], starts))


def _subtract_each_split(split_sums: Array) -> Array:
    total = split_sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - split_sums])


def _compute_ratio_or_zero(numerator: Any, denominator: Any) -> Any:
    return np.where(denominator > 0, numerator / np.where(denominator > 0, denominator, 1), 0.0)


def _get_targets(pool: PooledPredictions) -> tuple[Array, Array]:
    """Return the true and the predicted values, each with a column per output."""
    predicted, shape = pool.predictions.prediction, (len(pool.y_true), -1)
    if predicted is None or predicted.shape != pool.y_true.shape:
        actual = "predict is undefined" if predicted is None else f"got shape {predicted.shape}"
        raise UnavailableMetricError(
            f"The metric needs predictions of the shape of y, {pool.y_true.shape}, but {actual}."
        )
    return pool.y_true.reshape(shape), predicted.reshape(shape)


def _get_numeric_targets(pool: PooledPredictions) -> tuple[Array, Array]:
    y_true, predicted = _get_targets(pool)
    try:
        return y_true.astype(float), predicted.astype(float)
    except (TypeError, ValueError):
        raise UnavailableMetricError(
            f"The metric needs a numeric y, but y has dtype {y_true.dtype} and the predictions "
            f"have dtype {predicted.dtype}. Set scoring to a classification metric."
        ) from None


def _compute_mean(pool: PooledPredictions, values: Array) -> Any:
    total_weights = _sum_with_each_split_omitted(pool, np.ones((len(values), 1)))
    return _sum_with_each_split_omitted(pool, values) / total_weights


def _compute_mean_square(pool: PooledPredictions, values: Array) -> Any:
    return _compute_mean(pool, values**2)


def _compute_variance(pool: PooledPredictions, values: Array) -> Any:
    centered = values - values.mean(axis=0)
    squares = _compute_mean(pool, centered**2)
    variance = squares - _compute_mean(pool, centered) ** 2
    return np.where(variance <= _RELATIVE_TOLERANCE * squares[0], 0.0, variance)


def _compute_r2(pool: PooledPredictions, *, ignores_bias: bool = False) -> Any:
    y_true, predicted = _get_numeric_targets(pool)
    measure = _compute_variance if ignores_bias else _compute_mean_square
    loss = measure(pool, y_true - predicted)
    if pool.get_train_means is None:
        baseline_loss = _compute_variance(pool, y_true)
    else:
        baseline_loss = measure(pool, y_true - pool.get_train_means()[pool.split_ids])
    scores = np.where(baseline_loss == 0, loss == 0, 1 - loss / baseline_loss).mean(axis=1)
    # A model that predicts the baseline differs from it by rounding error.
    return np.where(np.abs(scores) < _RELATIVE_TOLERANCE, 0.0, scores)


def _compute_negative_rmse(
    pool: PooledPredictions, transform: Callable[[Array], Any] = np.asarray
) -> Any:
    y_true, predicted = map(transform, _get_numeric_targets(pool))
    return -np.sqrt(np.maximum(_compute_mean(pool, (y_true - predicted) ** 2), 0)).mean(axis=1)


def _format_classes(pool: PooledPredictions) -> str:
    classes = [labels.tolist() for labels in pool.classes]
    return shorten_repr(classes[0] if len(classes) == 1 else classes)


def _is_multilabel(pool: PooledPredictions) -> bool:
    if not pool.classes:
        raise UnavailableMetricError(NO_CLASSIFIER_REASON)
    if len(pool.classes) > 1 and any(labels.tolist() != [0, 1] for labels in pool.classes):
        raise UnavailableMetricError(
            f"The metric needs one output, or a 0/1 matrix of labels, but the {len(pool.classes)} "
            f"columns of y have the classes {_format_classes(pool)}. Evaluate each column "
            "separately."
        )
    return len(pool.classes) > 1


def _get_positive_index(pool: PooledPredictions) -> int:
    if _is_multilabel(pool) or len(pool.classes[0]) > 2:
        raise UnavailableMetricError(
            f"The metric needs a binary y, but y has the classes {_format_classes(pool)}. Name an "
            "average, as in 'f1_macro' or 'recall_weighted'."
        )
    if pool.positive_label not in (labels := pool.classes[0].tolist()):
        raise UnavailableMetricError(
            f"pos_label={pool.positive_label!r} is not one of the classes of y, "
            f"{shorten_repr(labels)}. Pass a scorer from make_scorer, with pos_label set."
        )
    return int(labels.index(pool.positive_label))


def _count_classes(pool: PooledPredictions) -> tuple[Array, ...]:
    """Return the correct, the true and the predicted weight, with a column per class or label."""
    y_true, predicted = _get_targets(pool)
    if _is_multilabel(pool):
        masks = (y_true == 1) & (predicted == 1), y_true == 1, predicted == 1
        return tuple(_sum_with_each_split_omitted(pool, mask) for mask in masks)
    labels = pool.classes[0]
    if len(unknown := predicted[~np.isin(predicted, labels)]):
        raise UnavailableMetricError(
            f"The metric needs predictions that are classes of y, {_format_classes(pool)}, but the "
            f"model predicted {shorten_repr(unknown.item(0))}. Use the labels of "
            "classes_ in y."
        )
    true_codes, predicted_codes = (np.searchsorted(labels, a[:, 0]) for a in (y_true, predicted))
    shape = int(pool.split_ids[-1]) + 1, len(labels)

    def sum_by_class(codes: Array, weights: Array) -> Array:
        sums = np.bincount(pool.split_ids * shape[1] + codes, weights, shape[0] * shape[1])
        return _subtract_each_split(sums.reshape(shape))

    return (
        sum_by_class(true_codes, pool.weights * (true_codes == predicted_codes)),
        sum_by_class(true_codes, pool.weights),
        sum_by_class(predicted_codes, pool.weights),
    )


_COUNT_FORMULAS: dict[str, Callable[..., Any]] = {
    "precision": lambda correct, true, predicted: _compute_ratio_or_zero(correct, predicted),
    "recall": lambda correct, true, predicted: _compute_ratio_or_zero(correct, true),
    "f1": lambda correct, true, predicted: _compute_ratio_or_zero(2 * correct, true + predicted),
    "jaccard": lambda correct, true, predicted: _compute_ratio_or_zero(
        correct, true + predicted - correct
    ),
}


def _compute_count_metric(
    formula: Callable[..., Any], average: str, pool: PooledPredictions
) -> Any:
    _, true, predicted = counts = _count_classes(pool)
    if average == "micro":
        return formula(*(count.sum(axis=1) for count in counts))
    if average == "binary":
        return formula(*counts)[:, _get_positive_index(pool)]
    class_weights = {
        "macro": (true + predicted > 0) | _is_multilabel(pool),
        "balanced": true > 0,
        "weighted": true,
    }[average]
    return _compute_ratio_or_zero(
        (formula(*counts) * class_weights).sum(axis=1), class_weights.sum(axis=1)
    )


def _compute_matthews_correlation(pool: PooledPredictions) -> Any:
    if _is_multilabel(pool):
        raise UnavailableMetricError(
            f"The metric needs one output, but y has {len(pool.classes)} columns. Evaluate each "
            "column separately."
        )
    correct, true, predicted = _count_classes(pool)
    total = true.sum(axis=1)
    covariance = correct.sum(axis=1) * total - (true * predicted).sum(axis=1)
    variances = (total**2 - (true**2).sum(axis=1)) * (total**2 - (predicted**2).sum(axis=1))
    return _compute_ratio_or_zero(covariance, np.sqrt(np.maximum(variances, 0)))


def _compute_average_precision(pool: PooledPredictions) -> Any:
    return np.mean([_integrate_precision(pool, *column) for column in get_ranked_columns(pool)], 0)


def get_ranked_columns(pool: PooledPredictions) -> list[tuple[Array, Array]]:
    """Return the mask and the scores of the positive class, or of each class or label."""
    is_multilabel, (_, probabilities, scores) = _is_multilabel(pool), pool.predictions
    if probabilities is not None:
        positives = (columns[:, -1] for columns in probabilities)
        scores = np.column_stack(list(positives)) if is_multilabel else probabilities[0]
    elif scores is None:
        raise UnavailableMetricError(
            "The metric needs probabilities or decision scores, but the model in estimators has "
            "neither predict_proba nor decision_function. Use a metric of the predicted classes."
        )
    elif scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    is_true = pool.y_true == 1 if is_multilabel else pool.y_true[:, None] == pool.classes[0]
    is_binary = not is_multilabel and len(pool.classes[0]) <= 2
    columns = [_get_positive_index(pool)] if is_binary else range(is_true.shape[1])
    return [(is_true[:, index], scores[:, index]) for index in columns]


def _integrate_precision(pool: PooledPredictions, is_true: Array, scores: Array) -> Array:
    order = np.argsort(scores)[::-1]
    scores, is_true, split_ids = scores[order], is_true[order], pool.split_ids[order]
    last_of_ties = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    # No split has the id -1, so the first result omits nothing.
    omitted = np.arange(-1, pool.split_ids[-1] + 1)
    block_size, results = max(_MAX_BLOCK_SIZE // len(order), 1), []
    for start in range(0, len(omitted), block_size):
        weights = pool.weights[order] * (split_ids != omitted[start : start + block_size, None])
        hits = np.cumsum(weights * is_true, axis=1)[:, last_of_ties]
        precisions = _compute_ratio_or_zero(hits, np.cumsum(weights, axis=1)[:, last_of_ties])
        area = (precisions * np.diff(hits, axis=1, prepend=0)).sum(axis=1)
        results.append(_compute_ratio_or_zero(area, hits[:, -1]))
    return np.concatenate(results)


# By scorer name. Each returns the score of the whole pool, then its score without each split.
POOLED_METRICS: dict[str | None, Callable[[PooledPredictions], Array]] = {
    "r2": _compute_r2,
    "explained_variance": partial(_compute_r2, ignores_bias=True),
    "neg_root_mean_squared_error": _compute_negative_rmse,
    "neg_root_mean_squared_log_error": partial(_compute_negative_rmse, transform=np.log1p),
    "average_precision": _compute_average_precision,
    "balanced_accuracy": partial(_compute_count_metric, _COUNT_FORMULAS["recall"], "balanced"),
    "matthews_corrcoef": _compute_matthews_correlation,
    **{
        f"{name}_{average}".removesuffix("_binary"): partial(
            _compute_count_metric, formula, average
        )
        for name, formula in _COUNT_FORMULAS.items()
        for average in ("binary", "macro", "micro", "weighted")
    },
}
