"""Times that are only compared give the splits of times that are ranked."""

import datetime as dt
import pickle
import zoneinfo
from fractions import Fraction

import foldwise as fw
import numpy as np
import pytest
from foldwise._containers import read_table
from hypothesis import given
from hypothesis import strategies as st

pd = pytest.importorskip("pandas")

ROW_COUNT = 5000
DAY = 86_400
SHAPES = {
    "uniform": lambda rng: rng.integers(400 * DAY, size=ROW_COUNT),
    "sorted": lambda rng: np.sort(rng.integers(400 * DAY, size=ROW_COUNT)),
    "growing": lambda rng: (rng.random(ROW_COUNT) ** 0.1 * 400 * DAY).astype(int),
    "sparse tail": lambda rng: (rng.random(ROW_COUNT) ** 400 * 400 * DAY).astype(int),
    "dates": lambda rng: rng.integers(400, size=ROW_COUNT) * DAY,
    "dates but one": lambda rng: (
        rng.integers(400, size=ROW_COUNT) * DAY + (np.arange(ROW_COUNT) == 77)
    ),
}
DURATIONS = st.sampled_from(["36h", "1d", "7d", "1mo", "3mo", dt.timedelta(days=2)])
GAPS = st.just(0) | DURATIONS


@st.composite
def draw_times(draw):
    """Return one or two columns of times."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    seconds = SHAPES[draw(st.sampled_from(list(SHAPES)))](rng) + 19_000 * DAY
    zone = draw(st.sampled_from([None, "Europe/Berlin"]))
    offsets = [0, rng.integers(9 * DAY, size=ROW_COUNT)][: draw(st.integers(1, 2))]
    columns = [pd.Series((seconds + offset).astype("M8[s]")) for offset in offsets]
    return pd.concat(
        [each.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else each for each in columns],
        axis=1,
    )


def assert_same_as_ranked(split, times):
    """A categorical is read as ranks and distinct values."""

    def get_result(groups):
        try:
            return [rows.tolist() for rows in split(groups)]
        except ValueError as error:
            return str(error)

    assert get_result(times) == get_result(times.astype("category"))


def flatten_splits(cv):
    return lambda groups: [rows for split in cv.split(groups, groups=groups) for rows in split]


@given(draw_times(), st.sampled_from([1, 4, None]), DURATIONS, GAPS, st.none() | DURATIONS)
def test_rolling_windows_equal_those_on_ranks(times, n_splits, test_size, gap, max_train_size):
    cv = fw.GroupTimeSeriesSplit(
        n_splits, test_size=test_size, gap=gap, max_train_size=max_train_size
    )
    assert_same_as_ranked(flatten_splits(cv), times)


@given(
    draw_times(), st.sets(st.integers(0, 410), min_size=1, max_size=3), st.none() | DURATIONS, GAPS
)
def test_cutoff_splits_equal_those_on_ranks(times, days, test_size, gap):
    cutoffs = (np.array(sorted(days)) + 19_000).astype("M8[D]")
    cv = fw.CutoffSplit(cutoffs, test_size=test_size, gap=gap)
    assert_same_as_ranked(flatten_splits(cv), times)


@given(
    draw_times(),
    st.tuples(DURATIONS, DURATIONS) | st.tuples(st.floats(0.01, 0.49), st.integers(1, 2000)),
    GAPS | st.just(2),
)
def test_hold_outs_equal_those_on_ranks(times, sizes, gap):
    options = {"val_size": sizes[0], "test_size": sizes[1], "gap": gap, "shuffle": False}
    rows = np.arange(ROW_COUNT)
    assert_same_as_ranked(lambda t: fw.train_val_test_split(rows, groups=t, **options), times)


def test_folds_of_distinct_timestamps_store_one_byte_per_row():
    times = np.random.default_rng(0).integers(400 * DAY, size=100_000).astype("M8[s]")
    folds = fw.GroupTimeSeriesSplit(3, test_size="1mo").folds(times, groups=times)
    payload = pickle.dumps(folds)
    assert len(payload) < 110_000
    for loaded, expected in zip(pickle.loads(payload), folds, strict=True):
        assert all(map(np.array_equal, loaded, expected))


@given(
    st.integers(0, 1000),
    st.sampled_from([(1, "f8"), (1, "f4"), (17, "f8"), (0, "i8")]),
    st.sampled_from([1e-30, 1.0, 1e9, 1e25]),
    st.sampled_from([1.0, 2.5, 3.1]),
    st.sampled_from([0, 1.0, 1.2]),
)
def test_last_window_by_distance_follows_decimal_arithmetic(seed, precision, unit, size, gap):
    rng, (n_decimals, dtype) = np.random.default_rng(seed), precision
    unit = 1.0 if dtype == "i8" else unit
    series = rng.integers(8, size=200)
    times = (rng.uniform(-9, 9, 200).round(n_decimals) * unit).astype(dtype)
    size, gap = size * unit, gap * unit
    are_integers = ((times % 1 == 0) & (abs(times) < 2.0**63)).all()
    decimals = np.array([Fraction(int(time) if are_integers else str(time)) for time in times])
    test_start = np.array([decimals[series == id].max() for id in series]) - Fraction(str(size))
    train, test = decimals <= test_start - Fraction(str(gap)), decimals > test_start
    cv = fw.LeaveLastOut(test_size=size, gap=gap, allow_future=True)
    (split,) = cv.split(times, groups=pd.DataFrame({"series": series, "time": times}))
    assert [rows.tolist() for rows in split] == [np.flatnonzero(m).tolist() for m in (train, test)]


@given(
    st.lists(st.datetimes(dt.datetime(1, 1, 2), dt.datetime(9999, 12, 30)), min_size=2),
    st.sampled_from([None, dt.UTC, zoneinfo.ZoneInfo("Europe/Berlin")]),
)
def test_python_datetimes_are_read_exactly(times, zone):
    times = [time.replace(tzinfo=zone) for time in [*times, dt.datetime(2024, 10, 27, 2, fold=1)]]
    epoch = dt.datetime(1970, 1, 1, tzinfo=zone and dt.timezone(dt.timedelta(), "epoch"))
    column = read_table(times, "groups").to_key_column()
    assert column.values.view("i8").tolist() == [(t - epoch) // t.resolution for t in times]
    assert column.zone == (zone and getattr(zone, "key", "+00:00"))


@pytest.mark.parametrize("days", [[-(10**16), 2, 3, 4], [1, 2, 3, 2**63 - 1]])
@pytest.mark.parametrize(
    "cv",
    [
        fw.GroupTimeSeriesSplit(None, test_size="1d"),
        fw.CutoffSplit("1970-01-04"),
        fw.PurgedGroupKFold(2, horizon="1h"),
        fw.LeaveLastOut(test_size="1d"),
        fw.LeaveLastOut(2, test_size="1d"),
    ],
    ids=repr,
)
def test_dates_too_large_for_exact_distances_raise(cv, days):
    groups = times = np.array(days, "M8[D]")
    if isinstance(cv, fw.LeaveLastOut):
        groups = np.rec.fromarrays([np.zeros(4, int), times])
    with pytest.raises(ValueError, match="distances are measured only up to 1e12 years"):
        list(cv.split(times, groups=groups))


@pytest.mark.parametrize("dtype", ["f8", "i8", "M8[D]"])
@pytest.mark.parametrize("n_splits", [1, 2])
def test_leave_last_out_of_no_rows_raises(dtype, n_splits):
    for test_size in (1, "1d" if dtype == "M8[D]" else 1.0):
        with pytest.raises(ValueError, match="No group has enough history"):
            fw.LeaveLastOut(n_splits, test_size=test_size).folds(0, groups=np.zeros((0, 2), dtype))


@pytest.mark.parametrize("cutoff", ["9999-12-31", "9999-12-31T01+01:00"])
def test_last_calendar_date_is_a_valid_cutoff(cutoff):
    times = pd.Series(np.array(["9999-12-30T23", "9999-12-31T00"], "M8[s]"))
    times = times.dt.tz_localize("UTC") if "+" in cutoff else times
    assert [rows.tolist() for rows in flatten_splits(fw.CutoffSplit(cutoff))(times)] == [[0], [1]]
