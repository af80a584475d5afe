"""Responses as NumPy arrays, with a column for each class of the whole target."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise._args import shorten_repr
from foldwise._containers import to_numpy
from foldwise._types import Array

CLASS_METHODS = ("predict_proba", "predict_log_proba", "decision_function")


class ClassColumnsError(ValueError):
    """The columns of a response are not those of the classes."""


def get_classes(y: Any) -> list[Array]:
    """Return the sorted classes of each output."""
    labels = to_numpy(y)
    return list(map(np.unique, labels.reshape(len(labels), -1).T))


def encode_classes(y: Any, classes: Sequence[Array]) -> Array:
    labels = to_numpy(y)
    codes = map(np.searchsorted, classes, labels.reshape(len(labels), -1).T)
    return np.column_stack(list(codes)).reshape(labels.shape)


def align_response(response: Any, estimator: Any, method: str, classes: Sequence[Array]) -> Any:
    """Return an array, or a list of one per output if `response` is such a list."""
    if len(classes) > 1 and isinstance(response, list):
        outputs = zip(response, estimator.classes_, classes, strict=True)
        return [align_columns(*output, estimator, method) for output in outputs]
    if len(classes) == 1:
        return align_columns(response, estimator.classes_, classes[0], estimator, method)
    return to_numpy(response)


def align_columns(response: Any, seen: Any, classes: Array, estimator: Any, method: str) -> Array:
    """Reorder the columns of the classes in `seen`, and pad those of the other `classes`."""
    values = to_numpy(response)
    if np.array_equal(seen, classes):
        return values
    is_per_class = values.ndim == 2 and values.shape[1] == len(seen)
    if not is_per_class or (method == "decision_function" and is_one_versus_one(estimator)):
        raise ClassColumnsError(
            f"A training set has {len(seen)} of the {len(classes)} classes of y, and "
            f"{type(estimator).__name__}.{method} returned shape {values.shape}, without a column "
            "per class: it is binary or one-versus-one. Use predict_proba, or stratify."
        )
    if not np.isin(seen, classes).all():
        raise ClassColumnsError(
            f"{type(estimator).__name__} has classes_={shorten_repr(seen)}, but y has the classes "
            f"{shorten_repr(classes)}. Use the labels of classes_ in y."
        )
    dtype: Any = values.dtype if values.dtype.kind == "f" else np.dtype(float)
    padding = 0 if method == "predict_proba" else np.finfo(dtype).min
    aligned = np.full((len(values), len(classes)), padding, dtype)
    aligned[:, np.searchsorted(classes, seen)] = values
    return aligned


def is_one_versus_one(estimator: Any) -> bool:
    """Three classes have three pairs, so the shape of the decision scores cannot tell."""
    for attribute in ("best_estimator_", "final_estimator_", "estimator_"):
        if attribute in vars(estimator):
            return is_one_versus_one(getattr(estimator, attribute))
    if steps := getattr(estimator, "steps", None):
        return is_one_versus_one(steps[-1][1])
    return getattr(estimator, "decision_function_shape", None) == "ovo"


def concatenate_responses(responses: Sequence[Any]) -> Any:
    if isinstance(responses[0], list):
        return list(map(np.concatenate, zip(*responses, strict=True)))
    return np.concatenate(responses)
