"""`evaluate_models` on the evaluation loop."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import starmap
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from foldwise._args import check_bool
from foldwise._containers import to_numpy
from foldwise._evaluation.data.dataset import EvaluationDataset, SplitIndices, make_dataset
from foldwise._evaluation.data.inner_splitters import wrap_inner_splitters
from foldwise._evaluation.data.metadata import get_groups, is_routing_enabled, route_params
from foldwise._evaluation.data.responses import get_classes
from foldwise._evaluation.data.split_audit import audit_splits
from foldwise._evaluation.data.splits import (
    get_groups_schema,
    make_folds,
    resolve_cv,
    splits_by_row,
)
from foldwise._evaluation.data.validation_rows import add_validation_rows, check_validation_size
from foldwise._evaluation.evaluate_inputs import check_inputs, clone_models
from foldwise._evaluation.loop.scheduler import fit_candidates
from foldwise._evaluation.loop.task_runner import FitCallbacks
from foldwise._evaluation.loop.warning_log import WarningRecord, record_warnings
from foldwise._evaluation.models.candidates import (
    CandidateModel,
    get_final_estimator,
    get_final_prefix,
)
from foldwise._evaluation.models.early_stopping import (
    AUTO_STOPPING_ROWS,
    check_internal_validation,
    enable_auto_stopping,
    uses_early_stopping,
)
from foldwise._evaluation.models.sklearn_compat import BaseSearchCV
from foldwise._evaluation.outputs.collector import ResultCollector
from foldwise._evaluation.outputs.scorers import (
    add_sample_weight,
    make_scorers,
    require_same_default_metric,
)
from foldwise._evaluation.outputs.split_outputs import OutputRecorder, ScoredModel
from foldwise._evaluation.results.evaluation import Evaluation
from foldwise._folds.folds import Folds
from foldwise._progress import ProgressBar
from foldwise._types import Array


def run_evaluation(
    estimators: Any,
    X: Any,
    y: Any,
    *,
    cv: Any,
    groups: Any,
    scoring: Any,
    params: Mapping[str, Any],
    validation_size: float | None,
    X_new: Any,
    return_estimator: bool,
    n_jobs: int | None,
    progress: bool | None,
) -> Evaluation:
    keeps_estimator, templates = (
        check_bool("return_estimator", return_estimator),
        clone_models(estimators),
    )
    dataset = make_dataset(X, y, get_groups(groups, params), X_new)
    check_inputs(templates, dataset, cv, params)
    fraction = None if validation_size is None else check_validation_size(validation_size)
    setup_warnings: list[WarningRecord] = []
    with record_warnings(setup_warnings):
        classifier = all(map(is_classifier, templates.values()))
        cv = resolve_cv(cv, X, y, dataset.groups, classifier=classifier)
        models, candidates, split_params = _prepare_models(templates, dataset, cv, scoring, params)
        folds = make_folds(cv, dataset, split_params)
        candidates = _prepare_early_stopping(
            dict(zip(templates, candidates, strict=True)), folds, fraction, _is_grouped(cv, dataset)
        )
        splits: Iterator[SplitIndices] = starmap(SplitIndices, folds)
        if fraction is not None:
            stratify = any(
                is_classifier(each.estimator) for each in candidates if each.uses_validation
            )
            splits = add_validation_rows(cv, folds, dataset, fraction, stratify=stratify)

    has_classes = y is not None and any(model.is_classifier for model in models)
    classes = _get_stored_classes(y) if has_classes else []
    recorder = OutputRecorder(models, classes, X_new is not None, keeps_estimator)
    callbacks = FitCallbacks(recorder.record_output, recorder.raise_failure)
    collector = ResultCollector(models, classes)
    results = fit_candidates(candidates, dataset, splits, len(folds), callbacks, n_jobs=n_jobs)
    bar = ProgressBar(len(folds) * len(models), progress)
    # Recording here keeps one hook installed while worker threads start and finish.
    with record_warnings(setup_warnings), closing(bar), closing(results):
        for result in results:
            collector.add_result(result)
            bar.increment_count()
    data = collector.build_data(dataset, folds, setup_warnings)
    audit = audit_splits(cv, folds, dataset, has_classes=has_classes)
    return Evaluation(data, folds, audit, collector.get_estimators() if keeps_estimator else None)


def _prepare_models(
    templates: Mapping[str, Any],
    dataset: EvaluationDataset,
    cv: Any,
    scoring: Any,
    params: Mapping[str, Any],
) -> tuple[list[ScoredModel], list[CandidateModel], Mapping[str, Any]]:
    """Return how to score each model, how to fit it, and the arguments of `cv.split`."""
    options = {"has_groups": dataset.groups is not None, "warn_by_row": _is_grouped(cv, dataset)}
    uses_groups = [
        wrap_inner_splitters(model, name, get_groups_schema(cv), **options)
        for name, model in templates.items()
    ]
    scorers = [make_scorers(model, scoring) for model in templates.values()]
    if scoring is None:
        require_same_default_metric(dict(zip(templates, scorers, strict=True)))
    functions = [scorer.function for own in scorers for scorer in own]
    routed = route_params(
        "evaluate_models", params, dataset.groups, cv, list(templates.values()), functions
    )
    score_params, weights = iter(routed.score), params.get("sample_weight")
    models, candidates = [], []
    for index, (name, model) in enumerate(templates.items()):
        own = [scorer._replace(params=next(score_params)) for scorer in scorers[index]]
        fit_params = dict(routed.fit[index])
        if weights is not None and not is_routing_enabled():
            own = [add_sample_weight(scorer, model, weights) for scorer in own]
            del fit_params["sample_weight"]
            fit_params.setdefault(_get_weight_argument(model), weights)
        models.append(ScoredModel(name, is_classifier(model), own))
        candidates.append(CandidateModel(model, fit_params, uses_groups=uses_groups[index]))
    return models, candidates, routed.split


def _get_weight_argument(model: Any) -> str:
    """Return the argument of `fit` that reaches the last step, also through a search."""
    prefix, final = get_final_prefix(model), get_final_estimator(model)
    is_search = isinstance(final, BaseSearchCV)
    return prefix + (_get_weight_argument(final.estimator) if is_search else "sample_weight")


def _is_grouped(cv: Any, dataset: EvaluationDataset) -> bool:
    has_groups = dataset.groups is not None
    return bool(get_groups_schema(cv).roles) or (has_groups and not splits_by_row(cv))


def _prepare_early_stopping(
    candidates: Mapping[str, CandidateModel], folds: Folds, fraction: float | None, is_grouped: bool
) -> list[CandidateModel]:
    train_size, prepared = 0, []
    if folds.n_samples > AUTO_STOPPING_ROWS and (is_grouped or fraction is not None):
        train_size = max(len(train) for train, _ in folds)
    for name, candidate in candidates.items():
        model, params, uses_validation = candidate.estimator, candidate.fit_params, False
        if fraction is not None:
            enable_auto_stopping(model, train_size)
            uses_validation = uses_early_stopping(model, name, params)
        if is_grouped:
            is_supplied = uses_validation or any(key.endswith("X_val") for key in params)
            check_internal_validation(model, name, train_size, is_supplied=is_supplied)
        prepared.append(candidate._replace(uses_validation=uses_validation))
    if fraction is not None and not any(candidate.uses_validation for candidate in prepared):
        raise ValueError(
            f"validation_size={fraction}, but no model enables early stopping with validation set "
            f"support among estimators {list(candidates)}. "
            "Set early_stopping_rounds for XGBoost, LightGBM or CatBoost, or "
            "early_stopping=True for histogram boosting, or remove validation_size."
        )
    return prepared


def _get_stored_classes(y: Any) -> list[Array]:
    try:
        classes = get_classes(y)
    except TypeError as error:
        type_names = sorted(cls.__name__ for cls in set(map(type, to_numpy(y).flat)))
        raise ValueError(
            f"y has labels of the types {type_names}, which cannot be sorted together. Drop the "
            f"rows without a label, or convert the labels to one type. Cause: {error}"
        ) from error
    if len(classes) > 1 and all(set(labels.tolist()) <= {0, 1} for labels in classes):
        # A label of an indicator matrix has both classes, even if no row has it.
        return [np.array([0, 1], labels.dtype) for labels in classes]
    return classes
