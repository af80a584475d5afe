"""Signatures, attributes, reprs and subclassing follow scikit-learn."""

import functools
import inspect
import typing

import foldwise as fw
import numpy as np
import pytest
from helpers import (
    PUBLIC_NAMES,
    assert_same_splits,
    make_all_splitters,
    make_small_data,
    make_split_arguments,
    needs_reference,
    run_python,
    to_index_lists,
)
from sklearn import model_selection as sk

SHARED = [name for name in fw.__all__ if name in vars(sk)]
CLASSES = [name for name in SHARED if isinstance(getattr(fw, name), type)]
CONCRETE = [name for name in CLASSES if not name.startswith("Base")]
REQUIRED = {"LeavePOut": (2,), "LeavePGroupsOut": (2,), "PredefinedSplit": (np.arange(200) % 7,)}


def get_parameters(function):
    return [
        (p.name, p.kind, repr(p.default)) for p in inspect.signature(function).parameters.values()
    ]


def test_every_sklearn_splitter_is_exported():
    assert len(SHARED) == 22
    assert {
        name
        for name, value in vars(sk).items()
        if hasattr(value, "split") and isinstance(value, type)
    } == set(CLASSES)


@pytest.mark.parametrize("name", sorted({*SHARED, *fw._LAZY_NAMES} - {"BaseCrossValidator"}))
@needs_reference
def test_signature_matches_sklearn(name):
    added = ("groups", "gap", "oversized_groups") if name == "train_test_split" else ()
    actual = [p for p in get_parameters(getattr(fw, name)) if p[0] not in added]
    assert actual == get_parameters(getattr(sk, name))


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("method", ["split", "get_n_splits"])
@needs_reference
def test_method_signature_matches_sklearn(name, method):
    assert get_parameters(getattr(getattr(fw, name), method)) == get_parameters(
        getattr(getattr(sk, name), method)
    )


@pytest.mark.parametrize("name", CONCRETE)
@needs_reference
def test_attributes_and_repr_match_sklearn(name):
    actual, expected = (getattr(library, name)(*REQUIRED.get(name, ())) for library in (fw, sk))
    assert repr(actual) == repr(expected)

    def get_public_attributes(cv):
        return {
            key: getattr(value, "__name__", repr(value))
            for key, value in vars(cv).items()
            if key[0] != "_"
        }

    assert get_public_attributes(actual) == get_public_attributes(expected)


@pytest.mark.parametrize("name", ["ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"])
def test_long_repr_wraps_as_in_sklearn(name):
    options = {
        "test_size": np.float64(1 / 3),
        "train_size": np.float32(0.1),
        "random_state": np.random.RandomState(0),
    }
    assert repr(getattr(fw, name)(**options)) == repr(getattr(sk, name)(**options))


