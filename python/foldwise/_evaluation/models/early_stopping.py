"""Which models stop early, and how each library takes a validation set."""

import copy
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline

from foldwise._args import warn
from foldwise._evaluation.models.candidates import (
    get_final_estimator,
    get_final_prefix,
    is_passthrough,
)
from foldwise._evaluation.models.parameters import iterate_parameters

# Histogram boosting with early_stopping="auto" stops early on more training rows than this.
AUTO_STOPPING_ROWS = 10_000
# The parameters that turn early stopping on when they are positive.
_STOPPING_PARAMETERS = {
    "xgboost": ("early_stopping_rounds",),
    "lightgbm": (
        "early_stopping_round",
        "early_stopping_rounds",
        "early_stopping",
        "n_iter_no_change",
    ),
    "catboost": ("early_stopping_rounds", "od_wait", "od_pval"),
}
# For each per-row argument of `fit`, its counterpart for the validation sets.
_VALIDATION_ARGUMENTS = {
    "xgboost": {
        "sample_weight": "sample_weight_eval_set",
        "base_margin": "base_margin_eval_set",
        "qid": "eval_qid",
    },
    "lightgbm": {"sample_weight": "eval_sample_weight", "init_score": "eval_init_score"},
}


def uses_early_stopping(model: Any, name: str, fit_params: Mapping[str, Any]) -> bool:
    """Whether the last step of `model` stops early. Raises if only a nested estimator would."""
    final, arguments = get_final_estimator(model), _strip_step_names(fit_params)
    for parameter in iterate_parameters(model):
        if parameter.value is not final and _has_early_stopping_enabled(parameter.value, {}):
            raise ValueError(
                f"Model {name!r} enables early stopping in {parameter.path}, but validation_size "
                "supports only a top-level estimator or the last step of a Pipeline. Disable early "
                f"stopping in {parameter.path}, or pass each search candidate as a separate item "
                "of estimators."
            )
    if not _has_early_stopping_enabled(final, arguments):
        return False
    if conflicts := sorted({"eval_set", "eval_X", "X_val"} & set(arguments)):
        raise ValueError(
            f"params has {conflicts[0]}, but validation_size also sets the validation rows of "
            f"model {name!r}. Remove {conflicts[0]} from params."
        )
    if _get_library(final) == "sklearn" and not _accepts_argument(final, "X_val"):
        raise ValueError(
            f"validation_size needs scikit-learn 1.7 or later for {type(final).__name__}, but "
            f"model {name!r} uses version {sys.modules['sklearn'].__version__}, whose fit has no "
            "X_val. Upgrade scikit-learn."
        )
    return True


def enable_auto_stopping(model: Any, train_size: int) -> None:
    """Replace "auto" in the last step, which would otherwise count its rows after the hold-out."""
    if _uses_auto_early_stopping(final := get_final_estimator(model), train_size):
        final.set_params(early_stopping=True)


def check_internal_validation(model: Any, name: str, train_size: int, *, is_supplied: bool) -> None:
    """Report each estimator of scikit-learn that draws its own validation rows, ignoring groups.

    `is_supplied` is whether the last step gets a validation set instead.
    """
    final = get_final_estimator(model)
    for path, fraction, owner, key, _ in iterate_parameters(model):
        if key != "validation_fraction" or fraction is None or (is_supplied and owner is final):
            continue
        has_flag = hasattr(owner, "early_stopping")
        switch, off = ("early_stopping", False) if has_flag else ("n_iter_no_change", None)
        path, value = path.removesuffix(key) + switch, getattr(owner, switch, None)
        remedy = f"Set {path}={off}"
        if (
            owner is final
            and _get_library(owner) == "sklearn"
            and _accepts_argument(owner, "X_val")
        ):
            remedy += ", or pass validation_size, such as 0.1, if cv splits by group or by time"
        problem = (
            f"Model {name!r} has {path}={value!r}, which splits by row for early stopping, while "
            "the outer cv uses groups. Group leakage into its validation set can cause overfitting."
        )
        if _uses_auto_early_stopping(owner, train_size):
            raise ValueError(
                f"{problem} 'auto' enables early stopping because the training set size, "
                f"{train_size}, exceeds {AUTO_STOPPING_ROWS}. {remedy}."
            )
        if value and value != "auto":
            warn(f"{problem} {remedy}.")


def _uses_auto_early_stopping(estimator: Any, train_size: int) -> bool:
    is_auto = _get_library(estimator) == "sklearn" and estimator.early_stopping == "auto"
    return is_auto and train_size > AUTO_STOPPING_ROWS


