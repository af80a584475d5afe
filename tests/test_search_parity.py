"""The searches against scikit-learn's, bit for bit."""

import re
import warnings

import foldwise as fw
import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from search_helpers import compare_searches
from sklearn import config_context, datasets, metrics
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

X, y = datasets.make_classification(60, 6, n_informative=4, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 2, len(y))


def double_in_place(X):
    X *= 2
    return X


def take_strided_view(X):
    return np.asarray(X)[:, ::-2]


def score_pipeline(model, X, y):
    """Depends on each step, and on the raw rows."""
    assert type(model) is Pipeline
    return np.sum(np.asarray(model[:-1].transform(X))) + np.sum(np.asarray(X))


def score_after_refit(model, X, y):
    score = model.score(X, y)
    model.fit(X, y)
    return {"accuracy": score, "size": len(model.steps)}


def sum_margins(y, margins):
    """Differs if any margin differs in its last bit."""
    return float(np.sum(np.asarray(margins, float).view(np.int64) % 1009))


class SizeLimitedTransformer(TransformerMixin, BaseEstimator):
    """Fails on the first of the two splits of 59 rows."""

    def fit(self, X, y=None):
        if len(X) == 29:
            raise ValueError("too few rows")
        self.is_fitted_ = True
        return self

    def transform(self, X):
        return X


MARGINS = metrics.make_scorer(sum_margins, response_method=("decision_function", "predict_proba"))
TRANSFORMERS = [
    "passthrough",
    FunctionTransformer(double_in_place),
    FunctionTransformer(take_strided_view),
    MinMaxScaler(copy=False),
    PCA(2, random_state=0),
    SelectKBest(k=2),
    SizeLimitedTransformer(),
    StandardScaler(),
    StandardScaler(copy=False),
    StandardScaler().set_output(transform="pandas"),
]
MODELS = [
    (ExtraTreesClassifier(random_state=0), {"n_estimators": [1, 3, 0]}),
    (GaussianNB(), {"var_smoothing": [1e-9, 1]}),
    (LogisticRegression(), {"C": [1, -1]}),
    (RidgeClassifier(copy_X=False), {"alpha": [0.1, 10]}),
    (RidgeClassifier(), {"alpha": [0.1, 10]}),
]
SCORINGS = [
    (None, True),
    ("neg_log_loss", False),
    (MARGINS, True),
    (["accuracy", "roc_auc"], "roc_auc"),
    ({"margins": MARGINS, "loss": "neg_log_loss"}, "margins"),
    ({"margins": MARGINS, "steps": score_pipeline}, False),
    (score_pipeline, lambda results: 0),
    (score_after_refit, "accuracy"),
]
CONTAINERS = [np.array, np.asfortranarray, np.float32, pd.DataFrame]


def check_random_search(seed):
    rng = np.random.default_rng(seed)

    def draw(values, count=1):
        return [values[index] for index in rng.choice(len(values), count, replace=False)]

    ((model, params),), ((scoring, refit),) = draw(MODELS), draw(SCORINGS)
    steps = [("first", "passthrough"), ("second", StandardScaler()), ("model", model)]
    model_grid = {f"model__{name}": values for name, values in params.items()}
    random_grid = {"first": draw(TRANSFORMERS, 2), "second": draw(TRANSFORMERS)} | model_grid
    data = draw(CONTAINERS)[0](X[:59])
    # A refit in place would change a frame between the two searches.
    refit = refit if isinstance(data, np.ndarray) else False
    options = {"return_train_score": bool(rng.integers(2)), "error_score": draw([np.nan, -1e9])[0]}
    options |= {"scoring": scoring, "refit": refit}
    model, grid = Pipeline(steps), [{}, random_grid]
    try:
        searches = compare_searches(model, grid, data, y[:59], **options)
    except (AttributeError, TypeError, ValueError) as error:
        # Some combinations are errors, such as log loss for a model without probabilities.
        for library in (fw, sk):
            with warnings.catch_warnings(action="ignore"), pytest.raises(type(error)):
                library.GridSearchCV(model, grid, cv=2, **options).fit(data.copy(), y[:59])
        return
    if refit:
        np.testing.assert_array_equal(*(search.predict(X.copy()) for search in searches))


