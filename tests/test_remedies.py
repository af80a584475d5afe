"""Inputs that would give a wrong result raise or warn, and the remedy in each message works."""

import inspect
import pickle
import warnings

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from similarity_data import make_chain
from sklearn import config_context, ensemble, metrics
from sklearn import model_selection as sk
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier

# The label is noise per group, and the features identify the group.
rng = np.random.default_rng(0)
GROUPS = rng.permutation(np.arange(600) % 120)
X = rng.normal(size=(120, 3))[GROUPS] + rng.normal(scale=0.001, size=(600, 3))
Y = rng.permutation(np.arange(120) % 2)[GROUPS]
DAYS = np.datetime64("2024-01-01") + np.arange(600) // 7
OUTER, INNER, NEAREST = fw.GroupKFold(3), fw.GroupKFold(2), KNeighborsClassifier(1)
FOLD = OUTER.folds(X, Y, GROUPS).fold_ids()
CHAIN, TANIMOTO = make_chain(100), {"metric": "tanimoto", "threshold": 0.5}

needs_x_val = pytest.mark.skipif(
    "X_val" not in inspect.signature(ensemble.HistGradientBoostingClassifier.fit).parameters,
    reason="Histogram boosting takes X_val from scikit-learn 1.7.",
)


def evaluate_silently(model, X=X, y=Y, **options):
    with warnings.catch_warnings(action="error", category=UserWarning):
        return fw.evaluate_models(model, X, y, **{"cv": OUTER, "groups": GROUPS} | options)


def make_search(cv):
    return sk.GridSearchCV(NEAREST, {"p": [1, 2]}, cv=cv)


def make_stack(cv, estimator=NEAREST):
    return ensemble.StackingClassifier([("a", estimator)], cv=cv)


@pytest.mark.parametrize("convert", [dict, pd.DataFrame])
def test_pairs_of_two_data_sets_are_rejected(convert):
    pairs = convert(fw.find_similar_pairs(CHAIN[80:], CHAIN[:80], **TANIMOTO))
    splits = [(np.arange(80), np.arange(80, 100))]
    with pytest.raises(ValueError, match=r"two data sets.*without Y"):
        fw.audit(splits, CHAIN, similar_pairs=pairs)
    with pytest.raises(ValueError, match="two data sets"):
        fw.link_pairs(pairs, 100)
    report = fw.audit(splits, CHAIN, similar_pairs=fw.find_similar_pairs(CHAIN, **TANIMOTO))
    assert report.checks["similar_overlap"] == "failed"


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_precomputed_distances_are_rejected(convert):
    distances = metrics.pairwise_distances(CHAIN > 0, metric="jaccard")
    cv = fw.SimilarityKFold(metric="precomputed", threshold=0.5, random_state=0)
    with pytest.raises(ValueError, match=r"diagonal of 0.*1 - D"):
        cv.folds(CHAIN, groups=convert(distances))
    folds = cv.folds(CHAIN, groups=convert(1 - distances))
    assert fw.audit(folds, CHAIN, similar_pairs=fw.find_similar_pairs(CHAIN, **TANIMOTO)).ok


@pytest.mark.parametrize("library", [fw, sk])
def test_fold_column_equals_its_list_of_splits(library):
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMClassifier(n_estimators=20, early_stopping_rounds=3, n_jobs=1, verbose=-1)
    cv, options = library.PredefinedSplit(FOLD), {"validation_size": 0.2, "scoring": "neg_log_loss"}
    tables = [
        pd.DataFrame(evaluate_silently(model, pd.DataFrame(X), cv=each, **options).summarize())
        for each in (cv, list(cv.split()), OUTER)
    ]
    for table in tables[1:]:
        pd.testing.assert_frame_equal(tables[0], table)
    with pytest.warns(UserWarning, match="cv=None, which splits by row"):
        fw.evaluate_models(CalibratedClassifierCV(NEAREST), X, Y, groups=GROUPS, cv=cv)
    with pytest.warns(UserWarning, match="ignored by PredefinedSplit"):
        fw.evaluate_models(NEAREST, X, Y, groups=np.sort(GROUPS), cv=cv)


