"""The chart of a grammar with unary and binary rules, over a sentence's tags.

A chart has the axes (start, end, symbol), and holds probabilities, not their logarithms.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import cached

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

LONGEST = 120
"""The most tokens in a chart. Memory grows with the square of this, and time with the cube."""

NO_SYMBOL = -1

# A tag has a probability of about a tenth. Making up for that keeps long spans from underflowing.
_LEAF = 10.0
# Unary rules can form cycles. A sum follows a chain for this many phrases; the best chain is exact.
_SUMMED_CHAIN = 5


class Rule(NamedTuple):
    parent: int
    left: int
    right: int
    """`NO_SYMBOL` in a unary rule."""
    probability: float


class _Grouped(NamedTuple):
    """Rules by one of their symbols: those of `sources[i]` are `first[i]` … `first[i + 1]` − 1."""

    sources: Ints
    first: Ints
    targets: NDArray[np.uint32]
    rights: NDArray[np.uint32]
    probabilities: Floats


class Grammar:
    """A PCFG whose root is symbol 0. It is quickest if unary children have lower numbers."""

    def __init__(self, rules: Iterable[Rule], size: int) -> None:
        self.size = size
        table = np.array(list(rules), np.float64)
        parent, left, right = table[:, :3].T.astype(np.int64)
        probability = table[:, 3]
        unary = right == NO_SYMBOL

        def grouped(chosen: NDArray[np.bool_], by: Ints, targets: Ints, sign: int = 1) -> _Grouped:
            rows = np.flatnonzero(chosen)[np.argsort(sign * by[chosen], kind="stable")]
            sources, first = np.unique(sign * by[rows], return_index=True)
            symbols = targets[rows].astype(np.uint32), right[rows].astype(np.uint32)
            return _Grouped(
                sign * sources, np.append(first, len(rows)), *symbols, probability[rows]
            )

        self._binary = grouped(~unary, left, parent)
        self._upward = grouped(unary, left, parent)
        self._downward = grouped(unary, parent, left, -1)
        order = np.lexsort((~unary, parent))
        self._by_parent = left[order], right[order], probability[order]
        self._first = np.searchsorted(parent[order], np.arange(size + 1)).tolist()
        self._unaries = np.bincount(parent[unary], minlength=size).tolist()

    def inside(self, tags: Sequence[int], *, best: bool) -> Floats:
        """The sum over each symbol's derivations of each span or, if `best`, the greatest."""
        chart = np.zeros((len(tags), len(tags) + 1, self.size))
        for position, tag in enumerate(tags):
            chart[position, position + 1, tag] = _LEAF
        _inside(chart, self._binary, self._upward, best, np.empty(self.size))
        return chart

    def log_probability(self, inside: Floats) -> float:
        whole = inside[0, -1, 0]
        return math.log(whole) - len(inside) * math.log(_LEAF) if whole else -math.inf

    def posteriors(self, tags: Sequence[int]) -> Floats | None:
        """How often each symbol is expected over each span. None if there is no parse."""
        inside = self.inside(tags, best=False)
        if not inside[0, -1, 0]:
            return None
        outside = np.zeros(inside.shape)
        outside[0, -1, 0] = 1 / inside[0, -1, 0]
        _outside(outside, inside, self._binary, self._downward, np.empty(self.size))
        for start in range(len(tags)):
            outside[start, start + 1 :] *= inside[start, start + 1 :]
        return outside

    def derivation(
        self, best: Floats, start: int, end: int, symbol: int
    ) -> list[tuple[int, int, int]]:
        """The spans and symbols of the best derivation, top down, found again from its score."""
        lefts, rights, probabilities = self._by_parent
        nodes, waiting = [], [(start, end, symbol)]
        while waiting:
            nodes.append(waiting.pop())
            start, end, symbol = nodes[-1]
            first, last = self._first[symbol : symbol + 2]
            middle = first + self._unaries[symbol]
            if first < middle:
                scores = best[start, end, lefts[first:middle]] * probabilities[first:middle]
                if scores[rule := scores.argmax()] == best[start, end, symbol]:
                    waiting.append((start, end, int(lefts[first + rule])))
                    continue
            if middle < last:
                scores = best[start, start + 1 : end][:, lefts[middle:last]]  # (split, rule)
                scores *= probabilities[middle:last]
                scores *= best[start + 1 : end, end][:, rights[middle:last]]
                offset, index = divmod(int(scores.argmax()), last - middle)
                waiting.append((start + 1 + offset, end, int(rights[middle + index])))
                waiting.append((start, start + 1 + offset, int(lefts[middle + index])))
        return nodes


@cached()
def _follow_unaries(cell: Floats, rules: _Grouped, best: bool | np.bool_, pending: Floats) -> None:
    """Apply the unary rules to a cell. `pending` is what each symbol has not yet passed on."""
    for symbol in range(len(cell)):
        pending[symbol] = cell[symbol]
    for _ in range(len(cell) if best else _SUMMED_CHAIN):
        is_settled = True
        for group in range(len(rules.sources)):
            gain = pending[rules.sources[group]]
            if gain == 0:
                continue
            is_settled = False
            pending[rules.sources[group]] = 0
            for rule in range(np.uint64(rules.first[group]), np.uint64(rules.first[group + 1])):
                target, value = rules.targets[rule], gain * rules.probabilities[rule]
                if not best:
                    cell[target] += value
                    pending[target] += value
                elif value > cell[target]:
                    cell[target] = pending[target] = value
        if is_settled:
            break


@cached()
def _inside(chart: Floats, rules: _Grouped, unaries: _Grouped, best: bool, spare: Floats) -> None:
    for end in range(1, len(chart) + 1):
        for start in range(end - 1, -1, -1):
            cell = chart[start, end]
            for split in range(start + 1, end):
                left_cell, right_cell = chart[start, split], chart[split, end]
                for group in range(len(rules.sources)):
                    left = left_cell[rules.sources[group]]
                    if left == 0:
                        continue
                    # Unsigned indices spare numba a test for negative ones.
                    first, last = np.uint64(rules.first[group]), np.uint64(rules.first[group + 1])
                    for rule in range(first, last):
                        value = left * rules.probabilities[rule] * right_cell[rules.rights[rule]]
                        parent = rules.targets[rule]
                        cell[parent] = max(cell[parent], value) if best else cell[parent] + value
            _follow_unaries(cell, unaries, best, spare)


@cached()
def _outside(
    chart: Floats, inside: Floats, rules: _Grouped, unaries: _Grouped, spare: Floats
) -> None:
    for end in range(len(chart), 0, -1):
        for start in range(end):
            cell = chart[start, end]
            _follow_unaries(cell, unaries, np.bool_(False), spare)
            for split in range(start + 1, end):
                left_cell, right_cell = inside[start, split], inside[split, end]
                right_outside = chart[split, end]
                for group in range(len(rules.sources)):
                    left = left_cell[rules.sources[group]]
                    if left == 0:
                        continue
                    total = 0.0
                    first, last = np.uint64(rules.first[group]), np.uint64(rules.first[group + 1])
                    for rule in range(first, last):
                        above = cell[rules.targets[rule]] * rules.probabilities[rule]
                        total += above * right_cell[rules.rights[rule]]
                        right_outside[rules.rights[rule]] += above * left
                    chart[start, split, rules.sources[group]] += total
