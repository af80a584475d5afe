"""`out_of_fold_predictions` on the evaluation loop."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from foldwise._evaluation.data import responses
from foldwise._evaluation.data.dataset import SplitIndices, make_dataset
from foldwise._evaluation.data.metadata import get_groups, route_params
from foldwise._evaluation.data.splits import make_folds, resolve_cv
from foldwise._evaluation.loop.fitted import FittedCandidate
from foldwise._evaluation.loop.scheduler import fit_candidates
from foldwise._evaluation.loop.task_runner import FitCallbacks
from foldwise._evaluation.models.candidates import CandidateModel
from foldwise._inputs.alignment import name_params, require_aligned_indexes
from foldwise._types import Array


def predict_out_of_fold(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any,
    cv: Any,
    method: str,
    n_jobs: int | None,
    params: Mapping[str, Any],
) -> dict[str, Any]:
    dataset, classifier = make_dataset(X, y), is_classifier(estimator)
    groups = get_groups(groups, params)
    cv = resolve_cv(cv, X, y, groups, classifier=classifier)
    require_aligned_indexes(X=X, y=y, groups=groups, **name_params(params))
    routed = route_params("out_of_fold_predictions", params, groups, cv, [estimator])
    folds = make_folds(cv, dataset, routed.split)
    candidates = [CandidateModel(clone(estimator), routed.fit[0])]

    def predict_splits(target: Any, classes: Sequence[Array]) -> list[Any]:
        data, splits = dataset._replace(y=target), starmap(SplitIndices, folds)
        callbacks = FitCallbacks(partial(_predict_test_rows, method, classes))
        results = fit_candidates(candidates, data, splits, len(folds), callbacks, n_jobs=n_jobs)
        return [result.value for result in results]

    has_class_columns = classifier and y is not None and method in responses.CLASS_METHODS
    classes = responses.get_classes(y) if has_class_columns else []
    try:
        values = predict_splits(dataset.y, classes)
    except ValueError as error:
        # XGBoost takes only the classes 0 to k - 1, which `cross_val_predict` always passes.
        # Encoding first would change the meaning of labels in parameters such as `class_weight`.
        codes = [np.arange(len(labels)) for labels in classes]
        is_encoded = all(map(np.array_equal, classes, codes))
        if (
            is_encoded
            or isinstance(error, responses.ClassColumnsError)
            or _has_class_weight_dict(estimator)
        ):
            raise
        values = predict_splits(responses.encode_classes(y, classes), codes)
    rows, predictions = zip(*values, strict=True)
    return {
        "row": np.concatenate(rows, dtype=np.int64),
        "split": np.repeat(np.arange(len(rows), dtype=np.int64), list(map(len, rows))),
        "prediction": responses.concatenate_responses(predictions),
    }


def _has_class_weight_dict(estimator: Any) -> bool:
    return any(
        name.endswith("class_weight") and isinstance(value, dict)
        for name, value in estimator.get_params().items()
    )


def _predict_test_rows(method: str, classes: Sequence[Array], fitted: FittedCandidate) -> Any:
    response = fitted.get_only_response(method)
    aligned = responses.align_response(response, fitted.final_estimator, method, classes)
    return fitted.rows.selections["test"].indices, aligned
