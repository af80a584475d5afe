"""Runs each candidate of a search on each split: on the evaluation loop where that is exact."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product, starmap
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from foldwise._evaluation.data.dataset import SplitIndices, make_dataset
from foldwise._evaluation.loop.scheduler import fit_candidates
from foldwise._evaluation.loop.sharing import SharingError
from foldwise._evaluation.loop.task_runner import FitCallbacks, LoopOptions
from foldwise._evaluation.models import sklearn_compat
from foldwise._evaluation.models.candidates import CandidateModel
from foldwise._evaluation.models.templates import copy_template
from foldwise._evaluation.searches import eligibility
from foldwise._evaluation.searches.fit_scores import FitScorer
from foldwise._evaluation.searches.messages import FitLog
from foldwise._types import KeywordArguments

# The indices of a candidate and a split, and the record that scikit-learn keeps of that fit.
FitRecord = tuple[tuple[int, int], dict[str, Any]]


class SearchRunner:
    def __init__(
        self,
        search: Any,
        data: tuple[Any, Any],
        fit_params: KeywordArguments,
        scorer: FitScorer,
        grid: Sequence[KeywordArguments],
        splits: Sequence[Any],
    ) -> None:
        self._search, self._data, self._fit_params = search, data, fit_params
        self._scorer, self._grid, self._splits = scorer, grid, splits
        self._template = clone(search.estimator)
        self._log = FitLog(search.verbose, grid, len(splits))

    def build_model(self, params: KeywordArguments) -> Any:
        """Return an unfitted estimator with the parameters of one candidate."""
        return copy_template(self._template).set_params(**clone(params, safe=False))

    def run_fits(self) -> list[dict[str, Any]]:
        """Return a record per fit, ordered by candidate and then by split."""
        self._log.print_header()
        keys = list(product(range(len(self._grid)), range(len(self._splits))))
        outputs: dict[tuple[int, int], dict[str, Any]] = {}
        # The fits that finished before this error are exact.
        with suppress(SharingError):
            for key, output in self._run_on_loop():
                outputs[key] = output
                self._log.print_end(*key, output)
        if remaining := [key for key in keys if key not in outputs]:
            outputs.update(zip(remaining, self._run_on_sklearn(remaining), strict=True))
        return [outputs[key] for key in keys]

    def _run_on_loop(self) -> Iterator[FitRecord]:
        search, scorer, dataset = self._search, self._scorer, make_dataset(*self._data)
        splits = [tuple(map(np.asarray, split)) for split in self._splits]
        if not all(eligibility.is_supported_split(split, dataset.row_count) for split in splits):
            return
        reuses_rows = scorer.reuses_rows()
        candidates = {
            index: CandidateModel(model, self._fit_params)
            for index, model in enumerate(map(self.build_model, self._grid))
            if eligibility.is_supported_model(model, dataset.X, reuses_rows=reuses_rows)
        }
        detects_writes = reuses_rows and any(
            eligibility.may_write_into_input(candidate.estimator, dataset.X)
            for candidate in candidates.values()
        )
        indices = list(candidates)
        on_start = partial(_print_start, self._log, indices) if search.verbose > 9 else None
        for result in fit_candidates(
            list(candidates.values()),
            dataset,
            starmap(SplitIndices, splits),
            len(splits),
            FitCallbacks(scorer.score_fit, scorer.score_failure, on_start),
            options=LoopOptions(
                records_warnings=False,
                detects_writes=detects_writes,
                shares_ensembles=scorer.is_response_based(),
                reuses_train_rows=bool(search.return_train_score),
            ),
            n_jobs=search.n_jobs,
            pre_dispatch=search.pre_dispatch,
        ):
            score_time = result.callback_time if result.value["fit_error"] is None else 0.0
            test_size = len(splits[result.split_index][1])
            output = result.value | {
                "fit_time": result.fit_time,
                "score_time": score_time,
                "n_test_samples": test_size,
            }
            yield (indices[result.candidate_index], result.split_index), output

    def _run_on_sklearn(self, keys: Sequence[tuple[int, int]]) -> Any:
        search, scorer = self._search, self._scorer
        return Parallel(n_jobs=search.n_jobs, pre_dispatch=search.pre_dispatch)(
            delayed(sklearn_compat.fit_and_score)(
                clone(self._template),
                *self._data,
                train=self._splits[split_index][0],
                test=self._splits[split_index][1],
                parameters=self._grid[index],
                fit_params=self._fit_params,
                scorer=scorer.scorer,
                score_params=scorer.params,
                error_score=scorer.error_score,
                return_train_score="train" in scorer.subsets,
                return_n_test_samples=True,
                return_times=True,
                verbose=search.verbose,
                split_progress=(split_index, len(self._splits)),
                candidate_progress=(index, len(self._grid)),
            )
            for index, split_index in keys
        )


def _print_start(log: FitLog, grid_indices: Sequence[int], index: int, split_index: int) -> None:
    log.print_start(grid_indices[index], split_index)
