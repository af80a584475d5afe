"""`find_similar_pairs`, `link_pairs`, and the audit of similar rows."""

import io
import pickle
import sys

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._containers.matrices import read_matrix
from helpers import ROOT, run_python
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from similarity_data import compute_similarities, make_chain, make_clusters

COSINE = {"metric": "cosine", "threshold": 0.9}
VECTORS = make_clusters([3] * 8, 8)[0].astype(np.float32)


def list_pairs(pairs):
    return list(zip(*(pairs[name].tolist() for name in pairs), strict=True))


def check_against_brute_force(seed):
    """Small integers make every sum exact, so the comparison is exact too, ties included."""
    rng = np.random.default_rng(seed)
    metric, density = ("cosine", "tanimoto")[seed % 2], (0.6, 0.03, 0.002)[seed % 3]
    row_count, column_count = rng.integers(2, 150), int(rng.integers(2, 20) / density)
    values = rng.integers(-3, 4, (20, column_count)) if metric == "cosine" else 1
    prototypes = values * (rng.random((20, column_count)) < density)
    X, Y = (
        prototypes[rng.integers(20, size=count)] * (rng.random((count, column_count)) < 0.8)
        for count in (row_count, rng.integers(1, 150))
    )
    for other in (None, Y):
        matrix = compute_similarities(X, X if other is None else Y, metric)
        matrix = np.triu(matrix, 1) if other is None else matrix
        threshold = rng.choice(np.append(matrix[matrix > 0], 1.0))
        left, right = np.nonzero(matrix >= threshold)
        expected = list(zip(left, right, matrix[left, right], strict=True))
        for convert in (np.asarray, np.float32, np.float64, sparse.csr_array, sparse.coo_matrix):
            operands = convert(X), None if other is None else convert(other)
            pairs = fw.find_similar_pairs(*operands, metric=metric, threshold=threshold)
            assert list_pairs(pairs) == expected


@pytest.mark.parametrize("seed", range(30))
def test_pairs_equal_brute_force(seed):
    check_against_brute_force(seed)


def test_pairs_and_folds_are_identical_on_every_back_end():
    code = """
        import hashlib, numpy as np, foldwise as fw
        from similarity_data import compute_similarities, make_chain
        rng, digest = np.random.default_rng(0), hashlib.sha256()
        # Enough rows of low rank for the threads and the projection.
        X = (rng.integers(-9, 10, (1700, 6, 1)) * rng.integers(-3, 4, (6, 64))).sum(axis=1)
        cases = [(X, "cosine"), (X > 20, "tanimoto"), (X * (X > 55), "cosine")]
        for data, metric in cases:
            pairs = fw.find_similar_pairs(data, metric=metric, threshold=0.9)
            matrix = np.triu(compute_similarities(data, data, metric), 1)
            assert np.array_equal([pairs["left"], pairs["right"]], np.nonzero(matrix >= 0.9))
            pairs = fw.find_similar_pairs(data / 7, metric="cosine", threshold=0.9)
            digest.update(b"".join(pairs.values()))
        cv = fw.SimilarityKFold(metric="tanimoto", threshold=0.5, random_state=0)
        for split in cv.folds(200, groups=make_chain(200)):
            digest.update(b"".join(split))
        print(digest.hexdigest())
    """
    settings = [("portable", "1"), ("avx2", "2"), ("avx512", "1")]
    digests = {
        run_python(code, FOLDWISE_SIMD=level, FOLDWISE_NUM_THREADS=count)
        for level, count in settings
    }
    assert len(digests) == 1


def test_float_similarities_are_bitwise_equal_in_every_format():
    X = make_clusters([4] * 50)[0].astype(np.float32)
    expected = list_pairs(fw.find_similar_pairs(X, **COSINE))
    assert len(expected) == 300
    for data in (X.astype(float), X.astype(">f8"), np.asfortranarray(X), sparse.csc_array(X)):
        assert list_pairs(fw.find_similar_pairs(data, **COSINE)) == expected


@pytest.mark.parametrize("scale", [1e-300, 0.1, 1e300])
def test_equal_rows_have_similarity_one_and_zero_rows_none(scale):
    X = scale * np.array([[0, 0, 0], [1, 3, 7], [0, 0, 0], [1, 3, 7]])
    assert list_pairs(fw.find_similar_pairs(X, metric="cosine", threshold=1)) == [(1, 3, 1.0)]


def make_converter(library, convert):
    return lambda X: convert(pytest.importorskip(library), X)


