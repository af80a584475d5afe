"""Add a fold column in a streaming Polars query, which never holds all the rows."""

import tempfile

import numpy as np
import polars as pl
from foldwise import hash_folds

fold = pl.col("customer").map_batches(
    lambda keys: pl.Series(hash_folds(keys, 5)), return_dtype=pl.Int8, is_elementwise=True
)

with tempfile.TemporaryDirectory() as directory:
    customers = [f"c{number}" for number in np.random.default_rng(0).integers(900, size=200_000)]
    pl.DataFrame({"customer": customers}).write_parquet(
        f"{directory}/orders", row_group_size=20_000
    )

    query = pl.scan_parquet(f"{directory}/orders").with_columns(fold=fold)
    query.sink_parquet(f"{directory}/with_folds", engine="streaming")

    with_folds = pl.read_parquet(f"{directory}/with_folds")
    print("same folds as one call:", np.array_equal(with_folds["fold"], hash_folds(customers, 5)))
