"""Drift between windows or sites does not move the score of noise away from chance."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge

pytestmark = pytest.mark.filterwarnings(
    "ignore:A single label", "ignore:y_pred contains", "ignore:No positive class"
)

rng = np.random.default_rng(1)
WALK, X, TIMES = rng.normal(size=300).cumsum(), rng.normal(size=(300, 2)), np.arange(300)
LABELS = (rng.random(300) < 0.5 + 0.4 * np.sin(TIMES / 40)).astype(int)
ROLLING = fw.GroupTimeSeriesSplit(12, test_size=20, max_train_size=20)
CLASS_METRICS = ["average_precision", "balanced_accuracy", "recall_macro", "matthews_corrcoef"]


@pytest.mark.parametrize("weights", [np.ones(300), rng.uniform(0.2, 3, 300)])
@pytest.mark.parametrize(
    "options",
    [
        {"cv": ROLLING, "groups": TIMES},
        {"cv": fw.LeaveOneGroupOut(), "groups": TIMES // 60},
        {"cv": list(ROLLING.split(X, groups=TIMES))},
        {"cv": fw.TimeSeriesSplit(3, test_size=50, max_train_size=20)},
        {"cv": fw.TimeSeriesSplit(40, test_size=1, max_train_size=20)},
    ],
)
@pytest.mark.filterwarnings("ignore:R.2 score is not well-defined")
def test_r2_is_measured_against_the_training_means(options, weights):
    models = {"ridge": Ridge(), "mean": DummyRegressor()}
    evaluation = fw.evaluate_models(models, X, WALK, params={"sample_weight": weights}, **options)
    ridge, mean = (pd.DataFrame(evaluation.get_predictions(name)) for name in models)
    losses = [weights[own.row] @ (own.y_true - own.prediction) ** 2 for own in (ridge, mean)]
    summary = evaluation.summarize(["r2", "explained_variance"])
    assert summary["score"][0] == pytest.approx(1 - losses[0] / losses[1])
    assert summary["score"][[1, 3]].tolist() == [0, 0]
    assert (summary["score"] < 0.1).all()


def test_single_time_hold_out_reports_test_set_r2():
    evaluation = fw.evaluate_models(Ridge(), X, WALK, groups=TIMES, cv=fw.CutoffSplit([200]))
    assert evaluation.summarize()["score"] == pytest.approx(evaluation.scores["score"])


class PerfectClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, X):
        return X[:, 0]

    def predict_proba(self, X):
        return np.c_[1 - X, X].astype(float)


def test_per_window_constant_scores_random_baseline_and_perfect_model_scores_one():
    models = {"prior": DummyClassifier(), "perfect": PerfectClassifier()}
    evaluation = fw.evaluate_models(models, LABELS[:, None], LABELS, groups=TIMES, cv=ROLLING)
    prior, perfect = evaluation.summarize(CLASS_METRICS)["score"].reshape(-1, 2).T
    assert prior == pytest.approx([LABELS[60:].mean(), 0.5, 0.5, 0])
    assert perfect == pytest.approx(1)
    table = evaluation.get_predictions("prior")
    assert metrics.balanced_accuracy_score(table["y_true"], table["prediction"]) > 0.6


def test_groups_are_scored_separately_only_if_they_contain_every_class():
    options = {"cv": fw.LeaveOneGroupOut(), "scoring": "balanced_accuracy"}
    sites = fw.evaluate_models(DummyClassifier(), X, LABELS, groups=TIMES // 60, **options)
    assert sites.summarize()["score"] == [0.5]
    patients = fw.evaluate_models(
        DummyClassifier(), X, LABELS, groups=TIMES % 5 * 2 + LABELS, **options
    )
    assert patients.summarize()["aggregation"] == ["pooled"]


@pytest.mark.parametrize(
    ("design", "data_set_count", "tolerance", "pooled_bias_sign"),
    [("Rolling", 12, 0.04, 1), ("5 folds of sites", 30, 0.02, -1)],
)
def test_simulated_noise_score_equals_random_baseline(
    design, data_set_count, tolerance, pooled_bias_sign
):
    from drift_scores import simulate_scores

    for (metric, model), rows in simulate_scores(design, data_set_count).items():
        chance, pooled, score = rows[:, :3].mean(axis=0)
        if model == "noise":
            assert abs(score - chance) < tolerance < pooled_bias_sign * (pooled - chance), metric
        else:
            assert score > chance + 0.1, metric
