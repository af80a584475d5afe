"""Inner splitters and early stopping in `evaluate_models` respect groups and times."""

import inspect

import foldwise as fw
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

# The label is noise per group, and the features identify the group.
RNG = np.random.default_rng(0)
GROUPS = RNG.permutation(np.arange(1200) % 200)
NOISE = RNG.normal(size=(200, 4))[GROUPS] + RNG.normal(scale=0.001, size=(1200, 4))
LABELS = RNG.permutation(np.arange(200) % 2)[GROUPS]
OUTER = fw.BalancedGroupKFold(3, random_state=0)
NEAREST = KNeighborsClassifier(1)
# The first column identifies the row.
ROWS = np.c_[np.arange(1200), NOISE]
FITS = []

needs_x_val = pytest.mark.skipif(
    "X_val" not in inspect.signature(HistGradientBoostingClassifier.fit).parameters,
    reason="Histogram boosting takes X_val from scikit-learn 1.7.",
)


@pytest.fixture(autouse=True)
def _clear_fits():
    FITS.clear()


def evaluate_on_noise(model, X=NOISE, **options):
    options = {"cv": OUTER, "groups": GROUPS, "return_estimator": True} | options
    evaluation = fw.evaluate_models({"model": model}, X, LABELS, **options)
    return evaluation.scores["score"].mean(), evaluation.estimators["model"]


def make_search(cv, estimator=NEAREST):
    return sk.GridSearchCV(estimator, {"p": [1, 2]}, cv=cv)


# For each, a function from the inner splitter to a model, and a measure of its inner optimism.
NESTED_MODELS = {
    "search": (make_search, lambda model: model.best_score_ - 0.5),
    "stacking": (
        lambda cv: StackingClassifier([("nearest", NEAREST)], cv=cv),
        lambda model: model.final_estimator_.predict_proba([[1]])[0, 1] - 0.5,
    ),
    "calibration": (
        lambda cv: CalibratedClassifierCV(NEAREST, cv=cv, ensemble=False),
        lambda model: model.predict_proba(NOISE).max() - 0.5,
    ),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("library", [fw, sk])
@pytest.mark.parametrize("name", NESTED_MODELS)
def test_nested_inner_and_outer_scores_equal_random_baseline(name, library, routing):
    if routing and name == "stacking":
        pytest.importorskip("sklearn", "1.6")
    make_model, get_optimism = NESTED_MODELS[name]
    with config_context(enable_metadata_routing=routing):
        score, models = evaluate_on_noise(make_model(library.GroupKFold(3)))
    assert abs(score - 0.5) < 0.1
    assert np.mean(list(map(get_optimism, models))) < 0.15
    assert type(models[0].cv) is library.GroupKFold


@pytest.mark.parametrize("cv", [None, 3, sk.KFold(3), fw.StratifiedKFold(3)])
@pytest.mark.parametrize("name", NESTED_MODELS)
def test_an_inner_row_splitter_leaks_and_warns(name, cv):
    make_model, get_optimism = NESTED_MODELS[name]
    with pytest.warns(UserWarning, match=r"'model' has \w+__cv=.*splits by row"):
        _, models = evaluate_on_noise(
            make_pipeline(make_model(cv)), cv=OUTER.folds(NOISE, LABELS, GROUPS)[:1]
        )
    assert get_optimism(models[0][-1]) > 0.4


class RowSpy(ClassifierMixin, BaseEstimator):
    def __init__(self, p=1):
        self.p = p

    def fit(self, X, y):
        self.rows_, self.classes_ = X[:, 0].astype(int), np.unique(y)
        self.coef_ = np.arange(X.shape[1], 0, -1)
        FITS.append(self.rows_)
        return self

    def predict(self, X):
        FITS.append((self.rows_, X[:, 0].astype(int)))
        return np.zeros(len(X), int)

    def predict_proba(self, X):
        return np.eye(2)[self.predict(X)]


INNER = fw.GroupKFold(2)


class UndeclaredGroupSplitter:
    def split(self, X, y=None, groups=None):
        return INNER.split(X, y, groups)

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2


@pytest.mark.parametrize(
    "model",
    [
        make_search(INNER, RowSpy()),
        make_search(UndeclaredGroupSplitter(), RowSpy()),
        make_pipeline(RFECV(RowSpy(), cv=INNER, step=2), RowSpy()),
        CalibratedClassifierCV(RowSpy(), cv=INNER),
        StackingClassifier([("spy", RowSpy())], RidgeClassifierCV(cv=INNER), cv=INNER),
        VotingClassifier([("search", make_search(INNER, RowSpy()))]),
    ],
)
def test_no_fit_receives_a_test_group(model):
    folds = OUTER.folds(ROWS, LABELS, GROUPS)[1:2]
    evaluate_on_noise(model, ROWS, cv=folds)
    fits = [call for call in FITS if not isinstance(call, tuple)]
    assert len(fits) > 1
    assert not np.isin(GROUPS[np.concatenate(fits)], GROUPS[folds.test(0)]).any()
    predictions = [call for call in FITS if isinstance(call, tuple)]
    assert len(predictions) > 2
    assert not any(np.isin(GROUPS[train], GROUPS[test]).any() for train, test in predictions)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            CalibratedClassifierCV(make_search(INNER), cv=INNER),
            "estimator__cv=.*nested in Calibrated",
        ),
        (BaggingClassifier(make_search(INNER)), "estimator__cv=.*nested in Bagging"),
        (
            sk.GridSearchCV(RidgeClassifierCV(cv=INNER), {"cv": [INNER]}, cv=INNER),
            "cv=.*nested in GridSearchCV",
        ),
    ],
)
def test_splitter_nested_in_a_row_selection_raises_and_names_routing(model, message):
    with pytest.raises(ValueError, match=f"{message}.*enable_metadata_routing"):
        evaluate_on_noise(model)


