"""`evaluate_models` and `out_of_fold_predictions` against scikit-learn, bit for bit."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import clone, config_context, datasets, metrics
from sklearn import model_selection as sk
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import KernelCenterer, MaxAbsScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

ROW_COUNT = 48
TREE = {"max_depth": 3, "random_state": 0}
CLASSIFIERS = [LogisticRegression(), DecisionTreeClassifier(**TREE)]
REGRESSORS = [Ridge(), DecisionTreeRegressor(**TREE)]
# The estimators and the scorers of each task.
TASKS = {
    "binary": (CLASSIFIERS, ["roc_auc", "neg_log_loss", "accuracy"]),
    "multiclass": (CLASSIFIERS, ["f1_macro", "neg_log_loss"]),
    "multilabel": (CLASSIFIERS[1:], ["accuracy", "roc_auc"]),
    "regression": (REGRESSORS, ["r2", "neg_mean_absolute_error"]),
    "multioutput": (REGRESSORS, ["r2", "neg_mean_squared_error"]),
    "kernel classification": ([SVC(kernel="precomputed")], ["roc_auc", "accuracy"]),
    "kernel regression": ([SVR(kernel="precomputed")], ["r2"]),
}
TRANSFORMERS = [
    "passthrough",
    MaxAbsScaler(),
    MaxAbsScaler(copy=False),
    TruncatedSVD(3, random_state=0),
]
CONTAINERS = {
    "array": np.array,
    "fortran": np.asfortranarray,
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "frame": lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]).add_prefix("x"),
    "row-major frame": lambda X: pd.DataFrame(X, copy=False).add_prefix("x"),
    "list": np.ndarray.tolist,
}


def make_data(task, seed):
    rng = np.random.default_rng(seed)
    X, rows = rng.normal(size=(ROW_COUNT, 5)), np.arange(ROW_COUNT)
    if task in ("binary", "kernel classification"):
        y = rows % 2
    elif task == "multiclass":
        y = np.array(["c", "a", "b"])[rows % 3]
    elif task == "multilabel":
        y = np.c_[rows % 2, rows % 3 == 0]
    else:
        y = X[:, :2] + rng.normal(size=(ROW_COUNT, 2)) if task == "multioutput" else X.sum(axis=1)
    X[:, 0] += rows % 2
    return (X @ X.T if "kernel" in task else X), y, rows // 6, rng.uniform(0.5, 2, ROW_COUNT)


def get_columns(table, prefix):
    return np.column_stack([column for name, column in table.items() if name.startswith(prefix)])


def compute_mean_prediction(model, X, y, sample_weight=None):
    return len(getattr(model, "steps", ())) + np.mean(model.predict(X) == y)


@settings(max_examples=max(1, settings.default.max_examples // 4))
@given(st.data())
def test_scores_and_predictions_equal_those_of_scikit_learn(data):
    task = data.draw(st.sampled_from(list(TASKS)))
    (estimators, metric_names), is_kernel = TASKS[task], "kernel" in task
    X, y, groups, weights = make_data(task, data.draw(st.integers(0, 99)))
    X = X if is_kernel else CONTAINERS[data.draw(st.sampled_from(list(CONTAINERS)))](X)
    routing, is_weighted, is_default = (data.draw(st.booleans()) for _ in range(3))
    prefixes = st.lists(
        st.sampled_from([KernelCenterer()] if is_kernel else TRANSFORMERS), max_size=2
    )
    models = {}
    for name in "abc"[: data.draw(st.integers(1, 3))]:
        final, prefix = clone(data.draw(st.sampled_from(estimators))), data.draw(prefixes)
        with config_context(enable_metadata_routing=True):
            final.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            models[name] = make_pipeline(*prefix, final) if prefix else final
            # scikit-learn 1.6 reads the request of the pipeline, not that of its last step.
            models[name].set_score_request(sample_weight=True)
    with config_context(enable_metadata_routing=True):
        scorers = {
            name: metrics.get_scorer(name).set_score_request(sample_weight=True)
            for name in metric_names
        }
    params = {"sample_weight": weights} if is_weighted else {}
    with config_context(enable_metadata_routing=routing):
        evaluation = fw.evaluate_models(
            models,
            X,
            y,
            cv=data.draw(st.sampled_from([fw, sk])).GroupKFold(2),
            groups=groups,
            scoring=None if is_default else scorers,
            params=params,
        )
    scores, options = evaluation.scores, {"cv": sk.GroupKFold(2)}
    options |= {"params": params | {"groups": groups}} if params else {"groups": groups}
    for name, model in models.items():
        table = evaluation.get_predictions(name)
        with config_context(enable_metadata_routing=is_weighted):
            # One scorer a call, because with several a step with copy=False transforms X twice.
            for metric, scorer in ({"score": None} if is_default else scorers).items():
                expected = sk.cross_validate(model, X, y, scoring=scorer, **options)["test_score"]
                np.testing.assert_array_equal(scores[metric][scores["model"] == name], expected)
            for method, prefix in (("predict", "prediction"), ("predict_proba", "probability")):
                if not hasattr(model, method):
                    continue
                expected = sk.cross_val_predict(model, X, y, method=method, **options)
                expected = np.column_stack(expected if isinstance(expected, list) else [expected])
                np.testing.assert_array_equal(get_columns(table, prefix), expected[table["row"]])
            held_out = fw.out_of_fold_predictions(model, X, y, **options)
        np.testing.assert_array_equal(
            np.c_[held_out["prediction"]], get_columns(table, "prediction")
        )
        np.testing.assert_array_equal(get_columns(table, "y_true"), np.c_[y][table["row"]])


X, y = datasets.load_iris(return_X_y=True)
WEIGHTS = np.arange(150) % 4 + 1.0


@pytest.mark.parametrize(
    "scoring",
    [
        compute_mean_prediction,
        lambda model, X, y: {"first": model[0].mean_[0], "rows": len(X)},
        {"own": compute_mean_prediction, "named": "accuracy"},
        ("accuracy", "roc_auc_ovr"),
    ],
)
def test_every_scoring_argument_type_is_supported(scoring):
    model = make_pipeline(StandardScaler(), "passthrough", GaussianNB())
    expected = sk.cross_validate(model, X, y, cv=3, scoring=scoring)
    scores = fw.evaluate_models(model, X, y, cv=3, scoring=scoring).scores
    assert [f"test_{name}" for name in list(scores)[5:]] == list(expected)[2:]
    for name in list(scores)[5:]:
        np.testing.assert_array_equal(scores[name], expected[f"test_{name}"])


def test_binary_scorers_support_different_positive_labels():
    scoring = {
        str(label): metrics.make_scorer(
            metrics.average_precision_score, response_method="predict_proba", pos_label=label
        )
        for label in (1, 2)
    }
    data = X[50:, :1], y[50:]
    scores = fw.evaluate_models(GaussianNB(), *data, cv=3, scoring=scoring).scores
    for name, scorer in scoring.items():
        expected = sk.cross_val_score(GaussianNB(), *data, cv=3, scoring=scorer)
        np.testing.assert_array_equal(scores[name], expected)


@pytest.mark.parametrize(
    "model", [KernelDensity(), make_pipeline(StandardScaler(), KMeans(2, random_state=0, n_init=1))]
)
def test_unsupervised_models_are_supported(model):
    evaluation = fw.evaluate_models(model, X, cv=3)
    np.testing.assert_array_equal(evaluation.scores["score"], sk.cross_val_score(model, X, cv=3))
    assert "y_true" not in evaluation.get_predictions()


def test_step_params_are_sliced_and_do_not_weight_the_scores():
    model = Pipeline([("scale", StandardScaler()), ("ridge", Ridge())])
    options = {"cv": 4, "params": {"scale__sample_weight": WEIGHTS.tolist()}}
    scores = fw.evaluate_models(model, X, X[:, 0], **options).scores
    expected = sk.cross_validate(model, X, X[:, 0], **options)["test_score"]
    np.testing.assert_array_equal(scores["score"], expected)


def test_steps_with_different_routed_metadata_are_not_shared():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge(99).set_fit_request(sample_weight=True)
        scorer = metrics.get_scorer("r2").set_score_request(sample_weight=False)
        models = {
            str(request): make_pipeline(
                StandardScaler().set_fit_request(sample_weight=request), ridge
            )
            for request in (True, False)
        }
        options = {"cv": 3, "scoring": scorer, "params": {"sample_weight": WEIGHTS}}
        scores = fw.evaluate_models(models, X, X[:, 0], **options).scores["score"]
        expected = [sk.cross_val_score(model, X, X[:, 0], **options) for model in models.values()]
    np.testing.assert_array_equal(scores, np.concatenate(expected))
    assert not np.array_equal(*expected)


def test_unrequested_metadata_raises_with_routing():
    with (
        config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match=r"Ridge\.fit"),
    ):
        fw.evaluate_models(Ridge(), X, y, cv=3, params={"sample_weight": WEIGHTS})


def test_the_default_score_of_a_search_is_weighted():
    search = sk.GridSearchCV(Ridge(), {"alpha": [1]}, scoring="neg_mean_absolute_error")
    options = {"cv": 3, "params": {"sample_weight": WEIGHTS}}
    actual = fw.evaluate_models(search, X, y, **options).scores["score"]
    expected = fw.evaluate_models(Ridge(), X, y, scoring=search.scoring, **options)
    np.testing.assert_array_equal(actual, expected.scores[search.scoring])


def test_a_scorer_without_sample_weight_warns():
    with pytest.warns(UserWarning, match="'own' does not accept it"):
        fw.evaluate_models(
            Ridge(), X, y, cv=2, scoring={"own": lambda *_: 0}, params={"sample_weight": WEIGHTS}
        )


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frame_types_are_supported_as_input_and_output(library):
    module, names = pytest.importorskip(library), np.array(["a", "b", "c"])[y]
    make_frame = module.DataFrame if library == "polars" else module.table
    frame = make_frame({f"x{index}": column for index, column in enumerate(X.T)})
    models = {name: make_pipeline(SelectKBest(k=2), GaussianNB()) for name in "ab"}
    actual = fw.evaluate_models(models, frame, make_frame({"y": names})["y"], cv=3, X_new=frame)
    expected = fw.evaluate_models(models, X, names, cv=3)
    np.testing.assert_array_equal(actual.scores["score"], expected.scores["score"])
    for table in (actual.scores, actual.get_predictions("a"), actual.get_new_predictions("b")):
        assert make_frame(table).shape[1] == len(table)
    assert make_frame(actual.get_predictions("a"))["y_true"].to_numpy()[0] == "a"


def test_a_selector_receives_the_target():
    model = make_pipeline(SelectKBest(f_regression, k=1), Ridge())
    scores = fw.evaluate_models({"a": model, "b": model}, X, X[:, 2], cv=3).scores["score"]
    np.testing.assert_array_equal(scores, np.tile(sk.cross_val_score(model, X, X[:, 2], cv=3), 2))


def test_out_of_fold_probabilities_of_xgboost_with_classes_from_one():
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2, n_jobs=1)
    held_out = fw.out_of_fold_predictions(model, X, y + 1, method="predict_proba")
    expected = sk.cross_val_predict(model, X, y + 1, method="predict_proba")
    np.testing.assert_array_equal(held_out["prediction"], expected[held_out["row"]])


def test_out_of_fold_class_weights_refer_to_the_original_labels():
    predictions = [
        fw.out_of_fold_predictions(
            LogisticRegression(class_weight={1 + offset: 9}, C=0.01),
            X,
            y + offset,
            method="predict_proba",
        )["prediction"]
        for offset in (0, 1)
    ]
    np.testing.assert_array_equal(*predictions)


def test_sparse_multilabel_target_is_supported():
    labels = sparse.csr_matrix(np.c_[y == 0, y > 0, X[:, 0] > 6].astype(int))
    model, cv = OneVsRestClassifier(GaussianNB()), fw.KFold(3, shuffle=True, random_state=0)
    held_out = fw.out_of_fold_predictions(model, X, labels, cv=cv)
    expected = sk.cross_val_predict(model, X, labels, cv=cv).toarray()
    np.testing.assert_array_equal(held_out["prediction"], expected[held_out["row"]])
    held_out = fw.out_of_fold_predictions(model, X, labels, cv=cv, method="predict_proba")
    table = fw.evaluate_models(model, X, labels, cv=cv).get_predictions()
    expected = sk.cross_val_predict(model, X, labels.toarray(), cv=cv, method="predict_proba")
    np.testing.assert_array_equal(held_out["prediction"], expected[held_out["row"]])
    np.testing.assert_array_equal(table["probability_2_1"], expected[table["row"], 2])


FOUR_CLASSES = np.where(np.arange(150) == 0, -1, y)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize(
    ("model", "method"), [(SVC(), "decision_function"), (GaussianNB(), "predict_log_proba")]
)
def test_an_unseen_class_has_the_lowest_finite_score(model, method):
    options = {"cv": fw.KFold(3, shuffle=True, random_state=0), "method": method}
    held_out = fw.out_of_fold_predictions(model, X, FOUR_CLASSES, **options)
    expected = sk.cross_val_predict(model, X, FOUR_CLASSES, **options)
    np.testing.assert_array_equal(held_out["prediction"], expected[held_out["row"]])
    assert held_out["prediction"].min() == np.finfo(float).min


ONE_VERSUS_ONE = SVC(decision_function_shape="ovo")


@pytest.mark.parametrize(
    "model",
    [
        ONE_VERSUS_ONE,
        make_pipeline(StandardScaler(), ONE_VERSUS_ONE),
        sk.GridSearchCV(make_pipeline(SVC()), {"svc__decision_function_shape": ["ovo"]}, cv=2),
    ],
)
def test_one_versus_one_columns_are_not_read_as_classes(model):
    cv = [(np.arange(1, 150), [0])]
    with pytest.raises(ValueError, match="one-versus-one"):
        fw.out_of_fold_predictions(model, X, FOUR_CLASSES, cv=cv, method="decision_function")
    (predictions,) = fw.evaluate_models(model, X, y, cv=2)._data.predictions.values()
    assert predictions.decision_scores is None


def test_cross_val_predict_error_suggests_out_of_fold_predictions():
    with pytest.raises(ValueError, match=r"only works for partitions.*out_of_fold_predictions"):
        fw.cross_val_predict(Ridge(), X, y, cv=fw.TimeSeriesSplit(3))


def test_explicit_splits_preserve_order_repeats_and_negative_indices():
    train, test = np.array([70, 3, 3, -1, 120]), np.array([9, 2, 9])
    held_out = fw.out_of_fold_predictions(Ridge(), X, y, cv=[(train, test)])
    np.testing.assert_array_equal(held_out["row"], test)
    np.testing.assert_array_equal(
        held_out["prediction"], Ridge().fit(X[train], y[train]).predict(X[test])
    )