@pytest.mark.parametrize("function", [fw.evaluate_models, fw.out_of_fold_predictions, fw.audit])
def test_reordered_fold_column_raises(function):
    frame, fold = pd.DataFrame(X).sample(frac=1, random_state=0), pd.Series(FOLD)

    def call_with_fold_column(column):
        cv, y = fw.PredefinedSplit(column), Y[frame.index]
        return function(cv, frame) if function is fw.audit else function(NEAREST, frame, y, cv=cv)

    with pytest.raises(ValueError, match=r"test_fold.loc\[X.index\]"):
        call_with_fold_column(fold)
    call_with_fold_column(fold.loc[frame.index])


def test_audit_repr_reports_omitted_groups_as_unchecked():
    folds = OUTER.folds(X, Y, GROUPS)
    printed = repr(fw.evaluate_models(NEAREST, X, Y, cv=folds))
    assert "only row_overlap was checked" in printed
    assert "no problems" not in printed
    assert "were not checked" in repr(fw.audit(folds, X)).splitlines()[0]
    assert repr(fw.audit(folds, X, Y, GROUPS)).startswith("No problems in 3 splits.")


@pytest.mark.parametrize("column", [FOLD, pd.Series(FOLD), FOLD.tolist()])
def test_fold_column_as_cv_error_suggests_predefined_split(column):
    for call in (
        lambda cv: fw.evaluate_models(NEAREST, X, Y, cv=cv),
        lambda cv: fw.cross_val_score(NEAREST, X, Y, cv=cv),
        lambda cv: fw.GridSearchCV(NEAREST, {"p": [1]}, cv=cv).fit(X, Y),
    ):
        with pytest.raises(ValueError, match=r"pass PredefinedSplit\(cv\)"):
            call(column)
        call(fw.PredefinedSplit(column))


@needs_x_val
def test_auto_early_stopping_with_groups_requires_validation_size():
    groups = np.arange(15_300) % 120
    data = X[groups], Y[groups]
    model = ensemble.HistGradientBoostingClassifier(max_iter=2)
    with pytest.raises(ValueError, match=r"'auto'.*early_stopping=False, or pass validation_size"):
        evaluate_silently(model, *data, groups=groups)
    options = {"groups": groups, "validation_size": 0.1, "return_estimator": True}
    evaluation = evaluate_silently({"a": model}, *data, **options)
    assert (evaluation.scores["n_train"] < 10_000).all()
    assert all(fitted.do_early_stopping_ for fitted in evaluation.estimators["a"])
    assert model.early_stopping == "auto"
    evaluate_silently(model)
    evaluate_silently(model.set_params(early_stopping=False), *data, groups=groups)


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (ensemble.HistGradientBoostingClassifier(max_iter=2, early_stopping=True), "", False),
        (ensemble.GradientBoostingClassifier(n_estimators=2, n_iter_no_change=1), "", None),
        (ensemble.BaggingClassifier(SGDClassifier(early_stopping=True), 1), "estimator__", False),
    ],
)
def test_early_stopping_by_row_warns(model, name, value):
    name += "n_iter_no_change" if value is None else "early_stopping"
    with pytest.warns(UserWarning, match=f"splits by row.*Set {name}={value}"):
        fw.evaluate_models(model, X, Y, groups=GROUPS, cv=OUTER)
    evaluate_silently(model, cv=3, groups=None)
    evaluate_silently(model.set_params(**{name: value}))