@pytest.mark.parametrize("seed", range(40))
def test_random_pipelines_and_grids_match_sklearn(seed):
    check_random_search(seed)


@pytest.mark.parametrize("step", TRANSFORMERS[1:4])
@pytest.mark.parametrize(
    "options",
    [
        {"scoring": MARGINS},
        {"scoring": MARGINS, "return_train_score": True},
        {"scoring": {"first": "accuracy", "second": MARGINS}},
    ],
)
def test_views_and_in_place_steps_are_supported(step, options):
    model = make_pipeline(step, LogisticRegression())
    compare_searches(model, {"logisticregression__C": [1, 2]}, X, y, refit=False, **options)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "cv",
    [sk.KFold(3), sk.KFold(3, shuffle=True, random_state=0), sk.ShuffleSplit(2, random_state=0)],
)
def test_train_scores_on_a_large_float_frame_match_sklearn(cv, order):
    values = np.random.default_rng(0).normal(size=(60_000, 5))
    frame = pd.DataFrame(np.array(values[:, 1:], order=order), copy=False)
    target = values[:, 0] + values[:, 1]
    compare_searches(Ridge(), {"alpha": [1, 1e4]}, frame, target, cv=cv, return_train_score=True)


@pytest.mark.parametrize("random_state", [0, None])
def test_randomized_candidates_are_drawn_before_the_splits(random_state):
    results = []
    for library in (fw, sk):
        np.random.seed(1)
        search = library.RandomizedSearchCV(
            Ridge(), {"alpha": stats.expon()}, n_iter=3, cv=sk.KFold(2, shuffle=True)
        )
        search.set_params(random_state=random_state).fit(X, y)
        results.append((search.cv_results_["params"], search.best_score_))
    assert results[0] == results[1]


@pytest.mark.parametrize("scoring", [None, "roc_auc", ["accuracy", "neg_log_loss"]])
def test_sample_weight_is_supported(scoring):
    options = {"scoring": scoring, "refit": False, "return_train_score": True}
    fit_params = {"sample_weight": WEIGHTS}
    compare_searches(LogisticRegression(), {"C": [1, 2]}, X, y, fit_params=fit_params, **options)
    model, grid = make_pipeline(StandardScaler(), GaussianNB()), {"gaussiannb__priors": [None]}
    fit_params = {"standardscaler__sample_weight": WEIGHTS, "gaussiannb__sample_weight": WEIGHTS}
    compare_searches(model, grid, X, y, fit_params=fit_params, **options)


@pytest.mark.parametrize("metric_count", [0, 1, 2])
def test_metadata_routing_is_supported(metric_count):
    with config_context(enable_metadata_routing=True):
        final = GaussianNB().set_fit_request(sample_weight="fit_weight")
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=True),
            final.set_score_request(sample_weight=True),
        )
        weighted = metrics.get_scorer("accuracy").set_score_request(sample_weight=True)
        plain = metrics.get_scorer("roc_auc").set_score_request(sample_weight=False)
        scoring = [None, weighted, {"weighted": weighted, "plain": plain}][metric_count]
        params = {"sample_weight": WEIGHTS, "fit_weight": WEIGHTS**3, "groups": np.arange(60) % 7}
        grid, options = {"gaussiannb__var_smoothing": [0, 1]}, {"refit": False, "scoring": scoring}
        compare_searches(model, grid, X, y, fit_params=params, cv=fw.GroupKFold(2), **options)


@pytest.mark.parametrize("container", [np.asarray, sparse.coo_matrix])
def test_grid_supports_precomputed_and_other_kernels(container):
    compare_searches(SVC(), {"kernel": ["precomputed", "rbf"]}, container(X @ X.T), y)


@pytest.mark.parametrize("target", [y, np.c_[y, 1 - y]])
def test_default_score_of_nearest_neighbours_matches_sklearn(target):
    compare_searches(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, X, target)


