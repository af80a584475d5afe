"""The variance that a score has from the class fractions of the sample.

Stratified test sets all have the sample's class fractions, so the spread of their scores omits it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise._evaluation.intervals.variance import SplitDesign, UnsupportedDesign
from foldwise._evaluation.results.aggregation import HeldOutRows, estimate_pooled_score
from foldwise._evaluation.results.data import ModelPredictions
from foldwise._evaluation.results.pooling import POOLED_METRICS
from foldwise._types import Array

# A pooled metric is computed again for each class.
_MAX_POOLED_CLASSES = 10
_RELATIVE_STEP = 1e-3

# The score of each row, from a mask of its class and its probabilities.
PROBABILITY_SCORES: dict[str | None, Callable[[Any, Any], Any]] = {
    "neg_log_loss": lambda is_true, p: np.log(np.maximum(p[is_true], np.finfo(p.dtype).eps)),
    "neg_brier_score": lambda is_true, p: (
        -np.square(is_true - p).sum(axis=1) / (2 if p.shape[1] == 2 else 1)
    ),
}


def score_probabilities(
    scorer_name: str | None, y: Array, classes: Array, probabilities: Array, weights: Any
) -> float:
    """Return a metric of `PROBABILITY_SCORES`. `y` may lack some of `classes`."""
    scores = PROBABILITY_SCORES[scorer_name](y[:, None] == classes, probabilities)
    return float(np.average(scores, weights=weights))


@np.errstate(all="ignore")
def compute_class_influences(
    scorer_name: str | None,
    held_out: HeldOutRows,
    weights: Array,
    predictions: ModelPredictions,
    positive_label: Any,
    score: float,
) -> Array | float:
    """Return what each prediction adds to `score` by its class alone, or 0 if that is unknown."""
    if len(held_out.classes) != 1 or held_out.y_true is None:
        return 0.0
    codes, class_count = held_out.class_codes[0], len(held_out.classes[0])
    class_weights = np.bincount(codes, weights, class_count)
    if scorer_name in POOLED_METRICS and class_count <= _MAX_POOLED_CLASSES:
        steps = (weights * (1 + _RELATIVE_STEP * (codes == code)) for code in range(1, class_count))
        scores = [
            estimate_pooled_score(scorer_name, held_out, step, predictions, positive_label).score
            for step in steps
        ]
        # Scaling the weights of all classes changes nothing, so the derivatives sum to 0.
        derivatives = (np.array(scores) - score) / _RELATIVE_STEP
        derivatives = np.append(-derivatives.sum(), derivatives)
    elif (row_scores := _score_rows(scorer_name, held_out, predictions)) is not None:
        centered = row_scores - np.average(row_scores, weights=weights)
        derivatives = np.bincount(codes, weights * centered, class_count) / weights.sum()
    else:
        return 0.0
    influences: Array = np.nan_to_num(weights * (derivatives / class_weights)[codes])
    return influences


def estimate_omitted_variance(
    influences: Array | float, held_out: HeldOutRows, design: SplitDesign
) -> float:
    """Return the variance of the sum of `influences`, less what the splits already show of it."""
    if not isinstance(influences, np.ndarray) or isinstance(design, UnsupportedDesign):
        return 0.0
    variance = np.square(np.bincount(held_out.unit_ids, influences)).sum()
    split_values: Array = held_out.split_count * np.bincount(held_out.split_ids, influences)
    return max(float(variance) - design.estimate_variance(split_values).variance, 0.0)


def _score_rows(
    scorer_name: str | None, held_out: HeldOutRows, predictions: ModelPredictions
) -> Any:
    if scorer_name == "accuracy" and predictions.prediction is not None:
        return predictions.prediction == held_out.y_true
    if scorer_name in PROBABILITY_SCORES and predictions.probabilities is not None:
        is_true = held_out.class_codes[0][:, None] == np.arange(len(held_out.classes[0]))
        return PROBABILITY_SCORES[scorer_name](is_true, predictions.probabilities[0])
    return None
