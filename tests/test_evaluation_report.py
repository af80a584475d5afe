"""The audit, the views, the plot and the pickles of an `Evaluation`."""

import pickle
import pickletools
import warnings

import foldwise as fw
import numpy as np
import pandas as pd
import pytest
from foldwise._evaluation.data import split_audit
from helpers import ROOT, run_python
from sklearn import model_selection
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

STORED_PICKLE = ROOT / "tests/stored/evaluation-format-1.pickle"
rng = np.random.default_rng(0)
X = rng.normal(size=(120, 2))
Y = X[:, 0] + rng.normal(size=120)
GROUPS = np.arange(120) // 2
UNSAFE_NAME = "<script>$\\x$\n"


class WarningRegressor(DummyRegressor):
    def fit(self, X, y):
        warnings.warn("Did not <converge>.", FutureWarning, stacklevel=1)
        return super().fit(X, y)


def evaluate_classifiers(**options):
    """The stored pickle is this evaluation."""
    from sklearn.metrics import f1_score, make_scorer

    frame = pd.DataFrame(X, index=[f"r{row}" for row in range(120)])
    return fw.evaluate_models(
        {"bayes": GaussianNB(), "ridge": RidgeClassifier()},
        frame,
        np.where(Y > 0, "yes", "no"),
        groups=GROUPS,
        cv=fw.GroupKFold(4),
        scoring={"auc": "roc_auc", "f1": make_scorer(f1_score, pos_label="yes")},
        params={"sample_weight": 1 + GROUPS % 3},
        X_new=frame[:3],
        **options,
    )


def assert_equal_results(actual, expected):
    for method in ("summarize", "compare", "get_predictions", "get_new_predictions"):
        arguments = () if method == "summarize" else ("bayes",)
        tables = (pd.DataFrame(getattr(each, method)(*arguments)) for each in (actual, expected))
        pd.testing.assert_frame_equal(*tables)
    assert actual.audit.checks == expected.audit.checks
    assert repr(actual) == repr(expected)


# Only later releases of scikit-learn warn.
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_the_audit_checks_the_scored_splits_with_their_groups():
    evaluation = fw.evaluate_models(Ridge(), X, Y, groups=GROUPS, cv=fw.GroupKFold(3, shuffle=True))
    assert evaluation.audit.checks["group_overlap"] == "passed"
    assert evaluation.audit.notes == []
    assert "no problems. Leakage checks that ran: row_overlap, group_overlap." in repr(evaluation)
    cv = model_selection.KFold(3, shuffle=True, random_state=4)
    leaky = fw.evaluate_models(Ridge(), X, Y, groups=GROUPS, cv=cv)
    assert (leaky.audit.checks["group_overlap"], leaky.audit.seed) == ("failed", 4)
    assert "KFold(n_splits=3" in leaky.audit.splitter
    for text in (repr(leaky), leaky._repr_html_()):
        assert "Audit: 3 problems" in text
        assert "group_overlap in split 0" in text


def test_the_audit_checks_times():
    evaluation = fw.evaluate_models(Ridge(), X, Y, groups=GROUPS, cv=fw.GroupTimeSeriesSplit(3))
    assert evaluation.audit.checks["future_in_train"] == "passed"
    frame = pd.DataFrame(X, index=pd.date_range("2020-01-01", periods=120))
    for data, status in ((frame, "passed"), (frame[::-1], "failed"), (X, "not_run")):
        evaluation = fw.evaluate_models(Ridge(), data, Y, cv=model_selection.TimeSeriesSplit(3))
        assert evaluation.audit.checks["future_in_train"] == status


def test_audit_infers_target_type_from_the_models():
    y = np.arange(120) // 40
    assert fw.evaluate_models(Ridge(), X, y, cv=fw.KFold(3)).audit.ok
    report = fw.evaluate_models(DummyClassifier(), X, y, cv=fw.KFold(3)).audit
    assert report.checks["missing_class"] == "failed"


def test_unreadable_target_does_not_abort_other_checks():
    class AnyTargetRegressor(DummyRegressor):
        def fit(self, X, y):
            return super().fit(X, np.zeros(len(X)))

    y, options = np.where(GROUPS == 0, np.nan, Y), {"groups": GROUPS, "cv": fw.GroupKFold(3)}
    report = fw.evaluate_models(AnyTargetRegressor(), X, y, scoring=lambda *_: 0, **options).audit
    assert report.checks["group_overlap"] == "passed"
    assert "The full audit raised ArgumentError: y has a missing" in report.notes[0]


