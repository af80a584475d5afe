"""The result of `evaluate_models`. It needs only NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise._args import import_extra
from foldwise._audit.report import AuditReport
from foldwise._evaluation.results.data import EvaluationData, ModelPredictions
from foldwise._evaluation.results.plot import draw_scores
from foldwise._evaluation.results.serialization import pack_data, unpack_data
from foldwise._evaluation.results.summary import MetricDefinition, ScoreSummarizer
from foldwise._evaluation.results.table import ResultTable
from foldwise._evaluation.results.view import render_evaluation_html, render_evaluation_text
from foldwise._folds.folds import Folds
from foldwise._public import PublicMeta
from foldwise._types import Array


class Evaluation(metaclass=PublicMeta):
    """The scores and predictions of `evaluate_models`.

    Tables are dicts of one-dimensional arrays, which pandas, Polars and Arrow accept. It prints
    its summary, the audit's verdict and any warning. It pickles as versioned plain data, and
    without `estimators` it opens without scikit-learn.

    Attributes
    ----------
    scores : dict of arrays of shape (n_models * n_splits,)
        "model", "split", "n_train", "n_test", "fit_time", and a column per metric. "n_train" leaves
        out any validation rows. The seconds of a shared step are divided among its models.
    audit : AuditReport
        The report on these splits, with the `y` and the `groups` of the evaluation.
    estimators : dict of lists, or None
        With `return_estimator=True`, each model's fitted estimators, in split order.

    See Also
    --------
    evaluate_models : Returns an `Evaluation`.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> evaluation = evaluate_models(DummyRegressor(), np.eye(4), [1, 2, 3, 4], cv=2)
    >>> evaluation.scores["score"]
    array([-16., -16.])
    """

    def __init__(
        self,
        data: EvaluationData,
        folds: Folds,
        audit: AuditReport,
        estimators: dict[str, list[Any]] | None = None,
    ) -> None:
        self._data, self._folds, self._summarizer = data, folds, ScoreSummarizer(data, folds)
        self.audit, self.estimators = audit, estimators

    @property
    def scores(self) -> dict[str, Array]:
        """The table of scores, with a row per model and split."""
        return {name: column.copy() for name, column in self._data.scores.items()}

    def summarize(self, scoring: Any = None) -> ResultTable:
        """Return each model's score over all splits, with a 95% confidence interval.

        R², RMSE, F1, precision, recall and average precision are computed from the pooled
        predictions of each repeat. ROC AUC is the mean of the splits, weighted by positives times
        negatives. Per-row losses and unknown metrics are the mean weighted by test rows.

        In a backtest, or if each test set is one group, R² is measured against the mean of each
        training set. Average precision, balanced accuracy and Matthews correlation are then
        computed within each test set, unless over 20% of such groups lack a class.

        Parameters
        ----------
        scoring : str, scorer, list or dict, optional
            None is the metrics of the evaluation. Any other name, or scorer from `make_scorer`, is
            computed from the stored predictions, with no new fits.

        Returns
        -------
        dict of arrays of shape (n_metrics * n_models,)
            "model", "metric", "score", "low", "high" and "aggregation". It prints as a table, and
            its attribute `notes` lists the reason for each NaN.

        Raises
        ------
        ValueError
            If no model's stored predictions can give a metric of `scoring`.

        See Also
        --------
        score_interval : Which splits have an interval.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> evaluation = evaluate_models(Ridge(0.1), *load_diabetes(return_X_y=True), cv=5)
        >>> evaluation.summarize("r2")
        model  metric  score    low   high  aggregation
        Ridge      r2  0.493  0.415  0.571       pooled
        """
        return self._summarizer.summarize_metrics(self._define_metrics(scoring))

    def compare(self, baseline: str, scoring: Any = None) -> ResultTable:
        """Return each other model's score minus that of `baseline`, paired by split.

        Parameters
        ----------
        baseline : str
            The name of a model.
        scoring : str, scorer, list or dict, optional
            None is the metrics of the evaluation. Others are computed from the stored predictions.

        Returns
        -------
        dict of arrays of shape (n_metrics * (n_models - 1),)
            "model", "metric", "difference", "low", "high" and "p_value". The p-values are
            two-sided, with Holm's correction over the models for each metric. The 95% limits are
            not corrected. Its attribute `notes` lists the reason for each NaN.

        Raises
        ------
        ValueError
            If `baseline` does not name a model, if there is no other model, or if no model's stored
            predictions can give a metric of `scoring`.

        References
        ----------
        Holm (1979), "A Simple Sequentially Rejective Multiple Test Procedure", Scandinavian Journal
        of Statistics 6.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> models = {"strong": Ridge(1.0), "weak": Ridge(0.1)}
        >>> evaluation = evaluate_models(models, *load_diabetes(return_X_y=True), cv=5)
        >>> evaluation.compare("strong", "r2")
        model  metric  difference    low   high  p_value
         weak      r2       0.070  0.018  0.122    0.021
        """
        names = list(self._data.predictions)
        if baseline not in names:
            raise ValueError(f"baseline must be one of {names}, but is {baseline!r}.")
        if len(names) == 1:
            raise ValueError(
                f"baseline={baseline!r} is the only model in estimators, but compare needs "
                "at least 2. Add a model, such as a DummyClassifier or DummyRegressor."
            )
        return self._summarizer.compare_models(baseline, self._define_metrics(scoring))

    def plot_scores(self, metric: str | None = None, *, ax: Any = None) -> Any:
        """Draw each model's score in each split, and its overall score and interval.

        This needs the `plot` extra.

        Parameters
        ----------
        metric : str, optional
            A metric of `scores`. None is the first.
        ax : matplotlib.axes.Axes, optional
            Where to draw. None makes a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Raises
        ------
        ValueError
            If `metric` is not a metric of `scores`.
        """
        data, stored = self._data, self._summarizer.get_stored_metrics()
        metric = next(iter(stored)) if metric is None else metric
        if metric not in list(stored):
            raise ValueError(f"metric must be one of {list(stored)}, but is {metric!r}.")
        summary = self._summarizer.summarize_metrics([stored[metric]])
        split_scores = data.scores[metric].reshape(len(data.predictions), -1)
        return draw_scores(summary, split_scores, stored[metric].name, ax)

    def get_predictions(self, model: str | None = None) -> dict[str, Array]:
        """Return one model's predictions for the test rows of each split.

        Parameters
        ----------
        model : str, optional
            Its name. It may be left out if there is one model.

        Returns
        -------
        dict of arrays of shape (n_predictions,)
            "row" (the position in X), "index" for pandas input, "split", "y_true", "prediction",
            and "probability_<class>" for each class if the model has probabilities. With several
            outputs, the names are "y_true_0", "prediction_0", "probability_0_<class>" and so on.
            A `MultiIndex` gives "index_0", "index_1" and so on.

        Raises
        ------
        ValueError
            If `model` does not name one model.

        Examples
        --------
        >>> from sklearn.dummy import DummyRegressor
        >>> evaluation = evaluate_models(DummyRegressor(), np.eye(4), [1, 2, 3, 4], cv=2)
        >>> evaluation.get_predictions()["prediction"]
        array([3.5, 3.5, 1.5, 1.5])
        """
        data = self._data
        predictions, rows = data.predictions[self._resolve_model(model)], data.test_rows
        table: dict[str, Array] = {"row": rows.astype(np.int64)}
        table |= _name_columns("index", [labels[rows] for labels in data.index_labels])
        table["split"] = np.repeat(np.arange(len(data.test_sizes), dtype=np.int64), data.test_sizes)
        if data.y_true is not None:
            table |= _make_output_columns("y_true", data.y_true[rows])
        return table | _make_response_columns(predictions, data.classes)

    def get_new_predictions(self, model: str | None = None) -> dict[str, Array]:
        """Return one model's predictions for `X_new`, averaged over its splits.

        A classifier predicts the class with the highest mean probability. Without probabilities,
        it predicts the class that most splits predict, and the lowest class on a tie.

        Parameters
        ----------
        model : str, optional
            Its name. It may be left out if there is one model.

        Returns
        -------
        dict of arrays of shape (n_new_samples,)
            "row", "index" for pandas input, "prediction", and "probability_<class>" for each class
            if the model has probabilities.

        Raises
        ------
        ValueError
            If `model` does not name one model, or `evaluate_models` had no `X_new`.

        Examples
        --------
        >>> from sklearn.dummy import DummyRegressor
        >>> X = np.eye(4)
        >>> evaluation = evaluate_models(DummyRegressor(), X, [1, 2, 3, 4], cv=2, X_new=X[:2])
        >>> evaluation.get_new_predictions()["prediction"]
        array([2.5, 2.5])
        """
        data, name = self._data, self._resolve_model(model)
        if not data.new_predictions:
            raise ValueError(
                "get_new_predictions needs X_new, but X_new was None. Pass the rows to predict to "
                "evaluate_models as X_new."
            )
        columns = _make_response_columns(data.new_predictions[name], data.classes)
        row_count = len(next(iter(columns.values())))
        table: dict[str, Array] = {"row": np.arange(row_count, dtype=np.int64)}
        return table | _name_columns("index", data.new_index_labels) | columns

    def __repr__(self) -> str:
        return render_evaluation_text(self._data, self.summarize(), self.audit)

    def _repr_html_(self) -> str:
        return render_evaluation_html(self._data, self.summarize(), self.audit)

    def __getstate__(self) -> dict[str, Any]:
        objects = {"folds": self._folds, "audit": self.audit, "estimators": self.estimators}
        return pack_data(self._data) | objects

    def __setstate__(self, state: dict[str, Any]) -> None:
        data = unpack_data(state)
        Evaluation.__init__(self, data, state["folds"], state["audit"], state["estimators"])

    def _define_metrics(self, scoring: Any) -> list[MetricDefinition]:
        stored = self._summarizer.get_stored_metrics()
        names = list(stored) if scoring is None else scoring
        names = names if isinstance(names, list | tuple) else [names]
        if names and all(isinstance(name, str) and name in stored for name in names):
            return [stored[name] for name in dict.fromkeys(names)]
        import_extra("sklearn", "sklearn")
        from foldwise._evaluation.results.rescoring import define_metrics

        return define_metrics(scoring, stored, self._data, self._summarizer.held_out)

    def _resolve_model(self, model: str | None) -> str:
        names = list(self._data.predictions)
        if model is None and len(names) == 1:
            return names[0]
        if model is None or model not in names:
            raise ValueError(f"model must be one of {names}, but is {model!r}.")
        return model


def _name_columns(name: str, columns: Sequence[Array]) -> dict[str, Array]:
    if len(columns) == 1:
        return {name: columns[0].copy()}
    return {f"{name}_{number}": column.copy() for number, column in enumerate(columns)}


def _make_output_columns(name: str, values: Array) -> dict[str, Array]:
    return _name_columns(name, list(values.reshape(len(values), -1).T))


def _make_response_columns(
    predictions: ModelPredictions, classes: Sequence[Array]
) -> dict[str, Array]:
    table: dict[str, Array] = {}
    if predictions.prediction is not None:
        table |= _make_output_columns("prediction", predictions.prediction)
    for output, probabilities in enumerate(predictions.probabilities or ()):
        prefix = "probability" if len(classes) == 1 else f"probability_{output}"
        for label, column in zip(classes[output], probabilities.T, strict=True):
            table[f"{prefix}_{label}"] = column.copy()
    return table
