"""Converting a `cv` argument into a splitter."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._args import ArgumentError, is_integer, shorten_repr
from foldwise._containers import read_table
from foldwise._folds.explicit import plan_explicit_splits
from foldwise._inputs.target import is_class_column
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._splitters.kfold import KFold, StratifiedKFold
from foldwise._types import RandomStateLike, TrainTestIndices


class _ExplicitSplits(BaseCrossValidator):
    def __init__(self, cv: Iterable[Any]) -> None:
        self.cv = list(cv)
        reject_fold_column(self.cv)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.cv)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[TrainTestIndices]:
        return ((train, test) for train, test in self.cv)

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        return plan_explicit_splits(n_rows, self.cv)

    def __reduce__(self) -> tuple[Any, ...]:
        return check_cv, (self.cv,)


def reject_fold_column(cv: Any) -> None:
    is_container = isinstance(cv, Collection) and not hasattr(cv, "split")
    if is_container and np.isscalar(first := next(iter(cv), None)):
        raise ArgumentError(
            f"cv must hold (train, test) pairs, but its first item is {shorten_repr(first)}. For a "
            "column of fold numbers, pass PredefinedSplit(cv)."
        )


def check_cv(
    cv: Any = 5,
    y: Any = None,
    *,
    classifier: bool = False,
    shuffle: bool = False,
    random_state: RandomStateLike = None,
) -> Any:
    """Convert a `cv` argument into a cross-validation splitter.

    Parameters
    ----------
    cv : int, None, splitter or iterable of (train, test), default=5
        A number of folds, where None is 5, or the splits themselves. A splitter is returned
        unchanged.
    y : array-like of shape (n_samples,), default=None
        The target, which decides whether to stratify.
    classifier : bool, default=False
        If True and `y` is one column of classes, a number gives `StratifiedKFold`, not `KFold`.
    shuffle : bool, default=False
        Whether rows are assigned to folds at random. It applies only to a number of folds.
    random_state : int, RandomState, Generator or None, default=None
        The source of that shuffle. An int gives reproducible folds.

    Returns
    -------
    splitter
        An object with `split` and `get_n_splits`.

    Raises
    ------
    ValueError
        If `cv` has none of these types, or is a number below 2.

    See Also
    --------
    KFold : K-fold without stratification or groups.
    StratifiedKFold : K-fold that keeps the class proportions.

    Examples
    --------
    >>> cv = check_cv(2, [0, 0, 1, 1], classifier=True)
    >>> cv
    StratifiedKFold(n_splits=2, random_state=None, shuffle=False)
    >>> next(cv.split(range(4), [0, 0, 1, 1]))
    (array([1, 3]), array([0, 2]))
    """
    if cv is None or is_integer(cv):
        splitter_class = StratifiedKFold if classifier and _is_class_target(y) else KFold
        return splitter_class(5 if cv is None else cv, shuffle=shuffle, random_state=random_state)
    if not isinstance(cv, str | bytes):
        if hasattr(cv, "split"):
            return cv
        if isinstance(cv, Iterable):
            return _ExplicitSplits(cv)
    raise ValueError(
        "cv must be a number of folds, a splitter, or an iterable of (train, test) pairs, but is "
        f"{cv!r}."
    )


def _is_class_target(y: Any) -> bool:
    shape: Any = getattr(y, "shape", ())
    if y is None or len(shape) > 2 or (len(shape) == 2 and shape[1] != 1):
        return False
    return is_class_column(read_table(y, "y"))
