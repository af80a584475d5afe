"""The evaluation loop: shared steps, isolation, failures, workers, progress and the result."""

import io
import pickle
import subprocess
import sys
import threading
import warnings
import weakref
from functools import partial
from itertools import starmap

import foldwise as fw
import joblib
import numpy as np
import pandas as pd
import pytest
from foldwise import _progress as progress
from foldwise._evaluation.data.dataset import SplitIndices, make_dataset
from foldwise._evaluation.loop import task_runner
from foldwise._evaluation.loop.scheduler import divide_tasks, fit_candidates
from foldwise._evaluation.models.candidates import CandidateModel, plan_chains
from scipy import sparse
from sklearn import clone, datasets, metrics
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

X, y = datasets.load_iris(return_X_y=True)
CV = fw.StratifiedKFold(3, shuffle=True, random_state=0)
CALLS = []


@pytest.fixture(autouse=True)
def _clear_calls():
    CALLS.clear()


class ShiftTransformer(TransformerMixin, BaseEstimator):
    def __init__(self, offset=0):
        self.offset = offset

    def fit(self, X, y=None):
        CALLS.append(("fit", self.offset))
        if self.offset == "fail":
            raise KeyError("bad offset")
        if self.offset == 9:
            warnings.warn("large offset", FutureWarning, stacklevel=1)
        self.row_count_ = len(X)
        return self

    def transform(self, X):
        CALLS.append(("transform", self.offset))
        return X + self.offset


class CountingBayes(GaussianNB):
    def predict(self, X):
        CALLS.append("predict")
        return super().predict(X)

    def predict_proba(self, X):
        CALLS.append("predict_proba")
        return super().predict_proba(X)


def make_chain(*offsets):
    steps = [
        ShiftTransformer(offset) if offset is not None else "passthrough" for offset in offsets
    ]
    return make_pipeline(*steps, CountingBayes())


@pytest.mark.parametrize("scoring", [None, ["accuracy", "f1_macro", "neg_log_loss", "roc_auc_ovr"]])
def test_each_prefix_and_each_response_is_computed_once_per_split(scoring):
    offsets = [(1, 2), (3,), (1, None, 2), (1, 4), (None, 3), ()]
    models = {str(each): make_chain(*each) for each in offsets}
    scores = fw.evaluate_models(models, X, y, cv=CV, scoring=scoring).scores
    assert [call[1] for call in CALLS if call[0] == "fit"] == [1, 2, 4, 3] * 3
    assert [CALLS.count(("transform", offset)) for offset in (1, 2, 3, 4)] == [2 * 3] * 4
    assert CALLS.count("predict") == CALLS.count("predict_proba") == 6 * 3
    assert scores["model"].tolist() == np.repeat(list(models), 3).tolist()
    assert list(scores)[:5] == ["model", "split", "n_train", "n_test", "fit_time"]
    assert (scores["split"].tolist(), set(scores["n_train"])) == ([0, 1, 2] * 6, {100})


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        (ShiftTransformer(1), ShiftTransformer(1.0), False),
        (ShiftTransformer(np.zeros(2000)), ShiftTransformer(np.zeros(2000)), True),
        (ShiftTransformer(np.zeros(2000)), ShiftTransformer(np.eye(2000)[999]), False),
        (StandardScaler(), StandardScaler().set_output(transform="pandas"), False),
        (FunctionTransformer(lambda X: X), FunctionTransformer(lambda X: -X), False),
        (FunctionTransformer(np.log1p), FunctionTransformer(np.log1p), True),
        (make_pipeline(PCA(2)), make_pipeline(PCA(2)), True),
        (make_pipeline(PCA(2)), make_pipeline(PCA(3)), False),
    ],
)
def test_steps_are_shared_only_if_equal(first, second, is_shared):
    candidates = [
        CandidateModel(clone(make_pipeline(step, Ridge())), {}) for step in (first, second)
    ]
    chains = plan_chains(candidates)
    assert (chains[0].prefix_ids == chains[1].prefix_ids) == is_shared


