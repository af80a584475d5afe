"""Compare the stratification error of the balanced splitters and their peers on many data sets."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import foldwise
import numpy as np
import pandas as pd
from measure import format_table_header, format_table_row
from sklearn import datasets
from sklearn.model_selection import StratifiedGroupKFold

SplitScenario = tuple[int, Any, Any]


def compute_errors(splits: Any, indicator: Any) -> tuple[float, float]:
    """Return the error of the strata, and that of the fold sizes.

    Each is the mean of |count - ideal| / ideal, minus the error of rounding to integer counts.
    """
    tests = [test for _, test in splits]

    def compute_relative_error(counts: Any) -> float:
        totals = counts.sum(axis=0)
        ideal, remainder = totals / len(tests), totals % len(tests) / len(tests)
        rounding_error = 2 * remainder * (1 - remainder)
        return float(np.mean((np.abs(counts - ideal).mean(axis=0) - rounding_error) / ideal))

    strata = np.array([indicator[test].sum(axis=0) for test in tests])
    return compute_relative_error(strata[:, strata.any(axis=0)]), compute_relative_error(
        np.array([[len(test)] for test in tests])
    )


def compute_error_lower_bound(n_folds: int, y: Any, groups: Any) -> float:
    """Return a lower bound on the strata error, from groups that exceed a fold's ideal count."""
    counts = pd.crosstab(groups, y).to_numpy()
    ideal, remainder = counts.sum(axis=0) / n_folds, counts.sum(axis=0) % n_folds / n_folds
    overflow = 2 * (counts - ideal).clip(0).sum(axis=0) / n_folds
    return float(np.mean((overflow - 2 * remainder * (1 - remainder)).clip(0) / ideal))


def make_grouped_problems(n_groups: int, seeds: range = range(2)) -> Iterator[SplitScenario]:
    """Yield log-normal group sizes, with Dirichlet class proportions per group."""
    for seed, n_folds, n_classes, sigma, concentration in product(
        seeds, (3, 5, 10), (2, 5, 10), (0.5, 1), (1, 10)
    ):
        rng = np.random.default_rng([seed, n_groups, n_folds, n_classes, concentration])
        sizes = np.ceil(rng.lognormal(3, sigma, n_groups)).astype(int)
        mixes = rng.dirichlet(
            concentration * n_classes * rng.dirichlet(np.full(n_classes, 3)), n_groups
        )
        y = np.concatenate(
            [rng.choice(n_classes, size, p=mix) for size, mix in zip(sizes, mixes, strict=True)]
        )
        yield n_folds, y, np.repeat(np.arange(n_groups), sizes)


def load_grouped_problems() -> Iterator[SplitScenario]:
    """Yield scikit-learn's bundled data sets, grouped by one feature."""
    diabetes, cancer = datasets.load_diabetes(scaled=False), datasets.load_breast_cancer()
    digits, wine = datasets.load_digits(), datasets.load_wine()
    for n_folds in (3, 5, 10):
        yield n_folds, np.digitize(diabetes.target, [90, 140, 210]), diabetes.data[:, 0]
        yield n_folds, cancer.target, (2 * cancer.data[:, 1]).round()
        yield n_folds, digits.target, digits.data.sum(axis=1)
        yield n_folds, wine.target, wine.data[:, 4]


def make_multilabel_problems(n_rows: int, seeds: range = range(2)) -> Iterator[SplitScenario]:
    """Yield labels from common to rare, correlated through latent topics."""
    for seed, n_folds, n_labels, max_frequency in product(
        seeds, (3, 5, 10), (5, 20, 100), (0.1, 0.5)
    ):
        rng = np.random.default_rng([seed, n_rows, n_folds, n_labels])
        probabilities = np.geomspace(max_frequency, 0.005, n_labels) * rng.gamma(
            1, size=(8, n_labels)
        )
        yield (
            n_folds,
            rng.random((n_rows, n_labels)) < probabilities[rng.integers(8, size=n_rows)],
            None,
        )


def load_multilabel_problems() -> Iterator[SplitScenario]:
    """Yield scikit-learn's bundled data sets, with a label for each feature above a threshold."""
    cancer, wine = datasets.load_breast_cancer().data, datasets.load_wine().data
    for n_folds in (3, 5, 10):
        yield n_folds, datasets.load_digits().data > 12, None
        yield n_folds, cancer > np.quantile(cancer, 0.9, axis=0), None
        yield n_folds, wine > np.quantile(wine, 0.75, axis=0), None


def compare_errors(problems: Iterable[SplitScenario]) -> Any:
    """Return an array by problem, by foldwise and peer, and by strata and sizes."""
    results = []
    for n_folds, y, groups in problems:
        if groups is None:
            from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

            peer, indicator = MultilabelStratifiedKFold(n_folds, shuffle=True, random_state=0), y
        else:
            peer, indicator = StratifiedGroupKFold(n_folds), y[:, None] == np.unique(y)
        splitter_class = foldwise.BalancedKFold if groups is None else foldwise.BalancedGroupKFold
        splitters = splitter_class(n_folds, random_state=0), peer
        results.append([compute_errors(cv.split(y, y, groups), indicator) for cv in splitters])
    return np.array(results)


FAMILIES = (
    {f"{n} groups": make_grouped_problems(n) for n in (30, 60, 100, 200)}
    | {"Real data, grouped": load_grouped_problems()}
    | {f"Multilabel, {n:,} rows": make_multilabel_problems(n) for n in (300, 3000, 20_000)}
    | {"Real data, multilabel": load_multilabel_problems()}
)


def main() -> None:
    warnings.filterwarnings("ignore", "The least populated class")
    names = ["Data", "Cases", "Strata error: foldwise / peer", "Ratio of means", "Lower bound"]
    print(
        format_table_header(
            [*names, "Median ratio", "Size error: foldwise / peer", "Cases worse: strata, sizes"]
        )
    )
    for name, generated in FAMILIES.items():
        problems = list(generated)
        results = compare_errors(problems).round(12).clip(0)
        strata, sizes = results.mean(axis=0).T
        lower_bound = np.mean(
            [
                0 if problem[2] is None else compute_error_lower_bound(*problem)
                for problem in problems
            ]
        )
        foldwise_errors, peer_errors = results[results[:, 1, 0] > 0, :, 0].T
        ratios = [
            strata[0] / strata[1],
            lower_bound / strata[1],
            np.median(foldwise_errors / peer_errors),
        ]
        cells = [
            name,
            len(results),
            "{:.4f} / {:.4f}".format(*strata),
            *map("{:.2f}".format, ratios),
        ]
        worse = "{}, {}".format(*(results[:, 0] > results[:, 1]).sum(axis=0))
        print(format_table_row([*cells, "{:.4f} / {:.4f}".format(*sizes), worse]), flush=True)


if __name__ == "__main__":
    main()