def make_custom_splitters(library):
    class StridedSplitter(library.BaseCrossValidator):
        def __init__(self, stride=3):
            self.stride = stride

        def get_n_splits(self, X=None, y=None, groups=None):
            return self.stride

    class IndicesOverride(StridedSplitter):
        def _iter_test_indices(self, X, y=None, groups=None):
            return [np.arange(start, len(X), self.stride)[::-1] for start in range(self.stride)]

    class MasksOverride(StridedSplitter):
        def _iter_test_masks(self, X, y=None, groups=None):
            return (y == value for value in range(self.stride))

    class SplitOverride(StridedSplitter):
        def split(self, X, y=None, groups=None):
            return ((np.array([5, start]), np.array([7])) for start in range(self.stride))

    class TrimmedKFold(library.KFold):
        def _iter_test_indices(self, X, y=None, groups=None):
            return (test[1:] for test in super()._iter_test_indices(X))

    class SwappedKFold(library.StratifiedKFold):
        def split(self, X, y, groups=None):
            return ((test, train) for train, test in super().split(X, y))

    class SortedShuffleSplit(library.BaseShuffleSplit):
        def _iter_indices(self, X, y=None, groups=None):
            return ((np.sort(train), test) for train, test in super()._iter_indices(X))

    class SubsampledShuffleSplit(library.StratifiedShuffleSplit):
        def _iter_indices(self, X, y, groups=None):
            return ((train[::2], test) for train, test in super()._iter_indices(X, y))

    class FoldAssignmentOverride(library.StratifiedKFold):
        def _make_test_folds(self, X, y=None):
            return super()._make_test_folds(X, y.astype(int))[::-1]

    class InvertedMaskSplit(library.PredefinedSplit):
        def _iter_test_masks(self):
            return (~mask for mask in super()._iter_test_masks())

    class DecoratedKFold(library.KFold):
        @functools.wraps(library.KFold.split)
        def split(self, X, y=None, groups=None):
            return iter(list(super().split(X))[::-1])

    class PatchedKFold(library.KFold):
        pass

    PatchedKFold._iter_test_indices = lambda self, X, y, groups: [[0], [5]]

    class ReversedMaskMixin(library.BaseCrossValidator):
        def _iter_test_masks(self, X=None, y=None, groups=None):
            return (mask[::-1] for mask in super()._iter_test_masks(X, y, groups))

    class KFoldWithMixin(library.KFold, ReversedMaskMixin):
        pass

    class TimeSeriesHookOverride(library.TimeSeriesSplit):
        def _iter_test_indices(self, X=None, y=None, groups=None):
            yield [0]

    class AttributeCollisionKFold(library.KFold):
        _splits = _plan = _generator = _sizes = _hooks = "user attribute"

    class FractionalTimeSeriesSplit(library.TimeSeriesSplit):
        def split(self, X, y=None, groups=None):
            yield np.arange(2), np.array([int(self.test_size * len(X))])

    class ClassKFold(library.KFold):
        def _iter_test_indices(self, X, y=None, groups=None):
            for classes in super()._iter_test_indices(np.unique(y), y, groups):
                yield np.flatnonzero(np.isin(y, classes))

    class TargetGroupKFold(library.GroupKFold):
        def _iter_test_indices(self, X, y=None, groups=None):
            return super()._iter_test_indices(None, None, y)

    patched = library.KFold()
    patched._iter_test_indices = lambda X, y, groups: [[1], [7]]

    repeated = library.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    repeated.cv = library.StratifiedKFold

    return [
        FoldAssignmentOverride(3),
        InvertedMaskSplit(np.arange(24) % 3),
        DecoratedKFold(),
        PatchedKFold(),
        KFoldWithMixin(3),
        TimeSeriesHookOverride(3),
        AttributeCollisionKFold(shuffle=True, random_state=0),
        FractionalTimeSeriesSplit(test_size=0.5),
        repeated,
        library.TimeSeriesSplit(max_train_size=np.inf),
        library.TimeSeriesSplit(max_train_size=1e6),
        IndicesOverride(),
        MasksOverride(),
        SplitOverride(),
        TrimmedKFold(3),
        TrimmedKFold(3, shuffle=True, random_state=0),
        ClassKFold(3),
        TargetGroupKFold(2),
        patched,
        SwappedKFold(2),
        SortedShuffleSplit(random_state=0),
        SubsampledShuffleSplit(random_state=0),
    ]


@pytest.mark.parametrize(
    ("actual", "expected"),
    list(zip(make_custom_splitters(fw), make_custom_splitters(sk), strict=True)),
    ids=repr,
)
@needs_reference
def test_subclasses_behave_as_in_scikit_learn(actual, expected):
    X, y, _ = make_small_data()
    assert repr(actual) == repr(expected)
    assert_same_splits(actual.split(X, y), expected.split(X, y))
    assert_same_splits(actual.folds(X, y), expected.split(X, y))
    if isinstance(actual, fw.StratifiedKFold):
        assert_same_splits(actual.split(X, list(y)), expected.split(X, list(y)))


def test_subclass_without_split_methods_raises():
    class IncompleteSplitter(fw.BaseCrossValidator):
        def get_n_splits(self, X=None, y=None, groups=None):
            return 1

    with pytest.raises(TypeError, match="abstract"):
        fw.BaseCrossValidator()
    with pytest.raises(NotImplementedError, match="_iter_test_indices"):
        next(IncompleteSplitter().split(range(3)))
    with pytest.raises(TypeError, match="takes no arguments"):
        IncompleteSplitter(3)


@pytest.mark.parametrize(
    "call",
    [
        lambda library: library.StratifiedKFold().split(range(9), None),
        lambda library: library.train_test_split({1: 2, 3: 4}.values()),
        lambda library: library.cross_val_score(None, np.eye(5), range(5)),
    ],
)
@pytest.mark.parametrize("library", [fw, sk])
def test_invalid_argument_type_raises_type_error(call, library):
    with pytest.raises(TypeError):
        call(library)


def test_column_name_as_groups_raises():
    with pytest.raises(ValueError, match="groups must be a column, not its name"):
        fw.train_test_split(range(9), groups="site")


