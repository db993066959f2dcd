"""From a table of span marginals to what `Parser.span_marginals` returns. It needs no torch."""

from collections.abc import Sequence

from treebench.data.trees.tree import Span


def table_by_span(table: Sequence[Sequence[float]]) -> dict[Span, float]:
    """The cells of one sentence's table [start, end] for its spans of two words or more.

    >>> table_by_span([[0, 1, 0.5, 1], [0, 0, 1, 0.5], [0, 0, 0, 1], [0, 0, 0, 0]])
    {(0, 2): 0.5, (0, 3): 1, (1, 3): 0.5}
    """
    return {
        (start, end): row[end]
        for start, row in enumerate(table)
        for end in range(start + 2, len(row))
    }
