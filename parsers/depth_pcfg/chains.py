"""Gibbs chains side by side. An epoch is one iteration of every chain, and is one step."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treebench.parsers.base import Runtime
from treebench.parsers.depth_pcfg.chart import CATEGORY, END, START, FlatText, Nodes, Tables, sample
from treebench.parsers.depth_pcfg.grammar import Counts, Grammar
from treebench.parsers.shared.storage import Arrays
from treebench.parsers.shared.threads import in_threads
from treebench.parsers.shared.training.loop import Loop
from treebench.parsers.shared.training.progress import Position, Sums

Sentences = Sequence[Sequence[int]]

_BLOCK = 1000
"""Sentences that a thread takes at a time."""


@dataclass(frozen=True)
class Sampling:
    """The model's options that training reads."""

    categories: int
    depth: int | None
    prior: float
    chains: int
    kept: int
    spacing: int


class Chains(Loop[Sentences]):
    def __init__(
        self, runtime: Runtime, iterations: int, options: Sampling, train: Sentences, words: int
    ) -> None:
        super().__init__(runtime, iterations)
        self._options, self._train = options, train
        self._blocks = [FlatText.of(train[at : at + _BLOCK]) for at in range(0, len(train), _BLOCK)]
        size = options.categories
        self._roots: Counts = np.zeros((options.chains, size), np.int64)
        # [chain, category, pairs and then words]
        self._outcomes: Counts = np.zeros((options.chains, size, size**2 + words), np.int64)
        # By iteration: each chain's grammar, and the training set's log probability under it.
        self._late: dict[int, list[Grammar]] = {}
        self._log_likelihoods: dict[int, list[float]] = {}

    def kept(self) -> tuple[list[list[Grammar]], list[float]]:
        """Each chain's late grammars, and their mean log-likelihood."""
        grammars = [list(each) for each in zip(*self._late.values(), strict=True)]
        return grammars, np.mean(list(self._log_likelihoods.values()), axis=0).tolist()

    def batches(self, epoch: int, rng: random.Random) -> list[Sentences]:
        return [self._train]

    def update(self, batch: Sentences, position: Position, seed: int) -> Sums:
        options, chains = self._options, range(self._options.chains)
        # A chain's numbers do not depend on how many others there are.
        rngs = [np.random.default_rng([seed, chain]) for chain in chains]
        grammars = [
            Grammar.draw(self._roots[chain], self._outcomes[chain], options.prior, rngs[chain])
            for chain in chains
        ]
        tables = [Tables.of(grammar, options.depth) for grammar in grammars]
        jobs = [
            (chain, text, rngs[chain].integers(1 << 64, size=len(text.bounds) - 1, dtype=np.uint64))
            for chain in chains
            for text in self._blocks
        ]
        results = in_threads(
            lambda job: sample(tables[job[0]], job[1], job[2][None]),
            jobs,
            self.runtime.threads,
            len(jobs),
        )
        self._roots[:] = self._outcomes[:] = 0
        log_likelihoods = [0.0 for _ in chains]
        for (chain, text, _), (log_probabilities, nodes) in zip(jobs, results, strict=True):
            log_likelihoods[chain] += float(log_probabilities.sum())
            add_counts(self._roots[chain], self._outcomes[chain], text, nodes[0])
        self._keep(position.epoch + 1, grammars, log_likelihoods)
        tokens = sum(len(text.words) for text in self._blocks)
        return {
            "loss": (-sum(log_likelihoods), tokens * len(chains)),
            **{f"chain_{n}": (-value, tokens) for n, value in enumerate(log_likelihoods, 1)},
        }

    def state(self) -> Arrays:
        arrays: Arrays = {"roots": self._roots, "outcomes": self._outcomes}
        arrays["iterations"] = np.array(list(self._late), np.int64)
        for iteration, grammars in self._late.items():
            arrays[f"{iteration}.log_likelihoods"] = np.array(self._log_likelihoods[iteration])
            for name, parts in zip(Grammar._fields, zip(*grammars, strict=True), strict=True):
                arrays[f"{iteration}.{name}"] = np.stack(parts)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self._roots = arrays["roots"].reshape(self._roots.shape).copy()
        self._outcomes = arrays["outcomes"].reshape(self._outcomes.shape).copy()
        for iteration in arrays["iterations"].tolist():
            parts = [arrays[f"{iteration}.{name}"] for name in Grammar._fields]
            self._late[iteration] = [Grammar(*each) for each in zip(*parts, strict=True)]
            self._log_likelihoods[iteration] = arrays[f"{iteration}.log_likelihoods"].tolist()

    def _keep(self, iteration: int, grammars: list[Grammar], log_likelihoods: list[float]) -> None:
        """Keep the newest, and evenly spaced ones from the second half of the run so far.

        So a run has late grammars wherever its budget ends it, and can go on from there.
        """
        self._late[iteration], self._log_likelihoods[iteration] = grammars, log_likelihoods
        suitable = [
            each
            for each in self._late
            if each == iteration or (each % self._options.spacing == 0 and 2 * each > iteration)
        ]
        for each in self._late.keys() - suitable[-self._options.kept :]:
            del self._late[each], self._log_likelihoods[each]


def add_counts(roots: Counts, outcomes: Counts, text: FlatText, nodes: Nodes) -> None:
    """Count the roots, rules and words of these trees, whatever their positions."""
    size = len(roots)
    categories = nodes[:, CATEGORY].astype(np.int64)
    widths = nodes[:, END] - nodes[:, START]
    parents = np.flatnonzero(widths > 1)
    chosen = np.empty(len(nodes), np.int64)
    chosen[widths == 1] = size**2 + text.words
    chosen[parents] = categories[parents + 1] * size + categories[parents + 2 * widths[parents + 1]]
    np.add.at(roots, categories[text.node_bounds()[:-1]], 1)
    np.add.at(outcomes.ravel(), categories * outcomes.shape[1] + chosen, 1)
