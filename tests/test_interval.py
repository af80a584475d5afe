"""`score_interval`: its formulas, the designs that it recognises, and its coverage."""

import pickle

import foldwise as fw
import interval_coverage
import numpy as np
import pytest
from foldwise._evaluation.intervals.design import describe_design
from foldwise._evaluation.intervals.interval import compute_interval
from scipy import fft, stats
from sklearn import model_selection as sk

N_ROWS = 144
ROWS = np.arange(N_ROWS)
# Two crossed keys of 12 ids each.
PAIRS = np.c_[ROWS // 12, ROWS % 12]
GROUPS = PAIRS[:, 1]
TIMES = np.random.default_rng(0).permutation(ROWS // 4)


def draw_scores(n_splits):
    return np.random.default_rng(0).normal(0.3, 1, n_splits)


def assert_t_interval(scores, splits, variance, degrees_of_freedom):
    mean, error = np.mean(scores), np.sqrt(variance)
    expected = [
        mean,
        *stats.t.interval(0.9, degrees_of_freedom, mean, error),
        2 * stats.t.sf(abs(mean) / error, degrees_of_freedom),
    ]
    assert fw.score_interval(scores, splits, level=0.9) == pytest.approx(expected)


def make_crossed_folds(splitters, keys=PAIRS, shared_ids=False):
    return fw.CrossedSplit(splitters, shared_ids=shared_ids).folds(len(keys), groups=keys)


def make_backtest(n_windows, **options):
    return fw.GroupTimeSeriesSplit(n_windows, **options).folds(N_ROWS, groups=TIMES)


@pytest.mark.parametrize("n_folds", [2, 3, 12, N_ROWS])
def test_single_kfold_uses_nadeau_bengio_variance(n_folds):
    scores, folds = draw_scores(n_folds), fw.KFold(n_folds).folds(N_ROWS)
    variance = scores.var(ddof=1) * (1 / n_folds + 1 / (n_folds - 1))
    masks = [(np.isin(ROWS, train), np.isin(ROWS, test)) for train, test in folds]
    sparse_indices = [(train * 10**15, test * 10**15) for train, test in folds]
    for splits in (folds, folds[::-1], list(folds), iter(folds), masks, sparse_indices):
        assert_t_interval(scores, splits, variance, n_folds - 1)


@pytest.mark.parametrize(
    ("cv", "n_units", "n_folds", "size_ratio", "degrees_of_freedom"),
    [
        (fw.RepeatedKFold(n_splits=4, n_repeats=5, random_state=0), 20, 4, 1 / 3, 19),
        (fw.RepeatedKFold(n_splits=12, n_repeats=2, random_state=0), 24, 12, 1 / 11, 23),
        (fw.ShuffleSplit(20, test_size=36, train_size=72, random_state=0), 20, 4, 1 / 2, 19),
        (fw.PredefinedSplit(np.maximum(GROUPS - 8, -1)), 4, 4, 1 / 11, 3),
    ],
)
def test_variance_counts_folds_instead_of_splits(
    cv, n_units, n_folds, size_ratio, degrees_of_freedom
):
    folds = cv.folds(N_ROWS)
    scores = draw_scores(len(folds))
    variance = scores.var() * n_units / (n_units - 1) * (1 / n_folds + size_ratio)
    assert_t_interval(scores, folds, variance, degrees_of_freedom)


def test_membership_patterns_limit_degrees_of_freedom():
    # 15 distinct test sets, made from 6 groups.
    folds, scores = fw.LeavePGroupsOut(2).folds(N_ROWS, groups=ROWS % 6), draw_scores(15)
    for splits in (folds, list(folds)):
        assert_t_interval(scores, splits, scores.var() * 6 / 5 * (1 / 3 + 1 / 2), 5)


@pytest.mark.parametrize(("n_folds", "expected"), [(4, 6), (12, 11)])
def test_repeats_add_few_degrees_of_freedom_with_groups(n_folds, expected):
    cv = fw.BalancedGroupKFold(n_folds, n_repeats=10, random_state=0)
    assert describe_design(cv.folds(N_ROWS, groups=TIMES)).degrees_of_freedom == expected


def test_repeating_identical_splits_does_not_narrow_interval():
    splits = list(fw.LeaveOneGroupOut().split(ROWS, groups=ROWS % 2))
    expected = fw.score_interval([0.6, 0.7], splits)
    assert fw.score_interval([0.6, 0.7] * 10, splits * 10) == pytest.approx(expected)
    cv = fw.BalancedGroupKFold(2, n_repeats=10, random_state=0)
    folds = cv.folds(N_ROWS, groups=ROWS % 2)
    assert fw.score_interval([0.6, 0.7] * 10, folds) == pytest.approx(expected)


def test_train_only_rows_do_not_reduce_repeated_kfold_variance():
    repeats = fw.RepeatedKFold(n_splits=4, n_repeats=10, random_state=0).folds(40)
    splits = [(np.r_[train, 40:1000], test) for train, test in repeats]
    # Every tested row has the same weight in the mean, as in a single 4-fold.
    assert describe_design(splits).variance_factor == pytest.approx(1 / 3)


def test_triples_use_train_and_test():
    triples = [(train[24:], train[:24], test) for train, test in fw.KFold(4).split(ROWS)]
    scores = draw_scores(4)
    assert_t_interval(scores, triples, scores.var(ddof=1) * (1 / 4 + 36 / 84), 3)


@pytest.mark.parametrize("fold_counts", [(3, 4), (2, 3, 4)])
def test_crossed_split_sums_variance_components(fold_counts):
    keys = np.argwhere(np.ones([12] * len(fold_counts)))
    folds = make_crossed_folds([fw.GroupKFold(count) for count in fold_counts], keys)
    scores, counts = draw_scores(len(folds)), np.array(fold_counts)
    grid = scores.reshape(fold_counts)
    marginal_variances = [
        np.moveaxis(grid, axis, 0).reshape(count, -1).mean(axis=1).var(ddof=1)
        for axis, count in enumerate(counts)
    ]
    components = marginal_variances * (1 / counts + 1 / (counts - 1))
    expected = components.sum(), components.sum() ** 2 / (components**2 / (counts - 1)).sum()
    assert_t_interval(scores, folds, *expected)
    assert_t_interval(scores, pickle.loads(pickle.dumps(folds)), *expected)
    assert_t_interval(scores[::-1], folds[::-1], *expected)


def test_crossed_split_tracks_skipped_combinations():
    keys = np.array([(0, 0), (0, 2), (1, 0), (1, 1), (2, 1), (2, 2)])
    folds = make_crossed_folds([fw.LeaveOneGroupOut()] * 2, keys)
    # The second key's marginal means are all 3, and the first key's are 1, 4 and 4.
    assert_t_interval([1, 1, 5, 3, 3, 5], folds, np.var([1, 4, 4], ddof=1) * (1 / 3 + 1 / 2), 2)


@pytest.mark.parametrize(("n_windows", "n_terms"), [(6, 1), (11, 1), (12, 2), (24, 3), (125, 10)])
def test_backtest_uses_cosine_variance(n_windows, n_terms):
    folds, scores = fw.TimeSeriesSplit(n_windows).folds(N_ROWS), draw_scores(n_windows)
    variance = np.mean(fft.dct(scores, norm="ortho")[1 : n_terms + 1] ** 2) / n_windows
    assert_t_interval(scores, folds, variance, n_terms)
    assert_t_interval(scores, sk.TimeSeriesSplit(n_windows).split(ROWS), variance, n_terms)
    assert_t_interval(scores[::-1], folds[::-1], variance, n_terms)


@pytest.mark.parametrize("options", [{}, {"max_train_size": 3}, {"gap": 2, "step": 2}])
def test_backtest_is_recognised_as_list_over_unsorted_rows(options):
    folds, scores = make_backtest(12, test_size=1, **options), draw_scores(12)
    expected = fw.score_interval(scores, fw.TimeSeriesSplit(12).folds(N_ROWS))
    triples = [(train[1:], train[:1], test) for train, test in folds]
    for splits in (folds, list(folds), triples):
        assert fw.score_interval(scores, splits) == expected


def test_overlapping_windows_count_as_their_disjoint_equivalent():
    assert describe_design(make_backtest(24, test_size=1)).degrees_of_freedom == 3
    assert describe_design(make_backtest(24, test_size=3, step=1)).degrees_of_freedom == 1


def make_spatial_splitter(n_folds):
    return fw.SpatialKFold(n_folds, block_size=4, coordinates="xy", buffer=1, random_state=0)


def test_buffered_spatial_folds_use_reduced_train_size():
    folds, scores = make_spatial_splitter(3).folds(N_ROWS, groups=PAIRS), draw_scores(3)
    n_train = np.mean([len(train) for train, _ in folds])
    assert n_train < 96
    assert_t_interval(scores, folds, scores.var(ddof=1) * (1 / 3 + 48 / n_train), 2)


def test_spatial_splitter_is_one_crossed_key():
    folds = make_crossed_folds([make_spatial_splitter(3), fw.GroupKFold(2)], np.c_[PAIRS, ROWS % 2])
    assert describe_design(folds).fold_ids == ((0, 0, 1, 1, 2, 2), (0, 1) * 3)


class TruncatedKFold(fw.KFold):
    def split(self, X, y=None, groups=None):
        return ((train[1:-1], test) for train, test in super().split(X))


def make_time_crossed_folds():
    return make_crossed_folds([fw.GroupTimeSeriesSplit(6, test_size=1), fw.GroupKFold(2)])


def make_purged_folds():
    return fw.PurgedKFold(6, horizon=2).folds(N_ROWS)


GROUP_KFOLDS = [fw.GroupKFold(6)] * 2
UNSUPPORTED = {
    "purged": ("purged splits", make_purged_folds),
    "purged list": ("unrecognised", lambda: list(make_purged_folds())),
    "bootstrap": ("bootstrap", lambda: fw.BootstrapOutOfBag(9, random_state=0).folds(N_ROWS)),
    "last out": ("LeaveLastOut", lambda: fw.LeaveLastOut(6).folds(N_ROWS, groups=PAIRS)),
    "time-crossed": ("with a time splitter", make_time_crossed_folds),
    "time-crossed list": ("unrecognised", lambda: list(make_time_crossed_folds())),
    "shared ids": ("shared_ids=True", lambda: make_crossed_folds(GROUP_KFOLDS, shared_ids=True)),
    "shared ids list": (
        "unrecognised",
        lambda: list(make_crossed_folds(GROUP_KFOLDS, shared_ids=True)),
    ),
    "crossed list": ("unrecognised", lambda: list(make_crossed_folds(GROUP_KFOLDS))),
    "crossed slice": (r"1 fold of splitters\[0\]", lambda: make_crossed_folds(GROUP_KFOLDS)[:6]),
    "crossed slice list": ("unrecognised", lambda: list(make_crossed_folds(GROUP_KFOLDS)[:6])),
    "crossed repeats": (
        "more than once",
        lambda: make_crossed_folds([fw.GroupKFold(2), fw.LeavePGroupsOut(2)]),
    ),
    "crossed nested": (
        "nested",
        lambda: make_crossed_folds(
            [fw.CrossedSplit([fw.GroupKFold(2)] * 2, shared_ids=False), fw.GroupKFold(2)],
            np.argwhere(np.ones((4, 4, 4))),
        ),
    ),
    "subclass": ("unrecognised", lambda: TruncatedKFold(3).folds(ROWS)),
    "short backtest": ("backtest of 5 windows, but at least 6", lambda: make_backtest(5)),
    "short backtest list": ("backtest of 5 windows", lambda: list(make_backtest(5))),
    "overlapping backtest": (
        "20 windows, which overlap and cover the rows of 2",
        lambda: make_backtest(20, test_size=10, step=1),
    ),
    "repeated backtest": ("unrecognised", lambda: list(make_backtest(6)) * 2),
    "one test set": ("same test set", lambda: [([0, 1], [2, 3]), ([1, 0], [3, 2])] * 5),
    "row overlap": ("both train and test", lambda: [([0, 1], [1, 2]), ([1, 2], [0])]),
    "repeated test row": ("repeated test row", lambda: [([0], [1, 1]), ([1], [0])]),
    "empty": ("empty subset", lambda: [([0, 1], []), ([], [0, 1])]),
    "all empty": ("empty subset", lambda: [([], []), ([], [])]),
}


@pytest.mark.parametrize(("message", "make_splits"), UNSUPPORTED.values(), ids=UNSUPPORTED)
def test_unsupported_design_raises(message, make_splits):
    splits = make_splits()
    with pytest.raises(ValueError, match=f"No confidence interval applies to .*{message}"):
        fw.score_interval(draw_scores(len(splits)), splits)


@pytest.mark.parametrize(
    "scores", [[1.0] * 6, [0] * 6, [0.1 + 0.2, 0.3] * 3, [0.81 - 0.8, 0.71 - 0.7] * 3]
)
def test_zero_variance_raises(scores):
    crossed = make_crossed_folds([fw.GroupKFold(2), fw.GroupKFold(3)])
    for folds in (fw.KFold(6).folds(N_ROWS), make_backtest(6), crossed):
        with pytest.raises(ValueError, match="numerically zero"):
            fw.score_interval(scores, folds)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_p_value_is_scale_invariant(scale):
    folds, scores = fw.KFold(5).folds(N_ROWS), draw_scores(5)
    expected = fw.score_interval(scores, folds).p_value
    assert fw.score_interval(scores * scale, folds).p_value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("message", "scores", "folds"),
    [
        (r"scores\[1\] is nan", [1, None], fw.KFold(2).folds(9)),
        ("2 values, but folds has 5", [1, 2], fw.KFold().folds(9)),
        ("2 values, but folds has 0", [1, 2], []),
        (r"2 values, but folds has \d{30}", [1, 2], fw.LeavePOut(50).folds(100)),
        ("2 or more", [1], fw.ShuffleSplit(1).folds(9)),
        (r"cv\.folds", [1, 2], fw.KFold(2)),
        ("PredefinedSplit", [1, 2], [0, 1, 0, 1]),
        (r"must be \(train, test\)", [1, 2], ([0, 1], [2, 3])),
        ("index -1", [1, 2], [([0], [-1]), ([-1], [0])]),
    ],
)
def test_invalid_arguments_raise(message, scores, folds):
    with pytest.raises(ValueError, match=message):
        fw.score_interval(scores, folds)


@pytest.mark.parametrize("level", [0, 1, 95, "0.95", np.nan])
def test_invalid_level_raises(level):
    with pytest.raises(ValueError, match="level must be"):
        fw.score_interval([1, 2], fw.KFold(2).folds(9), level=level)


def test_pickled_design_reproduces_interval_without_splits():
    crossed = make_crossed_folds([fw.GroupKFold(2), fw.GroupKFold(3)])
    for folds in (fw.KFold(6).folds(10_000), make_backtest(6), crossed):
        payload = pickle.dumps(describe_design(folds))
        assert len(payload) < 200
        assert b"numpy" not in payload
        expected = fw.score_interval(draw_scores(6), folds)
        assert compute_interval(draw_scores(6), pickle.loads(payload)) == expected
        assert pickle.loads(pickle.dumps(expected)) == expected
    assert "purged" in describe_design(make_purged_folds()).reason
    assert "n_splits=1" in describe_design(fw.ShuffleSplit(1).folds(9)).reason


@pytest.mark.parametrize(
    ("name", "max_rate"),
    [
        ("100 rows, 10 x 5-fold", 0.08),
        ("4 groups, 10 x 4-fold", 0.08),
        ("30 groups, 20 balanced hold-outs of 20%", 0.08),
        ("Crossed 15 x 15 ids, 5 folds each", 0.08),
        ("Backtest, 24 windows, autocorrelation 0.7", 0.13),
    ],
)
def test_false_rejection_rate_is_bounded(name, max_rate):
    plain, _, corrected = interval_coverage.measure_rejection_rates(
        interval_coverage.CASES[name](), n_data_sets=1000
    )
    assert corrected.max() <= max_rate < plain.min()
