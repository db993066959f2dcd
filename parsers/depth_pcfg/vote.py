"""From a sentence's sampled trees to one tree: the paper's posterior inference on constituents."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import Span
from treebench.parsers.depth_pcfg.chart import END, START, Nodes
from treebench.parsers.depth_pcfg.grammar import Grammar

Split = tuple[int, int, int]
"""Start, split and end."""

_WIDEST_FLAT = 4
_FLAT_MARGIN = 0.3
"""A short span stays flat if its best split leads by no more than this share of the votes."""


def constituents(samples: Nodes) -> NDArray[np.bool_]:
    """[start, end, sample], from the nodes [sample, node, field] of one sentence."""
    points = samples[0, 0, END] + 1
    found = np.zeros((points, points, len(samples)), np.bool_)
    found[samples[..., START], samples[..., END], np.arange(len(samples))[:, None]] = True
    return found


def vote(samples: Nodes, flatten: bool) -> tuple[list[Split], set[Span]]:
    """The splits of a binary tree in preorder, and the spans of it that flattening leaves.

    A sample votes for each split whose two halves it has. Ties go to the leftmost.
    """
    found = constituents(samples)
    splits, spans = [], set()
    waiting = [(0, len(found) - 1, True)]
    while waiting:
        start, end, is_shown = waiting.pop()
        if end - start == 1:
            continue
        if is_shown:
            spans.add((start, end))
        split = start + 1
        if end - start > 2:
            votes = (found[start, split:end] & found[split:end, end]).sum(axis=1).tolist()
            split += votes.index(max(votes))
            if flatten and end - start <= _WIDEST_FLAT:
                *_, second, first = sorted(votes)
                is_shown = is_shown and first - second > _FLAT_MARGIN * sum(votes)
        splits.append((start, split, end))
        waiting += [(split, end, is_shown), (start, split, is_shown)]
    return splits, spans


def likeliest_categories(
    grammar: Grammar, words: Sequence[int], splits: Sequence[Split]
) -> dict[Span, int]:
    """The best labelling of a binary tree that is given in preorder, its words included."""
    log_rules = np.log(grammar.rules)
    best = {(at, at + 1): np.log(grammar.lexicon[:, word]) for at, word in enumerate(words)}
    pairs = {}
    for start, split, end in reversed(splits):
        scores = log_rules + best[start, split][:, None] + best[split, end]
        by_pair = scores.reshape(len(scores), -1)
        best[start, end], pairs[start, end] = by_pair.max(axis=1), by_pair.argmax(axis=1)
    chosen = {(0, len(words)): int((np.log(grammar.root) + best[0, len(words)]).argmax())}
    for start, split, end in splits:
        pair = int(pairs[start, end][chosen[start, end]])
        chosen[start, split], chosen[split, end] = divmod(pair, len(grammar.root))
    return chosen
