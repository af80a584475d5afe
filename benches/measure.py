"""Timing, peak memory, and a description of the machine."""

import ctypes
import gc
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable
from importlib import metadata
from pathlib import Path

from foldwise import _core

TimedJob = Callable[[], Iterable[object]]


def consume_results(job: TimedJob) -> None:
    """Iterate over the results, keeping each referenced until the next is computed."""
    for _ in job():
        pass


def measure_min_seconds(job: TimedJob, budget: float = 1.0) -> float:
    """Return the fastest run: of at least three, or of one if it takes over four times `budget`."""
    times: list[float] = []
    elapsed = 0.0
    while elapsed < budget or (len(times) < 3 and min(times) < 4 * budget):
        start = time.perf_counter()
        consume_results(job)
        times.append(time.perf_counter() - start)
        elapsed += times[-1]
    return min(times)


def read_resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])


def measure_peak_bytes(job: TimedJob) -> int | None:
    """Return the peak increase in resident memory of one run, or None without Linux and glibc."""
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        return None
    gc.collect()
    # Memory that the allocator has cached would mask part of the increase.
    ctypes.CDLL(None).malloc_trim(0)
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")
    before = read_resident_bytes("VmRSS")
    consume_results(job)
    return read_resident_bytes("VmHWM") - before


def describe_machine(*packages: str) -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        names = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].split(":")[1].strip() if names else processor
    return {
        "processor": f"{processor}, {os.cpu_count()} cores",
        "foldwise uses": f"{_core.SIMD}, {_core.THREADS} thread(s)",
        "Python": platform.python_version(),
    } | {name: metadata.version(name) for name in ("foldwise", "numpy", *packages)}


def format_duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3g} us"
    return f"{seconds * 1e3:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1e3:.1f} ms"


def format_table_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def format_table_header(names: list[str]) -> str:
    return format_table_row(names) + "\n" + "|---" * len(names) + "|"
