"""Goodman's (1996) reduction, which sums over all tree fragments without listing any.

Each node of the treebank is a symbol of its own. At a child, a fragment either goes on into that
very node, or is cut there and leaves the plain label. If a fragments start at a node, then of those
that reach it from above, the share 1 / (a + 1) are cut. Identical subtrees are stored once.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from treebench.data.trees.transforms import Node, is_rest
from treebench.data.trees.tree import Tree
from treebench.parsers.shared.compiled import cached
from treebench.parsers.supervised.counts import (
    TOP,
    Counts,
    is_tag,
    symbol_of,
    tag_symbol,
    under_top,
)
from treebench.parsers.supervised.grammars.chart import NO_SYMBOL, Floats, Grammar, Ints, Rule

Estimator = Literal["equal_weights", "dop1"]

# A sentence's forest holds no more numbers than this. Past it, its least likely items are dropped.
_MOST_VALUES = 40_000_000
# Each word is scaled by one of these: the first with which the sentence's probability fits a float.
_SCALES = 30.0, 3000.0, 0.03


def count_subtrees(trees: Iterable[Tree]) -> Counts:
    """An event is a tag and its word, or a label and the numbers of its children's events."""
    counts = Counts()
    numbers: dict[tuple[str, ...], str] = {}
    for tree in trees:
        found: dict[Node, str] = {}
        for node in under_top(tree).bottom_up():
            below = [found[child] for child in node.children] or [tree.words[node.start]]
            event = symbol_of(node), *below
            counts[event] += 1
            found[node] = numbers.setdefault(event, str(len(numbers)))
    return counts


class _Nodes(NamedTuple):
    """The treebank's nodes, ordered by symbol and then by rule."""

    symbol_first: Ints
    rule_first: Ints
    rule_last: Ints
    lefts: Ints
    """A child's place among the nodes of its symbol."""
    rights: Ints
    cut: Floats
    weight: Floats
    """The summed probability of the fragments that start at the node."""


class _Forest(NamedTuple):
    """Items are symbols over spans, with children before parents and the root last."""

    symbols: Ints
    offsets: Ints
    """Where an item's values begin: one for each node of its symbol."""
    first_edge: Ints
    edges: Ints
    """(edge, 3): the rule, the left item, and the right item or -1."""


class Reduction:
    """Goodman's PCFG of binarised trees, where only a last child has two unary rules in a row."""

    def __init__(self, subtrees: Counts, estimator: Estimator) -> None:
        seen = {event[0] for event in subtrees} - {TOP}
        self.symbols = [TOP, *sorted(seen, key=lambda s: (not is_tag(s), is_rest(s), s))]
        self._numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        events = list(subtrees)
        children = np.full((len(events), 2), -1)
        fragments = [1.0] * len(events)
        for number, (symbol, *below) in enumerate(events):
            for side, child in enumerate(() if is_tag(symbol) else map(int, below)):
                children[number, side] = child
                fragments[number] = min(fragments[number] * (fragments[child] + 1), 1e290)

        symbols = np.array([*(self._numbers[event[0]] for event in events), NO_SYMBOL])
        shapes = np.c_[symbols[:-1], symbols[children]]  # (node, 3)
        order = np.lexsort(shapes.T[::-1])
        symbol_first = np.searchsorted(symbols[order], np.arange(len(self.symbols) + 1))
        places = np.argsort(order) - symbol_first[symbols[:-1]]
        rules, rule_first = np.unique(shapes[order], axis=0, return_index=True)

        counts = np.array(list(subtrees.values()), np.float64)

        def shares(weights: Floats) -> Floats:
            totals: Floats = np.bincount(symbols[:-1], weights)[symbols[:-1]].astype(np.float64)
            return (weights / totals)[order]

        self._nodes = _Nodes(
            symbol_first,
            rule_first,
            np.append(rule_first[1:], len(events)),
            places[children[order, 0]],
            places[children[order, 1]],
            1 / (np.array(fragments)[order] + 1),
            shares(counts * fragments if estimator == "dop1" else counts),
        )
        self._leaves = {e: place for e, place in zip(events, places, strict=True) if is_tag(e[0])}
        self._rules: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        plain = []
        frequencies = np.add.reduceat(shares(counts), rule_first)
        for number, (parent, left, right) in enumerate(rules.tolist()):
            if left != NO_SYMBOL:
                self._rules[left, right].append((parent, number))
                plain.append(Rule(parent, left, right, frequencies[number]))
        self._plain = Grammar(plain, len(self.symbols))

    def posteriors(
        self, words: Sequence[str], tags: Sequence[str], pruning: float
    ) -> dict[tuple[int, int, str], float] | None:
        """The probability of each symbol over each span, or None if there is no parse.

        Only the items are kept to which the plain PCFG gives a probability above `pruning`.
        """
        leaves = [self._numbers[tag_symbol(tag)] for tag in tags]
        items = self._likely_items(leaves, pruning)
        if not items or items[-1][2] != 0:
            return None
        forest, nodes = self._forest(items), self._nodes
        for scale in _SCALES:
            inside = np.zeros(forest.offsets[-1])
            whole = np.zeros(len(items))
            for item, (start, _, symbol) in enumerate(items[: len(words)]):
                # P(word | tag) is in every derivation but those that take the word from a node.
                whole[item] = scale
                place = self._leaves.get((self.symbols[symbol], words[start]))
                if place is not None:
                    probability = nodes.weight[nodes.symbol_first[symbol] + place]
                    inside[forest.offsets[item] + place] = scale / probability
            _inside(nodes, forest, inside, whole)
            if 1e-290 < whole[-1] < 1e290:
                posteriors = np.zeros(len(items))
                _outside(nodes, forest, inside, np.zeros(len(inside)), whole[-1], posteriors)
                return {
                    (start, end, self.symbols[symbol]): posterior
                    for (start, end, symbol), posterior in zip(items, posteriors, strict=True)
                }
        return None

    def _likely_items(self, leaves: list[int], pruning: float) -> list[tuple[int, int, int]]:
        """The items that survive pruning, in the forest's order, with the words' tags first."""
        plain = self._plain.posteriors(leaves)
        if plain is None:
            return []
        kept = np.argwhere(plain > pruning)
        kept = kept[np.argsort(-plain[tuple(kept.T)], kind="stable")]
        sizes = np.diff(self._nodes.symbol_first)[kept[:, 2]]
        items = [(s, e, symbol) for s, e, symbol in kept[sizes.cumsum() <= _MOST_VALUES].tolist()]
        tags = [(start, start + 1, tag) for start, tag in enumerate(leaves)]
        others = set(items) - set(tags)
        return tags + sorted(others, key=lambda i: (i[1] - i[0], i[2] == 0, i[2], i[0]))

    def _forest(self, items: list[tuple[int, int, int]]) -> _Forest:
        numbers = {item: number for number, item in enumerate(items)}
        starting = defaultdict(list)
        for number, (start, end, symbol) in enumerate(items):
            starting[start].append((end, symbol, number))
        edges = []
        for left_item, (start, split, left) in enumerate(items):
            for end, right, right_item in [(split, NO_SYMBOL, -1), *starting[split]]:
                for parent, rule in self._rules.get((left, right), ()):
                    if (item := numbers.get((start, end, parent))) is not None:
                        edges.append((item, rule, left_item, right_item))
        table = np.array(sorted(edges), np.int64).reshape(-1, 4)
        symbols = np.array([symbol for _, _, symbol in items])
        return _Forest(
            symbols,
            np.append(0, np.diff(self._nodes.symbol_first)[symbols].cumsum()),
            np.searchsorted(table[:, 0], np.arange(len(items) + 1)),
            np.ascontiguousarray(table[:, 1:]),
        )


