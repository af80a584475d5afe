import sys

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import assert_k_fold, assert_same_splits, run_python
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import KNeighborsRegressor

pytestmark = pytest.mark.filterwarnings("ignore:Fold .* of the rows")
RADIUS = 6_371_008.8
seeds = st.integers(0, 2**32 - 1)


def assert_buffered(points, distances, buffer, **options):
    unbuffered, buffered = (
        fw.SpatialKFold(3, buffer=each, random_state=0, **options) for each in (0, buffer)
    )
    unbuffered = unbuffered.folds(points, groups=points)
    assert_k_fold(unbuffered, len(points))
    expected = [
        (train[distances[train][:, test].min(axis=1) > buffer], test) for train, test in unbuffered
    ]
    if all(len(train) for train, _ in expected):
        assert_same_splits(buffered.split(points, groups=points), expected)
    else:
        with pytest.raises(ValueError, match="no training rows"):
            buffered.folds(points, groups=points)


@given(seeds, st.integers(50, 700), st.integers(1, 30), st.sampled_from([0.5, 1, 5, 13, 40]))
def test_planar_buffer_equals_brute_force(seed, n_rows, block_size, buffer):
    points = np.random.default_rng(seed).integers(-30, 30, (n_rows, 2))
    distances = np.sqrt(((points[:, None] - points) ** 2).sum(axis=2))
    assert_buffered(points, distances, buffer, block_size=block_size, coordinates="xy")
    folds = fw.SpatialKFold(3, block_size=block_size, coordinates="xy", buffer=0).folds(
        points, groups=points
    )
    assert_k_fold(folds, n_rows, fw.combine_groups(points // block_size))


REGIONS = [
    ((-90, -180), (90, 360)),
    ((85, -180), (90, 180)),
    ((-90, 0), (-86, 360)),
    ((-5, 175), (5, 185)),
]


@given(
    seeds,
    st.sampled_from(REGIONS),
    st.sampled_from([5e4, 3e5]),
    st.sampled_from([2e4, 9e4, 4e5, 3e7]),
)
def test_spherical_buffer_crosses_antimeridian_and_poles(seed, region, block_size, buffer):
    points = np.random.default_rng(seed).uniform(*region, (300, 2))
    points[:100, 1] = (points[:100, 1] + 180) % 360 - 180
    distances = RADIUS * haversine_distances(np.radians(points))
    assert_buffered(points, distances, buffer, block_size=block_size, coordinates="latlon")
    assert_buffered(points[:, ::-1], distances, buffer, block_size=block_size, coordinates="lonlat")


def test_block_areas_are_approximately_equal_at_every_latitude():
    rng, size = np.random.default_rng(0), 1.5e6
    latitudes, longitudes = (
        np.degrees(np.arcsin(rng.uniform(-1, 1, 10**6))),
        rng.uniform(0, 360, 10**6),
    )
    counts = fw._core.assign_spatial_blocks((longitudes, latitudes, True), size).counts()
    assert counts / 10**6 * 4 * np.pi * RADIUS**2 == pytest.approx(size**2, rel=0.15)


def test_equivalent_coordinates_are_in_one_block():
    points = [(10, -170), (10, 190), (0, 180), (0, -180), (90, 0), (90, 77), (5, 0), (5, 360)]
    ids = (
        fw.SpatialKFold(4, block_size=1e4, coordinates="latlon", buffer=0)
        .folds(8, groups=points)
        .fold_ids()
    )
    assert (ids[::2] == ids[1::2]).all()


def test_buffer_supports_many_duplicate_points():
    points = np.repeat([[0, 0], [1.5, 0], [4, 0]], 300_000, axis=0)
    folds = fw.SpatialKFold(3, block_size=1, coordinates="xy", buffer=1.5).folds(
        points, groups=points
    )
    assert sorted(len(train) for train, _ in folds) == [300_000, 300_000, 600_000]


def test_splits_are_invariant_to_row_order_and_folds_validate_coordinates():
    rng = np.random.default_rng(0)
    points, order = pd.DataFrame(rng.random((400, 2))), rng.permutation(400)
    cv = fw.SpatialKFold(block_size=0.2, coordinates="xy", buffer=0.03, random_state=0)
    folds = cv.folds(400, groups=points)
    reordered = cv.split(order, groups=points.iloc[order])
    assert_same_splits(
        ((np.sort(order[a]), np.sort(order[b])) for a, b in reordered),
        folds.split(points, groups=points.to_numpy()),
    )
    with pytest.raises(ValueError, match="other groups"):
        folds.split(points, groups=points * 2)


def test_buffer_prevents_leakage_from_nearest_neighbours():
    rng = np.random.default_rng(0)
    centres, cluster_ids = rng.random((300, 2)) * 100, np.repeat(range(300), 10)
    points, y = centres[cluster_ids] + rng.random((3000, 2)), rng.normal(size=300)[cluster_ids]
    buffered = fw.SpatialKFold(block_size=10, coordinates="xy", buffer=1.5, random_state=0)
    for cv, expected in [
        (fw.KFold(shuffle=True, random_state=0).folds(y), 1),
        (buffered.folds(y, y, points), 0),
    ]:
        predicted = fw.cross_val_predict(KNeighborsRegressor(1), points, y, cv=cv)
        assert np.corrcoef(predicted, y)[0, 1] == pytest.approx(expected, abs=0.15)


GRID = np.c_[10:19, 100:109]


@pytest.mark.parametrize(
    ("message", "options", "points"),
    [
        ("latitude of 100.0 at row 0.*swapped", {"coordinates": "lonlat"}, GRID),
        ("longitude of 400.0", {}, GRID * [1, 4]),
        ("coordinates must be one of", {"coordinates": "degrees"}, GRID),
        ("2 columns", {}, GRID[:, 0]),
        ("first at row 2", {}, np.where(GRID == 12, np.nan, GRID)),
        ("as numbers", {}, GRID.astype(str)),
        ("in metres, not degrees", {"block_size": 0.5}, GRID),
        ("must be positive", {"block_size": 0}, GRID),
        ("distance of 0 or more", {"buffer": -1}, GRID),
        ("5 blocks with rows", {"block_size": 1e7}, GRID),
        (r"2\*\*31 blocks", {"block_size": 1e-12, "coordinates": "xy"}, GRID),
    ],
)
def test_invalid_arguments_raise_with_cause(message, options, points):
    with pytest.raises(ValueError, match=message):
        fw.SpatialKFold(
            **{"block_size": 1e4, "coordinates": "latlon", "buffer": 0} | options
        ).folds(9, groups=points)


def test_fold_assignment_ignores_target_by_default():
    points = np.random.default_rng(0).random((400, 2)) * 6
    cv = fw.SpatialKFold(block_size=1, coordinates="xy", buffer=0, random_state=0)
    with_y, without = (cv.folds(400, y, points).fold_ids() for y in (points[:, 0], None))
    assert np.array_equal(with_y, without)


@pytest.mark.parametrize("block_size", [0.4, 50])
def test_buffer_slightly_below_ring_radius_equals_brute_force(block_size):
    angles = np.arange(1000)
    radii = np.r_[np.random.default_rng(0).random(500) / 100, np.full(500, 100)]
    points = np.c_[np.cos(angles), np.sin(angles)] * radii[:, None] + 25
    points = np.r_[points, np.c_[1:10, 1:10] * 1000]
    distances = np.sqrt(((points[:, None] - points) ** 2).sum(axis=2))
    assert_buffered(points, distances, 99.991, block_size=block_size, coordinates="xy")


@pytest.mark.skipif(sys.platform != "linux", reason="uses an interval timer")
def test_signal_handlers_run_while_many_folds_are_buffered():
    # Pending signals coalesce, so the handler reaches 10 calls only if the core keeps polling.
    assert "stopped" in run_python("""
        import itertools, signal, numpy as np, foldwise as fw
        points = np.c_[np.arange(30_000.0), np.zeros(30_000)]
        cv = fw.SpatialKFold(4000, block_size=1, coordinates="xy", buffer=0.5, random_state=0)
        calls = itertools.count()
        def interrupt_at_10th_call(*_):
            if next(calls) == 10:
                raise KeyboardInterrupt
        signal.signal(signal.SIGVTALRM, interrupt_at_10th_call)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1, 0.1)
        try:
            cv.folds(points, groups=points)
        except KeyboardInterrupt:
            print("stopped")
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    """)
