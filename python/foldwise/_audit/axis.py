"""The horizontal axis of the fold diagram, which assigns each row to a bin."""

from __future__ import annotations

from typing import Any

import numpy as np

from foldwise._audit.time_values import get_time_values, is_in_calendar_range, load_time_zone
from foldwise._display import abbreviate_labels
from foldwise._inputs.times import TimeColumn
from foldwise._types import Array

_MAX_BINS = 400
# A timeline's bins differ in width, so they are resampled to this many image columns.
_TIMELINE_COLUMNS = 2000


class RowAxis:
    """Rows in their own order, or in the given one."""

    def __init__(self, row_count: int, order: Array | None) -> None:
        bin_size = -(-row_count // _MAX_BINS)
        bin_count = -(-row_count // bin_size)
        self._order = order
        self.bins = np.repeat(np.arange(bin_count, dtype=np.uint16), bin_size)[:row_count]
        self.bin_sizes: Array = np.minimum(bin_size, row_count - np.arange(bin_count) * bin_size)
        if order is not None:
            self.bins[order] = self.bins.copy()
        # The bin of each image column, or -1 for a blank one.
        self.column_bins: Array = np.arange(bin_count)
        self.extent = (-0.5, bin_size * bin_count - 0.5)

    def sample_rows(self, rng: np.random.Generator, sample_count: int) -> Array:
        """Return random rows of each bin, with shape (sample_count, bin count)."""
        starts = np.cumsum(self.bin_sizes) - self.bin_sizes
        positions: Array = starts + rng.integers(self.bin_sizes, size=(sample_count, len(starts)))
        return positions if self._order is None else self._order[positions]

    def format_ticks(self, ax: Any) -> None:
        from matplotlib.ticker import MaxNLocator

        ax.set(xlim=(-0.5, len(self.bins) - 0.5))
        ax.set_xlabel("row" if self._order is None else "row, sorted")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.xaxis.set_major_formatter("{x:,.0f}")


class TimeAxis(RowAxis):
    """Rows at their times. Each distinct time extends to the next one, except across long gaps."""

    def __init__(self, times: TimeColumn) -> None:
        labels = times.encode().labels
        self._zone = times.zone
        self._values = get_time_values(times, np.arange(labels.n_labels))
        self._is_categorical = times.kind == "ordered categories"
        self._is_calendar = self._values.dtype.kind == "M" and is_in_calendar_range(self._values)
        positions = self._compute_positions()
        bin_width = (positions[-1] - positions[0]) / _MAX_BINS or 1.0
        if (np.diff(positions) < bin_width).any():
            positions = positions[0] + (positions - positions[0]) // bin_width * bin_width
        is_first = np.append(True, np.diff(positions) > 0)
        starts = positions[is_first]
        self.bins = (np.cumsum(is_first) - 1).astype(np.uint16)[labels.codes()]
        self.bin_sizes = np.bincount(self.bins)
        self._order = np.argsort(self.bins, kind="stable")
        step = float(np.median(np.diff(starts))) if len(starts) > 1 else 1.0
        widths = np.append(np.diff(starts), step)
        # A weekend is not drawn as a gap, but an outage is.
        widths[widths > 5 * step] = step
        self.extent = (starts[0], starts[-1] + step)
        fractions = (np.arange(_TIMELINE_COLUMNS) + 0.5) / _TIMELINE_COLUMNS
        centres = starts[0] + fractions * (self.extent[1] - starts[0])
        bins = np.searchsorted(starts, centres, "right") - 1
        self.column_bins = np.where(centres <= (starts + widths)[bins], bins, -1)

    def format_ticks(self, ax: Any) -> None:
        from matplotlib import dates, ticker

        ax.set(xlim=self.extent, xlabel="time")
        if self._is_calendar:
            zone = load_time_zone(self._zone)
            locator = dates.AutoDateLocator(zone, minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
            ax.xaxis_date(zone)
            ax.xaxis.set_major_locator(locator)
            formatter = dates.ConciseDateFormatter(locator, zone)  # type: ignore[no-untyped-call]
            # By default, day ticks lack their month, and the offset names only the last month.
            formatter.formats[2] = formatter.zero_formats[2] = "%b %d"
            formatter.offset_formats[2] = "%Y"
            ax.xaxis.set_major_formatter(formatter)
            ax.set_xlabel("time" if self._zone is None else f"time ({zone})")
        elif self._is_categorical:
            ranks = np.arange(0, len(self._values), -(-len(self._values) // 6))
            names = abbreviate_labels(self._values[ranks].tolist(), 16)
            ax.set_xticks(ranks + 0.5, names, parse_math=False, usetex=False)
        else:
            ax.xaxis.set_major_locator(
                ticker.MaxNLocator(6, integer=self._values.dtype.kind != "f")
            )
            ax.xaxis.set_major_formatter("{x:.12g}")
            if self._values.dtype.kind in "Mm":
                ax.set_xlabel(f"time ({self._values.dtype})")

    def _compute_positions(self) -> Array:
        from matplotlib import dates

        if self._is_calendar:
            return np.asarray(dates.date2num(self._values.astype("M8[us]")))  # type: ignore[no-untyped-call]
        if self._is_categorical:
            return np.arange(len(self._values), dtype=float)
        is_numeric = self._values.dtype.kind not in "Mm"
        return (self._values if is_numeric else self._values.view(np.int64)).astype(float)