@pytest.mark.parametrize("mode", ["raise", "train"])
def test_dominant_group_is_never_held_out(mode):
    groups = np.r_[np.zeros(92, int), 1:9]
    for seed in range(8):
        with pytest.raises(ValueError, match=r"92 of the 100 rows.*SimilarityKFold"):
            fw.train_test_split(groups, groups=groups, random_state=seed, oversized_groups=mode)
    train, test = fw.SimilarityKFold(**TANIMOTO, random_state=0).folds(CHAIN, groups=CHAIN)[0]
    assert len(train) > 70 > 25 > len(test) > 15


def test_dominant_group_is_never_the_validation_set():
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMRegressor(n_estimators=2, early_stopping_rounds=1, n_jobs=1, verbose=-1)
    groups = np.r_[np.zeros(560, int), 1:41]
    options = {"groups": groups, "cv": fw.GroupKFold(), "validation_size": 0.2}
    with pytest.warns(UserWarning, match="validation set of split . has 30 rows instead of 118"):
        evaluation = fw.evaluate_models(model, pd.DataFrame(X), Y, **options)
    assert evaluation.scores["n_train"].tolist() == [32, 560, 560, 560, 560]


BACKTEST = fw.GroupTimeSeriesSplit(2)
SIMILARITY = fw.SimilarityKFold(2, metric="cosine", threshold=0.999, random_state=0)
SPATIAL = fw.SpatialKFold(2, block_size=0.5, coordinates="xy", buffer=0, random_state=0)
LAST_OUT = fw.LeaveLastOut(2, allow_future=True)
PURGED = fw.PurgedGroupKFold(2, horizon=0)


@pytest.mark.parametrize(
    ("make_model", "outer", "groups", "wrong", "right"),
    [
        (make_search, BACKTEST, DAYS, INNER, BACKTEST),
        (make_search, OUTER, GROUPS, BACKTEST, INNER),
        (make_search, PURGED, DAYS, INNER, PURGED),
        (make_search, SIMILARITY, X, INNER, SIMILARITY),
        (make_search, SPATIAL, X[:, :2], INNER, SPATIAL),
        (make_search, LAST_OUT, np.c_[GROUPS % 9, np.arange(600)], BACKTEST, LAST_OUT),
        (make_stack, BACKTEST, DAYS, INNER, PURGED),
        (make_stack, SIMILARITY, X, INNER, SIMILARITY),
    ],
)
def test_inner_and_outer_splitters_require_equal_groups_schema(
    make_model, outer, groups, wrong, right
):
    options, remedy = {"cv": outer, "groups": groups}, f"Set cv to (a )?{type(right).__name__}"
    with pytest.raises(ValueError, match=f"reads groups as.*{remedy}"):
        evaluate_silently(make_model(wrong), **options)
    with pytest.warns(UserWarning, match=remedy):
        fw.evaluate_models(make_model(3), X, Y, **options)
    assert evaluate_silently(make_model(right), **options).audit.ok


def test_stacking_with_inner_backtest_error_suggests_purged_k_fold():
    with pytest.raises(RuntimeError, match="PurgedGroupKFold for times"):
        evaluate_silently(make_stack(BACKTEST), cv=BACKTEST, groups=DAYS)


def test_stacking_with_leave_last_out_warning_suggests_voting_classifier():
    options = {"cv": LAST_OUT, "groups": np.c_[GROUPS % 9, np.arange(600)]}
    with pytest.warns(UserWarning, match="VotingClassifier"):
        fw.evaluate_models(make_stack(2), X, Y, **options)
    evaluate_silently(ensemble.VotingClassifier([("a", NEAREST)]), **options)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        sk.GridSearchCV(make_stack(INNER), {"a__p": [1, 2]}, cv=INNER),
        make_stack(INNER, make_search(INNER)),
    ],
)
def test_stacking_nested_with_search_raises_before_any_fit(model, routing):
    raises = pytest.raises(ValueError, match="each candidate stack")
    with config_context(enable_metadata_routing=routing), raises:
        evaluate_silently(model)
    stacks = {f"p={p}": make_stack(INNER, KNeighborsClassifier(1, p=p)) for p in (1, 2)}
    assert evaluate_silently(stacks).summarize()["score"] == pytest.approx(0.5, abs=0.15)


