"""The `fit` method of the searches: from its arguments to the fitted attributes."""

from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils import indexable

from foldwise._evaluation.loop.stages import SubsetName
from foldwise._evaluation.models import sklearn_compat
from foldwise._evaluation.searches.eligibility import is_supported_container
from foldwise._evaluation.searches.fit_scores import FitScorer
from foldwise._evaluation.searches.runner import SearchRunner
from foldwise._functions.check_cv import reject_fold_column
from foldwise._types import KeywordArguments


def can_use_loop(search: Any, base: type, X: Any, y: Any) -> bool:
    """Whether `fit_search` is equivalent to `base.fit`, where `base` is scikit-learn's class."""
    return (
        not get_config()["array_api_dispatch"]
        and not sklearn_compat.has_callbacks(search)
        and not sklearn_compat.overrides_search(type(search), base)
        and X is not None
        and is_supported_container(X)
        and is_supported_container(y)
    )


def fit_search(
    search: Any,
    generate_grid: Callable[[], Iterable[KeywordArguments]],
    X: Any,
    y: Any,
    params: KeywordArguments,
) -> None:
    internals = sklearn_compat.SearchInternals(search)
    internals.validate_params()
    scorer = internals.make_scorer()
    X, y = indexable(X, y)
    fit_params, split_params, score_params = internals.route_params(X, params)
    reject_fold_column(search.cv)
    cv = sklearn_compat.check_cv(search.cv, y, classifier=is_classifier(search.estimator))
    search.n_splits_ = cv.get_n_splits(X, y, **split_params)
    # Candidates are drawn before splits, as both may consume one random generator.
    grid, splits = list(generate_grid()), list(cv.split(X, y, **split_params))
    _check_counts(len(grid), len(splits), search.n_splits_)

    subsets: tuple[SubsetName, ...] = ("test", "train") if search.return_train_score else ("test",)
    fit_scorer = FitScorer(scorer, score_params, search.error_score, subsets)
    runner = SearchRunner(search, (X, y), fit_params, fit_scorer, grid, splits)
    outputs = runner.run_fits()
    results = internals.format_results(grid, len(splits), outputs)

    first_scores = outputs[0]["test_scores"]
    search.multimetric_ = isinstance(first_scores, dict)
    metric = "score"
    if search.multimetric_:
        internals.check_refit(first_scores)
        metric = search.refit
    if search.refit or not search.multimetric_:
        search.best_index_ = index = internals.select_best_index(metric, results)
        search.best_params_ = grid[index]
        if not callable(search.refit):
            search.best_score_ = results[f"mean_test_{metric}"][index]
    if search.refit:
        _refit_best_estimator(search, runner.build_model(search.best_params_), X, y, fit_params)
    search.scorer_ = sklearn_compat.get_named_scorers(scorer) or scorer
    search.cv_results_ = results


def _check_counts(candidate_count: int, split_count: int, expected_split_count: int) -> None:
    # Callers match on scikit-learn's phrases, so the messages contain them.
    if split_count != expected_split_count:
        raise ValueError(
            "cv.split and cv.get_n_splits return inconsistent results. "
            f"Expected {expected_split_count} splits, got {split_count}. Pass a cv whose "
            "get_n_splits equals its split count, or a list of (train, test) pairs."
        )
    if not (candidate_count and split_count):
        raise ValueError(
            "No fits were performed. Was the CV iterator empty? Were there no candidates? "
            f"cv yielded {split_count} splits, and param_grid or param_distributions yielded "
            f"{candidate_count} candidates. If cv is an exhausted generator, pass a list."
        )


def _refit_best_estimator(
    search: Any, model: Any, X: Any, y: Any, fit_params: KeywordArguments
) -> None:
    search.best_estimator_, start = model, perf_counter()
    model.fit(X, *(() if y is None else (y,)), **fit_params)
    search.refit_time_ = perf_counter() - start
    if hasattr(model, "feature_names_in_"):
        search.feature_names_in_ = model.feature_names_in_
