"""scikit-learn as the oracle: indices, dtypes, exception types, warnings and generator state."""

import itertools
import warnings
from operator import attrgetter

import foldwise as fw
import numpy as np
import pytest
from helpers import assert_k_fold, needs_reference
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk

pytestmark = needs_reference

SEED_KINDS = ["int", "numpy int", "global", "MT19937", "PCG64", "Philox", "SFC64", "Generator"]
seeds = st.tuples(st.sampled_from(SEED_KINDS), st.integers(0, 2**32 - 1))


def make_seed(library, kind, seed):
    """Return a random_state, and the RandomState that exposes its state."""
    if kind.endswith("int"):
        return seed if kind == "int" else np.uint32(seed), None
    if kind == "global":
        np.random.seed(seed)
        return None, np.random.mtrand._rand
    bit_generator = getattr(np.random, "PCG64" if kind == "Generator" else kind)(seed)
    state = np.random.RandomState(bit_generator)
    state.standard_normal()  # This leaves a cached Gaussian.
    return np.random.Generator(
        bit_generator
    ) if kind == "Generator" and library is fw else state, state


def record_trace(library, generate_splits, seed):
    """Return the arrays, generator states and warnings of each iteration, or the exception."""
    random_state, observed_state = make_seed(library, *seed)
    steps = []
    with warnings.catch_warnings(record=True) as caught, np.printoptions(threshold=10**6):
        warnings.simplefilter("always")
        try:
            for arrays in itertools.islice(generate_splits(library, random_state), 400):
                steps.append([(array.dtype, array.shape, array.tobytes()) for array in arrays])
                if observed_state:
                    state = observed_state.get_state(legacy=False)
                    steps.append((state["gauss"], state["has_gauss"], observed_state.bytes(4 * 3)))
        except (TypeError, ValueError) as error:
            return error
    return steps, {str(warning.message)[:35] for warning in caught}


def assert_parity(generate_splits, seed=("int", 0)):
    actual, expected = (
        record_trace(fw, generate_splits, seed),
        record_trace(sk, generate_splits, seed),
    )
    if isinstance(expected, Exception):
        for kind in (TypeError, ValueError):
            assert isinstance(actual, kind) or not isinstance(expected, kind), (actual, expected)
    else:
        assert actual == expected


