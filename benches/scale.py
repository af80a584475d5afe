"""Benchmarks without a peer: the largest inputs, hashing, audit and plot."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import foldwise as fw
import numpy as np
from cases import BenchmarkData
from measure import (
    consume_results,
    describe_machine,
    format_duration,
    format_table_header,
    format_table_row,
    measure_min_seconds,
    measure_peak_bytes,
    read_resident_bytes,
)
from sklearn import model_selection

M = 10**6


def time_call(call: Callable[[], Any]) -> float:
    return measure_min_seconds(lambda: [call()])


def time_largest_inputs() -> None:
    """Shuffled, stratified 5-fold on int8 labels with int32 indices. It needs Linux and 12 GB."""
    print(format_table_header(["Rows", "Time", "Peak beyond y", "Peak of the process"]))
    for n_rows in (10 * M, 100 * M, 1000 * M):
        y = np.random.default_rng(0).integers(5, size=n_rows, dtype=np.int8)
        job = partial(
            fw.StratifiedKFold(shuffle=True, random_state=0).folds, n_rows, y, dtype=np.int32
        )
        seconds, peak = measure_min_seconds(job, 4), measure_peak_bytes(job) or 0
        memory = [f"{size / 1e9:.2f} GB" for size in (peak, read_resident_bytes("VmHWM"))]
        print(format_table_row([f"{n_rows:,}", format_duration(seconds), *memory]), flush=True)


def time_utilities() -> None:
    """Hashing, time splits, the audit and the plot, at 10M rows."""
    from matplotlib import pyplot

    data = BenchmarkData(10 * M)
    X, y, groups = data.X, data.make_classes(), data.make_groups()
    days = (data.rng.integers(2500, size=data.n_rows).astype("M8[D]")).astype("M8[ns]")
    keys, week = data.rng.integers(2**63, size=data.n_rows), np.timedelta64(7, "D")

    def draw_plot() -> None:
        fw.plot_splits(fw.GroupKFold(), X, y, groups).figure.canvas.draw()
        pyplot.close()

    def make_split_call(cv: Any, column: Any) -> Any:
        return lambda: consume_results(partial(cv.split, X, None, column))

    calls = {
        "hash_folds, int64 keys": lambda: fw.hash_folds(keys),
        "GroupKFold on 2,500 unsorted dates": make_split_call(fw.GroupKFold(), days),
        "GroupTimeSeriesSplit on those dates": make_split_call(
            fw.GroupTimeSeriesSplit(test_size=week, gap=week), days
        ),
        "PurgedGroupKFold on those dates": make_split_call(
            fw.PurgedGroupKFold(horizon=week, embargo=week), days
        ),
        "audit of GroupKFold, with classes and groups": lambda: fw.audit(
            fw.GroupKFold(), X, y, groups
        ),
        "scikit-learn's GroupKFold, making those splits": make_split_call(
            model_selection.GroupKFold(), groups
        ),
        "plot_splits of GroupKFold, drawn": draw_plot,
    }
    print(format_table_header(["10M rows", "Time"]))
    for name, call in calls.items():
        print(format_table_row([name, format_duration(time_call(call))]), flush=True)


def main() -> None:
    suites = {"largest": time_largest_inputs, "tools": time_utilities}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    suites[parser.parse_args().suite]()
    print(f"\n{describe_machine()}")


if __name__ == "__main__":
    main()
