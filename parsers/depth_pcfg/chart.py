"""The inside chart of a depth-bounded grammar, and trees drawn from it.

The chart is in single precision. Each cell is scaled to a greatest entry near 1, and keeps the
power of two that it was divided by.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.depth_pcfg.grammar import LEAST, WORDS_ONLY, Grammar, Positions, positions
from treebench.parsers.depth_pcfg.tiles import TILE, Singles, add_product
from treebench.parsers.shared.compiled import inlined, inner, kernel

Doubles = NDArray[np.float64]
Seeds = NDArray[np.uint64]
Nodes = NDArray[np.int16]
"""[…, node, field]. A tree over n words is 2n − 1 nodes in preorder, and trees lie end to end."""

START, END, CATEGORY, POSITION = range(4)

_HALVES = (0.5 ** np.arange(100)).astype(np.float32)
"""A split that is this many halvings below the best adds nothing, whatever its rules."""


class FlatText(NamedTuple):
    words: NDArray[np.int64]
    bounds: NDArray[np.int64]
    """Sentence i is `words[bounds[i] : bounds[i + 1]]`."""

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> Self:
        words = np.fromiter(chain.from_iterable(sentences), np.int64)
        return cls(words, np.cumsum([0, *map(len, sentences)]))

    def node_bounds(self) -> NDArray[np.int64]:
        return 2 * self.bounds - np.arange(len(self.bounds))


class Tables(NamedTuple):
    """A grammar as the chart reads it, with the categories padded to whole tiles."""

    children: Positions
    root: Doubles
    """[category]: its probability, over that of staying within the bound."""
    by_left: Singles
    """[left, right and parent]"""
    by_parent: Singles
    """[parent, right, left]"""
    lexicon: Singles
    """[word, category]"""

    @classmethod
    def of(cls, grammar: Grammar, depth: int | None) -> Self:
        padding = 0, -len(grammar.root) % TILE
        rules = np.pad(grammar.rules, padding)
        return cls(
            positions(depth),
            np.pad(grammar.root / grammar.within_bound(depth), padding),
            rules.transpose(1, 2, 0).reshape(len(rules), -1).copy(),
            rules.transpose(0, 2, 1).copy(),
            np.pad(grammar.lexicon.T, ((0, 0), padding)).copy(),
        )


class _Chart(NamedTuple):
    inside: Singles
    """[position, end, start, category]"""
    exponents: NDArray[np.int64]
    """[position, end, start]"""
    waiting: Singles
    """[position, end, right, parent], for one start: the rules, summed over the left child."""
    waiting_rows: Singles
    """The same memory, with the last two axes as one."""
    lefts: Singles
    """[split, left]: in drawing, one parent's rules summed over the right child."""
    weights: Doubles
    """The weights of the choice that is being drawn."""


def sample(tables: Tables, text: FlatText, seeds: Seeds) -> tuple[Doubles, Nodes]:
    """Each sentence's log probability, and a tree for each of the `seeds` [draw, sentence].

    A tree depends on its seed alone, and not on the other sentences or on threads.
    """
    places, size = len(tables.children), len(tables.root)
    points = int(np.diff(text.bounds).max()) + 1
    waiting = np.empty((places, points, size, size), np.float32)
    chart = _Chart(
        np.empty((places, points, points, size), np.float32),
        np.empty((places, points, points), np.int64),
        waiting,
        waiting.reshape(places, points, -1),
        np.empty((points, size), np.float32),
        np.empty(max(points, size)),
    )
    log_probabilities = np.empty(len(text.bounds) - 1)
    nodes = np.empty((len(seeds), text.node_bounds()[-1], 4), np.int16)
    _sample(tables, text, seeds, chart, log_probabilities, nodes)
    return log_probabilities, nodes


@kernel
def _sample(
    tables: Tables,
    text: FlatText,
    seeds: Seeds,
    chart: _Chart,
    log_probabilities: Doubles,
    nodes: Nodes,
) -> None:
    for sentence in range(len(log_probabilities)):
        first, last = text.bounds[sentence], text.bounds[sentence + 1]
        length = last - first
        _fill(tables, text.words[first:last], chart)
        total = _weigh_roots(tables, length, chart)
        log_probabilities[sentence] = math.log(total) + chart.exponents[0, length, 0] * math.log(2)
        for draw in range(len(seeds)):
            tree = nodes[draw, 2 * first - sentence : 2 * last - sentence - 1]
            _draw_tree(tables, length, chart, seeds[draw, sentence], tree)


