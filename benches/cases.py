"""The cases that compare.py times. Each gives foldwise's job and its peer's, on the same data."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import foldwise
import numpy as np
import pandas as pd
from measure import TimedJob
from sklearn import model_selection


@dataclass
class BenchmarkData:
    """Rows in random order, with 5 classes and about 80 rows a group."""

    n_rows: int
    # Skewed classes, and groups with sparse 64-bit ids.
    is_skewed: bool = False
    n_columns: int = 20

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @property
    def X(self) -> Any:
        return np.empty((self.n_rows, 0))

    def make_features(self) -> Any:
        return self.rng.random((self.n_rows, 20), np.float32)

    def make_classes(self, n_classes: int = 5) -> Any:
        n_classes = min(n_classes, self.n_rows // 10)
        weights = 1 / np.arange(1, n_classes + 1) ** (2 if self.is_skewed else 0)
        y = self.rng.choice(n_classes, self.n_rows, p=weights / weights.sum())
        y[: 5 * n_classes] = np.arange(5 * n_classes) % n_classes
        return self.rng.permutation(y)

    def make_groups(self, n_groups: int | None = None) -> Any:
        n_groups = n_groups or max(self.n_rows // 80, 10)
        ids = self.rng.integers(2**63, size=n_groups) if self.is_skewed else np.arange(n_groups)
        return self.rng.choice(ids, self.n_rows)


def format_ids(labels: Any) -> Any:
    return "id-" + pd.Series(labels).astype(str)


def have_equal_arrays(foldwise_job: TimedJob, peer_job: TimedJob) -> bool:
    for foldwise_arrays, peer_arrays in zip(foldwise_job(), peer_job(), strict=True):
        pairs = zip(map(np.asarray, foldwise_arrays), map(np.asarray, peer_arrays), strict=True)
        for actual, expected in pairs:
            if actual.dtype != expected.dtype or not np.array_equal(actual, expected):
                return False
    return True


def have_equal_rows(foldwise_job: TimedJob, peer_job: TimedJob) -> bool:
    """For a peer whose test rows come in another order, or in one array per block."""
    return have_equal_arrays(
        foldwise_job,
        lambda: ((a, np.sort(np.hstack(b) if isinstance(b, list) else b)) for a, b in peer_job()),
    )


def are_both_partitions(foldwise_job: TimedJob, peer_job: TimedJob) -> bool:
    """For peers that solve the same problem with other folds: each row is tested once."""
    counts = [
        np.bincount(np.concatenate([test for _, test in job()])) for job in (foldwise_job, peer_job)
    ]
    return bool(np.array_equal(*counts) and (counts[0] == 1).all())


def have_similar_sizes(foldwise_job: TimedJob, peer_job: TimedJob) -> bool:
    """For peers that draw other rows: subset sizes differ by at most 2% of the rows."""
    actual, expected = (
        np.array([list(map(len, split)) for split in job()]) for job in (foldwise_job, peer_job)
    )
    return actual.shape == expected.shape and bool(
        np.abs(actual - expected).max() <= 0.02 * actual[0].sum()
    )


@dataclass
class BenchmarkCase:
    name: str
    n_rows: int
    target: float
    make_jobs: Callable[[BenchmarkData], dict[str, TimedJob]]
    outputs_match: Callable[[TimedJob, TimedJob], bool] = have_equal_arrays
    # The cost of the exhaustive cases grows too fast for more rows than this.
    max_rows: int = 2**32


def make_splitter_case(
    name: str, *args: Any, y: Any = None, groups: Any = None, **options: Any
) -> Any:
    def make_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
        arguments = (data.X, y and y(data), groups and groups(data))

        def make_job(library: Any) -> TimedJob:
            return lambda: getattr(library, name)(*args, **options).split(*arguments)

        jobs = {"foldwise": make_job(foldwise), "scikit-learn": make_job(model_selection)}
        if name in ("StratifiedKFold", "GroupKFold") and not (name == "GroupKFold" and options):
            jobs |= load_optional_peer("thermite-ml", "thermite.model_selection", make_job)
        return jobs

    return make_jobs


def load_optional_peer(
    peer: str, module: str, job: Callable[[Any], TimedJob]
) -> dict[str, TimedJob]:
    try:
        return {peer: job(__import__(module, fromlist=["_"]))}
    except ImportError:
        return {}


def make_predefined_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    folds = data.make_classes()
    return {
        "foldwise": lambda: foldwise.PredefinedSplit(folds).split(),
        "scikit-learn": lambda: model_selection.PredefinedSplit(folds).split(),
    }


def make_holdout_case(stratified: bool) -> Callable[[BenchmarkData], dict[str, TimedJob]]:
    def make_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
        X, y = data.make_features(), data.make_classes().astype(np.float32)
        stratify = y if stratified else None

        def make_job(library: Any) -> TimedJob:
            return lambda: [library.train_test_split(X, y, stratify=stratify, random_state=0)]

        jobs = {"foldwise": make_job(foldwise), "scikit-learn": make_job(model_selection)}
        return jobs | load_optional_peer(
            "scikit-learn-intelex", "sklearnex.model_selection", make_job
        )

    return make_jobs


def make_bootstrap_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    from mlxtend.evaluate import BootstrapOutOfBag

    return {
        "foldwise": lambda: foldwise.BootstrapOutOfBag(5, random_state=0).split(data.X),
        "mlxtend": lambda: BootstrapOutOfBag(5, random_seed=0).split(data.X),
    }


def make_multilabel_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    y = (data.rng.random((data.n_rows, 100)) < np.geomspace(0.3, 0.001, 100)).astype(int)
    peer = MultilabelStratifiedKFold(5, shuffle=True, random_state=0)
    return {
        "foldwise": lambda: foldwise.BalancedKFold(random_state=0).split(data.X, y),
        "iterative-stratification": lambda: peer.split(data.X, y),
    }


def make_balanced_group_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    arguments = data.X, data.make_classes(), data.make_groups()
    peer = model_selection.StratifiedGroupKFold(shuffle=True, random_state=0)
    return {
        "foldwise": lambda: foldwise.BalancedGroupKFold(random_state=0).split(*arguments),
        "scikit-learn": lambda: peer.split(*arguments),
    }


def make_group_holdout_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    arguments = data.X, data.make_classes(), data.make_groups()
    cv = foldwise.BalancedGroupShuffleSplit(1, test_size=0.2, random_state=0)
    peer = model_selection.StratifiedGroupKFold(shuffle=True, random_state=0)
    return {
        "foldwise": lambda: cv.split(*arguments),
        "scikit-learn": lambda: itertools.islice(peer.split(*arguments), 1),
    }


def make_purged_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    from skfolio.model_selection import CombinatorialPurgedCV

    X = np.zeros((data.n_rows, 1))
    peer = CombinatorialPurgedCV(10, 2, purged_size=2, embargo_size=3)
    return {
        "foldwise": lambda: foldwise.PurgedKFold(10, n_test_blocks=2, horizon=2, embargo=3).split(
            X
        ),
        "skfolio": lambda: peer.split(X),
    }


def make_stack_jobs(data: BenchmarkData) -> dict[str, TimedJob]:
    def run_itertools() -> Any:
        rows = itertools.chain.from_iterable(itertools.combinations(range(data.n_rows), 3))
        return [[np.fromiter(rows, np.int64).reshape(-1, 3)]]

    return {
        "foldwise": lambda: [[foldwise.LeavePOut(3).folds(data.n_rows).stack("test")]],
        "np.fromiter": run_itertools,
    }


M = 1_000_000
SEEDED = {"random_state": 0}
SHUFFLED = {"shuffle": True, "random_state": 0}
CLASSES, GROUPS = {"y": BenchmarkData.make_classes}, {"groups": BenchmarkData.make_groups}

DROP_IN = [
    BenchmarkCase("KFold", 10 * M, 5, make_splitter_case("KFold")),
    BenchmarkCase("KFold, shuffled", 10 * M, 10, make_splitter_case("KFold", **SHUFFLED)),
    BenchmarkCase("StratifiedKFold", 10 * M, 20, make_splitter_case("StratifiedKFold", **CLASSES)),
    BenchmarkCase(
        "StratifiedKFold, shuffled",
        10 * M,
        20,
        make_splitter_case("StratifiedKFold", **CLASSES, **SHUFFLED),
    ),
    BenchmarkCase(
        "StratifiedKFold, shuffled, 1,000 classes",
        10 * M,
        100,
        make_splitter_case("StratifiedKFold", y=lambda data: data.make_classes(1000), **SHUFFLED),
    ),
    BenchmarkCase("GroupKFold", 10 * M, 25, make_splitter_case("GroupKFold", **GROUPS)),
    BenchmarkCase(
        "GroupKFold, shuffled", 10 * M, 25, make_splitter_case("GroupKFold", **GROUPS, **SHUFFLED)
    ),
    BenchmarkCase("ShuffleSplit", 10 * M, 5, make_splitter_case("ShuffleSplit", 5, **SEEDED)),
    BenchmarkCase(
        "StratifiedShuffleSplit",
        10 * M,
        18,
        make_splitter_case("StratifiedShuffleSplit", 5, **CLASSES, **SEEDED),
    ),
    BenchmarkCase(
        "GroupShuffleSplit",
        10 * M,
        15,
        make_splitter_case("GroupShuffleSplit", 5, **GROUPS, **SEEDED),
    ),
    BenchmarkCase(
        "LeaveOneGroupOut, 10 groups",
        10 * M,
        8,
        make_splitter_case("LeaveOneGroupOut", groups=lambda data: data.make_groups(10)),
    ),
    BenchmarkCase(
        "LeavePGroupsOut(2), 6 groups",
        10 * M,
        20,
        make_splitter_case("LeavePGroupsOut", 2, groups=lambda data: data.make_groups(6)),
    ),
    BenchmarkCase("PredefinedSplit", 10 * M, 12, make_predefined_jobs),
    BenchmarkCase("TimeSeriesSplit", 10 * M, 1, make_splitter_case("TimeSeriesSplit")),
    BenchmarkCase(
        "StratifiedGroupKFold, shuffled",
        M,
        200,
        make_splitter_case("StratifiedGroupKFold", **CLASSES, **GROUPS, **SHUFFLED),
    ),
    BenchmarkCase(
        "StratifiedKFold, pandas strings",
        M,
        50,
        make_splitter_case("StratifiedKFold", y=lambda data: format_ids(data.make_classes())),
    ),
    BenchmarkCase(
        "GroupKFold, pandas strings",
        M,
        50,
        make_splitter_case("GroupKFold", groups=lambda data: format_ids(data.make_groups())),
    ),
    BenchmarkCase(
        "train_test_split, 20 float32 columns", M, 4, make_holdout_case(stratified=False)
    ),
    BenchmarkCase("train_test_split, stratified", M, 8, make_holdout_case(stratified=True)),
    BenchmarkCase("LeaveOneOut", 10_000, 3, make_splitter_case("LeaveOneOut"), max_rows=10_000),
    BenchmarkCase("LeavePOut(2)", 100, 10, make_splitter_case("LeavePOut", 2), max_rows=100),
]

REPEATED = [
    BenchmarkCase(
        "RepeatedKFold, 2 repeats",
        10 * M,
        10,
        make_splitter_case("RepeatedKFold", n_repeats=2, **SEEDED),
    ),
    BenchmarkCase(
        "RepeatedStratifiedKFold, 2 repeats",
        10 * M,
        20,
        make_splitter_case("RepeatedStratifiedKFold", n_repeats=2, **CLASSES, **SEEDED),
    ),
]

EXTENSIONS = [
    BenchmarkCase("BootstrapOutOfBag", M, 80, make_bootstrap_jobs, have_equal_rows),
    BenchmarkCase(
        "BalancedKFold, 100 labels",
        100_000,
        30,
        make_multilabel_jobs,
        are_both_partitions,
        max_rows=M,
    ),
    BenchmarkCase(
        "BalancedGroupKFold, classes", M, 50, make_balanced_group_jobs, are_both_partitions
    ),
    BenchmarkCase(
        "BalancedGroupShuffleSplit, classes", M, 50, make_group_holdout_jobs, have_similar_sizes
    ),
    BenchmarkCase("PurgedKFold, 10 choose 2", M, 15, make_purged_jobs, have_equal_rows),
    BenchmarkCase("LeavePOut(3), stacked test sets", 400, 20, make_stack_jobs, max_rows=400),
]
