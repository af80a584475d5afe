"""Parses text as the cut-offs of `CutoffSplit`, and splits with them.

The first byte selects the sizes, the second the times, and the rest is cut-offs, separated by "|".
"""

from functools import partial

from harness import foldwise, run_target
from time_columns import TIME_COLUMNS, check_splits

SIZES = [
    {},
    {"test_size": 2, "gap": 1},
    {"test_size": "1mo", "gap": "1d"},
    {"test_size": "19998y", "max_train_size": "36h"},
]
SEEDS = [
    b"2024-03",
    b"2024-02-29|20240301T000001",
    b"2024-02-29 23:59:59.999999999",
    b"2011-12-30T12:00|2012-01-02",
    b"2012-03-25T02:30|2012-03-26T00:00+02:00[Europe/Paris]",
    b"-009999-01-02T01:59:59Z|9999-12-30T22:00:00-00:00",
]


def test_input(data: bytes) -> None:
    if len(data) < 2:
        return
    sizes, times = SIZES[data[0] % len(SIZES)], TIME_COLUMNS[data[1] % len(TIME_COLUMNS)]
    cutoffs = data[2:].decode(errors="surrogateescape").split("|")
    splits = check_splits(partial(foldwise.CutoffSplit, cutoffs, **sizes), times, times)
    # Each column ascends, so the order of the rows is that of the times.
    assert all(train.max() < test.min() for train, test in splits)
    test_starts = [test.min() for _, test in splits]
    assert test_starts == sorted(test_starts)


if __name__ == "__main__":
    run_target(
        test_input,
        (
            bytes([sizes, column]) + text
            for sizes in range(len(SIZES))
            for column in range(len(TIME_COLUMNS))
            for text in SEEDS
        ),
    )
