import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from helpers import make_all_splitters, make_small_data, make_split_arguments
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk

DATA = {
    "y": list("abababac"),
    "groups": list("ppqqrrss"),
    "times": [1, 1, 2, 2, 3, 3, 4, 4],
}
CLEAN = ([0, 1, 2, 3], [4, 5])


@pytest.mark.parametrize(
    ("split", "argument_names", "kind", "expected_text"),
    [
        (([0, 1, 4, 5], [4, 5]), [], "row_overlap", "2 rows, such as row 4"),
        (([0, 1, 2], [3, 4]), ["groups"], "group_overlap", "1 group, such as 'q'"),
        (
            ([0, 1, 6], [4, 5]),
            ["times"],
            "future_in_train",
            "1 row at or after the first test time, 3",
        ),
        (([0, 1, 4], [5]), ["times"], "future_in_train", "1 row"),
        (([0, 1], []), list(DATA), "empty", "test set has 0 of the 8 rows of X"),
        (([], [0]), ["times"], "empty", "train set has 0 of the 8 rows of X"),
        (
            ([0, 1], [6, 7]),
            list(DATA),
            "missing_class",
            "1 class of y that train lacks, such as 'c'",
        ),
        (
            ([0, 1], [4, 8, 9]),
            list(DATA),
            "out_of_range",
            "2 indices outside the 8 rows of X, such as 8",
        ),
        (([0, -1], [4]), list(DATA), "out_of_range", "such as -1"),
    ],
)
def test_audit_reports_each_injected_violation(split, argument_names, kind, expected_text):
    report = fw.audit([CLEAN, split], 8, **{name: DATA[name] for name in argument_names})
    assert not report.ok
    assert [(problem.kind, problem.split) for problem in report.problems] == [(kind, 1)]
    assert expected_text in report.problems[0].message
    assert expected_text in repr(report)


@pytest.mark.parametrize("name", make_all_splitters())
def test_audit_passes_every_splitter(name):
    cv = make_all_splitters()[name]
    X, _, groups = make_small_data()
    X, y, groups = make_split_arguments(cv, X, np.zeros(24), groups)
    assert fw.audit(cv, X, y, groups).ok
    assert fw.audit(cv.folds(X, y, groups), X, y, groups).ok


@pytest.mark.parametrize("library", [fw, sk])
def test_groups_are_checked_for_row_splitter_without_warning(library):
    report = fw.audit(library.KFold(3), range(8), groups=DATA["groups"])
    assert [(problem.kind, problem.split) for problem in report.problems] == [
        ("group_overlap", 0),
        ("group_overlap", 1),
    ]


def test_time_splitter_falls_back_to_times_without_groups():
    times = np.arange(12)[::-1].astype("M8[D]")
    assert fw.audit(fw.GroupTimeSeriesSplit(3), 12, times=times).ok
    spans = np.c_[times, times + np.timedelta64(1, "D")]
    assert fw.audit(fw.PurgedGroupKFold(3), 12, groups=spans).ok
    assert "1970-01-07" in fw.audit(fw.TimeSeriesSplit(3), 12, times=times).problems[0].message


def test_audit_of_folds_uses_their_groups_schema():
    spans = np.c_[0:20, 2:22]
    for cv in (fw.PurgedGroupKFold(4), fw.GroupTimeSeriesSplit(2)):
        report = fw.audit(cv, 20, groups=spans)
        assert report.ok
        from_folds = fw.audit(cv.folds(20, groups=spans), 20, groups=spans)
        assert repr(from_folds).splitlines()[2:] == repr(report).splitlines()[2:]


def test_split_columns_convert_to_data_frame():
    frame = pd.DataFrame(fw.audit([([0, 0, 1, 7], np.arange(8) == 4)], 8, DATA["y"]).splits)
    proportions = {
        "train_share_a": 0.5,
        "test_share_a": 1,
        "train_share_b": 0.25,
        "test_share_b": 0,
        "train_share_c": 0.25,
        "test_share_c": 0,
    }
    sizes = {"split": 0, "n_train": 4, "n_test": 1}
    assert frame.iloc[:, :9].to_dict("records") == [sizes | proportions]
    means = fw.audit([CLEAN], 8, np.arange(8) / 2).splits
    assert (means["train_mean"].tolist(), means["test_mean"].tolist()) == ([0.75], [2.25])


