"""What an `Evaluation` stores."""

from typing import Any, NamedTuple

from foldwise._types import Array


class ModelPredictions(NamedTuple):
    """One model's responses. A field is None if the model does not have it."""

    # Shape (n_rows,) or (n_rows, n_outputs).
    prediction: Array | None
    # For each output, shape (n_rows, n_classes).
    probabilities: list[Array] | None = None
    # Only without probabilities. Shape (n_rows,) for two classes, and otherwise a column per
    # class, or per label of a multilabel target.
    decision_scores: Array | None = None


class StoredMetric(NamedTuple):
    # The equal predefined scorer, such as "roc_auc". None for any other.
    scorer_name: str | None
    is_weighted: bool
    # For the metric "score", a description of its scorer, if there is one.
    label: str | None = None


class WarningEntry(NamedTuple):
    # None for a warning from the splitter or from the checks of the arguments.
    model: str | None
    category: str
    message: str
    splits: list[int]


class EvaluationData(NamedTuple):
    scores: dict[str, Array]
    metrics: dict[str, StoredMetric]
    # The test rows of all splits, concatenated in split order, and the count for each split.
    test_rows: Array
    test_sizes: Array
    # These three have an item for each row of X.
    y_true: Array | None
    sample_weight: Array | None
    # An array for each level of a pandas index. Empty for other input.
    index_labels: list[Array]
    # The sorted classes of each output. Empty if no model is a classifier.
    classes: list[Array]
    # By model, aligned with `test_rows`.
    predictions: dict[str, ModelPredictions]
    # By model, aligned with X_new. Empty without X_new.
    new_predictions: dict[str, ModelPredictions]
    new_index_labels: list[Array]
    warnings: list[WarningEntry]
    # By metric, the `pos_label` of its scorer, if that is not 1.
    positive_labels: dict[str, Any]
    # The integer id of each row's group. None unless the splits are by group.
    group_ids: Array | None
