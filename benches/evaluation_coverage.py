"""The coverage of the intervals of an `Evaluation`, and the bias of each aggregation.

Each of two features has the same relation to the target, and each model of a pair sees one of them,
so the true difference is 0. The true score is the expected score, on new rows, of a model that is
fitted to one training set.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import foldwise as fw
import numpy as np
from foldwise._evaluation.intervals.design import describe_design
from foldwise._evaluation.results import aggregation, estimation, limits
from foldwise._evaluation.results.data import ModelPredictions
from foldwise._evaluation.results.pooling import POOLED_METRICS, PooledPredictions
from measure import format_table_header, format_table_row
from scipy import stats

# The data sets of a batch share their splits, so that their fits are vectorised.
BATCH_SIZE = 100
NEW_ROW_COUNT = 2000
NEIGHBOUR_COUNT = 3
CLASSES = [np.array([0, 1])]
ROW_METRICS = ["neg_mean_squared_error", "accuracy", "neg_brier_score"]
REGRESSION_METRICS = ["neg_mean_squared_error", "r2", "neg_root_mean_squared_error"]
CLASS_METRICS = [
    "accuracy",
    "neg_brier_score",
    "roc_auc",
    "f1",
    "precision",
    "recall",
    "average_precision",
]


class BenchmarkCase(NamedTuple):
    # From a seed to the splitter.
    make_splitter: Callable[[int], Any]
    is_grouped: bool = False
    # The rows or groups are then sorted by class, and the splitter assigns them to folds in turn.
    is_stratified: bool = False
    # Of 100 rows or groups, on average. None for regression.
    positive_count: int | None = None


def draw_data(rng: Any, case: BenchmarkCase, groups: Any) -> tuple[Any, Any]:
    """Return features of shape (2, BATCH_SIZE, n_rows), and y. A group's rows have one class."""
    noise = rng.standard_normal((3, BATCH_SIZE, groups.max() + 1))[..., groups]
    if case.is_grouped:
        noise = np.sqrt(0.8) * noise + np.sqrt(0.2) * rng.standard_normal(noise.shape)
    if case.positive_count is None:
        return noise[:2], noise.sum(axis=0)
    y = rng.random((BATCH_SIZE, groups.max() + 1)) < case.positive_count / 100
    y = (np.sort(y) if case.is_stratified else y)[:, groups]
    return noise[:2] + y, y.astype(int)


def predict_linear(x_train: Any, y_train: Any, x_test: Any) -> Any:
    """The stable model: least squares. Each array has a row per data set."""
    x_mean, y_mean = x_train.mean(axis=1, keepdims=True), y_train.mean(axis=1, keepdims=True)
    slope = ((x_train - x_mean) * y_train).mean(axis=1) / x_train.var(axis=1)
    return y_mean + slope[:, None] * (x_test - x_mean)


def predict_neighbours(x_train: Any, y_train: Any, x_test: Any) -> Any:
    """The unstable model: the mean of the 3 training rows around a row, in the order of x."""
    order, offsets = np.argsort(x_train, axis=1), 100 * np.arange(len(x_train))[:, None]
    keys = (np.take_along_axis(x_train, order, axis=1) + offsets).ravel()
    positions = np.searchsorted(keys, x_test + offsets) - offsets // 100 * x_train.shape[1]
    starts = np.clip(positions - 1, 0, x_train.shape[1] - NEIGHBOUR_COUNT)
    targets = np.take_along_axis(y_train, order, axis=1)
    return np.mean([np.take_along_axis(targets, starts + i, 1) for i in range(NEIGHBOUR_COUNT)], 0)


MODELS = predict_linear, predict_neighbours


def make_predictions(case: BenchmarkCase, response: Any) -> ModelPredictions:
    """A classifier predicts the positive class above the expected fraction of positives."""
    if case.positive_count is None:
        return ModelPredictions(response)
    predicted = (response > case.positive_count / 100).astype(int)
    return ModelPredictions(predicted, [np.stack([1 - response, response], axis=-1)])


