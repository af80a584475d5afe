"""Folds that separate near-duplicates."""

from typing import Any, Literal

from foldwise import _core
from foldwise._args import check_integer, resolve_random_state
from foldwise._inputs.groups import VECTOR_SCHEMA, require_groups
from foldwise._inputs.similarity import (
    MAX_PAIRS,
    METRICS,
    SearchOptions,
    check_search_options,
    read_precomputed,
    track_search,
)
from foldwise._inputs.target import N_BINS, StratifyMode
from foldwise._inputs.vectors import require_vectors
from foldwise._splitters.balanced import BalancedSplitter
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._splitters.kfold import check_fold_count
from foldwise._types import RandomStateLike


@BaseCrossValidator.register
class SimilarityKFold(BalancedSplitter):
    """K-fold in which no training row is similar to a test row. `groups` holds the vectors.

    Each row is tested once. If the connected components of similar rows fit into folds within 5% of
    the mean size, they stay whole and no row is dropped. Otherwise large components are cut where
    few pairs cross, and each training set omits the rows that are similar to one of its test rows.

    Equal rows always share a fold. It warns if one set of them is over half the mean fold size.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    metric : {"cosine", "tanimoto", "jaccard", "precomputed"}
        `groups` is an array, a sparse matrix, a table or a column of vectors, of shape (n_samples,
        n_features). "tanimoto" and "jaccard" are the same, and need values of 0 or 1. With
        "precomputed", `groups` is a dense or sparse matrix of similarities, not distances, of shape
        (n_samples, n_samples), with its diagonal. It cannot be used in an inner cross-validation.
    threshold : float
        Two rows are similar if their similarity is at least this. It is above 0, and at most 1
        unless the similarities are precomputed.
    stratify : {"auto", "classes", "quantiles", "labels"} or None, default=None
        How to read `y`, whose classes, quantiles or labels are then balanced across the folds. This
        can cut more components and so drop more rows. None balances only the fold sizes.
    max_pairs : int, default=50_000_000
        The search raises as soon as it has found more pairs of distinct vectors.
    random_state : int, RandomState, Generator or None, default=None

    Raises
    ------
    ValueError
        From `split`, if a training set would be empty, if there are fewer distinct vectors than
        folds, or if a value of `groups` is missing or infinite.

    See Also
    --------
    find_similar_pairs : Lists the pairs, which helps to choose `threshold`.
    link_pairs : Turns pairs into groups, for hold-outs.

    Examples
    --------
    >>> vectors = [[10, 0], [0, 10], [10, 1], [1, 10]]
    >>> cv = SimilarityKFold(2, metric="cosine", threshold=0.9, random_state=0)
    >>> sorted(test.tolist() for train, test in cv.split(vectors, groups=vectors))
    [[0, 2], [1, 3]]
    """

    _groups_schema = VECTOR_SCHEMA
    n_bins = N_BINS

    def __init__(
        self,
        n_splits: int = 5,
        *,
        metric: Literal["cosine", "tanimoto", "jaccard", "precomputed"],
        threshold: float,
        stratify: StratifyMode = None,
        max_pairs: int = MAX_PAIRS,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 2)
        self.metric, self.threshold, self.max_pairs = metric, threshold, max_pairs
        self.stratify, self.random_state = stratify, random_state
        self._check_options()
        self._check_strata()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return `n_splits`."""
        return self.n_splits

    def _check_options(self) -> SearchOptions:
        metrics = (*METRICS, "precomputed")
        return check_search_options(self.metric, self.threshold, self.max_pairs, metrics)

    def _build_graph(self, groups: Any) -> _core.SimilarityGraph:
        options = self._check_options()
        matrix = require_vectors(require_groups(groups, VECTOR_SCHEMA)).matrix
        if options.metric == "precomputed":
            return read_precomputed(matrix, options.threshold)
        with track_search(options, None) as arguments:
            return _core.SimilarityGraph.from_vectors(matrix, arguments)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        n_folds, strata = check_fold_count(self.n_splits, n_rows), None
        if self.stratify is not None:
            strata = self._read_target(y).build_fold_strata(n_rows, n_folds)
        source = resolve_random_state(self.random_state)
        graph = self._build_graph(groups)
        return _core.plan_similarity_k_fold(graph, strata, n_folds, float(self.threshold), source)
