"""The lines that a search prints, in scikit-learn's format for each level of `verbose`."""

from collections.abc import Mapping, Sequence
from typing import Any

from foldwise._args import import_extra

_LINE_WIDTH = 80


class FitLog:
    def __init__(self, verbose: int, grid: Sequence[Mapping[str, Any]], split_count: int) -> None:
        self._verbose, self._candidate_count, self._split_count = verbose, len(grid), split_count
        self._descriptions = [
            ", ".join(f"{name}={params[name]}" for name in sorted(params))
            for params in (grid if verbose > 1 else ())
        ]

    def print_header(self) -> None:
        if self._verbose > 0:
            splits, candidates = self._split_count, self._candidate_count
            total = f"totalling {splits * candidates} fits"
            print(f"Fitting {splits} folds for each of {candidates} candidates, {total}")

    def print_start(self, candidate_index: int, split_index: int) -> None:
        tag = self._format_tag(candidate_index, split_index)
        print(f"{tag} START {self._descriptions[candidate_index]}".ljust(_LINE_WIDTH, "."))

    def print_end(self, candidate_index: int, split_index: int, output: Mapping[str, Any]) -> None:
        if self._verbose <= 1:
            return
        description = self._descriptions[candidate_index]
        seconds = output["fit_time"] + output["score_time"]
        duration = import_extra("joblib.logger", "sklearn").short_format_time(seconds)
        scores = _format_scores(output) if self._verbose > 2 else ""
        text = f"{description}{';' if description else ''}{scores} total time={duration}"
        head = f"{self._format_tag(candidate_index, split_index)} END "
        print(head + text.rjust(_LINE_WIDTH - len(head), "."))

    def _format_tag(self, candidate_index: int, split_index: int) -> str:
        split = f" {split_index + 1}/{self._split_count}" if self._verbose > 2 else ""
        candidate = f"; {candidate_index + 1}/{self._candidate_count}" if self._verbose > 9 else ""
        return f"[CV{split}{candidate}]"


def _format_scores(output: Mapping[str, Any]) -> str:
    test, train = output["test_scores"], output.get("train_scores")
    if not isinstance(test, dict):
        pair = f"{test:.3f}" if train is None else f"(train={train:.3f}, test={test:.3f})"
        return f", score={pair}"
    text = ""
    for name in sorted(test):
        train_text = "" if train is None else f"train={train[name]:.3f}, "
        text += f" {name}: ({train_text}test={test[name]:.3f})"
    return text