def test_frozen_steps_with_equal_parameters_are_not_shared():
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator
    models = {
        str(start): make_pipeline(frozen(PCA(1).fit(X[start : start + 5])), GaussianNB())
        for start in (0, 100)
    }
    expected = np.concatenate([sk.cross_val_score(each, X, y, cv=CV) for each in models.values()])
    np.testing.assert_array_equal(fw.evaluate_models(models, X, y, cv=CV).scores["score"], expected)


def overwrite_input(data):
    if sparse.issparse(data):
        data.data[:] = 0
    elif isinstance(data, list):
        for row in data:
            row[:] = [0] * len(row)
    else:
        getattr(data, "iloc", data)[:] = 0
    return data


class OverwritingRidge(Ridge):
    def fit(self, X, y, sample_weight=None):
        super().fit(X, y)
        for data in (X, y, sample_weight):
            overwrite_input(data)
        return self

    def predict(self, X):
        return super().predict(overwrite_input(X))


def overwrite_and_score(model, X, y, sample_weight=None):
    for data in (X, y, sample_weight):
        overwrite_input(data)
    return 0


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_writing_into_the_input_does_not_affect_other_models(container):
    shared, data, new_data = FunctionTransformer(), container(X), container(X[:5])
    clean = {"bare": Ridge(), "pipeline": make_pipeline(shared, Ridge())}
    writers = {
        "bare writer": OverwritingRidge(),
        "first step": make_pipeline(FunctionTransformer(overwrite_input), Ridge()),
        "middle step": make_pipeline(shared, FunctionTransformer(overwrite_input), Ridge()),
        "last step": make_pipeline(shared, OverwritingRidge()),
    }
    options = {"cv": fw.KFold(2, shuffle=True, random_state=0), "X_new": new_data}
    options["params"] = {"sample_weight": y + 1.0}
    expected = fw.evaluate_models(clean, data, y, scoring="r2", **options)
    scoring = {"writer": overwrite_and_score, "r2": "r2"}
    actual = fw.evaluate_models(writers | clean, data, y, scoring=scoring, **options)
    np.testing.assert_array_equal(actual.scores["r2"][-4:], expected.scores["r2"])
    for name in clean:
        np.testing.assert_equal(actual.get_predictions(name), expected.get_predictions(name))
        np.testing.assert_equal(
            actual.get_new_predictions(name), expected.get_new_predictions(name)
        )


def test_pipeline_subclass_is_fitted_without_sharing_steps():
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler(random_state=0)
    model = pipeline.make_pipeline(ShiftTransformer(1), sampler, GaussianNB())
    scores = fw.evaluate_models({"a": model, "b": model}, X[30:], y[30:], cv=CV).scores["score"]
    assert CALLS.count(("fit", 1)) == 6
    np.testing.assert_array_equal(scores[3:], sk.cross_val_score(model, X[30:], y[30:], cv=CV))


def test_returned_models_are_independent_fitted_pipelines():
    models = {"a": make_chain(1, None), "b": make_chain(1)}
    evaluation = fw.evaluate_models(models, X, y, cv=CV, return_estimator=True)
    first, second = evaluation.estimators["a"][2], evaluation.estimators["b"][2]
    assert (type(first), first[1], first[0].row_count_) == (Pipeline, "passthrough", 100)
    assert first[0] is not second[0]
    assert not hasattr(models["a"][0], "row_count_")
    table = evaluation.get_predictions("a")
    np.testing.assert_array_equal(first.predict(X[table["row"][100:]]), table["prediction"][100:])
    assert fw.evaluate_models(models, X, y, cv=CV).estimators is None


