"""Inputs on which `evaluate_models` could give a wrong result or an unclear error."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn import model_selection as sk
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
PATIENTS = np.repeat(np.arange(15), 6)
y = (PATIENTS < 3).astype(int)
X = rng.normal(size=(90, 2)) + y[:, None]
WEIGHTS = rng.uniform(0.2, 3, 90)
BY_PATIENT = {"groups": PATIENTS, "cv": fw.LeaveOneGroupOut()}


@pytest.mark.parametrize(
    ("package", "constructor"),
    [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")],
)
def test_x_new_requires_the_columns_of_x_in_order(package, constructor):
    make_frame = getattr(pytest.importorskip(package), constructor)
    frame, reordered = (make_frame(dict(zip(names, X.T, strict=True))) for names in ("ab", "ba"))
    with pytest.raises(ValueError, match=r"same order, \['a', 'b'\], but has \['b', 'a'\]"):
        fw.evaluate_models(DummyRegressor(), frame, y, cv=2, X_new=reordered)
    with pytest.raises(ValueError, match=r"Add \['b'\] to X_new"):
        fw.evaluate_models(DummyRegressor(), frame, y, cv=2, X_new=make_frame({"a": X[:, 0]}))
    is_arrow = package == "pyarrow"
    X_new = reordered.select(frame.column_names) if is_arrow else reordered[list(frame.columns)]
    evaluation = fw.evaluate_models(DummyRegressor(), frame, y, cv=2, X_new=X_new)
    assert evaluation.get_new_predictions()["prediction"] == pytest.approx([y.mean()] * 90)


def test_different_default_metrics_are_not_compared():
    search = fw.GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2, scoring="roc_auc")
    for other, metric in ((search, "roc_auc"), (Ridge(), "r2")):
        with pytest.raises(ValueError, match=f"'a': 'accuracy', 'b': '{metric}'.*Set scoring"):
            fw.evaluate_models({"a": LogisticRegression(), "b": other}, X, y, cv=3)


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (KNeighborsClassifier(), "accuracy"),
        (RadiusNeighborsClassifier(9), "accuracy"),
        (DummyClassifier(), "accuracy"),
        (DummyRegressor(), "r2"),
    ],
)
def test_overridden_score_methods_resolve_to_named_metrics(model, metric):
    assert fw.evaluate_models(model, X, y, cv=3).summarize()["metric"] == [metric]


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), ("ill", "well")])
def test_probability_scores_of_one_class_test_sets_use_all_classes(labels):
    evaluation = fw.evaluate_models(
        LogisticRegression(),
        X,
        np.array(labels)[y],
        scoring=["neg_log_loss", "neg_brier_score"],
        params={"sample_weight": WEIGHTS},
        **BY_PATIENT,
    )
    probabilities = evaluation.get_predictions()[f"probability_{labels[1]}"]
    expected = [
        -compute_loss(y, probabilities, sample_weight=WEIGHTS)
        for compute_loss in (metrics.log_loss, metrics.brier_score_loss)
    ]
    assert evaluation.summarize()["score"] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Only one class")
@pytest.mark.parametrize(("scoring", "class_count"), [("roc_auc", 2), ("roc_auc_ovo", 3)])
def test_auc_excludes_test_set_with_a_missing_class(scoring, class_count):
    target = np.where(np.arange(90) < 30, 0, np.arange(90) % class_count)
    evaluation = fw.evaluate_models(
        LogisticRegression(), X, target, cv=fw.KFold(3), scoring=scoring
    )
    first, *others = evaluation.scores[scoring]
    assert np.isnan(first)
    assert evaluation.summarize()["score"] == pytest.approx([np.mean(others)])


def test_constant_baseline_does_not_bypass_minimum_class_size():
    models = {"dummy": DummyClassifier(), "logistic": LogisticRegression()}
    cv = fw.StratifiedGroupKFold(3)
    evaluation = fw.evaluate_models(models, X, y, groups=PATIENTS, cv=cv, scoring="roc_auc")
    comparison = evaluation.compare("dummy")
    assert np.isfinite(comparison["difference"]).all()
    assert np.isnan([comparison["low"], comparison["p_value"]]).all()
    assert "in only 3 of the 15 tested groups" in comparison.notes[0]


def test_classifier_interval_is_nan_with_skewed_weights():
    def summarize_with_weights(weights):
        params, target = {"sample_weight": weights}, np.arange(90) % 2
        return fw.evaluate_models(LogisticRegression(), X, target, cv=5, params=params).summarize()

    assert np.isfinite(summarize_with_weights(WEIGHTS)["low"]).all()
    skewed = summarize_with_weights(np.where(np.arange(90) % 9 == 0, 1000.0, 1.0))
    assert np.isnan(skewed["low"]).all()
    assert "effective sample size of only 10 rows" in skewed.notes[0]


@pytest.mark.parametrize("search_class", [fw.GridSearchCV, sk.GridSearchCV])
def test_sample_weight_is_routed_to_final_pipeline_step_in_search(search_class):
    pipeline = make_pipeline(StandardScaler(), Ridge())
    models = {"plain": pipeline, "search": search_class(pipeline, {"ridge__alpha": [1.0]}, cv=2)}
    evaluation = fw.evaluate_models(models, X, X[:, 0] + y, cv=3, params={"sample_weight": WEIGHTS})
    plain, searched = evaluation.scores["score"].reshape(2, -1)
    assert searched == pytest.approx(plain)


@pytest.mark.parametrize("cv", [fw.GroupKFold(3), sk.GroupKFold(3), fw.GroupTimeSeriesSplit(3)])
def test_missing_groups_error_names_the_parameter(cv):
    with pytest.raises(ValueError, match=r"groups is None\. Pass groups to evaluate_models"):
        fw.evaluate_models(Ridge(), X, y, cv=cv)


def test_a_splitter_class_is_rejected():
    with pytest.raises(TypeError, match=r"Pass GroupKFold\(\)"):
        fw.evaluate_models(Ridge(), X, y, groups=PATIENTS, cv=fw.GroupKFold)


@pytest.mark.parametrize(
    ("package", "name", "options"),
    [("lightgbm", "LGBMRegressor", {"verbose": -1}), ("xgboost", "XGBRegressor", {})],
)
def test_early_stopping_error_names_validation_size(package, name, options):
    model_class = getattr(pytest.importorskip(package), name)
    model = model_class(n_estimators=3, early_stopping_rounds=2, n_jobs=1, **options)
    with pytest.raises(RuntimeError, match="Pass validation_size"):
        fw.evaluate_models(model, X, y, cv=2)


def test_binary_metric_error_for_text_labels_includes_remedy():
    labels = pd.Series(np.array(["well", "ill"])[y])
    with pytest.raises(RuntimeError, match="Pass y as booleans"):
        fw.evaluate_models(LogisticRegression(), X, labels, cv=3, scoring="recall")
    evaluation = fw.evaluate_models(
        LogisticRegression(), X, labels == "ill", cv=3, scoring="recall"
    )
    expected = metrics.recall_score(y, sk.cross_val_predict(LogisticRegression(), X, y, cv=3))
    assert evaluation.summarize()["score"] == pytest.approx([expected])
