"""Inside other libraries, foldwise's splitters give the same results as scikit-learn's."""

import pickle

import foldwise as fw
import numpy as np
import pytest
from helpers import (
    HAS_REFERENCE,
    make_all_splitters,
    make_split_arguments,
    needs_reference,
    run_python,
)
from sklearn import clone, config_context, datasets
from sklearn import model_selection as sk
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

X, y = datasets.load_wine(return_X_y=True)
# Group sizes are distinct, because older versions of scikit-learn break ties differently.
GROUPS = np.sqrt(np.arange(len(y)) * 7 % len(y)).astype(int).clip(2, 12) - 2
GROUPS[GROUPS.argmin()] = 10
TREE = DecisionTreeClassifier(random_state=0)
GRID = {"max_depth": [1, 2, 4]}


def make_shuffled_cv(library):
    return library.StratifiedKFold(3, shuffle=True, random_state=0)


def make_group_arguments(routing):
    return {"params": {"groups": GROUPS}} if routing else {"groups": GROUPS}


def run_grid_search(library, routing):
    search = sk.GridSearchCV(TREE, GRID, cv=library.GroupKFold(3), n_jobs=2).fit(
        X, y, groups=GROUPS
    )
    return (
        pickle.loads(pickle.dumps(search)).fit(X, y, groups=GROUPS).cv_results_["mean_test_score"]
    )


def run_halving_search(library, routing):
    search = sk.HalvingGridSearchCV(
        TREE, GRID, cv=make_shuffled_cv(library), random_state=0, n_jobs=2
    )
    return search.fit(X, y).cv_results_["mean_test_score"]


def run_learning_curve(library, routing):
    cv = library.GroupShuffleSplit(3, random_state=0)
    return sk.learning_curve(TREE, X, y, cv=cv, n_jobs=2, **make_group_arguments(routing))[2]


def run_calibration(library, routing):
    return (
        CalibratedClassifierCV(GaussianNB(), cv=make_shuffled_cv(library), n_jobs=2)
        .fit(X, y)
        .predict_proba(X)
    )


def run_feature_elimination(library, routing):
    selector = RFECV(TREE, step=4, cv=library.StratifiedGroupKFold(3), n_jobs=2)
    return selector.fit(X, y, groups=GROUPS).cv_results_["mean_test_score"]


def run_stacking(library, routing):
    models = [("tree", TREE), ("bayes", GaussianNB())]
    return (
        StackingClassifier(models, cv=library.StratifiedKFold(3), n_jobs=2)
        .fit(X, y)
        .predict_proba(X)
    )


def run_nested_cv(library, routing):
    search = sk.GridSearchCV(TREE, GRID, cv=library.GroupKFold(2))
    options = (
        make_group_arguments(routing)
        if routing
        else {"groups": GROUPS, "params": {"groups": GROUPS}}
    )
    return sk.cross_val_score(search, X, y, cv=library.LeaveOneGroupOut(), n_jobs=2, **options)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "run_workflow",
    [
        run_grid_search,
        run_halving_search,
        run_learning_curve,
        run_calibration,
        run_feature_elimination,
        run_stacking,
        run_nested_cv,
    ],
)
def test_meta_estimator_results_equal_sklearn(run_workflow, routing):
    if (
        routing
        and run_workflow in (run_learning_curve, run_feature_elimination)
        and not HAS_REFERENCE
    ):
        pytest.skip("older versions have no routing here")
    with config_context(enable_metadata_routing=routing):
        actual, expected = run_workflow(fw, routing), run_workflow(sk, routing)
    assert np.isfinite(actual).all()
    assert np.array_equal(actual, expected)


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_lightgbm_cv_results_equal_sklearn():
    lightgbm = pytest.importorskip("lightgbm")
    options = {"objective": "multiclass", "num_class": 3, "verbose": -1, "num_threads": 1}
    candidates = (make_shuffled_cv(sk), make_shuffled_cv(fw), make_shuffled_cv(fw).folds(X, y))
    expected, *actual = (
        lightgbm.cv(options, lightgbm.Dataset(X, y), 3, folds=cv) for cv in candidates
    )
    assert actual == [expected, expected]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "BalancedGroupKFold-repeated",
        "BalancedGroupShuffleSplit",
        "GroupBootstrapOutOfBag",
        "HashKFold",
        "GroupTimeSeriesSplit",
        "PurgedGroupKFold",
        "CutoffSplit",
        "LeaveLastOut",
        "CrossedSplit",
        "SpatialKFold-buffered",
    ],
)
def test_grid_search_scores_are_equal_for_splitter_folds_and_list(name, routing):
    cv = make_all_splitters()[name]
    groups = make_split_arguments(cv, X, y, GROUPS)[2]
    with config_context(enable_metadata_routing=routing):
        direct = sk.GridSearchCV(TREE, GRID, cv=cv).fit(X, y, groups=groups)
        by_folds = clone(sk.GridSearchCV(TREE, GRID, cv=cv.folds(X, y, groups))).fit(X, y)
    by_list = sk.GridSearchCV(TREE, GRID, cv=list(cv.split(X, y, groups))).fit(X, y)
    for search in (direct, by_folds):
        assert np.array_equal(
            search.cv_results_["mean_test_score"], by_list.cv_results_["mean_test_score"]
        )


