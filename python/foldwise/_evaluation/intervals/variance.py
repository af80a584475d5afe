"""The designs for which a mean score has a variance estimator. Each holds plain data only."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray


class VarianceEstimate(NamedTuple):
    variance: float
    degrees_of_freedom: float


class ExchangeableDesign(NamedTuple):
    """K-folds and random hold-outs: Nadeau and Bengio's estimator, with no credit for repeats."""

    n_splits: int
    # The variance of the mean, as a multiple of `var(scores, ddof=0)`.
    variance_factor: float
    degrees_of_freedom: int

    def estimate_variance(self, scores: NDArray[np.float64]) -> VarianceEstimate:
        return VarianceEstimate(float(scores.var()) * self.variance_factor, self.degrees_of_freedom)


class CrossedDesign(NamedTuple):
    """Crossed k-folds: a variance component per key, from the marginal means of its folds."""

    n_splits: int
    # For each key, the fold of each split. Folds are numbered from 0, with none absent.
    fold_ids: tuple[tuple[int, ...], ...]

    def estimate_variance(self, scores: NDArray[np.float64]) -> VarianceEstimate:
        components, degrees = np.array(
            [_estimate_component(scores, ids) for ids in self.fold_ids]
        ).T
        if (variance := float(components.sum())) == 0:
            return VarianceEstimate(0.0, float(degrees.min()))
        # Satterthwaite's approximation.
        return VarianceEstimate(variance, 1 / float(((components / variance) ** 2 / degrees).sum()))


def _estimate_component(scores: NDArray[np.float64], fold_ids: tuple[int, ...]) -> VarianceEstimate:
    ids = np.array(fold_ids)
    split_counts = np.bincount(ids)
    marginal_means = np.bincount(ids, scores) / split_counts
    # This is 1 / n_folds, unless skipped combinations give the folds unequal weights in the mean.
    squared_weights = np.square(split_counts / len(scores)).sum()
    degrees_of_freedom = len(split_counts) - 1
    # The second term is n_test / n_train, as in a k-fold: the folds' training sets overlap.
    factor = squared_weights + 1 / degrees_of_freedom
    return VarianceEstimate(marginal_means.var(ddof=1) * factor, degrees_of_freedom)


class BacktestDesign(NamedTuple):
    """Windows in time: the equal-weighted cosine estimator of the long-run variance."""

    n_splits: int
    # The number of cosine terms.
    degrees_of_freedom: int

    def estimate_variance(self, scores: NDArray[np.float64]) -> VarianceEstimate:
        angles = math.pi * (np.arange(self.n_splits) + 0.5) / self.n_splits
        centered = scores - scores.mean()
        frequencies = range(1, self.degrees_of_freedom + 1)
        projections = np.array([centered @ np.cos(j * angles) for j in frequencies])
        variance = 2 * float(np.square(projections).mean()) / self.n_splits**2
        return VarianceEstimate(variance, self.degrees_of_freedom)


class UnsupportedDesign(NamedTuple):
    """Splits for which no interval is known to cover."""

    n_splits: int
    # A complete error message, with its remedy.
    reason: str


SplitDesign: TypeAlias = ExchangeableDesign | CrossedDesign | BacktestDesign | UnsupportedDesign
