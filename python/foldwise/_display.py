"""Text and HTML output. Every string is escaped here, unless it is wrapped in `Markup`."""

import html
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

# Okabe and Ito's palette is distinguishable under colour blindness.
SET_COLOURS = {"train": "#0072B2", "validation": "#009E73", "test": "#E69F00"}
UNUSED_COLOUR = "#E4E4E4"


class EscapedHtml(str):
    """HTML that is already escaped."""


def abbreviate_text(text: str, max_length: int = 40) -> str:
    """Replace the middle of a text of over `max_length` characters with "..."."""
    if len(text) <= max_length:
        return text
    tail_length = (max_length - 3) // 3
    return f"{text[: max_length - 3 - tail_length]}...{text[len(text) - tail_length :]}"


def abbreviate_labels(labels: Sequence[str], max_length: int = 40) -> list[str]:
    """Abbreviate `labels`, and escape their control characters, into distinct strings."""
    results = [abbreviate_text(label, max_length) for label in labels]
    indices_by_result = defaultdict(list)
    for index, result in enumerate(results):
        indices_by_result[result].append(index)
    head_length = max_length // 4
    for indices in indices_by_result.values():
        if len(indices) > 1:
            # Keep the characters around the first difference.
            common_length = _count_common_prefix([labels[index] for index in indices])
            start = max(common_length - head_length, head_length)
            stop = start + max_length - head_length - 6
            for index in indices:
                if len(label := labels[index]) > max_length:
                    suffix = "..." if stop < len(label) else ""
                    results[index] = f"{label[:head_length]}...{label[start:stop]}{suffix}"
    results = list(map(escape_control_characters, results))
    counts = Counter(results)
    return [
        result if counts[result] == 1 else f"{result} #{index + 1}"
        for index, result in enumerate(results)
    ]


def _count_common_prefix(texts: list[str]) -> int:
    first, last = min(texts), max(texts)
    pairs = enumerate(zip(first, last, strict=False))
    return next((index for index, (left, right) in pairs if left != right), len(first))


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def escape_control_characters(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]


def render_text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return right-aligned columns for a terminal."""
    table = [list(map(escape_control_characters, row)) for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)).rstrip() for row in table)


def escape_html(text: str) -> EscapedHtml:
    return (
        text
        if isinstance(text, EscapedHtml)
        else EscapedHtml(html.escape(escape_control_characters(text)))
    )


def render_element(tag: str, *children: str, style: str = "") -> EscapedHtml:
    attribute = f' style="{html.escape(style)}"' if style else ""
    return EscapedHtml(f"<{tag}{attribute}>{''.join(map(escape_html, children))}</{tag}>")


def render_html_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, align: str = "right"
) -> EscapedHtml:
    """Return a table whose inline styles suit a light or a dark page."""
    cell_style = f"padding:2px 10px;text-align:{align}"

    def render_row(tag: str, cells: Sequence[str]) -> EscapedHtml:
        return render_element("tr", *(render_element(tag, c, style=cell_style) for c in cells))

    return render_element(
        "table",
        render_element("thead", render_row("th", header), style="border-bottom:1px solid #888"),
        render_element("tbody", *(render_row("td", row) for row in rows)),
        style="border-collapse:collapse;margin:8px 0;color:inherit;font-size:inherit",
    )


def render_html_view(*children: str) -> str:
    """Return the root element of a `_repr_html_`."""
    # MathJax would otherwise typeset a label that holds dollar signs.
    content = "".join(map(escape_html, children))
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{content}</div>'
