"""Scores and predictions of several models from one set of fits."""

from typing import Any

from foldwise._args import import_extra
from foldwise._evaluation.results.evaluation import Evaluation


def evaluate_models(
    estimators: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any,
    groups: Any = None,
    scoring: Any = None,
    params: dict[str, Any] | None = None,
    validation_size: float | None = None,
    X_new: Any = None,
    return_estimator: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Fit each model once per split, and return its scores and predictions.

    All models get the same splits. Leading pipeline steps that are equal in several models are
    fitted once per split. This needs the `sklearn` extra.

    Parameters
    ----------
    estimators : estimator, or dict from name to estimator
        A single estimator is named after its class, or a pipeline after that of its last step.
    X : array, data frame, sparse matrix or list, of n_samples rows
        The features. For a precomputed kernel, of shape (n_samples, n_samples).
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The target.
    cv : int, splitter, Folds or iterable of (train, test)
        Resolved by `check_cv`. An int stratifies if all models are classifiers.
    groups : array-like of n_samples rows, optional
        For `cv`. A splitter among a model's parameters, such as that of a search, gets the groups
        of the training rows, with no metadata routing.
    scoring : str, callable, list or dict, optional
        What `cross_validate` takes. None is each model's `score` method. The metric of None or of
        a callable is the column "score" of `Evaluation.scores`.
    params : dict, optional
        Arguments of `fit`. A value with an item per row is sliced to the training rows. Without
        metadata routing, "sample_weight" goes to the last step of a pipeline and to the scorers.
        With routing, each parameter goes where it is requested.
    validation_size : float, optional
        The fraction of each training set to use for early stopping. It is chosen as `cv` would:
        rows or whole groups, stratified for classifiers, or the latest times behind the same gap.
        Only XGBoost, LightGBM, CatBoost and histogram boosting models that have early stopping on
        give up these rows.
    X_new : array, data frame, sparse matrix or list, optional
        Rows for `Evaluation.get_new_predictions`, with the columns of `X` in the same order.
    return_estimator : bool, default=False
        Whether to keep the fitted models, as `Evaluation.estimators`.
    n_jobs : int, optional
        The number of joblib workers, on any back end. The results do not depend on it.
    progress : bool, optional
        Whether to show a bar of finished fits. None shows it after two seconds, in a terminal or a
        notebook.

    Returns
    -------
    Evaluation
        The scores, the predictions and the audit of the splits.

    Raises
    ------
    ValueError
        If `cv` is an int and there are `groups`; if an inner splitter cannot be given its groups,
        or reads them in another role than `cv`; if `early_stopping="auto"` would divide groups; if
        `scoring` is None and the models' default metrics differ; if `X_new` has other columns than
        `X`; or if `validation_size` is set, and no model stops early or `cv` has no such hold-out.
    RuntimeError
        If a model fails to fit, predict or score. It names the model and the split.

    Warns
    -----
    UserWarning
        If an inner `cv`, or a model's own early stopping, splits by row while `cv` uses groups.

    See Also
    --------
    Evaluation : Summarizes and compares the models.
    cross_validate : The scores of one model, as scikit-learn returns them.
    out_of_fold_predictions : One response of one model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> models = {"bayes": GaussianNB(), "svm": SVC(kernel="linear")}
    >>> evaluation = evaluate_models(models, *load_iris(return_X_y=True), cv=3, scoring="accuracy")
    >>> evaluation.scores["accuracy"]
    array([0.92, 0.94, 0.96, 1.  , 1.  , 0.98])
    >>> list(evaluation.get_predictions("svm"))
    ['row', 'split', 'y_true', 'prediction']
    """
    import_extra("sklearn", "sklearn")
    from foldwise._evaluation.evaluate_loop import run_evaluation

    return run_evaluation(
        estimators,
        X,
        y,
        cv=cv,
        groups=groups,
        scoring=scoring,
        params=params or {},
        validation_size=validation_size,
        X_new=X_new,
        return_estimator=return_estimator,
        n_jobs=n_jobs,
        progress=progress,
    )
