import datetime as dt
import itertools

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_splits, select_splitter_class, to_index_lists
from hypothesis import given
from hypothesis import strategies as st


def advance_by_count(times, starts, count):
    """Return the `count`-th distinct start after each time, clamped to the last start."""
    distinct = np.unique(starts)
    indices = np.minimum(np.searchsorted(distinct, times, "right") + count - 1, len(distinct) - 1)
    return np.maximum(times, distinct[indices])


def compute_reference_splits(starts, ends, n_blocks, n_tested, embargo_end):
    """Return the splits, or None where there must be an error."""
    if len(set(starts)) < n_blocks:
        return None
    splits = []
    for blocks in itertools.combinations(np.array_split(np.unique(starts), n_blocks), n_tested):
        tested, dropped = np.isin(starts, np.concatenate(blocks)), np.zeros(len(starts), bool)
        for block in blocks:
            last = ends[np.isin(starts, block)].max()
            dropped |= (starts <= last) & (ends >= block[0])
            dropped |= (starts > last) & (starts <= embargo_end(last))
        splits.append((np.flatnonzero(~dropped).tolist(), np.flatnonzero(tested).tolist()))
    return splits if all(train for train, _ in splits) else None


def try_split(cv, groups):
    try:
        return to_index_lists(cv.split(groups, groups=groups))
    except ValueError:
        return None


spans = st.lists(
    st.tuples(st.integers(0, 60), st.integers(0, 3) | st.integers(0, 25)), min_size=5, max_size=50
).map(np.array)
counts = st.integers(2, 7).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, min(n - 1, 3))))
sizes = st.integers(0, 4)


@given(spans, counts, sizes, sizes)
def test_count_horizon_and_embargo_equal_reference(spans, counts, horizon, embargo):
    times = spans[:, 0]
    cv = fw.PurgedGroupKFold(counts[0], n_test_blocks=counts[1], horizon=horizon, embargo=embargo)
    assert try_split(cv, times) == compute_reference_splits(
        times,
        advance_by_count(times, times, horizon),
        *counts,
        lambda end: advance_by_count(end, times, embargo),
    )


@given(spans, counts, sizes, sizes)
def test_distance_horizon_and_embargo_equal_reference(spans, counts, horizon, embargo):
    times = spans[:, 0]
    expected = compute_reference_splits(times, times + horizon, *counts, lambda end: end + embargo)
    for groups, as_size in [
        (times, float),
        ((10 * times + 5) / 100, lambda size: size / 10),
        (times.astype("M8[D]"), dt.timedelta),
    ]:
        cv = fw.PurgedGroupKFold(
            counts[0], n_test_blocks=counts[1], horizon=as_size(horizon), embargo=as_size(embargo)
        )
        assert try_split(cv, groups) == expected


@given(spans, counts, sizes, st.booleans())
def test_label_intervals_equal_reference(spans, counts, embargo, by_count):
    starts, ends = spans[:, 0], spans.sum(axis=1)
    expected = compute_reference_splits(
        starts,
        ends,
        *counts,
        lambda end: advance_by_count(end, starts, embargo) if by_count else end + embargo,
    )
    frame = pd.DataFrame(
        {"start": starts.astype("M8[D]"), "end": ends.astype("M8[D]").astype("M8[ns]")}
    )
    for groups, as_size in [
        (np.c_[starts, ends], float),
        (list(zip(starts * 1.0, ends, strict=True)), float),
        (frame, dt.timedelta),
    ]:
        cv = fw.PurgedGroupKFold(
            counts[0], n_test_blocks=counts[1], embargo=embargo if by_count else as_size(embargo)
        )
        assert try_split(cv, groups) == expected
    for train, test in expected or []:
        assert not ((starts[train, None] <= ends[test]) & (ends[train, None] >= starts[test])).any()


@pytest.mark.parametrize(
    "cv", [fw.PurgedGroupKFold(4, n_test_blocks=2, horizon=2.0), fw.GroupTimeSeriesSplit(3, gap=1)]
)
def test_splits_are_invariant_to_row_order(cv):
    rng = np.random.default_rng(0)
    times, order = rng.integers(50, size=300), rng.permutation(300)
    restored = (
        (np.sort(order[train]), np.sort(order[test]))
        for train, test in cv.split(times, groups=times[order])
    )
    assert_same_splits(restored, cv.split(times, groups=times))


@pytest.mark.parametrize("size", [2, 2.0])
def test_row_index_is_the_time_without_groups(size):
    rows, times = (
        splitter_class(6, n_test_blocks=2, horizon=size, embargo=size)
        for splitter_class in (fw.PurgedKFold, fw.PurgedGroupKFold)
    )
    assert_same_splits(rows.split(range(50)), times.split(range(50), groups=np.arange(50)))


def test_missing_horizon_raises_and_zero_horizon_equals_k_fold():
    for cv, groups in [(fw.PurgedKFold(), None), (fw.PurgedGroupKFold(embargo=1), range(50))]:
        with pytest.raises(ValueError, match="needs a horizon"):
            next(cv.split(range(50), groups=groups))
    assert_same_splits(fw.PurgedKFold(4, horizon=0).split(range(50)), fw.KFold(4).split(range(50)))


def test_large_label_ends_do_not_overflow_nanosecond_starts():
    frame = pd.DataFrame(
        {"start": np.arange(4).astype("M8[ns]"), "end": np.array([1, 1, 1, 10**11], "M8[s]")}
    )
    frame.loc[:2, "start"] = np.array([0, 0, 0], "M8[ns]")
    frame.loc[3, "start"] = np.datetime64(10**9 + 1, "ns")
    assert try_split(fw.PurgedGroupKFold(2), frame) == [([3], [0, 1, 2]), ([0, 1, 2], [3])]


def test_backtest_paths_cover_each_block_once():
    cv = fw.PurgedGroupKFold(6, n_test_blocks=2)
    tested = list(itertools.combinations(range(6), 2))
    by_block = [
        [split for split, blocks in enumerate(tested) if block in blocks] for block in range(6)
    ]
    assert cv.backtest_paths().T.tolist() == by_block
    assert fw.PurgedGroupKFold(3).backtest_paths().tolist() == [[0, 1, 2]]


def test_splits_are_computed_lazily():
    assert len(fw.PurgedKFold(100, n_test_blocks=20, horizon=1).folds(1000).test(10**19)) == 200


DAYS = pd.date_range("2024-01-01", periods=10)


@pytest.mark.parametrize(
    ("message", "options", "groups"),
    [
        ("no training rows", {"horizon": 9}, None),
        ("n_test_blocks must be at most 4", {"n_test_blocks": 5}, None),
        ("11 distinct times", {"n_blocks": 11}, None),
        ("of one kind", {"horizon": 1, "embargo": 1.0}, None),
        ("Omit horizon", {"horizon": 1}, np.c_[0:10, 0:10]),
        ("end before its start, first at row 5", {}, np.c_[0:10, 9:-1:-1]),
        ("3 columns", {}, np.eye(10, 3)),
        ("distance, not a fraction", {"horizon": 0, "embargo": 0.05}, None),
        ("distance, not a fraction", {"horizon": 0, "embargo": 0.05}, np.arange(10.0)),
        ("time zone", {}, pd.DataFrame({"start": DAYS, "end": DAYS.tz_localize("UTC")})),
        ("one column of dates", {}, pd.DataFrame({"start": DAYS, "end": range(10)})),
    ],
)
def test_invalid_arguments_raise_with_cause(message, options, groups):
    with pytest.raises(ValueError, match=message):
        select_splitter_class(fw.PurgedKFold, groups)(**options).folds(10, groups=groups)
