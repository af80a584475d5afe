"""The contents of an audit report: the splitter, the check statuses and the split summaries."""

import datetime as dt
import pickle
from pathlib import Path

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._display import abbreviate_labels
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk

ROWS = np.arange(8)
SPLIT = [(ROWS[:4], ROWS[4:])]


def get_kinds_by_status(report, status):
    return {kind for kind, value in report.checks.items() if value == status}


@pytest.mark.parametrize(
    ("argument", "passing", "failing", "kind"),
    [
        ("groups", ROWS // 2, ROWS % 2, "group_overlap"),
        ("times", ROWS, -ROWS, "future_in_train"),
        ("times", np.c_[ROWS, ROWS], np.c_[ROWS, ROWS + 1], "label_overlap"),
        ("y", ROWS % 2, ROWS // 4, "missing_class"),
    ],
)
def test_each_check_is_passed_failed_or_not_run(argument, passing, failing, kind):
    report = fw.audit(SPLIT, 8)
    assert get_kinds_by_status(report, "passed") == {"row_overlap", "empty", "out_of_range"}
    assert report.checks[kind] == "not_run"
    assert f"{kind} (pass {argument}" in " ".join(repr(report).split())
    assert f"pass {argument}" in report._repr_html_()
    report = fw.audit(SPLIT, 8, **{argument: passing})
    assert (report.checks[kind], kind in report.not_run_reasons) == ("passed", False)
    report = fw.audit(SPLIT, 8, **{argument: failing})
    assert get_kinds_by_status(report, "failed") == {kind}
    assert f"Failed: {kind}\n" in repr(report)


def test_disabled_check_is_not_reported_as_passed():
    for report, kind, reason in [
        (fw.audit(SPLIT, 8, times=ROWS, allow_future=True), "future_in_train", "allow_future"),
        (fw.audit(fw.PurgedKFold(2, horizon=1), 8, times=ROWS), "future_in_train", "purged"),
        (fw.audit(fw.GroupTimeSeriesSplit(2), 8, groups=ROWS), "group_overlap", "by time"),
        (fw.audit(SPLIT, 8, ROWS / 3), "missing_class", "continuous"),
        (fw.audit(fw.KFold(4), 8, max_splits=2), "row_overlap", "max_splits"),
        (fw.audit([], 8, ROWS % 2, ROWS, times=ROWS), "row_overlap", "0 splits"),
    ]:
        assert report.checks[kind] == "not_run"
        assert reason in report.not_run_reasons[kind]


class SeededSplitter:
    random_state = 7

    def split(self, X, y=None):
        return SPLIT


@pytest.mark.parametrize(
    ("cv", "expected_text", "expected_seed"),
    [
        (fw.KFold(2, shuffle=True, random_state=3), "KFold(n_splits=2, random_state=3,", 3),
        (sk.ShuffleSplit(2, random_state=4), "ShuffleSplit(n_splits=2, random_state=4,", 4),
        (fw.HashKFold(2, seed=5), "HashKFold(n_splits=2, seed=5)", 5),
        (SeededSplitter(), "SeededSplitter with seed 7", 7),
        (fw.KFold(2), "KFold(", None),
        (ROWS % 2, "a fold column", None),
        (SPLIT, "explicit row indices", None),
    ],
)
def test_report_names_the_splitter_and_its_seed(cv, expected_text, expected_seed):
    report = fw.audit(cv, 8, groups=ROWS if isinstance(cv, fw.HashKFold) else None)
    assert f"Splitter: {expected_text}" in repr(report)
    assert expected_text in report._repr_html_()
    assert report.seed == expected_seed


def test_table_has_groups_class_counts_and_times():
    days = pd.date_range("2024-01-01", periods=8)
    report = fw.audit(SPLIT, 8, list("aaababbb"), list("pppqrstu"), times=days)
    row = pd.DataFrame(report.splits).iloc[0]
    assert row[["train_groups", "test_groups"]].tolist() == [2, 4]
    assert row[["train_count_a", "test_count_a", "test_count_b"]].tolist() == [3, 1, 3]
    assert row[["train_last_time", "test_first_time"]].tolist() == list(days[3:5])
    assert "test 4 4 1 (25.0%) 3 (75.0%) 2024-01-05 2024-01-08" in " ".join(repr(report).split())
    columns = fw.audit(SPLIT, 8, groups=pd.DataFrame({"a": ROWS // 4, "b": ROWS + 9})).splits
    assert (columns["test_groups_a"].tolist(), columns["test_groups_b"].tolist()) == ([1], [4])


DAYS = pd.date_range("2024-03-30", periods=3)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (DAYS.tz_localize("Europe/Paris"), "2024-03-30 2024-04-01"),
        (DAYS.tz_localize(dt.timezone(dt.timedelta(hours=-5.5))), "2024-03-30 2024-04-01"),
        (list(DAYS.tz_localize("Europe/Paris").to_pydatetime()), "2024-03-30 2024-04-01"),
        (DAYS + pd.Timedelta("90min"), "2024-03-30 01:30 2024-04-01 01:30"),
        (list(DAYS.date), "2024-03-30 2024-04-01"),
        (DAYS.to_period("D"), "2024-03-30 2024-04-01"),
        (pd.Categorical(list("zyx"), list("zyx"), ordered=True), "z x"),
        ([2001, 2002, 2**70], f"2001 {2**70}"),
        ([2001, 2002, 2003], "2001 2003"),
        ([0.5, 1, 2], "0.5 2.0"),
    ],
)
def test_times_preserve_format_and_are_missing_for_empty_set(times, expected):
    report = fw.audit([([0, 1, 2], [])], 3, times=times)
    assert f"train 3 {expected} test 0 empty" in " ".join(repr(report).split())
    assert pd.isna(report.splits["test_first_time"]).all()


@pytest.mark.parametrize(
    ("split", "columns", "expected_count"),
    [
        (([0, 1, 4], ROWS[4:]), {}, 1),
        (SPLIT[0], {"groups": list("aabbbbbc")}, 3),
        (SPLIT[0], {"times": [0, 1, 2, 5, 4, 5, 6, 7]}, 2),
        (SPLIT[0], {"times": np.c_[ROWS, [0, 1, 2, 6, 4, 5, 6, 7]]}, 3),
    ],
)
def test_overlap_counts_the_affected_test_rows(split, columns, expected_count):
    (problem,) = fw.audit([split], 8, **columns).problems
    assert f"This affects {expected_count} of 4 test rows." in problem.message


def test_single_class_test_set_adds_note():
    y = [0, 1, 0, 1, 0, 0, 1, 1]
    report = fw.audit(fw.KFold(4), 8, y)
    assert report.ok
    assert "only one class in 2 splits, such as split 2" in report.notes[0]
    assert "a label with only one class" in fw.audit(fw.KFold(4), 8, np.c_[y, ROWS % 2]).notes[0]
    assert "validation set" in fw.audit([([0, 1], [4, 5], [2, 3])], 8, y).notes[0]
    for target in (y, [0] * 8, np.c_[y, [0] * 8]):
        assert not fw.audit(fw.KFold(2), 8, target).notes


def test_long_labels_are_abbreviated_and_distinct():
    labels = ["x" * 500_000 + letter + "x" * 500_000 for letter in "aaab"]
    report = fw.audit(fw.KFold(2), 4, labels, pd.DataFrame({labels[0]: labels, "b": range(4)}))
    for text in (repr(report), report._repr_html_()):
        assert len(text) < 10_000
        assert "xax" in text
        assert "xbx" in text
    assert max(len(problem.message) for problem in report.problems) < 400


@given(st.lists(st.text("a\n.", max_size=30), unique=True))
def test_abbreviated_labels_are_distinct(labels):
    results = abbreviate_labels(labels, 12)
    assert len(set(results)) == len(labels)
    assert all(result.isprintable() for result in results)


def test_report_has_no_object_columns_and_pickles():
    report = fw.audit(fw.KFold(2), 8, ROWS % 2, ROWS % 3, times=list(DAYS.date[ROWS % 3]))
    assert all(column.dtype != object for column in report.splits.values())
    assert repr(pickle.loads(pickle.dumps(report))) == repr(report)


def test_reports_pickled_by_version_0_2_load_and_print():
    stored = pickle.loads((Path(__file__).parent / "stored/audit-reports-0.2.pickle").read_bytes())
    leaky, clean = stored["leaky"], stored["clean"]
    assert stored["problem"] == leaky.problems[0]
    assert str(stored["problem"]).startswith("group_overlap in split 0: Train and test share 1")
    assert (leaky.ok, clean.ok, stored["truncated"].ok) == (False, True, False)
    assert leaky.splits["train_share_a"].tolist() == [1 / 3, 2 / 3]
    assert "train 3 33.3% 66.7%" in " ".join(repr(leaky).split())
    assert "validation 1 1 test 1 1.5" in " ".join(repr(clean).split())
    assert (leaky.checks["group_overlap"], clean.checks["group_overlap"]) == ("failed", "not_run")
    assert not get_kinds_by_status(stored["truncated"], "passed")
    assert "2 problems in 2 splits." in leaky._repr_html_()