def test_search_after_sampler_error_suggests_pipeline_search():
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler()
    with pytest.raises(ValueError, match="Put the whole pipeline"):
        evaluate_silently(pipeline.make_pipeline(sampler, make_search(INNER)))
    model = pipeline.Pipeline([("sampler", sampler), ("a", NEAREST)])
    evaluate_silently(sk.GridSearchCV(model, {"a__p": [1, 2]}, cv=INNER))


def test_evaluation_checks_similar_rows():
    evaluation = evaluate_silently(Ridge(), cv=SIMILARITY, groups=X)
    assert evaluation.audit.checks["similar_overlap"] == "passed"
    assert "row_overlap, similar_overlap." in repr(evaluation)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("library", [fw, sk])
def test_dates_as_groups_are_times_for_time_series_split(library):
    cv = library.TimeSeriesSplit(3)
    evaluation = fw.evaluate_models(Ridge(), X, Y, groups=DAYS, cv=cv)
    folds = fw.TimeSeriesSplit(3).folds(X)
    for report in (evaluation.audit, *(fw.audit(each, X, groups=DAYS) for each in (cv, folds))):
        assert {problem.kind for problem in report.problems} == {"future_in_train"}
        assert "GroupTimeSeriesSplit" in report.problems[0].message
    assert "GroupTimeSeriesSplit" in fw.audit(cv, X, groups=DAYS.astype(int)).problems[0].message
    assert evaluate_silently(Ridge(), groups=DAYS, cv=BACKTEST).audit.ok


def test_audit_suggests_time_splitter_for_dates_as_ids():
    assert "GroupTimeSeriesSplit" in fw.audit(fw.KFold(), X, groups=DAYS).problems[0].message
    assert "groups holds dates" in repr(evaluate_silently(Ridge(), groups=DAYS))
    assert "dates" not in repr(evaluate_silently(Ridge()))


@pytest.mark.filterwarnings("ignore:Only one class")
def test_omitted_interval_reports_group_count_of_class():
    sites = np.where(Y == 1, GROUPS % 3, GROUPS % 4)
    options = {"groups": sites, "cv": fw.LeaveOneGroupOut(), "scoring": "roc_auc"}
    printed = " ".join(repr(fw.evaluate_models(LogisticRegression(), X, Y, **options)).split())
    assert "with no confidence intervals" in printed
    assert "in only 3 of the 4 tested groups" in printed
    assert "80% of the groups" in printed


def test_tables_include_metric_name():
    models = {"a": NEAREST, "b": DummyClassifier()}
    evaluation = evaluate_silently(models)
    assert evaluation.compare("a")["metric"].tolist() == ["accuracy"]
    assert set(evaluation.summarize("score")["metric"]) == {"accuracy"}
    for function, options, expected in (
        (metrics.recall_score, {"pos_label": 0}, "recall_score(pos_label=0)"),
        (metrics.zero_one_loss, {"greater_is_better": False}, "neg_zero_one_loss"),
    ):
        scorer = metrics.make_scorer(function, **options)
        stored = pickle.loads(pickle.dumps(evaluate_silently(models, scoring=scorer)))
        for table in (stored.summarize(), evaluation.summarize(scorer)):
            assert set(table["metric"]) == {expected}


@pytest.mark.parametrize("index", range(5))
def test_nested_hash_folds_with_the_same_seed_warn(index):
    keys = fw.HashKFold(5).folds(300, groups=np.arange(300)).train(index)
    with pytest.warns(UserWarning, match="seed=0.*another seed"):
        fw.HashKFold(4).folds(keys, groups=keys)
    with warnings.catch_warnings(action="error"):
        for seed in range(1, 30):
            fw.HashKFold(4, seed=seed).folds(keys, groups=keys)