CONTAINERS = {
    "lists": np.ndarray.tolist,
    "arrays": list,
    "masked": np.ma.masked_invalid,
    "frame": lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]),
    "nullable frame": lambda X: pd.DataFrame(X).astype("Float32"),
    "object frame": lambda X: pd.DataFrame(X).astype(object),
    "sparse frame": lambda X: pd.DataFrame(X).astype(pd.SparseDtype("float32", 0)),
    "series": lambda X: pd.Series(list(X)),
    "frame of vectors": lambda X: pd.DataFrame({"embedding": list(X)}),
    "polars frame": make_converter("polars", lambda pl, X: pl.DataFrame(X)),
    "polars array": make_converter("polars", lambda pl, X: pl.Series(np.r_[X, X])[len(X) :]),
    "polars list": make_converter("polars", lambda pl, X: pl.DataFrame({"embedding": X.tolist()})),
    "arrow table": make_converter("pyarrow", lambda pa, X: pa.table(list(X.T), list("abcdefgh"))),
    "arrow slice": make_converter("pyarrow", lambda pa, X: pa.array([[1.0], *X.tolist()])[1:]),
    "arrow chunks": make_converter(
        "pyarrow", lambda pa, X: pa.chunked_array([X[:5].tolist(), X[5:].tolist()])
    ),
    "arrow series": make_converter(
        "pyarrow", lambda pa, X: pd.Series(X.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float32())))
    ),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers_produce_equal_pairs_and_report_nan(name):
    expected = list_pairs(fw.find_similar_pairs(VECTORS, **COSINE))
    assert list_pairs(fw.find_similar_pairs(CONTAINERS[name](VECTORS), **COSINE)) == expected
    cv = fw.SimilarityKFold(2, random_state=0, **COSINE)
    folds = cv.folds(24, groups=VECTORS)
    tests = [test.tolist() for _, test in cv.split(VECTORS, groups=CONTAINERS[name](VECTORS))]
    assert tests == [test.tolist() for _, test in folds.split(groups=CONTAINERS[name](VECTORS))]
    invalid = VECTORS.copy()
    invalid[7, 2] = np.nan
    with pytest.raises(ValueError, match="Row 7 of X contains NaN"):
        fw.find_similar_pairs(CONTAINERS[name](invalid), **COSINE)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32, np.float64])
def test_supported_arrays_are_not_copied(dtype):
    dense = np.eye(4, dtype=dtype)
    assert np.shares_memory(read_matrix(dense, "X").values, dense)
    csr = sparse.csr_array(dense)
    assert np.shares_memory(read_matrix(csr, "X").values, csr.data)


def test_null_arrow_values_are_reported_with_their_row():
    pa = pytest.importorskip("pyarrow")
    for rows in ([[1, 2], [3, 4], None], [[1, 2], [3, 4], [None, 5]]):
        with pytest.raises(ValueError, match="Row 2 of X"):
            fw.find_similar_pairs(pa.array(rows), **COSINE)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (VECTORS, {"metric": "euclidean"}, "metric must be one of"),
        (VECTORS, {"threshold": 90}, "at most 1, but is 90"),
        (VECTORS, {"threshold": np.nan}, "above 0"),
        (VECTORS, {"threshold": "0.9"}, "threshold must be a number"),
        (VECTORS, {"max_pairs": 3}, "max_pairs=3 .* Raise threshold"),
        (VECTORS, {"metric": "jaccard"}, "0 or 1, but row 0 of X"),
        (VECTORS, {"Y": np.eye(3)}, "X has 8 columns, but Y has 3"),
        (["a text", "another"], {}, "vector of numbers per row"),
        (pd.DataFrame({"id": ["1", "2"], "x": [1, 2]}), {}, "real numbers"),
        (np.ones((2, 2), complex), {}, "real numbers"),
        ([[1, 2], [3, 4], None], {}, "Row 2 of X has 0 values"),
    ],
)
def test_invalid_argument_errors_name_the_parameter(X, options, message):
    with pytest.raises(ValueError, match=message):
        fw.find_similar_pairs(X, **COSINE | options)


@pytest.mark.parametrize("X", [[], np.empty((0, 3)), [[1, 2]], np.zeros((3, 2))])
def test_search_without_matches_returns_typed_empty_columns(X):
    pairs = fw.find_similar_pairs(X, **COSINE)
    assert [(len(column), column.dtype.kind) for column in pairs.values()] == [
        (0, kind) for kind in "iif"
    ]
    assert fw.link_pairs(pairs, len(X)).tolist() == list(range(len(X)))


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_bar_reaches_its_total(monkeypatch, progress):
    pytest.importorskip("tqdm")
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    fw.find_similar_pairs(VECTORS, progress=progress, **COSINE)
    assert ("100%" in stream.getvalue()) == bool(progress)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGALRM")
