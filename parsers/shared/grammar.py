"""An induced grammar as `treebench grammar` reads it, without torch.

A parser offers one by having a method `induced_grammar()`. Its `induced_trees` must then use the
grammar's symbols as labels, and as tags too.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from treebench.data.trees.tree import Bracket, Tree

Probabilities = NDArray[np.floating]
Indices = NDArray[np.integer]

LEFT_CHILDREN_SEARCHED = 128
"""A symbol of a large grammar has 10⁸ rules, so only those with a likely left child are ranked."""


@dataclass(frozen=True)
class InducedGrammar(ABC):
    """A PCFG whose symbols rewrite to two symbols or to one word. Both are given by number."""

    symbols: Sequence[str]
    words: Sequence[str]
    root: Probabilities
    """[symbol]"""

    @abstractmethod
    def emissions(self, parent: int) -> Probabilities:
        """p(parent → word) [word]. Zeros for a symbol that covers only phrases."""

    @abstractmethod
    def left_children(self, parent: int) -> Probabilities:
        """p(parent → left, any symbol) [left]. Zeros for a symbol that covers only words."""

    @abstractmethod
    def pairs(self, parent: int, lefts: Indices) -> Probabilities:
        """p(parent → left right) [left, right], for these left children."""

    def likeliest_roots(self, count: int) -> list[tuple[str, float]]:
        return [(self.symbols[i], float(self.root[i])) for i in _greatest(self.root, count)]

    def likeliest_words(self, parent: int, count: int) -> list[tuple[str, float]]:
        emissions = self.emissions(parent)
        return [(self.words[i], float(emissions[i])) for i in _greatest(emissions, count)]

    def likeliest_rules(self, parent: int, count: int) -> list[tuple[str, str, float]]:
        """The left child, the right child and the probability of each."""
        lefts = _greatest(self.left_children(parent), LEFT_CHILDREN_SEARCHED)
        if not len(lefts):
            return []
        pairs = self.pairs(parent, lefts)
        rows, rights = np.unravel_index(_greatest(pairs.ravel(), count), pairs.shape)
        return [
            (self.symbols[lefts[row]], self.symbols[right], float(pairs[row, right]))
            for row, right in zip(rows, rights, strict=True)
        ]

    def sample(self, rng: random.Random, longest: int) -> Tree | None:
        """A random derivation, or None once it is sure to have more than `longest` words."""
        words: list[str] = []
        tags: list[str] = []
        brackets: list[Bracket] = []
        # Each symbol that is still to be rewritten, with the brackets that end where it does.
        waiting: list[tuple[int, list[int]]] = [(_draw(self.root, rng), [])]
        while waiting:
            if len(words) + len(waiting) > longest:
                return None
            parent, closing = waiting.pop()
            choice = _draw(
                np.concatenate([self.left_children(parent), self.emissions(parent)]), rng
            )
            if choice < len(self.symbols):
                right = _draw(self.pairs(parent, np.array([choice]))[0], rng)
                waiting += [(right, [*closing, len(brackets)]), (choice, [])]
                brackets.append((len(words), len(words), self.symbols[parent]))
            else:
                words.append(self.words[choice - len(self.symbols)])
                tags.append(self.symbols[parent])
                for index in closing:
                    start, _, label = brackets[index]
                    brackets[index] = start, len(words), label
        return Tree(tuple(words), tuple(tags), tuple(brackets))


@dataclass(frozen=True)
class TableGrammar(InducedGrammar):
    """A grammar that is small enough to list. A symbol's rules and words together sum to 1."""

    rules: Probabilities
    """[parent, left, right]"""
    lexicon: Probabilities
    """[parent, word]"""

    def emissions(self, parent: int) -> Probabilities:
        return np.asarray(self.lexicon[parent])

    def left_children(self, parent: int) -> Probabilities:
        return np.asarray(self.rules[parent].sum(1))

    def pairs(self, parent: int, lefts: Indices) -> Probabilities:
        return np.asarray(self.rules[parent, lefts])


@runtime_checkable
class HasGrammar(Protocol):
    def induced_grammar(self) -> InducedGrammar: ...


def _greatest(values: Probabilities, count: int) -> Indices:
    """The indices of the greatest values, greatest first. Zeros are left out."""
    order = np.argsort(-values, kind="stable")[:count]
    return order[values[order] > 0]


def _draw(weights: Probabilities, rng: random.Random) -> int:
    totals = weights.cumsum(dtype=np.float64)
    return int(totals.searchsorted(rng.random() * totals[-1], "right"))
