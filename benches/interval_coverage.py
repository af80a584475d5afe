"""How often `score_interval` rejects a true null difference between two models, at the 5% level.

The target is the sum of two features and noise. All three are drawn independently from the same
distribution, and each model sees one feature, so the models have the same expected squared error.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import foldwise as fw
import numpy as np
from foldwise._evaluation.intervals.design import describe_design
from foldwise._evaluation.intervals.interval import compute_interval
from foldwise._evaluation.intervals.variance import UnsupportedDesign
from measure import format_table_header, format_table_row
from scipy import stats

# The data sets of a batch share their splits, so that their fits are vectorised.
BATCH_SIZE = 100
SIGNIFICANCE = 0.05


class BenchmarkCase(NamedTuple):
    # The covariance between rows of each of the three variables.
    covariance: Any
    # From a seed to the splits.
    make_splits: Callable[[int], Any]


def predict_linear(x_train: Any, y_train: Any, x_test: Any) -> Any:
    """The stable model: least squares through the origin. Each array has a row per data set."""
    slope = (x_train * y_train).sum(axis=1) / np.square(x_train).sum(axis=1)
    return slope[:, None] * x_test


def predict_nearest(x_train: Any, y_train: Any, x_test: Any) -> Any:
    """The unstable model: 1-nearest-neighbour regression."""
    distances = x_test[:, :, None] - np.ascontiguousarray(x_train)[:, None, :]
    return np.take_along_axis(y_train, np.abs(distances, out=distances).argmin(axis=2), axis=1)


MODELS = predict_linear, predict_nearest


def compute_score_differences(predict: Any, features: Any, y: Any, splits: Any) -> Any:
    """Return the differences in mean squared error, of shape (n_data_sets, n_splits)."""
    differences = []
    for train, test in splits:
        first, second = (
            np.square(predict(x[:, train], y[:, train], x[:, test]) - y[:, test]).mean(axis=1)
            for x in features
        )
        differences.append(first - second)
    return np.array(differences, np.float64).T


def compute_baseline_p_values(differences: Any, splits: Any) -> Any:
    """Return the p-values of Nadeau and Bengio's original test, which counts every split."""
    n_splits = differences.shape[1]
    n_train, n_test = np.mean([list(map(len, split)) for split in splits], axis=0)
    error = np.sqrt(differences.var(axis=1, ddof=1) * (1 / n_splits + n_test / n_train))
    return 2 * stats.t.sf(np.abs(differences.mean(axis=1)) / error, n_splits - 1)


