"""The bands of the fold diagram: one per split, and one per column of data."""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np

from foldwise import _core
from foldwise._audit.axis import RowAxis
from foldwise._audit.inputs import GroupColumn
from foldwise._audit.splits import SUBSET_NAMES, SubsetIndices, drop_out_of_range
from foldwise._columns.column import EncodedValues
from foldwise._display import SET_COLOURS, UNUSED_COLOUR, abbreviate_labels
from foldwise._inputs.target import TargetColumn
from foldwise._types import Array

# Paul Tol's muted and light palettes are distinguishable under colour blindness.
_CLASS_COLOURS = [
    "#332288",
    "#DDCC77",
    "#117733",
    "#CC6677",
    "#88CCEE",
    "#882255",
    "#44AA99",
    "#999933",
]
_GROUP_COLOURS = [
    "#77AADD",
    "#EE8866",
    "#EEDD88",
    "#FFAABB",
    "#99DDFF",
    "#44BB99",
    "#BBCC33",
    "#AAAA00",
]
# A bin is drawn as a column of cells, which are divided among its roles or its labels.
_CELL_COUNT = 10
# The top cells of a group band mark the groups that leak.
_LEAK_COLOUR, _LEAK_CELL_COUNT = "#FF0000", 3
_OVERLAP_COLOUR = "#000000"
_NAME_FONT_SIZE = 8
_MIN_NAMED_FRACTION = 0.035
# An estimate of a band's width as a fraction of its Axes' width before the layout is computed.
_BAND_WIDTH_FRACTION = 0.85


