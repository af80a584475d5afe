"""Copying any container, detecting writes into it, and converting it once for a loop."""

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._containers import copy_container, is_unchanged, take_snapshot, to_numpy
from scipy import sparse

MATRIX = np.arange(1.0, 13).reshape(4, 3)


def write_first_value(data):
    if isinstance(data, list):
        data[0][0] = -1
    else:
        getattr(data, "iloc", data)[0, 0] = -1


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        np.asfortranarray,
        lambda matrix: matrix.astype(object),
        lambda matrix: matrix.tolist(),
        pd.DataFrame,
        sparse.csr_matrix,
    ],
)
def test_write_to_copy_is_detected_and_does_not_modify_source(convert):
    source = convert(MATRIX.copy())
    duplicate = copy_container(source)
    snapshot = take_snapshot(duplicate)
    assert type(duplicate) is type(source)
    assert is_unchanged(snapshot, duplicate)
    write_first_value(duplicate)
    assert not is_unchanged(snapshot, duplicate)
    assert np.array_equal(to_numpy(source), MATRIX)


def test_copy_preserves_view_strides():
    view = MATRIX[::-1, ::2]
    duplicate = copy_container(view)
    assert duplicate.strides == view.strides
    assert np.array_equal(duplicate, view)
    assert not np.shares_memory(duplicate, view)


def test_take_converts_a_csc_matrix_once(monkeypatch):
    calls, convert = [], sparse.csc_matrix.tocsr
    monkeypatch.setattr(sparse.csc_matrix, "tocsr", lambda self: calls.append(1) or convert(self))
    rows = fw.KFold(4).folds(4).take(sparse.csc_matrix(MATRIX))
    assert np.array_equal(np.vstack([test.toarray() for _, test in rows]), MATRIX)
    assert np.array_equal(rows[1:][0][1].toarray(), MATRIX[1:2])
    assert len(calls) == 1