@pytest.mark.parametrize("name", make_all_splitters())
def test_splitters_are_instances_of_sklearn_classes(name):
    cv = make_all_splitters()[name]
    sklearn_class = vars(sk).get(type(cv).__name__, sk.BaseCrossValidator)
    assert isinstance(cv, sklearn_class)
    for base in (sk.BaseCrossValidator, sk.BaseShuffleSplit, sk.KFold):
        assert isinstance(cv, base) == issubclass(sklearn_class, base)


@needs_reference
def test_calibration_detects_leave_one_out():
    with pytest.raises(ValueError, match="LeaveOneOut"):
        CalibratedClassifierCV(GaussianNB(), cv=fw.LeaveOneOut()).fit(X, y)


@pytest.mark.parametrize("protocol", [0, 5])
def test_unpickling_registers_virtual_subclass(protocol):
    assert run_python(f"""
        import pickle, foldwise
        stored = pickle.dumps(foldwise.LeaveOneOut(), {protocol})
        from sklearn.model_selection import LeaveOneOut
        print(issubclass(foldwise.LeaveOneOut, LeaveOneOut))
        print(isinstance(pickle.loads(stored), LeaveOneOut))
    """).split() == ["False", "True"]


def test_request_alias_persists_through_clone_and_pickle():
    with config_context(enable_metadata_routing=True):
        actual, expected = (
            sk.GridSearchCV(TREE, GRID, cv=lib.GroupKFold(3).set_split_request(groups="site"))
            for lib in (fw, sk)
        )
        actual = pickle.loads(pickle.dumps(clone(actual)))
        assert (
            actual.fit(X, y, site=GROUPS).best_score_ == expected.fit(X, y, site=GROUPS).best_score_
        )


def test_invalid_metadata_requests_raise_as_in_sklearn():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        fw.GroupKFold().set_split_request(groups=True)
    with config_context(enable_metadata_routing=True):
        with pytest.raises(TypeError, match="weights"):
            fw.GroupKFold().set_split_request(weights=True)
        with pytest.raises(ValueError, match="alias"):
            fw.GroupKFold().set_split_request(groups="not a name")


def test_subclass_declares_requests_as_in_scikit_learn():
    def get_split_requests(library):
        class GroupRequestingKFold(library.KFold):
            __metadata_request__split = {"groups": True}  # noqa: RUF012

            def split(self, X, y=None, groups=None, weights=None):
                return super().split(X)

        before = GroupRequestingKFold().get_metadata_routing().split.requests
        return before, GroupRequestingKFold().set_split_request(
            weights="w"
        ).get_metadata_routing().split.requests

    with config_context(enable_metadata_routing=True):
        assert get_split_requests(fw) == get_split_requests(sk)
