"""Passing scikit-learn's `isinstance` checks without importing it."""

import sys
from typing import Any, Self, SupportsIndex

from foldwise._public import PublicMeta, is_exported

_registered_classes: set[type] = set()


class SklearnCompatible(metaclass=PublicMeta):
    """Registers as a subclass of scikit-learn's class of the same name, if that is imported."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if (args or kwargs) and cls.__init__ is object.__init__:
            raise TypeError(
                f"{cls.__name__}() takes no arguments, as it has no __init__, but got {len(args)} "
                f"positional arguments and the keyword arguments {list(kwargs)}."
            )
        if cls not in _registered_classes and sys.modules.get("sklearn") is not None:
            _register_virtual_subclass(cls)
        return super().__new__(cls)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        # Older protocols would bypass `__new__`.
        return super().__reduce_ex__(max(int(protocol), 2))


def _register_virtual_subclass(cls: type) -> None:
    from sklearn import model_selection

    exported = list(filter(is_exported, cls.__mro__))
    candidates = [(vars(model_selection).get(base.__name__), base) for base in exported]
    matches = [
        (sklearn_class, base) for sklearn_class, base in candidates if sklearn_class is not None
    ]
    for sklearn_class, base in matches or [(model_selection.BaseCrossValidator, exported[0])]:
        sklearn_class.register(base)
    _registered_classes.update(exported)
