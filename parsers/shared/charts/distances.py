"""From syntactic distances to a tree."""

from collections.abc import Sequence
from typing import Literal

from treebench.data.trees.tree import Span

Decoder = Literal["right", "left", "unbiased"]


def distances_to_spans(distances: Sequence[float], decoder: Decoder) -> list[Span]:
    """Split each span at the first of its greatest distances.

    `right` joins that word to what follows it, and `left` to what precedes it. Neither can reach
    every tree (Dyer, Melis and Blunsom 2019). `unbiased` splits at the gap before the word.
    """
    spans = []
    waiting = [(0, len(distances))]
    while waiting:
        start, end = waiting.pop()
        if end - start < 2:
            continue
        spans.append((start, end))
        first = start + (decoder == "unbiased")
        peak = max(range(first, end), key=distances.__getitem__)
        if decoder == "unbiased":
            waiting += [(start, peak), (peak, end)]
            continue
        waiting += [(start, peak), (peak + 1, end)]
        if start < peak < end - 1:
            spans.append((peak, end) if decoder == "right" else (start, peak + 1))
    return spans
