"""One split of coordinates, as a map."""

from typing import Any

import numpy as np

from foldwise._audit.splits import SubsetIndices
from foldwise._display import SET_COLOURS
from foldwise._inputs.coordinates import CoordinateSystem

_MAX_POINTS = 20_000
_COLOURS = {"train": SET_COLOURS["train"], "test": SET_COLOURS["test"], "dropped": "#BBBBBB"}


def draw_map(ax: Any, points: CoordinateSystem, split: SubsetIndices) -> None:
    roles = np.full(len(points.x), 2, np.uint8)
    roles[split[0]], roles[split[-1]] = 0, 1
    x = points.x
    if points.is_geographic:
        # Draw data that crosses the date line in one piece.
        x = min((x + 180) % 360 - 180, x % 360, key=np.ptp)
    rng, fraction = np.random.default_rng(0), min(_MAX_POINTS / len(roles), 1)
    size = float(np.clip(20_000 / len(roles), 2, 30))
    for role, (name, colour) in enumerate(_COLOURS.items()):
        rows = np.flatnonzero(roles == role)
        if len(rows):
            sampled_rows = rng.choice(
                rows, int(np.ceil(fraction * len(rows))), replace=False, shuffle=False
            )
            ax.scatter(
                x[sampled_rows],
                points.y[sampled_rows],
                size,
                colour,
                linewidths=0,
                label=f"{name} ({len(rows):,})",
            )
    names = ("longitude", "latitude") if points.is_geographic else ("x", "y")
    aspect = 1 / max(np.cos(np.radians(points.y.mean())), 0.2) if points.is_geographic else 1
    ax.set(xlabel=names[0], ylabel=names[1], aspect=aspect, adjustable="datalim")
    ax.legend(
        loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, markerscale=(40 / size) ** 0.5
    )
