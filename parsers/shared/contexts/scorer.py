"""What CCM and feature CCM share: both parse from a score for each span."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import Parser
from treebench.parsers.shared.charts import compiled_spans
from treebench.parsers.shared.charts.compiled_spans import Chart
from treebench.parsers.shared.contexts.events import Block


class SpanScorer(Parser):
    """A tree's probability is in proportion to the product of its spans' potentials, φ."""

    input: Literal["tags", "words"]

    @abstractmethod
    def log_potentials(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Block, Chart]]:
        """The blocks of the sentences of two words or more, each with its log φ."""

    @property
    def needs_tags(self) -> bool:
        return self.input == "tags"

    @property
    def uses_seed(self) -> bool:
        return False

    def sequences(self, sentences: Sequence[Sentence]) -> list[tuple[str, ...]]:
        return [sentence.tags if self.needs_tags else sentence.words for sentence in sentences]

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        spans: list[list[list[int]]] = [[] for _ in sentences]
        for block, log_phi in self.log_potentials(sentences):
            best = compiled_spans.best_spans(log_phi, block.length)
            for index, pairs in zip(block.members, best.tolist(), strict=True):
                spans[index] = pairs
        return [
            sentence.tree((start, end) for start, end in pairs)
            for sentence, pairs in zip(sentences, spans, strict=True)
        ]

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        found: list[dict[Span, float]] = [{} for _ in sentences]
        for block, log_phi in self.log_potentials(sentences):
            # The charts take single words to have a φ of 1.
            log_phi[: block.length] = 0
            with np.errstate(over="ignore"):
                marginals, _ = compiled_spans.inside_outside(np.exp(log_phi), block.length, log_phi)
            for index, column in zip(block.members, marginals.T, strict=True):
                found[index] = compiled_spans.by_span(column, block.length)
        return found
