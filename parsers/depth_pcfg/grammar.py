"""One grammar, and the positions that bound the depth of its trees.

A node's position is a side and a depth. The root is left at depth 1, and only the left child of a
right child lies deeper than its parent. So both left- and right-branching trees have depth 1.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.depth_pcfg.tiles import Singles

Counts = NDArray[np.int64]
Positions = NDArray[np.int64]
"""[position, (left, right)]: where its children stand."""

WORDS_ONLY = -1
"""This stands in place of the children of the position that lies past the bound."""

LEAST = 1e-20
"""The lowest probability. It keeps every sentence within reach of single precision."""


def positions(depth: int | None) -> Positions:
    """The positions: left 1, right 1, left 2, right 2, and so on. Without a bound there is one."""
    if depth is None:
        return np.zeros((1, 2), np.int64)
    pairs = [(at + at % 2, at | 1) for at in range(2 * depth)]
    return np.array([*pairs, (WORDS_ONLY, WORDS_ONLY)], np.int64)


class Grammar(NamedTuple):
    """A category has one distribution over pairs and words together."""

    root: Singles
    """[category]"""
    rules: Singles
    """[parent, left, right]"""
    lexicon: Singles
    """[category, word]"""

    @classmethod
    def draw(cls, roots: Counts, outcomes: Counts, prior: float, rng: np.random.Generator) -> Self:
        """Draw a grammar from the posterior. `outcomes` is [category, pairs and then words]."""
        size = len(roots)
        root, table = (_dirichlet(counts + prior, rng) for counts in (roots, outcomes))
        return cls(root, table[:, : size**2].reshape(size, size, size), table[:, size**2 :])

    @classmethod
    def mean(cls, grammars: Sequence["Grammar"]) -> Self:
        return cls(*(np.mean(parts, axis=0) for parts in zip(*grammars, strict=True)))

    def within_bound(self, depth: int | None) -> NDArray[np.float64]:
        """[category]: the probability that it grows, as the root, into a tree within the bound.

        At each position, this is linear in itself once it is known for the child that stands
        elsewhere. So it is solved for exactly, from the deepest position up.
        """
        if depth is None:
            return np.ones(len(self.root))
        rules, as_word = self.rules.astype(np.float64), self.lexicon.sum(1, dtype=np.float64)
        # Rounding must not let a category's probabilities reach 1, or there may be no solution.
        totals = (rules.sum((1, 2)) + as_word) * (1 + 1e-12)
        rules, as_word = rules / totals[:, None, None], as_word / totals
        identity, of_left = np.eye(len(rules)), as_word
        for _ in range(depth):
            of_right = np.linalg.solve(identity - of_left @ rules, as_word)
            of_left = np.linalg.solve(identity - rules @ of_right, as_word)
        bounded: NDArray[np.float64] = np.maximum(of_left, as_word)
        return bounded


def _dirichlet(weights: NDArray[np.floating], rng: np.random.Generator) -> Singles:
    """Draw from a Dirichlet distribution for each row."""
    # Under a small prior, a whole row of an unused category can underflow.
    draws = np.maximum(rng.standard_gamma(weights), np.finfo(np.float64).tiny)
    draws /= draws.sum(axis=-1, keepdims=True)
    return np.maximum(draws, LEAST).astype(np.float32)
