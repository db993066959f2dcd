"""One grammar as tables of expected counts: its start, its training and its marginals.

Training is stepwise EM (Liang and Klein 2009). After each batch, the counts move a step towards
those that the batch expects: counts ← counts + rate · (expected − counts).
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from treebench.parsers.lean_pcfg.chart import (
    Chart,
    Rules,
    add_gradient,
    aligned,
    inside_pass,
    outside_pass,
)
from treebench.parsers.lean_pcfg.simd import (
    TILE,
    Singles,
    load,
    plus,
    repeated,
    store,
    times,
    total,
)
from treebench.parsers.lean_pcfg.words import Text
from treebench.parsers.shared.compiled import inner, kernel
from treebench.parsers.shared.numbering import Ids, Keys

Doubles = NDArray[np.float64]

SENTENCES = 10_000
"""Counts are scaled to a text of this size, so that smoothing means the same for any text."""

_LEAST_RULE = 1e-9
"""Added to each rule's probability. It keeps every product of the chart within float32."""
_LEAST_DECAY = 1e-12
_LEAST_COUNT = 1e-12
"""Smaller counts would decay into subnormal numbers, which are slow."""


class Grammar(NamedTuple):
    """Counts, from which the probabilities follow. `Rules` describes K, T and the axis of 2K."""

    root: Doubles
    """[K]"""
    rules: Doubles
    """[K + T children, 2K]"""
    words: Singles
    """[word, T]"""

    @classmethod
    def leaning(
        cls, lean: float, sizes: tuple[int, int], text: Text, words: int, rng: np.random.Generator
    ) -> Self:
        """A random start, in which phrases are e^(2 · lean) times as likely on the right."""
        size, tags = sizes
        rules = rng.gamma(2, 1, (size + tags, 2 * size))
        # At no lean, a child is a little likelier to be a phrase than to be a word.
        rules[:size] *= np.repeat(np.exp([-lean, lean]), size) * 1.35 / size
        rules[size:] /= tags
        per_sentence = np.bincount(text.words, minlength=words) / text.sentences
        # A tree over n words has n − 2 phrases below its root.
        rules *= SENTENCES * max(per_sentence.sum() - 2, 1) / rules[:size].sum()
        counts = rng.gamma(2, 0.5, (words, tags)) * (SENTENCES * per_sentence / tags)[:, None]
        return cls(np.full(size, SENTENCES / size), rules, counts.astype(np.float32))

    def learn(self, text: Text, batches: Keys, rates: Doubles, smoothing: float) -> float:
        """Take a step for each batch, and give the batches' total log probability.

        `batches` [step, place] numbers sentences of the text. `rates` [step, 2] has the rate for
        rules and then that for words, both below 1. The marks play no part.
        """
        lengths = text.bounds[batches + 1] - text.bounds[batches]
        room = _Room.of(self, int(lengths.max()), int(lengths.sum(axis=1).max()))
        return _learn(self, text, batches, rates, smoothing, room)

    def marginals(self, text: Text, smoothing: float, crossing: Singles) -> Singles:
        """Each span's probability of being a phrase: the sentences' charts, one after another.

        `crossing` is as for `_weigh_marks`.
        """
        found = np.empty((text.lengths * (text.lengths + 1) // 2).sum(), np.float32)
        _marginals(self, text, smoothing, crossing, found, _Room.of(self, text.longest))
        return found

    def log_probabilities(self, text: Text, smoothing: float) -> Doubles:
        """[sentence], in nats. The marks play no part."""
        found = np.empty(text.sentences)
        _log_probabilities(self, text, smoothing, found, _Room.of(self, text.longest))
        return found


class _Room(NamedTuple):
    """The arrays that compiled code works in."""

    rules: Rules
    transposed: Rules
    gradient: Rules
    tag_totals: Doubles
    """[T]: the sum of each preterminal's word counts."""
    tag_scales: Singles
    """[T]: one over that sum, with smoothing."""
    emissions: Singles
    """[word of the sentence, T]"""
    tags: Singles
    """[word of the batch, T]: the posterior of each word's preterminal."""
    weights: Singles
    marginals: Singles
    chart: Chart

    @classmethod
    def of(cls, grammar: Grammar, longest: int, batch_words: int = 0) -> Self:
        size, tags = len(grammar.root), grammar.words.shape[1]
        chart = Chart.of(longest, size)
        return cls(
            Rules.empty(size, tags),
            Rules(*(aligned(each.T.shape) for each in Rules.empty(size, tags))),
            Rules.empty(size, tags),
            grammar.words.sum(axis=0, dtype=np.float64),
            aligned((tags,)),
            aligned((longest, tags)),
            aligned((batch_words, tags)),
            np.ones_like(chart.gains),
            np.empty_like(chart.gains),
            chart,
        )


@kernel
def _learn(
    grammar: Grammar, text: Text, batches: Keys, rates: Doubles, smoothing: float, room: _Room
) -> float:
    # A step shrinks the counts of all words, though its batch has few of them. So until the end,
    # the true counts are `decay` times those in the table, and only `decay` is changed.
    log_probability, decay, scale = 0.0, 1.0, SENTENCES / batches.shape[1]
    for step in range(len(batches)):
        _normalise(grammar, smoothing, room)
        room.gradient.root[:] = 0
        room.gradient.phrases[:] = 0
        room.gradient.tags[:] = 0
        done = 0
        for sentence in batches[step]:
            first, last = text.bounds[sentence], text.bounds[sentence + 1]
            length = last - first
            emissions, tags = room.emissions[:length], room.tags[done : done + length]
            log_probability += _emit(grammar, text.words[first:last], decay, smoothing, room)
            log_probability += inside_pass(room.rules, emissions, room.weights, room.chart)
            outside_pass(room.transposed, length, room.chart, room.marginals)
            add_gradient(room.transposed, emissions, room.chart, room.gradient, tags)
            done += length
        _update_rules(grammar, rates[step, 0], scale, room)
        decay *= 1 - rates[step, 1]
        _update_words(grammar, text, batches[step], rates[step, 1], scale, decay, room)
        if decay < _LEAST_DECAY or step == len(batches) - 1:
            for word in range(len(grammar.words)):
                counts = grammar.words[word]
                for tag in range(len(counts)):
                    counts[tag] = max(counts[tag] * np.float32(decay), np.float32(_LEAST_COUNT))
            decay = 1.0
    return log_probability


@kernel
def _marginals(
    grammar: Grammar, text: Text, smoothing: float, crossing: Singles, found: Singles, room: _Room
) -> None:
    _normalise(grammar, smoothing, room)
    done = 0
    for sentence in range(len(text.bounds) - 1):
        first, last = text.bounds[sentence], text.bounds[sentence + 1]
        length = last - first
        spans = length * (length + 1) // 2
        if length > 1:
            _emit(grammar, text.words[first:last], 1.0, smoothing, room)
            _weigh_marks(text.after_mark[first:last], crossing, room.weights)
            inside_pass(room.rules, room.emissions[:length], room.weights, room.chart)
            outside_pass(room.transposed, length, room.chart, found[done : done + spans])
        else:
            found[done] = 1
        done += spans


@kernel
def _log_probabilities(
    grammar: Grammar, text: Text, smoothing: float, found: Doubles, room: _Room
) -> None:
    _normalise(grammar, smoothing, room)
    for sentence in range(len(found)):
        words = text.words[text.bounds[sentence] : text.bounds[sentence + 1]]
        found[sentence] = -math.inf
        if len(words) > 1:
            found[sentence] = _emit(grammar, words, 1.0, smoothing, room)
            emissions = room.emissions[: len(words)]
            found[sentence] += inside_pass(room.rules, emissions, room.weights, room.chart)


@inner
def _normalise(grammar: Grammar, smoothing: float, room: _Room) -> None:
    """From the counts to the probabilities of rules, and to the scale of each tag's words."""
    size, rules, transposed = len(grammar.root), room.rules, room.transposed
    roots = grammar.root.sum()
    for symbol in range(size):
        rules.root[symbol] = grammar.root[symbol] / roots + _LEAST_RULE
    for parent in range(2 * size):
        scale = 1 / grammar.rules[:, parent].sum()
        for child in range(len(grammar.rules)):
            probability = grammar.rules[child, parent] * scale + _LEAST_RULE
            if child < size:
                rules.phrases[child, parent] = transposed.phrases[parent, child] = probability
            else:
                tag = child - size
                rules.tags[tag, parent] = transposed.tags[parent, tag] = probability
    for tag in range(len(room.tag_totals)):
        room.tag_scales[tag] = 1 / (room.tag_totals[tag] + smoothing * len(grammar.words))


@inner
def _emit(grammar: Grammar, words: Ids, decay: float, smoothing: float, room: _Room) -> float:
    """Fill in p(word | preterminal), divided by its sum. Give the log of all the divisors."""
    tags, log_divisors = len(room.tag_scales), 0.0
    for place in range(len(words)):
        sums = repeated(0)
        for tag in range(0, tags, TILE):
            counts = times(load(grammar.words, words[place] * tags + tag), repeated(decay))
            emission = times(plus(counts, repeated(smoothing)), load(room.tag_scales, tag))
            store(room.emissions, place * tags + tag, emission)
            sums = plus(sums, emission)
        divisor = total(sums)
        for at in range(place * tags, (place + 1) * tags, TILE):
            store(room.emissions, at, times(load(room.emissions, at), repeated(1 / divisor)))
        log_divisors += math.log(divisor)
    return log_divisors


@inner
def _weigh_marks(after_mark: NDArray[np.bool_], crossing: Singles, weights: Singles) -> None:
    """Fill in the weights [span], which are below 1 for the spans that cross a mark.

    A phrase that has a mark inside it tends to begin and end at one too, or at the sentence's
    edge. Such a span gets the factor `crossing[0]` if its start is elsewhere, and `crossing[1]`
    if its end is.
    """
    length, span = len(after_mark), 0
    weights[: length * (length + 1) // 2] = 1
    if not after_mark.any():
        return
    for width in range(1, length + 1):
        next_mark = 0
        for start in range(length - width + 1):
            while next_mark <= start or (next_mark < length and not after_mark[next_mark]):
                next_mark += 1
            end = start + width
            if next_mark < end and start > 0 and not after_mark[start]:
                weights[span] *= crossing[0]
            if next_mark < end < length and not after_mark[end]:
                weights[span] *= crossing[1]
            span += 1


@inner
def _update_rules(grammar: Grammar, rate: float, scale: float, room: _Room) -> None:
    size, rules, gradient = len(grammar.root), room.rules, room.gradient
    for symbol in range(size):
        expected = scale * rules.root[symbol] * gradient.root[symbol]
        grammar.root[symbol] += rate * (expected + _LEAST_COUNT - grammar.root[symbol])
    for child in range(len(grammar.rules)):
        probabilities = rules.phrases[child] if child < size else rules.tags[child - size]
        slopes = gradient.phrases[child] if child < size else gradient.tags[child - size]
        counts = grammar.rules[child]
        for parent in range(2 * size):
            expected = scale * probabilities[parent] * slopes[parent]
            counts[parent] += rate * (expected + _LEAST_COUNT - counts[parent])


@inner
def _update_words(
    grammar: Grammar, text: Text, batch: Keys, rate: float, scale: float, decay: float, room: _Room
) -> None:
    tags, totals, done = len(room.tag_totals), room.tag_totals, 0
    for tag in range(tags):
        totals[tag] *= 1 - rate
    for sentence in batch:
        for word in text.words[text.bounds[sentence] : text.bounds[sentence + 1]]:
            for tag in range(0, tags, TILE):
                added = times(load(room.tags, done * tags + tag), repeated(rate * scale / decay))
                at = word * tags + tag
                store(grammar.words, at, plus(load(grammar.words, at), added))
            for tag in range(tags):
                totals[tag] += rate * scale * room.tags[done, tag]
            done += 1
