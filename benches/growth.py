"""Time each public name at ten and a hundred times the size, along each axis in turn.

A step of ten should cost at most about ten times as much, and far less where the input and the
output stay as large, as they do with more groups or classes.
"""

import argparse
import pickle
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import foldwise as fw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from measure import (
    TimedJob,
    consume_results,
    describe_machine,
    format_duration,
    format_table_header,
    format_table_row,
    measure_min_seconds,
)
from scipy import sparse
from sklearn.dummy import DummyClassifier

BASE_SIZES = {
    "rows": 100_000,
    "groups": 1000,
    "classes": 5,
    "folds": 5,
    "repeats": 2,
    "columns": 3,
    "characters": 10,
}


class DataFactory(dict[str, int]):
    """Makes data of the given sizes, and records which of them a case reads."""

    def __init__(self, sizes: dict[str, int]) -> None:
        super().__init__(sizes)
        self.used_axes: set[str] = set()
        self.rng = np.random.default_rng(0)

    def __getitem__(self, axis: str) -> int:
        self.used_axes.add(axis)
        return super().__getitem__(axis)

    def make_labels(self, axis: str) -> Any:
        return self.rng.permutation(self["rows"]) % self[axis]

    def make_text(self, axis: str) -> Any:
        names = [str(label).rjust(self["characters"], "x") for label in range(self[axis])]
        return np.array(names, object)[self.make_labels(axis)]

    def make_dates(self) -> Any:
        return self.make_labels("groups").astype("M8[D]")

    def make_numbers(self) -> Any:
        return self.rng.random((self["rows"], self["columns"]))

    def make_frame(self) -> Any:
        return (
            pd.DataFrame(self.make_numbers())
            .rename(columns=str)
            .assign(name=self.make_text("groups"))
        )

    def make_keys(self, n_columns: int) -> list[Any]:
        return [self.make_labels("groups") for _ in range(n_columns)]

    def get_reduced_row_count(self) -> int:
        """For the exhaustive splitters, whose output is quadratic."""
        return round(self["rows"] ** 0.5)


ColumnFactory = Callable[[DataFactory], Any]
BenchmarkCase = Callable[[DataFactory], TimedJob]

TARGETS: dict[str, ColumnFactory] = {
    "classes": lambda data: data.make_labels("classes"),
    "text": lambda data: data.make_text("classes"),
    "continuous": lambda data: data.rng.random(data["rows"]),
    "labels": lambda data: data.make_numbers() < 0.1,
    "sparse labels": lambda data: sparse.csr_array(data.make_numbers() < 1 / data["columns"]),
    "several targets": DataFactory.make_numbers,
}
GROUPS: dict[str, ColumnFactory] = {
    "ids": lambda data: data.make_labels("groups") * 2**40,
    "text": lambda data: data.make_text("groups"),
    "NumPy text": lambda data: data.make_text("groups").astype(str),
    "Arrow text": lambda data: pa.array(data.make_text("groups")),
    "Polars text": lambda data: pl.Series(data.make_text("groups").tolist()),
    "categories": lambda data: pd.Categorical(data.make_text("groups")),
    "tuples": lambda data: pd.Series(
        map(tuple, np.transpose(data.make_keys(data["columns"])).tolist())
    ),
}
CONTAINERS: dict[str, ColumnFactory] = {
    "NumPy": DataFactory.make_numbers,
    "Fortran order": lambda data: np.asfortranarray(data.make_numbers()),
    "pandas": DataFactory.make_frame,
    "Polars": lambda data: pl.from_pandas(data.make_frame()),
    "Arrow": lambda data: pa.table(data.make_frame()),
    "CSR": lambda data: sparse.csr_array(data.make_numbers()),
    "list": lambda data: data.make_text("groups").tolist(),
}
CLASSES, IDS = TARGETS["classes"], GROUPS["ids"]
SEEDED = {"random_state": 0}
SHUFFLED = {"shuffle": True} | SEEDED


def make_split_case(
    make: ColumnFactory, y: ColumnFactory | None = None, groups: ColumnFactory | None = None
) -> BenchmarkCase:
    def make_job(data: DataFactory) -> TimedJob:
        cv, arguments = (
            make(data),
            (np.empty((data["rows"], 0)), y and y(data), groups and groups(data)),
        )
        return lambda: cv.split(*arguments)

    return make_job


def bind_folds(splitter_class: Any, **options: Any) -> ColumnFactory:
    return lambda data: splitter_class(data["folds"], **options)


