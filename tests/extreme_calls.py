"""Runs the cases of extreme_cases.py in forked children, under caps on memory and CPU time.

Usage: extreme_calls.py SEED SCALE NAME.... It prints the outcome for each name as JSON.
"""

import contextlib
import datetime as dt
import functools
import importlib
import io
import json
import mmap
import os
import pickle
import resource
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from pathlib import Path

import foldwise as fw
import numpy as np
from extreme_cases import ALL_VALUES, ArgumentCase, draw_cases, format_call, list_calls
from extreme_values import FIXED_CALLS

SPARE_MEMORY = 2**29
# All are CPU seconds, so that they do not depend on the load of the machine.
LARGE_REQUEST_TIMEOUT, TIMEOUT, KILL_TIMEOUT = 0.05, 10, 20
# The number of cases for each parameter of each method. A fit or a plot costs more than a split.
CASE_COUNT, SLOW_CASE_COUNT = 30, 6
SLOW_PREFIXES = ("cross_val", "evaluate", "out_of_fold", "plot", "Evaluation")
INTERNAL_ERRORS = (SystemError, NameError, AssertionError)


class CustomSplit(fw.BaseCrossValidator):
    def get_n_splits(self, X=None, y=None, groups=None):
        return 1

    def _iter_test_indices(self, X=None, y=None, groups=None):
        yield [0]


class CustomShuffleSplit(fw.BaseShuffleSplit):
    pass


def tile_items(items, count, dtype=None):
    return np.array(items, dtype)[np.arange(count) % len(items)]


def to_records(*columns):
    return np.rec.fromarrays(list(map(np.asarray, columns))).view(np.ndarray)


def make_cyclic_list():
    items = []
    items.append(items)
    return items


def make_nested_list(depth):
    return functools.reduce(lambda inner, _: [inner], range(depth), [])


def set_attributes(target, **attributes):
    for name, value in attributes.items():
        setattr(target, name, value)
    return target


@functools.cache
def get_evaluation():
    models = {name: NAMESPACE["DummyClassifier"]() for name in "ab"}
    return fw.evaluate_models(models, np.eye(24), np.arange(24) % 2, cv=3, X_new=np.eye(24))


NAMESPACE = {"fw": fw, "np": np, "dt": dt, "Decimal": Decimal, "Fraction": Fraction} | {
    each.__name__: each
    for each in (
        *(CustomSplit, CustomShuffleSplit, tile_items),
        *(to_records, make_cyclic_list, make_nested_list),
        *(set_attributes, get_evaluation),
    )
}


def import_optional_modules():
    """Import once, before any fork. No library's thread pool may start in this process."""
    aliases = {"pd": "pandas", "pl": "polars", "pa": "pyarrow", "sparse": "scipy.sparse"}
    for alias, module in (aliases | {"plt": "matplotlib.pyplot"}).items():
        with contextlib.suppress(ImportError):
            NAMESPACE[alias] = importlib.import_module(module)
    with contextlib.suppress(ImportError):
        NAMESPACE["DummyClassifier"] = importlib.import_module("sklearn.dummy").DummyClassifier


def consume_result(result):
    """Do the work that a lazy result defers."""
    if isinstance(result, Iterator) or type(result).__name__ == "SplitArrays":
        list(islice(result, 3))
    if type(result).__module__.startswith("foldwise"):
        repr(result), str(result), getattr(result, "_repr_html_", str)()
    if isinstance(result, fw.Folds):
        list(pickle.loads(pickle.dumps(result[:3])))
        list(islice(reversed(result), 1))


def limit_memory():
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_MEMORY,) * 2)


