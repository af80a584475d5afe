"""Fast paths give the same results as the general path, and cost scales with the output."""

import cProfile
import datetime as dt
import sys
import tracemalloc
import uuid
from zoneinfo import ZoneInfo

import foldwise as fw
import numpy as np
import pytest
from helpers import assert_same_splits, run_python
from scipy import sparse

TIMES = np.random.default_rng(0).permutation(6000) // 2


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (fw.GroupTimeSeriesSplit(None, test_size=1, max_train_size=4), TIMES),
        (fw.GroupTimeSeriesSplit(None, test_size=1, max_train_size=4), np.c_[TIMES, TIMES + 2]),
        (fw.PurgedGroupKFold(1000, horizon=1, embargo=1), TIMES),
        (fw.PurgedGroupKFold(1000), np.c_[TIMES, TIMES + TIMES % 3]),
        (fw.GroupTimeSeriesSplit(None, test_size=1), TIMES),
        (fw.LeaveOneGroupOut(), TIMES),
        (fw.LeavePGroupsOut(2), TIMES),
    ],
)
def test_batched_small_splits_equal_individually_computed_splits(cv, groups):
    selection = slice(5, 305, 3)
    expected = [cv.folds(6000, groups=groups)[index] for index in range(1000)[selection]]
    folds = cv.folds(6000, groups=groups)[selection]
    assert_same_splits(folds, expected)
    assert_same_splits(folds.take(np.arange(6000)), expected)
    assert np.array_equal(folds.stack("test"), [test for _, test in expected])
    assert np.array_equal(list(map(folds.test, range(100))), folds.stack("test"))


def test_last_exhaustive_splits_train_on_one_row():
    folds = fw.ExhaustiveSplit().folds(10**6)
    assert [folds.train(index).tolist() for index in (-1, -3)] == [[0], [2]]


def test_folds_of_long_shared_strings_equal_folds_of_their_codes():
    distinct = [f"{number:>10000}" for number in range(20)]
    numbers = np.arange(20_000) * 7 % 20
    text = [distinct[number] for number in numbers]
    cv = fw.GroupKFold()
    assert_same_splits(cv.split(text, groups=text), cv.split(text, groups=numbers))
    assert np.array_equal(fw.hash_folds(text), fw.hash_folds(distinct)[numbers])


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
@pytest.mark.parametrize(
    "call", ["fw.GroupKFold().folds(text, groups=text)", "fw.hash_folds(text)"]
)
def test_long_shared_strings_are_not_copied_for_each_row(call):
    # tracemalloc does not see the core's allocations. One copy per row would take 200 MB.
    peak_increase = run_python(f"""
        import foldwise as fw
        def read_peak_bytes():
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        text = [str(number).rjust(10_000) for number in range(20)] * 1000
        before = read_peak_bytes()
        {call}
        print(read_peak_bytes() - before)
    """)
    assert int(peak_increase) < 40e6


def test_uuids_and_timezone_aware_times_rank_as_their_integers():
    numbers, cv = TIMES[:200].tolist(), fw.LeaveOneGroupOut()
    autumn = dt.datetime(2021, 10, 30, tzinfo=dt.UTC)
    zones = ZoneInfo("Europe/Paris"), dt.UTC
    for groups in (
        [uuid.UUID(int=number << 100) for number in numbers],
        [(autumn + dt.timedelta(minutes=n)).astimezone(zones[n % 3 // 2]) for n in numbers],
    ):
        assert_same_splits(cv.split(groups, groups=groups), cv.split(groups, groups=numbers))


def test_sparse_target_with_billions_of_empty_columns_is_balanced():
    rows = np.arange(1000)
    y = sparse.coo_array((np.ones(1000), (rows, rows % 10 * 10**8)), (1000, 2 * 10**9))
    folds = fw.BalancedKFold(random_state=0).folds(1000, y).fold_ids()
    assert set(np.bincount(folds * 10 + rows % 10)) == {20}


def test_audit_peak_memory_is_close_to_report_size():
    y = np.arange(20_000) // 2
    tracemalloc.start()
    report = fw.audit(fw.KFold(100), y, y, target="classes")
    retained, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(report.left_out) == 100
    assert peak < 1.5 * retained


def count_audit_calls(column_count, shared_ids):
    """Return the number of function calls in an audit of `column_count` overlapping id columns."""
    ids = np.random.default_rng(0).integers(20, size=(100, column_count))
    with cProfile.Profile() as profile:
        fw.audit([(range(50), range(50, 100))], 100, groups=ids, shared_ids=shared_ids)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("shared_ids", [None, True, False])
def test_audit_call_count_is_linear_in_id_column_count(shared_ids):
    count_audit_calls(2, shared_ids)  # The first call includes imports.
    small, medium, large = (count_audit_calls(count, shared_ids) for count in (50, 100, 200))
    # The ratio of the increments is 2 for linear cost, and approaches 4 for quadratic cost.
    assert (large - medium) / (medium - small) < 2.1
