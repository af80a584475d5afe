"""The cases for splits by time, by several keys and by location."""

from typing import Any

import foldwise
import numpy as np
import pandas as pd
from cases import BenchmarkCase, BenchmarkData, M, are_both_partitions
from measure import TimedJob
from sklearn import model_selection


def make_last_event_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    import polars as pl

    events = pl.DataFrame(
        {"user": data.make_groups(data.n_rows // 20), "time": data.rng.permutation(data.n_rows)}
    )
    # With a single event, a user has nothing to train on, and foldwise does not test it.
    events = events.filter(pl.len().over("user") > 1)

    def run_polars() -> Any:
        is_last = events.select(pl.col("time") == pl.col("time").max().over("user")).to_series()
        return [[mask.arg_true().to_numpy().astype(np.int64) for mask in (~is_last, is_last)]]

    return {
        "foldwise": lambda: foldwise.LeaveLastOut(allow_future=True).split(events, groups=events),
        "Polars": run_polars,
    }


def make_series_window_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    from utilsforecast.processing import backtest_splits

    series, day = np.divmod(data.rng.permutation(data.n_rows), 100)
    days = day.astype("M8[D]").astype("M8[ns]")
    panel = pd.DataFrame({"id": series, "day": days, "y": data.rng.random(data.n_rows)})
    cv = foldwise.LeaveLastOut(5, test_size="7d", allow_future=True)
    return {
        "foldwise": lambda: cv.folds(panel, groups=panel[["id", "day"]]).take(panel),
        "utilsforecast": lambda: (
            split[1:] for split in backtest_splits(panel, 5, 7, "id", "day", "D")
        ),
    }


def have_equal_targets(foldwise_job: TimedJob, peer_job: TimedJob) -> bool:
    return all(
        np.array_equal(np.sort(actual["y"]), np.sort(expected["y"]))
        for splits in zip(foldwise_job(), peer_job(), strict=True)
        for actual, expected in zip(*splits, strict=True)
    )


def make_linked_group_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    from scipy import sparse

    n_ids = data.n_rows // 10
    first = data.rng.integers(n_ids, size=data.n_rows)
    second = first // 4 * 4 + data.rng.integers(4, size=data.n_rows)

    def run_scipy() -> Any:
        edges = np.ones(data.n_rows, bool), (first, n_ids + second)
        graph = sparse.coo_array(edges, (2 * n_ids + 4,) * 2)
        groups = sparse.csgraph.connected_components(graph, directed=False)[1][first]
        return model_selection.GroupKFold().split(data.X, groups=groups)

    return {
        "foldwise": lambda: foldwise.GroupKFold().split(
            data.X, groups=foldwise.link_groups(first, second, shared_ids=False)
        ),
        "SciPy, scikit-learn": run_scipy,
    }


def make_crossed_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    import heterosplit

    records = heterosplit.make_synthetic_dataset(
        n_records=data.n_rows,
        n_source_entities=data.n_rows // 100,
        n_destination_entities=data.n_rows // 100,
        self_relation=False,
    ).records
    schema, keys = records.schema, pd.DataFrame(records.columns)
    held_out = {schema.source_type: "source", schema.destination_type: "destination"}
    spec = heterosplit.SplitSpec(
        schema.supervision_edge, schema.roles, "joint_cold_start", holdout=held_out
    )

    def run_heterosplit() -> Any:
        result = heterosplit.split_records(records, spec)
        return [(result.train_indices, result.test_indices)]

    def attach_keys(job: TimedJob) -> TimedJob:
        job.keys = keys.to_numpy()  # type: ignore[attr-defined]
        return job

    cv = foldwise.CrossedSplit([foldwise.GroupKFold(3)] * 2, shared_ids=False)
    return {
        "foldwise": attach_keys(lambda: cv.split(keys, groups=keys)),
        "heterosplit": run_heterosplit,
    }


def have_disjoint_keys(foldwise_job: TimedJob, peer_job: TimedJob) -> bool:
    return not any(
        np.isin(key[test], key[train]).any()
        for job in (foldwise_job, peer_job)
        for train, test in job()
        for key in foldwise_job.keys.T  # type: ignore[attr-defined]
    )


def make_spatial_inputs(data: BenchmarkData, buffer: float = 0) -> tuple[Any, Any]:
    """Return points in 2,500 blocks of side 1, and their splitter."""
    cv = foldwise.SpatialKFold(block_size=1, coordinates="xy", buffer=buffer, random_state=0)
    return data.rng.random((data.n_rows, 2)) * 50, cv


def make_block_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    import verde

    points, cv = make_spatial_inputs(data)
    peer = verde.BlockKFold(spacing=1, shuffle=True, random_state=0)
    return {
        "foldwise": lambda: cv.split(points, groups=points),
        "verde": lambda: peer.split(points),
    }


def make_buffer_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    from scipy.spatial import cKDTree

    points, cv = make_spatial_inputs(data, 0.1)
    tests = [test for _, test in cv.split(points, groups=points)]

    def run_scipy() -> Any:
        for test in tests:
            others = np.delete(np.arange(len(points)), test)
            near = cKDTree(points[test]).query(points[others], distance_upper_bound=0.1, workers=-1)
            yield others[np.isinf(near[0])], test

    return {"foldwise": lambda: cv.split(points, groups=points), "SciPy cKDTree": run_scipy}


STRUCTURED = [
    BenchmarkCase("LeaveLastOut, 20 events a user", M, 2, make_last_event_jobs),
    BenchmarkCase(
        "LeaveLastOut, five 7-day windows, with take",
        M,
        8,
        make_series_window_jobs,
        have_equal_targets,
    ),
    BenchmarkCase(
        "link_groups, then GroupKFold", M, 8, make_linked_group_jobs, are_both_partitions
    ),
    BenchmarkCase(
        "CrossedSplit, nine splits against one", M, 4, make_crossed_jobs, have_disjoint_keys
    ),
    BenchmarkCase("SpatialKFold, 2,500 blocks", M, 100, make_block_jobs, are_both_partitions),
    BenchmarkCase("SpatialKFold, with a buffer", M, 10, make_buffer_jobs),
]
