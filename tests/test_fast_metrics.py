"""The scores that skip scikit-learn's input checks equal its own, bit for bit."""

import numpy as np
import pandas as pd
import pytest
from foldwise._evaluation.loop.fast_metrics import compute_fast_score
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

ROW_COUNTS = [2, 3, 7, 40, 129, 1000, 9000]


class IdentityRegressor(RegressorMixin, BaseEstimator):
    def predict(self, X):
        return X


class StubClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes=(0, 1)):
        self.classes, self.classes_ = classes, np.asarray(classes)

    def predict(self, X):
        return self.classes_[(X > 0.5).astype(int)]

    def predict_proba(self, X):
        return np.c_[1 - X, X]


class MarginClassifier(StubClassifier):
    def decision_function(self, X):
        return np.cos(9 * X)


class CodeClassifier(StubClassifier):
    def predict(self, X):
        return self.classes_[X]


def compute_score(name, model, X, y):
    return compute_fast_score(name, model, lambda method: getattr(model, method)(X), y)


@pytest.mark.parametrize("name", ["accuracy", "roc_auc"])
@pytest.mark.parametrize(
    "classes", [[0, 1], [-1.0, 3.0], [False, True], ["a", "b"], np.array(["no", "yes"], object)]
)
def test_classification_scores_equal_reference(name, classes):
    rng = np.random.default_rng(0)
    for row_count in ROW_COUNTS:
        for decimals, dtype in [(0, "f8"), (1, "f4"), (2, "f8"), (9, "f8")]:
            model = (StubClassifier, MarginClassifier)[rng.integers(2)](classes)
            X = rng.random(row_count).round(decimals).astype(dtype)
            y = model.classes_[np.r_[0, 1, X[2:] > rng.random(row_count - 2)]]
            y = pd.Series(y) if decimals == 2 else y
            assert compute_score(name, model, X, y) == get_scorer(name)(model, X, y)


@pytest.mark.parametrize("name", ["f1", "precision", "recall"])
@pytest.mark.parametrize("suffix", ["", "_macro", "_weighted"])
def test_per_class_scores_are_supported(name, suffix):
    rng = np.random.default_rng(0)
    for class_count in [2, 3, 7, 11, 40] if suffix else [2] * 3:
        classes = np.arange(class_count)
        model = CodeClassifier(classes.astype(str).astype(object) if class_count == 3 else classes)
        X, codes = rng.integers(class_count, size=(2, rng.integers(400, 900)))
        y = model.classes_[np.where(rng.random(len(X)) < 0.5, X, codes)]
        for metric in (name + suffix, "balanced_accuracy"):
            assert compute_score(metric, model, X, y) == get_scorer(metric)(model, X, y)


@pytest.mark.parametrize(
    "name",
    ["r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"],
)
def test_regression_scores_equal_reference(name):
    rng = np.random.default_rng(0)
    for row_count in [*ROW_COUNTS, 70_000] * 4:
        X, y = (rng.normal(3, 10.0 ** rng.integers(-3, 4), (row_count, 2))).T
        assert compute_score(name, IdentityRegressor(), X, y) == get_scorer(name)(
            IdentityRegressor(), X, y
        )


@pytest.mark.parametrize(
    ("name", "model", "X", "y"),
    [
        ("accuracy", IdentityRegressor(), [0.5, 1.0], [0, 1]),
        ("accuracy", StubClassifier(), [0, 1], ["0", "1"]),
        ("accuracy", StubClassifier(), [0, 1], [0, np.nan]),
        ("accuracy", StubClassifier(), [0, 1], [[0], [1]]),
        ("accuracy", StubClassifier(["a", "b"]), [0, 1], ["a", None]),
        ("roc_auc", StubClassifier(), [0.1, 0.2], [1, 1]),
        ("roc_auc", StubClassifier(), [0.1, np.nan], [0, 1]),
        ("roc_auc", StubClassifier([1, 0]), [0.1, 0.2], [0, 1]),
        ("roc_auc", StubClassifier([0, 1, 2]), [0.1, 0.2], [0, 1]),
        ("r2", IdentityRegressor(), [1.0, 2.0], [1.0, 1.0]),
        ("f1", StubClassifier([1, 2]), [0, 1, 0, 1], [1, 2, 2, 1]),
        ("f1", StubClassifier(), [0, 0, 0, 0], [0, 0, 0, 0]),
        ("precision_macro", StubClassifier(), [0, 0, 0, 0], [0, 1, 0, 1]),
        ("balanced_accuracy", StubClassifier(), [0, 1, 0, 1], [0, 0, 0, 0]),
        ("r2", IdentityRegressor(), [1.0], [2.0]),
        ("r2", IdentityRegressor(), np.float32([1, 2]), [1.0, 3.0]),
        ("neg_mean_absolute_error", IdentityRegressor(), [1.0, np.inf], [1.0, 3.0]),
    ],
)
def test_unsupported_input_is_delegated_to_sklearn(name, model, X, y):
    assert compute_score(name, model, np.array(X), np.array(y)) is None
