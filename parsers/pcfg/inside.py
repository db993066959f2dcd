"""The inside and outside algorithms of a PCFG, as matrix products.

A span holds its nonterminals' probabilities divided by the largest, and the log of that scale.
Preterminals cover single words only, so each word is multiplied into the rules once, and the
chart holds nonterminals alone. A span sums the outer products of its children over all splits
before it meets the rules, so the rules cost the square of the length, not the cube.

In the axes, `parent`, `left` and `right` are symbols. All sentences of a batch have one length.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from treebench.parsers.neural.autograd import Function


@dataclass(frozen=True)
class Grammar:
    """The grammar of each sentence. In `root` and `rules`, one may stand for all the sentences."""

    root: Tensor
    """Log probabilities [sentence, nonterminal]."""
    rules: Tensor
    """Probabilities [sentence, parent, left, right]. Nonterminals come before preterminals."""
    words: Tensor
    """Log probabilities of the sentence's own words [sentence, position, preterminal]."""

    def floored_rules(self) -> Tensor:
        """The rules, with about 1e-31 added to each (in float32).

        Every span has a pair of children whose scaled probability is 1, so with this floor no
        cell is 0, no gradient overflows, and what underflows is below rounding error.
        """
        limits = torch.finfo(self.rules.dtype)
        return self.rules + limits.tiny / limits.eps


def log_probability(grammar: Grammar) -> Tensor:
    """[sentence], summed over all derivations. Sentences need two words or more."""
    with torch.autocast(grammar.words.device.type, enabled=False):
        parts, word_scales = _multiply_in_words(grammar)
        scaled: Tensor = _Inside.apply(*parts)
        return scaled + word_scales


@torch.no_grad()
def marginals(grammar: Grammar) -> Tensor:
    """[sentence, start, end, nonterminal]: the probability that the derivation has this node."""
    chart = _Chart(*_multiply_in_words(grammar)[0])
    return chart.outside(torch.ones_like(chart.log_probability)) * chart.inside


def _multiply_in_words(grammar: Grammar) -> tuple[tuple[Tensor, ...], Tensor]:
    """The arguments of `_Chart`, and the log scale [sentence] that was taken out of the words."""
    sentences, length, preterminals = grammar.words.shape
    grammars, nonterminals = grammar.rules.shape[:2]
    kinds = [nonterminals, preterminals]
    scales = grammar.words.detach().amax(2, keepdim=True)
    words = (grammar.words - scales).exp()

    def times_words(rules: Tensor) -> Tensor:
        """From [grammar, preterminal, parent, sister] to [sentence, position, parent, sister]."""
        product = words.reshape(grammars, -1, preterminals) @ rules.flatten(2)
        return product.view(sentences, length, nonterminals, -1)

    phrase_left, word_left = grammar.floored_rules().split(kinds, 2)
    two_phrases, word_right = phrase_left.split(kinds, 3)
    before_phrase, before_word = times_words(word_left.transpose(1, 2)).split(kinds, 3)
    after_phrase = times_words(word_right.permute(0, 3, 1, 2))
    two_words = (before_word[:, :-1] * words[:, 1:, None]).sum(3)
    parts = (
        grammar.root,
        two_phrases.flatten(2),
        before_phrase.contiguous(),
        after_phrase,
        two_words,
    )
    return parts, scales.sum((1, 2))


