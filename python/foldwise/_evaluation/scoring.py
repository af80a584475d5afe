"""scikit-learn's scoring functions, with foldwise's splitters. scikit-learn fits and scores."""

from typing import Any

import numpy as np

from foldwise._args import import_extra
from foldwise._containers import is_sparse
from foldwise._folds.folds import Folds
from foldwise._functions.check_cv import check_cv
from foldwise._splitters.base import Splitter
from foldwise._types import Array


def _call_sklearn_function(function: str, arguments: dict[str, Any]) -> Any:
    base, estimator = import_extra("sklearn.base", "sklearn"), arguments["estimator"]
    classifier = hasattr(estimator, "fit") and base.is_classifier(estimator)
    cv = check_cv(arguments["cv"], arguments["y"], classifier=classifier)
    # The defining module, in case the public name has been rebound to this very function.
    validation = import_extra("sklearn.model_selection._validation", "sklearn")
    if is_sparse(groups := arguments["groups"]) and isinstance(cv, Splitter | Folds):
        # scikit-learn's parameter validation rejects sparse groups, such as TF-IDF rows.
        cv = list(cv.split(arguments["X"], arguments["y"], groups))
        arguments = arguments | {"groups": None}
    return getattr(validation, function)(**arguments | {"cv": cv})


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = np.nan,
) -> Array:
    """Return the score of each split. The arguments are those of scikit-learn's function.

    This needs the `sklearn` extra.

    Parameters
    ----------
    estimator : estimator
        It is cloned for each split.
    X : array, data frame, sparse matrix or list, of n_samples rows
        The features.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The target.
    groups : array-like of n_samples rows, optional
        For the splitter. With metadata routing, pass it in `params`.
    scoring : str or callable, optional
        One metric. The default is the estimator's `score` method.
    cv : int, splitter, Folds or iterable of (train, test), optional
        Resolved by `check_cv`. The default is 5 folds, stratified for a classifier.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Higher values print more about the progress.
    params : dict, optional
        Arguments of `fit`. A value with an item per row is sliced to the training rows.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib queues at a time.
    error_score : float or "raise", default=np.nan
        The score of a fit that fails.

    Returns
    -------
    ndarray of shape (n_splits,)
        The test scores.

    Raises
    ------
    ValueError
        If `cv` cannot split the data, or every fit fails.

    See Also
    --------
    cross_validate : Several metrics, and timings.
    evaluate_models : Scores, predictions and confidence intervals from the same fits.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> cross_val_score(SVC(kernel="linear"), *load_iris(return_X_y=True)).round(4)
    array([0.9667, 1.    , 0.9667, 0.9667, 1.    ])
    """
    scores: Array = _call_sklearn_function("cross_val_score", locals())
    return scores


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """Return scores and timings by split. The arguments are those of scikit-learn's function.

    This needs the `sklearn` extra.

    Parameters
    ----------
    estimator : estimator
        It is cloned for each split.
    X : array, data frame, sparse matrix or list, of n_samples rows
        The features.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The target.
    groups : array-like of n_samples rows, optional
        For the splitter. With metadata routing, pass it in `params`.
    scoring : str, callable, list, tuple or dict, optional
        One metric or several. The default is the estimator's `score` method.
    cv : int, splitter, Folds or iterable of (train, test), optional
        Resolved by `check_cv`. The default is 5 folds, stratified for a classifier.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Higher values print more about the progress.
    params : dict, optional
        Arguments of `fit`. A value with an item per row is sliced to the training rows.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib queues at a time.
    return_train_score : bool, default=False
        Whether to score the training rows too.
    return_estimator : bool, default=False
        Whether to return the fitted models, as "estimator".
    return_indices : bool, default=False
        Whether to return the train and test indices, as "indices".
    error_score : float or "raise", default=np.nan
        The score of a fit that fails.

    Returns
    -------
    dict of arrays of shape (n_splits,)
        "fit_time", "score_time", and "test_score" or a "test_<metric>" for each of several metrics.
        Training scores have the prefix "train_".

    Raises
    ------
    ValueError
        If `cv` cannot split the data, or every fit fails.

    See Also
    --------
    cross_val_score : The test scores of one metric.
    evaluate_models : Scores, predictions and confidence intervals from the same fits.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> y = [0, 0, 0, 0, 1, 1]
    >>> results = cross_validate(DummyClassifier(), np.eye(6), y, cv=2, return_indices=True)
    >>> results["indices"]["test"]
    (array([0, 1, 4]), array([2, 3, 5]))
    """
    results: dict[str, Any] = _call_sklearn_function("cross_validate", locals())
    return results


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Predict each row from the split that tests it. The arguments are those of scikit-learn's.

    This needs the `sklearn` extra.

    Parameters
    ----------
    estimator : estimator
        It is cloned for each split.
    X : array, data frame, sparse matrix or list, of n_samples rows
        The features.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The target.
    groups : array-like of n_samples rows, optional
        For the splitter. With metadata routing, pass it in `params`.
    cv : int, splitter, Folds or iterable of (train, test), optional
        Resolved by `check_cv`. The default is 5 folds, stratified for a classifier.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Higher values print more about the progress.
    params : dict, optional
        Arguments of `fit`. A value with an item per row is sliced to the training rows.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib queues at a time.
    method : str, default="predict"
        "predict", "predict_proba", "predict_log_proba" or "decision_function".

    Returns
    -------
    ndarray of shape (n_samples, ...)
        The responses, in the order of the rows of `X`.

    Raises
    ------
    ValueError
        If `cv` does not test each row exactly once.

    See Also
    --------
    out_of_fold_predictions : Takes any splits.
    evaluate_models : Scores, predictions and confidence intervals from the same fits.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> cross_val_predict(DummyRegressor(), np.eye(4), [1, 2, 3, 4], cv=2)
    array([3.5, 3.5, 1.5, 1.5])
    """
    arguments = dict(locals())
    try:
        return _call_sklearn_function("cross_val_predict", arguments)
    except ValueError as error:
        if "only works for partitions" not in str(error):
            raise
        raise ValueError(
            f"cross_val_predict only works for partitions, but cv={cv!r:.200} does not test each "
            "row exactly once. Use out_of_fold_predictions, which takes any splits."
        ) from None
