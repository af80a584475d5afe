"""A confidence interval for a cross-validated score, which allows for dependent splits."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldwise._args import import_extra
from foldwise._evaluation.intervals.design import describe_design
from foldwise._evaluation.intervals.variance import SplitDesign, UnsupportedDesign
from foldwise._folds.folds import Folds
from foldwise._public import PublicMeta

# A standard error below this fraction of the largest absolute score is rounding error.
_MIN_RELATIVE_ERROR = 1e-12


class _ScoreIntervalFields(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float


class ScoreInterval(_ScoreIntervalFields, metaclass=PublicMeta):
    """What `score_interval` returns.

    Attributes
    ----------
    mean : float
        The mean of the scores.
    low : float
        The lower confidence limit.
    high : float
        The upper confidence limit.
    p_value : float
        Two-sided, against a mean of zero.

    Examples
    --------
    >>> score_interval([0.1, 0.3], KFold(2).folds(10))._fields
    ('mean', 'low', 'high', 'p_value')
    """

    __slots__ = ()


def score_interval(scores: Any, folds: Any, *, level: float = 0.95) -> ScoreInterval:
    """Return the mean score, with an approximate confidence interval and a p-value.

    The scores of different splits are dependent, so the variance estimator follows the splits:

    - K-folds and random hold-outs use Nadeau and Bengio's corrected t, with the number of folds in
      place of the number of splits, so that repeats do not narrow the interval.
    - A `CrossedSplit` of k-folds sums one variance component per key.
    - A backtest of 6 or more windows uses the equal-weighted cosine estimator.

    To compare two models, pass the differences of their scores on the same folds. This needs the
    `sklearn` extra, for SciPy.

    Parameters
    ----------
    scores : array-like of shape (n_splits,)
        The score of each split, in the order of `folds`.
    folds : Folds, or iterable of (train, test) or (train, validation, test)
        The splits that gave the scores. Subsets are row indices or boolean masks. Without a
        `Folds`, the splits must be a backtest, or each use all the rows.
    level : float, default=0.95
        The confidence level, between 0 and 1.

    Returns
    -------
    ScoreInterval
        The mean, its confidence limits and the p-value.

    Raises
    ------
    ValueError
        If a score is missing, if the variance is numerically zero, or if no interval is known to
        cover: for purged, bootstrap, time-crossed, shared-id, `LeaveLastOut` and unrecognised
        splits, and for a backtest of fewer than 6 windows.

    See Also
    --------
    audit : Checks the splits for data leakage, which no interval allows for.

    References
    ----------
    Nadeau and Bengio (2003), "Inference for the Generalization Error", Machine Learning 52.

    Lazarus, Lewis, Stock and Watson (2018), "HAR Inference: Recommendations for Practice", Journal
    of Business & Economic Statistics 36.

    Examples
    --------
    >>> interval = score_interval([0.81, 0.84, 0.79, 0.86, 0.80], KFold(5).folds(500))
    >>> [round(value, 3) for value in interval[:3]]
    [0.82, 0.766, 0.874]
    """
    if isinstance(folds, Folds):
        # A Folds can have too many splits to scan.
        _check_split_count(len(_read_scores(scores)), folds.n_splits)
    return compute_interval(scores, describe_design(folds), level=level)


def compute_interval(
    scores: Any, design: SplitDesign, *, level: float = 0.95, extra_variance: float = 0.0
) -> ScoreInterval:
    """Return `score_interval`'s result, for splits that `describe_design` has read.

    `extra_variance` is variance of the mean that the spread of `scores` does not show.
    """
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must be between 0 and 1, such as 0.95, but is {level!r}.")
    values = _read_scores(scores)
    _check_split_count(len(values), design.n_splits)
    if isinstance(design, UnsupportedDesign):
        raise ValueError(design.reason)
    # Scaling keeps the squares from overflowing or underflowing.
    scale = float(np.abs(values).max()) or 1.0
    variance, degrees_of_freedom = design.estimate_variance(values / scale)
    variance += extra_variance / scale / scale
    if math.sqrt(variance) <= _MIN_RELATIVE_ERROR:
        raise ValueError(
            f"The estimated variance of the mean score is numerically zero, for scores from "
            f"{values.min():.6g} to {values.max():.6g}, so a zero-width interval would claim "
            "certainty. Use a metric that varies between splits, such as log loss instead of "
            "accuracy. If the "
            "scores are perfect, check the splits with audit."
        )
    mean, standard_error = float(values.mean()), scale * math.sqrt(variance)
    special = import_extra("scipy.special", "sklearn")
    margin = standard_error * float(special.stdtrit(degrees_of_freedom, (1 + float(level)) / 2))
    p_value = 2 * float(special.stdtr(degrees_of_freedom, -abs(mean) / standard_error))
    return ScoreInterval(mean, mean - margin, mean + margin, p_value)


def _read_scores(scores: Any) -> NDArray[np.float64]:
    values: NDArray[np.float64] = np.ma.filled(np.ma.asarray(scores, np.float64), np.nan)
    if values.ndim != 1 or len(values) < 2:
        raise ValueError(
            f"scores must be 2 or more numbers, one per split, but has shape {values.shape}."
        )
    if not np.isfinite(values).all():
        index = np.isfinite(values).argmin()
        raise ValueError(
            f"scores[{index}] is {values[index]}, which is missing or infinite. Omitting it would "
            f"bias the mean, so fix the fit or the scoring of split {index}."
        )
    return values


def _check_split_count(n_scores: int, n_splits: int) -> None:
    if n_scores != n_splits:
        raise ValueError(
            f"scores has {n_scores} values, but folds has {n_splits} splits. Pass the folds from "
            "which scores was computed."
        )