def bind_folds_and_repeats(splitter_class: Any) -> ColumnFactory:
    return lambda data: splitter_class(n_splits=data["folds"], n_repeats=data["repeats"], **SEEDED)


def bind_repeats(splitter_class: Any, **options: Any) -> ColumnFactory:
    return lambda data: splitter_class(data["repeats"], **options, **SEEDED)


def make_call_case(
    function: Any, *positional: ColumnFactory, **named: ColumnFactory
) -> BenchmarkCase:
    def make_job(data: DataFactory) -> TimedJob:
        args, kwargs = (
            [make(data) for make in positional],
            {k: make(data) for k, make in named.items()},
        )
        return lambda: [function(*args, **kwargs)]

    return make_job


def make_grouped_folds(data: DataFactory) -> Any:
    cv = fw.BalancedGroupKFold(data["folds"], n_repeats=data["repeats"], **SEEDED)
    return cv.folds(data["rows"], groups=IDS(data))


def make_label_intervals(data: DataFactory) -> Any:
    starts = data.make_labels("groups")
    return np.c_[starts, starts + data.rng.integers(2, size=len(starts))]


def make_events(data: DataFactory) -> Any:
    return np.c_[
        data.make_labels("groups") * (data.rng.random(data["rows"]) < 0.9),
        data.rng.integers(10**6, size=data["rows"]),
    ]


def make_coordinates(data: DataFactory) -> Any:
    return data.rng.random((data["rows"], 2)) * data["groups"] ** 0.5


def make_vectors(data: DataFactory) -> Any:
    return data.rng.normal(size=(data.get_reduced_row_count(), 32))


def draw_plot(*arguments: Any) -> None:
    from matplotlib import pyplot

    fw.plot_splits(*arguments).figure.canvas.draw()
    pyplot.close()


def make_scoring_case(function: Any) -> BenchmarkCase:
    return make_call_case(
        function,
        lambda _: DummyClassifier(),
        DataFactory.make_numbers,
        CLASSES,
        groups=IDS,
        cv=GROUPED,
    )


def make_take_case(make: ColumnFactory) -> BenchmarkCase:
    def make_job(data: DataFactory) -> TimedJob:
        X, folds = make(data), fw.KFold(data["folds"], **SHUFFLED).folds(data["rows"])
        return lambda: folds.take(X)

    return make_job


GROUPED = bind_folds(fw.GroupKFold)
AUDIT_ARGUMENTS = GROUPED, lambda data: np.empty((data["rows"], 0)), CLASSES, IDS
SPATIAL = {"block_size": 1, "coordinates": "xy"} | SEEDED
COSINE = {"metric": "cosine", "threshold": 0.9}

