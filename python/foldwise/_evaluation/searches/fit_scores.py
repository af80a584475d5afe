"""The scores of one fit of a search, in scikit-learn's format. This runs in the workers."""

import traceback
from collections.abc import Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from foldwise._evaluation.loop.fitted import FittedCandidate
from foldwise._evaluation.loop.sharing import SharingError
from foldwise._evaluation.loop.stages import SubsetName
from foldwise._evaluation.models import sklearn_compat


class FitScorer(NamedTuple):
    # One scorer, or scikit-learn's combination of several.
    scorer: Any
    # Its keyword arguments, for all rows.
    params: Mapping[str, Any]
    error_score: Any
    subsets: tuple[SubsetName, ...]

    def is_response_based(self) -> bool:
        """Whether scoring only calls prediction methods or `score`, and inspects no model."""
        if (scorers := sklearn_compat.get_named_scorers(self.scorer)) is not None:
            return all(map(sklearn_compat.is_metric_scorer, scorers.values()))
        is_default = sklearn_compat.is_default_scorer(self.scorer)
        return is_default or sklearn_compat.is_metric_scorer(self.scorer)

    def reuses_rows(self) -> bool:
        """Whether scikit-learn passes one array to a model twice, so that writes accumulate."""
        return "train" in self.subsets or sklearn_compat.get_named_scorers(self.scorer) is not None

    def score_fit(self, fitted: FittedCandidate) -> dict[str, Any]:
        output: dict[str, Any] = {"fit_error": None}
        # `Pipeline` checks that its last step is fitted. Fitted attributes end in an underscore.
        attributes = getattr(fitted.final_estimator, "__dict__", ())
        is_fitted = fitted.is_whole or any(name.endswith("_") for name in attributes)
        is_fitted = is_fitted or sklearn_compat.is_fitted(fitted.final_estimator)
        model = None
        for subset in self.subsets:
            scores = None
            if is_fitted and self.is_response_based():
                scores = self._score_responses(fitted, subset)
            if scores is None:
                model = _copy_model(fitted) if model is None else model
                scores = self._score_model(model, fitted, subset)
            output[f"{subset}_scores"] = scores
        return output

    def score_failure(self, error: Exception, *_: int) -> dict[str, Any]:
        if self.error_score == "raise" or isinstance(error, SharingError):
            raise error
        scorers = sklearn_compat.get_named_scorers(self.scorer)
        scores = self.error_score if scorers is None else dict.fromkeys(scorers, self.error_score)
        return {"fit_error": "".join(traceback.format_exception(error))} | {
            f"{subset}_scores": scores for subset in self.subsets
        }

    def _score_responses(self, fitted: FittedCandidate, subset: SubsetName) -> Any:
        """Score from the shared transformed rows. Return None for scikit-learn to report errors."""
        scorers = sklearn_compat.get_named_scorers(self.scorer)
        try:
            if scorers is None:
                scores = fitted.compute_score(self.scorer, self.params, subset)
            else:
                scores = fitted.compute_combined_scores(self.scorer, scorers, self.params, subset)
        except SharingError:
            raise
        except Exception:
            return None
        if scorers is None:
            return _unwrap_scalar_score(scores)
        numbers = {name: _unwrap_scalar_score(score) for name, score in scores.items()}
        return None if None in numbers.values() else numbers

    def _score_model(self, model: Any, fitted: FittedCandidate, subset: SubsetName) -> Any:
        rows = fitted.rows
        X, y = rows.get_features(subset), rows.get_target(subset)
        params = rows.selections[subset].take_params(self.params)
        return sklearn_compat.apply_scorer(model, X, y, self.scorer, params, self.error_score)


def _copy_model(fitted: FittedCandidate) -> Any:
    # A custom scorer may change the model, so it gets its own copy of the shared steps.
    try:
        return fitted.get_model(copy_shared=True)
    except Exception as error:
        raise SharingError(
            f"A fitted step of candidate {fitted.candidate_index} cannot be copied: {error!r}"
        ) from error


def _unwrap_scalar_score(score: Any) -> Any:
    score = score.item() if isinstance(score, np.generic) else score
    return score if isinstance(score, Number) else None
