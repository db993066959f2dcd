"""The grammars side by side, in the training loop that all models share.

The large steps of most epochs shake a grammar out of poor optima, but it then remembers only its
last few batches. So in the last epoch the steps shrink, and the counts settle on an average.
"""

import random
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from treebench.parsers.base import Runtime
from treebench.parsers.lean_pcfg.grammar import Doubles, Grammar
from treebench.parsers.lean_pcfg.options import Options
from treebench.parsers.lean_pcfg.words import Text
from treebench.parsers.shared.direction import Side
from treebench.parsers.shared.numbering import Keys
from treebench.parsers.shared.storage import Arrays
from treebench.parsers.shared.threads import in_threads
from treebench.parsers.shared.training.loop import Loop
from treebench.parsers.shared.training.progress import History, Position, Sums

_EPOCH = 8_000
"""The sentences that each grammar draws in an epoch…"""
_MOST_PASSES = 10
"""…unless they would be the whole text more often than this."""
_PARTS = 4
"""Of an epoch. The shared loop counts each as a step, and can save between them."""
_LEANS = 1.0, 1.15, 0.85
"""The grammars take turns at these multiples of `lean`, so that they go wrong in different ways."""
_SETTLING = np.array([0.25, 0.5])
"""What each batch of the last epoch adds to 1 / rate, for rules and for words."""


@dataclass(frozen=True)
class Part:
    """Some of an epoch's batches, by number."""

    batches: range
    sentences: int

    def __len__(self) -> int:
        return self.sentences


class Trainer(Loop[Part]):
    def __init__(
        self, runtime: Runtime, options: Options, text: Text, words: int, side: Side
    ) -> None:
        super().__init__(runtime, options.epochs)
        self._options, self._text = options, text
        lean = options.lean if side == "right" else -options.lean
        sizes = options.nonterminals, options.preterminals
        self.grammars = [
            Grammar.leaning(lean * _LEANS[n % 3], sizes, text, words, self._numbers(n, "start"))
            for n in range(options.grammars)
        ]
        self._lengths = text.lengths
        sentences = min(_EPOCH, _MOST_PASSES * text.sentences)
        self._batches = max(_PARTS, sentences // options.batch_size)
        self._compile()

    def batches(self, epoch: int, rng: random.Random) -> list[Part]:
        ends = [self._batches * part // _PARTS for part in range(_PARTS + 1)]
        per_batch = self._options.batch_size * len(self.grammars)
        return [Part(each, len(each) * per_batch) for each in map(range, ends, ends[1:])]

    def schedule(self, history: History) -> dict[str, Any]:
        return {"settles": self._settles(len(history))}

    def update(self, batch: Part, position: Position, seed: int) -> Sums:
        rates = self._rates(position.epoch)[batch.batches]

        def learn(number: int) -> tuple[float, int]:
            drawn = self._drawn(number, position.epoch)[batch.batches]
            log_probability = self.grammars[number].learn(
                self._text, drawn, rates, self._options.smoothing
            )
            return -log_probability, int(self._lengths[drawn].sum())

        count = len(self.grammars)
        nats, words = zip(
            *in_threads(learn, range(count), self.runtime.threads, count), strict=True
        )
        return {"loss": (sum(nats), sum(words))}

    def state(self) -> Arrays:
        return as_arrays(self.grammars)

    def restore(self, arrays: Arrays) -> None:
        self.grammars = from_arrays(arrays, self._options, len(self.grammars[0].words))

    def _settles(self, epoch: int) -> bool:
        return 0 < epoch == self.budget.epochs - 1

    def _rates(self, epoch: int) -> Doubles:
        """[batch, 2]: for rules and for words."""
        usual = np.array([self._options.rule_rate, self._options.word_rate])
        added = np.outer(np.arange(self._batches), _SETTLING) if self._settles(epoch) else 0
        return np.broadcast_to(1 / (1 / usual + added), (self._batches, 2)).copy()

    def _drawn(self, grammar: int, epoch: int) -> Keys:
        """[batch, place]: a grammar's sentences. One comes twice only after all have come once."""
        rng, wanted = self._numbers(grammar, epoch), self._batches * self._options.batch_size
        pool = self._text.sentences
        passes = [
            rng.choice(pool, min(pool, wanted), replace=False) for _ in range(0, wanted, pool)
        ]
        return np.concatenate(passes)[:wanted].reshape(self._batches, -1)

    def _numbers(self, grammar: int, purpose: int | str) -> np.random.Generator:
        """A grammar's random numbers do not depend on how many other grammars there are."""
        return np.random.default_rng(self._rng(f"grammar {purpose}", grammar).getrandbits(64))

    def _compile(self) -> None:
        """Train a copy on one sentence, so that no timing includes compiling or loading code."""
        copy = deepcopy(self.grammars[0])
        copy.learn(self._text, np.zeros((1, 1), np.int64), self._rates(0), 1.0)


def as_arrays(grammars: Sequence[Grammar]) -> Arrays:
    return dict(zip(Grammar._fields, map(np.stack, zip(*grammars, strict=True)), strict=True))


def from_arrays(arrays: Arrays, options: Options, words: int) -> list[Grammar]:
    """Compiled code checks no index, so any array of another size raises a `ValueError` here."""
    count, size, tags = options.grammars, options.nonterminals, options.preterminals
    parts = (
        arrays["root"].astype(np.float64).reshape(count, size),
        arrays["rules"].astype(np.float64).reshape(count, size + tags, 2 * size),
        arrays["words"].astype(np.float32).reshape(count, words, tags),
    )
    if not all(part.min() > 0 and part.max() < 1e12 for part in parts):
        raise ValueError("a count is out of range")
    return [Grammar(*each) for each in zip(*parts, strict=True)]