def test_label_matrix_proportions_are_reported_per_label():
    report = fw.audit([([0, 1], [2])], 3, pd.DataFrame({"cat": [1, 0, 1], "dog": [0, 0, 1]}))
    assert report.splits["train_share_cat"].tolist() == [0.5]
    assert "such as 'dog'" in report.problems[0].message


def test_multi_column_target_is_encoded_as_in_splitters():
    rows = [["a", "x"], ["b", "y"]]
    assert "such as ('a', 'x')" in str(fw.audit(fw.KFold(2), 10, sorted(rows * 5)).problems[0])
    y = pd.DataFrame({"kind": list("aabb"), "age": [0.5, None, 2.5, 3.5]})
    report = fw.audit(fw.KFold(2), 4, y)
    assert "such as 'kind=a'" in report.problems[0].message
    assert report.splits["test_mean_age"].tolist() == [0.5, 3]


def test_rare_classes_are_checked_if_splitter_stratifies_by_class():
    y = np.repeat(np.arange(12), 4)
    report = fw.audit(fw.BalancedGroupKFold(2, stratify="classes"), 48, y, y)
    assert {problem.kind for problem in report.problems} == {"missing_class"}


def test_truncated_or_empty_audit_is_not_ok():
    report = fw.audit(fw.LeavePOut(50), 100, max_splits=7)
    assert (report.ok, bool(report), report.complete, report.problems) == (False, False, False, [])
    assert "first 7 splits" in repr(report)
    assert fw.audit(fw.KFold(7), 100, max_splits=7).ok
    assert [problem.kind for problem in fw.audit(iter([]), 5, [0] * 5).problems] == ["empty"]


def test_labels_are_escaped_in_html_and_repr():
    labels = ["<script>", "\x1b[2J", "<script>", "<b>"]
    report = fw.audit([([0, 1], [2, 3])], 4, labels, labels)
    assert "&lt;script&gt;" in report._repr_html_()
    assert "<script>" not in report._repr_html_()
    assert "<b>" not in report._repr_html_()
    assert "\x1b" not in repr(report)


def test_repr_of_large_report_is_truncated():
    rows = np.arange(3000)
    assert (
        len(repr(fw.audit(fw.KFold(200), 3000, (rows // 10).astype(str), rows % 7)).splitlines())
        < 25
    )


@pytest.mark.parametrize(
    "cv", [5, "kfold", fw.KFold, [([0.5], [1])], [([True, False], [False, True])]]
)
def test_invalid_cv_raises(cv):
    with pytest.raises(ValueError, match="must be"):
        fw.audit(cv, 8)


def get_kinds(report):
    return {problem.kind for problem in report.problems}


def test_groups_are_checked_but_not_passed_to_row_splitters_or_folds():
    groups = np.arange(24) // 4
    other = fw.GroupKFold(3).folds(24, groups=np.arange(24))
    for cv in (fw.BalancedKFold(3, random_state=0), other):
        assert get_kinds(fw.audit(cv, 24, groups=groups)) == {"group_overlap"}


def test_each_column_of_groups_is_checked():
    keys = pd.DataFrame({"patient": [0, 0, 1, 1], "scanner": list("abab")})
    (problem,) = fw.audit([([0, 1], [2, 3])], 4, groups=keys).problems
    assert "2 groups of column 'scanner'" in problem.message
    assert fw.audit([([0, 1], [2, 3])], 4, groups=list(keys.itertuples(index=False))).ok


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 6), st.booleans()), min_size=2))
def test_label_overlap_equals_reference(rows):
    starts, lengths, is_test = map(np.array, zip(*rows, strict=True))
    ends = starts + lengths / 2
    overlaps = (starts[~is_test, None] <= ends[is_test]) & (ends[~is_test, None] >= starts[is_test])
    spans = pd.DataFrame({"start": starts, "end": ends})
    report = fw.audit([(~is_test, is_test)], spans, times=spans, allow_future=True)
    assert get_kinds(report) - {"empty"} == ({"label_overlap"} if overlaps.any() else set())
    assert (
        not overlaps.any() or f"has {overlaps.any(axis=1).sum()} row" in report.problems[0].message
    )


def test_purged_splitter_skips_future_in_train_check():
    spans = np.c_[0:20, 2:22]
    assert get_kinds(fw.audit(fw.KFold(), 20, times=spans)) == {"future_in_train", "label_overlap"}
    assert get_kinds(fw.audit(fw.PurgedKFold(horizon=1).folds(20), 20, times=spans)) == {
        "label_overlap"
    }
    assert fw.audit(fw.PurgedKFold(horizon=2), 20, times=spans).ok


