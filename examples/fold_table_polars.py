"""Balanced folds by customer in streaming Polars: count, call fold_table, and join back."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from foldwise import fold_table


def add_folds(source: Path, target: Path) -> None:
    orders = pl.scan_parquet(source)
    counts = orders.group_by("customer", "returned").len().collect(engine="streaming")
    table = fold_table(counts["customer"], counts["returned"], counts=counts["len"], random_state=0)
    with_folds = orders.join(pl.LazyFrame(table), left_on="customer", right_on="group", how="left")
    with_folds.sink_parquet(target, engine="streaming")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    customers = rng.geometric(0.005, size=20_000)
    returned = rng.random(len(customers)) < customers % 7 / 20
    with tempfile.TemporaryDirectory() as directory:
        source, target = Path(directory, "orders.parquet"), Path(directory, "with_folds.parquet")
        pl.DataFrame({"customer": customers, "returned": returned}).write_parquet(source)
        add_folds(source, target)
        summary = pl.scan_parquet(target).group_by("fold").agg(pl.len(), pl.mean("returned"))
        print(summary.sort("fold").collect())