class IdBands:
    def __init__(self, axis: RowAxis, id_columns: list[GroupColumn]) -> None:
        self._axis, self._id_columns = axis, id_columns
        self._rng = np.random.default_rng(0)
        self._sampled_rows = axis.sample_rows(self._rng, _CELL_COUNT)
        self.split_count = 0
        # For each id column, whether each group is in two sets of some split.
        self.is_leaked = [np.zeros(each.values.labels.n_labels, bool) for each in id_columns]
        self.images: list[tuple[str, Array]] = []
        self._legend: dict[str, str] = {}
        self._group_bands: list[tuple[int, GroupColumn, Array]] = []

    def add_split(self, split: SubsetIndices) -> None:
        row_count, sizes = len(self._axis.bins), self._axis.bin_sizes
        if self._id_columns:
            labels = [column.values.labels for column in self._id_columns]
            scans = _core.count_overlaps(row_count, split, labels)[0]
            for index, is_leaked in enumerate(self.is_leaked):
                is_leaked |= np.count_nonzero([counts[index] for _, counts in scans], axis=0) > 1
        names = SUBSET_NAMES[len(split)]
        roles = {name: SET_COLOURS[name] for name in names} | {"unused": UNUSED_COLOUR}
        roles["train and test" if len(split) == 2 else "in several sets"] = _OVERLAP_COLOUR
        counts = self._count_roles(split)
        for (name, colour), role_counts in zip(roles.items(), counts, strict=True):
            if name in names or role_counts.any():
                self._legend[name] = colour
        # Cells take the role at evenly spaced points of the bin's counts, from a random offset.
        points = (np.arange(_CELL_COUNT)[:, None] + self._rng.random(len(sizes))) / _CELL_COUNT
        cells = (points * sizes >= counts.cumsum(axis=0)[:, None]).sum(axis=0)
        # However few they are, held-out rows and overlaps must show.
        for cell, role in enumerate([*range(1, len(split)), len(roles) - 1]):
            if not (cells == role).any():
                cells[cell, counts[role] > 0] = role
        image = _convert_colours(list(roles.values()))[self._rng.permuted(cells, axis=0)]
        self.images.append((f"split {self.split_count}", image))
        self.split_count += 1

    def _count_roles(self, split: SubsetIndices) -> Array:
        """Count each bin's rows that are only in each set, in none, and in several."""
        # A key is the row's bin, followed by a membership bit per set.
        keys = self._axis.bins.copy()
        for indices in split:
            is_member = np.zeros(len(keys), bool)
            is_member[drop_out_of_range(indices, len(keys))] = True
            keys <<= 1
            keys |= is_member
        sizes = self._axis.bin_sizes
        by_key = _core.Labels(keys, len(sizes) << len(split)).counts().reshape(len(sizes), -1)
        counts = by_key.T[[*(1 << bit for bit in reversed(range(len(split)))), 0]].astype(np.int64)
        return np.vstack([counts, sizes - counts.sum(axis=0)])

    def add_target(self, target: TargetColumn) -> None:
        if target.kind != "classes":
            self.add_scale("y", target.values)
            return
        codes = target.labels.codes()[self._sampled_rows]
        self.images.append(("class", _convert_colours(_CLASS_COLOURS)[codes % len(_CLASS_COLOURS)]))
        self._add_legend_entries("class", target.values, _CLASS_COLOURS)

    def add_groups(self, column: GroupColumn, is_leaked: Array | None = None) -> None:
        codes = column.values.labels.codes()
        sampled = codes[self._sampled_rows].astype(np.int64)
        image = _convert_colours(_GROUP_COLOURS)[sampled % len(_GROUP_COLOURS)]
        if is_leaked is not None and is_leaked.any():
            is_marked = np.zeros(image.shape[1], bool)
            is_marked[self._axis.bins[is_leaked[codes]]] = True
            image[:_LEAK_CELL_COUNT, is_marked] = _convert_colours([_LEAK_COLOUR])
            self._legend["group on both sides"] = _LEAK_COLOUR
        bin_codes = np.where((sampled == sampled[0]).all(axis=0), sampled[0], -1)
        self._group_bands.append((len(self.images), column, bin_codes))
        self.images.append(("group" if column.name is None else f"group {column.name}", image))

    def add_scale(self, name: str, column: EncodedValues) -> None:
        from matplotlib import colormaps

        shades = column.labels.codes()[self._sampled_rows] / max(column.labels.n_labels - 1, 1)
        self.images.append((name, colormaps["viridis"](shades)))

    def draw_bands(self, ax: Any, title: str) -> int:
        """Return the number of legend entries."""
        from matplotlib.patches import Patch

        column_bins = self._axis.column_bins
        for index, (_, image) in enumerate(self.images):
            image = image[:, column_bins]
            image[:, column_bins < 0] = 0
            extent = (*self._axis.extent, index + 0.4, index - 0.4)
            ax.imshow(image, extent=extent, aspect="auto", interpolation="nearest")
        self._axis.format_ticks(ax)
        for index, column, bin_codes in self._group_bands:
            named_count = self._draw_group_names(ax, index, column.values, bin_codes)
            # Every group band uses one palette, so a legend is unambiguous only for a single band.
            if len(self._group_bands) == 1 and named_count < column.values.labels.n_labels:
                self._add_legend_entries("group", column.values, _GROUP_COLOURS)
        ax.set_ylim(len(self.images) - 0.4, -0.6)
        names = abbreviate_labels([name for name, _ in self.images])
        ax.set_yticks(range(len(names)), names)
        ax.tick_params(axis="y", length=0)
        ax.spines[["left", "top", "right"]].set_visible(False)
        patches = [Patch(color=colour, label=label) for label, colour in self._legend.items()]
        legend = ax.legend(
            handles=patches, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False
        )
        for text in [ax.set_title(title), *legend.get_texts(), *ax.get_yticklabels()]:
            text.set(parse_math=False, usetex=False)
        return len(patches)

    def _draw_group_names(self, ax: Any, band: int, values: EncodedValues, bin_codes: Array) -> int:
        """Write each name on its group's widest run if it fits, and count the groups named."""
        column_codes = np.append(bin_codes, -1)[self._axis.column_bins]
        # For each group, the width and the centre of its run as fractions of the band.
        runs: dict[int, tuple[float, float]] = {}
        start = 0.0
        for code, members in groupby(column_codes.tolist()):
            width = len(list(members)) / len(column_codes)
            if code >= 0 and width > runs.get(code, (_MIN_NAMED_FRACTION,))[0]:
                runs[code] = width, start + width / 2
            start += width
        names = abbreviate_labels(list(map(str, values.list_values(list(runs)))), 24)
        band_points = ax.bbox.width / ax.figure.dpi * 72 * _BAND_WIDTH_FRACTION
        style = {"ha": "center", "va": "center", "parse_math": False, "usetex": False}
        (left, right), named_count = self._axis.extent, 0
        for name, (width, centre) in zip(names, runs.values(), strict=True):
            if width * band_points >= (0.65 * len(name) + 0.4) * _NAME_FONT_SIZE:
                x = left + (right - left) * centre
                ax.text(x, band + 0.1, name, size=_NAME_FONT_SIZE, color="black", **style)
                named_count += 1
        return named_count

    def _add_legend_entries(self, prefix: str, values: EncodedValues, colours: list[str]) -> None:
        if values.labels.n_labels <= len(colours):
            names = abbreviate_labels(list(map(str, values.list_values())), 34)
            for name, colour in zip(names, colours, strict=False):
                self._legend[f"{prefix} {name}"] = colour


def _convert_colours(colours: list[str]) -> Array:
    from matplotlib.colors import to_rgba_array

    return np.asarray(to_rgba_array(colours))
