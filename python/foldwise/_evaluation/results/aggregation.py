"""From the results of the splits to one score, and to the pseudo-values that give its interval."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from foldwise._evaluation.results.data import ModelPredictions
from foldwise._evaluation.results.pooling import POOLED_METRICS, PooledPredictions
from foldwise._types import Array

POOLED, ROW_WEIGHTED, PAIR_WEIGHTED = "pooled", "row-weighted mean", "pair-weighted mean"


class ScoreEstimate(NamedTuple):
    score: float
    # The jackknife pseudo-value of each split, shifted so that their mean is `score`.
    pseudo_values: Array
    aggregation: str
    # Why `score` is NaN, or which splits it leaves out.
    note: str | None = None
    # See `compute_class_influences`.
    class_influences: Array | float = 0.0


class HeldOutRows:
    """The test rows of all splits, concatenated in split order."""

    def __init__(
        self,
        rows: Array,
        test_sizes: Array,
        y_true: Array | None,
        classes: list[Array],
        group_ids: Array | None = None,
    ) -> None:
        """`y_true` and `group_ids` have an item for each row of X."""
        self.is_grouped = group_ids is not None
        # The units that were sampled independently.
        self.unit_ids = (rows if group_ids is None else group_ids[rows]).astype(np.int64)
        self.rows, self.classes, self.split_count = rows, classes, len(test_sizes)
        self.y_true = None if y_true is None else y_true[rows]
        self.split_ids = np.repeat(np.arange(self.split_count), test_sizes)
        self.split_slices = [slice(*pair) for pair in pairwise([0, *np.cumsum(test_sizes)])]
        self.repeat_slices = self._find_repeats()

    @cached_property
    def class_codes(self) -> list[Array]:
        """For each output, the index in `classes` of each true value."""
        assert self.y_true is not None
        return list(map(np.searchsorted, self.classes, self.y_true.reshape(len(self.rows), -1).T))

    def _find_repeats(self) -> list[slice]:
        """Return the runs of disjoint test sets if each tests the same rows, and otherwise one run.

        Overlapping hold-outs would form runs of one split, whose small size biases a pooled metric.
        """
        row_count = np.count_nonzero(np.bincount(self.rows))
        starts = np.arange(0, len(self.rows), row_count)
        is_repeated = (
            len(starts) > 1
            and len(self.rows) % row_count == 0
            and (self.split_ids[starts[1:]] != self.split_ids[starts[1:] - 1]).all()
            and all(np.bincount(run).max() == 1 for run in self.rows.reshape(-1, row_count))
        )
        if is_repeated:
            return [slice(start, start + row_count) for start in starts]
        return [slice(0, len(self.rows))]


def get_aggregation(scorer_name: str | None) -> str:
    if scorer_name in POOLED_METRICS:
        return POOLED
    return PAIR_WEIGHTED if (scorer_name or "").startswith("roc_auc") else ROW_WEIGHTED


def slice_predictions(predictions: ModelPredictions, rows: slice) -> ModelPredictions:
    prediction, probabilities, decision_scores = predictions
    return ModelPredictions(
        None if prediction is None else prediction[rows],
        None if probabilities is None else [columns[rows] for columns in probabilities],
        None if decision_scores is None else decision_scores[rows],
    )


def estimate_pooled_score(
    scorer_name: str | None,
    held_out: HeldOutRows,
    weights: Array,
    predictions: ModelPredictions,
    positive_label: Any = 1,
) -> ScoreEstimate:
    """Return the mean over the repeats of the metric of each repeat's predictions."""
    pools = (
        make_pool(held_out, rows, weights, predictions, positive_label)
        for rows in held_out.repeat_slices
    )
    return combine_pools(scorer_name, pools)


def make_pool(
    held_out: HeldOutRows, rows: slice, weights: Array, predictions: ModelPredictions, label: Any
) -> PooledPredictions:
    assert held_out.y_true is not None
    split_ids = held_out.split_ids[rows]
    return PooledPredictions(
        held_out.y_true[rows],
        slice_predictions(predictions, rows),
        weights[rows],
        split_ids - split_ids[0],
        held_out.classes,
        label,
    )


