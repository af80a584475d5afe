"""What `evaluate_models` keeps of each fitted model. This runs in the workers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from sklearn import config_context

from foldwise._containers import to_numpy
from foldwise._evaluation.data import responses
from foldwise._evaluation.loop.fitted import FittedCandidate
from foldwise._evaluation.loop.stages import SubsetName
from foldwise._evaluation.outputs.scorers import MetricScorer, compute_scores
from foldwise._evaluation.results.data import ModelPredictions
from foldwise._types import Array

_EARLY_STOPPING_REMEDY = (
    "Pass validation_size, such as 0.2, to hold out a validation set from each training set."
)
# By a part of the message of another library's error.
_REMEDIES = {
    "For early stopping, at least one dataset": _EARLY_STOPPING_REMEDY,
    "validation dataset for early stopping": _EARLY_STOPPING_REMEDY,
    "cross_val_predict only works for partitions": (
        "Set the inner cv to one that tests each row once: GroupKFold for ids, or "
        "PurgedGroupKFold for times. It splits only the training rows, so "
        "the outer test set cannot leak."
    ),
    "pos_label": (
        "Pass y as booleans, such as y == label, or a scorer from make_scorer with pos_label set."
    ),
}


class ScoredModel(NamedTuple):
    name: str
    is_classifier: bool
    scorers: list[MetricScorer]


class SplitOutput(NamedTuple):
    train_size: int
    scores: dict[str, float]
    predictions: ModelPredictions
    new_predictions: ModelPredictions | None
    estimator: Any


class OutputRecorder(NamedTuple):
    models: Sequence[ScoredModel]
    classes: list[Array]
    has_new_rows: bool
    keeps_estimator: bool

    def record_output(self, fitted: FittedCandidate) -> SplitOutput:
        model = self.models[fitted.candidate_index]
        try:
            # The first split validates the arguments of the metrics.
            with config_context(skip_parameter_validation=fitted.split_index > 0 or None):
                scores = compute_scores(fitted, model.scorers, self.classes)
                predictions = self._predict_rows(fitted, "test")
                new_predictions = self._predict_rows(fitted, "new") if self.has_new_rows else None
        except Exception as error:
            self.raise_failure(
                error, fitted.candidate_index, fitted.split_index, "predict or score"
            )
        estimator = fitted.get_model(copy_shared=True) if self.keeps_estimator else None
        train_size = len(fitted.rows.selections["train"].indices)
        return SplitOutput(train_size, scores, predictions, new_predictions, estimator)

    def raise_failure(
        self, error: Exception, model_index: int, split_index: int, action: str = "fit"
    ) -> NoReturn:
        remedy = next((f"\n{text}" for cause, text in _REMEDIES.items() if cause in str(error)), "")
        raise RuntimeError(
            f"Model {self.models[model_index].name!r} failed to {action} on split {split_index}. "
            f"{type(error).__name__}: {error}{remedy}"
        ) from error

    def _predict_rows(self, fitted: FittedCandidate, subset: SubsetName) -> ModelPredictions:
        estimator, prediction = fitted.final_estimator, None
        if hasattr(estimator, "predict"):
            prediction = to_numpy(fitted.get_response("predict", subset))
            if prediction.ndim == 2 and prediction.shape[1] == 1:
                prediction = prediction[:, 0]
        if not (self.classes and self.models[fitted.candidate_index].is_classifier):
            return ModelPredictions(prediction)
        try:
            if hasattr(estimator, "predict_proba"):
                return ModelPredictions(prediction, self._get_probabilities(fitted, subset))
            if subset == "test" and hasattr(estimator, "decision_function"):
                return ModelPredictions(prediction, None, self._get_decision_scores(fitted))
        except responses.ClassColumnsError:
            # The scores and the predicted classes do not depend on these columns.
            pass
        return ModelPredictions(prediction)

    def _get_probabilities(self, fitted: FittedCandidate, subset: SubsetName) -> list[Array]:
        response, estimator = fitted.get_response("predict_proba", subset), fitted.final_estimator
        aligned = responses.align_response(response, estimator, "predict_proba", self.classes)
        if isinstance(aligned, list):
            return aligned
        if len(self.classes) == 1:
            return [aligned]
        if aligned.shape[1:] != (len(self.classes),) or set(map(len, self.classes)) != {2}:
            raise responses.ClassColumnsError
        # A multilabel model has one column per label, for its positive class.
        return [np.column_stack([1 - positive, positive]) for positive in aligned.T]

    def _get_decision_scores(self, fitted: FittedCandidate) -> Array | None:
        estimator, method = fitted.final_estimator, "decision_function"
        if len(self.classes[0]) > 2 and responses.is_one_versus_one(estimator):
            return None
        scores = responses.align_response(
            fitted.get_response(method), estimator, method, self.classes
        )
        return None if isinstance(scores, list) else scores
