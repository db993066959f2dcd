"""Data-oriented parsing (Bod 1992, 2003): the grammar is every fragment of every training tree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from treebench.data.trees.transforms import binarise, category, is_rest
from treebench.data.trees.tree import Bracket, Sentence, Tree
from treebench.parsers.supervised.base import SupervisedParser, TrainingData
from treebench.parsers.supervised.counts import Counts, is_tag
from treebench.parsers.supervised.grammars.goodman import Estimator, Reduction, count_subtrees
from treebench.support.options import Count, Natural, Share

_JOINT = "\t"


@dataclass
class DOP(SupervisedParser):
    estimator: Estimator
    vertical: Count
    horizontal: Natural | None
    pruning: Share
    bracket_cost: Share

    model_title = "DOP"
    decoding_options = frozenset({"estimator", "pruning", "bracket_cost"})

    def binarised(self, tree: Tree) -> Tree:
        """The binarised tree. A unary chain becomes one node, so no symbol can derive itself."""
        chains = tuple(
            (start, end, _JOINT.join(label for _, _, label in chain))
            for (start, end), chain in groupby(tree.brackets, lambda bracket: bracket[:2])
        )
        return binarise(Tree(tree.words, tree.tags, chains), self.vertical, self.horizontal)

    def _learn(self, data: TrainingData) -> dict[str, Counts]:
        return {"subtrees": count_subtrees(map(self.binarised, data.trees))}

    def _build(self, counts: dict[str, Counts]) -> None:
        self.reduction = Reduction(counts["subtrees"], self.estimator)

    def _brackets(self, sentences: Sequence[Sentence]) -> list[list[Bracket] | None]:
        found: list[list[Bracket] | None] = []
        for sentence in self.runtime.track(sentences, "parsing"):
            posteriors = self.reduction.posteriors(sentence.words, sentence.tags, self.pruning)
            found.append(
                max_constituents(posteriors, len(sentence), self.bracket_cost)
                if posteriors
                else None
            )
        return found


def max_constituents(
    posteriors: Mapping[tuple[int, int, str], float], length: int, cost: float
) -> list[Bracket]:
    """Max-constituents decoding: the most expected right constituents, less `cost` for each."""
    chains: dict[Bracket, float] = defaultdict(float)
    for (start, end, symbol), posterior in posteriors.items():
        if not is_tag(symbol) and not is_rest(symbol):  # The root counts as a rest.
            chains[start, end, category(symbol)] += posterior
    gains, labels = np.zeros((length + 1, length + 1)), {}
    for (start, end, chain), posterior in chains.items():
        gain = posterior if end - start == length > 1 else posterior - cost
        if gain > gains[start, end]:
            gains[start, end], labels[start, end] = gain, chain.split(_JOINT)

    splits = {}
    for width in range(2, length + 1):
        for start in range(length - width + 1):
            end = start + width
            below = gains[start, start + 1 : end] + gains[start + 1 : end, end]
            splits[start, end] = start + 1 + int(below.argmax())
            gains[start, end] += below.max()
    brackets, waiting = [], [(0, length)]
    while waiting:
        start, end = waiting.pop()
        brackets += [(start, end, label) for label in labels.get((start, end), ())]
        if split := splits.get((start, end)):
            waiting += [(split, end), (start, split)]
    return brackets
