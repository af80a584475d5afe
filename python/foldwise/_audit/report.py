"""The result of an audit. It holds only built-in values, NumPy arrays and `Problem`s."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from foldwise._audit.report_view import render_report_html, render_report_text
from foldwise._public import PublicMeta
from foldwise._types import Array

ProblemKind: TypeAlias = Literal[
    "row_overlap",
    "group_overlap",
    "similar_overlap",
    "future_in_train",
    "label_overlap",
    "empty",
    "missing_class",
    "out_of_range",
]
CheckStatus: TypeAlias = Literal["passed", "failed", "not_run"]

PROBLEM_KINDS: tuple[ProblemKind, ...] = get_args(ProblemKind)
DATE_GROUPS_NOTE = (
    "groups holds dates, which were checked as ids, so train may have later dates than test. For a "
    "forecast, use GroupTimeSeriesSplit."
)


@dataclass(frozen=True)
class Problem(metaclass=PublicMeta):
    """One violation that `audit` found.

    Attributes
    ----------
    kind : str
        "row_overlap", "group_overlap", "similar_overlap", "future_in_train", "label_overlap",
        "empty", "missing_class" or "out_of_range".
    split : int or None
        The index of the split that has it. None if it does not belong to one split.
    message : str
        A count, an example, the number of test rows that an overlap affects, and the remedy.

    See Also
    --------
    AuditReport : Holds the problems of one audit.

    Examples
    --------
    >>> problem = audit([([0, 1, 2], [2, 3])], 4).problems[0]
    >>> print(problem.message)
    Train and test share 1 row, such as row 2. This affects 1 of 2 test rows.
    Remove the test rows from train.
    """

    kind: ProblemKind
    split: int | None
    message: str

    def __str__(self) -> str:
        location = "" if self.split is None else f" in split {self.split}"
        return f"{self.kind}{location}: {self.message}"


@dataclass(frozen=True, repr=False, eq=False)
class AuditReport(metaclass=PublicMeta):
    """The result of a data leakage audit. It prints as a table in a terminal or a notebook.

    Attributes
    ----------
    problems : list of Problem
        The violations that were found.
    splits : dict of arrays of shape (n_splits,)
        Columns for a data frame: `split`, `n_train` and `n_test`. Classes add `train_share_<class>`
        and `train_count_<class>`, and a continuous target adds `train_mean`. Groups add
        `train_groups`, or `train_groups_<column>` for several columns. Times add `train_first_time`
        and `train_last_time`, as wall-clock times if they have a time zone. Each `train` column has
        a `test` counterpart, and for triples a `validation` one.
    complete : bool
        False if the audit stopped at `max_splits`.
    test_counts : array of shape (n_samples,)
        For each row, the number of splits that test it.
    left_out : array of shape (n_splits,)
        For each split, the number of rows that are in none of its sets.
    notes : list of str
        The assumptions of the audit, and findings that are not data leakage.
    splitter : str
        The `cv` that was audited, with its parameters.
    seed : int or None
        The splitter's integer `random_state` or `seed`, if it uses one.
    checks : dict
        Maps each `Problem.kind` to "passed", "failed" or "not_run". A check has passed only if it
        ran on every split.
    not_run_reasons : dict
        Maps each check that was not run to the reason, or to the argument that would run it.

    See Also
    --------
    audit : Returns this report.

    Examples
    --------
    >>> y = [0, 0, 0, 0, 1, 1]
    >>> report = audit(StratifiedKFold(2), y, y)
    >>> report
    No problems in 2 splits, but groups, times and similar rows were not checked.
    Splitter: StratifiedKFold(n_splits=2, random_state=None, shuffle=False)
    Passed: row_overlap, empty, missing_class, out_of_range
    Not run: group_overlap (pass groups), similar_overlap (pass similar_pairs),
        future_in_train (pass times), label_overlap (pass times as a start and an end)
    split    set  rows    class 0    class 1
        0  train     3  2 (66.7%)  1 (33.3%)
            test     3  2 (66.7%)  1 (33.3%)
        1  train     3  2 (66.7%)  1 (33.3%)
            test     3  2 (66.7%)  1 (33.3%)
    >>> report.checks["group_overlap"]
    'not_run'
    """

    problems: list[Problem]
    splits: dict[str, Array]
    complete: bool
    test_counts: Array
    left_out: Array
    notes: list[str]
    splitter: str = "not recorded"
    seed: int | None = None
    checks: dict[ProblemKind, CheckStatus] = field(default_factory=dict)
    not_run_reasons: dict[ProblemKind, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """True if every split was checked and none has a problem. See `checks` for what ran."""
        return self.complete and not self.problems

    def __bool__(self) -> bool:
        # `assert audit(...)` must not pass on a leaky split.
        return self.ok

    def __repr__(self) -> str:
        return render_report_text(self)

    def _repr_html_(self) -> str:
        return render_report_html(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "checks" not in state:
            # Version 0.2 did not record its arguments, so only the unconditional checks are known.
            has_run = self.complete and len(self.left_out) > 0
            known = ("row_overlap", "empty", "out_of_range") if has_run else ()
            reasons = {kind: "not recorded" for kind in PROBLEM_KINDS if kind not in known}
            checks, reasons = resolve_checks(self.problems, reasons)
            vars(self).update(checks=checks, not_run_reasons=reasons)


def resolve_checks(
    problems: list[Problem], not_run_reasons: dict[ProblemKind, str]
) -> tuple[dict[ProblemKind, CheckStatus], dict[ProblemKind, str]]:
    """Return the status of each check, and the reasons of those that neither ran nor failed."""
    failed = {problem.kind for problem in problems}
    reasons = {kind: reason for kind, reason in not_run_reasons.items() if kind not in failed}
    checks: dict[ProblemKind, CheckStatus] = {
        kind: "failed" if kind in failed else "not_run" if kind in reasons else "passed"
        for kind in PROBLEM_KINDS
    }
    return checks, reasons
