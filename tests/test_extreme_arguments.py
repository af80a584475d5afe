"""With empty, tiny, extreme or wrongly typed arguments, each call returns or raises an exception.

No call panics, aborts or hangs. A valid request for a very large number of splits or rows need only
be interruptible. The parameters come from the signatures. A new one that is required needs a valid
value in extreme_values.py.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import foldwise as fw
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and RLIMIT_AS")

# As in conftest.py, 100 is the default, and any other count also draws a new seed.
RANDOM_CASE_COUNT = int(os.environ.get("FOLDWISE_FRESH_CASES", "0"))
SEED = random.randrange(2**32) if RANDOM_CASE_COUNT else 0
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


def test_every_public_name_returns_or_raises_a_standard_exception():
    # One test, because the imports of a child cost more than the cases of a name.
    names = [*fw.__all__, *fw._LAZY_NAMES]
    script, scale = Path(__file__).with_name("extreme_calls.py"), (RANDOM_CASE_COUNT or 100) / 100
    process = subprocess.run(
        [sys.executable, script, str(SEED), str(scale), *names],
        env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
        # The CPU timers do not end a deadlock.
        timeout=1200 * max(scale, 1),
    )
    assert process.returncode == 0, process.stderr
    results = {}
    for line in process.stdout.splitlines():
        results |= json.loads(line)
    harness = results.pop("harness")
    if harness["allocation"] == "returned":
        pytest.skip("RLIMIT_AS is not enforced")
    assert harness == {
        "allocation": "MemoryError",
        "abort": "FAILED: SIGABRT",
        "base exception": "FAILED: SystemExit()",
        "invalid values": [],
    }
    assert list(results) == names
    failures = [failure for result in results.values() for failure in result.get("failures", [])]
    assert not failures, "\n".join([f"With seed {SEED}:", *failures])
