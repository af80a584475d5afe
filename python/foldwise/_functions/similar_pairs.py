"""Finding near-duplicate rows, and grouping them."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from foldwise import _core
from foldwise._args import check_integer
from foldwise._containers.matrices import read_matrix
from foldwise._functions.grouping import warn_if_one_group_dominates
from foldwise._inputs.similarity import (
    MAX_PAIRS,
    TWO_SET_COLUMNS,
    check_search_options,
    read_pairs,
    track_search,
)
from foldwise._types import Array


def find_similar_pairs(
    X: Any,
    Y: Any = None,
    *,
    metric: Literal["cosine", "tanimoto", "jaccard"],
    threshold: float,
    max_pairs: int = MAX_PAIRS,
    progress: bool | None = None,
) -> dict[str, Array]:
    """Find every pair of rows whose similarity is at least `threshold`.

    The search is exact. The result depends on neither the number of threads, the instruction set
    nor the storage format. Memory is linear in the input and the pairs. For dense vectors, the time
    is quadratic in the number of rows.

    Parameters
    ----------
    X : array, sparse matrix, table or column of vectors, of shape (n_samples, n_features)
        Equal rows have a similarity of 1, and a row of zeros is in no pair.
    Y : same types as X, of shape (n_other_samples, n_features), optional
        If given, the rows of `X` are compared with the rows of `Y`, and not with each other.
        Columns are matched by position.
    metric : {"cosine", "tanimoto", "jaccard"}
        "tanimoto" and "jaccard" are two names for the size of the intersection over the size of
        the union. They need values of 0 or 1.
    threshold : float
        The minimum similarity, above 0 and at most 1. It is compared in float64.
    max_pairs : int, default=50_000_000
        The search raises as soon as it has found more pairs. The result takes 24 bytes per pair.
    progress : bool or None, default=None
        Whether to show a progress bar, which needs tqdm. None shows it in a terminal or a notebook,
        once the search has taken 2 seconds.

    Returns
    -------
    dict of arrays of shape (n_pairs,)
        Columns for a data frame: "left" and "right", two ascending row positions in `X`, and
        "similarity" as float64, sorted by position. With `Y`, the positions are "x_row" in `X` and
        "y_row" in `Y`. `audit` and `link_pairs` reject those, which index two data sets.

    Raises
    ------
    ValueError
        If a value is missing or infinite, if `X` and `Y` differ in their number of columns, or if
        there are more than `max_pairs` pairs.

    See Also
    --------
    link_pairs : Turns pairs into groups.
    SimilarityKFold : Keeps similar rows out of each other's training sets.
    audit : Checks any split against `similar_pairs`.

    Examples
    --------
    >>> X = [[1, 1, 1, 0], [0, 0, 0, 1], [1, 1, 1, 1]]
    >>> find_similar_pairs(X, metric="tanimoto", threshold=0.7)
    {'left': array([0]), 'right': array([2]), 'similarity': array([0.75])}
    """
    options = check_search_options(metric, threshold, max_pairs)
    matrices = read_matrix(X, "X"), None if Y is None else read_matrix(Y, "Y")
    with track_search(options, progress) as arguments:
        left, right, similarity = _core.find_similar_pairs(*matrices, arguments)
    names = ("left", "right") if Y is None else TWO_SET_COLUMNS
    return {names[0]: left, names[1]: right, "similarity": similarity}


def link_pairs(pairs: Any, n_samples: int) -> NDArray[np.int64]:
    """Give rows one group if a pair joins them, directly or through other rows.

    It warns if one group takes over half of the rows.

    Parameters
    ----------
    pairs : table, array of shape (n_pairs, 2), or sparse matrix of shape (n_samples, n_samples)
        Row positions within one data set. A table has the columns "left" and "right". In a sparse
        matrix, every stored entry is a pair, whatever its value.
    n_samples : int
        The number of rows.

    Returns
    -------
    ndarray of shape (n_samples,)
        The connected component of each row, numbered by first appearance.

    Raises
    ------
    ValueError
        If a row position is negative, or not below `n_samples`.

    See Also
    --------
    find_similar_pairs : Finds the pairs.
    link_groups : Links the result with other keys, such as patient ids.
    SimilarityKFold : Makes balanced folds even if one component holds most rows.

    Examples
    --------
    >>> link_pairs([(0, 2), (2, 5)], 6)
    array([0, 1, 0, 2, 3, 0])
    """
    row_count = check_integer("n_samples", n_samples, 0, _core.MAX_ROWS)
    groups = read_pairs(pairs, row_count, "pairs").find_components()
    warn_if_one_group_dominates(
        groups,
        "pairs",
        "SimilarityKFold partitions such a group, and drops training rows similar to test rows.",
    )
    return groups.to_int64_codes()