@pytest.mark.parametrize(
    "call",
    ["fw.find_similar_pairs(X, **options)", "fw.SimilarityKFold(**options).folds(X, groups=X)"],
)
def test_keyboard_interrupt_cancels_the_search(call):
    # The whole search would take several times the timeout of `run_python`.
    assert "stopped" in run_python(f"""
        import signal, numpy as np, foldwise as fw
        X = np.frombuffer(np.random.default_rng(0).bytes(3_000_000 * 16), np.uint8).reshape(-1, 16)
        options = dict(metric="cosine", threshold=0.99999)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 1.5)
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped")
    """)


@pytest.mark.parametrize("seed", range(3))
def test_link_pairs_equals_connected_components_in_every_format(seed):
    array = np.random.default_rng(seed).integers(200, size=(70, 2))
    matrix = sparse.coo_array((np.ones(70), tuple(array.T)), shape=(200, 200))
    expected = connected_components(matrix, directed=False)[1].tolist()
    table = {"similarity": np.ones(70), "right": array[:, 1], "left": array[:, 0]}
    stored_zeros = sparse.csr_matrix((np.zeros(70), tuple(array.T)), shape=(200, 200))
    frames = pd.DataFrame(table), pd.DataFrame(array).astype("Int64")
    for pairs in (array, array.astype(np.uint8), array.tolist(), table, stored_zeros, *frames):
        assert fw.link_pairs(pairs, 200).tolist() == expected


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_link_pairs_reads_arrow_tables(library):
    module = pytest.importorskip(library)
    table = (module.DataFrame if library == "polars" else module.table)({"left": [0], "right": [2]})
    assert fw.link_pairs(table, 4).tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(0, 4)], "below n_samples=4"),
        ([(-1, 2)], "at least 0"),
        ([(0.0, 1.5)], "as integers"),
        ([("a", "b")], "as integers"),
        (np.eye(4), "np.argwhere"),
        ({"a": [0], "b": [1]}, "'left' and 'right'"),
        (sparse.eye(3), r"shape \(4, 4\)"),
    ],
)
def test_invalid_pairs_are_rejected(pairs, message):
    with pytest.raises(ValueError, match=message):
        fw.link_pairs(pairs, 4)


def test_link_pairs_warns_of_a_giant_component():
    pairs = fw.find_similar_pairs(make_chain(30), metric="tanimoto", threshold=0.5)
    with pytest.warns(UserWarning, match="One linked group has 30 of the 30 rows.*SimilarityKFold"):
        fw.link_pairs(pairs, 30)


def test_audit_counts_the_test_rows_with_a_similar_training_row():
    X = make_clusters([2] * 30 + [1] * 40)[0]
    pairs, is_similar = (
        fw.find_similar_pairs(X, **COSINE),
        compute_similarities(X, X, "cosine") > 0.9,
    )
    report = fw.audit(fw.KFold(4), X, similar_pairs=pairs)
    for problem, (train, test) in zip(report.problems, fw.KFold(4).split(X), strict=True):
        affected = test[is_similar[test][:, train].any(axis=1)]
        other = train[is_similar[affected[0], train]][0]
        assert problem.kind == "similar_overlap"
        assert (
            f"{len(affected)} of 25 test rows ({len(affected) / 25:.1%}), such as row {other} for "
            f"test row {affected[0]}."
        ) in problem.message
    report = fw.audit(fw.GroupKFold(4), X, groups=fw.link_pairs(pairs, 100), similar_pairs=pairs)
    assert (report.ok, report.checks["similar_overlap"]) == (True, "passed")
    assert fw.audit(fw.KFold(4), X).not_run_reasons["similar_overlap"] == "pass similar_pairs"


def test_audit_checks_validation_rows_and_ignores_self_pairs():
    report = fw.audit([([0, 1], [2], [3, 9])], 4, similar_pairs=[(3, 2), (1, 1)])
    messages = [each.message for each in report.problems if each.kind == "similar_overlap"]
    assert [message.split(" (")[0] for message in messages] == [
        "Validation has a similar row for 1 of 1 test row"
    ]


def test_legacy_reports_do_not_list_the_similarity_check_as_passed():
    stored = pickle.loads((ROOT / "tests/stored/audit-reports-0.2.pickle").read_bytes())
    items = stored.values() if isinstance(stored, dict) else stored
    reports = [item for item in items if isinstance(item, fw.AuditReport)]
    assert {report.not_run_reasons["similar_overlap"] for report in reports} == {"not recorded"}
