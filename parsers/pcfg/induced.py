"""A neural grammar and its trees, with names for the symbols."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from treebench.data.trees.tree import Sentence, Tree
from treebench.parsers.pcfg.decoding import Node
from treebench.parsers.pcfg.network import WholeGrammar
from treebench.parsers.shared.grammar import Indices, InducedGrammar, Probabilities


def nonterminal_name(number: int) -> str:
    return f"N{number}"


def preterminal_name(number: int) -> str:
    return f"T{number}"


def labelled_tree(sentence: Sentence, nodes: Sequence[Node]) -> Tree:
    """The tree of these nodes, with nonterminals as labels and preterminals as tags."""
    tree = sentence.labelled_tree(
        (start, end, nonterminal_name(symbol)) for start, end, symbol in nodes if end - start > 1
    )
    tags = [preterminal_name(symbol) for start, end, symbol in sorted(nodes) if end - start == 1]
    return replace(tree, tags=tuple(tags))


@dataclass(frozen=True)
class NeuralGrammar(InducedGrammar):
    whole: WholeGrammar
    nonterminals: int

    @classmethod
    def of(cls, whole: WholeGrammar, words: Sequence[str]) -> Self:
        root, preterminals = whole.rules.root[0].exp().cpu().numpy(), len(whole.lexicon)
        symbols = [
            *map(nonterminal_name, range(len(root))),
            *map(preterminal_name, range(preterminals)),
        ]
        return cls(symbols, words, np.pad(root, (0, preterminals)), whole, len(root))

    def emissions(self, parent: int) -> Probabilities:
        if parent < self.nonterminals:
            return np.zeros(len(self.words))
        return self.whole.lexicon[parent - self.nonterminals].exp().cpu().numpy()

    def left_children(self, parent: int) -> Probabilities:
        if parent >= self.nonterminals:
            return np.zeros(len(self.symbols))
        return self.whole.rules.left_children(parent).cpu().numpy()

    def pairs(self, parent: int, lefts: Indices) -> Probabilities:
        if parent >= self.nonterminals:
            return np.zeros((len(lefts), len(self.symbols)))
        rules = self.whole.rules
        return rules.pairs(parent, torch.tensor(lefts, device=rules.root.device)).cpu().numpy()
