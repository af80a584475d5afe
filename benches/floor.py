"""A lower bound on a job's time: a multithreaded memory copy of as many bytes as it yields."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from foldwise import _core
from measure import TimedJob


def count_bytes(data: Any) -> int:
    if hasattr(data, "indptr"):
        return int(data.data.nbytes + data.indices.nbytes + data.indptr.nbytes)
    if hasattr(data, "memory_usage"):
        return int(np.sum(data.memory_usage(index=False)))
    if hasattr(data, "estimated_size"):
        return int(data.estimated_size())
    return 8 * len(data) if isinstance(data, list) else int(data.nbytes)


def make_copy_baseline(job: TimedJob) -> TimedJob:
    """Return a job that copies as many bytes as `job` yields, alternating between two buffers."""
    sizes = [sum(map(count_bytes, split)) for split in job()]
    source = np.ones(max(sizes), np.uint8)

    def copy_buffers() -> Iterator[Any]:
        buffers = [np.empty_like(source) for _ in sizes[:2]]
        with ThreadPoolExecutor(_core.THREADS) as pool:
            for index, size in enumerate(sizes):
                chunks = (
                    np.array_split(a[:size], _core.THREADS) for a in (buffers[index % 2], source)
                )
                yield list(pool.map(np.copyto, *chunks))

    return copy_buffers
