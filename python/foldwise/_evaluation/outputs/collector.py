"""Collecting the results of the loop into the plain data of an `Evaluation`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise._containers import get_index_labels, to_numpy
from foldwise._evaluation.data import responses
from foldwise._evaluation.data.dataset import EvaluationDataset
from foldwise._evaluation.data.splits import separates_groups
from foldwise._evaluation.loop.task_runner import FitResult
from foldwise._evaluation.loop.warning_log import WarningRecord
from foldwise._evaluation.outputs.scorers import MetricScorer, describe_metric
from foldwise._evaluation.outputs.split_outputs import ScoredModel
from foldwise._evaluation.results.data import (
    EvaluationData,
    ModelPredictions,
    StoredMetric,
    WarningEntry,
)
from foldwise._evaluation.results.rescoring import describe_scorer, identify_scorer
from foldwise._folds.folds import Folds
from foldwise._inputs.groups import GROUP_SCHEMA, read_groups
from foldwise._types import Array


class ResultCollector:
    def __init__(self, models: Sequence[ScoredModel], classes: list[Array]) -> None:
        self._models, self._classes = models, classes
        self._results: list[list[FitResult]] = [[] for _ in models]
        self._averages = [
            _RunningAverage(classes if model.is_classifier else []) for model in models
        ]

    def add_result(self, result: FitResult) -> None:
        """Each model's results must arrive in split order."""
        if (new_predictions := result.value.new_predictions) is not None:
            self._averages[result.candidate_index].add_predictions(new_predictions)
            result = result._replace(value=result.value._replace(new_predictions=None))
        self._results[result.candidate_index].append(result)

    def get_estimators(self) -> dict[str, list[Any]]:
        return {
            model.name: [result.value.estimator for result in results]
            for model, results in zip(self._models, self._results, strict=True)
        }

    def build_data(
        self, dataset: EvaluationDataset, folds: Folds, setup_warnings: Sequence[WarningRecord]
    ) -> EvaluationData:
        names = [model.name for model in self._models]
        tests = list(map(folds.test, range(len(folds))))
        test_sizes = np.array(list(map(len, tests)), np.int64)
        results = [result for own in self._results for result in own]
        metrics = dict.fromkeys(name for result in results for name in result.value.scores)
        scores = {
            "model": np.repeat(names, len(folds)),
            "split": np.array([result.split_index for result in results], np.int64),
            "n_train": np.array([result.value.train_size for result in results], np.int64),
            "n_test": np.tile(test_sizes, len(names)),
            "fit_time": np.array([result.fit_time for result in results]),
        } | {
            name: np.array([result.value.scores.get(name, np.nan) for result in results])
            for name in metrics
        }
        scorers = [model.scorers for model in self._models]
        weights = (scorer.params.get("sample_weight") for own in scorers for scorer in own)
        sample_weight = next((each for each in weights if each is not None), None)
        described = {name: _identify_metric(name, scorers) for name in metrics}
        return EvaluationData(
            scores=scores,
            metrics={name: metric for name, (metric, _) in described.items()},
            positive_labels={name: label for name, (_, label) in described.items() if label != 1},
            group_ids=_encode_groups(dataset, folds),
            test_rows=np.concatenate(tests).astype(np.min_scalar_type(-dataset.row_count)),
            test_sizes=test_sizes,
            y_true=None if dataset.y is None else _copy_target(dataset.y),
            sample_weight=None if sample_weight is None else np.array(sample_weight, float),
            index_labels=get_index_labels(dataset.X) or get_index_labels(dataset.y),
            classes=self._classes,
            predictions=dict(zip(names, map(_concatenate_predictions, self._results), strict=True)),
            new_predictions={
                name: average.get_predictions()
                for name, average in zip(names, self._averages, strict=True)
                if dataset.X_new is not None
            },
            new_index_labels=get_index_labels(dataset.X_new),
            warnings=[WarningEntry(None, *record, []) for record in setup_warnings]
            + self._list_fit_warnings(),
        )

    def _list_fit_warnings(self) -> list[WarningEntry]:
        splits: dict[tuple[str, str, str], list[int]] = {}
        for model, results in zip(self._models, self._results, strict=True):
            for result in results:
                for record in dict.fromkeys(result.warnings):
                    splits.setdefault((model.name, *record), []).append(result.split_index)
        return [WarningEntry(*key, indices) for key, indices in splits.items()]


class _RunningAverage:
    """A running mean over the splits: of values, of probabilities, or of votes for classes."""

    def __init__(self, classes: list[Array]) -> None:
        self._classes, self._count, self._has_probabilities = classes, 0, True
        self._sums: list[Array] = []

    def add_predictions(self, predictions: ModelPredictions) -> None:
        assert predictions.prediction is not None
        terms = predictions.probabilities or [predictions.prediction]
        if self._classes and predictions.probabilities is None:
            self._has_probabilities = False
            outputs = predictions.prediction.reshape(len(predictions.prediction), -1).T
            terms = [
                votes[:, None] == labels
                for votes, labels in zip(outputs, self._classes, strict=True)
            ]
        self._sums = self._sums or [np.zeros(term.shape) for term in terms]
        for total, term in zip(self._sums, terms, strict=True):
            total += term
        self._count += 1

    def get_predictions(self) -> ModelPredictions:
        means = [total / self._count for total in self._sums]
        if not self._classes:
            return ModelPredictions(means[0])
        outputs = [
            labels[mean.argmax(axis=1)] for labels, mean in zip(self._classes, means, strict=True)
        ]
        prediction = outputs[0] if len(outputs) == 1 else np.column_stack(outputs)
        return ModelPredictions(prediction, means if self._has_probabilities else None)


def _identify_metric(
    name: str, scorers: Sequence[Sequence[MetricScorer]]
) -> tuple[StoredMetric, Any]:
    """Return the metric and its `pos_label`. A scorer with routed metadata stays unknown."""
    metric = describe_metric(name, scorers)
    own = [scorer for scorer in scorers[0] if scorer.metric in (name, None)]
    if own[0].metric is None:
        metric = metric._replace(label=describe_scorer(own[0].function))
    if metric.scorer_name is not None or set(own[0].params) - {"sample_weight"}:
        return metric, 1
    scorer_name, label = identify_scorer(own[0].function)
    # The default scorers of two models can differ, unlike those that `scoring` names.
    is_shared = own[0].scorer_name is None
    return (metric._replace(scorer_name=scorer_name), label) if is_shared else (metric, 1)


def _encode_groups(dataset: EvaluationDataset, folds: Folds) -> Array | None:
    roles, groups = folds._groups_schema.roles, dataset.groups
    if groups is None or not (
        roles == GROUP_SCHEMA.roles if roles else separates_groups(folds, groups)
    ):
        return None
    try:
        return np.array(read_groups(dataset.groups).codes())
    except (TypeError, ValueError):
        # Another library's splitter may accept groups that foldwise rejects.
        return None


def _concatenate_predictions(results: Sequence[FitResult]) -> ModelPredictions:
    fields = zip(*(result.value.predictions for result in results), strict=True)
    return ModelPredictions._make(
        None if any(part is None for part in parts) else responses.concatenate_responses(parts)
        for parts in fields
    )


def _copy_target(y: Any) -> Array | None:
    try:
        values = to_numpy(y)
    except ValueError:
        # Sequences of different lengths form no column.
        return None
    return (values[:, 0] if values.shape[1:] == (1,) else values).copy()
