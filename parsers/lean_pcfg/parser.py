"""The leaning PCFG behind the parser interface."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from treebench.data.trees.punctuation import words_of
from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.parsers.base import Parser, Training
from treebench.parsers.lean_pcfg.grammar import Grammar
from treebench.parsers.lean_pcfg.options import Options
from treebench.parsers.lean_pcfg.training import Trainer, as_arrays, from_arrays
from treebench.parsers.lean_pcfg.words import Lexicon, spelt_words
from treebench.parsers.shared.charts.compiled_spans import Chart, best_spans, by_span, span_edges
from treebench.parsers.shared.direction import choose_direction
from treebench.parsers.shared.storage import open_model, save_model
from treebench.support.errors import TreebenchError
from treebench.support.options import check_options


@dataclass(eq=False)
class LeanPCFG(Options, Parser):
    model_title = "Leaning PCFG"
    has_budget = True
    small_options: ClassVar = {"grammars": 2, "preterminals": 24, "batch_size": 4}

    def __post_init__(self) -> None:
        check_options(self, "model.")

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        sentences = [words for words in map(spelt_words, train) if len(words) > 1]
        if not sentences:
            raise TreebenchError("lean_pcfg needs training sentences of two words or more")
        side, notes = choose_direction(self.direction, train)
        self.lexicon = Lexicon.of(sentences, self.min_count)
        text = self.lexicon.text(sentences)
        counts = np.bincount(text.words, minlength=len(self.lexicon.numbers))
        leans = np.linspace(0.7, 1.3, self.grammars) * self.lean * (1 if side == "right" else -1)
        rng = np.random.default_rng(abs(self.runtime.seed))
        sizes = self.nonterminals, self.preterminals
        start = [Grammar.leaning(lean, *sizes, counts, rng) for lean in leans]
        trainer = Trainer(self.runtime, self, text, start)
        training = trainer.run()
        self.voters = trainer.grammars
        return dataclasses.replace(
            training, sentences=training.sentences * self.grammars, notes=notes
        )

    def _votes(self, sentences: Sequence[Sentence]) -> Iterator[tuple[Chart, float]]:
        """For each sentence, the mean marginals over its words, and its log probability."""
        for sentence in sentences:
            text = self.lexicon.text([spelt_words(sentence)])
            if len(text.words) < 2:
                yield np.ones(1), -math.inf
                continue
            found = [each.expect(text, self.smoothing) for each in self.voters]
            mixed = np.logaddexp.reduce([each.log_probabilities[0] for each in found])
            marginals = np.mean([each.marginals for each in found], axis=0, dtype=np.float64)
            yield marginals.clip(0, 1), float(mixed) - math.log(self.grammars)

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        trees = []
        for sentence, (marginals, _) in zip(sentences, self._votes(sentences), strict=True):
            at = np.flatnonzero(words_of(sentence)).tolist()
            spans = best_spans(marginals[:, None], len(at))[0, 1:] if len(at) > 1 else []
            trees.append(sentence.tree((at[start], at[end - 1] + 1) for start, end in spans))
        return trees

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        found = []
        for sentence, (marginals, _) in zip(sentences, self._votes(sentences), strict=True):
            at, length = np.flatnonzero(words_of(sentence)).tolist(), len(sentence)
            spans = by_span(np.zeros(len(span_edges(length)[0])), length)
            for (start, end), share in list(by_span(marginals, len(at)).items())[:-1]:
                spans[at[start], at[end - 1] + 1] = share
            found.append(spans | {(0, length): 1.0} if length > 1 else spans)
        return found

    def sentence_log_probabilities(self, sentences: Sequence[Sentence]) -> list[float]:
        return [log_probability for _, log_probability in self._votes(sentences)]

    def perplexity(self, sentences: Sequence[Sentence]) -> float | None:
        kept = [each for each in sentences if len(spelt_words(each)) > 1]
        tokens = sum(len(spelt_words(each)) for each in kept)
        return math.exp(-sum(self.sentence_log_probabilities(kept)) / tokens) if kept else None

    def save(self, folder: Path) -> None:
        save_model(folder, {"words": list(self.lexicon.numbers)}, as_arrays(self.voters))

    def load(self, folder: Path) -> None:
        with open_model(folder) as (facts, arrays):
            self.lexicon = Lexicon(facts["words"])
            self.voters = from_arrays(arrays, self, len(facts["words"]))
