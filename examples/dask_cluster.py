"""On a Dask cluster: add a fold column to partitioned data, and cross-validate a task per split."""

import tempfile

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster
from foldwise import Folds, StratifiedKFold, cross_val_score, hash_folds
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB


def assign_folds(partition: pd.DataFrame) -> pd.DataFrame:
    return partition.assign(fold=hash_folds(partition["customer"], 5))


def add_fold_column(directory: str) -> None:
    customers = [f"c{number}" for number in np.random.default_rng(0).integers(900, size=20_000)]
    orders = pd.DataFrame({"customer": customers})
    dd.from_pandas(orders, npartitions=8).to_parquet(f"{directory}/orders")

    stored = dd.read_parquet(f"{directory}/orders")
    # Without `meta`, Dask would call the function on placeholder rows that include a missing key.
    stored.map_partitions(assign_folds, meta=assign_folds(stored.head(0))).to_parquet(
        f"{directory}/with_folds"
    )

    result = pd.read_parquet(f"{directory}/with_folds").sort_index()
    print("same folds as one process:", np.array_equal(result["fold"], hash_folds(customers, 5)))


def score_split(folds: Folds, index: int, X: np.ndarray, y: np.ndarray) -> float:
    train, test = folds[index]
    return GaussianNB().fit(X[train], y[train]).score(X[test], y[test])


def cross_validate_on_cluster(client: Client) -> None:
    X, y = load_digits(return_X_y=True)
    cv = StratifiedKFold(shuffle=True, random_state=0)
    folds = cv.folds(X, y)
    shared_folds, *data = client.scatter([folds, X, y], broadcast=True)

    tasks = [client.submit(score_split, shared_folds, index, *data) for index in range(len(folds))]

    expected = cross_val_score(GaussianNB(), X, y, cv=cv)
    print("same scores as one process:", np.array_equal(client.gather(tasks), expected))


if __name__ == "__main__":
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as directory,
    ):
        add_fold_column(directory)
        cross_validate_on_cluster(client)
