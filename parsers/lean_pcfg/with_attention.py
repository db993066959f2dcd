"""The leaning PCFG, joined in parsing with a frozen transformer's attention.

A span scores the log of the grammars' vote, plus its closure and its share of the heads' votes,
each with a weight. The two go wrong in different places, so the sum is better than either.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import Training
from treebench.parsers.lean_pcfg.parser import LeanPCFG
from treebench.parsers.lean_pcfg.words import word_count
from treebench.parsers.shared.charts.compiled_spans import Chart, inside_outside
from treebench.parsers.shared.charts.over_words import best_tree, over_tokens
from treebench.parsers.shared.pretrained.spans import AttentionReader
from treebench.support.cache import Facts

Weight = Annotated[float, Field(ge=0, le=20)]

_LEAST_VOTE = 0.02
"""Added to the grammars' vote, so that the transformer can save a span which they all miss."""


@dataclass(eq=False)
class LeanPCFGWithAttention(LeanPCFG):
    """Its further options are described in `conf/model/lean_pcfg_xlmr.yaml`."""

    transformer: str
    closure_weight: Weight
    vote_weight: Weight

    model_title = "Leaning PCFG + attention"
    model_kind = "pretrained"
    decoding_options = LeanPCFG.decoding_options | {"closure_weight", "vote_weight"}

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        # First, so that a wrong name is found before the training and not after it.
        self.reader = AttentionReader(self.transformer, self.runtime)
        return super().train(train, dev)

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [best_tree(*each) for each in zip(sentences, self._scores(sentences), strict=True)]

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        """Where a tree's probability is proportional to the exponential of its spans' scores."""
        found = []
        for sentence, scores in zip(sentences, self._scores(sentences), strict=True):
            marginals, _ = inside_outside(np.exp(scores), word_count(sentence), scores)
            found.append(over_tokens(sentence, marginals[:, 0]))
        return found

    def _facts(self) -> Facts:
        return super()._facts() | self.reader.facts()

    def _restore(self, facts: Facts) -> None:
        super()._restore(facts)
        self.reader = AttentionReader.saved(self.transformer, self.runtime, facts)

    def _scores(self, sentences: Sequence[Sentence]) -> Iterator[Chart]:
        """[span, 1] for each sentence."""
        for vote, figures in zip(self._vote(sentences), self.reader.of(sentences), strict=True):
            added = self.closure_weight * figures.closure + self.vote_weight * figures.votes
            yield (np.log(vote + _LEAST_VOTE, dtype=np.float64) + added)[:, None]
