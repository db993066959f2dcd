"""Measures of predicted trees beyond their F1: by length, by branching side, and agreement."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import Tree
from treebench.eval.metrics import METRICS
from treebench.eval.metrics.li2020 import inner
from treebench.eval.scores import Tally

SIDES = {
    "left": "at its start: left-branching",
    "middle": "in the middle",
    "right": "at its end: right-branching",
}
"""Where a constituent may stand in its parent."""

BANDS = ((3, 4), (5, 6), (7, 10), (11, 15), (16, 20), (21, 30), (31, 40), (41, None))
"""The bands of sentence length. Shorter sentences leave a parser no choice."""

Band = tuple[int, int | None]


def f1_by_length(counts: Tally) -> dict[str, dict[Band, float]]:
    """The F1 in each band that has a sentence, by metric and then by band."""
    bands = {(low, high): counts.between(low, high or inf) for low, high in BANDS}
    return {
        name: {band: within.score(metric) or 0 for band, within in bands.items() if within}
        for name, metric in METRICS.items()
    }


def sides(trees: Sequence[Tree]) -> Counter[str]:
    """How many constituents of two words or more begin their parent, end it, or do neither."""
    found = []
    for tree in trees:
        above = [(0, len(tree))]
        for start, end, _ in tree.brackets:
            while above[-1][1] <= start:
                above.pop()
            first, last = above[-1]
            if 1 < end - start < last - first:
                found.append("left" if start == first else "right" if end == last else "middle")
                above.append((start, end))
    return Counter(found)


def numbered_spans(trees: Sequence[Tree]) -> NDArray[np.int64]:
    """Each span that the scorer counts as one number, which also tells its sentence."""
    size = max(map(len, trees)) + 1
    numbers = {
        (number * size + start) * size + end
        for number, tree in enumerate(trees)
        for start, end in inner(tree.spans(), len(tree))
    }
    return np.sort(np.fromiter(numbers, np.int64))


def agreement(systems: Sequence[Sequence[NDArray[np.int64]]]) -> list[list[float | None]]:
    """For each two systems, the mean F1 between their runs. No run is compared with itself."""
    runs = [(system, spans) for system, of_system in enumerate(systems) for spans in of_system]
    universe = np.unique(np.concatenate([spans for _, spans in runs]))
    places = [np.searchsorted(universe, spans) for _, spans in runs]
    table: list[list[float | None]] = [[None] * len(systems) for _ in systems]
    scores = defaultdict(list)
    for one, (system, spans) in enumerate(runs):
        is_present = np.zeros(len(universe), dtype=bool)
        is_present[places[one]] = True
        for other, (rival, theirs) in enumerate(runs[:one]):
            size = len(spans) + len(theirs)
            f1 = 200 * int(is_present[places[other]].sum()) / size if size else 100.0
            scores[system, rival].append(f1)
    for (system, rival), pairs in scores.items():
        table[system][rival] = table[rival][system] = fmean(pairs)
    return table
