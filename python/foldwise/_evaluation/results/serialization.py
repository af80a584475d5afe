"""The pickled state of an `Evaluation`. Its keys are the format, and never follow a renaming."""

from typing import Any

from foldwise._evaluation.results.data import (
    EvaluationData,
    ModelPredictions,
    StoredMetric,
    WarningEntry,
)

FORMAT_VERSION = 1


def pack_data(data: EvaluationData) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "scores": data.scores,
        "metrics": {
            name: {"scorer_name": scorer_name, "is_weighted": is_weighted, "label": label}
            for name, (scorer_name, is_weighted, label) in data.metrics.items()
        },
        "positive_labels": data.positive_labels,
        "test_rows": data.test_rows,
        "test_sizes": data.test_sizes,
        "y_true": data.y_true,
        "sample_weight": data.sample_weight,
        "group_ids": data.group_ids,
        "index": data.index_labels,
        "classes": data.classes,
        "predictions": _pack_predictions(data.predictions),
        "new_predictions": _pack_predictions(data.new_predictions),
        "new_index": data.new_index_labels,
        "warnings": [
            {"model": model, "category": category, "message": message, "splits": splits}
            for model, category, message, splits in data.warnings
        ],
    }


def unpack_data(state: dict[str, Any]) -> EvaluationData:
    if state.get("format") != FORMAT_VERSION:
        raise ValueError(
            f"The pickled Evaluation has format {state.get('format')!r}, but this foldwise version "
            f"supports only format {FORMAT_VERSION}. Upgrade foldwise."
        )
    return EvaluationData(
        scores=state["scores"],
        metrics={
            name: StoredMetric(metric["scorer_name"], metric["is_weighted"], metric.get("label"))
            for name, metric in state["metrics"].items()
        },
        positive_labels=state["positive_labels"],
        test_rows=state["test_rows"],
        test_sizes=state["test_sizes"],
        y_true=state["y_true"],
        sample_weight=state["sample_weight"],
        group_ids=state["group_ids"],
        index_labels=state["index"],
        classes=state["classes"],
        predictions=_unpack_predictions(state["predictions"]),
        new_predictions=_unpack_predictions(state["new_predictions"]),
        new_index_labels=state["new_index"],
        warnings=[
            WarningEntry(entry["model"], entry["category"], entry["message"], entry["splits"])
            for entry in state["warnings"]
        ],
    )


def _pack_predictions(predictions: dict[str, ModelPredictions]) -> dict[str, Any]:
    return {
        model: {"prediction": prediction, "probabilities": probabilities, "decision_scores": scores}
        for model, (prediction, probabilities, scores) in predictions.items()
    }


def _unpack_predictions(state: dict[str, Any]) -> dict[str, ModelPredictions]:
    return {
        model: ModelPredictions(own["prediction"], own["probabilities"], own["decision_scores"])
        for model, own in state.items()
    }