@np.errstate(all="ignore")
def combine_pools(scorer_name: str | None, pools: Iterable[PooledPredictions]) -> ScoreEstimate:
    scores, pseudo_values = [], []
    for pool in pools:
        values = POOLED_METRICS[scorer_name](pool)
        scores.append(values[0])
        pseudo_values.append(_compute_pseudo_values(values[0], values[1:]))
    score = float(np.mean(scores))
    note = None if np.isfinite(score) else "The metric is undefined for these predictions."
    return ScoreEstimate(score, np.concatenate(pseudo_values), POOLED, note)


def estimate_row_weighted_score(
    held_out: HeldOutRows, weights: Array, compute_split_score: Callable[[int], float]
) -> ScoreEstimate:
    split_weights = np.bincount(held_out.split_ids, weights, held_out.split_count)
    return _average_splits(split_weights, compute_split_score, ROW_WEIGHTED)


def estimate_pair_weighted_score(
    held_out: HeldOutRows,
    weights: Array,
    compute_split_score: Callable[[int], float],
    metric: str = "ROC AUC",
) -> ScoreEstimate:
    """Weigh each split by its pairs of rows of different classes: positives times negatives."""
    assert held_out.y_true is not None
    pair_counts = []
    for labels in held_out.y_true.reshape(len(weights), -1).T:
        classes, codes = np.unique(labels, return_inverse=True)
        cells, size = held_out.split_ids * len(classes) + codes, held_out.split_count * len(classes)
        sums = np.bincount(cells, weights, size).reshape(-1, len(classes))
        pairs = (sums.sum(axis=1) ** 2 - np.square(sums).sum(axis=1)) / 2
        pair_counts.append(np.where(sums.all(axis=1), pairs, 0))
    split_weights = np.mean(pair_counts, axis=0) * np.all(pair_counts, axis=0)
    if not split_weights.any():
        reason = (
            f"{metric} is undefined, because none of the {held_out.split_count} test sets of cv "
            "has every class of y. Use larger test sets, or a per-row metric such as accuracy."
        )
        return make_missing_estimate(held_out.split_count, PAIR_WEIGHTED, reason)
    estimate = _average_splits(split_weights, compute_split_score, PAIR_WEIGHTED)
    if estimate.note is None and (omitted_count := int((split_weights == 0).sum())):
        return estimate._replace(
            note=(
                f"{metric} omits {omitted_count} of the {held_out.split_count} splits of "
                "cv, whose test sets lack a class of y."
            )
        )
    return estimate


def make_missing_estimate(split_count: int, aggregation: str, reason: str) -> ScoreEstimate:
    return ScoreEstimate(np.nan, np.full(split_count, np.nan), aggregation, reason)


@np.errstate(all="ignore")
def _average_splits(
    weights: Array, compute_split_score: Callable[[int], float], aggregation: str
) -> ScoreEstimate:
    scores = np.array([compute_split_score(i) if w else 0.0 for i, w in enumerate(weights)])
    if not np.isfinite(scores).all():
        index = np.isfinite(scores).argmin()
        reason = (
            f"The score of split {index} is {scores[index]}, and omitting it would bias the mean. "
            "Set scoring to a metric defined on every test set."
        )
        return make_missing_estimate(len(scores), aggregation, reason)
    total, total_weight = scores @ weights, weights.sum()
    score = float(total / total_weight)
    omitted_scores = (total - scores * weights) / (total_weight - weights)
    return ScoreEstimate(score, _compute_pseudo_values(score, omitted_scores), aggregation)


def _compute_pseudo_values(score: float, omitted_scores: Array) -> Array:
    """For a mean with equal weights, these are the scores of the splits."""
    values: Array = score + (len(omitted_scores) - 1) * (omitted_scores.mean() - omitted_scores)
    return values
