"""The range of each known metric, and the data on which its interval does not cover."""

import math

import numpy as np

from foldwise._evaluation.results.aggregation import ROW_WEIGHTED, HeldOutRows, get_aggregation
from foldwise._types import Array

# With fewer tested rows or groups of a class, simulated intervals cover less than 90% of the time.
_MIN_CLASS_ROWS, _MIN_CLASS_GROUPS = 20, 30
# A class that this fraction of the groups have is not rare among groups, so its rows are counted.
_COMMON_FRACTION = 0.8
# The same holds below this effective number of weighted rows, for a classifier.
_MIN_EFFECTIVE_ROWS = 20
_DIFFERENCE_NOTE = "A difference from compare has no such limit, unless one score is constant."

# By the prefix of a scorer's name. The first match applies.
_RANGES = {
    ("neg_brier_score",): (-2.0, 0.0),
    ("neg_",): (-math.inf, 0.0),
    ("r2", "d2_", "explained_variance"): (-math.inf, 1.0),
    ("matthews_corrcoef", "adjusted_"): (-1.0, 1.0),
    ("positive_likelihood_ratio", "mutual_info_score"): (0.0, math.inf),
    ("accuracy", "average_precision", "balanced_accuracy", "top_k_accuracy", "roc_auc"): (0.0, 1.0),
    ("f1", "jaccard", "precision", "recall"): (0.0, 1.0),
    ("completeness", "fowlkes", "homogeneity", "normalized", "rand_", "v_measure"): (0.0, 1.0),
}


def get_metric_range(scorer_name: str | None) -> tuple[float, float]:
    ranges = (limits for names, limits in _RANGES.items() if (scorer_name or "").startswith(names))
    return next(ranges, (-math.inf, math.inf))


def find_small_sample(scorer_name: str | None, held_out: HeldOutRows, weights: Array) -> str | None:
    """Return why there are too few rows for the interval of a score, if there are."""
    return find_rare_class(scorer_name, held_out) or _find_skewed_weights(held_out, weights)


def _find_skewed_weights(held_out: HeldOutRows, weights: Array) -> str | None:
    if not held_out.classes or weights.min() == weights.max():
        return None
    # Kish's effective sample size. A row that several splits test counts once.
    row_weights = np.bincount(held_out.rows, weights / np.abs(weights).max())
    size = row_weights.sum() ** 2 / np.square(row_weights).sum()
    if not size < _MIN_EFFECTIVE_ROWS:
        return None
    return (
        "No confidence interval applies to a score whose sample_weight gives an effective sample "
        f"size of only {int(size)} rows. It needs {_MIN_EFFECTIVE_ROWS}. {_DIFFERENCE_NOTE}"
    )


def find_rare_class(scorer_name: str | None, held_out: HeldOutRows) -> str | None:
    """Return why the classes are too small for the interval of a score, if they are.

    A metric that weighs classes equally depends on the smallest. Any other depends on the rows
    outside the largest class.
    """
    if not held_out.classes or held_out.y_true is None:
        return None
    counts = [_count_units_by_class(held_out, codes) for codes in held_out.class_codes]
    name = scorer_name or ""
    if name.endswith(("_micro", "_weighted")) or get_aggregation(name) == ROW_WEIGHTED:
        counted = [each for own in counts for each in sorted(own)[:-1]]
        subject = "outside the largest class"
    else:
        counted, subject = [min(map(min, counts))], "of the smallest class"
    size = sum(count for count, _ in counted)
    min_size = _MIN_CLASS_GROUPS if held_out.is_grouped else _MIN_CLASS_ROWS
    if size >= min_size:
        return None
    problem = f"only {size} tested rows {subject} of y. It needs {min_size}"
    if group_count := sum(count for count, is_group_count in counted if is_group_count):
        problem = (
            f"rows {subject} of y in only {group_count} of the "
            f"{np.count_nonzero(np.bincount(held_out.unit_ids))} tested groups. It needs "
            f"{min_size} such groups, or {min_size} rows of a class that {_COMMON_FRACTION:.0%} "
            "of the groups have"
        )
    return f"No confidence interval applies to a score with {problem}. {_DIFFERENCE_NOTE}"


def _count_units_by_class(held_out: HeldOutRows, codes: Array) -> list[tuple[int, bool]]:
    """Return the size of each class, and whether it counts groups and not rows."""
    class_count = max(int(codes.max()) + 1, 2)

    def count_distinct_ids(ids: Array) -> Array:
        # Sorting is faster than the hash table of `np.unique`.
        pairs = np.sort(ids.astype(np.int64) * class_count + codes)
        return np.bincount(
            pairs[np.diff(pairs, prepend=-1) > 0] % class_count, minlength=class_count
        )

    counts = count_distinct_ids(held_out.unit_ids)
    if not held_out.is_grouped:
        return [(count, False) for count in counts.tolist()]
    is_common = counts >= _COMMON_FRACTION * np.count_nonzero(np.bincount(held_out.unit_ids))
    counts = np.where(is_common, count_distinct_ids(held_out.rows), counts)
    return list(zip(counts.tolist(), (~is_common).tolist(), strict=True))
