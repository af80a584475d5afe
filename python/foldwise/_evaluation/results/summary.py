"""The tables of `Evaluation.summarize` and `Evaluation.compare`."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from foldwise._evaluation.intervals.design import describe_design, is_backtest
from foldwise._evaluation.intervals.variance import SplitDesign
from foldwise._evaluation.results import aggregation, drift
from foldwise._evaluation.results.aggregation import HeldOutRows, ScoreEstimate
from foldwise._evaluation.results.data import EvaluationData
from foldwise._evaluation.results.estimation import (
    NO_INTERVAL,
    estimate_interval,
    estimate_score,
    subtract_estimates,
)
from foldwise._evaluation.results.limits import find_small_sample, get_metric_range
from foldwise._evaluation.results.pooling import UnavailableMetricError
from foldwise._evaluation.results.table import ResultTable
from foldwise._types import Array


class MetricDefinition(NamedTuple):
    # What the tables show.
    name: str
    scorer_name: str | None
    is_weighted: bool
    positive_label: Any
    # From a model's name and a split's index. It may raise `UnavailableMetricError`.
    compute_split_score: Callable[[str, int], float]
    is_stored: bool = False


class ScoreSummarizer:
    def __init__(self, data: EvaluationData, folds: Any) -> None:
        self._data, self._folds, self._models = data, folds, list(data.predictions)

    @cached_property
    def held_out(self) -> HeldOutRows:
        data = self._data
        return HeldOutRows(
            data.test_rows, data.test_sizes, data.y_true, data.classes, data.group_ids
        )

    @cached_property
    def _design(self) -> SplitDesign:
        return describe_design(self._folds)

    @cached_property
    def _allows_target_drift(self) -> bool:
        return is_backtest(self._folds, self._design) or drift.leaves_sites_out(self.held_out)

    def get_stored_metrics(self) -> dict[str, MetricDefinition]:
        data = self._data
        return {
            name: MetricDefinition(
                (metric.label or metric.scorer_name or name) if name == "score" else name,
                metric.scorer_name,
                metric.is_weighted,
                data.positive_labels.get(name, 1),
                partial(self._get_stored_score, name),
                is_stored=True,
            )
            for name, metric in data.metrics.items()
        }

    def summarize_metrics(self, metrics: Sequence[MetricDefinition]) -> ResultTable:
        rows, notes = [], _SummaryNotes(self._models, metrics)
        for metric in metrics:
            small_sample_reason = self._find_small_sample(metric)
            for model, estimate in self._estimate_models(metric).items():
                interval, reason = estimate_interval(estimate, self.held_out, self._design)
                if small_sample_reason is not None and np.isfinite(interval.low):
                    interval, reason = NO_INTERVAL, small_sample_reason
                limits = np.clip(interval[1:3], *get_metric_range(metric.scorer_name))
                rows.append((model, metric.name, estimate.score, *limits, estimate.aggregation))
                notes.add_notes(model, metric.name, estimate.note, reason)
        names = "model", "metric", "score", "low", "high", "aggregation"
        return ResultTable(_make_columns(names, rows), notes.format_notes())

    def compare_models(self, baseline: str, metrics: Sequence[MetricDefinition]) -> ResultTable:
        others = [model for model in self._models if model != baseline]
        rows, p_values, notes = [], [], _SummaryNotes(others, metrics)
        for metric in metrics:
            estimates, own_p_values = self._estimate_models(metric), []
            reference, (low, high) = estimates[baseline], get_metric_range(metric.scorer_name)
            small_sample_reason = self._find_small_sample(metric)
            for model in others:
                estimate = estimates[model]
                difference = subtract_estimates(estimate, reference)
                interval, reason = estimate_interval(difference, self.held_out, self._design)
                # The difference from a constant, such as a dummy's AUC, is the shifted score.
                is_shifted = _is_constant(estimate) or _is_constant(reference)
                if is_shifted and small_sample_reason is not None and np.isfinite(interval.low):
                    interval, reason = NO_INTERVAL, small_sample_reason
                limits = np.clip(interval[1:3], low - high, high - low)
                rows.append((model, metric.name, difference.score, *limits))
                own_p_values.append(interval.p_value)
                notes.add_notes(model, metric.name, estimate.note, reference.note, reason)
            p_values.append(adjust_p_values(np.array(own_p_values)))
        columns = _make_columns(("model", "metric", "difference", "low", "high"), rows)
        return ResultTable(columns | {"p_value": np.concatenate(p_values)}, notes.format_notes())

    def _find_small_sample(self, metric: MetricDefinition) -> str | None:
        return find_small_sample(metric.scorer_name, self.held_out, self._get_weights(metric))

    def _get_weights(self, metric: MetricDefinition) -> Array:
        weights, rows = self._data.sample_weight, self.held_out.rows
        return weights[rows] if metric.is_weighted and weights is not None else np.ones(len(rows))

    def _get_stored_score(self, metric: str, model: str, split: int) -> float:
        offset = self._models.index(model) * len(self._data.test_sizes)
        return float(self._data.scores[metric][offset + split])

    def _estimate_models(self, metric: MetricDefinition) -> dict[str, ScoreEstimate]:
        """A model that cannot give a new metric has NaN, unless no model can."""
        estimates: dict[str, ScoreEstimate] = {}
        errors: list[str] = []
        kind = aggregation.get_aggregation(metric.scorer_name)
        if self._data.y_true is None:
            kind = aggregation.ROW_WEIGHTED
        for model in self._models:
            try:
                estimates[model] = self._estimate_score(metric, kind, model)
            except UnavailableMetricError as error:
                errors.append(
                    f"The stored predictions are insufficient for scoring={metric.name!r}. {error}"
                )
                split_count = self.held_out.split_count
                estimates[model] = aggregation.make_missing_estimate(split_count, kind, errors[-1])
        if errors and metric.is_stored:
            # The scorer read responses that were not stored. All models get one aggregation.
            kind = aggregation.ROW_WEIGHTED
            return {model: self._estimate_score(metric, kind, model) for model in self._models}
        if len(errors) == len(self._models):
            raise ValueError(errors[0])
        return estimates

    def _estimate_score(self, metric: MetricDefinition, kind: str, model: str) -> ScoreEstimate:
        data, held_out, weights = self._data, self.held_out, self._get_weights(metric)
        predictions, compute_split_score = (
            data.predictions[model],
            partial(metric.compute_split_score, model),
        )
        name = metric.scorer_name
        if kind == aggregation.POOLED and name in drift.DRIFT_METRICS and self._allows_target_drift:
            pool = aggregation.make_pool(
                held_out, slice(None), weights, predictions, metric.positive_label
            )
            get_means = partial(drift.compute_train_means, data, self._folds, metric.is_weighted)
            return drift.estimate_drift_free_score(
                name, pool, held_out, get_means, compute_split_score
            )
        return estimate_score(
            metric.scorer_name,
            kind,
            held_out,
            weights,
            predictions,
            compute_split_score,
            metric.positive_label,
        )


def adjust_p_values(p_values: Array) -> Array:
    """Apply Holm's step-down correction. A NaN counts as a test that is not rejected."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _is_constant(estimate: ScoreEstimate) -> bool:
    return bool(np.allclose(estimate.pseudo_values, estimate.score, rtol=1e-9, atol=0))


def _make_columns(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Array]:
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


class _SummaryNotes:
    """Each distinct note once, with the models and metrics that it concerns."""

    def __init__(self, models: Sequence[str], metrics: Sequence[MetricDefinition]) -> None:
        self._model_count, self._metric_count = len(models), len(metrics)
        self._subjects: dict[str, dict[str, dict[str, None]]] = {}

    def add_notes(self, model: str, metric: str, *notes: str | None) -> None:
        for note in filter(None, notes):
            self._subjects.setdefault(note, {}).setdefault(metric, {})[model] = None

    def format_notes(self) -> list[str]:
        lines = []
        for note, models_by_metric in self._subjects.items():
            subjects = [
                metric if len(models) == self._model_count else f"{metric} of {', '.join(models)}"
                for metric, models in models_by_metric.items()
            ]
            is_general = subjects == list(models_by_metric) and len(subjects) == self._metric_count
            lines.append(note if is_general else f"{'; '.join(subjects)}: {note}")
        return lines
