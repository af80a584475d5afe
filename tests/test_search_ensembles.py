"""One fit of the largest ensemble gives the predictions of separate fits of the smaller ones."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._evaluation.loop import task_runner
from search_helpers import compare_searches
from sklearn import datasets, ensemble, metrics
from sklearn.base import is_classifier
from sklearn.tree import ExtraTreeRegressor

X, y = datasets.make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
SPLITS = [(np.arange(100), np.arange(100, 150))]
SIZES = [2, 12, 5]
LIGHTGBM = {"n_jobs": 1, "verbose": -1, "min_child_samples": 3}
SUBSAMPLING = {"subsample": 0.6, "colsample_bytree": 0.5}

SHARED = [
    *[
        (f"{family}{task}", params)
        for family in ("RandomForest", "ExtraTrees")
        for task in ("Classifier", "Regressor")
        for params in ({}, {"bootstrap": True, "max_samples": 0.6, "max_features": 2})
    ],
    ("RandomForestClassifier", {"class_weight": "balanced_subsample"}),
    *[
        (f"{family}{task}", params)
        for task in ("Classifier", "Regressor")
        for family, params in [
            ("GradientBoosting", {}),
            ("GradientBoosting", {"subsample": 0.6, "max_features": 2}),
            ("GradientBoosting", {"n_iter_no_change": 3, "tol": 10}),
            ("HistGradientBoosting", {}),
            ("HistGradientBoosting", {"max_features": 0.5}),
            ("HistGradientBoosting", {"early_stopping": True, "n_iter_no_change": 3, "tol": 10}),
            ("XGB", {"n_jobs": 1}),
            ("XGB", {"n_jobs": 1, "num_parallel_tree": 2, **SUBSAMPLING}),
            ("LGBM", LIGHTGBM),
            ("LGBM", LIGHTGBM | SUBSAMPLING | {"subsample_freq": 2}),
            ("LGBM", LIGHTGBM | {"boosting_type": "goss", "learning_rate": 0.5}),
        ]
    ],
]
SEPARATE = [
    ("RandomForestRegressor", {"oob_score": True}),
    ("XGBRegressor", {"n_jobs": 1, "booster": "dart", "rate_drop": 0.5}),
    ("XGBRegressor", {"n_jobs": 1, "booster": "gblinear"}),
    ("LGBMRegressor", LIGHTGBM | {"boosting_type": "dart", "drop_rate": 0.5}),
    ("LGBMRegressor", LIGHTGBM | {"num_iterations": 7}),
]


def get_class(name):
    library = {"XGB": "xgboost", "LGB": "lightgbm"}.get(name[:3])
    return getattr(pytest.importorskip(library) if library else ensemble, name)


def hash_predictions(y, predictions):
    return float(np.sum(np.asarray(predictions, float).view(np.uint64) % 1000003))


def count_search_fits(monkeypatch, model, data=X, **options):
    """Compare each prediction with scikit-learn's search, and return foldwise's number of fits."""
    method = "predict_proba" if is_classifier(model) else "predict"
    options = {"scoring": metrics.make_scorer(hash_predictions, response_method=method)} | options
    grid = {"max_iter" if hasattr(model, "max_iter") else "n_estimators": SIZES}
    fit, calls = type(model).fit, []

    def count_fit(self, X, y, sample_weight=None, **params):
        calls.append(None)
        return fit(self, X, y, sample_weight=sample_weight, **params)

    monkeypatch.setattr(type(model), "fit", count_fit)
    compare_searches(model, grid, data, y, cv=SPLITS, refit=False, error_score="raise", **options)
    return len(calls) - len(SIZES)


@pytest.mark.parametrize(("name", "params"), SHARED)
def test_smaller_ensembles_are_truncated_from_one_fit(monkeypatch, name, params):
    assert count_search_fits(monkeypatch, get_class(name)(random_state=0, **params)) == 1


@pytest.mark.parametrize("name", ["RandomForestRegressor", "XGBRegressor", "LGBMRegressor"])
def test_frames_support_sample_weight(monkeypatch, name):
    model, frame = get_class(name)(random_state=0, n_jobs=1), pd.DataFrame(X).add_prefix("x")
    options = {"scoring": "r2", "fit_params": {"sample_weight": np.linspace(0.1, 2, len(y))}}
    assert count_search_fits(monkeypatch, model, frame, **options) == 1


@pytest.mark.parametrize(("name", "params"), SEPARATE)
def test_parameters_that_depend_on_ensemble_size_are_fitted_separately(monkeypatch, name, params):
    assert count_search_fits(monkeypatch, get_class(name)(random_state=0, **params)) == 3


@pytest.mark.parametrize(("name", "params"), [("XGBRegressor", {}), ("LGBMRegressor", LIGHTGBM)])
def test_early_stopping_on_an_eval_set_is_fitted_separately(monkeypatch, name, params):
    model = get_class(name)(early_stopping_rounds=1, **params)
    assert count_search_fits(monkeypatch, model, fit_params={"eval_set": [(X, y[::-1])]}) == 3


def test_lightgbm_rounds_without_a_tree_split_prevent_truncation(monkeypatch):
    # Each round sees one column, and few columns reach the minimum gain.
    params = LIGHTGBM | {"colsample_bytree": 0.17, "min_split_gain": 4}
    model = get_class("LGBMRegressor")(random_state=0, **params)
    assert count_search_fits(monkeypatch, model) > 1


def test_a_subclass_is_fitted_separately(monkeypatch):
    class ForestSubclass(ensemble.RandomForestRegressor):
        pass

    assert count_search_fits(monkeypatch, ForestSubclass(random_state=0)) == 3


def test_custom_scorer_receives_the_complete_pipeline(monkeypatch):
    model = ensemble.GradientBoostingRegressor(random_state=0)
    assert count_search_fits(monkeypatch, model, scoring=lambda m, X, y: m.train_score_[-1]) == 3


def test_fit_time_is_divided_in_proportion_to_size(monkeypatch):
    trees, fit = [], ExtraTreeRegressor._fit
    monkeypatch.setattr(task_runner, "perf_counter", lambda: float(len(trees)))
    monkeypatch.setattr(ExtraTreeRegressor, "_fit", lambda *a, **k: trees.append(fit(*a, **k)))
    search = fw.GridSearchCV(ensemble.ExtraTreesRegressor(), {"n_estimators": [2, 4, 6]}, cv=SPLITS)
    assert search.fit(X, y).cv_results_["mean_fit_time"] == pytest.approx([1, 2, 3])
