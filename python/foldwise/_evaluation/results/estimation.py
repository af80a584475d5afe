"""The estimate of one model's score or of a difference, and its confidence interval."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise._evaluation.intervals.interval import ScoreInterval, compute_interval
from foldwise._evaluation.intervals.variance import SplitDesign, UnsupportedDesign
from foldwise._evaluation.results import aggregation
from foldwise._evaluation.results.aggregation import HeldOutRows, ScoreEstimate
from foldwise._evaluation.results.class_fractions import (
    compute_class_influences,
    estimate_omitted_variance,
)
from foldwise._evaluation.results.data import ModelPredictions
from foldwise._types import Array

NO_INTERVAL = ScoreInterval(np.nan, np.nan, np.nan, np.nan)


def estimate_score(
    scorer_name: str | None,
    kind: str,
    held_out: HeldOutRows,
    weights: Array,
    predictions: ModelPredictions,
    compute_split_score: Callable[[int], float],
    positive_label: Any = 1,
) -> ScoreEstimate:
    """`kind` is the aggregation. `weights` has an item per prediction."""
    if kind == aggregation.PAIR_WEIGHTED:
        # ROC AUC does not depend on the class fractions.
        return aggregation.estimate_pair_weighted_score(held_out, weights, compute_split_score)
    arguments = scorer_name, held_out, weights, predictions, positive_label
    if kind == aggregation.POOLED:
        estimate = aggregation.estimate_pooled_score(*arguments)
    else:
        estimate = aggregation.estimate_row_weighted_score(held_out, weights, compute_split_score)
    if kind != aggregation.get_aggregation(scorer_name) or not np.isfinite(estimate.score):
        return estimate
    return estimate._replace(class_influences=compute_class_influences(*arguments, estimate.score))


def subtract_estimates(estimate: ScoreEstimate, baseline: ScoreEstimate) -> ScoreEstimate:
    return ScoreEstimate(
        estimate.score - baseline.score,
        estimate.pseudo_values - baseline.pseudo_values,
        estimate.aggregation,
        class_influences=estimate.class_influences - baseline.class_influences,
    )


def estimate_interval(
    estimate: ScoreEstimate, held_out: HeldOutRows, design: SplitDesign
) -> tuple[ScoreInterval, str | None]:
    """Return the interval, or NaN and the reason. A missing score has its reason in its `note`."""
    if not np.isfinite(estimate.score):
        return NO_INTERVAL, None
    if isinstance(design, UnsupportedDesign):
        return NO_INTERVAL, design.reason
    if not np.isfinite(estimate.pseudo_values).all():
        return NO_INTERVAL, (
            "No confidence interval applies to a score that one split determines. Use test sets "
            "that each have every class, and a positive total weight."
        )
    variance = estimate_omitted_variance(estimate.class_influences, held_out, design)
    try:
        return compute_interval(estimate.pseudo_values, design, extra_variance=variance), None
    except ValueError:
        return NO_INTERVAL, (
            "No confidence interval applies to a value that is the same in every split, because "
            "its width would be zero."
        )
    except ImportError as error:
        return NO_INTERVAL, f"No confidence interval was computed. {error}"
