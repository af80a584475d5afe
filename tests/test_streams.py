"""An Arrow stream may need the GIL, block, fork or outlive the interpreter.

Each test runs in a subprocess with a timeout, so that a deadlock fails it.
"""

import os
import textwrap

import pytest
from helpers import run_python

pytest.importorskip("pyarrow")

SETUP = """
import os, threading, time
import foldwise as fw, pyarrow as pa

batch = pa.RecordBatch.from_pydict({"key": [1, 2, 3]})
expected = fw.hash_folds([1, 2, 3]).tolist()

def hash_batches(batches):
    return fw.hash_folds(pa.RecordBatchReader.from_batches(batch.schema, batches)).tolist()
"""
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def run_after_setup(code):
    return run_python(SETUP + textwrap.dedent(code)).strip()


def test_scanner_over_a_python_file_system_returns():
    pytest.importorskip("fsspec")
    code = """
    import fsspec, pyarrow.dataset, pyarrow.parquet
    files = fsspec.filesystem("memory")
    pa.parquet.write_table(pa.Table.from_batches([batch]), "/keys.parquet", filesystem=files)
    reader = pa.dataset.dataset("/keys.parquet", filesystem=files).scanner().to_reader()
    print(fw.hash_folds(reader).tolist() == expected)
    """
    assert run_after_setup(code) == "True"


def test_polars_batches_with_a_python_function_return():
    pytest.importorskip("polars")
    code = """
    import polars as pl
    key = pl.col("key").map_batches(lambda keys: keys + 1, pl.Int64, is_elementwise=True)
    batches = pl.LazyFrame({"key": [0, 1, 2]}).select(key).collect_batches()
    print(fw.hash_folds(batches).tolist() == expected)
    """
    assert run_after_setup(code) == "True"


@needs_fork
def test_producer_may_wait_for_a_thread_that_forks():
    code = """
    def fork():
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)

    def produce():
        thread = threading.Thread(target=fork)
        thread.start()
        thread.join()
        yield batch

    print(hash_batches(produce()) == expected)
    """
    assert run_after_setup(code) == "True"


@pytest.mark.parametrize("wait", ["threading.Event().wait()", "time.sleep(0.0001)"])
def test_interpreter_exits_while_a_daemon_thread_reads_an_endless_stream(wait):
    code = f"""
    started = threading.Event()

    def produce():
        while True:
            yield batch
            started.set()
            {wait}

    threading.Thread(target=hash_batches, args=[produce()], daemon=True).start()
    started.wait()
    print("exiting")
    """
    assert run_after_setup(code) == "exiting"
