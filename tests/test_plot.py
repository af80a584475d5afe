import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import make_all_splitters, make_small_data, make_split_arguments

pyplot = pytest.importorskip("matplotlib.pyplot")
dates = pytest.importorskip("matplotlib.dates")
colors = pytest.importorskip("matplotlib.colors")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def read_band_roles(ax, band):
    """Return the legend label of each cell's colour in the image at index `band`."""
    legend = ax.get_legend()
    names = {
        colors.to_hex(patch.get_facecolor()): patch.get_label() for patch in legend.get_patches()
    }
    return np.array(
        [[names[colors.to_hex(cell)] for cell in line] for line in ax.images[band].get_array().data]
    )


@pytest.mark.parametrize("name", [name for name in make_all_splitters() if "Spatial" not in name])
def test_split_images_match_train_and_test_indices(name):
    cv, (X, y, groups) = make_all_splitters()[name], make_small_data()
    arguments = make_split_arguments(cv, X, y, groups)
    groups = groups if arguments[2] is None else arguments[2]
    ax = fw.plot_splits(cv, X, y, groups, sort_by=range(24), max_splits=2)
    folds = cv.folds(*arguments)
    for band, (train, test) in enumerate(folds[:2]):
        expected = np.full(24, "unused")
        expected[train], expected[test] = "train", "test"
        assert (read_band_roles(ax, band) == expected).all()
    assert len(ax.images) == 4 + (np.ndim(arguments[2]) == 2)
    assert ("first 2 splits" in ax.get_title()) == (len(folds) > 2)


def test_binned_shuffle_renders_test_rows_in_every_column():
    tested = (
        read_band_roles(fw.plot_splits(fw.KFold(shuffle=True, random_state=0), 10**6), 0) == "test"
    )
    assert tested.size <= 4000
    assert tested.any(axis=0).all()
    assert tested.mean() == pytest.approx(0.2, abs=0.01)


def test_single_test_row_and_single_overlap_are_visible():
    band = read_band_roles(fw.plot_splits([(np.arange(1, 10**6), [0, 500_000])], 10**6), 0)
    assert {"test", "train and test"} <= set(band.flat)


def test_labels_are_not_parsed_as_math_text():
    _, existing_ax = pyplot.subplots()
    ax = fw.plot_splits(fw.KFold(2), 4, [r"$\oops{$", "_b"] * 2, ax=existing_ax)
    ax.figure.canvas.draw()
    assert ax is existing_ax
    assert [text.get_text() for text in ax.get_legend().get_texts()][2:] == [
        r"class $\oops{$",
        "class _b",
    ]


def test_continuous_target_uses_sequential_colormap():
    ax = fw.plot_splits(fw.KFold(2), 50, np.arange(50) / 3)
    assert ax.get_yticklabels()[-1].get_text() == "y"
    assert (np.diff(ax.images[-1].get_array()[0, :, 1]) > 0).all()


def test_rows_are_sorted_and_leaking_groups_marked():
    groups, times = np.array([2, 0, 1, 2, 0, 1]), np.array([5, 0, 2, 4, 1, 3])
    ax = fw.plot_splits([([1, 4, 2], [5, 0, 3])], 6, groups=groups, times=-times, sort_by=times)
    assert read_band_roles(ax, 0)[0].tolist() == ["train"] * 3 + ["test"] * 3
    assert [label.get_text() for label in ax.get_yticklabels()] == ["split 0", "group", "time"]
    marks = [colors.to_hex(cell) == "#ff0000" for cell in ax.images[1].get_array().data[0]]
    assert marks == [False, False, True, True, False, False]
    clean = fw.plot_splits(fw.GroupKFold(3), 6, groups=groups).get_legend()
    assert [text.get_text() for text in clean.get_texts()] == ["train", "test"]


def test_coordinates_are_drawn_as_map():
    coordinates = np.random.default_rng(0).uniform([170, -5], [190, 5], (500, 2))
    cv = fw.SpatialKFold(block_size=3e5, coordinates="lonlat", buffer=5e4, random_state=0)
    train, test = cv.folds(500, groups=coordinates)[3]
    ax = fw.plot_splits(cv, 500, groups=coordinates, split=3)
    drawn = {each.get_label().split()[0]: set(each.get_offsets()[:, 1]) for each in ax.collections}
    assert (drawn["train"], drawn["test"]) == (
        set(coordinates[train, 1]),
        set(coordinates[test, 1]),
    )
    assert len(drawn["dropped"]) == 500 - len(train) - len(test) > 0
    assert np.ptp(ax.get_xlim()) < 40
    with pytest.raises(ValueError, match="below the 5 splits"):
        fw.plot_splits(cv, 500, groups=coordinates, split=5)


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def get_colour_at(ax, band, x):
    image = ax.images[band]
    left, right = image.get_extent()[:2]
    cells = image.get_array().data
    (colour,) = {
        colors.to_hex(cell, keep_alpha=True)
        for cell in cells[:, int((x - left) / (right - left) * cells.shape[1])]
    }
    return colour


