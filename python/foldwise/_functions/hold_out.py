"""Hold-out functions, which return the rows of one split."""

from collections.abc import Sequence
from typing import Any, TypedDict, TypeVar, Unpack, overload

from foldwise import _core
from foldwise._args import ArgumentError, check_bool, resolve_random_state, shorten_repr
from foldwise._containers import (
    get_length,
    read_if_unsized,
    read_table,
    require_length,
    take_subsets,
)
from foldwise._functions.ordered_hold_out import find_durations, plan_ordered_hold_out
from foldwise._inputs.alignment import (
    may_be_misaligned,
    name_arrays,
    require_aligned_indexes,
    warn_if_misaligned,
)
from foldwise._inputs.target import read_target
from foldwise._inputs.time_sizes import TimeSize
from foldwise._splitters.balanced_hold_out import (
    OversizedGroups,
    check_oversized_groups,
    plan_hold_out,
)
from foldwise._splitters.hold_out_sizes import resolve_hold_out_sizes, resolve_size
from foldwise._splitters.shuffle import encode_classes_for_hold_out
from foldwise._types import DurationLike, RandomStateLike, SubsetSize

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")


class _HoldOutOptions(TypedDict, total=False):
    test_size: SubsetSize | DurationLike
    random_state: RandomStateLike
    shuffle: bool
    stratify: Any
    groups: Any
    gap: TimeSize
    oversized_groups: OversizedGroups


class _TrainTestOptions(_HoldOutOptions, total=False):
    train_size: SubsetSize | DurationLike


class _TrainValTestOptions(_HoldOutOptions, total=False):
    val_size: SubsetSize | DurationLike


# The result is a list. Only a tuple can tell a type checker what each item is.
@overload
def train_test_split(a: range, /, **options: Unpack[_TrainTestOptions]) -> list[list[int]]: ...
@overload
def train_test_split(a: A, /, **options: Unpack[_TrainTestOptions]) -> list[A]: ...
@overload
def train_test_split(a: A, b: B, /, **options: Unpack[_TrainTestOptions]) -> tuple[A, A, B, B]: ...
@overload
def train_test_split(
    a: A, b: B, c: C, /, **options: Unpack[_TrainTestOptions]
) -> tuple[A, A, B, B, C, C]: ...
@overload
def train_test_split(
    a: A, b: B, c: C, d: D, /, **options: Unpack[_TrainTestOptions]
) -> tuple[A, A, B, B, C, C, D, D]: ...
@overload
def train_test_split(*arrays: Any, **options: Unpack[_TrainTestOptions]) -> list[Any]: ...
def train_test_split(
    *arrays: Any,
    test_size: SubsetSize | DurationLike = None,
    train_size: SubsetSize | DurationLike = None,
    random_state: RandomStateLike = None,
    shuffle: bool = True,
    stratify: Any = None,
    groups: Any = None,
    gap: TimeSize = 0,
    oversized_groups: OversizedGroups = "raise",
) -> Sequence[Any]:
    """Split arrays into a train set and a test set, optionally stratified or by group.

    Parameters
    ----------
    *arrays : array-like of shape (n_samples, ...)
        Arrays, lists, data frames or sparse matrices, with the same number of rows.
    test_size : float, int, str, timedelta or None, default=None
        A fraction of the rows, rounded up, or a row count. None is the complement of the train set,
        or 0.25 if `train_size` is None too. With `shuffle=False` and dates as `groups`, it may be a
        duration such as "3mo", which an incomplete last day or month is added to.
    train_size : float, int, str, timedelta or None, default=None
        A fraction of the rows, rounded down, or a row count. None is the complement of the test
        set. If `test_size` is a duration, it is None or the duration of the latest train rows.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.
    shuffle : bool, default=True
        If False, the train set is the first rows, and the test set the next.
    stratify : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        Classes whose proportions both sets keep. With `groups`, it may also be a continuous or
        multilabel target.
    groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
        The group of each row. Each group stays in one subset. Numeric sizes still count rows, and
        each subset keeps the row order. With `shuffle=False`, dates are split in time order, and
        other groups must first appear in ascending order. Two columns are then the start and the
        end of each label, and a row is dropped if its label reaches the next subset.
    gap : int, float, str or timedelta, default=0
        With `shuffle=False` and times as `groups`, the span that is dropped before each held-out
        set: a count of distinct times, a duration, or a distance between numeric times.
    oversized_groups : {"raise", "train"}, default="raise"
        What to do with a group that is too large to be held out. "train" keeps it out of the
        held-out set, so the score describes only the smaller groups.
        If those are too few, any group can be held out, and one with most of the rows raises.

    Returns
    -------
    list
        The train rows and then the test rows of each array, in the type of that array. Sparse data
        becomes CSR, and a tuple or a range becomes a list.

    Raises
    ------
    ValueError
        If the arrays differ in length, the sizes exceed the data or leave a set empty, `stratify`
        is passed with `shuffle=False`, or a group is oversized and `oversized_groups` is "raise".
        Without `groups`, also if a class of `stratify` has only one row.

    See Also
    --------
    train_val_test_split : Also returns a validation set.
    CutoffSplit : Splits all rows at given dates.

    Examples
    --------
    >>> train_test_split(np.arange(8), random_state=0)
    [array([1, 7, 3, 0, 5, 4]), array([6, 2])]
    """
    n_rows = _validate_and_count_rows(arrays, stratify, shuffle)
    stratify = stratify if stratify is None else _read_labels(stratify, "stratify", n_rows)
    groups = groups if groups is None else _read_labels(groups, "groups", n_rows)
    if may_be_misaligned(*arrays, stratify, groups):
        # Without groups, this is scikit-learn's function.
        check = warn_if_misaligned if groups is None else require_aligned_indexes
        check(**name_arrays(arrays), stratify=stratify, groups=groups)
    check_oversized_groups(oversized_groups)
    durations = find_durations(test_size, "train_size", train_size, gap, shuffle, groups)
    if groups is not None or not shuffle:
        sizes = durations or list(
            resolve_hold_out_sizes(
                n_rows, train_size, test_size, 0.25, as_decimal=groups is not None
            )
        )
        scheme = _plan_balanced_or_ordered(
            n_rows, sizes, stratify, groups, gap, shuffle, random_state, oversized_groups
        )
        return take_subsets(arrays, scheme.draw_subsets())
    row_counts = resolve_hold_out_sizes(n_rows, train_size, test_size, 0.25)
    if stratify is None:
        scheme = _core.plan_shuffle(n_rows, *row_counts, 1, resolve_random_state(random_state))
    else:
        classes = encode_classes_for_hold_out(
            stratify, "stratify", row_counts, (train_size, test_size)
        )
        source = resolve_random_state(random_state)
        scheme = _core.plan_stratified_shuffle(classes, *row_counts, 1, source)
    return take_subsets(arrays, scheme.draw_subsets())


