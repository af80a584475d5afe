"""Converting fractions and counts into the sizes of a hold-out."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from foldwise._args import ArgumentError, is_integer


def resolve_hold_out_sizes(
    total: int,
    train_size: Any,
    test_size: Any,
    default_test_size: float,
    unit: str = "rows",
    *,
    as_decimal: bool = False,
) -> tuple[int, int]:
    """Return the sizes of train and test. A test fraction rounds up, a train one down."""
    if train_size is None and test_size is None:
        test_size = default_test_size
    n_train = (
        None
        if train_size is None
        else resolve_size(
            "train_size", train_size, total, unit, round_up=False, as_decimal=as_decimal
        )
    )
    n_test = (
        None
        if test_size is None
        else resolve_size("test_size", test_size, total, unit, round_up=True, as_decimal=as_decimal)
    )
    if _is_fraction(train_size) and _is_fraction(test_size):
        excess, tolerance = _compute_fraction_sum_excess(train_size, test_size)
        if excess > tolerance:
            raise ValueError(
                f"train_size={train_size} and test_size={test_size} add up to more than 1. "
                "Lower one, or set it to None."
            )
        if excess >= -tolerance:
            # Rounding both fractions could make their sum differ from `total` by one.
            n_train = None
    if n_test is None:
        n_test = total - (n_train or 0)
    if n_train is None:
        n_train = total - n_test
    if n_train + n_test > total:
        raise ValueError(
            f"train_size={train_size} and test_size={test_size} require {n_train} + {n_test} "
            f"{unit}, which exceeds the total of {total}. Lower one, or set it to None."
        )
    if n_train < 1 or n_test < 1:
        raise ValueError(
            f"With {total} {unit}, train_size={train_size} and test_size={test_size} leave the "
            f"{'train' if n_train < 1 else 'test'} set empty. Change the sizes, or use more data."
        )
    return n_train, n_test


def resolve_size(
    name: str, size: Any, total: int, unit: str, *, round_up: bool, as_decimal: bool
) -> int:
    """Convert `size`, a fraction of `total` or a count, into a count.

    `as_decimal` reads a fraction as its decimal literal. In scikit-learn, 0.07 of 100 is 8.
    """
    if isinstance(size, np.ndarray) and size.ndim == 0:
        size = size[()]
    if is_integer(size) and not isinstance(size, bool) and 0 < size < total:
        return int(size)
    if _is_fraction(size) and 0 < size < 1:
        # A float product has the fraction's precision, whatever NumPy's promotion rules are.
        product: Any = Fraction(str(size)) * total if as_decimal else size * type(size)(total)
        return int(math.ceil(product) if round_up else math.floor(product))
    raise ArgumentError(
        f"{name} must be a fraction between 0 and 1, or a count above 0 and below the {total} "
        f"{unit}, but is {size!r}."
    )


def _is_fraction(size: object) -> bool:
    return isinstance(size, (float, np.floating))


def _compute_fraction_sum_excess(first: Any, second: Any) -> tuple[float, float]:
    """Return the sum of two fractions minus 1, and the tolerance for rounding error."""
    tolerance = max(float(np.finfo(np.asarray(fraction).dtype).eps) for fraction in (first, second))
    return float(first) + float(second) - 1, tolerance
