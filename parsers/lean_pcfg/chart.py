"""The inside-outside algorithm for a Simple PCFG (Liu et al. 2023), in float32.

A rule's probability is p(A → B C) = L(B | A) · R(C | A). So the inside vector of a span is

    inside(i, j)[A] = weight(i, j) · Σ_k as_left(i, k)[A] · as_right(k, j)[A],

where as_left = inside @ L and as_right = inside @ R are made once for each span. A split then
costs K products, and not K³. The way down is this recurrence differentiated: a rule's expected
count is its probability times the gradient of the sentence's log probability.

A chart has a row for each span, ordered by width from 1 and then by start, so that the spans of
one width are one matrix. Each row is kept near 1 by a power of two of its own, which is exact
and leaves no length at which float32 runs out.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.lean_pcfg.simd import (
    TILE,
    Singles,
    add_transposed_product,
    binary_exponent,
    load,
    number_at,
    plus,
    power_of_two,
    repeated,
    set_product,
    store,
    times,
    total,
)
from treebench.parsers.shared.compiled import inlined, inner


class Rules(NamedTuple):
    """A grammar without its words, or a figure for each of its rules.

    The K nonterminals and the T preterminals each fill whole tiles. An axis of 2K has each parent
    twice: first for its left child, and then for its right.
    """

    root: Singles
    """[K]"""
    phrases: Singles
    """[K children, 2K]"""
    tags: Singles
    """[T children, 2K]"""

    @classmethod
    def empty(cls, nonterminals: int, preterminals: int) -> Self:
        parents = 2 * nonterminals
        shapes = (nonterminals,), (nonterminals, parents), (preterminals, parents)
        return cls(*map(aligned, shapes))


class Chart(NamedTuple):
    """Room for any one sentence of up to a given length."""

    inside: Singles
    """[span, K]. The true values are these times 2 ** `exponents`."""
    as_child: Singles
    """[span, 2K]: `as_left` and then `as_right`, on the scale of `inside`."""
    exponents: NDArray[np.int32]
    sum_exponents: NDArray[np.int32]
    """[span]: the scale on which the sum over splits was taken."""
    gains: Singles
    """[span]: the factor from that sum to `inside`."""
    sum_gradient: Singles
    """[span, K]"""
    child_gradient: Singles
    """[span, 2K]"""
    root_scale: Singles
    """[1]: one over the sentence's probability, on the scale of its row."""

    @classmethod
    def of(cls, length: int, nonterminals: int) -> Self:
        spans = length * (length + 1) // 2
        narrow, wide = (spans, nonterminals), (spans, 2 * nonterminals)
        return cls(
            aligned(narrow),
            aligned(wide),
            np.empty(spans, np.int32),
            np.empty(spans, np.int32),
            np.empty(spans, np.float32),
            aligned(narrow),
            aligned(wide),
            np.empty(1, np.float32),
        )


def aligned(shape: tuple[int, ...]) -> Singles:
    """A new array that begins on a cache line, so that no vector of it lies across two."""
    size = math.prod(shape)
    room = np.empty(size + 16, np.float32)
    skipped = -room.__array_interface__["data"][0] % 64 // 4
    return room[skipped : skipped + size].reshape(shape)


@inner
def inside_pass(rules: Rules, emissions: Singles, weights: Singles, chart: Chart) -> float:
    """Fill the chart from the words up, and give the log of the sum over all trees.

    `emissions` [word, T] has two rows or more, each of which sums to about 1. `weights` [span]
    multiplies the probability of each tree that has the span.
    """
    _inside(rules, emissions, weights, chart)
    whole, size = _first_row(len(emissions), len(emissions)), len(rules.root)
    probability = 0.0
    for symbol in range(size):
        probability += rules.root[symbol] * chart.inside[whole, symbol]
    for symbol in range(size):
        chart.sum_gradient[whole, symbol] = rules.root[symbol] / probability
    chart.root_scale[0] = 1 / probability
    log_probability: float = math.log(probability) + math.log(2) * chart.exponents[whole]
    return log_probability


@inner
def add_gradient(
    transposed: Rules, emissions: Singles, chart: Chart, gradient: Rules, tags: Singles
) -> None:
    """After both passes: add to the rules' gradient, and give each word's posterior [word, T]."""
    length = len(emissions)
    whole = _first_row(length, length)
    for symbol in range(len(gradient.root)):
        gradient.root[symbol] += chart.inside[whole, symbol] * chart.root_scale[0]
    of_words, of_phrases = chart.child_gradient[:length], chart.child_gradient[length:whole]
    add_transposed_product(gradient.phrases, chart.inside[length:whole], of_phrases)
    add_transposed_product(gradient.tags, emissions, of_words)
    set_product(tags, of_words, transposed.tags)
    for at in range(0, tags.size, TILE):
        store(tags, at, times(load(tags, at), load(emissions, at)))


