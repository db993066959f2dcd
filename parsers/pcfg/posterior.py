"""A PCFG's distribution over the trees of a batch, with everything differentiable.

This is the inside algorithm as a plain recurrence under autograd. It is slower than the fused one
of `Rules.log_probability` and keeps every split, but a loss can use any of its results.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from treebench.data.trees.tree import Span
from treebench.parsers.pcfg.rules import Rules

_FORBIDDEN = -1e4
"""The potential of a span that a tree lacks. Minus infinity would give undefined gradients."""


@dataclass(frozen=True)
class Posterior:
    """p(tree | sentence), after each tree is weighted by the exp of its spans' potentials."""

    rules: Rules
    words: Tensor
    """log p(word | preterminal) [sentence, position, preterminal]."""
    potentials: Tensor
    """[sentence, start, end]. Only the cells of spans of two words or more are read."""

    @cached_property
    def log_partition(self) -> Tensor:
        """[sentence]: log p(sentence), if the potentials are 0."""
        values, scales = self._chart
        top = (self.rules.root.exp() * values[-1][:, 0, : self.rules.root.shape[1]]).sum(1)
        return top.log() + scales[-1][:, 0]

    def marginals(self) -> Tensor:
        """[sentence, start, end]: the probability of each span of two words or more."""
        keeps_graph = torch.is_grad_enabled()
        with torch.enable_grad():
            probe = torch.zeros_like(self.potentials, requires_grad=True)
            total = replace(self, potentials=self.potentials + probe).log_partition.sum()
            return torch.autograd.grad(total, probe, create_graph=keeps_graph)[0]

    def entropy(self) -> Tensor:
        """[sentence]: the entropy in nats over derivations, with their symbols and components."""

        # With every factor raised to a power, log Z has the mean log weight as its derivative.
        def log_partition(power: Tensor) -> Tensor:
            tiny = torch.finfo(self.words.dtype).tiny
            rules = _changed(self.rules, lambda table: table.clamp(min=tiny) ** power)
            rules = replace(rules, root=self.rules.root * power)
            return Posterior(rules, self.words * power, self.potentials * power).log_partition

        one = self.words.new_ones(())
        value, mean_log_weight, *_ = torch.func.jvp(log_partition, (one,), (one,))
        entropy: Tensor = value - mean_log_weight
        return entropy

    def sample(self, count: int) -> list[list[Span]]:
        """The spans of `count` trees for the first sentence, then for the second, and so on."""
        values, scales = self._chart
        with torch.no_grad():
            return [
                _sample(rules, [each[number] for each in values], [each[number] for each in scales])
                for number in range(len(self.words))
                for rules in [_of_sentence(self.rules, number)] * count
            ]

    def log_probability(self, trees: Sequence[Sequence[Span]]) -> Tensor:
        """[sentence, tree] for equally many binary trees of each sentence, ordered as by `sample`.

        A tree's probability is the sum over all symbols that its spans could have.
        """
        sentences, size, _ = self.potentials.shape
        masks = torch.full((len(trees), size, size), _FORBIDDEN)
        for mask, spans in zip(masks, trees, strict=True):
            for start, end in (0, size - 1), *spans:
                mask[start, end] = 0
        by_tree = masks.to(self.potentials).view(sentences, -1, size, size).unbind(1)
        joint = [replace(self, potentials=self.potentials + m).log_partition for m in by_tree]
        return torch.stack(joint, 1) - self.log_partition[:, None]

    @cached_property
    def _chart(self) -> tuple[list[Tensor], list[Tensor]]:
        """For each width from 1: inside values [sentence, start, symbol], and their log scales."""
        _, length, preterminals = self.words.shape
        peaks = self.words.detach().amax(2)
        values = [pad((self.words - peaks[..., None]).exp(), (self.rules.root.shape[1], 0))]
        scales, as_left, as_right = [peaks], [], []
        with torch.autocast(self.words.device.type, enabled=False):
            for width in range(2, length + 1):
                left, right = self.rules.as_children(values[-1])
                as_left.append(left)
                as_right.append(right)
                split_scales = _left_children(scales) + _right_children(scales)
                largest = split_scales.detach().amax(2)
                weights = (split_scales - largest[..., None]).exp()[..., None]
                totals = self.rules.parents(
                    _left_children(as_left) * weights, _right_children(as_right)
                )
                peaks = totals.detach().amax(2)
                values.append(pad(totals / peaks[..., None], (0, preterminals)))
                scales.append(largest + peaks.log() + self.potentials.diagonal(width, 1, 2))
        return values, scales


def _left_children(by_width: Sequence[Tensor]) -> Tensor:
    """[sentence, start, split, …] for the next width, from [sentence, start, …] of all narrower."""
    spans = by_width[-1].shape[1] - 1
    return torch.stack([each[:, :spans] for each in by_width], 2)


def _right_children(by_width: Sequence[Tensor]) -> Tensor:
    spans = by_width[-1].shape[1] - 1
    return torch.stack([each[:, -spans:] for each in reversed(by_width)], 2)


def _changed(rules: Rules, change: Callable[[Tensor], Tensor]) -> Rules:
    tables = {field.name: getattr(rules, field.name) for field in fields(rules)}
    return replace(rules, **{name: change(t) for name, t in tables.items() if t is not None})


def _of_sentence(rules: Rules, number: int) -> Rules:
    """One sentence's grammar. Only a compound PCFG has more than one."""
    return _changed(rules, lambda table: table if len(table) == 1 else table[number, None])


def _sample(rules: Rules, values: Sequence[Tensor], scales: Sequence[Tensor]) -> list[Span]:
    """One derivation's spans in preorder, drawn from the root down through a sentence's chart."""

    def draw(weights: Tensor) -> int:
        return int(torch.multinomial(weights, 1))

    symbols = torch.arange(values[0].shape[1], device=values[0].device)
    root = rules.root[0].exp()
    spans, waiting = [], [(0, len(values), draw(root * values[-1][0, : len(root)]))]
    while waiting:
        start, end, parent = waiting.pop()
        if end - start == 1:
            continue
        spans.append((start, end))
        splits = range(start + 1, end)
        left, left_scales, right, right_scales = (
            torch.stack([table[last - first - 1][first] for first, last in children])
            for children in ([(start, k) for k in splits], [(k, end) for k in splits])
            for table in (values, scales)
        )
        pairs = rules.pairs(parent, symbols)
        by_left = left * (right @ pairs.T)  # [split, left]
        chosen = draw((by_left.sum(1).log() + left_scales + right_scales).softmax(0))
        left_symbol = draw(by_left[chosen])
        right_symbol = draw(pairs[left_symbol] * right[chosen])
        waiting += [(splits[chosen], end, right_symbol), (start, splits[chosen], left_symbol)]
    return spans
