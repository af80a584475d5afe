"""Comparing and copying unfitted estimators, without the cost of `get_params` and `clone`."""

import pickle
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import Any

from sklearn.base import BaseEstimator, clone

from foldwise._evaluation.models.sklearn_compat import has_callbacks

_SCALAR_TYPES = frozenset({NoneType, bool, bytes, float, int, str})


def get_library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def copy_template(value: Any) -> Any:
    """Return the equivalent of `clone(value)`, for a `value` that is itself an unfitted clone."""
    kind = type(value)
    if kind in _SCALAR_TYPES:
        return value
    if kind in (list, tuple):
        return kind(map(copy_template, value))
    if _has_default_clone(value) and get_library(value) == "sklearn" and not has_callbacks(value):
        duplicate = object.__new__(kind)
        vars(duplicate).update({name: copy_template(item) for name, item in vars(value).items()})
        return duplicate
    return clone(value, safe=False)


def make_key(value: Any) -> object:
    """Return a hashable key that is equal only for values whose clones behave identically."""
    kind = type(value)
    if kind in _SCALAR_TYPES:
        return kind, value.hex() if kind is float else value
    if kind in (list, tuple):
        return kind, *map(make_key, value)
    if kind is dict:
        return kind, *map(make_key, value.items())
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        return id(value)
    if isinstance(value, BaseEstimator):
        # Unlike `get_params`, the attributes include `set_output` and metadata requests.
        return (kind, make_key(vars(value))) if _has_default_clone(value) else id(value)
    try:
        return kind, pickle.dumps(value)
    except Exception:
        return id(value)


def iterate_estimators(value: Any) -> Iterator[Any]:
    """Yield the unfitted estimator `value`, and those that its attributes hold at any depth."""
    seen, pending = set(), [value]
    while pending:
        item = pending.pop()
        if type(item) in _SCALAR_TYPES or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, list | tuple | dict):
            pending.extend(item.values() if isinstance(item, dict) else item)
        elif hasattr(type(item), "fit") or hasattr(type(item), "get_params"):
            yield item
            pending.extend(getattr(item, "__dict__", {}).values())


def _has_default_clone(value: Any) -> bool:
    # A custom clone may keep fitted state, as `FrozenEstimator` does.
    return getattr(type(value), "__sklearn_clone__", None) is BaseEstimator.__sklearn_clone__