def test_loop_retains_one_transform_chain_and_no_model():
    references, counts = [], []

    class TrackedShift(ShiftTransformer):
        def fit_transform(self, X, y=None):
            counts.append(sum(reference() is not None for reference in references))
            transformed = X + self.offset
            references.extend([weakref.ref(transformed), weakref.ref(self)])
            return transformed

    models = {
        f"{first}{second}": make_pipeline(TrackedShift(first), TrackedShift(second), GaussianNB())
        for second in range(2)
        for first in range(3)
    }
    fw.evaluate_models(models, X, y, cv=CV)
    assert counts == [0, 2, 2] * 9


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_fit_error_names_the_model_and_the_split(n_jobs):
    models = {"good": make_chain(1), "bad": make_chain("fail")}
    message = r"Model 'bad' failed to fit on split \d. KeyError: 'bad offset'"
    with joblib.parallel_backend("threading", 1), pytest.raises(RuntimeError, match=message):
        fw.evaluate_models(models, X, y, cv=50, n_jobs=n_jobs)
    assert CALLS.count(("fit", 1)) < (25 if n_jobs else 2)


def test_invalid_parameters_and_failed_scorers_raise():
    with pytest.raises(RuntimeError, match=r"'bad' failed to fit on split 0.*'C' parameter"):
        fw.evaluate_models({"good": SVC(), "bad": SVC(C=-1)}, X, y, cv=CV)
    with pytest.raises(RuntimeError, match=r"'SVC' failed to predict or score.*SVC has none of"):
        fw.evaluate_models(SVC(), X, y, cv=CV, scoring="neg_log_loss")


def run_candidates(models, on_fit, on_error=None):
    candidates, folds = [CandidateModel(model, {}) for model in models], CV.folds(X, y)[:1]
    splits, callbacks = starmap(SplitIndices, folds), task_runner.FitCallbacks(on_fit, on_error)
    results = fit_candidates(candidates, make_dataset(X, y), splits, 1, callbacks)
    return sorted(results, key=lambda result: result.candidate_index)


def test_loop_continues_after_shared_step_fails():
    models = [make_chain("fail", 1), make_chain(2), make_chain("fail", 3), make_chain("fail")]
    results = run_candidates(models, lambda _: "fitted", lambda error, *_: type(error))
    assert [result.value for result in results] == [KeyError, "fitted", KeyError, KeyError]
    assert [call[1] for call in CALLS if call[0] == "fit"] == ["fail", 2]


def test_shared_time_is_divided_among_the_candidates(monkeypatch):
    monkeypatch.setattr(task_runner, "perf_counter", lambda: 6.0 * CALLS.count(("fit", 1)))
    models = [make_chain(1), make_chain(2), make_chain(1, 3), make_chain(1)]
    assert [result.fit_time for result in run_candidates(models, id)] == [2, 0, 2, 2]


def test_train_scores_use_the_transform_of_the_training_rows():
    model, scorer = make_pipeline(StandardScaler(copy=False), SVC()), metrics.get_scorer("accuracy")
    (result,) = run_candidates([model], lambda fitted: fitted.compute_score(scorer, {}, "train"))
    train, _ = next(CV.split(X, y))
    assert result.value == clone(model).fit(X[train], y[train]).score(X[train], y[train])


@pytest.mark.parametrize(
    ("split_count", "worker_count", "sizes"),
    [(2, 2, [4, 4]), (3, 2, [4, 4, 2, 2]), (1, 8, [1, 1, 1, 1])],
)
def test_tasks_are_divided_only_for_idle_workers(split_count, worker_count, sizes):
    chains = plan_chains([CandidateModel(make_chain(1, offset), {}) for offset in range(4)])
    tasks = divide_tasks(chains, [None] * split_count, split_count, worker_count)
    assert [len(task.chains) for task in tasks] == sizes


def evaluate_three_models(**options):
    estimators = [LogisticRegression(), SVC(), DecisionTreeClassifier(random_state=0)]
    models = {type(each).__name__: make_pipeline(StandardScaler(), each) for each in estimators}
    evaluation = fw.evaluate_models(models, X, y, cv=CV, X_new=X[::7], **options)
    methods = evaluation.get_predictions, evaluation.get_new_predictions
    return [evaluation.scores | {"fit_time": 0}, *(get(name) for get in methods for name in models)]


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_results_do_not_depend_on_n_jobs(backend):
    with joblib.parallel_backend(backend):
        actual = evaluate_three_models(n_jobs=2)
    np.testing.assert_equal(actual, evaluate_three_models())