@inner
def _fill(tables: Tables, words: NDArray[np.int64], chart: _Chart) -> None:
    """The inside pass. It visits the spans by falling start and rising end.

    A finished left child is multiplied into the rules once, for all the wider spans with its start
    and for both positions above it. That leaves the square of the categories for each split.
    """
    children, inside, exponents = tables.children, chart.inside, chart.exponents
    length, places = len(words), len(children)
    for start in range(length - 1, -1, -1):
        # With a bound, position 0 is for spans that begin the sentence, and the rest for others.
        lowest, highest = (0, 1) if start == 0 or places == 1 else (1, places)
        for end in range(start + 1, length + 1):
            is_word = end == start + 1
            # A span that ends the sentence lies at depth 1.
            for position in range(lowest, highest if end < length else lowest + 1):
                cell = inside[position, end, start]
                left, right = children[position, 0], children[position, 1]
                if is_word:
                    top = 0
                    for category in range(len(cell)):
                        cell[category] = tables.lexicon[words[start], category]
                elif left == WORDS_ONLY:
                    continue
                else:
                    _clear(cell)
                    last, top = _splits(chart, children, position, start, end)
                    for split in range(start + 1, last + 1):
                        gap = top - exponents[left, split, start] - exponents[right, end, split]
                        if gap < len(_HALVES):
                            rules = chart.waiting[left if split > start + 1 else lowest, split]
                            add_product(cell, _HALVES[gap], inside[right, end, split], rules)
                exponents[position, end, start] = top + _rescale(cell)
                # A word is the same at every position, so it is multiplied in only at the first.
                if end < length and (position == lowest if is_word else position % 2 == 0):
                    _clear(chart.waiting_rows[position, end])
                    add_product(chart.waiting_rows[position, end], 1, cell, tables.by_left)


@inlined
def _splits(
    chart: _Chart, children: Positions, position: int, start: int, end: int
) -> tuple[int, int]:
    """The last split that the bound allows, and the greatest exponent of any."""
    left, right = children[position, 0], children[position, 1]
    last = start + 1 if children[left, 0] == WORDS_ONLY else end - 1
    top = -(1 << 62)
    for split in range(start + 1, last + 1):
        top = max(top, chart.exponents[left, split, start] + chart.exponents[right, end, split])
    return last, top


@inlined
def _clear(values: Singles) -> None:
    for index in range(len(values)):
        values[index] = 0


@inlined
def _rescale(cell: Singles) -> int:
    greatest = np.float32(LEAST)
    for value in cell:
        greatest = max(greatest, value)
    fraction, exponent = math.frexp(greatest)
    factor = np.float32(fraction / greatest)
    for category in range(len(cell)):
        cell[category] *= factor
    return exponent


@inlined
def _weigh_roots(tables: Tables, length: int, chart: _Chart) -> float:
    total = 0.0
    for category in range(len(tables.root)):
        chart.weights[category] = tables.root[category] * chart.inside[0, length, 0, category]
        total += chart.weights[category]
    return total


@inner
def _draw_tree(tables: Tables, length: int, chart: _Chart, seed: np.uint64, tree: Nodes) -> None:
    """Sample a tree from the top down: a node's split, then its left and right categories."""
    inside, exponents, weights = chart.inside, chart.exponents, chart.weights
    size = len(tables.root)
    _weigh_roots(tables, length, chart)
    _put(tree[0], 0, length, _choose(weights[:size], seed, 0), 0)
    for node in range(len(tree)):
        start, end = int(tree[node, START]), int(tree[node, END])
        if end == start + 1:
            continue
        position, rules = tree[node, POSITION], tables.by_parent[tree[node, CATEGORY]]
        left, right = tables.children[position, 0], tables.children[position, 1]
        last, top = _splits(chart, tables.children, position, start, end)
        for split in range(start + 1, last + 1):
            _clear(chart.lefts[split])
            gap = top - exponents[left, split, start] - exponents[right, end, split]
            if gap < len(_HALVES):
                add_product(chart.lefts[split], _HALVES[gap], inside[right, end, split], rules)
            total = 0.0
            for category in range(size):
                total += float(chart.lefts[split, category]) * inside[left, split, start, category]
            weights[split] = total
        split = start + 1 + _choose(weights[start + 1 : last + 1], seed, 3 * node + 1)
        for category in range(size):
            weights[category] = chart.lefts[split, category]
            weights[category] *= inside[left, split, start, category]
        left_category = _choose(weights[:size], seed, 3 * node + 2)
        for category in range(size):
            weights[category] = rules[category, left_category]
            weights[category] *= inside[right, end, split, category]
        right_category = _choose(weights[:size], seed, 3 * node + 3)
        _put(tree[node + 1], start, split, left_category, left)
        _put(tree[node + 2 * (split - start)], split, end, right_category, right)


@inlined
def _put(node: Nodes, start: int, end: int, category: int, position: int) -> None:
    node[START], node[END], node[CATEGORY], node[POSITION] = start, end, category, position


@inner
def _choose(weights: Doubles, seed: np.uint64, turn: int) -> int:
    """Draw an index in proportion to its weight, by number `turn` of SplitMix64 from this seed."""
    bits = seed + np.uint64(turn + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    uniform = ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
    total = 0.0
    for weight in weights:
        total += weight
    threshold, reached = uniform * total, 0.0
    for index in range(len(weights) - 1):
        reached += weights[index]
        if reached > threshold:
            return index
    return len(weights) - 1
