"""From a chart over a sentence's words to a tree or to marginals over all its tokens.

The chart is laid out as in `compiled_spans`, and leaves the punctuation out. A mark then goes
under the lowest phrase that has words on both sides of it, or else under the root.
"""

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.punctuation import words_of
from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.shared.charts.compiled_spans import (
    best_spans,
    by_span,
    span_edges,
    span_rows,
)


def best_tree(sentence: Sentence, scores: NDArray[np.floating]) -> Tree:
    """The tree that is binary over the words, and whose spans have the greatest sum of scores."""
    places = np.flatnonzero(words_of(sentence))
    if len(places) < 3:
        return sentence.tree([])
    starts, ends = best_spans(scores.astype(np.float64).reshape(-1, 1), len(places))[0, 1:].T
    return sentence.tree(zip(places[starts].tolist(), (places[ends - 1] + 1).tolist(), strict=True))


def over_tokens(sentence: Sentence, marginals: NDArray[np.floating]) -> dict[Span, float]:
    """Each span of two tokens or more. Only the whole sentence can begin or end with a mark."""
    places, length = np.flatnonzero(words_of(sentence)), len(sentence)
    inner = slice(len(places), -1)
    starts, ends = (edges[inner] for edges in span_edges(len(places)))
    chart = np.zeros(length * (length + 1) // 2)
    chart[span_rows(length, places[starts], places[ends - 1] + 1)] = marginals[inner]
    chart[-1] = 1
    return by_span(chart.clip(0, 1), length)