def test_routing_passes_groups_to_a_nested_splitter():
    model = CalibratedClassifierCV(make_search(INNER), cv=INNER)
    with config_context(enable_metadata_routing=True):
        _, models = evaluate_on_noise(model)
    assert models[0].calibrated_classifiers_[0].estimator.best_score_ < 0.7


def test_inner_splitter_after_a_sampler_raises():
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler()
    with pytest.raises(ValueError, match="nested in RandomUnderSampler"):
        evaluate_on_noise(pipeline.make_pipeline(sampler, make_search(INNER)))


def test_an_inner_group_splitter_without_groups_raises():
    with pytest.raises(ValueError, match="needs groups, but groups is None"):
        evaluate_on_noise(make_search(INNER), cv=3, groups=None)


def make_booster(library, **options):
    if library == "sklearn":
        options = {"max_iter": 30, "n_iter_no_change": 3, "min_samples_leaf": 2} | options
        return HistGradientBoostingClassifier(early_stopping=True, **options)
    module = pytest.importorskip(library)
    options = {"n_estimators": 30, "early_stopping_rounds": 3, "learning_rate": 0.3} | options
    if library == "xgboost":
        return module.XGBClassifier(n_jobs=1, **options)
    if library == "lightgbm":
        return module.LGBMClassifier(n_jobs=1, verbose=-1, min_child_samples=2, **options)
    return module.CatBoostClassifier(
        thread_count=1, verbose=0, allow_writing_files=False, **options
    )


def get_validation_loss(library, model):
    if library == "sklearn":
        return -model.validation_score_.max()
    if library == "xgboost":
        return model.best_score
    name = "valid_0" if library == "lightgbm" else "validation"
    return next(iter(model.best_score_[name].values()))


LIBRARIES = ["xgboost", "lightgbm", "catboost", pytest.param("sklearn", marks=needs_x_val)]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("library", LIBRARIES)
def test_early_stopping_validation_and_test_scores_equal_random_baseline(library):
    model = make_pipeline(StandardScaler(), make_booster(library))
    score, models = evaluate_on_noise(model, validation_size=0.25)
    assert abs(score - 0.5) < 0.1
    assert np.mean([get_validation_loss(library, each[-1]) for each in models]) > 0.6
    assert "fit" not in vars(models[0][-1])
    # With validation rows from the training groups, the same measure shows the leak.
    cv = fw.ShuffleSplit(1, random_state=0)
    _, models = evaluate_on_noise(model, validation_size=0.25, cv=cv, groups=None)
    assert get_validation_loss(library, models[0][-1]) < 0.4


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("library", LIBRARIES)
def test_validation_rows_are_transformed_and_weighted(library):
    weights, cv = 1.0 + 4 * LABELS, fw.TimeSeriesSplit(2).folds(1200)[1:]
    options = {"max_iter" if library == "sklearn" else "n_estimators": 1}
    model = make_pipeline(FunctionTransformer(np.negative), make_booster(library, **options))
    _, (fitted,) = evaluate_on_noise(
        model, cv=cv, groups=None, validation_size=0.25, params={"sample_weight": weights}
    )
    rows = slice(600, 800)
    expected = log_loss(
        LABELS[rows], fitted.predict_proba(NOISE[rows]), sample_weight=weights[rows]
    )
    assert get_validation_loss(library, fitted[-1]) == pytest.approx(expected, rel=1e-4)


