"""The leaning PCFG behind the parser interface."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import Parser, Training
from treebench.parsers.lean_pcfg.grammar import Grammar
from treebench.parsers.lean_pcfg.induced import SimpleGrammar
from treebench.parsers.lean_pcfg.options import Options
from treebench.parsers.lean_pcfg.simd import Singles
from treebench.parsers.lean_pcfg.training import Trainer, as_arrays, from_arrays
from treebench.parsers.lean_pcfg.words import Lexicon, word_count
from treebench.parsers.shared.charts.over_words import best_tree, over_tokens
from treebench.parsers.shared.direction import choose_direction
from treebench.parsers.shared.storage import open_model, save_model
from treebench.parsers.shared.threads import in_threads
from treebench.support.cache import Facts
from treebench.support.errors import TreebenchError
from treebench.support.options import check_options

_SPANS_AT_ONCE = 250_000
"""In parsing, so that memory does not grow with the number of sentences."""
_SPANS_IN_THREADS = 1_000_000
"""Of all threads' charts together. One sentence of 500 words has 125,250."""


@dataclass(eq=False)
class LeanPCFG(Options, Parser):
    """Its options are described in `conf/model/lean_pcfg.yaml`."""

    model_title = "Leaning PCFG"
    has_budget = True
    decoding_options = frozenset({"mark_penalty"})
    small_options: ClassVar = {"grammars": 2, "preterminals": 24, "batch_size": 10, "epochs": 2}

    def __post_init__(self) -> None:
        check_options(self, "model.")

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        sentences = [each for each in train if word_count(each) > 1]
        if not sentences:
            raise TreebenchError("the leaning PCFG needs training sentences of two words or more")
        self.side, notes = choose_direction(self.direction, sentences)
        self.lexicon = Lexicon.of(sentences, self.min_count)
        text, words = self.lexicon.text(sentences), len(self.lexicon.numbers)
        trainer = Trainer(self.runtime, self, text, words, self.side)
        training = trainer.run()
        self.voters = trainer.grammars
        notes["one_word_sentences"] = len(train) - len(sentences)
        return dataclasses.replace(training, notes=notes)

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [best_tree(*each) for each in zip(sentences, self._vote(sentences), strict=True)]

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        """The mean over the grammars."""
        return [over_tokens(*each) for each in zip(sentences, self._vote(sentences), strict=True)]

    def sentence_log_probabilities(self, sentences: Sequence[Sentence]) -> list[float]:
        """Of the words without the marks, under an even mixture of the grammars."""
        text = self.lexicon.text(sentences)
        work = partial(Grammar.log_probabilities, text=text, smoothing=self.smoothing)
        by_grammar = in_threads(work, self.voters, self.runtime.threads, _threads(text.longest))
        mixed = np.logaddexp.reduce(list(by_grammar)) - math.log(self.grammars)
        return [float(each) for each in mixed]

    def perplexity(self, sentences: Sequence[Sentence]) -> float | None:
        """Over the lexicon's own symbols, in sentences of two words or more."""
        if not (kept := [each for each in sentences if word_count(each) > 1]):
            return None
        return math.exp(-sum(self.sentence_log_probabilities(kept)) / sum(map(word_count, kept)))

    def induced_grammar(self) -> SimpleGrammar:
        """The first of the grammars. The others have other symbols."""
        return SimpleGrammar.of(self.voters[0], list(self.lexicon.numbers), self.smoothing)

    def induced_trees(self, sentences: Sequence[Sentence]) -> list[Tree]:
        grammar = self.induced_grammar()
        return [
            grammar.labelled(sentence, tree, self.lexicon.text([sentence]).words)
            for sentence, tree in zip(sentences, self.parse(sentences), strict=True)
        ]

    def save(self, folder: Path) -> None:
        save_model(folder, self._facts(), as_arrays(self.voters))

    def load(self, folder: Path) -> None:
        with open_model(folder) as (facts, arrays):
            self._restore(facts)
            self.voters = from_arrays(arrays, self, len(facts["words"]))

    def _facts(self) -> Facts:
        return {"direction": self.side, "words": list(self.lexicon.numbers)}

    def _restore(self, facts: Facts) -> None:
        self.side, self.lexicon = facts["direction"], Lexicon(facts["words"])

    def _vote(self, sentences: Sequence[Sentence]) -> Iterator[Singles]:
        """For each sentence, the grammars' mean marginals [span] over its words."""
        spans = np.cumsum([n * (n + 1) // 2 for n in map(word_count, sentences)])
        cuts = np.flatnonzero(np.diff(spans // _SPANS_AT_ONCE)) + 1
        parts = list(pairwise([0, *cuts.tolist(), len(sentences)])) if sentences else []
        for first, last in self.runtime.track(parts, "parsing"):
            text = self.lexicon.text(sentences[first:last])
            work = partial(
                Grammar.marginals,
                text=text,
                smoothing=self.smoothing,
                crossing=self.crossing(self.side),
            )
            total = sum(in_threads(work, self.voters, self.runtime.threads, _threads(text.longest)))
            ends = np.cumsum(text.lengths * (text.lengths + 1) // 2)
            yield from np.split(np.divide(total, self.grammars, dtype=np.float32), ends[:-1])


def _threads(longest: int) -> int:
    """How many threads can have a chart for a sentence of this length at once."""
    return max(1, 2 * _SPANS_IN_THREADS // (longest + 1) ** 2)
