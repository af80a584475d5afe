"""The check for test rows that have a near-duplicate in train."""

from collections.abc import Iterator
from typing import Any

from foldwise import _core
from foldwise._audit.checks import AuditedSubset, SplitViolation
from foldwise._audit.inputs import AuditInputs
from foldwise._display import format_count
from foldwise._inputs.similarity import read_pairs


def build_similarity_graph(inputs: AuditInputs, similar_pairs: Any) -> _core.SimilarityGraph | None:
    """Return the graph of `similar_pairs`, or else that of a splitter that defines similarity."""
    if isinstance(similar_pairs, _core.SimilarityGraph):
        return similar_pairs
    if similar_pairs is not None:
        return read_pairs(similar_pairs, inputs.row_count, "similar_pairs")
    if inputs.groups is None or not hasattr(inputs.cv, "_build_graph"):
        return None
    graph: _core.SimilarityGraph = inputs.cv._build_graph(inputs.groups)
    return graph


def check_similar_overlap(
    fitted: AuditedSubset, scored: AuditedSubset, graph: _core.SimilarityGraph
) -> Iterator[SplitViolation]:
    count, example = graph.count_overlap(fitted.rows, scored.rows)
    if example is not None:
        message = (
            f"{fitted.name.capitalize()} has a similar row for {count:,} of "
            f"{format_count(len(scored.rows), f'{scored.name} row')} "
            f"({count / len(scored.rows):.1%}), such as row {example[1]} for {scored.name} row "
            f"{example[0]}. Use SimilarityKFold, or pass link_pairs(similar_pairs, n_samples) as "
            "groups."
        )
        yield "similar_overlap", message