class ValidationSpy(HistGradientBoostingClassifier):
    def fit(self, X, y, X_val=None, y_val=None, sample_weight_val=None):
        self.rows_ = [None if rows is None else rows[:, 0].astype(int) for rows in (X, X_val)]
        assert X_val is None or np.array_equal(y_val, LABELS[self.rows_[1]])
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return np.zeros(len(X), int)


SPY = ValidationSpy(early_stopping=True)


def list_subsets(cv, groups=None, model=SPY, X=ROWS, **options):
    """Return the train, validation and test rows of each split."""
    options = {
        "cv": cv,
        "groups": groups,
        "validation_size": 0.2,
        "return_estimator": True,
    } | options
    evaluation = fw.evaluate_models({"spy": model}, X, LABELS, **options)
    subsets = []
    for fitted, (train, test) in zip(evaluation.estimators["spy"], evaluation._folds, strict=True):
        kept, validation = (fitted[-1] if hasattr(fitted, "steps") else fitted).rows_
        assert np.isin(np.r_[kept, validation], train).all()
        assert not np.isin(validation, kept).any()
        subsets.append((kept, validation, test))
    return subsets


@pytest.mark.parametrize(
    "cv",
    [
        OUTER,
        sk.GroupShuffleSplit(2, random_state=0),
        fw.GroupBootstrapOutOfBag(2, random_state=0),
        OUTER.folds(ROWS, LABELS, GROUPS),
        list(sk.GroupKFold(3).split(ROWS, groups=GROUPS)),
        UndeclaredGroupSplitter(),
    ],
)
def test_validation_sets_are_group_disjoint_and_stratified(cv):
    for train, validation, test in list_subsets(cv, GROUPS):
        assert not np.isin(GROUPS[validation], GROUPS[np.r_[train, test]]).any()
        assert len(validation) / len(np.union1d(train, validation)) == pytest.approx(0.2, abs=0.02)
        assert LABELS[validation].mean() == pytest.approx(LABELS[np.unique(train)].mean(), abs=0.05)


@pytest.mark.parametrize(
    "cv",
    [
        3,
        sk.RepeatedKFold(n_splits=2, n_repeats=2),
        sk.ShuffleSplit(2, train_size=0.5),
        fw.BootstrapOutOfBag(2),
        fw.KFold(3).folds(1200),
    ],
)
def test_validation_sets_of_row_splitters_are_stratified(cv):
    for train, validation, _ in list_subsets(cv):
        rows = np.union1d(train, validation)
        assert len(validation) == pytest.approx(0.2 * len(rows), abs=1)
        assert LABELS[validation].sum() == pytest.approx(0.2 * LABELS[rows].sum(), abs=1.5)


@pytest.mark.parametrize(
    ("cv", "groups"), [(fw.ShuffleSplit(8, random_state=0), None), (OUTER, GROUPS)]
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_rare_class_is_excluded_from_validation_set(cv, groups):
    y = np.where(np.arange(1200) < 15, np.arange(1200) + 2, LABELS)

    class ClassSpy(ValidationSpy):
        def fit(self, X, y, X_val=None, y_val=None, sample_weight_val=None):
            FITS.append((X[:, 0].astype(int), X_val[:, 0].astype(int)))
            self.classes_ = np.unique(y)
            return self

    model, options = ClassSpy(early_stopping=True), {"cv": cv, "groups": groups}
    fw.evaluate_models(model, ROWS, y, scoring="accuracy", validation_size=0.3, **options)
    assert len(FITS) > 2
    for train, validation in FITS:
        assert set(y[validation]) == {0, 1}
        assert groups is None or not np.isin(groups[validation], groups[train]).any()


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_callbacks_enable_early_stopping():
    lightgbm, xgboost = map(pytest.importorskip, ("lightgbm", "xgboost"))
    params = {"callbacks": [lightgbm.early_stopping(2, verbose=False)]}
    model = make_booster("lightgbm", early_stopping_rounds=None)
    _, models = evaluate_on_noise(model, validation_size=0.2, params=params)
    assert all(0 < each.best_iteration_ < 20 for each in models)
    callbacks = [xgboost.callback.EarlyStopping(rounds=2)]
    model = make_booster("xgboost", early_stopping_rounds=None, callbacks=callbacks)
    _, models = evaluate_on_noise(model, validation_size=0.2)
    assert all(each.get_booster().num_boosted_rounds() < 20 for each in models)


def test_catboost_validates_on_categorical_columns():
    frame = pd.DataFrame({"id": GROUPS.astype(str), "x": NOISE[:, 0]})
    model, params = make_booster("catboost", n_estimators=5), {"cat_features": ["id"]}
    _, models = evaluate_on_noise(model, frame, validation_size=0.2, params=params)
    assert get_validation_loss("catboost", models[0]) > 0.6


def test_oversized_group_is_in_the_train_set():
    groups = np.where(GROUPS < 90, 0, GROUPS)
    cv = fw.LeaveOneGroupOut().folds(ROWS, groups=groups)[1:6]
    assert not any(0 in groups[validation] for _, validation, _ in list_subsets(cv, groups))


DAYS = np.datetime64("2024-01-01") + GROUPS
ZONED = pd.Series(DAYS).dt.tz_localize("Asia/Tokyo")


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (fw.GroupTimeSeriesSplit(2, test_size=20, gap=5), GROUPS),
        (fw.GroupTimeSeriesSplit(2, test_size=20.0, gap=5.0), GROUPS),
        (fw.GroupTimeSeriesSplit(2, test_size=10.0, gap=2.5), GROUPS / 2),
        (fw.GroupTimeSeriesSplit(2, test_size="20d", gap="5d"), DAYS),
        (fw.GroupTimeSeriesSplit(2, test_size="20d", gap="5d"), DAYS.tolist()),
        (fw.GroupTimeSeriesSplit(2, test_size="20d", gap="5d"), ZONED),
        (fw.GroupTimeSeriesSplit(2, test_size=20), np.c_[GROUPS, GROUPS + 5]),
        (fw.CutoffSplit("2024-06-01", gap="5d"), DAYS),
    ],
)
def test_validation_sets_are_the_latest_times_after_the_gap(cv, groups):
    for train, validation, test in list_subsets(cv, groups):
        assert GROUPS[validation].min() - GROUPS[train].max() == 6
        assert GROUPS[test].min() - GROUPS[validation].max() == 6
        assert len(validation) == pytest.approx(0.2 * 6 * (GROUPS[validation].max() + 1), abs=4)