@overload
def train_val_test_split(
    a: range, /, **options: Unpack[_TrainValTestOptions]
) -> list[list[int]]: ...
@overload
def train_val_test_split(a: A, /, **options: Unpack[_TrainValTestOptions]) -> list[A]: ...
@overload
def train_val_test_split(
    a: A, b: B, /, **options: Unpack[_TrainValTestOptions]
) -> tuple[A, A, A, B, B, B]: ...
@overload
def train_val_test_split(
    a: A, b: B, c: C, /, **options: Unpack[_TrainValTestOptions]
) -> tuple[A, A, A, B, B, B, C, C, C]: ...
@overload
def train_val_test_split(
    a: A, b: B, c: C, d: D, /, **options: Unpack[_TrainValTestOptions]
) -> tuple[A, A, A, B, B, B, C, C, C, D, D, D]: ...
@overload
def train_val_test_split(*arrays: Any, **options: Unpack[_TrainValTestOptions]) -> list[Any]: ...
def train_val_test_split(
    *arrays: Any,
    val_size: SubsetSize | DurationLike = 0.2,
    test_size: SubsetSize | DurationLike = 0.2,
    stratify: Any = None,
    groups: Any = None,
    shuffle: bool = True,
    random_state: RandomStateLike = None,
    gap: TimeSize = 0,
    oversized_groups: OversizedGroups = "raise",
) -> Sequence[Any]:
    """Split arrays into train, validation and test sets, optionally stratified or by group.

    With a shuffle, the probability that a row is in a set is that set's fraction of the rows.

    Parameters
    ----------
    *arrays : array-like of shape (n_samples, ...)
        Arrays, lists, data frames or sparse matrices, with the same number of rows.
    val_size : float, int, str or timedelta, default=0.2
        A fraction of all the rows, rounded up, or a row count. With `shuffle=False` and dates as
        `groups`, both sizes may be durations such as "3mo".
    test_size : float, int, str or timedelta, default=0.2
        A fraction of all the rows, rounded up, a row count, or a duration, which an incomplete last
        day or month is added to. The train set is the remainder.
    stratify : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        A class, continuous or multilabel target whose distribution each set keeps.
    groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
        The group of each row. Each group stays in one subset. Numeric sizes still count rows, and
        each subset keeps the row order. With `shuffle=False`, dates are split in time order, and
        other groups must first appear in ascending order. Two columns are then the start and the
        end of each label, and a row is dropped if its label reaches the next subset.
    shuffle : bool, default=True
        If False, the three sets are consecutive blocks of rows.
    random_state : int, RandomState, Generator or None, default=None
        The source of randomness. An int gives reproducible splits in every call. A generator
        advances with each call, and None uses NumPy's global one.
    gap : int, float, str or timedelta, default=0
        With `shuffle=False` and times as `groups`, the span that is dropped before each held-out
        set: a count of distinct times, a duration, or a distance between numeric times.
    oversized_groups : {"raise", "train"}, default="raise"
        What to do with a group that is too large to be held out. "train" keeps it out of the
        held-out set, so the score describes only the smaller groups.
        If those are too few, any group can be held out, and one with most of the rows raises.

    Returns
    -------
    list
        The train, validation and test rows of each array, in the type of that array. Sparse data
        becomes CSR, and a tuple or a range becomes a list.

    Raises
    ------
    ValueError
        If the arrays differ in length, the sizes exceed the data or leave a set empty, `stratify`
        is passed with `shuffle=False`, or a group is oversized and `oversized_groups` is "raise".
        Also if the pandas index of one argument is a reordering of another's.

    See Also
    --------
    train_test_split : Returns the rows of one train set and one test set.
    BalancedGroupShuffleSplit : Stratified group hold-outs whose sizes count rows.

    Examples
    --------
    >>> train_val_test_split(np.arange(10), shuffle=False)
    [array([0, 1, 2, 3, 4, 5]), array([6, 7]), array([8, 9])]
    """
    n_rows = _validate_and_count_rows(arrays, stratify, shuffle)
    stratify = stratify if stratify is None else _read_labels(stratify, "stratify", n_rows)
    groups = groups if groups is None else _read_labels(groups, "groups", n_rows)
    require_aligned_indexes(**name_arrays(arrays), stratify=stratify, groups=groups)
    check_oversized_groups(oversized_groups)
    durations = find_durations(test_size, "val_size", val_size, gap, shuffle, groups)
    sizes = durations or _resolve_three_sizes(n_rows, val_size, test_size)
    scheme = _plan_balanced_or_ordered(
        n_rows, sizes, stratify, groups, gap, shuffle, random_state, oversized_groups
    )
    return take_subsets(arrays, scheme.draw_subsets())


