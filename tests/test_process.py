"""Forks, interpreter exit, interrupts and memory."""

import itertools
import sys
import tracemalloc
import weakref

import foldwise as fw
import numpy as np
import pytest
from foldwise._containers import read_table
from helpers import (
    run_python,
)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
LARGE = 600_000


@linux_only
def test_splits_are_equal_before_and_after_fork():
    assert run_python("""
        import os, foldwise as fw
        def sum_first_indices():
            splits = fw.ShuffleSplit(3, random_state=0).split(range(10**6))
            return sum(int(test[0]) for _, test in splits)
        before = sum_first_indices()
        if (child := os.fork()) == 0:
            os._exit(int(sum_first_indices() != before))
        print(os.waitpid(child, 0)[1], sum_first_indices() == before)
    """).split() == ["0", "True"]


def test_times_mutated_after_encoding_raise():
    times = np.arange(10.0)
    table = read_table(times, "groups")
    table.to_key_column().encode()
    times[:] = times[::-1]
    with pytest.raises(ValueError, match="changed while they were read"):
        fw.GroupTimeSeriesSplit(test_size=1.0, min_train_size=2).folds(10, groups=table)


# Without an interrupt, each call exceeds the timeout of run_python.
LONG_RUNNING_CALLS = [
    "collections.deque(fw.LeavePOut(9).split(range(100)), 0)",
    "fw.ShuffleSplit(10**9).folds(10**7)",
    "fw.StratifiedGroupKFold(20_000).folds(rows, rows % 2, rows)",
    "fw.LeavePOut(10**8).folds(2 * 10**8)",
    "fw.BootstrapOutOfBag(10**12, random_state=0).folds(1000)[-1]",
    "fw.LeavePGroupsOut(2).folds(rows, groups=rows)[:10**7].stack('test')",
    "fw.LeavePOut(30).folds(10**9)[::10**200][:10**6].stack('test')",
]


@linux_only
@pytest.mark.parametrize("call", LONG_RUNNING_CALLS)
def test_keyboard_interrupt_cancels_long_running_call(call):
    assert "stopped" in run_python(f"""
        import collections, signal, numpy as np, foldwise as fw
        rows = np.arange(10**6)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped", next(fw.ShuffleSplit().split(range(5))))
    """)


@linux_only
def test_deleted_iterator_frees_memory():
    growth = run_python(
        """
        import numpy as np, foldwise as fw
        def read_resident_bytes():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        y = np.arange(10**7) % 5
        before = read_resident_bytes()
        for cv in (fw.StratifiedKFold(), fw.ShuffleSplit(), fw.StratifiedShuffleSplit()):
            splits = cv.split(y, y)
            next(splits), next(splits), next(splits)
            del splits
        print(read_resident_bytes() - before)
    """,
        MALLOC_TRIM_THRESHOLD_="131072",
    )
    assert int(growth) < 8e6


@linux_only
def test_oversized_allocations_raise_memory_error():
    assert (
        run_python("""
        import resource, numpy as np, foldwise as fw
        rows, X = np.arange(10**6), range(4 * 10**9)
        in_use = int(open("/proc/self/statm").read().split()[0]) * 4096
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
        for call in (
            lambda: next(fw.KFold().split(X)),
            lambda: next(fw.KFold(shuffle=True).split(X)),
            lambda: next(fw.ShuffleSplit().split(X)),
            lambda: next(fw.TimeSeriesSplit().split(X)),
            lambda: next(fw.LeavePOut(10**9).split(X)),
            lambda: next(fw.BootstrapOutOfBag().split(X)),
            lambda: next(fw.BalancedKFold().split(X)),
            lambda: next(fw.GroupKFold().split(X, groups=np.broadcast_to(0, len(X)))),
            lambda: next(fw.BalancedGroupKFold(10**5, stratify="classes").split(rows, rows, rows)),
            lambda: fw.TimeSeriesSplit(10**9).folds(X),
            lambda: fw.PurgedKFold(10**9, horizon=0).folds(X),
            lambda: fw.LeavePOut(5).folds(1000).stack("test"),
            lambda: fw.train_test_split(np.broadcast_to(0.0, (10**6, 10**4))),
        ):
            try:
                call()
                print("returned")
            except MemoryError:
                print("MemoryError")
    """).split()
        == ["MemoryError"] * 13
    )


