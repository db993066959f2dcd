"""The inside and outside algorithms of a PCFG whose rules are a full table.

Preterminals cover single words only, so each word is multiplied into the rules once. The chart
then holds the nonterminals, and one last symbol that says "this span is a word". A span sums the
outer products of its children over all splits before it meets the rules, so the rules cost the
square of the length, not the cube.

In the axes, `parent`, `left` and `right` are symbols.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from treebench.parsers.pcfg.chart import Scales, left_children, right_children, scale_words, spans
from treebench.parsers.pcfg.rules import Marginals, Rules
from treebench.parsers.shared.neural.kernels.autograd import Function

_PHRASE, _WORD = slice(-1), -1
"""Indices into the symbols of the chart."""


@dataclass(frozen=True)
class DenseRules(Rules):
    binary: Tensor
    """Probabilities [grammar, parent, left, right]."""

    def floored(self) -> Tensor:
        """The binary rules, with about 1e-31 added to each (in float32).

        Every span has a pair of children whose scaled probability is 1, so with this floor no
        cell is 0, no gradient overflows, and what underflows is below rounding error.
        """
        limits = torch.finfo(self.binary.dtype)
        return self.binary + limits.tiny / limits.eps

    def log_probability(self, words: Tensor, potentials: Tensor | None = None) -> Tensor:
        with torch.autocast(words.device.type, enabled=False):
            scaled, word_scales = scale_words(words)
            result: Tensor = _Inside.apply(potentials, *self._multiply_in(scaled))
            return result + word_scales

    @torch.no_grad()
    def marginals(self, words: Tensor) -> Marginals:
        chart = _Chart(self._multiply_in(scale_words(words)[0]), None, is_learning=False)
        outside = chart.outside(torch.ones_like(chart.log_probability))
        nodes = outside.table[..., _PHRASE] * chart.inside[..., _PHRASE]
        return Marginals(nodes.sum(3), lambda width: spans(nodes, width))

    def as_children(self, inside: Tensor) -> tuple[Tensor, Tensor]:
        return inside, inside

    def parents(self, left: Tensor, right: Tensor) -> Tensor:
        return (left.mT @ right).flatten(2) @ self.floored().flatten(2).mT

    def left_children(self, parent: int) -> Tensor:
        return self.binary[0, parent].sum(1)

    def leaning(self, lean: float) -> Self:
        is_phrase = self._is_phrase(self.binary.shape[2])
        weighted = self.binary * (lean * (is_phrase - is_phrase[:, None])).exp()
        return replace(self, binary=weighted / weighted.sum((2, 3), keepdim=True))

    def pairs(self, parent: int, lefts: Tensor) -> Tensor:
        return self.binary[0, parent, lefts]

    def _multiply_in(self, words: Tensor) -> "_Parts":
        """Multiply the words' scaled probabilities into the rules that have a word as a child."""
        sentences, length, preterminals = words.shape
        grammars, nonterminals = self.root.shape
        kinds = [nonterminals, preterminals]

        def times_words(rules: Tensor) -> Tensor:
            """[grammar, preterminal, parent, sister] to [sentence, position, parent, sister]."""
            product = words.reshape(grammars, -1, preterminals) @ rules.flatten(2)
            return product.view(sentences, length, nonterminals, -1)

        phrase_left, word_left = self.floored().split(kinds, 2)
        two_phrases, word_right = phrase_left.split(kinds, 3)
        before_phrase, before_word = times_words(word_left.transpose(1, 2)).split(kinds, 3)
        return _Parts(
            root=self.root,
            two_phrases=pad(two_phrases, (0, 1, 0, 1)).flatten(2),
            word_first=before_phrase.contiguous(),
            word_last=times_words(word_right.permute(0, 3, 1, 2)),
            two_words=(before_word[:, :-1] * words[:, 1:, None]).sum(3),
        )


class _Parts(NamedTuple):
    """The rules by the kinds of their children, or the gradients of these."""

    root: Tensor
    """[grammar, parent]"""
    two_phrases: Tensor
    """[grammar, parent, left × right], and 0 where either is the chart's symbol for a word."""
    word_first: Tensor
    """[sentence, position, parent, right], with this word as the left child."""
    word_last: Tensor
    """[sentence, position, parent, left], with this word as the right child."""
    two_words: Tensor
    """[sentence, start, parent]"""


