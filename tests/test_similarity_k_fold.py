"""`SimilarityKFold`: its guarantees, the scores that it gives, and its use by other functions."""

import hashlib
import inspect
import pickle

import foldwise as fw
import numpy as np
import pytest
import sklearn
from helpers import assert_same_splits
from scipy import sparse
from similarity_data import compute_similarities, make_chain, make_clusters
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

X, CLUSTERS = make_clusters([4] * 50)
y = np.random.default_rng(1).integers(2, size=50)[CLUSTERS]
CHAIN = make_chain(200)


def make_splitter(n_splits=5, **options):
    defaults = {"metric": "cosine", "threshold": 0.9, "random_state": 0}
    return fw.SimilarityKFold(n_splits, **defaults | options)


def make_chain_splitter(**options):
    return make_splitter(metric="tanimoto", threshold=0.5, **options)


@pytest.mark.filterwarnings("ignore:The folds have", "ignore:.* rows of groups are equal")
@pytest.mark.parametrize("stratify", [None, "classes"])
@pytest.mark.parametrize("seed", range(12))
def test_train_is_exactly_the_rows_that_are_not_similar_to_test(seed, stratify):
    rng = np.random.default_rng(seed)
    row_count, metric = rng.integers(40, 200), ("cosine", "tanimoto")[seed % 2]
    vectors = (rng.random((row_count, 30)) < 0.1)[rng.integers(row_count, size=row_count)]
    threshold = rng.choice([0.5, 0.6, 1.0])
    is_similar = compute_similarities(vectors, vectors, metric) >= threshold
    cv = make_splitter(
        2 + seed % 4, metric=metric, threshold=threshold, stratify=stratify, random_state=seed
    )
    folds = cv.folds(vectors, rng.integers(2, size=row_count), vectors)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(row_count))
    for train, test in folds:
        expected = np.setdiff1d(np.flatnonzero(~is_similar[test].any(axis=0)), test)
        assert len(test) > 0
        assert train.tolist() == expected.tolist()


@pytest.mark.parametrize("stratify", [None, "classes"])
def test_balanced_components_are_not_partitioned(stratify):
    vectors, clusters = make_clusters([38, 30, 12, 9] + [3] * 17 + [1] * 60)
    folds = make_splitter(stratify=stratify).folds(vectors, np.arange(200) % 2, vectors)
    assert all(38 <= len(test) <= 42 and len(train) + len(test) == 200 for train, test in folds)
    assert len(np.unique(np.c_[clusters, folds.fold_ids()], axis=0)) == clusters.max() + 1


def test_a_giant_component_is_cut_at_few_edges():
    shuffled = np.random.default_rng(0).permutation(CHAIN)
    for train, test in make_chain_splitter().split(shuffled, groups=shuffled):
        assert 38 <= len(test) <= 42
        assert 0.85 <= len(train) / (200 - len(test)) < 1


def test_stratify_balances_classes_within_a_giant_component():
    labels = np.arange(200) >= 100
    folds = make_chain_splitter(stratify="classes").folds(CHAIN, labels, CHAIN)
    assert all(0.35 <= labels[test].mean() <= 0.65 and 38 <= len(test) <= 42 for _, test in folds)


def test_fold_probability_is_uniform_for_every_row():
    vectors = make_clusters([6, 5, 4, 1, 1, 1])[0]
    fold_ids = [
        make_splitter(3, random_state=seed).folds(18, groups=vectors).fold_ids()
        for seed in range(300)
    ]
    assert np.abs(np.equal(fold_ids, 0).mean(axis=0) - 1 / 3).max() < 0.1


def test_seeded_folds_match_stored_values():
    digest = hashlib.sha256()
    for stratify in (None, "classes"):
        for split in make_chain_splitter(stratify=stratify).split(
            CHAIN, np.arange(200) // 70, CHAIN
        ):
            digest.update(repr([subset.tolist() for subset in split]).encode())
    assert digest.hexdigest()[:16] == "62e225aba8494761"


def test_equal_rows_are_merged_before_the_search_and_warn():
    vectors = np.r_[np.tile(np.eye(8)[:1], (200_000, 1)), np.eye(8)[1:]]
    with pytest.warns(UserWarning, match="200000 of the 200007 rows of groups are equal to row 0"):
        sizes = [len(test) for _, test in make_splitter(max_pairs=0).split(vectors, groups=vectors)]
    assert max(sizes) == 200_000


