"""Balanced folds for a Parquet file of 200M rows and 2M groups: time and peak memory, on Linux."""

import resource
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import foldwise
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

N_ROWS = int(float(sys.argv[1])) if len(sys.argv) > 1 else 200_000_000
BATCH_SIZE = 1_000_000


def write_events(path: Path) -> None:
    rng = np.random.default_rng(0)
    with pq.ParquetWriter(path, pa.schema({"user": pa.int64(), "y": pa.int8()})) as writer:
        for _ in range(N_ROWS // BATCH_SIZE):
            users = (rng.random(BATCH_SIZE) ** 2 * (N_ROWS // 100)).astype(np.int64)
            y = (rng.random(BATCH_SIZE) < (users % 5) / 20).astype(np.int8)
            writer.write(pa.table({"user": users, "y": y}))


with tempfile.TemporaryDirectory() as directory:
    write_events(path := Path(directory) / "events.parquet")
    events, timestamps = duckdb.read_parquet(str(path)), [time.perf_counter()]
    counts = pa.table(events.aggregate("user, y, count(*) AS n"))
    timestamps.append(time.perf_counter())
    table = pa.table(
        foldwise.fold_table(counts["user"], counts["y"], counts=counts["n"], random_state=0)
    )
    timestamps.append(time.perf_counter())
    joined = events.join(duckdb.from_arrow(table), 'user = "group"')
    by_fold = np.array(joined.aggregate("fold, count(*), sum(y)").fetchall())[:, 1:]
    timestamps.append(time.perf_counter())

assert by_fold[:, 0].sum() == N_ROWS
print(f"{N_ROWS:,} rows, {len(table):,} groups")
print("aggregate {:.1f} s, fold_table {:.1f} s, join {:.1f} s".format(*np.diff(timestamps)))
print(f"peak resident memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
relative_error = np.abs(by_fold / by_fold.mean(0) - 1).max()
print(f"max relative error of row or positive counts: {relative_error:.0e}")
