"""The SIMD and thread limits in the environment take effect, and change no result."""

from functools import cache

import pytest
from helpers import run_python

DIGEST_SCRIPT = """
    import hashlib, itertools, numpy as np, foldwise as fw
    from helpers import make_split_arguments, make_all_splitters
    n_rows, rng, digest = 300_001, np.random.default_rng(0), hashlib.sha256()
    X, y = rng.random((n_rows, 3)), rng.integers(7, size=n_rows)
    groups = rng.integers(900, size=n_rows) << 33
    for cv in make_all_splitters(n_rows).values():
        for split in itertools.islice(cv.split(*make_split_arguments(cv, X, y, groups)), 4):
            digest.update(b"".join(split))
    for stratify in (y, X < 0.1, X[:, 0]):
        digest.update(b"".join(fw.train_val_test_split(X, stratify=stratify, random_state=0)))
    print(fw._core.SIMD, fw._core.THREADS, digest.hexdigest())
"""
# The levels that a processor supports, by its highest level. NEON is the baseline of aarch64, so
# there is no lower level to select.
SUPPORTED_LEVELS = {
    "portable": ["portable"],
    "avx2": ["portable", "avx2"],
    "avx512": ["portable", "avx2", "avx512"],
    "neon": ["neon"],
}


@cache
def detect_hardware():
    """Return the supported SIMD levels in ascending order, and the available thread count."""
    code = "from foldwise import _core; print(_core.SIMD, _core.THREADS)"
    no_limits = dict.fromkeys(["FOLDWISE_SIMD", "FOLDWISE_NUM_THREADS", "OMP_NUM_THREADS"], "")
    highest_level, thread_count = run_python(code, **no_limits).split()
    return SUPPORTED_LEVELS[highest_level], int(thread_count)


def skip_without_threads(thread_count):
    if detect_hardware()[1] < thread_count:
        pytest.skip(f"needs {thread_count} cores")


@cache
def compute_digest(level, thread_count):
    """Return the digest of every splitter's output, and assert that the limits took effect."""
    # FOLDWISE_SIMD has no value for NEON.
    limit = "portable" if level == "neon" else level
    *settings, digest = run_python(
        DIGEST_SCRIPT, FOLDWISE_SIMD=limit, FOLDWISE_NUM_THREADS=str(thread_count)
    ).split()
    assert settings == [level, str(thread_count)]
    return digest


@pytest.mark.parametrize("thread_count", [1, 2])
@pytest.mark.parametrize("level", SUPPORTED_LEVELS)
def test_output_is_identical_for_every_simd_level_and_thread_count(level, thread_count):
    levels, _ = detect_hardware()
    if level not in levels:
        pytest.skip(f"this processor has no {level} back end")
    skip_without_threads(thread_count)
    assert compute_digest(level, thread_count) == compute_digest(levels[0], 1)


@pytest.mark.parametrize("limit", ["avx2", "avx512"])
def test_simd_limit_above_the_processor_selects_its_highest_level(limit):
    levels, _ = detect_hardware()
    if limit in levels:
        pytest.skip(f"this processor supports {limit}")
    code = "import foldwise; print(foldwise._core.SIMD)"
    assert run_python(code, FOLDWISE_SIMD=limit).strip() == levels[-1]


@pytest.mark.parametrize(
    ("foldwise_limit", "openmp_limit", "expected"),
    [("", "1", "1"), ("", "1,4", "1"), ("2", "1", "2")],
)
def test_foldwise_num_threads_overrides_omp_num_threads(foldwise_limit, openmp_limit, expected):
    skip_without_threads(2)
    code = "import foldwise; print(foldwise._core.THREADS)"
    output = run_python(code, FOLDWISE_NUM_THREADS=foldwise_limit, OMP_NUM_THREADS=openmp_limit)
    assert output.strip() == expected


@pytest.mark.parametrize("name", ["FOLDWISE_SIMD", "FOLDWISE_NUM_THREADS"])
def test_invalid_environment_variable_raises_with_its_name(name):
    with pytest.raises(AssertionError, match=f"ValueError: {name} is"):
        run_python("import foldwise", **{name: "0"})
