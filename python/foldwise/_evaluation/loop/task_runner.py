"""The evaluation loop: fits candidates on one split, and each distinct pipeline prefix once."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from time import perf_counter
from typing import Any, NamedTuple

from sklearn import config_context

from foldwise._containers import may_share_memory
from foldwise._evaluation.data.dataset import EvaluationDataset, SplitIndices
from foldwise._evaluation.data.inner_splitters import bind_groups
from foldwise._evaluation.loop.fitted import FittedCandidate
from foldwise._evaluation.loop.stages import InputStage, PipelineStage, TransformerStage
from foldwise._evaluation.loop.warning_log import WarningRecord, record_warnings
from foldwise._evaluation.models.candidates import PipelineStep, StepChain
from foldwise._evaluation.models.early_stopping import provide_validation_set
from foldwise._evaluation.models.ensembles import truncate_ensemble
from foldwise._evaluation.models.templates import copy_template, iterate_estimators


class FitCallbacks(NamedTuple):
    """They run in the worker, and their errors propagate."""

    # `on_fit` and `on_error` return the `value` of a `FitResult`.
    on_fit: Callable[[FittedCandidate], Any]
    # Takes the exception from a fit, the candidate's index and the split's. None re-raises it.
    on_error: Callable[[Exception, int, int], Any] | None = None
    # Takes the candidate's index and the split's.
    on_start: Callable[[int, int], None] | None = None


class LoopOptions(NamedTuple):
    records_warnings: bool = True
    # Whether a call that may have changed the untransformed rows raises `SharingError`.
    detects_writes: bool = False
    # Whether `on_fit` only predicts, so that a truncated ensemble can replace a smaller one.
    shares_ensembles: bool = False
    # Whether `on_fit` reads the train set, and no fit changes its input without `SharingError`.
    reuses_train_rows: bool = False


class FitResult(NamedTuple):
    candidate_index: int
    split_index: int
    value: Any
    # In seconds. The time of a shared step is divided among its candidates.
    fit_time: float
    callback_time: float
    warnings: list[WarningRecord]


class FitTask(NamedTuple):
    split_index: int
    split: SplitIndices
    # A subsequence of the result of `plan_chains`.
    chains: Sequence[StepChain]


class TaskRunner:
    """Runs one task, and holds the stages of one prefix at a time."""

    def __init__(
        self,
        dataset: EvaluationDataset,
        task: FitTask,
        callbacks: FitCallbacks,
        options: LoopOptions,
        validated: dict[Hashable, bool],
    ) -> None:
        self._dataset, self._task = dataset, task
        self._callbacks, self._options = callbacks, options
        # For each step that this process has fitted, whether its parameters are known to be valid.
        self._validated = validated
        self._consumer_counts = Counter(key for chain in task.chains for key in chain.prefix_ids)
        self._prefix_ids: tuple[int, ...] = ()
        self._rows: InputStage
        self._stages: list[TransformerStage] = []
        # The fitted last step, held while later chains have the same `final_id`.
        self._ensemble: Any = None
        # The total size of the chains that have yet to run, by `final_id`.
        self._pending_sizes: Counter[int] = Counter()
        self._pending_time = 0.0
        for chain in task.chains:
            self._pending_sizes[chain.final_id] += chain.size

    def __iter__(self) -> Iterator[FitResult]:
        return map(self._run_chain, self._task.chains)

    def _run_chain(self, chain: StepChain) -> FitResult:
        index, split_index = chain.candidate_index, self._task.split_index
        if self._callbacks.on_start is not None:
            self._callbacks.on_start(index, split_index)
        self._prepare_stages(chain)
        rows, stages = self._rows, self._stages
        records = [record for stage in stages for record in stage.warnings]
        error = stages[-1].error if stages else None
        with self._record_warnings(records):
            start = perf_counter()
            if error is None:
                try:
                    estimator = self._obtain_final_step(chain)
                except Exception as final_error:
                    error = final_error
            fit_time = self._allocate_last_step_fit_time(chain, perf_counter() - start)
            start, earlier_time = perf_counter(), sum(stage.transform_time for stage in stages)
            if error is None:
                fitted = FittedCandidate(chain, split_index, rows, tuple(stages), estimator)
                value = self._callbacks.on_fit(fitted)
            elif self._callbacks.on_error is None:
                raise error
            else:
                value = self._callbacks.on_error(error, index, split_index)
            callback_time = perf_counter() - start + earlier_time
        if not self._pending_sizes[chain.final_id]:
            self._ensemble = None
        for stage in (rows, *stages):
            fit_time += stage.fit_time / stage.consumer_count
            callback_time -= stage.transform_time * (1 - 1 / stage.consumer_count)
        return FitResult(index, split_index, value, fit_time, max(callback_time, 0.0), records)

    def _prepare_stages(self, chain: StepChain) -> None:
        """Drop the stages that `chain` does not share, and fit the rest up to any failure."""
        shared_count = sum(map(int.__eq__, self._prefix_ids, chain.prefix_ids))
        self._prefix_ids = chain.prefix_ids
        del self._stages[max(shared_count - 1, 0) :]
        if shared_count == 0:
            start = perf_counter()
            self._rows = InputStage(
                self._dataset,
                self._task.split,
                self._consumer_counts[chain.prefix_ids[0]],
                is_pairwise=chain.is_pairwise,
                uses_validation=chain.candidate.uses_validation,
                detects_writes=self._options.detects_writes,
            )
            self._rows.fit_time = perf_counter() - start
        for depth in range(len(self._stages), len(chain.transformers)):
            parent = self._get_last_stage()
            if parent.error is not None:
                return
            key = chain.prefix_ids[depth + 1]
            stage, start = TransformerStage(parent, self._consumer_counts[key]), perf_counter()
            self._stages.append(stage)
            try:
                with self._record_warnings(stage.warnings):
                    self._fit_transformer(chain, chain.transformers[depth], key, stage)
            except Exception as error:
                stage.error = error
            stage.fit_time = perf_counter() - start

    def _fit_transformer(
        self, chain: StepChain, step: PipelineStep, key: int, stage: TransformerStage
    ) -> None:
        parent = stage.parent
        X, y = parent.get_fit_input(stage.consumer_count)
        transformer = stage.transformer = copy_template(step.estimator)
        with (
            self._skip_validation(key),
            self._bind_groups(chain, transformer),
            parent.detect_writes(X, y),
        ):
            if hasattr(transformer, "fit_transform"):
                output = transformer.fit_transform(X, y, **self._take_params(step, "fit_transform"))
            else:
                fitted = transformer.fit(X, y, **self._take_params(step, "fit"))
                output = fitted.transform(X, **self._take_params(step, "transform"))
        self._mark_validated(key, step)
        stage.fit_input = output, y
        stage.checks_features = parent.checks_features and may_share_memory(output, X)

    def _obtain_final_step(self, chain: StepChain) -> Any:
        """Truncate the larger ensemble of the preceding chain if there is one, or else fit."""
        if self._ensemble is not None and truncate_ensemble(self._ensemble, chain.size):
            return self._ensemble
        self._ensemble = None
        self._ensemble = self._fit_final_step(chain)
        return self._ensemble

    def _fit_final_step(self, chain: StepChain) -> Any:
        step, stage, key = chain.final, self._get_last_stage(), ("final", chain.candidate_index)
        X, y = stage.get_fit_input(1)
        estimator = copy_template(step.estimator)
        # A pipeline passes y to its last step even if it is None.
        targets = () if y is None and step.position is None else (y,)
        validation: AbstractContextManager[None] = nullcontext()
        if chain.candidate.uses_validation:
            validation = provide_validation_set(
                estimator,
                stage.get_features("validation"),
                self._rows.get_target("validation"),
                self._rows.selections["validation"].take_params(step.params.get("fit", {})),
            )
        groups = self._bind_groups(chain, estimator)
        with self._skip_validation(key), groups, validation, stage.detect_writes(X, y):
            estimator.fit(X, *targets, **self._take_params(step, "fit"))
        self._mark_validated(key, step)
        if self._options.reuses_train_rows and stage is self._rows:
            self._rows.fitted_rows = X
        return estimator

    def _allocate_last_step_fit_time(self, chain: StepChain, elapsed: float) -> float:
        """Return the chain's part of the time of its last step, in proportion to its size."""
        self._pending_time += elapsed
        fit_time = self._pending_time * (chain.size / self._pending_sizes[chain.final_id])
        self._pending_time -= fit_time
        self._pending_sizes[chain.final_id] -= chain.size
        return fit_time

    def _get_last_stage(self) -> PipelineStage:
        return self._stages[-1] if self._stages else self._rows

    def _take_params(self, step: PipelineStep, method: str) -> dict[str, Any]:
        return self._rows.selections["train"].take_params(step.params.get(method, {}))

    def _skip_validation(self, key: Hashable) -> Any:
        is_validated = self._validated.get(key)
        return config_context(skip_parameter_validation=True) if is_validated else nullcontext()

    def _mark_validated(self, key: Hashable, step: PipelineStep) -> None:
        if key not in self._validated:
            # An inner search succeeds even if some of its candidates are invalid.
            nested = iterate_estimators(step.estimator)
            self._validated[key] = not any(hasattr(each, "error_score") for each in nested)

    def _record_warnings(self, records: list[WarningRecord]) -> AbstractContextManager[None]:
        return record_warnings(records) if self._options.records_warnings else nullcontext()

    def _bind_groups(self, chain: StepChain, estimator: Any) -> AbstractContextManager[None]:
        if not chain.candidate.uses_groups:
            return nullcontext()
        return bind_groups(estimator, self._rows.train_groups)