class _Chart:
    """Runs the inside pass. The outside pass is its derivative, written out.

    Autograd would keep the children of every split: gigabytes for a long sentence.
    """

    def __init__(
        self,
        root: Tensor,  # [grammar, parent]
        rules: Tensor,  # [grammar, parent, left × right], for two nonterminals
        before: Tensor,  # [sentence, position, parent, right], with this word on the left
        after: Tensor,  # [sentence, position, parent, left], with this word on the right
        two_words: Tensor,  # [sentence, start, parent]
    ) -> None:
        self.rules, self.before, self.after = rules, before, after
        sentences, length, nonterminals, _ = before.shape
        self.length = length
        self.inside = before.new_zeros(sentences, length + 1, length + 1, nonterminals)
        self.peaks: dict[int, Tensor] = {}
        """By width, what each span was divided by [sentence, start, 1]."""
        self.weights: dict[int, Tensor] = {}
        """By width, the scale of each split beside the largest [sentence, start, split, 1]."""

        scales = torch.zeros_like(self.inside[..., :1])
        self.peaks[2] = two_words.amax(2, keepdim=True)
        torch.div(two_words, self.peaks[2], out=_spans(self.inside, 2))
        torch.log(self.peaks[2], out=_spans(scales, 2))
        for width in range(3, length + 1):
            split_scales = torch.add(*_children(scales, width))
            largest = split_scales.amax(2, keepdim=True)
            weights = self.weights[width] = split_scales.sub_(largest).exp_()
            left, right = _children(self.inside, width)
            left = left * weights
            total = before[:, : 1 - width] * (right[:, :, :1] * weights[:, :, :1])
            total = total.addcmul_(after[:, width - 1 :], left[:, :, -1:]).sum(3)
            if width > 3:
                self._by_grammar(total).baddbmm_(self._by_grammar(left.mT @ right), rules.mT)
            peak = self.peaks[width] = total.amax(2, keepdim=True)
            torch.div(total, peak, out=_spans(self.inside, width))
            torch.add(largest[:, :, 0], peak.log(), out=_spans(scales, width))
        self.top = root + self.inside[:, 0, length].log()
        self.log_probability = self.top.logsumexp(1) + scales[:, 0, length, 0]

    def outside(self, seed: Tensor, gradients: tuple[Tensor, ...] = ()) -> Tensor:
        """The gradient of seed · log probability for `inside`, with the scales held constant.

        `gradients`, if given, are zeros like the constructor's arguments, and are filled in.
        """
        outside = torch.zeros_like(self.inside)
        top = seed[:, None] * self.top.softmax(1)
        outside[:, 0, self.length] = top / self.inside[:, 0, self.length]
        if gradients:
            d_root, d_rules, d_before, d_after, d_two_words = gradients
        for width in range(self.length, 2, -1):
            parent = _spans(outside, width) / self.peaks[width]
            column, weights = parent[..., None], self.weights[width]
            left, right = (child * weights for child in _children(self.inside, width))
            d_left, d_right = _children(outside, width)
            sister = (column * self.before[:, : 1 - width]).sum(2, keepdim=True)
            d_right[:, :, :1].addcmul_(sister, weights[:, :, :1])
            sister = (column * self.after[:, width - 1 :]).sum(2, keepdim=True)
            d_left[:, :, -1:].addcmul_(sister, weights[:, :, -1:])
            if width > 3:
                d_pairs = (self._by_grammar(parent) @ self.rules).view(*parent.shape, -1)
                d_left += right @ d_pairs.mT
                d_right += left @ d_pairs
            if gradients:
                d_before[:, : 1 - width].addcmul_(column, right[:, :, :1])
                d_after[:, width - 1 :].addcmul_(column, left[:, :, -1:])
                if width > 3:
                    pairs = left.mT @ _children(self.inside, width)[1]
                    d_rules.baddbmm_(self._by_grammar(parent).mT, self._by_grammar(pairs))
        if gradients:
            d_root += top.sum_to_size(d_root.shape)
            d_two_words += _spans(outside, 2) / self.peaks[2]
        return outside

    def _by_grammar(self, spans: Tensor) -> Tensor:
        """From [sentence, start, …] to [grammar, span, the rest]."""
        return spans.view(len(self.rules), -1, spans.shape[2:].numel())


def _spans(table: Tensor, width: int) -> Tensor:
    """A view [sentence, start, symbol] of a table [sentence, start, end, symbol]."""
    return table.diagonal(width, 1, 2).mT


def _children(table: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """Views [sentence, start, split, symbol] of the left and the right children of a width."""
    sentences, size, _, symbols = table.shape
    sentence, start, end, symbol = table.stride()
    shape = (sentences, size - width, width - 1, symbols)
    left = table.as_strided(shape, (sentence, start + end, end, symbol), end)
    right = table.as_strided(shape, (sentence, start + end, start, symbol), start + width * end)
    return left, right


class _Inside(Function):
    @staticmethod
    def forward(context: Any, *parts: Tensor) -> Tensor:
        context.save_for_backward(*parts)
        context.chart = chart = _Chart(*parts)
        # A copy, or the result and the chart would keep each other alive.
        return chart.log_probability.clone()

    @staticmethod
    @once_differentiable
    def backward(context: Any, seed: Tensor) -> tuple[Tensor, ...]:
        gradients = tuple(part.new_zeros(part.shape) for part in context.saved_tensors)
        context.chart.outside(seed, gradients)
        return gradients
