"""What the searches share, when scikit-learn runs them, and how they load and pickle."""

import pickle
import threading
from collections import Counter

import foldwise as fw
import numpy as np
import pytest
from helpers import run_python
from search_helpers import compare_searches
from sklearn import clone, datasets
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline

X, y = datasets.load_iris(return_X_y=True)
NAMES = ["GridSearchCV", "RandomizedSearchCV"]
CALLS = Counter()


@pytest.fixture(autouse=True)
def _clear_calls():
    CALLS.clear()


class ShiftTransformer(TransformerMixin, BaseEstimator):
    def __init__(self, offset=0):
        self.offset = offset

    def fit(self, X, y=None):
        CALLS["fit", self.offset] += 1
        self.offset_ = float(self.offset)
        return self

    def transform(self, X):
        CALLS["transform", self.offset] += 1
        return X + self.offset_


class NonCopyableTransformer(ShiftTransformer):
    def fit(self, X, y=None):
        self.lock_ = threading.Lock()
        return super().fit(X)


MODEL = Pipeline(
    [("first", ShiftTransformer()), ("second", ShiftTransformer(1)), ("model", GaussianNB())]
)
GRID = {"model__var_smoothing": [0, 0.1, 1]}


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", ["accuracy", "f1_macro"]])
@pytest.mark.parametrize("train", [False, True])
def test_each_distinct_prefix_is_fitted_and_applied_once_per_split(scoring, train):
    grid = GRID | {
        "second": [ShiftTransformer(1), "passthrough", ShiftTransformer(2), ShiftTransformer(1)]
    }
    options = {"scoring": scoring, "return_train_score": train, "refit": False}
    fw.GridSearchCV(MODEL, grid, cv=3, **options).fit(X, y)
    expected = {"fit": 3, "transform": 9 if train else 6}
    assert {(call, offset): expected[call] for call in expected for offset in range(3)} == CALLS


def test_a_failed_shared_step_fails_each_of_its_candidates():
    search = fw.GridSearchCV(MODEL, GRID | {"first__offset": ["text", 5]}, cv=2, error_score=0)
    with pytest.warns(FitFailedWarning, match=r"(?s)6 fits failed out of a total of 12.*'text'"):
        search.fit(X, y)
    assert CALLS["fit", "text"] == 2
    assert search.cv_results_["mean_score_time"][:3].tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="could not convert"):
        search.set_params(error_score="raise").fit(X, y)


def test_custom_scorer_supports_non_copyable_pipeline_steps():
    model = clone(MODEL).set_params(first=NonCopyableTransformer())
    compare_searches(model, GRID, X, y, scoring=lambda model, X, y: model.score(X, y))


def test_overridden_run_search_is_called():
    class FirstCandidateSearch(fw.GridSearchCV):
        def _run_search(self, evaluate_candidates):
            evaluate_candidates([{"first__offset": 7}])

    assert FirstCandidateSearch(MODEL, GRID, cv=2).fit(X, y).cv_results_["params"] == [
        {"first__offset": 7}
    ]


def test_subclass_without_overrides_shares_fitted_steps():
    class GridSearchSubclass(fw.GridSearchCV):
        pass

    GridSearchSubclass(MODEL, GRID, cv=2, refit=False).fit(X, y)
    assert CALLS["fit", 0] == 2


@pytest.mark.parametrize("name", NAMES)
def test_a_fitted_search_pickles_without_private_objects(name):
    options = {"n_iter": 2} if name == "RandomizedSearchCV" else {}
    search = getattr(fw, name)(MODEL, GRID, scoring=["accuracy"], refit="accuracy", **options)
    assert isinstance(search, getattr(sk, name))
    assert type(clone(search)) is type(search)
    assert repr(search) == repr(getattr(sk, name)(**search.get_params(deep=False)))
    stored = pickle.dumps(search.fit(X, y))
    assert b"foldwise." not in stored
    assert type(pickle.loads(stored)) is type(search)
    np.testing.assert_array_equal(pickle.loads(stored).predict_proba(X), search.predict_proba(X))


def test_search_in_evaluate_models_receives_groups_and_reports_warnings():
    evaluations = []
    for library in (fw, sk):
        grid = {"var_smoothing": [-1, 0.1, 1]}
        search = library.GridSearchCV(GaussianNB(), grid, cv=fw.GroupKFold(2), error_score=0)
        options = {"cv": fw.GroupKFold(3), "groups": np.arange(150) % 10}
        with pytest.warns(FitFailedWarning) as records:
            evaluations.append(fw.evaluate_models(search, X, y, **options))
        assert len(records) == 3
    np.testing.assert_array_equal(*(each.scores["score"] for each in evaluations))


def test_search_classes_are_imported_lazily():
    run_python(
        """
        import sys, foldwise
        from foldwise import *
        assert {"GridSearchCV", "RandomizedSearchCV"} <= set(dir(foldwise))
        assert not hasattr(foldwise, "HalvingGridSearchCV")
        assert not {"sklearn", "scipy", "joblib"} & set(sys.modules)
        from foldwise import GridSearchCV
        assert "sklearn" in sys.modules
        """
    )


def test_without_scikit_learn_the_error_names_the_extra():
    output = run_python(
        """
        import inspect, sys
        sys.modules["sklearn"] = None
        import foldwise
        from foldwise import *
        inspect.getmembers(foldwise)
        try:
            from foldwise import GridSearchCV
        except ImportError as error:
            print(error)
        """
    )
    assert "'sklearn' extra" in output