class _Chart:
    """Runs the inside pass. The outside pass is its derivative, written out.

    Autograd would keep the children of every split: gigabytes for a long sentence.
    """

    def __init__(self, parts: _Parts, potentials: Tensor | None, *, is_learning: bool) -> None:
        self.parts = parts
        sentences, self.length, nonterminals, _ = parts.word_first.shape
        size = self.length + 1
        self.inside = parts.root.new_zeros(sentences, size, size, nonterminals + 1)
        self.scales = Scales(self.inside, potentials)
        self.pairs: dict[int, Tensor] = {}
        """By width, the children's summed outer products [sentence, start, left, right]."""

        phrases = self.inside[..., _PHRASE]
        spans(self.inside, 1)[..., _WORD].fill_(1)
        self.scales.rescale(2, parts.two_words, out=spans(phrases, 2))
        for width in range(3, size):
            left = left_children(self.inside, width) * self.scales.weigh_splits(width)
            pairs = left.mT @ right_children(self.inside, width)
            word_first, word_last = _at_edges(parts, width)
            right, left = _sisters_of_words(pairs)
            totals = (word_first * right[:, :, None]).addcmul_(word_last, left[:, :, None]).sum(3)
            self._by_grammar(totals).baddbmm_(self._by_grammar(pairs), parts.two_phrases.mT)
            self.scales.rescale(width, totals, out=spans(phrases, width))
            if is_learning:
                self.pairs[width] = pairs
        self.top = parts.root + phrases[:, 0, -1].log()
        self.log_probability = self.top.logsumexp(1) + self.scales.whole

    def outside(self, d_result: Tensor) -> "_Outside":
        """The outside pass: the gradients of `d_result` · log probability for the chart."""
        table = torch.zeros_like(self.inside)
        phrases = table[..., _PHRASE]
        outside = _Outside(table, d_top=d_result[:, None] * self.top.softmax(1), d_totals={})
        torch.div(outside.d_top, self.inside[:, 0, -1, _PHRASE], out=phrases[:, 0, -1])
        for width in range(self.length, 2, -1):
            d_totals = outside.d_totals[width] = spans(phrases, width) / self.scales.peaks[width]
            d_pairs = self._by_grammar(d_totals) @ self.parts.two_phrases
            d_pairs = d_pairs.view(*d_totals.shape[:2], table.shape[3], -1)
            edges = zip(_at_edges(self.parts, width), _sisters_of_words(d_pairs), strict=True)
            for rules, d_sister in edges:
                torch.sum(d_totals[..., None] * rules, 2, out=d_sister)
            weights = self.scales.weights[width]
            left = left_children(self.inside, width) * weights
            right = right_children(self.inside, width) * weights
            left_children(table, width).add_(right @ d_pairs.mT)
            right_children(table, width).add_(left @ d_pairs)
        return outside

    def gradients(self, d_result: Tensor) -> _Parts:
        """The gradient of `d_result` · log probability for each part."""
        outside = self.outside(d_result)
        d_parts = _Parts(
            root=outside.d_top.sum_to_size(self.parts.root.shape),
            two_phrases=torch.zeros_like(self.parts.two_phrases),
            word_first=torch.zeros_like(self.parts.word_first),
            word_last=torch.zeros_like(self.parts.word_last),
            two_words=spans(outside.table, 2)[..., _PHRASE] / self.scales.peaks[2],
        )
        for width, pairs in self.pairs.items():
            d_totals = outside.d_totals[width]
            d_parts.two_phrases.baddbmm_(self._by_grammar(d_totals).mT, self._by_grammar(pairs))
            edges = zip(_at_edges(d_parts, width), _sisters_of_words(pairs), strict=True)
            for d_rules, sister in edges:
                d_rules.addcmul_(d_totals[..., None], sister[:, :, None])
        return d_parts

    def _by_grammar(self, values: Tensor) -> Tensor:
        """From [sentence, start, …] to [grammar, span, the rest]."""
        return values.view(len(self.parts.root), -1, values.shape[2:].numel())


class _Outside(NamedTuple):
    table: Tensor
    """The gradient for `_Chart.inside`."""
    d_top: Tensor
    d_totals: dict[int, Tensor]
    """By width, the gradient for the spans before rescaling [sentence, start, parent]."""


def _at_edges(parts: _Parts, width: int) -> tuple[Tensor, Tensor]:
    """The rules for each span's first word and for its last [sentence, start, parent, sister]."""
    return parts.word_first[:, : 1 - width], parts.word_last[:, width - 1 :]


def _sisters_of_words(pairs: Tensor) -> tuple[Tensor, Tensor]:
    """The rest of each span after its first word, and before its last [sentence, start, sister]."""
    return pairs[:, :, _WORD, _PHRASE], pairs[:, :, _PHRASE, _WORD]


class _Inside(Function):
    @staticmethod
    def forward(ctx: Any, potentials: Tensor | None, *parts: Tensor) -> Tensor:
        ctx.chart = chart = _Chart(
            _Parts(*parts), potentials, is_learning=any(ctx.needs_input_grad)
        )
        # Without a copy, the result and the chart would keep each other alive.
        return chart.log_probability.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        chart: _Chart = ctx.chart
        del ctx.chart  # Free the chart now, and not when the loss is freed.
        return None, *chart.gradients(d_result)
