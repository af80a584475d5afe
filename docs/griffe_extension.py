"""Completes the API reference with what static analysis of the source cannot find."""

import inspect
import re
from typing import Any

import foldwise
import griffe

PUBLIC_NAMES = [*foldwise.__all__, *foldwise._LAZY_NAMES]
PARAMETER_KINDS = {
    inspect.Parameter.POSITIONAL_ONLY: griffe.ParameterKind.positional_only,
    inspect.Parameter.POSITIONAL_OR_KEYWORD: griffe.ParameterKind.positional_or_keyword,
    inspect.Parameter.VAR_POSITIONAL: griffe.ParameterKind.var_positional,
    inspect.Parameter.KEYWORD_ONLY: griffe.ParameterKind.keyword_only,
    inspect.Parameter.VAR_KEYWORD: griffe.ParameterKind.var_keyword,
}


class CompleteReference(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        if pkg.name != "foldwise":
            return
        # This typing stub is on every splitter, but only those that take metadata have the method.
        pkg.del_member("_splitters.base.Splitter.set_split_request")
        for name in PUBLIC_NAMES:
            documented = pkg[name].final_target
            if documented.is_class:
                add_runtime_methods(documented, getattr(foldwise, name))
        format_docstrings(pkg)


def add_runtime_methods(documented: griffe.Class, cls: type) -> None:
    """Add the methods that are generated, such as `set_split_request`, or are scikit-learn's."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        static = documented.all_members.get(name)
        is_from_sklearn = method.__module__.startswith("sklearn")
        if name.startswith("_") and not (name == "__init__" and is_from_sklearn):
            continue
        if static is not None and static.has_docstring:
            continue
        text = inspect.getdoc(method) or ""
        if is_from_sklearn:
            # The rest of its docstring is reStructuredText, which Markdown does not render.
            text = text.split("\n\n")[0] + " This method is inherited from scikit-learn."
        function = griffe.Function(name, parameters=read_parameters(method))
        if name != "__init__":
            function.docstring = griffe.Docstring(
                text, parent=function, parser="numpy", parser_options={"warnings": False}
            )
        documented.set_member(name, function)


def read_parameters(function: Any) -> griffe.Parameters:
    return griffe.Parameters(
        *(
            griffe.Parameter(
                parameter.name,
                kind=PARAMETER_KINDS[parameter.kind],
                default=None if parameter.default is parameter.empty else repr(parameter.default),
            )
            for parameter in inspect.signature(function).parameters.values()
        )
    )


def format_docstrings(documented: griffe.Object) -> None:
    """Recursively link the names in each See Also section, and keep types as they are written."""
    if docstring := documented.docstring:
        docstring.value = re.sub(
            r"(?<=See Also\n--------\n)(?:.+\n?)+",
            lambda section: re.sub(r"(?m)^(\w[\w., ]*?)(?: : |$)", format_entry, section[0]),
            docstring.value,
        )
        for section in docstring.parsed:
            for item in section.value if isinstance(section.value, list) else []:
                # "int, float or None" parses as a tuple, which would get parentheses.
                if isinstance(getattr(item, "annotation", None), griffe.ExprTuple):
                    item.annotation.implicit = True
    for member in documented.members.values():
        if not member.is_alias:
            format_docstrings(member)


def format_entry(entry: re.Match[str]) -> str:
    links = [
        f"[`{name}`][foldwise.{name}]" if name.split(".")[0] in PUBLIC_NAMES else f"`{name}`"
        for name in entry[1].split(", ")
    ]
    return f"- {', '.join(links)}" + (": " if entry[0].endswith(": ") else "")
