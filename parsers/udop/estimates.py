"""The probabilities of the flat rules: relative frequencies for U-DOP, and EM for UML-DOP."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from treebench.parsers.udop import chart
from treebench.parsers.udop.chart import FlatRules
from treebench.parsers.udop.frontiers import UNSEEN, Frontiers
from treebench.parsers.udop.weights import (
    Correction,
    Doubles,
    TreeWeight,
    span_weights,
    tree_counts,
)
from treebench.support.errors import TreebenchError

Tags = tuple[int, ...]

_FIRST_ROOM = 1 << 20
"""Room for this many frontiers. If there are more, counting restarts with four times the room."""


def relative_frequencies(
    parts: Sequence[Sequence[Tags]],
    base: int,
    longest: int,
    tree_weight: TreeWeight,
    correction: Correction,
) -> list[FlatRules]:
    """The rules of each part of a training set, all over the frontiers of the whole."""
    # A span has fewer matches than two to the power of its width.
    room = min(_FIRST_ROOM, sum(2 ** (len(tags) + 1) for part in parts for tags in part))
    while True:
        frontiers = Frontiers.of(base, np.empty(0, np.int64), room)
        counts = np.zeros((len(parts), len(frontiers.keys), 2))
        for part, part_counts in zip(parts, counts, strict=True):
            for tags, times in Counter(part).items():
                if frontiers.is_full():
                    break
                by_width = times * span_weights(len(tags), tree_weight, correction)
                chart.add_occurrences(frontiers, longest, np.array(tags), by_width, part_counts)
        if not frontiers.is_full():
            break
        room *= 4
    frontiers = Frontiers.of(base, frontiers.known())
    # Fragments with one frontier occur equally often, whatever their inner shape.
    shapes = tree_counts(longest)[frontiers.sizes(), None]
    return [_normalised(frontiers, each[: len(shapes)] * shapes, longest) for each in counts]


def reestimated(rules: FlatRules, sentences: Sequence[Tags]) -> tuple[FlatRules, float]:
    """One iteration of EM, and the log-likelihood with which it began."""
    counts, log_likelihood = np.zeros_like(rules.weights), 0.0
    for tags, times in Counter(sentences).items():
        log_likelihood += times * chart.add_expected_counts(rules, np.array(tags), times, counts)
    return _normalised(rules.frontiers, counts, rules.longest), log_likelihood


def shortened(rules: FlatRules, longest: int) -> FlatRules:
    """The rules whose frontiers have at most so many symbols, normalised again."""
    totals = rules.weights[rules.frontiers.sizes() <= longest].sum(axis=0)
    return rules._replace(scales=1 / np.where(totals > 0, totals, 1), longest=longest)


def _normalised(frontiers: Frontiers, counts: Doubles, longest: int) -> FlatRules:
    counts[UNSEEN] = 0
    totals = counts.sum(axis=0)
    if not np.isfinite(totals).all():
        raise TreebenchError(
            "U-DOP's counts are too large to hold; use model.tree_weight=sentence, "
            "or a lower setting.max_length"
        )
    return FlatRules(frontiers, counts / np.where(totals > 0, totals, 1), np.ones(2), longest)