def compute_scores(metric: str, case: BenchmarkCase, y: Any, response: Any) -> Any:
    """Return the score of one test set in each data set."""
    predicted = make_predictions(case, response).prediction
    if metric in ("neg_mean_squared_error", "neg_brier_score"):
        return -np.square(y - response).mean(axis=1)
    if metric == "accuracy":
        return (y == predicted).mean(axis=1)
    if metric == "roc_auc":
        count = y.sum(axis=1)
        wins = (stats.rankdata(response, axis=1) * y).sum(axis=1) - count * (count + 1) / 2
        return wins / (count * (y.shape[1] - count))
    weights, split_ids = np.ones(y.shape[1]), np.zeros(y.shape[1], int)
    pools = (
        PooledPredictions(true, make_predictions(case, own), weights, split_ids, CLASSES, 1)
        for true, own in zip(y, response, strict=True)
    )
    return np.array([POOLED_METRICS[metric](pool)[0] for pool in pools])


def compute_split_scores(
    metric: str, case: BenchmarkCase, held_out: Any, y: Any, response: Any
) -> Any:
    """`y` and `response` have a column per prediction, and the result has one per split."""
    slices = held_out.split_slices
    return np.array([compute_scores(metric, case, y[:, s], response[:, s]) for s in slices]).T


def estimate_scores(metric: str, case: BenchmarkCase, held_outs: Any, y: Any, response: Any) -> Any:
    """Return the `ScoreEstimate` of each data set."""
    weights, kind = np.ones(y.shape[1]), aggregation.get_aggregation(metric)
    scores = np.zeros(len(y))
    if kind != aggregation.POOLED:
        scores = compute_split_scores(metric, case, held_outs[0], y, response)
    return [
        estimation.estimate_score(metric, kind, each, weights, make_predictions(case, own), s.item)
        for each, own, s in zip(held_outs, response, scores, strict=True)
    ]


