"""Metadata routing, without importing scikit-learn."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

from foldwise._args import import_extra

# The values of scikit-learn's public constants `metadata_routing.UNUSED` and `UNCHANGED`.
UNUSED = "$UNUSED$"
UNCHANGED = "$UNCHANGED$"


def install_request_setter(cls: Any) -> None:
    """Give a splitter class `set_split_request`, unless it has its own or needs none."""
    setter, names = getattr(cls, "set_split_request", None), sorted(_get_default_requests(cls))
    if names and (setter is None or setter.__module__ == __name__):
        cls.set_split_request = _make_request_setter(names)


def get_split_requests(splitter: Any) -> dict[str, Any]:
    """Read `__metadata_request__split` as scikit-learn does, into a dict of aliases."""
    return _get_default_requests(type(splitter)) | dict(vars(splitter).get("_split_requests", {}))


def make_metadata_request(owner: object, requests: dict[str, Any]) -> Any:
    routing = import_extra("sklearn.utils.metadata_routing", "sklearn").MetadataRequest(
        type(owner).__name__
    )
    for name, alias in requests.items():
        routing.split.add_request(param=name, alias=alias)
    return routing


def get_parameters(method: Any) -> list[inspect.Parameter]:
    """Return the parameters after `self`. Annotations may name types that are not imported."""
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        import annotationlib

        options["annotation_format"] = annotationlib.Format.STRING
    return list(inspect.signature(method, **options).parameters.values())[1:]


def _get_default_requests(cls: Any) -> dict[str, Any]:
    parameters = get_parameters(cls.split)
    requests: dict[str, Any] = {
        parameter.name: None
        for parameter in parameters
        if parameter.name not in ("X", "y", "Y")
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    # A splitter that rejects groups requests them too, since dropping them silently would leak.
    schema = cls._groups_schema
    requests_groups = isinstance(schema, property) or schema.roles or schema.group_variant
    requests["groups"] = True if requests_groups else UNUSED
    for base in reversed(cls.__mro__):
        for name, declared in vars(base).items():
            if name.endswith("__metadata_request__split"):
                requests |= declared
    return {name: alias for name, alias in requests.items() if alias != UNUSED}


def _make_request_setter(names: list[str]) -> Callable[..., Any]:
    def set_split_request(self: Any, **requests: bool | str | None) -> Any:
        """Set which metadata scikit-learn's routing passes to `split`.

        Parameters
        ----------
        **requests : bool, str or None
            For each metadata parameter, such as `groups`: True to receive it, False not to, None
            to raise if it is passed, or the alias under which the router receives it.

        Returns
        -------
        self
            This splitter.

        Raises
        ------
        RuntimeError
            If metadata routing is not enabled.
        TypeError
            If `split` has no such metadata parameter.
        """
        if not import_extra("sklearn", "sklearn").get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_split_request needs metadata routing, but enable_metadata_routing=False. Call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        if unknown := sorted(set(requests) - set(names)):
            raise TypeError(
                f"set_split_request takes the keyword arguments {names}, but got {unknown}."
            )
        changes = {name: alias for name, alias in requests.items() if alias != UNCHANGED}
        routing = self.get_metadata_routing()
        for name, alias in changes.items():
            routing.split.add_request(param=name, alias=alias)
        vars(self)["_split_requests"] = dict.fromkeys(names, False) | routing.split.requests
        return self

    parameter = inspect.Parameter
    set_split_request.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter("self", parameter.POSITIONAL_OR_KEYWORD)]
        + [parameter(name, parameter.KEYWORD_ONLY, default=UNCHANGED) for name in names]
    )
    return set_split_request
