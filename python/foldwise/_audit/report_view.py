"""An `AuditReport` as text and as HTML."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from foldwise._audit.time_values import format_time
from foldwise._display import (
    abbreviate_labels,
    abbreviate_text,
    escape_control_characters,
    format_count,
    render_element,
    render_html_table,
    render_html_view,
    render_text_table,
)

if TYPE_CHECKING:
    from foldwise._audit.report import AuditReport

_MAX_SPLITS = 10
_TRUNCATED_SPLITS = 5
_MAX_COLUMNS_PER_STATISTIC = 4
_MAX_PROBLEMS_PER_KIND = 2
_MAX_NOTE_LENGTH = 1000
# The header of each statistic, in display order.
_HEADERS = {
    "groups": "groups",
    "share": "class",
    "mean": "mean",
    "first": "first",
    "last": "last",
}
_STATUS_STYLES = {
    "passed": "color:#1a8a5a",
    "failed": "color:#e0402a;font-weight:bold",
    "not_run": "color:#888",
}


def render_report_text(report: AuditReport) -> str:
    lines = [_format_headline(report), f"Splitter: {escape_control_characters(report.splitter)}"]
    for status in ("failed", "passed"):
        if kinds := [kind for kind, value in report.checks.items() if value == status]:
            lines.append(f"{status.capitalize()}: {', '.join(kinds)}")
    kinds_by_reason = defaultdict(list)
    for kind, reason in report.not_run_reasons.items():
        kinds_by_reason[reason].append(kind)
    if kinds_by_reason:
        items = [f"{', '.join(names)} ({reason})" for reason, names in kinds_by_reason.items()]
        lines += textwrap.wrap(f"Not run: {', '.join(items)}", 100, subsequent_indent="    ")
    header, rows, is_truncated = _build_table(report)
    if rows:
        lines.append(render_text_table(header, rows))
    messages = _list_audit_findings(report) + _list_notes(report, is_truncated)
    return "\n".join([*lines, *map(escape_control_characters, messages)])


def render_report_html(report: AuditReport) -> str:
    counts = Counter(problem.kind for problem in report.problems)
    checks = [
        [
            render_element("code", kind),
            render_element("span", status.replace("_", " "), style=_STATUS_STYLES[status]),
            format_count(counts[kind], "problem")
            if counts[kind]
            else report.not_run_reasons.get(kind, ""),
        ]
        for kind, status in report.checks.items()
    ]
    header, rows, is_truncated = _build_table(report)
    return render_html_view(
        render_element("p", render_element("strong", _format_headline(report))),
        render_element("p", "Splitter: ", render_element("code", report.splitter)),
        render_html_table(["check", "result", "detail"], checks, align="left"),
        _render_list(_list_audit_findings(report)),
        render_html_table(header, rows) if rows else "",
        _render_list(_list_notes(report, is_truncated)),
    )


def list_passed_leakage_checks(report: AuditReport) -> list[str]:
    kinds = ("row_overlap", "group_overlap", "similar_overlap", "future_in_train", "label_overlap")
    return [kind for kind, status in report.checks.items() if status == "passed" and kind in kinds]


def _render_list(texts: list[str]) -> str:
    items = [render_element("li", text) for text in texts]
    return render_element("ul", *items, style="max-width:60em") if items else ""


def _format_headline(report: AuditReport) -> str:
    problems = format_count(len(report.problems), "problem") if report.problems else "No problems"
    splits = format_count(len(report.left_out), "split")
    is_recorded = "not recorded" not in report.not_run_reasons.values()
    if report.ok and list_passed_leakage_checks(report) == ["row_overlap"] and is_recorded:
        return f"{problems} in {splits}, but groups, times and similar rows were not checked."
    if report.complete:
        return f"{problems} in {splits}."
    return f"{problems} in the first {splits}. The rest are unchecked: increase max_splits."


def _build_table(report: AuditReport) -> tuple[list[str], list[list[str]], bool]:
    """Return the header, a row per set of each split, and whether anything was left out."""
    columns, split_count = report.splits, len(report.left_out)
    subsets = [name for name in ("train", "validation", "test") if f"n_{name}" in columns]
    by_prefix: dict[str, list[str]] = {prefix: [] for prefix in _HEADERS}
    for name in columns:
        subset, _, statistic = name.partition("_")
        if subset == "train" and (prefix := statistic.partition("_")[0]) in by_prefix:
            by_prefix[prefix].append(statistic)
    header, statistics = ["split", "set", "rows"], []
    for prefix, names in by_prefix.items():
        statistics += (shown := names[:_MAX_COLUMNS_PER_STATISTIC])
        labels = abbreviate_labels([name[len(prefix) + 1 :] for name in shown], 30)
        header += [f"{_HEADERS[prefix]} {label}".rstrip() for label in labels]
    has_left_out = report.left_out.any()
    shown_count = split_count if split_count <= _MAX_SPLITS else _TRUNCATED_SPLITS
    rows = []
    for split in range(shown_count):
        for subset in subsets:
            is_first = subset == "train"
            row = [str(split) if is_first else "", subset, f"{columns[f'n_{subset}'][split]:,}"]
            row += [_format_cell(columns, subset, statistic, split) for statistic in statistics]
            if has_left_out:
                row.append(f"{report.left_out[split]:,}" if is_first else "")
            rows.append(row)
    is_truncated = shown_count < split_count or len(statistics) < sum(map(len, by_prefix.values()))
    return [*header, "left_out"] if has_left_out else header, rows, is_truncated


def _format_cell(columns: dict[str, Any], subset: str, statistic: str, split: int) -> str:
    value = columns[f"{subset}_{statistic}"][split]
    prefix, _, label = statistic.partition("_")
    if prefix in ("first", "last"):
        return abbreviate_text(format_time(value))
    if value != value:
        return ""
    if prefix == "share":
        # A report from version 0.2 has no counts.
        counts = columns.get(f"{subset}_count_{label}")
        return f"{value:.1%}" if counts is None else f"{counts[split]:,} ({value:.1%})"
    return f"{value:,}" if prefix == "groups" else f"{value:.4g}"


def _list_audit_findings(report: AuditReport) -> list[str]:
    counts: Counter[str] = Counter()
    lines = []
    for problem in report.problems:
        counts[problem.kind] += 1
        if counts[problem.kind] <= _MAX_PROBLEMS_PER_KIND:
            lines.append(abbreviate_text(str(problem), _MAX_NOTE_LENGTH))
    if hidden_count := len(report.problems) - len(lines):
        lines.append(f"And {hidden_count:,} more of the same kinds, in .problems.")
    return lines


def _list_notes(report: AuditReport, is_truncated: bool) -> list[str]:
    notes = [abbreviate_text(note, _MAX_NOTE_LENGTH) for note in report.notes]
    if len(report.left_out) and (untested_count := int((report.test_counts == 0).sum())):
        notes.append(f"Never tested: {untested_count:,} of the {len(report.test_counts):,} rows.")
    if is_truncated:
        notes.append("The table is truncated. All of it is in .splits.")
    return notes
