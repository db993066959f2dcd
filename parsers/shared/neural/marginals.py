"""Span marginals as `Parser.span_marginals` gives them."""

from torch import Tensor

from treebench.data.trees.tree import Span


def by_span(tables: Tensor) -> list[dict[Span, float]]:
    """From [sentence, start, end] without padding, each sentence's spans of two words or more."""
    size = tables.shape[1]
    spans = [(start, end) for start in range(size) for end in range(start + 2, size)]
    return [{(start, end): table[start][end] for start, end in spans} for table in tables.tolist()]
