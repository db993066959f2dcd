"""One grammar as a table of expected counts, and stepwise EM (Liang and Klein 2009)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.lean_pcfg.chart import NO_WEIGHTS, Expectations, Rules, aligned, expectations
from treebench.parsers.lean_pcfg.simd import Singles
from treebench.parsers.lean_pcfg.words import Text

_LEAST_RULE = 1e-9


@dataclass
class Grammar:
    root: NDArray[np.float64]
    rules: NDArray[np.float64]
    words: Singles

    @classmethod
    def leaning(
        cls, lean: float, size: int, tags: int, counts: NDArray[np.int64], rng: np.random.Generator
    ) -> Self:
        rules = rng.gamma(2, 1, (size + tags, 2 * size))
        rules[:size] *= np.repeat(np.exp([-lean, lean]), size) / size
        rules[size:] /= tags
        words = rng.gamma(2, 0.5, (len(counts), tags)) * counts[:, None] / counts.sum() * 1e5 / tags
        return cls(np.ones(size), rules, words.astype(np.float32))

    def probabilities(self) -> Rules:
        size = len(self.root)
        rules = self.rules / self.rules.sum(axis=0) + _LEAST_RULE
        parts = self.root / self.root.sum() + _LEAST_RULE, rules[:size], rules[size:]
        return Rules(*(aligned(part.shape, part) for part in parts))

    def expect(self, text: Text, smoothing: float, weights: Singles = NO_WEIGHTS) -> Expectations:
        totals = self.words.sum(axis=0) + smoothing * len(self.words)
        emissions = (self.words[text.words] + smoothing) / totals
        scales = emissions.sum(axis=1, keepdims=True)
        found = expectations(self.probabilities(), emissions / scales, text.bounds, weights)
        logs = np.log(scales[:, 0], dtype=np.float64)
        found.log_probabilities[:] += np.add.reduceat(logs, text.bounds[:-1])
        return found

    def learn(
        self, text: Text, found: Expectations, scale: float, rates: list[float], is_first: bool
    ) -> None:
        size = len(self.root)
        root = found.counts.root * scale
        rules = np.vstack([found.counts.phrases, found.counts.tags]) * scale
        if is_first:
            self.rules *= max(rules[:size].sum(), 1) / self.rules[:size].sum()
            self.root *= root.sum() / size
        self.root += rates[0] * (root - self.root)
        self.rules += rates[0] * (rules - self.rules)
        self.words *= 1 - rates[1]
        np.add.at(self.words, text.words, found.tags * (rates[1] * scale))
