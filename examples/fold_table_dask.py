"""Balanced folds by customer on a Dask cluster: count, call fold_table, and join back."""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster
from foldwise import fold_table


def add_folds(source: Path, target: Path) -> None:
    orders = dd.read_parquet(source)
    # groupby drops missing values by default. Keep them, so that fold_table reports them.
    sizes = orders.groupby(["customer", "returned"], dropna=False).size()
    counts = sizes.compute().reset_index(name="n")
    table = fold_table(counts["customer"], counts["returned"], counts=counts["n"], random_state=0)
    folds = pd.DataFrame(table).rename(columns={"group": "customer"})
    orders.merge(folds, on="customer", how="left").to_parquet(target, write_index=False)


def start_local_cluster() -> LocalCluster:
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    customers = rng.geometric(0.005, size=20_000)
    returned = rng.random(len(customers)) < customers % 7 / 20
    with (
        start_local_cluster() as cluster,
        Client(cluster),
        tempfile.TemporaryDirectory() as directory,
    ):
        source, target = Path(directory, "orders"), Path(directory, "with_folds")
        orders = pd.DataFrame({"customer": customers, "returned": returned})
        dd.from_pandas(orders, npartitions=8).to_parquet(source)
        add_folds(source, target)
        summary = dd.read_parquet(target).groupby("fold")["returned"].agg(["size", "mean"])
        print(summary.compute().sort_index())
