"""Loads the instrumented package that `fuzz/build` made, and runs a target under Atheris."""

import ctypes
import os
import resource
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parent.parent
OUTPUT_DIRECTORY = ROOT / "target/fuzz"
MEMORY_LIMIT = 3 * 2**30
# A valid input can ask for any amount of work, so it is interrupted after this CPU time.
INTERRUPT_SECONDS = 0.1
MAX_INTERRUPT_LATENCY_SECONDS = 10

os.environ["FOLDWISE_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
# The core's coverage callbacks are defined by libFuzzer, which must therefore be loaded first.
ctypes.CDLL(os.path.join(atheris.path(), "ubsan_with_fuzzer.so"), os.RTLD_GLOBAL)
sys.path.insert(0, str(OUTPUT_DIRECTORY / "package"))
with atheris.instrument_imports(include=["foldwise"]):
    import foldwise as foldwise


def run_target(test_input: Callable[[bytes], None], seeds: Iterable[bytes]) -> None:
    """Fuzz `test_input`, which raises on a failure. The command line goes to libFuzzer."""
    name = Path(sys.argv[0]).stem
    corpus = OUTPUT_DIRECTORY / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        (corpus / f"seed-{index}").write_bytes(seed)
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    signal.signal(signal.SIGVTALRM, _raise_interrupt)
    options = [
        "-max_len=96",
        "-len_control=0",
        "-timeout=120",
        "-rss_limit_mb=0",
        "-print_final_stats=1",
    ]
    options.append(f"-artifact_prefix={OUTPUT_DIRECTORY / name}-")
    # libFuzzer replays the files that it is given, but only without a corpus.
    has_files = any(not argument.startswith("-") for argument in sys.argv[1:])
    arguments = [sys.argv[0], *options, *sys.argv[1:], *([] if has_files else [str(corpus)])]
    atheris.Setup(arguments, lambda data: _run_with_timeout(test_input, data))
    atheris.Fuzz()


class _Interrupt(BaseException):
    """Stands in for `KeyboardInterrupt`, which would stop the fuzzer."""


def _raise_interrupt(*_: object) -> None:
    raise _Interrupt


def _run_with_timeout(test_input: Callable[[bytes], None], data: bytes) -> None:
    start = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, INTERRUPT_SECONDS)
        try:
            test_input(data)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except (_Interrupt, MemoryError):
        pass
    assert time.process_time() - start < MAX_INTERRUPT_LATENCY_SECONDS, "The interrupt was ignored."
