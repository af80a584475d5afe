"""Out-of-fold predictions."""

import weakref

import foldwise as fw
import numpy as np
import pytest
from sklearn import config_context, datasets
from sklearn import model_selection as sk
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

X, y = datasets.load_iris(return_X_y=True)
GROUPS = np.arange(150) % 12


@pytest.mark.parametrize(
    ("model", "data", "method"),
    [
        (Ridge(), X, "predict"),
        (GaussianNB(), X, "predict_proba"),
        (SVC(kernel="precomputed"), X @ X.T, "decision_function"),
    ],
)
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_predictions_equal_cross_val_predict_for_a_partition(model, data, method, n_jobs):
    options = {
        "cv": fw.GroupKFold(3),
        "groups": GROUPS,
        "method": method,
        "params": {"sample_weight": GROUPS + 1},
    }
    result = fw.out_of_fold_predictions(model, data, y, n_jobs=n_jobs, **options)
    assert np.array_equal(
        result["prediction"], sk.cross_val_predict(model, data, y, **options)[result["row"]]
    )


@pytest.mark.parametrize(
    "cv",
    [
        fw.TimeSeriesSplit(4),
        fw.ShuffleSplit(3, random_state=0),
        fw.BootstrapOutOfBag(2, random_state=0),
    ],
)
def test_probabilities_have_a_column_per_class_for_any_splitter(cv):
    names = np.array(["z", "m", "a"])[y]
    result = fw.out_of_fold_predictions(GaussianNB(), X, names, cv=cv, method="predict_proba")
    for split, (train, test) in enumerate(cv.split(X)):
        in_split, model = result["split"] == split, GaussianNB().fit(X[train], names[train])
        assert np.array_equal(result["row"][in_split], test)
        expected = dict(zip(model.classes_, model.predict_proba(X[test]).T, strict=True))
        assert np.array_equal(
            result["prediction"][in_split].T, [expected.get(name, 0 * test) for name in "amz"]
        )
    assert (np.diff(result["split"]) >= 0).all()


def test_missing_class_is_padded_per_output_and_raises_for_decision_function():
    tree, cv = DecisionTreeClassifier(random_state=0), fw.TimeSeriesSplit(2)
    result = fw.out_of_fold_predictions(tree, X, np.c_[y, y > 0], cv=cv, method="predict_proba")
    assert [each.shape for each in result["prediction"]] == [(100, 3), (100, 2)]
    with pytest.raises(ValueError, match="2 of the 3 classes"):
        fw.out_of_fold_predictions(SVC(), X, y, cv=fw.KFold(3), method="decision_function")


def test_groups_are_routed_to_splitter_and_nested_search():
    search = sk.GridSearchCV(Ridge(), {"alpha": [1, 99]}, cv=fw.GroupKFold(2))
    with config_context(enable_metadata_routing=True):
        for model in (search, Ridge()):
            expected = sk.cross_val_predict(
                model, X, y, cv=fw.GroupKFold(3), params={"groups": GROUPS}
            )
            for arguments in ({"groups": GROUPS}, {"params": {"groups": GROUPS}}):
                result = fw.out_of_fold_predictions(model, X, y, cv=fw.GroupKFold(3), **arguments)
                assert np.array_equal(result["prediction"], expected[result["row"]])


def test_fitted_models_are_released():
    live_models, counts = weakref.WeakSet(), []

    class TrackedRidge(Ridge):
        def fit(self, X, y):
            live_models.add(self)
            counts.append(len(live_models))
            return super().fit(X, y)

    fw.out_of_fold_predictions(TrackedRidge(), X, y, cv=10)
    assert counts == [1] * 10
