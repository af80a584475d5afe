"""Predictions for the test rows of any splits."""

from typing import Any

from foldwise._args import import_extra


def out_of_fold_predictions(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    method: str = "predict",
    n_jobs: int | None = None,
    params: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Predict the test rows of each split, with a model fitted on its training rows.

    Unlike `cross_val_predict`, this takes splitters that test a row several times or never, such as
    time splits. Each model is dropped once it has predicted. This needs the `sklearn` extra.

    Parameters
    ----------
    estimator : estimator
        It is cloned for each split.
    X : array, data frame, sparse matrix or list, of n_samples rows
        The features. For a precomputed kernel, of shape (n_samples, n_samples).
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The target.
    groups : array-like of n_samples rows, optional
        For the splitter. With metadata routing, it may also go in `params`.
    cv : int, splitter, Folds or iterable of (train, test), optional
        Resolved by `check_cv`.
    method : str, default="predict"
        The method to call, such as "predict_proba" or "decision_function".
    n_jobs : int, optional
        The number of joblib workers.
    params : dict, optional
        Arguments of `fit`. A value with an item per row is sliced to the training rows.

    Returns
    -------
    dict of arrays
        "row", "split" and "prediction", in split order. "row" holds positions, not index labels.
        Probabilities and decision scores have a column for each class of the whole `y`, in sorted
        order. A class that a training set lacks has probability 0, and otherwise the lowest finite
        float. For several outputs they are a list of such arrays.

    Raises
    ------
    ValueError
        If a training set lacks a class, and the decision scores are binary or one-versus-one.

    See Also
    --------
    evaluate_models : Scores, and predictions beside the true values, from the same fits.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> out_of_fold_predictions(DummyRegressor(), np.eye(4), [1, 3, 8, 9], cv=TimeSeriesSplit(2))
    {'row': array([2, 3]), 'split': array([0, 1]), 'prediction': array([2., 4.])}
    """
    import_extra("sklearn", "sklearn")
    from foldwise._evaluation.out_of_fold_loop import predict_out_of_fold

    return predict_out_of_fold(estimator, X, y, groups, cv, method, n_jobs, params or {})
