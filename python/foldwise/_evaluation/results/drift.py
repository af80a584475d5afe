"""The metrics that have a chance level, where each test set is a time window or a few sites.

If the target drifts between them, so does a constant prediction per split. Pooling would score a
model of noise above chance in a rolling backtest, and below it where sites are left out.
"""

from collections.abc import Callable, Iterable

import numpy as np

from foldwise._evaluation.results import aggregation
from foldwise._evaluation.results.aggregation import HeldOutRows, ScoreEstimate
from foldwise._evaluation.results.data import EvaluationData
from foldwise._evaluation.results.pooling import PooledPredictions, get_ranked_columns
from foldwise._types import Array, TrainTestIndices

_VARIANCE_METRICS = ("r2", "explained_variance")
DRIFT_METRICS = (
    *_VARIANCE_METRICS,
    "average_precision",
    "balanced_accuracy",
    "matthews_corrcoef",
    "recall_macro",
)
_MIN_MIXED_FRACTION = 0.8
# The bias of pooling is inversely proportional to the number of groups.
_MAX_SITES_PER_SPLIT = 10


def leaves_sites_out(held_out: HeldOutRows) -> bool:
    """Whether each test set has few groups, and most of the groups have every class."""
    splits, unit_ids = held_out.split_slices, held_out.unit_ids
    if (
        not held_out.is_grouped
        or len(splits) < 2
        or any(len(np.unique(unit_ids[rows])) > _MAX_SITES_PER_SPLIT for rows in splits)
    ):
        return False
    outputs = zip(held_out.class_codes, held_out.classes, strict=True) if held_out.classes else ()
    return all(
        np.mean(_count_classes_per_group(unit_ids, codes, len(classes)) == len(classes))
        >= _MIN_MIXED_FRACTION
        for codes, classes in outputs
    )


def _count_classes_per_group(group_ids: Array, class_codes: Array, class_count: int) -> Array:
    pairs = np.unique(group_ids * class_count + class_codes)
    return np.unique(pairs // class_count, return_counts=True)[1]


def estimate_drift_free_score(
    scorer_name: str,
    pool: PooledPredictions,
    held_out: HeldOutRows,
    get_train_means: Callable[[], Array],
    compute_split_score: Callable[[int], float],
) -> ScoreEstimate:
    if scorer_name in _VARIANCE_METRICS:
        pool = pool._replace(get_train_means=get_train_means)
        estimate = aggregation.combine_pools(scorer_name, [pool])
        return estimate._replace(aggregation="pooled vs training mean")
    if scorer_name == "average_precision":
        return _estimate_average_precision(pool, held_out)
    return aggregation.estimate_pair_weighted_score(
        held_out, pool.weights, compute_split_score, scorer_name
    )


def compute_train_means(
    data: EvaluationData, folds: Iterable[TrainTestIndices], is_weighted: bool
) -> Array:
    """Return the mean of y in each training set, with a column per output."""
    assert data.y_true is not None
    y = data.y_true.reshape(len(data.y_true), -1).astype(float)
    weights = data.sample_weight if is_weighted else None
    weights = np.ones(len(y)) if weights is None else weights
    return np.array([weights[train] @ y[train] / weights[train].sum() for train, _ in folds])


@np.errstate(all="ignore")
def _estimate_average_precision(pool: PooledPredictions, held_out: HeldOutRows) -> ScoreEstimate:
    """Rescale the mean skill of the splits, so that chance is the positive fraction of all rows."""
    columns, weights = get_ranked_columns(pool), pool.weights

    def compute_split_skill(index: int) -> float:
        split = held_out.split_slices[index]
        rows = split.start + np.flatnonzero(weights[split])
        skills = [
            _compute_skill(mask[rows], scores[rows], weights[rows]) for mask, scores in columns
        ]
        return float(np.mean(skills))

    skill = aggregation.estimate_pair_weighted_score(
        held_out, weights, compute_split_skill, "average_precision"
    )
    positives = weights * np.mean([mask for mask, _ in columns], axis=0)
    fractions = np.bincount(pool.split_ids, positives) / np.bincount(pool.split_ids, weights)
    chance = aggregation.estimate_row_weighted_score(held_out, weights, fractions.item)
    # The delta method, so that the interval includes the variance of the positive fraction.
    deviations = (1 - chance.score) * (skill.pseudo_values - skill.score)
    deviations += (1 - skill.score) * (chance.pseudo_values - chance.score)
    score = chance.score + (1 - chance.score) * skill.score
    return skill._replace(score=score, pseudo_values=score + deviations)


def _compute_skill(is_true: Array, scores: Array, weights: Array) -> float:
    """Return average precision on a scale where shuffled labels expect 0, and the maximum is 1."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    totals, hits = (np.cumsum(np.bincount(ranks, w))[ranks] for w in (weights, weights * is_true))
    actual = np.average(hits / totals, weights=weights * is_true)
    # Each positive counts itself, which inflates the precision of a small test set.
    other_fraction = (is_true.sum() - 1) / (len(is_true) - 1)
    expected = np.average(other_fraction + (1 - other_fraction) * weights / totals, weights=weights)
    return float((actual - expected) / (1 - expected))
