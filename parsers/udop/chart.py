"""Inside-outside with flat rules, each of which rewrites a span as a whole frontier.

A match cuts a span into pieces: one of a single tag shows that tag, and a wider one a site. The
kernels list only the prefixes of matches, that is, all pieces but the last. Prefixes that start and
end alike are added up before the last piece joins them, which saves a factor of the length.

A chart is [start, end]. Its extra last row is for spans from 0 under the label S of the root, and
all other rows are for the label X.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from treebench.parsers.shared.compiled import inlined, kernel
from treebench.parsers.udop.frontiers import EMPTY, SITE, UNSEEN, Frontiers, Integers, extended
from treebench.parsers.udop.weights import Doubles, node_shares, tree_counts

INNER, ROOT = 0, 1
"""The labels X and S."""

_AS_TAG, _AS_SITE = 0, 1

FLOOR = 1e-12
"""The least probability of a frontier of two symbols, so that every sentence has a tree."""


class FlatRules(NamedTuple):
    frontiers: Frontiers
    weights: Doubles
    """[frontier, label]. Times `scales`, they are probabilities."""
    scales: Doubles
    """[label]"""
    longest: int
    """Frontiers of more symbols are not used."""


class _Prefix(NamedTuple):
    """The prefix that is being visited. Each array is by the number of pieces so far."""

    cuts: Integers
    weights: Doubles
    """The product of the pieces' inside values."""
    next_frontiers: Integers
    """[pieces, as a tag or as a site]: the frontier after one more piece."""

    @classmethod
    def empty(cls, longest: int) -> Self:
        return cls(np.zeros(longest, np.int64), np.ones(longest), np.zeros((longest, 2), np.int64))


class _Outside(NamedTuple):
    """The tables of the outside pass."""

    gradients: Doubles
    """[row, end]: a span's probability of being rewritten, over its inside value."""
    as_piece: Doubles
    """[start, end]: its probability of being a piece of a match."""
    as_node: Doubles
    """[start, end]: its probability of being a constituent."""
    endings: Doubles
    """[cut, as a tag or as a site]: the sum of inside value · gradient over the last pieces."""
    runs: Doubles
    """[as a tag or as a site, cut, start of a run]: prefixes, before they meet their last piece.

    A run reaches from its start to the end of the match. One that starts at the cut is a piece.
    """
    shares: Doubles
    counts: Doubles
    """[frontier, label], or empty if they are not wanted."""


def span_marginals(rules: FlatRules, tags: Integers) -> Doubles:
    """[start, end]"""
    return _inside_outside(rules, tags, 1, np.empty((0, 2)))[0].as_node


def add_expected_counts(rules: FlatRules, tags: Integers, times: int, counts: Doubles) -> float:
    """Add the rule counts of `times` copies of a sentence, and return one's log probability."""
    return _inside_outside(rules, tags, times, counts)[1]


def add_occurrences(
    frontiers: Frontiers, longest: int, tags: Integers, by_width: Doubles, counts: Doubles
) -> None:
    """Count one fragment of each frontier in all trees, given the weights of spans' surroundings.

    That is the downward pass, with numbers of trees in place of inside values.
    """
    points = np.arange(len(tags) + 1)
    widths = np.maximum(points - points[:, None], 0)
    outside = _empty_outside(len(tags), longest, counts)
    outside.gradients[:] = by_width[widths]
    outside.gradients[0, -1], outside.gradients[-1, -1] = 0, by_width[-1]
    rules, inside = (
        FlatRules(frontiers, counts, np.ones(2), longest),
        tree_counts(len(tags))[widths],
    )
    _outside_pass(rules, tags, _Prefix.empty(longest), inside, outside, True)


def _inside_outside(
    rules: FlatRules, tags: Integers, times: int, counts: Doubles
) -> tuple[_Outside, float]:
    points, prefix = len(tags) + 1, _Prefix.empty(rules.longest)
    inside = np.zeros((points, points))
    log_probability = _inside_pass(rules, tags, prefix, inside, np.zeros((points, 2)))
    outside = _empty_outside(len(tags), rules.longest, counts)
    outside.gradients[-1, -1] = times / inside[-1, -1]
    _outside_pass(rules, tags, prefix, inside, outside, False)
    return outside, log_probability


def _empty_outside(length: int, longest: int, counts: Doubles) -> _Outside:
    charts = np.zeros((5, length + 1, length + 1))
    endings = np.zeros((length + 1, 2))
    return _Outside(
        charts[0], charts[1], charts[2], endings, charts[3:], node_shares(longest), counts
    )


@inlined
def _next_prefix(
    rules: FlatRules, tags: Integers, inside: Doubles, prefix: _Prefix, size: int
) -> int:
    """Move on, depth first, among the prefixes with one first piece. Gives their size, or 0.

    To begin, set the first two cuts and pass a size of 0.
    """
    cuts, frontier = prefix.cuts, UNSEEN
    if size == 0:
        size = 1
        frontier = extended(
            rules.frontiers, EMPTY, SITE if cuts[1] > cuts[0] + 1 else tags[cuts[0]]
        )
    else:
        if size + 1 < rules.longest:
            size += 1
            cuts[size] = cuts[size - 1]
        while frontier == UNSEEN:
            if size == 1:
                return 0
            cuts[size] += 1
            kind = _AS_SITE if cuts[size] > cuts[size - 1] + 1 else _AS_TAG
            frontier = prefix.next_frontiers[size - 1, kind]
            if cuts[size] == len(tags) or (frontier == UNSEEN and kind == _AS_SITE):
                size, frontier = size - 1, UNSEEN
    cut = cuts[size]
    prefix.weights[size] = prefix.weights[size - 1] * inside[cuts[size - 1], cut]
    prefix.next_frontiers[size, _AS_TAG] = extended(rules.frontiers, frontier, tags[cut])
    prefix.next_frontiers[size, _AS_SITE] = (
        extended(rules.frontiers, frontier, SITE) if cut + 2 <= len(tags) else UNSEEN
    )
    return size