TRAIN, TEST, UNUSED, BLANK = "#0072b2ff", "#e69f00ff", "#e4e4e4ff", "#00000000"


@pytest.mark.parametrize("argument_names", [["times"], ["groups"], ["times", "sort_by"]])
def test_panel_is_drawn_on_a_timeline_with_dates(argument_names):
    month = pd.Series(np.tile(pd.date_range("2015-01", "2019-12", freq="MS"), 30))
    cv = fw.GroupTimeSeriesSplit(24, test_size="1mo")
    ax = fw.plot_splits(cv, len(month), **dict.fromkeys(argument_names, month))
    ax.figure.canvas.draw()
    assert {"2016", "2019"} <= {label.get_text() for label in ax.get_xticklabels()}
    days = dates.date2num(np.array(["2017-12-29", "2018-01-03", "2018-01-29", "2018-02-03"], "M8"))
    assert [get_colour_at(ax, 0, day) for day in days] == [TRAIN, TEST, TEST, UNUSED]
    assert len(ax.images) == 24


def test_timeline_is_transparent_where_there_are_no_rows():
    times = np.r_[0:1000, 2000:3000]
    ax = fw.plot_splits(fw.KFold(2), 2000, times=times)
    assert [get_colour_at(ax, 1, x) for x in (500, 1500, 2500)] == [TRAIN, BLANK, TEST]


DAYS = pd.date_range("2024-03-01", periods=6)


@pytest.mark.parametrize(
    ("times", "expected_text"),
    [
        (DAYS.tz_localize("Asia/Tokyo"), "time (Asia/Tokyo)"),
        (list(DAYS.date), "Mar 03"),
        (DAYS.to_period("D"), "Mar 03"),
        (pd.Categorical(list("$zyxwv"), list("$zyxwv"), ordered=True), "z"),
        (np.arange(6).astype("m8[h]"), "time (timedelta64[h])"),
        (np.arange(2000, 2006), "2003"),
        (np.array([0, 1, 2, 3, 4, 10**8], "M8[D]"), "time (datetime64[D])"),
        ([7] * 6, "7"),
    ],
)
def test_timeline_accepts_every_type_of_time(times, expected_text):
    ax = fw.plot_splits(fw.KFold(2), 6, times=times)
    ax.figure.canvas.draw()
    assert expected_text in [ax.get_xlabel(), *(each.get_text() for each in ax.get_xticklabels())]


def test_validation_set_has_distinct_colour():
    ax = fw.plot_splits(["train", "val", "test", "train"], 4)
    assert len(ax.images) == 1
    assert read_band_roles(ax, 0)[0].tolist() == ["train", "validation", "test", "train"]
    assert read_band_roles(fw.plot_splits([([0, 1], [1], [2])], 3), 0)[0, 1] == "in several sets"


def test_legend_entries_of_long_class_names_are_distinct():
    for tail in ("", "z" * 100):
        ax = fw.plot_splits(fw.KFold(2), 4, ["x" * 50 + letter + tail for letter in "abab"])
        labels = get_legend_labels(ax)[2:]
        assert ["xa" in labels[0], "xb" in labels[1]] == [True, True]
        assert max(map(len, labels)) <= 40


def test_group_labels_are_drawn_for_few_groups():
    sites = np.repeat(["Lyon", r"$\oops{$", "Oslo"], 1000)
    ax = fw.plot_splits(fw.GroupKFold(3), 3000, groups=sites)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == ["Lyon", r"$\oops{$", "Oslo"]
    ax = fw.plot_splits(fw.GroupKFold(2), 3000, groups=["Lyon", "Oslo"] * 1500)
    assert get_legend_labels(ax) == ["train", "test", "group Lyon", "group Oslo"]


def test_reordered_sort_by_raises():
    X = pd.DataFrame({"a": range(6)})
    with pytest.raises(ValueError, match="index of sort_by"):
        fw.plot_splits(fw.KFold(2), X, sort_by=X["a"][::-1])