@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_array, sparse.triu])
def test_precomputed_equals_the_search(convert):
    matrix = convert(compute_similarities(CHAIN, CHAIN, "tanimoto"))
    # Rows that are two apart have a similarity of exactly 0.6.
    assert_same_splits(
        make_splitter(metric="precomputed", threshold=0.6).split(CHAIN, groups=matrix),
        make_splitter(metric="jaccard", threshold=0.6).split(CHAIN, groups=CHAIN),
    )


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({}, None, "needs groups"),
        ({}, CLUSTERS, "vector of numbers per row"),
        ({}, np.ones((200, 2)), "5 distinct rows in groups, but there are 1"),
        ({"threshold": 0.01}, np.abs(X), "no training rows.*threshold=0.01"),
        ({"max_pairs": 10}, X, "max_pairs=10"),
        ({"metric": "precomputed"}, X, "square"),
        ({"metric": "precomputed"}, np.diag([1] * 199 + [np.nan]), "Row 199 of groups .* NaN"),
        ({"metric": "precomputed"}, compute_similarities(X[::-1], X, "cosine"), "same order"),
    ],
)
def test_invalid_groups_raise(options, groups, message):
    with pytest.raises(ValueError, match=message):
        make_splitter(**options).folds(X, y, groups)


def test_crossed_split_rejects_the_splitter():
    with pytest.raises(ValueError, match=r"cannot be crossed.*link_pairs"):
        fw.CrossedSplit([make_splitter(), fw.GroupKFold()])


def test_nearest_neighbour_score_equals_random_baseline_on_cluster_noise():
    vectors, clusters = make_clusters([5] * 400)
    labels = np.random.default_rng(2).integers(2, size=400)[clusters]
    model, random_cv = KNeighborsClassifier(1), fw.KFold(shuffle=True, random_state=0)
    assert fw.cross_val_score(model, vectors, labels, cv=random_cv).mean() > 0.99
    scores = fw.cross_val_score(model, vectors, labels, groups=vectors, cv=make_splitter())
    assert scores.mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_isolated_rows_score_as_with_k_fold(seed):
    """They follow a model of their own, which a fold that held them all could not learn."""
    rng, is_isolated = np.random.default_rng(seed), np.arange(300) < 60
    vectors = sparse.block_diag([sparse.eye(60), make_chain(240)])
    features = rng.normal(size=(300, 3))
    features = np.c_[features * is_isolated[:, None], features * ~is_isolated[:, None]]
    target = features.sum(axis=1) + rng.normal(size=300) / 2
    folds = make_chain_splitter(random_state=seed).folds(features, groups=vectors)
    assert max(is_isolated[test].sum() for _, test in folds) <= 1.5 * 60 / 5 + 3
    random_cv = fw.KFold(shuffle=True, random_state=seed)
    expected = fw.cross_val_score(Ridge(), features, target, cv=random_cv).mean()
    actual = fw.cross_val_score(Ridge(), features, target, cv=folds).mean()
    assert actual == pytest.approx(expected, abs=0.02)


def test_folds_pickle_without_the_vectors_and_verify_them():
    original = make_chain_splitter().folds(CHAIN, y, CHAIN)
    payload = pickle.dumps(original)
    assert len(payload) < 2000
    folds = pickle.loads(payload)
    for groups in (None, CHAIN, sparse.csr_array(CHAIN, dtype=float), np.zeros(200)):
        assert_same_splits(folds.split(CHAIN, y, groups), original)
    for groups in (CHAIN[::-1], CLUSTERS, CLUSTERS.astype(str)):
        with pytest.raises(ValueError, match="made for other groups"):
            folds.split(CHAIN, y, groups)
    cv = pickle.loads(pickle.dumps(make_chain_splitter()))
    assert_same_splits(cv.split(CHAIN, y, CHAIN), original)