# Otherwise nose-style test runners collect these by their names.
train_test_split.__test__ = train_val_test_split.__test__ = False  # type: ignore[attr-defined]


def _read_labels(labels: Any, name: str, n_rows: int) -> Any:
    """Check the length. A stream has none until it is read, and a list could still be resized."""
    labels = read_table(labels, name) if type(labels) is list else read_if_unsized(labels, name)
    require_length(n_rows, labels, name)
    return labels


def _validate_and_count_rows(arrays: Sequence[Any], stratify: Any, shuffle: Any) -> int:
    if not check_bool("shuffle", shuffle) and stratify is not None:
        raise ValueError(
            "stratify needs shuffle=True, but shuffle=False. Pass shuffle=True or stratify=None."
        )
    if not arrays:
        raise ValueError("arrays has 0 items. Pass at least one array.")
    if stratify is not None and isinstance(stratify, (str, bytes, int, float)):
        raise ArgumentError(
            "stratify must be the target itself, an array with one value per row, but is "
            f"{shorten_repr(stratify)}."
        )
    lengths = [get_length(array, f"arrays[{index}]") for index, array in enumerate(arrays)]
    if lengths.count(lengths[0]) < len(lengths):
        raise ValueError(
            f"All items of arrays must have the same number of rows, but have {lengths}."
        )
    _core.check_row_limit(lengths[0])
    return lengths[0]


def _resolve_three_sizes(n_rows: int, val_size: Any, test_size: Any) -> list[int]:
    n_val = resolve_size("val_size", val_size, n_rows, "rows", round_up=True, as_decimal=True)
    n_test = resolve_size("test_size", test_size, n_rows, "rows", round_up=True, as_decimal=True)
    if n_val + n_test >= n_rows:
        raise ValueError(
            f"val_size={val_size} and test_size={test_size} take {n_val} + {n_test} of the "
            f"{n_rows} rows, which leaves the train set empty. Lower val_size or test_size."
        )
    return [n_rows - n_val - n_test, n_val, n_test]


def _plan_balanced_or_ordered(
    n_rows: int,
    sizes: list[int] | dict[str, TimeSize],
    stratify: Any,
    groups: Any,
    gap: TimeSize,
    shuffle: bool,
    random_state: RandomStateLike,
    oversized_groups: OversizedGroups,
) -> _core.Scheme:
    table = None if groups is None else read_table(groups, "groups")
    if not shuffle:
        # As in scikit-learn, an invalid seed is an error even where it is not used.
        resolve_random_state(random_state)
        if table is not None:
            return plan_ordered_hold_out(table, sizes, gap)
    assert isinstance(sizes, list), "find_durations requires shuffle=False and groups"
    if not shuffle:
        return _core.plan_rows_in_order(n_rows, sizes)
    return plan_hold_out(
        n_rows,
        sizes,
        read_target(stratify, "stratify"),
        table,
        oversized_groups=oversized_groups,
        # Ranking models need the rows of a group to stay consecutive.
        shuffle_subsets=table is None,
        n_splits=1,
        random_state=random_state,
    )
