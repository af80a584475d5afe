"""Hold-outs in which each subset has its proportion of every stratum and of the rows."""

from typing import Any, Literal, TypeAlias

from foldwise import _core
from foldwise._args import (
    check_repeat_count,
    require_min_count,
    resolve_random_state,
    shorten_repr,
)
from foldwise._columns.column import EncodedValues
from foldwise._columns.table import Table
from foldwise._inputs.groups import (
    GROUP_SCHEMA,
    GroupsSchema,
    encode_groups,
    warn_if_groups_are_padded,
)
from foldwise._inputs.target import EncodedTarget, StratifyMode
from foldwise._splitters.balanced import BalancedSplitter
from foldwise._splitters.hold_out_sizes import resolve_hold_out_sizes
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._types import RandomStateLike, SubsetSize

OversizedGroups: TypeAlias = Literal["raise", "train"]


class OversizedGroupError(ValueError):
    """A group is too large for a held-out set, and the other groups are too few to draw it from."""


def check_oversized_groups(oversized_groups: Any) -> None:
    if not (isinstance(oversized_groups, str) and oversized_groups in ("raise", "train")):
        raise ValueError(
            f"oversized_groups must be 'raise' or 'train', but is {shorten_repr(oversized_groups)}."
        )


def encode_groups_for_hold_out(groups: Table, n_subsets: int) -> EncodedValues:
    encoded = warn_if_groups_are_padded(encode_groups(groups))
    requirement, n_groups = f"Splitting groups into {n_subsets} subsets", encoded.labels.n_labels
    require_min_count(
        requirement, n_subsets, n_groups, "distinct groups", "A subset would be empty."
    )
    return encoded


def plan_hold_out(
    n_rows: int,
    sizes: list[int],
    target: EncodedTarget,
    groups: Table | None,
    *,
    oversized_groups: OversizedGroups,
    shuffle_subsets: bool,
    n_splits: int,
    random_state: RandomStateLike,
) -> _core.Scheme:
    """Plan unbiased, balanced hold-outs. `sizes` has the train set first and the test set last."""
    labels, source = None, resolve_random_state(random_state)
    if groups is not None:
        encoded = encode_groups_for_hold_out(groups, len(sizes))
        _check_group_sizes(encoded, sizes, oversized_groups)
        labels = encoded.labels
    strata = target.build_strata(len(sizes), min(sizes))
    return _core.plan_balanced_hold_out(
        n_rows, strata, labels, sizes, shuffle_subsets, n_splits, source
    )


def _check_group_sizes(
    groups: EncodedValues, sizes: list[int], oversized_groups: OversizedGroups
) -> None:
    limits, counts = _core.compute_group_size_limits(groups.labels, sizes), groups.labels.counts()
    largest_count = int(counts.max())
    for name, size, limit in zip(("test", "validation"), sizes[:0:-1], limits[:0:-1], strict=False):
        # Without a limit, the core gives every group the same inclusion probability.
        is_dominant = limit is None and largest_count > max(len(groups) / 2, 1.25 * size)
        if not (is_dominant or (limit is not None and oversized_groups != "train")):
            continue
        largest = shorten_repr(groups.list_values([counts.argmax()])[0])
        if limit is None:
            raise OversizedGroupError(
                f"Group {largest} has {largest_count} of the {len(groups)} rows of groups, which "
                f"exceeds the {name} set size of {size} rows, and the other groups are too few to "
                "sample that set. Use LeaveOneGroupOut or BalancedGroupKFold, which test every "
                "group. For groups from link_pairs, use one split of SimilarityKFold, which can "
                "divide a group."
            )
        size_name = "test_size" if name == "test" else "val_size"
        is_oversized = counts > limit
        other_count = is_oversized.sum() - 1
        others = f" and {other_count} more are" if other_count else " is"
        raise ValueError(
            f"Group {largest}{others} too large for a {name} set of {size} rows, so "
            f"{counts[is_oversized].sum() / len(groups):.1%} of the rows of groups can never be in "
            f"that set. Use BalancedGroupKFold, which tests every group, or raise {size_name} to "
            f"{counts.max()} rows. Or pass oversized_groups='train' to exclude such groups from "
            f"the {name} set: its score then covers only the smaller groups."
        )