@np.errstate(invalid="ignore")
def simulate_case(case: BenchmarkCase, data_set_count: int, *, measures_bias: bool = False) -> Any:
    """Return, by metric and model, each quantity's values in all data sets."""
    rng, results = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    # Groups have 1 to 7 rows.
    groups = np.repeat(np.arange(100), np.arange(100) % 7 + 1 if case.is_grouped else 1)
    classes, group_ids = CLASSES if case.positive_count else [], groups if case.is_grouped else None
    for seed in range(data_set_count // BATCH_SIZE):
        folds = case.make_splitter(seed).folds(groups, groups=group_ids)
        design, splits = describe_design(folds), list(folds)
        rows, sizes = np.concatenate([s[1] for s in splits]), np.array([len(s[1]) for s in splits])
        features, y = draw_data(rng, case, groups)
        (new_x, _), new_y = draw_data(rng, case, np.arange(NEW_ROW_COUNT))
        held_outs = [aggregation.HeldOutRows(rows, sizes, own, classes, group_ids) for own in y]
        is_rare = [limits.find_rare_class(None, each) is not None for each in held_outs]
        for predict in MODELS:
            responses = [
                np.hstack([predict(x[:, train], y[:, train], x[:, test]) for train, test in splits])
                for x in features
            ]
            train = splits[seed % len(splits)][0]
            new_response = predict(features[0][:, train], y[:, train], new_x)
            for metric in CLASS_METRICS if case.positive_count else REGRESSION_METRICS:
                own = results[metric, predict]
                own["truth"] += list(compute_scores(metric, case, new_y, new_response))
                own["is_rare"] += is_rare
                pairs = (estimate_scores(metric, case, held_outs, y[:, rows], r) for r in responses)
                for first, second, held_out in zip(*pairs, held_outs, strict=True):
                    difference = estimation.subtract_estimates(first, second)
                    own["default"].append(first.score)
                    for name, estimate in (("score", first), ("difference", difference)):
                        interval, _ = estimation.estimate_interval(estimate, held_out, design)
                        own[name].append((interval.low, interval.high))
                if measures_bias:
                    arguments = y[:, rows], responses[0]
                    scores = compute_split_scores(metric, case, held_outs[0], *arguments)
                    own["mean"] += list(np.ma.masked_invalid(scores).mean(axis=1).filled(np.nan))
                    own["pooled"] += list(compute_scores(metric, case, *arguments))
    return results


class CyclicFolds(NamedTuple):
    """Assigns rows or groups to folds in turn, which stratifies those sorted by class."""

    fold_count: int

    def folds(self, X: Any, groups: Any) -> Any:
        return fw.PredefinedSplit(X % self.fold_count).folds(X)


class CoverageResult(NamedTuple):
    """The lowest coverage of any metric and model. NaN if few data sets have an interval."""

    score: float
    difference: float
    # If scores had an interval however rare a class is.
    unrestricted_score: float


def compute_coverage(intervals: Any, truth: float) -> float:
    low, high = intervals[np.isfinite(intervals[:, 0])].T
    return np.mean((low <= truth) & (truth <= high)) if len(low) >= BATCH_SIZE / 2 else np.nan


def measure_coverage(case: BenchmarkCase, data_set_count: int) -> dict[str, CoverageResult]:
    """Return the coverage of each aggregation."""
    rates = defaultdict(list)
    for (metric, _), own in simulate_case(case, data_set_count).items():
        intervals, truth = np.array(own["score"]), np.mean(own["truth"])
        rates[aggregation.get_aggregation(metric)].append(
            CoverageResult(
                compute_coverage(intervals[~np.array(own["is_rare"])], truth),
                compute_coverage(np.array(own["difference"]), 0),
                compute_coverage(intervals, truth),
            )
        )
    return {kind: CoverageResult(*np.min(own, axis=0)) for kind, own in rates.items()}


def format_coverage(coverage: CoverageResult | None) -> str:
    if coverage is None or np.isnan(coverage.difference):
        return "-"
    score = f"{coverage.score:.0%}"
    if np.isnan(coverage.score):
        score = f"({coverage.unrestricted_score:.0%})"
    return f"{score} / {coverage.difference:.0%}"


def print_coverage(name_filter: str, data_set_count: int) -> None:
    kinds = aggregation.ROW_WEIGHTED, aggregation.POOLED, aggregation.PAIR_WEIGHTED
    print(format_table_header(["Splits", "Target", *map(str.capitalize, kinds)]))
    for name in (name for name in CASES if name_filter in name):
        for count in (None, 30, 20, 10):
            if count or not CASES[name].is_stratified:
                case = CASES[name]._replace(positive_count=count)
                cells = map(format_coverage, map(measure_coverage(case, data_set_count).get, kinds))
                target = f"{count}% positive" if count else "continuous"
                print(format_table_row([name, target, *cells]), flush=True)


def print_bias(data_set_count: int) -> None:
    """Print the mean estimate of each aggregation, and its root mean squared error."""
    print(
        format_table_header(["Splits", "Metric", "True", "Mean of splits", "Pooled", "`summarize`"])
    )
    for name in ("5-fold", "20 hold-outs of 20%"):
        for count in (None, 10):
            case = CASES[name]._replace(positive_count=count)
            results = simulate_case(case, data_set_count, measures_bias=True)
            for (metric, predict), own in results.items():
                if predict is predict_linear and metric not in ROW_METRICS:
                    truth = np.mean(own["truth"])
                    estimates = np.array([own["mean"], own["pooled"], own["default"]])
                    errors = np.sqrt(np.nanmean(np.square(estimates - truth), axis=1))
                    cells = map("{:.2f} ({:.3f})".format, np.nanmean(estimates, axis=1), errors)
                    print(
                        format_table_row([name, f"`{metric}`", f"{truth:.2f}", *cells]), flush=True
                    )


def repeat_kfold(fold_count: int, repeat_count: int = 1) -> Any:
    return lambda seed: fw.RepeatedKFold(
        n_splits=fold_count, n_repeats=repeat_count, random_state=seed
    )


CASES = {
    "5-fold": BenchmarkCase(repeat_kfold(5)),
    "Stratified 5-fold": BenchmarkCase(lambda _: CyclicFolds(5), is_stratified=True),
    "3 x 5-fold": BenchmarkCase(repeat_kfold(5, 3)),
    "Leave-one-out": BenchmarkCase(lambda _: fw.LeaveOneOut()),
    "20 hold-outs of 20%": BenchmarkCase(
        lambda seed: fw.ShuffleSplit(20, test_size=0.2, random_state=seed)
    ),
    "Backtest of 8 windows": BenchmarkCase(lambda _: fw.TimeSeriesSplit(8, test_size=8)),
    "5-fold of groups": BenchmarkCase(
        lambda seed: fw.GroupKFold(5, shuffle=True, random_state=seed), True
    ),
    "Stratified 5-fold of groups": BenchmarkCase(
        lambda _: CyclicFolds(5), True, is_stratified=True
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=500)
    parser.add_argument("--case", default="", help="run the cases whose name contains this text")
    parser.add_argument("--bias", action="store_true", help="measure bias in place of coverage")
    arguments = parser.parse_args()
    if arguments.bias:
        print_bias(arguments.data_sets)
    else:
        print_coverage(arguments.case, arguments.data_sets)


if __name__ == "__main__":
    main()
