"""An `Evaluation` as text and as HTML."""

from collections import defaultdict
from textwrap import shorten

import numpy as np

from foldwise._audit.report import DATE_GROUPS_NOTE, AuditReport
from foldwise._audit.report_view import list_passed_leakage_checks
from foldwise._display import (
    abbreviate_text,
    format_count,
    render_element,
    render_html_table,
    render_html_view,
    render_text_table,
)
from foldwise._evaluation.results.data import EvaluationData
from foldwise._evaluation.results.table import ResultTable, format_rows, render_list, wrap_text

_MAX_WARNINGS = 5
_MAX_MESSAGE_LENGTH = 400
_MAX_WARNING_LENGTH = 300
_MAX_NAMES_LENGTH = 80
_FAILURE_STYLE = "color:#e0402a;font-weight:bold"


def render_evaluation_text(data: EvaluationData, summary: ResultTable, audit: AuditReport) -> str:
    table = render_text_table(list(summary), format_rows(summary))
    remarks = [
        *summary.notes,
        _describe_audit(audit),
        *_list_audit_findings(audit),
        *_list_warnings(data),
    ]
    return "\n".join([_get_title(data, summary), table, *map(wrap_text, remarks)])


def render_evaluation_html(data: EvaluationData, summary: ResultTable, audit: AuditReport) -> str:
    verdict = render_element(
        "span", _describe_audit(audit), style="" if audit.ok else _FAILURE_STYLE
    )
    return render_html_view(
        render_element("p", render_element("strong", _get_title(data, summary))),
        render_html_table(list(summary), format_rows(summary)),
        render_list(summary.notes),
        render_element("p", verdict),
        render_list(_list_audit_findings(audit)),
        *(render_element("p", text, style="max-width:60em") for text in _list_warnings(data)),
    )


def _get_title(data: EvaluationData, summary: ResultTable) -> str:
    models = format_count(len(data.predictions), "model")
    splits = format_count(len(data.test_sizes), "split")
    intervals = "95%" if np.isfinite(summary["low"]).any() else "no"
    return f"{models} on {splits}, with {intervals} confidence intervals."


def _describe_audit(audit: AuditReport) -> str:
    if audit.problems:
        return f"Audit: {format_count(len(audit.problems), 'problem')}. See .audit."
    if not audit.complete:
        return "Audit: not run. See .audit."
    passed = list_passed_leakage_checks(audit)
    if passed == ["row_overlap"]:
        return "Audit: only row_overlap was checked. Groups, times and similar rows were not."
    note = f" {DATE_GROUPS_NOTE}" if DATE_GROUPS_NOTE in audit.notes else ""
    return f"Audit: no problems. Leakage checks that ran: {', '.join(passed)}.{note}"


def _list_audit_findings(audit: AuditReport) -> list[str]:
    """Return the first problem of each kind."""
    first_problems = {problem.kind: problem for problem in reversed(audit.problems)}
    return [abbreviate_text(str(each), _MAX_MESSAGE_LENGTH) for each in first_problems.values()]


def _list_warnings(data: EvaluationData) -> list[str]:
    entries_by_text = defaultdict(list)
    for entry in data.warnings:
        entries_by_text[entry.category, " ".join(entry.message.split())].append(entry)
    lines = []
    for (category, message), entries in list(entries_by_text.items())[:_MAX_WARNINGS]:
        models = ", ".join(entry.model for entry in entries if entry.model is not None)
        splits = format_count(len({split for entry in entries for split in entry.splits}), "split")
        source = f" from {abbreviate_text(models, _MAX_NAMES_LENGTH)} in {splits}" if models else ""
        lines.append(f"{category}{source}: {shorten(message, _MAX_WARNING_LENGTH)}")
    if hidden_count := len(entries_by_text) - len(lines):
        lines.append(f"And {format_count(hidden_count, 'other warning')}.")
    return lines
