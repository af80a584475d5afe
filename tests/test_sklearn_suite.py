import re

from helpers import needs_reference, run_python


def run_sklearn_tests(module, rebound, directory):
    # Its array API cases skip themselves unless SciPy's support for that is on.
    return run_python(
        f"""
        import os, sys, pytest
        os.chdir({str(directory)!r})
        module = "sklearn.model_selection.tests.{module}"
        plugins = ["-p", "rebind_sklearn", "--rebind={rebound}", "-p", "no:cacheprovider"]
        status = pytest.main(["-q", "-rs", "-c", os.devnull, *plugins, "--pyargs", module])
        sys.exit(status and "see the output above")
        """,
        # The search tests take 40 s of CPU, and many times as long on a loaded machine.
        timeout=900,
        SCIPY_ARRAY_API="1",
    )


@needs_reference
def test_the_splitter_tests_of_scikit_learn_pass(tmp_path):
    output = run_sklearn_tests("test_split", "splitters", tmp_path)
    assert int(re.search(r"(\d+) passed", output)[1]) > 200


@needs_reference
def test_sklearn_search_tests_pass(tmp_path):
    output = run_sklearn_tests("test_search", "searches", tmp_path)
    assert int(re.search(r"(\d+) passed", output)[1]) > 140
    loop_count, total_count = map(int, re.search(r"(\d+) of (\d+) fits", output).groups())
    assert loop_count > 0.85 * total_count
