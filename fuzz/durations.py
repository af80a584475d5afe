"""Parses text as each size parameter of each time splitter, and splits with it.

The first byte selects the splitter, the second the times, and the rest is comma-separated sizes.
"""

from functools import partial

import numpy as np
from harness import foldwise, run_target
from time_columns import TIME_COLUMNS, check_splits

SPLITTERS = [
    (
        partial(foldwise.GroupTimeSeriesSplit, 2),
        ["test_size", "gap", "max_train_size", "step", "min_train_size"],
    ),
    (partial(foldwise.GroupTimeSeriesSplit, None), ["test_size", "step", "gap"]),
    (partial(foldwise.CutoffSplit, "2024-02-29"), ["gap", "test_size", "max_train_size"]),
    (partial(foldwise.LeaveLastOut, 2, allow_future=True), ["test_size", "gap", "max_train_size"]),
    (partial(foldwise.PurgedGroupKFold, 3), ["horizon", "embargo"]),
]
SEEDS = [b"7d", b"1mo,36h", b"1y 2w,1.5s,3q", b"P1M2DT3H,PT0.1S", b"19998y,175307616h,1ns,1us"]


def test_input(data: bytes) -> None:
    if len(data) < 2:
        return
    make_splitter, names = SPLITTERS[data[0] % len(SPLITTERS)]
    groups = times = TIME_COLUMNS[data[1] % len(TIME_COLUMNS)]
    if make_splitter.func is foldwise.LeaveLastOut:
        groups = list(zip(np.arange(len(times)) % 2, times, strict=True))
    sizes = dict(zip(names, data[2:].decode(errors="surrogateescape").split(","), strict=False))
    for train, test in check_splits(partial(make_splitter, **sizes), times, groups):
        # Each column ascends, so the order of the rows is that of the times.
        if make_splitter.func in (foldwise.GroupTimeSeriesSplit, foldwise.CutoffSplit):
            assert train.max() < test.min()


if __name__ == "__main__":
    run_target(
        test_input,
        (
            bytes([splitter, column]) + text
            for splitter in range(len(SPLITTERS))
            for column in range(len(TIME_COLUMNS))
            for text in SEEDS
        ),
    )
