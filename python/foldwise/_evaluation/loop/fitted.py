"""A candidate fitted on one split, whose responses are computed once for all their readers."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.neighbors import KNeighborsClassifier

from foldwise._containers import copy_container
from foldwise._evaluation.loop.fast_metrics import compute_fast_score
from foldwise._evaluation.loop.stages import InputStage, PipelineStage, SubsetName, TransformerStage
from foldwise._evaluation.models.candidates import StepChain
from foldwise._evaluation.models.sklearn_compat import (
    get_scorer_name,
    is_default_scorer,
    is_metric_scorer,
)

_MIXIN_SCORER_NAMES = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
# Overrides that only call the mixin's method.
_MIXIN_ALIASES = {KNeighborsClassifier.score: ClassifierMixin.score}
_RESPONSE_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


class FittedCandidate:
    """What the loop passes to `on_fit`. It holds the split's rows, so do not keep it."""

    def __init__(
        self,
        chain: StepChain,
        split_index: int,
        rows: InputStage,
        stages: Sequence[TransformerStage],
        final_estimator: Any,
    ) -> None:
        self.candidate_index, self.split_index = chain.candidate_index, split_index
        self.rows = rows
        # The last step, or the whole model if it was not decomposed.
        self.final_estimator = final_estimator
        self.is_whole = chain.final.position is None
        self._chain, self._stages = chain, stages
        self._last_stage: PipelineStage = stages[-1] if stages else rows
        self._responses: dict[tuple[str, SubsetName], Any] = {}

    def get_model(self, *, copy_shared: bool = False) -> Any:
        """Return the whole fitted model. Candidates share equal steps unless `copy_shared`."""
        if self._chain.final.position is None:
            return self.final_estimator
        fitted = {self._chain.final.position: self.final_estimator}
        for step, stage in zip(self._chain.transformers, self._stages, strict=True):
            must_copy = copy_shared and stage.consumer_count > 1
            transformer = copy.deepcopy(stage.transformer) if must_copy else stage.transformer
            assert step.position is not None
            fitted[step.position] = transformer
        model = copy.copy(self._chain.candidate.estimator)
        model.steps = [
            (name, fitted.get(position, step)) for position, (name, step) in enumerate(model.steps)
        ]
        return model

    def get_response(self, method: str, subset: SubsetName = "test") -> Any:
        """Return the model's `method` of the rows of `subset`. The result is shared: only read."""
        if (method, subset) not in self._responses:
            X = self._last_stage.get_features(subset)
            with self._last_stage.detect_writes(X):
                self._responses[method, subset] = getattr(self.final_estimator, method)(X)
        return self._responses[method, subset]

    def get_only_response(self, method: str) -> Any:
        """Return `method` of the test rows, without copying them for any later call."""
        return getattr(self.final_estimator, method)(self._last_stage.get_test_features_once())

    def compute_score(
        self, scorer: Any, params: Mapping[str, Any], subset: SubsetName = "test"
    ) -> Any:
        """Return `scorer(model, X, y, **params)` for `subset`. `params` are for all rows."""
        params = self.rows.selections[subset].take_params(params)
        y = self.rows.get_target(subset)
        targets = () if y is None else (y,)
        estimator, scorer_name, from_responses = self.final_estimator, None, None
        if is_metric_scorer(scorer):
            scorer_name, from_responses = get_scorer_name(scorer), scorer
        elif is_default_scorer(scorer) and self._is_scored_by_final_step(params):
            method = getattr(type(estimator), "score", None)
            from_responses = _MIXIN_ALIASES.get(method, method)
            if (scorer_name := _MIXIN_SCORER_NAMES.get(from_responses)) is None:
                # A pipeline passes y to its last step even if it is None.
                targets = targets if self.is_whole else (y,)
                return estimator.score(self._last_stage.get_features(subset), *targets, **params)
        if from_responses is not None:
            get_response = partial(self.get_response, subset=subset)
            score = None if params else compute_fast_score(scorer_name, estimator, get_response, y)
            if score is not None:
                return score
            return from_responses(_ResponseProxy(self, subset), None, *targets, **params)
        # Any other scorer may inspect the pipeline, or alter X before it predicts.
        return scorer(self.get_model(), self.rows.get_features(subset), *targets, **params)

    def compute_combined_scores(
        self,
        combined: Any,
        scorers: Mapping[str, Any],
        params: Mapping[str, Any],
        subset: SubsetName,
    ) -> Any:
        """Return the result of `combined`, scikit-learn's combination of metric `scorers`."""
        y, get_response = self.rows.get_target(subset), partial(self.get_response, subset=subset)
        if not params:
            scores = {
                name: compute_fast_score(
                    get_scorer_name(scorer), self.final_estimator, get_response, y
                )
                for name, scorer in scorers.items()
            }
            if None not in scores.values():
                return scores
        params = self.rows.selections[subset].take_params(params)
        return combined(_ResponseProxy(self, subset), None, *(() if y is None else (y,)), **params)

    def _is_scored_by_final_step(self, params: Mapping[str, Any]) -> bool:
        if self.is_whole or not params:
            return True
        # With routing, `Pipeline.score` may rename metadata, or pass it to the transformers.
        return set(params) == {"sample_weight"} and not get_config()["enable_metadata_routing"]


class _ResponseProxy:
    """The final estimator, with response methods that return the cached responses."""

    def __init__(self, fitted: FittedCandidate, subset: SubsetName) -> None:
        self._fitted, self._subset = fitted, subset

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        # scikit-learn's error messages name the class.
        return type(self._fitted.final_estimator)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._fitted.final_estimator, name)
        if name not in _RESPONSE_METHODS:
            return attribute

        def get_response(X: None) -> Any:
            return copy_container(self._fitted.get_response(name, self._subset))

        get_response.__name__ = name
        return get_response
