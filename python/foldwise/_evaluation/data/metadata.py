"""Dividing `params` and `groups` among the splitter, the models and the scorers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from foldwise._evaluation.data.splits import splits_by_row


class RoutedParams(NamedTuple):
    split: Mapping[str, Any]
    # One for each model, and one for each scorer.
    fit: list[Mapping[str, Any]]
    score: list[Mapping[str, Any]]


def is_routing_enabled() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def get_groups(groups: Any, params: Mapping[str, Any]) -> Any:
    """With routing, the groups may also be in `params`."""
    return params.get("groups") if groups is None and is_routing_enabled() else groups


def route_params(
    owner: str,
    params: Mapping[str, Any],
    groups: Any,
    cv: Any,
    models: Sequence[Any],
    scorers: Sequence[Any] = (),
) -> RoutedParams:
    """Route as `cross_validate` does. With routing, each parameter needs one consumer."""
    if not is_routing_enabled() or (groups is None and not params):
        return RoutedParams({"groups": groups}, [params] * len(models), [{}] * len(scorers))
    router = MetadataRouter(owner=owner)
    consumers = {"split": [cv], "fit": models, "score": scorers}
    for method, objects in consumers.items():
        mapping = MethodMapping().add(caller="fit", callee=method)
        for index, consumer in enumerate(objects):
            router.add(method_mapping=mapping, **{f"{method}_{index}": consumer})
    metadata = {name: value for name, value in params.items() if name != "groups"}
    routes_groups = groups is not None and bool(router.consumes("fit", ["groups"]))
    if routes_groups:
        metadata["groups"] = groups
    routed = process_routing(router, "fit", **metadata)
    (split,), fit, score = (
        [dict(routed[f"{method}_{index}"][method]) for index in range(len(objects))]
        for method, objects in consumers.items()
    )
    # A splitter may read groups without requesting them, or warn that it ignores them.
    if groups is not None and not split and not (routes_groups and splits_by_row(cv)):
        split = {"groups": groups}
    return RoutedParams(split, list(fit), list(score))
