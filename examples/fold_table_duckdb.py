"""Balanced folds by customer in DuckDB: count, call fold_table, and join back."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from foldwise import fold_table


def add_folds(source: Path, target: Path) -> None:
    with duckdb.connect() as db:
        db.read_parquet(str(source)).create_view("orders")
        query = "SELECT customer, returned, count(*) AS n FROM orders GROUP BY ALL"
        counts = pa.table(db.sql(query))
        table = fold_table(
            counts["customer"], counts["returned"], counts=counts["n"], random_state=0
        )
        db.register("folds", pa.table(table))
        # GROUP is a keyword in SQL, so the column's name needs quotes.
        query = 'SELECT orders.*, fold FROM orders LEFT JOIN folds ON customer = folds."group"'
        db.sql(query).write_parquet(str(target))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    customers = rng.geometric(0.005, size=20_000)
    returned = rng.random(len(customers)) < customers % 7 / 20
    with tempfile.TemporaryDirectory() as directory:
        source, target = Path(directory, "orders.parquet"), Path(directory, "with_folds.parquet")
        orders = pa.table({"customer": customers, "returned": returned})
        duckdb.from_arrow(orders).write_parquet(str(source))
        add_folds(source, target)
        with_folds = duckdb.read_parquet(str(target))
        print(
            with_folds.aggregate("fold, count(*) AS n, avg(returned::INT) AS returned").order(
                "fold"
            )
        )