@inlined
def _completed(rules: FlatRules, prefix: _Prefix, size: int, kind: int, label: int) -> float:
    """A prefix's weight, times the probability of the rule that one more piece makes of it."""
    probability = rules.weights[prefix.next_frontiers[size, kind], label] * rules.scales[label]
    return float(prefix.weights[size] * (max(probability, FLOOR) if size == 1 else probability))


@kernel
def _inside_pass(
    rules: FlatRules, tags: Integers, prefix: _Prefix, inside: Doubles, prefixes: Doubles
) -> float:
    """The inside pass. Each tag is scaled so that the span from it to the end has the value 1.

    No value can then exceed 1 / `FLOOR`, and those that underflow are of no weight.
    """
    length, log_scale = len(tags), 0.0
    inside[length - 1, length] = 1
    for row in range(length - 2, -2, -1):
        start, label = max(row, 0), ROOT if row < 0 else INNER
        inside[row, start + 1] = 1
        for cut in range(start + 1, length):
            prefixes[cut, _AS_TAG] = prefixes[cut, _AS_SITE] = 0
        for cut in range(start + 1, length):
            prefix.cuts[0], prefix.cuts[1], size = start, cut, 0
            while True:
                size = _next_prefix(rules, tags, inside, prefix, size)
                if not size:
                    break
                ending_here = prefixes[prefix.cuts[size]]
                for kind in range(2):
                    ending_here[kind] += _completed(rules, prefix, size, kind, label)
            # Every prefix that ends at this cut has now been seen.
            inside[row, cut + 1] += prefixes[cut, _AS_TAG] * inside[cut, cut + 1]
            for end in range(cut + 2, length + 1):
                inside[row, end] += prefixes[cut, _AS_SITE] * inside[cut, end]
        if label == INNER:
            scale = inside[row, length]
            log_scale += math.log(scale)
            for end in range(start + 1, length + 1):
                inside[row, end] /= scale
    return log_scale + math.log(inside[-1, length])


@kernel
def _outside_pass(
    rules: FlatRules,
    tags: Integers,
    prefix: _Prefix,
    inside: Doubles,
    outside: _Outside,
    only_count: bool,
) -> None:
    """The outside pass. If `only_count`, the gradients are given and every rule has weight 1."""
    length = len(tags)
    for row in range(-1, length - 1):
        start, label = max(row, 0), ROOT if row < 0 else INNER
        gradients = outside.gradients[row]
        for cut in range(length - 1, start, -1):
            # Only longer first pieces, and earlier rows, can have used the span that ends next.
            if not only_count and label == INNER and outside.as_piece[start, cut + 1] > 0:
                gradients[cut + 1] = outside.as_piece[start, cut + 1] / inside[start, cut + 1]
            as_site = 0.0
            for end in range(cut + 2, length + 1):
                as_site += inside[cut, end] * gradients[end]
            outside.endings[cut, _AS_TAG] = inside[cut, cut + 1] * gradients[cut + 1]
            outside.endings[cut, _AS_SITE] = as_site
            prefix.cuts[0], prefix.cuts[1], size = start, cut, 0
            while True:
                size = _next_prefix(rules, tags, inside, prefix, size)
                if not size:
                    break
                _share_out(rules, prefix, size, label, outside, only_count)
        if not only_count:
            _end_runs(inside, gradients, outside, start, length)


@inlined
def _share_out(
    rules: FlatRules, prefix: _Prefix, size: int, label: int, outside: _Outside, only_count: bool
) -> None:
    """Give the probability of the matches with this prefix to their rules, pieces and runs."""
    cuts, last_cut, total = prefix.cuts, prefix.cuts[size], 0.0
    for kind in range(2):
        weight = (
            prefix.weights[size] if only_count else _completed(rules, prefix, size, kind, label)
        )
        probability = weight * outside.endings[last_cut, kind]
        if len(outside.counts):
            outside.counts[prefix.next_frontiers[size, kind], label] += probability
        if not only_count:
            total += probability
            outside.runs[kind, last_cut, last_cut] += weight
            for first in range(size):
                share = outside.shares[size + 1, size + 1 - first]
                outside.runs[kind, last_cut, cuts[first]] += weight * share
    if total:
        for first in range(size):
            outside.as_piece[cuts[first], cuts[first + 1]] += total
            for run in range(2, size - first + 1):
                outside.as_node[cuts[first], cuts[first + run]] += (
                    total * outside.shares[size + 1, run]
                )


@inlined
def _end_runs(
    inside: Doubles, gradients: Doubles, outside: _Outside, start: int, length: int
) -> None:
    """Join the runs of one row to each last piece, and clear them."""
    for cut in range(start + 1, length):
        for first in range(start, cut + 1):
            target = (outside.as_piece if first == cut else outside.as_node)[first]
            as_tag, as_site = outside.runs[_AS_TAG, cut, first], outside.runs[_AS_SITE, cut, first]
            outside.runs[_AS_TAG, cut, first] = outside.runs[_AS_SITE, cut, first] = 0
            target[cut + 1] += as_tag * inside[cut, cut + 1] * gradients[cut + 1]
            if as_site:
                # Unsigned indices spare numba the check for negative ones, so that it vectorises.
                for end in range(np.uintp(cut + 2), np.uintp(length + 1)):
                    target[end] += as_site * (inside[cut, end] * gradients[end])
