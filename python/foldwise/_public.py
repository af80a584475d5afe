"""Pickling classes by their public names, while `inspect` still finds the files that hold them."""

import copyreg
import pkgutil
import sys
from abc import ABCMeta
from typing import Any


class PublicMeta(ABCMeta):
    """The metaclass of every class that foldwise exports."""


def is_foldwise_class(cls: type) -> bool:
    return cls.__module__.startswith("foldwise.")


def is_exported(cls: type) -> bool:
    return getattr(sys.modules["foldwise"], cls.__name__, None) is cls


def _reduce_class(cls: type) -> Any:
    if is_exported(cls):
        return pkgutil.resolve_name, (f"foldwise:{cls.__name__}",)
    return cls.__qualname__


copyreg.pickle(PublicMeta, _reduce_class)
