import re

import foldwise as fw
import pytest
from foldwise._folds.html import render_folds_html


def read_rows(folds):
    rows = re.findall(r"<tr>(.*?)</tr>", render_folds_html(folds))[1:]
    return [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in rows]


def test_view_has_sizes_and_a_diagram_per_split():
    rows = read_rows(fw.TimeSeriesSplit(2).folds(4))
    assert [row[:3] for row in rows] == [["0", "2", "1"], ["1", "3", "1"]]
    assert re.findall(r' d="(.*?)"', rows[0][3]) == [
        "M0 16V0h1V0h1V16h1V16h1V16z",
        "M0 0V0h1V0h1V16h1V0h1V0z",
    ]
    assert "Only the first" not in render_folds_html(fw.KFold(10).folds(20))


@pytest.mark.parametrize(
    ("cv", "row_count", "expected_count"), [(fw.LeavePOut(50), 100, 10), (fw.KFold(), 10**7, 3)]
)
def test_view_of_large_folds_is_truncated(cv, row_count, expected_count):
    folds = cv.folds(row_count)
    assert len(read_rows(folds)) == expected_count
    assert f"Only the first {expected_count} splits" in render_folds_html(folds)
    assert len(render_folds_html(folds)) < 30_000


def test_view_of_a_slice_has_only_its_splits():
    folds = fw.TimeSeriesSplit(3).folds(8)
    assert [row[1] for row in read_rows(folds[::-2])] == ["6", "2"]
    assert read_rows(folds[:0]) == []
