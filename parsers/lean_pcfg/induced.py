"""One of the grammars as `treebench grammar` shows it, and its labels for the voted tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from treebench.data.trees.punctuation import put_back, words_of
from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.lean_pcfg.grammar import Grammar
from treebench.parsers.shared.grammar import Indices, InducedGrammar, Probabilities

MARK = "MARK"
"""The tag of punctuation. It is the last symbol, and no rule leads to it."""


@dataclass(frozen=True)
class SimpleGrammar(InducedGrammar):
    """Its symbols are the nonterminals, the preterminals and `MARK`."""

    left: Probabilities
    """[parent, child]"""
    right: Probabilities
    lexicon: Probabilities
    """[parent, word]"""

    @classmethod
    def of(cls, grammar: Grammar, words: Sequence[str], smoothing: float) -> Self:
        size, tags = len(grammar.root), grammar.words.shape[1]
        symbols = [*(f"NT{n}" for n in range(size)), *(f"T{n}" for n in range(tags)), MARK]
        sides = np.split((grammar.rules / grammar.rules.sum(axis=0)).T, 2)
        left, right = (np.pad(side, ((0, tags + 1), (0, 1))) for side in sides)
        counts = grammar.words.T.astype(np.float64) + smoothing
        lexicon = np.pad(counts / counts.sum(axis=1, keepdims=True), ((size, 1), (0, 0)))
        root = np.pad(grammar.root / grammar.root.sum(), (0, tags + 1))
        return cls(symbols, words, root, left, right, lexicon)

    def emissions(self, parent: int) -> Probabilities:
        return np.asarray(self.lexicon[parent])

    def left_children(self, parent: int) -> Probabilities:
        return np.asarray(self.left[parent])

    def pairs(self, parent: int, lefts: Indices) -> Probabilities:
        return np.outer(self.left[parent, lefts], self.right[parent])

    def labelled(self, sentence: Sentence, tree: Tree, words: Indices) -> Tree:
        """The likeliest labelling of a tree that is binary over the sentence's numbered words."""
        kept = words_of(sentence)
        spans = tree.keeping(kept).collapsed().spans()
        chosen = self._likeliest_symbols(spans, words)
        over_words = sentence.keeping(kept).labelled_tree((*span, chosen[span]) for span in spans)
        tags = (chosen[at, at + 1] for at in range(len(words)))
        # One word among marks has a root too, which no rule of the grammar makes.
        brackets = put_back(over_words, sentence, kept).brackets
        if len(words) == 1:
            root = self.symbols[int(self.root.argmax())]
            brackets = tuple((start, end, root) for start, end, _ in brackets)
        return Tree(sentence.words, tuple(next(tags) if k else MARK for k in kept), brackets)

    def _likeliest_symbols(self, spans: Sequence[Span], words: Indices) -> dict[Span, str]:
        """Viterbi's algorithm over one binary tree, whose spans are given in preorder."""
        with np.errstate(divide="ignore"):
            root, sides = np.log(self.root), np.log([self.left, self.right])
            best = {(at, at + 1): np.log(self.lexicon[:, word]) for at, word in enumerate(words)}
        children: dict[Span, tuple[Span, Span]] = {}
        widest_end = {at: at + 1 for at in range(len(words))}
        for start, end in reversed(spans):
            split, widest_end[start] = widest_end[start], end
            children[start, end] = pair = (start, split), (split, end)
            best[start, end] = (sides + np.array([best[c] for c in pair])[:, None]).max(2).sum(0)
        whole = 0, len(words)
        chosen = {whole: int((best[whole] + (root if spans else 0)).argmax())}
        for span in spans:
            for side, child in zip(sides, children[span], strict=True):
                chosen[child] = int((side[chosen[span]] + best[child]).argmax())
        return {span: self.symbols[number] for span, number in chosen.items()}