@st.composite
def draw_labels(draw, n_rows, max_labels):
    """Draw labels that are even, skewed or exactly tied, sorted or not, of several types."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_labels = draw(st.integers(1, max_labels))
    codes = {
        "even": lambda: rng.integers(n_labels, size=n_rows),
        "skewed": lambda: (rng.random(n_rows) ** 3 * n_labels).astype(int),
        "tied": lambda: rng.permutation(np.arange(n_rows) % n_labels),
        "sorted": lambda: np.sort(rng.integers(n_labels, size=n_rows)),
    }[draw(st.sampled_from(["even", "skewed", "tied", "sorted"]))]()
    names = rng.permutation(n_labels) - n_labels // 2
    encodings = [
        names,
        names << 40,
        names.astype(float),
        names.astype(str),
        names.astype(str).astype(object),
    ]
    return encodings[draw(st.integers(0, 4))][codes]


@st.composite
def draw_dataset(draw, max_rows=400, max_classes=20, max_groups=60):
    n_rows = draw(
        st.integers(0, 12) | st.integers(13, max_rows) | st.integers(max_rows // 2, max_rows)
    )
    y, groups = draw(draw_labels(n_rows, max_classes)), draw(draw_labels(n_rows, max_groups))
    return np.zeros((n_rows, 1)), y, groups


def make_shuffle_options(shuffle, random_state):
    return {"shuffle": True, "random_state": random_state} if shuffle else {}


@pytest.mark.parametrize("name", ["KFold", "StratifiedKFold", "GroupKFold"])
@given(draw_dataset(900, 30, 400), st.integers(0, 9) | st.integers(254, 260), st.booleans(), seeds)
def test_k_fold_matches_sklearn(name, data, n_splits, shuffle, seed):
    assert_parity(
        lambda lib, rs: getattr(lib, name)(n_splits, **make_shuffle_options(shuffle, rs)).split(
            *data
        ),
        seed,
    )


@given(
    draw_dataset(300, 14, 40) | draw_dataset(600, 300, 20) | draw_dataset(100, 1, 40),
    st.integers(2, 11),
    st.booleans(),
    seeds,
)
def test_stratified_group_k_fold_matches_sklearn(data, n_splits, shuffle, seed):
    def generate_splits(library, random_state):
        return library.StratifiedGroupKFold(
            n_splits, **make_shuffle_options(shuffle, random_state)
        ).split(*data)

    expected = record_trace(sk, generate_splits, seed)
    if isinstance(expected, Exception) or all(
        step[1][1] != (0,) for step in expected[0] if isinstance(step, list)
    ):
        assert_parity(generate_splits, seed)
    else:
        assert_k_fold(generate_splits(fw, make_seed(fw, *seed)[0]), len(data[0]), data[2])


@pytest.mark.parametrize("name", ["RepeatedKFold", "RepeatedStratifiedKFold"])
@given(draw_dataset(), st.integers(1, 6), st.integers(0, 3), seeds)
def test_repeated_k_fold_matches_sklearn(name, data, n_splits, n_repeats, seed):
    options = {"n_splits": n_splits, "n_repeats": n_repeats}
    assert_parity(lambda lib, rs: getattr(lib, name)(**options, random_state=rs).split(*data), seed)


fractions = st.floats(0.01, 0.99) | st.integers(0, 100).map(lambda percent: percent / 100)
sizes = st.none() | fractions | st.integers(-1, 60)
if np.__version__ >= "2":
    # NumPy 1 multiplies a float32 fraction in float64, and so does scikit-learn on it.
    sizes |= fractions.map(np.float32)
size_options = st.fixed_dictionaries({"train_size": sizes, "test_size": sizes}).filter(
    # Fractions that sum to 1 are a documented difference.
    lambda both: None in both.values() or abs(sum(both.values()) - 1) > 1e-6
)


@pytest.mark.parametrize("name", ["ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"])
@given(draw_dataset(), st.integers(1, 3), size_options, seeds)
def test_shuffle_split_matches_sklearn(name, data, n_splits, options, seed):
    assert_parity(
        lambda lib, rs: getattr(lib, name)(n_splits, **options, random_state=rs).split(*data), seed
    )


@given(st.data(), st.integers(1, 3), st.sampled_from(["int", "str", "object", "float"]), seeds)
def test_stratified_shuffle_split_of_several_columns_matches_sklearn(draws, n_columns, kind, seed):
    values = {
        "int": [2, 10, -1],
        "str": ["a", "a!", "b"],
        "object": ["x", "x y"],
        "float": [0.5, 10.0, 2.0],
    }
    rng = np.random.default_rng(draws.draw(st.integers(0, 99)))
    y = np.array(values[kind], object if kind == "object" else None)
    y = np.tile(rng.choice(y, (30, n_columns)), (2, 1))
    assert_parity(
        lambda lib, rs: lib.StratifiedShuffleSplit(2, test_size=0.5, random_state=rs).split(y, y),
        seed,
    )


@given(draw_dataset(), size_options, st.booleans(), st.booleans(), seeds)
def test_train_test_split_matches_sklearn(data, options, shuffle, stratified, seed):
    X, y, _ = data
    X = np.arange(3 * len(X), dtype=np.float32).reshape(-1, 3)
    # scikit-learn's function, unlike its classes, rejects float32.
    options = {
        key: size.item() if isinstance(size, np.float32) else size for key, size in options.items()
    }
    options = options | {"shuffle": shuffle, "stratify": y if stratified else None}

    def generate_splits(library, random_state):
        try:
            return [library.train_test_split(X, y, **options, random_state=random_state)]
        except ValueError as error:
            # Which invalid sizes are also a TypeError depends on scikit-learn's order of checks.
            raise ValueError from error

    assert_parity(generate_splits, seed)


@pytest.mark.parametrize(
    "name", ["LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"]
)
@given(draw_dataset(70, 3, 7), st.integers(1, 4))
def test_leave_out_splitters_match_sklearn(name, data, p):
    args = () if "One" in name else (p,)
    assert_parity(lambda lib, _: getattr(lib, name)(*args).split(*data))
    assert_parity(lambda lib, _: [[np.array(getattr(lib, name)(*args).get_n_splits(*data))]])


@given(
    st.integers(0, 60),
    st.integers(1, 7),
    st.none() | st.integers(0, 20),
    st.none() | st.integers(0, 12),
    st.integers(0, 9),
)
def test_time_series_split_matches_sklearn(n_rows, n_splits, max_train_size, test_size, gap):
    options = {"max_train_size": max_train_size, "test_size": test_size, "gap": gap}
    assert_parity(lambda lib, _: lib.TimeSeriesSplit(n_splits, **options).split(range(n_rows)))


@given(
    st.lists(st.integers(-3, 5) | st.integers(), min_size=2).filter(
        lambda f: len(set(f)) > 1 and max(map(abs, f)) < 2**63
    )
)
def test_predefined_split_matches_sklearn(folds):
    assert_parity(lambda lib, _: lib.PredefinedSplit(folds).split())
    assert_parity(
        lambda lib, _: [attrgetter("test_fold", "unique_folds")(lib.PredefinedSplit(folds))]
    )


@given(
    draw_dataset(),
    st.none() | st.integers(1, 4),
    st.booleans(),
    st.booleans(),
    st.integers(0, 4),
    seeds,
)
def test_check_cv_matches_sklearn(data, cv, classifier, shuffle, form, seed):
    X, y, _ = data
    y = [y, y[:, None], np.c_[y, y], np.arange(len(X)) / 3, None][form]

    def generate_splits(library, random_state):
        options = make_shuffle_options(shuffle, random_state)
        return library.check_cv(cv, y, classifier=classifier, **options).split(X, y)

    assert_parity(generate_splits, seed)


# Row counts that enable SIMD, state copying, GIL release, paired draws, buffer reuse and threads.
THRESHOLDS = [64, 30_000, 2**15, 2**16, 2**17, 2**18]
LARGE = {
    "KFold": lambda lib, rs: lib.KFold(3, shuffle=True, random_state=rs),
    "StratifiedKFold": lambda lib, rs: lib.StratifiedKFold(3, shuffle=True, random_state=rs),
    "GroupKFold": lambda lib, rs: lib.GroupKFold(3),
    "ShuffleSplit": lambda lib, rs: lib.ShuffleSplit(3, random_state=rs),
    "StratifiedShuffleSplit": lambda lib, rs: lib.StratifiedShuffleSplit(
        2, test_size=0.5, random_state=rs
    ),
    "GroupShuffleSplit": lambda lib, rs: lib.GroupShuffleSplit(3, random_state=rs),
    "RepeatedKFold": lambda lib, rs: lib.RepeatedKFold(n_splits=2, n_repeats=2, random_state=rs),
}


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("kind", ["int", "MT19937", "PCG64"])
def test_splits_match_sklearn_at_row_count_thresholds(name, kind):
    rng = np.random.default_rng(0)
    for n_rows in [size + step for size in THRESHOLDS for step in (-1, 0)] + [400_001]:
        arguments = (
            np.zeros(n_rows),
            rng.integers(4, size=n_rows),
            rng.integers(n_rows // 8, size=n_rows) << 30,
        )
        assert_parity(
            lambda lib, rs, arguments=arguments: LARGE[name](lib, rs).split(*arguments), (kind, 1)
        )


@pytest.mark.parametrize("name", ["StratifiedKFold", "StratifiedShuffleSplit"])
@pytest.mark.parametrize("n_classes", [16, 17, 24, 25, 256, 257, 3000])
def test_splits_match_sklearn_at_class_count_thresholds(name, n_classes):
    y = np.random.default_rng(0).integers(n_classes, size=60_000)
    assert_parity(lambda lib, rs: LARGE[name](lib, rs).split(y, y))


def test_k_fold_matches_sklearn_with_fold_ids_beyond_uint16():
    assert_parity(
        lambda lib, rs: itertools.islice(
            lib.KFold(66_000, shuffle=True, random_state=rs).split(range(70_000)), 3
        )
    )