@inlined
def _first_row(length: int, width: int) -> int:
    return (width - 1) * (2 * length + 2 - width) >> 1


@inlined
def _share(exponent: int) -> float:
    """2 ** exponent, or zero if a split is so slight that it would only bring slow subnormals."""
    share: float = power_of_two(exponent if exponent > -60 else -127)
    return share


@inner
def _inside(rules: Rules, emissions: Singles, weights: Singles, chart: Chart) -> None:
    length, size = len(emissions), len(rules.root)
    inside, as_child, exponents = chart.inside, chart.as_child, chart.exponents
    set_product(as_child[:length], emissions, rules.tags)
    for word in range(length):
        exponents[word] = 0
    for width in range(2, length + 1):
        first, last = _first_row(length, width), _first_row(length, width + 1)
        for span in range(first, last):
            start = span - first
            # With each split the left child is one word wider, and the right one narrower.
            first_right = _first_row(length, width - 1) + start + 1
            left, right, greatest = start, first_right, -(1 << 30)
            for split in range(1, width):
                greatest = max(greatest, number_at(exponents, left) + number_at(exponents, right))
                left += length + 1 - split
                right -= length - width + split + 1
            all_symbols = repeated(0)
            for symbol in range(0, size, TILE):
                left, right, sums = start, first_right, repeated(0)
                for split in range(1, width):
                    share = _share(
                        number_at(exponents, left) + number_at(exponents, right) - greatest
                    )
                    as_left = load(as_child, 2 * size * left + symbol)
                    as_right = load(as_child, 2 * size * right + size + symbol)
                    sums = plus(sums, times(times(repeated(share), as_left), as_right))
                    left += length + 1 - split
                    right -= length - width + split + 1
                store(inside, size * span + symbol, sums)
                all_symbols = plus(all_symbols, sums)
            weight = weights[span]
            exponent = binary_exponent(total(all_symbols) * weight)
            gain = weight * power_of_two(-exponent)
            for at in range(size * span, size * (span + 1), TILE):
                store(inside, at, times(load(inside, at), repeated(gain)))
            chart.gains[span], chart.sum_exponents[span] = gain, greatest
            exponents[span] = greatest + exponent
        if width < length:
            set_product(as_child[first:last], inside[first:last], rules.phrases)


@inner
def outside_pass(transposed: Rules, length: int, chart: Chart, marginals: Singles) -> None:
    """After `inside_pass`: pass the gradient down, and give each span's marginal [span]."""
    size, gradient = len(transposed.root), chart.sum_gradient
    for width in range(length, 0, -1):
        first, last = _first_row(length, width), _first_row(length, width + 1)
        if width < length:
            for start in range(last - first):
                _gather_from_parents(chart, length, start, width)
        if 1 < width < length:
            from_parents = chart.child_gradient[first:last]
            set_product(gradient[first:last], from_parents, transposed.phrases)
        for span in range(first, last):
            if width == 1:
                marginals[span] = 1
                continue
            # So far the row is the gradient of `inside`, which is the outside probability.
            products = repeated(0)
            for at in range(size * span, size * (span + 1), TILE):
                outside = load(gradient, at)
                products = plus(products, times(outside, load(chart.inside, at)))
                store(gradient, at, times(outside, repeated(chart.gains[span])))
            marginals[span] = total(products)


@inlined
def _gather_from_parents(chart: Chart, length: int, start: int, width: int) -> None:
    """One span's row of `child_gradient`: a sum over its siblings on either side."""
    size, span = chart.inside.shape[1], _first_row(length, width) + start
    exponents, own = chart.exponents, chart.exponents[span]
    for side in range(2):
        # As a left child the span has its siblings to the right, and its parents start with it.
        siblings = start if side else length - start - width
        for symbol in range(0, size, TILE):
            sibling = start - 1 if side else start + width
            parent = span + length + 1 - width - side
            sums = repeated(0)
            for sibling_width in range(1, siblings + 1):
                exponent = own + number_at(exponents, sibling)
                share = _share(exponent - number_at(chart.sum_exponents, parent))
                other = load(chart.as_child, size * (2 * sibling + 1 - side) + symbol)
                above = load(chart.sum_gradient, size * parent + symbol)
                sums = plus(sums, times(times(repeated(share), other), above))
                sibling += length + 1 - sibling_width - side
                parent += length + 1 - width - sibling_width - side
            store(chart.child_gradient, size * (2 * span + side) + symbol, sums)
