"""Training feature CCM, and parsing with it."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from treebench.data.trees.tree import Sentence
from treebench.parsers.base import Training
from treebench.parsers.feature_ccm.features import Features
from treebench.parsers.feature_ccm.lbfgs import Vector, maximise
from treebench.parsers.feature_ccm.likelihood import Likelihood
from treebench.parsers.shared.charts.compiled_spans import Chart
from treebench.parsers.shared.contexts.estimation import compile_charts
from treebench.parsers.shared.contexts.events import Block, Events
from treebench.parsers.shared.contexts.scorer import SpanScorer
from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.errors import TreebenchError
from treebench.support.options import Natural, check_options

_FITTING_ITERATIONS = 10


@dataclass(eq=False)
class FeatureCCM(SpanScorer):
    """Keeps each feature's weight for constituents, less its weight for distituents."""

    input: Literal["tags", "words"]
    iterations: Natural
    start: Literal["ccm", "fitted"]
    max_train_length: Annotated[int, Field(ge=2)] | None

    model_title = "Feature CCM"
    small_options: ClassVar = {"iterations": 5}

    def __post_init__(self) -> None:
        check_options(self, "model.")

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        _compile()
        started = time.process_time()
        longest = self.max_train_length
        short = [each for each in train if longest is None or len(each) <= longest]
        used = [each for each in short if len(each) > 1]
        if not used:
            limit = f" and at most {longest} (model.max_train_length)" if longest else ""
            raise TreebenchError(
                f"feature CCM needs a training sentence of at least 2 words{limit}"
            )
        events, blocks = Events.collect(self.sequences(used))
        self.features = Features(events)
        likelihood = Likelihood(self.features, blocks, self.runtime.threads)
        values = []
        iterates = maximise(likelihood, self._start(likelihood))
        progress = self.runtime.track(range(self.iterations + 1), "L-BFGS")
        for _, (weights, value) in zip(progress, iterates, strict=False):
            values.append(value)
            as_distituent, as_constituent = weights.reshape(2, -1)
        self.weights: Vector = as_constituent - as_distituent
        iterations = len(values) - 1
        return Training(
            cpu_s=time.process_time() - started,
            sentences=len(used) * iterations,
            epochs=iterations,
            notes={
                "too_short": {"train": len(short) - len(used)},
                "too_long": {"train": len(train) - len(short)},
                "log_likelihoods": values,
            },
        )

    def save(self, folder: Path) -> None:
        events = self.features.events
        arrays = {
            "yield_keys": events.yield_keys,
            "context_keys": events.context_keys,
            "weights": self.weights,
        }
        save_model(folder, {"symbols": events.symbols}, arrays)

    def load(self, folder: Path) -> None:
        compile_charts()
        with open_model(folder) as (facts, arrays):
            events = Events(facts["symbols"], arrays["yield_keys"], arrays["context_keys"])
            self.features = Features(events)
            self.weights = arrays["weights"].reshape(self.features.size)

    def _start(self, likelihood: Likelihood) -> Vector:
        if self.start == "ccm":
            return likelihood.ccm_weights()
        objective = partial(likelihood.given_counts, likelihood.split_counts())
        iterates = maximise(objective, np.zeros(2 * self.features.size))
        weights, _ = deque(islice(iterates, _FITTING_ITERATIONS + 1), maxlen=1).pop()
        return weights

    def log_potentials(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Block, Chart]]:
        """The spans' scores, without the normalisers, which are the same for every tree."""
        for block in self.features.events.look_up(self.sequences(sentences)):
            yield block, self.features.span_scores(self.weights, block)


def _compile() -> None:
    """Take two steps on a tiny text, so that no timing includes compiling or loading a kernel."""
    compile_charts()
    events, blocks = Events.collect(["abc"])
    likelihood = Likelihood(Features(events), blocks, threads=1)
    list(islice(maximise(likelihood, likelihood.ccm_weights()), 3))
