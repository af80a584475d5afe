"""The scores of the splits and the interval of each model, drawn with Matplotlib."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise._args import import_extra
from foldwise._display import SET_COLOURS, abbreviate_labels
from foldwise._types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def draw_scores(
    summary: Mapping[str, Array], split_scores: Array, label: str, ax: Axes | None
) -> Axes:
    """`summary` has a row per model, and `split_scores` the shape (n_models, n_splits)."""
    model_count, split_count = split_scores.shape
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        ax = pyplot.subplots(figsize=(7.5, 1.2 + 0.55 * model_count), layout="constrained")[1]
    positions = np.arange(model_count)
    # Each split has the same offset in every model's row, so that equal scores do not coincide.
    offsets = np.linspace(0.14, 0.38, split_count)
    ax.scatter(
        split_scores.ravel(),
        (positions[:, None] + offsets).ravel(),
        s=20 if split_count <= 30 else 8,
        color=SET_COLOURS["test"],
        alpha=0.8 if split_count <= 30 else 0.5,
        linewidths=0,
        label="splits",
    )
    colour, has_interval = SET_COLOURS["train"], np.isfinite(summary["low"])
    ax.plot(summary["score"], positions, "o", color=colour, label=summary["aggregation"][0])
    if has_interval.any():
        limits = summary["low"][has_interval], summary["high"][has_interval]
        ax.hlines(
            positions[has_interval], *limits, colour, linewidth=2, label="95% confidence interval"
        )
    ax.set_yticks(positions, abbreviate_labels(summary["model"].tolist(), 30), **_PLAIN_TEXT)
    ax.set_ylim(model_count - 0.35, -0.4)
    ax.set_xlabel(abbreviate_labels([label], 60)[0], **_PLAIN_TEXT)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="x", alpha=0.3)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize="small")
    return ax
