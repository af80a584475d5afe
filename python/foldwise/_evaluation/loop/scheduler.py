"""The entry point of the loop: divides the fits into tasks, and runs them with joblib."""

from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from foldwise._args import import_extra
from foldwise._evaluation.data.dataset import EvaluationDataset, SplitIndices, require_square_kernel
from foldwise._evaluation.loop.task_runner import (
    FitCallbacks,
    FitResult,
    FitTask,
    LoopOptions,
    TaskRunner,
)
from foldwise._evaluation.models.candidates import CandidateModel, StepChain, plan_chains

joblib = import_extra("joblib", "sklearn")
_DEFAULT_OPTIONS = LoopOptions()


def fit_candidates(
    candidates: Sequence[CandidateModel],
    dataset: EvaluationDataset,
    splits: Iterable[SplitIndices],
    split_count: int,
    callbacks: FitCallbacks,
    *,
    options: LoopOptions = _DEFAULT_OPTIONS,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "2*n_jobs",
) -> Generator[FitResult, None, None]:
    """Fit each candidate on each split, and yield the results in split order.

    The order within a split is unspecified. `splits` is consumed lazily.
    """
    chains = plan_chains(candidates, shares_ensembles=options.shares_ensembles)
    if any(chain.is_pairwise for chain in chains):
        require_square_kernel(dataset.X)
    worker_count = joblib.effective_n_jobs(n_jobs)
    if worker_count == 1:
        validated: dict[Hashable, bool] = {}
        for split_index, split in enumerate(splits):
            task = FitTask(split_index, split, chains)
            yield from TaskRunner(dataset, task, callbacks, options, validated)
        return
    backend = joblib.parallel.get_active_backend()[0]
    can_stream = getattr(backend, "supports_return_generator", False)
    streaming = {"return_as": "generator"} if can_stream else {}
    for results in Parallel(n_jobs=n_jobs, pre_dispatch=pre_dispatch, **streaming)(
        delayed(_run_task)(task, callbacks, options, *dataset)
        for task in divide_tasks(chains, splits, split_count, worker_count)
    ):
        yield from results


def divide_tasks(
    chains: Sequence[StepChain], splits: Iterable[SplitIndices], split_count: int, worker_count: int
) -> Iterator[FitTask]:
    """Yield a task per split and first step, and divide those of the last splits further.

    Splits cost about the same, and candidates may not. So the workers are evenly loaded by a
    multiple of `worker_count` splits, and each split beyond that is spread over them.
    """
    families = [list(family) for _, family in groupby(chains, _get_family_key)]
    for split_index, split in enumerate(splits):
        remaining_count = split_count - split_index
        is_divided = remaining_count <= split_count % worker_count
        chunk_count = -(-worker_count // remaining_count) if is_divided else 1
        for family in families:
            for chunk in _divide_family(family, chunk_count):
                yield FitTask(split_index, split, chunk)


def _divide_family(family: Sequence[StepChain], chunk_count: int) -> list[list[StepChain]]:
    chunks: list[list[StepChain]] = [[] for _ in range(chunk_count)]
    for index, (_, sizes) in enumerate(groupby(family, lambda chain: chain.final_id)):
        # A rotating order gives each chunk cheap and costly values of every parameter of a grid.
        chunks[(index + index // chunk_count) % chunk_count].extend(sizes)
    return list(filter(None, chunks))


def _get_family_key(chain: StepChain) -> int:
    return chain.prefix_ids[1] if chain.transformers else chain.final_id


def _run_task(
    task: FitTask, callbacks: FitCallbacks, options: LoopOptions, *fields: Any
) -> list[FitResult]:
    # Dask sends a large array to its workers only once if it is an argument itself.
    return list(TaskRunner(EvaluationDataset(*fields), task, callbacks, options, {}))