@BaseCrossValidator.register
class _BaseBalancedShuffleSplit(BalancedSplitter):
    # The value for pickles from 0.2, which lack this attribute.
    oversized_groups: OversizedGroups = "train"

    def __init__(
        self,
        n_splits: int = 10,
        *,
        test_size: SubsetSize = None,
        train_size: SubsetSize = None,
        stratify: StratifyMode = "auto",
        n_bins: int = 10,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_splits = check_repeat_count("n_splits", n_splits)
        self.test_size, self.train_size = test_size, train_size
        self.stratify, self.n_bins, self.random_state = stratify, n_bins, random_state
        self._check_strata()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits

    def _make_scheme(self, n_rows: int, y: Any, groups: Any) -> _core.Scheme:
        sizes = resolve_hold_out_sizes(
            n_rows, self.train_size, self.test_size, 0.1, as_decimal=True
        )
        table = self._validate_groups(groups)
        check_oversized_groups(self.oversized_groups)
        return plan_hold_out(
            n_rows,
            list(sizes),
            self._read_target(y),
            table,
            oversized_groups=self.oversized_groups,
            shuffle_subsets=False,
            n_splits=check_repeat_count("n_splits", self.n_splits),
            random_state=self.random_state,
        )


class BalancedShuffleSplit(_BaseBalancedShuffleSplit):
    """Stratified random hold-outs for imbalanced, continuous and multilabel targets.

    Each set has its exact size and its proportion of every stratum, and every row has the same
    probability of being tested. Indices ascend. A fraction is read as a decimal, so 0.07 of 100
    rows is 7.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits, at least 1.
    test_size : float, int or None, default=None
        A fraction of the rows, rounded up, or a row count. None is the complement of the train set,
        or 0.1 if `train_size` is None too.
    train_size : float, int or None, default=None
        A fraction of the rows, rounded down, or a row count. None is the complement of the test
        set.
    stratify : {"auto", "classes", "quantiles", "labels"} or None, default="auto"
        How to read `y`. "classes" makes a class of each distinct value or row, "quantiles" bins
        numbers, and "labels" reads a dense or sparse 0/1 matrix. "auto" decides by the values, and
        None ignores `y`.
    n_bins : int, default=10
        The maximum number of quantile bins of a continuous target. Equal values stay in one bin.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if `groups` is passed, the sizes exceed the
        data or leave a set empty, or `y` does not suit `stratify`.

    See Also
    --------
    BalancedGroupShuffleSplit : Stratified group hold-outs whose sizes count rows.
    train_val_test_split : Also returns a validation set.

    Examples
    --------
    >>> y = [0, 0, 0, 0, 0, 0, 0, 0, 1, 1]
    >>> for train, test in BalancedShuffleSplit(2, test_size=0.5, random_state=0).split(y, y):
    ...     print(train, test)
    [1 3 4 5 8] [0 2 6 7 9]
    [0 2 4 5 9] [1 3 6 7 8]
    """

    _groups_schema = GroupsSchema(group_variant="BalancedGroupShuffleSplit")


class BalancedGroupShuffleSplit(_BaseBalancedShuffleSplit):
    """Stratified random hold-outs that keep each group in one set, with sizes in rows.

    Pass the group of each row to `split` as `groups`. Every group has the same probability of being
    tested. The sizes are met as nearly as the groups allow, with a warning if a set is far from its
    size.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits, at least 1.
    test_size : float, int or None, default=None
        A fraction of the rows, rounded up, or a row count. None is the complement of the train set,
        or 0.1 if `train_size` is None too.
    train_size : float, int or None, default=None
        A fraction of the rows, rounded down, or a row count. None is the complement of the test
        set.
    stratify : {"auto", "classes", "quantiles", "labels"} or None, default="auto"
        How to read `y`. "classes" makes a class of each distinct value or row, "quantiles" bins
        numbers, and "labels" reads a dense or sparse 0/1 matrix. "auto" decides by the values, and
        None ignores `y`.
    n_bins : int, default=10
        The maximum number of quantile bins of a continuous target. Equal values stay in one bin.
    oversized_groups : {"raise", "train"}, default="raise"
        What to do with a group that is too large to be held out. "train" keeps it out of the
        held-out set, so the score describes only the smaller groups.
        If those are too few, any group can be held out, and one with most of the rows raises.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.

    Raises
    ------
    ValueError
        If a parameter is out of range. When splitting, if there are fewer than 2 groups, the sizes
        exceed the data or leave a set empty, or a group is oversized and `oversized_groups` is
        "raise".

    See Also
    --------
    BalancedGroupKFold : Random group k-fold that balances rows and strata.
    GroupShuffleSplit : Random hold-outs whose sizes count groups.

    Examples
    --------
    >>> y, groups = [0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 1, 1, 2, 3, 4, 4]
    >>> cv = BalancedGroupShuffleSplit(2, test_size=0.25, random_state=0)
    >>> for train, test in cv.split(y, y, groups):
    ...     print(train, test)
    [0 1 2 3 6 7] [4 5]
    [0 1 4 5 6 7] [2 3]
    """

    _groups_schema = GROUP_SCHEMA

    def __init__(
        self,
        n_splits: int = 10,
        *,
        test_size: SubsetSize = None,
        train_size: SubsetSize = None,
        stratify: StratifyMode = "auto",
        n_bins: int = 10,
        oversized_groups: OversizedGroups = "raise",
        random_state: RandomStateLike = None,
    ) -> None:
        super().__init__(
            n_splits,
            test_size=test_size,
            train_size=train_size,
            stratify=stratify,
            n_bins=n_bins,
            random_state=random_state,
        )
        check_oversized_groups(oversized_groups)
        self.oversized_groups = oversized_groups