def test_audit_checks_the_splitter_by_its_threshold():
    vectors, cv = sparse.csr_array(CHAIN), make_chain_splitter()
    report = fw.audit(cv, vectors, y, vectors)
    assert (report.ok, report.checks["similar_overlap"]) == (True, "passed")
    assert report.not_run_reasons["group_overlap"] == "groups holds vectors"
    assert report.left_out.all()
    folds = cv.folds(vectors, y, vectors)
    assert fw.audit(folds, vectors, y, vectors).checks["similar_overlap"] == "not_run"
    assert "other groups" in fw.audit(folds, vectors, y, vectors[::-1]).notes[0]
    assert fw.audit(folds, vectors, y, CLUSTERS).checks["group_overlap"] == "failed"
    pairs = fw.find_similar_pairs(vectors, metric="tanimoto", threshold=0.3)
    assert (
        fw.audit(cv, vectors, y, vectors, similar_pairs=pairs).checks["similar_overlap"] == "failed"
    )


def test_audit_detects_a_subclass_that_leaks():
    class LeakingSplitter(fw.SimilarityKFold):
        def split(self, X, y=None, groups=None):
            return fw.KFold().split(X)

    cv = LeakingSplitter(metric="cosine", threshold=0.9)
    assert fw.audit(cv, X, y, X).checks["similar_overlap"] == "failed"
    assert len(cv.folds(X, y, sparse.csr_array(X))) == 5


def test_plot_has_no_band_per_feature():
    pytest.importorskip("matplotlib").use("agg")
    ax = fw.plot_splits(make_splitter(2), X, y, sparse.csr_array(X))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["split 0", "split 1", "class"]


def test_interval_applies_when_rows_are_dropped():
    folds, scores = make_chain_splitter().folds(CHAIN, y, CHAIN), [0.5, 0.6, 0.4, 0.55, 0.45]
    plain = fw.score_interval(scores, fw.KFold().folds(200))
    for each in (folds, pickle.loads(pickle.dumps(folds))):
        assert plain.low - 0.01 < fw.score_interval(scores, each).low < plain.low


@pytest.mark.parametrize("is_routing", [False, True])
@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_matrix, list])
def test_nested_search_splits_the_training_vectors(is_routing, convert):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=make_splitter(3))
    with sklearn.config_context(enable_metadata_routing=is_routing):
        result = fw.evaluate_models(
            {"search": search}, X, y, groups=convert(X), cv=make_splitter(2), return_estimator=True
        )
    folds = make_splitter(2).folds(X, y, X)
    for fitted, (train, _) in zip(result.estimators["search"], folds, strict=True):
        expected = fw.cross_val_score(
            KNeighborsClassifier(1), X[train], y[train], groups=X[train], cv=make_splitter(3)
        )
        assert fitted.best_score_ == pytest.approx(expected.mean())
        assert fitted.best_score_ < 0.8


def test_sklearn_routes_vectors_to_outer_and_inner_splitters():
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=make_splitter(3))
    with sklearn.config_context(enable_metadata_routing=True):
        result = fw.cross_validate(
            search, X, y, cv=make_splitter(2), params={"groups": X}, return_estimator=True
        )
    assert all(fitted.best_score_ < 0.8 for fitted in result["estimator"])


def test_scoring_functions_accept_sparse_vectors():
    model, cv, vectors = KNeighborsClassifier(1), make_splitter(), sparse.csr_array(X)
    for function in (fw.cross_val_score, fw.cross_val_predict, fw.out_of_fold_predictions):
        expected = function(model, X, y, groups=X, cv=cv)
        for each in (cv, cv.folds(X, y, X)):
            np.testing.assert_equal(function(model, X, y, groups=vectors, cv=each), expected)
    search = GridSearchCV(model, {"n_neighbors": [1]}, cv=cv).fit(X, y, groups=vectors)
    assert search.best_score_ == fw.cross_val_score(model, X, y, groups=X, cv=cv).mean()


def test_precomputed_raises_when_nested():
    cv = make_splitter(2, metric="precomputed")
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=cv)
    with pytest.raises(RuntimeError, match="In nested use"):
        fw.evaluate_models(search, X, y, groups=compute_similarities(X, X, "cosine"), cv=cv)


def test_validation_size_raises_instead_of_leaking():
    model = HistGradientBoostingClassifier(early_stopping=True)
    if "X_val" not in inspect.signature(model.fit).parameters:
        pytest.skip("Histogram boosting takes X_val from scikit-learn 1.7.")
    with pytest.raises(ValueError, match=r"validation_size=0\.2"):
        fw.evaluate_models(model, X, y, groups=X, cv=make_splitter(), validation_size=0.2)
