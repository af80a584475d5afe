"""The coverage of the intervals of an `Evaluation`, with sample weights or more than two classes.

Each data set has 100 rows, and is split into 5 folds. The weights are log-normal and independent of
the rows, so they leave the true score unchanged. As in `evaluation_coverage`, two models each see
one of two equally good features.
"""

import argparse
from collections import defaultdict
from typing import Any, NamedTuple

import foldwise as fw
import numpy as np
from evaluation_coverage import compute_coverage
from foldwise._evaluation.intervals.design import describe_design
from foldwise._evaluation.results import aggregation, estimation, limits
from foldwise._evaluation.results.data import ModelPredictions
from foldwise._evaluation.results.pooling import POOLED_METRICS, PooledPredictions
from measure import format_table_header, format_table_row

ROW_COUNT, NEW_ROW_COUNT, FOLD_COUNT = 100, 300, 5
REGRESSION_METRICS = ["neg_mean_squared_error", "r2"]
CLASS_METRICS = ["accuracy", "neg_log_loss", "f1_macro", "balanced_accuracy", "roc_auc_ovr"]


class BenchmarkCase(NamedTuple):
    # 0 for regression. The classes are equally likely, and the folds are stratified.
    class_count: int
    # The standard deviation of the logarithm of the weights.
    weight_sigma: float


def draw_data(rng: Any, case: BenchmarkCase, row_count: int) -> tuple[Any, Any]:
    noise = rng.standard_normal((3, row_count))
    if not case.class_count:
        return noise[:2], noise.sum(axis=0)
    y = np.sort(rng.integers(case.class_count, size=row_count))
    return noise[:2] + y, y


def predict_rows(case: BenchmarkCase, x_train: Any, y_train: Any, x_test: Any) -> Any:
    """Return the values of least squares, or the probabilities of a Gaussian class model."""
    if not case.class_count:
        return np.polyval(np.polyfit(x_train, y_train, 1), x_test)
    counts = np.bincount(y_train, minlength=case.class_count)
    means = np.bincount(y_train, x_train, case.class_count) / np.maximum(counts, 1)
    densities = (counts + 1) * np.exp(-np.square(x_test[:, None] - means) / 2)
    return densities / densities.sum(axis=1, keepdims=True)


def make_predictions(response: Any) -> ModelPredictions:
    return (
        ModelPredictions(response.argmax(1), [response])
        if response.ndim > 1
        else ModelPredictions(response)
    )


def compute_score(metric: str, y: Any, response: Any, weights: Any, classes: Any) -> float:
    if metric in POOLED_METRICS:
        pool = PooledPredictions(
            y, make_predictions(response), weights, np.zeros(len(y), int), classes, 1
        )
        return POOLED_METRICS[metric](pool)[0]
    if metric == "roc_auc_ovr":
        areas = []
        for label, scores in enumerate(response.T):
            pairs = np.outer(weights[y == label], weights[y != label])
            areas.append(pairs[scores[y == label, None] > scores[y != label]].sum() / pairs.sum())
        return np.mean(areas)
    if metric == "neg_mean_squared_error":
        return -np.average(np.square(y - response), weights=weights)
    if metric == "accuracy":
        return np.average(response.argmax(axis=1) == y, weights=weights)
    return np.average(np.log(response[np.arange(len(y)), y]), weights=weights)


def estimate_score(metric: str, held_out: Any, weights: Any, response: Any) -> Any:
    def compute_split_score(split: int) -> float:
        rows = held_out.split_slices[split]
        y = held_out.y_true[rows]
        return compute_score(metric, y, response[rows], weights[rows], held_out.classes)

    kind, predictions = aggregation.get_aggregation(metric), make_predictions(response)
    return estimation.estimate_score(
        metric, kind, held_out, weights, predictions, compute_split_score
    )


@np.errstate(all="ignore")
def measure_coverage(case: BenchmarkCase, data_set_count: int) -> tuple[float, ...]:
    """Return the lowest coverage of any metric: of scores and differences, then with no limits."""
    rng, results = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    folds = fw.PredefinedSplit(np.arange(ROW_COUNT) % FOLD_COUNT).folds(ROW_COUNT)
    design, splits = describe_design(folds), list(folds)
    rows, sizes = folds.stack("test").ravel(), np.full(FOLD_COUNT, ROW_COUNT // FOLD_COUNT)
    classes = [np.arange(case.class_count)] if case.class_count else []
    for _ in range(data_set_count):
        features, y = draw_data(rng, case, ROW_COUNT)
        (new_x, _), new_y = draw_data(rng, case, NEW_ROW_COUNT)
        weights = rng.lognormal(0, case.weight_sigma, ROW_COUNT)
        held_out = aggregation.HeldOutRows(rows, sizes, y, classes)
        responses = [
            np.concatenate([predict_rows(case, x[fit], y[fit], x[test]) for fit, test in splits])
            for x in features
        ]
        new_response = predict_rows(case, features[0][splits[0][0]], y[splits[0][0]], new_x)
        for metric in CLASS_METRICS if classes else REGRESSION_METRICS:
            own = results[metric]
            own["truth"].append(
                compute_score(metric, new_y, new_response, np.ones(NEW_ROW_COUNT), classes)
            )
            first, second = (estimate_score(metric, held_out, weights, each) for each in responses)
            difference = estimation.subtract_estimates(first, second)
            for name, estimate in (("score", first), ("difference", difference)):
                own[name].append(estimation.estimate_interval(estimate, held_out, design)[0][1:3])
            own["is_given"].append(limits.find_small_sample(metric, held_out, weights) is None)
    rates = []
    for own in results.values():
        scores, truth = np.array(own["score"]), np.mean(own["truth"])
        rates.append(
            (
                compute_coverage(scores[own["is_given"]], truth),
                compute_coverage(np.array(own["difference"]), 0),
                compute_coverage(scores, truth),
            )
        )
    return tuple(np.fmin.reduce(rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=500)
    data_set_count = parser.parse_args().data_sets
    names = ["Target", "Sigma of log weight", "Score", "Score, with no limit", "Difference"]
    print(format_table_header(names))
    cases = [BenchmarkCase(count, sigma) for count in (0, 2, 3) for sigma in (1, 1.5, 2, 3)]
    for case in [BenchmarkCase(3, 0), BenchmarkCase(5, 0), *cases]:
        score, difference, unrestricted = (
            "-" if np.isnan(rate) else f"{rate:.0%}"
            for rate in measure_coverage(case, data_set_count)
        )
        target = f"{case.class_count} classes" if case.class_count else "continuous"
        cells = [target, f"{case.weight_sigma:g}", score, unrestricted, difference]
        print(format_table_row(cells), flush=True)


if __name__ == "__main__":
    main()
