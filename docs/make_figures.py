"""Draw the diagrams in docs/images, or the speed chart from the JSON of benches/compare.py."""

import argparse
import json
from pathlib import Path

import foldwise as fw
import numpy as np
from matplotlib import pyplot

IMAGES = Path(__file__).parent / "images"
SEEDED = {"random_state": 0}

rng = np.random.default_rng(3)
Y = np.repeat([0, 1, 2], [12, 30, 58])
GROUPS = np.repeat(np.arange(14), rng.multinomial(86, rng.dirichlet(np.full(14, 2))) + 1)
GROUPED_Y = (rng.random(100) < rng.beta(1, 2, 14)[GROUPS]).astype(int)
TIMES = np.sort(rng.integers(30, size=100))

# Each panel is a splitter, its number of rows, y and groups.
DIAGRAMS = {
    "rows": [
        (fw.KFold(4), 100, Y, None),
        (fw.StratifiedKFold(4), 100, Y, None),
        (fw.RepeatedKFold(n_splits=2, n_repeats=2, **SEEDED), 100, Y, None),
        (fw.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, **SEEDED), 100, Y, None),
        (fw.ShuffleSplit(4, train_size=0.5, test_size=0.2, **SEEDED), 100, Y, None),
        (fw.StratifiedShuffleSplit(4, test_size=0.2, **SEEDED), 100, Y, None),
        (fw.BootstrapOutOfBag(4, **SEEDED), 100, Y, None),
        (fw.BalancedKFold(4, **SEEDED), 100, np.linspace(0, 1, 100), None),
    ],
    "groups": [
        (fw.GroupKFold(4), 100, GROUPED_Y, GROUPS),
        (fw.StratifiedGroupKFold(4), 100, GROUPED_Y, GROUPS),
        (fw.BalancedGroupKFold(4, **SEEDED), 100, GROUPED_Y, GROUPS),
        (fw.HashKFold(4), 100, GROUPED_Y, GROUPS),
        (fw.GroupShuffleSplit(4, **SEEDED), 100, GROUPED_Y, GROUPS),
        (fw.BalancedGroupShuffleSplit(4, test_size=0.25, **SEEDED), 100, GROUPED_Y, GROUPS),
    ],
    "time": [
        (fw.TimeSeriesSplit(4, gap=4), 100, None, None),
        (fw.GroupTimeSeriesSplit(4, test_size=4, gap=1, max_train_size=12), 100, None, TIMES),
        (fw.PurgedGroupKFold(4, horizon=1, embargo=1), 100, None, TIMES),
        (fw.PurgedGroupKFold(4, n_test_blocks=2, horizon=1), 100, None, TIMES),
    ],
    "exhaustive": [
        (fw.LeaveOneOut(), 5, None, None),
        (fw.LeavePOut(2), 4, None, None),
        (fw.LeaveOneGroupOut(), 100, None, GROUPS // 4),
        (fw.LeavePGroupsOut(2), 100, None, GROUPS // 4),
        (fw.ExhaustiveSplit(), 3, None, None),
        (fw.PredefinedSplit([0, 0, -1, 1, 2, 1]), 6, None, None),
    ],
}


def draw_diagrams() -> None:
    for name, panels in DIAGRAMS.items():
        figure, axes = pyplot.subplots(
            len(panels) // 2, 2, figsize=(12, 1.15 * len(panels)), layout="constrained"
        )
        for ax, panel in zip(axes.flat, panels, strict=True):
            fw.plot_splits(*panel, ax=ax)
        figure.savefig(IMAGES / f"{name}.png", dpi=80)


def draw_speed_chart(results_file: Path) -> None:
    results = sorted(json.loads(results_file.read_text())["results"], key=lambda row: row["ratio"])
    figure, ax = pyplot.subplots(figsize=(9, 6), layout="constrained")
    names = [f"{row['case']} ({row['rows']:,} rows)" for row in results]
    ratios = np.array([row["ratio"] for row in results])
    bars = ax.barh(names, ratios - 1, left=1, color="#0072B2")
    ax.bar_label(bars, [f"{r:.1f}x" if r < 100 else f"{r:.0f}x" for r in ratios], padding=3)
    limits = 1, 3 * ratios.max()  # Padding for the longest bar's label.
    ax.set(xscale="log", xlim=limits, xlabel="Times as fast as scikit-learn (log scale)")
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.margins(y=0.01)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(IMAGES / "speed.png", dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?")
    results_file = parser.parse_args().results
    draw_speed_chart(results_file) if results_file else draw_diagrams()