@pytest.mark.parametrize("name", make_all_splitters())
def test_index_arrays_are_contiguous_writable_and_independent(name):
    cv = make_all_splitters()[name]
    arguments = make_split_arguments(cv, *make_small_data())
    expected, state = to_index_lists(cv.split(*arguments)), repr(vars(cv))
    assert cv.get_n_splits(*arguments) == len(expected)
    for split, expected_split in zip(cv.split(*arguments), expected, strict=True):
        assert to_index_lists([split]) == [expected_split]
        for subset in split:
            assert (type(subset), subset.dtype) == (np.ndarray, np.int64)
            assert subset.flags.c_contiguous
            assert subset.flags.writeable
            if name != "TimeSeriesSplit":
                subset[:] = -1
    assert repr(vars(cv)) == state


@pytest.mark.parametrize("name", CONCRETE)
def test_two_dimensional_y_matches_sklearn(name):
    X, y, groups = make_small_data(200)
    actual, expected = (getattr(library, name)(*REQUIRED.get(name, ())) for library in (fw, sk))
    for target in (y[:, None], np.c_[y == 0, y == 1]):
        arguments = make_split_arguments(actual, X, target, groups)
        if name.endswith("KFold") and "Stratified" in name and target.shape[1] > 1:
            with pytest.raises(ValueError, match=r"one column.*BalancedKFold"):
                next(actual.split(*arguments))
            continue
        first_splits = []
        for cv in (actual, expected):
            np.random.seed(0)
            first_splits.append([next(cv.split(*arguments))])
        assert_same_splits(*first_splits)


@pytest.mark.parametrize("X", [None, 5, np.float64(1), np.array(3), iter([1, 2]), object()])
def test_x_without_rows_raises_type_error(X):
    with pytest.raises(TypeError, match="X must be a sized container"):
        next(fw.KFold().split(X))


@pytest.mark.parametrize("random_state", [-1, 2**32, 1.5, "0", np.random.PCG64(0)])
def test_invalid_random_state_raises(random_state):
    with pytest.raises(ValueError, match="random_state must be"):
        next(fw.ShuffleSplit(random_state=random_state).split(range(20)))


def test_error_for_too_few_groups_includes_remedy():
    with pytest.raises(
        ValueError, match=r"n_splits=5 needs at least 5 distinct groups, but got 3. Lower n_splits"
    ):
        next(fw.GroupKFold().split(range(6), groups=[0, 0, 1, 1, 2, 2]))


def test_import_loads_no_optional_dependency():
    loaded = run_python("""
        import sys, foldwise
        list(foldwise.StratifiedKFold(2).split(range(4), list("aabb")))
        print(*sys.modules)
    """).split()
    assert "foldwise" in loaded
    assert not {"sklearn", "scipy", "pandas", "polars", "pyarrow", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(
    ("call", "extra"), [("cross_val_score(0, [])", "sklearn"), ("plot_splits([], 3)", "plot")]
)
def test_import_error_names_missing_extra(call, extra):
    assert f'".[{extra}]"' in run_python(f"""
        import sys, foldwise
        sys.modules["sklearn"] = sys.modules["matplotlib"] = None
        try:
            foldwise.{call}
        except ImportError as error:
            print(error)
    """)


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_source_and_type_hints_can_be_read(name):
    public = getattr(fw, name)
    assert name in inspect.getsource(public)
    methods = inspect.getmembers(public, inspect.isfunction) if isinstance(public, type) else []
    hints = [typing.get_type_hints(each) for each in [public, *dict(methods).values()]]
    assert any(hints)


def test_mypy_infers_holdout_return_types(tmp_path):
    api = pytest.importorskip("mypy.api")
    code = """
from typing import assert_type
import numpy as np, numpy.typing as npt, foldwise as fw
def check_return_types(X: npt.NDArray[np.float32], names: list[str]) -> None:
    _, X_test, first, _ = fw.train_test_split(X, names, random_state=0)
    assert_type(X_test, npt.NDArray[np.float32])
    assert_type(first, list[str])
    assert_type(fw.train_val_test_split(names)[2], list[str])
    assert fw.audit([], 3).problems[0].kind != "typo"  # type: ignore[comparison-overlap]
"""
    (tmp_path / "use.py").write_text(code)
    *report, status = api.run(["--strict", "--cache-dir", str(tmp_path), str(tmp_path / "use.py")])
    assert status == 0, report


def test_predefined_split_copies_input_and_reads_test_fold_attribute():
    test_fold = np.array([0, 0, 1, 1])
    cv = fw.PredefinedSplit(test_fold)
    test_fold[:] = [1, 1, 0, 0]
    assert [test.tolist() for _, test in cv.split()] == [[0, 1], [2, 3]]
    cv.test_fold[0] = 1
    assert [test.tolist() for _, test in cv.split()] == [[1], [0, 2, 3]]