def run_case(case):
    """Return "returned", the name of an ordinary exception, or "FAILED" and the reason."""
    np.random.seed(0)
    # SIGPROF has no handler, so it ends a call that ignores the interrupt.
    signal.setitimer(signal.ITIMER_PROF, KILL_TIMEOUT)
    try:
        try:
            timeout = LARGE_REQUEST_TIMEOUT if case.is_large_request else TIMEOUT
            signal.setitimer(signal.ITIMER_VIRTUAL, timeout)
            consume_result(eval(case.source, NAMESPACE | {"n": case.row_count}))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except KeyboardInterrupt:
        return "interrupted" if case.is_large_request else "FAILED: timeout"
    except BaseException as error:
        is_ordinary = isinstance(error, Exception) and not isinstance(error, INTERNAL_ERRORS)
        return type(error).__name__ if is_ordinary else f"FAILED: {error!r:.200}"
    finally:
        if "plt" in NAMESPACE and NAMESPACE["plt"].get_fignums():
            NAMESPACE["plt"].close("all")
    return "returned"


def run_in_child(cases, log):
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    warnings.simplefilter("ignore")
    sys.stdout = sys.stderr = io.StringIO()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if "pl" in NAMESPACE:
        # These start threads and reserve address space, and abort if they cannot.
        NAMESPACE["pl"].DataFrame({"a": [0]})[[0]]
    if "pa" in NAMESPACE:
        NAMESPACE["pa"].array([0])
    limit_memory()
    for case in cases:
        log.write(run_case(case).encode(errors="replace").replace(b"\n", b" ") + b"\n")


def run_cases(cases):
    """Return the outcome of each case. After a child dies, another continues with the next case."""
    outcomes = []
    while len(outcomes) < len(cases):
        with tempfile.TemporaryFile(buffering=0) as log:
            if (pid := os.fork()) == 0:
                try:
                    run_in_child(cases[len(outcomes) :], log)
                finally:
                    os._exit(0)
            exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            log.seek(0)
            outcomes += log.read().decode().splitlines()
        if len(outcomes) < len(cases):
            cause = signal.Signals(-exit_code).name if exit_code < 0 else f"exit code {exit_code}"
            outcomes.append(f"FAILED: {'hang' if cause == 'SIGPROF' else cause}")
    return outcomes


def check_name(name, seed, scale):
    """Return the failures of one public name and its case count, or the reason to skip it."""
    try:
        calls = list(list_calls(name))
    except ImportError as error:
        return {"skip": str(error)}
    valid = [
        ArgumentCase(format_call(call, mode))
        for call in calls
        if call.must_return
        for mode in call.modes
    ]
    count = CASE_COUNT
    if name.startswith(SLOW_PREFIXES) or name in fw._LAZY_NAMES:
        if "DummyClassifier" not in NAMESPACE and name != "plot_splits":
            return {"skip": "needs scikit-learn"}
        count = 1 if name in fw._LAZY_NAMES else SLOW_CASE_COUNT
    cases = valid + list(draw_cases(calls, f"{seed} {name}", max(1, round(count * scale))))
    cases += map(ArgumentCase, FIXED_CALLS.get(name, []))
    outcomes, failures = run_cases(cases), []
    for index, (case, outcome) in enumerate(zip(cases, outcomes, strict=True)):
        is_invalid = index < len(valid) and outcome not in ("returned", "ImportError")
        if is_invalid or outcome.startswith("FAILED"):
            reason = f"The valid call gave {outcome}" if is_invalid else outcome
            failures.append(f"{reason}: n = {case.row_count}; {case.source}")
    return {"failures": failures, "case_count": len(cases), "returned": outcomes.count("returned")}


def check_harness():
    """Return the outcomes of calls that must be detected, and the values that fail to build."""
    probes = {
        "allocation": f"np.empty({4 * SPARE_MEMORY}, bool)",
        "abort": "__import__('os').abort()",
        "base exception": "__import__('sys').exit()",
    }
    outcomes = run_cases([ArgumentCase(source) for source in [*probes.values(), *ALL_VALUES]])
    built = zip(ALL_VALUES, outcomes[len(probes) :], strict=True)
    invalid_values = [source for source, outcome in built if outcome != "returned"]
    return dict(zip(probes, outcomes, strict=False)) | {"invalid values": invalid_values}


def main(seed, scale, *names):
    import_optional_modules()
    harness = check_harness()
    print(json.dumps({"harness": harness}), flush=True)
    # An emulator may accept the cap and ignore it.
    if harness["allocation"] == "MemoryError":
        for name in names:
            print(json.dumps({name: check_name(name, seed, float(scale))}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
