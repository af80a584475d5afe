"""Objects that threads share. On a free-threaded build, these tests run with the GIL off."""

import pickle
import sys
import sysconfig
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from decimal import Decimal

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._evaluation.loop.warning_log import record_warnings
from helpers import (
    assert_same_splits,
    make_all_splitters,
    make_small_data,
    make_split_arguments,
    run_python,
    to_index_lists,
)

IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
THREAD_COUNT = 4
# With this many rows, kernels start their own threads, and outputs are views of pooled buffers.
LARGE = 600_000


@pytest.fixture(autouse=True)
def interleave_threads():
    """Switch threads often under the GIL, and assert that a free-threaded build keeps it off."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(interval)
    assert not (IS_FREE_THREADED and sys._is_gil_enabled())


def run_concurrently(function):
    """Call `function` on `THREAD_COUNT` threads that start together, and return the results."""
    barrier = threading.Barrier(THREAD_COUNT)

    def call_after_barrier(_):
        barrier.wait()
        return function()

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(call_after_barrier, range(THREAD_COUNT)))


@contextmanager
def repeat_in_background(function):
    """Call `function` repeatedly on another thread until the block ends."""
    done = threading.Event()

    def repeat_until_done():
        while not done.is_set():
            function()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(repeat_until_done)
        try:
            yield
        finally:
            done.set()
    future.result()


@pytest.mark.skipif(not IS_FREE_THREADED, reason="needs a free-threaded interpreter")
def test_import_does_not_enable_the_gil():
    code = "import sys, foldwise; print(sys._is_gil_enabled())"
    assert run_python(code, PYTHON_GIL="").split() == ["False"]


def test_first_calls_of_a_process_may_be_concurrent():
    assert run_python("""
        import threading, numpy as np, sklearn, foldwise as fw
        from concurrent.futures import ThreadPoolExecutor
        barrier = threading.Barrier(4)
        def split(_):
            barrier.wait()
            cv = fw.GroupShuffleSplit(2, random_state=np.random.RandomState(0))
            folds = cv.folds(40_000, groups=list("abcde") * 8_000)
            is_registered = isinstance(cv, sklearn.model_selection.GroupShuffleSplit)
            return is_registered, folds.test(1).tobytes(), fw.GridSearchCV
        results = set(ThreadPoolExecutor(4).map(split, range(4)))
        print(len(results), results.pop()[0])
    """).split() == ["1", "True"]


@pytest.mark.parametrize("name", make_all_splitters())
def test_splitters_and_folds_are_thread_safe(name):
    cv = make_all_splitters()[name]
    arguments = make_split_arguments(cv, *make_small_data())
    expected, folds = to_index_lists(cv.split(*arguments)), cv.folds(*arguments)

    def read_splits():
        indexed = [folds[index] for index in reversed(range(len(folds)))][::-1]
        sources = cv.split(*arguments), folds, indexed, pickle.loads(pickle.dumps(folds))
        return list(map(to_index_lists, sources))

    assert run_concurrently(read_splits) == [[expected] * 4] * THREAD_COUNT


@pytest.mark.parametrize(
    "name", ["StratifiedKFold-shuffled", "ShuffleSplit", "BalancedKFold-repeated"]
)
def test_threads_share_a_large_splitter_and_its_folds(name):
    cv = make_all_splitters()[name]
    arguments = make_split_arguments(cv, *make_small_data(LARGE))
    expected, folds = list(cv.split(*arguments)), cv.folds(*arguments)
    run_concurrently(lambda: assert_same_splits(cv.split(*arguments), expected))
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        assert_same_splits(pool.map(folds.__getitem__, list(range(len(folds))) * 3), expected * 3)


@pytest.mark.parametrize("container", [np.array, list, lambda items: pd.Series(items, dtype="O")])
def test_threads_share_the_result_of_take(container):
    items = list(map(str, range(60_000)))
    folds = fw.KFold(3, shuffle=True, random_state=0).folds(items)
    expected = [[[items[row] for row in rows] for rows in split] for split in to_index_lists(folds)]
    taken = folds.take(container(items))
    results = run_concurrently(lambda: [[list(subset) for subset in split] for split in taken])
    assert results == [expected] * THREAD_COUNT


@pytest.mark.parametrize(("row_count", "split_count"), [(100, 2_000), (LARGE // 2, 24)])
def test_threads_that_share_a_locked_iterator_do_not_overwrite_arrays(row_count, split_count):
    cv, rows = fw.ShuffleSplit(split_count, random_state=0), range(row_count)
    expected = [train.copy() for train, _ in cv.split(rows)]
    # A generator is not thread-safe, so threads that share one need a lock, as joblib's have.
    splits, lock = enumerate(cv.split(rows)), threading.Lock()

    def compare_splits():
        matches = []
        while True:
            with lock:
                index, split = next(splits, (None, None))
            if split is None:
                return matches
            matches.append(np.array_equal(split[0], expected[index]))

    matches = [match for matches in run_concurrently(compare_splits) for match in matches]
    assert matches == [True] * split_count


@pytest.mark.parametrize(
    "cv", [fw.ShuffleSplit(40, random_state=0), fw.TimeSeriesSplit(200)], ids=["pooled", "views"]
)
def test_native_iterator_without_a_lock_yields_each_split_once(cv):
    folds = cv.folds(40_000)
    iterator = folds._sequence.iterate_splits(0, len(folds), False)

    def collect_test_sets():
        test_sets = []
        while True:
            # A call that overlaps another raises, and consumes no split.
            with suppress(RuntimeError):
                if (split := next(iterator, None)) is None:
                    return test_sets
                test_sets.append(split[1].tobytes())

    actual = [test for test_sets in run_concurrently(collect_test_sets) for test in test_sets]
    assert sorted(actual) == sorted(test.tobytes() for _, test in folds)


def test_array_that_only_another_thread_references_is_not_reused():
    splits, retained = fw.KFold(8).split(range(80)), []
    arrays = [next(splits)[0]]
    # Without the GIL, another thread's references are in a separate counter.
    run_concurrently(lambda: retained.append(arrays[0]))
    arrays.clear()
    assert sum(len(train) for train, _ in splits) == 7 * 70
    assert retained[0].tolist() == list(range(10, 80))


def test_released_array_is_reused_with_or_without_the_gil():
    splits = fw.KFold(8).split(range(80))
    address = id(next(splits)[0])
    # If the array had been freed, this one would take its address.
    decoy = np.empty(70)
    assert id(next(splits)[0]) == address != id(decoy)


@pytest.mark.parametrize("row_count", [100, 100_000])
@pytest.mark.parametrize("method", ["split", "folds"])
@pytest.mark.parametrize("bit_generator", [np.random.MT19937, np.random.PCG64])
def test_threads_that_share_a_generator_use_each_word_once(bit_generator, method, row_count):
    call_count = 400 if row_count == 100 else 16

    def draw_test_sets(map_calls):
        cv = fw.ShuffleSplit(1, random_state=np.random.RandomState(bit_generator(0)))

        def draw_test_set(_):
            return next(iter(getattr(cv, method)(range(row_count))))[1].tobytes()

        return sorted(map_calls(draw_test_set, range(call_count)))

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        assert draw_test_sets(pool.map) == draw_test_sets(map)


def test_unseeded_threads_draw_distinct_folds():
    assert run_python("""
        import foldwise as fw
        from concurrent.futures import ThreadPoolExecutor
        def draw_first_rows(_):
            return tuple(fw.ShuffleSplit(5).folds(300_000).test(0)[:9])
        print(len(set(ThreadPoolExecutor(8).map(draw_first_rows, range(16)))))
    """).split() == ["16"]


@pytest.mark.parametrize("dtype", ["i8", "f8", "U3", "O"])
def test_concurrent_writes_to_y_do_not_corrupt_folds(dtype):
    rows = np.arange(LARGE // 2)
    # These keep every object alive: without the GIL, NumPy cannot read an item that is being freed.
    versions = [
        values.astype(dtype) for values in (rows % 5, rows % 900 - 99, rows % 3 << 40, rows % 2)
    ]
    y = versions[0].copy()

    def overwrite_target():
        for version in versions:
            y[:] = version

    with repeat_in_background(overwrite_target):
        for seed in range(12):
            folds = fw.StratifiedKFold(shuffle=True, random_state=seed).folds(y, y)
            assert np.bincount(folds.fold_ids()).tolist() == [len(y) // 5] * 5


@pytest.mark.parametrize("shuffle", [False, True])
def test_concurrent_writes_to_an_object_column_preserve_row_alignment(shuffle):
    rows = np.arange(20_000)
    versions = [rows.astype(object), rows.astype(float).astype(object)]
    items = versions[0].copy()
    frame = pd.DataFrame(items[:, None], dtype=object, copy=False)
    assert np.shares_memory(frame.to_numpy(), items)

    def overwrite_items():
        for version in versions:
            items[:] = version

    with repeat_in_background(overwrite_items):
        for _ in range(20):
            _, test_frame, _, test_rows = fw.train_test_split(frame, rows, shuffle=shuffle)
            assert test_frame[0].tolist() == test_rows.tolist()


@pytest.mark.parametrize("item_type", [str, float, Decimal])
def test_list_whose_items_are_concurrently_freed_is_read_correctly(item_type):
    group_ids = np.arange(5_000) % 20
    items = list(map(item_type, (group_ids + 1000).tolist()))
    original = pickle.dumps(items)
    expected = fw.train_test_split(pickle.loads(original), groups=items, random_state=0)

    def replace_items():
        items[:] = pickle.loads(original)

    with repeat_in_background(replace_items):
        for _ in range(30):
            assert fw.train_test_split(items, groups=items, random_state=0) == expected


@pytest.mark.parametrize("shuffle", [False, True])
def test_split_of_concurrently_resized_list_returns_its_rows_or_raises(shuffle):
    values = list(map(str, range(5_000)))
    items, rows = values.copy(), np.arange(len(values))

    def resize_items():
        del items[100:]
        items.extend(values[100:])
        # Most calls then start with the full list.
        time.sleep(0.0005)

    with repeat_in_background(resize_items):
        for _ in range(100):
            with suppress(ValueError):
                train_rows, test_rows, train, test = fw.train_test_split(
                    rows, items, shuffle=shuffle
                )
                assert train + test == [values[row] for row in [*train_rows, *test_rows]]


@pytest.mark.parametrize("protocol", ["__arrow_c_array__", "__arrow_c_stream__"])
def test_arrow_capsule_is_consumed_by_exactly_one_thread(protocol):
    pyarrow = pytest.importorskip("pyarrow")
    source = pyarrow.RecordBatch.from_pydict({"key": [1, 2, 3]})
    for _ in range(10):
        capsules = getattr(source, protocol)()

        def read_capsules(capsules=capsules):
            try:
                return fw._core.read_arrow(capsules).content[0].content.tolist()
            except ValueError as error:
                return "consumed" if "already been consumed" in str(error) else error

        results = run_concurrently(read_capsules)
        assert (results.count([1, 2, 3]), results.count("consumed")) == (1, THREAD_COUNT - 1)


def test_evaluation_on_threads_equals_sequential_evaluation():
    from joblib import parallel_config
    from sklearn.linear_model import Ridge

    X = np.random.default_rng(0).normal(size=(200, 3))
    y, cv = X @ [1.0, 2.0, 3.0], fw.KFold(8, shuffle=True, random_state=0)

    def score_candidates(n_jobs):
        search = fw.GridSearchCV(Ridge(), {"alpha": [0.1, 1, 10]}, cv=cv, n_jobs=n_jobs)
        return search.fit(X, y).cv_results_["mean_test_score"].tolist()

    with parallel_config(backend="threading"):
        assert score_candidates(THREAD_COUNT) == score_candidates(1)


def test_list_resized_after_length_check_preserves_every_row():
    labels = [row % 4 for row in range(400)]

    class ResizingFraction(float):
        def __mul__(self, other):
            del labels[100:]
            return float(self) * other

        __rmul__ = __mul__

    train, test = fw.train_test_split(range(400), stratify=labels, test_size=ResizingFraction(0.25))
    assert (len(labels), len(train), len(test)) == (100, 300, 100)


def test_warnings_are_recorded_after_another_thread_stops_recording():
    records, has_started, may_stop = [], threading.Event(), threading.Event()

    def record_until_signalled():
        with record_warnings([]):
            has_started.set()
            may_stop.wait()

    with warnings.catch_warnings(record=True):
        warnings.simplefilter("always")
        original_hook, thread = (
            warnings.showwarning,
            threading.Thread(target=record_until_signalled),
        )
        thread.start()
        has_started.wait()
        with record_warnings(records):
            may_stop.set()
            thread.join()
            warnings.warn("later", stacklevel=1)
        assert warnings.showwarning is original_hook
    assert records == [("UserWarning", "later")]
