"""Validation of single arguments."""

import importlib
import sys
from numbers import Integral
from types import ModuleType
from typing import Any

import numpy as np

from foldwise._core import warn as warn


class ArgumentError(ValueError, TypeError):
    """For an error that scikit-learn reports as either type, so that both handlers catch it."""


def is_integer(value: object) -> bool:
    return type(value) is int or (
        type(value) is not float
        and isinstance(value, Integral)
        and not isinstance(value, np.timedelta64)
    )


def check_integer(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    if type(value) is not int and not is_integer(value):
        raise ArgumentError(f"{name} must be an integer, but is {shorten_repr(value)}.")
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, but is {value}.")
    if maximum is not None and value > maximum:
        raise ValueError(f"{name} must be at most {maximum}, but is {value}.")
    return int(value)


def check_repeat_count(name: str, value: Any) -> int:
    return check_integer(name, value, 1, sys.maxsize)


def check_bool(name: str, value: object) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ArgumentError(f"{name} must be True or False, but is {shorten_repr(value)}.")
    return bool(value)


def check_optional_bool(name: str, value: object) -> bool | None:
    return None if value is None else check_bool(name, value)


def shorten_repr(value: object, max_length: int = 60) -> str:
    """Return the repr of a value, without its middle if it is long."""
    text = repr(value)
    half = (max_length - 3) // 2
    return text if len(text) <= max_length else f"{text[:half]}...{text[-half:]}"


def require_min_count(requirement: str, required: int, actual: int, unit: str, remedy: str) -> None:
    if actual < required:
        raise ValueError(
            f"{requirement} needs at least {required} {unit}, but got {actual}. {remedy}"
        )


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This call needs {module}, which foldwise's {extra!r} extra installs. "
            f'In the foldwise checkout, run: pip install ".[{extra}]"'
        ) from error


def resolve_random_state(random_state: Any) -> int | np.random.BitGenerator:
    """Return the core's random source: a seed, or the caller's bit generator."""
    if (type(random_state) is int or is_integer(random_state)) and 0 <= random_state < 2**32:
        return int(random_state)
    if random_state is None or random_state is np.random:
        return np.random.mtrand._rand._bit_generator
    if isinstance(random_state, np.random.RandomState):
        return random_state._bit_generator
    if isinstance(random_state, np.random.Generator):
        return random_state.bit_generator
    raise ArgumentError(
        "random_state must be None, an integer from 0 to 2**32 - 1, or a NumPy RandomState or "
        f"Generator, but is {shorten_repr(random_state)}."
    )


def get_seed(splitter: Any) -> int | None:
    """Return the integer seed of a splitter of any library, if its splits depend on one."""
    seed: Any = getattr(splitter, "random_state", getattr(splitter, "seed", None))
    return int(seed) if getattr(splitter, "shuffle", True) and is_integer(seed) else None
