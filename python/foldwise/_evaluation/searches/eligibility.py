"""Which fits the evaluation loop reproduces exactly. scikit-learn runs the others."""

from collections.abc import Iterable
from typing import Any

from sklearn.base import clone

from foldwise._containers import is_sparse, is_square_matrix, is_standard_container
from foldwise._evaluation.models import sklearn_compat
from foldwise._evaluation.models.templates import get_library, iterate_estimators, make_key

# In these, `set_params` has the same effect as the constructor.
_CONFORMING_LIBRARIES = ("catboost", "lightgbm", "sklearn", "xgboost")
_COPY_PARAMETERS = ("copy", "copy_X", "copy_x", "copy_X_train")


def is_supported_container(data: Any) -> bool:
    return data is None or is_standard_container(data)


def is_supported_split(split: Iterable[Any], row_count: int) -> bool:
    """Whether each set is a non-empty array of row numbers: no mask, and no negative index."""
    return all(
        indices.ndim == 1
        and indices.size > 0
        and indices.dtype.kind == "i"
        and 0 <= indices.min() <= indices.max() < row_count
        for indices in split
    )


def is_supported_model(model: Any, X: Any, *, reuses_rows: bool) -> bool:
    """`reuses_rows` is whether scikit-learn passes the same rows to `model` more than once."""
    if not is_square_matrix(X) and sklearn_compat.is_pairwise(model):
        return False
    return not any(
        sklearn_compat.has_callbacks(estimator)
        or (reuses_rows and _modifies_input_in_place(estimator))
        or not _equals_its_clone(estimator)
        for estimator in iterate_estimators(model)
    )


def may_write_into_input(model: Any, X: Any) -> bool:
    """Whether a supported `model` runs code that is not known to leave `X` unchanged."""
    # scikit-learn's own estimators sort the indices of a sparse matrix in place.
    return is_sparse(X) or any(
        get_library(estimator) not in _CONFORMING_LIBRARIES
        or any(map(_is_custom_callable, vars(estimator).values()))
        for estimator in iterate_estimators(model)
    )


def _is_custom_callable(value: Any) -> bool:
    module = getattr(value, "__module__", None) or ""
    return callable(value) and not isinstance(value, type) and not module.startswith("sklearn.")


def _modifies_input_in_place(estimator: Any) -> bool:
    return any(getattr(estimator, name, None) is False for name in _COPY_PARAMETERS)


def _equals_its_clone(estimator: Any) -> bool:
    """False if `__init__` derives an attribute from a parameter that `set_params` then changed."""
    if get_library(estimator) in _CONFORMING_LIBRARIES:
        return True
    try:
        return make_key(clone(estimator, safe=False)) == make_key(estimator)
    except Exception:
        return False
