"""The notebook view of a `Folds`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from foldwise._display import (
    SET_COLOURS,
    UNUSED_COLOUR,
    EscapedHtml,
    render_element,
    render_html_table,
    render_html_view,
)
from foldwise._types import Array

if TYPE_CHECKING:
    from foldwise._folds.folds import Folds

_MAX_SPLITS = 10
# Above this row count, the view has fewer splits and no diagram, so it builds no indices.
_MAX_DIAGRAM_ROWS = 1_000_000
_MAX_SPLITS_WITHOUT_DIAGRAM = 3
_MAX_BINS = 120
_HEIGHT = 16


def render_folds_html(folds: Folds) -> str:
    """Return a table of the first splits, with their sizes and a diagram of their rows."""
    has_diagram = 0 < folds.n_samples <= _MAX_DIAGRAM_ROWS
    shown_count = min(folds.n_splits, _MAX_SPLITS if has_diagram else _MAX_SPLITS_WITHOUT_DIAGRAM)
    header = ["split", "n_train", "n_test"]
    if has_diagram:
        header.append(render_element("div", *_render_legend(), style="text-align:left"))
    rows = []
    for index in range(shown_count):
        train, test = folds._get_subsets(index)
        rows.append([str(index), f"{len(train):,}", f"{len(test):,}"])
        if has_diagram:
            rows[-1].append(_render_diagram(folds.n_samples, train.to_indices(), test.to_indices()))
    children = [render_element("strong", repr(folds)), render_html_table(header, rows)]
    if shown_count < folds.n_splits:
        children.append(render_element("p", f"Only the first {shown_count} splits are shown."))
    return render_html_view(*children)


def _render_legend() -> list[str]:
    colours = {"train": SET_COLOURS["train"], "test": SET_COLOURS["test"], "unused": UNUSED_COLOUR}
    children = ["rows in order: "]
    for name, colour in colours.items():
        children += [render_element("span", "\u25a0", style=f"color:{colour}"), f" {name} "]
    return children


def _render_diagram(row_count: int, train: Array, test: Array) -> EscapedHtml:
    """Draw the fraction of each bin of rows that is in train from below, and in test from above."""
    bin_count = min(row_count, _MAX_BINS)
    edges = np.arange(bin_count + 1) * row_count // bin_count
    shapes = [f'<rect width="{bin_count}" height="{_HEIGHT}" fill="{UNUSED_COLOUR}"/>']
    for name, indices, baseline in (("train", train, _HEIGHT), ("test", test, 0)):
        is_member = np.zeros(row_count, bool)
        is_member[indices] = True
        counts = np.add.reduceat(is_member, edges[:-1], dtype=np.int64)
        # A single row stays visible.
        heights = np.maximum(_HEIGHT * counts / np.diff(edges), counts > 0)
        steps = "".join(f"V{abs(baseline - height):.3g}h1" for height in heights)
        shapes.append(f'<path d="M0 {baseline}{steps}V{baseline}z" fill="{SET_COLOURS[name]}"/>')
    return EscapedHtml(
        f'<svg width="360" height="{_HEIGHT}" viewBox="0 0 {bin_count} {_HEIGHT}" role="img" '
        'aria-label="train and test rows" preserveAspectRatio="none" style="display:block">'
        f"{''.join(shapes)}</svg>"
    )