@pytest.mark.parametrize("n_rows", [80, LARGE])
def test_reused_buffers_never_overwrite_referenced_arrays(n_rows):
    def iter_splits():
        return fw.KFold(8, shuffle=True, random_state=0).split(range(n_rows))

    def get_base_array(array):
        return array if array.base is None else array.base

    expected = [train.copy() for train, _ in iter_splits()]
    iterator = iter_splits()
    weak = weakref.ref(get_base_array(next(iterator)[0]))
    assert all(weak() is not get_base_array(train) for train, _ in iterator)
    for make_reference in (lambda train: train, lambda train: train[:], memoryview):
        retained = {
            index: make_reference(train)
            for index, (train, _) in enumerate(iter_splits())
            if index % 3 == 0
        }
        assert all(np.array_equal(train, expected[index]) for index, train in retained.items())
    for mutate in (
        lambda buffer: buffer.setflags(write=False),
        lambda buffer: setattr(buffer, "shape", (1, -1)),
        lambda buffer: setattr(buffer, "dtype", np.float64),
    ):
        for (train, _), expected_train in zip(iter_splits(), expected, strict=True):
            assert np.array_equal(train, expected_train)
            train[:] = -1
            mutate(get_base_array(train))


def test_iteration_retains_at_most_two_splits():
    # tracemalloc also counts unwritten capacity, which is small with this many rows and folds.
    row_count = 24_000_000
    tracemalloc.start()
    for _ in itertools.islice(fw.KFold(200).split(range(row_count)), 10):
        pass
    del _
    retained_bytes, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 8 < peak / row_count < 17
    assert retained_bytes < 10_000


@linux_only
@pytest.mark.parametrize(("row_count", "thread_count"), [(10**6, 1), (100, 3)])
def test_forked_child_does_not_inherit_generator_lock(row_count, thread_count):
    assert (
        run_python(f"""
        import os, signal, threading, time, foldwise as fw
        def split_forever():
            while True:
                next(fw.ShuffleSplit(1).split(range({row_count})))
        for _ in range({thread_count}):
            threading.Thread(target=split_forever, daemon=True).start()
        for _ in range(10):
            time.sleep(0.013)
            if (child := os.fork()) == 0:
                signal.alarm(10)
                next(fw.ShuffleSplit(1).split(range(100)))
                os._exit(0)
            print(os.waitpid(child, 0)[1])
    """).split()
        == ["0"] * 10
    )


@pytest.mark.parametrize(
    "call",
    [
        "fw.GroupKFold().folds(text, groups=text)",
        "fw.GroupKFold().folds(ids, groups=ids)",
        "fw.train_test_split(np.zeros((50_000, 3)), objects)",
    ],
)
def test_interpreter_exits_while_daemon_threads_split(call):
    for delay in (0, 0.02, 0.05):
        assert "done" in run_python(f"""
            import threading, time, uuid, numpy as np, pandas as pd, foldwise as fw
            text = pd.Series(np.arange(50_000) % 99).astype(str)
            objects = text.astype(object)
            ids = [(uuid.UUID(int=row % 99),) for row in range(5_000)]
            def split_forever():
                while True:
                    {call}
            for _ in range(3):
                threading.Thread(target=split_forever, daemon=True).start()
            time.sleep({delay})
            print("done")
        """)


@linux_only
def test_explicit_splits_raise_memory_error_under_memory_limit():
    results = run_python("""
        import resource, foldwise as fw
        cv = fw.check_cv([([0], [1])] * 100_000)
        in_use = int(open("/proc/self/statm").read().split()[0]) * 4096
        for spare_megabytes in (0, 1, 4, 12, 16, 24, 32, 400):
            limit = in_use + spare_megabytes * 2**20
            resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            try:
                print(len(cv.folds(2)))
            except MemoryError:
                print("MemoryError")
    """).split()
    assert (results[0], results[-1]) == ("MemoryError", "100000")


def test_partially_imported_library_is_ignored():
    assert run_python("""
        import sys, types, foldwise as fw
        sys.modules["pandas"] = types.ModuleType("pandas")
        print(fw.GroupKFold(2).folds(4, groups=list("aabb")).fold_ids().sum())
    """).split() == ["2"]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_subclass_with_unresolvable_annotations_splits():
    assert run_python("""
        import foldwise as fw
        class AnnotatedKFold(fw.KFold):
            def split(self, X: OnlyWhenChecking, y=None, groups=None):
                return super().split(X, y, groups)
        print(len(AnnotatedKFold(2).folds(4)), bool(AnnotatedKFold(2).get_metadata_routing()))
    """).split() == ["2", "True"]


def test_routing_accepts_global_random_state():
    assert run_python("""
        import numpy as np, sklearn, foldwise as fw
        from sklearn.dummy import DummyRegressor
        from sklearn.model_selection import cross_val_score
        sklearn.set_config(enable_metadata_routing=True)
        X, cv = np.eye(9), fw.GroupShuffleSplit(2, random_state=np.random)
        print(len(cross_val_score(DummyRegressor(), X, X[0], cv=cv, params={"groups": range(9)})))
    """).split() == ["2"]


def test_omp_num_threads_accepts_trailing_whitespace():
    code = "from foldwise import _core; print(_core.THREADS)"
    assert run_python(code, OMP_NUM_THREADS="1 ", FOLDWISE_NUM_THREADS="").split() == ["1"]