def test_results_are_identical_on_dask():
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(n_workers=1, **options), joblib.parallel_backend("dask"):
        actual = evaluate_three_models(n_jobs=2)
    np.testing.assert_equal(actual, evaluate_three_models())


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_warnings_are_emitted_and_recorded(n_jobs):
    models = {"a": make_chain(9), "b": make_chain(1), "c": make_chain(9, 1)}
    with joblib.parallel_backend("threading"), warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        hook = warnings.showwarning
        evaluation = fw.evaluate_models(models, X, y, cv=CV, groups=y, n_jobs=n_jobs)
        assert warnings.showwarning is hook
    assert {each.category for each in shown} == {UserWarning, FutureWarning}
    ignored_groups, *entries = evaluation._data.warnings
    assert (ignored_groups.model, ignored_groups.category) == (None, "UserWarning")
    assert entries == [(name, "FutureWarning", "large offset", [0, 1, 2]) for name in "ac"]


@pytest.mark.parametrize(
    ("option", "is_terminal", "delay", "is_shown"),
    [
        (None, True, 0, True),
        (None, True, 1e9, False),
        (None, False, 0, False),
        (True, False, 1e9, True),
        (False, True, 0, False),
    ],
)
def test_progress_bar_depends_on_option_terminal_and_delay(
    monkeypatch, option, is_terminal, delay, is_shown
):
    pytest.importorskip("tqdm")
    stream = io.StringIO()
    stream.isatty = partial(bool, is_terminal)
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    fw.evaluate_models({"a": Ridge(), "b": Ridge()}, X, y, cv=3, progress=option)
    assert "6/6" in stream.getvalue() if is_shown else not stream.getvalue()


def test_predictions_of_a_shuffled_frame_contain_its_index_and_true_values():
    frame = (
        pd.DataFrame(X).assign(label=np.array(["z", "m", "a"])[y]).sample(frac=1, random_state=0)
    )
    labels = frame.pop("label")
    table = fw.evaluate_models(GaussianNB(), frame, labels, cv=CV).get_predictions()
    names = ["row", "index", "split", "y_true", "prediction"]
    assert list(table) == [*names, "probability_a", "probability_m", "probability_z"]
    assert labels.loc[table["index"]].tolist() == table["y_true"].tolist()
    assert labels.iloc[table["row"]].tolist() == table["y_true"].tolist()
    assert metrics.roc_auc_score(table["y_true"] == "a", table["probability_a"]) > 0.95


def test_multi_index_maps_to_one_column_per_level():
    days = pd.period_range("2024-01-01", periods=150, freq="D")
    times = days.to_timestamp().tz_localize("Asia/Tokyo")
    frame = pd.DataFrame(X, pd.MultiIndex.from_arrays([y, days, times]))
    evaluation = fw.evaluate_models(Ridge(), frame, y, cv=2, X_new=frame[:3])
    for table in (evaluation.get_predictions(), evaluation.get_new_predictions()):
        assert [table[f"index_{level}"][1] for level in range(3)] == [0, "2024-01-02", times[1]]
    assert b"pandas" not in pickle.dumps(evaluation)


def test_rows_of_a_list_are_not_overwritten_or_deep_copied():
    rows = X.tolist()
    fw.evaluate_models(OverwritingRidge(), rows, y, cv=2, params={"sample_weight": y + 1.0})
    assert rows == X.tolist()
    locks = [threading.Lock() for _ in y]
    models = {"a": DummyClassifier(), "b": DummyClassifier()}
    assert fw.evaluate_models(models, locks, y, cv=2).scores["score"].tolist() == [1 / 3] * 4