def test_fold_column_reports_untested_rows():
    for column in ([0, 1, -1, 1], np.array([0, 1, -1, 1], "i1"), pd.Series([0, 1, -1, 1])):
        report = fw.audit(column, 4, groups=list("abab"))
        assert [(problem.kind, problem.split) for problem in report.problems] == [
            ("group_overlap", 0)
        ]
        assert report.test_counts.tolist() == [1, 1, 0, 1]
        assert "Never tested: 1 of the 4 rows." in repr(report)


def test_train_validation_test_triples_are_audited():
    report = fw.audit([([0, 1], [2, 4], [5, 6])], 8, **DATA)
    assert [problem.message[:32] for problem in report.problems] == [
        "Validation and test share 1 grou",
        "Validation has 1 row at or after",
    ]
    assert report.splits["validation_share_a"].tolist() == [1]
    assert report.left_out.tolist() == [2]
    with pytest.raises(ValueError, match="single split in a list"):
        fw.audit(fw.train_val_test_split(np.arange(5)), 5)


def test_ambiguous_integer_target_adds_note():
    y = np.repeat(range(12), 4)
    report = fw.audit(fw.KFold(2), 48, y)
    assert report.ok
    assert 'target="classes"' in repr(report)
    assert not fw.audit(fw.KFold(2), 48, y, target="measurements").notes
    for report in (
        fw.audit(fw.KFold(2), 48, y, target="classes"),
        fw.audit(fw.KFold(2), 48, pd.Categorical(y)),
    ):
        assert (get_kinds(report), report.notes) == ({"missing_class"}, [])
    assert "test_share_0" in fw.audit(sk.StratifiedKFold(2), 48, y).splits


def test_purging_by_row_index_requires_sorted_rows():
    times, cv = np.random.default_rng(0).permutation(60), fw.PurgedKFold(3, horizon=5)
    assert fw.audit(cv, 60, times=np.sort(times)).ok
    assert [problem.kind for problem in fw.audit(cv, 60, times=times).problems] == ["label_overlap"]


def test_horizon_is_checked_against_label_ends():
    starts = np.random.default_rng(0).permutation(60)
    times = np.c_[starts, starts + 5]
    assert fw.audit(fw.PurgedGroupKFold(3, horizon=5), 60, times=times).ok
    assert not fw.audit(fw.PurgedGroupKFold(3, horizon=2), 60, times=times).ok


def test_horizon_of_zero_is_checked_against_longer_labels():
    spans = np.c_[0:40, 2:42]
    reports = [fw.audit(fw.PurgedGroupKFold(horizon=h), 40, times=spans) for h in (0, 2, None)]
    assert [report.ok for report in reports] == [False, True, True]


def test_crossed_split_with_unseeded_inner_splitter_adds_note():
    keys = np.c_[np.arange(400) % 20, 20 + np.arange(400) // 20]
    for seed, n_notes in [(None, 1), (0, 0)]:
        cv = fw.CrossedSplit([fw.GroupKFold(2), fw.GroupKFold(2, shuffle=True, random_state=seed)])
        assert len(fw.audit(cv, keys, groups=keys).notes) == n_notes


def test_shared_ids_are_checked_across_columns():
    pairs = pd.DataFrame({"home": ["a", "c", "e"], "away": ["b", "a", "f"]})
    leaky, clean = [([0], [1])], [([0, 1], [2])]
    assert fw.audit(leaky, 3, groups=pairs, shared_ids=False).ok
    assert fw.audit(clean, 3, groups=pairs, shared_ids=True).ok
    (problem,) = fw.audit(leaky, 3, groups=pairs, shared_ids=True).problems
    assert problem.kind == "group_overlap"
    assert "1 id across columns, such as 'a', in column 'home' of train" in problem.message
    assert "shared_ids=False" not in problem.message
    with pytest.raises(ValueError, match="two or more columns"):
        fw.audit(leaky, 3, groups=pairs.home, shared_ids=True)


@pytest.mark.parametrize(
    ("cv", "has_note"),
    [
        (fw.KFold(), False),
        (fw.KFold(shuffle=True), True),
        (fw.ShuffleSplit(random_state=0), False),
        (fw.ShuffleSplit(random_state=np.random.RandomState(0)), True),
        (fw.ShuffleSplit().folds(20), False),
    ],
)
def test_unseeded_splitter_adds_note(cv, has_note):
    assert any("random_state" in note for note in fw.audit(cv, 20).notes) == has_note
