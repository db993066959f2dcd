"""The likelihood of a training set, and its gradient.

All weights are one vector: first those of distituents, then those of constituents.
"""

import math
from collections.abc import Iterable

import numpy as np

from treebench.parsers.feature_ccm.features import Features, Weights
from treebench.parsers.feature_ccm.lbfgs import Vector, add_multiple, dot
from treebench.parsers.shared.charts import compiled_spans
from treebench.parsers.shared.charts.compiled_spans import Chart
from treebench.parsers.shared.contexts.estimation import MOST_THREADS, initial_marginals
from treebench.parsers.shared.contexts.events import Block
from treebench.parsers.shared.threads import in_threads

ByEvent = tuple[Vector, Vector]
"""A figure for each yield, and one for each context."""

_PSEUDO_COUNTS = 8, 2
"""CCM's smoothing counts, for distituents and for constituents."""


class Likelihood:
    """The objective of L-BFGS. It works in place where it can, as there are millions of yields."""

    def __init__(self, features: Features, blocks: list[Block], threads: int | None) -> None:
        self._features, self._blocks, self._threads = features, blocks, threads
        self._totals = self._count(np.ones(block.yields.shape) for block in blocks)
        self._unseen = [np.flatnonzero(total == 0) for total in self._totals]
        self._log_prior = -sum(len(block.members) * log_trees(block.length) for block in blocks)
        # All that the charts leave out: each span as a distituent, but for those in every tree.
        self._outside_charts = self._feature_counts(map(_in_every_tree, blocks))
        # [status]: the probabilities, before they are divided by their sums.
        self._masses = self._zeros(), self._zeros()
        self._odds = self._zeros()

    def __call__(self, weights: Vector) -> tuple[float, Vector]:
        """The log-likelihood and its gradient. At wild weights they may not be finite."""
        with np.errstate(all="ignore"):
            value, sums = self._emit(self._outside_charts, weights)
            for distituent, constituent, odds in zip(*self._masses, self._odds, strict=True):
                np.divide(constituent, distituent, out=odds)
            self._odds[1][:] *= sums[0].prod() / sums[1].prod()
            counts = self._zeros()
            results = in_threads(self._inside_outside, self._blocks, self._threads, MOST_THREADS)
            for block, (marginals, log_partitions) in zip(self._blocks, results, strict=True):
                _add(counts, block, marginals)
                value += float(log_partitions.sum())
            return self._log_prior + value, self._minus_expected(self._event_counts(counts), sums)

    def given_counts(self, feature_counts: Vector, weights: Vector) -> tuple[float, Vector]:
        """The log-likelihood and gradient, if the spans' statuses gave these counts."""
        value, sums = self._emit(feature_counts, weights)
        return value, self._minus_expected(feature_counts.copy(), sums)

    def split_counts(self) -> Vector:
        """The features' expected counts if spans are split at uniformly random points."""
        return self._feature_counts(map(initial_marginals, self._blocks))

    def ccm_weights(self) -> Vector:
        """The weights that give CCM's odds after its first iteration, without empty spans."""
        weights = np.zeros(2 * self._features.size)
        counts = self._by_status(self.split_counts())
        for status, part in enumerate(self._by_status(weights)):
            part.whole[:] = np.log1p(counts[status].whole / _PSEUDO_COUNTS[status])
            part.context[:] = np.log1p(counts[status].context / _PSEUDO_COUNTS[status])
        return weights

    def _event_counts(self, as_constituent: ByEvent) -> Vector:
        """The counts of whole yields and contexts. Those of the other features are left unset."""
        counts = np.empty(2 * self._features.size)
        distituent, constituent = self._by_status(counts)
        constituent.whole[:], constituent.context[:] = as_constituent
        np.subtract(self._totals[0], constituent.whole, out=distituent.whole)
        np.subtract(self._totals[1], constituent.context, out=distituent.context)
        return counts

    def _feature_counts(self, all_marginals: Iterable[Chart]) -> Vector:
        counts = self._event_counts(self._count(all_marginals))
        for part in self._by_status(counts):
            self._features.add_up(part)
        return counts

    def _emit(self, feature_counts: Vector, weights: Vector) -> tuple[float, Vector]:
        """Fill `_masses`, and return the log probability of the counts and the masses' sums."""
        value = dot(feature_counts, weights)
        sums = np.empty((2, 2))  # [status, yields or contexts]
        for status, counts in enumerate(self._by_status(feature_counts)):
            self._features.score(weights.reshape(2, -1)[status], *self._masses[status])
            for kind, masses in enumerate(self._masses[status]):
                masses[self._unseen[kind]] = -np.inf
                top = masses.max()
                masses -= top
                sums[status, kind] = np.exp(masses, out=masses).sum()
                value -= float(counts.context.sum() * (top + np.log(sums[status, kind])))
        return value, sums

    def _minus_expected(self, feature_counts: Vector, sums: Vector) -> Vector:
        """Turn observed feature counts into the gradient, by subtracting the expected counts."""
        for status, counts in enumerate(self._by_status(feature_counts)):
            spans = counts.context.sum()
            for kind, part in enumerate([counts.whole, counts.context]):
                add_multiple(part, -spans / sums[status, kind], self._masses[status][kind])
            self._features.add_up(counts)
        return feature_counts

    def _inside_outside(self, block: Block) -> tuple[Chart, Chart]:
        with np.errstate(all="ignore"):  # NumPy keeps this setting for each thread.
            phi = compiled_spans.potentials(block.yields, block.contexts, *self._odds)
            return compiled_spans.inside_outside(phi, block.length)

    def _by_status(self, vector: Vector) -> list[Weights]:
        return [self._features.by_template(part) for part in vector.reshape(2, -1)]

    def _zeros(self) -> ByEvent:
        events = self._features.events
        return np.zeros(len(events.yield_keys) + 1), np.zeros(len(events.context_keys) + 1)

    def _count(self, all_marginals: Iterable[Chart]) -> ByEvent:
        counts = self._zeros()
        for block, marginals in zip(self._blocks, all_marginals, strict=True):
            _add(counts, block, marginals)
        return counts


def log_trees(length: int) -> float:
    """The log of the number of binary trees."""
    return math.log(math.comb(2 * length - 2, length - 1) // length)


def _in_every_tree(block: Block) -> Chart:
    marginals = np.zeros(block.yields.shape)
    marginals[: block.length] = marginals[-1] = 1
    return marginals


def _add(counts: ByEvent, block: Block, marginals: Chart) -> None:
    compiled_spans.add_counts(counts[0], block.yields, marginals)
    compiled_spans.add_counts(counts[1], block.contexts, marginals)
