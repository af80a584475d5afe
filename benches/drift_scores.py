"""The scores and intervals of `evaluate_models` on a target that drifts between windows or sites.

The first feature is noise, and the second has a constant relation to the target. The true score is
the mean over the data sets.
"""

import argparse
import warnings
from collections import defaultdict
from typing import Any

import foldwise as fw
import numpy as np
from foldwise._evaluation.results.aggregation import estimate_pooled_score
from measure import format_table_header, format_table_row
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

BLOCK_COUNT, BLOCK_SIZE = 13, 40
BLOCKS = np.repeat(np.arange(BLOCK_COUNT), BLOCK_SIZE)
SPLITTERS = {
    "Rolling": fw.GroupTimeSeriesSplit(12, test_size=1, max_train_size=1),
    "Expanding": fw.GroupTimeSeriesSplit(12, test_size=1),
    "Leave one site out": fw.LeaveOneGroupOut(),
    "5 folds of sites": fw.GroupKFold(5),
}
CLASS_METRICS = ["average_precision", "balanced_accuracy", "matthews_corrcoef"]


class LeastSquares(RegressorMixin, BaseEstimator):
    def __init__(self, column: int) -> None:
        self.column = column

    def fit(self, X: Any, y: Any) -> Any:
        self.coefficients_, self.classes_ = np.polyfit(X[:, self.column], y, 1), np.array([0, 1])
        return self

    def predict(self, X: Any) -> Any:
        return np.polyval(self.coefficients_, X[:, self.column])


class LeastSquaresClassifier(ClassifierMixin, LeastSquares):
    def decision_function(self, X: Any) -> Any:
        return super().predict(X) - 0.5

    def predict(self, X: Any) -> Any:
        return (self.decision_function(X) > 0).astype(int)


def simulate_scores(name: str, data_set_count: int) -> dict[tuple[str, str], Any]:
    """Return, by metric and model, rows of: chance, pooled score, score, low and high."""
    results = defaultdict(list)
    for seed in range(data_set_count):
        rng = np.random.default_rng(seed)
        X, noise, steps = rng.normal(size=(len(BLOCKS), 2)), *rng.normal(size=(2, len(BLOCKS)))
        walk = steps.cumsum()
        # The base rate falls and rises between about 10% and 90%.
        drift = 2 * np.sin(np.linspace(0, 2 * np.pi, len(BLOCKS)) + rng.uniform(0, 2 * np.pi))
        if "site" in name:
            walk, drift = np.multiply.outer([8, 1], rng.normal(size=BLOCK_COUNT)[BLOCKS])
        labels = (drift + X[:, 1] + noise > 0).astype(int)
        for model, y, metrics in (
            (LeastSquares, walk + 5 * X[:, 1], ["r2"]),
            (LeastSquaresClassifier, labels, CLASS_METRICS),
        ):
            models = {"noise": model(0), "signal": model(1)}
            evaluation = fw.evaluate_models(
                models, X, y, groups=BLOCKS, cv=SPLITTERS[name], scoring=metrics
            )
            held_out, summary = evaluation._summarizer.held_out, evaluation.summarize()
            chance = {"average_precision": held_out.y_true.mean(), "balanced_accuracy": 0.5}
            for key, metric, *estimate, _ in zip(*summary.values(), strict=True):
                arguments = held_out, np.ones(len(held_out.rows)), evaluation._data.predictions[key]
                pooled = estimate_pooled_score(metric, *arguments).score
                results[metric, key].append((chance.get(metric, 0), pooled, *estimate))
    return {key: np.array(rows) for key, rows in results.items()}


def compute_coverage(rows: Any) -> float:
    _, _, score, low, high = rows[np.isfinite(rows[:, 3])].T
    return np.mean((low <= score.mean()) & (score.mean() <= high))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=200)
    data_set_count = parser.parse_args().data_sets
    warnings.simplefilter("ignore")
    columns = ["Splits", "Metric", "Chance", "Pooled", "`summarize`", "Above chance", "Coverage"]
    print(format_table_header(columns))
    for name in SPLITTERS:
        results = simulate_scores(name, data_set_count)
        for metric in ["r2", *CLASS_METRICS]:
            noise, signal = results[metric, "noise"], results[metric, "signal"]
            cells = [
                *map("{:.2f}".format, noise[:, :3].mean(axis=0)),
                f"{np.mean(noise[:, 3] > noise[:, 0]):.0%}",
                f"{compute_coverage(noise):.0%} / {compute_coverage(signal):.0%}",
            ]
            print(format_table_row([name, f"`{metric}`", *cells]), flush=True)


if __name__ == "__main__":
    main()
