"""A table of results that prints with its notes."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from foldwise._display import (
    abbreviate_labels,
    escape_control_characters,
    render_element,
    render_html_table,
    render_html_view,
    render_text_table,
)

_LINE_WIDTH = 100
_SIGNIFICANT_DIGITS = 3
_MIN_P_VALUE = 0.001
_SCORE_COLUMNS = ("score", "difference", "low", "high")


class ResultTable(dict[str, Any]):
    """A dict of columns. `notes` gives the reason for each NaN, and prints below the table."""

    def __init__(self, columns: Mapping[str, Any], notes: Iterable[str] = ()) -> None:
        super().__init__(columns)
        self.notes = list(notes)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        table = render_text_table(list(self), format_rows(self))
        return "\n".join([table, *map(wrap_text, self.notes)])

    def _repr_html_(self) -> str:
        table = render_html_table(list(self), format_rows(self))
        return render_html_view(table, render_list(self.notes))


def wrap_text(text: str) -> str:
    text = escape_control_characters(text)
    return textwrap.fill(text, _LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def render_list(texts: Iterable[str]) -> str:
    items = [render_element("li", text) for text in texts]
    return render_element("ul", *items, style="max-width:60em") if items else ""


def format_rows(table: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """Return the cells as text. The scores of one metric share their number of decimals."""
    columns = {name: np.atleast_1d(values) for name, values in table.items()}
    scores = {name: columns[name] for name in _SCORE_COLUMNS if name in columns}
    metrics, cells = columns.get("metric", np.zeros(0)), []
    formats = {
        metric: _choose_format(np.ravel([values[metrics == metric] for values in scores.values()]))
        for metric in set(metrics)
    }
    for name, values in columns.items():
        if name in scores and formats:
            cells.append([format(v, formats[m]) for v, m in zip(values, metrics, strict=True)])
        elif name == "p_value":
            cells.append([f"<{_MIN_P_VALUE}" if p < _MIN_P_VALUE else f"{p:.3f}" for p in values])
        else:
            distinct = list(dict.fromkeys(map(str, values)))
            labels = dict(zip(distinct, abbreviate_labels(distinct), strict=True))
            cells.append([labels[str(value)] for value in values])
    return list(zip(*cells, strict=False))


def _choose_format(values: Any) -> str:
    """Choose by the median magnitude, so that one diverged model does not round the others to 0."""
    magnitudes = np.sort(np.abs(values[np.isfinite(values) & (values != 0)]))
    if not len(magnitudes):
        return f".{_SIGNIFICANT_DIGITS}f"
    if magnitudes[-1] >= 1e9 or (median := magnitudes[len(magnitudes) // 2]) < 1e-5:
        return f".{_SIGNIFICANT_DIGITS}g"
    exponent = int(np.floor(np.log10(median)))
    decimals = _SIGNIFICANT_DIGITS - exponent - (2 if exponent < -1 else 0 if exponent == 0 else 1)
    return f",.{max(decimals, 0)}f"
