"""The treebank PCFG, as in Klein and Manning (ACL 2003), "Accurate Unlexicalized Parsing"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from treebench.data.trees.tree import Bracket, Sentence
from treebench.parsers.supervised.base import SupervisedParser, TrainingData
from treebench.parsers.supervised.counts import Counts, count_productions
from treebench.parsers.supervised.grammars.markov import MarkovGrammar
from treebench.support.options import Count, Natural, NonNegative


@dataclass
class TreebankPCFG(SupervisedParser):
    vertical: Count
    horizontal: Natural | None
    smoothing: NonNegative

    model_title = "Treebank PCFG"

    def _learn(self, data: TrainingData) -> dict[str, Counts]:
        return {"productions": count_productions(data.trees, self.vertical)}

    def _build(self, counts: dict[str, Counts]) -> None:
        self.grammar = MarkovGrammar(
            counts["productions"], self.vertical, self.horizontal, self.smoothing
        )

    def _brackets(self, sentences: Sequence[Sentence]) -> list[list[Bracket] | None]:
        results = (self.grammar.best(s.tags) for s in self.runtime.track(sentences, "parsing"))
        return [brackets if score > -math.inf else None for brackets, score in results]
