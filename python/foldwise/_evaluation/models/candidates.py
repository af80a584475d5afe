"""Models as chains of steps, ordered so that those with a common prefix are adjacent."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from foldwise._evaluation.models.ensembles import get_ensemble_size
from foldwise._evaluation.models.sklearn_compat import has_callbacks, has_valid_steps, is_pairwise
from foldwise._evaluation.models.templates import make_key
from foldwise._types import KeywordArguments


class CandidateModel(NamedTuple):
    # It must be an unfitted clone: the loop compares and copies its attributes, and never fits it.
    estimator: Any
    # The arguments of its `fit`, for all rows.
    fit_params: KeywordArguments
    # Whether it trains without the validation rows, and stops early on them.
    uses_validation: bool = False
    # Whether it holds splitters from `wrap_inner_splitters`.
    uses_groups: bool = False


class PipelineStep(NamedTuple):
    # Its index in `Pipeline.steps`, or None for a model that is fitted whole.
    position: int | None
    estimator: Any
    # The arguments of each method, for all rows.
    params: Mapping[str, KeywordArguments]


class StepChain(NamedTuple):
    candidate_index: int
    candidate: CandidateModel
    is_pairwise: bool
    # Without "passthrough" steps.
    transformers: list[PipelineStep]
    final: PipelineStep
    # An id for the input rows, then one for each transformer. Equal ids mean equal output.
    prefix_ids: tuple[int, ...]
    # Equal for chains that differ only in `size`, the number of members of a final ensemble.
    final_id: int
    size: int


def plan_chains(
    candidates: Sequence[CandidateModel], *, shares_ensembles: bool = False
) -> list[StepChain]:
    """Return a chain per candidate, in depth-first order of the tree of their prefixes.

    Chains with one `final_id` are adjacent, in descending order of size.
    """
    ids: dict[Hashable, int] = {}

    def get_id(*key: object) -> int:
        return ids.setdefault(key, len(ids))

    chains = []
    for index, candidate in enumerate(candidates):
        *transformers, final = _list_steps(candidate)
        pairwise = is_pairwise(candidate.estimator)
        prefix_ids = [get_id("rows", pairwise, candidate.uses_validation)]
        for step in transformers:
            key = make_key(step.estimator) if len(candidates) > 1 else None
            prefix_ids.append(get_id("step", prefix_ids[-1], key, _make_arguments_key(step)))
        final_id, size = get_id("final", index), 1
        fit_params = final.params.get("fit", {})
        if shares_ensembles and (ensemble := get_ensemble_size(final.estimator, fit_params)):
            key = type(final.estimator), make_key(ensemble.other_params)
            final_id = get_id("ensemble", prefix_ids[-1], key, _make_arguments_key(final))
            size = ensemble.size
        steps = transformers, final, tuple(prefix_ids)
        chains.append(StepChain(index, candidate, pairwise, *steps, final_id, size))
    return sorted(chains, key=lambda chain: (chain.prefix_ids, chain.final_id, -chain.size))


def is_passthrough(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def get_final_estimator(estimator: Any) -> Any:
    while isinstance(estimator, Pipeline) and estimator.steps:
        estimator = estimator.steps[-1][1]
    return estimator


def get_final_prefix(model: Any) -> str:
    """Return the prefix, such as "svc__", of the `fit` arguments of the last step."""
    if not isinstance(model, Pipeline):
        return ""
    name, step = model.steps[-1]
    return f"{name}__{get_final_prefix(step)}"


def _list_steps(candidate: CandidateModel) -> list[PipelineStep]:
    model, params = candidate.estimator, candidate.fit_params
    if not _is_decomposable(model) or (step_params := _route_to_steps(model, params)) is None:
        return [PipelineStep(None, model, {"fit": params})]
    return [
        PipelineStep(position, step, step_params.get(name, {}))
        for position, (name, step) in enumerate(model.steps)
        if not is_passthrough(step)
    ]


def _is_decomposable(model: Any) -> bool:
    """Whether fitting the steps in turn is all that `model.fit` does."""
    return (
        type(model) is Pipeline
        and model.memory is None
        and model.verbose is False
        and getattr(model, "transform_input", None) is None
        and not has_callbacks(model)
        and has_valid_steps(model)
        and not is_passthrough(model.steps[-1][1])
    )


def _route_to_steps(pipeline: Any, params: KeywordArguments) -> Mapping[str, Any] | None:
    """Return the arguments by step and method, or None if `pipeline.fit` must report an error."""
    if not params:
        return {}
    if get_config()["enable_metadata_routing"]:
        try:
            routed = process_routing(pipeline, "fit", **params)
        except (TypeError, ValueError):
            return None
        return {
            name: {method: dict(values) for method, values in methods.items()}
            for name, methods in routed.items()
        }
    by_step: dict[str, dict[str, Any]] = {
        name: {} for name, step in pipeline.steps if step is not None
    }
    for key, value in params.items():
        name, separator, parameter = key.partition("__")
        if not separator or name not in by_step:
            return None
        by_step[name][parameter] = value
    return {name: {"fit": values, "fit_transform": values} for name, values in by_step.items()}


def _make_arguments_key(step: PipelineStep) -> Hashable:
    return frozenset(
        (method, name, id(value))
        for method, values in step.params.items()
        for name, value in values.items()
    )
