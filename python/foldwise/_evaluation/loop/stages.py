"""The rows of one split, before and after each fitted step."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from time import perf_counter
from typing import Any, Literal, TypeAlias

from foldwise._containers import (
    copy_container,
    holds_row_references,
    is_cheap_to_gather,
    take_columns,
)
from foldwise._evaluation.data.dataset import EvaluationDataset, RowSelection, SplitIndices
from foldwise._evaluation.loop.sharing import detect_writes
from foldwise._evaluation.loop.warning_log import WarningRecord
from foldwise._types import RowIndices

SubsetName: TypeAlias = Literal["train", "test", "validation", "new"]


class PipelineStage:
    """The input of the next steps. `consumer_count` candidates read it."""

    def __init__(self, consumer_count: int, detects_writes: bool) -> None:
        self.consumer_count = self._pending_count = consumer_count
        # `checks_features` is False once the features cannot be views of the untransformed rows.
        self.detects_writes = self.checks_features = detects_writes
        self.fit_time = self.transform_time = 0.0
        self.warnings: list[WarningRecord] = []
        # The failure of this step's fit, which every consumer reports.
        self.error: Exception | None = None
        self.fit_input: tuple[Any, Any] = (None, None)
        self._features: dict[SubsetName, Any] = {}

    def get_fit_input(self, consumer_count: int) -> tuple[Any, Any]:
        """Return X and y, to be written into by a step that `consumer_count` candidates share."""
        X, y = self.fit_input
        self._pending_count -= consumer_count
        if self._pending_count > 0:
            return copy_container(X), copy_container(y)
        self.fit_input = (None, None)
        return X, y

    def detect_writes(self, X: Any, y: Any = None) -> AbstractContextManager[None]:
        """Return the context for a call that takes this stage's rows."""
        if not self.detects_writes:
            return nullcontext()
        return detect_writes(X if self.checks_features else None, y)

    def get_features(self, subset: SubsetName) -> Any:
        """Return a private copy of the rows of `subset`, which are computed once."""
        if subset not in self._features:
            self._features[subset] = self._compute_features(subset)
        return copy_container(self._features[subset])

    def get_test_features_once(self) -> Any:
        """Return the test rows, without caching and copying them if one candidate reads them."""
        is_shared = self.consumer_count > 1
        return self.get_features("test") if is_shared else self._compute_features("test")

    def _compute_features(self, subset: SubsetName) -> Any:
        raise NotImplementedError


class InputStage(PipelineStage):
    """The untransformed rows."""

    def __init__(
        self,
        dataset: EvaluationDataset,
        split: SplitIndices,
        consumer_count: int,
        *,
        is_pairwise: bool,
        uses_validation: bool,
        detects_writes: bool,
    ) -> None:
        super().__init__(consumer_count, detects_writes)
        self._dataset, self._is_pairwise = dataset, is_pairwise
        indices: dict[SubsetName, RowIndices] = {"train": split.train, "test": split.test}
        if uses_validation and split.early_stopping:
            indices["train"], indices["validation"] = split.early_stopping
        self.selections = {
            subset: RowSelection(rows, dataset.row_count) for subset, rows in indices.items()
        }
        self._targets: dict[SubsetName, Any] = {}
        # Train rows that a fit has left unchanged, for the next reader of the train set.
        self.fitted_rows: Any = None
        # Gathering rows of an array costs about as much as copying them, so none are held.
        self._holds_rows = is_pairwise or not is_cheap_to_gather(dataset.X)
        X_train = self._take_private_rows("train") if self._holds_rows else None
        self.fit_input = X_train, self.selections["train"].take_rows(dataset.y)

    def get_fit_input(self, consumer_count: int) -> tuple[Any, Any]:
        X, y = super().get_fit_input(consumer_count)
        return X if self._holds_rows else self._take_private_rows("train"), y

    def get_features(self, subset: SubsetName) -> Any:
        if subset == "train" and self.fitted_rows is not None:
            X, self.fitted_rows = self.fitted_rows, None
            return X
        # Train rows are large, and `fit_input` may hold them already.
        if subset == "new" or (self._holds_rows and subset != "train"):
            return super().get_features(subset)
        return self._take_private_rows(subset)

    def _take_private_rows(self, subset: SubsetName) -> Any:
        X = self._compute_features(subset)
        # The rows of a list are the caller's own objects, which other tasks read.
        return copy_container(X) if holds_row_references(X) else X

    @cached_property
    def train_groups(self) -> Any:
        return self.selections["train"].take_rows(self._dataset.groups)

    def get_target(self, subset: SubsetName) -> Any:
        """Return a private copy of `y` for `subset`."""
        if subset not in self._targets:
            self._targets[subset] = self.selections[subset].take_rows(self._dataset.y)
        return copy_container(self._targets[subset])

    def _compute_features(self, subset: SubsetName) -> Any:
        dataset = self._dataset
        X = dataset.X_new if subset == "new" else self.selections[subset].take_rows(dataset.X)
        return take_columns(X, self.selections["train"].indices) if self._is_pairwise else X


class TransformerStage(PipelineStage):
    """The output of one fitted transformer."""

    def __init__(self, parent: PipelineStage, consumer_count: int) -> None:
        super().__init__(consumer_count, parent.detects_writes)
        self.parent = parent
        self.transformer: Any = None

    def _compute_features(self, subset: SubsetName) -> Any:
        X = self.parent.get_features(subset)
        start = perf_counter()
        with self.parent.detect_writes(X):
            transformed = self.transformer.transform(X)
        self.transform_time += perf_counter() - start
        return transformed
