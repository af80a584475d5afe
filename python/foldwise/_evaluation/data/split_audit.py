"""The audit of the splits of an evaluation."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise._audit.audit import audit
from foldwise._audit.report import PROBLEM_KINDS, AuditReport
from foldwise._audit.splits import is_row_order_splitter
from foldwise._containers import get_time_index
from foldwise._evaluation.data.dataset import EvaluationDataset


def audit_splits(
    cv: Any, folds: Any, dataset: EvaluationDataset, *, has_classes: bool
) -> AuditReport:
    """Return the report on `folds`. It never raises, and omits a column that it cannot read."""
    columns = {"y": dataset.y, "groups": dataset.groups, "times": None}
    if is_row_order_splitter(cv):
        # It assumes rows in time order, which dates in the index or in groups can refute.
        folds, columns["times"] = cv, get_time_index(dataset.X)
    options: dict[str, Any] = {"target": "classes" if has_classes else "measurements"}
    notes: list[str] = []
    for omitted in ((), ("y",), ("groups", "times"), tuple(columns)):
        kept = {name: column for name, column in columns.items() if name not in omitted}
        try:
            with warnings.catch_warnings(action="ignore"):
                if "groups" in kept and hasattr(cv, "_build_graph"):
                    kept["similar_pairs"] = cv._build_graph(dataset.groups)
                report = audit(folds, dataset.row_count, **kept, **options, max_splits=None)
        except Exception as error:
            notes = notes or [f"The full audit raised {type(error).__name__}: {error}"]
            continue
        if type(cv).__module__.startswith("sklearn."):
            # The folds hold only the indices of another library's splitter.
            seed = getattr(cv, "random_state", None)
            seed = seed if isinstance(seed, int) else None
            report = replace(report, splitter=" ".join(repr(cv).split()), seed=seed)
        return replace(report, notes=notes + report.notes)
    return AuditReport(
        problems=[],
        splits={},
        complete=False,
        test_counts=np.zeros(dataset.row_count, np.uint32),
        left_out=np.zeros(0, np.int64),
        notes=notes,
        checks=dict.fromkeys(PROBLEM_KINDS, "not_run"),
        not_run_reasons=dict.fromkeys(PROBLEM_KINDS, "the audit raised an error"),
    )
