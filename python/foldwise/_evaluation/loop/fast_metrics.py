"""The most common scores without scikit-learn's input checks, which on small data cost more than
the fit. Each makes the same floating-point operations, so the results are equal bit for bit.

Each returns None for any input on which scikit-learn could warn, raise, or round differently.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from foldwise._containers import unwrap_series
from foldwise._types import Array

GetResponse = Callable[[str], Any]
# From each class's true positives, true rows and predicted rows to a numerator and a denominator.
ClassFormula = Callable[[Array, Array, Array], tuple[Array, Array]]


def compute_fast_score(
    scorer_name: str | None, estimator: Any, get_response: GetResponse, y: Any
) -> float | None:
    """Return the unweighted score of a predefined scorer, or None if scikit-learn must."""
    y = unwrap_series(y)
    if scorer_name not in _METRICS or not (type(y) is np.ndarray and y.ndim == 1 and len(y) > 1):
        return None
    return _METRICS[scorer_name](estimator, get_response, y)


def _compute_accuracy(estimator: Any, get_response: GetResponse, y: Array) -> float | None:
    kind = _get_label_kind(y)
    if kind is None or (predicted := _get_vector(estimator, get_response, "predict", y)) is None:
        return None
    if kind != _get_label_kind(predicted):
        return None
    return int(np.count_nonzero(y == predicted)) / len(y)


def _compute_class_score(
    formula: ClassFormula, average: str, estimator: Any, get_response: GetResponse, y: Array
) -> float | None:
    kind = _get_label_kind(y)
    if kind is None or (predicted := _get_vector(estimator, get_response, "predict", y)) is None:
        return None
    if kind != _get_label_kind(predicted) or not is_classifier(estimator):
        return None
    labels, codes = np.unique(np.concatenate([y, predicted]), return_inverse=True)
    true_codes, predicted_codes = codes.reshape(2, -1)
    hits, supports, predictions = (
        np.bincount(each, minlength=len(labels))
        for each in (true_codes[true_codes == predicted_codes], true_codes, predicted_codes)
    )
    numerators, denominators = formula(hits, supports, predictions)
    if not (1 < len(labels) <= len(y) // 2 and denominators.all()):
        return None
    scores = numerators / denominators
    if average == "binary":
        classes = list(getattr(estimator, "classes_", ()))
        return float(scores[1]) if labels.tolist() == classes == [0, 1] else None
    return float(np.average(scores, weights=supports if average == "weighted" else None))


def _compute_roc_auc(estimator: Any, get_response: GetResponse, y: Array) -> float | None:
    if not is_classifier(estimator) or _get_label_kind(y) is None:
        return None
    classes = np.unique(y)
    if len(classes) != 2 or not np.array_equal(classes, getattr(estimator, "classes_", ())):
        return None
    scores = _get_vector(estimator, get_response, "decision_function", y)
    if not hasattr(estimator, "decision_function") and hasattr(estimator, "predict_proba"):
        probabilities = get_response("predict_proba")
        if type(probabilities) is np.ndarray and probabilities.shape == (len(y), 2):
            scores = probabilities[:, 1]
    if scores is None or scores.dtype.kind != "f" or not np.isfinite(scores).all():
        return None
    order = np.argsort(scores)[::-1]
    ordered = scores[order]
    last_of_ties = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    true_counts = np.cumsum((y == classes[1])[order])[last_of_ties]
    counts = np.stack([last_of_ties + 1 - true_counts, true_counts])
    # Points between two equal steps are dropped, which affects the rounding of the sum.
    is_kept = np.ones(len(last_of_ties), bool)
    is_kept[1:-1] = np.diff(counts, 2).any(axis=0)
    false_rates, true_rates = np.pad(counts[:, is_kept] / counts[:, -1:], ((0, 0), (1, 0)))
    return float((np.diff(false_rates) * (true_rates[1:] + true_rates[:-1]) / 2).sum())


def _compute_regression_score(
    formula: Callable[[Array, Array], Any], estimator: Any, get_response: GetResponse, y: Array
) -> float | None:
    predicted = _get_vector(estimator, get_response, "predict", y)
    if predicted is None or not (y.dtype == predicted.dtype == np.float64):
        return None
    with np.errstate(all="ignore"):
        score = float(formula(y, y - predicted))
    return score if np.isfinite(score) else None


def _get_vector(estimator: Any, get_response: GetResponse, method: str, y: Array) -> Array | None:
    response = get_response(method) if hasattr(estimator, method) else None
    return response if type(response) is np.ndarray and response.shape == y.shape else None


def _get_label_kind(labels: Array) -> str | None:
    kind = labels.dtype.kind
    if kind in "iub":
        return "number"
    if kind == "f":
        is_integer = (np.abs(labels) < 2**24).all() and (labels == np.floor(labels)).all()
        return "number" if is_integer else None
    return "text" if kind == "U" or (kind == "O" and set(map(type, labels)) == {str}) else None


_REGRESSION_FORMULAS: dict[str, Callable[[Array, Array], Any]] = {
    "r2": lambda y, errors: 1 - (errors**2).sum() / ((y - y.mean()) ** 2).sum(),
    "neg_mean_squared_error": lambda y, errors: -(errors**2).mean(),
    "neg_root_mean_squared_error": lambda y, errors: -np.sqrt((errors**2).mean()),
    "neg_mean_absolute_error": lambda y, errors: -np.abs(errors).mean(),
}
_CLASS_FORMULAS: dict[str, ClassFormula] = {
    "f1": lambda hits, supports, predictions: (2 * hits, supports + predictions),
    "precision": lambda hits, supports, predictions: (hits, predictions),
    "recall": lambda hits, supports, predictions: (hits, supports),
}
_METRICS: dict[Any, Callable[[Any, GetResponse, Array], float | None]] = {
    "accuracy": _compute_accuracy,
    "balanced_accuracy": partial(_compute_class_score, _CLASS_FORMULAS["recall"], "macro"),
    "roc_auc": _compute_roc_auc,
    **{
        name + suffix: partial(_compute_class_score, formula, suffix[1:] or "binary")
        for name, formula in _CLASS_FORMULAS.items()
        for suffix in ("", "_macro", "_weighted")
    },
    **{
        name: partial(_compute_regression_score, formula)
        for name, formula in _REGRESSION_FORMULAS.items()
    },
}
