"""The fold diagram."""

from __future__ import annotations

from collections import deque
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise._args import check_integer, import_extra
from foldwise._audit.axis import RowAxis, TimeAxis
from foldwise._audit.bands import IdBands
from foldwise._audit.inputs import AuditInputs
from foldwise._audit.map import draw_map
from foldwise._audit.splits import SubsetIndices, is_splitter
from foldwise._inputs.coordinates import CoordinateSystem

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any


def plot_splits(
    cv: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    times: Any = None,
    sort_by: Any = None,
    split: int = 0,
    ax: Axes | None = None,
    max_splits: int = 30,
) -> Axes:
    """Visualize cross-validation splits: a band per split shows its train and test rows.

    Validation rows and unused rows are shown too, and bands for `y` and `groups` follow. With
    times, the axis is a timeline. Large data is binned, and a bin with rows of several sets has
    their colours in proportion.

    Parameters
    ----------
    cv : splitter, Folds, array-like of shape (n_samples,), or iterable of splits
        A split is (train, test) or (train, validation, test), as row positions or masks. A column
        holds fold numbers, or set names such as "train", "val" and "test".
    X : array-like of shape (n_samples, ...) or int
        The data, or its row count.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        Passed to the splitter. A `y` of several columns gets no band.
    groups : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
        Passed to a splitter that takes them. Groups that are in two sets of a split are marked.
    times : array-like of shape (n_samples,) or (n_samples, 2), default=None
        The time of each row, or the start and the end of its label. The timeline shows the starts.
        None uses any times that the splitter reads from `groups`.
    sort_by : array-like of shape (n_samples,) or (n_samples, n_columns), default=None
        Draws the rows in the order of these values, such as the groups. Unless that is the order of
        the times, it replaces the timeline with row numbers.
    split : int, default=0
        For a spatial splitter, the split to draw as a map of train, test and dropped rows.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a figure.
    max_splits : int, default=30
        The maximum number of splits to draw. The title states if there are more.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that hold the diagram.

    Raises
    ------
    ValueError
        If `X` has no rows, if the arguments differ in length, or if the pandas index of one is a
        reordering of another's.
    ImportError
        If Matplotlib, which comes with the `plot` extra, is not installed.

    See Also
    --------
    audit : Checks splits for data leakage.

    Examples
    --------
    >>> ax = plot_splits(KFold(3), 12, y=[0] * 6 + [1] * 6)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['split 0', 'split 1', 'split 2', 'class']
    """
    import_extra("matplotlib", "plot")
    inputs = AuditInputs(cv, X, y, groups, times, sort_by)
    if inputs.row_count == 0:
        raise ValueError(
            "X has 0 rows, but plot_splits needs at least 1. Pass the data that cv splits."
        )
    if inputs.coordinates is not None:
        return _plot_map(inputs, inputs.coordinates, check_integer("split", split, 0), ax)
    axis = _choose_axis(inputs)
    bands = IdBands(axis, inputs.id_columns)
    is_complete = inputs.visit_splits(max_splits, bands.add_split)
    if len(targets := inputs.read_target().columns) == 1 and targets[0].name is None:
        bands.add_target(targets[0])
    for column, is_leaked in zip(inputs.id_columns, bands.is_leaked, strict=True):
        if not (column.is_time and inputs.time_columns):
            bands.add_groups(column, is_leaked)
    for column, _ in inputs.series:
        bands.add_groups(column)
    if not isinstance(axis, TimeAxis) and (row_times := inputs.get_primary_times()) is not None:
        bands.add_scale("time", row_times.encode())
    title = type(cv).__name__ if is_splitter(cv) else "Splits"
    title = title if is_complete else f"{title}, first {bands.split_count} splits"
    axes = ax or _create_axes(9, 4)
    legend_size = bands.draw_bands(axes, title)
    if ax is None:
        band_count = len(bands.images)
        height = max(min(0.35 * band_count, 1.2 + 0.18 * band_count), 0.22 * legend_size)
        axes.figure.set_size_inches(9, 1.1 + height)  # type: ignore[union-attr]
    return axes


def _choose_axis(inputs: AuditInputs) -> RowAxis:
    times = inputs.get_primary_times()
    if inputs.sort_by is None:
        return RowAxis(inputs.row_count, None) if times is None else TimeAxis(times)
    column = inputs.sort_by.to_joint_column()
    codes = column.encode().labels.codes()
    if times is not None and np.array_equal(codes, times.encode().labels.codes()):
        return TimeAxis(times)
    keys = codes if column.category_ranks is None else column.category_ranks
    return RowAxis(inputs.row_count, np.argsort(keys, kind="stable"))


def _create_axes(width: float, height: float) -> Axes:
    pyplot = import_extra("matplotlib.pyplot", "plot")
    ax: Axes = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return ax


def _plot_map(
    inputs: AuditInputs, coordinates: CoordinateSystem, split: int, ax: Axes | None
) -> Axes:
    latest: deque[tuple[int, SubsetIndices]] = deque(maxlen=1)
    counter = count()
    inputs.visit_splits(split + 1, lambda subsets: latest.append((next(counter), subsets)))
    if not latest or latest[0][0] < split:
        raise ValueError(
            f"split must be below the {next(counter)} splits of cv, but is {split}. "
            "Lower split, which is a zero-based index."
        )
    ax = ax or _create_axes(7, 5)
    draw_map(ax, coordinates, latest[0][1])
    ax.set_title(f"{type(inputs.cv).__name__}, split {split}")
    return ax
