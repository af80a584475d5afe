"""Running a search in both libraries, and comparing everything but the times."""

import warnings

import foldwise as fw
import numpy as np
from sklearn import model_selection as sk


def assert_equal_searches(actual, expected):
    assert list(actual.cv_results_) == list(expected.cv_results_)
    for key, values in expected.cv_results_.items():
        if key.startswith("param"):
            assert repr(actual.cv_results_[key]) == repr(values)
        elif not key.endswith("_time"):
            assert actual.cv_results_[key].dtype == values.dtype
            np.testing.assert_array_equal(actual.cv_results_[key], values, key)
    assert get_public_attributes(actual) == get_public_attributes(expected)
    for name in ("best_index_", "best_score_", "multimetric_", "n_splits_"):
        np.testing.assert_equal(getattr(actual, name, None), getattr(expected, name, None))
    for name in ("best_params_", "best_estimator_"):
        assert repr(getattr(actual, name, None)) == repr(getattr(expected, name, None))


def get_public_attributes(search):
    return {name for name in vars(search) if not name.startswith("_")}


def compare_searches(model, grid, X, y=None, *, fit_params=None, name="GridSearchCV", **options):
    """Assert equal results and kinds of warning, and return both searches, foldwise's first."""
    searches, categories = [], []
    for library in (fw, sk):
        search = getattr(library, name)(model, grid, **{"cv": 2} | options)
        # A refit that works in place writes into its argument.
        data = (each.copy("K") if type(each) is np.ndarray else each for each in (X, y))
        with warnings.catch_warnings(record=True) as records:
            warnings.simplefilter("always")
            searches.append(search.fit(*data, **(fit_params or {})))
        categories.append({record.category for record in records})
    assert_equal_searches(*searches)
    assert categories[0] == categories[1]
    return searches
