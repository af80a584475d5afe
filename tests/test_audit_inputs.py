"""How `audit` interprets its arguments: splits, groups, times and pandas indexes."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st


def get_kinds(report):
    return [problem.kind for problem in report.problems]


def test_time_splitter_receives_groups_and_is_checked_against_times():
    t, cv = np.arange(20), fw.GroupTimeSeriesSplit(2, test_size=2)
    spans = np.c_[t, t + 3]
    assert get_kinds(fw.audit(cv, t, groups=t, times=spans)) == ["label_overlap"] * 2
    assert get_kinds(fw.audit(cv, t, groups=t, times=-t)) == ["future_in_train"] * 2
    assert fw.audit(cv, t, groups=spans, times=spans).ok
    assert fw.audit(cv, t, times=spans).ok


def test_time_folds_can_be_audited_against_ids():
    t = np.arange(20)
    folds = fw.GroupTimeSeriesSplit(2).folds(20, groups=t)
    report = fw.audit(folds, 20, groups=["a", "b"] * 10, times=t)
    assert get_kinds(report) == ["group_overlap"] * 2
    assert "made with other groups" in report.notes[0]
    assert not fw.audit(folds, 20, groups=t, times=t).notes


def test_audit_fails_for_folds_on_reordered_rows():
    groups, order = np.arange(40) // 4, np.random.default_rng(0).permutation(40)
    y = groups % 2
    folds = fw.GroupKFold(2).folds(40, y, groups)
    report = fw.audit(folds, 40, y[order], groups[order])
    assert report.checks["group_overlap"] == "failed"
    assert "another order" in report.notes[0]
    with pytest.raises(ValueError, match="order"):
        fw.audit(folds, 40, y[order])
    with pytest.raises(ValueError, match="40 rows"):
        fw.audit(folds, 20, groups=groups[:20])


def test_index_labels_are_not_read_as_positions():
    frame = pd.DataFrame({"patient": [0, 1, 2, 3] * 2}).sort_values("patient")
    train, test = frame.loc[[0, 1, 2, 3]], frame.loc[[4, 5, 6, 7]]
    with pytest.raises(ValueError, match=r"X\.index\.get_indexer\(train\)"):
        fw.audit([(train.index, test.index)], frame, groups=frame.patient)
    with pytest.raises(ValueError, match="get_indexer"):
        fw.audit([(train.index, test.index)], 8, groups=frame.patient)
    positions = [frame.index.get_indexer(subset.index) for subset in (train, test)]
    assert get_kinds(fw.audit([positions], frame, groups=frame.patient)) == ["group_overlap"]
    named = frame.set_axis(list("abcdefgh"))
    with pytest.raises(ValueError, match="get_indexer"):
        fw.audit([(named.index[:4], named.index[4:])], named)


@pytest.mark.parametrize("index", [range(4), [1, 0, 3, 2], list("abcd"), range(10, 14)])
def test_unambiguous_index_is_accepted(index):
    frame = pd.DataFrame({"group": [0, 0, 1, 1]}, index)
    assert fw.audit([(pd.Index([0, 1]), pd.Index([3, 2]))], frame, groups=frame.group).ok


@pytest.mark.parametrize("name", ["y", "groups", "times", "cv"])
def test_reordered_pandas_index_raises(name):
    column = pd.Series([0, 0, 1, 1])
    with pytest.raises(ValueError, match=f"index of {name}"):
        fw.audit(X=column.to_frame()[::-1], **{"cv": fw.KFold(2), name: column})


def test_reordered_mask_raises():
    mask = pd.Series([True, True, False, False])
    with pytest.raises(ValueError, match="index of train"):
        fw.audit([(mask, ~mask)], mask.to_frame()[::-1])


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
@pytest.mark.parametrize("validation", ["val", "Valid", "VALIDATION", "dev"])
def test_column_of_set_names_is_one_split(container, validation):
    column = container(["train", "Training", validation, "test", "testing", "TRAIN"])
    report = fw.audit(column, 6, groups=list("aabbcd"))
    sizes = [report.splits[f"n_{name}"].tolist() for name in ("train", "validation", "test")]
    assert sizes == [[3], [1], [2]]
    (problem,) = report.problems
    assert problem.message.startswith("Validation and test share 1 group")


def test_column_of_two_set_names_is_a_pair():
    for name in ("test", "dev"):
        assert fw.audit(["train", name, "train"], 3).test_counts.tolist() == [0, 1, 0]
    assert get_kinds(fw.audit(["train"] * 3, 3)) == ["empty"]
    with pytest.raises(ValueError, match="has the value 'holdout'"):
        fw.audit(["train", "holdout", "test"], 3)
    with pytest.raises(ValueError, match="cv has 2"):
        fw.audit(["train", "test"], 3)


def test_shared_ids_are_inferred_from_common_values():
    pairs = pd.DataFrame({"left": ["a", "b"], "right": ["b", "a"], "batch": [1, 2]})
    (problem,) = fw.audit([([0], [1])], 2, groups=pairs).problems
    assert "2 ids across columns" in problem.message
    assert "shared_ids=False" in problem.message
    assert fw.audit([([0], [1])], 2, groups=pairs, shared_ids=False).ok
    assert not fw.audit([([0], [1])], 2, groups=pd.DataFrame({"a": [1, 2], "b": ["2", "1"]})).ok


def test_shared_ids_default_to_the_value_of_the_splitter():
    pairs = np.random.default_rng(0).integers(30, size=(600, 2))
    for shared_ids in (False, True):
        splitter = fw.CrossedSplit([fw.GroupKFold(3), fw.GroupKFold(3)], shared_ids=shared_ids)
        for cv in (splitter, splitter.folds(600, groups=pairs)):
            assert fw.audit(cv, 600, groups=pairs).ok
            assert fw.audit(cv, 600, groups=pairs, shared_ids=True).ok == shared_ids
        assert (
            fw.audit(list(splitter.split(pairs, groups=pairs)), 600, groups=pairs).ok == shared_ids
        )


@given(st.lists(st.tuples(*[st.integers(0, 12)] * 3, st.booleans()), min_size=1, max_size=8))
def test_shared_id_counts_equal_reference(rows):
    ids, is_test = np.array(rows)[:, :3], np.array(rows)[:, 3] == 1
    leaks = [
        {row[b] for a in range(3) for b in range(3) if a != b and row[b] in ids[~is_test, a]}
        for row in ids[is_test]
    ]
    report = fw.audit([(~is_test, is_test)], ids, groups=ids)
    messages = [each.message for each in report.problems if "across columns" in each.message]
    assert len(messages) == any(leaks)
    for message in messages:
        assert f"share {len(set().union(*leaks))} id" in message
        assert f"affects {sum(map(bool, leaks))} of {len(leaks)} test row" in message


def test_problem_count_is_linear_in_the_id_columns():
    ids = np.random.default_rng(0).integers(20, size=(100, 50))
    assert len(fw.audit([(range(50), range(50, 100))], 100, groups=ids).problems) == 50 + 1


@pytest.mark.parametrize("variant", ["P1", "p1 ", "\tP1"])
def test_ids_that_differ_in_whitespace_or_case_add_note(variant):
    groups = pd.DataFrame({"patient": ["p1", "p2", variant, "p3"], "site": range(4)})
    report = fw.audit(fw.KFold(2), 4, groups=groups)
    (note,) = report.notes
    assert report.ok
    assert all(text in note for text in ("'patient'", "'p1'", repr(variant)))
    assert not fw.audit(fw.KFold(2), 4, groups=["p1", "p2", "p3", "p4"]).notes


def test_purged_times_are_not_inferred_to_be_ids():
    groups = np.c_[np.arange(400) % 20, np.arange(400) // 20]
    cv = fw.CrossedSplit([fw.GroupKFold(2), fw.PurgedGroupKFold(2, horizon=1)])
    assert fw.audit(cv, 400, groups=groups).ok


def test_per_group_time_order_adds_note():
    groups = [("a", 1), ("a", 2), ("b", 8), ("b", 9)]
    report = fw.audit(fw.LeaveLastOut(allow_future=True), 4, groups=groups)
    assert "within each group only" in report.notes[0]
    assert report.splits["test_groups"].tolist() == [2]


def test_set_names_are_read_from_polars_and_arrow():
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    names = ["train", "test", "train"]
    for column in (pl.Series(names), pl.Series(names, dtype=pl.Categorical), pa.array(names)):
        assert fw.audit(column, 3).test_counts.tolist() == [0, 1, 0]
