"""The seven feature templates, and where each one's weights lie in a vector."""

from typing import NamedTuple

import numpy as np

from treebench.parsers.feature_ccm.lbfgs import Vector
from treebench.parsers.shared.charts.compiled_spans import Chart, add_counts, span_edges
from treebench.parsers.shared.compiled import cached
from treebench.parsers.shared.contexts.events import Block, Events
from treebench.parsers.shared.numbering import UNSEEN, Ids, Keys, numbers_of


class Weights(NamedTuple):
    """One view of the weight vector for each template. Unseen events have index 0, and weight 0."""

    whole: Vector
    """The weight of each whole yield."""
    ends: Vector
    """The weight of each pair of first and last symbols."""
    first: Vector
    last: Vector
    context: Vector
    """The weight of each whole context."""
    left: Vector
    right: Vector


class Features:
    """Scores all the yields and contexts of a training set, or the spans of any sentence."""

    def __init__(self, events: Events) -> None:
        self.events = events
        base = events.base
        end_keys, ends = np.unique(_end_keys(events), return_inverse=True)
        self._end_keys: Keys = end_keys
        self._ends_of_yield = np.append(UNSEEN, ends + 1).astype(np.int32)
        self._first, self._last = np.divmod(np.append(UNSEEN, end_keys), base)
        self._left, self._right = np.divmod(np.append(UNSEEN, events.context_keys), base)
        sizes = len(self._ends_of_yield), len(self._first), base, base, len(self._left), base, base
        self.size = sum(sizes)
        self._cuts = np.cumsum(sizes[:-1])

    def by_template(self, vector: Vector) -> Weights:
        return Weights(*np.split(vector, self._cuts))

    def score(self, vector: Vector, yield_scores: Vector, context_scores: Vector) -> None:
        """Fill in the summed weights of each yield and of each context."""
        weights = self.by_template(vector)
        end_scores = weights.ends + weights.first[self._first] + weights.last[self._last]
        _add_looked_up(yield_scores, weights.whole, end_scores, self._ends_of_yield)
        context_scores[:] = weights.context + weights.left[self._left] + weights.right[self._right]

    def add_up(self, sums: Weights) -> None:
        """The transpose of `score`: sum `whole` and `context` into the other features."""
        base = self.events.base
        sums.ends[:] = 0
        add_counts(sums.ends, self._ends_of_yield[None], sums.whole[None])
        sums.first[:] = np.bincount(self._first, sums.ends, base)
        sums.last[:] = np.bincount(self._last, sums.ends, base)
        sums.left[:] = np.bincount(self._left, sums.context, base)
        sums.right[:] = np.bincount(self._right, sums.context, base)

    def span_scores(self, vector: Vector, block: Block) -> Chart:
        """[span, sentence]. An unseen yield or context still has the features of its ends."""
        weights = self.by_template(vector)
        starts, ends = span_edges(block.length)
        symbols = block.symbols.astype(np.int64)
        left, first, last, right = (symbols[at] for at in (starts, starts + 1, ends, ends + 1))
        scores: Chart = weights.whole[block.yields] + weights.context[block.contexts]
        scores += weights.ends[numbers_of(first * self.events.base + last, self._end_keys)]
        scores += weights.first[first] + weights.last[last]
        scores += weights.left[left] + weights.right[right]
        return scores


@cached()
def _add_looked_up(out: Vector, own: Vector, shared: Vector, numbers: Ids) -> None:
    for index in range(len(out)):
        out[index] = own[index] + shared[numbers[index]]


def _end_keys(events: Events) -> Keys:
    """First · base + last, for each yield."""
    prefixes, last = np.divmod(events.yield_keys, events.base)
    first = last.copy()
    # Yields are in order of width, and a prefix is one narrower, so each width follows the last.
    done = np.searchsorted(prefixes, 0)
    while (known := np.searchsorted(prefixes, done, "right")) > done:
        first[done:known] = first[prefixes[done:known] - 1]
        done = known
    keys: Keys = first * events.base + last
    return keys