@pytest.mark.parametrize(
    "cv",
    [
        fw.TimeSeriesSplit(2, gap=7),
        sk.TimeSeriesSplit(2, gap=7),
        fw.TimeSeriesSplit(2, gap=7).folds(1200),
    ],
)
def test_validation_sets_are_the_last_rows_after_the_gap(cv):
    for train, validation, test in list_subsets(cv):
        assert validation.min() - train.max() == test.min() - validation.max() == 8


def test_validation_rows_do_not_depend_on_n_jobs():
    with joblib.parallel_backend("threading"):
        actual = list_subsets(OUTER, GROUPS, n_jobs=2)
    np.testing.assert_equal(actual, list_subsets(OUTER, GROUPS))


def test_validation_rows_skip_the_sampler_of_a_pipeline_subclass():
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler(
        sampling_strategy={0: 10, 1: 10}
    )
    shift = FunctionTransformer(lambda X: X - 5000)
    model = pipeline.make_pipeline(shift, sampler, SPY)
    for train, validation, _ in list_subsets(OUTER, GROUPS, model, X=ROWS + 5000):
        assert (len(train), len(validation) > 100) == (20, True)


def test_only_early_stopping_models_reserve_validation_rows():
    step = FunctionTransformer()
    models = {"on": make_pipeline(step, SPY), "off": make_pipeline(step, ValidationSpy())}
    evaluation = fw.evaluate_models(
        models, ROWS, LABELS, cv=2, validation_size=0.2, return_estimator=True
    )
    assert evaluation.scores["n_train"].tolist() == [480, 480, 600, 600]
    assert [len(evaluation.estimators[name][0][-1].rows_[0]) for name in models] == [480, 600]


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("no model enables early stopping", {"model": LogisticRegression()}),
        ("enables early stopping in estimator", {"model": BaggingClassifier(SPY)}),
        ("fraction between 0 and 1", {"validation_size": 1}),
        ("Remove X_val", {"params": {"X_val": ROWS[:5]}}),
        ("has no hold-out", {"cv": fw.PurgedKFold(3, horizon=1)}),
        (
            "has no hold-out",
            {
                "cv": fw.CrossedSplit([INNER] * 2, shared_ids=False),
                "groups": np.c_[GROUPS, GROUPS % 7],
            },
        ),
        (
            "gap is unknown",
            {"cv": fw.GroupTimeSeriesSplit().folds(1200, groups=DAYS), "groups": DAYS},
        ),
        ("groups is None", {"cv": OUTER.folds(1200, groups=GROUPS)}),
        ("match no recognized", {"cv": list(fw.GroupTimeSeriesSplit().split(DAYS, groups=DAYS))}),
        ("training rows of split 0", {"cv": fw.LeaveOneGroupOut(), "groups": GROUPS % 2}),
    ],
)
def test_validation_size_raises_for_unsupported_splitters(message, options):
    with pytest.raises(ValueError, match=message):
        list_subsets(**{"cv": 3} | options)