CASES: dict[str, BenchmarkCase] = {
    "KFold": make_split_case(bind_folds(fw.KFold, **SHUFFLED)),
    **{
        f"StratifiedKFold, {name}": make_split_case(
            bind_folds(fw.StratifiedKFold, **SHUFFLED), TARGETS[name]
        )
        for name in ("classes", "text")
    },
    **{
        f"GroupKFold, {name}": make_split_case(GROUPED, None, make) for name, make in GROUPS.items()
    },
    "StratifiedGroupKFold": make_split_case(bind_folds(fw.StratifiedGroupKFold), CLASSES, IDS),
    "RepeatedKFold": make_split_case(bind_folds_and_repeats(fw.RepeatedKFold)),
    "RepeatedStratifiedKFold": make_split_case(
        bind_folds_and_repeats(fw.RepeatedStratifiedKFold), CLASSES
    ),
    "PredefinedSplit": make_split_case(lambda data: fw.PredefinedSplit(data.make_labels("folds"))),
    "ShuffleSplit": make_split_case(bind_repeats(fw.ShuffleSplit)),
    "StratifiedShuffleSplit": make_split_case(bind_repeats(fw.StratifiedShuffleSplit), CLASSES),
    "GroupShuffleSplit": make_split_case(bind_repeats(fw.GroupShuffleSplit), None, IDS),
    "BootstrapOutOfBag": make_split_case(
        bind_repeats(fw.BootstrapOutOfBag, stratify=True), CLASSES
    ),
    "GroupBootstrapOutOfBag": make_split_case(bind_repeats(fw.GroupBootstrapOutOfBag), None, IDS),
    **{
        f"{splitter_class.__name__}, {name}": make_split_case(make(splitter_class), y, groups)
        for splitter_class, make, groups in [
            (fw.BalancedKFold, bind_folds_and_repeats, None),
            (fw.BalancedGroupKFold, bind_folds_and_repeats, IDS),
            (fw.BalancedShuffleSplit, bind_repeats, None),
            (fw.BalancedGroupShuffleSplit, bind_repeats, IDS),
        ]
        for name, y in TARGETS.items()
        if name != "text"
    },
    "TimeSeriesSplit": make_split_case(bind_folds(fw.TimeSeriesSplit)),
    "GroupTimeSeriesSplit": make_split_case(
        bind_folds(fw.GroupTimeSeriesSplit, test_size="1d", max_train_size="3d"),
        None,
        DataFactory.make_dates,
    ),
    "GroupTimeSeriesSplit, every window": make_split_case(
        lambda _: fw.GroupTimeSeriesSplit(None, test_size=1, max_train_size=3),
        None,
        DataFactory.make_dates,
    ),
    "CutoffSplit": make_split_case(
        lambda data: fw.CutoffSplit(
            np.arange(1, data["folds"] + 1).astype("M8[D]"), test_size="1d"
        ),
        None,
        DataFactory.make_dates,
    ),
    "LeaveLastOut": make_split_case(
        lambda data: fw.LeaveLastOut(data["repeats"], allow_future=True), None, make_events
    ),
    "PurgedKFold": make_split_case(bind_folds(fw.PurgedKFold, horizon=2)),
    "PurgedGroupKFold": make_split_case(
        bind_folds(fw.PurgedGroupKFold, horizon="1d"), None, DataFactory.make_dates
    ),
    "PurgedGroupKFold, label ends": make_split_case(
        bind_folds(fw.PurgedGroupKFold), None, make_label_intervals
    ),
    "backtest_paths": make_call_case(
        lambda cv: cv.backtest_paths(),
        lambda data: fw.PurgedKFold(round((10 * data["folds"]) ** 0.5), n_test_blocks=2),
    ),
    "combine_groups": make_call_case(
        lambda keys: fw.combine_groups(*keys), lambda data: data.make_keys(data["columns"])
    ),
    "link_groups": make_call_case(
        lambda keys: fw.link_groups(*keys, shared_ids=False),
        lambda data: data.make_keys(data["columns"]),
    ),
    "link_groups, one chain": make_call_case(
        lambda rows: fw.link_groups(rows // 2, (rows + 1) // 2, shared_ids=False),
        lambda data: data.make_labels("rows"),
    ),
    "CrossedSplit": make_split_case(
        lambda data: fw.CrossedSplit([GROUPED(data), fw.GroupKFold(2)], shared_ids=False),
        None,
        lambda data: np.transpose(data.make_keys(2)),
    ),
    "SpatialKFold": make_split_case(
        bind_folds(fw.SpatialKFold, buffer=0, **SPATIAL), None, make_coordinates
    ),
    "SpatialKFold, buffer": make_split_case(
        bind_folds(fw.SpatialKFold, buffer=0.1, **SPATIAL), None, make_coordinates
    ),
    "find_similar_pairs": make_call_case(partial(fw.find_similar_pairs, **COSINE), make_vectors),
    "link_pairs": make_call_case(
        lambda pairs: fw.link_pairs(pairs, len(pairs)),
        lambda data: data.rng.integers(data["rows"], size=(data["rows"], 2)),
    ),
    "SimilarityKFold": make_call_case(
        lambda X: fw.SimilarityKFold(**COSINE, **SEEDED).folds(X, groups=X), make_vectors
    ),
    "LeaveOneOut": lambda data: partial(fw.LeaveOneOut().folds, data.get_reduced_row_count()),
    "LeavePOut": make_call_case(
        lambda n: fw.LeavePOut(2).folds(n).stack("test"), DataFactory.get_reduced_row_count
    ),
    "LeaveOneGroupOut": make_split_case(
        lambda _: fw.LeaveOneGroupOut(), None, lambda data: data.make_labels("folds")
    ),
    "LeavePGroupsOut": make_call_case(
        lambda g: fw.LeavePGroupsOut(2).folds(len(g), groups=g)[-1], GROUPS["ids"]
    ),
    "ExhaustiveSplit": make_call_case(
        lambda n: fw.ExhaustiveSplit().folds(n)[-1], lambda data: data["rows"] // 10
    ),
    "HashKFold": make_split_case(
        lambda data: fw.HashKFold(data["folds"] // 5 + 1), None, GROUPS["text"]
    ),
    **{f"hash_folds, {name}": make_call_case(fw.hash_folds, make) for name, make in GROUPS.items()},
    "fold_table": make_call_case(
        fw.fold_table, GROUPS["text"], CLASSES, n_splits=lambda data: data["folds"]
    ),
    "fold_table, previous": make_call_case(
        fw.fold_table,
        IDS,
        CLASSES,
        previous=lambda data: fw.fold_table(IDS(data)[: data["groups"] // 2]),
    ),
    "Folds.fold_ids": make_call_case(
        lambda folds: folds.fold_ids(),
        lambda data: GROUPED(data).folds(data["rows"], groups=IDS(data)),
    ),
    "Folds.test": make_call_case(
        lambda folds: list(map(folds.test, range(len(folds)))), make_grouped_folds
    ),
    **{
        f"Folds.test, {name}": make_call_case(
            lambda folds: [len(folds.test(index)) for index in range(len(folds))],
            lambda data, make=make, groups=groups: make(data).folds(
                data["rows"], groups=groups(data)
            ),
        )
        for name, make, groups in [
            ("every group", lambda _: fw.LeaveOneGroupOut(), IDS),
            (
                "every window",
                lambda _: fw.GroupTimeSeriesSplit(None, test_size=1),
                DataFactory.make_dates,
            ),
            (
                "every block",
                lambda data: fw.PurgedGroupKFold(data["groups"] // 2),
                make_label_intervals,
            ),
        ]
    },
    "Folds, reversed": make_call_case(
        lambda folds: sum(1 for _ in reversed(folds)), make_grouped_folds
    ),
    "Folds, pickled": make_call_case(
        lambda folds: pickle.loads(pickle.dumps(folds))[-1], make_grouped_folds
    ),
    **{f"Folds.take, {name}": make_take_case(make) for name, make in CONTAINERS.items()},
    **{
        f"train_test_split, {name}": make_call_case(fw.train_test_split, make)
        for name, make in CONTAINERS.items()
    },
    "train_test_split, stratified": make_call_case(fw.train_test_split, CLASSES, stratify=CLASSES),
    "train_val_test_split": make_call_case(
        fw.train_val_test_split, CLASSES, stratify=CLASSES, groups=IDS
    ),
    "check_cv": make_call_case(
        fw.check_cv, lambda _: 5, TARGETS["text"], classifier=lambda _: True
    ),
    "cross_val_score": make_scoring_case(fw.cross_val_score),
    "cross_validate": make_scoring_case(fw.cross_validate),
    "cross_val_predict": make_scoring_case(fw.cross_val_predict),
    "out_of_fold_predictions": make_scoring_case(fw.out_of_fold_predictions),
    "evaluate_models": make_scoring_case(partial(fw.evaluate_models, progress=False)),
    "score_interval": make_call_case(
        fw.score_interval,
        lambda data: data.rng.random(data["folds"] * data["repeats"]),
        make_grouped_folds,
    ),
    "audit": make_call_case(fw.audit, *AUDIT_ARGUMENTS, times=DataFactory.make_dates),
    "audit, printed": make_call_case(
        lambda *arguments: str(fw.audit(*arguments)), *AUDIT_ARGUMENTS
    ),
    "audit, labels": make_call_case(
        fw.audit, *AUDIT_ARGUMENTS[:2], TARGETS["labels"], GROUPS["text"]
    ),
    "plot_splits": make_call_case(draw_plot, *AUDIT_ARGUMENTS),
}


def measure_after_warmup(job: TimedJob) -> float:
    # The first run includes imports and, on a virtual machine, page faults on the host.
    consume_results(job)
    return measure_min_seconds(job, 0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", default="", help="a regular expression for the names to run")
    parser.add_argument("--axis", choices=BASE_SIZES, help="scale only this axis")
    options = parser.parse_args()
    # The largest sizes leave classes rare and groups few.
    warnings.simplefilter("ignore")
    print(format_table_header(["Case", "Axis", "Base time", "First step", "Second step"]))
    for name, case in CASES.items():
        if not re.search(options.case, name):
            continue
        shape = DataFactory(BASE_SIZES)
        first = measure_after_warmup(case(shape))
        for axis in (each for each in BASE_SIZES if each in shape.used_axes):
            if options.axis not in (None, axis):
                continue
            second, third = (
                measure_after_warmup(
                    case(DataFactory(BASE_SIZES | {axis: BASE_SIZES[axis] * step}))
                )
                for step in (10, 100)
            )
            steps = f"{second / first:.1f}x", f"{third / second:.1f}x"
            print(format_table_row([name, axis, format_duration(first), *steps]), flush=True)
    print(f"\n{describe_machine()}")


if __name__ == "__main__":
    main()