def test_a_failed_audit_does_not_fail_the_evaluation(monkeypatch):
    def raise_error(*arguments, **options):
        raise MemoryError("too large")

    monkeypatch.setattr(split_audit, "audit", raise_error)
    evaluation = fw.evaluate_models(Ridge(), X, Y, cv=3)
    assert not evaluation.audit.ok
    assert "MemoryError: too large" in repr(evaluation.audit)
    assert "Audit: not run" in repr(evaluation)


def test_views_render_each_warning_once_and_escape_text():
    with pytest.warns(FutureWarning):
        evaluation = fw.evaluate_models({UNSAFE_NAME: WarningRegressor(), "b": Ridge()}, X, Y, cv=3)
    text = repr(evaluation)
    assert text.startswith("2 models on 3 splits")
    assert " r2 " in repr(fw.evaluate_models(Ridge(), X, Y, cv=3))
    assert text.count("in 3 splits: Did not <converge>.") == 1
    assert UNSAFE_NAME not in text
    assert "Did not &lt;converge&gt;" in evaluation._repr_html_()
    for shown in (evaluation, evaluation.summarize(), evaluation.compare("b")):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1, 1e4, 1e12])
def test_printed_scores_preserve_significant_digits(scale):
    evaluation = fw.evaluate_models(Ridge(), X, Y * scale, cv=3, scoring="neg_mean_absolute_error")
    printed = repr(evaluation.summarize()).splitlines()[1].split()[2].replace(",", "")
    assert float(printed) == pytest.approx(evaluation.summarize()["score"][0], rel=0.01, abs=0)


def test_plot_contains_each_split_and_interval():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    models, scoring = {UNSAFE_NAME: Ridge(), "b": DummyRegressor()}, ["explained_variance", "r2"]
    evaluation = fw.evaluate_models(models, X, Y, cv=4, scoring=scoring)
    ax, summary = evaluation.plot_scores("r2"), evaluation.summarize("r2")
    ax.figure.canvas.draw()
    points, intervals = ax.collections
    assert points.get_offsets()[:, 0].tolist() == evaluation.scores["r2"].tolist()
    assert ax.lines[0].get_xdata().tolist() == summary["score"].tolist()
    limits = np.array(intervals.get_segments())[:, :, 0].T
    np.testing.assert_array_equal(limits, [summary["low"], summary["high"]])
    single = fw.evaluate_models(Ridge(), X, Y, cv=fw.ShuffleSplit(1, random_state=0))
    own_ax = pyplot.subplots()[1]
    assert single.plot_scores(ax=own_ax) is own_ax
    assert len(own_ax.collections) == 1
    with pytest.raises(ValueError, match="metric must be one of"):
        evaluation.plot_scores("f1")
    pyplot.close("all")


def test_pickle_round_trips_and_references_no_private_module():
    evaluation = evaluate_classifiers()
    payload = pickle.dumps([evaluation, evaluation.summarize()])
    assert_equal_results(pickle.loads(payload)[0], evaluation)
    texts = [value for _, value, _ in pickletools.genops(payload) if isinstance(value, str)]
    assert "foldwise:Evaluation" in texts
    assert not [text for text in texts if text.startswith(("foldwise.", "sklearn", "pandas"))]
    with_models = pickle.loads(pickle.dumps(evaluate_classifiers(return_estimator=True)))
    assert with_models.estimators["bayes"][3].predict(X).shape == (120,)


def test_stored_pickle_loads():
    assert_equal_results(pickle.loads(STORED_PICKLE.read_bytes()), evaluate_classifiers())


@pytest.mark.parametrize("absent", [["sklearn", "pandas"], ["sklearn", "pandas", "scipy"]])
def test_pickle_loads_and_prints_without_sklearn(absent):
    printed = run_python(f"""
        import pickle, sys
        sys.modules.update(dict.fromkeys({absent}))
        with open({str(STORED_PICKLE)!r}, "rb") as file:
            evaluation = pickle.load(file)
        print(evaluation, evaluation.compare("bayes"), sep="\\n")
    """)
    evaluation = evaluate_classifiers()
    if "scipy" in absent:
        assert "needs scipy" in printed
        assert f"{evaluation.summarize()['score'][0]:.3f}" in printed
    else:
        assert printed == f"{evaluation}\n{evaluation.compare('bayes')}\n"


def test_newer_pickle_format_version_raises():
    state = evaluate_classifiers().__getstate__() | {"format": 2}
    with pytest.raises(ValueError, match=r"has format 2.*Upgrade foldwise"):
        fw.Evaluation.__new__(fw.Evaluation).__setstate__(state)
