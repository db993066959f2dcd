"""The grammars side by side, in the training loop that all models share."""

import random
from collections.abc import Sequence

import numpy as np

from treebench.parsers.base import Runtime
from treebench.parsers.lean_pcfg.grammar import Grammar
from treebench.parsers.lean_pcfg.options import Options
from treebench.parsers.lean_pcfg.words import Text
from treebench.parsers.shared.storage import Arrays
from treebench.parsers.shared.threads import in_threads
from treebench.parsers.shared.training.loop import Loop
from treebench.parsers.shared.training.progress import Position, Sums

_EPOCH = 10_000
_STEP = 20
"""Batches."""


class Trainer(Loop[range]):
    def __init__(
        self, runtime: Runtime, options: Options, text: Text, grammars: Sequence[Grammar]
    ) -> None:
        super().__init__(runtime, options.epochs)
        self.options, self.text, self.grammars = options, text, list(grammars)
        self.size = len(text.bounds) - 1

    def batches(self, epoch: int, rng: random.Random) -> list[range]:
        sentences = range(min(self.size, _EPOCH))
        size = min(_STEP * self.options.batch_size, -(-len(sentences) // 2))
        return [sentences[at : at + size] for at in sentences[::size]]

    def update(self, batch: range, position: Position, seed: int) -> Sums:
        options = self.options

        def learn(number: int) -> tuple[float, int]:
            grammar, nats, tokens = self.grammars[number], 0.0, 0
            rng = np.random.default_rng([abs(self.runtime.seed), number, position.epoch])
            order = rng.choice(self.size, min(self.size, _EPOCH), replace=False)
            for at in batch[:: options.batch_size]:
                chosen = order[at : min(at + options.batch_size, batch.stop)]
                text, share = self.text.take(chosen), len(chosen) / options.batch_size
                found = grammar.expect(text, options.smoothing)
                rates = [options.rule_rate * share, options.word_rate * share]
                is_first = at == position.epoch == 0
                grammar.learn(text, found, self.size / len(chosen), rates, is_first)
                nats, tokens = nats - found.log_probabilities.sum(), tokens + len(text.words)
            return nats, tokens

        count = len(self.grammars)
        nats, tokens = np.sum(list(in_threads(learn, range(count), self.runtime.threads, count)), 0)
        return {"loss": (float(nats), float(tokens))}

    def state(self) -> Arrays:
        return as_arrays(self.grammars)

    def restore(self, arrays: Arrays) -> None:
        self.grammars = from_arrays(arrays, self.options, len(self.grammars[0].words))


def as_arrays(grammars: Sequence[Grammar]) -> Arrays:
    return {name: np.stack([vars(each)[name] for each in grammars]) for name in vars(grammars[0])}


def from_arrays(arrays: Arrays, options: Options, words: int) -> list[Grammar]:
    size, tags = options.nonterminals, options.preterminals
    shapes = {"root": (size,), "rules": (size + tags, 2 * size), "words": (words, tags)}
    parts = [arrays[name].reshape(options.grammars, *shape) for name, shape in shapes.items()]
    return [Grammar(*(part[n].copy() for part in parts)) for n in range(options.grammars)]