@cached()
def _inside(nodes: _Nodes, forest: _Forest, inside: Floats, whole: Floats) -> None:
    """Leaves in `whole` each item's probability under its plain label. Leaves in `inside` its
    probability under each node as that node's parent sees it: cut or not."""
    for item in range(len(whole)):
        symbol = forest.symbols[item]
        first, last = nodes.symbol_first[symbol], nodes.symbol_first[symbol + 1]
        own = forest.offsets[item] - first
        for edge in range(forest.first_edge[item], forest.first_edge[item + 1]):
            rule, right = forest.edges[edge, 0], forest.edges[edge, 2]
            lefts, rights = forest.offsets[forest.edges[edge, 1]], forest.offsets[right]
            for node in range(nodes.rule_first[rule], nodes.rule_last[rule]):
                value = inside[lefts + nodes.lefts[node]]
                if right >= 0:
                    value *= inside[rights + nodes.rights[node]]
                inside[own + node] += value
        total = whole[item]
        if total == 0:
            for node in range(first, last):
                total += nodes.weight[node] * inside[own + node]
        whole[item] = total
        for node in range(first, last):
            inside[own + node] += nodes.cut[node] * (total - inside[own + node])


@cached()
def _outside(
    nodes: _Nodes,
    forest: _Forest,
    inside: Floats,
    outside: Floats,
    total: float,
    posteriors: Floats,
) -> None:
    """The outside pass, which goes back through `_inside` step by step."""
    for item in range(len(posteriors) - 1, -1, -1):
        symbol = forest.symbols[item]
        first, last = nodes.symbol_first[symbol], nodes.symbol_first[symbol + 1]
        own = forest.offsets[item] - first
        whole = 1 / total if symbol == 0 else 0.0
        posterior = whole * total
        for node in range(first, last):
            posterior += outside[own + node] * inside[own + node]
            whole += outside[own + node] * nodes.cut[node]
        posteriors[item] = posterior
        for node in range(first, last):
            outside[own + node] *= 1 - nodes.cut[node]
            outside[own + node] += whole * nodes.weight[node]
        for edge in range(forest.first_edge[item], forest.first_edge[item + 1]):
            rule, right = forest.edges[edge, 0], forest.edges[edge, 2]
            lefts, rights = forest.offsets[forest.edges[edge, 1]], forest.offsets[right]
            for node in range(nodes.rule_first[rule], nodes.rule_last[rule]):
                above, left = outside[own + node], lefts + nodes.lefts[node]
                if right >= 0:
                    outside[rights + nodes.rights[node]] += above * inside[left]
                    above *= inside[rights + nodes.rights[node]]
                outside[left] += above
