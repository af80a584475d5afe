import foldwise as fw
import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context, datasets
from sklearn import model_selection as sk
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

X, y = datasets.load_iris(return_X_y=True)
SVM = SVC(kernel="linear", C=1)


def test_iris_results_equal_known_values():
    assert fw.cross_val_score(SVM, X, y, cv=5).round(4).tolist() == [0.9667, 1, 0.9667, 0.9667, 1]
    precision = fw.cross_validate(SVM, X, y, scoring=["precision_macro", "recall_macro"])[
        "test_precision_macro"
    ]
    assert precision.round(4).tolist() == [0.9697, 1, 0.9697, 0.9697, 1]
    X_train, X_test, y_train, y_test = fw.train_test_split(X, y, test_size=0.4, random_state=0)
    assert round(SVC(kernel="linear", C=1).fit(X_train, y_train).score(X_test, y_test), 4) == 0.9667


@pytest.mark.parametrize(
    "cv", [None, 3, fw.KFold(4, shuffle=True, random_state=0), list(sk.KFold(3).split(X))]
)
@pytest.mark.parametrize("model", [SVM, Ridge()])
@pytest.mark.parametrize("function", ["cross_val_score", "cross_val_predict"])
def test_results_equal_those_of_scikit_learn(cv, model, function):
    assert np.array_equal(*(getattr(lib, function)(model, X, y, cv=cv) for lib in (fw, sk)))


@pytest.mark.parametrize("function", ["cross_validate", "cross_val_score", "cross_val_predict"])
def test_an_integer_cv_resolves_to_the_foldwise_splitter(function):
    # scikit-learn does not stratify integers of object dtype, and would test one class at a time.
    labels, trained_counts = y.astype(object), []

    class CountingClassifier(DummyClassifier):
        def fit(self, X, y):
            trained_counts.append(np.bincount(y.astype(int), minlength=3).min())
            return super().fit(X, y.astype(int))

        def score(self, X, y):
            return 0.0

    getattr(fw, function)(CountingClassifier(), X, labels, cv=3)
    assert trained_counts == [33, 33, 33]


def test_an_integer_cv_warns_that_it_ignores_groups():
    with pytest.warns(UserWarning, match="ignored by StratifiedKFold, so a group"):
        fw.cross_val_score(SVM, X, y, groups=y)


def test_gradient_boosting_supports_sparse_data():
    features, target = datasets.load_breast_cancer(return_X_y=True)
    model = GradientBoostingClassifier(n_estimators=5, random_state=0)
    scores = [
        lib.cross_val_score(model, sparse.csr_matrix(features), target, scoring="roc_auc")
        for lib in (fw, sk)
    ]
    assert np.array_equal(*scores)


@pytest.mark.parametrize(
    "scoring", [["accuracy", "f1_macro"], {"right": "accuracy", "f": "f1_macro"}]
)
@pytest.mark.parametrize("routing", [False, True])
def test_multiple_metrics_are_supported(scoring, routing):
    groups = np.sqrt(np.arange(150) * 7 % 150).astype(int)
    passed = {"params": {"groups": groups}} if routing else {"groups": groups}
    with config_context(enable_metadata_routing=routing):
        ours, theirs = (
            lib.cross_validate(
                SVM, X, y, scoring=scoring, cv=lib.GroupKFold(3), return_train_score=True, **passed
            )
            for lib in (fw, sk)
        )
    assert ours.keys() == theirs.keys()
    assert all(np.array_equal(ours[key], theirs[key]) for key in ours if not key.endswith("time"))
