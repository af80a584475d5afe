"""The scores, intervals and comparisons of an `Evaluation`, against scikit-learn's metrics."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
import sklearn
from foldwise._evaluation.results.limits import get_metric_range
from foldwise._evaluation.results.pooling import POOLED_METRICS
from foldwise._evaluation.results.summary import adjust_p_values
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3))
NOISY = X + rng.normal(size=X.shape)
WEIGHTS = rng.uniform(0.2, 3, 120)
TARGETS = {
    "continuous": NOISY[:, 0] + 10,
    "multi-output": NOISY + 10,
    "binary": (NOISY[:, 0] > 0.3).astype(int),
    "multiclass": np.array(["a", "b", "c"])[NOISY.argmax(axis=1)],
    "multilabel": (NOISY > 0).astype(int),
}
Y, BINARY = TARGETS["continuous"], TARGETS["binary"]
UNEQUAL_FOLDS = fw.PredefinedSplit(np.repeat(np.arange(4), [15, 25, 35, 45])).folds(X)
REGRESSION_METRICS = ["r2", "explained_variance", "neg_root_mean_squared_error"]
AVERAGED_METRICS = [name for name in POOLED_METRICS if name.endswith(("cro", "weighted"))]
ONE_OUTPUT_METRICS = [*AVERAGED_METRICS, "balanced_accuracy", "matthews_corrcoef"]
METRICS = {
    "continuous": [*REGRESSION_METRICS, "neg_root_mean_squared_log_error"],
    "multi-output": REGRESSION_METRICS,
    "binary": [*ONE_OUTPUT_METRICS, "f1", "precision", "recall", "jaccard", "average_precision"],
    "multiclass": [*ONE_OUTPUT_METRICS, "average_precision"],
    "multilabel": [*AVERAGED_METRICS, "average_precision"],
}


def get_row(table, index=0):
    return {name: column[index] for name, column in table.items()}


def get_limits(table, index=0):
    return table["low"][index], table["high"][index]


def make_model(kind):
    if kind in ("continuous", "multi-output"):
        return LinearRegression()
    return DecisionTreeClassifier(min_samples_leaf=8, random_state=0)


def compute_reference_score(name, kind, table, weights):
    def select_columns(prefix, suffix=""):
        return table.filter(regex=f"^{prefix}.*{suffix}$").to_numpy().squeeze()

    scorer, response = metrics.get_scorer(name), select_columns("prediction")
    if name == "average_precision":
        response = select_columns("probability", "" if kind == "multiclass" else "_1")
    weights = None if weights is None else weights[table["row"]]
    arguments = scorer._kwargs | {"sample_weight": weights}
    return scorer._sign * scorer._score_func(select_columns("y_true"), response, **arguments)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("kind", TARGETS)
def test_pooled_scores_and_pseudo_values_match_sklearn(kind, weights):
    params = None if weights is None else {"sample_weight": weights}
    evaluation = fw.evaluate_models(
        make_model(kind), X, TARGETS[kind], cv=UNEQUAL_FOLDS, params=params
    )
    table, summary = pd.DataFrame(evaluation.get_predictions()), evaluation.summarize(METRICS[kind])
    assert set(summary["aggregation"]) == {"pooled"}
    for index, name in enumerate(METRICS[kind]):
        score = compute_reference_score(name, kind, table, weights)
        assert summary["score"][index] == pytest.approx(score), name
        omitted = np.array(
            [
                compute_reference_score(name, kind, table[table.split != i], weights)
                for i in range(4)
            ]
        )
        pseudo_values = 4 * score - 3 * omitted
        interval = fw.score_interval(pseudo_values - pseudo_values.mean() + score, UNEQUAL_FOLDS)
        low, high = np.clip(interval[1:3], *get_metric_range(name))
        if kind in ("binary", "multiclass"):
            # The variance of the class fractions can only widen it.
            assert summary["low"][index] <= low + 1e-9, name
            assert summary["high"][index] >= high - 1e-9, name
        else:
            assert get_limits(summary, index) == pytest.approx((low, high)), name


@pytest.mark.parametrize("kind", TARGETS)
def test_summary_from_stored_predictions_equals_new_evaluation(kind):
    names = {
        "binary": ["accuracy", "roc_auc", "neg_log_loss", "neg_brier_score", "f1"],
        "multiclass": ["accuracy", "roc_auc_ovr", "neg_log_loss", "top_k_accuracy"],
        "multilabel": ["accuracy", "roc_auc"],
    }.get(kind, ["neg_mean_absolute_error", "neg_median_absolute_error", "r2"])
    arguments = make_model(kind), X, TARGETS[kind]
    if kind in ("binary", "multiclass"):
        arguments = GaussianNB(), *arguments[1:]
    options = {"cv": UNEQUAL_FOLDS, "params": {"sample_weight": WEIGHTS}}
    pd.testing.assert_frame_equal(
        pd.DataFrame(fw.evaluate_models(*arguments, **options).summarize(names)),
        pd.DataFrame(fw.evaluate_models(*arguments, scoring=names, **options).summarize()),
    )


@pytest.mark.parametrize("weights", [np.ones(120), WEIGHTS], ids=["unweighted", "weighted"])
def test_a_per_row_loss_is_the_mean_over_all_test_rows(weights):
    evaluation = fw.evaluate_models(
        Ridge(),
        X,
        Y,
        cv=UNEQUAL_FOLDS,
        scoring="neg_mean_absolute_error",
        params={"sample_weight": weights},
    )
    errors = np.abs(evaluation.get_predictions()["prediction"] - Y)
    row = get_row(evaluation.summarize())
    assert row["score"] == pytest.approx(-np.average(errors, weights=weights))
    assert row["aggregation"] == "row-weighted mean"


@pytest.mark.parametrize(
    "cv",
    [
        fw.RepeatedKFold(n_splits=4, n_repeats=2, random_state=0),
        fw.ShuffleSplit(6, test_size=0.3, random_state=0),
        fw.TimeSeriesSplit(7),
        fw.LeaveOneOut(),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_summary_matches_score_interval_for_equal_test_sets(cv):
    models = {"weak": Ridge(300), "ridge": Ridge()}
    evaluation = fw.evaluate_models(models, X, Y, cv=cv, scoring="neg_mean_absolute_error")
    weak, ridge = evaluation.scores["neg_mean_absolute_error"].reshape(2, -1)
    summary, comparison = evaluation.summarize(), evaluation.compare("weak")
    assert list(summary) == ["model", "metric", "score", "low", "high", "aggregation"]
    assert list(comparison) == ["model", "metric", "difference", "low", "high", "p_value"]
    expected = np.minimum(fw.score_interval(ridge, cv.folds(X))[:3], 0)
    assert list(get_row(summary, 1).values())[2:5] == pytest.approx(expected)
    expected = fw.score_interval(ridge - weak, cv.folds(X))
    assert list(get_row(comparison).values())[2:] == pytest.approx(expected)


def test_repeats_are_pooled_separately_and_overlapping_hold_outs_jointly():
    def compute_r2(table):
        return metrics.r2_score(table["y_true"], table["prediction"])

    cv = fw.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    evaluation = fw.evaluate_models(Ridge(), X, Y, cv=cv)
    table = pd.DataFrame(evaluation.get_predictions())
    expected = (compute_r2(table[:120]) + compute_r2(table[120:])) / 2
    assert evaluation.summarize()["score"] == pytest.approx([expected], rel=1e-12)
    for cv in (fw.ShuffleSplit(9, test_size=5, random_state=0), fw.LeavePOut(2)):
        evaluation = fw.evaluate_models(Ridge(), X[:10], Y[:10], cv=cv)
        expected = compute_r2(evaluation.get_predictions())
        assert evaluation.summarize()["score"] == pytest.approx([expected], rel=1e-12)


@pytest.mark.filterwarnings("ignore:R.2 score is not well-defined")
def test_leave_one_out_has_a_pooled_r2_and_a_log_loss_but_no_roc_auc():
    evaluation = fw.evaluate_models(Ridge(), X, Y + 1e9, cv=fw.LeaveOneOut())
    assert np.isnan(evaluation.scores["score"]).all()
    row, predicted = get_row(evaluation.summarize()), evaluation.get_predictions()["prediction"]
    assert row["low"] < row["score"] < row["high"]
    assert row["score"] == pytest.approx(metrics.r2_score(Y + 1e9, predicted))

    evaluation = fw.evaluate_models(GaussianNB(), X, BINARY, cv=fw.LeaveOneOut())
    summary = evaluation.summarize(["neg_log_loss", "roc_auc"])
    loss = metrics.log_loss(BINARY, evaluation.get_predictions()["probability_1"])
    assert summary["score"] == pytest.approx([-loss, np.nan], nan_ok=True)
    assert "roc_auc: ROC AUC is undefined, because none of the 120 test sets" in repr(summary)


@pytest.mark.filterwarnings("ignore:Only one class")
def test_roc_auc_weights_splits_by_pair_count_and_excludes_one_class_split():
    fold_ids = np.repeat(np.arange(3), [20, 40, 60])
    fold_ids[np.flatnonzero(BINARY == 0)[:10]] = 3
    cv = fw.PredefinedSplit(fold_ids)
    evaluation = fw.evaluate_models(GaussianNB(), X, BINARY, cv=cv)
    splits = [rows for _, rows in pd.DataFrame(evaluation.get_predictions()).groupby("split")][:3]
    expected = np.average(
        [metrics.roc_auc_score(rows.y_true, rows.probability_1) for rows in splits],
        weights=[rows.y_true.sum() * (1 - rows.y_true).sum() for rows in splits],
    )
    summary = evaluation.summarize("roc_auc")
    assert summary["score"] == pytest.approx([expected])
    assert summary["low"] < expected < summary["high"]
    assert "omits 1 of the 4 splits" in summary.notes[0]
    if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 6):
        evaluation = fw.evaluate_models(GaussianNB(), X, BINARY, cv=cv, scoring="roc_auc")
        assert evaluation.summarize()["score"] == pytest.approx([expected])


def test_text_labels_are_pooled_with_the_positive_label_of_the_scorer():
    y = np.array(["well", "ill"])[BINARY]
    scoring = {
        "f1": metrics.make_scorer(metrics.f1_score, pos_label="ill"),
        "ap": metrics.make_scorer(
            metrics.average_precision_score, response_method="decision_function", pos_label="ill"
        ),
    }
    numeric = fw.evaluate_models(RidgeClassifier(), X, BINARY, cv=UNEQUAL_FOLDS)
    expected = pd.DataFrame(numeric.summarize({"f1": "f1", "ap": "average_precision"}))
    stored = fw.evaluate_models(RidgeClassifier(), X, y, cv=UNEQUAL_FOLDS, scoring=scoring)
    pd.testing.assert_frame_equal(pd.DataFrame(stored.summarize()), expected, rtol=1e-3)
    evaluation = fw.evaluate_models(RidgeClassifier(), X, y, cv=UNEQUAL_FOLDS)
    pd.testing.assert_frame_equal(pd.DataFrame(evaluation.summarize(scoring)), expected, rtol=1e-3)
    with pytest.raises(ValueError, match=r"pos_label=1 is not one of the classes.*make_scorer"):
        evaluation.summarize("f1")


def test_custom_scorer_is_weighted_by_row_count_regardless_of_name():
    scoring = {"f1": metrics.make_scorer(metrics.fbeta_score, beta=2)}
    stored = fw.evaluate_models(GaussianNB(), X, BINARY, cv=UNEQUAL_FOLDS, scoring=scoring)
    expected = np.average(stored.scores["f1"], weights=stored.scores["n_test"])
    later = fw.evaluate_models(GaussianNB(), X, BINARY, cv=UNEQUAL_FOLDS).summarize(scoring)
    for summary in (stored.summarize(), later):
        assert summary["score"] == pytest.approx([expected])
        assert summary["aggregation"] == ["row-weighted mean"]


def test_metrics_unavailable_from_stored_predictions_are_reported():
    models = {"ridge": RidgeClassifier(), "bayes": GaussianNB()}
    evaluation = fw.evaluate_models(models, X, BINARY, cv=3)
    summary = evaluation.summarize("neg_log_loss")
    assert np.isnan(summary["score"]).tolist() == [True, False]
    assert (
        "of ridge: The stored predictions are insufficient for scoring='neg_log_loss'"
        in summary.notes[0]
    )
    comparison = evaluation.compare("ridge", "neg_log_loss")
    assert np.isnan(comparison["difference"]).all()
    assert "predict_proba" in comparison.notes[0]
    with pytest.raises(ValueError, match="takes a model and X"):
        evaluation.summarize(lambda model, X, y: model.score(X, y))
    with pytest.raises(ValueError, match="'acuracy', which is neither"):
        evaluation.summarize("acuracy")
    regression = fw.evaluate_models(Ridge(), X, Y, cv=3)
    for name in ("f1", "roc_auc", "accuracy", "neg_log_loss", "average_precision"):
        with pytest.raises(ValueError, match=f"are insufficient for scoring='{name}'"):
            regression.summarize(name)
    multiclass = fw.evaluate_models(GaussianNB(), X, TARGETS["multiclass"], cv=3)
    with pytest.raises(ValueError, match="f1_macro"):
        multiclass.summarize("f1")
    clustering = fw.evaluate_models(KMeans(2, n_init=1, random_state=0), X, cv=3)
    assert clustering.summarize()["score"] == pytest.approx([clustering.scores["score"].mean()])
    with pytest.raises(ValueError, match="without y"):
        clustering.summarize("rand_score")


@pytest.mark.parametrize(
    ("cv", "reason"),
    [
        (fw.ShuffleSplit(1, random_state=0), "n_splits=1"),
        (fw.TimeSeriesSplit(3), "a backtest of 3 windows"),
        (fw.BootstrapOutOfBag(4, random_state=0), "the bootstrap"),
    ],
)
def test_unsupported_splits_return_nan_interval_and_reason(cv, reason):
    evaluation = fw.evaluate_models({"a": Ridge(), "b": DummyRegressor()}, X, Y, cv=cv)
    summary, comparison = evaluation.summarize(), evaluation.compare("b")
    assert comparison["difference"] == pytest.approx([summary["score"][0] - summary["score"][1]])
    assert np.isnan([*summary["low"], *summary["high"], *comparison["p_value"]]).all()
    assert all(reason in repr(each) for each in (summary, comparison, evaluation))


def test_missing_split_score_is_not_skipped():
    scores = iter([0.5, np.nan, 0.7])
    summary = fw.evaluate_models(Ridge(), X, Y, cv=3, scoring=lambda *_: next(scores)).summarize()
    assert np.isnan(summary["score"]).all()
    assert "split 1 is nan" in summary.notes[0]


def test_intervals_are_clipped_and_never_have_zero_width():
    y = (X[:, 0] > 0).astype(int)
    models = {"a": LogisticRegression(), "b": LogisticRegression()}
    evaluation = fw.evaluate_models(models, X, y, cv=5)
    assert evaluation.summarize()["low"][0] < evaluation.summarize()["high"][0] == 1
    comparison = evaluation.compare("a")
    assert comparison["difference"] == [0]
    assert np.isnan(comparison["p_value"]).all()
    assert "width would be zero" in comparison.notes[0]


def test_stratified_interval_includes_variance_of_class_fractions():
    y = (np.arange(120) % 4 == 0).astype(int)
    evaluation = fw.evaluate_models(DummyClassifier(), X, y, cv=5, scoring="accuracy")
    assert set(evaluation.scores["accuracy"]) == {0.75}
    # The binomial standard error, and the t quantile for 4 degrees of freedom.
    margin = np.sqrt(0.75 * 0.25 / 120) * 2.776445
    assert get_limits(evaluation.summarize()) == pytest.approx((0.75 - margin, 0.75 + margin))
    always_positive = DummyClassifier(strategy="constant", constant=1)
    summary = fw.evaluate_models(always_positive, X, y, cv=5, scoring="precision").summarize()
    assert get_limits(summary) == pytest.approx((0.25 - margin, 0.25 + margin), rel=1e-3)


def test_a_rare_class_has_no_interval_for_scores_and_groups_are_counted():
    groups = np.arange(120) // 3
    y, models = (groups < 10).astype(int), {"a": GaussianNB(), "b": LogisticRegression()}
    by_row = fw.evaluate_models(models, X, y, cv=5, scoring="neg_log_loss")
    assert np.isfinite(by_row.summarize()["low"]).all()
    cv = fw.BalancedGroupKFold(5, random_state=0)
    by_group = fw.evaluate_models(models, X, y, groups=groups, cv=cv, scoring="neg_log_loss")
    assert np.isnan(by_group.summarize()["low"]).all()
    assert "in only 10 of the 40 tested groups" in by_group.summarize().notes[0]
    assert np.isfinite(by_group.compare("b")["low"]).all()
    sites = fw.evaluate_models(models, X, y, groups=np.arange(120) % 5, cv=cv)
    assert np.isfinite(sites.summarize("neg_log_loss")["low"][0])


def test_p_values_are_holm_adjusted_per_metric():
    assert adjust_p_values(np.array([0.04, 0.01, np.nan, 0.03, 0.6])) == pytest.approx(
        [0.12, 0.05, np.nan, 0.12, 1], nan_ok=True
    )
    models = {"base": DummyRegressor(), "a": Ridge(), "b": Ridge(3000)}
    options = {"cv": 5, "scoring": ["r2", "neg_mean_absolute_error"]}
    separate = [
        fw.evaluate_models({"base": models["base"], name: models[name]}, X, Y, **options)
        for name in "ab"
    ]
    p_values = np.array([each.compare("base")["p_value"] for each in separate]).T
    comparison = fw.evaluate_models(models, X, Y, **options).compare("base")
    assert comparison["p_value"] == pytest.approx(np.ravel(list(map(adjust_p_values, p_values))))


def test_compare_requires_a_named_baseline_and_another_model():
    evaluation = fw.evaluate_models(Ridge(), X, Y, cv=2)
    with pytest.raises(ValueError, match=r"baseline must be one of \['Ridge'\], but is 'a'"):
        evaluation.compare("a")
    with pytest.raises(ValueError, match="the only model"):
        evaluation.compare("Ridge")


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_result_tables_convert_to_data_frames(library):
    module = pytest.importorskip(library)
    evaluation = fw.evaluate_models({"a": Ridge(), "b": DummyRegressor()}, X, Y, cv=3)
    convert = module.DataFrame if library == "polars" else module.table
    assert convert(evaluation.summarize()).shape == (2, 6)
    assert convert(evaluation.compare("b")).shape == (1, 6)


def test_simulated_interval_coverage_with_stratified_splits():
    from evaluation_coverage import CASES, measure_coverage

    coverage = measure_coverage(CASES["Stratified 5-fold"]._replace(positive_count=30), 100)
    assert len(coverage) == 3
    assert min(min(each.score, each.difference) for each in coverage.values()) >= 0.85
