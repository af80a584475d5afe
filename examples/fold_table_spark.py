"""Balanced folds by customer in PySpark, as the `foldCol` of its CrossValidator. Needs Java.

The label is noise per customer, and the features identify the customer. So Spark's default folds,
which are drawn by row, score well above chance, and folds by customer do not.
"""

import os
import sys

import numpy as np
import pandas as pd
from foldwise import fold_table
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

N_SPLITS = 3
FEATURES = ["a", "b", "c", "d"]


def add_folds(orders: DataFrame) -> DataFrame:
    counts = orders.groupBy("customer", "label").count().toPandas()
    table = fold_table(
        counts["customer"],
        counts["label"],
        counts=counts["count"],
        n_splits=N_SPLITS,
        random_state=0,
    )
    # The schema is positional, so it also renames the column "group".
    folds = orders.sparkSession.createDataFrame(pd.DataFrame(table), "customer long, fold int")
    return orders.join(F.broadcast(folds), "customer", "left")


def make_orders(spark: SparkSession) -> DataFrame:
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(rng.normal(size=(400, len(FEATURES))), columns=FEATURES)
    customers = customers.assign(customer=range(400), label=rng.integers(2, size=400))
    orders = spark.createDataFrame(customers.iloc[rng.integers(400, size=4_000)])
    return VectorAssembler(inputCols=FEATURES, outputCol="features").transform(orders)


def check_folds(with_folds: DataFrame, n_rows: int) -> None:
    rows = with_folds.select("customer", "label", "fold").toPandas()
    assert len(rows) == rows["fold"].count() == n_rows, "a row was lost, or has no fold"
    assert rows.groupby("customer")["fold"].nunique().max() == 1, "a customer is in two folds"
    proportions = pd.crosstab(rows["fold"], rows["label"], normalize="columns")
    assert np.allclose(proportions, 1 / N_SPLITS, atol=0.01), "the folds are not balanced"


def cross_validate_accuracy(orders: DataFrame, fold_column: str = "") -> float:
    validator = CrossValidator(
        estimator=DecisionTreeClassifier(maxDepth=12, seed=0),
        estimatorParamMaps=[{}],
        evaluator=MulticlassClassificationEvaluator(metricName="accuracy"),
        numFolds=N_SPLITS,
        foldCol=fold_column,
        seed=0,
    )
    return validator.fit(orders).avgMetrics[0]


if __name__ == "__main__":
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    with (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .getOrCreate()
    ) as spark:
        spark.sparkContext.setLogLevel("ERROR")
        orders = make_orders(spark)
        with_folds = add_folds(orders).cache()
        check_folds(with_folds, orders.count())
        by_row, by_customer = (
            cross_validate_accuracy(with_folds),
            cross_validate_accuracy(with_folds, "fold"),
        )
        print(f"accuracy on noise: {by_row:.2f} by row, {by_customer:.2f} by customer")
        assert by_row > 0.7
        assert abs(by_customer - 0.5) < 0.1
