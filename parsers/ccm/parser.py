"""Training CCM by EM, and parsing with it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from treebench.data.trees.tree import Sentence
from treebench.parsers.base import Training
from treebench.parsers.shared.charts import compiled_spans
from treebench.parsers.shared.charts.compiled_spans import Chart
from treebench.parsers.shared.contexts.estimation import (
    MOST_THREADS,
    compile_charts,
    initial_marginals,
)
from treebench.parsers.shared.contexts.events import Block, Events
from treebench.parsers.shared.contexts.scorer import SpanScorer
from treebench.parsers.shared.storage import open_model, save_model
from treebench.parsers.shared.threads import in_threads
from treebench.support.errors import TreebenchError
from treebench.support.options import Count, Positive, check_options


@dataclass(eq=False)
class CCM(SpanScorer):
    """Keeps, for each yield and context, its odds of belonging to a constituent."""

    input: Literal["tags", "words"]
    iterations: Count
    constituent_count: Positive
    distituent_count: Positive
    empty_spans: bool

    model_title = "CCM"
    small_options: ClassVar = {"iterations": 3}

    def __post_init__(self) -> None:
        check_options(self, "model.")

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        compile_charts()
        started = time.process_time()
        used = sum(len(sentence) > 1 for sentence in train)
        if not used:
            raise TreebenchError("CCM needs a training sentence of at least 2 words")
        self.events, blocks = Events.collect(self.sequences(train))
        yield_totals, context_totals = self._zeros()
        for block in blocks:
            compiled_spans.add_counts(yield_totals, block.yields, np.ones(block.yields.shape))
            compiled_spans.add_counts(context_totals, block.contexts, np.ones(block.yields.shape))
            if self.empty_spans:
                gaps = block.empty_contexts
                compiled_spans.add_counts(context_totals, gaps, np.ones(gaps.shape))
        for iteration in self.runtime.track(range(self.iterations), "EM"):
            expect = self._marginals if iteration else initial_marginals
            all_marginals = in_threads(expect, blocks, self.runtime.threads, MOST_THREADS)
            yield_counts, context_counts = self._zeros()
            for block, marginals in zip(blocks, all_marginals, strict=True):
                compiled_spans.add_counts(yield_counts, block.yields, marginals)
                compiled_spans.add_counts(context_counts, block.contexts, marginals)
            self.yield_odds: Chart = self._odds(yield_counts, yield_totals)
            self.context_odds: Chart = self._odds(context_counts, context_totals)
        return Training(
            cpu_s=time.process_time() - started,
            sentences=len(train) * self.iterations,
            epochs=self.iterations,
            notes={"too_short": {"train": len(train) - used}},
        )

    def save(self, folder: Path) -> None:
        arrays = {
            "yield_keys": self.events.yield_keys,
            "context_keys": self.events.context_keys,
            "yield_odds": self.yield_odds,
            "context_odds": self.context_odds,
        }
        save_model(folder, {"symbols": self.events.symbols}, arrays)

    def load(self, folder: Path) -> None:
        compile_charts()
        with open_model(folder) as (facts, arrays):
            self.events = Events(facts["symbols"], arrays["yield_keys"], arrays["context_keys"])
            # Compiled code does not check its indices, so the sizes must be right.
            self.yield_odds = arrays["yield_odds"].reshape(len(self.events.yield_keys) + 1)
            self.context_odds = arrays["context_odds"].reshape(len(self.events.context_keys) + 1)

    def potentials(self, block: Block) -> Chart:
        return compiled_spans.potentials(
            block.yields, block.contexts, self.yield_odds, self.context_odds
        )

    def log_potentials(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Block, Chart]]:
        for block in self.events.look_up(self.sequences(sentences)):
            yield block, np.log(self.potentials(block))

    def _marginals(self, block: Block) -> Chart:
        return compiled_spans.inside_outside(self.potentials(block), block.length)[0]

    def _zeros(self) -> tuple[Chart, Chart]:
        events = self.events
        return np.zeros(len(events.yield_keys) + 1), np.zeros(len(events.context_keys) + 1)

    def _odds(self, as_constituent: Chart, totals: Chart) -> Chart:
        """The smoothed odds of being a constituent, computed in place to save memory."""
        as_distituent = totals - as_constituent
        as_distituent += self.distituent_count
        as_constituent += self.constituent_count
        as_constituent /= as_distituent
        return as_constituent
