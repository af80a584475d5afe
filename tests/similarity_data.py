"""Data with near-duplicates, and brute-force similarities, for the similarity tests."""

import numpy as np


def make_clusters(cluster_sizes, feature_count=32, seed=0):
    """Return shuffled vectors, whose cosine is near 1 within a cluster, and their clusters."""
    rng = np.random.default_rng(seed)
    clusters = rng.permutation(np.repeat(np.arange(len(cluster_sizes)), cluster_sizes))
    centres = rng.normal(size=(len(cluster_sizes), feature_count))
    return centres[clusters] + 0.02 * rng.normal(size=(len(clusters), feature_count)), clusters


def make_chain(row_count, window=8):
    """Return 0/1 rows of a sliding window, so that one connected component holds them all."""
    offsets = np.arange(row_count + window) - np.arange(row_count)[:, None]
    return (offsets >= 0) & (offsets < window)


def compute_similarities(X, Y, metric):
    X, Y = np.asarray(X, float), np.asarray(Y, float)
    products, x_squares, y_squares = X @ Y.T, (X * X).sum(axis=1)[:, None], (Y * Y).sum(axis=1)
    if metric == "cosine":
        divisors = np.sqrt(x_squares * y_squares)
    else:
        divisors = x_squares + y_squares - products
    return np.divide(products, divisors, out=np.zeros_like(products), where=divisors > 0)
