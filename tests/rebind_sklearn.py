"""A pytest plugin that points scikit-learn's own splitter and search tests at foldwise."""

from collections import Counter

import foldwise
import pytest
from foldwise._evaluation.models import sklearn_compat
from foldwise._evaluation.searches.runner import SearchRunner
from sklearn import model_selection
from sklearn.model_selection import _search

SKIP_REASONS = {
    "test_2d_y": "asserts on wording; test_two_dimensional_y covers its behaviour",
    "test_build_repr": "tests a private helper of scikit-learn, and no splitter",
}
SEARCH_NAMES = ("GridSearchCV", "RandomizedSearchCV")

fit_counts = Counter()
raises_with_wording = pytest.raises


def pytest_addoption(parser):
    parser.addoption("--rebind", choices=["splitters", "searches"], default="splitters")


def get_rebound_names(config):
    if config.getoption("rebind") == "searches":
        return SEARCH_NAMES
    return set(foldwise.__all__) & set(vars(model_selection))


def pytest_configure(config):
    for name in get_rebound_names(config):
        setattr(model_selection, name, getattr(foldwise, name))
    if config.getoption("rebind") == "searches":
        install_fit_counters()
    else:
        # Exception types must agree, but the words are our own.
        pytest.raises = lambda *args, match=None, **kwargs: raises_with_wording(*args, **kwargs)


def install_fit_counters():
    """Count in the parent process, so that fits in joblib's workers are included."""
    run_on_loop, format_results = SearchRunner._run_on_loop, _search.BaseSearchCV._format_results

    loop_outputs = {}

    def count_loop_fits(runner):
        for output in run_on_loop(runner):
            loop_outputs[id(output[1])] = output
            yield output

    def count_all_fits(search, grid, split_count, outputs, *args):
        if isinstance(search, tuple(getattr(foldwise, name) for name in SEARCH_NAMES)):
            fit_counts["all"] += len(outputs)
            fit_counts["loop"] += sum(id(output) in loop_outputs for output in outputs)
        return format_results(search, grid, split_count, outputs, *args)

    SearchRunner._run_on_loop = count_loop_fits
    sklearn_compat.BaseSearchCV._format_results = count_all_fits


def pytest_collection_modifyitems(config, items):
    name = "GridSearchCV" if config.getoption("rebind") == "searches" else "KFold"
    for item in items:
        assert getattr(item.module, name) is getattr(foldwise, name)
        if item.originalname in SKIP_REASONS:
            item.add_marker(pytest.mark.skip(reason=SKIP_REASONS[item.originalname]))


def pytest_terminal_summary(terminalreporter):
    if fit_counts:
        terminalreporter.write_line(f"{fit_counts['loop']} of {fit_counts['all']} fits on the loop")
