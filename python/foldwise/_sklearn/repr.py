"""A splitter's repr, in scikit-learn's format."""

import numpy as np

from foldwise._sklearn.routing import get_parameters

_LINE_WIDTH = 75


def format_splitter(splitter: object) -> str:
    name = type(splitter).__name__
    indent = " " * (len(name) // 2 + 1)
    text, column = "", len(name)
    for parameter in _format_parameters(splitter):
        if text and (column + len(parameter) >= _LINE_WIDTH or "\n" in parameter):
            text, column = f"{text},\n{indent}", len(indent) + 2
        elif text:
            text, column = f"{text}, ", column + 2
        text, column = text + parameter, column + len(parameter)
    return f"{name}({text})"


def _format_parameters(splitter: object) -> list[str]:
    parameters = get_parameters(type(splitter).__init__)
    names = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    cv_arguments = getattr(splitter, "cvargs", {})
    texts = []
    for name in sorted(names):
        value = getattr(splitter, name, cv_arguments.get(name))
        with np.printoptions(precision=5, threshold=64, edgeitems=2):
            text = f"{name}={value}" if isinstance(value, float) else f"{name}={value!r}"
        texts.append(text if len(text) <= 500 else f"{text[:300]}...{text[-100:]}")
    return texts
