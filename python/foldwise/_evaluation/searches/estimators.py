"""The public search classes. They inherit everything but `fit` from scikit-learn's."""

from typing import Any, ClassVar, Self

from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise._evaluation.models import sklearn_compat
from foldwise._evaluation.searches.fitting import can_use_loop, fit_search
from foldwise._public import PublicMeta


class _SharedFitSearch(sklearn_compat.BaseSearchCV, metaclass=PublicMeta):  # type: ignore[misc]
    _sklearn_class: ClassVar[type]

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score each candidate on each split, and refit the best.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list of shape (n_samples, ...)
            For a precomputed kernel, of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
            The target.
        **params
            `groups` for the splitter, and arguments of the estimator's `fit`. A value with an item
            per row is sliced for each split. With metadata routing, each goes where requested.

        Returns
        -------
        self
            The fitted search.

        Raises
        ------
        ValueError
            If a parameter is invalid, there is no candidate or no split, or every fit fails.
        """
        if can_use_loop(self, self._sklearn_class, X, y):
            fit_search(self, self._generate_grid, X, y, params)
        else:
            super().fit(X, y, **params)
        return self

    def _generate_grid(self) -> Any:
        raise NotImplementedError


class GridSearchCV(_SharedFitSearch, sklearn_compat.GridSearchCV):  # type: ignore[misc]
    """Cross-validate every combination of parameters, with scikit-learn's results in less time.

    This is a subclass of `sklearn.model_selection.GridSearchCV`. On each split it takes the rows
    once, fits each distinct pipeline prefix once, and fits one ensemble for all values of
    `n_estimators`. Scores are equal bit for bit if each random step has a seed. It needs the
    `sklearn` extra.

    Parameters
    ----------
    estimator : estimator
        The model to tune. It is cloned for each candidate.
    param_grid : dict or list of dicts
        The values to try for each parameter. A list is the union of its grids.
    scoring : str, callable, list, tuple or dict, optional
        One metric or several. The default is the estimator's `score` method.
    n_jobs : int, optional
        The number of joblib workers. Results do not depend on it.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all rows. With several metrics, the name of the one
        that selects it. A callable takes `cv_results_` and returns `best_index_`.
    cv : int, splitter or iterable of (train, test), optional
        The default is 5 folds, stratified for a classifier.
    verbose : int, default=0
        1 prints the number of fits, 2 a line per fit, 3 its scores too, and 10 its start too.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib queues at a time.
    error_score : float or "raise", default=np.nan
        The score of a fit that fails.
    return_train_score : bool, default=False
        Whether `cv_results_` also has the scores on the training rows.

    Attributes
    ----------
    cv_results_ : dict of arrays of shape (n_candidates,)
        The parameters, scores, ranks and times. The time of shared work is divided among the
        candidates that share it.
    best_estimator_ : estimator
        The best candidate, fitted on all rows, unless `refit` is False.
    best_params_ : dict
        The parameters of the best candidate.
    best_score_ : float
        Its mean test score. It is not set if `refit` is a callable.
    best_index_ : int
        Its index in the arrays of `cv_results_`.
    scorer_ : callable or dict
        The scorer, or one per metric.
    n_splits_ : int
        The number of splits.
    refit_time_ : float
        The seconds that fitting `best_estimator_` took.
    multimetric_ : bool
        Whether there are several metrics.

    See Also
    --------
    RandomizedSearchCV : Samples the candidates.
    evaluate_models : Compares models, searches among them, with confidence intervals.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.svm import SVC
    >>> from foldwise import GridSearchCV
    >>> search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.01, 0.1, 10]})
    >>> search.fit(*load_wine(return_X_y=True)).best_params_
    {'svc__C': 10}
    """

    _sklearn_class = sklearn_compat.GridSearchCV

    def _generate_grid(self) -> Any:
        return ParameterGrid(self.param_grid)


class RandomizedSearchCV(_SharedFitSearch, sklearn_compat.RandomizedSearchCV):  # type: ignore[misc]
    """Cross-validate sampled parameters, with scikit-learn's results in less time.

    This is a subclass of `sklearn.model_selection.RandomizedSearchCV`, and draws the same
    candidates. It shares work between them as `GridSearchCV` does. It needs the `sklearn` extra.

    Parameters
    ----------
    estimator : estimator
        The model to tune. It is cloned for each candidate.
    param_distributions : dict or list of dicts
        For each parameter, a list of values or a distribution with an `rvs` method.
    n_iter : int, default=10
        The number of candidates.
    scoring : str, callable, list, tuple or dict, optional
        One metric or several. The default is the estimator's `score` method.
    n_jobs : int, optional
        The number of joblib workers. Results do not depend on it.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all rows. With several metrics, the name of the one
        that selects it. A callable takes `cv_results_` and returns `best_index_`.
    cv : int, splitter or iterable of (train, test), optional
        The default is 5 folds, stratified for a classifier.
    verbose : int, default=0
        1 prints the number of fits, 2 a line per fit, 3 its scores too, and 10 its start too.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib queues at a time.
    random_state : int or RandomState, optional
        The seed of the candidates. It does not seed the estimator or the splitter.
    error_score : float or "raise", default=np.nan
        The score of a fit that fails.
    return_train_score : bool, default=False
        Whether `cv_results_` also has the scores on the training rows.

    Attributes
    ----------
    cv_results_ : dict of arrays of shape (n_candidates,)
        The parameters, scores, ranks and times. The time of shared work is divided among the
        candidates that share it.
    best_estimator_ : estimator
        The best candidate, fitted on all rows, unless `refit` is False.
    best_params_ : dict
        The parameters of the best candidate.
    best_score_ : float
        Its mean test score. It is not set if `refit` is a callable.
    best_index_ : int
        Its index in the arrays of `cv_results_`.
    scorer_ : callable or dict
        The scorer, or one per metric.
    n_splits_ : int
        The number of splits.
    refit_time_ : float
        The seconds that fitting `best_estimator_` took.
    multimetric_ : bool
        Whether there are several metrics.

    See Also
    --------
    GridSearchCV : Tries every combination.
    evaluate_models : Compares models, searches among them, with confidence intervals.

    References
    ----------
    Bergstra and Bengio (2012), "Random Search for Hyper-Parameter Optimization", Journal of
    Machine Learning Research 13.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from foldwise import RandomizedSearchCV
    >>> search = RandomizedSearchCV(SVC(), {"C": loguniform(0.01, 100)}, n_iter=4, random_state=0)
    >>> search.fit(*load_iris(return_X_y=True)).cv_results_["param_C"].data.astype(float).round(2)
    array([1.57, 7.26, 2.58, 1.51])
    """

    _sklearn_class = sklearn_compat.RandomizedSearchCV

    def _generate_grid(self) -> Any:
        return ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
