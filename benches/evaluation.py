"""`evaluate_models` and `out_of_fold_predictions` against scikit-learn, after checking the outputs.

Pass --cpu to compare CPU time, on a machine that is not quiet.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import foldwise as fw
import numpy as np
import pandas as pd
from measure import describe_machine, format_duration, format_table_header, format_table_row
from sklearn import datasets
from sklearn import model_selection as sk
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import ComplementNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

SCORING = ["accuracy", "roc_auc"]
SECONDS_PER_CASE = 1.5
get_time = time.process_time if "--cpu" in sys.argv else time.perf_counter
# The name, the target ratio, scikit-learn's call, foldwise's call, and a check of their results.
BenchmarkCase = tuple[str, int, Callable, Callable, Callable]


def make_table(row_count):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(row_count, 8))
    codes = rng.integers(8, size=(row_count, 4))
    y = (numbers[:, 0] - numbers[:, 1] + (codes[:, 0] < 3) + rng.normal(size=row_count) > 0) * 1
    numbers[rng.random(numbers.shape) < 0.05] = np.nan
    numeric = {f"number_{index}": column for index, column in enumerate(numbers.T)}
    levels = np.array([f"level {code}" for code in range(8)])
    categorical = {f"category_{index}": levels[column] for index, column in enumerate(codes.T)}
    preprocessor = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), list(numeric)),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(categorical)),
    )
    return pd.DataFrame(numeric | categorical), y, preprocessor


def make_texts(row_count):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=row_count)
    ranks = rng.zipf(1.3, size=(row_count, 40)) % 20_000
    ranks += y[:, None] * (rng.random(ranks.shape) < 0.1)
    return [" ".join(f"word{rank}" for rank in row) for row in ranks], y, TfidfVectorizer()


def make_evaluation_case(name, X, y, preprocessor, estimators) -> BenchmarkCase:
    models = {type(each).__name__: make_pipeline(preprocessor, each) for each in estimators}

    def run_sklearn():
        return {
            name: (
                sk.cross_validate(model, X, y, cv=5, scoring=SCORING),
                sk.cross_val_predict(model, X, y, cv=5, method="predict_proba"),
            )
            for name, model in models.items()
        }

    def run_foldwise():
        evaluation = fw.evaluate_models(models, X, y, cv=5, scoring=SCORING, progress=False)
        return evaluation.scores, {name: evaluation.get_predictions(name) for name in models}

    def check_results(expected, actual):
        scores, tables = actual
        for name, (results, probabilities) in expected.items():
            for metric in SCORING:
                own_scores = scores[metric][scores["model"] == name]
                assert np.array_equal(own_scores, results[f"test_{metric}"])
            table = tables[name]
            assert np.array_equal(table["probability_1"], probabilities[table["row"], 1])

    return f"`evaluate_models`, 3 models, {name}", 3, run_sklearn, run_foldwise, check_results


def make_prediction_case(name, model, X, y, method="predict", cv=5) -> BenchmarkCase:
    def check_results(expected, actual):
        assert np.array_equal(actual["prediction"], expected[actual["row"]])

    peer, ours = (
        partial(function, model, X, y, cv=cv, method=method)
        for function in (sk.cross_val_predict, fw.out_of_fold_predictions)
    )
    return f"`out_of_fold_predictions`, {name}", 1, peer, ours, check_results


def make_score_case(name, model, X, y) -> BenchmarkCase:
    peer, ours = (partial(library.cross_val_score, model, X, y) for library in (sk, fw))
    return f"`cross_val_score`, {name}", 1, peer, ours, np.testing.assert_array_equal


def generate_cases() -> Iterator[BenchmarkCase]:
    tree = DecisionTreeClassifier(max_depth=5, random_state=0)
    dense_models = [LogisticRegression(), LinearDiscriminantAnalysis(), tree]
    for row_count in (1_000, 20_000):
        name = f"{row_count:,} rows of mixed columns"
        yield make_evaluation_case(name, *make_table(row_count), dense_models)
    text_models = [LogisticRegression(), MultinomialNB(), ComplementNB()]
    yield make_evaluation_case("TF-IDF of 3,000 texts", *make_texts(3_000), text_models)
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield make_evaluation_case("scaled breast cancer data", X, y, StandardScaler(), dense_models)

    X, y = datasets.load_iris(return_X_y=True)
    yield make_prediction_case("a constant on iris", DummyRegressor(), X, y)
    yield make_prediction_case("naive Bayes on iris", GaussianNB(), X, y, "predict_proba")
    yield make_prediction_case("ridge on iris, leave-one-out", Ridge(), X, y, cv=sk.LeaveOneOut())
    yield make_score_case("naive Bayes on iris", GaussianNB(), X, y)
    frame, y, preprocessor = make_table(5_000)
    pipeline = make_pipeline(preprocessor, LogisticRegression())
    yield make_prediction_case("a pipeline on 5,000 rows", pipeline, frame, y, "predict_proba")
    X, y = datasets.make_regression(200_000, 20, random_state=0)
    yield make_prediction_case("ridge on 200,000 rows", Ridge(), X, y)
    yield make_prediction_case("a constant on 200,000 rows", DummyRegressor(), X, y)
    yield make_score_case("ridge on 200,000 rows", Ridge(), X, y)


def measure_pair(*functions: Callable) -> list[float]:
    """Return the least time of each function, over at least two alternating runs."""
    times = []
    while len(times) < 2 or np.sum(times) < SECONDS_PER_CASE:
        times.append([])
        for function in functions:
            start = get_time()
            function()
            times[-1].append(get_time() - start)
    return np.min(times, axis=0).tolist()


if __name__ == "__main__":
    print(describe_machine("scikit-learn", "pandas"), end="\n\n")
    print(
        format_table_header(
            ["Case, 5 folds unless named", "scikit-learn", "foldwise", "Ratio", "Target"]
        )
    )
    for name, target, peer, ours, check_results in generate_cases():
        check_results(peer(), ours())
        times = measure_pair(peer, ours)
        ratio = f"{times[0] / times[1]:.2f}x"
        print(
            format_table_row([name, *map(format_duration, times), ratio, f"{target}x"]), flush=True
        )
