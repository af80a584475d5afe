"""The names that the `scoring` argument gives to metrics."""

from collections.abc import Mapping
from typing import Any

from foldwise._args import ArgumentError

_RESERVED_COLUMNS = ("model", "split", "n_train", "n_test", "fit_time")


def name_metrics(scoring: Any) -> Mapping[str | None, Any]:
    if scoring is None or callable(scoring):
        return {None: scoring}
    if isinstance(scoring, Mapping):
        check_metric_names(list(scoring))
        return dict(scoring)
    names = [scoring] if isinstance(scoring, str) else scoring
    if not isinstance(names, list | tuple | set):
        raise ArgumentError(
            f"scoring must be None, a name, a callable, a list or a dict, but is {scoring!r}."
        )
    check_metric_names(names)
    return {name: name for name in (sorted(names) if isinstance(names, set) else names)}


def check_metric_names(names: Any) -> None:
    if not (names and all(isinstance(name, str) for name in names)) or len(set(names)) < len(names):
        raise ArgumentError(
            f"scoring must name one or more metrics by distinct strings, but has {list(names)}. "
            "To use callables, pass a dict from name to callable."
        )
    if reserved := [name for name in names if name in _RESERVED_COLUMNS]:
        raise ValueError(
            f"scoring has the metric name {reserved[0]!r}, which is reserved for another column of "
            "Evaluation.scores. Rename the metric."
        )
