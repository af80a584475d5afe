"""An error message names the parameter and its value."""

import foldwise as fw
import numpy as np
import pytest

ROWS = np.arange(6)
PAIR, TRIPLE = ([0, 1], [2]), ([0], [1], [2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: fw.audit([PAIR, TRIPLE], ROWS),
            "in cv .* split 0 has 2 subsets and split 1 has 3",
        ),
        (lambda: fw.audit([PAIR, ([0],)], ROWS), r"split in cv .* is \(\[0\],\)"),
        (lambda: fw.score_interval([1, np.inf], [PAIR] * 2), r"scores\[1\] is inf"),
        (lambda: fw.score_interval([1, 2, 3], [PAIR] * 2), "scores has 3 values, but folds has 2"),
        (lambda: fw.score_interval([1, 2], [PAIR, ([0], [])]), "n_splits=2: split 1 has an empty"),
        (lambda: fw.score_interval([1, 2], [PAIR, ([0, 0], [1])]), "set of split 1 repeats rows"),
        (lambda: fw.score_interval([1, 2], [PAIR, ([0], [0])]), "split 1 has a repeated test row"),
        (lambda: fw.fold_table([1, 2], counts=[1, -3]), "counts .* has -3 at row 1"),
        (lambda: fw.fold_table([1, 2], counts=[1, 2**60]), r"counts .* is 1\.15292e\+18"),
        (lambda: fw.fold_table(ROWS, previous={"id": [1]}), r"previous .* is {'id': \[1\]}"),
        (lambda: fw.hash_folds([1.0, 2.5]), r"keys cannot be hashed.* is 2\.5"),
        (lambda: fw.link_groups(ROWS, None), r"keys must .* None\)"),
        (lambda: fw.StratifiedKFold(2).folds(2, [1.0, 2.5]), r"y must .* the value 2\.5"),
        (lambda: fw.BalancedKFold(2, stratify="quantiles").folds(2, ["a", "b"]), r"y .*'a', 'b'"),
        (lambda: fw.BalancedKFold(2, stratify="labels").folds(2, [[0, 2]] * 2), r"y .*\(2, 2\)"),
    ],
)
def test_error_names_parameter_and_value(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        (np.array([-7]), "-7"),
        (np.array([2**64 - 1], np.uint64), str(2**64 - 1)),
        (np.array([7.0], np.float32), "7"),
        (np.array([0.5, 7.0]), "7"),
        (np.array([0.5, 7.0]), "0.5"),
        (np.array([1e19]), str(10**19)),
        (np.array([True]), "1"),
        ([2**70], str(2**70)),
    ],
)
def test_shared_id_error_names_the_number_that_equals_a_text_id(numbers, text):
    with pytest.raises(ValueError, match=f"both hold '{text}'"):
        fw.link_groups(numbers, [text] * len(numbers))