def test_new_predictions_average_the_models_of_the_splits():
    models = {"bayes": GaussianNB(), "svm": SVC(), "ridge": Ridge()}
    X_new, cv = X[::3] + 0.3, fw.ShuffleSplit(3, train_size=20, random_state=0)
    options = {"scoring": "r2", "X_new": X_new, "return_estimator": True}
    evaluation = fw.evaluate_models(models, X, y + 5, cv=cv, **options)
    bayes, svm, ridge = map(evaluation.get_new_predictions, models)
    fitted = evaluation.estimators
    expected = np.mean([model.predict_proba(X_new) for model in fitted["bayes"]], axis=0)
    np.testing.assert_allclose(bayes["probability_6"], expected[:, 1])
    np.testing.assert_array_equal(bayes["prediction"], expected.argmax(axis=1) + 5)
    votes = np.transpose([model.predict(X_new) for model in fitted["svm"]])
    assert svm["prediction"].tolist() == [np.bincount(row).argmax() for row in votes]
    assert list(svm) == ["row", "prediction"]
    expected = np.mean([model.predict(X_new) for model in fitted["ridge"]], axis=0)
    np.testing.assert_allclose(ridge["prediction"], expected)


def test_precomputed_kernel_supports_x_new():
    X_new = X[::9] + 0.1
    kernel = fw.evaluate_models(SVC(kernel="precomputed"), X @ X.T, y, cv=CV, X_new=X_new @ X.T)
    linear = fw.evaluate_models(SVC(kernel="linear"), X, y, cv=CV, X_new=X_new)
    np.testing.assert_equal(kernel.get_new_predictions(), linear.get_new_predictions())


def test_stored_data_reproduces_the_scores_without_scikit_learn_objects():
    scoring = {"auc": "roc_auc", "f": metrics.get_scorer("f1"), "own": overwrite_and_score}
    params = {"sample_weight": X[:, 0]}
    evaluation = fw.evaluate_models(SVC(), X, y == 1, cv=CV, scoring=scoring, params=params)
    data = evaluation._data
    expected = {"auc": ("roc_auc", True), "f": ("f1", True), "own": (None, True)}
    assert {name: metric[:2] for name, metric in data.metrics.items()} == expected
    rows, scores = data.test_rows[:50], data.predictions["SVC"].decision_scores[:50]
    auc = metrics.roc_auc_score(data.y_true[rows], scores, sample_weight=data.sample_weight[rows])
    assert auc == evaluation.scores["auc"][0]
    assert b"sklearn" not in pickle.dumps(evaluation)
    for model, name in [(SVC(), "accuracy"), (Ridge(), "r2"), (KMeans(2, n_init=1), None)]:
        assert fw.evaluate_models(model, X, y, cv=2)._data.metrics["score"][:2] == (name, False)


def test_unseeded_splits_are_identical_for_all_models():
    evaluation = fw.evaluate_models({"a": Ridge(), "b": Ridge()}, X, y, cv=sk.ShuffleSplit(3))
    np.testing.assert_equal(evaluation.get_predictions("a"), evaluation.get_predictions("b"))
    with pytest.raises(ValueError, match=r"model must be one of \['a', 'b'\], but is None"):
        evaluation.get_predictions()
    with pytest.raises(ValueError, match="X_new was None"):
        evaluation.get_new_predictions("a")


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("cv=3 splits by row.*GroupKFold", {"groups": y}),
        ("groups has 3", {"groups": [1, 2, 3], "cv": fw.GroupKFold(2)}),
        ("sample_weight has 3", {"params": {"sample_weight": [1, 2, 3]}}),
        ("at least one item", {"estimators": {}}),
        ("at least one item", {"estimators": [Ridge()]}),
        ("estimator instances", {"estimators": {"a": Ridge}}),
        ("another column", {"scoring": {"split": "r2"}}),
        ("distinct strings", {"scoring": ["r2", "r2"]}),
        ("0 splits", {"cv": iter([])}),
        ("square kernel", {"estimators": SVC(kernel="precomputed")}),
        ("X_new needs classifiers or regressors", {"estimators": KMeans(2), "X_new": X}),
        ("progress must be True or False", {"progress": "yes"}),
        ("split 10 rows", {"cv": fw.KFold(2).folds(10)}),
    ],
)
def test_invalid_arguments_are_rejected(message, options):
    with pytest.raises(ValueError, match=message):
        fw.evaluate_models(**{"estimators": Ridge(), "X": X, "y": y, "cv": 3} | options)


def test_importing_all_public_names_imports_no_scikit_learn():
    code = "from foldwise import *; import sys; print({'sklearn', 'tqdm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
