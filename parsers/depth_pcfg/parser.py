"""The depth-bounded PCFG behind the parser interface."""

import dataclasses
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from treebench.data.trees.tree import Sentence, Span, Tree
from treebench.data.vocabulary import UNKNOWN
from treebench.parsers.base import Parser, Training
from treebench.parsers.depth_pcfg.chains import Chains, Sampling
from treebench.parsers.depth_pcfg.chart import FlatText, Nodes, Seeds, Tables, sample
from treebench.parsers.depth_pcfg.grammar import LEAST, Grammar
from treebench.parsers.depth_pcfg.vote import constituents, likeliest_categories, vote
from treebench.parsers.shared.charts.tables import table_by_span
from treebench.parsers.shared.grammar import TableGrammar
from treebench.parsers.shared.storage import open_model, save_model
from treebench.parsers.shared.threads import in_threads
from treebench.support.errors import TreebenchError
from treebench.support.options import Count, check_options

_NODES_AT_ONCE = 10_000_000
"""The most nodes of sampled trees that parsing holds, so that its memory is bounded."""


@dataclass(eq=False)
class DepthPCFG(Parser):
    """Its options are described in `conf/model/depth_pcfg.yaml`."""

    categories: Annotated[int, Field(ge=1, le=256)]
    depth: Annotated[int, Field(ge=1, le=10)] | None
    prior: Annotated[float, Field(ge=1e-6, le=1e6)]
    iterations: Count
    chains: Count
    kept: Count
    spacing: Count
    voting_chains: Count | None
    samples: Annotated[int, Field(ge=1, le=1000)]
    flatten: bool

    model_title = "Depth-bounded PCFG"
    has_budget = True
    decoding_options = frozenset({"voting_chains", "samples", "flatten"})
    small_options: ClassVar = {"categories": 8, "chains": 2, "spacing": 1}

    def __post_init__(self) -> None:
        check_options(self, "model.")
        if self.voting_chains and self.voting_chains > self.chains:
            raise TreebenchError(f"model.voting_chains must be at most model.chains, {self.chains}")
        self.numbers: dict[str, int] = {}
        # [chain, iteration], with the chain of the highest training likelihood first.
        self.grammars: list[list[Grammar]] = []

    def train(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Training:
        _compile()
        seen = {*self.runtime.vocabulary, *(word for each in train for word in each.words)}
        self.numbers = {word: n for n, word in enumerate([UNKNOWN, *sorted(seen - {UNKNOWN})])}
        options = Sampling(
            self.categories, self.depth, self.prior, self.chains, self.kept, self.spacing
        )
        sentences = [self.numbered(each) for each in train]
        chains = Chains(self.runtime, self.iterations, options, sentences, len(self.numbers))
        training = chains.run()
        grammars, log_likelihoods = chains.kept()
        ranking = sorted(range(self.chains), key=lambda number: -log_likelihoods[number])
        self.grammars = [grammars[number] for number in ranking]
        return dataclasses.replace(
            training,
            sentences=training.sentences * self.chains,
            notes={"log_likelihood_by_chain": log_likelihoods, "grammars_kept": len(grammars[0])},
        )

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        return [
            sentence.tree(vote(samples, self.flatten)[1])
            for sentence, samples in zip(sentences, self.sampled_trees(sentences), strict=True)
        ]

    def sampled_trees(self, sentences: Sequence[Sentence]) -> Iterator[Nodes]:
        """For each sentence, [sample, node, field]: the trees that vote."""
        voters = list(chain.from_iterable(self.grammars[: self.voting_chains]))
        tables = [Tables.of(grammar, self.depth) for grammar in voters]
        nodes = np.cumsum([2 * len(each) for each in sentences]) * len(voters) * self.samples
        cuts = np.flatnonzero(np.diff(nodes // _NODES_AT_ONCE)) + 1
        parts = list(pairwise([0, *cuts.tolist(), len(sentences)])) if sentences else []
        for first, last in self.runtime.track(parts, "parsing"):
            numbered = [self.numbered(each) for each in sentences[first:last]]
            text = FlatText.of(numbered)
            # Seeds come from the words, so that a sentence's tree does not depend on the others.
            seeds = np.array([_seeds(each, len(voters) * self.samples) for each in numbered])
            jobs = list(zip(tables, np.split(seeds.T.copy(), len(voters)), strict=True))
            drawn = in_threads(partial(_draw, text), jobs, self.runtime.threads, len(jobs))
            yield from np.split(np.concatenate(list(drawn)), text.node_bounds()[1:-1], axis=1)

    def span_marginals(self, sentences: Sequence[Sentence]) -> list[dict[Span, float]]:
        """Estimate each marginal as the share of the voting trees that have the span."""
        shares = (constituents(samples).mean(axis=2) for samples in self.sampled_trees(sentences))
        return [table_by_span(table.tolist()) for table in shares]

    def sentence_log_probabilities(self, sentences: Sequence[Sentence]) -> list[float]:
        """log p(sentence) under an even mixture of the chains' mean grammars."""
        if not sentences:
            return []
        text = FlatText.of([self.numbered(each) for each in sentences])
        no_seeds = np.empty((0, len(sentences)), np.uint64)
        by_chain = in_threads(
            lambda kept: sample(Tables.of(Grammar.mean(kept), self.depth), text, no_seeds)[0],
            self.grammars,
            self.runtime.threads,
            self.chains,
        )
        mixed: list[float] = (np.logaddexp.reduce(list(by_chain)) - math.log(self.chains)).tolist()
        return mixed

    def perplexity(self, sentences: Sequence[Sentence]) -> float:
        return math.exp(-sum(self.sentence_log_probabilities(sentences)) / sum(map(len, sentences)))

    def induced_grammar(self) -> TableGrammar:
        """The likeliest chain's grammar, without the bound. Other chains have other categories."""
        symbols = [f"C{number}" for number in range(self.categories)]
        return TableGrammar(symbols, list(self.numbers), *Grammar.mean(self.grammars[0]))

    def induced_trees(self, sentences: Sequence[Sentence]) -> list[Tree]:
        grammar, trees = Grammar.mean(self.grammars[0]), []
        for sentence, samples in zip(sentences, self.sampled_trees(sentences), strict=True):
            splits, spans = vote(samples, self.flatten)
            chosen = likeliest_categories(grammar, self.numbered(sentence), splits)
            tags = tuple(f"C{chosen[at, at + 1]}" for at in range(len(sentence)))
            labelled = sentence.labelled_tree((*span, f"C{chosen[span]}") for span in spans)
            trees.append(Tree(sentence.words, tags, labelled.brackets))
        return trees

    def save(self, folder: Path) -> None:
        arrays = {
            name: np.array([[getattr(each, name) for each in kept] for kept in self.grammars])
            for name in Grammar._fields
        }
        save_model(folder, {"words": list(self.numbers)}, arrays)

    def load(self, folder: Path) -> None:
        _compile()
        with open_model(folder) as (facts, arrays):
            self.numbers = {word: number for number, word in enumerate(facts["words"])}
            size, kept = self.categories, arrays["root"].shape[1]
            shapes = (size,), (size, size, size), (size, len(facts["words"]))
            # Compiled code does not check its indices, so the sizes must be right.
            parts = [
                arrays[name].astype(np.float32, copy=False).reshape(self.chains, kept, *shape)
                for name, shape in zip(Grammar._fields, shapes, strict=True)
            ]
            if not all(part.min() >= np.float32(LEAST) and part.max() <= 1 for part in parts):
                raise ValueError("a probability is out of range")
            self.grammars = [
                [Grammar(*(part[number, at] for part in parts)) for at in range(kept)]
                for number in range(self.chains)
            ]

    def numbered(self, sentence: Sentence) -> list[int]:
        return [self.numbers.get(word, 0) for word in sentence.words]


def _seeds(words: list[int], count: int) -> Seeds:
    return np.frombuffer(hashlib.shake_128(str(words).encode()).digest(8 * count), np.uint64)


def _draw(text: FlatText, job: tuple[Tables, Seeds]) -> Nodes:
    return sample(job[0], text, job[1])[1]


def _compile() -> None:
    """Call the kernel once, so that no timing includes compiling or loading it."""
    half = np.full((1, 1, 1), 0.5, np.float32)
    tables = Tables.of(Grammar(half[0, 0], half, half[0]), 1)
    sample(tables, FlatText.of([[0]]), np.zeros((1, 1), np.uint64))