@contextmanager
def provide_validation_set(model: Any, X: Any, y: Any, params: Mapping[str, Any]) -> Iterator[None]:
    """Add a validation set to the next `fit` of the last step of `model`.

    A pipeline that is fitted whole has fitted its transformers only once it calls that `fit`, so
    the call is intercepted. `params` are the arguments of `model.fit`, for the validation rows.
    """
    final = get_final_estimator(model)

    def fit_with_validation(*data: Any, **arguments: Any) -> Any:
        del final.fit
        row_params = _strip_step_names(params, preferred=get_final_prefix(model))
        validation = _make_validation_arguments(
            final, _transform_rows(model, X), y, row_params, arguments
        )
        if callbacks := arguments.get("callbacks"):
            # A stopping callback has state, which concurrent fits must not share.
            arguments["callbacks"] = [
                copy.deepcopy(each) if _is_stopping_callback(each) else each for each in callbacks
            ]
        return final.fit(*data, **validation | arguments)

    final.fit = fit_with_validation
    try:
        yield
    finally:
        was_bypassed = vars(final).pop("fit", None) is not None
    if was_bypassed:
        raise ValueError(
            f"validation_size is not supported with a {type(model).__name__} in estimators, "
            f"because it did not call fit on its last step, {type(final).__name__}. Use "
            "sklearn.pipeline.Pipeline."
        )


def _make_validation_arguments(
    estimator: Any, X: Any, y: Any, params: Mapping[str, Any], fit_arguments: Mapping[str, Any]
) -> dict[str, Any]:
    library = _get_library(estimator)
    # Only what the training rows have applies to the validation rows.
    params = {name: value for name, value in params.items() if name in fit_arguments}
    if library == "sklearn":
        return {"X_val": X, "y_val": y, "sample_weight_val": params.get("sample_weight")}
    if library == "catboost":
        options = estimator.get_params() | params
        names = ("cat_features", "text_features", "embedding_features", "baseline")
        pool = sys.modules["catboost"].Pool(
            X, y, weight=params.get("sample_weight"), **{name: options.get(name) for name in names}
        )
        return {"eval_set": pool}
    arguments: dict[str, Any] = {
        counterpart: [params[name]]
        for name, counterpart in _VALIDATION_ARGUMENTS[str(library)].items()
        if params.get(name) is not None
    }
    if library == "xgboost":
        # It would print a line for each boosting round.
        return arguments | {"eval_set": [(X, y)], "verbose": False}
    if _accepts_argument(estimator, "eval_X"):
        return arguments | {"eval_X": (X,), "eval_y": (y,)}
    return arguments | {"eval_set": [(X, y)]}


def _transform_rows(model: Any, X: Any) -> Any:
    while isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            # A sampler applies to the training rows only.
            if not (is_passthrough(step) or hasattr(step, "fit_resample")):
                X = step.transform(X)
        model = model.steps[-1][1]
    return X


def _strip_step_names(params: Mapping[str, Any], preferred: str = "") -> dict[str, Any]:
    names = sorted(params, key=lambda name: name.startswith(preferred))
    return {name.rpartition("__")[2]: params[name] for name in names}


def _get_library(estimator: Any) -> str | None:
    if isinstance(estimator, HistGradientBoostingClassifier | HistGradientBoostingRegressor):
        return "sklearn"
    libraries = (base.__module__.partition(".")[0] for base in type(estimator).__mro__)
    return next((library for library in libraries if library in _STOPPING_PARAMETERS), None)


def _has_early_stopping_enabled(estimator: Any, fit_arguments: Mapping[str, Any]) -> bool:
    library = _get_library(estimator)
    if library is None or not hasattr(estimator, "fit"):
        return False
    if library == "sklearn":
        return estimator.early_stopping != "auto" and bool(estimator.early_stopping)
    options = estimator.get_params() | dict(fit_arguments)
    return (
        any((options.get(name) or 0) > 0 for name in _STOPPING_PARAMETERS[library])
        or options.get("od_type") == "Iter"
        or any(map(_is_stopping_callback, options.get("callbacks") or ()))
    )


def _is_stopping_callback(callback: Any) -> bool:
    return any("EarlyStopping" in base.__name__ for base in type(callback).__mro__)


def _accepts_argument(estimator: Any, name: str) -> bool:
    return name in inspect.signature(type(estimator).fit).parameters