def measure_rejection_rates(case: BenchmarkCase, n_data_sets: int) -> Any:
    """Return a row each for the plain t test, the baseline and `score_interval`, by model.

    The last row is NaN where `score_interval` raises.
    """
    rng, p_values = np.random.default_rng(0), []
    factor = np.linalg.cholesky(case.covariance).T.astype(np.float32)
    for seed in range(n_data_sets // BATCH_SIZE):
        splits = case.make_splits(seed)
        design, splits = describe_design(splits), list(splits)
        *features, noise = rng.standard_normal((3, BATCH_SIZE, len(factor)), np.float32) @ factor
        for predict in MODELS:
            differences = compute_score_differences(
                predict, features, sum(features) + noise, splits
            )
            p_values += [
                stats.ttest_1samp(differences, 0, axis=1).pvalue,
                compute_baseline_p_values(differences, splits),
                np.full(BATCH_SIZE, np.nan)
                if isinstance(design, UnsupportedDesign)
                else [compute_interval(scores, design).p_value for scores in differences],
            ]
    is_rejected = np.heaviside(SIGNIFICANCE - np.array(p_values), 0)
    return is_rejected.reshape(-1, len(MODELS), 3, BATCH_SIZE).mean(axis=(0, 3)).T


def build_covariance(*correlations: Any) -> Any:
    """Give the shared effects 80% of the variance in equal parts, and each row the rest."""
    return 0.8 * np.mean(correlations, axis=0) + 0.2 * np.eye(len(correlations[0]))


def compare_ids(ids: Any) -> Any:
    return ids[:, None] == ids


def make_row_case(
    make_splitter: Any, n_rows: int = 100, subset: slice = slice(None)
) -> BenchmarkCase:
    return BenchmarkCase(np.eye(n_rows), lambda seed: make_splitter(seed).folds(n_rows)[subset])


def make_always_train_case(n_repeats: int) -> BenchmarkCase:
    """5-fold over 50 of 200 rows. The others are in every training set."""

    def make_splits(seed: int) -> Any:
        rng = np.random.default_rng(seed)
        columns = (np.r_[rng.permutation(50) % 5, [-1] * 150] for _ in range(n_repeats))
        return [split for column in columns for split in fw.PredefinedSplit(column).split()]

    return BenchmarkCase(np.eye(200), make_splits)


def make_group_case(make_splitter: Any, sizes: Any) -> BenchmarkCase:
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return BenchmarkCase(
        build_covariance(compare_ids(groups)),
        lambda seed: make_splitter(seed).folds(len(groups), groups=groups),
    )


def make_spatial_case(correlation_length: float) -> BenchmarkCase:
    """150 points in a square of side 10, with blocks of side 2 and a buffer of 0.5."""
    points = np.random.default_rng(0).random((150, 2)) * 10
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    make_splitter = partial(fw.SpatialKFold, block_size=2, coordinates="xy", buffer=0.5)
    return BenchmarkCase(
        build_covariance(np.exp(-distances / correlation_length)),
        lambda seed: make_splitter(random_state=seed).folds(150, groups=points),
    )


def make_crossed_case(
    n_ids: tuple[int, ...], n_folds: int, n_rows: int | None = None, subset: slice = slice(None)
) -> BenchmarkCase:
    """A row per combination of ids, or a random sample of `n_rows` of them."""
    keys = np.random.default_rng(0).permutation(np.argwhere(np.ones(n_ids)))[:n_rows]

    def make_splits(seed: int) -> Any:
        splitters = [fw.GroupKFold(n_folds, shuffle=True, random_state=seed) for _ in n_ids]
        return fw.CrossedSplit(splitters, shared_ids=False).folds(len(keys), groups=keys)[subset]

    return BenchmarkCase(build_covariance(*map(compare_ids, keys.T)), make_splits)


def build_time_covariance(times: Any, autocorrelation: float) -> Any:
    return build_covariance(autocorrelation ** np.abs(times[:, None] - times))


def make_backtest_case(n_windows: int, autocorrelation: float, test_size: int = 1) -> BenchmarkCase:
    """A panel of 3 series with a common AR(1) shock, 20 initial periods and a step of 1."""
    times = np.repeat(np.arange(19 + n_windows + test_size), 3)
    cv = fw.GroupTimeSeriesSplit(n_windows, test_size=test_size, step=1)
    folds = cv.folds(len(times), groups=times)
    return BenchmarkCase(build_time_covariance(times, autocorrelation), lambda _: folds)


def make_last_out_case(*, as_list: bool) -> BenchmarkCase:
    """8 series of 30 periods, which end 2 periods apart, with 24 windows."""
    series, times = np.divmod(np.arange(240), 30)
    times += 2 * series
    folds = fw.LeaveLastOut(24, allow_future=True).folds(240, groups=np.c_[series, times])
    return BenchmarkCase(
        build_time_covariance(times, 0.7), lambda _: list(folds) if as_list else folds
    )


def repeat_kfold(n_folds: int, n_repeats: int) -> Any:
    return lambda seed: fw.RepeatedKFold(n_splits=n_folds, n_repeats=n_repeats, random_state=seed)


def repeat_group_kfold(n_folds: int, n_repeats: int) -> Any:
    return lambda seed: fw.BalancedGroupKFold(n_folds, n_repeats=n_repeats, random_state=seed)


def repeat_holdout(splitter: Any, n_splits: int, test_size: float, **options: Any) -> Any:
    return lambda seed: splitter(n_splits, test_size=test_size, random_state=seed, **options)


CASES: dict[str, Callable[[], BenchmarkCase]] = {
    "100 rows, 5-fold": partial(make_row_case, repeat_kfold(5, 1)),
    "100 rows, 10 x 2-fold": partial(make_row_case, repeat_kfold(2, 10)),
    "100 rows, 10 x 5-fold": partial(make_row_case, repeat_kfold(5, 10)),
    "100 rows, 10 x 10-fold": partial(make_row_case, repeat_kfold(10, 10)),
    "100 rows, the first 3 splits of 10-fold": partial(
        make_row_case, repeat_kfold(10, 1), subset=slice(3)
    ),
    "100 rows, every third split of 10 x 5-fold": partial(
        make_row_case, repeat_kfold(5, 10), subset=slice(0, None, 3)
    ),
    "100 rows, leave-one-out": partial(make_row_case, lambda _: fw.LeaveOneOut()),
    "100 rows, 5 hold-outs of 20%": partial(make_row_case, repeat_holdout(fw.ShuffleSplit, 5, 0.2)),
    "100 rows, 50 hold-outs of 10%": partial(
        make_row_case, repeat_holdout(fw.ShuffleSplit, 50, 0.1)
    ),
    "100 rows, 20 hold-outs of 20% that train on 40%": partial(
        make_row_case, repeat_holdout(fw.ShuffleSplit, 20, 0.2, train_size=0.4)
    ),
    "200 rows with 150 never tested, 5-fold": partial(make_always_train_case, 1),
    "200 rows with 150 never tested, 10 x 5-fold": partial(make_always_train_case, 10),
    "4 groups, 10 x 2-fold": partial(make_group_case, repeat_group_kfold(2, 10), [25] * 4),
    "4 groups, 10 x 4-fold": partial(make_group_case, repeat_group_kfold(4, 10), [25] * 4),
    "4 groups, 20 hold-outs of 25%": partial(
        make_group_case, repeat_holdout(fw.GroupShuffleSplit, 20, 0.25), [25] * 4
    ),
    "6 groups, leave-2-groups-out": partial(
        make_group_case, lambda _: fw.LeavePGroupsOut(2), [15] * 6
    ),
    "10 groups of 2 to 38 rows, leave-one-group-out": partial(
        make_group_case, lambda _: fw.LeaveOneGroupOut(), range(2, 40, 4)
    ),
    "10 groups, 10 x 5-fold": partial(make_group_case, repeat_group_kfold(5, 10), [10] * 10),
    "20 groups, 10 x 5-fold": partial(make_group_case, repeat_group_kfold(5, 10), [10] * 20),
    "30 groups, 10 x 10-fold": partial(make_group_case, repeat_group_kfold(10, 10), [4] * 30),
    "30 groups, 20 balanced hold-outs of 20%": partial(
        make_group_case, repeat_holdout(fw.BalancedGroupShuffleSplit, 20, 0.2), [4] * 30
    ),
    "100 groups, 10 x 5-fold": partial(make_group_case, repeat_group_kfold(5, 10), [2] * 100),
    "Buffered spatial 5-fold, correlation length 1/4 block": partial(make_spatial_case, 0.5),
    "Buffered spatial 5-fold, correlation length 1 block": partial(make_spatial_case, 2),
    "Buffered spatial 5-fold, correlation length 3 blocks": partial(make_spatial_case, 6),
    "Crossed 16 x 16 ids, 2 folds each": partial(make_crossed_case, (16, 16), 2),
    "Crossed 15 x 15 ids, 3 folds each": partial(make_crossed_case, (15, 15), 3),
    "Crossed 15 x 15 ids, 5 folds each": partial(make_crossed_case, (15, 15), 5),
    "Crossed 5 x 50 ids, 5 folds each": partial(make_crossed_case, (5, 50), 5),
    "Crossed 10 x 10 ids, 10 folds each": partial(make_crossed_case, (10, 10), 10),
    "Crossed 6 x 6 x 6 ids, 3 folds each": partial(make_crossed_case, (6, 6, 6), 3),
    "Crossed 10 x 10 ids, 10 folds each, half skipped": partial(
        make_crossed_case, (10, 10), 10, 50
    ),
    "Crossed 15 x 15 ids, the first 7 of 25 splits": partial(
        make_crossed_case, (15, 15), 5, subset=slice(7)
    ),
    **{
        f"Backtest, {n_windows} windows, autocorrelation {rho}": partial(
            make_backtest_case, n_windows, rho
        )
        for rho, window_counts in {0.0: [12], 0.7: [6, 12, 24, 60], 0.9: [12, 60]}.items()
        for n_windows in window_counts
    },
    "Backtest, 31 overlapping windows of 6 periods, autocorrelation 0.7": partial(
        make_backtest_case, 31, 0.7, 6
    ),
    "Backtest, 60 overlapping windows of 4 periods, autocorrelation 0.7": partial(
        make_backtest_case, 60, 0.7, 4
    ),
    "`LeaveLastOut`, staggered series": partial(make_last_out_case, as_list=False),
    "`LeaveLastOut`, staggered series, as a list": partial(make_last_out_case, as_list=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=2000)
    parser.add_argument("--case", default="", help="run the cases whose name contains this text")
    arguments = parser.parse_args()
    print(format_table_header(["Design", "Plain t", "Nadeau and Bengio", "`score_interval`"]))
    for name, make_case in CASES.items():
        if arguments.case in name:
            cells = [
                "raises" if np.isnan(rates).any() else " / ".join(map("{:.1%}".format, rates))
                for rates in measure_rejection_rates(make_case(), arguments.data_sets)
            ]
            print(format_table_row([name, *cells]), flush=True)


if __name__ == "__main__":
    main()
