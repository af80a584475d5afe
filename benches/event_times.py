"""The cases that split an event log, whose times are unsorted and nearly all distinct."""

import itertools
from typing import Any

import foldwise
import numpy as np
import pandas as pd
from cases import BenchmarkCase, BenchmarkData, M
from measure import TimedJob

CUTOFF = pd.Timestamp("2024-08-01")


def make_timestamps(data: BenchmarkData) -> Any:
    """Return times in 2023 and 2024."""
    microseconds = data.rng.integers(731 * 86_400 * 10**6, size=data.n_rows)
    return pd.Series(np.datetime64("2023-01-01", "us") + microseconds.astype("m8[us]"))


def split_by_mask(is_test: Any) -> list[Any]:
    return [np.flatnonzero(~is_test), np.flatnonzero(is_test)]


def make_cutoff_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    times = make_timestamps(data)
    return {
        "foldwise": lambda: foldwise.CutoffSplit(CUTOFF).split(times, groups=times),
        "pandas": lambda: [split_by_mask(times >= CUTOFF)],
    }


def make_month_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    times = make_timestamps(data)
    cv = foldwise.GroupTimeSeriesSplit(5, test_size="1mo")

    def run_pandas() -> Any:
        end = (times.max().to_period("M") + 1).start_time
        for start, stop in itertools.pairwise(pd.date_range(end=end, periods=6, freq="MS")):
            yield np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < stop))

    return {"foldwise": lambda: cv.split(times, groups=times), "pandas": run_pandas}


def make_hold_out_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    times, values = make_timestamps(data), data.rng.random(data.n_rows)

    def run_pandas() -> Any:
        is_test = (times > times.quantile(0.75, interpolation="lower")).to_numpy()
        return [[values[~is_test], values[is_test]]]

    return {
        "foldwise": lambda: [foldwise.train_test_split(values, groups=times, shuffle=False)],
        "pandas": run_pandas,
    }


def make_last_window_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    users = data.make_groups(data.n_rows // 20)
    events = pd.DataFrame({"user": users, "day": 731 * data.rng.random(data.n_rows)})
    # A user with no earlier events has nothing to train on, and foldwise does not test it.
    days = events.groupby("user")["day"]
    events = events[days.transform("max") - days.transform("min") > 30]
    cv = foldwise.LeaveLastOut(test_size=30.0, allow_future=True)

    def run_pandas() -> Any:
        return [split_by_mask(events["day"] > events.groupby("user")["day"].transform("max") - 30)]

    return {"foldwise": lambda: cv.split(events, groups=events), "pandas": run_pandas}


def make_datetime_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    times = make_timestamps(data).to_numpy().tolist()
    return {
        "foldwise": lambda: foldwise.CutoffSplit(CUTOFF).split(times, groups=times),
        "pandas": lambda: [split_by_mask(pd.to_datetime(times) >= CUTOFF)],
    }


EVENT_TIMES = [
    BenchmarkCase("CutoffSplit, one cut-off", 5 * M, 2, make_cutoff_jobs),
    BenchmarkCase("GroupTimeSeriesSplit, five months", 5 * M, 4, make_month_jobs),
    BenchmarkCase("train_test_split by time", 5 * M, 2, make_hold_out_jobs),
    BenchmarkCase("LeaveLastOut, a float size", 5 * M, 2, make_last_window_jobs),
    BenchmarkCase("CutoffSplit, Python datetimes", 5 * M, 1, make_datetime_jobs),
]