def test_text_and_unsupervised_models_are_supported():
    texts = [" ".join(f"word{int(value * 2) + 20}" for value in row) for row in X]
    model = make_pipeline(CountVectorizer(), TfidfTransformer(), MultinomialNB())
    grid = {"countvectorizer__min_df": [1, 3], "multinomialnb__alpha": [0.1, 1]}
    compare_searches(model, grid, texts, y.tolist(), scoring=MARGINS, return_train_score=True)
    model = make_pipeline(StandardScaler(), KMeans(n_init=1, random_state=0))
    compare_searches(model, {"kmeans__n_clusters": [2, 3]}, X)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_with_shuffled_rows_are_supported(library):
    frame = pd.DataFrame(X, columns=list("abcdef"), index=np.argsort(WEIGHTS))
    target = pd.Series(np.array(["no", "yes"])[y], frame.index)
    if library == "polars":
        polars = pytest.importorskip("polars")
        frame, target = polars.DataFrame(frame.to_dict("list")), polars.Series(target.tolist())
    model, grid = make_pipeline(StandardScaler(), SVC()), {"svc__C": [1, 2]}
    search, _ = compare_searches(model, grid, frame, target, scoring=MARGINS)
    assert search.feature_names_in_.tolist() == list("abcdef")


@pytest.mark.parametrize(
    "split",
    [
        (np.arange(60) < 40, np.arange(60) >= 40),
        (list(range(40)), [-1, -2, -3]),
        (np.arange(40, dtype=np.int32).repeat(2), np.arange(59, 30, -1)),
        (np.arange(40), np.arange(0)),
    ],
)
def test_explicit_splits_are_supported(split):
    compare_searches(Ridge(), {"alpha": [1, 2]}, X, y, cv=[split])


class DerivedAttributeClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, label=0):
        self.label, self.prediction = label, label

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.prediction)


def test_nonconforming_estimators_are_supported():
    compare_searches(DerivedAttributeClassifier(), {"label": [0, 5]}, X, y)
    # It has no fitted attribute, which a recent `Pipeline` reports as an error.
    compare_searches(make_pipeline(StandardScaler(), DerivedAttributeClassifier()), {}, X, y)


def test_an_inner_search_validates_its_candidates_on_each_split():
    inner = sk.GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2.5, 1]}, cv=2)
    compare_searches(inner, {"refit": [True]}, X, y, cv=3, scoring="neg_log_loss")


@pytest.mark.parametrize("step", [StandardScaler(), FunctionTransformer(double_in_place)])
@pytest.mark.parametrize(("backend", "n_jobs"), [("threading", 4), ("loky", 2)])
def test_parallel_results_equal_reference(backend, n_jobs, step):
    model = make_pipeline(step, ExtraTreesClassifier(random_state=0))
    grid = {"extratreesclassifier__n_estimators": [1, 2], "extratreesclassifier__max_depth": [1, 0]}
    with joblib.parallel_backend(backend):
        options = {"cv": 3, "return_train_score": True, "refit": False, "error_score": 0}
        actual = fw.GridSearchCV(model, grid, n_jobs=n_jobs, **options)
        with pytest.warns(match="6 fits failed out of a total of 12"):
            actual.fit(X, y)
    _, expected = compare_searches(model, grid, X, y, **options)
    for key in ("mean_test_score", "mean_train_score"):
        np.testing.assert_array_equal(actual.cv_results_[key], expected.cv_results_[key])


@pytest.mark.parametrize("verbose", [1, 2, 3, 10])
@pytest.mark.parametrize("scoring", [None, ["accuracy", "f1"]])
@pytest.mark.parametrize("train", [False, True])
def test_verbose_prints_expected_lines(capsys, verbose, scoring, train):
    outputs, grid = [], [{}, {"var_smoothing": [1], "priors": [None]}]
    for library in (fw, sk):
        options = {"scoring": scoring, "verbose": verbose, "return_train_score": train}
        library.GridSearchCV(GaussianNB(), grid, cv=2, refit=False, **options).fit(X, y)
        outputs.append(sorted(re.sub(r"\d\.\ds", "", capsys.readouterr().out).splitlines()))
    assert outputs[0] == outputs[1]
